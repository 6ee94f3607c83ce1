"""The joins of `report` and `watch`, on rows that are early, late, repeated and out of order."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from streamprc import Confusion, InputError, JoinStats, LabelJoin, StateError
from streamprc._logs.layout import Layout
from streamprc._logs.rows import COLUMNS, Rows
from streamprc._pipeline.joins import blocks, bulk, store, stored
from streamprc._pipeline.joins.join import Paired, Predicted, Settled
from streamprc._pipeline.joins.opening import (
    JoinRules,
    open_join,
    open_stored_join,
    read_stored_join,
)
from streamprc._summary.join_notes import join_notes
from tests.monitor.joining import SECOND, Driven, instants, texts
from tests.support import ROOT


@pytest.fixture
def driven():
    made = []
    yield lambda *arguments, **more: made.append(Driven(*arguments, **more)) or made[-1]
    for one in made:
        one.join.close()


@pytest.fixture
def watch(driven, tmp_path):
    return driven("watch", path=tmp_path / "state")


@pytest.fixture(params=["report", "watch"])
def either(driven, request):
    return lambda **more: driven(request.param, **more)


def in_time(ids):
    return [(id_, id_) for id_ in ids]


def test_an_export_that_is_read_again_changes_only_what_differs(watch):
    export = [(id_, 0) for id_ in range(25)] + [(3, 1)]
    watch.label(export).predict(in_time(range(20))).finish()
    before, events = watch.stats, watch.events.copy()
    watch.restart()
    watch.label(export).label([(id_, "0.0") for id_ in range(24, 3, -1)]).finish()
    assert (watch.stats, watch.events) == (before, events)
    for truth in "1", "0":
        watch.label([(15, truth), (16, 0)])
        assert watch.truths["15", "k"] == truth
    assert watch.stats == before + JoinStats(corrected=2)


def test_reading_one_feed_again_does_not_undo_the_correction_of_another(watch):
    watch.predict([(1, 0)]).label([(1, "ok")]).label([(1, "fraud")], feed=1).label([(1, "ok")])
    assert watch.truths == {("1", "k"): "fraud"}


def test_an_early_label_outlasts_the_wait(driven):
    watch = driven("watch", times=False).label([(1, "x")], now=0)
    watch.take(watch.join.advance(1000 * SECOND)).predict([(1, 0)], now=1000)
    assert watch.nonzero == {"matched": 1}


def test_past_their_limit_the_oldest_early_labels_are_given_up(watch, monkeypatch):
    monkeypatch.setattr(store, "CHUNK_ROWS", 2)
    monkeypatch.setattr(stored, "CHUNK_ROWS", 2)
    monkeypatch.setattr(stored, "MOST_EARLY_LABELS", 4)
    watch.label([(id_, "x") for id_ in range(10)]).predict([(0, 0), (1, 0)]).finish()
    assert watch.nonzero == {"matched": 2, "unclaimed": 4, "orphaned": 4}
    assert "4 labels whose prediction did not come" in join_notes(watch.stats)[0]
    watch.predict([(id_, 0) for id_ in range(2, 10)]).take(watch.join.advance(20 * SECOND))
    assert [int(id_) for (id_, _), truth in watch.settled.items() if truth] == [0, 1, 6, 7, 8, 9]


def test_late_labels_are_named_with_the_wait_that_would_have_caught_them(either):
    labels, predictions = [(1, "x", 9), (2, "x", 10), (3, "x", 150)], [(1, 0), (2, 0), (3, 20)]
    join = either(label_times=True).label(labels).predict(predictions).finish()
    assert (join.stats.late, join.stats.longest_delay, join.stats.unclaimed) == (2, 130, 0)
    assert join_notes(join.stats) == [
        "Left out: 2 labels that came after the wait. --wait 3m would have been long enough."
    ]
    assert either(wait=180, label_times=True).label(labels).predict(predictions).stats.late == 0


def test_a_label_without_a_time_is_late_once_its_prediction_has_settled(watch):
    watch.predict([(1, 0), (2, 25)]).finish().label([(1, "x")]).label([(1, "x")])
    assert watch.nonzero == {
        "pending": 1,
        "expired": 1,
        "orphaned": 1,
        "late": 1,
        "longest_delay": 25,
    }


@pytest.mark.parametrize("wrong", [[50], [299], [20, 21, 299], [60, 120, 180, 240, 299]])
def test_wrong_times_end_no_wait(driven, wrong):
    rows = [(id_, 10**6 if id_ in wrong else id_) for id_ in range(300)]
    watch, report = driven("watch", 100), driven("report", 100).predict(rows).finish()
    with LabelJoin(Confusion(), "100s") as join:
        for start in range(0, 300, 10):
            watch.predict(rows[start : start + 10]).finish()
        for id_, t in rows:
            join.predict(id_, 1, t=t)
    assert watch.outcome == report.outcome
    assert join.stats == report.stats
    assert report.stats.ahead == len(wrong)
    assert report.stats.pending >= 100
    assert "far ahead" in join_notes(report.stats)[0]


def test_after_a_pause_the_fourth_row_moves_the_time(watch):
    watch.predict(in_time(range(500))).predict(in_time(range(9000, 9003))).finish()
    assert watch.join.now == 499 * SECOND
    assert watch.predict(in_time([9003])).finish().nonzero == {"pending": 4, "expired": 500}


def test_a_late_batch_of_old_predictions_settles_with_its_labels_and_only_once(watch):
    watch.label([(id_, "x") for id_ in range(5)]).predict(in_time([100])).finish()
    for _ in range(2):
        watch.predict(in_time(range(5))).finish()
    assert list(watch.settled.values()) == ["x"] * 5
    assert watch.nonzero == {"matched": 5, "pending": 1, "duplicates": 5, "repeated": 5}


def test_a_prediction_older_than_all_that_is_remembered_has_a_count_of_its_own(watch, monkeypatch):
    monkeypatch.setattr(store, "CHUNK_ROWS", 2)
    monkeypatch.setattr(stored, "MOST_REMEMBERED", 4)
    watch.label([(id_, "x") for id_ in range(20)]).predict(in_time(range(20))).finish()
    watch.restart()
    watch.predict(in_time(range(20))).finish()
    assert watch.nonzero == {
        "matched": 20,
        "expired": 6,
        "too_old": 6,
        "duplicates": 14,
        "repeated": 14,
    }


def test_a_monitors_file_stops_growing_though_some_rows_stay(watch, monkeypatch):
    monkeypatch.setattr(store, "SPARE_CHUNKS", 1)
    watch.label([("early", "x")]).predict([("ahead", 10**6), *in_time(range(-20, 0))])
    monkeypatch.setattr(stored, "MOST_REMEMBERED", 2000)
    monkeypatch.setattr("streamprc._pipeline.joins.index.LONGEST_RUN", 2000)
    sizes = []
    for start in range(0, 12_000, 1000):
        ids = range(start, start + 1000)
        watch.label([(id_, "x") for id_ in ids]).predict(in_time(ids)).finish().join.commit(None)
        sizes += watch.join._database.execute("SELECT sum(length(data)) FROM blocks").fetchone()
    assert max(sizes[-4:]) < 1.1 * max(sizes[:8])
    assert watch.join._labels.first_chunk > 0 < watch.join._predictions.first_chunk
    watch.predict([("early", 12_000)]).label([("ahead", "y")]).take(watch.join.advance(10**13))
    assert (watch.settled["early", "k"], watch.settled["ahead", "k"]) == ("x", "y")


def test_a_long_wait_settles_in_pieces(watch, monkeypatch):
    monkeypatch.setattr(store, "CHUNKS_AT_A_TIME", 1)
    watch.predict([(id_, 0) for id_ in range(2500)])
    assert [len(event.rows) for event in watch.join.advance(10 * SECOND)] == [1024, 1024, 452]


@pytest.mark.parametrize("spool_bytes", [0, 1 << 20])
def test_report_refuses_the_first_contradiction_with_its_line(driven, monkeypatch, spool_bytes):
    monkeypatch.setattr(bulk, "SPOOL_BYTES", spool_bytes)
    monkeypatch.setattr(bulk, "PART_BYTES", 100)
    report = driven("report").label([(id_, 1) for id_ in range(9)] + [(2, "1.0")])
    report.label([(id_, id_ < 4) for id_ in range(9)], feed=1)
    with pytest.raises(InputError, match=r"labels1, line 5: the id '4' .* in labels0, line 5"):
        report.finish()


@pytest.mark.parametrize("command", ["report", "watch"])
def test_every_column_comes_back(command, monkeypatch):
    monkeypatch.setattr(bulk, "SPOOL_BYTES", 0)
    coded = texts(["a", None, "é"]).dictionary_encode()
    ids = texts(["a", "b", "c"])
    rows = Rows(
        np.array([2, 3, 5]),
        pred=coded,
        score=np.array([0.1, np.nan, 0.3]),
        weight=np.array([1, 0.5, 0]),
        time=instants([0, 1, 2]),
        keys=pa.table({"0": coded, "1": coded}),
        ids=ids,
        against=coded,
        probs=np.arange(6.0).reshape(3, 2),
        factors=pa.table({"0": coded}),
    )
    rules = JoinRules(10 * SECOND, True, False, True, False)
    opened = open_join(rules) if command == "report" else open_stored_join(rules, None, Layout())
    with closing(opened) as join:
        events = [
            *join.predict(rows, 0),
            *join.label(Rows(np.arange(2), texts("xy"), ids=ids.take([2, 0])), 3, 0),
            *join.advance(99 * SECOND),
            *join.finish(),
        ]
    kinds = [Predicted, Paired, Settled] if command == "watch" else [Predicted, Settled]
    assert list(map(type, events)) == kinds
    wanted = replace(rows, truth=texts(["y", None, "x"]), feed=np.array([3, -1, 3]))
    for name in COLUMNS:
        found, given = (getattr(x, name) for x in (events[-1].rows, wanted))
        if isinstance(given, np.ndarray):
            np.testing.assert_array_equal(found, given)
        elif given is not None:
            assert found.to_pylist() == given.to_pylist()


def test_labels_in_order_are_taken_across_blocks_and_settle():
    join = open_join(JoinRules(10 * SECOND, True, True, True, False))
    for truths in ["a", None], ["c"]:
        assert not list(join.label(Rows(np.arange(len(truths)), texts(truths)), 0, 0))
    rows = Rows(np.arange(4), pred=texts(["p", "p", "p", None]), time=instants([0, 1, 20, 20]))
    blocks = [join.paired(rows.take(part)) for part in (slice(1), slice(1, 4))]
    events = [event for block in blocks for event in join.predict(block, 0)]
    events += join.finish()
    assert [x.rows.truth.to_pylist() for x in events if isinstance(x, Predicted)] == [
        ["a"],
        [None, "c"],
    ]
    assert join.stats == JoinStats(matched=2, expired=1)


def test_closing_drops_what_came_after_the_commit(watch, monkeypatch):
    monkeypatch.setattr(blocks, "UNWRITTEN_BYTES", 0)
    watch.predict([(1, 0)]).join.commit({"offset": 7})
    watch.label([(1, "x")]).predict([(2, 0)]).join.close()
    assert read_stored_join(watch.path).note == {"offset": 7}
    watch.open()
    assert watch.nonzero == {"pending": 1}
    assert [rows.ids.to_pylist() for rows in watch.join.waiting()] == [["1"]]


def test_a_commit_that_found_the_disk_full_can_be_tried_again(watch):
    watch.join._database.execute("PRAGMA max_page_count = 12")
    watch.predict([(id_, 0) for id_ in range(2000)])
    with pytest.raises(StateError, match="has room"):
        watch.join.commit(None)
    watch.label([(1, "x")]).join._database.execute("PRAGMA max_page_count = 10000")
    watch.restart()
    assert watch.label([(1999, "x")]).nonzero == {"matched": 2, "pending": 1998}


def test_a_rewind_brings_back_the_rows_that_were_ahead(watch):
    watch.predict([(1, 1000)]).finish().join.rewind(50 * SECOND)
    watch.predict([(2, 55), (3, 60)]).finish()
    assert list(watch.settled) == [("1", "k")]


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_monitors_rows_are_all_held_and_its_file_stays_until_a_commit(version, tmp_path):
    with closing(sqlite3.connect(path := str(tmp_path / "state"))) as db:
        fixture = next(ROOT.glob(f"tests/**/joined-v{version}.sql"))
        db.executescript(fixture.read_text("utf-8"))
        held = db.execute("SELECT id, t, y_pred, y_true FROM held ORDER BY t").fetchall()
    rules, old = JoinRules(120 * SECOND, True, False, True, False), read_stored_join(path)
    open_stored_join(rules, path, Layout()).close()
    assert read_stored_join(path) == old
    with closing(open_stored_join(rules, path, Layout())) as join:
        assert sum(map(len, join.waiting())) == old.stats.pending
        join.commit("new")
    with closing(open_stored_join(rules, path, Layout())) as join:
        assert join.stats == old.stats
        ((rows,),) = [[event.rows] for event in join.advance(join.now + 120 * SECOND)]
    columns = rows.ids.to_pylist(), rows.micros, rows.pred.to_pylist(), rows.truth.to_pylist()
    assert list(zip(*columns, strict=True)) == held
    assert read_stored_join(path).accumulators == []
    with pytest.raises(StateError, match="that of a monitor"):
        LabelJoin(Confusion(), path=path)


def test_stats_add_but_the_longest_delay_is_the_greater():
    total = JoinStats(matched=1, late=2, longest_delay=5) + JoinStats(late=1, longest_delay=3)
    assert total == JoinStats(matched=1, late=3, longest_delay=5)
