"""The logs of one kind as rows. A line that cannot be used is counted and passed over."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from streamprc._cli.watch.complaints import Complaints
from streamprc._cli.watch.streak import Streak
from streamprc._input.times import MICROS
from streamprc._kernel.entries import NEVER
from streamprc._logs.rows import BadLine, Origin, Rows
from streamprc._logs.values.columns import Values
from streamprc._sources.opening import open_source

Count = Callable[[Rows, Callable[[BadLine], None]], None]  # as `Scoreboard.add`


def _clock() -> int:
    return round(time.time() * MICROS)


@dataclass
class Progress:
    """Totals since the first start."""

    rows: int = 0
    unlabelled_rows: int = 0
    unpredicted_rows: int = 0
    bad_lines: int = 0
    gaps: int = 0
    other_lines: int = 0
    position: int = 0  # for --in-order, in which a bad line keeps its place
    began: int = field(default_factory=_clock, compare=False)
    read_at: int | None = field(default=None, compare=False)  # when a row was last read
    # The time of the newest row, or else when it was read.
    newest: int | None = field(default=None, compare=False)
    newest_label: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Pacing:
    """Rows are read about `block` bytes at a time, and no log gets `lead` ahead of another."""

    block: int
    lead: int = 0  # microseconds; 0 if their times do not matter


class Feed:
    """`saved` is an earlier `record()`. A `turn` counts only what the last `scan` saw."""

    def __init__(
        self,
        paths: Sequence[str],
        values: Values,
        saved: Any,
        pacing: Pacing,
        spared: Callable[[str], bool],
    ) -> None:
        self.progress = Progress(**saved["progress"]) if saved else Progress()
        self.problems: list[str] = []  # why rows cannot be counted just now
        self._values, self._pacing, self._told_of_lack = values, pacing, False
        self._bad, self._troubles = Complaints("bad line"), Complaints("warning")
        self.source = open_source(
            paths,
            values,
            follow=True,
            position=saved and saved["position"],
            spared=spared,
            block_bytes=pacing.block,
            lead=pacing.lead,
        )
        self.missing: list[str] = []
        self._streaks: dict[str, Streak] = {}
        self._origin = Origin()

    def record(self) -> dict[str, Any]:
        return {"position": self.source.position(), "progress": asdict(self.progress)}

    def close(self) -> None:
        self.source.close()
        self._bad.sum_up()
        self._troubles.sum_up()

    def place(self, line: int, count: int) -> str:
        return self._origin.at(line, count)

    def _refuse(self, line: int, reason: str, count: int = 1) -> None:
        self.progress.bad_lines += count
        self._bad.add(f"{self.place(line, count)}: {reason}", count)

    def scan(self) -> None:
        self._bad.catch_up()
        self._troubles.catch_up()
        self.source.scan()
        self._review()

    def _review(self) -> None:
        status = self.source.status()
        self.missing = status.missing
        for gap in status.gaps:
            self.progress.gaps += 1
            self._troubles.add(gap)
        streaks = {
            f"{name}, in its newest lines: {cause}": streak.is_of_refusals
            for name, streak in self._streaks.items()
            if (cause := streak.cause)
        }
        problems = dict.fromkeys(status.problems, False) | streaks
        for problem, is_told in problems.items():
            if not is_told and problem not in self.problems:
                self._troubles.add(problem)
        self.problems = list(problems)

    def turn(self, count: Count) -> bool:
        """Count the next block. False if there is none until the next scan."""
        if (batch := self.source.read()) is None:
            self._review()
            return False
        self._origin = batch.rows.origin
        streak = self._streaks.setdefault(self._origin.name, Streak(self._values.layout))
        streak.read(batch)
        for line, reason in batch.bad:
            streak.refuse(line, reason, 1)
            if not batch.above_header:
                self._refuse(line, reason)
        if batch.above_header and batch.bad:
            self._refuse(*batch.bad[0], len(batch.bad))
        self.progress.other_lines += batch.other_lines
        self._tell_of_lack()
        if len(batch.rows):
            self._add(batch.rows, count)
        return True

    def _add(self, rows: Rows, count: Count) -> None:
        refused: list[BadLine] = []
        count(rows, refused.append)
        progress, labelled = self.progress, rows if rows.truth is None else rows.labelled()
        progress.rows += len(labelled) - len(refused)
        progress.unlabelled_rows += len(rows) - len(labelled)
        progress.unpredicted_rows += 0 if rows.pred is None else labelled.pred.null_count
        progress.read_at = _clock()
        progress.newest = _newest(rows, progress.newest)
        if rows.truth is not None and len(labelled):
            progress.newest_label = _newest(labelled, progress.newest_label)
        for line, reason in sorted(refused):
            self._refuse(line, reason)

    def _tell_of_lack(self) -> None:
        """In JSON, a mistyped column looks like rows that have no such value yet."""
        if not self._told_of_lack and (lack := self._values.lacking()):
            self._troubles.add(f"{self._origin.name}: so far {lack}")
            self._told_of_lack = True


def _newest(rows: Rows, before: int | None) -> int:
    if rows.time is None:
        return _clock()
    return min(max(int(rows.micros.max()), NEVER if before is None else before), _clock())
