"""Lines on standard error, in which a user's text cannot move the terminal."""

import sys
from contextlib import suppress


def printable(text: str) -> str:
    return "".join(x if x.isprintable() or x in "\u200c\u200d" else repr(x)[1:-1] for x in text)


def say(text: str) -> None:
    with suppress(OSError):  # A monitor outlives whatever was reading its messages.
        print(f"streamprc: {printable(text)}", file=sys.stderr, flush=True)
