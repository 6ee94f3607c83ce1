"""Health is about the present, and is judged by the log's own pace."""

import time

import pytest

from tests.cli.watch.driving import append, jsonl, pairs
from tests.support import Clock

MINUTE, HOUR, DAY = 60, 3600, 86_400


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    clock.now = float(int(time.time()))
    monkeypatch.setattr(time, "time", clock)
    monkeypatch.setattr(time, "monotonic", clock)
    return clock


def rows_at(times):
    return jsonl({"t": t, "y_true": 1, "y_pred": 1} for t in times)


@pytest.mark.parametrize(
    ("pause", "age", "state"),
    [(MINUTE, 3 * DAY, "doubtful"), (MINUTE, MINUTE, "well"), (7 * DAY, 3 * DAY, "well")],
)
def test_the_age_of_the_newest_row_is_judged_by_the_pauses(stepped, log, clock, pause, age, state):
    append(log, rows_at(clock.now - age - pause * n for n in reversed(range(30))))
    assert stepped(log, time="t").catch_up().health.state == state


def test_a_log_that_stops_fails_until_it_goes_on(stepped, log, state, clock):
    append(log, rows_at(clock.now - n for n in reversed(range(100))))
    stepped(log, state, time="t").stop()
    clock.now += HOUR
    watch = stepped(log, state, time="t")
    assert watch.catch_up().health.problems == [
        "The newest row of the log is 60 minutes old. Has it stopped?"
    ]
    append(log, rows_at([clock.now]))
    assert watch.catch_up().health.state == "well"


def test_a_log_that_is_delivered_by_the_hour_is_well_once_that_is_known(stepped, log, clock):
    watch = stepped(log, time="t")
    for _ in range(4):
        append(log, rows_at(clock.now - 10 * n for n in reversed(range(360))))
        watch.catch_up()
        clock.now += HOUR
    assert watch.catch_up().health.state == "well"


def test_a_deleted_log_fails(stepped, log, clock):
    append(log, pairs((1, 1)))
    watch = stepped(log)
    watch.catch_up()
    log.unlink()
    for _ in range(2):
        watch.catch_up()
        clock.now += MINUTE
    assert watch.catch_up().health.state == "failing"


def test_a_log_of_bad_lines_fails_for_as_long_as_it_is_one(stepped, log, state, clock):
    append(log, pairs((1, 1)) + "?\n" * 30)
    stepped(log, state).stop()
    clock.now += HOUR
    watch = stepped(log, state)
    assert "in its newest lines" in watch.catch_up().health.problems[0]
    append(log, pairs((1, 1)))
    assert watch.catch_up().health.state == "well"


@pytest.mark.parametrize(("rows", "seconds"), [(1000, 0), (1, 6 * MINUTE)])
def test_old_bad_lines_stay_in_the_notes_but_leave_the_health(stepped, log, clock, rows, seconds):
    append(log, pairs((1, 1)) + "?\n" * 3)
    watch = stepped(log)
    assert watch.catch_up().health.state == "doubtful"
    clock.now += seconds
    append(log, pairs((1, 1)) * rows)
    assert watch.catch_up().health.state == "well"
    assert "3 bad lines of the log could not be counted." in watch.report()["notes"]
