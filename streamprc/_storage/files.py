"""State in a file, which is replaced whole or not at all."""

import glob
import os
import stat
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from streamprc._accumulators.base import Mergeable
from streamprc._accumulators.building import build
from streamprc._accumulators.records.reader import Record, RecordReader
from streamprc._errors import InputError, quote
from streamprc._storage.blobs import dumps_with, inflate

StrPath = str | os.PathLike[str]
T = TypeVar("T")
_ATTEMPTS = 1_000


def save(x: Mergeable, path: StrPath) -> None:
    """Write the state of an accumulator or a `Segmented` to a file, atomically and durably.

    Whatever happens meanwhile, a kill or a full disk, the path holds the old state or the new.

    >>> import tempfile
    >>> from streamprc import Confusion, load, save
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     save(Confusion.from_counts(tp=3, fp=1), f"{directory}/model.json.gz")
    ...     load(f"{directory}/model.json.gz").precision()
    0.75
    """
    save_with(x, path, None)


def load(path: StrPath) -> Any:
    """The accumulator that `save` wrote. It runs no code from the file.

    Its clock is `time.time`, and it stays at its saved *now* until it is fed or advanced. A file
    that is not sound raises `StateError`; one that cannot be opened, the usual `OSError`.

    >>> import tempfile
    >>> from streamprc import Confusion, load, save
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     save(Confusion(window="1h"), f"{directory}/model.json.gz")
    ...     load(f"{directory}/model.json.gz")
    <Confusion(window='1h', step='1m'), n=0>
    """
    return load_with(path)[0]


def save_with(x: Mergeable, path: StrPath, extra: object) -> None:
    data, name = dumps_with(x, extra), path_text(path, "path")
    try:
        _replace(os.path.realpath(name), data)
    except OSError as error:  # It would name the temporary file, or none.
        raise OSError(error.errno, error.strerror, name) from None


def load_with(path: StrPath) -> tuple[Any, Any]:
    record = read_record(path_text(path, "path"), RecordReader())
    return build(record.state), record.extra


def read_record(path: str, reader: RecordReader) -> Record:
    with _patiently(lambda: open(path, "rb", buffering=0)) as file:
        text = inflate(file.read, repr(path))
    return reader.read(text, repr(path))


def _patiently(action: Callable[[], T]) -> T:
    """Windows refuses to replace a file while it is read, and to open one while it is replaced."""
    for _ in range(_ATTEMPTS if os.name == "nt" else 0):
        with suppress(PermissionError):
            return action()
        time.sleep(0.002)
    return action()


def path_text(path: object, name: str) -> str:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"{name} is {quote(path)}. Pass a path, as a str or a pathlib.Path.")
    return os.fsdecode(path)


def remove_unfinished(path: str) -> None:
    """Delete what killed saves to `path` have left. Hold its lock, so that none is under way."""
    for temporary in glob.glob(glob.escape(_temporary_stem(os.path.realpath(path))) + "*.tmp"):
        with suppress(OSError):
            os.unlink(temporary)


def _temporary_stem(path: str) -> str:
    """It tells which file it is for by a checksum, since that name may be as long as any can be."""
    directory, name = os.path.split(path)
    return os.path.join(directory, f".streamprc-{zlib.crc32(os.fsencode(name)):08x}-")


def _replace(path: str, data: bytes) -> None:
    directory, mode = os.path.dirname(path), _permissions(path)
    temporary = f"{_temporary_stem(path)}{os.urandom(8).hex()}.tmp"
    try:
        # Unbuffered, so that a child forked meanwhile has nothing to flush into it.
        with open(temporary, "xb", buffering=0) as file:
            if mode is not None:
                os.chmod(temporary, mode)
            unwritten = memoryview(data)
            while unwritten:
                unwritten = unwritten[file.write(unwritten) :]
            os.fsync(file.fileno())
        _patiently(partial(os.replace, temporary, path))
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    _sync(directory)


def _permissions(path: str) -> int | None:
    """Those of the file to be replaced, if there is one."""
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(mode):
        raise InputError(
            f"Cannot save over {path!r}, which is not a regular file. "
            "Pass the path of a file, or write the bytes from dumps."
        )
    return stat.S_IMODE(mode)


def _sync(directory: str) -> None:
    """Make a rename durable. Windows cannot open a directory."""
    if os.name == "posix":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
