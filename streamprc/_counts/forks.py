"""A fork waits for every guard, so that no child finds one held by a thread that it lacks."""

import os
import threading
import weakref
from typing import Any, Protocol


class Guarded(Protocol):
    guard: Any

    def note_fork(self) -> None: ...


_guarded: set[weakref.ref[Guarded]] = set()
_forking = threading.Lock()
_held: list[Guarded] = []


def guard_forks(core: Guarded) -> None:
    _guarded.add(weakref.ref(core, _guarded.discard))


def _before() -> None:
    _forking.acquire()
    for reference in _guarded.copy():
        if (core := reference()) is not None:
            core.guard.__enter__()
            _held.append(core)


def _after() -> None:
    while _held:
        _held.pop().guard.__exit__(None, None, None)
    _forking.release()


def _in_child() -> None:
    cores = _held.copy()
    _after()
    for core in cores:
        core.note_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_in_child)
