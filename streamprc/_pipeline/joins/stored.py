"""The join of `watch`: it applies the rules to the ids of each batch, before and after it.

Settled predictions are remembered with their labels. That is how a redelivered prediction, a
late label and an export that is read again are each known for what they are.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprc._kernel.entries import FOREVER, NEVER
from streamprc._logs.rows import Rows, as_mask
from streamprc._monitor.join.database import Database
from streamprc._monitor.join.progress import Progress
from streamprc._monitor.join.stats import JoinStats, change_between
from streamprc._pipeline.joins import rules
from streamprc._pipeline.joins.blocks import Blocks
from streamprc._pipeline.joins.ids import ID_FIELDS, grouped, id_columns
from streamprc._pipeline.joins.join import Corrected, Event, Paired, Predicted, Settled
from streamprc._pipeline.joins.rules import JoinRules
from streamprc._pipeline.joins.store import CHUNK_ROWS, Store, by_chunk, in_groups
from streamprc._pipeline.joins.tables import (
    Integers,
    Table,
    as_columns,
    as_rows,
    as_text,
    concatenated,
    integers,
    taken,
    with_column,
)

MOST_EARLY_LABELS = 5_000_000  # ids
MOST_REMEMBERED = 5_000_000  # settled predictions
_SURPLUS = 1.01  # They are forgotten many at a time.

# The numbers of the blocks.
_DUE, _PREDICTIONS, _LABELS = 0, 1 << 57, 2 << 57
_PREDICTION = pa.schema(ID_FIELDS | {"time": pa.int64(), "closed": pa.int64()})
_LABEL = pa.schema(
    ID_FIELDS
    | {"truth": pa.string(), "feed": pa.int16(), "seen": pa.int64(), "arrival": pa.int64()}
)
_REMEMBERED_COLUMNS = *ID_FIELDS, "segment", "time", "closed", "number"


class MonitorJoin:
    """Predictions settle only in `finish` and `advance`, so a round may come in any order."""

    def __init__(
        self, join_rules: JoinRules, database: Database, blocks: Blocks, facts: dict[str, Any]
    ) -> None:
        self._rules, self._wait = join_rules, join_rules.wait
        self._database, self._blocks = database, blocks
        self._stats = JoinStats(**facts.get("stats", {}))
        self._progress = Progress(self._wait, facts)
        timed = _LABEL.append(pa.field("time", pa.int64()))
        label = timed if join_rules.has_label_times else _LABEL
        self._predictions = Store(blocks, _PREDICTIONS, _PREDICTION, facts.get("predictions", {}))
        self._labels = Store(blocks, _LABELS, label, facts.get("labels", {}))
        # The oldest time in each chunk that has predictions which have not settled.
        pairs = np.frombuffer(b"".join(blocks.read([_DUE])), "<i8").reshape(-1, 2)
        self._due: dict[int, int] = dict(pairs.tolist())
        self._first_due = min(self._due.values(), default=FOREVER)
        self._remembered: int = facts.get("remembered", 0)
        self._forgotten_until: int = facts.get("forgotten_until", NEVER)
        self._first_early_chunk: int = facts.get("first_early_chunk", 0)

    @property
    def now(self) -> int:
        return self._progress.now

    @property
    def stats(self) -> JoinStats:
        return replace(self._stats, ahead=self._progress.ahead)

    def predict(self, rows: Rows, now: int) -> Iterator[Event]:
        self._blocks.require_usable()
        if not len(rows):
            return
        rows = replace(rows, time=rows.times_or(max(now, self.now)), truth=None, feed=None)
        self._progress.see_many(rows.micros)
        new = _prediction_table(rows)
        held, labels = self._predictions.find(new), self._labels.find(new)
        known = len(held)
        predictions, labels = grouped(concatenated([held, new]), labels)
        counts = rules.first_deliveries(predictions)
        repeats = len(counts) - int(counts.sum())
        # It may have been counted and forgotten, so counting it could double it.
        is_too_old = counts[known:] & (rows.micros <= self._forgotten_until)
        counts[known:] &= ~is_too_old
        too_old = int(is_too_old.sum())
        self._stats += JoinStats(
            expired=too_old, too_old=too_old, duplicates=repeats, repeated=repeats
        )
        if not counts.all():
            predictions, rows = predictions.filter(counts), rows.take(counts[known:])
            new = new.filter(counts[known:])
        if not len(rows):
            return
        self._stats += change_between(
            rules.fate_of_labels(predictions[:known], labels, self._wait),
            rules.fate_of_labels(predictions, labels, self._wait),
        )
        rows = _with_truths(rows, labels, rules.standing(predictions[known:], labels, self._wait))
        self._stats.matched += len(rows) - rows.truth.null_count
        self._stats.pending += rows.truth.null_count
        # These truths hold until another label comes. In a backlog, none does before they settle.
        new = with_column(with_column(new, "truth", as_text(rows.truth)), "feed", rows.feed)
        self._hold(with_column(new, "as_of", np.full(len(new), self._labels.next_number)))
        yield Predicted(rows)

    def _hold(self, predictions: Table) -> None:
        for chunk, some in by_chunk(self._predictions.add(predictions)):
            if (oldest := _oldest_waiting(some)) < self._due.get(chunk, FOREVER):
                self._due[chunk] = oldest
                self._first_due = min(self._first_due, oldest)

    def label(self, rows: Rows, feed: int, now: int) -> Iterator[Event]:
        self._blocks.require_usable()
        if not len(rows := rows.labelled()):
            return
        new = self._label_table(rows, feed, self.now if self._rules.has_times else now)
        held = self._labels.find(new)
        known = len(held)
        predictions, labels = grouped(self._predictions.find(new), concatenated([held, new]))
        if not (is_news := rules.news(labels, known)[known:]).any():
            return
        if not is_news.all():
            labels = labels.filter(np.append(np.ones(known, bool), is_news))
        arrival = self._labels.next_number + np.arange(len(labels) - known)
        labels = with_column(labels, "arrival", np.append(integers(held, "arrival"), arrival))
        self._labels.add(labels[known:].drop_columns("group"))
        self._stats += change_between(
            rules.fate_of_labels(predictions, labels[:known], self._wait),
            rules.fate_of_labels(predictions, labels, self._wait),
        )
        before = rules.standing(predictions, labels[:known], self._wait)
        after = rules.standing(predictions, labels, self._wait)
        if len(paired := np.flatnonzero((before < 0) & (after >= 0))):
            self._stats.matched += len(paired)
            self._stats.pending -= len(paired)
            yield Paired(_with_truths(as_rows(predictions.take(paired)), labels, after[paired]))
        changed = np.flatnonzero((before >= 0) & (before != after))
        if len(changed := changed[rules.differ(labels, before[changed], after[changed])]):
            rows = as_rows(predictions.take(changed))
            yield Corrected(*(_with_truths(rows, labels, x[changed]) for x in (before, after)))

    def _label_table(self, rows: Rows, feed: int, seen: int) -> Table:
        columns = {
            **id_columns(rows),
            "truth": as_text(rows.truth),
            "feed": np.full(len(rows), feed, np.int16),
            "seen": np.full(len(rows), seen, np.int64),
            "arrival": self._labels.next_number + np.arange(len(rows)),
        }
        return pa.table(columns | ({"time": rows.micros} if self._rules.has_label_times else {}))

    def advance(self, now: int) -> Iterator[Event]:
        self._progress.advance(now)
        return self._settle()

    def finish(self) -> Iterator[Event]:
        self._progress.catch_up()
        yield from self._settle()
        self._forget_predictions()
        self._forget_early_labels()
        self._move_stragglers()

    def _move_stragglers(self) -> None:
        while predictions := self._predictions.take_stragglers():
            emptied = np.unique(integers(predictions, "number") // CHUNK_ROWS).tolist()
            for chunk in emptied:
                self._due.pop(chunk, None)
            self._rewrite(self._predictions.read(emptied))
            self._hold(predictions)
        while labels := self._labels.take_stragglers():
            self._labels.add(labels)

    def _settle(self) -> Iterator[Event]:
        self._blocks.require_usable()
        cutoff = self.now - self._wait
        if not self._wait or cutoff < self._first_due:
            return
        for chunks in in_groups(sorted(x for x, due in self._due.items() if due <= cutoff)):
            table = self._predictions.read(chunks)
            closed = integers(table, "closed")
            is_over = (closed == FOREVER) & (integers(table, "time") <= cutoff)
            rows = self._with_standing_truths(table.filter(is_over))
            closed = np.where(is_over, self._labels.next_number, closed)
            self._rewrite(with_column(table, "closed", closed))
            self._remembered += len(rows)
            self._stats.pending -= rows.truth.null_count
            self._stats.expired += rows.truth.null_count
            yield Settled(rows)
        self._first_due = min(self._due.values(), default=FOREVER)

    def _with_standing_truths(self, predictions: Table) -> Rows:
        if (integers(predictions, "as_of") == self._labels.next_number).all():
            return as_rows(predictions)
        predictions, labels = grouped(predictions, self._labels.find(predictions))
        label = rules.standing(predictions, labels, self._wait)
        return _with_truths(as_rows(predictions), labels, label)

    def _rewrite(self, predictions: Table) -> None:
        """Whole chunks. One that has settled keeps only what the rules need."""
        for chunk, some in by_chunk(predictions):
            if (oldest := _oldest_waiting(some)) < FOREVER:
                self._due[chunk] = oldest
            else:
                self._due.pop(chunk, None)
                some = some.select([x for x in _REMEMBERED_COLUMNS if x in some.column_names])
            self._predictions.write(chunk, some)

    def _forget_predictions(self) -> None:
        """The oldest that have settled, with their labels, down to the limit."""
        if self._remembered <= MOST_REMEMBERED * _SURPLUS:
            return
        for chunks in in_groups([x for x in self._predictions.chunks if x not in self._due]):
            table = self._predictions.read(chunks)[: self._remembered - MOST_REMEMBERED]
            self._predictions.remove(integers(table, "number"))
            self._remove_labels_alone(table)
            self._forgotten_until = int(integers(table, "time").max(initial=self._forgotten_until))
            self._remembered -= len(table)
            if self._remembered == MOST_REMEMBERED:
                return

    def _forget_early_labels(self) -> None:
        """The oldest that wait for a prediction, down to the limit."""
        self._first_early_chunk = max(self._first_early_chunk, self._labels.first_chunk)
        while self._stats.unclaimed > MOST_EARLY_LABELS:
            ids = self._remove_labels_alone(self._labels.read([self._first_early_chunk]))
            self._stats += JoinStats(unclaimed=-ids, orphaned=ids)
            if (self._first_early_chunk + 1) * CHUNK_ROWS > self._labels.next_number:
                return
            self._first_early_chunk += 1

    def _remove_labels_alone(self, some: Table) -> int:
        """Those of these ids that have no prediction. Gives the number of such ids."""
        predictions, labels = grouped(self._predictions.find(some), self._labels.find(some))
        groups = integers(labels, "group")
        is_alone = ~np.isin(groups, integers(predictions, "group"))
        is_alone &= as_mask(pc.is_in(labels["id"], some["id"].combine_chunks()))
        self._labels.remove(integers(labels, "number")[is_alone])
        return len(np.unique(groups[is_alone]))

    def waiting(self) -> Iterator[Rows]:
        for chunks in in_groups(sorted(self._due)):
            table = self._predictions.read(chunks)
            rows = self._with_standing_truths(table.filter(integers(table, "closed") == FOREVER))
            if rows.truth.null_count:
                yield rows.take(rows.feed < 0)

    def adopt(self, predictions: Rows | None, labels: Rows | None) -> None:
        """Hold rows of an older file, which its stats and counts include already."""
        if predictions:
            table = _prediction_table(predictions)
            self._hold(with_column(table, "as_of", np.full(len(table), -1)))
        if labels:
            self._labels.add(self._label_table(labels, 0, self.now))

    def rewind(self, now: int, step: int = 1) -> None:
        by, edge = (self.now // step - now // step) * step, (now // step + 1) * step
        for chunks in in_groups(sorted(self._due)):
            table = self._predictions.read(chunks)
            times = integers(table, "time")
            moved = np.minimum(times - (times >= edge) * by, now)
            self._rewrite(with_column(table, "time", moved))
        self._first_due = min(self._due.values(), default=FOREVER)
        self._forgotten_until = min(self._forgotten_until, now - self._wait)
        self._progress.rewind(now)

    def start_over(self) -> None:
        table = self._predictions.read(self._predictions.chunks)
        predictions, labels = grouped(table, self._labels.find(table))
        stats = self._stats + change_between(
            rules.fate_of_labels(predictions, labels, self._wait),
            rules.fate_of_labels(predictions[:0], labels, self._wait),
        )
        self._stats = JoinStats(unclaimed=stats.unclaimed, orphaned=stats.orphaned)
        self._predictions.remove(integers(table, "number"))
        self._due, self._first_due, self._remembered = {}, FOREVER, 0
        self._progress = Progress(self._wait, {})

    def commit(self, note: object) -> None:
        self._blocks.write(_DUE, np.array(list(self._due.items()), "<i8").tobytes())
        self._blocks.commit(
            {
                "note": json.dumps(note),
                "stats": asdict(self.stats),
                **self._progress.facts(),
                "predictions": self._predictions.facts(),
                "labels": self._labels.facts(),
                "remembered": self._remembered,
                "forgotten_until": self._forgotten_until,
                "first_early_chunk": self._first_early_chunk,
            }
        )

    def close(self) -> None:
        self._database.close()


def _prediction_table(rows: Rows) -> Table:
    columns = as_columns(replace(rows, ids=None)) | id_columns(rows)
    columns["closed"] = np.full(len(rows), FOREVER, np.int64)
    if rows.keys is not None:
        columns["segment"] = as_text(rows.keys)
    return pa.table(columns)


def _oldest_waiting(predictions: Table) -> int:
    is_waiting = integers(predictions, "closed") == FOREVER
    return int(integers(predictions, "time").min(initial=FOREVER, where=is_waiting))


def _with_truths(rows: Rows, labels: Table, label: Integers) -> Rows:
    """`label` has the index of each row's label, or -1."""
    found = taken(labels.select(["truth", "feed"]), label)
    truth = found["truth"].combine_chunks().dictionary_encode()
    return replace(rows, truth=truth, feed=found["feed"].fill_null(-1).to_numpy())
