"""Precision and F1 move with the share of positives, even if each class is predicted as ever."""

from typing import NamedTuple

import numpy as np

from streamprc._scores.deviance import TINY, Floats, excess, rate
from streamprc._scores.explanations.leaves import expected_rates
from streamprc._scores.explanations.slices import Slices
from streamprc._scores.explanations.sums import CHANCE, Noise

_CLEAR = 3.0  # standard deviations
_TRICKLE = 0.05  # of a leaf's earlier share of positives


class Classes(NamedTuple):
    """The rows of each leaf, by their truth and their outcome."""

    hits: Floats
    misses: Floats
    false_alarms: Floats
    passed: Floats

    @property
    def positives(self) -> Floats:
        return self.hits + self.misses

    @property
    def negatives(self) -> Floats:
        return self.false_alarms + self.passed

    @property
    def prevalence(self) -> float:
        return float(rate(self.positives.sum(), np.sum(self)))


def change_by_prevalence(
    score: str, slices: Slices, before: Classes, after: Classes, noise: Noise
) -> Floats | None:
    """How far each leaf's new share of positives would move its log-odds of a mistake.

    None unless those shares clearly changed.
    """
    # A log of only the flagged rows cannot tell fewer positives from more false alarms.
    if any(x.false_alarms.sum() >= x.passed.sum() for x in (before, after)):
        return None
    if not before.positives.any():
        return None
    then, now = (x.positives + x.negatives for x in (before, after))
    usual = rate(now @ expected_rates(slices, before.positives, then)[0], now.sum())
    clarity = excess(after.positives.sum(), now.sum(), usual, then.sum())
    if abs(clarity) < noise.needed(CHANCE / 10) * np.sqrt(noise.variance):
        return None
    missed = expected_rates(slices, before.misses, before.positives)[0]
    flagged = expected_rates(slices, before.false_alarms, before.negatives)[0]

    def odds(side: Classes) -> Floats:
        # One row at the usual share stands in for those of an empty leaf.
        positives, negatives = (
            side.positives + side.prevalence,
            side.negatives + 1 - side.prevalence,
        )
        mistakes = negatives * flagged + positives * missed * (score == "f1")
        return np.asarray((mistakes + TINY) / (positives * (1 - missed) + TINY))

    # Where the positives have all but gone, more false alarms would not show in the score.
    rise = excess(after.false_alarms, after.negatives, flagged, before.negatives)
    are_gone = after.positives * then < _TRICKLE * before.positives * now
    is_worse = are_gone & (rise > _CLEAR * np.sqrt(noise.variance))
    return np.where(is_worse, 0, np.log(odds(after) / odds(before)))
