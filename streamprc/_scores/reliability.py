"""Whether things happen as often as a model says that they will."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamprc._errors import InputError, quote
from streamprc._input.durations import is_row_count
from streamprc._kernel.entries import Ints
from streamprc._names import public

MAX_BINS = 1000

Floats = NDArray[np.float64]


@public
class Calibration(NamedTuple):
    """A point for each bin of probabilities that holds a row, as arrays, by rising probability.

    `predicted` is the bin's mean probability, and `observed` the share of it that came true.
    """

    predicted: NDArray[np.float64]
    observed: NDArray[np.float64]
    rows: NDArray[np.int64]


class Outcomes(NamedTuple):
    """Groups of rows that gave one probability to something, which then happened or did not."""

    probability: Floats
    happened: NDArray[np.bool_]
    n: Ints
    weight: Floats

    def calibration(self, bins: int) -> Calibration:
        weight, predicted, observed, rows = self._sums(bins)
        return Calibration(predicted / weight, observed / weight, rows)

    def expected_error(self, bins: int) -> float:
        weight, predicted, observed, _ = self._sums(bins)
        return float(np.abs(predicted - observed).sum() / weight.sum()) if len(weight) else math.nan

    def _sums(self, bins: int) -> tuple[Floats, Floats, Floats, Ints]:
        """A bin includes its upper edge, as in scikit-learn."""
        if not is_row_count(bins) or not 1 <= bins <= MAX_BINS:
            raise InputError(f"bins is {quote(bins)}. Pass an int from 1 to {MAX_BINS:,}.")
        # Summed in one order, the result does not depend on that of the rows.
        order = np.lexsort((self.weight, self.happened, self.probability))
        probability, happened, n, weight = (column[order] for column in self)
        # The edges allow for a float32, whose 0.3 is a little over 0.3.
        number = (np.arange(1, bins) / bins + 1e-7).searchsorted(probability)
        total, predicted, observed = (
            np.bincount(number, weight * factor, bins).astype(np.float64)
            for factor in (1, probability, happened)
        )
        rows = np.zeros(bins, np.int64)
        np.add.at(rows, number, n)
        used = total > 0
        return total[used], predicted[used], observed[used], rows[used]
