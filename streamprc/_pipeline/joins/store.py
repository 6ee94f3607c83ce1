"""The predictions, or the labels, that a monitor holds: on disk, and found by id."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprc._pipeline.joins.blocks import Blocks
from streamprc._pipeline.joins.index import Index, Run
from streamprc._pipeline.joins.tables import (
    Column,
    Integers,
    Table,
    concatenated,
    hashes,
    integers,
    with_column,
)

CHUNK_ROWS = 1024
CHUNKS_AT_A_TIME = 64
_INDEX_OFFSET = 1 << 56


class Store:
    """Rows get a `number` as they come, and are kept in chunks of consecutive numbers.

    A chunk is an Arrow stream, in one of the blocks from `base` on.
    """

    def __init__(self, blocks: Blocks, base: int, schema: Any, facts: dict[str, Any]) -> None:
        self._blocks, self._base = blocks, base
        self._empty = schema.append(pa.field("number", pa.int64())).empty_table()
        self._index = Index(blocks, base + _INDEX_OFFSET, [Run(*x) for x in facts.get("runs", [])])
        self.next_number: int = facts.get("next", 0)
        self.first_chunk: int = facts.get("first", 0)  # none before it holds a row

    def facts(self) -> dict[str, Any]:
        return {"runs": self._index.runs, "next": self.next_number, "first": self.first_chunk}

    def numbered(self, table: Table) -> Table:
        """With the numbers that `add` will give."""
        return with_column(table, "number", self.next_number + np.arange(len(table)))

    def add(self, table: Table) -> Table:
        if not len(table := self.numbered(table).combine_chunks()):
            return table
        first = self.next_number
        self._index.add(hashes(table["id"].chunk(0)), first)
        self.next_number += len(table)
        for chunk, rows in by_chunk(table):
            earlier = [self.read([chunk])] if chunk * CHUNK_ROWS < first else []
            self.write(chunk, concatenated([*earlier, rows]).combine_chunks())
        return table

    def find(self, ids: Column) -> Table:
        """All the rows of these ids, in order."""
        if isinstance(ids, pa.ChunkedArray):
            ids = ids.combine_chunks()
        numbers, found = self._index.find(hashes(ids)), []
        for chunks in in_groups(np.unique(numbers // CHUNK_ROWS).tolist()):
            table = self.read(chunks)
            found.append(table.filter(_among(integers(table, "number"), numbers)))
        if not found:
            return self._empty
        table = concatenated(found).combine_chunks()
        is_wanted = pc.is_in(table["id"], ids)  # Different ids may share a hash.
        return table if pc.all(is_wanted).as_py() else table.filter(is_wanted)

    def read(self, chunks: Sequence[int]) -> Table:
        blocks = self._blocks.read([self._base + chunk for chunk in chunks])
        tables = [pa.ipc.open_stream(block).read_all() for block in blocks]
        return concatenated(tables) if tables else self._empty

    def write(self, chunk: int, table: Table) -> None:
        """In place of the rows that the chunk has."""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        self._blocks.write(self._base + chunk, sink.getvalue().to_pybytes() if len(table) else None)

    def remove(self, numbers: Integers) -> None:
        """The rows of these numbers, which are in order."""
        for chunk in np.unique(numbers // CHUNK_ROWS).tolist():
            table = self.read([chunk])
            self.write(chunk, table.filter(~_among(integers(table, "number"), numbers)))
        last_chunk = self.next_number // CHUNK_ROWS
        while self.first_chunk < last_chunk and not len(self.read([self.first_chunk])):
            self.first_chunk += 1
        for run in list(self._index.runs):
            if run.first + run.rows <= self.first_chunk * CHUNK_ROWS:
                self._index.drop(run)

    @property
    def chunks(self) -> range:
        return range(self.first_chunk, -(-self.next_number // CHUNK_ROWS))


def by_chunk(table: Table) -> Iterator[tuple[int, Table]]:
    """The rows of each chunk, of a table that is in the order of its numbers."""
    chunks = integers(table, "number") // CHUNK_ROWS
    starts = np.flatnonzero(np.diff(chunks, prepend=-1)).tolist()
    for start, end in zip(starts, [*starts[1:], len(table)], strict=False):
        yield int(chunks[start]), table[start:end]


def in_groups(chunks: Sequence[int]) -> Iterator[Sequence[int]]:
    """As many as are read into memory at a time."""
    for start in range(0, len(chunks), CHUNKS_AT_A_TIME):
        yield chunks[start : start + CHUNKS_AT_A_TIME]


def _among(numbers: Integers, ordered: Integers) -> Any:
    return ordered[np.searchsorted(ordered, numbers).clip(max=len(ordered) - 1)] == numbers
