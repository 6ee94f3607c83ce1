import copy

import pytest

import streamprc
from streamprc import Confusion, MergeError, ScoreCurve, Segmented, SetConfusion
from tests.support import Clock, batched, fed


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (Confusion("1h"), Confusion("2h"), "window='1h' and the other window='2h'"),
        (Confusion("1h"), Confusion("1h", step="1s"), "step='1m' and the other step='1s'"),
        (Confusion(10), Confusion(), "window=10 and the other window=None"),
        (Confusion(pos_label="a"), Confusion(pos_label="b"), "pos_label='a' .* pos_label='b'"),
        (Confusion(labels=[1, 2]), Confusion(labels=[1, 3]), r"\[1, 2\] .*\[1, 3\]"),
        (ScoreCurve(), ScoreCurve(digits=4, unlabelled=True), "unlabelled=False and"),
        (SetConfusion(), SetConfusion(per_label=False), "per_label=True .* per_label=False"),
        (Confusion(), ScoreCurve(), "a Confusion and the other a ScoreCurve"),
        (Confusion(), Segmented(Confusion()), r"Segmented\(Confusion\)"),
        (Segmented(Confusion(), 2), Segmented(Confusion(), 3), "max_segments=2 .*=3"),
    ],
)
def test_differing_settings_are_both_named(a, b, message):
    assert a != b
    with pytest.raises(MergeError, match=message):
        a.merge(b)


def test_spelling_clock_and_max_ahead_are_not_compared():
    a = Confusion("60min", labels=[1, 0], clock=Clock(), max_ahead=None)
    assert a == Confusion("1h", step="60s", labels=[False, True])


def test_rows_by_arrival_do_not_merge_but_their_snapshots_add():
    a, b = fed(Confusion(5), (1, 1)), fed(Confusion(5), (1, 0))
    for other in b, fed(Confusion(5), (1, 0, 1, 7)):
        with pytest.raises(MergeError, match=r"Pass t .* snapshot\(\)s"):
            a.merge(other)
    assert a + Confusion(5) == a
    assert (a.snapshot() + b.snapshot()).recall() == 0.5


def test_strings_and_numbers_do_not_merge():
    a = fed(Confusion(), (1, 1))
    with pytest.raises(MergeError, match="strings cannot be mixed with numbers"):
        a.merge(fed(Confusion(), ("1", "1")))
    assert a == fed(Confusion(), (1, 1))


def test_a_shard_from_the_future_cannot_empty_the_window():
    a = fed(Confusion("1h", clock=Clock(1000)), (1, 1, 1, 1000))
    with pytest.raises(MergeError, match="max_ahead='5m'"):
        a.merge(fed(Confusion("1h", max_ahead=None), (1, 0, 1, 10**6)))
    assert a.recall() == 1


def test_merging_with_itself_doubles():
    a = batched(Confusion("1h"), [1, 1], [1, 0], t=[5, 70])
    a.merge(a)
    assert a.counts() == (2, 0, 2, 0)


@pytest.mark.parametrize("shards", [[], [Confusion(), 3], [None], Confusion()])
def test_merge_needs_accumulators(shards):
    with pytest.raises(MergeError):
        streamprc.merge(shards)


def test_only_zero_adds_to_an_accumulator_and_none_is_hashable():
    for misuse in (lambda m: 1 + m), (lambda m: m + 0), hash:
        with pytest.raises(TypeError):
            misuse(Confusion())


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, Confusion.copy, lambda m: sum([m])]
)
def test_a_copy_is_independent_and_keeps_the_clock(duplicate):
    clock = Clock(100)
    original = fed(Confusion("1m", clock=clock), (1, 1))
    twin = fed(duplicate(original), (1, 0))
    assert (original.n, twin.n) == (1, 2)
    clock.now = 200
    assert twin.n == 0


@pytest.mark.parametrize(
    "other",
    [
        [(1, 1, 1, 0), (0, 1, 1, 1), (0, 1, 1, 1)],
        [(1, 1, 1, 0), (1, 0, 1, 1)],
        [(1, 1, 1, 0), (0, 1, 0.5, 1)],
        [(1, 1, 1, 1), (0, 1, 1, 0)],
        [(2, 2, 1, 0), (0, 2, 1, 1)],
    ],
)
@pytest.mark.parametrize("window", ["1m", 5])
def test_any_difference_in_the_rows_is_unequal(window, other):
    assert fed(Confusion(window), (1, 1, 1, 0), (0, 1, 1, 1)) != fed(Confusion(window), *other)


def test_equality_compares_the_span_and_ignores_late():
    a, b = (fed(Confusion("1m"), (1, 1, 1, 100)) for _ in "ab")
    a.update(0, 0, t=0)
    b.advance(100.5)
    assert a == b
    b.advance(101)
    assert a != b


def test_adding_in_place_reaches_the_views():
    m = before = fed(Confusion("1h"), (1, 1, 1, 0))
    recent = m.last("5m")
    m += fed(Confusion("1h"), (1, 0, 1, 0))
    assert m is before
    assert recent.recall() == 0.5
