"""A fork waits for every lock, so that no child finds one held by a thread that it lacks."""

import os
import threading
import weakref
from typing import Any, Protocol


class Lockable(Protocol):
    lock: Any

    def note_fork(self) -> None: ...


_cores: set[weakref.ref[Lockable]] = set()
_forking = threading.Lock()
_held: list[Lockable] = []


def lock_during_forks(core: Lockable) -> None:
    _cores.add(weakref.ref(core, _cores.discard))


def _before() -> None:
    _forking.acquire()
    for reference in _cores.copy():
        if (core := reference()) is not None:
            core.lock.__enter__()
            _held.append(core)


def _after() -> None:
    while _held:
        _held.pop().lock.__exit__(None, None, None)
    _forking.release()


def _in_child() -> None:
    cores = _held.copy()
    _after()
    for core in cores:
        core.note_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_in_child)
