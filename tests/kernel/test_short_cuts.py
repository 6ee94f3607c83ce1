"""Each compiled short cut gives what the general path does."""

import math

import numpy as np
import pytest

from streamprc import Confusion, InputError, Segmented, WindowError
from streamprc._accumulators.base import core_of
from streamprc._counts.order import by_position, order_of
from streamprc._kernel import kernel, pure


def one_by_one(m, *columns):
    for row in zip(*(column.tolist() for column in columns), strict=True):
        m.update(*row)
    return m


@pytest.mark.parametrize("window", [None, "1h", 200])
@pytest.mark.parametrize("kind", [bool, np.uint8, np.int8, np.int16, np.int32, np.int64])
@pytest.mark.parametrize("labels", [[0, 1], [-1, 1], [0, 3, 9], [1, 100, 127], [0, 1, -100]])
def test_columns_of_integers_count_as_their_rows_do(window, kind, labels):
    rng = np.random.default_rng(0)
    quick, plain = (Confusion(window, ignore=-100, clock=lambda: 1e9) for _ in range(2))
    for size, stride in (300, 1), (64, 1), (5000, 1), (400, 2):
        columns = rng.choice(labels, (2, size)).astype(kind)[:, ::stride]
        quick.update_many(*columns)
        assert quick == one_by_one(plain, *columns)
        assert quick.ignored == plain.ignored


@pytest.mark.parametrize("stray", [2, 40, 1000, -1])
def test_a_stray_integer_deep_in_a_column_is_counted_or_refuses_all(stray):
    truth, predicted = np.arange(2000) % 2, np.arange(2000) // 3 % 2
    free, strict = Confusion(), Confusion(labels=[0, 1])
    for m in free, strict:
        m.update_many(truth, predicted)
    predicted[1000] = stray
    free.update_many(truth, predicted)
    assert (free.n, free.counts(stray).fp) == (4000, 1)
    with pytest.raises(InputError, match=r"y_pred\[1000\]"):
        strict.update_many(truth, predicted)
    assert strict.n == 2000


def test_a_view_refuses_even_a_row_to_ignore():
    m = Confusion(10, ignore=-100)
    for view in m.last(5), m.faded(5):
        with pytest.raises(WindowError, match="read-only"):
            view.update(-100, 1)
    assert m.ignored == 0


def assert_reads_as_recounted(view):
    recount = view.snapshot()
    for name, average in ("f1", "binary"), ("precision", "macro"), ("specificity", "binary"):
        found, expected = (getattr(x, name)(average, pos_label=1) for x in (view, recount))
        assert found == pytest.approx(expected, abs=1e-9, nan_ok=True)


@pytest.mark.filterwarnings("ignore:pos_label")
@pytest.mark.parametrize("half_life", [0.01, 1, 7.5, 1e6])
@pytest.mark.parametrize("weighted", [False, True])
def test_faded_rows_stay_with_a_recount_as_classes_come_and_go(half_life, weighted):
    rng, m = np.random.default_rng(1), Confusion(300)
    views = m.faded(half_life), m.last(100, ago=50).faded(half_life)
    for turn in range(600):
        size = 1 if turn % 50 else rng.integers(1, 500)
        rows = rng.choice([[0, 1], [0, 2], [0, 1, 2]][turn // 150 % 3], (2, size))
        m.update_many(*rows, 10.0 ** rng.integers(-9, 9, size) if weighted else None)
        assert_reads_as_recounted(views[turn % 3 == 0])


def test_faded_rows_do_not_drift():
    rng, m = np.random.default_rng(2), Confusion(500)
    view = m.faded(20)
    for rows in rng.integers(2, size=(300, 2, 100)):
        m.update_many(*rows)
        view.f1()
    assert view.f1() == pytest.approx(view.snapshot().f1(), abs=1e-13)


@pytest.mark.filterwarnings("ignore:pos_label")
def test_faded_panes_of_a_segment_follow_late_and_reverted_rows():
    rng, by = np.random.default_rng(3), Segmented(Confusion("10m", step="10s"))
    by.update("a", 1, 1, t=0)
    views = by["a"].faded("10s"), by["a"].last("2m", ago="1m").faded("1m")
    for now in range(100, 2000, 3):
        row, t = rng.integers(2, size=2).tolist(), now - int(rng.integers(100))
        by.update("a", *row, t=t)
        assert_reads_as_recounted(views[now % 2])
        if not now % 7:
            by.revert("a", *row, t=t)


@pytest.mark.parametrize("score", ["precision", "recall", "f1", "jaccard", "specificity", "npv"])
def test_an_all_time_interval_is_that_of_its_evaluation(score):
    for counts in (80, 7, 20, 900), (0, 0, 0, 5), (3, 0, 0, 0):
        m = Confusion.from_counts(**dict(zip(["tp", "fp", "fn", "tn"], counts, strict=True)))
        np.testing.assert_array_equal(
            m.interval(score, level=0.9), core_of(m).evaluation().interval(score, "binary", 0.9)
        )
    m.update(1, 1, 0.5)
    m.update(1, 0, 1.5)
    with pytest.raises(InputError, match="unweighted"):
        m.interval(score)


@pytest.mark.parametrize(
    ("rows", "length", "ago"), [(7001, 5003, 0), (9000, 2001, 777), (1500, 4000, 99)]
)
def test_a_long_row_window_is_cut_into_the_blocks_that_its_rows_are(rows, length, ago):
    m = Confusion(5003)
    m.update_many(*np.random.default_rng(4).integers(2, size=(2, rows)))
    part = core_of(m).subwindow().last(length, ago)

    def sums(entries):
        return np.bincount(entries.t * 256 + entries.cell % 251, entries.counts()).tolist()

    assert sums(order_of(part)) == sums(by_position(part.entries()))
    assert not math.isnan(m.last(length, ago=ago).interval("f1")[0])


@pytest.mark.parametrize("are_around", [False, True])
def test_the_spread_of_blocks_is_the_twins(are_around):
    rng = np.random.default_rng(5)
    for _ in range(300):
        sizes = rng.poisson(rng.choice([0.1, 1, 50]), rng.integers(1, 21))
        rates = np.where(np.arange(len(sizes)) < rng.integers(40), 0.9, 0.2)
        columns = np.array([rng.binomial(sizes, rates), sizes], float)
        expected = pure.spread_of_hits(columns, are_around)
        assert kernel.spread_of_hits(columns, are_around) == pytest.approx(expected)
