"""NumPy's .npz as fields. Each array is a column, and a matrix is a column of lists."""

from collections.abc import Iterator
from tokenize import TokenError
from typing import Any
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamprc._errors import InputError, quote
from streamprc._logs.formats.tables import WantedColumns
from streamprc._logs.layout import Layout
from streamprc._logs.limits import MAX_NPZ
from streamprc._logs.rows import Fields

_COARSE_UNITS = "Y", "M", "W", "h", "m"  # of time, which Arrow lacks


def read_npz(archive: ZipFile, layout: Layout) -> Iterator[Fields]:
    present = [name.removesuffix(".npy") for name in archive.namelist()]
    resolved = layout.resolved(present)
    locations = resolved.locate(present)
    if missing := resolved.required - locations.keys():
        raise InputError(layout.lacking(present, missing))
    names = list(dict.fromkeys(present[location.column] for location in locations.values()))
    if sum(archive.getinfo(f"{name}.npy").file_size for name in names) > MAX_NPZ:
        raise InputError(
            f"these arrays inflate past the limit of {MAX_NPZ >> 30} GiB. Save them as Parquet, "
            "or in several files."
        )
    arrays = {name: _load(archive, name) for name in names}
    if len(lengths := {len(array) for array in arrays.values()}) > 1:
        listed = ", ".join(f"{quote(name)} has {len(array):,}" for name, array in arrays.items())
        raise InputError(f"the arrays must have as many rows as each other, but {listed}.")
    try:
        wanted = WantedColumns(_batch(arrays, slice(1)).schema, layout)
        for start in range(0, lengths.pop(), wanted.rows_in_a_batch):
            batch = _batch(arrays, slice(start, start + wanted.rows_in_a_batch))
            # A matrix has a column for each class far more often than it is a stack of batches.
            yield wanted.fields(batch, np.arange(len(batch)) + start + 1, batches=False)
    except pa.ArrowException as error:
        raise InputError(f"these arrays cannot be read: {str(error).strip()}") from None


def _load(archive: ZipFile, name: str) -> NDArray[Any]:
    try:
        with archive.open(f"{name}.npy") as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
    except (ValueError, MemoryError, OverflowError, TokenError) as error:
        if "allow_pickle" in str(error):
            raise InputError(
                f"{quote(name)} holds Python objects, and loading those could run any code. "
                "Save it with astype(str), or as numbers."
            ) from None
        raise InputError(f"the array {quote(name)} cannot be read: {error}") from None
    if array.ndim not in (1, 2) or not array.itemsize or 0 in array.shape[1:]:
        raise InputError(
            f"{quote(name)} has the shape {array.shape}. A column has one value for each row, or "
            "one list."
        )
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return array.ravel() if array.shape[1:] == (1,) else array


def _batch(arrays: dict[str, NDArray[Any]], rows: slice) -> pa.RecordBatch:
    return pa.RecordBatch.from_pydict({name: _column(x[rows]) for name, x in arrays.items()})


def _column(array: NDArray[Any]) -> pa.Array:
    flat = array.astype(np.float32).ravel() if array.dtype == np.float16 else array.ravel()
    if array.dtype.kind == "M" and np.datetime_data(array.dtype)[0] in _COARSE_UNITS:
        flat = flat.astype("M8[s]")
    values = pa.array(flat.tolist(), pa.string()) if flat.dtype.kind == "U" else pa.array(flat)
    return values if array.ndim == 1 else pa.FixedSizeListArray.from_arrays(values, array.shape[1])
