"""A followed file that is not made of lines, such as Parquet. It is read once it is whole."""

from bisect import bisect_right
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace

import numpy as np

from streamprc._errors import InputError
from streamprc._logs.files import Log
from streamprc._logs.values.columns import Values
from streamprc._sources.batches import batch_of
from streamprc._sources.folders import shown
from streamprc._sources.follow.blocks import Consumed
from streamprc._sources.follow.cursor import Cursor, Silence
from streamprc._sources.source import Batch

MOST_ROWS = 20_000  # in a batch, since a look at the monitor waits for the one in hand


class WholeReader:
    """It goes on after the rows that the cursor has taken."""

    def __init__(
        self, values: Values, cursor: Cursor, address: str, lost: Callable[[str], None]
    ) -> None:
        self._values, self._cursor, self._address, self._lost = values, cursor, address, lost
        self._batches: Generator[Batch, None, None] | None = None
        self._rest: Batch | None = None

    def read(self, until: int) -> Consumed | None:
        """It stops at the first row whose time is past `until`."""
        cursor = self._cursor
        if cursor.ended or not (cursor.offset or cursor.silence):
            return None
        try:
            self._batches = self._batches or self._read_all()
            self._rest = self._rest or next(self._batches, None)
        except InputError as error:
            self.close()
            if cursor.offset or cursor.silence is Silence.IDLE:
                cursor.finish()
                self._lost(f"{error} Its rows are not counted.")
            return None  # Otherwise it may be half written.
        except BaseException:
            self.close()
            raise
        if self._rest is None:
            self.close()
            cursor.finish()
            return None
        rows, next_time = self._rest.rows, None
        count = min(len(rows), MOST_ROWS)
        if rows.time is not None and (early := rows.micros[:count] > until).any():
            count = int(early.argmax())
            next_time = int(rows.micros[count])
        last = _last_line(self._rest)
        if count < len(rows):
            last = int(rows.lines[count]) - (next_time is not None)
        batch, self._rest = _split(self._rest, last)
        cursor.take_rows(max(last, cursor.record["lines"]))
        return Consumed(b"", batch, next_time)

    def _read_all(self) -> Generator[Batch, None, None]:
        cursor = self._cursor
        with cursor.open_again() as stream:
            log = Log(stream, shown(cursor.name), self._values, stops=False)
            with closing(log.fields()) as blocks:
                for fields in blocks:
                    if not cursor.offset:
                        cursor.mark_end()
                    rows, bad = self._values.read(fields)
                    rows = replace(rows, origin=log.origin)
                    batch = batch_of(self._address, self._values.layout, fields, rows, list(bad))
                    if rest := _split(batch, cursor.record["lines"])[1]:
                        yield rest

    def close(self) -> None:
        """Let go of the file and its rows. Another `read` takes them up again."""
        if self._batches:
            self._batches.close()
        self._batches = self._rest = None


def _last_line(batch: Batch) -> int:
    return int(max([0, *batch.rows.lines[-1:], *(bad.line for bad in batch.bad[-1:])]))


def _split(batch: Batch, line: int) -> tuple[Batch, Batch | None]:
    """What it holds up to a line, and after it."""
    if line >= _last_line(batch):
        return batch, None
    rows = int(np.searchsorted(batch.rows.lines, line, "right"))
    bad = bisect_right(batch.bad, line, key=lambda bad: bad.line)
    keyless = bisect_right(batch.keyless, line)
    first = replace(
        batch,
        rows=batch.rows.take(slice(rows)),
        bad=batch.bad[:bad],
        keyless=batch.keyless[:keyless],
        other_lines=0,
    )
    rest = replace(
        batch,
        rows=batch.rows.take(slice(rows, None)),
        bad=batch.bad[bad:],
        keyless=batch.keyless[keyless:],
    )
    return first, rest
