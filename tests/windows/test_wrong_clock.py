"""A clock that is wrong for a while must not stop the counting for good."""

import time

import pytest

from streamprc import Confusion, LabelJoin, Publisher, Segmented, dumps, gather, loads
from tests.support import Clock

START, DAY = 1_700_000_000, 86_400
FEEDS = {
    "row": lambda m, clock: m.update(1, 1),
    "row with t": lambda m, clock: m.update(1, 1, t=clock()),
    "batch": lambda m, clock: m.update_many([1], [1]),
    "batch with t": lambda m, clock: m.update_many([1], [1], t=[clock()]),
}
feeds = pytest.mark.parametrize("feed", FEEDS.values(), ids=FEEDS)


@pytest.mark.parametrize("read", [lambda m: m.f1(), lambda m: m.last("5m").n])
def test_counting_resumes_after_one_read_during_a_jump(read):
    m = Confusion("1h", clock=(clock := Clock(START)))
    m.update(1, 0)
    clock.now += DAY
    read(m)
    clock.now -= DAY
    with pytest.warns(UserWarning, match="Rows that expired while it was ahead are lost"):
        read(m)
    m.update(1, 1)
    assert (m.n, m.late, m.last("1m").recall()) == (1, 0, 1)
    assert m.span[1].timestamp() - START <= 60


@feeds
def test_rows_from_a_time_ahead_are_moved_back_and_expire_in_turn(feed):
    m = Confusion("1h", clock=(clock := Clock(START + DAY)))
    feed(m, clock)
    clock.now = START
    feed(m, clock)
    assert (m.n, m.late) == (2, 0)
    clock.now += 60
    with pytest.warns(UserWarning, match="moved back"):
        feed(m, clock)
    assert (m.n, m.last("1m").n) == (3, 3)
    clock.now += 3700
    feed(m, clock)
    assert (m.n, m.late) == (1, 0)


@feeds
def test_a_moment_of_a_slow_clock_costs_nothing(feed):
    m = Confusion("1h", clock=(clock := Clock(START)))
    for clock.now in START, START - DAY, START + 60, START - DAY + 600, START + 120:
        feed(m, clock)
    assert (m.n, m.late) == (5, 0)


def test_stored_segments_from_ahead_recover_too():
    by = Segmented(Confusion("1h", clock=(clock := Clock(4e9))))
    by.update("DE", 1, 1)
    clock.now += DAY
    assert not by.n
    loaded = loads(dumps(by))
    loaded.update("DE", 1, 1)
    assert (loaded["DE"].n, loaded.late) == (1, 0)


def test_a_join_recovers_and_keeps_what_waits():
    clock = Clock(START + 400 * DAY)
    with LabelJoin(Confusion("1d", clock=clock), "1h") as join:
        join.predict("ahead", 1)
        join.label("ahead", 0)
        clock.now = START
        join.predict("in doubt", 1)
        clock.now += 60
        with pytest.warns(UserWarning, match="moved back"):
            join.predict("after", 1)
        join.label_many(["ahead", "in doubt", "after"], [1, 1, 1])
        assert (join.target.counts().tp, join.target.n, join.stats.refused) == (3, 3, 0)
        join.advance(clock())
        clock.now += 2 * DAY
        join.predict("much later", 1)
        assert (join.target.n, join.stats.pending) == (0, 1)


def test_one_fast_worker_neither_hides_nor_expires_the_fleet(tmp_path):
    for number, skew in enumerate([0, 0, DAY]):
        m = Confusion("1h", clock=lambda skew=skew: time.time() + skew)
        m.update(1, 1)
        Publisher(m, tmp_path, name=f"w{number}").close()
    with pytest.warns(UserWarning, match="w2.json.gz.* ahead of this clock"):
        assert gather(tmp_path).n == 3
