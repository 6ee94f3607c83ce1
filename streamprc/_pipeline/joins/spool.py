"""Values that are put aside to be read once: in memory, and past a size in a temporary file."""

import pickle
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Generic, TypeVar

from streamprc._errors import StateError

T = TypeVar("T")


class Spool(Generic[T]):
    """Each of its numbered parts gives its values back in the order in which they were added."""

    def __init__(self, memory: int) -> None:
        self._room = memory  # in bytes
        self._kept: defaultdict[int, deque[T]] = defaultdict(deque)
        self._offsets: defaultdict[int, list[int]] = defaultdict(list)
        self._file: IO[bytes] | None = None

    def add(self, value: T, size: int, part: int = 0) -> None:
        self._room -= size
        if self._room >= 0:
            self._kept[part].append(value)
            return
        try:
            # It has no name, so nothing else can write what is unpickled, and a kill leaves none.
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            self._offsets[part].append(self._file.seek(0, 2))
            pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            raise StateError(
                f"The rows to be joined cannot be written to {tempfile.gettempdir()}: "
                f"{error.strerror}. Make room there, or set TMPDIR to another folder."
            ) from None

    @property
    def has_spilled(self) -> bool:
        return self._file is not None

    def take(self, part: int = 0) -> Iterator[T]:
        kept = self._kept.pop(part, deque())
        while kept:
            yield kept.popleft()
        for offset in self._offsets.pop(part, []):
            assert self._file is not None
            self._file.seek(offset)
            yield pickle.load(self._file)

    def close(self) -> None:
        self._kept.clear()
        if self._file:
            with suppress(OSError):  # On a full disk it would try its last write again.
                self._file.close()
