"""Where each known file has gone since the last scan, and which files are new.

A file is known by its inode and its content together, or else by its content and a name that
fits. A listing that was made while names moved may lack files, so it settles only what is sure.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from streamprc._logs.folders import folder_columns
from streamprc._sources import content, rotation
from streamprc._sources.content import Mark, is_gzip
from streamprc._sources.follow.cursor import Cursor
from streamprc._sources.follow.listing import Entry, MovedError, Role, unreadable

COPY_SECONDS = 2  # how long logrotate may take from a copy to the truncation
_UNOPENED = object()  # the key of the files whose start could not be read


class _Start(NamedTuple):
    opening: bytes
    fingerprint: str | None


def _start_of(entry: Entry) -> _Start:
    start = entry.start()
    return _Start(content.opening_of(start)[0], content.fingerprint(start) if entry.role else None)


class Trace:
    """What became of the cursors. Making it changes none of them.

    `has_returned` tells a file that was given up as gone, and so can be no other cursor's.
    """

    def __init__(
        self,
        cursors: Sequence[Cursor],
        entries: Sequence[Entry],
        has_returned: Callable[[Entry], bool],
    ) -> None:
        self._has_returned = has_returned
        self.found: dict[Cursor, Entry] = {}
        self.removed: list[Cursor] = []  # They can still be read, being open.
        self.lost: list[Cursor] = []
        self.undecided: set[Cursor] = set()
        self.is_final = True  # False if a later scan must look again, though nothing changes
        self.problems: list[str] = []
        self._free = {entry.path: entry for entry in entries}
        self._start = cache(_start_of)
        self._by_inode: dict[int, list[Entry]] = defaultdict(list)
        for entry in entries:
            self._by_inode[entry.inode].append(entry)
        self._index: dict[Hashable, set[Entry]] | None = None
        self._by_content: list[Cursor] = []
        for cursor in filter(self._is_sure, cursors):
            self._try(self._find_by_inode, cursor)
        for cursor in sorted(cursors, key=_vagueness):
            if cursor not in self.undecided:
                self._try(self._find, cursor)

    @property
    def absent(self) -> list[Cursor]:
        """Those that a listing which lacks a file would harm. A finished one is remembered."""
        return [*self.removed, *(x for x in self.lost if not x.ended), *self._by_content]

    def doubt_absences(self, sure: Container[Cursor]) -> None:
        """Leave to a later scan whatever rests on a file's not being in the listing."""
        self.undecided.update(cursor for cursor in self.absent if cursor not in sure)
        self.found = {x: entry for x, entry in self.found.items() if x not in self.undecided}
        self.removed = [cursor for cursor in self.removed if cursor not in self.undecided]
        self.lost = [cursor for cursor in self.lost if cursor not in self.undecided]
        self.is_final = False

    def _try(self, find: Callable[[Cursor], None], cursor: Cursor) -> None:
        try:
            find(cursor)
        except (MovedError, OSError) as error:
            withheld = list(self._by_inode[cursor.record["inode"]])
            if isinstance(error, OSError):
                self.problems.append(unreadable(error, cursor.log))
                withheld += self._related(cursor)
            for entry in withheld:
                self._free.pop(entry.path, None)
            self.undecided.add(cursor)
            self.found.pop(cursor, None)
            self.is_final = False

    def _is_sure(self, cursor: Cursor) -> bool:
        entries = self._by_inode[cursor.record["inode"]]
        return cursor.is_distinct or cursor.is_held or any(map(cursor.is_unchanged, entries))

    def _find_by_inode(self, cursor: Cursor) -> None:
        for entry in self._by_inode[cursor.record["inode"]]:
            if entry.path in self._free and _is_still_in(cursor, entry):
                self.found[cursor] = self._free.pop(entry.path)
                return

    def _find(self, cursor: Cursor) -> None:
        if not self._is_sure(cursor):
            self._find_by_inode(cursor)
        own = self.found.get(cursor)
        if own and (cursor.is_held or own.role is not Role.LIVE or cursor.is_unchanged(own)):
            return
        # A new log may have been given the inode that compressing this one freed.
        for entry in self._candidates(cursor, archives_only=own is not None):
            if not self._has_returned(entry) and self._holds(entry, cursor):
                self.found[cursor] = self._free.pop(entry.path)
                self._free |= {own.path: own} if own else {}
                self._by_content.append(cursor)
                return
        if not own:
            (self.removed if not cursor.ended and cursor.is_intact() else self.lost).append(cursor)

    def _holds(self, entry: Entry, cursor: Cursor) -> bool:
        try:
            return cursor.opens(self._start(entry).opening) and cursor.is_in(entry)
        except MovedError:
            del self._free[entry.path]
            self.is_final = False
            return False

    def _keys_of(self, entry: Entry) -> Iterator[Hashable]:
        name = os.path.basename(entry.path)
        yield from [entry.log, (name, entry.modified), *rotation.stems(name)]
        try:
            opening, fingerprint = self._start(entry)
            yield from [content.digest(opening), *filter(None, [fingerprint])]
        except (MovedError, OSError):
            yield _UNOPENED

    def _related(self, cursor: Cursor) -> list[Entry]:
        """The free files that have its log, a name like its log's, or its fingerprint."""
        if self._index is None:
            self._index = defaultdict(set)
            for entry in self._free.values():
                for key in self._keys_of(entry):
                    self._index[key].add(entry)
        index, record, name = self._index, cursor.record, os.path.basename(cursor.name)
        stem = os.path.splitext(os.path.basename(os.path.realpath(cursor.log)))[0]
        keys = cursor.log, (name, record["modified"]), stem, record["fingerprint"]
        groups = [index[key] for key in keys]
        _, opening, is_whole = record["opening"]
        if is_whole:  # That leaves few to try, however many files there are.
            groups = [(index[opening] | index[_UNOPENED]) & group for group in groups]
        return [entry for entry in set[Entry]().union(*groups) if entry.path in self._free]

    def _candidates(self, cursor: Cursor, *, archives_only: bool) -> Iterator[Entry]:
        for entry in sorted(self._related(cursor), key=lambda x: (_unlikeliness(cursor, x), x)):
            is_archive = is_gzip(entry.path) and _is_of_its_log(cursor, entry)
            if (archives_only and not is_archive) or not _may_have_become(cursor, entry):
                continue
            if entry.role is Role.LIVE and entry.log == cursor.log:
                if (
                    (not cursor.ended and (cursor.is_distinct or cursor.is_intact()))
                    or is_gzip(entry.path)
                    or cursor.record["whole"]
                ):
                    yield entry
            elif entry.size and (entry.role or cursor.is_distinct or is_gzip(entry.path)):
                yield entry

    def new_files(self) -> list[Entry]:
        """Oldest first, without a copy that logrotate has made and whose truncation is to come."""
        new = [x for x in self._free.values() if x.role is Role.LIVE or (x.role and x.size)]
        if not new:
            return new
        known = {x.log: x for x in self.found.values() if x.role is Role.LIVE}
        live = known | {x.log: x for x in new if x.role is Role.LIVE}
        newest = {x.log: x for x in sorted(new) if x.role is Role.ROTATED}
        followed = {cursor.log for cursor in [*self.found, *self.lost, *self.removed]}
        by_stem = {os.path.splitext(os.path.basename(x.path))[0]: x for x in known.values()}
        early = set()
        for entry in new:
            if entry is newest.get(entry.log) and entry.log in followed:
                originals = [live[entry.log]] if entry.log in live else []
            else:
                named = map(by_stem.get, rotation.stems(os.path.basename(entry.path)))
                originals = [x for x in named if x and _is_rotated_name(x.log, entry)]
            is_fresh = entry.age < COPY_SECONDS
            for original in originals:
                is_sure = entry.role is Role.ROTATED and original.log in known
                if (is_sure or is_fresh) and _is_copy(entry, original):
                    early.add(entry)
                    # A moment will show if it is a copy, or only has the same rows.
                    self.is_final &= is_sure
                    if original.log not in known:
                        early.add(original)
        return sorted(set(new) - early)

    def short_copies(self, new: Iterable[Entry]) -> set[Entry]:
        """Those that logrotate copied before the last rows were written, which have been read."""
        rotated, short = [entry for entry in new if entry.role is Role.ROTATED], set()
        for cursor in (x for x in self.lost if x.record["opening"][2] and not x.ended):
            for entry in rotated:
                with suppress(MovedError, OSError):
                    is_shorter = entry.log == cursor.log and entry.size < cursor.offset
                    if (
                        is_shorter
                        and not is_gzip(entry.path)
                        and cursor.opens(self._start(entry).opening)
                    ):
                        short.add(entry)
                        break
        return short


def _is_rotated_name(log: str, entry: Entry) -> bool:
    return entry.role is Role.LIVE and rotation.is_named_after(log, entry.path)


def _vagueness(cursor: Cursor) -> tuple[int, ...]:
    """One that knows little of its file would fit another's too, so it chooses last."""
    return () if cursor.is_distinct else (-cursor.record["opening"][0], cursor.ended)


def _unlikeliness(cursor: Cursor, entry: Entry) -> tuple[bool, bool]:
    """A spare copy beside a log does not make its replacement a rotation, but an archive does."""
    is_own = entry.log == cursor.log
    return not is_own and not is_gzip(entry.path), is_own and entry.role is Role.LIVE


def _is_of_its_log(cursor: Cursor, entry: Entry) -> bool:
    return entry.log == cursor.log or rotation.is_named_after(cursor.log, entry.path)


def _may_have_become(cursor: Cursor, entry: Entry) -> bool:
    """Other logs may hold the same few rows, and inodes are reused. That leaves the name."""
    if _is_of_its_log(cursor, entry):
        return True
    if cursor.record["fingerprint"] or not entry.role:
        is_alike = folder_columns(entry.path) == folder_columns(cursor.name)
        return cursor.is_distinct and is_alike
    moved = os.path.basename(entry.path), entry.modified
    return moved == (os.path.basename(cursor.name), cursor.record["modified"])


def _is_still_in(cursor: Cursor, entry: Entry) -> bool:
    if cursor.is_held:
        return cursor.is_intact()
    if cursor.is_unchanged(entry):
        return bool(cursor.ended or cursor.entry or cursor.record["idle"]) or cursor.is_in(entry)
    if _may_have_become(cursor, entry):
        return cursor.is_in(entry)
    # It was too short for a fingerprint, but its inode, its start and its new rows all fit.
    is_unfinished = cursor.is_distinct and not cursor.ended
    return is_unfinished and bool(_start_of(entry).fingerprint) and cursor.is_in(entry)


def _is_copy(entry: Entry, original: Entry) -> bool:
    """Whether it holds the start of the original, and nothing else."""
    with suppress(MovedError, OSError), entry.open() as copy, original.open() as whole:
        if is_gzip(entry.path) or is_gzip(original.path):
            return content.read_start(whole).startswith(content.read_start(copy))
        size = entry.size
        return 0 < size <= original.size and Mark.read(copy, size) == Mark.read(whole, size)
    return False
