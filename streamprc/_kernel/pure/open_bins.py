"""The bins that new scores may join at once, which spares a cell for each until it is coarsened."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from streamprc._kernel.entries import Entries, Ints

Floats = NDArray[np.float64]


class BinFinder:
    """Of one or more rising bins that do not overlap, given their least and greatest keys."""

    def __init__(self, lows: Ints, highs: Ints) -> None:
        self._lows, self._highs = lows, highs

    def find_all(self, keys: Ints) -> NDArray[np.int32]:
        """The index of each key's bin, or -1 if it has none."""
        found = self._lows.searchsorted(keys, "right") - 1
        return np.where(keys <= self._highs[found], found, -1).astype(np.int32)


class OpenBins(Protocol):
    def joined(self, entries: Entries) -> Entries:
        """With each exact score in its bin, unless that would then be too heavy."""


def open_bins(
    columns: Ints,
    shares: Floats,
    held: Floats,
    totals: Floats,
    positive: int,
    pane: int,
) -> OpenBins | None:
    """Only the native kernel has this short cut.

    `columns` has the least key, the greatest key and the shape of one or more rising bins. For each
    of the three sides, `held` has their weights, `totals` that of all rows, and `shares` the most
    of that total that each may hold. `positive` is that label's id. Where there are panes, only the
    rows of `pane` join.
    """
    return None
