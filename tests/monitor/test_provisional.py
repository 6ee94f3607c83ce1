import pytest
from prometheus_client import CollectorRegistry

from streamprc import Comparison, Confusion, InputError, LabelJoin, ScoreCurve, Segmented
from streamprc.integrations.prometheus import Collector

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
