"""Where a core keeps its rows, shown on the simplest case: one window, under the key None."""

from collections.abc import Callable, Mapping, Sequence, Set
from itertools import filterfalse
from typing import Any, TypeVar

from streamprc._counts.keys import Key, Names
from streamprc._kernel import kernel
from streamprc._kernel.entries import Change, Entries
from streamprc._windows.subwindow import Subwindow
from streamprc._windows.window import Window

T = TypeVar("T")


class WindowSet:
    """Hold the core's lock. `store` is what the compiled path fills, if it may."""

    def __init__(self, window: Window, whole: Subwindow, store: kernel.Store | None) -> None:
        self.by_key: dict[Key, Window] = {None: window}
        self.store, self._whole = store, whole
        self.unsure: set[Key] = set()

    def keys(self) -> list[Key]:
        """Those that are shown, in no order."""
        return list(filterfalse(self.unsure.__contains__, self.by_key))

    def shows(self, key: Key) -> bool:
        return key in self.by_key and key not in self.unsure

    def capture(self, copy: Callable[[Window], T]) -> Callable[[Any], dict[Key, T]]:
        """Fix a `copy` of each window as it is now. Call the result once, with the lock."""
        copies = {key: copy(window) for key, window in self.by_key.items()}
        return lambda lock: copies

    def tallies(self) -> list[kernel.Tally]:
        return [window.tally() for window in self.by_key.values()]

    def window(self, key: Key) -> Window:
        """The window that holds the key's rows, or an empty one. Changes nothing."""
        return self.by_key[None]

    def subwindow(self, key: Key) -> Subwindow:
        """All of a key's window, now and later."""
        return self._whole

    def source(self, key: Key) -> Window:
        """The window that a key's subwindow is a part of, as of the last pruning."""
        return self.subwindow(key).source()

    def add(self, key: Key, cells: Sequence[int], weight: int, when: int | None) -> None:
        self.by_key[None].add(cells, weight, when)

    def open(self, key: Key) -> bool:
        """Give a new key an empty window, if it is sure to have room."""
        return False

    def remove(self, key: Key, cells: Sequence[int], weight: int, when: int | None) -> None:
        self.window(key).remove(cells, weight, when)

    def plan(
        self, parts: Mapping[Key, Entries], unsure: Set[Key] | None, floor: int
    ) -> list[Change]:
        """The changes that add the parts, once the oldest pane held is `floor`.

        `unsure` is as in a `State`, or None if the parts were cut to fit these very windows.
        """
        return self.by_key[None].plan(parts[None], admitted=unsure is None)

    def clearing(self) -> list[Change]:
        return self.by_key[None].clearing()

    def take_names(self, names: Names | None) -> None:
        """Those of the parts of its keys."""

    def prune(self, *, thorough: bool = True) -> None:
        """Drop the windows that have emptied; unless `thorough`, only if they may be in the way."""
