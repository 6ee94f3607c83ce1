"""The sum of stored states, as one snapshot."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from streamprc._counts.core import Core
from streamprc._counts.state import State
from streamprc._counts.sums import Sum
from streamprc._errors import InputError, MergeError
from streamprc._logs.paths import fold
from streamprc._logs.values.label_types import spelled_alike
from streamprc._pipeline.saved import read_snapshot
from streamprc._pipeline.strays import ENOUGH, is_far
from streamprc._spec import Spec, as_flags, flag_of
from streamprc._summary.ladder import in_panes_of
from streamprc._summary.snapshot import Accumulators, Snapshot
from streamprc._summary.wording import counted, instant_text

# Counts that differ in one of these are of different things.
_IDENTITY = "truth", "score", "probs", "pred", "threshold", "against", "weight", "by", "bins"
_HISTORIES = "history", "traffic", "feeds", "scores series"
_RESPELLED = (
    "The states differ in the type or spelling of their labels. As in one log, all are taken as "
    "text, and the spellings of an integer are one class."
)


def added_up(paths: Sequence[str]) -> Snapshot:
    """Of the accumulators beside the counts, it keeps those that all the states have."""
    _require_distinct(paths)
    total, described_by = read_snapshot(paths[0]), paths[0]
    sums = {name: _Sum(name, state) for name, state in total.states.named().items()}
    ends = [_end_of(total, paths[0])]
    for path in paths[1:]:
        other = read_snapshot(path)
        ends.append(_end_of(other, path))
        if difference := _difference(total.spec, other.spec):
            raise MergeError(f"{path} does not fit {described_by}. {difference}")
        try:
            notes = _add_states(sums, other)
        except MergeError as error:
            raise MergeError(f"{path} does not fit {paths[0]}. {error}") from None
        if total.spec.truth is None and other.spec.truth is not None:
            total, described_by = replace(total, spec=other.spec), path
        total = _with_facts_of(total, other, [f"{path} {note}" for note in notes])
    states = Accumulators.of_named({name: x.state() for name, x in sums.items()})
    _require_no_strays(ends, states.labelled.counts)
    if len(paths) > 1:  # Each state numbers its own rows, so steps of rows do not line up.
        total = replace(total, spec=_without_steps_of_rows(total.spec))
    if sums["counts"].is_respelled:
        classes = sorted(states.labelled.counts.classes())
        total = replace(total, classes=classes, notes=[*total.notes, _RESPELLED])
    return replace(total, states=states)


def _require_distinct(paths: Sequence[str]) -> None:
    named = Counter(map(os.path.realpath, paths))
    for path in paths:
        real = os.path.realpath(path)
        if named[real] > 1 or (os.path.isfile(real) and os.path.dirname(real) in named):
            raise InputError(
                f"{path} is named twice, or its directory is too. Its rows would be counted twice."
            )


def _end_of(snapshot: Snapshot, path: str) -> tuple[int, int, str]:
    return snapshot.states.labelled.counts.moment.now, snapshot.totals.rows, path


def _require_no_strays(ends: list[tuple[int, int, str]], counts: State) -> None:
    """A state of a few rows had no others by which to doubt their times."""
    window, ahead = counts.settings.extent.duration, 0
    if not window or counts.moment.follows_clock:
        return
    everything = sum(rows for _, rows, _ in ends)
    for (end, rows, path), (before, _, _) in pairwise(sorted(ends, reverse=True)):
        ahead += rows
        if (
            0 < ahead < ENOUGH <= everything - ahead
            and end - before > window
            and is_far(end, before)
        ):
            raise MergeError(
                f"{path} has {counted(rows, 'row')} and ends at {instant_text(end, None)}, far "
                "ahead of the other states, so it would empty their window. If that time is "
                "wrong, leave it out. If it is right, merge it without the older ones."
            )


def _difference(one: Spec, other: Spec) -> str | None:
    """A state of the library, or of an older release, knows no columns and so fits any."""
    if one.truth is None or other.truth is None:
        return None
    records = one.record(), other.record()
    for name in _IDENTITY:
        first, second = (
            f"without {flag_of(name)}" if x[name] is None else f"with {as_flags(name, x[name])}"
            for x in records
        )
        if fold(first) != fold(second):
            return f"One was counted {first}, and the other {second}."
    return None


def _add_states(sums: dict[str, "_Sum"], other: Snapshot) -> list[str]:
    """Gives the notes on what had to be left out."""
    states, notes = other.states.named(), []
    if "predicted" in sums or "predicted" in states:  # Where all rows have a truth, it is absent.
        sums.setdefault("predicted", _Sum("predicted", sums["counts"].state()))
        states.setdefault("predicted", states["counts"])
    by_row = isinstance(other.spec.every, int)
    for name in list(sums):
        try:
            if by_row and (name in _HISTORIES or name.endswith(("series", "last step"))):
                del sums[name]
            else:
                sums[name].add(states[name])
        except (KeyError, MergeError):
            if name == "counts":
                raise
            del sums[name]
            if name == "settled counts":
                notes.append("has no settled rows like the others', so none are shown.")
    return notes


def _with_facts_of(total: Snapshot, other: Snapshot, notes: list[str]) -> Snapshot:
    joins = [x.join for x in (total, other) if x.join]
    kinds = {type(label) for label in (*total.classes, *other.classes)}
    return replace(
        total,
        totals=total.totals + other.totals,
        classes=sorted({*total.classes, *other.classes}) if len(kinds) < 2 else (),
        join=joins[0] + joins[1] if len(joins) > 1 else next(iter(joins), None),
        feeds=list(dict.fromkeys([*total.feeds, *other.feeds])),
        notes=list(dict.fromkeys([*total.notes, *other.notes, *notes])),
        has_only_settled=total.has_only_settled or other.has_only_settled,
    )


def _without_steps_of_rows(spec: Spec) -> Spec:
    return replace(spec, every=None) if isinstance(spec.every, int) else spec


class _Sum:
    """As one log of all the rows would, it spells their labels alike."""

    def __init__(self, name: str, first: State) -> None:
        self._is_history, self.is_respelled = name in _HISTORIES, False
        self._start(first)

    def _start(self, first: State) -> None:
        self._settings, self._labels = first.settings, first.classes()
        self._total = Sum(Core.of(first))

    def add(self, state: State) -> None:
        mine, theirs = self._settings.extent.step, state.settings.extent.step
        if self._is_history and mine != theirs and not max(mine, theirs) % min(mine, theirs):
            self._start(in_panes_of(self.state(), max(mine, theirs)))
            state = in_panes_of(state, max(mine, theirs))
        respellable = self._settings.codec.respellable and state.settings.codec.respellable
        unlike = not self._settings.fits(state.settings) or not self._labels >= state.classes()
        if respellable and unlike and (alike := spelled_alike(self.state(), state)):
            self._start(alike[0])
            state, self.is_respelled = alike[1], True
        self._labels |= state.classes()
        self._total.add(state)

    def state(self) -> State:
        return self._total.finish().state()
