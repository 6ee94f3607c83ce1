import time

import pytest

from tests.cli.running import streamprc
from tests.cli.watch.driving import append, counts_in, jsonl, recount, sample_rows


@pytest.fixture
def joined(stepped, log, labels):
    return lambda *state, **options: stepped(log, *state, labels=str(labels), id="id", **options)


def truths(rows):
    return "".join(f"{row['id']},{row['y_true']}\n" for row in rows)


def test_labels_are_joined_whichever_half_comes_first(joined, log, labels, state):
    rows = sample_rows(200)
    append(labels, "id,y_true\n" + truths(rows[150:]))
    append(log, jsonl(rows[:100]))
    joined(state, by=["land"]).stop()
    append(labels, truths(rows[10:150]) + "stranger,1\n,1\nr0,\n")
    append(log, jsonl(rows[100:]))
    watch = joined(state, by=["land"])
    assert counts_in(watch.report()) == recount(rows[10:])
    assert watch.metric("rows", land="DE") == sum(row["land"] == "DE" for row in rows[10:])
    assert (watch.metric("join_pending"), watch.metric("join_unclaimed")) == (10, 1)
    assert watch.metric("log_bad_lines_total", file="labels") == 1
    assert watch.metric("log_unlabelled_rows_total", file="labels") == 1


def test_catching_up_expires_no_prediction_whose_label_is_there(
    joined, log, labels, monkeypatch, capsys
):
    monkeypatch.setattr("streamprc._pipeline.monitor.BLOCK_BYTES", 500)
    append(log, jsonl(rows := sample_rows(300)))
    append(labels, "id,y_true\n" + truths(reversed(rows)))
    assert counts_in(joined(time="t", wait="1m").report()) == recount(rows)
    assert not capsys.readouterr().err


def test_a_backlog_that_is_newest_first_settles_as_in_a_report(joined, log, labels, monkeypatch):
    monkeypatch.setattr("streamprc._pipeline.monitor.BLOCK_BYTES", 2000)
    append(log, jsonl(rows := sample_rows(100)[::-1]))
    append(labels, "id,y_true\n" + truths(rows))
    found = joined(time="t", wait="49s").report()
    assert counts_in(found["settled"]) == recount(rows[7:])
    flags = "--id id --time t --wait 49s"
    assert found == streamprc("report --json", log, "--labels", labels, flags).json


def test_only_the_first_prediction_of_an_id_counts(joined, log, labels):
    append(log, "id,y_pred\n7,1\n7,0\n")
    append(labels, "id,y_true\n7,1\n")
    assert counts_in(joined().report())[1] == (1, 0, 0)


def test_a_later_label_corrects_an_earlier_one(joined, log, labels):
    append(log, '{"id": 7, "y_pred": 1}\n')
    append(labels, "id,y_true\n7,0\n")
    watch = joined()
    assert counts_in(watch.report())[1] == (0, 1, 0)
    append(labels, "7,1\n")
    assert counts_in(watch.report())[1] == (1, 0, 0)


def test_labels_that_correct_each_other_before_their_prediction_is_read(joined, log, labels):
    append(log, "id,t,y_pred\n7,100,1\n")
    append(labels, "id,at,y_true\n7,101,1\n7,102,0\n7,103,0\n")
    found = joined(time="t", label_time="at").report()
    assert (found["join"]["corrected"], found["join"]["duplicates"]) == (1, 1)
    flags = "--id id --time t --label-time at --wait 7d"
    assert streamprc("report --json", log, "--labels", labels, flags).json == found


def test_a_prediction_takes_the_default_once_the_log_is_past_its_wait(joined, log):
    append(log, jsonl(rows := sample_rows(30)))
    watch = joined(time="t", wait="70s", default="0", score="p", threshold=0.5, window="1h")
    expired = [{"y_true": 0, "y_pred": int(row["p"] >= 0.5)} for row in rows[:20]]
    assert counts_in(watch.report()) == recount(expired)
    assert watch.metric("join_pending") == 10


@pytest.mark.parametrize("had_labels", [True, False])
def test_no_wait_ends_while_the_labels_cannot_be_read(joined, log, labels, had_labels):
    rows = sample_rows(30)
    append(labels, "id,y_true\n" + truths(rows[:2]))
    if not had_labels:
        labels.unlink()
    watch = joined(time="t", wait="70s", default="0")
    watch.catch_up()
    labels.unlink(missing_ok=True)
    append(log, jsonl(rows))
    assert "No row settles until the labels can be read." in watch.report()["notes"]
    assert watch.metric("join_expired_total") == 0
    append(labels, "id,y_true\n" + truths(rows))
    assert counts_in(watch.report()) == recount(rows)
    assert watch.report()["settled"]["n"] == 20


def test_without_times_a_prediction_expires_by_the_clock(joined, log, monkeypatch):
    append(log, '{"id": 7, "y_pred": "fraud"}\n')
    watch = joined(wait="1m", default="ok", pos_label="fraud")
    assert watch.report()["n"] == 0
    later = time.time() + 120
    monkeypatch.setattr(time, "time", lambda: later)
    assert counts_in(watch.report())["fraud"] == (0, 1, 0)


def test_rows_that_settle_after_the_last_read_change_the_version(joined, log, labels):
    """The page and the webhook look again only when it changes."""
    append(labels, "id,y_true\n")
    monitor, seen = joined(time="t", wait="1m", default="0").monitor, {}
    for first in 0, 100:
        append(log, jsonl(sample_rows(100, first)))
        for _ in range(4):
            monitor.turn()
            settled = monitor.summary().settled.n
            assert seen.setdefault(monitor.version, settled) == settled
    assert settled == 191


def test_a_longer_export_of_the_log_counts_each_id_once_and_says_no_other(joined, log, labels):
    append(labels, jsonl(sample_rows(60)))
    append(log, jsonl(sample_rows(50)))
    watch = joined()
    watch.catch_up()
    append(export := log.with_name("export"), jsonl(sample_rows(60)[::-1]))
    export.replace(log)
    found = watch.report()
    assert (found["n"], found["join"]["repeated"]) == (60, 50)
    assert "twice" not in str(found["notes"])


def test_a_wait_longer_than_the_window_makes_no_row_late(joined, log, labels, capsys):
    append(labels, "id,y_true\n")
    watch = joined(time="t", wait="10m", window="2m", default="0")
    for first in range(0, 300, 10):
        append(log, jsonl(sample_rows(10, first)))
        watch.catch_up()
    assert watch.metric("late_rows_total") == 0
    assert "too old" not in capsys.readouterr().err + str(watch.monitor.health.warnings)
