"""The counts that an explanation weighs, and how much chance moves them."""

from typing import NamedTuple

import numpy as np

from streamprc._scores.deviance import (
    TINY,
    Floats,
    Numbers,
    excess,
    log_odds,
    rate,
    shifted,
    student,
)
from streamprc._scores.distributions import normal_quantile

CHANCE = 0.01  # of naming anything where nothing changed


class Noise(NamedTuple):
    """A variance, as a multiple of what independent rows would have, and how well it is known."""

    variance: float = 1.0
    degrees: float = 1e6

    def needed(self, chance: float) -> float:
        return float(student(normal_quantile(chance), self.degrees))


class Leaves(NamedTuple):
    """Counts for each leaf, or their sums for each slice."""

    mistakes_before: Floats
    rows_before: Floats
    mistakes: Floats
    rows: Floats
    expected_before: Floats
    expected: Floats
    doubt: Floats  # the rows squared, over the rows that their expected rate rests on

    def usual(self) -> Floats:
        """The earlier rate, moved by as much as the change in its own mix of leaves predicts."""
        then, now = rate(self.expected_before, self.rows_before), rate(self.expected, self.rows)
        then, now = np.clip(then, TINY, 1 - TINY), np.clip(now, TINY, 1 - TINY)
        own = (np.maximum(self.mistakes_before, 0) + then) / (self.rows_before + 1)
        moved = shifted(own, np.log(now * (1 - then) / (then * (1 - now))))
        return np.asarray(np.where(self.rows_before > 0.5, moved, now))

    def clarity(self, all_rows: float, allowed: float = 0) -> Floats:
        """Of a change beyond `allowed`. A new slice is judged by all the earlier rows."""
        known = np.where(self.rows_before > 0.5, self.rows_before, all_rows)
        # Leaves that were rare and are now common make the usual rate less sure.
        known = np.minimum(known, rate(self.rows**2, self.doubt))
        clarity = excess(
            np.maximum(self.mistakes, 0), self.rows, shifted(self.usual(), allowed), known
        )
        return np.where(self.rows > 0.5, clarity, 0)

    def change(self, number: int, but: int | None = None) -> tuple[float, float]:
        """Of one slice, or of its rows that are not in another."""
        own = self._part(number, but)
        return change_of(own.mistakes, own.rows * own.usual(), own.rows)

    def rise(self, number: int, but: int | None = None) -> float:
        """Likewise, but in the rate of mistakes."""
        own = self._part(number, but)
        return float(rate(own.mistakes, own.rows) - own.usual())

    def _part(self, number: int, but: int | None) -> "Leaves":
        return Leaves(*(x[number] - (0 if but is None else x[but]) for x in self))


class Cause(NamedTuple):
    number: int  # of the slice
    extra: float  # mistakes, beyond those expected of it


def change_of(mistakes: Numbers, expected: Numbers, rows: Numbers) -> tuple[Numbers, Numbers]:
    """In log-odds, with its standard error."""
    rows = np.maximum(rows, 0)
    mistakes, expected = np.clip(mistakes, 0, rows), np.clip(expected, 0, rows)
    error = np.sqrt(1 / (mistakes + 0.5) + 1 / (rows - mistakes + 0.5))
    return log_odds(mistakes, rows) - log_odds(expected, rows), error
