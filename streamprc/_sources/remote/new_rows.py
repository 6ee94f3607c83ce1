"""The rows of a table that have not been counted, though they commit out of order.

Rows are ordered by their cursor, and then by a hash. All those under the position's `floor` have
been counted. Those from the floor on are read at each poll, and known again by their hashes. The
floor rises to a value once the transactions that could still commit a lower one have ended.
"""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamprc._errors import quote
from streamprc._sources.remote.catalog import INTEGERS, NUMBERS, TIMES, Relation, TableColumn
from streamprc._sources.remote.client import OutageError, Position
from streamprc._sources.remote.database import Database

GRACE_SECONDS = 30.0  # A program may choose a row's time before it begins the transaction.
MOST_REMEMBERED = 50_000  # rows from the floor on
PAGE_ROWS = 200_000  # in a query, with all that share the last one's cursor
BATCH_ROWS = 20_000
WRITER_SECONDS = 5.0  # how long to wait for a writer before that is a problem
_FIRST, _LAST = -(1 << 63), (1 << 63) - 1  # of the hashes

Bound = Sequence[Any]  # a value of the cursor, as text, and a hash
Step = tuple[pa.RecordBatch | None, Position]


class _Open(NamedTuple):
    """The transactions that were open once `value` had been seen."""

    value: str
    transactions: set[str]
    next_id: int
    when: float


class NewRows:
    def __init__(
        self, database: Database, address: str, table: Relation, *, of_labels: bool
    ) -> None:
        assert table.cursor
        self._database, self._address, self._table = database, address, table
        self._column, self._cursor = table.cursor, f"t.{table.cursor.quoted}"
        # A label that has changed is news. A prediction that has changed is the same row.
        key = [] if of_labels else [column for column in table.columns if column.is_key]
        self._hash = _hash_of(list(dict.fromkeys([table.cursor, *(key or table.wanted)])))
        self._awaited: _Open | None = None
        self.query_seconds = 0.0  # long if the cursor has no index

    def after(self, position: Position) -> Iterator[Step]:
        """Batches of the wanted columns, each with its changes to the position."""
        began, top = time.monotonic(), self._highest("true")
        self.query_seconds = time.monotonic() - began
        if top is None:
            return
        self._require_rising(top, position.get("floor"))
        awaited, long_ago = self._awaited, time.monotonic() - GRACE_SECONDS
        if awaited and awaited.when < long_ago and self._have_ended(awaited):
            yield from self._raise_floor(position, (awaited.value, _FIRST))
            self._awaited = None
        # One row from the future must not lift the floor over all that are still to come.
        sane = f"{self._cursor} <= now()" if self._column.type in TIMES else "true"
        if not self._awaited and (value := self._highest(sane)):
            self._awaited = self._open(value, "true")
        recent = self._between(position.get("floor"), (top, _LAST))
        if crowded := self._highest(recent, but=MOST_REMEMBERED):
            self._wait_for_writers(crowded)
            yield from self._raise_floor(position, (crowded, _LAST))
        yield from self._recent(position, top)

    def notes(self) -> list[str]:
        lacking = f"SELECT true FROM {self._table.quoted} t WHERE {self._cursor} IS NULL LIMIT 1"
        if not self._database.value(lacking):
            return []
        return [f"{self._address}: rows in which {quote(self._column.name)} is null are not read."]

    def _raise_floor(self, position: Position, goal: Bound) -> Iterator[Step]:
        """No more rows will come under `goal`."""
        while not (floor := position.get("floor")) or self._is_under(floor, goal):
            last = self._value(self._between(floor, goal), "ASC", PAGE_ROWS)
            end = (last, _LAST) if last and self._is_under((last, _LAST), goal) else goal
            counted, tied = _counted(position), Counter[int]()
            for batch in self._batches(self._between(floor, end), "ALL"):
                hashes = batch["hash"].to_numpy()
                fresh, newest = _uncounted(batch, hashes, counted), int(hashes[-1])
                tied = Counter({newest: tied[newest] + int(np.count_nonzero(hashes == newest))})
                yield fresh, _changes((str(batch["value"][-1].as_py()), newest), counted + tied)
            yield None, _changes(end, +counted)

    def _recent(self, position: Position, top: str) -> Iterator[Step]:
        floor, most = position.get("floor"), 2 * MOST_REMEMBERED
        batches = list(self._batches(self._between(floor, (top, _LAST)), str(most)))
        if not 0 < sum(map(len, batches)) < most:  # The next poll takes a flood page by page.
            return
        [batch] = pa.Table.from_batches(batches).combine_chunks().to_batches()
        hashes = batch["hash"].to_numpy()
        if fresh := _uncounted(batch, hashes, _counted(position)):
            yield fresh, _changes(floor, Counter(hashes.tolist()))

    def _batches(self, condition: str, limit: str) -> Iterator[pa.RecordBatch]:
        wanted = ", ".join(f"{x.selected} AS c{n}" for n, x in enumerate(self._table.wanted))
        value = self._cursor if self._column.type in INTEGERS else f"{self._cursor}::text"
        query = (
            f"SELECT {wanted}, {value} AS value, {self._hash} AS hash "
            f"FROM {self._table.quoted} t WHERE {condition} "
            f"ORDER BY {self._cursor}, hash LIMIT {limit}"
        )
        return self._database.batches(query, BATCH_ROWS)

    def _between(self, floor: Bound | None, end: Bound) -> str:
        """The plain comparisons are for the index."""
        row = f"({self._cursor}, {self._hash})"
        condition = f"{self._cursor} <= {self._literal(end[0])} AND {row} < {self._pair(end)}"
        if floor:
            condition += f" AND {self._cursor} >= {self._literal(floor[0])}"
            condition += f" AND {row} >= {self._pair(floor)}"
        return condition

    def _highest(self, condition: str, but: int = 0) -> str | None:
        return self._value(f"{self._cursor} IS NOT NULL AND {condition}", "DESC", but)

    def _value(self, condition: str, order: str, offset: int) -> str | None:
        value: str | None = self._database.value(
            f"SELECT value::text FROM (SELECT {self._cursor} AS value FROM {self._table.quoted} t "
            f"WHERE {condition} ORDER BY 1 {order} OFFSET {offset} LIMIT 1) found"
        )
        return value

    def _is_under(self, one: Bound, other: Bound) -> bool:
        return bool(self._database.value(f"SELECT {self._pair(one)} < {self._pair(other)}"))

    def _pair(self, bound: Bound) -> str:
        return f"({self._literal(bound[0])}, '{int(bound[1])}'::int8)"

    def _literal(self, value: str) -> str:
        """The driver streams only queries that have no parameters."""
        escaped = value.replace("\\", "\\\\").replace("'", "''")
        return f"E'{escaped}'::{self._column.type}"

    def _require_rising(self, top: str, floor: Bound | None) -> None:
        if floor and self._column.type in NUMBERS and self._is_under((top, _LAST), floor):
            raise OutageError(
                f"{self._address}: {quote(self._column.name)} has fallen under {floor[0]}, up to "
                "which it was read. If the table was made anew, start with a new --state."
            )

    def _wait_for_writers(self, value: str) -> None:
        """With too many rows to remember, only the transactions that have written are awaited."""
        own = f"relation = {self._table.oid}" if self._table.is_plain else "true"
        here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        writers = self._open(value, f"mode = 'RowExclusiveLock' AND {here} AND {own}")
        while not self._have_ended(writers):
            if time.monotonic() > writers.when + WRITER_SECONDS:
                raise OutageError(
                    f"{self._address}: over {MOST_REMEMBERED:,} rows wait for a transaction that "
                    "may still add earlier ones. Reading goes on when it ends."
                )
            time.sleep(0.05)

    def _open(self, value: str, condition: str) -> _Open:
        """Any user may see the locks, and a transaction holds one even before it writes."""
        locks = self._database.rows(
            "SELECT DISTINCT virtualtransaction FROM pg_locks WHERE NOT pg_is_in_recovery() "
            f"AND pid IS DISTINCT FROM pg_backend_pid() AND {condition}"
        )
        next_id = self._database.value("SELECT txid_snapshot_xmax(txid_current_snapshot())")
        return _Open(value, {name for (name,) in locks}, next_id, time.monotonic())

    def _have_ended(self, awaited: _Open) -> bool:
        """A standby does not see the locks of its primary, but only the ids of transactions."""
        oldest = "txid_snapshot_xmin(txid_current_snapshot())"
        if self._database.value(f"SELECT pg_is_in_recovery() AND {oldest} < {awaited.next_id}"):
            return False
        return not awaited.transactions & self._open(awaited.value, "true").transactions


def _hash_of(columns: list[TableColumn]) -> str:
    """As SQL. A serial key is its own hash, which spares the server most of the work."""
    if len(columns) == 1 and columns[0].type in INTEGERS:
        return f"t.{columns[0].quoted}::int8"
    parts = (f"t.{x.quoted}" + " AT TIME ZONE 'UTC'" * (x.type == TIMES[0]) for x in columns)
    return f"hashtextextended(ROW({', '.join(parts)})::text, 0)"


def _counted(position: Position) -> Counter[int]:
    return Counter(dict(zip(position.get("hashes", ()), position.get("counts", ()), strict=True)))


def _changes(floor: Bound | None, counted: Counter[int]) -> Position:
    bound = floor and list(floor)
    return {"floor": bound, "hashes": list(counted), "counts": list(counted.values())}


def _uncounted(
    batch: pa.RecordBatch, hashes: NDArray[np.int64], counted: Counter[int]
) -> pa.RecordBatch:
    """The rows that are left out are taken from `counted`."""
    is_new = np.ones(len(batch), bool)
    known = np.flatnonzero(np.isin(hashes, np.fromiter(counted, np.int64)))
    for row, hashed in zip(known.tolist(), hashes[known].tolist(), strict=True):
        if counted[hashed]:
            counted[hashed] -= 1
            is_new[row] = False
    return batch.drop_columns(["value", "hash"]).filter(is_new)
