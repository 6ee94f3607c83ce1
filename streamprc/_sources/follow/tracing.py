"""Where each file of a log has gone since the last scan, and which files are new.

A file is known by its inode and its content together, or else by its content. Names and times
decide only the order of reading.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from streamprc._sources.folders import is_scratch
from streamprc._sources.follow.cursor import Cursor
from streamprc._sources.follow.marks import Mark, is_packed, open_log, read_opening
from streamprc._sources.follow.names import Role, Sighting, is_namesake

COPY_SECONDS = 2  # how long logrotate may take from a copy to the truncation


@dataclass
class Trace:
    """What became of one log's cursors. Making it changes nothing."""

    found: dict[Cursor, Sighting] = field(default_factory=dict)
    proven: bool = False  # whether some file that is still there is surely one that was known
    removed: list[Cursor] = field(default_factory=list)  # They can still be read, being open.
    lost: list[Cursor] = field(default_factory=list)
    forgotten: bool = False  # whether a finished file is gone
    short_copies: list[Sighting] = field(default_factory=list)  # They hold only what was read.
    new: list[Sighting] = field(default_factory=list)


def trace(cursors: list[Cursor], files: list[Sighting], taken: set[str]) -> Trace:
    """Both lists are oldest first. The paths in `taken` are another log's."""
    result, opening = Trace(), cache(_opening)
    free = {f.path: f for f in sorted(files, key=_likelihood) if not is_scratch(f.path)}
    by_inode = {file.inode: file for file in free.values()}

    def claim_by_inode(cursor: Cursor) -> None:
        file = by_inode.get(cursor.place["inode"])
        if file and file.path in free and _is_still_in(cursor, file):
            result.found[cursor] = free.pop(file.path)

    def is_sure(cursor: Cursor) -> bool:
        file = by_inode.get(cursor.place["inode"])
        return cursor.is_distinct or cursor.is_held or bool(file and cursor.is_unchanged(file))

    for cursor in filter(is_sure, cursors):
        claim_by_inode(cursor)
    for path in taken.intersection(free):
        del free[path]
    for cursor in sorted(cursors, key=_vagueness):
        if not is_sure(cursor) and _may_have_become(cursor, by_inode.get(cursor.place["inode"])):
            claim_by_inode(cursor)
        own = result.found.get(cursor)
        # A new log may have been given the inode that compressing this one freed.
        if own and (cursor.is_held or own.role is not Role.LIVE or cursor.is_unchanged(own)):
            continue
        for file in _heirs(cursor, free, archives_only=own is not None):
            if cursor.starts(opening(file)) and cursor.is_in(file):
                result.found[cursor] = free.pop(file.path)
                free |= {own.path: own} if own else {}
                break
        else:
            result.forgotten |= cursor.ended and not own
            if not own and not cursor.ended:
                (result.removed if cursor.is_intact() else result.lost).append(cursor)
    result.proven = any(c.is_distinct or c.is_held for c in result.found)
    result.new = sorted(f for f in free.values() if f.role is Role.LIVE or (f.role and f.size))
    for cursor in result.lost:
        for file in result.new if cursor.place["opening"][2] else ():
            shorter = file.role is Role.ROTATED and file.size < cursor.place["offset"]
            if shorter and cursor.starts(opening(file)):
                result.new.remove(file)
                result.short_copies.append(file)
                break
    live = next((file for file in result.found.values() if file.role is Role.LIVE), None)
    if live and result.new and is_copy(result.new[-1], live):
        result.new.pop()  # The truncation is yet to come.
    elif cursors and not live and len(result.new) > 1:
        copy, live = result.new[-2:]
        if live.role is Role.LIVE and is_fresh(copy) and is_copy(copy, live):
            del result.new[-2:]  # A moment will show if it is that, or only has the same rows.
    return result


def _vagueness(cursor: Cursor) -> tuple[int, ...]:
    """One that knows little of its file would fit another's too, so it chooses last."""
    return () if cursor.is_distinct else (-cursor.place["opening"][0], cursor.ended)


def _may_have_become(cursor: Cursor, file: Sighting | None) -> bool:
    """A file without rows could start any other, and inodes are reused. That leaves its name."""
    return file is not None and bool(
        file.role or cursor.is_distinct or is_namesake(cursor.place["log"], file.path)
    )


def _is_still_in(cursor: Cursor, file: Sighting) -> bool:
    if cursor.is_unchanged(file) and (cursor.ended or (cursor.seen and file.role is not Role.LIVE)):
        return True
    return cursor.is_intact() if cursor.is_held else cursor.is_in(file)


def _opening(file: Sighting) -> bytes:
    with open_log(file.path) as opened:
        return read_opening(opened)[0]


def _likelihood(file: Sighting) -> tuple[bool, bool]:
    """A spare copy beside a log does not make its replacement a rotation, but an archive does."""
    return file.role is Role.KIN and not is_packed(file.path), file.role is Role.LIVE


def _heirs(cursor: Cursor, free: dict[str, Sighting], *, archives_only: bool) -> Iterator[Sighting]:
    for file in free.values():
        if (archives_only and not is_packed(file.path)) or not _may_have_become(cursor, file):
            continue
        if file.role is Role.LIVE:
            if not cursor.ended and (cursor.is_distinct or cursor.is_intact()):
                yield file
        elif file.size and (file.role or cursor.is_distinct or is_packed(file.path)):
            yield file


def is_fresh(file: Sighting) -> bool:
    return abs(time.time() - file.modified / 1e9) < COPY_SECONDS


def is_copy(file: Sighting, live: Sighting) -> bool:
    """Whether it holds the start of the live file, and nothing else."""
    with open_log(file.path) as copy, open_log(live.path) as original:
        if is_packed(file.path):
            return read_opening(original)[0].startswith(read_opening(copy)[0])
        return file.size <= live.size and Mark.read(copy, file.size) == Mark.read(
            original, file.size
        )
