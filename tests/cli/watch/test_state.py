import errno
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

import streamprc
from streamprc import Confusion, LabelJoin, StateError
from streamprc._pipeline import resuming
from streamprc._pipeline.saved import VERSION
from streamprc._storage.files import load_with, save_with
from tests.cli.watch.driving import append, pairs
from tests.cli.watch.fixtures import generate as fixtures

JOIN = {"labels": "labels.log", "id": "id"}


@pytest.fixture(autouse=True)
def _at_home(tmp_path, monkeypatch, labels):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("before", "after", "difference"),
    [
        ({"window": "1h"}, {"window": "1d"}, "with --window 1h, not --window 1d"),
        ({"window": "1h"}, {"window": "1h", "step": "5m"}, "with --step 1m, not --step 5m"),
        ({"by": ["a", "b"]}, {}, "with --by a --by b, which is now missing"),
        ({}, {"truth": "y", "weight": "w"}, "with --truth y_true, not --truth y; and without --we"),
        ({"score": "p", "threshold": 0.5}, {"score": "p", "threshold": 0}, "with --threshold 0.5"),
        ({}, JOIN, "without --labels "),
        (JOIN, {}, "with --labels "),
        (JOIN, JOIN | {"wait": "1h"}, "with --wait 7d, not --wait 1h"),
        (JOIN, JOIN | {"by": ["a"]}, "without --by a"),
    ],
)
def test_state_of_other_options_is_refused_by_name(stepped, log, state, before, after, difference):
    stepped(log, state, **before).stop()
    stored = state.read_bytes()
    with pytest.raises(StateError, match=f"was written {re.escape(difference)}"):
        stepped(log, state, **after)
    assert state.read_bytes() == stored


def test_labels_need_a_wait_unless_the_state_has_one(stepped, log, state):
    with pytest.raises(streamprc.InputError, match="needs --wait"):
        stepped(log, state, **JOIN, wait=None)
    stepped(log, state, **JOIN, wait="3h").stop()
    assert stepped(log, state, **JOIN, wait=None).monitor.spec.wait == "3h"


def test_another_spelling_or_average_is_no_difference(stepped, log, state):
    append(log, pairs((1, 1)))
    stepped(log, state, window="1h").stop()
    again = stepped("app.log", state, window="60m", step="1m", truth="y_true", average="macro")
    assert again.report()["n"] == 1


def test_state_of_another_log_is_refused(stepped, log, labels, state):
    stepped(log, state).stop()
    with pytest.raises(StateError, match=r"the log .*app\.log, not the log .*labels\.log"):
        stepped(labels, state)


def test_the_state_reads_as_any_saved_counts(stepped, log, state):
    append(log, pairs((1, 1), (1, 0)))
    stepped(log, state).stop()
    assert streamprc.load(state) == Confusion.from_counts(tp=1, fn=1)


def foreign_join(path):
    with LabelJoin(Confusion(), path=path) as join:
        join.predict("a", 1)


@pytest.mark.parametrize("options", [{}, JOIN])
@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: path.write_text("my notes"), "not streamprc state"),
        (lambda path: path.write_bytes(streamprc.dumps(Confusion())[:-3]), "truncated"),
        (lambda path: path.write_bytes(b"SQLite format 3\0" + b"x" * 999), "damaged"),
        (lambda path: streamprc.save(Confusion(), path), "no position in a log"),
        (foreign_join, "no position in a log"),
    ],
)
def test_a_file_that_is_no_state_is_left_alone(stepped, log, state, write, message, options):
    write(state)
    stored = state.read_bytes()
    with pytest.raises(StateError, match=message):
        stepped(log, state, **options)
    assert state.read_bytes() == stored


def test_a_join_that_was_killed_before_its_first_note_starts_afresh(stepped, log, state):
    LabelJoin(Confusion(), path=state).close()
    append(log, '{"id": 1, "y_pred": 1}\n')
    assert stepped(log, state, **JOIN).metric("join_pending") == 1


def test_state_of_a_later_release_is_refused(stepped, log, state):
    stepped(log, state).stop()
    counts, note = load_with(state)
    save_with(counts, state, note | {"version": VERSION + 1})
    with pytest.raises(StateError, match="Upgrade streamprc"):
        stepped(log, state)


def test_rows_gone_for_good_are_reported_and_remembered(stepped, log, state, capsys):
    append(log, pairs((1, 1), (0, 0)))
    stepped(log, state).stop()
    log.write_text(pairs((1, 0)))
    stepped(log, state).stop()
    assert "after line 2 are gone for good" in capsys.readouterr().err
    watch = stepped(log, state)
    assert (watch.report()["n"], watch.metric("log_gaps_total")) == (3, 1)


def test_a_full_disk_is_a_problem_until_a_save_works(stepped, log, state, monkeypatch, capsys):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("streamprc._pace.Pace.due", True)
    watch = stepped(log, state)
    append(log, pairs((1, 1)))
    with monkeypatch.context() as full:
        full.setattr(resuming, "save_with", fail)
        assert watch.report()["n"] == 1
        assert "No space left" in watch.monitor.health.problems[0]
    watch.catch_up()
    assert not watch.monitor.health.problems
    assert capsys.readouterr().err.count("cannot be saved") == streamprc.load(state).n == 1


@pytest.mark.parametrize("version", range(1, VERSION + 1))
@pytest.mark.parametrize("joined", [False, True])
def test_state_of_every_release_resumes_in_another_folder(stepped, version, joined):
    options = fixtures.JOINED if joined else fixtures.PLAIN
    fixtures.write_logs(0)
    unbroken = stepped(fixtures.LOG, **options)
    if joined:
        with closing(sqlite3.connect(fixtures.STATE)) as db:
            db.executescript((fixtures.FOLDER / f"joined-v{version}.sql").read_text())
    else:
        shutil.copy(fixtures.FOLDER / f"plain-v{version}.json.gz", fixtures.STATE)
    resumed = stepped(fixtures.LOG, fixtures.STATE, **options)
    assert resumed.monitor.health.progress["log"].rows == 30
    # The history starts with the upgrade, and older curves have a note on their bins.
    lost = dict.fromkeys(["verdict", "notes"] if version < 3 else [])
    lost |= {"settled": None} if version == 1 else {}  # It did not keep settled rows apart.
    assert resumed.report() | lost == unbroken.report() | lost
    before = unbroken.report().get("settled", {"n": 0})["n"] * (version == 1)
    fixtures.write_logs(30)
    assert resumed.report() | lost == unbroken.report() | lost
    assert resumed.catch_up().health.progress == unbroken.catch_up().health.progress
    assert resumed.monitor.summary().labelled.report == unbroken.monitor.summary().labelled.report
    if joined:
        assert resumed.report()["settled"]["n"] == unbroken.report()["settled"]["n"] - before > 0
