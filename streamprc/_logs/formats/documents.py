"""A file that is one JSON value: an array of rows, or a table as pandas and MLflow write one."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import msgspec
import numpy as np

from streamprc._errors import InputError
from streamprc._logs.formats.json_lines import json_problem
from streamprc._logs.formats.json_values import fields_of_records
from streamprc._logs.layout import Layout
from streamprc._logs.paths import Record, decoded, first_step
from streamprc._logs.rows import Fields

_ARRAY = re.compile(rb'\s*+\[\s*+(\{(?=\s*+["}])|\](?=\s*+\Z)|[-0-9"[]|true|false|null)')
# An object on a line that no other follows, or whose first line is plainly not all of it.
_ONE_OBJECT = re.compile(rb"\s*+\{[^\n]*+(?:\s*+\Z|(?<=[{\[,])\n)")
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])
_ROWS_IN_A_BLOCK = 20_000


def is_array(start: bytes, layout: Layout) -> bool:
    """Of objects; or without a header, of lists, or of the values of a lone column."""
    if not (match := _ARRAY.match(start)):
        return False
    if not layout.no_header:
        return match[1] in (b"{", b"]")
    return match[1] == b"[" or (layout.in_order and not layout.multilabel and match[1] != b"{")


def array_as_lines(text: bytes) -> Iterator[bytes]:
    """Blocks of JSON Lines."""
    try:
        try:
            items = list(map(bytes, _ITEMS.decode(text)))
        except msgspec.MsgspecError:
            items = [json.dumps(item).encode() for item in decoded(text)]
    except (ValueError, RecursionError) as error:
        line = f", at line {error.lineno:,}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"this JSON array cannot be read ({json_problem(error)}{line}).") from None
    for start in range(0, len(items), _ROWS_IN_A_BLOCK):
        block = items[start : start + _ROWS_IN_A_BLOCK]
        yield b"".join(item.translate(None, b"\r\n") + b"\n" for item in block)


def may_be_one_object(start: bytes, layout: Layout) -> bool:
    return not layout.no_header and _ONE_OBJECT.match(start) is not None


def table_records(text: bytes, layout: Layout) -> Iterable[Record] | None:
    """The rows of a table. None if the text should be read line by line."""
    try:
        table = decoded(text)
    except (ValueError, RecursionError):
        return None
    if type(table.get("dataframe_split")) is dict:
        table = table["dataframe_split"]
    if type(table.get("columns")) is list and _are(table.get("data"), list):
        return _of_split(table)
    records = table.get("data" if "schema" in table else "dataframe_records")
    if _are(records, dict):
        return list(records)
    if table and _are(list(table.values()), dict):
        if _names_a_column(table, layout):
            return _of_columns(table) if _is_indexed(table, layout) else None
        if _names_a_column(next(iter(table.values())), layout) and not _is_one_row(table, layout):
            return ({"index": index} | row for index, row in table.items())
    is_batch = _are(list(table.values()), list) and not layout.multilabel
    return [table] if is_batch or b"\n" in text.strip() else None


def fields_of_table(records: Iterable[Record], layout: Layout) -> Iterator[Fields]:
    records, row = iter(records), 1
    while block := list(islice(records, _ROWS_IN_A_BLOCK)):
        yield fields_of_records(block, layout, np.arange(row, row + len(block)))
        row += len(block)


def _are(values: object, kind: type) -> bool:
    return type(values) is list and all(type(value) is kind for value in values)


def _names_a_column(record: Record, layout: Layout) -> bool:
    """Whether a key is itself a wanted column, and not only the start of a path to one."""
    keys = list(record)
    steps = (first_step(name, keys) for name in layout.resolved(keys).flags())
    return any(step and not step[1] for step in steps)


def _is_one_row(table: Record, layout: Layout) -> bool:
    keys = list(table)
    return any(first_step(name, keys) for name in layout.flags())


def _is_indexed(table: Record, layout: Layout) -> bool:
    """In one row, an object may hold probabilities or flags, by class."""
    keys = list(next(iter(table.values())))
    is_numbered = all(key.isdigit() for key in keys)
    return is_numbered or not (layout.multilabel or (layout.nested_probs and len(table) == 1))


def _of_columns(table: Record) -> Iterator[Record]:
    for index in dict.fromkeys(chain.from_iterable(table.values())):
        yield {"index": index} | {name: column.get(index) for name, column in table.items()}


def _of_split(table: Record) -> Iterator[Record]:
    names, index = list(map(str, table["columns"])), table.get("index")
    has_index = type(index) is list and len(index) == len(table["data"])
    for number, row in enumerate(table["data"]):
        if len(row) != len(names):
            raise InputError(
                f"row {number + 1:,} of this table has {len(row):,} values, but there are "
                f"{len(names):,} columns."
            )
        record = dict(zip(names, row, strict=True))
        yield {"index": table["index"][number]} | record if has_index else record
