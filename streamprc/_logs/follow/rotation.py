"""The files that a log has been rotated into, and which of them are yet to be read."""

import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

from streamprc._logs.follow.marks import DAMAGED, is_packed, reopen

_NUMBER = re.compile(r"\d+")
_FIRST_YEAR = 1970
_REMEMBERED = 8


class Sibling(NamedTuple):
    """They sort oldest first."""

    modified: int
    rank: tuple[int, ...]
    path: str
    inode: int


class Rotation:
    """A rotated file is named like log.1, log-20240131 or log.2.gz, or as one was seen to be.

    No other name will do: log-2.jsonl beside log.jsonl may well be another service's.
    """

    def __init__(self, path: str, position: Any) -> None:
        self._path = path
        self._seen_as: str | None = None
        # Files are done with up to this age, and at this very age those of these inodes.
        self._age, self._inodes = 0, list[int]()
        # The age, inode, size and digest of the last few, since an age can change.
        self._recent: list[tuple[int, int, int, str]] = []
        if position is None:
            for old in self.unread():
                self.pass_over(old.modified, old.inode)
        else:
            self._seen_as, self._recent = position["seen_as"], list(position["recent"])
            self._age, self._inodes = position["age"], position["inodes"]

    def position(self) -> dict[str, Any]:
        return {
            "seen_as": self._seen_as,
            "age": self._age,
            "inodes": self._inodes,
            "recent": list(self._recent),
        }

    def siblings(self, inode: int = 0) -> list[Sibling]:
        """The other files whose names start as the log's does, and the one of this inode."""
        directory, name = os.path.split(os.path.realpath(self._path))
        stem, files = name.partition(".")[0], {}
        with suppress(FileNotFoundError), os.scandir(directory) as entries:
            for entry in entries:
                if entry.name != name and (entry.name.startswith(stem) or entry.inode() == inode):
                    with suppress(FileNotFoundError):
                        if entry.is_file():
                            files[entry.path] = os.stat(entry.path)
        return sorted(
            Sibling(status.st_mtime_ns, _rank(path), path, status.st_ino)
            for path, status in files.items()
            # While a file is being compressed, it is there twice.
            if not (is_packed(path) and path.removesuffix(".gz") in files)
        )

    def learn(self, path: str) -> None:
        """Take the log to be rotated into names like this one, with other numbers."""
        if not is_backup(path):
            self._seen_as = os.path.basename(path).removesuffix(".gz")

    def unread(self) -> list[Sibling]:
        """The rotated files that are newer than those done with."""
        name = os.path.basename(os.path.realpath(self._path))
        shapes = [re.escape(name) + r"[._-]\d[\d._:T-]*"]
        if self._seen_as:
            shapes.append(r"\d+".join(map(re.escape, _NUMBER.split(self._seen_as))))
        rotated = re.compile(f"(?:{'|'.join(shapes)})(?:\\.gz)?")
        return [
            old
            for old in self.siblings()
            if rotated.fullmatch(os.path.basename(old.path))
            and old.modified >= self._age
            and not (
                old.modified == self._age and (old.inode in self._inodes or is_packed(old.path))
            )
        ]

    def was_read(self, old: Sibling) -> bool:
        """Whether it only looks new: it has since been compressed, touched or added to."""
        ages = {sibling.modified for sibling in self.siblings() if sibling.path != old.path}
        packed = is_packed(old.path)
        for index, (modified, inode, size, digest) in enumerate(self._recent):
            if modified in ages or not (packed or old.inode == inode):
                continue  # Two files may hold the same, and that one is still there.
            if found := reopen(old.path, size, digest):
                with found[0] as file, suppress(*DAMAGED):
                    if not packed or not file.read(1):
                        self._recent[index] = old.modified, old.inode, size, digest
                        return True
        return False

    def pass_over(self, modified: int, inode: int) -> None:
        """Be done with a file, and with all that are older."""
        if modified > self._age:
            self._age, self._inodes = modified, [inode]
        elif modified == self._age:
            self._inodes = [*self._inodes, inode]

    def remember(self, modified: int, inode: int, size: int, digest: str) -> None:
        self._recent = [*self._recent, (modified, inode, size, digest)][-_REMEMBERED:]

    def outran(self) -> bool:
        """Whether the file just finished is gone, though newer ones have been rotated."""
        newer = [old for old in self.unread() if not self.was_read(old)]
        return bool(newer) and self._recent[-1][0] not in {old.modified for old in self.siblings()}


def is_backup(path: str) -> bool:
    """Editors and rsync give this name to the file that they replace."""
    return path.endswith("~")


def _rank(path: str) -> tuple[int, ...]:
    """For files of one age: log.2 comes before log.1, and an earlier date before a later."""
    numbers = [int(number) for number in _NUMBER.findall(os.path.basename(path))]
    return tuple(numbers if max(numbers, default=0) >= _FIRST_YEAR else (-n for n in numbers))
