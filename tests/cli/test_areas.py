import re

import numpy as np
from sklearn.metrics import roc_auc_score

from streamprc import ScoreCurve, save
from tests.cli.running import pairs_log, streamprc
from tests.support import batched


def report(directory, rows, threshold):
    return streamprc(
        "report", pairs_log(directory, rows), f"--score y_pred --threshold {threshold}"
    )


def test_threshold_is_an_edge_of_the_curve(tmp_path):
    words = report(tmp_path, "1,0.40002 0,0.40001", 0.40002).words
    assert "ROC AUC 1.0000. The threshold in use, 0.40002, has the best F1" in words
    assert "in bins" not in words


def test_crowded_scores_have_exact_areas_unless_they_were_saved_in_bins(tmp_path):
    truth = np.arange(2_000) % 2
    scores = 0.4005 + 1e-5 * np.random.default_rng(0).normal(3 * truth)
    words = report(tmp_path, " ".join(map("{},{}".format, truth, scores)), 0.5).words
    assert f"ROC AUC {roc_auc_score(truth, scores):.4f}" in words
    assert "in bins" not in words
    save(batched(ScoreCurve(digits=3), truth, scores), tmp_path / "state")
    words = streamprc("merge", tmp_path / "state").words
    area = float(re.search(r"ROC AUC (\d\.\d+)", words)[1])
    bound = float(re.search(r"only to within (\d\.\d+)", words)[1])
    assert 0.4 < roc_auc_score(truth, scores) - area <= bound


def test_a_score_for_the_other_class_gets_a_note(tmp_path):
    rows = ["1,0.1", "0,0.9"] * 20
    assert "may be for the other class" in report(tmp_path, " ".join(rows), 0.5).words
    assert "may be for the other class" not in report(tmp_path, " ".join(rows[:2]), 0.5).words


def test_classes_that_are_pooled_as_negative_are_named(tmp_path):
    log = pairs_log(tmp_path, "fraud,0.9 ok,0.1 refund,0.2")
    words = streamprc("report --score y_pred --threshold 0.5 --pos-label fraud", log).words
    assert "these are all negative: 'ok', 'refund'." in words


def test_a_positive_class_that_no_row_has_fails_a_gate(tmp_path):
    log = pairs_log(tmp_path, "a,a b,b")
    outcome = streamprc("report --pos-label c --fail-under accuracy=0.5", log)
    assert (outcome.status, "'c', that no row has" in outcome.err) == (1, True)


def test_row_with_no_score_is_said_to_be_off_the_curve(tmp_path):
    words = report(tmp_path, "1,0.9 1, 0,0.1", 0.5).words
    assert "1 row had no score: each is a miss for its true class, but is left out of" in words
    assert "recall 0.5000" in words
    assert "Average precision 1.0000" in words
