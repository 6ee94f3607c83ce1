"""A Parquet file as fields. Its rows are numbered from 1."""

from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from streamprc._errors import InputError
from streamprc._logs.formats.json_values import arrays
from streamprc._logs.layout import Layout
from streamprc._logs.paths import INDEX, Level, first_step, paths_in
from streamprc._logs.rows import Fields

MAGIC = b"PAR1\x15"
_BATCH_ROWS = 1 << 20
_NESTED_ROWS = 1 << 17  # fewer, since each may become Python objects

Way = tuple[list[str], str]  # the names of a column and of fields in it, and the rest of a path


def read_parquet(stream: IO[bytes], layout: Layout) -> Iterator[Fields]:
    try:
        file = _open(stream)
        schema, row = file.schema_arrow, 1
        ways = {name: way for name in layout.flags() if (way := _way(schema, layout, name))}
        if missing := layout.required - ways.keys():
            raise InputError(layout.lacking(list(_paths(schema)), missing))
        wanted = {".".join(keys) for keys, _ in ways.values()}
        instants, coded = _spark_instants(file), _coded(schema, ways, layout)
        file = _open(stream, metadata=file.metadata, read_dictionary=coded)
        is_flat = not layout.multilabel and not any(rest for _, rest in ways.values())
        size = _BATCH_ROWS if is_flat else min(_BATCH_ROWS, _NESTED_ROWS)
        for batch in file.iter_batches(size, columns=sorted(wanted)):
            batch.validate(full=True)
            yield _fields(batch, ways, layout, row, instants)
            row += len(batch)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(f"this Parquet file cannot be read: {str(error).strip()}") from None


def _open(stream: IO[bytes], **how: Any) -> Any:
    return pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False, **how)


def _coded(schema: Any, ways: dict[str, Way], layout: Layout) -> list[str]:
    """Text that repeats is stored as a dictionary, and is best left so."""
    plain = [keys[0] for name, (keys, rest) in ways.items() if name in layout.coded and not rest]
    return [name for name in plain if pa.types.is_string(schema.field(name).type)]


def _way(schema: Any, layout: Layout, name: str) -> Way | None:
    if (place := layout.locate(schema.names).get(name)) is None:
        return None
    field, rest = schema.field(place.column), place.rest
    keys = [field.name]
    while rest.startswith(".") and pa.types.is_struct(field.type):
        if (step := first_step(rest[1:], [inner.name for inner in field.type])) is None:
            return None
        field, rest = field.type.field(step[0]), step[1]
        keys.append(field.name)
    return keys, rest


def _paths(fields: Any, prefix: str = "") -> Iterator[str]:
    for field in fields:
        kind, path = field.type, prefix + field.name
        if _is_list(kind):
            kind, path = kind.value_type, f"{path}[0]"
        yield from _paths(kind, f"{path}.") if pa.types.is_struct(kind) else [path]


def _is_list(kind: Any) -> bool:
    return pa.types.is_nested(kind) and hasattr(kind, "value_type") and not pa.types.is_map(kind)


def _spark_instants(file: Any) -> set[str]:
    """INT96 is UTC, but Arrow shows it without a zone."""
    if b"ARROW:schema" in (file.metadata.metadata or {}):
        return set()
    return {column.path for column in file.schema if column.physical_type == "INT96"}


def _fields(
    batch: Any, ways: dict[str, Way], layout: Layout, row: int, instants: set[str]
) -> Fields:
    columns, picked = {}, {}
    levels: dict[str, Level] = {}
    samples: dict[str, list[Any]] = {}
    for name, (keys, rest) in ways.items():
        column, path = batch[keys[0]], ".".join(keys)
        for key in keys[1:]:
            column = pc.struct_field(column, [column.type.get_field_index(key)])
        if _is_list(column.type) and (index := INDEX.fullmatch(rest)):
            with suppress(pa.ArrowException):  # Some list is too short.
                column, rest = pc.list_element(column, int(index[1])), ""
        if path in instants:
            column = column.cast(pa.timestamp(column.type.unit, "UTC"))
        if not rest and not pa.types.is_nested(column.type):
            columns[name] = _plain(column, name, layout)
            continue
        if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
            column = column.cast(pa.string())  # as Spark keeps Kafka's values
        if path not in levels:
            samples[path] = values = column.to_pylist()
            is_map = pa.types.is_map(column.type)
            levels[path] = Level([x and dict(x) for x in values] if is_map else values)
        picked[name] = levels[path].pick(rest)
    inner, absent = arrays(picked, layout)
    present = [x for path in (samples if absent else ()) for x in paths_in(samples[path], path)]
    return Fields(columns | inner, np.arange(row, row + len(batch)), [], None, absent, present)


def _plain(column: Any, name: str, layout: Layout) -> Any:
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
    if types.is_decimal(kind):  # Arrow spells 0 as 0E-10 or 0.E-10, and 7 as 7.0000000000.
        texts = pc.replace_substring_regex(column.cast(pa.string()), r"^(0)\.?E.*|\.0+$", r"\1")
        return texts.cast(pa.float64()) if name in layout.numeric else texts
    dated = types.is_timestamp(kind) or types.is_date(kind)
    if dated and name == layout.time and name not in layout.categories:
        return column
    if name in layout.id and getattr(kind, "byte_width", 0) == 16:
        return pa.array([_uuid(value) for value in column.to_pylist()], pa.string())
    return column.cast(pa.string())


def _uuid(value: bytes | UUID | None) -> str | None:
    if value is None:
        return None
    return str(UUID(bytes=value) if isinstance(value, bytes) else value)
