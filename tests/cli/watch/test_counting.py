import csv
import io
import time

import pytest

from streamprc import Error
from streamprc._cli.checks import watch_spec
from streamprc._cli.flags import Flags
from streamprc._pipeline import planning
from streamprc.integrations._prometheus_labels import label_names
from tests.cli.running import streamprc
from tests.cli.test_one_answer import flags
from tests.cli.watch.driving import append, counts_in, jsonl, pairs, recount, sample_rows


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=";")
    writer.writeheader()
    writer.writerows(rows)
    return "\ufeffAn export\r\n" + text.getvalue()


OPTIONS = [
    {},
    {"weight": "w", "by": ["land", "v"], "average": "macro"},
    {"window": "50", "by": ["land"]},
    {"window": "50", "time": "t", "by": ["v"]},
    {"window": "10m", "step": "1m", "time": "t"},
    {"score": "p", "threshold": 0.4, "window": "100"},
    {"every": "5m", "time": "t"},
    {"every": "2m", "window": "5m", "time": "t"},
    {"every": "70"},
    {"every": "40", "window": "90", "by": ["land"]},
]


@pytest.mark.parametrize("spell", [jsonl, as_csv])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_a_log_that_comes_in_pieces_across_restarts_reads_as_in_report(
    stepped, log, state, spell, options
):
    text = spell(sample_rows(300)).encode()
    for start in range(0, len(text), piece := len(text) // 3 + 1):
        append(log, text[start : start + piece])
        stepped(log, state, **options).stop()
    expected = streamprc("report --json", log, flags(options)).json
    assert stepped(log, state, **options).report() == expected


def test_counts_equal_a_recount(stepped, log):
    append(log, jsonl(rows := sample_rows(500, classes=("cat", "dog", "owl"))))
    assert counts_in(stepped(log, window="120").report()) == recount(rows[-120:])


def test_spellings_that_were_shown_as_one_stay_apart_in_the_state(stepped, log, state):
    append(log, pairs((True, True)))
    stepped(log, state).stop()
    append(log, pairs(("maybe", True)))
    assert counts_in(stepped(log, state).report()) == {"True": (1, 1, 0), "maybe": (0, 0, 1)}


def test_without_times_a_window_empties_by_the_clock(stepped, log, state, monkeypatch):
    append(log, pairs((1, 1)))
    watch = stepped(log, state, window="1h", every="1h")
    assert watch.report()["n"] == 1
    watch.stop()
    watch = stepped(log, state, window="1h", every="1h")
    version, later = (watch.catch_up(), watch.monitor.version)[1], time.time() + 7200
    monkeypatch.setattr(time, "time", lambda: later)
    assert watch.report()["n"] == 0
    assert watch.monitor.version > version


def test_a_series_keeps_its_newest_steps(stepped, log, monkeypatch):
    monkeypatch.setattr(planning, "KEPT_STEPS", 4)
    append(log, jsonl(sample_rows(100)))
    steps = stepped(log, every="10").report()["series"]
    assert [(step["start"], step["n"]) for step in steps] == [(n, 10) for n in (60, 70, 80, 90)]


def test_rows_without_a_truth_are_counted_apart(stepped, log):
    append(log, pairs((1, 1), (None, 1)))
    watch = stepped(log)
    assert watch.report()["n"] == watch.metric("log_unlabelled_rows_total") == 1
    assert "1 row of 2 with no truth yet" in watch.catch_up().summary().notes[0]


def test_a_rotated_csv_keeps_the_old_header_or_brings_its_own(stepped, log, state):
    append(log, "y_true,y_pred\n1,0\n")
    stepped(log, state).stop()
    for number, text in enumerate(["1,0\n1,0\n", "y_pred;y_true\n0;1\n", pairs((1, 0))], 1):
        log.rename(f"{log}-2024010{number}")
        append(log, text)
        stepped(log, state).stop()
    watch = stepped(log, state)
    assert counts_in(watch.report())[1] == (0, 0, 5)
    assert watch.metric("log_bad_lines_total") == 0


@pytest.mark.parametrize("rows", [1, 5])
@pytest.mark.parametrize(("header", "row"), [("y_true,y_pred\n", "1,1\n"), ("", pairs((1, 1)))])
def test_a_log_replaced_by_a_longer_copy_counts_each_row_once(
    stepped, log, monkeypatch, header, row, rows
):
    monkeypatch.setattr("streamprc._sources.follow.cursor.QUIET_SECONDS", 0)
    append(log, header + row * rows)
    watch = stepped(log)
    assert watch.report()["n"] == rows
    append(new := log.with_name("new"), header + row * (rows + 1))
    new.replace(log)
    assert (watch.report()["n"], watch.metric("log_gaps_total")) == (rows + 1, 0)


def test_a_quoted_line_break_may_come_in_two_writes(stepped, log, monkeypatch):
    monkeypatch.setattr("streamprc._sources.follow.blocks.QUOTE_SECONDS", float("inf"))
    append(log, 'text,y_true,y_pred\na,1,1\n"Dear all,\n')
    watch = stepped(log)
    assert watch.report()["n"] == 1
    append(log, 'b,0,0\n",1,0\n')
    assert counts_in(watch.report())[1] == (1, 0, 1)
    assert watch.metric("log_bad_lines_total") == 0


def test_metrics_have_each_segment_and_the_positive_class(stepped, log):
    rows = [{"y_true": "spam", "y_pred": p, "a b": 'x"\n', "class": 7} for p in ("spam", "ham")]
    append(log, jsonl(rows))
    watch = stepped(log, by=["a b", "class"], pos_label="spam", window="1000")
    assert watch.metric("recall", by_class="7", window="1000", **{"class": "spam"}, a_b='x"') == 0.5


def test_any_column_can_name_a_metric_label():
    columns = ["land", "a-b", "a b", "job", "2nd", "__x", "größe"]
    assert list(label_names(columns, "by_")) == [
        "land",
        "a_b",
        "by_a_b",
        "by_job",
        "by_2nd",
        "by___x",
        "gr__e",
    ]


@pytest.mark.parametrize(
    ("plan", "options", "message"),
    [
        ({"wait": "1h"}, {}, "--wait needs --labels"),
        ({"default": "0"}, {}, "--default needs --labels"),
        ({"host": "localhost"}, {}, "--host needs --port"),
        ({"host": "", "port": 0}, {}, "--host is empty"),
        ({"port": 70_000}, {}, "--port is 70000"),
        ({"state": "./app.log"}, {}, "LOG and --state are both"),
        ({"state": "."}, {}, "a directory"),
        ({"logs": ["-"]}, {"labels": ["-"], "id": ["id"]}, "LOG and --labels are both"),
        ({}, {"encoding": "utf-16"}, "watch needs one"),
        ({}, {"step": "1m"}, "--step needs --window"),
        ({}, {"window": "1h", "every": "10"}, "both be durations"),
        ({"wait": "soon"}, {"labels": ["l"], "id": ["id"]}, "--wait is .soon"),
        ({}, {"labels": ["l"], "id": ["id"], "every": "10"}, "only the quickest labels"),
        ({}, {"labels": ["l", "m"], "in_order": True}, "no one order"),
        ({}, {"labels": ["l"], "id": ["id"], "window": "100"}, "only the quickest labels"),
    ],
)
def test_options_that_cannot_work_are_refused(plan, options, message):
    given = {name: value for name, value in (plan | options).items() if name != "logs"}
    with pytest.raises(Error, match=message):
        watch_spec(plan.get("logs", ["app.log"]), Flags(**given))
