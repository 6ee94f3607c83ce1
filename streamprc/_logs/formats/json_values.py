"""Columns of JSON values as fields."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from streamprc._logs.formats.batched import batch_sizes, deciding_columns, spread
from streamprc._logs.layout import Layout
from streamprc._logs.paths import ABSENT, Level, Record, first_step, paths_in
from streamprc._logs.rows import Fields, Lines
from streamprc._logs.values.labels import NESTED
from streamprc._logs.values.memory import BATCHES
from streamprc._logs.values.vectors import LISTS, OBJECTS

_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def fields_of_records(records: Sequence[Record], layout: Layout, lines: Lines) -> Fields:
    """Each record may spell a key in its own way, or lack it."""
    top = Level(list(records))
    layout = layout.resolved(top.keys)
    fields = fields_of_values({name: top.named(name) for name in layout.flags()}, layout, lines)
    if not fields.absent:
        return fields
    shown = paths_in(records)
    begun = {step[0] for path in shown if (step := first_step(path, top.keys))}
    return replace(fields, present=[*shown, *(key for key in top.keys if key not in begun)])


def fields_of_values(
    picked: Mapping[str, list[Any]],
    layout: Layout,
    lines: Lines,
    ready: Mapping[str, pa.Array] | None = None,
    *,
    batches: bool = True,
) -> Fields:
    """`picked` has a value, or ABSENT, for each line. The columns that are `ready` are Arrow's.

    With `batches`, a line may hold several rows.
    """
    columns, absent, facts = dict(ready or {}), {}, {}
    kinds = {name: set(map(type, values)) for name, values in picked.items()}
    deciding = deciding_columns(layout) if batches else []
    if all(name in picked for name in deciding) and any(list in kinds[x] for x in deciding):
        sizes = batch_sizes(picked, layout)
        if any(size is not None for size in sizes):
            owners = np.arange(len(lines)).repeat([1 if n is None else n for n in sizes])
            picked = {name: spread(values, sizes) for name, values in picked.items()}
            kinds = {name: set(map(type, values)) for name, values in picked.items()}
            columns = {name: column.take(owners) for name, column in columns.items()}
            lines, facts = lines[owners], {BATCHES: "lists"}
    for name, values in picked.items():
        if object in kinds[name]:
            absent[name] = np.fromiter((value is ABSENT for value in values), bool)
            values = [None if value is ABSENT else value for value in values]
        held = kinds[name] - {object, type(None)}
        nested = _probabilities(values, held) if name == layout.nested_probs else None
        columns[name] = _array(values, held, name in layout.numeric) if nested is None else nested
    return Fields(columns, lines, absent=absent, facts=facts)


def _probabilities(values: list[Any], kinds: set[type]) -> pa.Array | None:
    """None unless they are all lists of numbers, or all objects of numbers."""
    if kinds in ({list}, {dict}):
        with suppress(pa.ArrowException, OverflowError, UnicodeError, TypeError):
            return pa.array(values, LISTS if list in kinds else OBJECTS)
    return None


def _array(values: list[Any], kinds: set[type], numeric: bool) -> pa.Array:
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
