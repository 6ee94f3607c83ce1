"""A record's tables as entries, checked in full, since a kernel trusts what it is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from streamprc._accumulators.records.fields import column, fields, weight_column
from streamprc._accumulators.records.header import Segment
from streamprc._counts.codecs.codec import StoredColumns
from streamprc._counts.keys import Key
from streamprc._counts.settings import Settings
from streamprc._errors import StateError, require_sound
from streamprc._input.times import FIRST_DATE, MAX_INSTANT
from streamprc._input.weights import MAX_ROWS, require_room
from streamprc._kernel.entries import NEVER, Entries, rises
from streamprc._kernel.score_keys import HIGHEST, LOWEST
from streamprc._windows.timekeeper import Moment


@dataclass(frozen=True)
class Tables:
    """What the header says that the tables hold."""

    settings: Settings
    moment: Moment
    labels: int
    segments: Sequence[Segment]
    version: int

    def read(self, cells: object, items: object) -> dict[Key, Entries]:
        codec, segments = self.settings.codec, self.segments
        form, by_row = codec.stored_cells(self.labels), bool(self.settings.extent.rows)
        heads = self._table(cells, "cells", form, [s.cells for s in segments])
        for segment, part in zip(segments, heads, strict=True):
            self._check_rows(segment, part)
        details: Sequence[Entries | None] = [None] * len(heads)
        if item_form := codec.stored_items(self.labels):
            read = _bare_table if by_row else self._table
            details = read(items, "items", item_form, [s.items for s in segments])
        else:
            unused = items is None and not any(s.items for s in segments)
            require_sound(
                unused,
                "it has items, which only a SetConfusion with per_label, or Probabilities, keeps.",
            )
        parts = map(partial(codec.joined, by_row=by_row), heads, details)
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
            require_sound(self.moment.timed is not None, "it has rows, but time.timed is null.")

    def _table(
        self, stored: object, name: str, form: StoredColumns, lengths: list[int]
    ) -> list[Entries]:
        extent, length = self.settings.extent, sum(lengths)
        ranges = dict(form.ranges)
        if extent.step:
            require_sound(
                self.moment.now != NEVER or not length, "it has panes, but time.now is null."
            )
            ranges["pane"] = self._panes()
        if self.moment.timed and extent.rows:
            ranges["t"] = -MAX_INSTANT, MAX_INSTANT
        if not extent.rows:
            ranges["n"] = 1, MAX_ROWS
        may_have_scores = self.version > 2 and self.settings.codec.holds_scores
        if form.has_scores or (may_have_scores and _has(stored, "score")):
            ranges["score"] = LOWEST, HIGHEST
        weighted = _has(stored, "w")
        table = fields(stored, name, [*ranges, "w"] if weighted else ranges)
        columns = {c: column(table[c], f"{name}.{c}", length, *ranges[c]) for c in ranges}
        entries = Entries(
            form.pack(*(columns[c] for c in form.ranges)),
            columns.get("pane" if extent.step else "t"),
            columns.get("n"),
            weight_column(table["w"], f"{name}.w", length) if weighted else None,
            score=columns.get("score"),
        )
        if form.check:
            form.check(entries)
        parts = _split(entries, lengths)
        if not all(map(_is_by_time if extent.rows else _is_by_pane_and_cell, parts)):
            raise StateError(f"its {name} are out of order, or repeated.")
        return parts

    def _panes(self) -> tuple[int, int]:
        """The first and last pane that the window can hold."""
        extent = self.settings.extent
        first, last = FIRST_DATE // extent.step, self.moment.now // extent.step
        return max(first, last - extent.length + 1) if extent.length else first, last


def _has(table: object, name: str) -> bool:
    return type(table) is dict and name in table


def _bare_table(
    stored: object, name: str, form: StoredColumns, lengths: list[int]
) -> list[Entries]:
    ranges = form.ranges | ({"score": (LOWEST, HIGHEST)} if form.has_scores else {})
    table = fields(stored, name, ranges)
    columns = {c: column(table[c], f"{name}.{c}", sum(lengths), *ranges[c]) for c in ranges}
    entries = Entries(form.pack(*(columns[c] for c in form.ranges)), score=columns.get("score"))
    if form.check:
        form.check(entries)
    return _split(entries, lengths)


def _split(entries: Entries, lengths: list[int]) -> list[Entries]:
    if len(lengths) == 1:
        return [entries]
    return [entries.take(slice(*ends)) for ends in pairwise(accumulate(lengths, initial=0))]


def _is_by_time(entries: Entries) -> bool:
    return entries.t is None or bool((entries.t[1:] >= entries.t[:-1]).all())


def _is_by_pane_and_cell(entries: Entries) -> bool:
    if entries.score is None:
        return rises(entries.times(), entries.cell)
    panes, cells, scores = entries.times(), entries.cell, entries.score
    higher = (cells[1:] > cells[:-1]) | ((cells[1:] == cells[:-1]) & (scores[1:] > scores[:-1]))
    return not (np.diff(panes) < ~higher).any()
