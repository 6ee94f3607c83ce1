"""Following logs by their names, through rotation and restarts."""

import heapq
import os
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, TypeVar

from streamprc._sources import rotation
from streamprc._sources.content import is_gzip
from streamprc._sources.folders import set_aside_notes
from streamprc._sources.follow import losses
from streamprc._sources.follow.cursor import Cursor, Record, Silence
from streamprc._sources.follow.history import History
from streamprc._sources.follow.holding import OpenFiles
from streamprc._sources.follow.lines import Block
from streamprc._sources.follow.listing import Entry, Lister, Listing, MovedError, Role, unreadable
from streamprc._sources.follow.presence import Presence
from streamprc._sources.follow.rewrites import Rewrites
from streamprc._sources.follow.tracing import Trace

_POLLED = 100  # A quick scan looks at so many of the newest files, and as many others in turn.
_MANY_FILES_SECONDS = 0.5  # between quick scans, when one cannot look at every file
_FULL_SCAN_SHARE = 0.002  # of the time, while the folders show no change
_LONGEST_REST = 60  # seconds between full scans, since some file systems never show a change
_UNSTEADY_SCANS = 10  # A file that so many listings lack is gone, though names kept moving.
_REMOVED_SECONDS = 60  # how long a removed log that a pattern matched may lie unchanged
_RETRIES = 3  # of a scan, when a file has moved before it was read
_NEW_LOG = {"seen_as": None, "header": None, "had_rows": False}
_T = TypeVar("_T")


class FileFollower:
    """`scan` finds what has come, and `ready` lists the files to `peek` at, for each log.

    It resumes from a `position()`. `lost` is told whenever rows may be gone for good. If the
    files are `exports`, as labels are, one that is replaced or rewritten is read again whole.
    """

    def __init__(
        self,
        addresses: Sequence[str],
        longest_line: int,
        position: Any,
        lost: Callable[[str], None],
        spared: Callable[[str], bool] = lambda path: False,
        *,
        exports: bool = False,
    ) -> None:
        position = position or {"older": {"age": None, "inodes": []}, "logs": {}, "files": []}
        self._lister, self._longest = Lister(addresses, spared), longest_line
        self._lost, self._exports = lost, exports
        # Until a scan has worked: which rotated files are from before the start.
        self._older: dict[str, Any] | None = position["older"]
        self.logs: dict[str, dict[str, Any]] = dict(position["logs"])
        self._cursors: dict[str, list[Cursor]] = {}  # by log, each oldest first
        for record in position["files"]:
            self._cursors.setdefault(record["log"], []).append(self._cursor(record))
        gone = map(self._cursor, position.get("gone", ()))
        self._history = History(gone, position.get("remembered", 0))
        self.presence = Presence(addresses, position.get("had_files", list(self._cursors)))
        self._listing, self._next_full_scan, self._next_quick_scan = Listing(), 0.0, 0.0
        self._order: dict[str, int] = {}  # of the logs, as a report would read them
        self._active: set[str] = set()  # the logs that have something left to read or to do
        self._newest: set[Cursor] = set()
        self._others: deque[Cursor] = deque()
        self._open_files = OpenFiles()
        self._undecided: set[Cursor] = set()  # What their records say may be out of date.
        self._misses: dict[Cursor, int] = {}
        self._rewrites = Rewrites()
        self._queues: dict[str, deque[Cursor]] = {}
        self._notes: list[str] = []
        self._notes_are_stale = False
        self.problems: list[str] = []  # why rows cannot be read just now
        self._must_list, self._has_moved, self._retries = True, False, 0

    def _cursor(self, record: Record) -> Cursor:
        return Cursor(self._longest, record, self._lost)

    def _every_cursor(self) -> list[Cursor]:
        return [cursor for cursors in self._cursors.values() for cursor in cursors]

    def position(self) -> dict[str, Any]:
        return {
            "older": self._older,
            "logs": dict(self.logs),
            "files": [cursor.stored() for cursor in self._every_cursor()],
            "gone": [cursor.stored() for cursor in self._history.gone],
            "remembered": self._history.capacity,
            "had_files": sorted(self.presence.had_files),
        }

    def address_of(self, log: str) -> str:
        return self.presence.address_of.get(log) or self._lister.addresses[0]

    def close(self) -> None:
        for cursor in self._every_cursor():
            cursor.close()

    def notes(self, *, repeats_count: bool = True) -> list[str]:
        """Finding them visits every file, so that waits until a scan's rows have been read."""
        if self._notes_are_stale and not self._queues:
            cursors = self._every_cursor()
            self._notes_are_stale = False
            self._notes = [
                *self._history.copies(cursors).notes(of_labels=self._exports),
                *set_aside_notes(self._listing.set_aside),
                *(losses.replacement_notes(cursors) if repeats_count else ()),
            ]
        active = () if self._queues else self._active
        return self._notes + losses.unended_notes(x for log in active for x in self._cursors[log])

    # Reading

    def ready(self) -> dict[str, deque[Cursor]]:
        """The logs are in the order of a report. It is the same dict until the next scan."""
        if self._has_moved and self._retries < _RETRIES + len(self._queues):
            self._retries += 1
            self._scan(further=False)
        return self._queues

    def first_file(self, log: str) -> Cursor | None:
        return self._queues[log][0] if log in self._queues else None

    def peek(self, log: str, size: int) -> Block | None:
        """Lines of the log's first file. If there are none, that waits for the next scan."""
        return self.attempt(log, lambda cursor: cursor.peek(size))

    def attempt(self, log: str, read: Callable[[Cursor], _T | None]) -> _T | None:
        """Read from the log's first file, as `peek` does, but in some other way."""
        queue, cursor = self._queues[log], self._queues[log][0]
        if cursor.header is None:  # Many services write no header after the first.
            cursor.header = self.logs[log]["header"]
        try:
            is_export = self._exports and cursor.record["replaces"]
            if is_export or self._history.skip_what_was_counted(cursor):
                if (result := read(cursor)) is not None:
                    return result
                cursor.wait_for_change()
                is_unique = cursor.record["fingerprint"] and not self._history.alike(cursor)
                self._notes_are_stale |= not is_unique or cursor.record["replaces"]
            queue.popleft()
        except MovedError:
            self._has_moved = self._must_list = True
            queue.clear()
        except OSError as error:
            self.problems.append(unreadable(error, log))
            self._must_list = True
            queue.clear()
        finally:
            self._open_files.after_reading(cursor)
        if not queue:
            del self._queues[log]
        return None

    def take(self, log: str, data: bytes, header: str | None) -> None:
        """Move past some lines of the last block."""
        cursor = self._queues[log][0]
        cursor.header = header
        cursor.take(data)
        had_rows = self.logs[log]["had_rows"] or cursor.is_distinct
        self.logs[log] = self.logs[log] | {"header": header, "had_rows": had_rows}

    def pass_over(self, log: str, *, until_changed: bool = False) -> None:
        """Leave a log until the next scan, or until its file changes."""
        if (queue := self._queues.pop(log, None)) and until_changed:
            queue[0].wait_for_change()

    # Scanning

    def scan(self) -> None:
        self._retries = 0
        self._scan(further=True)

    def _scan(self, *, further: bool) -> None:
        """Find each file again. Only if it looks `further` are new rows made ready."""
        self._has_moved = False
        now = time.monotonic()
        is_due = self._must_list or now >= self._next_full_scan
        try:
            if is_due or (now >= self._next_quick_scan and not self._scan_quickly()):
                began = time.thread_time()
                self._scan_fully()
                rest = min(max((time.thread_time() - began) / _FULL_SCAN_SHARE, 1), _LONGEST_REST)
                self._next_full_scan = time.monotonic() + rest
        except OSError as error:
            self.problems, self._must_list = [unreadable(error)], True
        self._active.update(cursor.log for cursor in self._rewrites.restart())
        self._queues = {}
        for log in sorted(self._active, key=lambda log: self._order.get(log, 0)):
            self._line_up(log, further=further)

    def _scan_quickly(self) -> bool:
        """False if more has happened than that files have grown."""
        if not self._listing.is_current():
            return False
        if len(self._others) > _POLLED:
            self._next_quick_scan = time.monotonic() + _MANY_FILES_SECONDS
        self._others.rotate(_POLLED)
        for cursor in self._newest.union(islice(self._others, _POLLED)):
            if cursor.entry is None or (entry := cursor.entry.refreshed()) is cursor.entry:
                continue
            try:
                has_grown = entry and entry.size > cursor.record["size"] and not cursor.ended
                if not (entry and has_grown and cursor.is_in(entry)):
                    return False
                fingerprint = cursor.record["fingerprint"]
                self._move(cursor, entry)
            except (MovedError, OSError):
                return False
            if not fingerprint:
                self._history.add(cursor)
            self._newest.add(cursor)
            self._active.add(cursor.log)
        return True

    def _list(self) -> Listing:
        known = {log: facts["seen_as"] for log, facts in self.logs.items()}
        return self._lister.listing(known, {x.record["inode"] for x in self._every_cursor()})

    def _trace(self, listing: Listing) -> Trace:
        return Trace(self._every_cursor(), listing.entries, self._history.has_returned)

    def _scan_fully(self) -> None:
        trace = self._trace(listing := self._list())
        if renamed := self._learn_names(trace):
            trace = self._trace(listing := self._list())
        # A listing can miss a file that is being renamed, so one that lacks a file is repeated.
        is_unsteady = trace.absent and not listing.names_the_same(self._list())
        self._misses = {x: self._misses.get(x, 0) + 1 for x in trace.absent}
        if is_unsteady:
            trace.doubt_absences({x for x, n in self._misses.items() if n >= _UNSTEADY_SCANS})
        self._listing, self.problems = listing, [*listing.problems, *trace.problems]
        self._must_list, self._undecided = False, trace.undecided
        self._apply(trace, renamed)
        self._must_list |= bool(self.problems) or not trace.is_final
        self._older = self._older if self.problems else None
        self._arrange()

    def _learn_names(self, trace: Trace) -> set[str]:
        """Take a log to be rotated into names like one that its file was found under."""
        renamed = set()
        for cursor, entry in trace.found.items():
            if entry.log == cursor.log or entry.path == cursor.name:
                continue
            folder, name = os.path.split(entry.path.removesuffix(".gz"))
            is_beside = folder == os.path.dirname(os.path.realpath(cursor.log))
            fits = entry.role is Role.NEARBY or rotation.is_named_after(cursor.log, entry.path)
            if is_beside and fits and name != self.logs[cursor.log]["seen_as"]:
                self.logs[cursor.log] = self.logs[cursor.log] | {"seen_as": name}
                renamed.add(cursor.log)
        return renamed

    def _apply(self, trace: Trace, renamed: set[str]) -> None:
        new, before = trace.new_files(), self._every_cursor()
        had_rows = {log for log, facts in self.logs.items() if facts["had_rows"]}
        literal, exports = self._lister.literal, self._exports
        for gap in losses.gaps(
            trace, new, self._history, literal=literal, had_rows=had_rows, exports=exports
        ):
            self._lost(gap)
        self.presence.update(self._listing, trace)
        # The cursor that last had each name.
        holders = {x.name: x for x in [*self._history.gone, *before]}
        for cursor in trace.removed:
            cursor.lose_name()
        for cursor in trace.lost:
            self._history.remember(cursor)
        unread: dict[str, list[Entry]] = defaultdict(list)
        for cursor, entry in trace.found.items():
            unread[entry.log] += [] if cursor.ended else [entry]
        short_copies, arrived = trace.short_copies(new), []
        for known, entry in [*trace.found.items(), *((None, entry) for entry in new)]:
            try:
                cursor = known or self._history.recall(entry) or self._new_cursor(entry)
                is_new = not (known or cursor.record["path"])
                self._move(cursor, entry)
            except (MovedError, OSError) as error:
                self.problems += [unreadable(error)] if isinstance(error, OSError) else []
                self._must_list = True
                continue
            arrived += [] if known else [cursor]
            if is_new and (entry in short_copies or self._is_old(entry, unread, renamed)):
                cursor.leave_out()
            holder = holders.get(entry.path, cursor)
            if holder is not cursor and entry.role is Role.LIVE:
                self._note_replacement(cursor, holder, is_new=is_new, moved=holder in trace.found)
        self._cursors, lost = {}, set(trace.lost)
        kept = [cursor for cursor in before if cursor not in lost]
        for cursor in sorted([*kept, *arrived], key=lambda cursor: cursor.entry or ()):
            self._cursors.setdefault(cursor.log, []).append(cursor)
        logs = [*self._cursors, *self._lister.literal]
        self.logs = {log: self.logs.get(log, _NEW_LOG) for log in logs}

    def _new_cursor(self, entry: Entry) -> Cursor:
        return self._cursor({"log": entry.log, "checksum": 0 if self._exports else None})

    def _move(self, cursor: Cursor, entry: Entry) -> None:
        is_changed = not cursor.is_unchanged(entry)
        cursor.move_to(entry)
        if self._exports and is_changed and cursor.offset:
            self._rewrites.suspect(cursor)

    def _note_replacement(
        self, cursor: Cursor, holder: Cursor, *, is_new: bool, moved: bool
    ) -> None:
        """A file has taken the name of `holder`'s, which has `moved` to another or is gone."""
        if rotation.is_rotated(cursor.name):
            return
        if self._exports:
            cursor.start_again()
        elif is_new and not moved and holder.offset:
            cursor.update(replaces=True)

    def _is_old(self, entry: Entry, unread: dict[str, list[Entry]], renamed: set[str]) -> bool:
        """Rotated files are left out if they were there at the start, under any name."""
        if entry.role is Role.LIVE or entry.is_matched:
            return False
        if any(other < entry for other in unread.get(entry.log, ())):
            return False
        if self._older is None or (age := self._older["age"]) is None:
            return bool(self._older) or entry.log in renamed
        done = is_gzip(entry.path) or entry.inode in self._older["inodes"]
        return bool(entry.modified < age + done)

    def _arrange(self) -> None:
        """After a full scan, choose which files the quick scans watch, and which stay open."""
        cursors = self._every_cursor()
        self._history.index(cursors)
        self._rewrites.keep(cursors)
        if self._order.keys() != self._cursors.keys():
            ordered = rotation.oldest_first(sorted(self._cursors, key=rotation.by_name))
            self._order = {log: index for index, log in enumerate(ordered)}
        for cursor in cursors:
            if not cursor.record["idle"] and cursor.is_read and cursor.silence is Silence.IDLE:
                cursor.update(idle=True)
        self._newest = set(heapq.nlargest(_POLLED, cursors, key=_recency))
        self._newest.update(x for x in cursors if x.has_grown and x.silence < Silence.IDLE)
        self._others = deque(cursor for cursor in cursors if cursor not in self._newest)
        self._active, self._notes_are_stale = set(self._cursors), True
        self._open_files.choose(cursors)

    def _line_up(self, log: str, *, further: bool) -> None:
        cursors, superseded, is_active = self._cursors[log], False, False
        for cursor in reversed(cursors):
            if not cursor.ended:
                if cursor.entry is None and cursor.is_held:
                    cursor.lose_name()  # Its writer may not have let go of it yet.
                if further:
                    cursor.aim_at_end()
                is_abandoned = cursor.entry is None and log not in self._lister.literal
                may_close = superseded or (is_abandoned and cursor.age > _REMOVED_SECONDS)
                is_whole = cursor.goal == cursor.record["size"] and bool(cursor.silence)
                cursor.closing = is_whole and may_close and cursor not in self._undecided
                is_active |= superseded or is_abandoned or not cursor.is_read
            superseded = superseded or cursor.record["size"] > 0
        # One that could not be found may be gone, and must not keep the newer ones waiting.
        readable = (x for x in cursors if x.is_held or self.problems or x not in self._undecided)
        if queue := deque(cursor for cursor in readable if cursor.has_more):
            self._queues[log] = queue
        elif not is_active:
            self._active.remove(log)


def _recency(cursor: Cursor) -> tuple[bool, int]:
    return not cursor.ended, cursor.record["modified"]
