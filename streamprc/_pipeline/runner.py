"""Takes batches from the sources, through the join, to the scoreboard."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from streamprc._kernel.entries import NEVER
from streamprc._logs.rows import Rows
from streamprc._logs.values.memory import Memory
from streamprc._logs.values.notes import reading_notes
from streamprc._pipeline.joins.direct import InOrder
from streamprc._pipeline.joins.join import Event, Join, StoredJoin
from streamprc._pipeline.joins.opening import JoinRules
from streamprc._pipeline.label_typing import typed_snapshot
from streamprc._pipeline.planning import feed_names
from streamprc._pipeline.scoreboard import Scoreboard
from streamprc._pipeline.strays import Strays
from streamprc._sources.opening import title
from streamprc._sources.source import Batch, Source
from streamprc._spec import Spec
from streamprc._summary.health import Progress
from streamprc._summary.snapshot import Snapshot
from streamprc._summary.wording import counted


def join_rules(spec: Spec) -> JoinRules:
    return JoinRules(
        wait=spec.wait_micros,
        has_labels=bool(spec.labels),
        has_ids=bool(spec.id),
        in_order=spec.in_order,
        has_times=bool(spec.time),
        has_label_times=bool(spec.label_time),
    )


def notes_on_reading(memory: Memory, progress: Mapping[str, Progress]) -> Iterator[str]:
    yield from reading_notes(memory, sum(x.other_lines for x in progress.values()))
    if "labels" in progress and (blank := progress["labels"].unlabelled_rows):
        yield f"{counted(blank, 'row')} of the labels had no truth."


class Runner:
    """One thread gives it steps, and any may take a snapshot.

    `sources` has the "log", and the "labels" if they come apart. `on_batch` sees each batch
    before it is counted, and decides what a bad line does. `on_event` sees what the join tells.
    """

    def __init__(
        self,
        spec: Spec,
        sources: dict[str, Source],
        join: Join,
        scoreboard: Scoreboard,
        on_batch: Callable[[str, Batch], None],
        on_event: Callable[[Event], None] = lambda event: None,
    ) -> None:
        self.spec, self.sources, self.join, self.scoreboard = spec, sources, join, scoreboard
        self._on_batch, self._on_event = on_batch, on_event
        self.lock, self.strays = threading.Lock(), Strays(spec, {})
        self._past_until = NEVER  # the newest time of the rows after --until

    def scan(self) -> None:
        """Labels are scanned last and read first, so no row expires while its label lies unread."""
        for source in self.sources.values():
            source.scan()

    def step(self, now: int) -> bool:
        """Count the next batch. False if there is none until the next scan."""
        for name, source in reversed(self.sources.items()):
            if batch := source.read():
                self._on_batch(name, batch)
                if len(batch.rows):
                    with self.lock:
                        self._count(self._events(name, batch, now), now)
                return True
        return False

    def _events(self, name: str, batch: Batch, now: int) -> Iterable[Event]:
        rows = batch.rows
        if name == "labels":
            yield from self.join.label(rows, self.spec.labels.index(batch.address), now)
            return
        if isinstance(self.join, InOrder):  # Rows that are left out have their labels too.
            rows = self.join.paired(rows)
        if first_rows := self.strays.rows_to_recount(rows):
            self.strays = Strays(self.spec, {})
            self.scoreboard.start_over()
            if isinstance(self.join, StoredJoin):
                self.join.start_over()
        for some in *first_rows, rows:
            yield from self._predict(self.strays.admit(some), now)

    def _predict(self, blocks: list[Rows], now: int) -> Iterable[Event]:
        for rows in filter(len, blocks):
            if len(wanted := self.scoreboard.within_period(rows)):
                yield from self.join.predict(wanted, now)
            if self.spec.until and (newest := int(rows.micros.max())) >= self.spec.period[1]:
                self._past_until = max(self._past_until, newest)

    def finish(self, now: int) -> None:
        """All that the last scan saw has been counted."""
        with self.lock:
            self._count(self._predict(self.strays.finish(), now), now)
            if self._past_until != NEVER:  # Those rows still show that a wait is over.
                self._count(self.join.advance(self._past_until), now)
            self._count(self.join.finish(), now)

    def follow_clock(self, now: int) -> int:
        """For rows that have no times. The value changes when a window does."""
        with self.lock:
            self._count(self.join.advance(now), now)
            return self.scoreboard.advance(now)

    def _count(self, events: Iterable[Event], now: int) -> None:
        for event in events:
            self._on_event(event)
            self.scoreboard.count(event, now)
        if self.spec.wait and self.join.now != NEVER:
            self.scoreboard.advance(self.join.now)

    @property
    def now(self) -> int:
        return max(self.join.now, self.scoreboard.now)

    def rewind(self, now: int) -> None:
        """Move *now* back, after a wrong clock had left it ahead."""
        with self.lock:
            if isinstance(self.join, StoredJoin):
                self.join.rewind(now, self.scoreboard.pane or 1)
            self.scoreboard.rewind(now)

    def snapshot(self) -> Snapshot:
        scoreboard = self.scoreboard
        with self.lock:
            states, totals = scoreboard.later_states(), replace(scoreboard.totals)
            stats = self.join.stats
        snapshot = typed_snapshot(self.spec, states(), totals, scoreboard.labels_seen)
        return replace(
            snapshot, title=title(self.spec.logs), join=stats, feeds=feed_names(self.spec)
        )

    def close(self) -> None:
        try:
            self.join.close()
        finally:
            for source in self.sources.values():
                source.close()
