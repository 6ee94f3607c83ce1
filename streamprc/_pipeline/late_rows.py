"""Telling of rows that came after the window had passed their time."""

import time

import numpy as np

from streamprc._logs.rows import Origin, Rows
from streamprc._pipeline.complaints import Complaints
from streamprc._pipeline.feed import RECENT_SECONDS
from streamprc._pipeline.scoreboard import Scoreboard
from streamprc._spec import Spec
from streamprc._summary.health import Progress
from streamprc._summary.wording import counted


class LateRows:
    """A row is late if it was too old even for the window as it stood when last caught up.

    One that newer rows of the same backlog have overtaken would have expired in any order.
    """

    def __init__(self, spec: Spec, scoreboard: Scoreboard, progress: Progress) -> None:
        self._window, self._scoreboard, self._progress = spec.window, scoreboard, progress
        self.complaints = Complaints("late row", burst=1)
        self._told_at = -float("inf")
        self._start_round()

    def _start_round(self) -> None:
        self._start, self._dropped = self._scoreboard.start, self._scoreboard.late
        self._old, self._where = 0, (Origin(), 0)

    def see(self, rows: Rows) -> None:
        if rows.time is not None and len(old := np.flatnonzero(rows.micros < self._start)):
            self._where = self._where if self._old else (rows.origin, int(rows.lines[old[0]]))
            self._old += len(old)

    def finish_round(self) -> None:
        """An old row that the window was never given, such as a repeat, is no loss."""
        progress, dropped = self._progress, self._scoreboard.late
        if (late := min(self._old, dropped - self._dropped)) > 0:
            (origin, line), self._told_at = self._where, time.monotonic()
            progress.late_rows += late
            self.complaints.add(
                f"{origin.at(line, late)}: {counted(late, 'row')} came too old for "
                f"--window {self._window}, so not counted in it.",
                late,
            )
        progress.late_rows = min(progress.late_rows, dropped)  # They may have been counted anew.
        self.complaints.catch_up()
        self._start_round()

    @property
    def warning(self) -> str | None:
        late, is_recent = (
            self._progress.late_rows,
            time.monotonic() - self._told_at < RECENT_SECONDS,
        )
        return (
            f"{counted(late, 'row')} came too old for the window." if late and is_recent else None
        )
