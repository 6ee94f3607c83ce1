import copy
import math
from datetime import UTC, datetime

import pytest

from streamprc import Confusion, WindowError
from tests.support import batched, close, fed


def minutes(m, *times):
    return batched(m, [1] * len(times), [1] * len(times), t=[60 * t for t in times])


def counted(series):
    return [(start.timestamp() / 60, step.n) for start, step in series]


def test_a_view_is_live_and_a_snapshot_is_not():
    m = minutes(Confusion("1h", pos_label=1), 0, 8)
    view = m.last("5m")
    detached = [
        view.snapshot(),
        view.copy(),
        copy.deepcopy(view),
        view + Confusion(pos_label=1),
        sum([view]),
    ]
    assert all(snapshot == view for snapshot in detached)
    minutes(m, 9)
    assert (view.n, {snapshot.n for snapshot in detached}) == (2, {1})
    assert (type(view), detached[0].span) == (Confusion, None)
    assert [end.timestamp() for end in view.span] == [300, 600]
    m.reset()
    assert minutes(m, 0).n == view.n == 1


def test_a_view_of_a_view():
    m = minutes(Confusion("1h"), 10, 20, 21, 30)
    view = m.last("20m", ago="5m")
    assert view.last("6m").n == 2
    assert view.last("5m", ago="15m") == m.between(360, 660)
    assert counted(view.series("10m")) == [(10, 1)]
    for past in (lambda: view.last("21m")), (lambda: view.between(600, 1800)):
        with pytest.raises(WindowError, match="past the window"):
            past()


@pytest.mark.parametrize(
    "change",
    [
        lambda v: v.update(1, 1),
        lambda v: v.update_many([1], [1]),
        lambda v: v.revert(1, 1),
        lambda v: v.merge(Confusion()),
        lambda v: v.advance(5),
        lambda v: v.reset(),
        lambda v: v.drain(),
    ],
)
def test_a_view_is_read_only(change):
    m = fed(Confusion(5), (1, 1))
    with pytest.raises(WindowError, match="read-only"):
        change(m.last(2))
    assert m.n == 1


@pytest.mark.parametrize(
    ("window", "ask", "message"),
    [
        (None, lambda m: m.last(100), "window=100"),
        ("1h", lambda m: m.last(100), "window=100"),
        (100, lambda m: m.last("5m"), "window='5m'"),
        (100, lambda m: m.last(101), "window=101"),
        (100, lambda m: m.last(60, ago=50), "window=110"),
        (100, lambda m: m.last(0), "from 1"),
        (100, lambda m: m.last(5, ago=-1), "from 1"),
        ("1h", lambda m: m.last("90s"), "step='30s'"),
        ("1h", lambda m: m.last("5m", ago="1s"), "step='1s'"),
        ("1h", lambda m: m.last("1h", ago="7d"), "window='169h'"),
        ("1h", lambda m: m.between(7170, 7200), "step='30s'"),
        ("1h", lambda m: m.between(0, 7200), "past the window"),
        ("1h", lambda m: m.between(7200, 7140), "after end"),
        (100, lambda m: m.between(0, 60), "needs panes"),
        ("1h", lambda m: m.series("90s"), "step='30s'"),
        ("1h", lambda m: m.series("1m", window="2h"), "window='2h'"),
        (None, lambda m: m.series("1d"), "step='1d'"),
    ],
)
def test_what_cannot_be_exact_is_refused_with_the_setting_to_use(window, ask, message):
    with pytest.raises(WindowError, match=message):
        ask(minutes(Confusion(window), 120))


def test_a_history_answers_for_any_time():
    m = minutes(Confusion(step="1m"), 10, 11, 500)
    assert [
        m.between(*bounds).n for bounds in ((-6000, 660), (600, 6 * 10**6), (60_000, 66_000))
    ] == [1, 3, 0]
    assert Confusion(step="1m").between(0, 60).n == 0


def test_a_series_keeps_empty_steps_and_drops_those_that_reach_past_the_window():
    times = 2, 4, 11, 12
    assert counted(minutes(Confusion(step="1m"), *times).series("5m")) == [(0, 2), (5, 0), (10, 2)]
    assert counted(minutes(Confusion("10m", step="1m"), *times).series("5m")) == [(5, 0), (10, 2)]
    rolled = minutes(Confusion(step="1m"), *times).series("5m", window="15m")
    assert counted(rolled) == [(0, 2), (5, 2), (10, 4)]
    assert counted(minutes(Confusion("15m", step="1m"), *times).series("5m", window="10m")) == [
        (5, 2),
        (10, 2),
    ]
    assert len(Confusion("1h").series("1m")) == len(Confusion(9).series(3)) == 0


def test_a_rolling_series_of_rows_ends_with_the_last_row():
    m = batched(Confusion(7), range(11), range(11))
    assert [(i, step.classes) for i, step in m.series(3, window=4)] == [
        (6, [5, 6, 7, 8]),
        (9, [7, 8, 9, 10]),
    ]
    young = batched(Confusion(70), range(4), range(4))
    assert [step.classes for _, step in young.series(3, window=4)] == [[0, 1, 2], [0, 1, 2, 3]]


def test_a_series_is_a_detached_sequence():
    m = minutes(Confusion(step="1m"), 0, 1, 1, 2, 2, 2)
    series = m.series("1m", window="2m")
    m.reset()
    assert [step.n for _, step in series] == [1, 3, 5]
    assert series[::-1] == [series[-1], series[1], series[0]] == list(reversed(series))
    with pytest.raises(IndexError):
        series[3]


def test_a_series_as_a_frame():
    m = batched(Confusion(step="1d"), [1, 1, 0], [1, 0, 0], t=[0, 1, 2 * 86_400])
    frame = m.series("1d").to_pandas()
    assert (list(frame), frame.index[1]) == (
        ["n", "precision", "recall", "f1"],
        datetime(1970, 1, 2, tzinfo=UTC),
    )
    assert (list(frame.n), list(frame.recall)) == ([2, 0, 1], close([0.5, math.nan, math.nan]))
    assert m.series("1d").to_pandas(average="micro").f1.iloc[2] == 1
