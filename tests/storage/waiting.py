"""Waiting for another thread or process, without timing it."""

import time
from contextlib import suppress

from streamprc import StateError, gather


def until(condition):
    deadline = time.monotonic() + 120
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return outcome


def published(directory):
    with suppress(StateError):
        return gather(directory).n
