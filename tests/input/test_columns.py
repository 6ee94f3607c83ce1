import array

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamprc import Confusion, InputError, dumps
from tests.optional import pl
from tests.support import batched, fed


def chunked_dictionaries(values):
    return pa.chunked_array(
        [pa.array(c, pa.string()).dictionary_encode() for c in (values[:2], values[2:])]
    )


def masked(values):
    return np.ma.array([v or 0 for v in values], mask=[v is None for v in values])


class Tensor:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values, object)


def categorical(values):
    """From codes, since pandas 2 would take texts that differ only after a NUL for one."""
    distinct = sorted(set(values) - {None})
    codes = [-1 if value is None else distinct.index(value) for value in values]
    return pd.Categorical.from_codes(codes, distinct)


ANY = [list, tuple, iter, Tensor, pd.Series, categorical, pl.Series, pa.array]
TEXT = [
    *ANY,
    chunked_dictionaries,
    lambda v: pa.array(v).dictionary_encode(null_encoding="encode"),
    lambda v: pa.array(["x", *v], pa.large_string())[1:],
    lambda v: pa.array(v, pa.string_view()),
    lambda v: pd.Series(v, dtype=object, index=range(len(v), 0, -1)),
    lambda v: pd.Series(v, dtype="string[python]"),
    lambda v: pd.Series(v, dtype="string[pyarrow]"),
    lambda v: pd.Series(v, dtype=pd.ArrowDtype(pa.string())),
    lambda v: pd.Series(categorical(v).add_categories([0.5])),
    lambda v: pl.Series(v, dtype=pl.Categorical),
    lambda v: pl.Series(v, dtype=pl.Enum(["unused", *{x for x in v if x is not None}])),
]
NUMBERS = [
    *ANY,
    masked,
    lambda v: np.array(v, float),
    lambda v: pa.chunked_array([v[:1], v[1:]], pa.int64()),
    lambda v: pd.Series(v, dtype="Int64"),
    lambda v: pd.Series(v, dtype="int64[pyarrow]"),
    lambda v: pl.Series(v, dtype=pl.Float32),
]
FLAGS = [*ANY, masked, lambda v: pd.Series(v, dtype="boolean")]


@pytest.mark.parametrize(
    ("column", "truth", "predicted"),
    [(c, ["b", "a\0x", "a\0y", ""], ["b", None, "a\0y", "é"]) for c in TEXT]
    + [(c, [5, -3, 5, 2000], [5, None, 0, 2000]) for c in NUMBERS]
    + [(c, [True, False, True, True], [True, None, False, True]) for c in FLAGS],
)
def test_every_column_gives_the_rows_one_by_one(column, truth, predicted):
    expected = fed(Confusion(9), *zip(truth, predicted, strict=True))
    assert batched(Confusion(9), column(truth), column(predicted)) == expected
    with pytest.raises(InputError, match=r"y_true\[1\] is .*missing"):
        Confusion().update_many(column(predicted), column(truth))


@pytest.mark.parametrize(
    "column", [list, pa.array, pl.Series, masked, lambda v: pd.Series(v, dtype="Int64")]
)
def test_large_integers_beside_gaps_are_not_rounded(column):
    big = [2**62, 2**62 + 1]
    assert batched(Confusion(), [*big, 0], column([*big, None])).recall(None) == {
        0: 0
    } | dict.fromkeys(big, 1)


@pytest.mark.parametrize(
    "column", [list, pa.array, pl.Series, pd.Series, lambda v: pl.Series(v, dtype=pl.String)]
)
def test_a_column_of_nothing_but_gaps_abstains(column):
    assert batched(Confusion(), ["a", "a"], column([None, None])).counts("a") == (0, 0, 2, 0)


@pytest.mark.parametrize(
    "column",
    [list, np.array, pa.array, pl.Series, pd.Series, lambda c: pa.chunked_array(c, pa.string())],
)
@pytest.mark.parametrize("window", [None, 5, "1h"])
def test_no_rows_change_nothing(window, column):
    empty = column([])
    assert batched(Confusion(window), empty, empty, empty, t=empty) == Confusion(window)


INTEGER_TYPES = st.sampled_from([bool, "i1", "u1", "i2", ">i4", "u4", "i8", "u8"])


@given(
    INTEGER_TYPES,
    INTEGER_TYPES,
    st.sampled_from([1, 9, 127, 128, -1, -128, 5000]),
    st.integers(0, 4999),
)
def test_long_integer_columns_equal_a_recount(true_type, predicted_type, odd, place):
    truth, predicted = np.random.default_rng(place).integers(2, size=(2, 10_000))
    predicted[2 * place] = odd
    truth, predicted = truth.astype(true_type)[::2], predicted.astype(predicted_type)[::2]
    expected = fed(Confusion(), *zip(truth.tolist(), predicted.tolist(), strict=True))
    assert batched(Confusion(), truth, predicted) == expected


def test_a_batch_longer_than_a_chunk_equals_the_rows_one_by_one():
    rng = np.random.default_rng(0)
    rows = 70_000
    truth, predicted = rng.integers(3, size=(2, rows))
    w, t = rng.random(rows), np.arange(rows) / 100 + rng.normal(size=rows) * 30
    for window in None, 1000, "1m":
        expected = fed(
            Confusion(window), *zip(*(c.tolist() for c in (truth, predicted, w, t)), strict=True)
        )
        m = batched(Confusion(window), truth, predicted, w, t=t)
        assert (m, m.late) == (expected, expected.late)
    w[69_999] = -1
    with pytest.raises(InputError, match=r"w\[69999\]"):
        m.update_many(truth, predicted, w, t=t)
    assert m == expected


def test_other_sequences():
    assert batched(Confusion(), range(3), array.array("i", [0, 1, 1])).accuracy() == 2 / 3
    assert batched(Confusion(), np.array(["a", "b"]), {"x": "a", "y": "b"}.values()).accuracy() == 1


@pytest.mark.parametrize("column", [np.array, pa.array, pl.Series, pd.Series])
def test_a_score_among_labels_is_found(column):
    with pytest.raises(InputError, match=r"y_pred\[2\] is 0.73, which looks like a score"):
        Confusion().update_many([1, 1, 1, 1], column([1.0, 0.0, 0.73, 0.5]))


@pytest.mark.parametrize(
    "column", [list, pa.array, pl.Series, masked, lambda v: pd.Series(v, dtype="Int64")]
)
@pytest.mark.parametrize("name", ["w", "t"])
def test_a_gap_among_weights_or_times_is_refused(name, column):
    with pytest.raises(InputError, match=rf"{name}\[1\] is"):
        Confusion("1h").update_many([1, 1], [1, 1], **{name: column([1, None])})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_pred": [1]}, "y_true has 2 rows, but y_pred has 1"),
        ({"w": [1, 1, 1]}, "but w has 3"),
        ({"t": [1]}, "but t has 1"),
        ({"w": "2"}, "w is '2', not a column"),
        ({"y_pred": "ab"}, "not a column"),
        ({"y_pred": {0, 1}}, "not a column"),
        ({"y_pred": np.ones((2, 2))}, r"shape \(2, 2\).*flatten.*argmax"),
        ({"y_pred": pd.DataFrame({"a": [1, 1], "b": [1, 1]})}, r"shape \(2, 2\)"),
        ({"y_pred": pa.array([[1], [1]])}, r"y_pred\[0\] is \[1\]"),
        (
            {"y_pred": pd.Series([[1], [1]], dtype=pd.ArrowDtype(pa.list_(pa.int8())))},
            r"y_pred\[0\]",
        ),
        ({"y_pred": np.array([0, 1], "M8[ns]")}, r"y_pred\[0\]"),
    ],
)
def test_columns_are_never_broadcast_or_reshaped(arguments, message):
    with pytest.raises(InputError, match=message):
        Confusion().update_many(**{"y_true": [1, 1], "y_pred": [1, 1]} | arguments)


@given(
    st.sampled_from([2, 5, 100, 300]),
    st.sampled_from([bool, "i2", "i4", "i8"]),
    st.sampled_from(["f8", "i8", "M8[s]", "M8[ms]", "M8[us]", "M8[ns]"]),
    st.sampled_from([{"window": "100s"}, {"window": "10s", "step": "1ms"}, {"step": "7s"}]),
    st.sampled_from([0, 30, 10**4]),
    st.sampled_from([-500, 1_600_000_000]),
)
def test_long_timed_columns_equal_the_rows_one_by_one(classes, dtype, unit, window, jitter, start):
    rng = np.random.default_rng(classes)
    truth, predicted = rng.integers(classes, size=(2, 5000)).astype(dtype)
    seconds = start + np.arange(5000) / 10 + rng.random(5000) * jitter
    t = (seconds * 1e9).astype("M8[ns]").astype(unit) if "M" in unit else seconds.astype(unit)
    m = fed(Confusion(**window), (0, 0, 1, start + 150))
    expected = fed(m.copy(), *zip(truth.tolist(), predicted.tolist(), [1] * 5000, t, strict=True))
    m.update_many(truth, predicted, t=t)
    assert (m, m.late) == (expected, expected.late)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 4e10, 1.7e12])
def test_a_bad_time_in_a_long_column_is_found(bad):
    m, ones, t = Confusion("1h"), np.ones(5000, int), np.zeros(5000)
    t[4500] = bad
    with pytest.raises(InputError, match=r"t\[4500\]"):
        m.update_many(ones, ones, t=t)
    assert m == Confusion("1h")


def test_any_byte_but_zero_in_a_boolean_array_is_true():
    flags = np.full(5000, 7, np.uint8).view(bool)
    assert batched(Confusion(), flags, flags).classes == [1]
    assert batched(Confusion("1h"), flags, flags, t=np.zeros(5000)).classes == [1]


@pytest.mark.parametrize("classes", [2, 5, 100])
@pytest.mark.parametrize("unit", ["f8", "M8[ns]"])
@pytest.mark.parametrize("stray", [0, -30, -500, 45, 500])
def test_long_runs_within_a_pane_equal_the_rows_one_by_one(classes, unit, stray):
    truth, predicted = np.random.default_rng(0).integers(classes, size=(2, 9000))
    seconds = 1_600_000_000 + np.arange(9000) / 64
    seconds[[1000, 8800]] += stray
    t = (seconds * 1e9).astype(unit) if "M" in unit else seconds
    m = batched(Confusion("2m", step="1m"), truth, predicted, t=t)
    rows = zip(truth.tolist(), predicted.tolist(), [1] * 9000, seconds.tolist(), strict=True)
    assert dumps(m) == dumps(fed(Confusion("2m", step="1m"), *rows))


@pytest.mark.parametrize("values", [[1, 1, None, 0], ["a", "a", None, "b"]])
def test_runs_of_arrow_are_read_as_their_values(values):
    truth = values[:1] * 4
    runs = pc.run_end_encode(pa.array(values))
    for column in runs, pa.chunked_array([runs[:1], runs[1:]]):
        m = batched(Confusion(), truth, column, pc.run_end_encode(pa.array([0.5] * 4)))
        assert (m.accuracy(), m.weight) == (0.5, 2)
