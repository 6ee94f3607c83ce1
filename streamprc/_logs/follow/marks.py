"""Knowing a file again by its content, whatever it is called now, compressed or not."""

import gzip
import hashlib
import zlib
from contextlib import suppress
from typing import IO, NamedTuple, cast

MARK_BYTES = 1024
DAMAGED = (EOFError, zlib.error, gzip.BadGzipFile)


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


def reopen(path: str, offset: int, digest: str) -> tuple[IO[bytes], Mark] | None:
    """The file, open at `offset`, if what it holds up to there has this digest."""
    with suppress(FileNotFoundError):
        file = open_log(path)
        with suppress(*DAMAGED):
            if (mark := Mark.read(file, offset)).digest() == digest:
                return file, mark
        file.close()
    return None
