"""`--baseline` among many classes."""

import numpy as np
import pandas as pd
import pytest

from tests.cli.running import streamprc
from tests.cli.traffic import saved

SHARES = 1 / np.arange(1, 41) / (1 / np.arange(1, 41)).sum()


def rows(seed, recalls=(), *, usual=0.9, grown=0.0, count=8000):
    """Of 40 classes. The class c5 takes the share `grown` of the rows, beside its own."""
    random = np.random.default_rng(seed)
    truth = np.where(random.random(count) < grown, 5, random.choice(40, count, p=SHARES))
    chances = np.array([dict(recalls).get(x, usual) for x in range(40)])
    wrong = (truth + random.integers(1, 40, count)) % 40
    predicted = np.where(random.random(count) < chances[truth], truth, wrong)
    names = np.array([f"c{x}" for x in range(40)])
    os = random.choice(["android", "ios"], count)
    return pd.DataFrame({"y_true": names[truth], "y_pred": names[predicted], "os": os})


@pytest.fixture
def compare(tmp_path):
    def run(before, after, *more):
        old, new = saved(before, tmp_path / "old.csv"), saved(after, tmp_path / "new.csv")
        return streamprc("report --json", new, "--baseline", old, *more)

    return run


@pytest.mark.parametrize("options", ["", "--by os", "--pos-label c0 --average macro"])
def test_a_rare_class_that_collapses_is_named_and_fails_the_gate(compare, options):
    before, after = rows(0), rows(1, {39: 0.02})
    found = compare(before, after, options).json
    assert found["verdict"].startswith("Against old.csv, recall of c39 fell from 0.")
    assert "everywhere" not in found["verdict"].split("Accuracy")[0]
    (fallen,) = found["fallen_classes"]
    assert fallen["after"] == pytest.approx((after.query("y_true == 'c39'").y_pred == "c39").mean())
    assert found["explanation"]["score"] == "accuracy"
    gated = compare(before, after, options, "--fail-if-worse recall")
    assert (gated.status, "Recall of c39 fell" in gated.err) == (1, True)


def test_several_classes_are_named_and_a_fall_of_all_fails_too(compare):
    found = compare(rows(0), rows(1, {3: 0.5, 20: 0.2})).json
    assert {x["label"] for x in found["fallen_classes"]} == {"c3", "c20"}
    gated = compare(rows(0), rows(1, usual=0.85), "--fail-if-worse recall")
    assert (gated.status, "across the classes" in gated.err) == (1, True)


@pytest.mark.parametrize("grown", [0, 0.3])
def test_chance_and_a_new_mix_seldom_fail_the_gate(compare, grown):
    pairs = ((rows(x, {5: 0.5}), rows(x + 100, {5: 0.5}, grown=grown)) for x in range(20))
    assert sum(compare(*pair, "--fail-if-worse recall").status for pair in pairs) <= 1


@pytest.mark.parametrize("options", ["", "--explain os"])
def test_a_fall_that_the_mix_made_is_not_laid_on_the_model(compare, options):
    verdict = compare(rows(0, {5: 0.5}), rows(1, {5: 0.5}, grown=0.3), options).json["verdict"]
    assert "not the model: class=c5 went from" in verdict
    assert verdict.endswith("The mix of classes moved, and no class's recall clearly fell.")


def test_a_fall_in_one_class_or_a_new_one_is_not_said_to_be_everywhere(compare):
    fallen = compare(rows(0), rows(1, {1: 0.4}), "--explain os").json["verdict"]
    assert ("recall of c1 fell" in fallen, "everywhere" in fallen) == (True, False)
    new = compare(rows(0).query("y_true != 'c1'"), rows(1, {1: 0}), "--explain os").json["verdict"]
    assert ("Recall of c1, which is new, is 0.00." in new, "everywhere" in new) == (True, False)


def test_an_incident_that_the_mix_made_says_so(tmp_path):
    frame = pd.concat([rows(0, {5: 0.5}), rows(1, {5: 0.5}, grown=0.3)], ignore_index=True)
    found = streamprc("report --json --every 400", saved(frame, tmp_path / "log.csv")).json
    (incident,) = found["incidents"]
    assert incident["text"].endswith(
        "The mix of classes moved, and no class's recall clearly fell."
    )


def test_a_class_that_is_new_or_gone_has_not_fallen(compare):
    before, after = rows(0).query("y_true != 'c3'"), rows(1, {3: 0.2}).query("y_true != 'c4'")
    assert compare(before, after, "--fail-if-worse recall").json["fallen_classes"] == []
