import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamprc import Confusion, InputError, WindowError, rolling
from tests.support import close

ROWS = st.lists(
    st.tuples(
        st.sampled_from("abc"),
        st.sampled_from(["a", "b", "c", None]),
        st.sampled_from([1, 0, 0.3, 1e-7]),
        st.integers(0, 12),
    ),
    max_size=25,
)


@pytest.mark.filterwarnings("ignore:pos_label is")
@pytest.mark.parametrize("average", ["binary", "micro", "macro", "weighted", None])
@pytest.mark.parametrize("window", [4, "5s", None])
@given(ROWS, st.booleans(), st.booleans())
def test_equals_updating_and_reading_row_by_row(window, average, rows, weighted, timed):
    y_true, y_pred, w, t = ([row[i] for row in rows] for i in range(4))
    w, t = w if weighted else None, t if timed or window == "5s" else None
    result = rolling(y_true, y_pred, window, w=w, t=t, average=average, pos_label="a")
    m = Confusion(window, pos_label="a")
    for i in range(len(rows)):
        m.update(y_true[i], y_pred[i], w[i] if w else 1, t=t[i] if t else None)
        for scores, read in zip(result, (m.precision, m.recall, m.f1), strict=True):
            if average is None:
                expected = dict.fromkeys(scores, math.nan) | read(None)
                assert {item: values[i] for item, values in scores.items()} == close(expected)
            else:
                assert np.array_equal(scores[i], read(average), equal_nan=True)


def test_datetimes_and_a_step():
    t = np.array(["2021-01-01T10", "2021-01-01T23", "2021-01-02T01"], "M8[ns]")
    assert rolling([1, 1, 1], [1, 0, 0], "1d", t=t).recall.tolist() == [1, 1 / 2, 1 / 3]
    assert rolling([1, 1, 1], [1, 0, 0], "1d", step="1d", t=t).recall.tolist() == [1, 1 / 2, 0]


def test_the_positive_class_follows_the_usual_rules():
    assert rolling(np.array([-1, 1]), np.array([1, 1]), 5).precision.tolist() == [0, 0.5]
    with pytest.raises(InputError, match="Pass pos_label="):
        rolling([0, 1, 2], [0, 1, 2], 5)
    with pytest.warns(UserWarning, match="pos_label is 'Fraud'"):
        rolling(["ok"], ["fraud"], 5, pos_label="Fraud")


def test_bad_input_is_refused_with_its_index():
    with pytest.raises(InputError, match=r"y_pred\[1\] is 0.7"):
        rolling([1, 1], [1, 0.7], 5)
    with pytest.raises(InputError, match=r"w\[1\] is -1"):
        rolling([1, 1], [1, 0], 5, w=[1, -1])
    with pytest.raises(WindowError, match="Pass t"):
        rolling([1], [1], "1h")
