"""The join of `report`: it reads everything, applies the rules once, and then replays the log.

What does not fit in memory is split by the hash of its id, and joined a part at a time.
Without --labels the log is its own labels, so a row may get its truth from a later repeat.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from streamprc._errors import InputError, quote
from streamprc._logs.rows import COLUMNS, Origin, Rows
from streamprc._monitor.join.progress import Progress
from streamprc._monitor.join.stats import JoinStats
from streamprc._pipeline.joins import rules
from streamprc._pipeline.joins.ids import ID_FIELDS, grouped, hashes, id_columns
from streamprc._pipeline.joins.join import Event, Predicted, Settled
from streamprc._pipeline.joins.rules import JoinRules
from streamprc._pipeline.joins.spool import Spool
from streamprc._pipeline.joins.tables import Integers, Table, as_text, integers, taken

SPOOL_BYTES = 128 << 20  # that each of the log, its ids and the labels may take in memory
IDS_IN_MEMORY = 1 << 22  # of predictions and labels together, that are joined in one part
PART_BYTES = 32 << 20
ROWS_IN_ORDER = 1 << 20  # how many outcomes are put back in the log's order at a time

_PREDICTION = pa.schema(ID_FIELDS | {"number": pa.int64(), "time": pa.int64()})
_LABEL = pa.schema(ID_FIELDS | {"truth": pa.string(), "feed": pa.int16()})
_OUTCOME = pa.schema({"truth": pa.string(), "feed": pa.int16(), "number": pa.int64()})


class BulkJoin:
    def __init__(self, join_rules: JoinRules) -> None:
        self._rules, self._progress = join_rules, Progress(join_rules.wait, {})
        self._stats = JoinStats()
        self._log = Spool[Rows](SPOOL_BYTES)
        self._predictions, self._labels = Spool[Table](SPOOL_BYTES), Spool[Table](SPOOL_BYTES)
        self._outcomes = Spool[Table](SPOOL_BYTES // 2)
        self._origins: list[Origin] = []  # of each block of labels
        self._rows = self._ids = self._bytes = 0

    @property
    def now(self) -> int:
        return self._progress.now

    @property
    def stats(self) -> JoinStats:
        return replace(self._stats, ahead=self._progress.ahead)

    def label(self, rows: Rows, feed: int, now: int) -> Iterator[Event]:
        if len(rows := rows.labelled()):
            columns = {
                **id_columns(rows),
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
            columns = id_columns(rows) | {"number": self._rows + np.arange(len(rows))}
            if rows.time is not None:
                columns["time"] = rows.micros
                self._progress.see_many(rows.micros)
            if rows.keys is not None:
                columns["segment"] = as_text(rows.keys)
            self._put_aside(pa.table(columns), self._predictions)
            self._log.add(rows, sum(getattr(getattr(rows, x), "nbytes", 0) for x in COLUMNS))
            self._rows += len(rows)
        return iter(()) if self._rules.has_labels else self.label(rows, 0, now)

    def _put_aside(self, table: Table, spool: Spool[Table]) -> None:
        spool.add(table, table.nbytes)
        self._ids += len(table)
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
        sides = self._predictions, self._labels
        fits = self._ids <= IDS_IN_MEMORY and not any(side.has_spilled for side in sides)
        count = 1 if fits else self._bytes // PART_BYTES + 1
        limit = SPOOL_BYTES if fits else PART_BYTES
        spools = [_split_by_id(side, count) for side in sides] if count > 1 else sides
        try:
            for part in range(count):
                yield (
                    _read_part(spools[0].take(part), _PREDICTION, limit, self._first_deliveries),
                    _read_part(spools[1].take(part), _LABEL, limit, _news),
                )
        finally:
            for spool in *spools, *sides:
                spool.close()

    def _join(self, predictions: Table, labels: Table) -> tuple[int, int, str] | None:
        """Put aside what becomes of each prediction. Gives the first contradiction, if any."""
        predictions, labels = grouped(predictions, labels)
        if not self._rules.has_label_times and (pair := rules.contradiction(labels)):
            return self._refusal(*labels.take(list(pair)).to_pylist())
        predictions, labels = self._first_deliveries(predictions), _news(labels)
        self._stats += rules.fate_of_labels(predictions, labels, self._rules.wait)
        label = rules.standing(predictions, labels, self._rules.wait)
        outcomes = taken(labels.select(["truth", "feed"]), label)
        outcomes = outcomes.append_column("number", predictions["number"])
        parts = integers(outcomes, "number") // ROWS_IN_ORDER
        _add_in_parts(self._outcomes, outcomes.combine_chunks(), np.arange(len(parts)), parts)
        return None

    def _first_deliveries(self, predictions: Table) -> Table:
        is_first = rules.first_deliveries(predictions)
        repeats = len(is_first) - int(is_first.sum())
        self._stats += JoinStats(duplicates=repeats, repeated=repeats)
        return predictions.filter(is_first) if repeats else predictions

    def _refusal(self, earlier: dict[str, Any], later: dict[str, Any]) -> tuple[int, int, str]:
        origin, first_origin = self._origins[later["block"]], self._origins[earlier["block"]]
        where = "above" if origin == first_origin else f"in {first_origin.at(earlier['line'])}"
        also = "" if self._rules.has_labels else "the log as --labels too, with "
        message = (
            f"{origin.at(later['line'])}: the id {quote(later['id'])} has the truth "
            f"{quote(later['truth'])} here, but {quote(earlier['truth'])} {where}. "
            "If it takes several columns to tell rows apart, pass --id for each. If one label "
            f"corrects the other, remove the old one, or pass {also}--label-time to let the later "
            "stand."
        )
        return later["block"], later["line"], message

    def _replay(self) -> Iterator[Event]:
        first, wait, outcomes = 0, self._rules.wait, _Outcomes(self._outcomes)
        for rows in self._log.take():
            found = outcomes.before(first + len(rows))
            counted, first = integers(found, "number") - first, first + len(rows)
            if not len(found):
                continue
            rows = replace(
                rows.take(counted) if len(found) < len(rows) else rows,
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


class _Outcomes:
    """The truth and feed of each prediction that counts, read in the order of their numbers."""

    def __init__(self, spool: Spool[Table]) -> None:
        self._spool, self._parts_read = spool, 0
        self._ready = _OUTCOME.empty_table()
        self._numbers = np.zeros(0, np.int64)

    def before(self, end: int) -> Table:
        """Those not yet read whose numbers are under `end`."""
        while self._parts_read * ROWS_IN_ORDER < end:
            pieces = list(self._spool.take(self._parts_read))
            self._ready = pa.concat_tables([self._ready, *pieces])
            if len(pieces) > 1:  # Each is in order already.
                order = np.argsort(integers(self._ready, "number"), kind="stable")
                self._ready = self._ready.take(order)
            self._numbers = integers(self._ready, "number")
            self._parts_read += 1
        rows = int(np.searchsorted(self._numbers, end))
        found, self._ready = self._ready[:rows], self._ready[rows:]
        self._numbers = self._numbers[rows:]
        return found


def _news(labels: Table) -> Table:
    is_news = rules.news(labels)
    return labels if is_news.all() else labels.filter(is_news)


def _read_part(
    pieces: Iterable[Table],
    schema: pa.Schema,
    limit: int,
    without_repeats: Callable[[Table], Table],
) -> Table:
    """An id that repeats without end would make its part outgrow memory, so repeats go early."""
    tables, size = [], 0
    for piece in pieces:
        tables.append(piece)
        if (size := size + piece.nbytes) > limit:
            table, _ = grouped(pa.concat_tables(tables), schema.empty_table())
            tables = [without_repeats(table).drop_columns("group")]
            size = tables[0].nbytes
            limit = max(limit, 2 * size)
    return pa.concat_tables(tables) if tables else schema.empty_table()


def _split_by_id(whole: Spool[Table], count: int) -> Spool[Table]:
    parts = Spool[Table](0)
    for table in _gathered(whole.take()):
        # The first bits of the hash are left to tell apart the ids within a part.
        part = (hashes(table).astype(np.uint32) >> 8) % count
        order = np.argsort(part.astype(np.min_scalar_type(count)), kind="stable")
        _add_in_parts(parts, table, order, part[order].astype(np.int64))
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


def _add_in_parts(spool: Spool[Table], table: Table, order: Integers, parts: Integers) -> None:
    """`parts` rise, and are those of the table's rows in this order."""
    starts = np.flatnonzero(np.diff(parts, prepend=-1))
    for start, indices in zip(starts, np.split(order, starts[1:]), strict=False):
        piece = table.take(indices)  # A slice would be pickled with all that it was cut from.
        spool.add(piece, piece.nbytes, int(parts[start]))
