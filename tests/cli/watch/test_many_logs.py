"""A log for each pod."""

import os
import random

import pytest

from streamprc import StateError
from streamprc._pace import Pace
from streamprc._sources.follow import holding
from tests.cli.running import streamprc
from tests.cli.watch.driving import append, counts_in, jsonl, pairs, recount, sample_rows


@pytest.fixture
def pods(tmp_path):
    return tmp_path / "*.jsonl"


def test_new_logs_are_found_and_each_has_its_own_header(stepped, tmp_path, state):
    append(tmp_path / "a.csv", "y_true,y_pred\n1,0\n")
    stepped(tmp_path / "*.csv", state).stop()
    append(tmp_path / "b.csv", "y_pred;y_true\n0;1\n")
    watch = stepped(tmp_path / "*.csv", state)
    watch.catch_up()
    append(tmp_path / "a.csv", "1,0\n")
    append(tmp_path / "b.csv", "0;1\n")
    assert counts_in(watch.report())[1] == (0, 0, 4)


def test_logs_that_hold_the_same_rows_are_each_counted(stepped, tmp_path, pods):
    watch = stepped(pods)
    for number in range(3):
        append(tmp_path / f"pod-{number}.jsonl", pairs((1, 1)) * 50)
        assert watch.report()["n"] == 50 * (number + 1)
    (tmp_path / "pod-0.jsonl").unlink()
    append(tmp_path / "pod-3.jsonl", pairs((1, 1)) * 50)
    assert (watch.report()["n"], watch.metric("log_gaps_total")) == (200, 0)


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize("copies", [False, True])
@pytest.mark.parametrize("rotated", ["app.log.{}", "app-2024010{}.log"])
def test_a_rotated_file_that_the_pattern_matches_counts_once(
    stepped, tmp_path, log, state, rotated, copies, stopped
):
    watch = stepped(tmp_path / "*", state)
    for day in range(3):
        append(log, jsonl(sample_rows(5, 10 * day)))
        watch.catch_up()
        append(log, jsonl(sample_rows(5, 10 * day + 5)))
        if copies:
            append(tmp_path / rotated.format(day), log.read_bytes())
        if stopped:
            watch.stop()
        else:
            watch.catch_up()
        os.truncate(log, 0) if copies else log.rename(tmp_path / rotated.format(day))
        watch = stepped(tmp_path / "*", state) if stopped else watch
    assert (watch.report()["n"], watch.metric("log_gaps_total")) == (30, 0)


def test_a_busy_log_drowns_out_no_other(stepped, tmp_path, pods, monkeypatch):
    monkeypatch.setattr("streamprc._pipeline.monitor.BLOCK_BYTES", 500)
    append(tmp_path / "a.jsonl", pairs((0, 0)) * 1000)
    append(tmp_path / "b.jsonl", pairs((1, 1)))
    watcher = stepped(pods).monitor
    watcher.turn(), watcher.turn()
    assert 1 in watcher.summary().labelled.classes


def test_a_backlog_is_read_in_the_order_of_its_times(stepped, tmp_path, pods, capsys):
    rows = sample_rows(600)
    for name, share in ("a", rows[::3]), ("b", rows[1::3]), ("c", rows[2::3]):
        append(tmp_path / f"{name}.jsonl", jsonl(share))
    for name, share in ("x", rows[:300]), ("y", rows[300:]):
        append(tmp_path / f"{name}.labels", jsonl(share))
    labels = [str(tmp_path / "x.labels"), str(tmp_path / "y.labels")]
    joined = stepped(pods, labels=labels, id="id", time="t", wait="2m").report()
    assert counts_in(joined) == recount(rows)
    assert stepped(pods, time="t", window="5m").metric("late_rows_total") == 0
    assert not capsys.readouterr().err
    flags = [f"--labels={path}" for path in labels]
    assert (
        streamprc(
            "report --json --id id --time t --wait 2m", sorted(tmp_path.glob("*.jsonl")), flags
        ).json
        == joined
    )


def test_the_rows_of_a_slow_log_are_not_late_without_a_word(stepped, tmp_path, pods, capsys):
    append(tmp_path / "quick.jsonl", jsonl(sample_rows(1, 1000)))
    watch = stepped(pods, time="t", window="5m")
    watch.catch_up()
    append(tmp_path / "slow.jsonl", jsonl(sample_rows(3)))
    assert "3 rows came too old for the window." in watch.catch_up().health.warnings
    assert "slow.jsonl, line 1 and 2 more: 3 rows came too old" in capsys.readouterr().err


@pytest.mark.parametrize("window", ["5m", "20"])
def test_no_row_of_a_shuffled_backlog_is_late(stepped, log, state, capsys, monkeypatch, window):
    monkeypatch.setattr("streamprc._pipeline.monitor.BLOCK_BYTES", 4096)
    for first in 0, 300:
        append(log, jsonl(random.Random(0).sample(sample_rows(300, first), 300)))
        watch = stepped(log, state, time="t", window=window)
        assert watch.metric("late_rows_total") == 0
        assert "too old" not in capsys.readouterr().err + str(watch.monitor.health.warnings)
        watch.stop()
    append(log, jsonl([*sample_rows(1, 600), *sample_rows(2)]))
    assert stepped(log, state, time="t", window=window).metric("late_rows_total") == 2
    assert "line 602 and 1 more: 2 rows came too old" in capsys.readouterr().err


@pytest.mark.parametrize(("rows", "goes_on"), [(5, False), (3000, True)])
def test_a_monitor_rests_after_a_trickle_and_not_after_a_flood(stepped, log, rows, goes_on):
    monitor = stepped(log).catch_up()
    monitor._scanning = Pace(60)
    append(log, jsonl(sample_rows(rows)))
    assert monitor.turn(may_rest=True)
    append(log, jsonl(sample_rows(1, rows)))
    assert monitor.turn(may_rest=True) == goes_on
    monitor.turn(may_rest=True)
    assert monitor.summary().labelled.n == rows + 1


def test_a_pattern_leaves_out_the_labels_and_the_state(stepped, tmp_path, log, labels):
    append(log, jsonl(rows := sample_rows(5)))
    append(labels, jsonl(rows))
    watch = stepped(tmp_path / "*", tmp_path / "app.state", labels=str(labels), id="id")
    assert counts_in(watch.report()) == recount(rows)
    assert watch.metric("log_rows_total", file="log") == 5
    assert watch.metric("log_bad_lines_total", file="log") == 0


def test_more_logs_than_stay_open_are_read(stepped, tmp_path, pods, monkeypatch):
    monkeypatch.setattr(holding, "MOST_HELD", 2)
    for number in range(6):
        append(tmp_path / f"{number}.jsonl", pairs((1, 1)) * 3)
    watch = stepped(pods)
    assert watch.report()["n"] == 18


@pytest.mark.parametrize("joined", [False, True])
def test_a_second_monitor_on_one_state_is_refused(stepped, log, labels, state, joined):
    options = {"labels": str(labels), "id": "id"} if joined else {}
    first = stepped(log, state, **options)
    with pytest.raises(StateError, match="in use by another monitor"):
        stepped(log, state, **options)
    first.stop()
    assert stepped(log, state, **options).report()["n"] == 0


def test_models_side_by_side_share_a_label(stepped, log, labels):
    append(log, "id,model,y_pred\n7,old,0\n7,new,1\n7,new,0\n")
    append(labels, "id,y_true\n7,1\n")
    watch = stepped(log, labels=str(labels), id="id", by=["model"])
    assert {x["key"]: x["recall"] for x in watch.report()["segments"]} == {"old": 0, "new": 1}
    assert "1 prediction that repeated an earlier id" in watch.catch_up().summary().notes[0]
