import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from streamprc import ScoreCurve
from streamprc._accumulators.base import core_of
from streamprc._summary.thresholds import Tradeoff
from tests.browser import PHONE
from tests.cli.running import streamprc
from tests.cli.traffic import saved
from tests.page.reading import column, unfold, words

SCORED = "--score p --threshold 0.5"


def calibrated(rows, seed=0):
    random = np.random.default_rng(seed)
    scores = random.random(rows)
    return pd.DataFrame({"y_true": (random.random(rows) < scores).astype(int), "p": scores})


def tradeoff(frame, in_use, **options):
    curve = ScoreCurve()
    curve.update_many(frame.y_true, frame.p)
    return Tradeoff(core_of(curve).evaluation(), in_use, True, **options)


def true_f1(threshold):
    """Of such rows without end."""
    return (1 - threshold**2) / (1.5 - threshold)


def test_a_positive_with_no_score_is_missed_at_every_threshold(told):
    rows = [(1, 0.9)] * 617 + [(1, None)] * 383 + [(0, 0.1)] * 900 + [(0, None)] * 100
    page, _ = told(pd.DataFrame(rows, columns=["y_true", "p"]), SCORED)
    assert words(page, "#recall b") == "0.617"
    assert column(unfold(page), "#curve .marked td") == ["1.000", "0.617", "0.763", "0", "383"]


def test_the_best_threshold_is_best_with_the_unscored_rows_too(tmp_path):
    frame = calibrated(300).round(2)
    frame.loc[frame.index % 3 == 0, "p"] = None
    best = streamprc("report", saved(frame, tmp_path / "log.csv"), SCORED, "--json").json
    scores = {x: f1_score(frame.y_true, frame.p >= x) for x in frame.p.dropna().unique()}
    assert best["best_threshold"]["f1"] == pytest.approx(max(scores.values()))
    assert scores[best["best_threshold"]["threshold"]] == max(scores.values())


def test_the_expected_f1_is_what_the_chosen_threshold_gives_on_new_rows():
    found = [tradeoff(calibrated(100, seed), 0.38) for seed in range(200)]
    found = [x for x in found if not np.isnan(x.advice.expected_f1)]
    real = np.mean([true_f1(x.best.threshold) for x in found])
    assert np.mean([x.choice(x.best.threshold).f1 for x in found]) > real + 0.025
    assert np.mean([x.advice.expected_f1 for x in found]) == pytest.approx(real, abs=0.012)
    assert np.mean([x.advice.is_recommended for x in found]) < 0.05  # 0.38 is truly the best.


def test_a_change_is_recommended_only_on_enough_evidence():
    assert tradeoff(calibrated(2000), 0.65).advice.is_recommended
    assert not tradeoff(calibrated(2000), 0.65, dispersion=45).advice.is_recommended
    assert "too few positives" in tradeoff(calibrated(20), 0.9).advice.text


def test_none_is_recommended_from_provisional_rows(told):
    frame = calibrated(500)
    page, terminal = told(frame.assign(y_true=frame.y_true.where(frame.p > 0.5, "")), SCORED)
    assert "best" not in page.text_content("main") + terminal


def test_a_long_curve_with_infinite_scores_is_drawn_small(told):
    frame = calibrated(60_000)
    frame.loc[:3, "p"] = [np.inf, -np.inf, np.inf, -np.inf]
    page, _ = told(frame, SCORED)
    assert len(page.get_attribute("#curve .line", "d")) < 25_000
    assert "nan" not in words(unfold(page), "#curve")


def test_weights_are_called_weights_and_large_ones_stay_apart_on_a_phone(told):
    page, _ = told(calibrated(300).assign(w=3000), SCORED, "--weight w")
    assert "count by their weight" in words(unfold(page), "#curve")
    page.set_viewport_size({"width": PHONE, "height": 800})
    gaps = page.eval_on_selector_all(
        "#curve td + td",
        """cells => cells.map(cell => {
            const [before, own] = [cell.previousElementSibling, cell].map(x => {
                const text = new Range();
                text.selectNodeContents(x);
                return text.getBoundingClientRect();
            });
            return own.left - before.right;
        })""",
    )
    assert min(gaps) >= 7
