"""How far one file has been read, whatever becomes of its name."""

import io
import os
import sys
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from typing import IO, Any, cast

from streamprc._sources import content
from streamprc._sources.content import DAMAGED, Mark, digest, is_gzip, read_at
from streamprc._sources.folders import shown
from streamprc._sources.follow.lines import Block, Follower
from streamprc._sources.follow.listing import Entry, MovedError

# A service with several workers writes to both files for a moment.
QUIET_SECONDS = 0.5
IDLE_SECONDS = 300  # A file that has not changed for so long is taken to be finished.
_UNENDED_SECONDS = 10  # how long half a line may wait before that is told
_BUFFER_BYTES = 4096  # A writer that buffers stops at a multiple of this, in the middle of a line.

Record = dict[str, Any]  # It is stored, as docs/format.md says, and never changed in place.
_NEW_FILE: Record = {
    "path": "",
    "inode": 0,
    "size": 0,
    "modified": 0,
    "idle": False,
    "opening": [0, digest(b""), False],
    "fingerprint": None,
    "sampled": 0,
    "whole": False,
    "replaces": False,
    "checksum": None,
    "unchecked": False,
}
_UNREAD: Record = {
    "offset": 0,
    "digest": Mark().digest(),
    "lines": 0,
    "skipping": False,
    "unended": False,
    "header": None,
    "finished": False,
    "copied": 0,
    "line_sum": 0,
    "reorders": None,
}
_DEFAULTS = _NEW_FILE | _UNREAD


class Silence(IntEnum):
    """How long a file has gone without a change."""

    NONE = 0
    QUIET = 1
    IDLE = 2


class Cursor(Follower):
    """It reads no further than `goal`, up to which a scan has seen that the file is the same.

    `lost` is told whenever rows may be gone for good.
    """

    def __init__(self, longest_line: int, record: Record, lost: Callable[[str], None]) -> None:
        self.record = record = _DEFAULTS | record
        self._stored: Record | None = None
        super().__init__(record["path"] or record["log"], longest_line)
        self._lost = lost
        self._lines, self._skipping = record["lines"], record["skipping"]
        self.header, self.ended = record["header"], record["finished"]
        self.entry: Entry | None = None  # None while the file has no known name
        self.goal = 0
        self.closing = False  # whether the file will get no more
        self.has_grown = False  # whether it was seen to be written to
        self._exhausted_at: tuple[int, Silence, bool] | None = None
        self._file: IO[bytes] | None = None
        self._mark, self._data = Mark(), b""

    def update(self, **changes: Any) -> None:
        self.record, self._stored = self.record | changes, None

    def stored(self) -> Record:
        """Without what is as in a new file, since there may be thousands."""
        if self._stored is None:
            self._stored = {k: v for k, v in self.record.items() if v != _DEFAULTS.get(k, ())}
        return self._stored

    @property
    def log(self) -> str:
        return str(self.record["log"])

    @property
    def offset(self) -> int:
        return int(self.record["offset"])

    @property
    def is_held(self) -> bool:
        """While a file is open, it can be read though removed, and no other can take its inode."""
        return self._file is not None

    @property
    def is_distinct(self) -> bool:
        """Less than two lines, such as a header, could start any file."""
        return bool(self.record["opening"][2] or self._lines > 1)

    @property
    def age(self) -> float:
        """The seconds since the file changed."""
        return abs(time.time() - int(self.record["modified"]) / 1e9)

    @property
    def silence(self) -> Silence:
        if (age := self.age) < QUIET_SECONDS:
            return Silence.NONE
        return Silence.QUIET if age < IDLE_SECONDS else Silence.IDLE

    @property
    def is_waiting_for_newline(self) -> bool:
        is_stuck = self._exhausted_at is not None and not (self.is_read or self.has_more)
        return is_stuck and self.age > _UNENDED_SECONDS

    @property
    def is_read(self) -> bool:
        """Whether nothing is left of what the file held when it was last seen."""
        is_plain = not (is_gzip(self.name) or self.record["whole"])
        return self.ended or (is_plain and self.offset >= self.record["size"])

    @property
    def has_more(self) -> bool:
        """Whether a `peek` could find anything that the last one did not."""
        if self.ended or self._exhausted_at == self._situation:
            return False
        return self.closing or self.offset < self.goal

    def aim_at_end(self) -> None:
        is_plain = not (is_gzip(self.name) or self.record["whole"])
        self.goal = self.record["size"] if is_plain else sys.maxsize

    def wait_for_change(self) -> None:
        self._exhausted_at = self._situation

    @property
    def _situation(self) -> tuple[int, Silence, bool]:
        return self.goal, self.silence, self.closing

    def release(self) -> None:
        """Let go of the file, though lines of the last block may yet be taken."""
        if self._file:
            self._file.close()
        self._file = None

    def close(self) -> None:
        self.release()
        self._data = b""

    # Knowing the file

    def is_unchanged(self, entry: Entry) -> bool:
        record = self.record
        known = record["inode"], record["size"], record["modified"]
        return known == (entry.inode, entry.size, entry.modified)

    def opens(self, start: bytes) -> bool:
        """Whether a file that starts so has this one's first lines."""
        size, known, _ = self.record["opening"]
        return bool(len(start) >= size and digest(start[:size]) == known)

    def is_in(self, entry: Entry) -> bool:
        """Whether that file holds what has been read, and all that a file still open holds."""
        with entry.open() as file, suppress(*DAMAGED):
            if self._is_archived_in(entry, file):
                return True
            if not self.matches(file):
                return False
            if self._file and entry.inode != self.record["inode"] and self.is_intact():
                size = os.fstat(self._file.fileno()).st_size
                return is_gzip(self.name) or Mark.read(self._file, size) == Mark.read(file, size)
            return True
        return False

    def _is_archived_in(self, entry: Entry, file: IO[bytes]) -> bool:
        """Whether it is an archive of this finished file. That is known without unpacking it."""
        if not (self.ended and is_gzip(entry.path) and self.opens(content.read_start(file))):
            return False
        is_as_long = content.length_of(file) == self.offset % (1 << 32) > 0
        return is_as_long or entry.size == int(self.record["size"])

    def matches(self, file: IO[bytes]) -> bool:
        size = self.record["opening"][0]
        if self.offset < size and not self.opens(read_at(file, 0, size)):
            return False
        if (mark := Mark.read(file, self.offset)).digest() != self.record["digest"]:
            return False
        self._mark = mark
        return True

    def is_intact(self) -> bool:
        """Whether its file is open, and has not been truncated."""
        return self._file is not None and (is_gzip(self.name) or self.matches(self._file))

    def move_to(self, entry: Entry) -> None:
        record, is_changed = self.record, not self.is_unchanged(entry)
        is_longer = is_gzip(entry.path) or entry.size > self.offset
        may_go_on = is_changed and is_longer and self.ended and not record["whole"]
        if may_go_on or self._has_more_to_learn(entry):
            with entry.open() as file:
                self._learn(file, entry.size)
                self.ended &= not may_go_on or self._is_archived_in(entry, file)
        if is_changed:
            if entry.inode != record["inode"]:
                self.close()
            self.has_grown |= entry.inode == record["inode"] and entry.size > record["size"]
            self.update(inode=entry.inode, size=entry.size, modified=entry.modified)
            self.update(finished=self.ended, idle=False)
            self._exhausted_at = None
        if entry.path != record["path"] or entry.log not in ("", record["log"]):
            self.update(path=entry.path, log=entry.log or record["log"])
        self.entry, self.name = entry, entry.path

    def _has_more_to_learn(self, entry: Entry) -> bool:
        sampled = self.record["sampled"]
        was_short = sampled < content.START_BYTES or self.record["whole"]
        return bool(not self.record["fingerprint"] and was_short and sampled != entry.size)

    def _learn(self, file: IO[bytes], size: int) -> None:
        if self.opens(start := content.read_start(file)):
            opening, is_all_there = content.opening_of(start)
            whole = start.startswith(content.NOT_LINES)
            self.update(
                opening=[len(opening), digest(opening), is_all_there],
                whole=whole,
                sampled=size,
                fingerprint=content.fingerprint_of_whole(file, start)
                if whole
                else content.fingerprint(start),
            )

    def lose_name(self) -> None:
        """The file is only open now."""
        assert self._file is not None
        status, self.entry = os.fstat(self._file.fileno()), None
        if (status.st_size, status.st_mtime_ns) != (self.record["size"], self.record["modified"]):
            self.update(size=status.st_size, modified=status.st_mtime_ns)
            if not (self.record["fingerprint"] or is_gzip(self.name)):
                self._learn(self._file, status.st_size)

    def leave_out(self) -> None:
        """Take what the file holds now as read."""
        if not is_gzip(self.name):
            with suppress(OSError, MovedError):
                self.mark_end()
        self.finish()

    def mark_end(self) -> None:
        """From now on, know the file by its first and last bytes."""
        file = self.hold()
        size = content.length_of(file) if is_gzip(self.name) else self.record["size"]
        self.update(offset=size, digest=Mark.read(file, size).digest())
        if self.record["checksum"] is not None:
            self.update(checksum=content.checksum(file, size))

    def is_rewritten(self) -> bool:
        """Whether any byte that has been read has changed since. It reads them all again."""
        assert self.entry is not None
        checksum = None
        with self.entry.open() as file, suppress(*DAMAGED):
            checksum = content.checksum(file, self.offset)
        if self.record["checksum"] is None:  # An earlier release kept none.
            self.update(checksum=checksum)
        return bool(checksum != self.record["checksum"])

    def start_again(self) -> None:
        self.close()
        self.update(**_UNREAD, checksum=0, replaces=True)
        self._lines, self._skipping, self.header, self.ended = 0, False, None, False
        self._mark, self._exhausted_at = Mark(), None

    # Reading it

    def hold(self) -> IO[bytes]:
        if self._file is None:
            if self.entry is None:
                raise MovedError
            self._file = file = self.entry.open()
            self._data = b""
            with suppress(*DAMAGED):
                if not self.matches(file):
                    self.close()
                    raise MovedError
        return self._file

    def open_again(self) -> IO[bytes]:
        """A buffered stream of its own. It works for a file that has lost its name too."""
        if self.entry is not None:
            return io.BufferedReader(cast("io.RawIOBase", self.entry.open()))
        file = self.hold()
        file.seek(0)
        return io.BufferedReader(io.BytesIO(file.read()))

    def peek(self, size: int) -> Block | None:
        if (left := self.record["copied"] - self.offset) > 0:
            return self._pass_copied(min(left, content.CHUNK_BYTES))
        if self.record["unended"] and not self._pass_late_newline():
            return None
        return super().peek(size)

    def take(self, data: bytes) -> None:
        if data and not data.endswith((b"\n", b"\r")):
            self._lines += b"\r" not in data
            self.update(unended=True)
        super().take(data)

    def take_rows(self, count: int) -> None:
        """A file that is read whole has its rows counted as its lines."""
        self._lines = count
        self.update(lines=count)

    def _pass_copied(self, size: int) -> Block | None:
        """These bytes were counted in another file."""
        if not (data := self._ahead(size)[0]):
            return None
        self._lines += data.count(b"\n")
        self._pass(len(data))
        return Block(b"", self._lines, False)

    def _pass_late_newline(self) -> bool:
        """The last line was taken without one. False if nothing has come since."""
        data, last = self._ahead(2)
        if data in (b"", b"\r"):
            return last
        self.update(unended=False)
        if data.startswith((b"\n", b"\r")):
            self._pass(2 if data == b"\r\n" else 1)
        elif not (data.startswith(b"{") and self._mark.tail.endswith(b"}")):
            self._skipping = True
            self._pass(0)
            self._lost(
                f"{shown(self.name)}, line {self._lines:,}: the line was counted as the last of "
                "its file, but then went on. The rest of it is left out."
            )
        return True

    def _may_be_whole(self, line: bytes) -> bool:
        """A JSON object shows where it ends. A row of CSV could yet get another digit."""
        if self.offset + len(line) < self.record["size"]:
            return False
        if line.lstrip().startswith(b"{"):
            return self.silence >= Silence.QUIET and line.rstrip().endswith(b"}")
        return self.silence is Silence.IDLE and self.record["size"] % _BUFFER_BYTES > 0

    def _ahead(self, size: int) -> tuple[bytes, bool]:
        file = self.hold()
        allowed = max(min(size, self.goal - self.offset), 0)
        if is_gzip(self.name):
            return self._unpack(file, allowed)
        self._data = read_at(file, self.offset, allowed)
        if not self.matches(file):  # Asked last, so that no truncation slips in after.
            raise MovedError
        return self._data, self.closing and len(self._data) < size

    def _unpack(self, file: IO[bytes], allowed: int) -> tuple[bytes, bool]:
        """What is read is kept until it is passed, since going back would start from the top."""
        try:
            while len(self._data) < allowed and (more := file.read1(allowed - len(self._data))):  # type: ignore[attr-defined]
                self._data += more
        except DAMAGED as error:
            needed = Silence.IDLE if isinstance(error, EOFError) else Silence.QUIET
            self.release()
            if self.silence < needed:  # It may still be being written.
                return b"", False
            if end := self._data.rfind(b"\n") + 1:  # The lines before the damage are good.
                return self._data[:end], False
            self.finish()
            self._lost(f"{shown(self.name)} is damaged after line {self._lines:,}: {error}.")
            return b"", False
        return self._data[:allowed], len(self._data) < allowed

    def _pass(self, size: int) -> None:
        data, self._data = self._data[:size], self._data[size:]
        self._mark = self._mark.after(data)
        checksum = self.record["checksum"]
        self.update(
            offset=self.offset + size,
            digest=self._mark.digest(),
            lines=self._lines,
            skipping=self._skipping,
            header=self.header,
            checksum=None if checksum is None else zlib.crc32(data, checksum),
            line_sum=self.record["line_sum"] + content.line_sum(data) if checksum is None else 0,
        )

    def finish(self) -> None:
        self.close()
        self.ended = True
        self.update(finished=True)
