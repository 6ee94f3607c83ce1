"""Finding the rows that have the same id. A hash narrows the search, and the text decides."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamprc._logs.rows import Rows, as_mask
from streamprc._pipeline.joins.tables import Column, Integers, Table, as_text, with_column

Hashes = NDArray[np.uint64]

ID_FIELDS = {"id": pa.string(), "hash": pa.uint64()}

_ROWS_IN_CACHE = 1 << 14
_ROWS_FOR_A_THREAD = 1 << 17
_MOST_THREADS = 8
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
    ids, groups = both["id"], _first_with_like_hash(both["hash"])
    if len(others := _unlike_their_first(ids, groups)):
        texts = pa.array([ids[row].as_py() for row in others.tolist()])
        groups[others] = others[pc.index_in(texts, texts).to_numpy()]
    return (
        with_column(predictions, "group", groups[: len(predictions)]),
        with_column(labels, "group", groups[len(predictions) :]),
    )


def _first_with_like_hash(values: Column) -> Integers:
    """Each row's index replaces the last bits of its hash, since sorting beats argsort."""
    groups, index_bits = np.arange(len(values)), np.uint64((1 << len(values).bit_length()) - 1)
    keys = np.concatenate([np.zeros(0, np.uint64), *(chunk.to_numpy() for chunk in values.chunks)])
    keys &= ~index_bits
    keys |= groups.view(np.uint64)
    keys.sort()
    for start in range(0, len(keys), _ROWS_IN_CACHE):
        some = keys[max(start - 1, 0) : start + _ROWS_IN_CACHE]
        rows = (some & index_bits).view(np.int64)
        further = np.flatnonzero(some[1:] ^ some[:-1] <= index_bits) + 1
        follows_first = np.diff(further, prepend=-1) > 1
        first = rows[np.maximum.accumulate((further - 1) * follows_first)]
        if start and len(further):  # Its first row may be in the middle of a group.
            first[first == rows[0]] = groups[rows[0]]
        groups[rows[further]] = first
    return groups


def _unlike_their_first(ids: Column, groups: Integers) -> Integers:
    """The rows that share only a hash with the first of their group."""

    def among(start: int) -> Integers:
        firsts = groups[start : start + _ROWS_FOR_A_THREAD]
        is_further = firsts != np.arange(start, start + len(firsts))
        texts = whole[start : start + len(firsts)].filter(is_further)
        differs = as_mask(pc.not_equal(texts, whole.take(firsts[is_further])))
        return start + np.flatnonzero(is_further)[differs]

    whole = ids.combine_chunks()
    if len(ids) <= _ROWS_FOR_A_THREAD:
        return among(0)
    with ThreadPoolExecutor(min(pa.cpu_count(), _MOST_THREADS)) as pool:
        return np.concatenate(list(pool.map(among, range(0, len(ids), _ROWS_FOR_A_THREAD))))
