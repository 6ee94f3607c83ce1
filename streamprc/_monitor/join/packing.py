"""Plain values as SQLite holds them. This is part of the stored format.

None, a float, an int of 64 bits and ASCII text are themselves. Anything else is JSON in a blob,
in which a list is a tuple. So each value has one form, and equal forms mean equal values.
"""

import json
from fractions import Fraction
from functools import lru_cache
from typing import Any

from streamprc._input.weights import ONE, fixed, readable

Packed = int | float | str | bytes | None

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def pack(value: Any) -> Packed:
    kind = type(value)
    if kind is str:
        fits = value.isascii()
    else:
        fits = -(1 << 63) <= value < 1 << 63 if kind is int else kind is not tuple
    return value if fits else _to_json(value).encode("utf-8", "surrogatepass")


def unpack(value: Packed) -> Any:
    return _from_json(value) if type(value) is bytes else value


def _from_json(text: bytes) -> Any:
    return _tuples(json.loads(text))


def _tuples(value: object) -> Any:
    return tuple(map(_tuples, value)) if type(value) is list else value


# Keys repeat, and parsing one costs more than counting its row.
unpack_key = lru_cache(maxsize=4096)(unpack)


def pack_weight(w: object, name: str) -> Packed:
    """A number; or, if no float is exactly this weight, its fixed form as text."""
    units = fixed(w, name)
    number = readable(units)
    return number if type(number) is int or number * ONE == units else str(units)


def unpack_weight(w: Packed) -> Any:
    return Fraction(int(w), ONE) if type(w) is str else w
