"""The bins that a curve's cells stand for, each a range of score keys.

A cell with no key is a bin of the curve's own fixed grid, and holds its number. Any other holds
the key of its least score, and a *shape* that tells how far it reaches:

- The shape 0 is that one score.
- Otherwise it is `crosses << 9 | digits << 6 | level`. The bin ends where the grid of `digits` has
  its next edge, or sooner, at the last key that differs only in its lowest `level` bits. Unless it
  `crosses` them, having come from a curve that lacked them, it also ends at the next threshold.

So the bins of one grid form a fixed tree, and those of two curves are either nested or apart.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamprc._kernel import grid, kernel
from streamprc._kernel.entries import Ints
from streamprc._kernel.score_keys import (
    HIGHEST,
    LEVEL_BITS,
    bit_lengths,
    key_of,
    keys_of,
    scores_of,
)
from streamprc._scores.curves import Floats

KEPT_DIGITS = 3  # The edges of this grid are never coarsened away.
WHOLE = (1 << LEVEL_BITS) - 1  # the level of all of a bin of the grid
CROSSES = 1 << 9


@dataclass(frozen=True)
class Grid:
    """A bin's number is its position plus the number of `thresholds` that it reaches.

    So the two kinds of edge interleave without being listed together.
    """

    digits: int
    thresholds: tuple[float, ...] = ()

    @cached_property
    def threshold_array(self) -> Floats:
        return np.array(self.thresholds, np.float64)

    @cached_property
    def _threshold_numbers(self) -> Ints:
        return self.numbers(self.threshold_array)

    @property
    def last(self) -> int:
        return grid.landmarks(self.digits)[3] + len(self.thresholds)

    def number(self, score: float) -> int:
        return grid.position(score, self.digits) + bisect_right(self.thresholds, score)

    def numbers(self, scores: Floats) -> Ints:
        numbers = kernel.grid_positions(scores, self.digits)
        if self.thresholds:
            numbers += self.threshold_array.searchsorted(scores, "right")
        return numbers

    def floor(self, score: float) -> float:
        """The least score in the same bin."""
        return self.edge(self.number(score))

    def edge(self, number: int) -> float:
        """The least score in a bin."""
        reached = int(self._threshold_numbers.searchsorted(number, "right"))
        on_grid = grid.edge(number - reached, self.digits)
        return max(on_grid, self.thresholds[reached - 1]) if reached else on_grid

    def _lows(self, numbers: Ints) -> Ints:
        reached = self._threshold_numbers.searchsorted(numbers, "right")
        edges = grid.edges(numbers - reached, self.digits)
        return keys_of(np.maximum(edges, np.append(-np.inf, self.threshold_array)[reached]))

    def ranges(self, numbers: Ints) -> tuple[Ints, Ints]:
        """The least and the greatest key of each bin."""
        first, last = numbers.min(initial=self.last), numbers.max(initial=0)
        if 0 < last - first < len(numbers) // 2:  # Many are the same.
            lows, highs = self.ranges(np.arange(first, last + 1))
            return lows[numbers - first], highs[numbers - first]
        following = self._lows(np.minimum(numbers + 1, self.last))
        return self._lows(numbers), np.where(numbers == self.last, HIGHEST, following - 1)

    def bins(self, numbers: Ints, keys: Ints, levels: Ints) -> tuple[Ints, Ints, Ints]:
        """The shape, least and greatest key of the bins of these levels around these keys.

        Of the shapes that would give the same range, it is always the same one.
        """
        first, last = self.ranges(numbers)
        mask, is_part = ~(-1 << levels), levels < WHOLE
        lows: Ints = np.where(is_part, np.maximum(first, keys & ~mask), first)
        highs = np.where(is_part, np.minimum(last, keys | mask), last)
        levels = np.where((lows == first) & (highs == last), WHOLE, bit_lengths(lows ^ highs))
        return np.where(lows == highs, 0, self.digits << LEVEL_BITS | levels), lows, highs

    def bins_around(self, keys: Ints, levels: Ints) -> tuple[Ints, Ints, Ints]:
        return self.bins(self.numbers(scores_of(keys)), keys, levels)

    def holders(self, score: float) -> Iterator[tuple[int, int]]:
        """The shape and least key of each bin that holds a score, narrowest first, as in `bins`."""
        key, number = key_of(score), self.number(score)
        position = number - (reached := bisect_right(self.thresholds, score))
        ends = grid.edge(position + 1, self.digits), *self.thresholds[reached : reached + 1]
        first = key_of(self.floor(score))
        last = HIGHEST if number == self.last else key_of(min(ends)) - 1
        for level in range(1, WHOLE):
            mask = (1 << level) - 1
            low, high = max(first, key & ~mask), min(last, key | mask)
            if low == first and high == last:
                break
            if (low ^ high).bit_length() == level:
                yield self.digits << LEVEL_BITS | level, low
        yield self.digits << LEVEL_BITS | WHOLE, first


def digits_of(shapes: Ints) -> Ints:
    return shapes >> LEVEL_BITS & 7


def shaped_highs(shapes: Ints, lows: Ints, thresholds: tuple[float, ...]) -> Ints:
    """The greatest key of each bin."""
    highs = lows.copy()
    for kind in np.flatnonzero(np.bincount(shapes >> LEVEL_BITS)[1:]).tolist():
        which = shapes >> LEVEL_BITS == kind + 1
        shape = int(shapes[which.argmax()])
        on = Grid(shape >> LEVEL_BITS & 7, () if shape & CROSSES else thresholds)
        keys, levels = lows[which], shapes[which] & WHOLE
        last = on.ranges(on.numbers(scores_of(keys)))[1]
        highs[which] = np.where(levels < WHOLE, np.minimum(last, keys | ~(-1 << levels)), last)
    return highs


def reshaped(
    shapes: Ints, lows: Ints, highs: Ints, thresholds: tuple[float, ...]
) -> tuple[Ints, Ints]:
    """The shapes and least keys of another curve's bins, in a curve that has these thresholds."""
    cuts = keys_of(np.array(thresholds, np.float64))
    crosses = cuts.searchsorted(lows, "right") != cuts.searchsorted(highs, "right")
    kinds = np.where(lows == highs, 0, shapes & ~(WHOLE | CROSSES) | crosses * CROSSES)
    new_shapes, new_lows = np.zeros_like(shapes), lows.copy()
    for kind in np.unique(kinds[kinds > 0]).tolist():
        which, on = (
            kinds == kind,
            Grid(kind >> LEVEL_BITS & 7, () if kind & CROSSES else thresholds),
        )
        found, new_lows[which], _ = on.bins_around(lows[which], shapes[which] & WHOLE)
        new_shapes[which] = found | kind & CROSSES
    return new_shapes, new_lows
