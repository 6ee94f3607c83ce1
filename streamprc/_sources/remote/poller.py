"""A client in a thread of its own, so that a server that hangs holds up nothing else."""

import threading
import time
from contextlib import suppress
from queue import Empty, Full, Queue

from streamprc._errors import InputError
from streamprc._sources.remote.client import Client, Fetched, OutageError, Position, apply

SILENT_SECONDS = 10.0  # A poll that has given nothing for so long is an outage.
RETRY_SECONDS = 1.0
_LONGEST_RETRY = 8.0
_CLOSING_SECONDS = 2.0
_AHEAD = 2  # batches that are fetched before they are asked for


class Poller:
    """`saved` is an earlier `position`. An address that has worked before may start in an outage.

    The thread fetches ahead, but `position` moves only as its batches are taken.
    """

    def __init__(
        self, address: str, client: Client, saved: Position | None, *, follow: bool
    ) -> None:
        self.address, self.client, self._follow = address, client, follow
        self.position: Position = dict(saved or {})
        self.is_polling = self.has_caught_up = False
        self._failure, self._is_connected = "", False
        try:
            client.connect()
            self._is_connected = True
        except InputError as error:
            client.close()
            if saved is None or not isinstance(error, OutageError):
                raise
            self._failure = str(error)
        self._fetched: Queue[Fetched | Exception | None] = Queue(_AHEAD)  # None ends a poll.
        self._asked, self._closed = threading.Event(), threading.Event()
        self._heard_at = self._due_at = time.monotonic()
        self._thread = threading.Thread(target=self._run, args=[dict(self.position)], daemon=True)
        self._thread.start()

    def ask(self) -> None:
        """Start a poll, if one is due."""
        if not self.is_polling and time.monotonic() >= self._due_at:
            self.is_polling, self._heard_at = True, time.monotonic()
            self._asked.set()

    def take(self, seconds: float) -> Fetched | None:
        """None if nothing comes in that time, or if the poll is over."""
        try:
            fetched = self._fetched.get(timeout=seconds)
        except Empty:
            return None
        self._heard_at = time.monotonic()
        if isinstance(fetched, Exception):
            raise fetched
        if fetched is None:
            self.is_polling, self.has_caught_up = False, True
            self._due_at = time.monotonic() + self.client.rest_seconds
        else:
            apply(fetched.changes, self.position)
        return fetched

    @property
    def problem(self) -> str:
        is_waiting = self.is_polling and self._fetched.empty()
        if not self._failure and is_waiting and time.monotonic() > self._heard_at + SILENT_SECONDS:
            return f"{self.address}: the server does not answer."
        return self._failure

    def _run(self, position: Position) -> None:
        try:
            while self._asked.wait() and not self._closed.is_set():
                self._asked.clear()
                self._poll_until_done(position)
                self._give(None)
                if self._closed.is_set():
                    break
        except Exception as error:
            self._give(error)
        finally:
            self.client.close()

    def _poll_until_done(self, position: Position) -> None:
        pause = RETRY_SECONDS
        while not self._closed.is_set():
            try:
                return self._poll(position)
            except InputError as error:
                if not self._follow:
                    raise
                self._failure, self._is_connected = str(error), False
            self.client.close()
            self._closed.wait(pause)
            pause = min(2 * pause, _LONGEST_RETRY)
        return None

    def _poll(self, position: Position) -> None:
        if not self._is_connected:
            self.client.connect()
            self._is_connected = True
        for fetched in self.client.poll(position):
            apply(fetched.changes, position)
            self._failure, self._heard_at = "", time.monotonic()
            self._give(fetched)
            if self._closed.is_set():
                return
        self._failure, self._heard_at = "", time.monotonic()

    def _give(self, item: Fetched | Exception | None) -> None:
        while not self._closed.is_set():
            with suppress(Full):
                return self._fetched.put(item, timeout=0.1)
        return None

    def close(self) -> None:
        self._closed.set()
        self._asked.set()
        self._thread.join(_CLOSING_SECONDS)
