"""Slow work that is done once for all the requests that wait for it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

_POLL_SECONDS = 0.02


class AbandonedError(Exception):
    """The request was given up before it had its answer."""


@dataclass
class _Job:
    result: Future[bytes]
    waiting: int = 0


class SharedWork:
    """A request joins a job only before that starts, so no answer is older than its request."""

    def __init__(self) -> None:
        # Each thread that summed up the counts would keep the memory that it took to do so.
        self._worker = ThreadPoolExecutor(1)
        self._lock = threading.Lock()
        self._jobs: dict[Callable[[], bytes], _Job] = {}

    def result(self, work: Callable[[], bytes], has_hung_up: Callable[[], bool]) -> bytes:
        if has_hung_up():
            raise AbandonedError
        with self._lock:
            job = self._jobs.get(work)
            if job is None or job.result.running() or job.result.done():
                job = self._jobs[work] = _Job(self._worker.submit(work))
            job.waiting += 1
        try:
            while not wait([job.result], _POLL_SECONDS).done:
                if has_hung_up():
                    raise AbandonedError
            return job.result.result()
        finally:
            with self._lock:
                job.waiting -= 1
                if not job.waiting:
                    job.result.cancel()
                    if self._jobs.get(work) is job:
                        del self._jobs[work]
