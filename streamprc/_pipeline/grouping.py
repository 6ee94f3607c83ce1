"""A long block as its distinct rows, which are far quicker to count."""

from math import prod
from typing import Any

import numpy as np
import pyarrow as pa

from streamprc._logs.rows import Rows

_LEAST_REPEATS = 8
_CHUNK = 1 << 15  # stays in the CPU's cache


def grouped(rows: Rows) -> tuple[Rows, Any]:
    """Each distinct set of labels and keys once, in no order, and how many rows had it.

    Where rows would repeat too little to gain by it, they are given back with None.
    """
    keys = getattr(rows.keys, "columns", None)
    columns = [rows.truth, rows.pred, rows.against]
    columns += [rows.keys] if keys is None else [_whole(key) for key in keys]
    present = [column for column in columns if column is not None]
    sizes = [len(column.dictionary) + bool(column.null_count) for column in present]
    if not 0 < (kinds := prod(sizes)) * _LEAST_REPEATS <= min(len(rows), _CHUNK):
        return rows, None
    joint = np.zeros(len(rows), np.min_scalar_type(kinds))
    for column, size in zip(present, sizes, strict=True):
        if size > 1 or column.null_count:
            codes = column.indices
            codes = codes.cast(pa.int32()).fill_null(size - 1) if codes.null_count else codes
            joint *= size
            joint += codes.to_numpy().astype(joint.dtype)
    counts = sum(
        np.bincount(joint[start : start + _CHUNK], minlength=kinds)
        for start in range(0, len(joint), _CHUNK)
    )
    used = np.flatnonzero(counts)
    distinct = map(_coded_as, present, np.unravel_index(used, sizes))
    truth, pred, against, *parts = (None if x is None else next(distinct) for x in columns)
    by = parts[0] if keys is None else pa.table(parts, names=rows.keys.column_names)
    return Rows(used, truth, pred, keys=by, against=against), np.take(counts, used)


def _whole(chunked: Any) -> Any:
    return chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()


def _coded_as(column: Any, codes: Any) -> Any:
    indices = pa.array(codes, mask=codes == len(column.dictionary))
    return pa.DictionaryArray.from_arrays(indices, column.dictionary, safe=False)
