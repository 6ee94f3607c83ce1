"""What a rate that only wanders looks like, so that it is not taken for a fall.

A mild fall cannot be told from wandering by its size. It can by its shape, if that fits the steps
better than any forecast that follows the rate.
The constants were chosen by simulation. After changing one, run `python -m benchmarks incidents`.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.deviance import Floats, rate
from streamprc._scores.incidents.bar import Bar
from streamprc._scores.incidents.cycles import running, trailing
from streamprc._scores.incidents.forecasts import MEMORY, Counts

_FADES = (0.4, 0.65, 0.85)  # the weight that a following forecast leaves to the past, at each step
_BETTER_FIT = 14.4  # the deviance by which a shape must win, in 50 steps of one series
_BURSTS = 8.0  # the deviance that it costs to suppose that rows are not independent
_FAR = 5  # steps


class Fit(NamedTuple):
    """Of a shape, to the steps from `oldest` up to `stop` of each `series`."""

    series: Ints
    oldest: Ints
    stop: Ints
    unit: Floats  # the variance that one row has by chance
    variance: Floats  # that the shape leaves, as a multiple of what independent rows would
    clarity: Floats  # of its change, in standard errors

    @property
    def degrees(self) -> Ints:
        return self.stop - self.oldest - 2


class Rates:
    """Series by steps, as `Counts` packs them, with the sums by which shapes are fitted."""

    def __init__(self, counts: Counts) -> None:
        self.counts = counts
        self.rows = np.hstack([counts.rows[:, :1], counts.counted[:, 1:]])
        self.shares = rate(counts.mistakes, counts.rows)
        self.mistakes = self.shares * self.rows
        self.sums = running(np.stack([self.mistakes, self.rows, self.mistakes * self.shares]))

    def lead_over_wandering(self, fit: Fit, rivals: Floats) -> Floats:
        """In deviance, beyond what luck could give. The shape wins if it is 0 or more."""
        series, oldest, stop, unit, variance, clarity = fit
        total = fit.degrees
        shaped = np.minimum(total * variance, _deviance(variance, 1, total) + _BURSTS)
        missed = self._following[:, series, stop] - self._following[:, series, oldest]
        # A rate that wanders enough to need a forecast also makes that forecast's errors larger.
        least = 1 / np.array(_FADES)[:, None]
        wandering = _deviance(missed / unit / total, least, total).min(axis=0)
        # More steps give wandering more chances to look flat, and a clearer change needs more luck.
        needed = _BETTER_FIT + 3 * np.log(rivals * total / 50) - np.minimum(clarity - 8, 4)
        return np.asarray(wandering - shaped - needed)

    @cached_property
    def _following(self) -> Floats:
        """For each fade, running sums of the squared errors of a forecast from the last steps."""
        counts = np.stack([self.mistakes, self.rows])
        errors = np.stack([self.shares - rate(*_faded(counts, fade)) for fade in _FADES])
        errors[..., 0] = 0
        return running(self.rows * errors**2)


def chance_variance(mistakes: Floats, rows: Floats) -> Floats:
    """Of one row."""
    return np.asarray((mistakes + 0.5) * (rows - mistakes + 0.5) / (rows + 1) ** 2)


def trusted_degrees(bar: Bar, variance: Floats) -> Floats:
    """Steps that vary as independent rows would are trusted beyond their number."""
    return np.asarray((8 + 10 * bar.trust) / np.maximum(variance, 1))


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
