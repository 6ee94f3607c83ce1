"""Noticing that a file of labels was exported again, though it starts and ends as it did."""

import time
from collections.abc import Iterable
from contextlib import suppress

from streamprc._sources.follow.cursor import Cursor
from streamprc._sources.follow.listing import MovedError

# Each check reads the whole file, so a large one that keeps growing is checked less often.
_BYTES_A_SECOND = 20 << 20
_CHECKED_AT_ONCE = 1 << 20


class Rewrites:
    def __init__(self) -> None:
        self._due: dict[Cursor, float] = {}

    def suspect(self, cursor: Cursor) -> None:
        """Its file has changed. The record says so too, in case the monitor stops first."""
        wait = max(cursor.offset - _CHECKED_AT_ONCE, 0) / _BYTES_A_SECOND
        self._due.setdefault(cursor, time.monotonic() + wait)
        cursor.update(unchecked=True)

    def keep(self, cursors: Iterable[Cursor]) -> None:
        """These are all the files that there are now."""
        self._due = {x: self._due.get(x, 0) for x in cursors if x.record["unchecked"]}

    def restart(self) -> list[Cursor]:
        """Check the files that are due, and give those that now start again from their top."""
        restarted = []
        for cursor in [x for x, due in self._due.items() if due <= time.monotonic()]:
            with suppress(MovedError, OSError):
                if cursor.entry and cursor.is_rewritten():
                    cursor.start_again()
                    restarted.append(cursor)
                cursor.update(unchecked=False)
                del self._due[cursor]
        return restarted
