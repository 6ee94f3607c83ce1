"""The blocks of neighbouring rows from which bursts are measured."""

from itertools import pairwise
from operator import mul

import numpy as np
from numpy.typing import NDArray

from streamprc._kernel.entries import Entries, Ints
from streamprc._kernel.pure.panes import Panes
from streamprc._kernel.pure.ring import Ring

Floats = NDArray[np.float64]
# The variance as a multiple of that of independent rows, the degrees of freedom with which that is
# known, and the correlation of neighbouring blocks.
Spread = tuple[float, int, float]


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
    truth: Ints, predicted: Ints, rows: Floats, block: Ints, id_: int, blocks: int
) -> Floats:
    """The tp, fp, fn and tn of one class in each block."""
    outcomes = (truth != id_) + 2 * (predicted != id_)
    sums = np.bincount(outcomes * blocks + block, rows, 4 * blocks)
    return np.asarray(sums, np.float64).reshape(4, blocks)


def ring_outcomes(ring: Ring, id_: int, rows: int, ago: int, blocks: int) -> Floats | None:
    """The same of the `rows` pairs before `ago`, in equal blocks, if that is quick."""
    return None


def pane_outcomes(panes: Panes, id_: int, first: int, last: int, blocks: int) -> Floats | None:
    """Likewise of the pairs in these panes, in the blocks of `block_numbers`."""
    return None


def spread_of_hits(columns: Floats, are_around: bool) -> Spread | None:
    """The `spread` of a share, given each block's hits and then each block's rows."""
    hits, sizes = columns
    if not (rows := sum(sizes.tolist())):
        return None
    share = sum(hits.tolist()) / rows
    return spread(hits - share * sizes, sizes, rows * share * (1 - share), are_around)


def spread(residuals: Floats, sizes: Floats, variance: float, are_around: bool) -> Spread | None:
    """Of up to 64 blocks; None if they cannot show it.

    `variance` is that of the sum of all the residuals, were the rows independent.
    """
    if variance < 1e-200:
        return None
    measure = _from_differences if are_around else _from_deviations
    return measure(residuals[sizes != 0].tolist(), sizes[sizes != 0].tolist(), variance)


def _from_deviations(residuals: list[float], sizes: list[float], variance: float) -> Spread | None:
    # Blocks of unequal sizes are worth fewer than their number.
    blocks = sum(sizes) ** 2 / sum(map(mul, sizes, sizes))
    if (freedom := round(blocks) - 1) < 1:
        return None
    squares, products = sum(map(mul, residuals, residuals)), sum(map(mul, residuals, residuals[1:]))
    likeness = products / squares + 1 / len(sizes) if squares else 0
    return squares / variance * blocks / (blocks - 1), freedom, likeness


def _from_differences(residuals: list[float], sizes: list[float], variance: float) -> Spread | None:
    """From the differences of successive blocks, so that a lasting change cannot hide itself."""
    squares = sorted(
        (a / m - b / n) ** 2 / (1 / m + 1 / n)
        for (a, m), (b, n) in pairwise(zip(residuals, sizes, strict=True))
    )
    # A burst makes two large differences, and a lasting change only one.
    if len(squares) >= 5 and squares[-1] > 2 * sum(squares[:-1]):
        squares.pop()
    if not squares:
        return None
    freedom = round(2 * len(squares) / 3)  # Successive differences share a block.
    return sum(squares) / len(squares) / (variance / sum(sizes)), freedom, 0
