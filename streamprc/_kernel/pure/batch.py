"""Loops over whole columns."""

from heapq import heappush, heapreplace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprc._kernel import grid
from streamprc._kernel.entries import SMALL_LABELS, Entries, Ints
from streamprc._kernel.pure.tally import pack, unpack
from streamprc._kernel.pure.timeline import Timeline
from streamprc._kernel.score_keys import bit_lengths


def count_pairs(first: NDArray[Any], second: NDArray[Any]) -> Entries | None:
    """The sums of cells whose ids are these integers plus 1; None if one is not small.

    The columns are contiguous, not empty, and of one boolean or integer type.
    """
    if min(first.min(), second.min()) < 0 or max(first.max(), second.max()) >= SMALL_LABELS:
        return None
    counts = np.bincount(first.astype(np.intp) * SMALL_LABELS + second.astype(np.intp))
    used = np.flatnonzero(counts)
    truth, predicted = np.divmod(used.astype(np.int64), SMALL_LABELS)
    return Entries((1 + truth) << 32 | (1 + predicted) << 1, n=counts[used])


def count_timed_pairs(
    first: NDArray[Any], second: NDArray[Any], times: NDArray[Any], per_second: int, start: Timeline
) -> tuple[Entries, int, int] | None:
    """`count_pairs` by pane, with the newest time and the late rows, as `PaneGroups` gives them.

    `times` holds float64 seconds, or int64 ticks. Only the native kernel has this short cut.
    """
    return None


class PaneGroups:
    """Sums rows by pane and cell, leaving out the panes under `floor`.

    It moves `timeline` as the rows would one by one, and counts the late ones there.
    """

    def __init__(self, timeline: Timeline, floor: int) -> None:
        self._timeline = timeline
        self._floor = floor
        self._sums: dict[tuple[int, int], tuple[int, int]] = {}

    def fill(self, rows: Entries) -> None:
        timeline = self._timeline
        for t, cell, n, weight in unpack(rows):
            pane = t // timeline.step
            timeline.absorb(t, t, False, n * (pane < timeline.floor and not cell & 1), None)
            if pane >= self._floor:
                held_n, held_weight = self._sums.get((pane, cell), (0, 0))
                self._sums[pane, cell] = held_n + n, held_weight + weight

    def export(self) -> Entries:
        return pack([(*key, *sums) for key, sums in self._sums.items()], timed=True)


def count_overtaken(held: Ints, arriving: Ints, size: int) -> int:
    """How many arriving times find `size` greater ones before them. `held` is sorted."""
    heap, overtaken = held.tolist(), 0
    for t in arriving.tolist():
        if len(heap) < size:
            heappush(heap, t)
        elif t < heap[0]:
            overtaken += 1
        else:
            heapreplace(heap, t)
    return overtaken


def grid_positions(scores: NDArray[np.float64], digits: int) -> Ints:
    """The grid position of each score. None of them is NaN."""
    distinct, inverse = np.unique(scores, return_inverse=True)
    return np.array([grid.position(s, digits) for s in distinct.tolist()], np.int64)[inverse]


def bin_levels(keys: Ints, quantiles: Ints) -> Ints:
    """How many low bits each key can lose, at most 62, before its bin would hold two quantiles.

    `quantiles` are sorted, and the first two and last two lie beyond every key.
    """
    at = quantiles.searchsorted(keys, "right")
    a, b, c, d = ((keys ^ quantiles[at + offset]).view(np.uint64) for offset in range(-2, 2))
    apart = np.minimum(np.minimum(a | b, b | c), np.minimum(c | d, np.uint64(1 << 62)))
    return np.maximum(bit_lengths(apart.view(np.int64)) - 1, 0)


def slide(truth: NDArray[np.bool_], predicted: NDArray[np.bool_], size: int) -> NDArray[np.float64]:
    """Binary precision, recall and F1 of the last `size` rows, after each row: shape (3, n)."""
    sums = np.cumsum([truth & predicted, truth, predicted], axis=1)
    sums[:, size:] -= sums[:, :-size].copy()
    hits, true, claimed = sums
    with np.errstate(invalid="ignore"):
        return np.array([hits / claimed, hits / true, 2 * hits / (true + claimed)])


def totals(entries: Entries) -> tuple[int, int]:
    """As the method, which the native kernel outruns by far on a segment's few entries."""
    return entries.totals()
