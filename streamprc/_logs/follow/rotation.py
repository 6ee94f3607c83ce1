"""The files that a log has been rotated into, and knowing a file again by its content."""

import gzip
import hashlib
import os
import re
import zlib
from contextlib import suppress
from typing import IO, NamedTuple, cast

MARK_BYTES = 1024
DAMAGED = (EOFError, zlib.error, gzip.BadGzipFile)
_NUMBER = re.compile(r"\d+")
_FIRST_YEAR = 1970


class Rotated(NamedTuple):
    """They sort oldest first."""

    modified: int
    rank: tuple[int, ...]
    path: str
    inode: int


def rotated_files(path: str, inode: int) -> list[Rotated]:
    """Those named like log.1, log-20240131 or log.2.gz, or like the file `inode` is now.

    No other name will do: log-2.jsonl beside log.jsonl may well be another service's.
    """
    directory, name = os.path.split(os.path.realpath(path))
    files = {}
    for entry in os.scandir(directory):
        with suppress(OSError):
            if entry.name != name and entry.name.startswith(name.partition(".")[0]):
                files[entry.name] = os.stat(entry.path)
    shapes = [re.escape(name) + r"[._-]\d[\d._:T-]*"]
    for other, status in files.items():
        if status.st_ino == inode:
            shapes.append(r"\d+".join(map(re.escape, _NUMBER.split(other))))
    known = re.compile(f"(?:{'|'.join(shapes)})(?:\\.gz)?")
    return sorted(
        Rotated(status.st_mtime_ns, _rank(other), os.path.join(directory, other), status.st_ino)
        for other, status in files.items()
        # While a file is being compressed, it is there twice.
        if known.fullmatch(other) and not (is_packed(other) and other[:-3] in files)
    )


def _rank(name: str) -> tuple[int, ...]:
    """For files of one age: log.2 comes before log.1, and an earlier date before a later."""
    numbers = [int(number) for number in _NUMBER.findall(name)]
    return tuple(numbers if max(numbers, default=0) >= _FIRST_YEAR else (-n for n in numbers))


def is_packed(path: str) -> bool:
    return path.endswith(".gz")


def open_log(path: str) -> IO[bytes]:
    """Unbuffered, so that a read shows what the file holds now."""
    return cast("IO[bytes]", gzip.open(path) if is_packed(path) else open(path, "rb", 0))


def read_at(file: IO[bytes], offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


class Mark(NamedTuple):
    """The first and the last bytes of what has been read of a file."""

    head: bytes = b""
    tail: bytes = b""

    @classmethod
    def read(cls, file: IO[bytes], offset: int) -> "Mark":
        size = min(offset, MARK_BYTES)
        return cls(read_at(file, 0, size), read_at(file, offset - size, size))

    def after(self, data: bytes) -> "Mark":
        head = self.head + data[: MARK_BYTES - len(self.head)]
        return Mark(head, (self.tail + data[-MARK_BYTES:])[-MARK_BYTES:])

    def digest(self) -> str:
        return hashlib.sha256(self.head + self.tail).hexdigest()[:32]
