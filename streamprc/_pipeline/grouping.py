"""A long block as its distinct rows, which are far quicker to count."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
import pyarrow as pa

from streamprc._logs.rows import Rows
from streamprc._windows.extent import Extent

_LEAST_REPEATS = 8
_CHUNK = 1 << 15  # stays in the CPU's cache


def grouped(rows: Rows, extent: Extent) -> tuple[Rows, Any]:
    """Each distinct set of labels and keys once for each pane, and how many rows had it.

    Where rows would repeat too little to gain by it, they are given back with None.
    """
    keys = getattr(rows.keys, "columns", None)
    columns = [rows.truth, rows.pred, rows.against]
    columns += [rows.keys] if keys is None else [_whole(key) for key in keys]
    present = [column for column in columns if column is not None]
    sizes = [len(column.dictionary) + bool(column.null_count) for column in present]
    oldest, newest = (rows.micros.min(), rows.micros.max()) if extent.step else (0, 0)
    step = extent.step or 1
    panes = int(newest // step - oldest // step) + 1
    if not 0 < (kinds := panes * prod(sizes)) * _LEAST_REPEATS <= min(len(rows), _CHUNK):
        return rows, None
    if panes == 1:
        joint = np.zeros(len(rows), np.min_scalar_type(kinds))
    elif extent.duration and (rows.micros[1:] < rows.micros[:-1]).any():
        return rows, None  # Their order decides which come too late for the window.
    else:
        joint = (rows.micros // step - oldest // step).astype(np.min_scalar_type(kinds))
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
    pane, *codes_used = np.unravel_index(used, [panes, *sizes])
    distinct = map(_coded_as, present, codes_used)
    truth, pred, against, *parts = (None if x is None else next(distinct) for x in columns)
    by = parts[0] if keys is None else pa.table(parts, names=rows.keys.column_names)
    found = Rows(used, truth, pred, keys=by, against=against)
    if extent.step:  # The last instant of each pane, up to the newest row's.
        ends = np.minimum((oldest // step + pane + 1) * step - 1, newest)
        found = replace(found, time=ends.view("M8[us]"))
    return found, np.take(counts, used)


def _whole(chunked: Any) -> Any:
    return chunked.chunk(0) if chunked.num_chunks == 1 else chunked.combine_chunks()


def _coded_as(column: Any, codes: Any) -> Any:
    indices = pa.array(codes, mask=codes == len(column.dictionary))
    return pa.DictionaryArray.from_arrays(indices, column.dictionary, safe=False)
