"""Columns of JSON values as Arrow arrays."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from streamprc._logs.layout import Layout
from streamprc._logs.paths import ABSENT
from streamprc._logs.rows import Mask
from streamprc._logs.values.labels import NESTED

_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def arrays(
    picked: Mapping[str, list[Any]], layout: Layout
) -> tuple[dict[str, Any], dict[str, Mask]]:
    """An array for each column; and for each that is ABSENT from some rows, which those are."""
    columns, absent = {}, {}
    for name, values in picked.items():
        if object in (kinds := set(map(type, values))):
            absent[name] = np.fromiter((value is ABSENT for value in values), bool)
            values = [None if value is ABSENT else value for value in values]
        columns[name] = _array(values, kinds - {object, type(None)}, name in layout.numeric)
    return columns, absent


def _array(values: list[Any], kinds: set[type], numeric: bool) -> Any:
    """Of the values' one type, or else of their text.

    If they are `numeric`, true numbers stay apart from text, whose decimal mark may be in doubt.
    """
    if kinds == {int, float}:  # Many languages write 1.0 as 1.
        kinds = {float}
    if len(kinds) == 1 and kinds <= _TYPES.keys():
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(values, _TYPES[kinds.pop()])
    if not numeric or not kinds:
        return pa.array(list(map(_text, values)), pa.string())
    numbers = [float(x) if isinstance(x, int | float) and abs(x) < 1e308 else None for x in values]
    texts = [
        _text(x) if number is None else None for x, number in zip(values, numbers, strict=True)
    ]
    parts = pa.array(numbers, pa.float64()), pa.array(texts, pa.string())
    return pa.StructArray.from_arrays(parts, ["number", "text"])


def _text(value: object) -> str | None:
    if isinstance(value, list | dict):
        with suppress(RecursionError, ValueError):
            return NESTED + json.dumps(value, default=str)
        return NESTED
    if value is None or value != value:
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).encode(errors="backslashreplace").decode()
