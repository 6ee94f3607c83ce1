"""Which files stay open, so that they can be finished if they are removed."""

import heapq
from collections.abc import Sequence
from contextlib import suppress

from streamprc._sources.content import is_gzip
from streamprc._sources.follow.cursor import Cursor
from streamprc._sources.follow.listing import MovedError, Role

# A process may have 1,024 descriptors, and the server and the other feed need theirs.
MOST_HELD = 200
_MOST_ARCHIVES = 100  # beyond those


class OpenFiles:
    def __init__(self) -> None:
        self._held: set[Cursor] = set()

    def choose(self, cursors: Sequence[Cursor]) -> None:
        unfinished = (cursor for cursor in cursors if not cursor.ended)
        wanted = set(heapq.nlargest(MOST_HELD, unfinished, key=_need_to_hold))
        for cursor in self._held - wanted:
            if cursor.entry:
                cursor.release()
        for cursor in wanted:
            with suppress(MovedError, OSError):  # Reading it will find that out again.
                cursor.hold()
        self._held = {cursor for cursor in cursors if cursor.is_held}

    def after_reading(self, cursor: Cursor) -> None:
        """An archive stays open if it can, since it is unpacked from its top when it is opened."""
        if not cursor.is_held:
            self._held.discard(cursor)
        elif is_gzip(cursor.name) and len(self._held) < MOST_HELD + _MOST_ARCHIVES:
            self._held.add(cursor)
        elif cursor not in self._held:
            cursor.release()


def _need_to_hold(cursor: Cursor) -> tuple[bool, bool, int]:
    """Rotated files that are yet to be read are the next to be removed."""
    is_rotated = cursor.entry is not None and cursor.entry.role is not Role.LIVE
    return cursor.entry is None, is_rotated and not cursor.is_read, cursor.record["modified"]
