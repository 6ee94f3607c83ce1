"""How often to do what must not crowd out the counting."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Pace:
    """Once in `seconds` at most, and for no more than a `share` of the time."""

    def __init__(self, seconds: float, share: float = 0.1) -> None:
        self._seconds, self._share, self._next = seconds, share, time.monotonic()

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next

    @contextmanager
    def turn(self) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            taken = time.monotonic() - start
            self._next = start + max(self._seconds + taken, taken / self._share)
