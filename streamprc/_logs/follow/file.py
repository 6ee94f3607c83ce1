"""Following a file by its name, through rotation and restarts."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from streamprc._logs.follow.lines import Follower
from streamprc._logs.follow.rotation import (
    DAMAGED,
    Mark,
    Rotated,
    is_packed,
    open_log,
    read_at,
    rotated_files,
)

# A service with several workers writes to both files for a moment.
QUIET_SECONDS = 0.5


class FileFollower(Follower):
    """It resumes from a `position()`. `lost` is told whenever rows may be gone for good."""

    def __init__(
        self, path: str, longest_line: int, position: Any, lost: Callable[[str], None]
    ) -> None:
        super().__init__(path, longest_line)
        self._path, self._lost = path, lost
        self._file: IO[bytes] | None = None
        self._left: tuple[IO[bytes], int] | None = None  # the file before, and how far it was read
        self._inode = self._offset = self._modified = 0
        self._mark, self._data = Mark(), b""
        # Rotated files are done with up to this age, and at this very age those of these inodes.
        self._done: tuple[int, list[int]] = 0, []
        if position is None:
            for old in rotated_files(path, 0):
                self._finish(old.modified, old.inode)
            return
        self._inode, self._offset, self._modified = position["file"]
        self._lines, self._skipping = position["lines"], position["skipping"]
        self._done = position["done"][0], list(position["done"][1])
        if self._inode:
            self._find(position["digest"])

    def position(self) -> dict[str, Any]:
        return {
            "file": [self._inode, self._offset, self._modified],
            "digest": self._mark.digest(),
            "lines": self._lines,
            "skipping": self._skipping,
            "done": [self._done[0], list(self._done[1])],
        }

    def close(self) -> None:
        for file in (self._file, self._left and self._left[0]):
            if file:
                file.close()
        self._file = self._left = None

    def _ahead(self, size: int) -> tuple[bytes, bool]:
        self._check_left()
        if self._file is None and not self._open_next():
            return b"", False
        assert self._file is not None
        if is_packed(self.name):
            return self._unpack(self._file, size)
        replaced = self._replaced(self._file)  # Asked first, so that no line slips in after.
        self._data = read_at(self._file, self._offset, size)
        modified = os.fstat(self._file.fileno()).st_mtime_ns
        # A header, or nothing, is much the same before and after a truncation.
        unsure = self._lines <= 1 and modified != self._modified and self.name == self._path
        if Mark.read(self._file, self._offset) != self._mark or (unsure and self._copied()):
            self._file.close()
            self._file = None
            self._find(self._mark.digest())
            return self._ahead(size)
        self._modified = modified
        return self._data, replaced and len(self._data) < size

    def _unpack(self, file: IO[bytes], size: int) -> tuple[bytes, bool]:
        """What is read is kept until it is passed, since going back would start from the top."""
        try:
            self._data += file.read(size - len(self._data))
        except DAMAGED as error:
            self._lost(f"{self.name} is damaged after line {self._lines:,}: {error}.")
            return b"", True
        return self._data, len(self._data) < size

    def _pass(self, size: int) -> None:
        self._offset += size
        self._mark, self._data = self._mark.after(self._data[:size]), self._data[size:]

    def _replaced(self, file: IO[bytes]) -> bool:
        """Whether the writer has gone on to another file. An empty one does not show that."""
        try:
            live = os.stat(self._path)
        except FileNotFoundError:
            live = None
        if live and live.st_ino == self._inode:
            return False
        mine = os.fstat(file.fileno())
        if abs(time.time() - mine.st_mtime) < QUIET_SECONDS:
            return False
        newer = (old for old in self._unread() if old.modified >= mine.st_mtime_ns)
        return bool(live and live.st_size) or any(old.inode != self._inode for old in newer)

    def _copied(self) -> bool:
        return any(self._holds(old.path, self._mark.digest()) for old in self._unread())

    def _unread(self) -> list[Rotated]:
        age, inodes = self._done
        return [
            old
            for old in rotated_files(self._path, self._inode)
            if old.modified > age
            or (old.modified == age and old.inode not in inodes and not is_packed(old.path))
        ]

    def _finish(self, modified: int, inode: int) -> None:
        age, inodes = self._done
        if modified >= age:
            self._done = modified, [*inodes, inode] if modified == age else [inode]

    def _next_file(self) -> None:
        file = self._file
        assert file is not None
        self._finish(os.fstat(file.fileno()).st_mtime_ns, self._inode)
        for old in self._unread():  # It may have been compressed while it was open.
            if is_packed(old.path) and self._holds(old.path, self._mark.digest(), whole=True):
                self._finish(old.modified, old.inode)
        self._file = None
        self.close()
        self._left = file, os.fstat(file.fileno()).st_size
        self._open_next()

    def _check_left(self) -> None:
        if self._left and os.fstat(self._left[0].fileno()).st_size > self._left[1]:
            self._left[0].close()
            self._left = None
            self._lost(
                f"A rotated file of {self._path} was written to after the new one had begun. "
                "Those rows are not counted: have every writer reopen the log when it is rotated."
            )

    def _open_next(self) -> bool:
        """Start on the oldest file that is yet to be read, if there is any."""
        while True:
            unread = self._unread()
            self._offset, self._lines, self._skipping, self._mark = 0, 0, False, Mark()
            try:
                file = open_log(path := unread[0].path if unread else self._path)
            except FileNotFoundError:
                self._inode = 0
                return False
            if self._unread() == unread:  # Or else the names have just moved.
                self._adopt(file, path)
                return True
            file.close()

    def _adopt(self, file: IO[bytes], path: str) -> None:
        status = os.fstat(file.fileno())
        self._file, self.name, self._data = file, path, b""
        self._inode, self._modified = status.st_ino, status.st_mtime_ns

    def _holds(self, path: str, digest: str, *, whole: bool = False) -> bool:
        """Whether a file starts with what has been read; or, if `whole`, is just that."""
        with suppress(FileNotFoundError, *DAMAGED), open_log(path) as file:
            return Mark.read(file, self._offset).digest() == digest and not (whole and file.read(1))
        return False

    def _find(self, digest: str) -> None:
        """Go on in whichever file now holds what was being read: itself, or else a copy."""
        unread = self._unread()
        itself = [old.path for old in unread if old.inode == self._inode]
        with suppress(FileNotFoundError):
            if self._lines > 1 and os.stat(self._path).st_ino == self._inode:
                itself.append(self._path)
        for path in dict.fromkeys([*itself, *(old.path for old in unread), self._path]):
            with suppress(FileNotFoundError, *DAMAGED):
                file = open_log(path)
                if (mark := Mark.read(file, self._offset)).digest() == digest:
                    self._mark = mark
                    self._adopt(file, path)
                    return
                file.close()
        self._lost(
            f"{self._path} was truncated or removed, and no rotated copy was found. Any rows that "
            f"it had after line {self._lines:,} are gone for good."
        )
        # A copy no newer than the last line read holds nothing that has not been counted.
        for old in unread:
            if old.modified <= self._modified:
                self._finish(old.modified, old.inode)
        self._open_next()
