"""The library's errors, and how a user's value is quoted in one."""

import reprlib

import numpy as np


class Error(ValueError):
    """Base of every error that streamprc raises. The call that raised it changed nothing."""


class InputError(Error):
    """A label, weight, time, column or argument cannot be used."""


class WindowError(Error):
    """A window cannot be built, or cannot answer exactly what was asked of it."""


class MergeError(Error):
    """Two accumulators cannot be merged exactly."""


class StateError(Error):
    """Stored state is damaged, foreign or from a newer release."""


# A traceback, or a pickle, then shows the name that users import.
for _error in Error, *Error.__subclasses__():
    _error.__module__ = "streamprc"

_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 80


def quote(value: object) -> str:
    """A short repr: a message must stay readable whatever the user passed."""
    if isinstance(value, np.number | np.bool_ | np.str_) and value.dtype.kind != "m":
        value = float(str(value)) if isinstance(value, np.floating) else value.item()
    if isinstance(value, int) and value.bit_length() > 256:
        return f"an integer of {value.bit_length():,} bits"
    return _BRIEF.repr(value)
