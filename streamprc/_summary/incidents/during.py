"""The rows of an incident beside those of the time before it, segment by segment."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from streamprc._counts.explaining import named_parts
from streamprc._counts.keys import OVERFLOW, Key, key_order, key_parts
from streamprc._counts.outcomes import Outcome
from streamprc._counts.state import State
from streamprc._kernel.entries import Entries, Ints, concatenate
from streamprc._scores.deviance import Floats
from streamprc._scores.mistakes import score_of
from streamprc._summary.incidents.grid import StepGrid

LISTED_SEGMENTS = 8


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

    def values_in(self, where: Mapping[str, Any], steps: range) -> list[float]:
        """The score of one slice, in each of some steps."""
        names, parts = named_parts(self.history.settings.names, list(self.history.parts))
        owned = zip(parts, self.history.parts.values(), strict=True)
        entries = concatenate(
            [x for key, x in owned if where.items() <= dict(zip(names, key, strict=True)).items()]
        )
        bins = self._steps_of(entries) - steps.start
        bins = np.where((bins >= 0) & (bins < len(steps)), bins, len(steps))
        values: list[float] = self._scores(entries, bins, len(steps))[0].tolist()
        return values

    def _steps_of(self, entries: Entries) -> Ints:
        return self.grid.panes(self.history).searchsorted(entries.times(), "right") - 1

    def _scores(self, entries: Entries, bins: Ints, size: int) -> tuple[Floats, Floats]:
        """The score of each bin, and the weight that it counts."""
        side = self.outcome.sum(entries, self.history.labels, bins, size)
        mistakes, weights = side.weights or side[:2]
        scores = [
            score_of(self.outcome.score, wrong / weight) if weight else math.nan
            for wrong, weight in zip(mistakes.tolist(), weights.tolist(), strict=True)
        ]
        return np.array(scores), weights
