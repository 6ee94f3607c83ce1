"""Sets of labels are watched and explained by their micro averages."""

import json
from itertools import pairwise

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from tests.cli.running import streamprc
from tests.cli.test_incidents import hour_of
from tests.cli.traffic import saved, traffic

SETS = "--label-separator | "
TAGS = np.array(list("abcdefgh"))


def tagged(where="hour < 0", hours=72, seed=0, *, together=False):
    """Recall is 0.9, and 0.5 in some rows. A row's labels may be found or missed `together`."""
    frame, random = traffic(hours, 120, seed), np.random.default_rng(seed + 100)
    shape = len(frame), len(TAGS)
    truth = (random.random(shape) < (0.9 if together else 0.3)) | (TAGS == "a")
    chance = np.where(frame.eval(where), 0.5, 0.9)[:, None]
    found = random.random((len(frame), 1) if together else shape) < chance
    predicted = np.where(truth, found, random.random(shape) < 0.03)
    frame["y_true"], frame["y_pred"] = (
        ["|".join(TAGS[row]) or "[]" for row in x] for x in (truth, predicted)
    )
    return frame, truth, predicted


@pytest.mark.parametrize("columns", ["--by app --explain os"])
def test_a_fall_names_its_slice(tmp_path, columns):
    frame, truth, predicted = tagged("hour >= 60 and app == '4.2' and os == 'ios'")
    log, page = saved(frame, tmp_path / "log.csv"), tmp_path / "page.html"
    found = streamprc(
        f"report --json --time t --every 1h {SETS}", columns, log, "--html", page
    ).json
    (incident,) = found["incidents"]
    lead = incident["explanation"]["slices"][0]
    assert (hour_of(incident), lead["where"]) == (60, {"app": "4.2", "os": "ios"})
    rows = frame.eval("hour >= 60 and app == '4.2' and os == 'ios'")
    assert lead["after"] == pytest.approx(predicted[rows][truth[rows]].mean())
    assert "in app=4.2 and os=ios" in page.read_text()


@pytest.mark.parametrize("score", ["precision", "recall", "f1", "accuracy"])
def test_a_baseline_is_compared_by_the_micro_average(tmp_path, score):
    frame, truth, predicted = tagged("os == 'ios'", 24)
    log, before = (
        saved(frame, tmp_path / "log.csv"),
        saved(tagged(hours=24, seed=1)[0], tmp_path / "old.csv"),
    )
    command = f"report {SETS} --explain os --average macro --fail-if-worse {score} --baseline"
    wanted = dict(
        zip(
            ["precision", "recall", "f1"],
            precision_recall_fscore_support(truth, predicted, average="micro"),
            strict=False,
        )
    )
    failed = streamprc(command, before, log)
    assert failed.status == 1 or score == "precision"
    found = json.loads(streamprc(command, before, log, "--json").out)
    assert found["explanation"]["after"] == pytest.approx(
        wanted.get(score, accuracy_score(truth, predicted))
    )
    assert ("These are micro averages." in found["verdict"]) == (score != "accuracy")
    assert "in os=ios" in found["verdict"] or score == "precision"


def test_labels_that_go_wrong_together_do_not_fail_the_gate_by_chance(tmp_path):
    logs = [
        saved(tagged(hours=6, seed=x, together=True)[0], tmp_path / f"{x}.csv") for x in range(8)
    ]
    gate = f"report {SETS} --by app --fail-if-worse recall --baseline"
    assert not any(streamprc(gate, a, b).status for a, b in pairwise([*logs, *logs[-2::-1]]))


def test_a_saved_baseline_must_be_of_sets_too(tmp_path):
    log, state = saved(tagged(hours=2)[0], tmp_path / "log.csv"), tmp_path / "old.state"
    streamprc(f"report {SETS} --save", state, log)
    assert "stayed at" in streamprc(f"report {SETS} --baseline", state, log).words
    assert (
        "saved with --multilabel"
        in streamprc("report --baseline", state, saved(traffic(2), log)).refusal
    )


@pytest.mark.parametrize("window", [{}, {"window": "1d"}, {"window": "300"}])
def test_a_floor_names_the_segment_that_is_clearly_under_it(stepped, tmp_path, window):
    log = saved(tagged("app == '4.3'")[0], tmp_path / "log.csv")
    options = {"time": "t", "by": ["app"], "label_separator": "|"} | window
    (incident,) = stepped(log, floor=["recall=0.7"], **options).report()["incidents"]
    assert (incident["kind"], incident["key"]) == ("floor", "4.3")
    assert incident["during"] == pytest.approx(0.5, abs=0.05)
    assert stepped(log, floor=["recall=0.51"], **options).report()["incidents"] == []
