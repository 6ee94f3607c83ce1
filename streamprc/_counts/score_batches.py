"""A large batch of scores is put in bins as it is summed, since a cell for each would be slow."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamprc._counts import batches
from streamprc._counts.coarsening import (
    NEWEST_EXACT,
    count_distinct,
    crowded_panes,
    padded,
    shares,
    weighted_quantiles,
)
from streamprc._counts.codecs.codec import LOW_BITS, Encoded
from streamprc._counts.codecs.pairs import pair, unpair
from streamprc._counts.codecs.scores import ScoreCodec
from streamprc._counts.keys import Key
from streamprc._counts.window_set import WindowSet
from streamprc._input.coded import Coded
from streamprc._input.labels import Label
from streamprc._input.times import instant_column
from streamprc._input.weights import fixed_column
from streamprc._kernel import kernel
from streamprc._kernel.entries import Entries, Ints, concatenate
from streamprc._kernel.score_keys import MAX_EXACT, scores_of
from streamprc._windows.batch import Batch
from streamprc._windows.timekeeper import Moment
from streamprc._windows.window import Window

_LARGE = 30_000  # rows
_HUGE = 300_000  # rows, which are too many to be held one by one even for a moment
_SAMPLE = 8192  # rows of a class, from which its quantiles are taken
_TOP = 0.03  # the share of a class, the highest, that is not sampled
_GOLDEN = 0.6180339887498949
_PROBES = 100_000  # rows whose bins are listed; the few that fall in no such bin stay exact

Selection = slice | NDArray[Any]


class _Choice(NamedTuple):
    """The bins of one window, and the number of the bin of each of its `rows`."""

    shapes: Ints
    lows: Ints
    rows: Selection
    numbers: NDArray[np.int32]


def summarise(
    codec: ScoreCodec,
    labels: Sequence[Label | None],
    windows: WindowSet,
    keys: Coded | None,
    encoded: Encoded,
    batch: Batch,
) -> tuple[Moment, dict[Key, Entries]]:
    """As `batches.summarise`."""
    window = windows.window(None)
    is_open = window.store.bins is not None and not window.time.extent.step and keys is None
    if batch.length < (_HUGE if is_open else _LARGE):
        return batches.summarise(windows, keys, encoded, batch._replace(has_repeats=False))
    if not window.time.extent.rows:
        assert batch.scores is not None
        sides, scores = codec.sides_by_id(labels), batch.scores(slice(0, batch.length))
        row_sides = _row_sides(sides[1:], encoded.columns[0].coded.codes)
        numbers = np.zeros(batch.length, np.int32)  # of each row's bin, from 1; 0 keeps it exact
        shapes = lows = np.zeros(1, np.int64)
        for window, rows in _large_groups(windows, keys, batch):
            if chosen := _choose_bins(codec, window, rows, batch, scores, row_sides):
                numbers[chosen.rows] = chosen.numbers
                if len(lows) > 1:  # Those of earlier segments come first.
                    numbers[chosen.rows] += (len(lows) - 1) * (chosen.numbers > 0)
                shapes, lows = np.append(shapes, chosen.shapes), np.append(lows, chosen.lows)
        batch = batch._replace(scores=scores.__getitem__)
        if len(lows) > 1:
            moment, parts = (
                keys is None and _summed_in_one_array(window, encoded, batch, numbers, len(lows))
            ) or batches.summarise(windows, keys, encoded, _in_bins(batch, numbers))
            are_sums = len(set(sides[1:].tolist())) == len(sides) - 1
            parts = {key: _shaped(cells, shapes, lows) for key, cells in parts.items()}
            timed = (x for x in parts.values() if x.t is not None and x.t.size and np.ptp(x.t))
            if not any(len(crowded_panes(cells, sides, are_sums=are_sums)) for cells in timed):
                return moment, parts
    return batches.summarise(windows, keys, encoded, batch)


def _row_sides(sides: Ints, codes: NDArray[Any]) -> NDArray[Any]:
    if sides.tolist() == list(range(len(sides))):  # as with the labels 0 and 1
        return codes
    return sides.astype(np.int8).take(codes.astype(np.intp, copy=False))


def _large_groups(
    windows: WindowSet, keys: Coded | None, batch: Batch
) -> Iterator[tuple[Window, Selection]]:
    """The windows that get many rows, and which rows those are."""
    counted = batch.counted()
    if keys is None:
        yield windows.window(None), slice(None) if counted is None else np.flatnonzero(counted)
        return
    codes = keys.codes.astype(np.min_scalar_type(len(keys.values)))
    sizes = np.bincount(codes.astype(np.intp, copy=False))
    if sizes.max() >= _LARGE:
        order, ends = codes.argsort(kind="stable"), sizes.cumsum()
        for code in np.flatnonzero(sizes >= _LARGE).tolist():
            rows = order[ends[code] - sizes[code] : ends[code]]
            yield (
                windows.window(keys.values[code]),
                rows if counted is None else rows[counted[rows]],
            )


def _choose_bins(
    codec: ScoreCodec, window: Window, rows: Selection, batch: Batch, scores: Ints, sides: Any
) -> _Choice | None:
    """None unless the window is sure to have too many distinct scores."""
    time, newest = window.time, None
    if time.extent.step and batch.t is not None:
        panes = instant_column(batch.t) // time.extent.step
        if time.timeline.reach:
            stays = panes[rows] >= time.floor_after(Moment(batch.newest()[1]))
            rows = rows if stays.all() else np.arange(batch.length)[rows][stays]
        if len(held := panes[rows]) > NEWEST_EXACT:
            newest = held > np.partition(held, -NEWEST_EXACT - 1)[-NEWEST_EXACT - 1]
    keys = scores[rows]
    if len(keys) < _LARGE or not (_stays_binned(window) or _are_too_many(keys)):
        return None
    weights = None if batch.n is None else batch.n[rows].astype(np.float64)
    if batch.w is not None:
        limbs = fixed_column(batch.w, 0)[rows]
        weights = (limbs[:, 0] + limbs[:, 1] * 2.0**-64) * (1 if weights is None else weights)
    quantiles = padded(list(_quantiles(keys, sides[rows], weights)))
    probes = np.sort(np.concatenate([_sample(keys, min(len(keys) // 4, _PROBES)), quantiles[2:-2]]))
    levels, on_grid = kernel.bin_levels(probes, quantiles), codec.grid.numbers(scores_of(probes))
    is_new = np.append(True, (np.diff(probes | ~(-1 << levels)) != 0) | (np.diff(on_grid) != 0))
    shapes, lows, highs = codec.grid.bins(on_grid[is_new], probes[is_new], levels[is_new])
    numbers = kernel.BinFinder(lows, highs).find_all(keys)
    numbers += 1
    if newest is not None:
        numbers[newest] = 0
    if not time.extent.step and window.store.bins is None:
        window.store.room = 0  # So that these bins are opened to later rows.
    return _Choice(shapes, lows, rows, numbers)


def _stays_binned(window: Window) -> bool:
    return not window.time.timeline.reach and bool((window.tally().export().cell & LOW_BITS).any())


def _are_too_many(keys: Ints) -> bool:
    """It may say no when they are, which only costs time."""
    if len(keys) <= MAX_EXACT:
        return False
    found = count_distinct(keys[: MAX_EXACT + MAX_EXACT // 10])
    if MAX_EXACT // 4 < found <= MAX_EXACT:
        found = count_distinct(keys[: 10 * MAX_EXACT])
    return found > MAX_EXACT


def _sample(values: NDArray[Any], size: int) -> NDArray[Any]:
    """Unlike a stride, these steps match no period in the rows."""
    if len(values) <= 2 * size:
        return values
    steps = np.arange(size) * _GOLDEN
    rows: NDArray[np.intp] = ((steps - np.floor(steps)) * len(values)).astype(np.intp)
    return values[rows]


def _quantiles(keys: Ints, sides: Any, weights: Any) -> Iterator[Ints]:
    sides = sides.astype(np.int8, copy=False)
    for side in range(3):
        if not (count := int(np.count_nonzero(is_own := sides == side))):
            continue
        if weights is not None:
            yield weighted_quantiles(keys[is_own], weights[is_own], side)
            continue
        wanted, falling = shares(side), np.sort(_sample_of(keys, is_own, count))[::-1]
        found = falling[(wanted * len(falling)).astype(np.intp)]
        if len(falling) < count:
            is_own &= keys > falling[int(_TOP * len(falling))]
            top, ranks = np.sort(keys[np.flatnonzero(is_own)])[::-1], wanted * count
            found[ranks < len(top)] = top[ranks[ranks < len(top)].astype(np.intp)]
        yield found


def _sample_of(keys: Ints, is_own: NDArray[np.bool_], count: int) -> Ints:
    """Of one class. Listing all the rows of a common one would take longer than the rest."""
    if count > max(len(keys) // 8, 2 * _SAMPLE):
        size = _SAMPLE * len(keys) // count
        found: Ints = _sample(keys, size)[_sample(is_own, size)]
        if len(found) > _SAMPLE // 2:
            return found
    return _sample(keys[is_own], _SAMPLE)


def _in_bins(batch: Batch, numbers: NDArray[np.int32]) -> Batch:
    """Until they are summed, cells hold the number of their bin, or else their score."""
    scores = batch.scores
    assert scores is not None

    def cells(rows: slice) -> Ints:
        return batch.cells(rows) | numbers[rows] << 1

    return batch._replace(cells=cells, scores=lambda rows: scores(rows) * (numbers[rows] == 0))


def _summed_in_one_array(
    window: Window, encoded: Encoded, batch: Batch, numbers: NDArray[np.int32], bins: int
) -> tuple[Moment, dict[Key, Entries]] | None:
    """A short cut for rows that each count once, if their panes, labels and bins are few."""
    extent, coded = window.time.extent, encoded.columns[0].coded
    is_timed, size = bool(extent.step), len(coded.values) * bins
    if batch.w is not None or batch.counted() is not None or (is_timed and batch.t is None):
        return None
    moment, first, panes, times = Moment(), 0, 1, None
    if batch.t is not None:
        # The window checks the times, and tells which rows are late and which panes stay.
        blank = batch._replace(cells=lambda rows: np.zeros(rows.stop - rows.start, np.int64))
        held, moment = window.summarise(blank._replace(scores=None))
        if held.totals()[0] < batch.length:
            return None
        if is_timed:
            first, panes = int(held.times().min()), int(np.ptp(held.times())) + 1
            times = instant_column(batch.t) // extent.step
    if panes * size > 4 * batch.length:
        return None
    slots = np.multiply(coded.codes, bins, dtype=np.int64, casting="unsafe")
    slots += numbers
    if times is not None:
        slots += (times - first) * size
    counts = np.bincount(slots, minlength=panes * size)
    counts[::bins] = 0  # These rows stay exact.
    used, exact = np.flatnonzero(counts != 0), np.flatnonzero(numbers == 0)
    pane, rest = np.divmod(used, size)
    assert batch.scores is not None
    sums = Entries(pair(*np.divmod(rest, bins)), pane + first if is_timed else None, counts[used])
    rows = Entries(
        coded.codes[exact].astype(np.int64) << 32,
        None if times is None else times[exact],
        score=batch.scores(slice(None))[exact],
    )
    cells = concatenate([sums, rows])
    return moment, {None: cells.with_cells(encoded.widen(cells.cell))}


def _shaped(cells: Entries, shapes: Ints, lows: Ints) -> Entries:
    ids, numbers = unpair(cells.cell)
    return replace(cells, cell=pair(ids, shapes[numbers]), score=cells.scores() | lows[numbers])
