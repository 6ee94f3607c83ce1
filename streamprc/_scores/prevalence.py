"""A second reading of scores that have moved: each class scores as it did, but one is commoner.

Scores alone cannot tell this from a change in the inputs, after which a score still means what it
did. So an estimate keeps that meaning, and its interval spans both readings.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamprc._scores.calibration import Blocks, ScoreCounts, Unknown, summed
from streamprc._scores.curves import Floats

_Z_OF_A_CHANGE = 1.96
# Of the movement in the scores, the share that a change of prevalence must account for.
_LEAST_EXPLAINED = 0.25


class Change(NamedTuple):
    """The positives among flagged and unflagged rows, if it is prevalence that has changed."""

    flagged: Unknown
    passed: Unknown
    excess: float  # the positives that the scores imply, beyond those at the reference's rate
    variance: float  # of the excess, if nothing has changed

    @property
    def is_clear(self) -> bool:
        return is_beyond_chance([self])


def is_beyond_chance(changes: Sequence[Change]) -> bool:
    excess, variance = sum(x.excess for x in changes), sum(x.variance for x in changes)
    return abs(excess) > _Z_OF_A_CHANGE * math.sqrt(variance)


def read_change(
    reference: Sequence[Blocks], window: Sequence[ScoreCounts], drift: float
) -> Change | None:
    """Both arguments hold the two sides. None if prevalence cannot be what moved the scores."""
    sides = [
        (
            blocks,
            summed(blocks.holding(rows.position), rows.labelled + rows.unlabelled, len(blocks)),
        )
        for blocks, rows in zip(reference, window, strict=True)
    ]
    rates = np.concatenate([blocks.rates for blocks in reference])
    before = np.concatenate([blocks.rows for blocks in reference])
    now = np.concatenate([counts for _, counts in sides])
    rows = float(now.sum())
    usual, spread = _moments(rates, before)
    if not rows or spread < 1e-12:
        return None

    # A row's rate is a score too, whose mean lies between those of the two classes.
    positives, negatives = before * rates, before * (1 - rates)
    (high, high_spread), (low, low_spread) = _moments(rates, positives), _moments(rates, negatives)
    mean, own_spread = _moments(rates, now)
    least = 0.5 / (rows + before.sum())
    share = min(max((mean - low) / (high - low), least), 1 - least)
    error = math.sqrt(
        max(own_spread, spread) / rows
        + share**2 * high_spread / positives.sum()
        + (1 - share) ** 2 * low_spread / negatives.sum()
    ) / (high - low)

    mixture = share * positives / positives.sum() + (1 - share) * negatives / negatives.sum()
    if not _explains(mixture, before, now):
        return None
    shares = np.clip([share, share - error, share + error], least, 1 - least)
    shift, *ends = (np.log(shares / (1 - shares)) - math.log(usual / (1 - usual))).tolist()
    flagged, passed = (blocks.shifted(counts, drift, shift, ends) for blocks, counts in sides)
    variance = spread * rows * (1 + rows / float(before.sum()))
    return Change(flagged, passed, (mean - usual) * rows, variance)


def _moments(values: Floats, counts: Floats) -> tuple[float, float]:
    """The mean and the variance."""
    mean = float(counts @ values / counts.sum())
    return mean, float(counts @ (values - mean) ** 2 / counts.sum())


def _explains(mixture: Floats, before: Floats, now: Floats) -> bool:
    """Whether the mixture of the classes accounts for enough of the distance, beyond chance."""
    scale = 4 / (1 / before.sum() + 1 / now.sum())  # It puts a distance in units of chi-squared.
    moved, left = (
        scale * float(((np.sqrt(now / now.sum()) - np.sqrt(shares)) ** 2).sum())
        for shares in (before / before.sum(), mixture)
    )
    chance = 2 * len(now) + 10  # Roots of small counts vary up to twice as much as chi-squared.
    return bool(left - chance <= (1 - _LEAST_EXPLAINED) * moved)
