import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import astuple, replace
from itertools import count

import pytest

from streamprc import Confusion, LabelJoin, ScoreCurve, StateError
from streamprc._monitor.join import database, journal
from tests.monitor import feeder
from tests.support import ROOT, Clock, fed, run_python


@pytest.fixture
def path(tmp_path):
    return tmp_path / "join.db"


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(journal, "monotonic", clock := Clock())
    return clock


def after_a_crash(path):
    """What a new process would find, were this one killed now."""
    folder = path.parent / "crash"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for file in path.parent.glob(f"{path.name}*"):
        shutil.copy(file, folder)
    with LabelJoin(Confusion(), path=folder / path.name) as join:
        return join.stats.pending


@contextmanager
def feeding(path, start):
    command = [sys.executable, "-m", "tests.monitor.feeder", path, str(start)]
    with subprocess.Popen(
        command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        try:
            yield map(int, child.stdout)
        finally:
            child.kill()


def test_after_kills_redelivering_recent_events_loses_and_doubles_nothing(path):
    stream, done = feeder.events(), 0
    for goal in range(2000, len(stream), 2500):
        with feeding(path, max(done - 500, 0)) as progress:
            done = next(position for position in progress if position >= goal)
    with feeder.open_join(path) as join, feeder.open_join() as clean:
        feeder.feed(clean, stream)
        feeder.feed(join, stream[done - 500 :])
    assert join.target == clean.target
    assert clean.stats.expired > 0 < clean.stats.corrected
    assert replace(join.stats, duplicates=clean.stats.duplicates, repeated=0) == clean.stats


def test_a_second_opener_is_refused_until_the_first_has_gone(path):
    with feeding(path, 0) as progress:
        next(progress)
        with pytest.raises(StateError, match="already open"):
            feeder.open_join(path)
    with feeder.open_join(path), pytest.raises(StateError, match="already open"):
        feeder.open_join(path)


def test_a_backup_by_the_owner_does_not_let_in_a_second_process(path):
    second = "import sys; from streamprc import *\ntry: LabelJoin(Confusion(), path=sys.argv[1])\n"
    with LabelJoin(Confusion(), path=path):
        path.read_bytes()  # Closing the file drops SQLite's locks.
        said = run_python("-c", second + "except StateError as error: print(error)", path)
    assert "already open" in said


FORK = """
import os, sys, streamprc
join = streamprc.LabelJoin(streamprc.Confusion(), path=sys.argv[1])
join.predict(1, 1)
if not os.fork():
    try:
        join.predict(2, 1)
    except streamprc.StateError as error:
        print(error)
    join.close()
    sys.exit()
os.wait()
join.predict(3, 1)
join.commit()
os._exit(0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_is_refused_and_its_exit_does_no_harm(path):
    assert "forked from" in run_python("-c", FORK, path)
    assert after_a_crash(path) == 2


def test_it_commits_once_a_second_and_when_told_and_on_closing(path, clock):
    with LabelJoin(Confusion(), path=path) as join:
        join.predict(1, 1)
        assert after_a_crash(path) == 0
        clock.now += 1
        join.predict(2, 1)
        join.predict(3, 1)
        assert after_a_crash(path) == 2
        join.commit()
        assert after_a_crash(path) == 3
        join.predict(4, 1)
    assert after_a_crash(path) == 4


def test_slow_commits_take_a_tenth_of_the_time(clock, monkeypatch):
    commit, commits = database.Database.commit, []

    def slow(*arguments):
        commits.append(clock.now)
        clock.now += 2
        commit(*arguments)

    monkeypatch.setattr(database.Database, "commit", slow)
    join = LabelJoin(Confusion())
    for id_ in range(40):
        clock.now += 1
        join.predict(id_, 1)
    assert commits == [0, 20, 40]


def interrupted(call, line):
    """Whether a Ctrl-C, at the `line`th line that the join runs, stopped the call."""

    def trace(frame, event, _):
        nonlocal line
        if not frame.f_code.co_filename.endswith(("matcher.py", "database.py", "journal.py")):
            return None
        if event == "line" and (line := line - 1) == 0:
            raise KeyboardInterrupt
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(previous)
    return False


def test_ctrl_c_at_any_line_leaves_a_call_whole_or_undone(clock):
    def outcome(line):
        join = LabelJoin(Confusion(), "10s", 0)
        join.predict_many([1, 2], [1, 1], t=[0, 0])
        join.label_many([1, 3], [1, 1], t=[0, 5])
        clock.now += 1
        stopped = line is None or interrupted(
            lambda: join.predict_many([3, 4], [0, 0], t=[5, 10]), line
        )
        join.label_many([1, 2, 3, 4], [1, 1, 1, 1], t=[9] * 4)
        return stopped, (join.target.counts(), astuple(join.stats))

    undone, whole, seen = outcome(None)[1], outcome(-1)[1], set()
    for stopped, state in map(outcome, count(1)):
        if not stopped:
            break
        seen.add(state)
    assert seen == {undone, whole}


def test_a_full_disk_refuses_the_call_and_loses_nothing(path, clock):
    with LabelJoin(Confusion(), path=path) as join:
        join.predict(0, 1)
        join.label_many(range(100), [1] * 100)
        join._journal._database.execute("PRAGMA max_page_count = 10")
        with pytest.raises(StateError, match=r"full.*has room"):
            join.predict_many(range(10_000), [1] * 10_000)
        assert (join.target.n, join.stats.unclaimed) == (1, 99)
        join.predict(1, 1)
    assert LabelJoin(Confusion(), path=path).target.n == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": Confusion("30d")}, "window=None and the other window='30d'"),
        ({"target": ScoreCurve()}, "one is a Confusion and the other a ScoreCurve"),
        ({"target": Confusion(), "wait": "1d"}, "wait='7d' and the other wait='1d'"),
        ({"target": Confusion(), "default": 0}, "default=None and the other default=0"),
        ({"target": fed(Confusion(), (0, 0))}, "Pass an empty target"),
    ],
)
def test_other_settings_than_the_stored_ones_are_refused(path, arguments, message):
    with LabelJoin(target := fed(Confusion(), (1, 1)), path=path):
        pass
    with pytest.raises(StateError, match=message):
        LabelJoin(path=path, **arguments)
    with LabelJoin(target, "168h", path=path):
        assert target.n == 1


def execute(path, statement):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(statement)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("id,label\n" * 100), "damaged, or is no join's"),
        (lambda path: os.truncate(path, 5000), "damaged, or is no join's"),
        (lambda path: execute(path, "UPDATE saved SET facts = '{'"), "damaged"),
        (lambda path: execute(path, "UPDATE saved SET facts = '{}'"), "damaged"),
        (lambda path: execute(path, "DELETE FROM saved"), "damaged"),
        (lambda path: execute(path, "PRAGMA application_id = 0"), "no join's"),
        (lambda path: execute(path, "PRAGMA user_version = 99"), "Upgrade streamprc"),
    ],
)
def test_a_file_that_cannot_be_resumed_is_refused_and_left_alone(path, spoil, message):
    LabelJoin(Confusion(), path=path).close()
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(StateError, match=message):
        LabelJoin(Confusion(), path=path)
    assert path.read_bytes() == before


def test_a_missing_folder_is_named(path):
    with pytest.raises(StateError, match=r"join\.db.*folder exists"):
        LabelJoin(Confusion(), path=path / "inside")
