"""The least and the most that an area can be, wherever in their bins the scores lie.

Each function takes the bins' least and greatest keys, by falling `lows`, and their weights.
"""

import numpy as np
from numpy.typing import NDArray

from streamprc._kernel.entries import Ints

Floats = NDArray[np.float64]


def _reaching(ends: Ints, weights: Floats, keys: Ints) -> Floats:
    """For each of `keys`, the weight of the bins whose end is at least that."""
    order = (~ends).argsort(kind="stable")  # They are nearly in order already.
    return np.append(0, weights[order].cumsum())[(~ends[order]).searchsorted(~keys, "right")]


def roc_auc_bounds(
    lows: Ints, highs: Ints, negative: Floats, positive: Floats
) -> tuple[float, float]:
    ties = np.where(lows == highs, negative, 0) / 2
    most_lost = _reaching(highs, negative, lows) - ties
    least_lost = _reaching(lows, negative, highs + 1) + ties
    pairs = positive.sum() * negative.sum()
    return float(1 - (positive * most_lost).sum() / pairs), float(
        1 - (positive * least_lost).sum() / pairs
    )


def average_precision_bounds(
    lows: Ints, highs: Ints, negative: Floats, positive: Floats, lightest: float
) -> tuple[float, float]:
    """`lightest` is the least that a row can weigh."""
    used = positive > 0
    low, high, gains = lows[used], highs[used], positive[used]
    most_tp, most_fp = (_reaching(highs, x, low) for x in (positive, negative))
    least_tp, least_fp = (_reaching(lows, x, high) for x in (positive, negative))
    # A bin's own positives come one by one. Precision is concave in them, so its ends bound it.
    ends = [least_tp + (low < high) * own for own in (lightest, gains)]
    with np.errstate(invalid="ignore"):
        worst = sum(np.nan_to_num(tp / (tp + most_fp), nan=1) for tp in ends) / 2
    best = most_tp / (most_tp + least_fp)
    return float((gains * worst).sum() / gains.sum()), float((gains * best).sum() / gains.sum())
