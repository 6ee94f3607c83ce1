import numpy as np
import pytest
from prometheus_client import CollectorRegistry
from scipy import optimize, special, stats
from sklearn.metrics import f1_score

from streamprc import Comparison, Confusion, InputError, ScoreCurve, Segmented, merge
from streamprc._accumulators.base import core_of
from streamprc._scores import intervals
from streamprc.integrations.prometheus import Collector
from tests.bursts import bursty_hits, wandering_hits
from tests.support import close

ROWS = 1200
TIMES = np.arange(ROWS) * 3.0  # A burst fills a minute.
ONES = np.ones(ROWS, np.int64)


def filled(m, *columns):
    m.update_many(*columns, t=TIMES)
    return m


def width(ends):
    return ends[-1] - ends[-2]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def hits(rng):
    return bursty_hits(rng, ROWS)


PARTS = {
    "panes": lambda hits: filled(Confusion("1h"), ONES, hits),
    "rows": lambda hits: filled(Confusion(ROWS), ONES, hits),
    "short view": lambda hits: filled(Confusion("1h"), ONES, hits).last("3m"),
    "short view of rows": lambda hits: filled(Confusion(ROWS), ONES, hits).last(60, ago=10),
    "step of one pane": lambda hits: filled(Confusion(step="5m"), ONES, hits).series("5m")[4][1],
    "step of rows": lambda hits: filled(Confusion(ROWS), ONES, hits).series(100)[4][1],
    "short between": lambda hits: filled(Confusion(step="1m"), ONES, hits).between(600, 840),
}


@pytest.mark.parametrize("part", PARTS)
def test_an_interval_holds_its_level_under_bursts(rng, part):
    found = [PARTS[part](bursty_hits(rng, ROWS)).interval("recall") for _ in range(120)]
    assert np.mean([low <= 0.8 <= high for low, high in found]) >= 0.88


def test_independent_rows_nearly_always_get_the_plain_interval(rng):
    ratios = []
    for _ in range(150):
        hits = rng.random(ROWS) < 0.8
        ordered, plain = (filled(m, ONES, hits) for m in (Confusion("1h"), Confusion()))
        ratios.append(width(ordered.interval("f1")) / width(plain.interval("f1")))
    assert np.mean(np.equal(ratios, 1)) >= 0.9
    assert np.mean(ratios) <= 1.08


def test_an_interval_mostly_holds_the_usual_level_of_a_rate_that_wanders(rng):
    windows = [Confusion(3000) for _ in range(200)]
    for m in windows:
        m.update_many(np.ones(3000, int), wandering_hits(rng, 3000))
    assert (
        np.mean([low <= 0.8 <= high for low, high in (m.interval("recall") for m in windows)])
        >= 0.9
    )


def test_the_interval_is_wilsons_on_the_rows_that_the_blocks_are_worth():
    caught = np.tile([60, 36], 10)  # Neighbours are unlike, so nothing is added for their likeness.
    hits = np.concatenate([np.arange(60) < k for k in caught])
    factor = caught.var(ddof=1) / (60 * 0.8 * 0.2)
    expected = intervals.wilson(0.8, ROWS / factor, stats.t.isf(0.025, 19))
    assert filled(Confusion("1h"), ONES, hits).interval("recall") == pytest.approx(expected)


def test_whatever_is_cut_from_a_window_has_its_interval(hits):
    m = filled(Confusion("1h"), ONES, hits)
    by = filled(Segmented(Confusion("1h")), ["a"] * ROWS, ONES, hits)
    both = filled(Comparison("1h"), ONES, (hits, ONES))
    curve = filled(ScoreCurve("1h"), ONES, hits * 0.9)
    assert width(m.interval("recall")) > 2 * width(
        filled(Confusion(), ONES, hits).interval("recall")
    )
    for same in (
        m.copy(),
        m.snapshot(),
        m.snapshot().copy(),
        merge([Confusion(), m.snapshot()]),
        m.between(0, 3600),
        m.last("1h").copy(),
        m.series("1h")[0][1],
        by["a"],
        by["a"].snapshot(),
        by.total(),
        by.last("1h").total(),
        by.between(0, 3600)["a"],
        both.champion,
        curve.at(0.5),
        curve.series("1h")[0][1].at(0.5),
    ):
        assert same.interval("recall") == close(m.interval("recall"))


def test_a_long_row_window_and_its_snapshot_agree_and_a_total_keeps_its_segments_order(rng):
    hits, by = bursty_hits(rng, 6000), Segmented(Confusion(6000))
    by.update_many(["a"] * 6000, np.ones(6000, bool), hits)
    for same in by["a"].snapshot(), by.total():
        assert same.interval("recall") == close(by["a"].interval("recall"))


def test_each_segment_of_a_snapshot_keeps_its_own_order(hits):
    by, calm = Segmented(Confusion("1h")), np.arange(ROWS) % 5 > 0
    filled(filled(by, ["bursty"] * ROWS, ONES, hits), ["calm"] * ROWS, ONES, calm)
    for key, part in by.between(0, 3600).items():
        assert part.interval("recall") == by[key].interval("recall")
    assert by["calm"].interval("recall") == filled(Confusion(), ONES, calm).interval("recall")


def test_a_snapshot_forgets_the_order_when_it_is_reset(hits):
    snapshot = filled(Confusion("1h"), ONES, hits).snapshot()
    snapshot.reset()
    plain = filled(Confusion(), ONES, hits)
    assert filled(snapshot, ONES, hits).interval("recall") == plain.interval("recall")


@pytest.mark.parametrize("minutes", [1, 5])
def test_a_real_fall_does_not_hide_in_the_interval_of_a_short_view(rng, minutes):
    hits = rng.random(ROWS) < np.where(3600 - 60 * minutes > TIMES, 0.9, 0.3)
    assert filled(Confusion("1h"), ONES, hits).last(f"{minutes}m").interval("recall")[1] < 0.75


def test_counts_can_take_the_order_of_another_core_or_none(hits):
    counts, history = filled(Confusion(), ONES, hits), filled(Confusion(step="1m"), ONES, hits)
    plain = counts.interval("recall")
    core_of(counts).take_order_from(core_of(history))
    assert counts.interval("recall") == history.interval("recall") != plain
    core_of(history).take_order_from(None)
    assert history.interval("recall") == plain


def test_exported_bounds_are_the_intervals(hits):
    by, registry = filled(Segmented(Confusion("1h")), ["a"] * ROWS, ONES, hits), CollectorRegistry()
    registry.register(Collector(by, windows=["5m"]))
    for window in "1h", "5m":
        labels = {"window": window, "class": "1", "segment": "a"}
        ends = [registry.get_sample_value(f"streamprc_f1_{x}", labels) for x in ("lower", "upper")]
        assert ends == close(by["a"].last(window).interval("f1"))


@pytest.mark.parametrize(
    ("score", "average"), [("recall", "binary"), ("accuracy", "auto"), ("f1", "macro")]
)
def test_equal_models_with_bursts_seldom_differ(rng, score, average):
    verdicts = []
    for _ in range(100):
        truth = rng.integers(2, size=ROWS)
        predicted = [truth ^ 1 ^ bursty_hits(rng, ROWS) for _ in range(2)]
        _, low, high = filled(Comparison("1h"), truth, predicted).difference(score, average=average)
        verdicts.append(low > 0 or high < 0)
    assert np.mean(verdicts) <= 0.12


def test_a_sequential_difference_finds_the_better_model_and_no_other(rng):
    def verdict(share):
        c = Comparison(step=20)
        for _ in range(10):
            c.update_many(ONES, (bursty_hits(rng, ROWS), bursty_hits(rng, ROWS, share)))
            _, low, high = c.difference("recall", sequential=True)
            if low > 0 or high < 0:
                return np.sign(low)
        return 0

    assert sum(verdict(0.8) != 0 for _ in range(20)) <= 2
    assert [verdict(0.92) for _ in range(5)] == [1] * 5


def test_a_macro_difference_is_that_of_the_models_scores(rng):
    truth = rng.choice(4, ROWS, p=[0.85, 0.05, 0.05, 0.05])
    champion = np.where(rng.random(ROWS) < 0.2, truth, 0)
    challenger = np.where(rng.random(ROWS) < 0.8, truth, rng.integers(4, size=ROWS))
    c = filled(Comparison(), truth, (champion, challenger))
    value, low, high = c.difference("f1", average="macro")
    scores = [f1_score(truth, x, average="macro") for x in (champion, challenger)]
    assert value == close(scores[1] - scores[0])
    assert c.difference("accuracy").high < 0 < low < value < high
    with pytest.raises(InputError, match="average is 'weighted'"):
        c.difference("f1", average="weighted")
    c.update(9, (9, 0))
    with pytest.raises(InputError, match="class 9 has only 1"):
        c.difference("f1", average="macro")


def test_a_threshold_chosen_with_a_level_keeps_its_recall_under_bursts(rng):
    def keeps_it(curve, scores):
        filled(filled(curve, ONES, scores), 1 - ONES, rng.normal(-2, size=ROWS))
        point = curve.precision_at_recall(0.8, level=0.95)
        return stats.norm.sf(point.threshold) >= 0.8

    ordered, plain = [], []
    for _ in range(60):
        scores = 0.8 * rng.normal(size=ROWS // 20).repeat(20) + 0.6 * rng.normal(size=ROWS)
        ordered.append(keeps_it(ScoreCurve("1h"), scores))
        plain.append(keeps_it(ScoreCurve(), scores))
    assert np.mean(plain) < 0.88 <= np.mean(ordered)


def segments(template, hits, rows):
    by, count = Segmented(template), len(hits) // rows
    times = np.tile(np.arange(rows) * 3.0, count)
    by.update_many(np.arange(count).repeat(rows), np.ones(len(hits), bool), hits, t=times)
    return by


def test_below_lists_no_healthy_segment_of_many_with_bursts(rng):
    hits = np.append(bursty_hits(rng, 400, 0.1), bursty_hits(rng, 300 * 400))
    assert segments(Confusion("1h"), hits, 400).below("recall", 0.8) == [0]


@pytest.mark.parametrize("rows", [300, 1200])
def test_below_seldom_lists_a_segment_whose_rate_only_wanders(rng, rows):
    def listed(first):
        hits = np.concatenate([wandering_hits(rng, rows, x) for x in [first] + [0.8] * 59])
        return segments(Confusion(rows), hits, rows).below("recall", 0.8)

    assert sum(bool(listed(0.8)) for _ in range(10)) <= 2
    assert listed(0.3)[0] == 0


def test_a_segment_that_fell_for_good_does_not_hide_behind_its_own_fall(rng):
    rates = np.full((3, 2000), 0.9)
    rates[1], rates[2, 500:] = 0.78, 0.4
    by = segments(Confusion(2000), rng.random(6000) < rates.ravel(), 2000)
    assert by.below("recall", 0.75) == [2]
    assert by.worst("recall", 1)[0][0] == 2


def test_a_few_segments_that_fell_do_not_hide_one_that_was_always_bad(rng):
    rates = np.full((100, 300), 0.85)
    rates[0], rates[1:16, 150:] = 0.65, 0.4
    assert 0 in segments(Confusion(300), rng.random(30_000) < rates.ravel(), 300).below(
        "recall", 0.8
    )


def test_segments_of_one_pane_are_taken_to_be_as_bursty_as_the_rest(rng):
    by = segments(Confusion("1h"), bursty_hits(rng, 20 * 400), 400)
    by.update_many([99] * 20, [1] * 20, [1] * 4 + [0] * 16, t=0)
    assert by.below("recall", 0.8) == []


def test_below_does_not_take_two_misses_among_many_segments_for_proof(rng):
    by = segments(Confusion(), rng.random(4000) < 0.95, 2)
    assert any(m.recall() == 0 for m in by.values())
    assert by.below("recall", 0.95) == []


@pytest.mark.parametrize(("score", "w"), [("accuracy", None), ("recall", 2), ("g_mean", None)])
def test_worst_puts_the_surely_bad_before_the_unlucky(rng, score, w):
    keys = np.append(np.zeros(500, int), np.arange(1, 301).repeat(2))
    by = Segmented(Confusion())
    by.update_many(keys, keys >= 0, rng.random(len(keys)) < np.where(keys, 0.9, 0.6), w)
    assert by.worst(score, 1) == [(0, getattr(by[0], score)())]
    assert by.worst(score, 3) == by.worst(score, 400)[:3]
    assert by.worst(score, 0) == []


@pytest.mark.parametrize("z", [0.5, 2, 4.5])
@pytest.mark.parametrize(("k", "n"), [(0, 1), (0, 3), (1, 2), (1, 50), (49, 50), (7000, 10**4)])
def test_cautious_bounds_hold_wilsons_and_the_likelihood_ratios(k, n, z):
    def excess(p):
        return 2 * (special.rel_entr(k, n * p) + special.rel_entr(n - k, n * (1 - p))) - z * z

    top = optimize.brentq(excess, k / n + 1e-15, 1 - 1e-15)
    expected = max(top, intervals.wilson(k / n, n, z)[1])
    assert intervals.cautious(k / n, n, z)[1] == pytest.approx(expected, abs=1e-6)
    assert intervals.cautious(1 - k / n, n, z)[0] == pytest.approx(1 - expected, abs=1e-6)
