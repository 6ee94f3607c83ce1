"""`Publisher`: one worker's state, kept up to date in a file."""

import logging
import os
import threading
from typing import Self

from streamprc._accumulators.base import Mergeable, core_of
from streamprc._counts.views import CoreView
from streamprc._errors import InputError, WindowError
from streamprc._input.durations import Duration, duration
from streamprc._input.times import MICROS
from streamprc._storage.blobs import require_accumulator
from streamprc._storage.files import StrPath, path_text, save
from streamprc._storage.fleet import lifecycle
from streamprc._storage.fleet.claims import claim

_log = logging.getLogger("streamprc")


class Publisher:
    """Saves an accumulator to its own file in `directory`, from a thread, for `gather` to merge.

    Without a `name` it is a new worker. With one it replaces the file of its predecessor of that
    name, as a worker that restored a checkpoint must. In a forked child the accumulator starts
    empty, and is published as a new worker. A failed write is logged and tried again.

    >>> import tempfile
    >>> from streamprc import Confusion, Publisher, gather
    >>> m = Confusion(window="1h")
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     with Publisher(m, directory, every="5s"):
    ...         m.update(1, 1)
    ...     gather(directory).n
    1
    """

    def __init__(
        self,
        accumulator: Mergeable,
        directory: StrPath,
        every: Duration = "5s",
        name: str | None = None,
    ) -> None:
        require_accumulator(accumulator)
        if isinstance(core_of(accumulator), CoreView):
            raise WindowError(
                "A view cannot be published. Publish the accumulator that it came from, "
                "and take the view of what gather returns."
            )
        self._accumulator = accumulator
        self._seconds = min(duration(every, "every") / MICROS, threading.TIMEOUT_MAX)
        self._thread: threading.Thread | None = None
        self._stopping = threading.Event()
        self._closed = False
        self._dormant = False  # in a forked child that has yet to count a row
        where = os.path.realpath(path_text(directory, "directory"))
        self._member = lifecycle.Member(core_of(accumulator), self._become_child, self._finish)
        with lifecycle.lock:
            self._claim = claim(accumulator, where, name)
            lifecycle.join(self._member)

    def start(self) -> Self:
        """Publish now, and then at each interval until `close` or the end of the process."""
        if self._closed:
            raise InputError("This publisher is closed. Make a new one.")
        self.flush()
        with lifecycle.lock:
            if self._thread is None:
                self._start_thread()
        return self

    def flush(self) -> bool:
        """Publish now, unless closed. Returns whether it did: a failure is logged, not raised."""
        with self._claim.writing:
            if self._closed:
                return False
            try:
                os.makedirs(self._claim.directory, exist_ok=True)
                save(self._accumulator, self._claim.path)
            except Exception as error:
                _log.warning("Could not publish to %r: %s", self._claim.path, error)
                return False
            self._dormant = False
            return True

    def close(self) -> None:
        """Publish for the last time, and stop. The file stays, so its rows still count."""
        self._stop_thread()
        with self._claim.writing:
            self._publish()
            self._closed = True
            self._claim.release()
        lifecycle.leave(self._member)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Publisher to {self._claim.path!r}{', closed' if self._closed else ''}>"

    def _publish(self) -> None:
        """Many a forked child never serves, and should leave no file."""
        if not self._dormant or self._accumulator.late or self._accumulator.n:
            self.flush()

    def _run(self, stopping: threading.Event) -> None:
        while not stopping.wait(self._seconds):
            self._publish()

    def _start_thread(self) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(
            target=self._run, args=(self._stopping,), name="streamprc-publisher", daemon=True
        )
        self._thread.start()

    def _stop_thread(self) -> bool:
        """Returns whether it was running."""
        with lifecycle.lock:
            thread, self._thread = self._thread, None
            self._stopping.set()
        if thread is not None:
            thread.join()
        return thread is not None

    def _finish(self) -> None:
        if self._stop_thread():
            self._publish()

    def _become_child(self) -> None:
        """The accumulator has been emptied. No lock that the parent's threads use is kept."""
        self._claim = claim(self._accumulator, self._claim.directory, None)
        self._stopping, self._dormant = threading.Event(), True
        if self._thread is not None:
            self._start_thread()
