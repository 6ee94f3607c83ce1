"""The steps of `--every`, in memory that follows their number and not that of the rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import dropwhile

import numpy as np

from streamprc._counts.core import Core
from streamprc._counts.state import State
from streamprc._errors import InputError
from streamprc._input.calendar import LONGEST, calendar_unit, zone
from streamprc._input.durations import duration
from streamprc._input.times import instant
from streamprc._kernel.entries import Ints
from streamprc._scores.evaluations.evaluation import Evaluation
from streamprc._spec import Spec
from streamprc._summary.wording import length_text

MAX_STEPS = 100_000
_DAY = 86_400_000_000
_TICK = timedelta(microseconds=1)

Start = datetime | int  # of a step: a time, or the index of a row
Steps = Iterator[tuple[Start, Evaluation]]


def require_steps(steps: int, over: str) -> None:
    if steps > MAX_STEPS:
        raise InputError(
            f"--every would give {steps:,} points {over}, past the limit of {MAX_STEPS:,}. "
            "Use longer steps."
        )


def _calendar_pane(tz: str | None) -> int:
    """The longest that meets every midnight of a zone."""
    days = (datetime(year, month, 1) for year in range(1975, 2040) for month in (1, 7))
    offsets = (zone(tz).utcoffset(day) or timedelta() for day in days)
    return math.gcd(_DAY, *(offset // _TICK for offset in offsets))


@dataclass(frozen=True)
class StepSize:
    """Lengths in microseconds, or in rows. For a `unit` of the calendar, `every` is its longest.

    A row window would hold every row. So steps of rows are counted in panes too, of a made-up
    time. Each step takes two ticks of it, parted where the window of a later step starts.
    """

    every: int
    window: int
    by_row: bool
    text: str
    unit: str | None = None
    tz: str | None = None
    rolls: bool = False

    @classmethod
    def of(cls, spec: Spec) -> "StepSize | None":
        if spec.every is None:
            return None
        unit = calendar_unit(spec.every)
        text = f"a calendar {unit}" if unit else length_text(spec.every)
        every = LONGEST[unit] if unit else spec.every
        lengths = every, spec.window or every
        step, window = (x if isinstance(x, int) else duration(x, "--every") for x in lengths)
        rolls = spec.window is not None and (window != step or unit is not None)
        return cls(step, window, isinstance(every, int), text, unit, spec.tz, rolls)

    @property
    def pane(self) -> timedelta:
        """The longest from which every step and its window can be summed."""
        every, window = self._ticks()
        return math.gcd(every, window, self.own_pane) * _TICK

    @property
    def own_pane(self) -> int:
        """The longest from which every step's own rows can be summed."""
        return math.gcd(self._ticks()[0], _calendar_pane(self.tz) if self.unit else 0)

    def reach(self, steps: int) -> timedelta:
        """A window that holds so many steps."""
        every, window = self._ticks()
        return ((steps - 1) * every + window) * _TICK

    def _ticks(self) -> tuple[int, int]:
        """The lengths of a step and of its window, in the time that they are counted in."""
        if not self.by_row:
            return self.every, self.window
        steps, rest = divmod(self.window, self.every)
        return 2, min(2 * steps + bool(rest), 1 << 52)

    def tick_of(self, rows: Ints) -> Ints:
        """The made-up time of each row's index."""
        step, offset = np.divmod(rows, self.every)
        ticks: Ints = 2 * step + (offset >= self.every - self.window % self.every)
        return ticks

    def walk(self, series: State, last_step: State | None = None) -> Steps:
        """The steps of a series, from the first that has a row."""
        core, extent = Core.of(series), series.settings.extent
        if extent.rows or extent.by_row:  # The library's accumulator has the rows themselves.
            yield from self._steps(core, self.every, self.window)
            return
        every, window = self._ticks()
        for start, evaluation in self._steps(core, every * _TICK, window * _TICK):
            number = instant(start) // every
            if last_step and number == series.moment.now // every:
                evaluation = Core.of(last_step).evaluation()
            yield number * self.every if self.by_row else start, evaluation

    def _steps(self, core: Core, every: int | timedelta, window: int | timedelta) -> Steps:
        tz = self.tz if self.unit else None
        steps, labels = core.steps(self.unit or every, window if self.rolls else None, tz)
        require_steps(len(steps), "in these counts")
        evaluation = core.settings.codec.evaluation
        evaluations = (
            (start, evaluation(tally, labels)) for start, tally in steps.walk(slice(None))
        )
        return dropwhile(lambda step: not step[1].n, evaluations)
