"""Options that each work alone, used together."""

import pytest

from tests.cli.running import streamprc, write


def log_of(path, hits, misses, classes=(1, 0)):
    one, other = classes
    rows = [f"{one},{one},2"] * hits + [f"{one},{other},2"] * misses + [f"{other},{other},1"] * 50
    return write(path, "y_true,y_pred,w", *rows)


def test_a_fall_is_not_said_to_be_everywhere_without_columns_to_tell(tmp_path):
    old, new = log_of(tmp_path / "old.csv", 900, 100), log_of(tmp_path / "new.csv", 600, 400)
    report = streamprc("report", new, "--json --baseline", old).json
    assert report["verdict"] == "Against old.csv, recall fell from 0.90 to 0.60."
    assert streamprc("report", new, "--fail-if-worse recall --baseline", old).status == 1


@pytest.mark.parametrize(
    ("classes", "flags", "reason"),
    [((1, 0), "--weight w", "saved with --weight"), (("cat", "dog"), "", "none in common")],
)
def test_a_baseline_of_something_else_is_refused(tmp_path, classes, flags, reason):
    old, state = log_of(tmp_path / "old.csv", 90, 10, classes), tmp_path / "old.state"
    assert streamprc("report", old, flags, "--save", state).status == 0
    new = log_of(tmp_path / "new.csv", 60, 40)
    assert reason in streamprc("report", new, "--baseline", state).refusal


@pytest.mark.parametrize("flags", ["--probs p_*", "--probs p_1", "--score p_1 --threshold 0.5"])
def test_a_default_that_the_scores_are_not_for_is_named(tmp_path, flags):
    log = write(tmp_path / "log.csv", "y_true,p_0,p_1", "1,0.2,0.8", ",0.7,0.3")
    assert "--default is '2', " in streamprc("report", log, flags, "--default 2").refusal
    assert streamprc("report", log, flags, "--default 0 --json").json["accuracy"] == 1


def test_a_prediction_of_an_ignored_class_is_told_as_that(tmp_path):
    log = write(tmp_path / "log.csv", "y_true,y_pred", "a,a", "b,c", "c,c")
    assert (
        "1 row had no prediction, or an ignored one" in streamprc("report", log, "--ignore c").words
    )


def test_a_dead_feed_is_not_told_as_a_fall_from_the_baseline(tmp_path):
    rows = [(index, 1_700_000_000 + 60 * index, index % 2) for index in range(3000)]
    log = write(tmp_path / "log.csv", "id,t,y_pred", *(f"{i},{t},{y}" for i, t, y in rows))
    old = write(tmp_path / "old.csv", "t,y_true,y_pred", *(f"{t},{y},{y}" for _, t, y in rows))
    labels = write(tmp_path / "labels.csv", "id,y_true", *(f"{i},1" for i in range(1, 1500, 2)))
    flags = "--id id --time t --wait 1h --default 0 --json"
    report = streamprc("report", log, flags, "--labels", labels, "--baseline", old).json
    assert report["verdict"].startswith("Too many rows of the log lack a label to tell whether")
    assert "explanation" not in report


def test_rows_of_no_weight_make_no_incident_and_fail_no_gate(tmp_path):
    def log_with(name, falls_at):
        rows = (
            f"{1_700_000_000 + 60 * i},{'ab'[i % 2]},1,{int(i % 2 or i < falls_at)},{i % 2}"
            for i in range(4000)
        )
        return write(tmp_path / name, "t,land,y_true,y_pred,w", *rows)

    new, old = log_with("new.csv", 3000), log_with("old.csv", 4000)
    flags = "--time t --by land --weight w --fail-if-worse recall --json --baseline"
    report = streamprc("report", new, flags, old).json
    assert report["verdict"] == "Against old.csv, recall stayed at 1.00."
    assert not [x for x in report["incidents"] if x["kind"] == "score"]
