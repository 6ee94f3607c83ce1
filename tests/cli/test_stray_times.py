"""A few times that lie far ahead of a log empty no window, in any command."""

import time
from itertools import pairwise

import pytest

from streamprc._logs import files
from tests.cli.running import streamprc, write
from tests.cli.test_one_answer import flags
from tests.cli.watch.driving import append

START, HOUR, DAY, YEAR = 1_500_000_000, 3_600, 86_400, 365 * 86_400
HEADER = "id,t,y_pred,p,k,y_true"
STEADY = [START + 60 * minute for minute in range(200)]
WINDOW = {"time": "t", "window": "1h"}
JOINED = {"id": "id", "wait": "30m", "score": "p", "threshold": 0.5}


def lines_at(times):
    return [
        f"{n},{t},{n % 2},0.{n * 7 % 10},{'ab'[n % 2]},{int(n % 3 > 0)}"
        for n, t in enumerate(times)
    ]


def moved(wrong, by=YEAR):
    return [t + by * (n in wrong) for n, t in enumerate(STEADY)]


def report(folder, lines, options):
    return streamprc(
        "report --json", write(folder / "log.csv", HEADER, *lines), flags(options)
    ).json


def figures(document):
    return {key: x for key, x in document.items() if key not in ("notes", "join")}


@pytest.mark.parametrize(
    ("wrong", "more"),
    [
        ([0], {}),
        ([199], {}),
        ([100], {"window": None, "every": "1h"}),
        (range(191, 200), {}),
        ([0, 1, 2, 90, 199], {"by": ["k"], "every": "1h"}),
        ([0, 1, 100], JOINED),
        ([0, 199], JOINED | {"window": None}),
    ],
    ids=str,
)
def test_stray_rows_are_left_out_and_named(tmp_path, stepped, monkeypatch, wrong, more):
    lines, state = lines_at(moved(wrong)), tmp_path / "state"
    options = {name: x for name, x in (WINDOW | more).items() if x}
    if "id" in options:
        options["labels"] = [str(write(tmp_path / "labels.csv", HEADER, *lines))]
    clean = report(tmp_path, [x for n, x in enumerate(lines) if n not in wrong], options)
    found = report(tmp_path, lines, options)
    assert figures(found) == figures(clean)
    assert any("far ahead" in x and f"log.csv, line {wrong[0] + 2}" in x for x in found["notes"])
    monkeypatch.setattr(files, "_BLOCK", 300)
    assert report(tmp_path, lines, options) == found

    log = write(tmp_path / "log.csv", HEADER)
    for start, stop in pairwise([0, 1, 3, 8, 101, 199, 200]):
        append(log, "".join(f"{line}\n" for line in lines[start:stop]))
        watch = stepped(log, state, **options)
        live, late = watch.report(), watch.metric("late_rows_total")
        watch.stop()
    assert (live, late) == (found, 0)
    assert streamprc("merge --json", state).json == found


NIGHTS = [START + 3 * DAY * burst + n for burst in range(4) for n in range(20)]
CASES = {
    "ten rows after a year": ([*STEADY, *[START + YEAR] * 10], 10),
    "one row after hours": ([*STEADY, START + 9 * HOUR], 1),
    "one row after the usual pause": ([*NIGHTS, START + 12 * DAY], 1),
    "a row a week": ([START + 7 * DAY * week for week in range(30)], 1),
    "too few rows to tell": ([*STEADY[:9], START + YEAR], 1),
    "hours ahead, and the log goes back": (moved([100], 8 * HOUR), 60),
    "each with another wrong time": ([*STEADY, START + YEAR, START + 3 * YEAR, 0], 60),
    "a stray row after a true pause": ([*STEADY, *[START + 9 * HOUR] * 2, START + YEAR], 2),
    "newest first": ([START + YEAR, *STEADY[::-1]], 60),
}


@pytest.mark.parametrize(("times", "rows"), CASES.values(), ids=CASES)
def test_the_window_ends_where_the_log_does(tmp_path, stepped, times, rows):
    found = report(tmp_path, lines := lines_at(times), WINDOW)
    assert found["n"] == rows
    watch = stepped(log := write(tmp_path / "log.csv", HEADER), **WINDOW)
    for start in range(0, len(lines), 7 if rows == 60 else 1):
        append(log, "".join(f"{line}\n" for line in lines[start:][: 7 if rows == 60 else 1]))
        watch.catch_up()
    assert watch.report()["n"] == rows


@pytest.mark.parametrize(("ahead", "rows"), [(0, 1), (8 * HOUR, 60)])
def test_the_clock_judges_a_last_row(tmp_path, ahead, rows):
    now = int(time.time()) // 60 * 60
    times = [*range(now - 5 * HOUR, now - 2 * HOUR, 60), now + ahead]
    assert report(tmp_path, lines_at([START, *times]), WINDOW)["n"] == rows
    assert report(tmp_path, lines_at([*STEADY, now]), WINDOW)["n"] == 1


def test_since_counts_a_few_rows_after_a_pause(tmp_path):
    assert report(tmp_path, lines_at(moved([199])), WINDOW | {"since": START + DAY})["n"] == 1


@pytest.mark.parametrize("more", [{}, {"since": STEADY[50]}])
def test_rows_that_are_left_out_keep_the_labels_in_order(tmp_path, more):
    lines = lines_at(moved([5]))
    labels = {"labels": [write(tmp_path / "labels.csv", HEADER, *lines)], "in_order": True}
    paired = report(tmp_path, lines, WINDOW | labels | more)
    assert paired["classes"] == report(tmp_path, lines, WINDOW)["classes"]


def test_a_state_of_stray_rows_alone_is_refused_in_a_merge(tmp_path):
    def saved(name, times):
        log, state = write(tmp_path / "log.csv", HEADER, *lines_at(times)), tmp_path / name
        assert streamprc("report", log, flags(WINDOW), "--save", state).status == 0
        return state

    steady = saved("steady", moved([7]))
    assert "few has 2 rows" in streamprc("merge", saved("few", [START + YEAR] * 2), steady).refusal
    assert streamprc("merge --json", steady, saved("many", [START + YEAR] * 10)).json["n"] == 10
    assert streamprc("merge --json", steady, saved("next", STEADY[-1:])).json["n"] == 61
