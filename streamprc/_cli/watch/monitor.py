"""The counts of a followed log: one thread steps it, and any may look at it."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from streamprc._cli.messages import counted
from streamprc._cli.result import Result
from streamprc._cli.sources import title
from streamprc._cli.watch import state
from streamprc._cli.watch.complaints import tell
from streamprc._cli.watch.counts import Counts
from streamprc._cli.watch.feed import Feed, Progress
from streamprc._cli.watch.pace import Pace
from streamprc._cli.watch.plan import Plan
from streamprc._errors import StateError
from streamprc._logs.rows import BadLine, Rows
from streamprc._monitor import JoinStats

BLOCK_BYTES = 1 << 20
SAVE_SECONDS = 1.0


class Version(NamedTuple):
    """It changes whenever what a look shows may have: by reading, or as time passes."""

    reads: int
    clock: int


@dataclass(frozen=True)
class Look:
    """One moment of a monitor, detached from it."""

    title: str
    counts: Counts
    progress: dict[str, Progress]
    join: JoinStats | None

    def result(self) -> Result:
        return self.counts.result(self.title, list(self._notes()))

    def _notes(self) -> Iterator[str]:
        length, rows = self.counts.options.length, self.progress["log"].rows
        if length is not None and rows:
            newest = counted(length, "row") if isinstance(length, int) else length
            yield f"Scores are for the newest {newest}. The log has had {counted(rows, 'row')}."
        if join := self.join:
            yield (
                f"Predictions: {join.matched:,} labelled, {join.pending:,} waiting, "
                f"{join.expired:,} expired. Labels without a prediction: "
                f"{join.unclaimed:,} waiting, {join.orphaned:,} expired."
            )
        for name, progress in self.progress.items():
            where = "the log" if name == "log" else "the labels"
            if progress.unlabelled_rows:
                yield f"{counted(progress.unlabelled_rows, 'row')} of {where} had no truth."
            if progress.bad_lines:
                yield f"{counted(progress.bad_lines, 'bad line')} of {where} could not be counted."
            if progress.gaps:
                yield f"Rows of {where} may have been lost, {counted(progress.gaps, 'time')}."


class Monitor:
    """`note` is that of the state to resume from."""

    block_bytes = BLOCK_BYTES

    def __init__(self, plan: Plan, note: dict[str, Any] | None) -> None:
        self.version = Version(0, 0)
        self._plan, self._lock = plan, threading.Lock()
        self._counts = self._open_counts(note)
        options, saved = plan.options, note["feeds"] if note else {}
        self._feeds = {"log": Feed(plan.log, options.layout(), saved.get("log"), self.block_bytes)}
        if options.labels:
            layout = options.labels_layout()
            self._feeds["labels"] = Feed(
                options.labels, layout, saved.get("labels"), self.block_bytes
            )
        self._saved: dict[str, Any] | None = None
        self._saving, self._unsaved = Pace(SAVE_SECONDS), ""
        self._progress: dict[str, Progress] = {}
        self._publish()

    def _open_counts(self, note: dict[str, Any] | None) -> Counts:
        options = self._plan.options
        return Counts(options, state.stored_parts(note)) if note else Counts.new(options)

    @property
    def ended(self) -> bool:
        return self._feeds["log"].ended

    @property
    def reads_a_pipe(self) -> bool:
        return any(feed.is_pipe for feed in self._feeds.values())

    @property
    def problems(self) -> list[str]:
        """Why it cannot do its job just now."""
        return list(filter(None, [*(feed.problem for feed in self._feeds.values()), self._unsaved]))

    def step(self) -> bool:
        """Count what has come, up to a block. False if nothing had."""
        busy = self._read()
        self._publish()
        if self._saving.due:
            self._try_to_save()
        return busy

    def _read(self) -> bool:
        return self._feeds["log"].step(self._count)

    def _count(self, rows: Rows) -> list[BadLine]:
        with self._lock:
            return self._counts.add(rows, self._feeds["log"].progress.rows)

    def _publish(self) -> None:
        """Progress is shown only once its rows are counted."""
        progress = {name: replace(feed.progress) for name, feed in self._feeds.items()}
        reads, self._progress = self.version.reads + (progress != self._progress), progress
        self.version = Version(reads, self._follow_clock())

    def _follow_clock(self) -> int:
        return self._counts.follow_clock()

    def look(self) -> Look:
        with self._lock:
            return Look(title([self._plan.log]), self._counts.copy(), self._progress, self._stats())

    def _stats(self) -> JoinStats | None:
        return None

    def _records(self) -> dict[str, Any]:
        return {name: feed.record() for name, feed in self._feeds.items()}

    def _try_to_save(self) -> None:
        """The state on disk stays sound, so a full disk need not stop the counting."""
        try:
            self.save()
            self._unsaved = ""
        except (OSError, StateError) as error:
            problem = f"The state cannot be saved: {error}"
            if problem != self._unsaved:
                tell(problem)
            self._unsaved = problem

    def save(self) -> None:
        if self._plan.state and (records := self._records()) != self._saved:
            with self._saving.turn():
                self._write(self._plan.state, records)
            self._saved = records

    def _write(self, path: str, records: dict[str, Any]) -> None:
        state.save(path, self._counts, state.new_note(self._plan, records))

    def close(self) -> None:
        for feed in self._feeds.values():
            feed.close()
