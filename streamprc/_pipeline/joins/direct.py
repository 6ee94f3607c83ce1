"""Joins that need no ids: rows that bring their own truth, and labels in the order of the log."""

import heapq
from collections.abc import Iterator
from dataclasses import replace
from itertools import count

import numpy as np
import pyarrow as pa

from streamprc._errors import InputError
from streamprc._logs.rows import Rows, as_mask
from streamprc._monitor.join.progress import Progress
from streamprc._monitor.join.stats import JoinStats
from streamprc._pipeline.joins.join import Event, Predicted, Settled
from streamprc._pipeline.joins.spool import Spool
from streamprc._pipeline.joins.tables import Column, Table, as_text

_LABEL_BYTES = 64 << 20
_LABELS = pa.schema({"truth": pa.string(), "feed": pa.int16()})


class OwnTruths:
    """With a wait, rows are held until the log is a wait past them, whatever their order."""

    def __init__(self, wait: int) -> None:
        self._wait, self._progress = wait, Progress(wait, {})
        self._blocks: list[tuple[int, int, Rows]] = []  # by the newest time of each
        self._order = count()

    @property
    def now(self) -> int:
        return self._progress.now

    @property
    def stats(self) -> JoinStats | None:
        return None

    def label(self, rows: Rows, feed: int, now: int) -> Iterator[Event]:
        raise TypeError("These rows have their own truths.")

    def predict(self, rows: Rows, now: int) -> Iterator[Event]:
        if not len(rows):
            return
        yield Predicted(rows)
        if self._wait:
            rows = replace(rows, time=rows.times_or(now))
            self._progress.see_many(rows.micros)
            self._progress.catch_up()
            yield from self._settle(rows)
            while self._blocks and self._blocks[0][0] <= self.now - self._wait:
                yield from self._settle(heapq.heappop(self._blocks)[2])

    def advance(self, now: int) -> Iterator[Event]:
        self._progress.advance(now)
        return iter(())

    def finish(self) -> Iterator[Event]:
        blocks, self._blocks = sorted(self._blocks, key=lambda block: block[1]), []
        for *_, rows in blocks:
            yield from self._settle(rows)

    def _settle(self, rows: Rows) -> Iterator[Event]:
        """Those whose wait is over. The rest are held."""
        is_over = rows.micros <= self.now - self._wait
        if len(rest := rows.take(~is_over) if is_over.any() else rows):
            heapq.heappush(self._blocks, (int(rest.micros.max()), next(self._order), rest))
        if is_over.any():
            yield Settled(rows.take(is_over) if len(rest) else rows)

    def close(self) -> None:
        self._blocks.clear()


class InOrder(OwnTruths):
    """The nth label is that of the nth row. Blank lines at the end of either file are no rows."""

    def __init__(self, wait: int) -> None:
        super().__init__(wait)
        self._spool = Spool[Table](_LABEL_BYTES)
        self._unread, self._next = self._spool.take(), _LABELS.empty_table()
        self._labels = self._rows = 0
        self._filled_labels = self._filled_rows = 0  # up to the last that is not blank
        self._stats = JoinStats()

    @property
    def stats(self) -> JoinStats:
        return replace(self._stats, ahead=self._progress.ahead)

    def label(self, rows: Rows, feed: int, now: int) -> Iterator[Event]:
        self._filled_labels = _filled(rows.truth, self._labels) or self._filled_labels
        self._labels += len(rows)
        table = pa.table([as_text(rows.truth), np.full(len(rows), feed, np.int16)], schema=_LABELS)
        self._spool.add(table, table.nbytes)
        return iter(())

    def paired(self, rows: Rows) -> Rows:
        """The log's next rows with their truths, as `predict` takes them."""
        labels = self._take(len(rows))
        truth = labels["truth"].combine_chunks().dictionary_encode()
        feed = np.where(as_mask(truth.is_valid()), labels["feed"].fill_null(-1).to_numpy(), -1)
        is_past = self._rows + np.arange(len(rows)) >= self._filled_labels
        self._filled_rows = _filled(rows.pred, self._rows) or self._filled_rows
        self._rows += len(rows)
        rows = replace(rows, truth=truth, feed=feed)
        return rows.take(~is_past | as_mask(rows.pred.is_valid())) if is_past.any() else rows

    def predict(self, rows: Rows, now: int) -> Iterator[Event]:
        self._stats.pending += rows.truth.null_count
        self._stats.matched += len(rows) - rows.truth.null_count
        return super().predict(rows, now)

    def _take(self, wanted: int) -> Table:
        """The next labels, with nulls once they have run out."""
        while len(self._next) < wanted:
            if (more := next(self._unread, None)) is None:
                more = pa.table([pa.nulls(wanted, x) for x in _LABELS.types], schema=_LABELS)
            self._next = pa.concat_tables([self._next, more])
        taken, self._next = self._next[:wanted], self._next[wanted:]
        return taken

    def _settle(self, rows: Rows) -> Iterator[Event]:
        for event in super()._settle(rows):
            assert isinstance(event, Settled)
            self._stats.pending -= event.rows.truth.null_count
            self._stats.expired += event.rows.truth.null_count
            yield event

    def finish(self) -> Iterator[Event]:
        if self._filled_rows > self._labels or self._filled_labels > self._rows:
            raise InputError(
                f"--in-order matches rows by position, but the log has {self._rows:,} and the "
                f"labels have {self._labels:,}. Check for a header or a blank line in only "
                "one of them, or join by --id."
            )
        return super().finish()

    def close(self) -> None:
        super().close()
        self._spool.close()


def _filled(column: Column, before: int) -> int:
    """How many rows there are up to the last of these that has a value; 0 if none has."""
    filled = np.flatnonzero(as_mask(column.is_valid()))
    return before + int(filled[-1]) + 1 if len(filled) else 0
