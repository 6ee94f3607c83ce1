"""Keeping a curve's memory bounded, by putting scores in bins once there are too many.

A bin is as wide as it can be without holding two of a class's quantiles. So it holds a small
share of each class wherever the scores lie, and a score that many rows have stays apart.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprc._counts.codecs.codec import LOW_BITS
from streamprc._counts.codecs.pairs import pair, unpair
from streamprc._counts.codecs.score_bins import KEPT_DIGITS
from streamprc._counts.codecs.scores import POSITIVE, ScoreCodec
from streamprc._input.labels import Label
from streamprc._kernel import kernel
from streamprc._kernel.entries import FOREVER, NEVER, Entries, Ints, concatenate
from streamprc._kernel.score_keys import FIRST_ROOM, LEVEL_BITS, MAX_EXACT
from streamprc._scores.calibration import summed
from streamprc._scores.curves import Floats
from streamprc._windows.window import Window, can_give

NEWEST_EXACT = 20_000  # The newest panes are left as they are, while they hold no more cells.
_QUANTILES = 1000
_GROWTH = 0.003, 0.01, 1.0  # by side: from one of the highest quantiles to the next
_OPEN_STEPS = 2  # from quantile to quantile, that a bin may hold and still take new rows
_SPARE_CELLS = 20_000
_FEW_CELLS = 4000
_CROWDED = 1 / 400  # the chance that two of a pane's rows of one class share a bin


@cache
def shares(side: int) -> Floats:
    """The shares of a class that lie above its quantiles.

    Average precision turns on the highest rows, however few they are, so those have more.
    """
    even, turn = np.arange(0.5, _QUANTILES) / _QUANTILES, 1 / (_QUANTILES * _GROWTH[side])
    return np.append(turn * np.exp(-np.arange(0, 18, _GROWTH[side]))[::-1], even[even > turn])


def weighted_quantiles(keys: Ints, weights: Floats, side: int) -> Ints:
    order = keys.argsort()[::-1]
    above = weights[order].cumsum()
    found: Ints = keys[order[above.searchsorted(shares(side) * above[-1])]]
    return found


def padded(quantiles: Sequence[Ints]) -> Ints:
    """Those of several classes, as `bin_levels` takes them."""
    keys: Ints = np.sort(np.concatenate([*quantiles, [NEVER, NEVER, FOREVER, FOREVER]]))
    is_needed: NDArray[np.bool_] = np.append([True, True], keys[2:] != keys[:-2])
    return keys[is_needed]  # Two that are equal keep a score apart, and a third adds nothing.


def _weights(cells: Entries) -> Floats:
    if cells.w is None:
        return cells.counts().astype(np.float64)
    limbs = cells.w
    return limbs[:, 0] + limbs[:, 1] * 2.0**-64


def _quantiles(cells: Entries, sides: Ints) -> Ints:
    keys, weights, classes = cells.scores(), _weights(cells), sides[cells.cell >> 32]
    masks = (classes == side for side in range(3))
    return padded(
        [weighted_quantiles(keys[x], weights[x], side) for side, x in enumerate(masks) if x.any()]
    )


def _binned(codec: ScoreCodec, cells: Entries, quantiles: Ints) -> Entries:
    """A cell that is already wider than its new bin stays as it is."""
    (ids, shapes), (lows, highs) = unpair(cells.cell), codec.ranges(cells)
    new_shapes, new_lows, ends = codec.grid.bins_around(lows, kernel.bin_levels(lows, quantiles))
    fits = highs <= ends
    return replace(
        cells,
        cell=pair(ids, np.where(fits, new_shapes, shapes)),
        score=np.where(fits, new_lows, lows),
    )


def crowded_panes(cells: Entries, sides: Ints, *, are_sums: bool = False) -> Ints:
    """Those whose rows gather in a few bins, since their scores are unlike those of the others.

    If the cells `are_sums`, no two of them have the same pane, side and bin.
    """
    panes, pane = _numbered(cells.times())
    group, weight = 3 * pane + sides[cells.cell >> 32], _weights(cells)
    n: NDArray[Any] = cells.counts()
    totals, rows = (np.bincount(group, x, 3 * len(panes)) for x in (weight, n))
    inside = np.flatnonzero(cells.cell & LOW_BITS)
    group, weight, n = group[inside], weight[inside], n[inside]
    if not are_sums:
        lows, low = np.unique(cells.scores()[inside], return_inverse=True)
        bins, bin_ = np.unique(group * len(lows) + low, return_inverse=True)
        group = bins // max(len(lows), 1)
        weight, n = summed(bin_, weight, len(bins)), np.bincount(bin_, n)
    shared = np.bincount(group, weight**2 * (1 - 1 / n), len(totals))
    by_chance = 8 / np.maximum(rows, 1) ** 2  # A few rows may share a bin in any pane.
    is_crowded = shared > totals**2 * (_CROWDED + by_chance)
    found: Ints = panes[is_crowded.reshape(-1, 3).any(axis=1)]
    return found


def _numbered(times: Ints) -> tuple[Ints, Ints]:
    """Rising panes, among which are all of these, and the index of each."""
    if len(times) and np.ptp(times) < len(times):
        return np.arange(times.min(), times.max() + 1), times - times.min()
    return np.unique(times, return_inverse=True)


def make_room(window: Window, codec: ScoreCodec, names: Sequence[Label | None]) -> None:
    """Coarsen a window that has filled its room, unless it has few distinct scores."""
    store = window.store
    if store.tally.size < store.room or window.tally().size < store.room:
        return
    cells, sides, spare = store.tally.export(), codec.sides_by_id(names), MAX_EXACT
    if not isinstance(store, kernel.Panes):
        if (cells.cell & LOW_BITS).any() or count_distinct(cells.scores()) > MAX_EXACT:
            binned = _binned(codec, cells, _quantiles(cells, sides))
            kernel.run_whole([store.clear, partial(store.tally.load, binned)])
            store.room = store.tally.size + max(store.tally.size, _SPARE_CELLS)
            _open_bins(store, codec, store.tally.export(), sides)
            return
    elif count_distinct(cells.scores()) > MAX_EXACT:
        held, pane = window.export(), window.time.timeline.pane
        _coarsen_panes(store, codec, held, _quantiles(cells, sides), sides)
        spare = max(spare, len(held) // 16)
        if not window.time.extent.by_row:
            _open_bins(store, codec, store.export(pane, pane), sides)
    store.room = max(FIRST_ROOM, store.tally.size + max(store.tally.size // 2, spare))


def _open_bins(store: kernel.Store, codec: ScoreCodec, cells: Entries, sides: Ints) -> None:
    """Let new scores join the narrowest bins of these cells, for as long as those stay light."""
    store.bins, weights, classes = None, _weights(cells), sides[cells.cell >> 32]
    totals, (lows, highs) = summed(classes, weights, 3), codec.ranges(cells)
    shapes = unpair(cells.cell)[1]
    own = np.flatnonzero(shapes >> LEVEL_BITS == KEPT_DIGITS)
    if not len(own):
        return
    own = own[np.lexsort((~highs[own], lows[own]))]
    own = own[np.append(lows[own][1:] > highs[own][:-1], True)]  # Drop any that holds the next.
    at = lows[own].searchsorted(lows, "right") - 1
    is_inside = (at >= 0) & (highs <= highs[own][at]) & (shapes > 0)
    slots = (classes * len(own) + at)[is_inside]
    held = summed(slots, weights[is_inside], 3 * len(own)).reshape(3, -1)
    under = summed(classes * (len(own) + 1) + at + 1, weights, 3 * (len(own) + 1)).reshape(3, -1)
    above = 1 - under.cumsum(axis=1)[:, 1:] / np.where(totals, totals, 1)[:, None]
    most = _OPEN_STEPS * np.minimum(np.array(_GROWTH)[:, None] * above, 1 / _QUANTILES)
    columns, pane = np.array([lows[own], highs[own], shapes[own]]), int(cells.times()[0])
    positive = int(sides.tolist().index(POSITIVE)) if POSITIVE in sides else -1
    store.bins = kernel.open_bins(columns, most, held, totals, positive, pane)


def count_distinct(keys: Ints) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(keys))))


def _coarsen_panes(
    store: kernel.Panes, codec: ScoreCodec, cells: Entries, quantiles: Ints, sides: Ints
) -> None:
    """Each pane stays fine enough to be read on its own, and so does any sum of panes."""
    panes, pane, sizes = np.unique(cells.times(), return_inverse=True, return_counts=True)
    exact = np.bincount(pane, cells.cell & LOW_BITS == 0)
    is_due = (sizes[::-1].cumsum()[::-1] > NEWEST_EXACT) & (exact > sizes / 4)
    cells = cells.take(is_due[pane])
    binned = _binned(codec, cells, quantiles)
    is_crowded = np.isin(cells.times(), crowded_panes(binned, sides))
    pieces = [binned.take(~is_crowded), *_each_on_its_own(codec, cells.take(is_crowded), sides)]
    emptying = [partial(store.empty, pane) for pane in panes[is_due].tolist()]
    kernel.run_whole([*emptying, partial(store.load, concatenate(pieces))])


def _each_on_its_own(codec: ScoreCodec, cells: Entries, sides: Ints) -> Iterator[Entries]:
    cells = cells.take(cells.times().argsort())
    _, starts, sizes = np.unique(cells.times(), return_index=True, return_counts=True)
    is_small = sizes <= _FEW_CELLS
    yield cells.take(is_small.repeat(sizes))
    for start, size in zip(starts[~is_small], sizes[~is_small], strict=True):
        pane = cells.take(slice(start, start + size))
        yield _binned(codec, pane, _quantiles(pane, sides))


def cell_to_revert(
    window: Window, codec: ScoreCodec, cell: int, score: float, weight: int, when: int | None
) -> int:
    """The narrowest cell that holds a row like this one. `cell` is where it would go today.

    The row may be in a wider one, but then one of the narrow cell's can stand in for it there.
    If their weights do not allow that, the cells are made one first.
    """
    held, truth = partial(window.held, when=when), cell & FOREVER & ~LOW_BITS
    if can_give(held(cell), weight):
        return cell
    own = chain(
        [cell], (low << 64 | truth | shape << 1 for shape, low in codec.grid.holders(score))
    )
    holders = [each for each in own if held(each)[0]]
    if not holders:  # It may have come from a curve with another grid.
        cells = window.held_with(when)
        holders = codec.holding(cells.take(cells.cell & ~LOW_BITS == truth), score)
    return narrowest(window, holders, weight, when) if holders else cell


def narrowest(window: Window, holders: Sequence[int], weight: int, when: int | None) -> int:
    """Of cells that have rows, narrowest first, the one to take a row of this weight from."""
    held = partial(window.held, when=when)
    if can_give(held(holders[0]), weight):
        return holders[0]
    rows, weights = zip(*map(held, holders), strict=True)
    if can_give((sum(rows), sum(weights)), weight):
        kernel.run_whole(
            [x for each in holders[:-1] for x in window.moving(each, holders[-1], when)]
        )
        return holders[-1]
    return holders[0]
