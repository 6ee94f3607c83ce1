"""Each class's scores: exact while there are few, and then in bins as a `ScoreCurve`'s are.

Each pane of each class is binned by its own quantiles, so any sum of panes stays as fine.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from streamprc._counts import coarsening
from streamprc._counts.codecs.score_bins import KEPT_DIGITS, WHOLE, Grid, digits_of
from streamprc._input.probabilities import Floats
from streamprc._input.scores import widen
from streamprc._input.weights import as_floats
from streamprc._kernel import kernel
from streamprc._kernel.entries import EMPTY, FOREVER, Entries, Ints, concatenate
from streamprc._kernel.probability_cells import SCORE, detail, undetail
from streamprc._kernel.score_keys import MAX_EXACT, keys_of, scores_of
from streamprc._windows.window import Window, can_give, summed

_EXACT_IN_ALL = 250_000  # distinct scores, which the classes share equally
_FEW = 2000  # So many take no more room than their bins would.
_SKIP = 8
_COLUMNS_AT_A_TIME = 16
_FEW_CLASSES = 20
_MANY_CLASSES = 200
_SHAPE = (1 << 29) - 4  # the bits of a score's cell that are 0 if it is exact


class Resolution:
    """The more classes there are, the fewer cells each may have."""

    def __init__(self, classes: int) -> None:
        self.most_exact = max(_EXACT_IN_ALL // max(classes, 2), _FEW)
        self._grid = _grid(KEPT_DIGITS - (classes > _FEW_CLASSES) - (classes > _MANY_CLASSES))
        self._stride = 1 + (classes > _MANY_CLASSES)

    def of_column(self, id_: int, scores: Floats, is_truth: NDArray[np.bool_]) -> Entries:
        """The sums of a class's cells, from rows that have no weights."""
        sides = [_rising_keys(scores[side]) for side in (~is_truth, is_truth)]
        starts = [_run_starts(keys) for keys in sides]
        shapes = [np.zeros(len(each), np.int64) for each in starts]
        lows = [keys[each] for keys, each in zip(sides, starts, strict=True)]
        if sum(map(len, starts)) > self.most_exact:
            quantiles = coarsening.padded(
                [
                    keys[::-1][(self._shares(side) * len(keys)).astype(np.intp)]
                    for side, keys in enumerate(sides)
                    if len(keys)
                ]
            )
            for side, keys in enumerate(sides):
                near = self._near_edges(keys, quantiles)
                found, shapes[side], lows[side] = self._bins(keys[near], quantiles)
                starts[side] = near[found]
        return concatenate(
            [
                Entries(
                    detail(SCORE, id_, shapes[side] << 1 | side),
                    n=np.diff(starts[side], append=len(keys)),
                    score=lows[side],
                )
                for side, keys in enumerate(sides)
            ]
        )

    def coarsened(self, cells: Entries) -> Entries | None:
        """Sums by pane, with the classes that have too many scores in bins; None if none has."""
        owners = _owners(cells)
        is_crowded = np.bincount(owners, cells.cell & _SHAPE == 0, 1) > self.most_exact
        if cells.t is None:  # Each batch brings bins of its own, and those add up too.
            is_crowded |= np.bincount(owners, minlength=1) > self.most_exact + _FEW
        crowded = np.flatnonzero(is_crowded[1:]) + 1
        if not len(crowded):
            return None
        order, ends = owners.argsort(kind="stable"), np.bincount(owners).cumsum()
        pieces = [cells.take(~np.isin(owners, crowded))]
        for id_ in crowded.tolist():
            pieces += self._by_pane(cells.take(order[ends[id_ - 1] : ends[id_]]))
        return concatenate(pieces)

    def _by_pane(self, cells: Entries) -> list[Entries]:
        """Of one class. Its panes may only repeat each other's scores, or each have few."""
        if cells.t is None:
            return [self._binned(cells)]
        if coarsening.count_distinct(cells.scores()) <= self.most_exact:
            return [cells]
        cells = cells.take(cells.t.argsort())
        starts = _run_starts(cells.times())
        sizes = np.diff(starts, append=len(cells))
        is_full = np.add.reduceat(cells.cell & _SHAPE == 0, starts, dtype=np.int64) > _FEW
        full = map(slice, starts[is_full], (starts + sizes)[is_full])
        return [cells.take(~is_full.repeat(sizes)), *(self._binned(cells.take(x)) for x in full)]

    def _binned(self, cells: Entries) -> Entries:
        """Of one class in one pane. A cell that is already wider than its new bin stays."""
        cells = cells.take(cells.scores().argsort())
        (_, ids, values), lows, weights = undetail(cells.cell), cells.scores(), cells.limbs()
        quantiles = []
        for side in range(2):
            if len(falling := np.flatnonzero(values & 1 == side)[::-1]):
                above = as_floats(weights[falling]).cumsum()
                quantiles.append(lows[falling[above.searchsorted(self._shares(side) * above[-1])]])
        starts, *bins = self._bins(lows, coarsening.padded(quantiles))
        shapes, new_lows = np.repeat(bins, np.diff(starts, append=len(lows)), axis=1)
        old = values >> 1  # Of two bins of one grid that hold a key, the lower level is within.
        fits = (old == 0) | ((digits_of(old) == digits_of(shapes)) & (old <= shapes))
        new_cells = np.where(fits, detail(SCORE, ids, shapes << 1 | values & 1), cells.cell)
        sums = summed(replace(cells, cell=new_cells, score=np.where(fits, new_lows, lows))).export()
        return sums if cells.t is None else replace(sums, t=np.full(len(sums), cells.t[0]))

    def _bins(self, keys: Ints, quantiles: Ints) -> tuple[Ints, Ints, Ints]:
        """Of rising keys: where each bin's start, and its shape and least key."""
        starts, levels, numbers = self._runs(keys, quantiles)
        return starts, *self._grid.bins(numbers[starts], keys[starts], levels[starts])[:2]

    def _runs(self, keys: Ints, quantiles: Ints) -> tuple[Ints, Ints, Ints]:
        levels, numbers = kernel.bin_levels(keys, quantiles), self._grid.numbers(scores_of(keys))
        return _run_starts(keys >> levels, levels, numbers), levels, numbers

    def _near_edges(self, keys: Ints, quantiles: Ints) -> Ints:
        """The rising keys that may start a bin. None does between two that are in the same."""
        sample = np.append(keys[::_SKIP], keys[-1:])
        ends = self._runs(sample, quantiles)[0] * _SKIP
        near: Ints = (ends[:, None] + np.arange(1 - _SKIP, 1)).ravel()
        return near[(near >= 0) & (near < len(keys))]

    def _shares(self, side: int) -> NDArray[np.float64]:
        return coarsening.shares(side)[:: self._stride]


@cache
def _grid(digits: int) -> Grid:
    return Grid(digits)


def each_column(scores: Floats) -> Iterator[tuple[int, Floats]]:
    """Each column's position and scores. A few are copied at once, for the cache's sake."""
    for start in range(0, scores.shape[1], _COLUMNS_AT_A_TIME):
        yield from enumerate(scores[:, start : start + _COLUMNS_AT_A_TIME].copy().T.copy(), start)


def _owners(cells: Entries) -> NDArray[np.int32]:
    """The class of each score, and 0 for any other cell."""
    return np.where(cells.scores() != 0, cells.cell >> 32, 0).astype(np.int32)


def _rising_keys(scores: Floats) -> Ints:
    """Of those that are not 0."""
    scores = np.sort(scores)
    if scores.dtype == np.float32 and len(scores) and scores[0] > 1e-37 and scores[-1] < 1e38:
        # This is `widen` in the bits: half of a float32's last place is 2**28 of a float64's.
        keys: Ints = scores.astype(np.float64).view(np.int64)
        keys += (1 << 28) - (scores.view(np.int32) & 1)
        return keys
    return keys_of(widen(scores[scores != 0]))


def _run_starts(first: Ints, *others: Ints) -> Ints:
    is_start = np.ones(len(first), bool)
    np.not_equal(first[1:], first[:-1], out=is_start[1:])
    for column in others:
        is_start[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(is_start)


def make_room(window: Window) -> None:
    """Coarsen a window that has filled its room. A window of rows has a bound of its own."""
    store = window.store
    if window.time.extent.rows:
        store.room = FOREVER
    elif store.tally.size >= store.room and window.tally().size >= store.room:
        cells = window.export()
        classes = np.count_nonzero(np.bincount(_owners(cells))[1:])
        if (binned := Resolution(int(classes)).coarsened(cells)) is not None:
            load = store.load if isinstance(store, kernel.Panes) else store.tally.load
            kernel.run_whole([store.clear, partial(load, binned)])
        store.room = store.tally.size + max(store.tally.size, MAX_EXACT)


def cells_to_revert(
    window: Window, cells: Sequence[int], weight: int, when: int | None
) -> Sequence[int]:
    """With each score in the narrowest bin that holds such a row, if it is no longer exact."""
    lacking = [cell for cell in cells if not can_give(window.held(cell, when), weight)]
    if not all(cell >> 64 for cell in lacking):
        return cells  # It was never counted.
    found = {}
    for cell in lacking:
        if holders := [each for each in _holders(cell) if window.held(each, when)[0]]:
            found[cell] = coarsening.narrowest(window, holders, weight, when)
    return [found.get(cell, cell) for cell in cells]


def _holders(cell: int) -> Iterator[int]:
    yield cell
    (score,) = scores_of(np.array([cell >> 64])).tolist()
    bins = [each for digits in range(KEPT_DIGITS, 0, -1) for each in _grid(digits).holders(score)]
    for shape, low in sorted(bins, key=lambda each: each[0] & WHOLE):
        yield low << 64 | cell & FOREVER | shape << 2


def listed(cells: Entries) -> Entries:
    """Without the cells of scores of 0, which were counted only to keep the rows in step."""
    return cells.take(cells.scores() != 0) if len(cells) else EMPTY
