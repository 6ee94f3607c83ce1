"""Columns of any library as NumPy arrays, without importing that library.

`np.asarray` will not do: it turns Arrow's nulls into real labels, nullable integers into
floats and mixed lists into strings, and it drops masks.
"""

import sys
from collections.abc import Iterable, Mapping, Set
from datetime import date
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprc._errors import InputError, quote
from streamprc._input.foreign import is_bfloat16, is_instance, plain_tensor, unwrapped


def is_arrow(column: object) -> bool:
    return is_instance(column, "pyarrow", "Array", "ChunkedArray")


def is_polars(column: object) -> bool:
    return is_instance(column, "polars", "Series")


def is_pandas(column: object) -> bool:
    return is_instance(column, "pandas", "Series", "Index") or is_instance(
        column, "pandas.api.extensions", "ExtensionArray"
    )


def table_columns(table: object) -> tuple[list[Any], list[Any]] | None:
    """The names and columns of a data frame or a 2-D array; None for anything else."""
    table = unwrapped(table)
    if is_instance(table, "pandas", "DataFrame"):
        return list(table.columns), [column for _, column in table.items()]
    if is_instance(table, "polars", "DataFrame"):
        return table.columns, table.get_columns()
    if is_instance(table, "pyarrow", "Table", "RecordBatch"):
        return table.column_names, table.columns
    if hasattr(table, "__array__") and len(getattr(table, "shape", ())) == 2:
        matrix = table if is_instance(table, "numpy.ma", "MaskedArray") else np.asarray(table)
        return list(range(matrix.shape[1])), list(matrix.T)
    return None


def one_column(column: object) -> Any:
    """Unwrapped; and if its shape is (n, 1), that column."""
    if type(column) is list:
        return column
    shape: tuple[int, ...] = getattr(column := unwrapped(column), "shape", ())
    found = table_columns(column) if len(shape) == 2 and shape[1] == 1 else None
    return found[1][0] if found else column


def short_array(column: object, most: int) -> Any:
    """For the kernel: a short column as a typed array if it is one, and else as it was."""
    if (array := plain_tensor(column)) is not None:
        return array
    shape = getattr(column, "shape", None) or (most + 1,)
    array = typed_array(column) if shape[0] <= most else None
    if array is not None and array.dtype == np.float32 and is_bfloat16(column):
        return column  # As scores, they must be widened from their own precision.
    return column if array is None else array


def typed_array(column: object) -> NDArray[Any] | None:
    """The column as an array of numbers or datetimes, if it is one already and has no gaps."""
    array, column = None, one_column(column)
    if type(column) is np.ndarray:
        array = column
    elif is_arrow(column):
        types, kind = sys.modules["pyarrow"].types, column.type
        numeric = types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind)
        if not column.null_count and (numeric or types.is_timestamp(kind) or types.is_date(kind)):
            array = column.to_numpy(zero_copy_only=False)
    elif is_polars(column):
        kind = column.dtype
        plain = kind.is_float() or str(kind.base_type()) in _POLARS_PLAIN
        if plain and not column.null_count():
            array = column.to_numpy()
    elif is_pandas(column):
        array = _pandas_array(column)
    elif hasattr(column, "__array__") and not _has_masked(column):
        array = np.asarray(column)
    if array is None or array.ndim != 1 or array.dtype.kind not in "biufM":
        return None
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


_POLARS_PLAIN = {"Boolean", "Date", "Datetime"} | {
    f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)
}


def _pandas_array(column: Any) -> NDArray[Any] | None:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return np.asarray(column)
    if dtype.kind not in "biufM" or column.isna().any():
        return None
    # Asking for the zone-free dtype gives UTC instants, not an array of Timestamps.
    plain = dtype.base if hasattr(dtype, "tz") else getattr(dtype, "numpy_dtype", None)
    return np.asarray(column.to_numpy(dtype=plain))


def _has_masked(column: Any) -> bool:
    return is_instance(column, "numpy.ma", "MaskedArray") and bool(column.mask.any())


def python_values(column: object, name: str) -> list[Any]:
    """The column as a list, each value as it is and each gap a missing value."""
    if type(column := one_column(column)) is list:
        return column
    if is_arrow(column):
        values: list[Any] = column.to_pylist()
        if sys.modules["pyarrow"].types.is_map(column.type):  # Its rows come as lists of pairs.
            return [None if row is None else dict(row) for row in values]
        return values
    if is_polars(column):
        return list(column.to_list())
    if hasattr(column, "__array__"):
        array = column if is_pandas(column) else np.asanyarray(column)
        if array.ndim > 1:
            raise InputError(
                f"{name} has shape {array.shape}, but a column has one dimension. Pass one value "
                "a row: flatten it, as for the tokens of sentences, or take the argmax of class "
                "scores. Probabilities takes those as they are."
            )
        if array.ndim == 1:
            return list(array if array.dtype.kind in "mM" else array.tolist())
    elif isinstance(column, Iterable) and not isinstance(column, str | bytes | Mapping | Set):
        return list(column)
    raise InputError(
        f"{name} is {quote(column)}, not a column. Pass a list or an array with a value for "
        "each row, or use the method for a single row, such as update."
    )


def is_scalar(value: object) -> bool:
    return isinstance(value, Number | date | np.generic) or getattr(value, "ndim", None) == 0


def number_array(column: object, name: str) -> NDArray[Any]:
    """Weights, times or scores: a typed array where that loses nothing, else one of objects."""
    array = typed_array(column)
    if array is not None:
        return array
    values = python_values(column, name)
    kinds = set(map(type, values))
    if len(kinds) == 1 and issubclass(kinds.pop(), int | float | np.number):
        array = np.array(values)
        # Integers on both sides of 2**63 would have been rounded to floats.
        if (array.dtype.kind == "f") == isinstance(values[0], float | np.floating):
            return array
    return np.fromiter(values, object, len(values))


def require_length(rows: int, length: int, name: str) -> None:
    if length != rows:
        raise InputError(
            f"y_true has {rows:,} rows, but {name} has {length:,}. "
            "Pass columns of the same length: they are never broadcast or aligned."
        )


def changed_width(name: str, width: int, known: int) -> InputError:
    return InputError(
        f"{name} has {width:,} columns, but the rows before it have {known:,}. The width cannot "
        "change, since a column would stand for another class. If the classes do change, "
        "pass dicts."
    )
