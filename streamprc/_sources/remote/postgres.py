"""A table or a view of PostgreSQL."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from streamprc._errors import InputError, quote
from streamprc._logs.formats.tables import fields_of_batch
from streamprc._logs.rows import Origin
from streamprc._sources.addresses import Address
from streamprc._sources.remote.catalog import NUMBERS, TIMES, describe
from streamprc._sources.remote.client import Fetched, Position
from streamprc._sources.remote.database import Database
from streamprc._sources.remote.new_rows import NewRows
from streamprc._sources.source import Request

POLL_SECONDS = 1.0
LONGEST_REST = 30.0
_QUERIES_A_REST = 20  # so that a table without an index is not scanned all the time
_BATCH_ROWS = 1 << 17


class DatabaseTable:
    is_missing = False

    def __init__(self, address: Address, request: Request) -> None:
        if not address.options.get("table"):
            raise InputError(f"{address} names no table. Add ?table=NAME, and quote the address.")
        if request.values.layout.in_order and not address.options.get("cursor"):
            raise InputError(f"{address}: for --in-order, add &cursor=COLUMN to order its rows.")
        if request.follow and not address.options.get("cursor"):
            raise InputError(
                f"{address}: watch needs a column that rises as rows are written. "
                "Add &cursor=COLUMN, and quote the address."
            )
        self._address, self._layout, self._follow = address, request.values.layout, request.follow
        self._database = Database(address)
        self._new_rows: NewRows | None = None
        self.notes: list[str] = []
        self.rest_seconds = POLL_SECONDS

    def connect(self) -> None:
        self._database.connect()
        self._table = describe(self._database, self._address, self._layout)
        if self._follow and (cursor := self._table.cursor):
            if cursor.type not in (*NUMBERS, *TIMES):
                raise InputError(
                    f"{self._address}: the cursor {quote(cursor.name)} is of type {cursor.type}. "
                    "Choose a serial number or a timestamp."
                )
            self._new_rows = NewRows(
                self._database, self._address, self._table, of_labels=self._layout.is_of_labels
            )

    def poll(self, position: Position) -> Iterator[Fetched]:
        if self._new_rows is None:
            table = self._table
            columns = ", ".join(column.selected for column in table.wanted)
            order = f"ORDER BY t.{table.cursor.quoted} NULLS FIRST" if table.cursor else ""
            query = f"SELECT {columns} FROM {table.quoted} t {order}"
            for batch in self._database.batches(query, _BATCH_ROWS):
                yield self._fetched(batch, {}, position)
            return
        for batch, changes in self._new_rows.after(position):
            yield self._fetched(batch, changes, position)
        self.notes = self._new_rows.notes()
        rest = max(POLL_SECONDS, _QUERIES_A_REST * self._new_rows.query_seconds)
        self.rest_seconds = min(rest, LONGEST_REST)

    def _fetched(
        self, batch: pa.RecordBatch | None, changes: Position, position: Position
    ) -> Fetched:
        if not batch:
            return Fetched(changes=changes)
        before = position.get("rows", 0)
        batch = batch.rename_columns([column.name for column in self._table.wanted])
        try:
            fields = fields_of_batch(batch, self._layout, before + 1 + np.arange(len(batch)))
        except InputError as error:
            raise InputError(f"{self._address}: {error}") from None
        fields = replace(fields, origin=Origin(str(self._address), "row"))
        return Fetched(fields, changes | {"rows": before + len(batch)})

    def close(self) -> None:
        self._database.close()
