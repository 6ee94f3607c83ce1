"""Finding the rows that have the same id. A hash narrows the search, and the text decides."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamprc._logs.rows import Rows
from streamprc._pipeline.joins.tables import Column, Integers, Table, as_text, with_column

Hashes = NDArray[np.uint64]

ID_FIELDS = {"id": pa.string(), "hash": pa.uint64()}

_ROWS_IN_CACHE = 1 << 14
_LOW_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def id_columns(rows: Rows) -> dict[str, Column]:
    texts = as_text(rows.ids)
    starts = range(0, len(texts), _ROWS_IN_CACHE)
    pieces = [_hash(texts[start : start + _ROWS_IN_CACHE]) for start in starts]
    return {"id": texts, "hash": np.concatenate(pieces)}


def hashes(table: Table) -> Hashes:
    values: Hashes = table["hash"].to_numpy()
    return values


def _hash(texts: Column) -> Hashes:
    """Of each text, eight bytes at a time. This is part of the format of a monitor's file."""
    _, offset_buffer, data = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32)[texts.offset :][: len(texts) + 1]
    padded = b"".join([memoryview(data)[offsets[0] : offsets[-1]], bytes(8)])
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    starts, left = (offsets[:-1] - offsets[0]).astype(np.intp), np.diff(offsets).astype(np.intp)
    result = np.empty(len(texts), np.uint64)
    rows, mixed = np.arange(len(texts)), left.astype(np.uint64)
    while len(rows):
        shortest, word = left.min(), words[starts]
        mixed ^= word if shortest >= 8 else word & _LOW_BYTES[np.minimum(left, 8)]
        mixed *= _MULTIPLIER
        mixed ^= mixed >> np.uint64(32)
        if shortest <= 8:
            result[rows], goes_on = mixed, np.flatnonzero(left > 8)
            rows, mixed = rows[goes_on], mixed[goes_on]
            starts, left = starts[goes_on], left[goes_on]
        starts += 8
        left -= 8
    return result * _MULTIPLIER


def grouped(predictions: Table, labels: Table) -> tuple[Table, Table]:
    """Give both a column `group`: a small number that is the same where the id is."""
    both = pa.concat_tables([table.select(list(ID_FIELDS)) for table in (predictions, labels)])
    groups = _first_with_like_hash(hashes(both))
    is_further = groups != np.arange(len(groups))
    if len(further := np.flatnonzero(is_further)):
        # Most often the first rows are all among the predictions, so the labels need no copy.
        earlier = both["id"][: groups[further].max() + 1].take(groups[further])
        is_same = pc.equal(both["id"].filter(is_further), earlier).to_numpy()
        if len(others := further[~is_same]):
            texts = pa.array([both["id"][row] for row in others.tolist()])
            groups[others] = others[pc.index_in(texts, texts).to_numpy()]
    return (
        with_column(predictions, "group", groups[: len(predictions)]),
        with_column(labels, "group", groups[len(predictions) :]),
    )


def _first_with_like_hash(values: Hashes) -> Integers:
    """Each row's index takes the place of its hash's last bits, since sorting beats argsort."""
    index_bits = np.uint64((1 << len(values).bit_length()) - 1)
    keys = values & ~index_bits
    keys |= np.arange(len(values), dtype=np.uint64)
    keys.sort()
    further = np.flatnonzero(keys[1:] ^ keys[:-1] <= index_bits) + 1
    keys &= index_bits
    follows_first = np.diff(further, prepend=-1) > 1
    first = np.maximum.accumulate((further - 1) * follows_first)
    rows, groups = keys.view(np.int64), np.arange(len(values))
    groups[rows[further]] = rows[first]
    return groups
