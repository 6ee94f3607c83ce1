"""A model's scores, as floats that reach the same thresholds."""

from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprc._errors import InputError, quote
from streamprc._input.foreign import is_bfloat16, sole_value, unwrapped
from streamprc._input.labels import is_missing


def number(value: object, name: str) -> float:
    if is_missing(value := sole_value(value)) or (isinstance(value, Decimal) and value.is_nan()):
        raise InputError(f"{name} is {quote(value)}, but a score cannot be missing or NaN.")
    if isinstance(value, np.timedelta64) or not isinstance(value, Real | Decimal | np.bool_):
        raise InputError(
            f"{name} is {quote(value)}, but a score is one number, such as the probability of "
            "the positive class."
        )
    try:
        return float(value)
    except OverflowError:
        raise InputError(f"{name} is {quote(value)}, too large for a float.") from None


def widen(scores: NDArray[Any]) -> NDArray[np.float64]:
    """As float64s that reach the same thresholds as the scores do in their own precision.

    A narrow float reaches every threshold that rounds to it, so it becomes the greatest of those.
    """
    wide = scores.astype(np.float64, copy=False)
    if scores.dtype.kind != "f" or scores.dtype.itemsize >= 8:
        return wide
    with np.errstate(over="ignore", invalid="ignore", under="ignore"):
        above = np.nextafter(scores, scores.dtype.type(np.inf)).astype(np.float64)
        middle = np.where(np.isinf(above), wide, (wide + above) / 2)
        rounds_back = middle.astype(scores.dtype) == scores
        return np.where(rounds_back, middle, np.nextafter(middle, -np.inf))


def widen_bfloat16(values: object) -> Any:
    """The same step from bfloat16, which NumPy lacks, to float32. Anything else stays as it is."""
    if not is_bfloat16(values):
        return values
    narrow = np.asarray(unwrapped(values), np.float32)
    bits = narrow.view(np.int32)
    half = 0x8000 - (bits >> 16 & 1)  # A tie rounds to the even one.
    wide = np.where(narrow < 0, bits - half, bits & 0x7FFFFFFF | half).astype(np.int32)
    return np.where(np.isfinite(narrow), wide.view(np.float32), narrow)


def score(value: object, name: str) -> float:
    plain = number(value := sole_value(widen_bfloat16(value)), name)
    return float(widen(np.array([value]))[0]) if type(value) in (np.float32, np.float16) else plain
