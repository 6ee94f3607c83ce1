import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from streamprc import Probabilities, save
from tests.cli.running import streamprc, write
from tests.cli.test_one_answer import flags
from tests.cli.watch.driving import append, jsonl
from tests.support import batched

CLASSES = ["cat", "dog", "owl"]


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    probs = random.dirichlet([1, 1, 1], 300)
    truths = np.array([random.choice(CLASSES, p=row) for row in probs])
    frame = pd.DataFrame(probs, columns=[f"p_{name}" for name in CLASSES])
    return frame.assign(y_true=truths, id=range(300), t=1_700_000_000 + np.arange(300)), probs


def as_objects(frame, probs):
    columns = zip(frame.id, frame.t, frame.y_true, probs.tolist(), strict=True)
    return [
        {"id": i, "t": t, "y_true": y, "p": dict(zip(CLASSES, p, strict=True))}
        for i, t, y, p in columns
    ]


@pytest.mark.parametrize("form", ["columns", "objects", "one-hot labels"])
def test_scores_are_scikit_learns(rows, tmp_path, form):
    (frame, probs), log, given = rows, tmp_path / "log", ["--probs p_*"]
    frame.to_csv(log, index=False)
    if form == "objects":
        log.write_text(jsonl(as_objects(*rows)))
        given = ["--probs p"]
    elif form == "one-hot labels":
        frame.drop(columns="y_true").to_csv(log, index=False)
        pd.get_dummies(frame.y_true, "p", dtype=int).assign(id=frame.id).to_csv(
            tmp_path / "truth", index=False
        )
        given += ["--id id --labels", tmp_path / "truth"]
    found = streamprc("report --json", log, *given).json
    scores, likeliest = found["probabilities"], np.take(CLASSES, probs.argmax(axis=1))
    assert found["macro"]["f1"] == pytest.approx(
        metrics.f1_score(frame.y_true, likeliest, average="macro")
    )
    assert scores["log_loss"] == pytest.approx(metrics.log_loss(frame.y_true, probs))
    area = metrics.roc_auc_score(frame.y_true, probs, multi_class="ovr")
    assert (scores["roc_auc"], found["areas"]) == (pytest.approx(area, abs=0.002), None)


def test_two_classes_give_all_that_a_score_does(rows, tmp_path):
    frame = rows[0].assign(y_true=lambda x: x.y_true.where(x.y_true == "cat", "other"))
    frame.to_csv(log := tmp_path / "log.csv", index=False)
    common = "report --json --pos-label cat --time t --every 1m", log
    found = streamprc(*common, "--probs p_cat").json
    scores = found.pop("probabilities")
    assert found == streamprc(*common, "--score p_cat --threshold 0.5").json
    assert scores["brier"] == pytest.approx(
        metrics.brier_score_loss(frame.y_true == "cat", frame.p_cat)
    )


def test_logits_give_labels_and_areas_but_no_loss(rows, tmp_path):
    frame, probs = rows
    log = write(tmp_path / "log", *map(json.dumps, as_objects(frame, np.log(probs))))
    outcome = streamprc("report --json --probs p --fail-under roc_auc=0.6", log)
    assert outcome.json["probabilities"]["log_loss"] is None
    assert "softmax" in outcome.err


def test_a_monitor_follows_late_and_corrected_labels_as_a_report_does(stepped, rows, tmp_path):
    objects, log, labels = as_objects(*rows), tmp_path / "log", tmp_path / "labels"
    options = {"probs": ["p"], "id": "id", "time": "t", "label_time": "t", "wait": "10m"}
    append(log, jsonl(objects))
    append(labels, jsonl(x | {"y_true": "owl"} for x in objects[:100]))
    stepped(log, tmp_path / "state", labels=str(labels), **options).stop()
    append(labels, jsonl(x | {"t": x["t"] + 1} for x in objects))
    watch = stepped(log, tmp_path / "state", labels=str(labels), **options)
    wanted = streamprc("report --json", log, "--labels", labels, flags(options)).json
    assert watch.report() == wanted
    assert watch.metric("log_loss") == pytest.approx(metrics.log_loss(rows[0].y_true, rows[1]))
    watch.stop()
    assert streamprc("merge --json", tmp_path / "state").json == wanted


def test_the_librarys_state_is_merged(rows, tmp_path):
    frame, probs = rows
    save(counted := batched(Probabilities(labels=CLASSES), frame.y_true, probs), tmp_path / "s")
    found = streamprc("merge --json", tmp_path / "s").json
    assert found["probabilities"]["brier"] == counted.brier()
    assert found["accuracy"] == counted.confusion().accuracy()


def test_a_challenger_among_many_classes_is_judged_by_macro_f1_too(tmp_path):
    lines = ["a,a,a"] * 700 + ["a,a,b"] * 200 + ["b,a,b"] * 50 + ["c,a,c"] * 50
    log = write(tmp_path / "log.csv", "y_true,y_pred,new", *lines)
    words = streamprc("report --against new", log).words
    assert "macro F1 is better, beyond chance. The challenger's accuracy is worse" in words


def test_a_challenger_with_scores_has_its_own_areas(rows, tmp_path):
    rows[0].to_csv(log := tmp_path / "log.csv", index=False)
    given = "--score p_cat --against p_dog --threshold 0.5 --pos-label cat"
    found = streamprc("report --json", log, given).json
    wanted = metrics.roc_auc_score(rows[0].y_true == "cat", rows[0].p_dog)
    assert found["challenger_areas"]["roc_auc"] == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("columns", "truths", "positive"),
    [
        ("Class2 Class1", "Class2 Class1", "Class1"),
        ("p_ok p_fraud", "ok Fraud", "Fraud"),
        ("p_ok p_fraud", "ok fraud", "p_fraud"),
    ],
)
def test_the_positive_class_is_found_in_any_spelling(tmp_path, columns, truths, positive):
    columns, (no, yes) = columns.split(), truths.split()
    rows = [(no, 0.25), (yes, 0.75), (yes, 0.25), (no, 0.125)]
    lines = (f"{truth},{1 - p},{p}" for truth, p in rows)
    table = write(tmp_path / "log.csv", ",".join(["y_true", *columns]), *lines)
    logs = [[table, *(f"--probs {column}" for column in columns)]]
    if positive == "Fraud":
        objects = ({"y_true": truth, "p": {"ok": 1 - p, "fraud": p}} for truth, p in rows)
        logs.append([write(tmp_path / "log.jsonl", *map(json.dumps, objects)), "--probs p"])
    for log in logs:
        seen = streamprc("report", *log, "--pos-label", positive, "--json").json
        (scores,) = (x for x in seen["classes"] if x["label"] == positive)
        assert (scores["precision"], scores["recall"], seen["notes"]) == (1, 0.5, [])
        assert seen["probabilities"]["roc_auc"] == 0.875


@pytest.mark.parametrize("joined", [False, True])
def test_a_challenger_with_probabilities_has_its_own_areas(rows, tmp_path, joined):
    frame, log, labels = rows[0], tmp_path / "log.csv", tmp_path / "labels.csv"
    frame.to_csv(log, index=False)
    frame[["y_true"]].to_csv(labels, index=False)
    join = ["--labels", labels, "--in-order"] * joined
    found = streamprc("report --json --probs p_cat --against p_dog --pos-label cat", log, join).json
    wanted = metrics.roc_auc_score(frame.y_true == "cat", frame.p_dog)
    assert found["challenger_areas"]["roc_auc"] == pytest.approx(wanted)


def test_a_challenger_with_labels_has_no_areas(tmp_path):
    log = write(tmp_path / "log.csv", "y_true,p_a,p_b,new", "a,0.7,0.3,b", "b,0.2,0.8,b")
    found = streamprc("report --json --probs p_* --against new --pos-label b", log).json
    assert not found.get("challenger_areas")


def test_merge_keeps_the_losses_or_says_why_not(rows, tmp_path):
    rows[0].to_csv(log := tmp_path / "log.csv", index=False)
    state = tmp_path / "state"
    saved = streamprc("report --json --probs p_* --pos-label cat", log, "--save", state).json
    same = streamprc("merge --json --pos-label cat", state).json
    assert same["probabilities"] == saved["probabilities"]
    assert "losses and areas are left out" in streamprc("merge --pos-label dog", state).words


def test_a_joined_truth_with_no_probability_is_said_to_be_of_the_labels(tmp_path):
    log = write(tmp_path / "log.csv", "p_a,p_b", "0.7,0.3")
    labels = write(tmp_path / "labels.csv", "y_true", "c")
    refusal = streamprc("report --probs p_* --in-order", log, "--labels", labels).refusal
    assert "its truth in --labels is 'c'" in refusal


def test_a_challenger_without_intervals_still_has_its_f1_in_the_verdict(tmp_path):
    log = write(tmp_path / "log.csv", "y_true,p,new,w", "1,0.9,0.9,3", "1,0.9,0.1,1", "0,0.1,0.1,2")
    found = streamprc("report --json --probs p --against new --weight w", log).json
    assert f"The challenger's F1 is {6 / 7:.3f}, against 1.000." in found["verdict"]
