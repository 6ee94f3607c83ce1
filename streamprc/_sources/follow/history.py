"""The files that have been read, present or gone, so that their rows are known in any other."""

import heapq
import os
import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress

from streamprc._logs.folders import folder_columns
from streamprc._sources import content
from streamprc._sources.content import Mark, is_gzip
from streamprc._sources.copies import MOST_COMPARED, Copies, pairs_among
from streamprc._sources.follow.cursor import Cursor, Silence
from streamprc._sources.follow.listing import Entry, MovedError

REMEMBERED = 1_000  # files that are gone; or as many as there have been at once, if that is more
COPYING_SECONDS = 60  # how long a file that starts like one that is gone may take to reach its end


class History:
    def __init__(self, gone: Iterable[Cursor], capacity: int) -> None:
        self.gone = dict.fromkeys(gone)  # oldest first
        self.capacity = capacity
        self._by_fingerprint: dict[str, list[Cursor]] = {}
        self._by_stamp: dict[tuple[int, int], list[Cursor]] = {}
        # By log: a file that went with too few rows for a fingerprint, and may come back longer.
        self._cut_short: dict[str, Cursor] = {}
        self._different: dict[Cursor, set[Cursor]] = defaultdict(set)
        self._behind: dict[Cursor, tuple[Cursor, int]] = {}  # a copy's original, and its goal
        self._waiting_since: dict[Cursor, float] = {}
        self._lengths: Counter[int] = Counter()
        self._by_lines: dict[Hashable, Cursor] = {}  # the first with these lines, in any order
        self.index(())

    def remember(self, cursor: Cursor) -> None:
        cursor.close()
        cursor.entry = None
        for facts in self._different, self._behind, self._waiting_since:
            facts.pop(cursor, None)
        if cursor.offset or cursor.ended:
            self.gone[cursor] = None

    def index(self, present: Iterable[Cursor]) -> None:
        present = list(present)
        self.capacity = max(self.capacity, REMEMBERED, len(present))
        self.gone = dict.fromkeys(list(self.gone)[-self.capacity :])
        self._by_fingerprint, self._by_stamp, self._cut_short = {}, {}, {}
        for cursor in self.gone:
            was_live = os.path.basename(cursor.name) == os.path.basename(cursor.log)
            if was_live and cursor.is_distinct and not cursor.record["fingerprint"]:
                self._cut_short[cursor.log] = cursor
            stamp = cursor.record["size"], cursor.record["modified"]
            self._by_stamp.setdefault(stamp, []).append(cursor)
        self._lengths, self._by_lines = Counter(), {}
        for cursor in [*self.gone, *present]:
            self.add(cursor)
            record = cursor.record
            self._lengths.update({cursor.offset, record["size"]})
            if record["line_sum"] and not record["copied"]:
                self._by_lines.setdefault(_lines(cursor, cursor.offset, record["line_sum"]), cursor)

    def add(self, cursor: Cursor) -> None:
        if fingerprint := cursor.record["fingerprint"]:
            self._by_fingerprint.setdefault(fingerprint, []).append(cursor)

    def has_returned(self, entry: Entry) -> bool:
        alike = self._by_stamp.get((entry.size, entry.modified), ())
        return any(cursor.is_unchanged(entry) for cursor in alike)

    def recall(self, entry: Entry) -> Cursor | None:
        """That of a file which was moved away, and has come back unchanged."""
        for cursor in self._by_stamp.get((entry.size, entry.modified), ()):
            same_name = os.path.basename(cursor.name) == os.path.basename(entry.path)
            is_same = cursor.is_unchanged(entry) or same_name
            if cursor in self.gone and is_same and cursor.is_in(entry):
                del self.gone[cursor]
                return cursor
        return None

    def alike(self, cursor: Cursor) -> list[Cursor]:
        """The other files that start with its rows."""
        group = self._by_fingerprint.get(cursor.record["fingerprint"], ())
        earlier = self._cut_short.get(cursor.log) if group else None
        if earlier and earlier.ended and earlier.record["inode"] != cursor.record["inode"]:
            earlier = None
        return [other for other in [*group, earlier] if other and other is not cursor]

    def is_kept_elsewhere(self, cursor: Cursor) -> bool:
        """Whether a file that has vanished lives on in a copy."""
        for other in self.alike(cursor)[-MOST_COMPARED:]:
            with suppress(MovedError, OSError):
                if other.entry and cursor.is_in(other.entry):
                    return True
        return False

    def skip_what_was_counted(self, cursor: Cursor) -> bool:
        """Have a cursor pass over rows that were read in another file. False if it must wait."""
        if cursor.record["copied"] > cursor.offset or not cursor.entry:
            return True
        if behind := self._behind.get(cursor):
            original, goal = behind
            if original.entry and original.has_more and original.offset < goal:
                return False
            del self._behind[cursor]
        ahead = [
            other
            for other in self.alike(cursor)
            if other.offset > cursor.offset and other not in self._different.get(cursor, ())
        ]
        size = cursor.record["size"]
        likeliest = heapq.nlargest(
            MOST_COMPARED, ahead, key=lambda x: (size in (x.offset, x.record["size"]), x.offset)
        )
        for other in likeliest:
            try:
                shared = _shared_bytes(cursor.entry, other)
            except content.DAMAGED:  # The archive may be half written.
                return cursor.silence is Silence.IDLE
            if shared is None and self._may_still_be_copied(cursor):
                return False
            if not shared:
                self._different[cursor].add(other)
            elif other.entry and other.has_more and shared == other.offset:
                self._behind[cursor] = other, other.goal
                return False
            else:
                _skip(cursor, other, shared)
                return True
        if not cursor.offset:
            with suppress(*content.DAMAGED):
                self._skip_if_reordered(cursor, cursor.entry)
        return True

    def _skip_if_reordered(self, cursor: Cursor, entry: Entry) -> None:
        """As when a log is exported again. Only a file as long as another is read for this."""
        record, is_zipped = cursor.record, is_gzip(entry.path)
        is_of_rows = record["fingerprint"] and not record["whole"] and record["checksum"] is None
        if not is_of_rows or not (is_zipped or self._lengths[entry.size] > 1):
            return
        with entry.open() as file:
            if not self._lengths[length := content.length_of(file)]:
                return
            lines = _lines(cursor, length, content.line_sum_of(file))
            if (original := self._by_lines.setdefault(lines, cursor)) is not cursor:
                cursor.update(reorders=original.record["fingerprint"])
                if content.has_unique_rows(content.read_start(file)):
                    _skip(cursor, original, length)

    def _may_still_be_copied(self, cursor: Cursor) -> bool:
        since = self._waiting_since.setdefault(cursor, time.monotonic())
        return cursor.silence < Silence.IDLE and time.monotonic() - since < COPYING_SECONDS

    def copies(self, present: Iterable[Cursor]) -> Copies:
        groups: dict[Hashable, list[Cursor]] = defaultdict(list)
        for cursor in [*self.gone, *present]:
            record = cursor.record
            has_rows = record["lines"] > (record["header"] not in ("{", None))
            if record["copied"] or (has_rows and (record["fingerprint"] or cursor.is_read)):
                start = record["reorders"] or record["fingerprint"]
                groups[start or (cursor.offset, record["digest"])].append(cursor)
        copies = Copies()
        for group in (group for group in groups.values() if len(group) > 1):
            counted = [cursor.name for cursor in group if not cursor.record["copied"]]
            named = [cursor for cursor in group if cursor.entry]
            copies.possible += pairs_among(counted) if len(set(counted)) > 1 else []
            if len(named) > 1:
                first, *others = sorted(named, key=lambda cursor: bool(cursor.record["copied"]))
                copies.certain += [(first.name, x.name) for x in others if x.record["copied"]]
        return copies


def _lines(cursor: Cursor, length: int, line_sum: int) -> Hashable:
    return length, line_sum, tuple(folder_columns(cursor.name).items())


def _shared_bytes(entry: Entry, other: Cursor) -> int | None:
    """How much of a file was read in another. None if it is shorter, and the other is gone."""
    if folder_columns(entry.path) != folder_columns(other.name):
        return 0
    # A new export of labels may differ from the last only in its middle, so all is compared.
    checksum = other.record["checksum"]
    sample = Mark.read if checksum is None else content.checksum
    with entry.open() as file:
        if other.matches(file):
            return other.offset * (checksum is None or checksum == sample(file, other.offset))
        size = file.tell() if is_gzip(entry.path) else entry.size
        if size >= other.offset or (checksum is not None and not other.entry):
            return 0
        if other.entry:
            with other.entry.open() as original:
                return size * (sample(file, size) == sample(original, size))
    return None


def _skip(cursor: Cursor, original: Cursor, size: int) -> None:
    cursor.header = original.header
    cursor.update(copied=size)
    if cursor.record["whole"]:
        cursor.take_rows(original.record["lines"])
        cursor.mark_end()
        if original.ended:
            cursor.finish()
    elif size == original.offset:
        cursor.update(unended=original.record["unended"])
