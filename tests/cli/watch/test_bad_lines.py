import re
import time
import tracemalloc

import pytest

from streamprc._counts.labels import MAX_CLASSES
from streamprc._logs.limits import MAX_LINE
from streamprc._pipeline.complaints import BURST, SECONDS_APART, Complaints
from tests.cli.watch.driving import append, counts_in, jsonl, pairs
from tests.support import Clock

GOOD = b'{"y_true": 1, "y_pred": 1, "t": 1700000000, "w": 1}\n'


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"Traceback (most recent call last):", "not JSON"),
        (b'{"y_true": 1, "y_pr', "not JSON"),
        (b"[1, 1]", "not a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
        (b"\xff\xfe", "--encoding"),
        (GOOD.replace(b'pred": 1', b'pred": 0.7'), "looks like a score"),
        (GOOD.replace(b'pred": 1', b'pred": [1]'), "a list or an object"),
        (GOOD.replace(b"1700000000", b'"\\u001b[2Jsoon"'), "t is "),
        (GOOD.replace(b"1700000000", b"%d" % (time.time() + 86_400)), "in the future"),
        (GOOD.replace(b'"w": 1', b'"w": -1'), "a weight is"),
    ],
    ids=range(10),
)
def test_a_bad_line_is_counted_named_and_passed(stepped, log, capsys, line, reason):
    append(log, GOOD + b"\n" + line.rstrip() + b"\n" + GOOD)
    watch = stepped(log, time="t", weight="w", window="1h")
    assert watch.report()["n"] == 2
    assert watch.metric("log_bad_lines_total", file="log") == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert message.startswith(f"streamprc: {log}, line 3: ")
    assert reason in message
    assert message.isprintable()


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("lines", [1, 2500])
def test_chatter_before_the_first_row_is_bad_lines(stepped, log, together, lines):
    watch = stepped(log)
    append(log, "Starting up\n" * lines)
    if not together:
        watch.catch_up()
    append(log, GOOD)
    assert (watch.report()["n"], watch.metric("log_bad_lines_total")) == (1, lines)


@pytest.mark.parametrize("text", ["label,y_pred\n1,1\n", '{"label": 1, "y_pred": 1}\n'])
def test_a_missing_column_is_named_with_those_present(stepped, log, capsys, text):
    append(log, text)
    assert stepped(log).report()["n"] == 0
    (message,) = capsys.readouterr().err.splitlines()
    assert "no column 'y_true'. Those present are 'label', 'y_pred'" in message


@pytest.mark.parametrize("header", ["n,label,y_pred", ",label,guess"])
def test_the_columns_present_stay_those_of_the_header(stepped, log, state, capsys, header):
    append(log, header + "\n" + "7,1,1\n" * 2500)
    watch = stepped(log, state)
    for more in "\n", "8,1,1\n":
        watch.catch_up()
        append(log, more)
    watch.stop()
    said = re.findall(r"Those present are (.*?)\. ", capsys.readouterr().err)
    assert said == [", ".join(map(repr, header.split(",")))] * 4
    append(log, "9,1,1\n")
    assert stepped(log, state).metric("log_bad_lines_total") == 2503
    assert "no line above is a header that names 'y_true' and 'y_pred'." in capsys.readouterr().err


def test_a_quote_that_is_never_closed_costs_one_line(stepped, log, capsys, monkeypatch):
    append(log, 'y_true,y_pred,text\n1,1,"oops\n1,0,b\n1\n1,0,c\n')
    monkeypatch.setattr("streamprc._sources.follow.blocks.QUOTE_SECONDS", 0)
    assert counts_in(stepped(log).report())[1] == (0, 0, 2)
    said = re.findall(r"line (\d+): (a quote opens|the row has 1 field)", capsys.readouterr().err)
    assert said == [("2", "a quote opens"), ("4", "the row has 1 field")]


def test_a_line_past_the_limit_is_skipped_in_bounded_memory(stepped, log, capsys):
    append(log, GOOD + b"x" * 12 * MAX_LINE + b"\n" + GOOD + b"?\n")
    watch = stepped(log)
    tracemalloc.start()
    try:
        watch.catch_up()
        assert tracemalloc.get_traced_memory()[1] < 6 * MAX_LINE
    finally:
        tracemalloc.stop()
    assert (watch.report()["n"], watch.metric("log_bad_lines_total")) == (2, 2)
    first, second = capsys.readouterr().err.splitlines()
    assert "line 2: the line is longer than the limit of 4 MiB" in first
    assert "line 4: " in second


def test_a_long_line_within_the_limit_is_read(stepped, log):
    append(log, jsonl([{"y_true": 1, "y_pred": 1, "text": "x" * (MAX_LINE - 100)}] * 2))
    assert stepped(log).report()["n"] == 2


def test_a_row_that_the_counts_refuse_spares_its_neighbours(stepped, log, capsys):
    weights = [1, 9e18, 1, 9e18, 9e18, 1]
    append(log, jsonl({"y_true": 1, "y_pred": 1, "w": w} for w in weights))
    watch = stepped(log, weight="w")
    refused = re.findall(r"line (\d+)", (watch.catch_up(), capsys.readouterr().err)[1])
    assert refused
    assert set(refused) <= {"4", "5"}
    assert watch.report()["n"] == watch.metric("log_rows_total") == len(weights) - len(refused)


def test_labels_past_the_limit_of_classes_spare_the_known_ones(stepped, log, capsys):
    append(log, "y_true,y_pred\ncat,cat\n")
    watch = stepped(log)
    watch.catch_up()
    append(log, "".join(f"{n:x},\n" for n in range(MAX_CLASSES)) + "cat,cat\n")
    assert counts_in(watch.report()) == {"cat": (2, 0, 0)}
    assert watch.metric("log_bad_lines_total") == MAX_CLASSES
    assert "limit of 100,000 classes" in capsys.readouterr().err


def test_a_flood_is_counted_in_full_and_logged_in_part(stepped, log, state, capsys):
    append(log, pairs((1, 1)) + "?\n" * 5000)
    stepped(log, state).stop()
    said = capsys.readouterr().err
    unsaid = [int(n.replace(",", "")) for n in re.findall(r"([\d,]+) more bad lines? not", said)]
    assert said.count("not JSON") + sum(unsaid) == 5000
    assert len(said.splitlines()) < 50
    assert stepped(log, state).metric("log_bad_lines_total") == 5000


def test_complaints_come_in_a_burst_and_then_at_a_steady_rate(capsys, monkeypatch):
    monkeypatch.setattr("time.monotonic", clock := Clock())
    complaints = Complaints("fault")
    for number in range(BURST + 5):
        complaints.add(f"fault {number}")
    assert len(capsys.readouterr().err.splitlines()) == BURST
    clock.now += SECONDS_APART
    complaints.add("said")
    complaints.add("unsaid")
    complaints.catch_up()
    assert capsys.readouterr().err == "streamprc: 5 more faults not shown.\nstreamprc: said\n"
    clock.now += SECONDS_APART
    complaints.catch_up()
    assert capsys.readouterr().err == "streamprc: 1 more fault not shown.\n"
