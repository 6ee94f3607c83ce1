"""Noticing that a log has stopped making sense, as when a deploy renames a field."""

import time

import numpy as np

from streamprc._errors import quote
from streamprc._logs.layout import Layout
from streamprc._sources.source import Batch

LONG = 20  # lines
REMEMBERED_SECONDS = 300
_MOST_LISTED = 12


class Streak:
    """The lines since the last good one that were refused, or that lack the prediction's key."""

    def __init__(self, layout: Layout) -> None:
        self._prediction = layout.pred or layout.score or ""
        self._length = self._last_good = 0
        self._cause, self._when = "", 0.0
        self.is_of_refusals = False

    def read(self, batch: Batch) -> None:
        rows, self._last_good = batch.rows, 0
        good = np.setdiff1d(rows.lines, batch.keyless) if len(batch.keyless) else rows.lines
        if len(good):
            self._length, self._last_good = 0, int(good[-1])
        if lacking := int(np.count_nonzero(rows.lines > self._last_good)):
            others = [quote(key) for key in batch.keys_present if key != self._prediction]
            self._extend(
                f"there is no {quote(self._prediction)}, so each is a miss. Was it renamed? "
                f"The keys are {', '.join(others[:_MOST_LISTED])}.",
                lacking,
            )
            self.is_of_refusals = False

    def refuse(self, line: int, reason: str, count: int) -> None:
        if line > self._last_good:
            self._extend(reason, count)
            self.is_of_refusals = True

    def _extend(self, cause: str, count: int) -> None:
        self._length += count
        self._cause, self._when = cause, time.monotonic()

    @property
    def cause(self) -> str | None:
        """Only while it is long, and goes on."""
        lasts = self._length >= LONG and time.monotonic() - self._when < REMEMBERED_SECONDS
        return self._cause if lasts else None
