"""Which file an accumulator has in a directory. It has only one, or its rows would count twice."""

import os
import re
import threading
import weakref
from contextlib import suppress
from dataclasses import dataclass, field

from streamprc._accumulators.base import Mergeable, core_of
from streamprc._errors import InputError, quote
from streamprc._storage.locks import FileLock

_SUFFIX = ".json.gz"
_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+=-]{0,199}")


@dataclass
class Claim:
    """Shared by the publishers of one accumulator to one directory."""

    directory: str
    name: str
    pid: int = field(default_factory=os.getpid)
    # Held from reading the state until it is in place, so an older one never replaces a newer.
    writing: threading.RLock = field(default_factory=threading.RLock)
    lock: FileLock | None = None  # on a name that the user chose, while it is published under

    @property
    def path(self) -> str:
        return os.path.join(self.directory, self.name + _SUFFIX)

    def reserve(self) -> bool:
        """Take the name, unless a live publisher has it. Without a lock to be had, it is free."""
        with suppress(OSError):
            os.makedirs(self.directory, exist_ok=True)
            try:
                self.lock = self.lock or FileLock(self.path)
            except BlockingIOError:
                return False
        return True

    def release(self) -> None:
        lock, self.lock = self.lock, None
        if lock:
            lock.close()


# By the accumulator's id, since it is not hashable, and then by directory.
_claims: dict[int, dict[str, Claim]] = {}


def claim(x: Mergeable, directory: str, name: str | None) -> Claim:
    if name is not None and not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise InputError(
            f"name is {quote(name)}, but it names a file. Pass up to 200 letters, digits and "
            "'_.@+=-', starting with a letter, a digit or '_'."
        )
    if id(x) not in _claims:
        _claims[id(x)] = {}
        weakref.finalize(x, _claims.pop, id(x), None).atexit = False
    held = _claims[id(x)].get(directory)
    if held and held.pid == os.getpid() and name in (None, held.name):
        return held
    if held and x.n and os.path.exists(held.path):
        raise InputError(
            f"This accumulator's rows are published already, in {held.path!r}, and would count "
            "twice. Publish a new accumulator, or reset() this one first."
        )
    if core_of(x).is_inherited and x.n:
        raise InputError(
            "This accumulator held rows when the process was forked, and every child would publish "
            "them again. Make the Publisher before forking, or reset() the accumulator first. "
            "To go on from a checkpoint, load it after the fork."
        )
    new = Claim(directory, name or _new_name())
    if name and not new.reserve():
        if x.n:
            raise InputError(
                f"A live worker publishes to {new.path!r}, and the two would replace each other's "
                "rows. Give each worker its own name, or stop the other one first."
            )
        new = Claim(directory, _new_name())  # It brings no rows, so it is simply a new worker.
    _claims[id(x)][directory] = new
    weakref.finalize(x, new.release).atexit = False
    return new


def _new_name() -> str:
    """The process id is for people. It is not unique: ids are reused, and containers share them."""
    return f"worker-{os.getpid()}-{os.urandom(8).hex()}"
