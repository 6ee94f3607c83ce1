import itertools
import json
import math
import pickle

import numpy as np
import pytest

from streamprc import Confusion, InputError, Segmented
from streamprc._accumulators.base import core_of
from streamprc._counts.explaining import explain_states
from tests.incidents.samples import at, fill, history, levels, segments

NAMES = "country", "app", "os"
KEYS = list(itertools.product(["DE", "FR", "UK", "US"], ["4.0", "4.1", "4.2"], ["ios", "web"]))


def counted(recall=lambda *key: 0.9, rows=lambda *key: 1000, seed=0, keys=KEYS, w=None):
    random, by = np.random.default_rng(seed), Segmented(Confusion(), names=NAMES)
    for key in keys:
        found, false = random.binomial(rows(*key), [recall(*key), 0.05])
        count = [found, rows(*key) - found, false, rows(*key) - false]
        by.update_many([key] * 4, [1, 1, 0, 0], [1, 0, 1, 0], w, count=count)
    return by


def broken(country, app, os):
    return 0.5 if (app, os) == ("4.2", "web") else 0.9


@pytest.mark.parametrize("w", [None, [1, 3, 0.5, 1]])
@pytest.mark.parametrize("score", ["recall", "f1", "accuracy"])
def test_a_broken_slice_is_named_with_the_scores_of_its_rows(score, w):
    old, new = counted(w=w), counted(broken, seed=1, w=w)
    e = new.explain(score, against=old)
    [found] = e.slices
    assert (found.where, e.shifts, e.worse) == ({"app": "4.2", "os": "web"}, [], True)
    for by, whole, part in (old, e.before, found.before), (new, e.after, found.after):
        rows = sum(by[key].snapshot() for key in KEYS if key[1:] == ("4.2", "web"))
        assert whole == pytest.approx(getattr(by.total(), score)())
        assert part == pytest.approx(getattr(rows, score)())
    assert e.mix + e.within == pytest.approx(e.after - e.before)
    assert found.effect == pytest.approx(e.within, rel=0.2)


def test_nothing_is_named_when_nothing_changed_or_the_model_improved():
    for recall in 0.9, 0.95:
        e = counted(lambda *key, recall=recall: recall, seed=1).explain("recall", against=counted())
        assert (e.slices, e.shifts, e.worse) == ([], [], False)


def test_a_change_of_traffic_is_not_laid_on_the_model():
    def recall(country, app, os):
        return 0.4 if country == "FR" else 0.9

    old = counted(recall, lambda country, *_: 200 if country == "FR" else 1600)
    new = counted(recall, lambda country, *_: 3900 if country == "FR" else 367, seed=1)
    e = new.explain("recall", against=old)
    assert e.slices == []
    assert abs(e.within) < 0.02
    assert str(e).endswith("not the model: country=FR went from 4% to 78% of the positives.")


def test_a_fall_everywhere_is_one_slice():
    e = counted(lambda *key: 0.7, seed=1).explain("recall", against=counted())
    assert [x.where for x in e.slices] == [{}]
    assert str(e) == "Recall fell from 0.90 to 0.70. The model got worse everywhere."


def test_two_causes_are_both_named_the_clearer_first():
    def recall(country, app, os):
        return 0.4 if country == "UK" else 0.7 if (country, os) == ("DE", "ios") else 0.9

    e = counted(recall, seed=1).explain("recall", against=counted())
    assert [x.where for x in e.slices] == [{"country": "UK"}, {"country": "DE", "os": "ios"}]


def test_a_cause_that_harms_its_rows_unevenly_is_named_whole():
    def recall(country, app, os):
        return 0.9 if app != "4.2" else 0.2 if os == "ios" else 0.7

    e = counted(recall, seed=1).explain("recall", against=counted())
    assert [x.where for x in e.slices] == [{"app": "4.2"}]


def test_a_new_version_that_is_worse_is_named():
    old = counted(keys=[key for key in KEYS if key[1] != "4.2"])
    e = counted(lambda _, app, os: 0.6 if app == "4.2" else 0.9).explain("recall", against=old)
    assert "in app=4.2, which is new, at 0.60" in str(e)
    assert json.loads(json.dumps(e.to_dict(), allow_nan=False))["slices"][0]["before"] is None
    assert b"_scores" not in pickle.dumps(e)
    assert str(pickle.loads(pickle.dumps(e))) == str(e)


def test_against_may_hold_the_same_rows():
    by = segments({"a": levels((0.9, 100)), "b": levels((0.9, 100))}, names=["app"])
    fill(by, levels((0.5, 100)), [0] * 90 + [200] * 10, "new")
    for against in by, by.last("20h"), by.last("50h", ago="5h"):
        e = by.last("10h").explain("recall", against=against)
        assert e.before == pytest.approx(against.total().recall())
        assert [x.where for x in e.slices] == [{"app": "new"}]
    same = by.explain("recall", against=by)
    assert (same.slices, same.mix, same.within) == ([], 0, 0)


def test_views_of_row_windows_and_snapshots_are_explained():
    by = Segmented(Confusion(2000))
    by.update_many(["a"] * 2000, [1] * 2000, ([1] * 9 + [0]) * 200)
    by.update_many(["b"] * 2000, [1] * 2000, ([1] * 9 + [0]) * 150 + [1, 0] * 250)
    for against in by, by.last(1000, ago=500):
        assert by.last(500).explain("recall", against=against).slices[0].where == {"key": "b"}
    by = segments({("a", 1): levels((0.9, 40)), ("b", 1): levels((0.9, 30), (0.5, 10))})
    e = by.between(at(30), at(40)).explain("recall", against=by.between(at(0), at(30)))
    assert e.slices[0].where == {"key[0]": "b"}


def test_without_parts_bursts_are_allowed_for():
    def is_worse(seed, recall):
        rates = np.random.default_rng(seed).normal([[0.8], [recall]], 0.05, (2, 24))
        old, new = (core_of(history(x, 5000, seed=seed)).state() for x in rates)
        return explain_states(new, old, "recall").worse

    assert sum(is_worse(seed, 0.8) for seed in range(30)) <= 2
    assert all(is_worse(seed, 0.7) for seed in range(5))


def test_a_side_without_rows_cannot_be_compared():
    empty = Segmented(Confusion(), names=NAMES)
    e = counted().explain("recall", against=empty)
    assert math.isnan(e.before)
    assert str(e) == "Recall cannot be compared: the earlier rows hold no positives."
    assert not empty.explain("accuracy", against=empty).worse


def test_what_cannot_be_compared_is_refused():
    by = counted()
    with pytest.raises(InputError, match="Pass a Segmented"):
        by.explain("recall", against=by.total())
    with pytest.raises(InputError, match="same names"):
        by.explain("recall", against=Segmented(Confusion(), names=["os"]))
    with pytest.raises(InputError, match="Pass one of"):
        by.explain("flag_rate", against=by)


def test_a_change_within_chance_is_hedged_in_either_direction():
    one, other = counted(seed=1), counted(seed=2)
    for why in one.explain("recall", against=other), other.explain("recall", against=one):
        assert (why.worse, why.better) == (False, False)
        assert str(why).endswith("which may be chance.")
    mended = one.explain("recall", against=counted(broken))
    assert (mended.worse, mended.better) == (False, True)
    assert str(mended).startswith("Recall rose")


def of_prevalence(prevalence, seed, recall=0.8, false_alarms=0.05):
    random, by = np.random.default_rng(seed), Segmented(Confusion(), names=["k"])
    keys = random.integers(0, 4, 20_000)
    truth = random.random(len(keys)) < prevalence
    chances = np.where(truth, recall, np.broadcast_to(false_alarms, 4)[keys])
    by.update_many(keys, truth, random.random(len(keys)) < chances)
    return by


@pytest.mark.parametrize("score", ["precision", "f1"])
@pytest.mark.parametrize("seed", range(3))
def test_fewer_positives_are_a_change_in_the_traffic(score, seed):
    e = of_prevalence(0.05, seed).explain(score, against=of_prevalence(0.2, seed + 10))
    assert (e.worse, e.slices) == (True, [])
    assert e.prevalence == pytest.approx((0.2, 0.05), abs=0.01)
    assert e.within == pytest.approx(0, abs=0.04)
    assert "The traffic changed: the positives went from" in str(e)


def test_more_false_alarms_are_named_beside_fewer_positives():
    new = of_prevalence(0.1, 0, false_alarms=[0.05, 0.05, 0.2, 0.05])
    e = new.explain("precision", against=of_prevalence(0.2, 1))
    assert [x.where for x in e.slices] == [{"k": 2}]
    assert e.mix == pytest.approx(0.08 / 0.125 - 0.8, abs=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_more_false_alarms_everywhere_beside_fewer_positives_name_no_slice(seed):
    new = of_prevalence(0.05, seed, false_alarms=0.07)
    e = new.explain("precision", against=of_prevalence(0.2, seed + 10))
    assert [x.where for x in e.slices] == [{}]


@pytest.mark.filterwarnings("error")
def test_positives_that_come_for_the_first_time_are_no_change_of_their_share():
    e = of_prevalence(0.2, 0).explain("precision", against=of_prevalence(0, 1))
    assert (e.before, e.prevalence) == (0, None)


def test_in_a_log_of_flagged_rows_alone_the_model_is_blamed():
    old, new = (of_prevalence(x, 0, recall=1, false_alarms=1) for x in (0.8, 0.5))
    e = new.explain("precision", against=old)
    assert (e.prevalence, [x.where for x in e.slices]) == (None, [{}])


@pytest.mark.parametrize("seed", range(5))
def test_a_key_that_the_other_side_pooled_is_not_taken_for_new(seed):
    random = np.random.default_rng(seed)
    recalls, sides = random.beta(4, 1, 200), []
    for _ in range(2):
        keys, by = random.integers(0, 200, 10_000), Segmented(Confusion(), 50)
        by.update_many(keys, [1] * len(keys), random.random(len(keys)) < recalls[keys])
        sides.append(by)
    assert sides[0].explain("recall", against=sides[1]).slices == []


def test_misses_that_have_come_to_weigh_far_more_are_worse_and_one_heavy_miss_is_not():
    assert counted(seed=1, w=[1, 20, 1, 1]).explain("recall", against=counted()).worse
    new = counted(seed=1)
    new.update(KEYS[0], 1, 0, 1e9)
    assert not new.explain("recall", against=counted()).worse


def test_misses_of_no_weight_make_nothing_worse():
    new = counted(seed=1)
    new.update_many(KEYS, [1] * len(KEYS), [0] * len(KEYS), 0.0, count=[500] * len(KEYS))
    e = new.explain("recall", against=counted())
    assert (e.worse, e.slices) == (False, [])


def test_a_key_of_one_part_is_the_same_with_a_name_and_without():
    old, new = Segmented(Confusion()), Segmented(Confusion(), names=["k"])
    old.update_many([("a",), ("a",), ("b",), ("b",)], [1] * 4, [1, 0] * 2, count=[900, 100] * 2)
    new.update_many(list("aabb"), [1] * 4, [1, 0] * 2, count=[900, 100, 500, 500])
    [found] = new.explain("recall", against=old).slices
    assert (found.where, found.before, found.after) == ({"k": "b"}, 0.9, 0.5)
