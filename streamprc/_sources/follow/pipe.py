"""Following standard input or a named pipe."""

import threading
from collections.abc import Callable
from io import RawIOBase

from streamprc._sources.follow.lines import Follower

_CHUNK_BYTES = 1 << 16
_LINES_AHEAD = 8  # of the longest


class PipeFollower(Follower):
    """A thread does the waiting. `opened` gives the unbuffered stream, and may wait too."""

    def __init__(self, name: str, longest_line: int, opened: Callable[[], RawIOBase]) -> None:
        super().__init__(name, longest_line)
        self._room = threading.Condition()
        self._held = bytearray()
        self._closed = False
        self._seen, self._seen_all = 0, False
        self._error: OSError | None = None
        threading.Thread(target=self._receive, args=(opened,), daemon=True).start()

    def _receive(self, opened: Callable[[], RawIOBase]) -> None:
        try:
            with opened() as stream:
                while chunk := stream.read(_CHUNK_BYTES):
                    with self._room:
                        self._held += chunk
                        while len(self._held) > _LINES_AHEAD * self.longest_line:
                            self._room.wait()
        except OSError as error:
            self._error = error
        self._closed = True

    def scan(self) -> None:
        """As for a file, what comes later waits for the next scan."""
        with self._room:
            self._seen, self._seen_all = len(self._held), self._closed

    def _ahead(self, size: int) -> tuple[bytes, bool]:
        with self._room:
            return bytes(self._held[: min(size, self._seen)]), self._seen_all and self._seen < size

    def _pass(self, size: int) -> None:
        with self._room:
            del self._held[:size]
            self._seen -= size
            self._room.notify()

    def finish(self) -> None:
        super().finish()
        if self._error:
            raise self._error
