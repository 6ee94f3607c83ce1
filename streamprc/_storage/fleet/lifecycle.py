"""What becomes of open publishers when their process forks or ends."""

import atexit
import os
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from multiprocessing import util

from streamprc._counts.core import Core


@dataclass(eq=False)
class Member:
    """What a publisher does at those moments. It keeps this alive while it is open."""

    core: Core
    become_child: Callable[[], None]
    finish: Callable[[], None]


# Held while publishers are made or closed, and across a fork.
lock = threading.RLock()
_members: weakref.WeakSet[Member] = weakref.WeakSet()
_held = threading.local()


def join(member: Member) -> None:
    with lock:
        _install_hooks()
        _members.add(member)


def leave(member: Member) -> None:
    with lock:
        _members.discard(member)


@cache
def _install_hooks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_hold, after_in_parent=_release, after_in_child=_in_child)
    atexit.register(_finish_all)
    # A child that multiprocessing forks skips atexit, and drops the finalizers that it inherits.
    _finish_with_multiprocessing()
    util.register_after_fork(_members, _finish_with_multiprocessing)


def _finish_with_multiprocessing(_: object = None) -> None:
    util.Finalize(None, _finish_all, exitpriority=0)


def _finish_all() -> None:
    with lock:
        members = list(_members)
    for member in members:
        member.finish()


def _hold() -> None:
    """The forking thread takes each lock, so no thread that the child lacks can be holding one."""
    stack = _held.stack = ExitStack()
    stack.enter_context(lock)
    for member in list(_members):
        stack.enter_context(member.core.lock)


def _release() -> None:
    _held.stack.close()


def _in_child() -> None:
    _release()
    members = list(_members)
    for member in members:
        member.core.reset()
    for member in members:
        member.become_child()
