"""Following logs by their names, through rotation and restarts."""

import errno
import math
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from streamprc._logs.limits import MAX_LOGS
from streamprc._sources.follow.cursor import Cursor, DamagedError, MovedError
from streamprc._sources.follow.lines import Block
from streamprc._sources.follow.marks import is_packed
from streamprc._sources.follow.names import Names, Role, Sighting, Sightings
from streamprc._sources.follow.tracing import Trace, is_copy, is_fresh, trace

# A process may have 1,024 descriptors, and the server and the other feed need theirs.
MOST_HELD = 200
_ATTEMPTS = 3  # at a scan, while names move
_RESTLESS = "The logs' names change too fast for them to be read."
_REMOVED_SECONDS = 60  # how long a removed log that a pattern matched may lie idle


class FileFollower:
    """`scan` finds what has come, and `ready` lists the files to `peek` at, one for each log.

    It resumes from a `position()`. `lost` is told whenever rows may be gone for good.
    """

    def __init__(
        self,
        paths: Sequence[str],
        longest_line: int,
        position: Any,
        lost: Callable[[str], None],
        spared: Callable[[str], bool] = lambda path: False,
    ) -> None:
        position = position or {"older": {"age": None, "inodes": []}, "logs": {}, "files": []}
        self._names, self._longest, self._lost = Names(paths, spared), longest_line, lost
        # Until a scan has worked: which rotated files are from before the start.
        self._older: dict[str, Any] | None = position["older"]
        self._logs: dict[str, dict[str, Any]] = dict(position["logs"])
        self._cursors: dict[str, list[Cursor]] = {log: [] for log in self._logs}
        for place in position["files"]:
            self._cursors[place["log"]].append(Cursor(longest_line, place))
        self._queues: dict[str, deque[Cursor]] = {}
        self._kept_open: set[Cursor] = set()
        self.problems: dict[str, str] = {}  # by log: why it cannot be read just now
        self.missing: list[str] = []
        self._is_stale = False  # whether names have moved since the last scan
        self._retries = 0

    def position(self) -> dict[str, Any]:
        files = [cursor.place for cursor in self._every_cursor()]
        return {"older": self._older, "logs": dict(self._logs), "files": files}

    @property
    def logs(self) -> Iterable[str]:
        return self._logs.keys()

    def _every_cursor(self) -> Iterable[Cursor]:
        return (cursor for cursors in self._cursors.values() for cursor in cursors)

    def close(self) -> None:
        for cursor in self._every_cursor():
            cursor.close()

    # Reading

    def ready(self) -> dict[str, Cursor]:
        if self._is_stale and self._retries < _ATTEMPTS + len(self._logs):
            self.scan(further=False)
        elif self._is_stale:
            self.problems[""] = _RESTLESS
        return {log: queue[0] for log, queue in self._queues.items()}

    def peek(self, log: str, size: int) -> Block | None:
        """Lines of the file that was `ready`. If there are none, it waits for the next scan."""
        queue, cursor = self._queues[log], self._queues[log][0]
        if cursor.header is None:  # Many services write no header after the first.
            cursor.header = self._logs[log]["header"]
        try:
            if block := cursor.peek(size):
                return block
            queue.popleft()
        except DamagedError as error:
            self._lost(str(error))
            queue.popleft()
        except MovedError:
            self._is_stale, cursor.seen = True, None
            queue.clear()
        except OSError as error:
            self._fail(log, error)
            queue.clear()
        finally:
            if cursor not in self._kept_open and not is_packed(cursor.name):
                cursor.release()
        if not queue:
            del self._queues[log]
        return None

    def take(self, log: str, data: bytes, header: str | None) -> None:
        """Move past some lines of the last block."""
        cursor = self._queues[log][0]
        cursor.header = header
        cursor.take(data)
        self._note(log, header=header, had_rows=self._logs[log]["had_rows"] or cursor.is_distinct)

    def pass_over(self, log: str) -> None:
        """Leave a log until the next scan."""
        del self._queues[log]

    def _note(self, log: str, **changes: Any) -> None:
        new = {"seen_as": None, "header": None, "had_rows": False}
        self._logs[log] = self._logs.get(log, new) | changes

    def _fail(self, log: str, error: OSError) -> None:
        self.problems[log] = f"{error.filename or log} cannot be read: {error.strerror}."

    # Scanning

    def scan(self, *, further: bool = True) -> None:
        """Find each file again. Only if it looks `further` are new rows made ready."""
        self._queues, self._is_stale = {}, False
        self._retries = 0 if further else self._retries + 1
        for _ in range(_ATTEMPTS):
            self.problems = {}
            try:
                self._scan(further=further)
            except MovedError:
                self.problems[""] = _RESTLESS
                continue
            except OSError as error:
                self._fail("", error)
            break

    def _scan(self, *, further: bool) -> None:
        traces = self._traces(surveyed := self._survey())
        if self._learn(traces):
            traces = self._traces(surveyed := self._survey())
        if any(map(_is_eventful, traces.values())) and _moved(surveyed, self._survey()):
            raise MovedError
        for log, found in traces.items():
            self._apply(log, found)
        self._older = self._older if self.problems else None
        live = [log for log, files in surveyed.items() if files and files[-1].role is Role.LIVE]
        self.missing = sorted({*self._names.literal}.difference(live)) + self._names.patterns * (
            not live
        )
        for log in filter(os.path.isdir, self.missing):
            self.problems[log] = f"{log} cannot be read: {os.strerror(errno.EISDIR)}."
        self._kept_open.clear()
        for log in filter(self._cursors.__contains__, traces):
            self._line_up(log, further=further)

    def _survey(self) -> Sightings:
        known = {log: facts["seen_as"] for log, facts in self._logs.items()}
        inodes = {c.place["inode"]: c.place["log"] for c in self._every_cursor()}
        return self._names.survey(known, inodes)

    def _traces(self, surveyed: Sightings) -> dict[str, Trace]:
        """Known logs go first, since a new name may be only a file of theirs."""
        traces: dict[str, Trace] = {}
        taken: set[str] = set()
        for log in sorted(surveyed, key=lambda log: log not in self._logs):
            if len(traces) >= MAX_LOGS:
                self.problems[""] = (
                    f"There are {len(surveyed):,} logs, past the limit of {MAX_LOGS:,}, so {log} "
                    "and others are not read. Remove old logs, or use a narrower pattern."
                )
                break
            # A known log's live file is its own, however alike its rows are to another's.
            files = [f for f in surveyed[log] if f.role or f.path not in self._logs]
            try:
                traces[log] = found = trace(self._cursors.get(log, []), files, taken)
                taken.update(file.path for file in found.found.values())
                taken.update(_copies_in_the_making(found, files))
            except FileNotFoundError:
                raise MovedError from None
            except OSError as error:
                self._fail(log, error)
        return traces

    def _learn(self, traces: dict[str, Trace]) -> bool:
        """Take a log to be rotated into names like one that its file was found under."""
        learnt = False
        for log, found in traces.items():
            for file in found.found.values():
                name = os.path.basename(file.path).removesuffix(".gz")
                if file.role is Role.KIN and name != self._logs[log]["seen_as"]:
                    self._note(log, seen_as=name, fresh_name=True)
                    learnt = True
        return learnt

    def _apply(self, log: str, found: Trace) -> None:
        self._note(log)
        self._tell_of_loss(log, found)
        before = self._cursors.get(log, [])
        for cursor, file in found.found.items():
            cursor.move_to(file)
        for cursor in found.removed:
            cursor.lose_name()
        named = list(found.found)
        for file in [*found.short_copies, *found.new]:
            named.append(cursor := Cursor(self._longest, {"log": log}))
            if file in found.short_copies or self._is_from_before(log, file, found):
                cursor.leave_out(file)
            cursor.move_to(file)
        self._logs[log].pop("fresh_name", None)
        self._cursors[log] = [*found.removed, *sorted(named, key=lambda c: c.seen or ())]
        for cursor in set(before).difference(self._cursors[log]):
            cursor.close()
        if not self._cursors[log] and log not in self._names.literal:
            del self._cursors[log], self._logs[log]

    def _is_from_before(self, log: str, file: Sighting, found: Trace) -> bool:
        """Rotated files are left out if they were there at the start, under any name."""
        if file.role is Role.LIVE or file.named:
            return False
        if any(seen < file for cursor, seen in found.found.items() if not cursor.ended):
            return False
        if self._older is None or (age := self._older["age"]) is None:
            return bool(self._older or self._logs[log].get("fresh_name"))
        done = is_packed(file.path) or file.inode in self._older["inodes"]
        return bool(file.modified < age + done)

    def _tell_of_loss(self, log: str, found: Trace) -> None:
        for cursor in found.lost:
            self._lost(
                f"{log} was truncated or removed, and no rotated copy was found. Any rows that "
                f"it had after line {cursor.place['lines']:,} are gone for good, and any that "
                "are written again are counted again."
            )
        # Rotation removes the oldest first, so nothing is missed while a known file remains.
        arrived = [*found.new, *(f for c, f in found.found.items() if not c.is_unchanged(f))]
        unlinked = not (found.proven or found.lost) and self._logs[log]["had_rows"]
        if unlinked and any(file.role is Role.ROTATED for file in arrived):
            self._lost(
                f"{log} is rotated faster than it is read, so whole files of it may be gone for "
                "good. Keep more rotated files."
            )

    def _line_up(self, log: str, *, further: bool) -> None:
        cursors, superseded = self._cursors[log], False
        for cursor in reversed(cursors):
            if further:
                cursor.goal = sys.maxsize if is_packed(cursor.name) else cursor.place["size"]
            abandoned = cursor.seen is None and log not in self._names.literal
            idle = abs(time.time() - cursor.place["modified"] / 1e9) if abandoned else -math.inf
            whole = cursor.goal == cursor.place["size"] and cursor.is_quiet
            cursor.closing = whole and (superseded or idle > _REMOVED_SECONDS)
            superseded = superseded or cursor.place["size"] > 0
        queue: deque[Cursor] = deque()
        for cursor in cursors:
            if cursor.has_more:
                queue.append(cursor)
            if not cursor.ended and (cursor.is_held or cursor is cursors[-1]):
                self._keep_open(log, cursor)
        if queue:
            self._queues[log] = queue

    def _keep_open(self, log: str, cursor: Cursor) -> None:
        if len(self._kept_open) < MOST_HELD or cursor.is_held:
            self._kept_open.add(cursor)
            try:
                cursor.hold()
            except MovedError:
                pass  # Reading it will find that out again.
            except OSError as error:
                self._fail(log, error)


def _is_eventful(found: Trace) -> bool:
    renamed = any(cursor.name != file.path for cursor, file in found.found.items())
    return renamed or bool(found.new or found.lost or found.removed or found.forgotten)


def _moved(before: Sightings, after: Sightings) -> bool:
    """A listing can miss a file that is being renamed, so one that shows a change is repeated."""
    one, other = ({(f.path, f.inode) for fs in x.values() for f in fs} for x in (before, after))
    return one != other


def _copies_in_the_making(found: Trace, files: list[Sighting]) -> Iterable[str]:
    """A pattern may match the copy that logrotate makes, which is then no log of its own."""
    for live in (file for file in found.found.values() if file.role is Role.LIVE):
        for file in files:
            if file.role is Role.KIN and file.named and is_fresh(file) and is_copy(file, live):
                yield file.path
