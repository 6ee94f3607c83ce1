"""Times as integers.

An *instant* is a count of microseconds from the Unix epoch. Past `LINEAR_SECONDS`, beyond any
date, it counts whole seconds instead. Instants thus sort as the values they came from, and one
int64 holds a time to the microsecond or a large offset exactly.
"""

import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprc._errors import InputError, quote
from streamprc._input.foreign import sole_value
from streamprc._input.labels import is_missing

MICROS = 1_000_000
LINEAR_SECONDS = 1 << 38
MAX_OFFSET = 8 * 10**18

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
FIRST_DATE = (datetime.min - _NAIVE_EPOCH) // _MICROSECOND
LAST_DATE = (datetime.max - _NAIVE_EPOCH) // _MICROSECOND

_LINEAR_END = LINEAR_SECONDS * MICROS
MAX_INSTANT = _LINEAR_END + MAX_OFFSET - LINEAR_SECONDS


def instant(t: object, name: str = "t") -> int:
    """Unix seconds, an offset, a date or a datetime as an instant. No zone means UTC."""
    if (type(t) is float or type(t) is int) and abs(t) < LINEAR_SECONDS:
        return round(t * MICROS)
    if type(t) is datetime:
        return (t - (_NAIVE_EPOCH if t.utcoffset() is None else EPOCH)) // _MICROSECOND
    if is_missing(t := sole_value(t)) or (isinstance(t, np.datetime64) and np.isnat(t)):
        raise InputError(f"{name} is {quote(t)}, a missing time. Give every row its time.")
    if isinstance(t, datetime):
        # A pandas Timestamp carries nanoseconds; they round half up, as in a column.
        extra = getattr(t, "nanosecond", 0) >= 500
        epoch = _NAIVE_EPOCH if t.utcoffset() is None else EPOCH
        return int(datetime.__sub__(t, epoch) // _MICROSECOND + extra)
    if isinstance(t, date):
        return (t - _NAIVE_EPOCH.date()) // _MICROSECOND
    if isinstance(t, np.datetime64):
        micros, usable = _datetime_micros(np.array([t]))
        if not usable[0]:
            raise InputError(f"{name} is {quote(t)}, outside the years 1 to 9999.")
        return int(micros[0])
    if isinstance(t, bool | np.timedelta64) or not isinstance(t, Real | Decimal):
        raise InputError(
            f"{name} is {quote(t)}, but a time is Unix seconds, a datetime, a datetime64 or a "
            "Timestamp. Convert it first."
        )
    return _number_instant(int(t) if isinstance(t, Integral) else float(t), name)


def _number_instant(t: float, name: str) -> int:
    if abs(t) < LINEAR_SECONDS:
        return round(t * MICROS)
    if not abs(t) <= MAX_OFFSET:
        raise InputError(f"{name} is {quote(t)}, but a time or an offset lies within ±8e18.")
    if t != math.floor(t):
        raise InputError(
            f"{name} is {quote(t)}, too large for Unix seconds. "
            "If it is in milliseconds, divide it by 1000."
        )
    return int(t) + (_LINEAR_END - LINEAR_SECONDS) * (1 if t > 0 else -1)


def instant_column(values: NDArray[Any], offset: int = 0) -> NDArray[np.int64]:
    """`instant` of each value. `offset` is the index of the first one, for messages."""
    kind = values.dtype.kind
    if kind not in "iufM" or not len(values):
        return np.array([instant(t, f"t[{i}]") for i, t in enumerate(values, offset)], np.int64)
    if kind == "M":
        instants, usable = _datetime_micros(values)
    elif float(values.min()) > -LINEAR_SECONDS and float(values.max()) < LINEAR_SECONDS:
        return _linear(values)
    else:
        instants, usable = _offsets(values)
    if not usable.all():
        index = int(usable.argmin())
        instant(values[index], f"t[{offset + index}]")
    return instants


def _linear(seconds: NDArray[Any]) -> NDArray[np.int64]:
    if seconds.dtype.kind != "f":
        return seconds.astype(np.int64, copy=False) * MICROS
    micros = seconds.astype(np.float64, copy=False) * MICROS
    return np.rint(micros, out=micros).astype(np.int64)


def _offsets(values: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    usable = (values >= -MAX_OFFSET) & (values <= MAX_OFFSET)
    values = np.where(usable, values, 0)
    whole = values.astype(np.int64)
    large = np.abs(whole) >= LINEAR_SECONDS
    usable &= ~large | (values % 1 == 0)
    shifted = whole + np.sign(whole) * (_LINEAR_END - LINEAR_SECONDS)
    return np.where(large, shifted, _linear(np.where(large, 0, values))), usable


def _datetime_micros(values: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    unit = np.datetime_data(values.dtype)[0]
    if unit in ("ns", "ps", "fs", "as"):
        nanos = values.astype("M8[ns]", copy=False).view(np.int64)
        return (nanos // 500 + 1) >> 1, ~np.isnat(values)
    if values.dtype != "M8[us]":  # A far date would overflow on its way to microseconds.
        first, last = np.array([FIRST_DATE, LAST_DATE], "M8[us]").astype(values.dtype)
        near = (values >= first) & (values <= last)
        values = np.where(near, values, np.array("NaT", values.dtype)).astype("M8[us]")
    micros = values.view(np.int64)
    return micros, (micros >= FIRST_DATE) & (micros <= LAST_DATE)


def to_datetime(micros: int) -> datetime:
    """An instant as a UTC datetime, held to the range that a datetime has."""
    return EPOCH + timedelta(microseconds=min(max(micros, FIRST_DATE), LAST_DATE))
