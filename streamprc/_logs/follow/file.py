"""Following a file by its name, through rotation and restarts."""

import os
import time
from collections.abc import Callable
from typing import IO, Any

from streamprc._logs.follow.lines import Follower
from streamprc._logs.follow.marks import DAMAGED, Mark, is_packed, open_log, read_at, reopen
from streamprc._logs.follow.rotation import Rotation, Sibling, is_backup

# A service with several workers writes to both files for a moment.
QUIET_SECONDS = 0.5


class FileFollower(Follower):
    """It resumes from a `position()`. `lost` is told whenever rows may be gone for good.

    After an OSError, `peek` can be tried again.
    """

    def __init__(
        self, path: str, longest_line: int, position: Any, lost: Callable[[str], None]
    ) -> None:
        super().__init__(path, longest_line)
        self._path, self._lost = path, lost
        self._rotation = Rotation(path, position and position["rotation"])
        self._file: IO[bytes] | None = None
        self._left: tuple[IO[bytes], int] | None = None  # the file before, and how far it was read
        self._inode = self._offset = self._modified = 0  # The inode is 0 between files.
        self._mark, self._data = Mark(), b""
        self._sought: str | None = None  # the digest of a file that must be found again
        if position:
            self._inode, self._offset = position["inode"], position["offset"]
            self._modified, self._lines = position["modified"], position["lines"]
            self._skipping = position["skipping"]
            self._sought = position["digest"] if self._inode else None

    def position(self) -> dict[str, Any]:
        return {
            "inode": self._inode,
            "offset": self._offset,
            "modified": self._modified,
            "digest": self._sought or self._mark.digest(),
            "lines": self._lines,
            "skipping": self._skipping,
            "rotation": self._rotation.position(),
        }

    def close(self) -> None:
        for file in (self._file, self._left and self._left[0]):
            if file:
                file.close()
        self._file = self._left = None

    def _ahead(self, size: int) -> tuple[bytes, bool]:
        self._check_left()
        if self._sought:
            self._find(self._sought)
        if self._file is None and not self._sought:
            self._open_next()
        if self._file is None:
            return b"", False
        if is_packed(self.name):
            return self._unpack(self._file, size)
        replaced = self._replaced(self._file)  # Asked first, so that no line slips in after.
        self._data = read_at(self._file, self._offset, size)
        modified = os.fstat(self._file.fileno()).st_mtime_ns
        if self._truncated(self._file, modified):
            self._file.close()
            self._file, self._sought = None, self._mark.digest()
            return self._ahead(size)
        self._modified = modified
        last = replaced and len(self._data) < size
        return self._ahead(size) if last and self._carry_on(self._file) else (self._data, last)

    def _carry_on(self, file: IO[bytes]) -> bool:
        """Go on in the next file if this one was not kept, and that one starts with all of it."""
        if os.fstat(file.fileno()).st_nlink and not is_backup(self.name):
            return False
        before = self._rotation.siblings()
        end, digest = self._offset + len(self._data), self._mark.after(self._data).digest()
        for path in [old.path for old in self._unread()[:1]] or self._heirs(before):
            if found := reopen(path, end, digest):
                file.close()
                self._file, self._sought = None, self._mark.digest()
                if _names(self._rotation.siblings()) == _names(before):
                    found[0].seek(self._offset)
                    self._adopt(found[0], path)
                else:  # The names have just moved.
                    found[0].close()
                return True
        return False

    def _heirs(self, siblings: list[Sibling]) -> list[str]:
        """Where a file that is gone may live on: in an archive, or else in its replacement."""
        newer = [old.path for old in siblings if old.modified >= self._modified]
        return [*filter(is_packed, newer), self._path]

    def _unpack(self, file: IO[bytes], size: int) -> tuple[bytes, bool]:
        """What is read is kept until it is passed, since going back would start from the top."""
        try:
            self._data += file.read(max(size - len(self._data), 0))
        except DAMAGED as error:
            self._lost(f"{self.name} is damaged after line {self._lines:,}: {error}.")
            return b"", True
        return self._data[:size], len(self._data) < size

    def _pass(self, size: int) -> None:
        self._offset += size
        self._mark, self._data = self._mark.after(self._data[:size]), self._data[size:]

    def _live(self) -> os.stat_result | None:
        try:
            return os.stat(self._path)
        except FileNotFoundError:
            return None

    def _is_live(self) -> bool:
        return bool((live := self._live()) and live.st_ino == self._inode)

    def _replaced(self, file: IO[bytes]) -> bool:
        """Whether the writer has gone on to another file. An empty one does not show that."""
        if self._is_live():
            return False
        for old in self._rotation.siblings(self._inode):
            if old.inode == self._inode:
                self.name = old.path
                self._rotation.learn(old.path)
        mine = os.fstat(file.fileno())
        if abs(time.time() - mine.st_mtime) < QUIET_SECONDS:
            return False
        return bool((live := self._live()) and live.st_size) or any(
            old.modified >= mine.st_mtime_ns and old.inode != self._inode
            for old in self._rotation.unread()
        )

    def _truncated(self, file: IO[bytes], modified: int) -> bool:
        if Mark.read(file, self._offset) != self._mark:
            return True
        # A header, or nothing, is the same before and after a truncation. A new copy shows it.
        unsure = self._lines <= 1 and modified != self._modified
        return unsure and any(
            old.inode != self._inode and old.modified <= modified for old in self._unread()
        )

    def _unread(self) -> list[Sibling]:
        return [old for old in self._rotation.unread() if not self._rotation.was_read(old)]

    def _next_file(self) -> None:
        file = self._file
        assert file is not None
        status = os.fstat(file.fileno())
        self._rotation.pass_over(status.st_mtime_ns, self._inode)
        self._rotation.remember(status.st_mtime_ns, self._inode, self._offset, self._mark.digest())
        self._file = None
        self.close()
        self._left = file, status.st_size if is_packed(self.name) else self._offset
        self._start_over()
        if not status.st_nlink and self._rotation.outran():
            self._lost(
                f"{self._path} is rotated faster than it is read, so whole files of it may be gone "
                "for good. Keep more rotated files."
            )

    def _start_over(self) -> None:
        self._inode = self._offset = self._lines = 0
        self._skipping, self._mark, self._sought = False, Mark(), None

    def _check_left(self) -> None:
        if self._left and os.fstat(self._left[0].fileno()).st_size > self._left[1]:
            self._left[0].close()
            self._left = None
            self._lost(
                f"A rotated file of {self._path} was written to after the new one had begun. "
                "Those rows are not counted: have every writer reopen the log when it is rotated."
            )

    def _open_next(self) -> None:
        """Start on the oldest file that is yet to be read, if there is any."""
        before = self._rotation.unread()
        path = next((old.path for old in self._unread()), self._path)
        try:
            file = open_log(path)
        except FileNotFoundError:
            return
        if _names(self._rotation.unread()) == _names(before):
            self._adopt(file, path)
        else:  # The names have just moved.
            file.close()

    def _adopt(self, file: IO[bytes], path: str) -> None:
        status = os.fstat(file.fileno())
        self._file, self.name, self._data, self._sought = file, path, b"", None
        self._inode, self._modified = status.st_ino, status.st_mtime_ns

    def _find(self, digest: str) -> None:
        """Go on in whichever file now holds what was being read: itself, or else a copy."""
        before = self._rotation.siblings(self._inode)
        itself = [self._path] if self._is_live() else []
        unread = [old.path for old in self._unread()]
        if self._lines <= 1:  # That little could start any file, so trust only rotated ones.
            paths = unread + itself
        else:
            itself += [old.path for old in before if old.inode == self._inode]
            newer = [old.path for old in before if old.modified >= self._modified]
            # An archive goes first, since a new log may have been given the inode that it freed.
            paths = [*filter(is_packed, unread[:1]), *itself, *unread, *self._heirs(before), *newer]
        for path in dict.fromkeys(paths):
            if found := reopen(path, self._offset, digest):
                self._mark = found[1]
                self._adopt(found[0], path)
                if path != self._path:
                    self._rotation.learn(path)
                return
        if _names(self._rotation.siblings(self._inode)) != _names(before):
            return  # The names have just moved.
        self._lost(
            f"{self._path} was truncated or removed, and no rotated copy was found. Any rows that "
            f"it had after line {self._lines:,} are gone for good, and any that are written "
            "again are counted again."
        )
        # A copy no newer than the last line read holds nothing that has not been counted.
        for old in self._rotation.unread():
            if old.modified <= self._modified:
                self._rotation.pass_over(old.modified, old.inode)
        self._start_over()


def _names(files: list[Sibling]) -> dict[str, int]:
    return {file.path: file.inode for file in files}
