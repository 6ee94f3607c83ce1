"""What counts as a row's probabilities, as many rows of them, and as a one-hot truth."""

import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamprc._errors import InputError, quote
from streamprc._input import columns
from streamprc._input.foreign import is_instance, sole_value, unwrapped
from streamprc._input.labels import is_missing
from streamprc._input.scores import number

MAX_COLUMNS = 100_000

Floats = NDArray[np.floating[Any]]


class Scores(NamedTuple):
    """One row's. A single value without a name is the positive class's.

    Only a dict `is_partial`: it may leave classes out.
    """

    values: Floats
    names: Sequence[Any] | None = None
    is_partial: bool = False


class Matrix(NamedTuple):
    """Many rows', with a column for each class. `update_many` takes one as its `y_pred`."""

    values: Floats
    names: Sequence[Any] | None = None
    is_partial: bool = False


def read_row(value: Any, name: str) -> Scores:
    if isinstance(value, Scores):
        require_numbers(value.values, name, value.names)
        return value
    if isinstance(value, Mapping):
        keys = list(value)
        return Scores(_floats(list(value.values()), name, keys), keys, is_partial=True)
    if is_instance(value, "pandas", "Series") and len(value) > 1:
        keys = list(value.index)
        return Scores(_floats(list(value.to_numpy()), name, keys), keys)
    if isinstance(value, list | tuple):
        return Scores(_floats(_not_empty(value, name), name, range(len(value))))
    value = _dense(value)
    if (matrix := _table(value, name)) is not None:
        if len(matrix.values) != 1:
            raise InputError(
                f"{name} has {len(matrix.values):,} rows. Pass one row's probabilities, "
                "or use update_many."
            )
        row = Scores(matrix.values[0], matrix.names)
    elif np.ndim(value := unwrapped(value)) == 1:
        array = columns.typed_array(value)
        items = columns.python_values(value, name) if array is None else array
        row = Scores(_floats(_not_empty(items, name), name, range(len(items))))
    else:
        return Scores(_floats([sole_value(value)], name, None))
    require_numbers(row.values, name, row.names)
    return row


def read_rows(column: object, name: str) -> Matrix | list[Any]:
    """A matrix, which may hold NaNs; or, if they make none, the rows as they were given."""
    if (matrix := _table(column, name)) is not None:
        return matrix
    if (array := columns.typed_array(column)) is not None and array.dtype.kind != "M":
        return Matrix(_as_floats(array)[:, None])
    if (array := _arrow_lists(unwrapped(column))) is not None:
        return _checked(Matrix(_as_floats(array)), name)
    rows = columns.python_values(column, name)
    kinds = set(map(type, rows))
    if kinds == {dict} and rows[0] and len(set(map(tuple, rows))) == 1:
        values = list(chain.from_iterable(map(dict.values, rows)))
        if set(map(type, values)) <= {float, np.float64}:
            return _checked(Matrix(np.reshape(values, (len(rows), -1)), list(rows[0]), True), name)
    elif kinds in ({list}, {tuple}) and len(set(map(len, rows))) == 1:
        kinds = set(map(type, chain.from_iterable(rows)))
    elif kinds == {np.ndarray} and len({(row.shape, row.dtype) for row in rows}) == 1:
        kinds = {rows[0].dtype.type} if rows[0].ndim == 1 and len(rows[0]) else set()
    if kinds and (kinds <= {float, np.float64} or kinds == {np.float32}):
        return _checked(Matrix(np.array(rows).reshape(len(rows), -1)), name)
    return rows


def require_numbers(row: Floats, name: str, names: Sequence[object] | None) -> None:
    """Refuse a NaN."""
    if (missing := np.isnan(row)).any():
        at = int(missing.argmax())
        column = f"[{quote(names[at]) if names else at}]" * (len(row) > 1)
        number(row[at], name + column)


def one_hot_rows(column: object, name: str) -> Matrix | None:
    """The truths as a matrix, if they are one."""
    if isinstance(column, list | tuple) and not (column and _is_vector(column[0])):
        return None
    if isinstance(column, list | tuple) or _holds_vectors(column):
        found = read_rows(column, name)
        if not isinstance(found, Matrix):
            rows = [read_row(row, f"{name}[{i}]").values for i, row in enumerate(found)]
            for i, row in enumerate(rows):
                if len(row) != len(rows[0]):
                    raise columns.changed_width(f"{name}[{i}]", len(row), len(rows[0]))
            found = Matrix(np.array(rows))
        return found if found.values.shape[1] > 1 else None
    shape: tuple[int, ...] = getattr(column, "shape", ())
    return _table(column, name) if len(shape) == 2 and shape[1] > 1 else None


def one_hot_row(value: object, name: str) -> Scores | None:
    """The same for one truth."""
    return read_row(value, name) if _is_vector(value) else None


def hot_columns(values: Floats, name: str, *, is_one_row: bool = False) -> NDArray[np.intp]:
    """Where each row has its 1."""
    usable = (np.count_nonzero(values, axis=1) == 1) & (values.max(axis=1) == 1)
    if not usable.all():
        at = int(usable.argmin())
        raise InputError(
            f"{name if is_one_row else f'{name}[{at}]'} is {quote(values[at].tolist())}, but a "
            "one-hot truth has a single 1 among 0s. The truth comes first, and then the "
            "probabilities. For several labels in a row, use SetConfusion."
        )
    positions: NDArray[np.intp] = values.argmax(axis=1)
    return positions


def _is_vector(value: object) -> bool:
    if isinstance(value, list | tuple):
        return len(value) > 1
    return max(getattr(value, "shape", None) or (0,)) > 1


def _holds_vectors(column: Any) -> bool:
    """Going by the first row of a column of objects, or of lists."""
    shape = getattr(column, "shape", None)
    if columns.is_arrow(column):
        return len(column) > 0 and _is_vector(column[0].as_py())
    return shape is not None and len(shape) == 1 and shape[0] > 0 and _is_vector(next(iter(column)))


def _arrow_lists(column: Any) -> NDArray[Any] | None:
    """Lists of one length with no gaps, as Spark gives them, without making each a Python list."""
    if not columns.is_arrow(column) or not len(column) or column.null_count:
        return None
    types, compute = sys.modules["pyarrow"].types, import_module("pyarrow.compute")
    if not any(
        is_a(column.type) for is_a in (types.is_list, types.is_large_list, types.is_fixed_size_list)
    ):
        return None
    values = columns.typed_array(compute.list_flatten(column))
    if (
        values is None
        or values.dtype.kind == "M"
        or len(compute.list_value_length(column).unique()) > 1
    ):
        return None
    return values.reshape(len(column), len(values) // len(column))


def _dense(value: object) -> Any:
    """SciPy's sparse matrices, and Spark's vectors."""
    for method in "toarray", "toArray":
        if hasattr(type(value), method):
            return getattr(value, method)()
    return value


def _table(table: object, name: str) -> Matrix | None:
    if isinstance(table, Matrix):
        return _checked(table, name)
    table = unwrapped(_dense(table))
    if len(shape := getattr(table, "shape", ())) > 2:
        raise InputError(
            f"{name} has shape {tuple(shape)}, but it takes a row for each example and a column "
            "for each class. Move the classes to the last axis, and reshape to (-1, classes)."
        )
    if type(table) is np.ndarray and table.ndim == 2 and table.dtype.kind in "biuf":
        return _checked(Matrix(_as_floats(table)), name)
    if (found := columns.table_columns(table)) is None:
        return None
    names, parts = found
    arrays = [_column(part, name, key) for key, part in zip(names, parts, strict=True)]
    values = np.stack(_not_empty(arrays, name), axis=1)
    is_frame = hasattr(table, "columns") and len(names) > 1
    return _checked(Matrix(values, names if is_frame else None), name)


def _column(column: object, name: str, key: object) -> Floats:
    """A gap becomes NaN, since it is no fault in a row that is ignored."""
    array = columns.typed_array(column)
    if array is not None and array.dtype.kind != "M":
        return _as_floats(array)
    values = enumerate(columns.python_values(column, name))
    return np.array(
        [np.nan if is_missing(x) else number(x, f"{name}[{i}][{quote(key)}]") for i, x in values]
    )


def _checked(matrix: Matrix, name: str) -> Matrix:
    _not_empty(range(matrix.values.shape[1]), name)
    return matrix


def _not_empty(items: Any, name: str) -> Any:
    if not 0 < len(items) <= MAX_COLUMNS:
        raise InputError(
            f"{name} has {len(items):,} columns, but it needs one for each class, up to the "
            f"limit of {MAX_COLUMNS:,}."
        )
    return items


def _as_floats(array: NDArray[Any]) -> Floats:
    """A narrow float keeps its type, which says what a probability of 0 costs."""
    is_narrow = array.dtype in (np.float32, np.float16)
    return array if is_narrow else array.astype(np.float64, copy=False)


def _floats(values: Any, name: str, keys: Sequence[Any] | None) -> Floats:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return _as_floats(values)
    if len(values):
        _not_empty(values, name)
    if set(map(type, values)) != {float} or any(x != x for x in values):
        values = list(map(sole_value, values))
        names = [name] if keys is None else (f"{name}[{quote(key)}]" for key in keys)
        plain = list(map(number, values, names))
        if set(map(type, values)) not in ({np.float32}, {np.float16}):
            values = plain
    return np.array(values)
