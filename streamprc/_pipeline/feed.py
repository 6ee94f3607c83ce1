"""How the reading of a monitor's logs, or of its labels, is going."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from streamprc._errors import quote
from streamprc._input.times import MICROS
from streamprc._logs.rows import BadLine, Origin, Rows
from streamprc._logs.values.columns import Values
from streamprc._pipeline.complaints import Complaints
from streamprc._pipeline.silence import Pauses
from streamprc._sources.source import Batch, Source, SourceStatus
from streamprc._summary.health import Progress, wall_clock
from streamprc._summary.wording import counted, span_text

FAILING_LINES = 20  # bad ones in a row
RECENT_SECONDS = 300
RECENT_ROWS = 1_000  # After so many good rows, a bad line is in the past.
_SHOWN_LINES = 5
_MOST_KEYS = 12


@dataclass
class BadRun:
    """The lines at the end of a file that could not be used. It is stored by its fields' names."""

    length: int = 0
    cause: str = ""
    is_told: bool = False  # Refused lines have been named on standard error already.
    when: int = 0


class Feed:
    """`name` is "log" or "labels", and `saved` an earlier `record()`."""

    def __init__(self, name: str, source: Source, values: Values, saved: dict[str, Any]) -> None:
        self.source, self._values = source, values
        self._name = f"the {name}"
        self.progress = Progress(**saved.get("progress", {}))
        self.pauses = Pauses(**saved.get("pauses", {}))
        self._runs = {file: BadRun(**run) for file, run in saved.get("bad_runs", {}).items()}
        self._bad, self._troubles = Complaints("bad line"), Complaints("warning")
        self.bad_lines: deque[str] = deque(maxlen=_SHOWN_LINES)
        self.status, self.problems = SourceStatus(), list[str]()
        self._last_good = 0  # when a good line was last read
        self._bad_at = self._gap_at = -float("inf")
        self._rows_since_bad = 0
        self._has_told_of_lack = False

    def record(self) -> dict[str, Any]:
        return {
            "position": self.source.position(),
            "progress": asdict(self.progress),
            "pauses": asdict(self.pauses),
            "bad_runs": {file: asdict(run) for file, run in self._runs.items()},
        }

    def take(self, batch: Batch, *, has_caught_up: bool) -> None:
        rows = batch.rows
        self.progress.other_lines += batch.other_lines
        if batch.above_header and batch.bad:  # They share one reason.
            self._name_bad_line(rows.origin, batch.bad[0], len(batch.bad))
        for bad in () if batch.above_header else batch.bad:
            self._name_bad_line(rows.origin, bad)
        self._extend_run(batch)
        if len(rows):
            self._count(rows, has_caught_up)
            last_bad = batch.bad[-1].line if batch.bad else -1
            self._rows_since_bad += int(np.count_nonzero(rows.lines > last_bad))
        # In JSON, a mistyped column looks like rows that have no such value yet.
        if not self._has_told_of_lack and (lack := self._values.lacking()):
            self._troubles.add(f"{rows.origin.name}: so far {lack}")
            self._has_told_of_lack = True

    def refuse(self, origin: Origin, bad: BadLine) -> None:
        """Of a row that was read, but could not be counted."""
        self.progress.rows -= 1
        self._name_bad_line(origin, bad)

    def _name_bad_line(self, origin: Origin, bad: BadLine, count: int = 1) -> None:
        self.progress.bad_lines += count
        self._bad_at, self._rows_since_bad = time.monotonic(), 0
        self.bad_lines.append(f"{origin.at(bad.line, count)}: {bad.reason}")
        self._bad.add(self.bad_lines[-1], count)

    def _count(self, rows: Rows, has_caught_up: bool) -> None:
        progress, now = self.progress, wall_clock()
        labelled = rows if rows.truth is None else rows.labelled()
        progress.rows += len(labelled)
        progress.unlabelled_rows += len(rows) - len(labelled)
        progress.unpredicted_rows += 0 if rows.pred is None else labelled.pred.null_count
        times = np.array([now]) if rows.time is None else np.minimum(rows.micros, now)
        self.pauses.add(progress.newest, times, now if has_caught_up else None)
        progress.read_at, progress.newest = now, _newest(rows, progress.newest, now)
        self.pauses.was_live |= now - progress.newest <= self.pauses.allowed
        if rows.truth is not None and len(labelled):
            progress.newest_label = _newest(labelled, progress.newest_label, now)

    def _extend_run(self, batch: Batch) -> None:
        """Notice that a log has stopped making sense, as when a deploy renames a field."""
        file, rows = batch.rows.origin.name, batch.rows
        good = np.setdiff1d(rows.lines, batch.keyless) if len(batch.keyless) else rows.lines
        if len(good):
            self._runs.pop(file, None)
            self._last_good = wall_clock()
        last_good = int(good[-1]) if len(good) else -1
        refused = [bad for bad in batch.bad if bad.line > last_good]
        if not (length := len(refused) + int(np.count_nonzero(rows.lines > last_good))):
            return
        length += self._runs.get(file, BadRun()).length
        cause = refused[-1].reason if refused else self._renamed(batch)
        self._runs[file] = BadRun(length, cause, bool(refused), wall_clock())

    def _renamed(self, batch: Batch) -> str:
        wanted = self._values.layout.pred or self._values.layout.score
        others = [quote(key) for key in batch.keys_present if key != wanted][:_MOST_KEYS]
        return (
            f"there is no {quote(wanted)}, so each is a miss. Was it renamed? "
            f"The keys are {', '.join(others)}."
        )

    def review(self) -> None:
        """Bring the problems up to date, and tell of what is new."""
        self._bad.catch_up()
        self._troubles.catch_up()
        self.status = self.source.status()
        for gap in self.status.gaps:
            self.progress.gaps, self._gap_at = self.progress.gaps + 1, time.monotonic()
            self._troubles.add(gap)
        # A file that ended badly is in the past once others have gone on without it.
        past = self._last_good - RECENT_SECONDS * MICROS
        self._runs = {file: run for file, run in self._runs.items() if run.when > past}
        problems = dict.fromkeys(self.status.problems, False)
        for file, run in self._runs.items():
            if run.length >= FAILING_LINES:
                problems[f"{file}, in its newest lines: {run.cause}"] = run.is_told
        for problem, is_told in problems.items():
            if not is_told and problem not in self.problems:
                self._troubles.add(problem)
        self.problems = list(problems)

    def silence(self) -> str | None:
        """Only if it has lasted longer than this log's own pace explains."""
        newest = self.progress.newest
        if newest is None or (silence := wall_clock() - newest) <= self.pauses.allowed:
            return None
        return (
            f"The newest row of {self._name} is {span_text(silence / MICROS)} old. Has it stopped?"
        )

    def losses(self, *, only_recent: bool) -> Iterator[str]:
        progress = self.progress
        past = time.monotonic() - RECENT_SECONDS
        is_recent = self._bad_at > past and self._rows_since_bad < RECENT_ROWS
        if progress.bad_lines and (is_recent or not only_recent):
            yield f"{counted(progress.bad_lines, 'bad line')} of {self._name} could not be counted."
        if progress.gaps and (self._gap_at > past or not only_recent):
            yield f"Rows of {self._name} may have been lost, {counted(progress.gaps, 'time')}."

    def sum_up(self) -> None:
        self._bad.sum_up()
        self._troubles.sum_up()


def _newest(rows: Rows, before: int | None, now: int) -> int:
    if rows.time is None:
        return now
    return min(max(int(rows.micros.max()), before or int(rows.micros.max())), now)
