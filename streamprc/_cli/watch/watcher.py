"""The counts of followed logs: one thread gives it turns, and any may look at it.

A *round* starts with a scan of the logs, and its turns count what that scan saw.
"""

import threading
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from streamprc._cli.board import remarks
from streamprc._cli.board.scoreboard import Scoreboard
from streamprc._cli.reference import read_reference
from streamprc._cli.sources import title
from streamprc._cli.watch import state
from streamprc._cli.watch.clock import TOLERATED_SECONDS, Clock
from streamprc._cli.watch.complaints import Complaints, tell
from streamprc._cli.watch.feed import Feed, Pacing
from streamprc._cli.watch.look import Look, Status
from streamprc._cli.watch.pace import Pace
from streamprc._cli.watch.plan import Plan
from streamprc._errors import StateError
from streamprc._input.times import MICROS
from streamprc._logs.limits import AHEAD_SECONDS
from streamprc._logs.rows import BadLine, Rows
from streamprc._logs.values.columns import Values
from streamprc._logs.values.memory import Memory
from streamprc._monitor import JoinStats
from streamprc._storage.locks import Lock
from streamprc._summary.wording import counted, span_text

BLOCK_BYTES = 1 << 20
SAVE_SECONDS = 1.0
SCAN_SECONDS = 0.5  # while there is a backlog
STALLED_SECONDS = 120
BACKLOG_ROWS = 50_000
_SILENCES_IN_A_WAIT = 4


class Version(NamedTuple):
    """It changes whenever what a look shows may have: by reading, or as time passes."""

    reads: int
    clock: int


class Watcher:
    """`note` is that of the state to resume from."""

    block_bytes = BLOCK_BYTES

    def __init__(self, plan: Plan, note: dict[str, Any] | None) -> None:
        self.version, self.clock = Version(0, 0), Clock()
        self._plan, self._lock = plan, threading.Lock()
        self._now = self.clock.read() or 0  # when the round began
        options, saved = plan.options, note["feeds"] if note else {}
        self._board = Scoreboard(options, endless=True)
        self._memory = Memory(**deepcopy(note["memory"])) if note else Memory()
        self._told = len(self._memory.miscounts)
        self._feeds = {
            name: Feed(
                paths,
                Values(plan.layout(name), self._memory, self._latest),
                saved.get(name),
                Pacing(self.block_bytes, plan.lead if name == "log" else 0),
                plan.spared_by(name),
            )
            for name, paths in plan.files().items()
        }
        self._late = Complaints("late row", burst=1)
        self._saved: dict[str, Any] | None = None
        self._saving, self._unsaved, self._scanning = Pace(SAVE_SECONDS), "", Pace(SCAN_SECONDS)
        self._status, self._basis = Status({}, [], [], [], []), read_reference(options)
        self._rows_when_idle: int | None = None
        self._last_turn = time.monotonic()
        self._claim: Lock | None = None
        self._open_counts(note)
        self._start_round(self._now)
        self._publish()

    def _open_counts(self, note: dict[str, Any] | None) -> None:
        if note:
            state.restore(self._board, note)
        self._claim = state.claim(self._plan)

    def _latest(self) -> float:
        """A row past this would empty the window."""
        return self._now / MICROS + AHEAD_SECONDS

    @property
    def ended(self) -> bool:
        return self._feeds["log"].source.ended

    @property
    def reads_a_pipe(self) -> bool:
        return any(not feed.source.can_reread for feed in self._feeds.values())

    @property
    def missing(self) -> list[str]:
        """The paths and patterns that name no file."""
        return [path for feed in self._feeds.values() for path in feed.missing]

    @property
    def status(self) -> Status:
        status, stalled = self._status, time.monotonic() - self._last_turn
        if stalled < STALLED_SECONDS:
            return status
        problem = f"The logs have not been looked at for {span_text(stalled)}. Does a disk hang?"
        return status._replace(problems=[*status.problems, problem])

    def turn(self) -> bool:
        """Count what has come, up to a block. False if nothing had."""
        busy = False
        if (now := self.clock.read()) is not None:
            busy = self._goes_on(now) and self._read_on()
            if not busy:
                self._start_round(now)
                busy = self._read_on()
        self._late.catch_up()
        for miscount in self._memory.miscounts[self._told :]:
            tell(f"{miscount} To count those rows again, start with a new --state.")
            self._told += 1
        if self._is_due_a_save(busy):
            self._try_to_save()
        self._publish()
        return busy

    def _rows_read(self) -> int:
        return sum(x.progress.rows + x.progress.unlabelled_rows for x in self._feeds.values())

    def _read_on(self) -> bool:
        if not (busy := self._read()):
            self._rows_when_idle = self._rows_read()
        return busy

    def _goes_on(self, now: int) -> bool:
        """A long backlog in one log must not keep new rows in another waiting."""
        return not self._scanning.due and abs(now - self._now) < TOLERATED_SECONDS * MICROS

    def _start_round(self, now: int) -> None:
        self._now = now
        ahead = AHEAD_SECONDS if self._plan.options.time else TOLERATED_SECONDS
        if (excess := self._newest() - now) > ahead * MICROS:
            with self._lock:
                self._rewind(now)
            self.clock.report(
                f"The counts had run {span_text(excess / MICROS)} ahead of the clock, and are "
                "moved back to it. Rows that expired meanwhile are lost."
            )
        with self._scanning.turn():
            for feed in self._feeds.values():
                feed.scan()
        if not self._plan.options.time:
            self._follow_clock()

    def _newest(self) -> int:
        return self._board.now

    def _rewind(self, now: int) -> None:
        self._board.rewind(now)
        self._saved = None

    def _follow_clock(self) -> None:
        with self._lock:
            self.version = self.version._replace(clock=self._board.advance(self._now))

    def _read(self) -> bool:
        return self._feeds["log"].turn(self._count)

    def _count(self, rows: Rows, refuse: Callable[[BadLine], None]) -> None:
        with self._lock:
            before = self._board.late
            self._board.add(self._board.within(rows), refuse, self._now)
        if late := self._board.late - before:
            self._late.add(
                f"{self._feeds['log'].place(rows.lines[0], len(rows))}: {counted(late, 'row')} "
                f"came too old for --window {self._plan.options.window}, so not counted in it.",
                late,
            )

    def _publish(self) -> None:
        """Progress is shown only once its rows are counted."""
        feeds, idle = self._feeds.values(), self._rows_when_idle
        status = Status(
            {name: replace(feed.progress) for name, feed in self._feeds.items()},
            [*(x for feed in feeds for x in feed.problems), *filter(None, [self._unsaved])],
            [
                *(f"{path} does not exist." for path in self.missing),
                *filter(None, [self.clock.last_jump, self._silence()]),
            ],
            list(self._memory.miscounts),
            list(remarks.of_reading(self._memory, sum(x.progress.other_lines for x in feeds))),
            self._board.late,
            self.clock.jumps,
            idle is not None and self._rows_read() - idle <= BACKLOG_ROWS,
        )
        self.version = self.version._replace(reads=self.version.reads + (status != self._status))
        self._status, self._last_turn = status, time.monotonic()

    def _silence(self) -> str | None:
        if "labels" not in self._feeds:
            return None
        log, labels = self._feeds["log"].progress, self._feeds["labels"].progress
        silence = (log.read_at or 0) - (labels.read_at or labels.began)
        if self._plan.options.label_time and log.newest and labels.newest_label:
            silence = max(silence, log.newest - labels.newest_label)
        if silence * _SILENCES_IN_A_WAIT < self._plan.options.wait_micros:
            return None
        return (
            f"Rows have come for {span_text(silence / MICROS)} without a label. Is their feed dead?"
        )

    def look(self) -> Look:
        with self._lock:
            standings, stats = self._board.later_standings(brief=True), self._stats()
        return Look(title(self._plan.logs), standings(), stats, self._basis, self.status)

    def _stats(self) -> JoinStats | None:
        return None

    def _records(self) -> dict[str, Any]:
        feeds = {name: feed.record() for name, feed in self._feeds.items()}
        return {"feeds": feeds, "memory": asdict(self._memory)}

    def _is_due_a_save(self, busy: bool) -> bool:
        return self._saving.due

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
        state.save(path, self._board, state.new_note(self._plan, records))

    def close(self) -> None:
        for feed in self._feeds.values():
            feed.close()
        self._late.sum_up()
        if self._claim:
            self._claim.close()
