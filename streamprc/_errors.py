"""The library's errors, and how a user's value is quoted in one."""

import reprlib
import sys
import warnings

from streamprc._names import public


@public
class Error(ValueError):
    """Base of every error that streamprc raises. The call that raised it changed nothing."""


@public
class InputError(Error):
    """A label, weight, time, column or argument cannot be used."""


@public
class WindowError(Error):
    """A window cannot be built, or cannot answer exactly what was asked of it."""


@public
class MergeError(Error):
    """Two accumulators cannot be merged exactly."""


@public
class StateError(Error):
    """Stored state is damaged, foreign or from a newer release."""


_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 80


def quote(value: object) -> str:
    """A short repr: a message must stay readable whatever the user passed."""
    np = sys.modules.get("numpy")  # `--help` does without it.
    if np and isinstance(value, np.number | np.bool_ | np.str_) and value.dtype.kind != "m":
        value = float(str(value)) if isinstance(value, np.floating) else value.item()
    if isinstance(value, int) and value.bit_length() > 256:
        return f"an integer of {value.bit_length():,} bits"
    return _BRIEF.repr(value)


def warn(message: str) -> None:
    """Warn at the first frame outside the package; the two kernels differ in its depth."""
    frame, depth = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("streamprc."):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, stacklevel=depth)


def require_sound(condition: object, cause: str) -> None:
    """Refuse stored state that no release can have written."""
    if not condition:
        raise StateError(cause)
