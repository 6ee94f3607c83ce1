"""The place in one file, whatever becomes of its name."""

import os
import time
from contextlib import suppress
from typing import IO, Any, Self

from streamprc._sources.follow.lines import Follower
from streamprc._sources.follow.marks import (
    DAMAGED,
    Mark,
    digest,
    is_packed,
    open_log,
    read_at,
    read_opening,
    unpacked_size,
)
from streamprc._sources.follow.names import Sighting

# A service with several workers writes to both files for a moment.
QUIET_SECONDS = 0.5

Place = dict[str, Any]  # It is stored, as docs/format.md says, and never changed in place.
_START: Place = {
    "inode": 0,
    "size": 0,
    "modified": 0,
    "opening": [0, digest(b""), False],
    "offset": 0,
    "digest": Mark().digest(),
    "lines": 0,
    "skipping": False,
    "header": None,
    "finished": False,
}


class MovedError(Exception):
    """The file is no longer what it was at the last scan."""


class DamagedError(Exception):
    """The rest of an archive cannot be read."""


class Cursor(Follower):
    """It reads no further than `goal`, up to which a scan has seen that the file is the same."""

    def __init__(self, longest_line: int, place: Place) -> None:
        self.place = place = _START | place
        super().__init__(place["log"], longest_line)
        self._lines, self._skipping = place["lines"], place["skipping"]
        self.header, self.ended = place["header"], place["finished"]
        self.seen: Sighting | None = None
        self.goal = 0
        self.closing = False  # whether the file will get no more
        self._file: IO[bytes] | None = None
        self._mark, self._data = Mark(), b""

    @property
    def is_held(self) -> bool:
        """While a file is open, it can be read though removed, and no other can take its inode."""
        return self._file is not None

    @property
    def is_distinct(self) -> bool:
        """Less than two lines, such as a header, could start any file."""
        return bool(self.place["opening"][2] or self._lines > 1)

    @property
    def has_more(self) -> bool:
        return (self.closing or self.place["offset"] < self.goal) and not self.ended

    @property
    def is_quiet(self) -> bool:
        return bool(abs(time.time() - self.place["modified"] / 1e9) >= QUIET_SECONDS)

    def note(self, **changes: Any) -> None:
        self.place = self.place | changes

    def release(self) -> None:
        """Let go of the file, though lines of the last block may yet be taken."""
        if self._file:
            self._file.close()
        self._file = None

    def close(self) -> None:
        self.release()
        self._data = b""

    # Knowing the file

    def is_unchanged(self, seen: Sighting) -> bool:
        return all(
            self.place[name] == getattr(seen, name) for name in ("inode", "size", "modified")
        )

    def starts(self, opening: bytes) -> bool:
        size, known, _ = self.place["opening"]
        return bool(len(opening) >= size and digest(opening[:size]) == known)

    def is_in(self, seen: Sighting) -> bool:
        """Whether that file holds what has been read, and all that a file still open holds."""
        if self._is_whole_in(seen):
            return True
        with open_log(seen.path) as file, suppress(*DAMAGED):
            if not self._matches(file):
                return False
            if self._file and seen.inode != self.place["inode"] and self.is_intact():
                size = os.fstat(self._file.fileno()).st_size
                return is_packed(self.name) or Mark.read(self._file, size) == Mark.read(file, size)
            return True
        return False

    def _is_whole_in(self, seen: Sighting) -> bool:
        """Whether it is an archive of this finished file. That is known without unpacking it."""
        if not (self.ended and is_packed(seen.path)):
            return False
        with open_log(seen.path) as file:
            if not self.starts(read_opening(file)[0]):
                return False
        size, offset = int(self.place["size"]), int(self.place["offset"])
        return seen.size == size or unpacked_size(seen.path) == offset % (1 << 32) > 0

    def _matches(self, file: IO[bytes]) -> bool:
        offset, size = self.place["offset"], self.place["opening"][0]
        if offset < size and not self.starts(read_at(file, 0, size)):
            return False
        if (mark := Mark.read(file, offset)).digest() != self.place["digest"]:
            return False
        self._mark = mark
        return True

    def is_intact(self) -> bool:
        """Whether its file is open, and has not been truncated."""
        return self._file is not None and (is_packed(self.name) or self._matches(self._file))

    def move_to(self, seen: Sighting) -> None:
        if not self.is_unchanged(seen):
            if seen.inode != self.place["inode"]:
                self.close()
            grown = is_packed(seen.path) or seen.size > self.place["offset"]
            self.ended = self.ended and (not grown or self._is_whole_in(seen))
            if not self.place["opening"][2]:
                self._learn_opening(seen)
            self.note(inode=seen.inode, size=seen.size, modified=seen.modified, finished=self.ended)
        self.seen, self.name = seen, seen.path

    def _learn_opening(self, seen: Sighting) -> None:
        with suppress(OSError), open_log(seen.path) as file:
            opening, whole = read_opening(file)
            if os.fstat(file.fileno()).st_ino == seen.inode and self.starts(opening):
                self.note(opening=[len(opening), digest(opening), whole])

    def lose_name(self) -> None:
        """The file is only open now."""
        assert self._file is not None
        status, self.seen = os.fstat(self._file.fileno()), None
        self.note(size=status.st_size, modified=status.st_mtime_ns)

    def leave_out(self, seen: Sighting) -> Self:
        """Take what the file holds now as read."""
        self.move_to(seen)
        with suppress(OSError), open_log(seen.path) as file:
            if not is_packed(seen.path):
                self.note(offset=seen.size, digest=Mark.read(file, seen.size).digest())
        self._finish()
        return self

    # Reading it

    def hold(self) -> IO[bytes]:
        if self._file is None:
            try:
                self._file = file = open_log(self.name)
            except FileNotFoundError:
                raise MovedError from None
            with suppress(*DAMAGED):
                if os.fstat(file.fileno()).st_ino != self.place["inode"] or not self._matches(file):
                    self.close()
                    raise MovedError
        return self._file

    def _ahead(self, size: int) -> tuple[bytes, bool]:
        file, offset = self.hold(), self.place["offset"]
        allowed = max(min(size, self.goal - offset), 0)
        if is_packed(self.name):
            return self._unpack(file, allowed)
        self._data = read_at(file, offset, allowed)
        if not self._matches(file):  # Asked last, so that no truncation slips in after.
            raise MovedError
        return self._data, self.closing and len(self._data) < size

    def _unpack(self, file: IO[bytes], size: int) -> tuple[bytes, bool]:
        """What is read is kept until it is passed, since going back would start from the top."""
        try:
            self._data += file.read(max(size - len(self._data), 0))
        except DAMAGED as error:
            if not self.is_quiet:  # It is still being written.
                self.close()
                return b"", False
            self._finish()
            raise DamagedError(
                f"{self.name} is damaged after line {self._lines:,}: {error}."
            ) from None
        return self._data[:size], len(self._data) < size

    def _pass(self, size: int) -> None:
        self._mark, self._data = self._mark.after(self._data[:size]), self._data[size:]
        self.note(
            offset=self.place["offset"] + size,
            digest=self._mark.digest(),
            lines=self._lines,
            skipping=self._skipping,
            header=self.header,
        )

    def _finish(self) -> None:
        self.close()
        self.ended = True
        self.note(finished=True)
