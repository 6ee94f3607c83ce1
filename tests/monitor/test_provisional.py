import pickle
import tempfile
import time

import pytest
from prometheus_client import CollectorRegistry

from streamprc import (
    Comparison,
    Confusion,
    InputError,
    LabelJoin,
    Publisher,
    ScoreCurve,
    Segmented,
    StateError,
    WindowError,
    dumps,
    gather,
    loads,
    save,
)
from streamprc.integrations.prometheus import Collector
from tests.storage.records import opened, sealed

DAY = 86_400


def waiting(target, prediction=1, key=None, **more):
    """Ten days of labelled rows, and one row of the last day that has no label yet."""
    join = LabelJoin(target, "3d", **more)
    for day in range(10):
        join.predict(day, prediction, t=day * DAY, key=key)
        join.label(day, 1, t=day * DAY)
    join.predict("open", prediction, t=9 * DAY, key=key)
    return join


def refused():
    return pytest.raises(InputError, match="provisional")


def test_all_that_holds_rows_within_the_wait_has_no_interval():
    m = Confusion("30d", step="1d")
    earlier_view = m.last("5d")
    waiting(m)
    for part in (
        m,
        earlier_view,
        m.last("1d", ago="2d"),
        m.snapshot(),
        m.copy(),
        m.last("2d").copy(),
        m.between(0, 8 * DAY),
        m.series("1d")[-3][1],
        m + Confusion("30d", step="1d"),
        Confusion() + m.snapshot(),
    ):
        with refused():
            part.interval("recall")


def test_rows_whose_wait_is_over_keep_their_interval():
    join = waiting(m := Confusion("30d", step="1d"), settled=Confusion())
    for part in (
        join.settled,
        m.last("4d", ago="3d"),
        m.copy().last("4d", ago="3d"),
        m.between(0, 7 * DAY),
        m.series("1d")[-4][1],
    ):
        assert part.interval("recall") == Confusion.from_counts(tp=part.n).interval("recall")


def test_the_last_label_brings_the_interval_back_but_not_to_a_copy_that_lacks_it():
    join = waiting(Confusion())
    copy = join.target.copy()
    join.label("open", 1, t=9 * DAY)
    assert join.target.interval("recall") == Confusion.from_counts(tp=11).interval("recall")
    with refused():
        copy.interval("recall")


def test_a_copy_has_an_interval_once_the_provisional_rows_have_left_it():
    copy = waiting(Confusion("5d", step="1d")).target.copy()
    copy.update(1, 1, t=14 * DAY)
    assert copy.interval("recall") == Confusion.from_counts(tp=1).interval("recall")


def test_segments_comparisons_and_thresholds_are_refused_alike():
    by = waiting(Segmented(Confusion("30d")), key="a").target
    both, curve = waiting(Comparison(), (1, 0)).target, waiting(ScoreCurve(), 0.9).target
    for read in (
        lambda: by["a"].interval("recall"),
        lambda: by.total().interval("recall"),
        lambda: by.last("1d")["a"].interval("recall"),
        lambda: by.below("recall", 0.5),
        lambda: both.difference("recall"),
        lambda: both.champion.interval("recall"),
        lambda: curve.at(0.5).interval("recall"),
        lambda: curve.precision_at_recall(0.5, level=0.95),
    ):
        with refused():
            read()
    assert by.worst("recall") == [("a", 1)]


def test_a_resumed_join_is_still_provisional(tmp_path):
    waiting(Confusion(), path=tmp_path / "db").close()
    with LabelJoin(Confusion(), "3d", path=tmp_path / "db") as join, refused():
        join.target.interval("recall")


def test_a_target_that_is_exported_without_its_join_has_no_bounds():
    registry = CollectorRegistry()
    registry.register(Collector(waiting(Confusion("30d")).target, windows=[("1d", "3d")]))
    bounds = [x for family in registry.collect() for x in family.samples if "_lower" in x.name]
    assert {sample.labels.get("ago") for sample in bounds} == {"3d"}


def reloaded(m):
    return loads(dumps(m))


def unpickled(m):
    return pickle.loads(pickle.dumps(m))


def gathered(m):
    with tempfile.TemporaryDirectory() as directory, Publisher(m, directory):
        return gather(directory)


@pytest.mark.parametrize("stored", [reloaded, unpickled, gathered])
def test_stored_rows_stay_provisional_and_those_whose_wait_is_over_do_not(stored):
    m = waiting(Confusion("30d", step="1d")).target
    by = waiting(Segmented(Confusion(step="1d")), key="a").target
    for part in stored(m), stored(m.snapshot()), stored(by)["a"], stored(m).between(0, 8 * DAY):
        with refused():
            part.interval("recall")
    with pytest.raises(WindowError, match="provisional"):
        stored(by).explain("recall", against=by.last("2d", ago="5d"))
    final = stored(m).between(0, 7 * DAY)
    assert final.interval("recall") == Confusion.from_counts(tp=7).interval("recall")


def test_quick_labels_are_no_incident_in_a_stored_target():
    join = LabelJoin(Confusion(step="1d"), "3d")
    for day in range(30):
        ids = range(100 * day, 100 * day + 100)
        join.predict_many(ids, [0] * 10 + [1] * 90, t=[day * DAY] * 100)
        known = ids if day < 27 else ids[:10]  # Complaints of misses come first.
        join.label_many(known, [1] * len(known), t=[day * DAY] * len(known))
    assert reloaded(join.target).incidents("recall") == []
    unmarked = {name: x for name, x in opened(join.target).items() if name != "provisional"}
    assert loads(sealed(unmarked)).incidents("recall")


def test_the_rows_of_a_fast_clock_stay_provisional_when_they_are_moved_back(tmp_path):
    join = LabelJoin(Confusion("30d", step="1d", clock=lambda: time.time() + 9 * DAY), "1d")
    join.predict_many([1, 2], [1, 0])
    join.label(1, 1)
    save(join.target, tmp_path / "fast")
    with pytest.warns(match="moved back"):
        total = gather(tmp_path)
    with refused():
        total.interval("recall")


def test_only_provisional_rows_need_version_3():
    join = waiting(Confusion("5d", step="1d"))
    record, later = opened(join.target), reloaded(join.target)
    assert (record["version"], record["provisional"]) == (3, [7, 9])
    later.advance(14 * DAY)
    join.label("open", 1, t=9 * DAY)
    assert [opened(m)["version"] for m in (later, join.target)] == [1, 1]


@pytest.mark.parametrize("value", [None, False, 1, [], [1], [2, 1], [1, "2"], [0, 2**70]])
def test_impossible_provisional_panes_are_refused(value):
    record = opened(waiting(Confusion("30d")).target)
    with pytest.raises(StateError, match="provisional"):
        loads(sealed(record | {"provisional": value}))
