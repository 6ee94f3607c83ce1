"""Counting all the rows of a block that can be counted."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprc._counts.codecs.sets import SetCodec
from streamprc._counts.core import Core
from streamprc._counts.labels import MAX_CLASSES
from streamprc._errors import InputError
from streamprc._logs.rows import BadLine, Rows, as_mask

_CROWDED = (
    f"its label would pass the limit of {MAX_CLASSES:,} classes. "
    "Check that --truth and --pred name labels, not ids."
)


def sift(rows: Rows, count: Callable[[Rows], None], target: Core) -> Iterator[BadLine]:
    """Give `count` all the rows that it will take, and yield the others."""
    with suppress(InputError):
        return count(rows)
    known = pa.array(list(map(str, target.classes())), pa.string())
    columns = rows.truth, rows.pred, rows.against
    labels = [column.cast(pa.string()) for column in columns if column is not None]
    is_of_sets = isinstance(target.settings.codec, SetCodec)
    if (
        not is_of_sets
        and pc.count_distinct(pa.chunked_array([known, *labels])).as_py() > MAX_CLASSES
    ):
        # Halving would ask about each of these rows in turn, and there may be no end to them.
        new = np.logical_or.reduce(
            [as_mask(x.is_valid()) & ~as_mask(pc.is_in(x, known)) for x in labels]
        )
        yield from (BadLine(line, _CROWDED) for line in rows.lines[new].tolist())
        rows = rows.take(~new)
    yield from _halve(rows, count)


def _halve(rows: Rows, count: Callable[[Rows], None]) -> Iterator[BadLine]:
    try:
        count(rows)
    except InputError as error:
        if len(rows) <= 1:
            yield from (BadLine(line, str(error)) for line in rows.lines.tolist())
            return
        for half in slice(len(rows) // 2), slice(len(rows) // 2, None):
            yield from _halve(rows.take(half), count)
