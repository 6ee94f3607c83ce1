"""A column of labels as small integer codes, so that each distinct value is checked once."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamprc._input import columns
from streamprc._input.labels import optional_label

# Integers below this are their own codes.
_SMALL = 1024


class Coded(NamedTuple):
    """Row `i` holds `values[codes[i]]`. A value may be listed twice, or used by no row."""

    name: str
    codes: NDArray[np.integer[Any]]
    values: list[Any]

    def first_rows(self) -> dict[int, int]:
        """For each code in use, the first row that holds it, in the order of those rows."""
        first = np.full(len(self.values), len(self.codes))
        np.minimum.at(first, self.codes, np.arange(len(self.codes)))
        order = np.argsort(first)[: np.count_nonzero(first < len(self.codes))]
        return dict(zip(order.tolist(), first[order].tolist(), strict=True))


def encode(column: object, name: str) -> Coded:
    """Code a column with its own library's encoder, which is far faster than any other."""
    array = columns.typed_array(column := columns.one_column(column))
    if array is not None and array.dtype.kind != "M":
        return _encode_numbers(array, name)
    if columns.is_arrow(column) and not sys.modules["pyarrow"].types.is_nested(column.type):
        return _encode_arrow(column, name)
    if columns.is_polars(column):
        return _encode_polars(column, name)
    if columns.is_pandas(column) and _is_typed_extension(column.dtype):
        codes, distinct = column.factorize()
        return Coded(name, codes + 1, [None, *distinct.tolist()])
    return encode_objects(columns.python_values(column, name), name)


def _is_typed_extension(dtype: Any) -> bool:
    # On Python strings, pandas' encoder stops reading at a NUL.
    is_text = getattr(dtype, "storage", None) == "pyarrow" and dtype.kind in "OU"
    return dtype.name == "category" or (
        (not isinstance(dtype, np.dtype) and (dtype.kind in "biuf" or is_text))
        and "list" not in dtype.name
    )


def encode_integers(array: NDArray[Any], name: str) -> Coded:
    bound = int(np.bitwise_or.reduce(array))
    if 0 <= bound < _SMALL:
        return Coded(name, array, list(range(bound + 1)))
    low, high = int(array.min()), int(array.max())
    if high - low > 4 * len(array):
        distinct, codes = np.unique(array, return_inverse=True)
        return Coded(name, codes, distinct.tolist())
    wide = array if array.dtype.itemsize == 8 else array.astype(np.int64)
    shifted = (wide - wide.dtype.type(low)).astype(np.intp, copy=False)
    used = np.zeros(high - low + 1, bool)
    used[shifted] = True
    values = [low + offset for offset in np.flatnonzero(used).tolist()]
    return Coded(name, (np.cumsum(used) - 1)[shifted], values)


def _encode_numbers(array: NDArray[Any], name: str) -> Coded:
    if array.dtype.kind == "b":
        return Coded(name, array.astype(np.uint8), [0, 1])
    if array.dtype.kind != "f":
        return encode_integers(array, name)
    missing = np.isnan(array)
    usable = missing | ((array == np.floor(array)) & np.isfinite(array))
    if not usable.all():
        index = int(usable.argmin())
        optional_label(array[index], f"{name}[{index}]")
    filled = np.where(missing, 0, array)
    if float(np.abs(filled).max(initial=0)) >= 2.0**63:
        return encode_objects(array.tolist(), name)
    return _with_gaps(encode_integers(filled.astype(np.int64), name), missing, float("nan"))


def _with_gaps(coded: Coded, missing: NDArray[np.bool_], gap: object = None) -> Coded:
    if not missing.any():
        return coded
    codes = coded.codes.astype(np.int64)
    codes[missing] = len(coded.values)
    return Coded(coded.name, codes, [*coded.values, gap])


def _encode_arrow(column: Any, name: str) -> Coded:
    if column.null_count == len(column):
        return Coded(name, np.zeros(len(column), np.uint8), [None])
    column = column.dictionary_encode()
    values: list[Any] = []
    pieces, dictionary, start = [], None, 0
    for chunk in getattr(column, "chunks", [column]):
        if dictionary is None or not chunk.dictionary.equals(dictionary):
            dictionary, start = chunk.dictionary, len(values)
            values += dictionary.to_pylist() + [None] * bool(column.null_count)
        indices = chunk.indices
        if indices.null_count or start:
            indices = indices.cast("int64").fill_null(len(dictionary))
        pieces.append(indices.to_numpy() + start if start else indices.to_numpy())
    codes = pieces[0] if len(pieces) == 1 else np.concatenate(pieces, dtype=np.int64)
    return Coded(name, codes, values)


def _encode_polars(column: Any, name: str) -> Coded:
    polars = sys.modules["polars"]
    if column.dtype == polars.String:
        column = column.cast(polars.Categorical)
    missing = column.is_null().to_numpy() if column.null_count() else np.zeros(0, bool)
    if column.dtype in (polars.Categorical, polars.Enum):
        distinct = column.unique().drop_nulls()
        text = dict(zip(distinct.to_physical().to_list(), distinct.to_list(), strict=True))
        coded = encode_integers(column.to_physical().fill_null(0).to_numpy(), name)
        filler = next(iter(text.values()), None)
        coded = coded._replace(values=[text.get(code, filler) for code in coded.values])
        return _with_gaps(coded, missing)
    kind = column.dtype
    if kind.is_integer() or kind.is_float() or kind == polars.Boolean:
        array = columns.typed_array(column.fill_null(strategy="zero"))
        if array is not None:
            return _with_gaps(_encode_numbers(array, name), missing)
    return encode_objects(column.to_list(), name)


class _Codes(dict[Any, int]):
    def __missing__(self, value: object) -> int:
        code = self[value] = len(self)
        return code


def encode_objects(values: list[Any], name: str) -> Coded:
    codes = _Codes()
    try:
        array = np.fromiter(map(codes.__getitem__, values), np.int64, len(values))
    except TypeError:  # Something unhashable: leave each value to be judged on its own.
        return Coded(name, np.arange(len(values)), values)
    return Coded(name, array, list(codes))
