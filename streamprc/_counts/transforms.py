"""The same rows seen in another way. Each is a function from a state to a state."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Concatenate, ParamSpec

import numpy as np

from streamprc._counts.codecs.pairs import PairCodec, pair
from streamprc._counts.codecs.scores import POSITIVE_REMEDY, UNLABELLED, ScoreCodec
from streamprc._counts.codecs.triples import TripleCodec, untriple
from streamprc._counts.keys import OVERFLOW, Key, key_order
from streamprc._counts.order import by_position
from streamprc._counts.settings import Settings
from streamprc._counts.state import Provenance, State
from streamprc._errors import InputError
from streamprc._input.labels import Label
from streamprc._input.weights import Limbs
from streamprc._kernel.entries import EMPTY, Entries, Ints, concatenate
from streamprc._scores.counts import Deferred
from streamprc._scores.curves import Floats, require_exact
from streamprc._windows.extent import Length

P = ParamSpec("P")
Transform = Callable[Concatenate[State, P], State]


def with_order(transform: Transform[P]) -> Transform[P]:
    """A transform that changes what cells mean must change those of a snapshot's order too."""

    @wraps(transform)
    def both(state: State, /, *arguments: P.args, **keywords: P.kwargs) -> State:
        changed, order = transform(state, *arguments, **keywords), state.provenance.order
        try:
            order = order and transform(order, *arguments, **keywords)
        except InputError:  # The panes around the rows may hold labels that the rows do not.
            order = None
        return changed._replace(provenance=state.provenance._replace(order=order))

    return both


@with_order
def relabelled(
    state: State,
    labels: Mapping[Label, Label],
    pos_label: Label | None,
    key_part: Callable[[Label], Label] = lambda part: part,
) -> State:
    """Labels that are given the same name become one class."""

    def key(old: Key) -> Key:
        if isinstance(old, tuple):
            return tuple(None if part is None else key_part(part) for part in old)
        return old if old is None or old is OVERFLOW else key_part(old)

    return state._replace(
        settings=replace(state.settings, codec=replace(state.settings.codec, pos_label=pos_label)),
        labels=[None if old is None else labels.get(old, old) for old in state.labels],
        parts={key(old): entries for old, entries in state.parts.items()},
        unsure=frozenset(map(key, state.unsure)),
    )


def thresholded(state: State, threshold: object, remedy: str = POSITIVE_REMEDY) -> State:
    """A curve's rows as pairs of 0 and 1, calling every `score >= threshold` positive."""
    pairs, order = _at_threshold(state, threshold, remedy), state.provenance.order
    if order is None:
        return pairs

    def parts() -> Mapping[Key, Entries]:
        """They are far more than the sums, and only an interval needs them."""
        try:
            return _at_threshold(order, threshold, remedy).parts
        except InputError:  # The panes around the rows may hold labels that the rows do not.
            return {}

    settings = replace(order.settings, codec=pairs.settings.codec)
    later = order._replace(settings=settings, labels=pairs.labels, parts=Deferred(parts))
    return pairs._replace(provenance=state.provenance._replace(order=later))


def _at_threshold(state: State, threshold: object, remedy: str) -> State:
    codec = state.settings.codec
    assert isinstance(codec, ScoreCodec)
    hits = codec.sides_by_id(state.labels)
    labelled = {key: e.take(hits[e.cell >> 32] != UNLABELLED) for key, e in state.parts.items()}
    ranges = {key: codec.ranges(entries) for key, entries in labelled.items()}
    cut = codec.cut(threshold, np.concatenate([EMPTY.cell, *(x[0] for x in ranges.values())]))
    codec.require_positive(state.classes(), None, remedy)
    parts = {}
    for key, entries in labelled.items():
        require_exact(cut, *ranges[key])
        cells = pair(1 + hits[entries.cell >> 32], 1 + (ranges[key][0] >= cut).astype(np.int64))
        parts[key] = replace(entries, cell=cells, score=None)
    settings = replace(state.settings, codec=PairCodec())
    return state._replace(settings=settings, labels=[None, 0, 1], parts=parts)


def curve_state(
    settings: Settings,
    positive: Ints,
    scores: Floats,
    n: Ints,
    w: Limbs | None = None,
    digits: int | None = None,
) -> State:
    """A curve's snapshot, from groups of `n` rows that share a truth of 0 or 1 and a score.

    With `digits` the groups may be bins of that grid, each given by any score in it.
    """
    codec = ScoreCodec.parse(digits=digits)
    cells = codec.cells(1 + positive.astype(np.int64), np.ascontiguousarray(scores, np.float64))
    return State.of_sums(replace(settings, codec=codec), [None, 0, 1], replace(cells, n=n, w=w))


@with_order
def side(state: State, which: int) -> State:
    """A comparison's rows with the champion's predictions (0), or the challenger's (1)."""
    codec = state.settings.codec
    parts = {
        key: e.with_cells(pair(*untriple(e.cell)[:: 1 + which][:2]))
        for key, e in state.parts.items()
    }
    pairs = PairCodec(pos_label=codec.pos_label, labels=codec.labels, ignore=codec.ignore)
    return state._replace(settings=replace(state.settings, codec=pairs), parts=parts)


def champion(state: State) -> State:
    """Any other state than a comparison's is its own."""
    return side(state, 0) if isinstance(state.settings.codec, TripleCodec) else state


def narrowed(state: State, window: Length) -> State:
    """In a window that is no longer than its own. What falls outside goes when it is loaded."""
    extent = state.settings.extent
    length = extent.measure(window, "window")
    shorter = extent._replace(rows=length * bool(extent.rows), duration=length * extent.step)
    return state._replace(settings=replace(state.settings, extent=shorter))


def pooled(state: State) -> State:
    """Without segments. Row windows without `t` have no common order, so they are only summed."""
    entries = concatenate([state.parts[key] for key in sorted(state.parts, key=key_order)])
    if state.settings.segmented and state.moment.timed is False and state.settings.extent.rows:
        order = state._replace(parts={key: by_position(e) for key, e in state.parts.items()})
        sums = State.of_sums(state.settings, state.labels, entries)
        return sums._replace(provenance=Provenance(order))
    return state._replace(
        settings=state.settings.without_segments(),
        parts={None: entries},
        unsure=frozenset(),
    )
