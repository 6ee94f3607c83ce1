"""Numbered blocks of bytes in a join's file. Changes stay in memory until they are committed."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from streamprc._errors import StateError
from streamprc._monitor.join.database import Database

UNWRITTEN_BYTES = 32 << 20
_SELECT = "SELECT number, data FROM json_each(?) CROSS JOIN blocks ON number = value"


class Blocks:
    """A commit that fails can be tried again, unless changes had outgrown memory before it."""

    def __init__(self, database: Database, *, has_written: bool) -> None:
        self._database, self._has_written = database, has_written
        self._changes: dict[int, bytes | None] = {}
        self._bytes = 0
        self._failure: StateError | None = None

    def read(self, numbers: Sequence[int]) -> list[bytes]:
        """Those that exist, in this order."""
        changes, stored = self._changes, {}
        if unchanged := [number for number in numbers if number not in changes]:
            with self._using_the_file():
                stored = dict(self._database.execute(_SELECT, (json.dumps(unchanged),)))
        return list(filter(None, (stored.get(x) or changes.get(x) for x in numbers)))

    def write(self, number: int, data: bytes | None) -> None:
        """None removes the block."""
        self._bytes += len(data or b"") - len(self._changes.get(number) or b"")
        self._changes[number] = data
        if self._bytes > UNWRITTEN_BYTES:
            self._has_written = True
            with self._using_the_file():
                self._write_changes()
            self._changes, self._bytes = {}, 0

    def _write_changes(self) -> None:
        for number, data in sorted(self._changes.items()):
            if data is None:
                self._database.execute("DELETE FROM blocks WHERE number = ?", (number,))
            else:
                self._database.execute("REPLACE INTO blocks VALUES (?,?)", (number, data))

    def commit(self, facts: dict[str, Any]) -> None:
        with self._using_the_file():
            self._write_changes()
            self._database.commit(facts)
        self._changes, self._bytes, self._has_written = {}, 0, False

    def require_usable(self) -> None:
        if self._failure:
            raise self._failure

    @contextmanager
    def _using_the_file(self) -> Iterator[None]:
        self.require_usable()
        try:
            yield
        except sqlite3.Error as error:
            self._failure = failure = self._database.failure(error)
            if not self._has_written:
                self._database.roll_back()
                self._failure = None
            raise failure from None
