"""The blocks of neighbouring rows from which bursts are measured."""

import numpy as np
from numpy.typing import NDArray

from streamprc._kernel.entries import Entries, Ints


def block_numbers(entries: Entries, blocks: int) -> Ints | None:
    """Of each entry. Blocks are whole panes, with as nearly the same number of rows as can be.

    None if the panes lie too far apart to be summed in an array.
    """
    panes = entries.times() - entries.times().min()
    if panes.max() > 4 * len(panes) + 4096:
        return None
    rows = np.bincount(panes, entries.n)
    ends = rows.cumsum()
    numbers = ((ends - rows / 2) * (blocks / ends[-1])).astype(np.int64)
    of_entries: Ints = np.minimum(numbers, blocks - 1)[panes]
    return of_entries


def class_outcomes(
    truth: Ints, predicted: Ints, rows: NDArray[np.float64], block: Ints, id_: int, blocks: int
) -> NDArray[np.float64]:
    """The tp, fp, fn and tn of one class in each block."""
    outcomes = (truth != id_) + 2 * (predicted != id_)
    sums = np.bincount(outcomes * blocks + block, rows, 4 * blocks)
    return np.asarray(sums, np.float64).reshape(4, blocks)
