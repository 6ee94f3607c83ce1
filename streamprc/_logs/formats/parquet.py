"""A Parquet file as fields. Its rows are numbered from 1."""

import base64
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any, TypeAlias

import numpy as np
import pyarrow as pa

from streamprc._errors import InputError
from streamprc._logs.formats.tables import FieldPath, WantedColumns
from streamprc._logs.layout import Layout
from streamprc._logs.rows import Fields

MAGIC = b"PAR1\x15"
_BATCH_ROWS = 1 << 20

ParquetFile: TypeAlias = Any


def read_parquet(stream: IO[bytes], layout: Layout) -> Iterator[Fields]:
    try:
        file = open_parquet(stream)
        wanted, row = WantedColumns(file.schema_arrow, layout), 1
        time = wanted.paths.get(layout.time or "")
        has_lost_zone = time is not None and _has_lost_zone(file, time)
        coded = _coded(file.schema_arrow, wanted)
        file = open_parquet(stream, metadata=file.metadata, read_dictionary=coded)
        size = min(_BATCH_ROWS, wanted.rows_in_a_batch)
        for batch in file.iter_batches(size, columns=sorted(set(map(str, wanted.paths.values())))):
            for column in batch.columns:
                _validate(column)
            fields = wanted.fields(batch, np.arange(row, row + len(batch)))
            yield _in_utc(fields, layout.time or "") if has_lost_zone else fields
            row += len(batch)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(f"this Parquet file cannot be read: {str(error).strip()}") from None


def open_parquet(stream: IO[bytes], buffer_size: int = 1 << 20, **how: Any) -> ParquetFile:
    import pyarrow.parquet  # It is slow to import.

    return pyarrow.parquet.ParquetFile(stream, buffer_size=buffer_size, pre_buffer=False, **how)


def _validate(column: pa.Array) -> None:
    """Arrow's own check of a dictionary's indices takes a tenth of the time to read them."""
    if pa.types.is_dictionary(column.type) and len(column) and not column.null_count:
        indices = column.indices.to_numpy()
        if indices.view(f"u{indices.itemsize}").max() < len(column.dictionary):
            column = column.dictionary
    column.validate(full=True)


def _coded(schema: pa.Schema, wanted: WantedColumns) -> list[str]:
    """Text that repeats is stored as a dictionary, and is best left so."""
    paths = (path for name, path in wanted.paths.items() if name in wanted.layout.coded)
    names = (path.keys[0] for path in paths if not path.rest)
    return [name for name in names if pa.types.is_string(schema.field(name).type)]


def _has_lost_zone(file: ParquetFile, path: FieldPath) -> bool:
    """Arrow shows INT96 without a zone. It is UTC, unless Arrow wrote it from times with none."""
    if not any(x.path == str(path) and x.physical_type == "INT96" for x in file.schema):
        return False
    if (stored := (file.metadata.metadata or {}).get(b"ARROW:schema")) is None:
        return True
    kind = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored)))
    for key in path.keys:
        kind = kind.field(key).type
    return getattr(kind, "tz", None) is not None


def _in_utc(fields: Fields, name: str) -> Fields:
    column = fields.columns[name]
    if not pa.types.is_timestamp(column.type):  # It is a segment too, and so has become text.
        column = column.cast(pa.timestamp("ns"))
        return replace(fields, columns={**fields.columns, name: _utc(column).cast(pa.string())})
    return replace(fields, columns={**fields.columns, name: _utc(column)})


def _utc(column: pa.Array) -> pa.Array:
    return column.cast(pa.timestamp(column.type.unit, "UTC"))
