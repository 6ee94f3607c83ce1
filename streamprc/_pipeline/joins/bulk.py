"""The join of `report`: it reads everything, applies the rules once, and then replays the log.

What does not fit in memory is split by the hash of its id, and joined a part at a time.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from streamprc._errors import InputError, quote
from streamprc._logs.rows import COLUMNS, Origin, Rows
from streamprc._monitor import JoinStats
from streamprc._monitor.join.progress import Progress
from streamprc._pipeline.joins import rules
from streamprc._pipeline.joins.join import Event, Predicted, Settled
from streamprc._pipeline.joins.rules import JoinRules
from streamprc._pipeline.joins.spool import Spool
from streamprc._pipeline.joins.tables import Integers, Table, as_text, hashes, integers

SPOOL_BYTES = 64 << 20  # for each of the spools
PART_BYTES = 32 << 20
ROWS_IN_ORDER = 1 << 20  # how many outcomes are put back in the log's order at a time


class BulkJoin:
    def __init__(self, join_rules: JoinRules) -> None:
        self._rules, self._progress = join_rules, Progress(join_rules.wait)
        self._stats = JoinStats()
        self._log = Spool[Rows](SPOOL_BYTES)
        self._predictions, self._labels, self._outcomes = (
            Spool[Table](SPOOL_BYTES) for _ in range(3)
        )
        self._origins: list[Origin] = []  # of each block of labels
        self._rows = self._bytes = 0

    @property
    def now(self) -> int:
        return self._progress.now

    @property
    def stats(self) -> JoinStats:
        return replace(self._stats, ahead=self._progress.ahead)

    def label(self, rows: Rows, feed: int, now: int) -> Iterator[Event]:
        if len(rows := rows.labelled()):
            columns = {
                "id": as_text(rows.ids),
                "truth": as_text(rows.truth),
                "feed": np.full(len(rows), feed, np.int16),
            }
            if self._rules.has_label_times:
                columns["time"] = rows.micros
            else:  # A contradiction is refused, with its line.
                columns["line"] = rows.lines
                columns["block"] = np.full(len(rows), len(self._origins), np.int32)
                self._origins.append(rows.origin)
            self._put_aside(pa.table(columns), self._labels)
        return iter(())

    def predict(self, rows: Rows, now: int) -> Iterator[Event]:
        if len(rows):
            columns = {"id": as_text(rows.ids), "number": self._rows + np.arange(len(rows))}
            if rows.time is not None:
                columns["time"] = rows.micros
            if rows.keys is not None:
                columns["segment"] = as_text(rows.keys)
            self._put_aside(pa.table(columns), self._predictions)
            self._log.add(rows, sum(getattr(getattr(rows, x), "nbytes", 0) for x in COLUMNS))
            self._rows += len(rows)
        return iter(())

    def _put_aside(self, table: Table, spool: Spool[Table]) -> None:
        spool.add(table, table.nbytes)
        self._bytes += table.nbytes

    def advance(self, now: int) -> Iterator[Event]:
        self._progress.advance(now)
        return iter(())

    def finish(self) -> Iterator[Event]:
        contradictions = [self._join(*part) for part in self._parts()]
        if any(contradictions):
            raise InputError(min(filter(None, contradictions))[2])
        self._progress.catch_up()
        yield from self._replay()

    def _parts(self) -> Iterator[tuple[Table, Table]]:
        """Predictions and labels. All those of one id are in one part."""
        count = self._bytes // PART_BYTES + 1
        sides = self._predictions, self._labels
        spools = [_split_by_id(side, count) for side in sides] if count > 1 else sides
        try:
            for part in range(count):
                predictions, labels = (list(spool.take(part)) for spool in spools)
                yield (
                    pa.concat_tables(predictions or [_NO_PREDICTIONS]),
                    pa.concat_tables(labels or [_NO_LABELS]),
                )
        finally:
            for spool in *spools, *sides:
                spool.close()

    def _join(self, predictions: Table, labels: Table) -> tuple[int, int, str] | None:
        """Put aside what becomes of each prediction. Gives the first contradiction, if any."""
        predictions, labels = rules.grouped(predictions, labels)
        if not self._rules.has_label_times and (pair := rules.contradiction(labels)):
            return self._refusal(*labels.take(list(pair)).to_pylist())
        if not (is_news := rules.news(labels)).all():
            labels = labels.filter(is_news)
        if not (is_first := rules.first_deliveries(predictions)).all():
            predictions = predictions.filter(is_first)
            repeats = len(is_first) - len(predictions)
            self._stats += JoinStats(duplicates=repeats, repeated=repeats)
        if "time" in predictions.column_names:
            self._progress.see(integers(predictions, "time"))
        self._stats += rules.fate_of_labels(predictions, labels, self._rules.wait)
        label = rules.standing(predictions, labels, self._rules.wait)
        outcomes = labels.select(["truth", "feed"]).take(pa.array(label, mask=label < 0))
        outcomes = outcomes.append_column("number", predictions["number"])
        _add_in_parts(self._outcomes, outcomes, integers(outcomes, "number") // ROWS_IN_ORDER)
        return None

    def _refusal(self, earlier: dict[str, Any], later: dict[str, Any]) -> tuple[int, int, str]:
        origin, first_origin = self._origins[later["block"]], self._origins[earlier["block"]]
        where = "above" if origin == first_origin else f"in {first_origin.at(earlier['line'])}"
        message = (
            f"{origin.at(later['line'])}: the id {quote(later['id'])} has the truth "
            f"{quote(later['truth'])} here, but {quote(earlier['truth'])} {where}. Keep one of "
            "them, or pass --label-time to let the later stand."
        )
        return later["block"], later["line"], message

    def _replay(self) -> Iterator[Event]:
        first, wait = 0, self._rules.wait
        outcomes = _Outcomes(self._outcomes)
        for rows in self._log.take():
            found = outcomes.of(first, first + len(rows))
            is_counted, first = integers(found, "number") - first, first + len(rows)
            if not len(found):
                continue
            rows = replace(
                rows.take(is_counted) if len(found) < len(rows) else rows,
                truth=found["truth"].combine_chunks().dictionary_encode(),
                feed=found["feed"].fill_null(-1).to_numpy(),
            )
            self._stats.matched += len(rows) - rows.truth.null_count
            self._stats.pending += rows.truth.null_count
            yield Predicted(rows)
            if wait and (is_over := rows.micros <= self.now - wait).any():
                rows = rows if is_over.all() else rows.take(is_over)
                self._stats.pending -= rows.truth.null_count
                self._stats.expired += rows.truth.null_count
                yield Settled(rows)

    def close(self) -> None:
        for spool in self._log, self._predictions, self._labels, self._outcomes:
            spool.close()


_NO_PREDICTIONS = pa.schema(
    {"id": pa.string(), "number": pa.int64(), "time": pa.int64()}
).empty_table()
_NO_LABELS = pa.schema({"id": pa.string(), "truth": pa.string(), "feed": pa.int16()}).empty_table()


class _Outcomes:
    """The truth and feed of each prediction that counts, read in the order of their numbers."""

    def __init__(self, spool: Spool[Table]) -> None:
        self._spool, self._parts_read = spool, 0
        self._ready = pa.schema(
            {"truth": pa.string(), "feed": pa.int16(), "number": pa.int64()}
        ).empty_table()
        self._numbers = np.zeros(0, np.int64)

    def of(self, first: int, end: int) -> Table:
        while self._parts_read * ROWS_IN_ORDER < end:
            table = pa.concat_tables([self._ready, *self._spool.take(self._parts_read)])
            order = np.argsort(integers(table, "number"), kind="stable")
            self._ready = table.take(order)
            self._numbers = integers(self._ready, "number")
            self._parts_read += 1
        rows = int(np.searchsorted(self._numbers, end))
        found, self._ready = self._ready[:rows], self._ready[rows:]
        self._numbers = self._numbers[rows:]
        return found


def _split_by_id(whole: Spool[Table], count: int) -> Spool[Table]:
    parts = Spool[Table](SPOOL_BYTES)
    for table in _gathered(whole.take()):
        high_bits = np.concatenate([hashes(ids) for ids in table["id"].chunks]) >> np.uint64(32)
        part = ((high_bits * np.uint64(count)) >> np.uint64(32)).astype(np.min_scalar_type(count))
        order = np.argsort(part, kind="stable")
        _add_in_parts(parts, table, part[order], order)
    whole.close()
    return parts


def _gathered(tables: Iterable[Table]) -> Iterator[Table]:
    """Fewer and larger tables, so that each has a fair number of rows for each part."""
    gathered, size = [], 0
    for table in tables:
        gathered.append(table)
        if (size := size + table.nbytes) >= PART_BYTES:
            yield pa.concat_tables(gathered).combine_chunks()
            gathered, size = [], 0
    if gathered:
        yield pa.concat_tables(gathered).combine_chunks()


def _add_in_parts(
    spool: Spool[Table], table: Table, parts: Integers, order: Integers | None = None
) -> None:
    """`parts` rise, and are those of the table's rows in this order."""
    order = np.arange(len(table)) if order is None else order
    starts = np.flatnonzero(np.diff(parts.astype(np.int64), prepend=-1))
    for start, indices in zip(starts, np.split(order, starts[1:]), strict=False):
        piece = table.take(indices)  # A slice would be pickled with all that it was cut from.
        spool.add(piece, piece.nbytes, int(parts[start]))
