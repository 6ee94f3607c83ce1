import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamprc import Confusion, InputError
from tests.oracle import exact, plain
from tests.support import batched, fed

WEIGHTS = st.floats(2.0**-64, 1e15) | st.integers(0, 2**55) | st.floats(2.0**-64, 1e-15)


@given(st.lists(WEIGHTS, min_size=1, max_size=20), st.randoms())
def test_sums_are_exact_in_any_order_and_on_every_path(weights, random):
    m = fed(Confusion(), *((1, 1, w) for w in weights))
    assert m.weight == plain(sum(map(exact, weights)))
    random.shuffle(weights)
    assert m == batched(Confusion(), [1] * len(weights), [1] * len(weights), weights)
    floats = np.array(weights, float)
    by_row = fed(Confusion(), *((1, 1, w) for w in floats))
    assert by_row == batched(Confusion(), [1] * len(weights), [1] * len(weights), floats)


@given(st.tuples(WEIGHTS, WEIGHTS, WEIGHTS))
def test_the_compiled_readers_agree_with_the_general_ones_to_the_bit(weights):
    m = fed(Confusion(), (1, 1, weights[0]), (0, 1, weights[1]), (1, 0, weights[2]), (1, 1))
    for average in "binary", "micro", "macro", "weighted":
        for read in m.precision, m.recall, m.f1:
            assert read(average) == read(average, zero_division=0)


@pytest.mark.parametrize(
    "w", [2, 2.0, np.uint8(2), np.float16(2), Fraction(2), Decimal(2)], ids=repr
)
def test_whole_weights_read_as_ints(w):
    m = batched(fed(Confusion(), (1, 1, w), (1, 1, w)), [1], [1], [w])
    assert (m.n, repr(m.weight), repr(m.counts().tp), m.matrix().dtype) == (3, "6", "6", np.int64)


def test_a_row_of_weight_zero_counts_and_makes_its_classes_present():
    m = fed(Confusion(), ("a", "a"), ("b", "c", 0))
    assert (m.n, m.weight, m.classes, m.f1("macro")) == (2, 1, ["a", "b", "c"], 1 / 3)


@pytest.mark.parametrize(
    ("w", "message"),
    [
        (-1, "not negative"),
        (-0.5, "not negative"),
        (math.nan, "finite"),
        (math.inf, "finite"),
        (2.0**-65, "round to 0"),
        (1e19, "ceiling"),
        (2**63, "ceiling"),
        (10**400, "ceiling"),
        ("1", "a number"),
        (1j, "a number"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_weight_is_refused(w, message):
    m = fed(Confusion(), (1, 1))
    with pytest.raises(InputError, match=f"w is .*{message}"):
        m.update(1, 1, w)
    for column in [1, w], np.array([w, w]):
        with pytest.raises(InputError, match=rf"w\[[01]\] is .*{message}"):
            m.update_many([1, 1], [1, 1], column)
    assert m.weight == 1


@pytest.mark.parametrize("window", [None, 10, "1h"])
def test_a_sum_past_the_ceiling_is_refused_on_every_path(window):
    m = fed(Confusion(window), (1, 1, 2**62, 0), (1, 1, 2**62 - 1, 0))
    assert (m.weight, m.f1()) == (2**63 - 1, 1)
    for more in (
        lambda: m.update(1, 1, t=0),
        lambda: m.update_many([1], [1], t=[0]),
        lambda: m.merge(m),
        lambda: Confusion(window).update_many([1] * 8, [1] * 8, [2**62] * 8),
    ):
        with pytest.raises(ValueError, match="ceiling"):
            more()
    assert m.n == 2
