"""One file of labels holds the reviews of flagged rows, and the chargebacks of the others."""

from datetime import datetime

import pytest

from tests.cli.running import streamprc
from tests.cli.traffic import HOUR, MONDAY, saved, traffic

DEAD = "y_pred == 1 or hour < 150"


@pytest.fixture
def judge(tmp_path):
    def run(labelled, *more, default="0"):
        frame = traffic(240, 50).astype({"y_pred": int})
        labels = frame.query(f"y_true == 1 and ({labelled})")[["id", "y_true"]]
        if default != "0":
            labels = labels.assign(y_true="fraud")
        log = frame.drop(columns="y_true").assign(word=frame.y_pred.map({0: "ok", 1: "fraud"}))
        files = saved(log, tmp_path / "log.csv"), "--labels", saved(labels, tmp_path / "all.csv")
        return streamprc(
            "report --id id --time t --wait 1d --json --default", default, *files, *more
        )

    return run


def silences(found):
    return [x for x in found["incidents"] if x["kind"] == "labels"]


@pytest.mark.parametrize(
    ("options", "default"),
    [
        ("", "0"),
        ("--score y_pred --threshold 0.5", "0"),
        ("--pred word --pos-label fraud", "ok"),
        ("--score y_pred --threshold 0.5 --pos-label fraud", "ok"),
    ],
)
def test_dead_chargebacks_are_found_and_the_scores_are_not_final(judge, options, default):
    found = judge(DEAD, options, default=default).json
    (incident,) = silences(found)
    assert abs(datetime.fromisoformat(incident["start"]).timestamp() - MONDAY - 150 * HOUR) <= HOUR
    assert f"No row predicted as '{default}' after" in found["notes"][0]
    gated = judge(DEAD, options, "--fail-under recall=0.5", default=default)
    assert (gated.status, "lacks the labels of all.csv" in gated.err) == (1, True)


@pytest.mark.parametrize(
    "labelled",
    [
        "y_pred == 1",
        "y_pred == 1 or id % 50 == 0",
        "y_pred == 1 or hour % 48 < 24",
        "y_pred == 1 or hour < 150 or id % 4 == 0",
    ],
)
def test_chargebacks_that_are_sparse_or_pause_or_thin_out_are_no_fault(judge, labelled):
    assert silences(judge(labelled).json) == []


def test_flagged_rows_that_lose_their_labels_are_a_fall_of_precision(judge):
    found = judge("y_pred == 0 or hour < 150").json
    assert not any("predicted as" in note for note in found["notes"])


def test_a_silence_of_the_whole_feed_is_told_once(judge):
    assert len(silences(judge("hour < 150").json)) == 1
