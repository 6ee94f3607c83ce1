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
    assert "ROC AUC 1.0000. F1 is best at the threshold 0.40002" in words
    assert "binned" not in words


def test_crowded_scores_get_a_note_whose_bound_holds(tmp_path):
    truth = np.arange(2_000) % 2
    scores = 0.4005 + 1e-5 * np.random.default_rng(0).normal(3 * truth)
    words = report(tmp_path, " ".join(map("{},{}".format, truth, scores)), 0.5).words
    area = float(re.search(r"ROC AUC (\d\.\d+)", words)[1])
    bound = float(re.search(r"off by up to (\d\.\d+)", words)[1])
    assert 0.4 < roc_auc_score(truth, scores) - area <= bound
    save(batched(ScoreCurve(), truth, scores), tmp_path / "state")
    assert "ScoreCurve(digits=)" in streamprc("merge", tmp_path / "state").words


def test_row_with_no_score_is_said_to_be_off_the_curve(tmp_path):
    words = report(tmp_path, "1,0.9 1, 0,0.1", 0.5).words
    assert "1 row had no score: each is a miss for its true class, but is left out of" in words
    assert "recall 0.5000" in words
    assert "Average precision 1.0000" in words
