"""Whether a rate moved from one level to another.

A mild fall cannot be told from wandering by its size. It can by its shape: the steps are flat
before it and flat after it, so two levels fit them better than any forecast that follows the rate.
The constants were chosen by simulation. After changing one, run `python -m benchmarks incidents`.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.deviance import Floats, excess, log_odds, rate, student
from streamprc._scores.incidents.bar import Bar
from streamprc._scores.incidents.cycles import running, trailing
from streamprc._scores.incidents.forecasts import MEMORY, Counts

_LEAST_SHIFT = 0.05  # in log-odds: a twentieth more mistakes
_FADES = (0.4, 0.65, 0.85)  # the weight that a following forecast leaves to the past, at each step
_BETTER_FIT = 14.4  # the deviance by which two levels must win, in 50 steps of one series
_BURSTS = 8.0  # the deviance that it costs to suppose that rows are not independent
_FEWEST_FLAT = 6  # steps before a shift; fewer can look flat by luck, even in bursts
_FAR = 5  # steps


class Shifts:
    """Runs of steps, each against the steps before it, as `Counts` packs them."""

    def __init__(self, counts: Counts) -> None:
        self._counts = counts
        self._rows = np.hstack([counts.rows[:, :1], counts.counted[:, 1:]])
        self._shares = rate(counts.mistakes, counts.rows)
        self._mistakes = self._shares * self._rows
        self._sums = running(np.stack([self._mistakes, self._rows, self._mistakes * self._shares]))

    def strength(self, series: Ints, first: Ints, length: int, bar: Bar) -> Floats:
        """1 or more for a shift, and otherwise 0. `bar` is that of each run's last step."""
        oldest, stop = np.maximum(first - MEMORY, 0), first + length
        sums = self._sums[:, series, np.stack([oldest, first, stop])]
        mistakes, rows, squares = np.diff(sums, axis=1)  # each before the run, and in it
        z = excess(mistakes[1], rows[1], mistakes[0] / rows[0], rows[0])
        if not (z > bar.quantiles).any():
            return np.zeros(len(z))

        degrees = np.diff([oldest, first, stop], axis=0) - 1
        total = degrees.sum(axis=0)
        by_chance = (mistakes + 0.5) * (rows - mistakes + 0.5) / (rows + 1) ** 2
        unit = (degrees * by_chance).sum(axis=0) / total
        residuals = squares - mistakes**2 / rows
        variance = residuals.sum(axis=0) / unit / total
        # A burst or two in the run make it uneven, so they count against it.
        own = residuals[1] / by_chance[1] / degrees[1]
        clarity = z / np.sqrt(np.maximum(np.maximum(variance, own / 1.5), 1))
        # Steps that vary as independent rows would are trusted beyond their number.
        trust = (8 + 10 * bar.trust) / np.maximum(variance, 1)
        strength = clarity / student(bar.quantiles + 0.5, total + trust)

        flat = np.minimum(total * variance, _deviance(variance, 1, total) + _BURSTS)
        missed = self._following[:, series, stop] - self._following[:, series, oldest]
        # A rate that wanders enough to need a forecast also makes that forecast's errors larger.
        least = 1 / np.array(_FADES)[:, None]
        wandering = _deviance(missed / unit / total, least, total).min(axis=0)
        # More steps give wandering more chances to look flat, and a clearer change needs more luck.
        needed = _BETTER_FIT + 3 * np.log(bar.rivals * total / 50) - np.minimum(clarity - 8, 4)

        change = log_odds(mistakes[1], rows[1]) - log_odds(mistakes[0], rows[0])
        is_shift = (strength >= 1) & (wandering - flat >= needed) & (change >= _LEAST_SHIFT)
        is_shift &= (first >= _FEWEST_FLAT) & ~self._counts.is_first_day(series, first)
        return np.asarray(strength * is_shift)

    @cached_property
    def _following(self) -> Floats:
        """For each fade, running sums of the squared errors of a forecast from the last steps."""
        counts = np.stack([self._mistakes, self._rows])
        errors = np.stack([self._shares - rate(*_faded(counts, fade)) for fade in _FADES])
        errors[..., 0] = 0
        return running(self._rows * errors**2)


def _deviance(variance: Floats, least: Floats | float, degrees: Ints) -> Floats:
    """Of normal errors that have this variance, in a model that expects `least` or more."""
    expected = np.maximum(variance, least)
    return np.asarray(degrees * (np.log(expected) + variance / expected))


def _faded(values: Floats, fade: float) -> Floats:
    """Along the last axis, the sum of the 32 values before each, the older ones faded."""
    sums = np.zeros_like(values)
    sums[..., 1:] = values[..., :-1]
    for reach in 1, 2, 4, 8, 16:
        sums[..., reach:] += fade**reach * sums[..., :-reach]
    return sums


def wandering_share(families: Iterable[tuple[Floats, Floats]]) -> Floats:
    """Of these series of mistakes and rows, about what share has wandered before each step.

    Where a rate wanders, a step is more often like its neighbour than like a step further back.
    Each step only votes on that, so a fall or a burst has little say.
    """
    tallies = []
    for mistakes, rows in families:
        shares, tally = rate(mistakes, rows), np.zeros((3, rows.shape[1]))
        now, near, far = np.s_[:, _FAR:], np.s_[:, _FAR - 1 : -1], np.s_[:, :-_FAR]
        votes = np.sign(np.abs(shares[now] - shares[far]) - np.abs(shares[now] - shares[near]))
        # Wandering shows, and misleads, only where there are rows enough.
        votes *= np.sqrt(np.minimum(np.minimum(rows[now], rows[near]), rows[far]))
        tally[:, _FAR:] = votes.sum(axis=0), np.abs(votes).sum(axis=0), (votes**2).sum(axis=0)
        tallies.append(tally)
    lead, weight, variance = trailing(np.sum(tallies, axis=0), MEMORY)
    beyond_chance = rate(lead - np.sqrt(np.maximum(variance, 0)), weight)
    return np.asarray(np.clip(beyond_chance / 0.07, 0, 1) ** 2)
