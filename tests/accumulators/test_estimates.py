import numpy as np
import pytest

from benchmarks import bench_estimates as study
from streamprc import Confusion, InputError, LabelJoin, ScoreCurve, Segmented, dumps, loads
from streamprc._scores.estimates import add_estimates
from tests.support import batched, close

COMMON = study.POPULATIONS["43%"]
TRUTH, SCORES = study.draw(np.random.default_rng(3), COMMON, 4000)
REFERENCE = study.curve(TRUTH, SCORES)


@pytest.mark.parametrize("population", study.POPULATIONS.values())
def test_intervals_cover_without_labels_though_the_inputs_have_moved(population):
    assert study.coverage_without_labels(np.random.default_rng(0), population, 0.7, 40) >= 0.9


def test_a_sample_sees_drift_and_without_drift_beats_weighting():
    rng, audit = np.random.default_rng(0), study.SAMPLINGS[1]
    drift = study.DRIFTS["a quarter of catches false"]
    assert study.with_a_sample(rng, COMMON, audit, drift, 30)[0] >= 0.86
    assert study.with_a_sample(rng, COMMON, study.SAMPLINGS[0], study.DRIFTS["none"], 30)[1] < 0.5


def test_shift_sees_rare_flags_halve_and_is_otherwise_0():
    rng = np.random.default_rng(0)
    assert study.shift_seen(rng, 20, halved=True) >= 0.9
    assert study.shift_seen(rng, 20, halved=False) <= 0.1


@pytest.mark.parametrize("reference", [None, REFERENCE])
def test_with_every_row_labelled_a_sampled_estimate_is_exact(reference):
    estimate = REFERENCE.estimate(0.5, reference, sampled=True)
    for name, value in study.recount(TRUTH, SCORES >= 0.5).items():
        assert (getattr(estimate, name)(), *estimate.interval(name)) == close((value,) * 3)


def test_any_split_merged_and_stored_gives_the_same_estimate():
    labelled = np.arange(4000) % 9 == 0
    shards = [study.curve(TRUTH[n::2], SCORES[n::2], labelled[n::2]) for n in (0, 1)]
    whole, merged = study.curve(TRUTH, SCORES, labelled), loads(dumps(sum(shards)))
    assert merged.estimate(0.5, REFERENCE, sampled=True) == whole.estimate(
        0.5, REFERENCE, sampled=True
    )


def test_quick_labels_are_not_used_unless_they_are_said_to_be_a_sample():
    quick, none = (study.curve(TRUTH, SCORES, x) for x in (TRUTH * SCORES > 0.5, False))
    assert quick.estimate(0.5, REFERENCE) == none.estimate(0.5, REFERENCE)
    assert "a score means what it did" in repr(none.estimate(0.5, REFERENCE))


def test_a_reference_that_drifted_gives_wider_intervals():
    rng, widths = np.random.default_rng(0), []
    for drift in study.DRIFTS["none"], lambda p, _: p**3:
        reference = ScoreCurve(step="1d")
        for day in range(12):
            rows = study.draw(rng, COMMON, 500, drift=drift if day % 2 else study.DRIFTS["none"])
            reference.update_many(*rows, t=day * 86_400)
        widths.append(
            np.ptp(study.curve(TRUTH, SCORES, False).estimate(0.5, reference).interval("f1"))
        )
    assert widths[1] > 3 * widths[0]


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (None, "needs a reference"),
        (Confusion(), "Pass a ScoreCurve"),
        (batched(ScoreCurve(), TRUTH[:10], SCORES[:10]), "10 labelled rows"),
        (batched(ScoreCurve(), TRUTH, SCORES / 3), "0 labelled rows with a score at or over"),
        (batched(ScoreCurve(), 0 * TRUTH, SCORES), "no positive row"),
        (batched(ScoreCurve(pos_label=0), TRUTH, SCORES), "pos_label=0"),
        (batched(ScoreCurve(), TRUTH, SCORES, 0.5), "weight"),
    ],
)
def test_a_reference_that_cannot_support_an_estimate_is_refused(reference, message):
    with pytest.raises(InputError, match=message):
        study.curve(TRUTH, SCORES, False).estimate(0.5, reference)


def test_behind_a_join_a_curve_has_each_prediction_at_once(tmp_path):
    def opened():
        today = Segmented(ScoreCurve("1d", step="1d", unlabelled=True))
        return LabelJoin(today, "5d", 0, tmp_path / "join", settled=ScoreCurve(1000))

    for day in range(20):
        rows = np.arange(200 * day, 200 * day + 200)
        with opened() as join:
            join.predict_many(rows, SCORES[rows], t=[day * 86_400] * 200, keys=["v1"] * 200)
            late = (rows - 400)[TRUTH[rows - 400] == 1] if day >= 2 else rows[:0]
            join.label_many(late, TRUTH[late], t=[day * 86_400] * len(late))
    assert join.settled.snapshot() == batched(ScoreCurve(), TRUTH[2000:3000], SCORES[2000:3000])
    assert (join.target.n, join.target["v1"].unlabelled) == (200, 200)
    low, high = join.target["v1"].estimate(0.5, join.settled).interval("f1")
    assert low < study.recount(TRUTH[-200:], SCORES[-200:] >= 0.5)["f1"] < high


@pytest.mark.parametrize("after", [0.01, 0.06, 0.15])
def test_intervals_cover_after_prevalence_has_changed(after):
    assert study.coverage_after_prevalence(np.random.default_rng(0), 0.03, after, 15) >= 0.86


def test_the_total_of_segments_has_their_counts_and_covers():
    rng, hits = np.random.default_rng(0), []
    for _ in range(15):
        estimates, rows = [], []
        for prevalence, count in (0.02, 500), (0.4, 4000), (0.1, 1000):
            reference = study.curve(*study.draw_classes(rng, prevalence, 3000))
            rows.append(study.draw_classes(rng, prevalence, count))
            estimates.append(study.curve(*rows[-1], False).estimate(0.5, reference))
        truth, scores = np.concatenate(rows, axis=1)
        total, flagged = add_estimates(estimates), [(p >= 0.5).sum() for _, p in rows]
        precisions = [estimate.precision() for estimate in estimates]
        assert total.precision() == close(np.average(precisions, weights=flagged))
        hits.append(study.covered(total, study.recount(truth.astype(int), scores >= 0.5)))
    assert np.mean(hits, axis=0).min() >= 0.86


def test_cutting_rows_into_segments_of_one_reference_does_not_narrow_the_interval():
    parts = [study.curve(TRUTH[n::20], SCORES[n::20], False) for n in range(20)]
    total = add_estimates(part.estimate(0.5, REFERENCE) for part in parts)
    whole = sum(parts).estimate(0.5, REFERENCE)
    assert total.f1() == close(whole.f1())
    assert total.interval("f1") == pytest.approx(whole.interval("f1"), abs=0.005)
