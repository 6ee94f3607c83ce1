"""State that past releases stored goes on as if this one had made it."""

import pickle
import sqlite3
from contextlib import closing

import pytest

from streamprc._monitor import alarm
from streamprc._monitor.join import database
from tests.monitor.fixtures.generate import (
    FOLDER,
    filled,
    filled_by_a_monitor,
    open_join,
    open_monitors_join,
    stirred_alarm,
)


@pytest.mark.parametrize("version", range(1, database.VERSION + 1))
def test_a_stored_join_resumes(version, tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        db.executescript((FOLDER / f"join-v{version}.sql").read_text("utf-8"))
    with open_join(tmp_path / "db") as stored, filled(open_join()) as fresh:
        for join in stored, fresh:
            join.label_many([1, "corrected"], ["fraud", "fraud"], t=[640, 640])
            join.predict("früh", "fraud", t=650, key="DE")
            join.advance(1300)
    assert (stored.target, stored.stats) == (fresh.target, fresh.stats)
    assert stored.target.total().counts() == (2, 1, 0.5, 1 / 3)


@pytest.mark.parametrize("version", range(3, database.VERSION + 1))
def test_the_stored_join_of_a_monitor_resumes(version, tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        db.executescript((FOLDER / f"monitor-v{version}.sql").read_text("utf-8"))
    stored, fresh = open_monitors_join(tmp_path / "db"), filled_by_a_monitor(open_monitors_join())
    stored.truths, stored.settled = dict(fresh.truths), dict(fresh.settled)
    for watch in stored, fresh:
        watch.label([(id_, "y", 210) for id_, _ in watch.truths])
        watch.predict([("settled", 0), ("early", 50), ("new", 400)]).finish().join.close()
    assert stored.outcome == fresh.outcome
    assert (stored.stats.matched, stored.stats.corrected, stored.stats.late) == (4, 1, 2)


@pytest.mark.parametrize("version", range(1, alarm._VERSION + 1))
def test_a_pickled_alarm_resumes(version):
    stored = pickle.loads((FOLDER / f"alarm-v{version}.pickle").read_bytes())
    assert repr(stored) == repr(stirred_alarm())
    if version == 1:
        assert [stored.update("ok", "fraud") for _ in range(5)] == [False] * 4 + [True]
    else:
        fresh = stirred_alarm()
        fired = [[a.update("ok", "fraud") for _ in range(100)] for a in (stored, fresh)]
        assert fired[0] == fired[1] != [False] * 100
