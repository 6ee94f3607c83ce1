"""The same rows and options give the same JSON from `report` and `watch`, however they are cut."""

import json
import os
import tempfile
from itertools import pairwise
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

from streamprc._logs import files
from tests.cli.running import streamprc, write
from tests.cli.watch.driving import Stepped, append, counts_in

COLUMNS = ["y_true", "y_pred", "p", "w", "t", "k"]
ABSENT = object()
GAPS = ["", "NA", "None", ABSENT]
LABELS = [["0", "1", "1.0", "True"], ["0", "1", "Mild"], ["Mild"], ["1", "2.5"]]
WEIGHTS = [["1", "1.250", "2.5"], ["2", "1.250", "2,5", "1,125"], ["1", "1,500", "1.125", 1.125]]
SCORES = [["0.25", "0.5", "NA", 0.75, ABSENT], ["0,25", "0,9", "", "1.000"]]
TIMES = [
    [str(1_700_000_000 + 50 * n) for n in range(8)],
    ["01/02/2024 10:00", "01/02/2024 10:03", "13/01/2024 09:00", "2024-02-01 10:01"],
    ["2024-02-01", "20240201", "1706745660"],
]
OPTIONS = [
    {},
    {"weight": "w"},
    {"weight": "w", "decimal": ",", "by": ["k"]},
    {"na": [""], "every": "3"},
    {"na": ["None"], "window": "4", "by": ["k"]},
    {"score": "p", "threshold": 0.5, "pos_label": "1"},
    {"time": "t", "window": "3", "every": "2"},
    {"time": "t", "window": "5", "by": ["k"]},
    {"time": "t", "window": "2m", "step": "1m"},
    {"time": "t", "window": "2d", "every": "1d"},
    {"window": "5", "every": "3", "weight": "w"},
]


@st.composite
def dirty_rows(draw):
    labels, *others = (draw(st.sampled_from(x)) for x in (LABELS, SCORES, WEIGHTS, TIMES))
    choices = [labels + GAPS, labels + GAPS, *others, ["DE", "NA", "7", "", ABSENT]]
    rows = st.tuples(*map(st.sampled_from, choices), st.booleans())
    return draw(st.lists(rows, min_size=1, max_size=14))


def as_json(row):
    names = [name.upper() if row[-1] else name for name in COLUMNS]
    return json.dumps({n: x for n, x in zip(names, row, strict=False) if x is not ABSENT})


def as_csv(row):
    return ";".join("" if x is ABSENT else str(x) for x in row[:-1])


def flags(options):
    pairs = ((k, x) for k, v in options.items() for x in (v if isinstance(v, list) else [v]))
    return [f"--{name.replace('_', '-')}" + f"={x}" * (x is not True) for name, x in pairs]


def reported(folder, header, pieces, options, block=files._BLOCK):
    logs = [write(folder / f"{n}.log", *header, *lines) for n, lines in enumerate(pieces)]
    with mock.patch.object(files, "_BLOCK", block):
        return streamprc("report --json", logs, flags(options))


def watched(folder, header, pieces, options, restarts):
    log, state = write(folder / "app.log", *header), folder / "state"
    watch = Stepped(log, state, **options)
    for lines in pieces:
        append(log, "".join(f"{line}\n" for line in lines))
        watch.catch_up()
        if restarts:
            watch.stop()
            watch = Stepped(log, state, **options)
    look, document = watch.catch_up(), watch.report()
    watch.stop()
    return look, document


@settings(max_examples=settings.default.max_examples * 2)
@given(dirty_rows(), st.sampled_from(OPTIONS), st.booleans(), st.data())
def test_no_answer_depends_on_how_the_rows_arrive(rows, options, is_json, data):
    lines = list(map(as_json if is_json else as_csv, rows))
    header = [] if is_json else [";".join(COLUMNS)]

    def cut():
        places = sorted(data.draw(st.sets(st.integers(0, len(lines)))) | {0, len(lines)})
        return [lines[start:stop] for start, stop in pairwise(places)]

    with tempfile.TemporaryDirectory() as name:
        whole = reported(Path(name), header, [lines], options)
        split = reported(Path(name), header, cut(), options, data.draw(st.integers(8, 200)))
        assert split.status == whole.status, split.err
        if whole.status:
            event("refused")
            return
        notes = [x for x in split.json["notes"] if "may not be copies" not in x]
        assert split.json | {"notes": notes} == whole.json
        look, document = watched(Path(name), header, cut(), options, data.draw(st.booleans()))
    miscounts = look._memory.miscounts
    if miscounts or look.health.progress["log"].bad_lines:
        event("watch said that it guessed wrongly, or could not guess")
        assert all("--na" in said or "--decimal" in said for said in miscounts)
    elif "window" in options and document != whole.json:
        # Only the labels that are held now decide their type, and the average.
        event("a label has left the window")
        held = {str(label) for label in look.summary().labelled.classes}
        assert held != {str(x) for x in all_classes(header, lines, options)}
        assert document["n"] == whole.json["n"]
    else:
        event("the same")
        assert document == whole.json


def all_classes(header, lines, options):
    unwindowed = {k: v for k, v in options.items() if k not in ("window", "step", "every")}
    with tempfile.TemporaryDirectory() as name:
        return counts_in(reported(Path(name), header, [lines], unwindowed).json)


@pytest.mark.parametrize("first", range(4))
def test_segments_do_not_change_which_tied_rows_are_the_newest(tmp_path, first):
    lines = ["1,1,5,b", "1,0,5,a", "1,0,5,b", "1,1,5,a", "1,1,5,c"]
    options = {"time": "t", "window": "2", "by": ["k"]}
    header, pieces = ["y_true,y_pred,t,k"], [lines[:first], lines[first:]]
    assert reported(tmp_path, header, pieces, options).json["accuracy"] == 1
    assert watched(tmp_path, header, pieces, options, restarts=True)[1]["accuracy"] == 1


def test_words_that_come_after_many_gaps_make_classes_of_those(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 4096)
    gaps = write(tmp_path / "gaps.csv", "y_true,y_pred", *["None,None"] * 5000)
    words = write(tmp_path / "words.csv", "y_true,y_pred", "Mild,None", "None,None")
    for logs in [gaps, words], [words, gaps]:
        found = counts_in(streamprc("report --json", logs).json)
        assert found == {"Mild": (0, 0, 1), "None": (5001, 1, 0)}
    assert counts_in(streamprc("report --json --na None", [gaps, words]).json) == {
        "Mild": (0, 0, 1)
    }


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
def test_a_pipe_that_contradicts_a_guess_is_refused_with_the_flag(tmp_path):
    def piped(*more):
        read, written = os.pipe()
        with open(written, "w") as pipe:
            pipe.write("y_true,y_pred\nNone,None\n")
        with open(read):
            words = write(tmp_path / "words.csv", "y_true,y_pred", "Mild,Mild")
            return streamprc("report --json", f"/dev/fd/{read}", words, list(more))

    assert "Pass --na ''" in piped().refusal
    assert piped("--na", "").json["n"] == 2


def test_a_later_decimal_comma_settles_an_earlier_point(tmp_path):
    logs = [
        write(tmp_path / f"{n}.csv", "y_true;y_pred;w", row)
        for n, row in enumerate(["1;1;1.250", "1;0;2,5"])
    ]
    assert streamprc("report --json --weight w", logs).json["accuracy"] == 1250 / 1252.5
    assert streamprc("report --json --weight w", logs[0]).json["classes"][0]["tp"] == 1.25
    given = streamprc("report --json --weight w --decimal ,", logs[0])
    assert given.json["classes"][0]["tp"] == 1250
    assert "--decimal ." in streamprc("report --weight w --decimal .", logs).refusal


def test_both_marks_in_one_column_leave_thousands_unclear(tmp_path):
    log = write(tmp_path / "log.csv", "y_true;y_pred;w", "1;1;1.250", "1;0;2,5", "1;0;2.5")
    assert "line 2: w is '1.250', where the mark" in streamprc("report --weight w", log).refusal


def test_a_number_may_stand_for_a_gap(tmp_path):
    log = write(tmp_path / "log.csv", "y_true,p", "1,-999.0", "-999,0.9", "1,0.9")
    found = streamprc("report --json --score p --threshold=-1000 --na=-999", log).json
    assert counts_in(found)[1] == (1, 0, 1)


def test_watch_says_when_a_row_contradicts_its_guess_and_remembers(tmp_path, capsys):
    pieces = [["None,None"], ["Mild,Mild"], ["None,None"]]
    look, document = watched(tmp_path, ["y_true,y_pred"], pieces, {}, restarts=True)
    assert document["n"] == 2
    assert capsys.readouterr().err.count("Pass --na ''") == 1
    assert any("Pass --na ''" in note for note in look.summary().notes)


def test_the_last_step_of_rows_follows_their_arrival_and_not_their_times(tmp_path):
    lines = [f"1,{int(t >= 100)},{t}" for t in (100, 101, 102, 103, 10, 11)]
    options, header = {"time": "t", "window": "3", "every": "2"}, ["y_true,y_pred,t"]
    document = watched(tmp_path, header, [lines], options, restarts=False)[1]
    assert document == reported(tmp_path, header, [lines], options).json
    assert document["series"][-1]["recall"] == 1 / 3


def test_a_first_line_without_a_prediction_abstains(tmp_path):
    pieces = [['{"y_true": 1}'], ['{"y_true": 1, "y_pred": 1}']]
    document = watched(tmp_path, [], pieces, {}, restarts=False)[1]
    assert document == reported(tmp_path, [], pieces, {}).json
    assert counts_in(document) == {1: (1, 0, 1)}


@st.composite
def deliveries(draw):
    """Predictions and labels, out of order, with repeats, strays and labels that come late."""
    ids = st.integers(0, 11)
    made = {n: 1_700_000_000 + draw(st.integers(0, 99)) for n in range(12)}
    log = [f"{n},{made[n]},{n % 3 % 2},{'ab'[n % 2]}" for n in draw(st.lists(ids, min_size=1))]
    told = draw(st.dictionaries(st.tuples(ids, st.integers(0, 60)), st.sampled_from("01")))
    return log, [f"{n},{made[n] + delay},{truth}" for (n, delay), truth in told.items()]


@given(deliveries(), st.sampled_from([{}, {"default": "0", "by": ["k"], "every": "10s"}]))
def test_report_watch_and_merge_agree_on_folders_repeats_statistics_and_notes(delivered, chosen):
    options = {"id": "id", "time": "t", "label_time": "at", "wait": "40s"} | chosen
    with tempfile.TemporaryDirectory() as name:
        logs, state = Path(name, "logs"), Path(name, "state")
        for part in range(3):
            (logs / f"pod={part}").mkdir(parents=True)
            lines = [f"{line},{part}" for line in delivered[0][part::3]]
            write(logs / f"pod={part}" / "log.csv", "id,t,y_pred,k,pod", *lines)
        labels = write(Path(name, "labels.csv"), "id,at,y_true", *delivered[1])
        whole = streamprc("report --json", logs, "--labels", labels, flags(options)).json
        watch = Stepped(logs, state, labels=str(labels), **options)
        live = watch.report()
        watch.stop()
        assert live == whole
        assert streamprc("merge --json", state).json == whole
