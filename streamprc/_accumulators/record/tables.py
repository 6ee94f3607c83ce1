"""A record's tables as entries, checked in full, since a kernel trusts what it is given."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from streamprc._accumulators.codecs.sets import SetCodec, undetail, unhead
from streamprc._accumulators.keys import Key
from streamprc._accumulators.record.fields import column, fields, require, weight_column
from streamprc._accumulators.record.header import Segment
from streamprc._accumulators.record.layouts import Layout, cell_layout, item_layout
from streamprc._accumulators.settings import Settings
from streamprc._errors import StateError
from streamprc._input.sets import MAX_ITEMS
from streamprc._input.times import FIRST_DATE, MAX_INSTANT
from streamprc._input.weights import MAX_ROWS, from_limbs, require_room
from streamprc._kernel.entries import NEVER, Entries, Ints, concatenate
from streamprc._windows.timekeeper import Moment

_AT_ODDS = "its items are at odds with the sizes of its rows."


@dataclass(frozen=True)
class Tables:
    """What the header says that the tables hold."""

    settings: Settings
    moment: Moment
    labels: int
    segments: Sequence[Segment]

    def read(self, cells: Any, items: Any) -> dict[Key, Entries]:
        codec, segments = self.settings.codec, self.segments
        layout = cell_layout(codec, self.labels)
        parts = self._table(cells, "cells", layout, [s.cells for s in segments])
        for segment, part in zip(segments, parts, strict=True):
            self._check_rows(segment, part)
        if details := item_layout(codec, self.labels):
            lengths, by_row = [s.items for s in segments], bool(self.settings.extent.rows)
            read = _bare_table if by_row else self._table
            join = _rows_with_items if by_row else _sums_with_items
            parts = list(map(join, parts, read(items, "items", details, lengths)))
        else:
            unused = items is None and not any(s.items for s in segments)
            require(unused, "it has items, which only a SetConfusion with per_label keeps.")
        return {
            s.key: replace(part, passed=s.passed) if s.passed else part
            for s, part in zip(segments, parts, strict=True)
        }

    def _check_rows(self, segment: Segment, heads: Entries) -> None:
        rows, weight = heads.totals()
        if rows != segment.rows:
            raise StateError(f"a segment has {segment.rows:,} rows, but its cells count {rows:,}.")
        require_room(rows, weight)
        if rows and self.settings.extent.rows:
            require(self.moment.timed is not None, "it has rows, but time.timed is null.")
        if isinstance(self.settings.codec, SetCodec):
            tp, fp, fn = unhead(heads.cell)
            require((tp + np.maximum(fp, fn) <= MAX_ITEMS).all(), "a row has too many items.")

    def _table(self, stored: Any, name: str, layout: Layout, lengths: list[int]) -> list[Entries]:
        extent, length = self.settings.extent, sum(lengths)
        ranges = dict(layout.columns)
        if extent.step:
            require(self.moment.now != NEVER or not length, "it has panes, but time.now is null.")
            ranges["pane"] = self._panes()
        if self.moment.timed:
            ranges["t"] = -MAX_INSTANT, MAX_INSTANT
        if not extent.rows:
            ranges["n"] = 1, MAX_ROWS
        weighted = type(stored) is dict and "w" in stored
        table = fields(stored, name, [*ranges, "w"] if weighted else ranges)
        columns = {c: column(table[c], f"{name}.{c}", length, *ranges[c]) for c in ranges}
        entries = Entries(
            layout.pack(*(columns[c] for c in layout.columns)),
            columns.get("pane" if extent.step else "t"),
            columns.get("n"),
            weight_column(table["w"], f"{name}.w", length) if weighted else None,
        )
        parts = _split(entries, lengths)
        if not all(map(_is_by_time if extent.rows else _is_by_pane_and_cell, parts)):
            raise StateError(f"its {name} are out of order, or repeated.")
        return parts

    def _panes(self) -> tuple[int, int]:
        """The first and last pane that the window can hold."""
        extent = self.settings.extent
        first, last = FIRST_DATE // extent.step, self.moment.now // extent.step
        return max(first, last - extent.length + 1) if extent.length else first, last


def _bare_table(stored: Any, name: str, layout: Layout, lengths: list[int]) -> list[Entries]:
    table, ranges = fields(stored, name, layout.columns), layout.columns
    columns = (column(table[c], f"{name}.{c}", sum(lengths), *ranges[c]) for c in ranges)
    return _split(Entries(layout.pack(*columns)), lengths)


def _split(entries: Entries, lengths: list[int]) -> list[Entries]:
    if len(lengths) == 1:
        return [entries]
    return [entries.take(slice(*ends)) for ends in pairwise(accumulate(lengths, initial=0))]


def _is_by_time(entries: Entries) -> bool:
    return entries.t is None or bool((entries.t[1:] >= entries.t[:-1]).all())


def _is_by_pane_and_cell(entries: Entries) -> bool:
    return _rises(entries.times(), entries.cell)


def _rises(groups: Ints, values: Ints) -> bool:
    """Whether the groups never fall, and the values rise within each."""
    return not np.count_nonzero(groups[1:] - groups[:-1] < (values[1:] <= values[:-1]))


def _rows_with_items(heads: Entries, items: Entries) -> Entries:
    """Each row owns as many of the next items as its sizes add up to."""
    sizes = np.stack(unhead(heads.cell), axis=1)
    lengths = sizes.sum(axis=1)
    require(lengths.sum() == len(items), _AT_ODDS)
    rows, (labels, outcomes) = np.arange(len(heads)).repeat(lengths), undetail(items.cell)
    require(_rises(rows, labels), "the items of a row are out of order, or repeated.")
    counted = np.bincount(3 * rows + outcomes, minlength=sizes.size)
    require(np.array_equal(counted, sizes.ravel()), _AT_ODDS)
    cells = np.insert(items.cell, lengths.cumsum(), heads.cell)
    return heads.take(np.arange(len(heads)).repeat(lengths + 1)).with_cells(cells)


def _sums_with_items(heads: Entries, items: Entries) -> Entries:
    _require_agreement(heads, heads.counts().tolist(), items, items.counts().tolist())
    if heads.w is not None or items.w is not None:
        _require_agreement(heads, from_limbs(heads.limbs()), items, from_limbs(items.limbs()))
    return concatenate([heads, items])


def _require_agreement(
    heads: Entries, of_heads: list[int], items: Entries, of_items: list[int]
) -> None:
    """In each pane the items add up to the rows' sizes, and no label outweighs the rows."""
    in_pane: Counter[int] = Counter()
    unmatched: Counter[tuple[int, int]] = Counter()
    by_label: Counter[tuple[int, int]] = Counter()
    for pane, cell, amount in zip(
        heads.times().tolist(), heads.cell.tolist(), of_heads, strict=True
    ):
        in_pane[pane] += amount
        for outcome, size in enumerate(unhead(cell)):
            unmatched[pane, outcome] += amount * size
    for pane, cell, amount in zip(
        items.times().tolist(), items.cell.tolist(), of_items, strict=True
    ):
        label, outcome = undetail(cell)
        unmatched[pane, outcome] -= amount
        by_label[pane, label] += amount
    require(not any(unmatched.values()), _AT_ODDS)
    possible = all(amount <= in_pane[pane] for (pane, _), amount in by_label.items())
    require(possible, "a label is in more rows than there are.")
