"""The join's SQLite file: opening it, owning it, and its one open transaction."""

import json
import os
import sqlite3
import weakref
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from streamprc._errors import InputError, StateError, quote
from streamprc._storage.locks import FileLock

SQLITE_MAGIC = b"SQLite format 3\0"
APPLICATION_ID = int.from_bytes(b"sPRC")
VERSION = 3
_CACHE_KIB = 72 * 1024

# Columns without a type keep 1 and "1" apart. Their values are those of `packing`.
_HELD = """CREATE TABLE held (
        id,
        nth INTEGER,         -- tells apart the predictions that an id has in different segments
        t INTEGER NOT NULL,  -- microseconds: the prediction's, or the label's while it is alone
        y_pred, w, key,      -- w is NULL until there is a prediction
        y_true, label_t,     -- NULL until there is a label
        extra,               -- a score, which only a monitor of version 2 stored here
        PRIMARY KEY (id, nth)
    ) WITHOUT ROWID"""
_INDEX = "CREATE INDEX held_by_t ON held (t)"
_COUNTS = (
    """CREATE TABLE records (
        target INTEGER PRIMARY KEY, -- 0 is the target, and 1 the settled rows
        record BLOB NOT NULL        -- as streamprc.dumps writes it
    )""",
    # What has changed the counts since their records were made; see `targets.Entry`.
    """CREATE TABLE entries (
        entry INTEGER PRIMARY KEY, what, target, t, y_true, y_pred, w, key, old
    )""",
)
_SAVED = """CREATE TABLE saved (
        only INTEGER PRIMARY KEY CHECK (only = 1),
        facts TEXT NOT NULL, -- JSON: the join's settings, now and statistics
        crc INTEGER NOT NULL -- the CRC-32 of that
    )"""
# A monitor keeps its rows here, in columns, and leaves `held`, `records` and `entries` empty.
_BLOCKS = "CREATE TABLE blocks (number INTEGER PRIMARY KEY, data BLOB NOT NULL)"
_STAMPS = f"PRAGMA application_id = {APPLICATION_ID}", f"PRAGMA user_version = {VERSION}"
_SCHEMA = _HELD, _INDEX, _SAVED, *_COUNTS, _BLOCKS, *_STAMPS
_FROM_VERSION_1 = (
    "ALTER TABLE held RENAME TO old_held",
    "ALTER TABLE saved RENAME TO old_saved",
    "DROP INDEX held_by_t",
    *_SCHEMA,
    "INSERT INTO held SELECT id, 0, t, y_pred, w, key, y_true, label_t, NULL FROM old_held",
    "INSERT INTO saved SELECT only, facts, crc FROM old_saved",
    "INSERT INTO records SELECT 0, target FROM old_saved",
    "DROP TABLE old_held",
    "DROP TABLE old_saved",
)
_FROM_VERSION_2 = (
    "ALTER TABLE books RENAME TO records",
    "ALTER TABLE records RENAME COLUMN book TO target",
    "ALTER TABLE entries RENAME COLUMN book TO target",
    _BLOCKS,
    *_STAMPS,
)
_UPGRADES = {1: _FROM_VERSION_1, 2: _FROM_VERSION_2, VERSION: ()}
_RECORDS = {
    1: "SELECT target FROM saved",
    2: "SELECT record FROM books ORDER BY book",
    VERSION: "SELECT record FROM records ORDER BY target",
}


class Database:
    """Without a path it is in memory, or in a `temporary_file` that SQLite removes."""

    def __init__(
        self, path: str | os.PathLike[str] | None, *, temporary_file: bool = False
    ) -> None:
        if path is not None and not isinstance(path, str | os.PathLike):
            raise InputError(f"path is {quote(path)}. Pass the name of a file, or None.")
        # Made absolute, "" and ":memory:" lose their meaning to SQLite.
        self._path = None if path is None else os.path.abspath(path)
        self.name = "The join" if path is None else f"The join at {self._path!r}"
        self.owner, self._version = os.getpid(), VERSION
        self._lock = self._take_lock()
        try:
            self._db = sqlite3.connect(
                self._path or ("" if temporary_file else ":memory:"),
                timeout=0,
                isolation_level=None,
                check_same_thread=False,
            )
        except sqlite3.Error as error:
            self._lock.close()
            raise self.failure(error) from None
        weakref.finalize(self, _abandon, self._db, self._lock, self.owner)
        self.execute = self._db.cursor().execute

    def _take_lock(self) -> ExitStack:
        stack = ExitStack()
        try:
            if self._path:
                stack.enter_context(FileLock(self._path))
        except OSError as error:
            raise self.failure(error) from None
        return stack

    def open(self, cache_kib: int = _CACHE_KIB, page_bytes: int = 4096) -> bool:
        """Take the file for this process, and tell if it is new. A foreign one is left alone."""
        self.execute("PRAGMA locking_mode = EXCLUSIVE")
        self.execute(f"PRAGMA page_size = {page_bytes}")  # Only a new file takes it.
        self.execute("BEGIN EXCLUSIVE")
        application, version, tables = self.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        self.execute("ROLLBACK")
        if tables and application != APPLICATION_ID:
            raise StateError(f"{self._path!r} is a database, but no join's. Pass another path.")
        if tables and not 1 <= version <= VERSION:
            raise StateError(
                f"{self.name} has version {version} of the schema, but this release reads "
                f"up to version {VERSION}. Upgrade streamprc."
            )
        self.execute("PRAGMA journal_mode = WAL")
        self.execute("PRAGMA synchronous = FULL")
        self.execute(f"PRAGMA cache_size = -{cache_kib}")
        self.execute("BEGIN")
        for statement in () if tables else _SCHEMA:
            self.execute(statement)
        self._version = version if tables else VERSION
        return not tables

    def upgrade(self) -> None:
        """Only its owner does, once the settings are known to fit."""
        for statement in _UPGRADES[self._version]:
            self.execute(statement)
        self._version = VERSION

    def query(self, statement: str) -> sqlite3.Cursor:
        """Its rows can be read while other statements run."""
        return self._db.execute(statement)

    def facts(self) -> dict[str, Any]:
        """What the last commit was given."""
        for text, checksum in self.execute("SELECT facts, crc FROM saved").fetchall():
            if checksum == zlib.crc32(text.encode()):
                facts: dict[str, Any] = json.loads(text)
                return facts
        raise self.failure(sqlite3.DatabaseError("its saved state fails its checksum"))

    def records(self) -> list[bytes]:
        if records := [record for (record,) in self.execute(_RECORDS[self._version])]:
            return records
        raise self.failure(sqlite3.DatabaseError("it holds no counts"))

    def entries(self) -> list[Any]:
        rows = self.execute("SELECT * FROM entries ORDER BY entry") if self._version > 1 else ()
        return [row[1:] for row in rows]

    def add_entries(self, entries: list[Any]) -> int:
        """Returns the number of the newest that is stored."""
        self._db.executemany("INSERT INTO entries VALUES (NULL,?,?,?,?,?,?,?,?)", entries)
        return int(self.execute("SELECT coalesce(max(entry), 0) FROM entries").fetchone()[0])

    def replace_records(self, records: list[bytes], entry: int) -> None:
        """With some that include the entries up to this one."""
        self._db.executemany("REPLACE INTO records VALUES (?,?)", enumerate(records))
        self.execute("DELETE FROM entries WHERE entry <= ?", (entry,))

    def commit(self, facts: dict[str, Any]) -> None:
        text = json.dumps(facts)
        self.execute("REPLACE INTO saved VALUES (1,?,?)", (text, zlib.crc32(text.encode())))
        self.keep_changes()

    def keep_changes(self) -> None:
        self.execute("COMMIT")
        self.execute("BEGIN")

    def roll_back(self) -> None:
        self.execute("SELECT 0").fetchall()  # Lets go of a query that was left half read.
        self._db.rollback()
        self.execute("BEGIN")

    def close(self) -> None:
        self._db.close()
        self._lock.close()

    def failure(self, error: Exception) -> StateError:
        usual = sqlite3.SQLITE_IOERR if isinstance(error, OSError) else sqlite3.SQLITE_CORRUPT
        code = getattr(error, "sqlite_errorcode", usual) & 0xFF
        if code == sqlite3.SQLITE_BUSY or isinstance(error, BlockingIOError):
            return StateError(
                f"{self.name} is already open, in this process or another. Close it there; to "
                "use several processes, split the stream by id and give each its own path."
            )
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            remedy = "The file is damaged, or is no join's. Restore it, or pass another path."
        else:
            remedy = "Check that its folder exists, can be written to, and has room."
        return StateError(f"{self.name} cannot be used: {error}. {remedy}")


@contextmanager
def visiting(path: str) -> Iterator[Database]:
    """That of a join that is not running. It is closed after, and SQLite's errors are ours."""
    with closing(Database(path)) as database:
        try:
            yield database
        except sqlite3.Error as error:
            raise database.failure(error) from None


def _abandon(db: sqlite3.Connection, lock: ExitStack, owner: int) -> None:
    """Were a child to close its copy, as it does on exit, SQLite would delete the owner's log."""
    if os.getpid() != owner:
        import ctypes

        ctypes.pythonapi.Py_IncRef(ctypes.py_object(db))
    lock.close()
