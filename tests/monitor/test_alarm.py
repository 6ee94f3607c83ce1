import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamprc import Alarm, InputError, StateError
from streamprc._monitor.burstiness import Burstiness
from tests.bursts import bursty_hits, wandering_hits

CLASSES = st.sampled_from(["a", "b"])
ROWS = st.lists(st.tuples(CLASSES, CLASSES | st.none()), min_size=10, max_size=60)


def rows_to_fire(alarm, recall, rng):
    rows = 0
    while True:
        for found in (rng.random(256) < recall).tolist():
            rows += 1
            if alarm.update(1, found):
                return rows


def first_firing(errors, floor, run_length):
    """By the definition: the likelihood ratio, summed over every row where a fall might start.

    Each row counts as the part of an independent one that it was worth when it came.
    """
    bursts, parts = Burstiness(), []
    for end in range(1, len(errors) + 1):
        parts.append(1 / bursts.factor)
        if end % 4 == 0:
            bursts.add_block(sum(errors[end - 4 : end]))
        total = 0
        for k in 1.5, 2.5, 6:
            logs = np.log(k ** np.array(errors[:end], float) / (floor + k * (1 - floor))) * parts
            total += np.exp(logs[::-1].cumsum()[::-1]) @ parts
        if total / 3 >= run_length:
            return end
    return None


@pytest.mark.parametrize(
    ("score", "counts"),
    [
        ("recall", lambda y_true, _: y_true == "a"),
        ("precision", lambda _, y_pred: y_pred == "a"),
        ("accuracy", lambda *_: True),
    ],
)
@given(rows=ROWS, cut=st.integers(0, 60))
def test_it_fires_at_the_row_that_the_definition_gives(score, counts, rows, cut):
    counted = [index for index, row in enumerate(rows) if counts(*row)]
    nth = first_firing([rows[i][0] != rows[i][1] for i in counted], 0.75, 2)
    expected = [nth is not None and i >= counted[nth - 1] for i in range(len(rows))]
    alarm, batched = Alarm(score, 0.75, 2, "a"), Alarm(score, 0.75, 2, "a")
    assert [alarm.update(*row) for row in rows] == expected
    for part in rows[:cut], rows[cut:]:
        fired = batched.update_many(*(pd.Series([row[i] for row in part]) for i in (0, 1)))
    assert fired is expected[-1]
    assert batched.__getstate__() == alarm.__getstate__()


@pytest.mark.parametrize("floor", [0.3, 0.8, 0.99])
def test_at_the_floor_false_alarms_are_as_rare_as_promised_and_not_far_rarer(floor):
    rng = np.random.default_rng(0)
    runs = [rows_to_fire(Alarm("recall", floor, 200), floor, rng) for _ in range(100)]
    assert 200 <= np.mean(runs) <= 1000


def test_a_fall_from_the_floor_is_found_within_120_positives():
    rng, delays = np.random.default_rng(0), []
    for _ in range(400):
        alarm = Alarm("recall", 0.8)
        if not alarm.update_many(np.ones(1000, bool), rng.random(1000) < 0.8):
            delays.append(rows_to_fire(alarm, 0.6, rng))
    assert len(delays) >= 398
    assert np.median(delays) <= 120


@pytest.mark.parametrize("burst", [5, 20])
def test_bursts_seldom_set_it_off_but_a_fall_among_them_does(burst):
    rng, false_alarms, positives = np.random.default_rng(0), 0, np.ones(5000, bool)
    for _ in range(40):
        alarm = Alarm("recall", 0.8)
        false_alarms += alarm.update_many(positives, bursty_hits(rng, 5000, 0.8, burst))
        assert alarm.update_many(positives, bursty_hits(rng, 5000, 0.5, burst))
    assert false_alarms <= 4


def test_a_rate_that_wanders_seldom_sets_it_off_but_a_fall_of_it_does():
    rng, false_alarms, positives = np.random.default_rng(0), 0, np.ones(4000, bool)
    for _ in range(150):
        alarm = Alarm("recall", 0.8)
        false_alarms += alarm.update_many(positives, wandering_hits(rng, 4000))
        assert alarm.update_many(positives, wandering_hits(rng, 4000, 0.5))
    assert false_alarms <= 28


def test_traffic_that_turns_bursty_after_a_long_calm_is_seen_to():
    rng, bursts = np.random.default_rng(0), Burstiness()
    for hits, least, most in (rng.random(200_000) < 0.8, 1, 1.6), (bursty_hits(rng, 9000), 5, 15):
        for mistakes in (4 - hits.reshape(-1, 4).sum(1)).tolist():
            bursts.add_block(mistakes)
        assert least <= bursts.factor <= most


def test_a_model_that_is_broken_from_the_start_is_found_within_100_rows():
    assert Alarm("recall", 0.8).update_many([1] * 100, [0] * 100)


def test_it_stays_fired_until_it_is_reset():
    alarm = Alarm("accuracy", 0.9)
    assert alarm.update_many(["a"] * 5000, ["b"] * 5000)
    assert alarm.update_many(["a"] * 5000, ["a"] * 5000)
    assert repr(alarm) == "<Alarm('accuracy', floor=0.9, run_length=1_000_000), fired>"
    alarm.reset()
    assert not alarm.fired
    assert not alarm.update(1, 0)


def test_a_pickled_alarm_goes_on_as_the_original_does():
    alarm = Alarm("recall", 0.8, pos_label="fraud")
    alarm.update_many(
        ["fraud"] * 403, bursty_hits(np.random.default_rng(0), 403).choose(["ok", "fraud"])
    )
    twin = pickle.loads(pickle.dumps(alarm))
    fired = [[a.update("fraud", "ok") for _ in range(900)] for a in (alarm, twin)]
    assert fired[0] == fired[1] != [False] * 900
    assert twin.__getstate__() == alarm.__getstate__()
    with pytest.raises(StateError, match="Upgrade"):
        twin.__setstate__({"version": 3})


def test_threads_lose_no_rows():
    # With a floor this high, even a right answer adds to the evidence.
    shared, alone = (Alarm("recall", 0.999999, 10**18) for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: [shared.update(1, 1) for _ in range(10_000)], range(4)))
    alone.update_many([1] * 40_000, [1] * 40_000)
    assert shared.__getstate__() == alone.__getstate__()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("f1", 0.8), "score is 'f1'"),
        (("recall", 80), "floor is 80"),
        (("recall", 1), "floor is 1"),
        (("recall", "0.8"), "floor is '0.8'"),
        (("recall", 0.8, 0.05), "run_length is 0.05"),
        (("recall", 0.8, float("nan")), "run_length is nan"),
        (("recall", 0.8, 100, 0.5), "pos_label is 0.5"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Alarm(*arguments)


@pytest.mark.parametrize(
    ("arguments", "y_true", "y_pred", "message"),
    [
        (("recall", 0.8), [1, 2], [0, 0], r"y_true\[1\] is 2.*pos_label="),
        (("recall", 0.8), ["a"], ["a"], "pos_label="),
        (("recall", 0.8, 100, "a"), ["a", "a"], ["b", 1], "cannot be mixed"),
        (("accuracy", 0.8), [1], ["1"], "cannot be mixed"),
        (("accuracy", 0.8), [1, None], [0, 0], "a missing label"),
        (("accuracy", 0.8), [1, 1], [0, 0.7], "looks like a score"),
    ],
)
def test_bad_rows_are_refused_and_change_nothing(arguments, y_true, y_pred, message):
    alarm = Alarm(*arguments)
    with pytest.raises(InputError, match=message):
        alarm.update_many(y_true, y_pred)
    with pytest.raises(InputError):
        alarm.update(y_true[-1], y_pred[-1])
    assert alarm.__getstate__() == Alarm(*arguments).__getstate__()


def test_a_mistyped_positive_label_warns_once():
    alarm = Alarm("recall", 0.8, pos_label="Fraud")
    with pytest.warns(UserWarning, match="never fire"):
        alarm.update("fraud", "ok")
    assert not alarm.update("fraud", "other")
