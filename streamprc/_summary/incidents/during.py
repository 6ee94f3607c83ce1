"""The rows of an incident beside those of the time before it, segment by segment."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from streamprc._counts.explaining import explain_states, named_parts
from streamprc._counts.keys import OVERFLOW, Key, key_order, key_parts
from streamprc._counts.outcomes import Outcome
from streamprc._counts.state import State
from streamprc._input.labels import Label
from streamprc._kernel.entries import Entries, Ints, concatenate
from streamprc._scores.deviance import Floats, rate
from streamprc._scores.explanations.arrivals import before_arrivals
from streamprc._scores.explanations.explain import explain, noise_of
from streamprc._scores.explanations.prevalence import Classes
from streamprc._scores.findings import Explanation
from streamprc._scores.mistakes import score_of
from streamprc._summary.by_class import explain_by_class, is_of_the_mix, truth_ranks
from streamprc._summary.incidents.grid import StepGrid

LISTED_SEGMENTS = 8
MOST_CLASSES = 3  # that one incident names
_MOST_OF_A_FALL = 0.6
_MORE = 1.3  # times the usual rate of false alarms
_TRICKLE = 0.2  # of the usual share of positives


class SegmentChange(NamedTuple):
    key: Key
    before: float  # NaN if it had no rows that the score counts
    during: float
    n: int  # its rows during the incident


class Segments(NamedTuple):
    """Those that did most to move the total come first."""

    names: Sequence[str]
    listed: list[SegmentChange]
    total: int
    new_majority: Mapping[str, Any]  # a new segment that holds most of the weight, by name


@dataclass(frozen=True)
class During:
    """Nothing is worked out until it is shown. `history` has the finest keys."""

    history: State
    grid: StepGrid
    outcome: Outcome
    steps: Ints
    earlier_steps: Ints
    names: Sequence[str] | None  # the first parts of the keys, which make the segments

    def before_arrivals(self) -> "During":
        """Compared with the time before any new version that has been bad from the start."""
        history = self.history
        if not history.settings.segmented or not len(self.earlier_steps):
            return self
        _, keys = named_parts(history.settings.names, list(history.parts))
        owners = np.arange(len(keys)).repeat([len(part) for part in history.parts.values()])
        entries = concatenate(list(history.parts.values()))
        steps, firsts = self._steps_of(entries), np.full(len(keys), len(self.grid))
        np.minimum.at(firsts, owners, steps)
        before, during = (
            self.outcome.sum(
                entries, history.labels, np.where(np.isin(steps, x), owners, len(keys)), len(keys)
            )
            for x in (self.earlier_steps, self.steps)
        )
        earlier = before_arrivals(self.earlier_steps, keys, firsts, before, during)
        return replace(self, earlier_steps=earlier)

    def explanation(self) -> Explanation | None:
        return (sides := self._sides()) and explain_states(*sides, *self.outcome[:2])

    def is_of_the_class_mix(self) -> bool:
        """Whether accuracy fell only because hard classes got commoner."""
        why = (sides := self._sides()) and explain_by_class(*sides, with_segments=False)
        return bool(why and is_of_the_mix(why) and not why.slices)

    def _sides(self) -> tuple[State, State] | None:
        during, before = (self.grid.cut(self.history, x) for x in (self.steps, self.earlier_steps))
        return (during, before) if during.parts and before.parts else None

    @cached_property
    def segments(self) -> Segments | None:
        if not self.history.settings.segmented:
            return None
        finest, parts = named_parts(self.history.settings.names, list(self.history.parts))
        names = self.names or finest
        keys: list[Any] = [x[0] if len(names) == 1 else x[: len(names)] for x in parts]
        keys = [OVERFLOW if OVERFLOW in x else key for key, x in zip(keys, parts, strict=True)]
        numbers = {key: n for n, key in enumerate(sorted(set(keys), key=key_order))}
        sizes = [len(part) for part in self.history.parts.values()]
        owners = np.repeat([numbers[key] for key in keys], sizes)
        entries = concatenate(list(self.history.parts.values()))
        steps = self._steps_of(entries)
        earlier, inside = (
            np.where(np.isin(steps, x), owners, len(numbers))
            for x in (self.earlier_steps, self.steps)
        )
        before, _ = self._scores(entries, earlier, len(numbers))
        during, weights = self._scores(entries, inside, len(numbers))
        rows = np.bincount(inside, entries.counts(), len(numbers) + 1).astype(np.int64)
        # A new segment is held to the usual score of all.
        usual = self._scores(entries, (earlier == len(numbers)).astype(np.int64), 1)[0]
        fall = np.nan_to_num((np.where(np.isnan(before), usual, before) - during) * weights)
        harm = abs(fall) if self.outcome.score == "flag_rate" else fall
        ranked = [int(x) for x in (-harm).argsort(kind="stable") if rows[x]]
        in_order = list(numbers)
        listed = [
            SegmentChange(in_order[x], float(before[x]), float(during[x]), int(rows[x]))
            for x in ranked[:LISTED_SEGMENTS]
        ]
        new: dict[str, Any] = {}
        if np.isnan(before[largest := weights.argmax()]) and 2 * weights[largest] > weights.sum():
            new = dict(zip(names, key_parts(names, in_order[largest]), strict=True))
        return Segments(names, listed, len(ranked), new)

    def _entries_in(self, where: Mapping[str, Any]) -> Entries:
        names, parts = named_parts(self.history.settings.names, list(self.history.parts))
        owned = zip(parts, self.history.parts.values(), strict=True)
        return concatenate(
            [x for key, x in owned if where.items() <= dict(zip(names, key, strict=True)).items()]
        )

    def change_in(self, where: Mapping[str, Any]) -> tuple[float, float]:
        """The score of one slice, before and during."""
        entries = self._entries_in(where)
        before, during = self._scores(entries, self._sides_of(entries), 2)[0].tolist()
        return before, during

    def _classes_in(self, where: Mapping[str, Any]) -> Classes | None:
        """Of one slice, before and during."""
        entries = self._entries_in(where)
        return self.outcome.classes(entries, self.history.labels, self._sides_of(entries), 2)

    def has_lost_its_positives(self, where: Mapping[str, Any]) -> bool:
        """Whether one slice has next to none, and its share of them used to be far greater."""
        if (rows := self._classes_in(where)) is None:
            return False
        before, during = rate(rows.positives, rows.positives + rows.negatives)
        return bool(during < _TRICKLE * before)

    def has_more_false_alarms(self, where: Mapping[str, Any]) -> bool:
        """As a share of one slice's negatives. Sets have none to count, so they may have."""
        if (rows := self._classes_in(where)) is None:
            return True
        before, during = rate(rows.false_alarms, rows.negatives)
        return bool(during > _MORE * before)

    def classes_behind(self, where: Mapping[str, Any]) -> list[Label]:
        """Those whose recall fell in one slice, the clearest first. Empty if the fall is of all."""
        entries, labels = self._entries_in(where), self.history.labels
        classes, truths = ranked_truths(self.history, entries)
        steps, size = self._steps_of(entries), len(self.grid)
        before, during = (
            self.outcome.sum(
                entries, labels, np.where(np.isin(steps, x), truths, len(classes)), len(classes)
            )
            for x in (self.earlier_steps, self.steps)
        )
        each = self.outcome.sum(entries, labels, np.where(steps < 0, size, steps), size)
        noise = noise_of((each.mistakes[self.earlier_steps], each.rows[self.earlier_steps]))
        why = explain("accuracy", ["class"], [(x,) for x in classes], before, during, noise=noise)
        fallen = [x for x in why.slices if x.where and x.after < x.before]
        # Of a fall that all classes share, chance may make one or two stand out.
        is_most = sum(x.effect for x in fallen) <= _MOST_OF_A_FALL * (why.after - why.before)
        is_few = len(fallen) <= min(MOST_CLASSES, len(classes) / 2)
        return [x.where["class"] for x in fallen] if is_most and is_few else []

    def values_in(self, where: Mapping[str, Any], steps: range) -> list[float]:
        """The score of one slice, in each of some steps."""
        entries = self._entries_in(where)
        bins = self._steps_of(entries) - steps.start
        bins = np.where((bins >= 0) & (bins < len(steps)), bins, len(steps))
        values: list[float] = self._scores(entries, bins, len(steps))[0].tolist()
        return values

    def _steps_of(self, entries: Entries) -> Ints:
        return self.grid.panes(self.history).searchsorted(entries.times(), "right") - 1

    def _sides_of(self, entries: Entries) -> Ints:
        """0 for those before the incident, 1 for those during it, and 2 for the rest."""
        steps = self._steps_of(entries)
        return np.select([np.isin(steps, x) for x in (self.earlier_steps, self.steps)], [0, 1], 2)

    def _scores(self, entries: Entries, bins: Ints, size: int) -> tuple[Floats, Floats]:
        """The score of each bin, and the weight that it counts."""
        side = self.outcome.sum(entries, self.history.labels, bins, size)
        mistakes, weights = side.weights or side[:2]
        scores = [
            score_of(self.outcome.score, wrong / weight) if weight else math.nan
            for wrong, weight in zip(mistakes.tolist(), weights.tolist(), strict=True)
        ]
        return np.array(scores), weights


def ranked_truths(history: State, entries: Entries) -> tuple[list[Label], Ints]:
    """A history's classes in order, and the index among them of each entry's truth."""
    classes = sorted(history.classes())
    return classes, truth_ranks(history, entries, classes)
