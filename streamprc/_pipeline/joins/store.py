"""The predictions, or the labels, that a monitor holds: on disk, and found by id."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa

from streamprc._logs.rows import Mask
from streamprc._pipeline.joins.blocks import Blocks
from streamprc._pipeline.joins.ids import hashes
from streamprc._pipeline.joins.index import Index, Run, distinct
from streamprc._pipeline.joins.tables import (
    Integers,
    Table,
    concatenated,
    integers,
    with_column,
)

CHUNK_ROWS = 1024
CHUNKS_AT_A_TIME = 64
SPARE_CHUNKS = 1024
_INDEX_OFFSET = 1 << 56


class Store:
    """Rows get a `number` as they come, and are kept in chunks of consecutive numbers.

    A chunk is an Arrow stream, in one of the blocks from `base` on.
    """

    def __init__(self, blocks: Blocks, base: int, schema: pa.Schema, facts: dict[str, Any]) -> None:
        self._blocks, self._base = blocks, base
        self._empty = schema.append(pa.field("number", pa.int64())).empty_table()
        self._index = Index(blocks, base + _INDEX_OFFSET, [Run(*x) for x in facts.get("runs", [])])
        self.next_number: int = facts.get("next", 0)
        self.first_chunk: int = facts.get("first", 0)  # none before it holds a row
        self._rows: int = facts.get("rows", 0)

    def facts(self) -> dict[str, Any]:
        return {
            "runs": self._index.runs,
            "next": self.next_number,
            "first": self.first_chunk,
            "rows": self._rows,
        }

    def add(self, table: Table) -> Table:
        """Gives the rows with their numbers."""
        first = self.next_number
        table = with_column(table, "number", first + np.arange(len(table))).combine_chunks()
        self._index.add(hashes(table), first)
        self.next_number += len(table)
        self._rows += len(table)
        for chunk, rows in by_chunk(table):
            earlier = [self.read([chunk])] if chunk * CHUNK_ROWS < first else []
            self.write(chunk, concatenated([*earlier, rows]))
        return table

    def find(self, some: Table) -> Table:
        """All the rows of these ids, in order; and of any id whose hash begins as theirs do."""
        numbers, found = self._index.find(hashes(some)), []
        for chunks in in_groups(distinct(numbers // CHUNK_ROWS).tolist()):
            table = self.read(chunks).combine_chunks()
            found.append(table.filter(_among(integers(table, "number"), numbers)))
        return concatenated(found).combine_chunks() if found else self._empty

    def read(self, chunks: Sequence[int]) -> Table:
        blocks = self._blocks.read([self._base + chunk for chunk in chunks])
        alike = groupby(map(_batch_in, blocks), key=itemgetter(0))
        tables = [pa.Table.from_batches([batch for _, batch in some]) for _, some in alike]
        return concatenated(tables) if tables else self._empty

    def write(self, chunk: int, table: Table) -> None:
        """In place of the rows that the chunk has."""
        stream = None
        if len(table):
            (batch,) = table.combine_chunks().to_batches()
            stream = b"".join([batch.schema.serialize(), batch.serialize()])
        self._blocks.write(self._base + chunk, stream)

    def remove(self, numbers: Integers) -> None:
        """The rows of these numbers, which are in order."""
        self._rows -= len(numbers)
        for chunk in distinct(numbers // CHUNK_ROWS).tolist():
            table = self.read([chunk])
            self.write(chunk, table.filter(~_among(integers(table, "number"), numbers)))
        last_chunk = self.next_number // CHUNK_ROWS
        while self.first_chunk < last_chunk and not len(self.read([self.first_chunk])):
            self.first_chunk += 1
        for run in list(self._index.runs):
            if run.first + run.rows <= self.first_chunk * CHUNK_ROWS:
                self._index.drop(run)

    def take_stragglers(self) -> Table | None:
        """The oldest rows, with all others of their ids, if most that came since are gone.

        Once they have been added again, the index of those that are gone can be dropped.
        """
        if len(self.chunks) * CHUNK_ROWS <= 2 * self._rows + SPARE_CHUNKS * CHUNK_ROWS:
            return None
        stragglers = self.find(self.read([self.first_chunk]))
        self.remove(integers(stragglers, "number"))
        return stragglers

    @property
    def chunks(self) -> range:
        return range(self.first_chunk, -(-self.next_number // CHUNK_ROWS))


def _batch_in(stream: bytes) -> tuple[bytes, pa.RecordBatch]:
    """After its schema's bytes. Arrow's own reader would parse those anew for every chunk."""
    schema = stream[: 8 + int.from_bytes(stream[4:8], "little")]
    message = pa.ipc.read_message(pa.BufferReader(pa.py_buffer(stream)[len(schema) :]))
    return schema, pa.ipc.read_record_batch(message, _schema_in(schema))


@lru_cache(maxsize=16)
def _schema_in(data: bytes) -> pa.Schema:
    return pa.ipc.read_schema(pa.py_buffer(data))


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


def _among(numbers: Integers, ordered: Integers) -> Mask:
    """Both are in order."""
    result = np.zeros(len(numbers), bool)
    if len(numbers):
        start, end = np.searchsorted(ordered, [numbers[0], numbers[-1] + 1])
        at = np.searchsorted(numbers, ordered[start:end])
        result[at[numbers[at] == ordered[start:end]]] = True
    return result
