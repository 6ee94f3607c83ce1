"""One writer at a time for a file, among threads and processes.

The lock is on a file beside it. SQLite's own kind is dropped when any descriptor of the file is
closed, as by a backup; this kind lasts until its own is.
"""

import os
import sys
from typing import IO, Self

_held: set["FileLock"] = set()


class FileLock:
    """Raises `BlockingIOError` if another holds it, unless told to `wait`."""

    def __init__(self, path: str, *, wait: bool = False) -> None:
        directory, name = os.path.split(os.path.realpath(path))
        self._file = _locked(os.path.join(directory, f".{name}.lock"), wait=wait)
        _held.add(self)

    def close(self) -> None:
        self._file.close()
        _held.discard(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


if sys.platform == "win32":
    import _winapi
    import msvcrt
    import time

    _OPEN_ALWAYS, _SHARING_VIOLATION = 4, 32

    def _locked(path: str, *, wait: bool) -> IO[bytes]:
        while True:
            try:  # It shares the file with nobody.
                handle = _winapi.CreateFile(path, _winapi.GENERIC_WRITE, 0, 0, _OPEN_ALWAYS, 0, 0)
                return open(msvcrt.open_osfhandle(handle, os.O_NOINHERIT), "wb", 0)
            except PermissionError as error:
                if error.winerror != _SHARING_VIOLATION:
                    raise
                if not wait:
                    raise BlockingIOError(error.strerror) from None
            time.sleep(0.05)

else:
    import fcntl

    def _locked(path: str, *, wait: bool) -> IO[bytes]:
        file = open(path, "ab", 0)  # noqa: SIM115
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB * (not wait))
        except BaseException:
            file.close()
            raise
        return file

    def _let_go() -> None:
        """A child's copy would keep the lock after its parent had died."""
        for lock in list(_held):
            lock.close()

    os.register_at_fork(after_in_child=_let_go)
