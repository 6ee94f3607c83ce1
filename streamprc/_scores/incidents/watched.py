"""What is watched, and what is found in it."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.deviance import Flags, Floats, rate


class Watched(NamedTuple):
    """One score, as matrices of series by steps. Counts may be fractions, as an estimate's are.

    The first series is the total. The others are parts of it, such as segments or classes, and
    `keys` has a key for each. `weights` are the weights of the mistakes and of the rows.
    """

    mistakes: Floats
    rows: Floats
    keys: Sequence[Hashable] = ()
    weights: tuple[Floats, Floats] | None = None
    both_ways: bool = False

    def share(self, series: int, steps: Ints | slice) -> float:
        """The rate of mistakes, by weight if there is any."""
        for mistakes, rows in self.weights or self[:2], self[:2]:
            if total := rows[series, steps].sum():
                return float(mistakes[series, steps].sum() / total)
        return float("nan")

    def only(self, steps: Flags) -> "Watched":
        """With the other steps empty."""
        weights = self.weights and (self.weights[0] * steps, self.weights[1] * steps)
        return self._replace(
            mistakes=self.mistakes * steps, rows=self.rows * steps, weights=weights
        )

    def by_weight(self) -> "Watched | None":
        """The total, with as many mistakes as their weight implies."""
        if self.weights is None or self.both_ways:
            return None
        mistakes, rows = (x[:1] for x in self.weights)
        return Watched(rate(mistakes, rows) * self.rows[:1], self.rows[:1], (), (mistakes, rows))


class Fall(NamedTuple):
    """An incident. Steps are given by their index, and rates are of mistakes.

    Once its step `seen` is finished, later steps change only `end`, `closed`, `also`, and what
    it has reached.
    """

    watched: int
    series: int  # 0 for the total
    start: int
    seen: int  # the step that made it clear
    end: int | None  # the first step that was back to normal
    closed: int | None  # the step that made the end clear
    before: float
    during: float
    baseline: Ints  # the steps that `before` is of
    also: tuple[tuple[int, int], ...]  # the (watched, series) of other falls with the same cause
    reached: int | None = None  # if it came by degrees, the first of the steps that `during` is of
    latest: float | None = None  # the rate of its last steps, if it has come part of the way back

    @property
    def earlier_steps(self) -> Ints:
        """To explain it by. Its start may be dated late, and a new segment would then seem old."""
        return self.baseline[: len(self.baseline) - min(len(self.baseline) // 10, 3)]

    def overlaps(self, other: "Fall") -> bool:
        return self.start < (other.end or np.inf) and other.start < (self.end or np.inf)

    def own_steps(self, falls: Iterable["Fall"], steps: int) -> Ints:
        """Of so many. Those of a later fall of the same score would lend it that one's cause."""
        is_own = np.zeros(steps, bool)
        is_own[self.reached or self.start : self.end] = True
        for other in falls:
            # A slide is stated by its last steps, whatever else is going on in them.
            is_apart = self.reached is not None and other.series != self.series
            if other.watched == self.watched and other.start > self.seen and not is_apart:
                is_own[other.start : other.end] = False
        return np.flatnonzero(is_own)
