"""One moment of many windows, copied a window at a time so that no update waits for them all."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from streamprc._counts.keys import Key
from streamprc._windows.timekeeper import Timekeeper
from streamprc._windows.window import Window

T = TypeVar("T")
_WINDOWS_IN_A_TURN = 64


class Capture(Generic[T]):
    """Start it under the lock. Whatever is to touch a window that is `waiting` must `take` it."""

    def __init__(
        self,
        windows: Mapping[Key, Window],
        now: Timekeeper,
        copy: Callable[[Window], T],
        running: Sequence["Capture[Any]"],
    ) -> None:
        self._earlier = list(running)
        self.waiting, self._then, self._copy = dict(windows), now.frozen(), copy
        self._keys = list(windows)
        self._copies: dict[Key, T] = {}

    def take(self, key: Key) -> None:
        if (window := self.waiting.get(key)) is not None:
            for earlier in self._earlier:  # This read may expire panes that they need.
                earlier.take(key)
            self._copies[key] = self._copy(window.as_of(self._then))
            del self.waiting[key]

    def finish(self, lock: Any) -> dict[Key, T]:
        for start in range(0, len(self._keys), _WINDOWS_IN_A_TURN):
            with lock:
                for key in self._keys[start : start + _WINDOWS_IN_A_TURN]:
                    self.take(key)
            time.sleep(0)  # Or this thread would take the lock again first.
        return {key: self._copies[key] for key in self._keys}
