"""Settled, provisional and estimated scores, in all three commands."""

import json
import tempfile
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from streamprc import Comparison, Confusion, LabelJoin, ScoreCurve, save
from tests.cli.late import DAY, START, late_logs
from tests.cli.running import streamprc, write
from tests.cli.test_one_answer import flags
from tests.cli.watch.driving import Stepped, append, counts_in, jsonl, recount
from tests.support import batched

JOINED = {"id": "id", "time": "t", "wait": "10d", "default": "0"}
SCORED = {"score": "p", "threshold": 0.5}


@pytest.fixture
def late(tmp_path):
    log, labels, frame = late_logs(tmp_path)

    def report(*more, **options):
        return streamprc("report", log, "--labels", labels, flags(options), *more)

    return log, labels, frame, report


def over(frame):
    return frame[frame.t <= frame.t.max() - 10 * DAY]


def test_settled_scores_are_those_of_the_rows_whose_wait_is_over(late):
    *_, frame, report = late
    found = report("--json", **JOINED, by=["k"], every="week").json
    assert counts_in(found["settled"]) == recount(over(frame).to_dict("records"))
    assert sum(step["n"] for step in found["settled"]["series"]) == len(over(frame))
    for segment in found["settled"]["segments"]:
        own = over(frame).query(f"k == {segment['key']!r}")
        assert segment["recall"] == metrics.recall_score(own.y_true, own.y_pred)
    assert found["join"]["pending"] == len(frame) - found["n"] > 0
    assert found["predictions"]["classes"][1] == {"label": 1, "n": frame.y_pred.sum()}


def test_a_floor_judges_the_settled_scores_and_those_are_saved(late, tmp_path):
    *_, frame, report = late
    precision = metrics.precision_score(over(frame).y_true, over(frame).y_pred)
    outcome = report(f"--fail-under precision={precision + 0.01} --save", tmp_path / "s", **JOINED)
    assert outcome.status == 1
    assert "settled precision is" in outcome.err
    assert streamprc("merge --json", tmp_path / "s").json["n"] == len(over(frame))


@pytest.mark.parametrize("options", [{"id": "id"}, {"id": "id", "time": "t", "wait": "10d"}])
def test_labels_of_one_class_alone_get_no_interval_and_a_note(late, options):
    words = late[-1](**options).words
    assert "95% interval" not in words
    assert "pass --default" in words
    assert "are final" not in words
    assert late[-1]("--fail-under precision=0.9", **options).status == ("wait" in options)


def test_the_newest_rows_are_estimated_from_the_settled_ones(late):
    *_, frame, report = late
    found = report("--json", **JOINED, **SCORED, by=["k"], window="5d", step="1d").json["estimate"]
    newest = frame[frame.t // DAY > frame.t.max() // DAY - 5]
    assert (found["n"], found["flag_rate"]) == (len(newest), newest.y_pred.mean())
    low, high = found["intervals"]["recall"]
    assert low < metrics.recall_score(newest.y_true, newest.y_pred) < high < low + 0.25
    assert sorted(segment["key"] for segment in found["segments"]) == ["DE", "FR"]
    assert found["assumes"] == "a score means what it did in the settled rows"


@pytest.mark.parametrize("as_curve", [False, True])
def test_a_reference_gives_the_librarys_estimate_with_no_truth_column(late, tmp_path, as_curve):
    log, _, frame, _ = late
    past, reference = frame[:3000], tmp_path / "past"
    curve = batched(ScoreCurve(3000), past.y_true, past.p)
    save(curve, reference) if as_curve else past.to_csv(reference)
    today = batched(ScoreCurve(unlabelled=True), [None] * len(frame), frame.p)
    wanted = today.estimate(0.5, curve)
    found = streamprc("report --json --reference", reference, log, flags(SCORED)).json["estimate"]
    assert found["f1"] == pytest.approx(wanted.f1())
    assert found["intervals"]["f1"] == pytest.approx(wanted.interval("f1"))
    if as_curve:
        save(today, tmp_path / "today")
        merged = streamprc("merge --json --reference", reference, tmp_path / "today").json
        assert merged["estimate"]["f1"] == wanted.f1()


def test_a_model_without_scores_is_estimated_by_its_predictions(late, tmp_path):
    log, _, frame, _ = late
    frame.to_csv(tmp_path / "past.csv")
    found = streamprc("report --json", log, "--reference", tmp_path / "past.csv").json["estimate"]
    assert found["recall"] == pytest.approx(
        metrics.recall_score(frame.y_true, frame.y_pred), abs=1e-3
    )


@pytest.mark.parametrize(
    ("rows", "more", "cause"),
    [
        (10, "", "needs 50"),
        (3000, "--weight t", "Weighted rows"),
        (3000, "--threshold 2", "on each side"),
    ],
)
def test_a_reference_that_cannot_serve_gets_a_note(late, tmp_path, rows, more, cause):
    log, _, frame, _ = late
    frame[:rows].to_csv(past := tmp_path / "past.csv")
    threshold = "" if "--threshold" in more else "--threshold 0.5"
    found = streamprc("report --json --score p", threshold, more, log, "--reference", past).json
    assert "estimate" not in found
    assert any(cause in note for note in found["notes"])


def test_an_audit_of_flagged_rows_is_weighed_rightly(late, tmp_path):
    frame = late[2]
    audited = frame.assign(y_true=frame.y_true.where((frame.y_pred == 1) | (frame.id % 10 == 0)))
    audited.to_csv(tmp_path / "audit.csv")
    found = streamprc("report --json --sampled", tmp_path / "audit.csv", flags(SCORED)).json
    recall = metrics.recall_score(frame.y_true, frame.y_pred)
    low, high = found["estimate"]["intervals"]["recall"]
    assert low < recall < high < found["classes"][1]["recall"]
    command = "report --sampled --time t --wait 10d", tmp_path / "audit.csv", flags(SCORED)
    assert "estimated recall is" in streamprc(*command, "--fail-under recall=0.8").err
    assert streamprc(*command, "--json").json["estimate"]["shift"] == 0


def test_labels_that_stop_are_told_of(late):
    _, labels, frame, report = late
    assert not report("--json", **JOINED).json["notes"]
    frame[(frame.y_true == 1) & (frame.t < START + 20 * DAY)].to_csv(labels)
    (note,) = report("--json", **JOINED).json["notes"]
    assert note.startswith("No prediction after 2023-12-04")
    assert "Recall was" not in report(**JOINED, every="day").words


def test_a_dead_feed_teaches_the_estimate_nothing(tmp_path):
    log, labels, frame = late_logs(tmp_path)
    options = flags(JOINED | SCORED | {"wait": "2d", "labels": labels})

    def report(told, *more):
        told[["id", "y_true"]].to_csv(labels, index=False)
        return streamprc("report --json", log, [x for x in options if x not in more]).json

    frauds, is_early = frame.y_true == 1, frame.t < START + 28 * DAY
    alive, dead = (report(frame[x])["estimate"] for x in (frauds, frauds & is_early))
    assert dead["precision"] == pytest.approx(alive["precision"], abs=0.04)
    for found in report(frame[:0]), report(frame[is_early], "--default=0"):
        notes = " ".join(found["notes"])
        assert "There is no estimate. Labels from labels.csv are missing" in notes
        assert "pass --default" not in notes


def test_no_estimate_is_made_of_rows_that_it_cannot_judge(late):
    log, labels, frame, report = late
    frame.assign(y_true=frame.y_true.replace(0, 9)).to_csv(labels)
    assert "one to --ignore" in report(**JOINED, **SCORED, ignore=["9"]).words
    frame.to_csv(labels)
    frame.assign(p=frame.p.where(frame.id < 7000)).to_csv(log)
    found = report("--json", **JOINED, **SCORED, window="3d").json
    assert "estimate" not in found
    assert "Estimates leave out the rows that have no score: 1,000 so far." in found["notes"]


def test_a_challenger_that_saw_few_rows_gets_no_verdict(tmp_path):
    log = write(tmp_path / "log", "y_true,y_pred,new", *["1,1,"] * 90, *["1,1,1"] * 10)
    words = streamprc("report --against new", log).words
    assert "cannot be compared" in words
    assert "90 rows had no prediction from the challenger" in words


def test_a_monitors_log_may_be_its_reference(stepped, late):
    log, _, frame, _ = late
    frame.to_csv(log)
    assert stepped(log, reference=str(log), **SCORED).report()["estimate"]["n"] == len(frame)


def test_a_monitor_exports_each_kind_under_its_own_name(stepped, late, tmp_path):
    log, labels, frame, report = late
    options = JOINED | SCORED | {"by": ["k"], "window": "5d"}
    watch = stepped(log, tmp_path / "state", labels=str(labels), **options)
    wanted = report("--json", **options).json
    assert watch.report() == wanted
    settled, estimate = (
        next(x for x in wanted[kind]["segments"] if x["key"] == "DE")
        for kind in ("settled", "estimate")
    )
    assert watch.metric("settled_recall", k="DE") == settled["recall"]
    assert watch.metric("settled_recall_lower", k="DE") < settled["recall"]
    assert watch.metric("estimated_recall_upper", k="DE") == estimate["intervals"]["recall"][1]
    with pytest.raises(ValueError, match="not enough values"):
        watch.metric("recall_lower", k="DE")
    append(log, f"-1,{frame.t.max()},0.01,new,0\n")
    assert watch.metric("predictions", k="new", **{"class": "1"}) == 0
    last = watch.report()
    watch.stop()
    merged = streamprc("merge --json", tmp_path / "state").json
    assert merged | {"notes": []} == last | {"notes": []}


def test_the_files_of_joins_add_up(tmp_path):
    for name in "ab":
        with LabelJoin(Confusion(), "10s", 0, tmp_path / name, settled=Confusion()) as join:
            join.predict_many([1, 2, 3], [1, 1, 1], t=[0, 1, 15])
            join.label(1, 1, t=15)
    found = streamprc("merge --json", tmp_path / "a", tmp_path / "b").json
    assert (found["join"]["pending"], found["settled"]["n"]) == (2, 4)


def test_a_challenger_is_compared_as_in_the_library(stepped, late, tmp_path):
    frame = late[2].assign(q=lambda x: x.p + 0.2)
    frame.to_csv(log := tmp_path / "both.csv")
    wanted = batched(Comparison(), frame.y_true, (frame.y_pred, frame.q >= 0.5))
    outcome = streamprc("report --json --against q --save", tmp_path / "s", log, flags(SCORED))
    assert tuple(outcome.json["difference"]["f1"].values()) == wanted.difference("f1")
    assert counts_in(outcome.json) == recount(frame.to_dict("records"))
    assert streamprc("merge --json", tmp_path / "s").counted == outcome.counted
    watch = stepped(log, against="q", **SCORED)
    assert watch.metric("f1_difference_lower") == wanted.difference("f1").low


OPTIONS = [
    {},
    {"default": "0", "by": ["k"], "window": "30s", "step": "10s", "every": "10s"},
    {"default": "0", "every": "20s", "weight": "w", "by": ["k", "w"]} | SCORED,
    {"sampled": True, "window": "40s", "every": "20s"} | SCORED,
    {"against": "other", "ignore": ["2"], "default": "0"},
    {"multilabel": True, "default": "0", "every": "day"},
    {"since": str(START + 30), "until": str(START + 90), "default": "1"},
]
LABELS = st.lists(
    st.tuples(st.integers(0, 60), st.sampled_from([0, 1, 2])), max_size=2, unique_by=lambda x: x[0]
)
ROWS = st.tuples(
    st.integers(0, 15), st.sampled_from([0.1, 0.6, 0.9]), st.sampled_from("ab"), LABELS
)


@given(st.lists(ROWS, min_size=1, max_size=15), st.sampled_from(OPTIONS), st.data())
def test_a_live_monitor_and_a_later_report_agree(drawn, chosen, data):
    """Labels come when their time says, some too late and some to correct another."""
    events, t = [], START
    for id_, (gap, p, k, labels) in enumerate(drawn):
        row = {"id": id_, "t": (t := t + gap), "p": p, "y_pred": int(p > 0.5), "k": k, "w": 2 * p}
        events.append((t, 0, row | {"other": id_ % 2}))
        most = 1 if "score" in chosen else 2
        events += [(t + x, 1, {"ref": id_, "y_true": min(y, most), "at": t + x}) for x, y in labels]
    events.sort(key=lambda event: event[:2])
    options = {
        "id": "id",
        "label_id": "ref",
        "time": "t",
        "label_time": "at",
        "wait": "40s",
    } | chosen
    cuts = sorted(data.draw(st.sets(st.integers(0, len(events)), max_size=3)) | {0, len(events)})
    with tempfile.TemporaryDirectory() as name:
        paths = [write(Path(name) / "log"), write(Path(name) / "labels")]
        for start, stop in pairwise(cuts):
            for which, path in enumerate(paths):
                append(path, jsonl(row for _, kind, row in events[start:stop] if kind == which))
            watch = Stepped(paths[0], Path(name) / "state", labels=str(paths[1]), **options)
            live = watch.report()
            watch.stop()
        if not paths[1].read_text():
            append(paths[1], "ref,y_true,at\n")
        later = streamprc("report --json", paths[0], "--labels", paths[1], flags(options)).json
    for document in live, later:  # Only a monitor can tell a label that is early from one unwanted.
        join = document.pop("join")
        document |= {"notes": None, "join": [join[x] for x in ("matched", "pending", "expired")]}
    assert json.dumps(live, sort_keys=True) == json.dumps(later, sort_keys=True)
