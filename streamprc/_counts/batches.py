"""Columns of rows, reduced to what their windows need of them. Nothing here changes a window."""

import numpy as np

from streamprc._counts.codecs.codec import Encoded
from streamprc._counts.keys import OVERFLOW, Key
from streamprc._counts.segments import Segments
from streamprc._counts.window_set import WindowSet
from streamprc._errors import InputError
from streamprc._input.coded import Coded
from streamprc._input.columns import is_scalar, number_array, require_length
from streamprc._input.foreign import sole_value
from streamprc._input.times import instant_column
from streamprc._input.weights import count_column, exact_sum
from streamprc._kernel.entries import Entries, Ints
from streamprc._windows.batch import Batch
from streamprc._windows.timekeeper import Moment, Timekeeper


def with_columns(encoded: Encoded, w: object, t: object, count: object) -> Batch:
    """One value may stand for a whole column."""
    columns = {}
    for name, column in ("w", w), ("t", t), ("count", count):
        if column is not None and is_scalar(column):
            columns[name] = number_array([sole_value(column)], name).repeat(encoded.length)
        elif column is not None:
            columns[name] = number_array(column, name)
            require_length(encoded.length, len(columns[name]), name)
    n = None if count is None else count_column(columns["count"])
    w, t = columns.get("w"), columns.get("t")
    batch = Batch(encoded.length, encoded.cells, w, t, None, n, encoded.kept, encoded.scores)
    return (
        batch if (counted := batch.counted()) is None or counted.any() else batch._replace(length=0)
    )


def count_ignored(encoded: Encoded, batch: Batch) -> int:
    each = encoded.ignored_items if encoded.kept is None else ~encoded.kept
    return 0 if each is None else exact_sum(each * (1 if batch.n is None else batch.n))


def summarise(
    windows: WindowSet, keys: Coded | None, encoded: Encoded, batch: Batch
) -> tuple[Moment, dict[Key, Entries]]:
    """The batch's moment, and the entries that each window is to get."""
    window = windows.window(None)
    if keys is None:
        entries, moment = window.summarise(batch)
        split: dict[Key, Entries] = {None: entries}
    else:
        assert isinstance(windows, Segments)
        holders = _holders(windows, window.time, keys, batch)
        numbers = {key: number for number, key in enumerate(dict.fromkeys(holders.values()))}
        if len(numbers) * encoded.bound >= 1 << 63:
            raise InputError("The batch has too many distinct keys and labels. Split it.")
        # A row's segment rides in the high part of its cells, so one pass sums them all.
        shifts = np.zeros(len(keys.values), np.int64)
        shifts[list(holders)] = [numbers[key] * encoded.bound for key in holders.values()]
        shifted = batch._replace(shift=lambda part: shifts.take(keys.codes[part].astype(np.intp)))
        entries, moment = window.summarise(shifted)
        owners, cells = np.divmod(entries.cell, encoded.bound)
        if not window.time.extent.rows:  # Every entry stays, so all are widened at once.
            return moment, _split(entries.with_cells(encoded.widen(cells)), owners, list(numbers))
        split = _split(entries.with_cells(cells), owners, list(numbers))
    parts, late = {}, moment.late
    for key, entries in split.items():
        kept, overtaken = windows.window(key).admit(entries)
        parts[key] = kept.with_cells(encoded.widen(kept.cell))
        late += overtaken
    return moment._replace(late=late), parts


def _holders(segments: Segments, time: Timekeeper, keys: Coded, batch: Batch) -> dict[int, Key]:
    """The segment of each key's code. Segments go to keys in the order that they appear."""
    if not segments.may_overflow(keys.values):
        return dict(enumerate(keys.values))
    counted, floor = batch.counted(), time.timeline.floor
    if time.timeline.reach and batch.t is not None:
        floor = time.floor_after(Moment(batch.newest()[1]))
        panes = instant_column(batch.t) // time.extent.step
        counted = panes >= floor if counted is None else counted & (panes >= floor)
    codes = (keys if counted is None else keys._replace(codes=keys.codes[counted])).first_rows()
    holders = segments.holders((keys.values[code] for code in codes), floor)
    return {code: holders[keys.values[code]] for code in codes} or {0: OVERFLOW}


def _split(entries: Entries, numbers: Ints, keys: list[Key]) -> dict[Key, Entries]:
    """The entries of each key, in their order. `numbers` has each entry's index in `keys`."""
    order = numbers.astype(np.min_scalar_type(len(keys))).argsort(kind="stable")
    entries = entries.take(order)
    edges = numbers[order].searchsorted(np.arange(len(keys) + 1)).tolist()
    spans = zip(keys, edges, edges[1:], strict=False)
    return {key: entries.take(slice(start, stop)) for key, start, stop in spans if start < stop}
