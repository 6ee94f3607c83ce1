"""The default curve: exact while it can be, and close to scikit-learn once it has bins."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from streamprc import BACKEND, InputError, ScoreCurve, Segmented, dumps, loads, merge
from streamprc._accumulators.base import core_of, like
from streamprc._counts import coarsening, score_batches
from streamprc._counts.transforms import curve_state
from tests.support import batched, close, fed, native_only

ODD = [-math.inf, -1e308, -5e-324, -0.0, 0.0, 5e-324, 0.5, 1 - 2e-15, 1 - 1e-15, 1.0, math.inf]
SHAPES = {
    "spread": lambda margin: 1 / (1 + np.exp(-margin)),
    "near 0.5": lambda margin: 0.5 + margin / 1e5,
    "near 1000": lambda margin: 1000 + margin,
    "logits": lambda margin: margin,
    "half tied": lambda margin: np.maximum(margin - 0.5, 0),
}


def model(rows, shape="near 0.5", rate=0.05, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.random(rows) < rate
    return truth, SHAPES[shape](rng.normal(2 * truth, 1))


def areas(curve):
    return curve.roc_auc(), curve.average_precision()


def true_areas(truth, scores, w=None):
    ranks = np.unique(scores, return_inverse=True)[1]  # scikit-learn refuses infinities.
    return tuple(
        area(truth, ranks, sample_weight=w)
        for area in (sk.roc_auc_score, sk.average_precision_score)
    )


def assert_near(curve, truth, scores, w=None):
    bins = core_of(curve).evaluation().bins
    names, exact = ("roc_auc", "average_precision"), true_areas(truth, scores, w)
    for name, got, right in zip(names, areas(curve), exact, strict=True):
        assert abs(got - right) <= bins.binning_error(name) + 1e-12
        assert abs(got - right) < 0.002


def cells(curve):
    return sum(map(len, core_of(curve).state().parts.values()))


def in_batches(curve, size, truth, scores, t=None):
    for start in range(0, len(truth), size):
        part = slice(start, start + size)
        curve.update_many(truth[part], scores[part], t=None if t is None else t[part])
    return curve


@given(
    st.lists(
        st.tuples(
            st.booleans(),
            st.sampled_from(ODD) | st.floats(allow_nan=False),
            st.sampled_from([1, 1, 0.5, 3]),
        )
    )
)
def test_any_floats_give_what_scikit_learn_gives(rows):
    rows += [(True, 0.0, 1), (False, -0.0, 1)]
    truth, scores, w = zip(*rows, strict=True)
    c = fed(ScoreCurve(), *rows)
    assert areas(c) == close(true_areas(truth, scores, w))
    assert c.binning_error() == 0
    assert c == batched(ScoreCurve(), truth, scores, w) == loads(dumps(c))
    assert c.curve().thresholds.tolist() == sorted(set(scores))
    assert c.at(scores[0]).n == len(rows)
    assert c.at(scores[0]).counts().tp == sum(x for y, s, x in rows if y and s >= scores[0])


@pytest.mark.parametrize("weights", [[1], [1, 2, 0], [1, 0.25]])
@pytest.mark.parametrize("places", [2, 17])
def test_a_rolling_area_is_that_of_the_general_path_after_each_row(weights, places):
    truth, scores = model(3000, "logits", rate=0.4)
    scores = (scores + np.linspace(0, 9, 3000)).round(places)
    c, w = ScoreCurve(700), np.resize(weights, 3000).tolist()
    for index, row in enumerate(zip(truth.tolist(), scores.tolist(), w, strict=True)):
        c.update(*row)
        if BACKEND == "native":  # From the first read on, it keeps the scores in order.
            c.roc_auc()
        if index % 100 == 99:
            bins = core_of(c).evaluation().bins
            assert areas(c) == (bins.roc_auc(), bins.average_precision())
    assert areas(c) == close(true_areas(truth[-700:], scores[-700:], w[-700:]))


@pytest.mark.parametrize("settings", [{}, {"digits": 1, "thresholds": [0.25]}])
@given(st.lists(st.tuples(st.booleans(), st.sampled_from([*ODD, 0.26]), st.integers(0, 3))))
def test_the_kernel_picks_the_threshold_that_the_general_path_picks(settings, rows):
    c = fed(ScoreCurve(20, **settings), *rows)
    bins = core_of(c).evaluation().bins
    np.testing.assert_equal(c.best_f1(), bins.best_f1())
    for least in 0, 0.5, 2 / 3, 1:
        np.testing.assert_equal(c.precision_at_recall(least), bins.precision_at_recall(least))
        np.testing.assert_equal(c.recall_at_precision(least), bins.recall_at_precision(least))


def test_exact_in_every_window_view_series_segment_and_merge():
    (truth, scores), t = model(2000), np.arange(2000)
    late = close(true_areas(truth[1000:], scores[1000:]))
    for settings, length in ({"window": 1500}, 1000), ({"step": "100s"}, "1000s"):
        c = batched(ScoreCurve(**settings), truth, scores, t=t)
        assert areas(c.last(length)) == areas(c.series(length)[-1][1]) == late
        assert areas(pickle.loads(pickle.dumps(c)).last(length)) == late
    halves = [
        batched(ScoreCurve("1000s", step="100s"), truth[i::2], scores[i::2], t=t[i::2])
        for i in (0, 1)
    ]
    assert areas(merge(halves)) == late
    by = Segmented(ScoreCurve())
    by.update_many(t // 1000, truth, scores)
    assert areas(by[1]) == late


def test_exact_at_the_limit_however_many_cells_that_takes():
    scores = np.tile(np.unique(model(100_500)[1])[:100_000], 2)
    truth = np.arange(200_000) % 3 == 0
    c = batched(ScoreCurve(), truth, scores)
    assert (areas(c), c.binning_error()) == (close(true_areas(truth, scores)), 0)


@pytest.mark.parametrize(
    ("shape", "size", "order"),
    [
        ("spread", 200_000, None),
        ("near 1000", 20_000, None),
        ("half tied", 400_000, None),
        ("near 0.5", 50_000, "score"),
        ("logits", 50_000, "truth"),
    ],
)
def test_many_scores_stay_close_in_bounded_memory(shape, size, order):
    truth, scores = model(400_000 if shape == "half tied" else 200_000, shape, rate=0.01)
    if order:
        rising = {"score": scores, "truth": truth}[order].argsort()
        truth, scores = truth[rising], scores[rising]
    c = in_batches(ScoreCurve(thresholds=[0.5000123]), size, truth, scores)
    assert_near(c, truth, scores)
    assert cells(c) < 80_000
    assert loads(dumps(c)) == c
    for threshold in 0.5, 0.123, 0.5000123, 1000, c.best_f1().threshold:
        assert c.at(threshold).counts().fp == (~truth & (scores >= threshold)).sum()


def test_scores_that_keep_rising_are_not_refused():
    truth, scores = model(400_000, rate=0.3)
    scores += np.linspace(0, 5e-4, len(scores))
    c = in_batches(ScoreCurve(), 5000, truth, scores)
    assert_near(c, truth, scores)
    assert core_of(c).evaluation().bins.binning_error("average_precision") < 0.003


@pytest.fixture
def small_limits(monkeypatch):
    """So that the same steps take few rows. A window's first room is the kernel's, and is set."""
    for module in coarsening, score_batches:
        monkeypatch.setattr(module, "MAX_EXACT", 20_000)
        monkeypatch.setattr(module, "NEWEST_EXACT", 2000)

    def shrunk(curve):
        core_of(curve).store.room = 25_000
        return curve

    return shrunk


def test_rows_one_by_one_are_coarsened_too(small_limits):
    truth, scores = model(30_000)
    c = fed(small_limits(ScoreCurve()), *zip(truth.tolist(), scores.tolist(), strict=True))
    assert cells(c) < 15_000
    assert_near(c, truth, scores)
    with pytest.raises(InputError, match=r"inside the bin.*thresholds="):
        c.at(float(np.median(scores)) + 1e-13)


@pytest.mark.parametrize("step", [None, "1h"])
def test_scores_that_gather_in_an_old_bin_are_told_apart(small_limits, step):
    before, after = model(26_000, "spread", rate=0.3), model(14_000, rate=0.3)
    truth, scores = (np.concatenate(pair) for pair in zip(before, after, strict=True))
    c = batched(small_limits(ScoreCurve(step=step)), *before, t=0)
    assert_near(c, *before)
    for row in zip(after[0][:7000].tolist(), after[1][:7000].tolist(), strict=True):
        c.update(*row, t=0)
    c.update_many(after[0][7000:], after[1][7000:], t=0)
    assert_near(c, truth, scores)


def test_an_area_that_was_read_is_refused_once_its_bins_weigh_too_much():
    c = ScoreCurve() + batched(ScoreCurve(digits=1), [0, 1], [0.31, 0.32])
    rows = list(zip(*(x.tolist() for x in model(400, "logits", rate=0.5)), strict=True))
    fed(c, *rows)
    with pytest.raises(InputError, match="share bins"):  # noqa: PT012
        assert c.roc_auc() == c.roc_auc() > 0.8
        for row in rows:
            c.revert(*row)
            c.roc_auc()
    assert 0.005 < c.binning_error() < 0.01
    assert c.n < 200


@pytest.mark.parametrize("size", [10_000, 60_000])
def test_each_pane_stays_close_while_the_scores_drift(small_limits, size):
    (truth, scores), t = model(60_000, rate=0.2), np.arange(60_000)
    scores += t // 600 * 1e-3
    c = in_batches(small_limits(ScoreCurve(step="600s")), size, truth, scores, t)
    assert_near(c, truth, scores)
    for start in 0, 30_000:
        part = slice(start, start + 600)
        assert_near(c.between(start, start + 600), truth[part], scores[part])


@pytest.mark.parametrize("size", [10_000, 41_000])
def test_a_sliding_window_is_exact_again_when_its_bins_have_left(small_limits, size):
    (truth, scores), t = model(41_000), np.repeat([0, 30], [40_000, 1000])
    c = in_batches(small_limits(ScoreCurve("60s", step="10s")), size, truth, scores, t)
    assert c.binning_error() > 0
    c.advance(65)
    assert (areas(c), c.binning_error()) == (close(true_areas(truth[-1000:], scores[-1000:])), 0)


@pytest.mark.parametrize("weights", [[1], [1, 2.5, 7]])
@pytest.mark.parametrize("step", [None, "1h"])
def test_every_row_in_a_range_of_scores_can_be_reverted(small_limits, weights, step):
    (truth, scores), w = model(60_000), np.resize(weights, 60_000)
    c = ScoreCurve(step=step)
    for part in slice(30_000), slice(30_000, None):
        c.update_many(truth[part], scores[part], w[part], t=0)
    gone = (scores >= 0.5) & (scores < 0.5 + 5e-7)
    for row in zip(truth[gone], scores[gone], w[gone], strict=True):
        c.revert(*row, t=0)
    assert (c.n, c.weight) == ((~gone).sum(), w[~gone].sum())
    assert_near(c, truth[~gone], scores[~gone], w[~gone])
    with pytest.raises(InputError, match="Cannot revert"):
        c.revert(True, 0.7, t=0)


def test_each_large_segment_has_bins_of_its_own_and_a_small_one_has_none(small_limits):
    (truth, scores), keys = model(81_000), np.repeat([0, 1, 2], [40_000, 1000, 40_000])
    by, scores = Segmented(ScoreCurve(pos_label="a")), scores + keys
    by.update_many(keys, np.where(truth, "a", "b"), scores)
    for key in range(3):
        assert_near(by[key], truth[keys == key], scores[keys == key])
    assert by[0].binning_error() > by[1].binning_error() == 0


def test_shards_with_bins_merge(small_limits):
    truth, scores = model(120_000)
    total = merge(batched(ScoreCurve(), truth[i::4], scores[i::4]) for i in range(4))
    assert total.binning_error() > 0
    assert_near(total, truth, scores)


GRIDS = [{}, {"digits": 2}, {"digits": 3, "thresholds": [0.4321]}, {"digits": 5}]
GRIDS += [{"thresholds": [0.65432]}]


@pytest.mark.parametrize("first", GRIDS)
@pytest.mark.parametrize("second", GRIDS)
def test_curves_of_any_grids_merge(first, second):
    truth, scores = model(4000, "spread", rate=0.5)
    total = batched(ScoreCurve(**first), truth[::2], scores[::2])
    total += batched(ScoreCurve(**second), truth[1::2], scores[1::2])
    assert loads(dumps(total)) == total
    assert abs(total.roc_auc() - sk.roc_auc_score(truth, scores)) <= total.binning_error() + 1e-12
    for threshold in 0.5, 0.4321, 0.65432, 0.123:
        try:
            assert total.at(threshold).counts().tp == (truth & (scores >= threshold)).sum()
        except InputError:
            assert threshold != 0.5
    for row in zip(truth[:200], scores[:200], strict=True):
        total.revert(*row)
    assert total.at(0.5).counts().tp == (truth & (scores >= 0.5))[200:].sum()


def test_an_area_that_bins_may_have_moved_is_refused_unless_they_were_asked_for():
    binned = batched(ScoreCurve(digits=3), *model(1000))
    total = ScoreCurve() + binned
    for area in total.roc_auc, total.average_precision:
        with pytest.raises(InputError, match="share bins"):
            area()
    assert math.isnan(core_of(total).evaluation().glance()["roc_auc"])
    assert total.binning_error() == binned.binning_error() > 0.1
    assert ScoreCurve(digits=3) + total == binned
    assert 0.5 < binned.roc_auc() < 0.9


def test_an_estimate_and_a_shift_take_curves_of_other_bins():
    (truth, scores), (later, new) = (model(20_000, "near 1000", 0.3, seed) for seed in (0, 1))
    flagged = new >= 1000
    for mine, theirs in (None, 3), (3, None), (None, None), (5, 3):
        reference = batched(ScoreCurve(digits=theirs), truth, scores)
        today = batched(ScoreCurve(digits=mine, unlabelled=True), [None] * len(new), new)
        assert today.shift(reference) == 0
        precision = today.estimate(1000, reference).precision()
        assert precision == pytest.approx(later[flagged].mean(), abs=0.02)


@pytest.mark.parametrize("digits", [None, 2])
def test_a_state_is_built_from_groups(digits):
    truth, scores, n = np.array([1, 0, 1]), np.array([0.911, 0.5, 0.1234]), np.array([3, 4, 5])
    c = ScoreCurve(digits=digits)
    c.update_many(truth, scores, count=n)
    assert like(c, curve_state(core_of(c).settings, truth, scores, n, digits=digits)) == c


@pytest.mark.parametrize(("positives", "gap"), [(10, 1), (30, 3.5), (200, 1.5)])
def test_the_interval_of_roc_auc_holds_its_level(positives, gap):
    rng, truth = np.random.default_rng(0), np.arange(400) < positives
    curves = (batched(ScoreCurve(), truth, rng.normal(gap * truth)) for _ in range(150))
    low, high = np.transpose([c.interval("roc_auc") for c in curves])
    area = (1 + math.erf(gap / 2)) / 2
    assert np.mean((low <= area) & (area <= high)) >= 0.9


def test_on_many_rows_the_interval_is_that_of_delong():
    truth, scores = model(4000, "logits", rate=0.4)
    scores = scores.round(1)
    wins = (np.sign(scores[truth, None] - scores[~truth]) + 1) / 2
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    low, high = batched(ScoreCurve(), truth, scores).interval("roc_auc", level=0.9)
    assert high - low == pytest.approx(2 * 1.6449 * math.sqrt(variance), rel=0.01)
    assert low < wins.mean() < high


def test_the_interval_allows_for_bursts():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(60):
        truth, works = rng.random(3000) < 0.3, (rng.random(30) < 0.7).repeat(100)
        c = batched(ScoreCurve(3000), truth, rng.normal(3 * (truth & works)))
        low, high = c.interval("roc_auc")
        assert c.snapshot().interval("roc_auc") == pytest.approx((low, high))
        covered += low <= 0.3 * 0.5 + 0.7 * (1 + math.erf(1.5)) / 2 <= high
    assert covered >= 0.88 * 60


@pytest.mark.parametrize(
    ("curve", "score", "cause"),
    [
        (batched(ScoreCurve(), *model(1000)), "average_precision", "roc_auc"),
        (batched(ScoreCurve(), *model(1000), 0.5), "roc_auc", "unweighted"),
        (batched(ScoreCurve(), *model(1000, rate=0.002)), "roc_auc", "positive rows"),
    ],
)
def test_an_interval_that_cannot_hold_is_refused(curve, score, cause):
    with pytest.raises(InputError, match=cause):
        curve.interval(score)


def test_an_interval_reaches_as_far_as_bins_may_have_moved_the_area():
    truth, scores = model(5000, "near 1000")
    low, high = batched(ScoreCurve(digits=3), truth, scores).interval("roc_auc")
    assert low < sk.roc_auc_score(truth, scores) < high


def test_a_rolling_average_precision_over_many_blocks_is_that_of_the_general_path():
    truth, scores = model(2300, "spread", rate=0.5)
    curve = batched(ScoreCurve(2000), truth[:2000], scores[:2000])
    for at in range(2000, 2300):
        curve.update(bool(truth[at]), float(scores[at]))
        if at % 3:
            assert curve.average_precision() == core_of(curve).evaluation().bins.average_precision()


@pytest.mark.parametrize("settings", [{}, {"step": "1h"}, {"window": "3h", "step": "1h"}], ids=str)
def test_a_large_batch_is_summed_alike_with_and_without_the_short_cut(monkeypatch, settings):
    truth, scores = model(120_000, "spread", rate=0.3)
    t = 3600 + np.arange(len(truth)) % 10_000
    quick = batched(ScoreCurve(**settings), truth, scores, t=t)
    monkeypatch.setattr(score_batches, "_summed_in_one_array", lambda *_: None)
    assert quick == batched(ScoreCurve(**settings), truth, scores, t=t)
    assert cells(quick) < len(truth) / 2


@native_only
def test_rows_with_times_join_the_bins_of_a_curve_that_keeps_no_time():
    truth, scores = model(120_000, "spread", rate=0.3)
    timed, untimed = (batched(ScoreCurve(), truth, scores) for _ in range(2))
    truth, scores = model(10_000, "spread", rate=0.3, seed=1)
    assert batched(timed, truth, scores, t=1 + np.arange(10_000)) == batched(untimed, truth, scores)
