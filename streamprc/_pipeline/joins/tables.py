"""Rows as Arrow tables, the form in which a join holds them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamprc._logs.rows import COLUMNS, Rows

Table: TypeAlias = pa.Table
Column: TypeAlias = Any  # of Arrow or NumPy, as in `Rows`
Integers = NDArray[np.int64]


def integers(table: Table, name: str) -> Integers:
    values: Integers = table[name].to_numpy()
    return values


def with_column(table: Table, name: str, values: Column) -> Table:
    if name in table.column_names:
        return table.set_column(table.column_names.index(name), name, [values])
    return table.append_column(name, [values])


def concatenated(tables: Sequence[Table]) -> Table:
    """A column that some of them lack is null there."""
    return pa.concat_tables(tables, promote_options="default")


def as_columns(rows: Rows) -> dict[str, Column]:
    """Each column that the rows have, as an array that can be stored in slices."""
    columns = {name: getattr(rows, name) for name in COLUMNS}
    return {name: _as_array(column) for name, column in columns.items() if column is not None}


def _as_array(column: Column) -> Column:
    if isinstance(column, pa.Table):
        return pa.StructArray.from_arrays(list(map(_as_array, column.columns)), column.column_names)
    if isinstance(column, pa.ChunkedArray):
        return _as_array(column.combine_chunks())
    if not isinstance(column, np.ndarray):
        return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    if column.ndim == 2:
        offsets = np.arange(len(column) + 1, dtype=np.int32) * column.shape[1]
        return pa.ListArray.from_arrays(offsets, _as_array(column.ravel()))
    if column.dtype.kind == "M":
        return pa.array(column.view(np.int64))
    return pa.array(column.astype(np.float64, copy=False) if column.dtype.kind == "f" else column)


def as_rows(table: Table) -> Rows:
    """The reverse of `as_columns`. The ids are those of the column `id`."""
    names = [name for name in COLUMNS if name in table.column_names]
    columns = {name: _from_array(table[name].combine_chunks()) for name in names}
    columns["time"] = columns["time"].view("M8[us]")
    return Rows(**columns, ids=table["id"].combine_chunks())


def _from_array(array: Column) -> Column:
    if pa.types.is_struct(array.type):
        parts = [x.dictionary_encode() if _is_text(x) else x for x in array.flatten()]
        return pa.table(parts, names=[field.name for field in array.type])
    if _is_text(array):
        return array.dictionary_encode()
    if pa.types.is_list(array.type):  # Rows from before a class was first seen are shorter.
        lengths = pc.list_value_length(array).fill_null(0).to_numpy()
        matrix = np.zeros((len(array), lengths.max(initial=0)))
        matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = array.flatten().to_numpy()
        return matrix
    return array.to_numpy(zero_copy_only=False)


def _is_text(array: Column) -> bool:
    return bool(pa.types.is_string(array.type) or pa.types.is_large_string(array.type))


def as_text(column: Column) -> Column:
    """An array, or a table of several, as texts that are equal only where the rows are."""
    if not isinstance(column, pa.Table):
        return _as_array(column).cast(pa.string())
    parts = []
    for text in map(as_text, column.columns):
        parts += [pc.binary_length(text).cast(pa.string()), text]
    return pc.binary_join_element_wise(*parts, ":", null_handling="replace")


def taken(table: Table, indices: Integers) -> Table:
    """An index of -1 gives a row of nulls."""
    return table.take(pa.array(indices, mask=indices < 0))
