"""Each compiled short cut gives what the general path does."""

import math
from collections import Counter
from itertools import product

import numpy as np
import pytest

from streamprc import Confusion, InputError, ScoreCurve, Segmented, WindowError
from streamprc._accumulators.base import core_of, like
from streamprc._counts.order import by_position, order_of
from streamprc._counts.transforms import thresholded
from streamprc._kernel import kernel, pure


def one_by_one(m, *columns):
    for row in zip(*(column.tolist() for column in columns), strict=True):
        m.update(*row)
    return m


@pytest.mark.parametrize("window", [None, "1h", 200])
@pytest.mark.parametrize(
    "kind", [bool, np.uint8, np.int8, np.int16, np.int32, np.int64, "f4", "f8"]
)
@pytest.mark.parametrize("labels", [[0, 1], [-1, 1], [0, 3, 9], [1, 100, 127], [0, 1, -100]])
def test_columns_of_integers_count_as_their_rows_do(window, kind, labels):
    rng = np.random.default_rng(0)
    quick, plain = (Confusion(window, ignore=-100, clock=lambda: 1e9) for _ in range(2))
    for size, stride in (300, 1), (64, 1), (5000, 1), (400, 2):
        columns = rng.choice(labels, (2, size)).astype(kind)[:, ::stride]
        quick.update_many(*columns)
        assert quick == one_by_one(plain, *columns)
        assert quick.ignored == plain.ignored


@pytest.mark.parametrize("window", [None, "1h", 700])
@pytest.mark.parametrize("classes", [100, 300, 40_000])
@pytest.mark.parametrize("ignored", [-100, 70])
def test_columns_of_many_classes_count_as_their_rows_do(window, classes, ignored):
    rng = np.random.default_rng(0)
    labels = [ignored, *rng.choice(classes, 90, replace=False)]
    quick, plain = (Confusion(window, ignore=ignored, clock=lambda: 1e9) for _ in range(2))
    for size in 100, 2000, 300, 9000:
        columns = rng.choice(labels, (2, size))
        quick.update_many(*columns)
        assert quick == one_by_one(plain, *columns)
        assert quick.ignored == plain.ignored
    kept = columns[:, columns[0] != ignored][:, -700:]
    assert window != 700 or quick.accuracy() == np.mean(kept[0] == kept[1])


@pytest.mark.parametrize("stray", [0.5, math.nan, math.inf])
def test_a_float_that_is_no_label_refuses_its_column(stray):
    m, truths = Confusion(), np.arange(500.0) % 2
    m.update_many(truths, truths)
    with pytest.raises(InputError, match=r"y_true\[400\]"):
        m.update_many(np.where(np.arange(500) == 400, stray, truths), truths)
    assert m.n == 500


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


@pytest.mark.parametrize("window", [None, 70, 3001, "10m"])
@pytest.mark.parametrize("digits", [None, 2])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_curve_at_a_threshold_has_the_counts_and_the_interval_of_its_snapshot(
    window, digits, weighted
):
    rng, curve = np.random.default_rng(6), ScoreCurve(window, digits=digits, thresholds=[0.123])
    truths = rng.integers(2, size=5000)
    scores = (truths * rng.random(50).repeat(100) + rng.random(5000) - 0.3).round(3)
    weights = rng.random(5000) if weighted else np.ones(5000)
    for rows in np.array_split(np.arange(5000), 4):
        times = rows / 4 if window == "10m" else None
        curve.update_many(truths[rows], scores[rows], weights[rows], t=times)
        for threshold in 0.5, 0.123, 0.0, -0.1, 0.1 + 0.2, 99.0:
            found = curve.at(threshold)
            expected = like(found, thresholded(core_of(curve).snapshot(), threshold))
            assert found == expected
            assert (found.classes, found.n) == (expected.classes, curve.n)
            if not weighted:
                assert found.interval("recall") == expected.interval("recall")


@pytest.mark.parametrize("unit", ["float", "int", "s", "ms", "us", "ns"])
@pytest.mark.parametrize(("window", "step"), [("2h", 60), ("10m", 60), ("3h", 1), (None, 7)])
@pytest.mark.parametrize("spread", [20, 3600])
def test_shuffled_times_fall_in_the_panes_that_a_recount_gives(unit, window, step, spread):
    rng, rows = np.random.default_rng(7), 60_000
    seconds = 1_700_000_000 + np.arange(rows) // 20 + rng.integers(spread, size=rows)
    seconds[40_000] -= 5000
    # Rows lie on the edges of seconds, or a tick before them.
    per_second = {"float": 10**6, "ms": 1000, "us": 10**6, "ns": 10**9}.get(unit, 1)
    ticks = seconds * per_second - rng.choice([0, 1, 500, 501], rows) * (per_second > 1)
    micros = (ticks + 500) // 1000 if unit == "ns" else ticks * (10**6 // per_second)
    times = {"float": ticks / 1e6, "int": ticks}.get(unit)
    truths, predictions = rng.integers(3 if step == 7 else 2, size=(2, rows))
    m = Confusion(window, step=f"{step}s")
    m.update_many(truths, predictions, t=ticks.view(f"M8[{unit}]") if times is None else times)

    panes, reach = micros // (step * 10**6), core_of(m).time.timeline.reach or 10**9
    kept = panes > panes.max() - reach
    expected = Counter(zip(panes[kept], truths[kept], predictions[kept], strict=True))
    entries, labels = core_of(m).entries()
    cells = zip(entries.t, entries.cell >> 32, entries.cell >> 1 & 0xFFFF, entries.n, strict=True)
    assert {(t, labels[a], labels[b]): n for t, a, b, n in cells} == expected
    assert m.late == np.count_nonzero(panes <= np.maximum.accumulate(panes) - reach)
    assert core_of(m).moment().latest == micros.max()


def test_a_refused_first_row_leaves_no_segment_and_takes_no_room():
    by = Segmented(Confusion(labels=[0, 1]), 2)
    by.update("a", 1, 0)
    with pytest.raises(InputError, match="y_true"):
        by.update("b", 7, 0)
    by.update("c", 1, 0)
    by.update("d", 1, 0)
    assert {key: by[key].n for key in by} == {"a": 1, "c": 1, Segmented.OVERFLOW: 1}


@pytest.mark.parametrize(
    ("window", "length", "ago"),
    [
        (5003, 5003, 0),
        (9000, 2001, 777),
        (9000, 90, 5),
        ("1h", "1h", "0s"),
        ("2h", "5m", "9m"),
        ("2h", "15m", "50m"),
    ],
)
@pytest.mark.parametrize("rows", [7, 7001])
def test_a_class_is_as_bursty_by_the_short_way_as_by_its_blocks(window, length, ago, rows):
    rng, m = np.random.default_rng(8), Confusion(window)
    truths = rng.integers(3, size=rows)
    is_wrong = rng.random(rows) < rng.random(rows // 50 + 1).repeat(50)[:rows]
    times = np.sort(rng.random(rows)) ** 2 * 5000
    for some in np.array_split(np.arange(rows), 3):
        m.update_many(truths[some], (truths + is_wrong)[some] % 3, t=times[some])
    factors = set()
    for name, label in product(["precision", "recall", "f1", "specificity"], [0, 2]):
        quick, plain = (core_of(m.last(length, ago=ago)).evaluation() for _ in range(2))
        plain.find_dispersions = None
        if label in plain.classes:
            found = quick.dispersion(name, "binary", label)
            assert found == plain.dispersion(name, "binary", label)
            factors.add(found.factor)
    assert rows < 100 or max(factors) > 2


@pytest.mark.parametrize("window", [None, "1h"])
def test_a_binned_curve_is_exact_at_its_edges_and_refuses_other_thresholds(window):
    rng, curve = np.random.default_rng(9), ScoreCurve(window, thresholds=[0.12345])
    truths, scores = rng.integers(2, size=300_000), rng.random(300_000)
    curve.update_many(truths, scores, t=np.linspace(0, 3000, 300_000))
    assert curve.binning_error() > 0
    for threshold in 0.5, 0.12345, 0.999:
        tn, fp, fn, tp = np.bincount(2 * truths + (scores >= threshold))
        assert curve.at(threshold).counts() == (tp, fp, fn, tn)
    with pytest.raises(InputError, match="inside the bin"):
        curve.at(0.4321987)
