"""An interval for ROC AUC, from DeLong's variance."""

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.curves import Bins, Floats
from streamprc._scores.dispersion import INDEPENDENT, Blocks, Dispersion
from streamprc._scores.intervals import FEWEST_ROWS, UNDEFINED, Interval, NoIntervalError, wilson


def _influences(keys: Ints, sides: Ints, rows: Floats) -> Floats:
    """How far one more row of each cell would move the area. Both classes must have rows."""
    distinct, rank = np.unique(keys, return_inverse=True)
    negative, positive = (np.bincount(rank, rows * (sides == x), len(distinct)) for x in (0, 1))
    outscored = (negative.cumsum() - negative / 2) / negative.sum()
    outscoring = 1 - (positive.cumsum() - positive / 2) / positive.sum()
    area = (outscored * positive).sum() / positive.sum()
    terms = (outscoring - area) / negative.sum(), (outscored - area) / positive.sum()
    influences: Floats = np.select([sides == 0, sides == 1], [term[rank] for term in terms])
    return influences


def dispersion(blocks: Blocks | None, positive: object) -> Dispersion:
    if blocks is None:
        return INDEPENDENT
    ids, keys = blocks.columns
    sides = np.array([2 if x is None else x == positive for x in blocks.labels], np.int64)[ids]
    if not ((sides == 0).any() and (sides == 1).any()):
        return INDEPENDENT
    return blocks.of_terms(_influences(keys, sides, blocks.rows), sides < 2)


def interval(bins: Bins, z: float) -> Interval:
    """Wilson's, for the number of rows that would give that variance, widened by any binning."""
    rows = bins.sums[:2].astype(np.float64)
    sizes = rows.sum(axis=1)
    if not (fewest := int(sizes.min())):
        return UNDEFINED
    if fewest < FEWEST_ROWS:
        rarer = "positive" if sizes.argmin() else "negative"
        raise NoIntervalError(
            f"An interval of ROC AUC needs {FEWEST_ROWS} {rarer} rows, and there are {fewest}."
        )
    sides = np.arange(2).repeat(len(bins.lows))
    terms = _influences(np.tile(bins.lows, 2), sides, rows.ravel()).reshape(2, -1)
    variance = ((terms**2 * rows).sum(axis=1) * sizes / (sizes - 1)).sum()
    # Near 1 the badly ranked rows may all have been missed, so each class gets one more such.
    variance += (0.25 / sizes**2).sum()
    area, error = bins.roc_auc(), bins.binning_error()
    shrunk = (area * fewest + 0.25) / (fewest + 0.5)
    low, high = wilson(area, float(shrunk * (1 - shrunk) / variance), z)
    return max(low - error, 0.0), min(high + error, 1.0)
