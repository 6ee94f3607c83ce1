"""How often to do what must not crowd out the counting."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

_REST_PER_WORK = 9


class Pace:
    """Once in `seconds` at most, and for no more than a tenth of the time."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._next = seconds, monotonic()

    @property
    def due(self) -> bool:
        return monotonic() >= self._next

    @contextmanager
    def turn(self) -> Iterator[None]:
        start = monotonic()
        try:
            yield
        finally:
            end = monotonic()
            self._next = end + max(self._seconds, _REST_PER_WORK * (end - start))
