"""Knowing the rows of an object again, after it has been written anew."""

import zlib
from bisect import bisect_right
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprc._logs.rows import Fields


class RowDigest:
    """It depends on the values alone, and not on how they are packed or cut into batches."""

    def __init__(self) -> None:
        self._sums: dict[str, tuple[int, int]] = {}

    def add(self, fields: Fields) -> None:
        for name, column in fields.columns.items():
            while pa.types.is_nested(column.type):
                column = pc.list_flatten(column)
            if not len(texts := column.cast(pa.large_string()).fill_null("")):
                continue
            _, offsets, data = texts.buffers()
            ends = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
            of_lengths, of_text = self._sums.get(name, (0, 0))
            self._sums[name] = (
                zlib.crc32(np.diff(ends).astype("<i4").tobytes(), of_lengths),
                zlib.crc32(memoryview(data or b"")[ends[0] : ends[-1]], of_text),
            )

    @property
    def value(self) -> int:
        return zlib.crc32(repr(sorted(self._sums.items())).encode())


def last_line(fields: Fields) -> int:
    bad = [bad.line for bad in fields.bad[-1:]]
    return int(max([0, *fields.lines[-1:], *bad, *fields.others[-1:]]))


def lines_between(fields: Fields, after: int, last: int) -> Fields:
    rows = slice(*(bisect_right(fields.lines, line) for line in (after, last)))
    return replace(
        fields,
        columns={name: column[rows] for name, column in fields.columns.items()},
        lines=fields.lines[rows],
        bad=[bad for bad in fields.bad if after < bad.line <= last],
        absent={name: mask[rows] for name, mask in fields.absent.items()},
        others=[line for line in fields.others if after < line <= last],
    )
