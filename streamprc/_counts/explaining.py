"""How the rows of one core, or one state, differ from those of another."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamprc._counts.core import Core
from streamprc._counts.keys import OVERFLOW, Key, key_order, key_parts
from streamprc._counts.outcomes import Outcome, positive_class
from streamprc._counts.state import State
from streamprc._counts.views import CoreView
from streamprc._errors import InputError, WindowError, quote
from streamprc._input.labels import Label, require_same_kind
from streamprc._kernel.entries import Entries, Ints, concatenate
from streamprc._scores.deviance import Floats
from streamprc._scores.explanations.explain import Side, explain, noise_of, weight_effect
from streamprc._scores.explanations.sums import Noise
from streamprc._scores.findings import Explanation
from streamprc._scores.mistakes import EXPLAINED, require_score
from streamprc._windows.timekeeper import Moment

_STEPS_IN_A_ROW_WINDOW = 20


class _Rows(NamedTuple):
    """A state's entries in one piece."""

    state: State
    entries: Entries
    owners: Ints  # for each entry, the index of its key in the state

    @classmethod
    def of(cls, state: State) -> "_Rows":
        parts = [part.heads() for part in state.parts.values()]
        owners = np.arange(len(parts)).repeat([len(part) for part in parts])
        return cls(state, concatenate(parts), owners)

    def classes(self) -> set[Label]:
        return self.state._replace(parts={None: self.entries}).classes()

    def leaves(self, numbers: Mapping[Key, int]) -> Ints:
        found = [numbers[key if key in numbers else OVERFLOW] for key in self.state.parts]
        return np.array(found, np.int64)[self.owners]

    def ages(self) -> Ints:
        """In row windows: how many of its key's rows came after each."""
        return np.asarray(
            self.owners.searchsorted(self.owners, "right") - 1 - np.arange(len(self.owners))
        )

    def weight_effect(self, outcome: Outcome) -> float:
        if self.entries.w is None:
            return 0
        size = len(self.entries)
        return weight_effect(outcome.sum(self.entries, self.state.labels, np.arange(size), size))

    def by_step(self, outcome: Outcome) -> tuple[Floats, Floats]:
        """The total's mistakes and rows in order, as far as that is known."""
        if order := self.state.provenance.order:  # A snapshot remembers it.
            return _Rows.of(order).by_step(outcome)
        if self.state.settings.extent.rows and self.entries.t is None:
            steps = self.ages() * _STEPS_IN_A_ROW_WINDOW // np.bincount(self.owners)[self.owners]
        elif self.entries.t is None:
            return np.zeros(0), np.zeros(0)
        else:
            steps = np.unique(self.entries.times(), return_inverse=True)[1]
        side = outcome.sum(self.entries, self.state.labels, steps, int(steps.max(initial=0)) + 1)
        return side.mistakes, side.rows


def explain_cores(core: Core, against: Core, score: str, pos_label: object) -> Explanation:
    require_score(score, EXPLAINED)
    for each in core, against:
        positive_class(each.settings, "accuracy", (), None)
    if core.time is not against.time:
        return explain_states(_ordered(core), _ordered(against), score, pos_label)
    with core.lock:  # Two views of one window are read at one moment.
        after, before = _ordered(core), _ordered(against)
        mine, theirs = core.subwindow(), against.subwindow()
        newest = (
            core.time.timeline.pane - mine.ago if core.time.extent.step else theirs.ago - mine.ago
        )
    shared = newest - mine.length + 1 if mine.length else -(2**62), newest
    return explain_states(after, before, score, pos_label, shared=shared)


def _is_provisional(core: Core) -> bool:
    span, panes = (
        core.provisional_panes(),
        core.subwindow().panes() if core.time.extent.step else None,
    )
    return span is not None and (panes is None or span[0] <= panes[1])


def _ordered(core: Core) -> State:
    """A view's own state has only sums, and the order of the rows shows their bursts."""
    if _is_provisional(core):
        raise WindowError(
            "These rows are provisional: some still wait for a label, and the labels that come "
            "first may not be typical. Explain the join's settled accumulator, or a view of rows "
            "whose wait is over: last(..., ago=wait)."
        )
    if not isinstance(core, CoreView):
        return core.state()
    with core.lock:
        parts = {key: core.subwindow(key).entries() for key in core.keys()}  # noqa: SIM118
        labels = core.entries()[1]
    return State(replace(core.settings, extent=core.time.extent), labels, Moment(), parts)


def explain_states(
    after: State,
    before: State,
    score: str,
    pos_label: object = None,
    *,
    shared: tuple[int, int] | None = None,
) -> Explanation:
    """Of states of pairs or of sets, with segments or without. Where they keep order, bursts count.

    `shared` is the first and last pane of `before` whose rows are in `after` too. In row windows
    its rows are numbered up to 0, the newest.
    """
    after, before = after.keyed_for(before.settings.names), before.keyed_for(after.settings.names)
    new, old = _Rows.of(after), _Rows.of(before)
    outcome = _outcome(new, old, score, pos_label)
    if (mine := after.settings.names) and before.settings.names not in (None, mine):
        raise InputError(
            f"against has names={quote(before.settings.names)}, but these segments have "
            f"names={quote(mine)}. Explain segments against others with the same names."
        )
    held = _comparable_keys(after, before)
    numbers = {key: number for number, key in enumerate(_in_order(held))}
    names, parts = named_parts(mine or before.settings.names, list(numbers))
    if not after.settings.segmented and not before.settings.segmented:
        names, parts = (), [()]

    def side(rows: _Rows, leaves: Ints) -> Side:
        return outcome.sum(rows.entries, rows.state.labels, leaves, len(numbers))

    leaves = evidence = old.leaves(numbers)
    apart, present = None, new.leaves(numbers)
    if shared is not None:
        at = -old.ages() if before.settings.extent.rows else old.entries.times()
        if (is_shared := (at >= shared[0]) & (at <= shared[1])).any():
            apart = side(old, evidence := np.where(is_shared, len(numbers), leaves))
    then, now = (
        outcome.classes(rows.entries, rows.state.labels, bins, len(numbers))
        for rows, bins in ((old, evidence), (new, present))
    )
    why = explain(
        score,
        names,
        parts,
        side(old, leaves),
        side(new, present),
        noise=_noise(outcome, old, new),
        label=None if pos_label is None else outcome.positive,
        apart=apart,
        weight_effect=max(rows.weight_effect(outcome) for rows in (old, new)),
        classes=(then, now) if then and now else None,
    )
    # Without segments, nothing shows whether a fall is everywhere or in one slice.
    return why if names else replace(why, slices=[])


def _comparable_keys(after: State, before: State) -> set[Key]:
    """A key whose rows may be in either side's overflow is pooled on both."""
    keys = {*after.parts, *before.parts}
    pooled = {*after.unsure, *before.unsure}
    for state in after, before:
        if OVERFLOW in state.parts:
            pooled |= keys - state.parts.keys()
    return keys - pooled | {OVERFLOW} if keys & pooled else keys


def _noise(outcome: Outcome, *sides: _Rows) -> Noise:
    measured = noise_of(*(rows.by_step(outcome) for rows in sides))
    least = max(outcome.design_effect(rows.entries) for rows in sides)
    return measured if measured.variance >= least else Noise(least)


def mistakes_by_key(state: State, score: str) -> tuple[Side, Noise]:
    """Of a state of sets, in the order of its parts."""
    rows, outcome = _Rows.of(state), Outcome.of(state, score, None)
    side = outcome.sum(rows.entries, state.labels, rows.owners, len(state.parts))
    return side, _noise(outcome, rows)


def _outcome(new: _Rows, old: _Rows, score: str, pos_label: object) -> Outcome:
    if (outcome := Outcome.of(new.state, score, None)).of_sets:
        return outcome
    mine, theirs = new.classes(), old.classes()
    if mine and theirs:
        require_same_kind(min(theirs), min(mine), "A label of against")
    return Outcome(score, positive_class(new.state.settings, score, mine | theirs, pos_label))


def _in_order(keys: set[Key]) -> list[Key]:
    """Any fixed order serves, so that no sum depends on the order in which keys were seen."""
    try:
        return sorted(keys)  # type: ignore[type-var]
    except TypeError:
        return sorted(keys, key=key_order)


def named_parts(
    names: Sequence[str] | None, keys: Sequence[Key]
) -> tuple[Sequence[str], list[tuple[Hashable, ...]]]:
    """Without names, a key is "key", and the parts of a tuple are "key[0]" and so on."""
    if names:
        return names, [key_parts(names, key) for key in keys]
    widths = {len(key) if isinstance(key, tuple) else 0 for key in keys if key is not OVERFLOW}
    if len(widths) != 1 or 0 in widths:
        return ("key",), [(key,) for key in keys]
    return named_parts([f"key[{part}]" for part in range(widths.pop())], keys)
