"""A followed file's blocks as rows: finding its header, and waiting for a quote to close."""

import time
from contextlib import suppress
from dataclasses import replace
from heapq import merge
from itertools import takewhile
from typing import NamedTuple

from streamprc._errors import InputError, quote
from streamprc._kernel.entries import FOREVER
from streamprc._logs.folders import folder_columns
from streamprc._logs.formats.header import headings
from streamprc._logs.formats.lines import JSON, LineReader
from streamprc._logs.limits import MAX_LINE, MAX_LINES_ABOVE_HEADER
from streamprc._logs.rows import BadLine, Fields, Origin
from streamprc._logs.values.columns import Values
from streamprc._sources.batches import batch_of
from streamprc._sources.folders import shown
from streamprc._sources.follow.lines import Block
from streamprc._sources.source import Batch

# How long an open quote may wait for the line that closes it.
QUOTE_SECONDS = 2.0


class Consumed(NamedTuple):
    """The lines at the start of a block that have been dealt with, and what they held."""

    data: bytes
    batch: Batch | None = None
    next_time: int | None = None  # of the row that was left for later, if one was


class BlockReader:
    def __init__(self, values: Values, header: str | None, address: str, path: str) -> None:
        self._values, self._address, self._origin = values, address, Origin(shown(path))
        self._path, self._folders = path, folder_columns(path)
        self._layout = values.layout.given(self._folders)
        self.lines = LineReader(self._layout, header)
        self.waiting_since: float | None = None
        self._search: LineReader | None = None  # has seen this file from its first line

    def rename(self, path: str) -> None:
        if path != self._path:
            self._path, self._origin = path, Origin(shown(path))

    def read(self, block: Block, until: int = FOREVER) -> Consumed:
        """It stops at the first row whose time is past `until`."""
        if block.too_long:
            reason = f"the line is longer than the limit of {MAX_LINE >> 20} MiB."
            return Consumed(b"", self._refusal([BadLine(block.line, reason)]))
        if not block.data:
            return Consumed(b"", self._refusal([]))
        if block.unended and not self._is_whole_row(block):
            return Consumed(b"")
        is_new = self.lines.header and block.line == 1 and not self._layout.no_header
        consumed = Consumed(self._renew_header(block) if is_new else b"")
        if self.lines.header is None:
            consumed = self._seek_header(block)
        return consumed if consumed.data else self._rows(block, until)

    def _is_whole_row(self, block: Block) -> bool:
        """A last line that would be refused is more likely half written, so it waits."""
        header = self.lines.header
        if header is None and not (self._layout.no_header or block.data.lstrip()[:1] == b"{"):
            return False
        trial = LineReader(self._layout, header)
        with suppress(InputError):
            text, undecoded = trial.decode(block.data, block.line)
            fields = trial.parse(text, block.line, final=True).fields
            bad = self._values.read(fields.filled(self._layout, self._folders))[1]
            return not undecoded and next(bad, None) is None
        return False

    def _refusal(self, bad: list[BadLine]) -> Batch:
        rows, _ = self._values.read(Fields.of_none(self._layout, []))
        rows = replace(rows, origin=self._origin)
        return Batch(self._address, rows, bad, above_header=self.lines.header is None)

    def _seek_header(self, block: Block) -> Consumed:
        """Lines above a header are a title if it comes with them, and bad if it does not."""
        lines = block.data.splitlines(keepends=True)[:MAX_LINES_ABOVE_HEADER]
        if block.line == 1:
            self._search = LineReader(self._layout)
        search, reason = self._search or LineReader(self._layout), ""
        size = 0
        for line, following in headings(lines):
            size += len(line)
            try:
                bad = _show(search, line, following)
                if search.header is not None:
                    self.lines = LineReader(self._layout, search.header)
                    return Consumed(b"" if search.header_is_a_row else block.data[:size])
                reason = reason or (bad[0].reason if bad else "")
            except InputError as error:
                reason = str(error)
        try:
            search.require_header()
        except InputError as error:
            reason = reason or str(error)
        if self._search is None:  # After a restart, these lines do not show what the columns are.
            wanted = " and ".join(map(quote, self._layout.flags()))
            reason = f"no line above is a header that names {wanted}."
        refused = [BadLine(n, reason) for n, line in enumerate(lines, block.line) if line.strip()]
        return Consumed(b"".join(lines), self._refusal(refused) if reason else None)

    def _renew_header(self, block: Block) -> bytes:
        """After a rotation. Many services write no second header, and then the first holds."""
        line, following = next(headings(block.data.splitlines(keepends=True)))
        search = LineReader(self._layout)
        with suppress(InputError):
            _show(search, line, following)
        if search.names_a_column:  # It is a header, but one that lacks a column.
            self.lines = LineReader(self._layout)
        if search.header is None or search.header == self.lines.header == JSON:
            return b""
        self.lines = LineReader(self._layout, search.header)
        return b"" if search.header == JSON else line

    def _rows(self, block: Block, until: int) -> Consumed:
        data, first = block.data, block.line
        text, undecoded = self.lines.decode(data, first)
        parsed = self.lines.parse(text, first, final=block.last)
        is_cut = bool(parsed.unread)
        if is_cut and not parsed.lines:  # The block starts with the open quote.
            since = self.waiting_since = self.waiting_since or time.monotonic()
            if time.monotonic() - since < QUOTE_SECONDS and len(data) < MAX_LINE * 0.9:
                return Consumed(b"")
            parsed = self.lines.parse(text[: text.index(b"\n") + 1], first, final=True)
        self.waiting_since = None
        fields = parsed.fields.filled(self._layout, self._folders)
        rows, bad = self._values.read(fields)
        count, next_time = parsed.lines, None
        if rows.time is not None and (early := rows.micros > until).any():
            index = int(early.argmax())
            count, next_time = int(rows.lines[index]) - first, int(rows.micros[index])
            rows = rows.take(rows.lines < first + count)  # A line may hold several rows.
        if is_cut or next_time is not None:
            data = b"".join(data.splitlines(keepends=True)[:count])
        refused = list(takewhile(lambda x: x.line < first + count, merge(undecoded, bad)))
        rows = replace(rows, origin=self._origin)
        batch = batch_of(self._address, self._layout, fields, rows, refused)
        others = sum(line < first + count for line in fields.others)
        return Consumed(data, replace(batch, other_lines=others), next_time)


def _show(search: LineReader, line: bytes, following: bytes) -> list[BadLine]:
    """Let a reader see if a line is a header. Gives the line back if it cannot be decoded."""
    text, undecoded = search.decode(line, 1)
    following, _ = search.decode(following, 2)
    search.consider(text.decode(errors="replace"), following.decode(errors="replace"))
    return undecoded
