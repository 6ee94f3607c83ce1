"""The slices in which the model got worse, and those whose traffic moved the score."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamprc._scores.deviance import TINY, Floats, excess, rate, shifted, student
from streamprc._scores.distributions import normal_quantile
from streamprc._scores.explanations.slices import Slices

CHANCE = 0.01  # of naming anything where nothing changed
_MOST_CAUSES = 10
_MOST_SHIFTS = 3
_FEWEST_PEERS = 12  # slices, to measure how much they vary


class Noise(NamedTuple):
    """The variance of the total, as a multiple of what independent rows would have."""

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

    def clarity(self, everything: float) -> Floats:
        known = np.where(self.rows_before > 0.5, self.rows_before, everything)
        # Leaves that were rare and are now common make the usual rate less sure.
        known = np.minimum(known, rate(self.rows**2, self.doubt))
        clarity = excess(np.maximum(self.mistakes, 0), self.rows, self.usual(), known)
        return np.where(self.rows > 0.5, clarity, 0)


class Cause(NamedTuple):
    number: int  # of the slice
    extra: float  # mistakes, beyond those expected of it


def worse_slices(slices: Slices, leaves: Leaves, noise: Noise) -> Iterator[Cause]:
    """The clearest slice, then the clearest in the leaves that are left, and so on."""
    sums = Leaves(*map(slices.sum, leaves))
    everything, left = float(sums.rows_before[0]), np.ones(len(leaves.rows), bool)
    tests = max(int(np.count_nonzero(sums.rows)), 1)
    clarity = sums.clarity(everything)
    variance, needed = _variances(slices, sums, clarity, noise, CHANCE / tests)
    needed[0] = noise.needed(CHANCE / 2) * np.sqrt(variance[0])
    for _ in range(_MOST_CAUSES):
        passing = np.where(clarity >= needed, clarity, 0)
        if not passing.any():
            return
        best = int(passing.argmax())
        # A part that adds no more than chance would is no part of the cause.
        enough = clarity[best] ** 2 - 4 * variance[best]
        best = next((x for x in slices.wider(best) if passing[x] ** 2 > max(enough, 0)), best)
        yield Cause(best, float(sums.mistakes[best] - sums.rows[best] * sums.usual()[best]))
        taken = np.flatnonzero(slices.leaves(best) & left)
        left[taken] = False
        sums = Leaves(*(x - slices.sum_of(taken, y) for x, y in zip(sums, leaves, strict=True)))
        clarity = sums.clarity(everything)
        clarity[0] = 0  # What is left is no longer everywhere.


def _variances(
    slices: Slices, sums: Leaves, clarity: Floats, noise: Noise, chance: float
) -> tuple[Floats, Floats]:
    """Of each slice's clarity, and the clarity that it needs.

    Bursts show in how much the finest slices vary. Where those are few, only the steps can tell.
    """
    usual = sums.usual()
    is_telling = np.minimum(sums.rows, sums.rows_before) * np.minimum(usual, 1 - usual) >= 3
    for depth in range(int(slices.depths[-1]), 0, -1):
        peers = clarity[is_telling & (slices.depths == depth)]
        if len(peers) >= _FEWEST_PEERS:
            spread = max(float(np.median(np.abs(peers - np.median(peers)))) ** 2 / 0.455, 1)
            # What moves all slices together weighs on each by its share.
            shared = 1 + (noise.variance - 1) * rate(sums.rows, sums.rows[0])
            variance = np.maximum(spread, shared)
            return variance, normal_quantile(chance) * np.sqrt(variance)
    variance = np.full(len(clarity), noise.variance)
    return variance, noise.needed(chance) * np.sqrt(variance)


def mix(before: Floats, after: Floats, rates: Floats) -> float:
    """The change in the rate of mistakes that the leaves' new shares alone would make."""
    return float(rate(after @ rates, after.sum()) - rate(before @ rates, before.sum()))


def is_mix_clear(slices: Slices, leaves: Leaves, rates: Floats, noise: Noise) -> bool:
    """Chance moves the shares, and it also blurs the rates that they are weighed by."""
    before, after = leaves.rows_before, leaves.rows
    pooled = (before + after) / (before.sum() + after.sum())
    mean = pooled @ rates
    variance = pooled @ (rates - mean) ** 2 * (1 / before.sum() + 1 / after.sum())
    moved = after / after.sum() - before / before.sum()
    variance += max(
        (
            float((column.sum(moved) ** 2 / (column.sum(before) + 4)).sum()) * mean * (1 - mean)
            for column in slices.columns
        ),
        default=0,
    )
    needed = noise.needed(CHANCE / 2) * np.sqrt(variance * noise.variance)
    return bool(abs(mix(before, after, rates)) > max(needed, 1e-9))


def shifted_slices(slices: Slices, leaves: Leaves, rates: Floats) -> Iterator[Cause]:
    """Those whose share changed most clearly, of the slices that moved the score as the mix did."""
    before, after = leaves.rows_before.copy(), leaves.rows.copy()
    whole, size = mix(before, after, rates), after.sum()
    for _ in range(_MOST_SHIFTS):
        then, now = slices.sum(before), slices.sum(after)
        expected, both = slices.sum((before + after) * rates), then + now
        gap = rate(expected, both) - rate(expected[0] - expected, both[0] - both)
        growth = rate(now, now[0]) - rate(then, then[0])
        effects = growth * gap * now[0] / size
        clarity = np.abs(excess(now, now[0], rate(then, then[0]), then[0]))
        counts = (effects / whole > 0.2) & (clarity > normal_quantile(CHANCE / len(now)))
        if not counts.any():
            return
        # Of two slices that are each other's rest, the one that grew is the news.
        best = int((counts * clarity * (1 + 0.1 * (growth > 0)) * 0.95**slices.depths).argmax())
        yield Cause(best, float(effects[best] * size))
        taken = slices.leaves(best)
        before[taken] = after[taken] = 0
