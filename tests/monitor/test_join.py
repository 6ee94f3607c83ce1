import copy
import math
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from streamprc import (
    Confusion,
    InputError,
    LabelJoin,
    ScoreCurve,
    Segmented,
    SetConfusion,
    StateError,
    WindowError,
)
from tests.optional import pl
from tests.support import Clock, batched, fed

DAY = 86_400


def nonzero(join):
    return {name: count for name, count in asdict(join.stats).items() if count}


def test_statistics_tell_what_became_of_each_event():
    join = LabelJoin(Confusion(), "10s")
    assert math.isnan(join.stats.coverage)
    join.predict_many([1, 2, 3, 4], [1, 1, 1, 1], t=[0, 0, 0, 5])
    join.label_many([1, 2, 9], [1, 1, 1], t=[1, 1, 1])
    assert nonzero(join) == {"matched": 2, "pending": 2, "unclaimed": 1}
    join.predict(1, 0, t=2)
    join.label_many([1, 2, 2], [1, 0, 1], t=[1, 3, 2])
    join.advance(11)
    join.label(8, 1, t=1)
    assert nonzero(join) == {
        "matched": 2,
        "pending": 1,
        "expired": 1,
        "orphaned": 2,
        "duplicates": 3,
        "repeated": 1,
        "corrected": 1,
    }
    assert join.stats.coverage == 0.5
    assert join.target.counts() == (1, 1, 0, 0)


def test_a_prediction_that_arrives_too_old_is_counted_only_in_the_statistics():
    join = LabelJoin(Confusion(), "10s", default=0)
    join.advance(100)
    join.label(1, 1, t=99)
    join.predict_many([1, 2], [1, 1], t=[90, 90])
    assert (join.target.n, nonzero(join)) == (0, {"expired": 2, "too_old": 2, "unclaimed": 1})


def test_labels_do_not_move_now():
    join = LabelJoin(Confusion("1m"), "10s")
    join.predict_many([1, 2], [1, 1], t=[0, 0])
    join.label_many([1, 2], [1, 1], t=[DAY, DAY])
    assert join.target.n == 2


def test_events_without_a_time_are_stamped_by_the_targets_clock():
    clock = Clock(1000)
    join = LabelJoin(Confusion("1m", clock=clock), "10s", default=0)
    join.predict_many([1, 2], [1, 1])
    join.label_many([1, 1], [0, 1])
    clock.now += 10
    join.predict(3, 1)
    assert join.target.between(1000, 1001).counts() == (1, 1, 0, 0)


def test_the_settled_view_is_free_of_the_bias_of_pending_labels():
    """Catches are confirmed at once, and misses take five days."""
    join = LabelJoin(Confusion("14d", step="1d"), "7d")
    for day in range(14):
        join.predict_many(range(10 * day, 10 * day + 5), [1, 1, 1, 1, 0], t=[day * DAY] * 5)
        join.label_many(range(10 * day, 10 * day + 4), [1] * 4, t=[day * DAY] * 4)
        if day >= 5:
            join.label(10 * (day - 5) + 4, 1, t=day * DAY)
    assert join.target.last("1d").recall() == 1
    assert join.target.last("1d", ago="7d").recall() == 0.8


def test_a_far_time_lands_in_its_own_pane():
    t = datetime(9000, 1, 1, 0, 0, 0, 1, tzinfo=UTC)
    join = LabelJoin(Confusion(step="1us", max_ahead=None))
    join.predict(1, 1, t=t)
    join.label(1, 1)
    assert join.target.span[0] == t


def test_a_correction_keeps_a_segments_place_while_others_overflow():
    join = LabelJoin(Segmented(Confusion(), max_segments=1))
    for id_, key in enumerate("ab"):
        join.predict(id_, 1, key=key)
    join.label_many([0, 1, 0, 1], [0, 0, 1, 1])
    assert {k: m.counts().tp for k, m in join.target.items()} == {"a": 1, Segmented.OVERFLOW: 1}


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pl.Series, pa.array])
def test_columns_of_any_library(column):
    t = [datetime(2024, 1, day) for day in (1, 2)]
    join = LabelJoin(Segmented(Confusion(step="1d")))
    keys = pd.DataFrame({"country": ["DE", "FR"], "version": [1, 2]})
    join.predict_many(
        column([7, 8]), column(["a", "b"]), column([0.5, 2.0]), t=column(t), keys=keys
    )
    join.label_many(column([8, 7]), column(["a", "a"]))
    expected = batched(Segmented(Confusion(step="1d")), keys, ["a", "a"], ["a", "b"], [0.5, 2], t=t)
    assert join.target == expected


def test_float32_scores_and_indicator_matrices_count_as_they_do_in_the_target():
    scores, matrix = np.array([0.7, 0.9], np.float32), np.array([[1, 0, 1], [0, 0, 0]])
    for make, y_true, y_pred in (ScoreCurve, [1, 0], scores), (SetConfusion, matrix, 1 - matrix):
        join = LabelJoin(make())
        join.predict_many([1, 2], y_pred)
        join.label_many([1, 2], y_true)
        assert join.target == batched(make(), y_true, y_pred)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (Confusion(1000), "only the quickest labels"),
        (Confusion("1h"), "Use window='10081m' or more"),
        (Confusion("7d"), "Use window='169h' or more"),
        (Segmented(Confusion("8d", step="8d")), "Use window='16d' or more"),
        (Confusion("30d").last("9d"), "read-only"),
    ],
)
def test_a_target_that_would_count_only_quick_labels_is_refused(target, message):
    with pytest.raises(WindowError, match=message):
        LabelJoin(target, "7d")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": Confusion}, "Pass an accumulator"),
        ({"target": Confusion(labels=["a", "b"]), "default": "c"}, "default is 'c'"),
        ({"target": Confusion(), "path": 3}, "path is 3"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        LabelJoin(**arguments)


@pytest.mark.parametrize(
    ("target", "call", "message"),
    [
        (Confusion(labels=[0, 1]), lambda j: j.label(1, 2), "y_true is 2, which is not in labels"),
        (Confusion(pos_label="a"), lambda j: j.predict(1, 0), "cannot be mixed"),
        (fed(Confusion(), ("a", "a")), lambda j: j.label(1, 0), "cannot be mixed"),
        (Confusion(), lambda j: j.label_many([1, 2], ["a", 0]), r"y_true\[1\] is 0"),
        (Confusion(), lambda j: j.label(1, None), "a missing label"),
        (Confusion(), lambda j: j.predict(1, 0.7), "looks like a score"),
        (Confusion(), lambda j: j.predict(1, 1, -1), "w is -1"),
        (Confusion(), lambda j: j.predict(1, 1, key="DE"), "no segments"),
        (Confusion(), lambda j: j.predict(1.5, 1), "an id is an int or a str"),
        (Confusion(), lambda j: j.label(uuid.UUID(int=1), 1), "an id is an int or a str"),
        (Confusion(), lambda j: j.predict_many([1, None], [1, 1]), r"ids\[1\] is None"),
        (Confusion(), lambda j: j.predict_many([1, 2], [1, 1], [1]), "but w has 1"),
        (Confusion(), lambda j: j.label_many([1, 2], []), "but y_true has 0"),
        (Confusion(clock=Clock()), lambda j: j.predict(1, 1, t=DAY), "max_ahead"),
        (Confusion(clock=Clock()), lambda j: j.label(1, 1, t=DAY), "max_ahead"),
        (Confusion(clock=Clock()), lambda j: j.advance(DAY), "max_ahead"),
        (Confusion(clock=Clock()), lambda j: j.label_many([1, 2], [1, 1], t=[0, DAY]), r"t\[1\]"),
        (Confusion(), lambda j: j.advance(None), "a missing time"),
        (Segmented(Confusion()), lambda j: j.predict(1, 1, key=0.5), "key is 0.5"),
        (ScoreCurve(), lambda j: j.label(1, "fraud"), "pos_label"),
        (ScoreCurve(), lambda j: j.predict_many([1, 2], np.array([0, np.nan])), r"y_pred\[1\]"),
        (SetConfusion(labels=["a"]), lambda j: j.label(1, {"b"}), "An item of y_true is 'b'"),
        (SetConfusion(per_label=False), lambda j: j.predict(1, {b"x"}), "can store only"),
    ],
)
def test_what_the_target_would_refuse_is_refused_when_it_is_given(target, call, message):
    join, before = LabelJoin(target), target.copy()
    with pytest.raises(InputError, match=message):
        call(join)
    assert (nonzero(join), target) == ({}, before)


def test_a_label_of_another_type_than_those_held_is_refused_until_they_have_gone():
    join = LabelJoin(Confusion(), "10s")
    join.predict(1, "1", t=0)
    with pytest.raises(InputError, match="cannot be mixed"):
        join.label(1, 1, t=0)
    join.advance(10)
    join.label(2, 1, t=10)
    with pytest.raises(InputError, match="cannot be mixed"):
        LabelJoin(Confusion(), default=0).predict(1, "a")


def test_a_label_past_the_limit_of_classes_is_refused():
    classes = np.arange(100_000)
    with pytest.raises(InputError, match="100,001 classes"):
        LabelJoin(batched(Confusion(), classes, classes)).label(1, -1)


def test_a_pair_that_cannot_be_counted_does_not_block_the_others(caplog):
    join = LabelJoin(Confusion(), "10s", default=0)
    join.label(2, 1, t=0)
    join.predict(1, 1, 2**62, t=0)
    join.label(1, 1, t=0)
    join.predict_many([2, 3, 4, 5], [1, 1, 1, 0], [2**62, 2**62, 1, 1], t=[0] * 4)
    join.label_many([3, 4], [1, 1], t=[0, 0])
    assert nonzero(join) == {"matched": 2, "pending": 3, "refused": 2}
    join.advance(10)
    assert nonzero(join) == {"matched": 2, "expired": 3, "refused": 4}
    assert join.target.counts() == (2**62 + 1, 0, 0, 1)
    assert len(caplog.records) == 3
    assert "past the ceiling" in caplog.text


def test_a_correction_of_a_pair_that_was_drained_away_changes_nothing():
    join = LabelJoin(Confusion())
    join.predict(1, 1)
    join.label(1, 1)
    join.target.drain()
    join.label(1, 0)
    assert (join.target.n, join.stats.refused) == (0, 1)


def test_threads_may_share_a_join():
    join = LabelJoin(Confusion())
    calls = [join.predict, join.label] * 2
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda call: [call(id_, 1, t=0) for id_ in range(2000)], calls))
    assert nonzero(join) == {"matched": 2000, "duplicates": 4000, "repeated": 2000}
    assert join.target.n == 2000


def test_a_closed_join_can_only_be_read():
    with LabelJoin(Confusion()) as join:
        join.predict(1, 1)
    join.close()
    assert repr(join) == "<LabelJoin(<Confusion(), n=0>, wait='7d'), 0 matched, 1 pending>"
    with pytest.raises(StateError, match="is closed"):
        join.label(1, 1)
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(join)


@pytest.mark.parametrize("t", [1000, np.datetime64(1000, "s")])
def test_one_time_or_weight_stands_for_a_whole_column(t):
    with LabelJoin(Confusion(step="1m")) as join:
        join.predict_many([1, 2], [1, 0], 2.5, t=t)
        join.label_many([1, 2], [1, 1], t=t)
    assert join.target.between(960, 1020).counts() == (2.5, 0, 2.5, 0)
