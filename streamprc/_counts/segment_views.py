"""The windows of a view of every segment. It has a key while that has rows in the view."""

from collections.abc import Callable
from typing import Any, TypeVar

from streamprc._counts.keys import Key
from streamprc._counts.window_set import WindowSet
from streamprc._kernel import kernel
from streamprc._windows.subwindow import Subwindow, View
from streamprc._windows.window import Window

T = TypeVar("T")


class SegmentViews(WindowSet):
    """`cut` gives the part of a subwindow that is in view."""

    def __init__(self, source: WindowSet, cut: Callable[[Subwindow], Subwindow]) -> None:
        self._source, self._cut = source, cut
        self.store, self.unsure = None, set()
        self.by_key = {}

    def _view(self, key: Key) -> View:
        return View(self.subwindow(key)._replace(home=None))  # It is read only once.

    def subwindow(self, key: Key) -> Subwindow:
        return self._cut(self._source.subwindow(key))

    def shows(self, key: Key) -> bool:
        return bool(self._view(key).tally().rows)

    def keys(self) -> list[Key]:
        return list(filter(self.shows, self._source.keys()))

    def tallies(self) -> list[kernel.Tally]:
        return [self._view(key).tally() for key in self._source.keys()]  # noqa: SIM118

    def capture(self, copy: Callable[[Window], T]) -> Callable[[Any], dict[Key, T]]:
        copies = {key: copy(self._view(key)) for key in self.keys()}
        return lambda lock: copies

    def prune(self, *, thorough: bool = True) -> None:
        self._source.prune()
