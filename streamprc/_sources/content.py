"""Knowing a file again by its content, whatever it is called now, compressed or not."""

import gzip
import hashlib
import os
import sys
import zlib
from contextlib import suppress
from typing import IO, NamedTuple, cast

import numpy as np
import pyarrow as pa

from streamprc._logs.formats.parquet import open_parquet

MARK_BYTES = 1024
START_BYTES = 1 << 16
CHUNK_BYTES = 1 << 20
DAMAGED = (EOFError, zlib.error, gzip.BadGzipFile)
GZIP, PARQUET = b"\x1f\x8b", b"PAR1"
NOT_LINES = PARQUET + b"\x15", GZIP, b"PK\x03\x04"
# Rows that take this many bytes when compressed are not in two files by chance.
_TELLING_BYTES = 64
_PARQUET_ROWS = 256


def is_gzip(path: str) -> bool:
    return path.endswith(".gz")


def open_raw(path: str) -> IO[bytes]:
    """Unbuffered, so that a read shows what the file holds now."""
    return open(path, "rb", 0, opener=_open_shared)


def unzipped(file: IO[bytes]) -> IO[bytes]:
    archive = gzip.GzipFile(fileobj=file)
    archive.myfileobj = file  # type: ignore[assignment]  # Closing one closes both.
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


def read_start(file: IO[bytes]) -> bytes:
    """Of an archive that is half written, as much as there is."""
    start, read = b"", getattr(file, "read1", file.read)
    with suppress(*DAMAGED):
        file.seek(0)
        while more := read(START_BYTES - len(start)):
            start += more
    return start


def opening_of(start: bytes) -> tuple[bytes, bool]:
    """The first two lines, since the first may be a header, and whether they are all there."""
    end = start.find(b"\n", start.find(b"\n") + 1) + 1
    return (start[:end], True) if end else (start, len(start) == START_BYTES)


def length_of(file: IO[bytes]) -> int:
    """That of the content, modulo 2**32, as the last four bytes of a gzip file give it."""
    size = os.fstat(file.fileno()).st_size
    if not isinstance(file, gzip.GzipFile) or (raw := file.myfileobj) is None:
        return size % (1 << 32)
    resume = raw.tell()
    length = int.from_bytes(read_at(raw, max(size - 4, 0), 4), "little")
    raw.seek(resume)
    return length


def checksum(file: IO[bytes], size: int) -> int:
    """The CRC-32 of its first `size` bytes."""
    value = 0
    file.seek(0)
    while size and (chunk := file.read(min(size, CHUNK_BYTES))):
        value, size = zlib.crc32(chunk, value), size - len(chunk)
    return value


def line_sum(lines: bytes) -> int:
    """It is the same in any order of the lines, and adds up over the pieces of a file."""
    return sum(map(zlib.crc32, lines.splitlines()))


def line_sum_of(file: IO[bytes]) -> int:
    total, rest = 0, b""
    file.seek(0)
    while chunk := file.read(CHUNK_BYTES):
        lines, _, rest = (rest + chunk).rpartition(b"\n")
        total += line_sum(lines)
        if len(rest) > CHUNK_BYTES:  # It is not made of lines.
            total, rest = total + zlib.crc32(rest), b""
    return total + line_sum(rest)


def byte_sum_of(file: IO[bytes]) -> int:
    """It tells less than the sum of the lines, but is far quicker."""
    chunks = iter(lambda: file.read(CHUNK_BYTES), b"")
    return sum(int(np.frombuffer(chunk, np.uint8).sum(dtype=np.uint32)) for chunk in chunks)


def has_unique_rows(start: bytes) -> bool:
    """Two logs of bare labels may well hold the same rows in another order."""
    lines = start.splitlines()
    return 2 * len(set(lines)) > len(lines)


def fingerprint(start: bytes) -> str | None:
    """The digest of the fewest first lines that no other log would hold by chance.

    Ids, times and scores give one within a few lines. Bare labels take dozens, and lines that
    only repeat never do. It does not change as the file grows.
    """
    lines = [line for line in start.split(b"\n")[:-1] if not line.startswith(b"#")]
    if len(start) == START_BYTES and len(lines) < 3:
        return digest(start)
    # The header and the first row show the names and the shape, which two workers' logs share.
    shared, count = len(zlib.compress(b"\n".join(lines[:2]))), 3
    while count <= len(lines):
        text = b"\n".join(lines[:count])
        if len(zlib.compress(text)) - shared >= _TELLING_BYTES + len(text) // 128:
            return digest(text)
        count += count // 2
    return None


def fingerprint_of_whole(file: IO[bytes], start: bytes) -> str | None:
    """That of a file which is not made of lines, and never grows."""
    if not start.startswith(PARQUET):
        return fingerprint(start)
    with suppress(pa.ArrowException, OSError, ValueError, *DAMAGED):
        table = open_parquet(file, START_BYTES)
        for batch in table.iter_batches(_PARQUET_ROWS, use_threads=False):
            lines = "".join(f"{list(row.values())}\n" for row in batch.to_pylist())
            return fingerprint(lines.encode(errors="replace")) and digest(start)
    return None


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
