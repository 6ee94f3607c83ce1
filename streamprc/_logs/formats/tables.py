"""Arrow's record batches as fields, whether they come from a file or from a database."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprc._errors import InputError, quote
from streamprc._logs.formats.json_values import fields_of_values
from streamprc._logs.layout import Layout, Location
from streamprc._logs.paths import ENCODED, INDEX, Level, decoded, first_step, paths_in
from streamprc._logs.rows import Fields, Lines

_FLAT_ROWS = 1 << 20
_NESTED_ROWS = 1 << 17  # fewer, since each may become Python objects
_PROBABILITY_ROWS = 1 << 13  # fewer still, since each may have a thousand numbers
# pandas numbers its periods from 1970. Each has a unit of NumPy's, a length, and where 0 starts.
_PERIODS = {
    "Y-DEC": ("Y", 1, 0),
    "Q-DEC": ("M", 3, 0),
    "W-SUN": ("D", 7, -10),
    "min": ("m", 1, 0),
    **{unit: (unit, 1, 0) for unit in ("M", "D", "h", "s", "ms", "us", "ns")},
}


class FieldPath(NamedTuple):
    keys: list[str]  # the names of a column and of the fields within it
    rest: str  # what is left of the path, for lists, maps and text that holds JSON

    def __str__(self) -> str:
        return ".".join(self.keys)


def fields_of_batch(batch: pa.RecordBatch, layout: Layout, lines: Sequence[int] | Lines) -> Fields:
    """`lines` numbers the rows. Raises `InputError` if a column is missing or cannot be read."""
    try:
        fields = WantedColumns(batch.schema, layout).fields(batch, np.asarray(lines, np.int64))
    except InputError:
        raise
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"a column cannot be read: {str(error).strip()}") from None
    return fields.filled(layout, {})


class WantedColumns:
    """Where the columns of a layout are in a schema. Raises `InputError` if one is missing."""

    def __init__(self, schema: pa.Schema, layout: Layout) -> None:
        self.layout = layout = layout.resolved(schema.names)
        found = {name: _path(schema, at) for name, at in layout.locate(schema.names).items()}
        self.paths = {name: path for name, path in found.items() if path}
        if missing := layout.required - self.paths.keys():
            raise InputError(layout.lacking(list(_leaves(schema)), missing))

    @property
    def rows_in_a_batch(self) -> int:
        if self.layout.probs:
            return _PROBABILITY_ROWS
        is_nested = self.layout.multilabel or any(path.rest for path in self.paths.values())
        return _NESTED_ROWS if is_nested else _FLAT_ROWS

    def fields(self, batch: pa.RecordBatch, lines: Lines, *, batches: bool = True) -> Fields:
        """With `batches`, lists of one length are the rows of a batch."""
        columns, picked = {}, {}
        levels: dict[str, Level] = {}
        samples: dict[str, list[Any]] = {}
        for name, path in self.paths.items():
            column, rest = _column_at(batch, path)
            kind = _database_type(column.type, batch.schema.field(path.keys[0]))
            if kind == "pandas.period":
                column = _period_starts(column, batch.schema.field(path.keys[0]))
            column = getattr(column, "storage", column)
            is_json = kind in ("json", "jsonb")
            if not rest and not is_json and not pa.types.is_nested(column.type):
                columns[name] = _plain(column, kind, name, self.layout)
            elif not rest and name == self.layout.nested_probs and _is_of_numbers(column.type):
                columns[name] = column
            else:
                if (key := str(path) + path.rest.removesuffix(rest)) not in levels:
                    samples[key] = _json_values(column, is_json=is_json)
                    levels[key] = Level(samples[key])
                picked[name] = levels[key].pick(rest)
        fields = fields_of_values(picked, self.layout, lines, columns, batches=batches)
        if not fields.absent:
            return fields
        return replace(fields, present=[x for key in samples for x in paths_in(samples[key], key)])


def _path(schema: pa.Schema, location: Location) -> FieldPath | None:
    field, rest = schema.field(location.column), location.rest
    keys = [field.name]
    while rest.startswith(".") and pa.types.is_struct(field.type):
        names = [inner.name for inner in field.type]
        if ENCODED.issubset(names):
            break
        if (step := first_step(rest[1:], names)) is None:
            return None
        field, rest = field.type.field(step[0]), step[1]
        keys.append(field.name)
    return FieldPath(keys, rest)


def _column_at(batch: pa.RecordBatch, path: FieldPath) -> tuple[pa.Array, str]:
    """As far along the path as Arrow can go, and what is left of it."""
    column = batch[path.keys[0]]
    for key in path.keys[1:]:
        column = pc.struct_field(column, [column.type.get_field_index(key)])
    if _is_list(column.type) and (index := INDEX.fullmatch(path.rest)):
        with suppress(pa.ArrowException):  # Some list is too short.
            return pc.list_element(column, int(index[1])), ""
    return column, path.rest


def _leaves(fields: Iterable[pa.Field], prefix: str = "") -> Iterator[str]:
    for field in fields:
        kind, path = field.type, prefix + field.name
        if _is_list(kind):
            kind, path = kind.value_type, f"{path}[0]"
        yield from _leaves(kind, f"{path}.") if pa.types.is_struct(kind) else [path]


def _is_list(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) and hasattr(kind, "value_type") and not pa.types.is_map(kind)


def _is_of_numbers(kind: pa.DataType) -> bool:
    return _is_list(kind) and kind.value_type in (pa.float32(), pa.float64())


def _database_type(kind: pa.DataType, field: pa.Field) -> str:
    """Such as uuid, numeric or jsonb, which a driver gives as extensions of bytes and text."""
    if isinstance(kind, pa.BaseExtensionType):
        return str(getattr(kind, "type_name", kind.extension_name.removeprefix("arrow.")))
    metadata = field.metadata or {}
    name: bytes = metadata.get(
        b"ADBC:postgresql:typname", metadata.get(b"ARROW:extension:name", b"")
    )
    return name.decode().removeprefix("arrow.")


def _period_starts(column: pa.Array, field: pa.Field) -> pa.Array:
    """Arrow knows the type only once pandas has registered it."""
    frequency = getattr(column.type, "freq", None)
    frequency = frequency or json.loads(field.metadata[b"ARROW:extension:metadata"])["freq"]
    if frequency not in _PERIODS:
        raise InputError(
            f"{quote(field.name)} holds pandas periods of {quote(frequency)}, which are not read. "
            "Convert them with .dt.to_timestamp()."
        )
    unit, length, start = _PERIODS[frequency]
    numbers = getattr(column, "storage", column)
    starts = (numbers.fill_null(0).to_numpy() * length + start).astype(f"datetime64[{unit}]")
    if unit in ("Y", "M", "h", "m"):  # Arrow lacks these units.
        starts = starts.astype("datetime64[D]" if unit.isupper() else "datetime64[s]")
    return pa.array(starts, mask=numbers.is_null().to_numpy(zero_copy_only=False))


def _json_values(column: pa.Array, *, is_json: bool) -> list[Any]:
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        column = column.cast(pa.string())  # as Spark keeps Kafka's values
    values: list[Any] = column.to_pylist()
    if is_json:
        return [value and decoded(value) for value in values]
    if "map<" in str(column.type):
        return [_with_objects(value, column.type) for value in values]
    return values


def _with_objects(value: Any, kind: pa.DataType) -> Any:
    """Arrow gives a map as pairs, whose keys may be of any type."""
    if value is None or not pa.types.is_nested(kind):
        return value
    if pa.types.is_map(kind):
        return {str(key): _with_objects(item, kind.item_type) for key, item in value}
    if pa.types.is_struct(kind):
        return {field.name: _with_objects(value[field.name], field.type) for field in kind}
    return [_with_objects(item, kind.value_type) for item in value] if _is_list(kind) else value


def _plain(column: pa.Array, database_type: str, name: str, layout: Layout) -> pa.Array:
    """Numbers, booleans or text; or, as the time, dates."""
    types = pa.types
    if types.is_dictionary(column.type):
        if name in layout.coded and types.is_string(column.type.value_type):
            return column
        column = column.dictionary_decode()
    kind = column.type
    if types.is_float16(kind):
        return column.cast(pa.float32())
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        return column
    if types.is_decimal(kind) or database_type == "numeric":
        # Arrow spells 0 as 0E-10 or 0.E-10, and 7 as 7.0000000000.
        texts = pc.replace_substring_regex(column.cast(pa.string()), r"^(0)\.?E.*|\.0+$", r"\1")
        return texts.cast(pa.float64()) if name in layout.numeric else texts
    dated = types.is_timestamp(kind) or types.is_date(kind)
    if dated and name == layout.time and name not in layout.categories:
        return column
    if database_type == "uuid" or (name in layout.id and kind == pa.binary(16)):
        return pa.array(map(_uuid, column.to_pylist()), pa.string())
    return column.cast(pa.string())


def _uuid(value: bytes | str | None) -> str | None:
    return str(UUID(bytes=value)) if isinstance(value, bytes) else value
