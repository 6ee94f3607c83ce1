"""Knowing a file again by its content, whatever it is called now, compressed or not."""

import gzip
import hashlib
import os
import sys
import zlib
from contextlib import suppress
from typing import IO, NamedTuple, cast

MARK_BYTES = 1024
DAMAGED = (EOFError, zlib.error, gzip.BadGzipFile)
_OPENING_BYTES = 1 << 16


def is_packed(path: str) -> bool:
    return path.endswith(".gz")


def open_log(path: str) -> IO[bytes]:
    """Unbuffered, so that a read shows what the file holds now."""
    file = open(path, "rb", 0, opener=_open_shared)  # noqa: SIM115
    if not is_packed(path):
        return file
    archive = gzip.GzipFile(fileobj=file)
    archive.myfileobj = file  # Closing one closes both.
    return cast("IO[bytes]", archive)


def _open_shared(path: str, flags: int) -> int:
    """As Windows opens a file by default, its writer could not rotate it."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        read_write_delete, existing = 7, _winapi.OPEN_EXISTING
        handle = _winapi.CreateFile(
            path, _winapi.GENERIC_READ, read_write_delete, 0, existing, 0, 0
        )
        return msvcrt.open_osfhandle(handle, flags)
    return os.open(path, flags)


def read_at(file: IO[bytes], offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def read_opening(file: IO[bytes]) -> tuple[bytes, bool]:
    """The first two lines, since the first may be a header, and whether they are all there."""
    data = b""
    with suppress(*DAMAGED):
        data = read_at(file, 0, _OPENING_BYTES)
    end = data.find(b"\n", data.find(b"\n") + 1) + 1
    return (data[:end], True) if end else (data, len(data) == _OPENING_BYTES)


def unpacked_size(path: str) -> int:
    """What an archive's last four bytes say: its size, modulo 2**32."""
    with open(path, "rb", opener=_open_shared) as file:
        return int.from_bytes(
            read_at(file, max(os.fstat(file.fileno()).st_size - 4, 0), 4), "little"
        )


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
        return digest(self.head + self.tail)
