"""Following standard input or a named pipe."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from io import RawIOBase

from streamprc._logs.follow.lines import Follower

_CHUNK_BYTES = 1 << 16
_CHUNKS_AHEAD = 64


class PipeFollower(Follower):
    """A thread does the waiting. `opened` gives the unbuffered stream, and may wait too."""

    def __init__(self, name: str, longest_line: int, opened: Callable[[], RawIOBase]) -> None:
        super().__init__(name, longest_line)
        self._chunks: queue.Queue[bytes | OSError] = queue.Queue(_CHUNKS_AHEAD)
        self._held = bytearray()
        self._closed = False
        threading.Thread(target=self._receive, args=(opened,), daemon=True).start()

    def _receive(self, opened: Callable[[], RawIOBase]) -> None:
        try:
            with opened() as stream:
                while chunk := stream.read(_CHUNK_BYTES):
                    self._chunks.put(chunk)
            self._chunks.put(b"")
        except OSError as error:
            self._chunks.put(error)

    def _ahead(self, size: int) -> tuple[bytes, bool]:
        with suppress(queue.Empty):
            while len(self._held) < size and not self._closed:
                chunk = self._chunks.get_nowait()
                if isinstance(chunk, OSError):
                    raise chunk
                self._held += chunk
                self._closed = not chunk
        return bytes(self._held[:size]), self._closed and len(self._held) < size

    def _pass(self, size: int) -> None:
        del self._held[:size]

    def _next_file(self) -> None:
        self.ended = True
