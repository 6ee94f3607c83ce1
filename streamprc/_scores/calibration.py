"""What a score has meant on labelled rows, and how many positives that implies among others.

Flagged and unflagged rows are separate *sides*. On each, the reference's bins are pooled into
blocks whose positive rates rise. Their log-odds may have drifted, smoothly, by about `drift`.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.curves import Floats

LEAST_DRIFT = 0.2
PERIODS = 12
_SEVERE_DRIFT, _SEVERE_CHANCE = 2.0, 0.2
_SMOOTHNESS = 4  # the distance in log-odds over which drift is alike
_NEWTON_STEPS = 50


class ScoreCounts(NamedTuple):
    """Of one side, by rising score. A bin's `position` only has to be in the same order."""

    position: Floats
    labelled: Floats
    positive: Floats
    unlabelled: Floats


class Unknown(NamedTuple):
    """The positives among a side's unlabelled rows: an estimate, and what bounds them."""

    estimate: float
    centre: float
    worth: float  # how many labelled rows would tell as much
    # Errors that other estimates have too, as shares of the variance: drift, which may strike all
    # at once, and the noise of a reference, which is common to those that have its fingerprint.
    from_drift: float = 0
    from_reference: float = 0
    fingerprint: int = 0


class _Posterior(NamedTuple):
    """Of the unknown positives."""

    mean: float
    variance: float
    from_drift: float  # a part of the variance
    from_reference: float  # another part
    log_evidence: float


@dataclass(frozen=True)
class Blocks:
    starts: Floats
    rows: Floats
    rates: Floats

    @classmethod
    def of(cls, reference: ScoreCounts) -> "Blocks":
        """By isotonic regression: neighbours are pooled until the rates rise."""
        used = reference.labelled > 0
        starts, rows, hits = (x[used] for x in reference[:3])
        while (falls := hits[:-1] * rows[1:] >= hits[1:] * rows[:-1]).any():
            heads = np.flatnonzero(np.append(True, ~falls))
            starts, rows, hits = (
                starts[heads],
                np.add.reduceat(rows, heads),
                np.add.reduceat(hits, heads),
            )
        return cls(starts, rows, np.clip(hits, 0.5, rows - 0.5) / rows)  # No block is certain.

    def __len__(self) -> int:
        return len(self.rows)

    def holding(self, positions: Floats) -> Ints:
        return np.maximum(self.starts.searchsorted(positions, "right") - 1, 0)

    def unknown(self, window: ScoreCounts, drift: float, *, sampled: bool) -> Unknown:
        blocks = self.holding(window.position)
        counts = [summed(blocks, column, len(self.rows)) for column in window[1:]]
        usual = self._posterior(*counts, drift=drift)
        if not sampled:
            return self._unknown(usual, counts[2])
        severe = self._posterior(*counts, drift=_SEVERE_DRIFT)
        odds = math.exp(min(severe.log_evidence - usual.log_evidence, 100))
        odds *= _SEVERE_CHANCE / (1 - _SEVERE_CHANCE)
        unknown = self._unknown(severe, counts[2], float(counts[2].sum() / (counts[0].sum() + 1)))
        return unknown._replace(estimate=(usual.mean + odds * severe.mean) / (1 + odds))

    def shifted(
        self, unlabelled: Floats, drift: float, shift: float, ends: Sequence[float]
    ) -> Unknown:
        """If all log-odds have moved by `shift`. A standard error either way gives its `ends`."""
        if not unlabelled.any():
            return Unknown(0, 0, 0)
        none = np.zeros(len(self))
        posterior = self._posterior(none, none, unlabelled, drift=drift, start=shift)
        odds = self.rates / (1 - self.rates)
        low, high = (unlabelled @ (1 - 1 / (1 + odds * math.exp(end))) for end in ends)
        return self._unknown(posterior, unlabelled, float(high - low) / 2)

    def _unknown(self, posterior: _Posterior, unlabelled: Floats, error: float = 0) -> Unknown:
        """`error` is a further standard error, of these rows alone."""
        mean, variance = posterior.mean, posterior.variance + error**2
        return Unknown(
            mean,
            mean,
            mean * (float(unlabelled.sum()) - mean) / variance,
            posterior.from_drift / variance,
            posterior.from_reference / variance,
            hash((*self.rows.tolist(), *self.rates.tolist())),
        )

    def _posterior(self, *counts: Floats, drift: float, start: float = 0) -> _Posterior:
        """By Laplace's approximation. `start` is added to the reference's log-odds."""
        (labelled, positive, unlabelled), rates = counts, self.rates
        odds = np.log(rates / (1 - rates)) + start
        drifting = drift**2 * np.exp(-np.abs(odds[:, None] - odds) / _SMOOTHNESS)
        noise = 1 / (self.rows * rates * (1 - rates))
        prior = drifting + np.diag(noise)
        shift = pull = np.zeros(len(odds))
        for _ in range(_NEWTON_STEPS):
            chances = 1 / (1 + np.exp(-(odds + shift)))
            information = labelled * chances * (1 - chances)
            system = np.eye(len(odds)) + information[:, None] * prior
            pull = np.linalg.solve(system, information * shift + positive - labelled * chances)
            step = prior @ pull - shift
            if (size := np.abs(step).max()) < 1e-8:
                break
            shift = shift + step / max(size, 1)
        slopes = unlabelled * chances * (1 - chances)
        reliance = np.linalg.solve(system, slopes)  # on the prior, beside the labels
        variance = slopes.sum() + slopes @ prior @ reliance
        fit = positive @ np.log(chances) + (labelled - positive) @ np.log1p(-chances)
        evidence = fit - pull @ shift / 2 - np.linalg.slogdet(system)[1] / 2
        parts = reliance @ drifting @ reliance, noise @ reliance**2
        return _Posterior(*map(float, (unlabelled @ chances, variance, *parts, evidence)))

    def drift(self, positions: Floats, period: Ints, rows: Floats, positive: Floats) -> float:
        """How far the rates varied between periods of the reference, beyond chance."""
        rates = self.rates[self.holding(positions)]
        excess = np.bincount(period, positive - rows * rates)
        spread = np.bincount(period, rows * rates * (1 - rates))
        return math.sqrt(max(float((excess @ excess - spread.sum()) / (spread @ spread)), 0))


def summed(positions: Ints, amounts: Floats, length: int) -> Floats:
    return np.bincount(positions, amounts, length).astype(np.float64)


def add_unknowns(parts: Sequence[tuple[float, Unknown]]) -> Unknown:
    """Of several sets of unlabelled rows, each given with their number."""
    parts = [(rows, part) for rows, part in parts if rows]
    if not parts:
        return Unknown(0, 0, 0)
    rows = math.fsum(n for n, _ in parts)
    estimate, centre = (math.fsum(part[i] for _, part in parts) for i in range(2))
    variance, drift, noise = 0.0, 0.0, defaultdict[int, float](float)
    for n, part in parts:
        own = part.centre * (n - part.centre) / part.worth
        variance += own * (1 - part.from_drift - part.from_reference)
        drift += math.sqrt(own * part.from_drift)
        noise[part.fingerprint] += math.sqrt(own * part.from_reference)
    variance += drift**2 + sum(error**2 for error in noise.values())
    # A sample without a positive shows no variance, so the worth is at most Kish's.
    worth = rows**2 / sum(n**2 / part.worth for n, part in parts)
    if variance > 0:
        worth = min(worth, centre * (rows - centre) / variance)
    return Unknown(estimate, centre, worth)


def from_sample(window: ScoreCounts) -> Unknown:
    """With no reference, a side is one block."""
    labelled, positive, unlabelled = (float(column.sum()) for column in window[1:])
    mean = unlabelled * positive / labelled
    return Unknown(mean, mean, labelled * unlabelled / (labelled + unlabelled))
