"""The series of `--every`, over the whole log, in memory that follows its steps."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import numpy as np

from streamprc import Confusion, Series
from streamprc._cli.board import count
from streamprc._cli.options import Options
from streamprc._cli.result import Steps
from streamprc._errors import InputError
from streamprc._input.durations import duration
from streamprc._input.times import to_datetime
from streamprc._logs.label_types import LabelTypes
from streamprc._logs.rows import Rows
from streamprc._scores.wording import start_text

MAX_POINTS = 100_000


def require_points(points: int, over: str) -> None:
    if points > MAX_POINTS:
        raise InputError(
            f"--every would give {points:,} points {over}, past the limit of {MAX_POINTS:,}. "
            "Use longer steps."
        )


def require_one_unit(options: Options) -> None:
    if {type(options.stride), type(options.length)} == {int, str}:
        raise InputError("--every and --window must both be durations, or both numbers of rows.")


def new_history(options: Options) -> "TimeHistory | RowHistory | None":
    require_one_unit(options)
    every = options.stride
    if every is None:
        return None
    window = options.length or every
    if isinstance(every, int):
        return RowHistory(every, int(window))
    return TimeHistory(every, str(window))


class TimeHistory:
    def __init__(self, every: str, window: str) -> None:
        self._every, self._window = every, window
        self._micros = duration(every, "--every")
        pane = math.gcd(self._micros, duration(window, "--window"))
        self._counts = Confusion(step=timedelta(microseconds=pane), max_ahead=None)
        self._ends: list[int] = []

    def add(self, rows: Rows) -> None:
        micros = rows.time.view(np.int64)
        ends = [*self._ends, int(micros.min()), int(micros.max())]
        first, last = self._ends = [min(ends), max(ends)]
        span = "from {} to {}".format(*(start_text(to_datetime(end)) for end in self._ends))
        require_points(last // self._micros - first // self._micros + 1, span)
        count(self._counts, rows)

    def series(self, types: LabelTypes) -> Steps:
        return types.apply(self._counts).series(self._every, window=self._window)


class RowHistory:
    """A row window would hold every row. So rows go in panes, on a time line of their own.

    Each step has two panes, parted where a later step's window starts.
    """

    def __init__(self, every: int, window: int) -> None:
        self._every, self._rows = every, 0
        steps, rest = divmod(window, every)
        self._cut = every - rest
        self._panes = min(2 * steps + bool(rest), 2 * MAX_POINTS)
        self._counts = Confusion(step="1s", max_ahead=None)
        # The last step may be short, and its window still reaches back in full.
        self._newest = Confusion(window) if window != every else None

    def add(self, rows: Rows) -> None:
        start, self._rows = self._rows, self._rows + len(rows)
        require_points(-(-self._rows // self._every), f"over the first {self._rows:,} rows")
        step, offset = np.divmod(np.arange(start, self._rows), self._every)
        count(self._counts, replace(rows, time=2 * step + (offset >= self._cut)))
        if self._newest is not None:
            count(self._newest, replace(rows, time=None))

    def series(self, types: LabelTypes) -> Steps:
        steps = types.apply(self._counts).series("2s", window=f"{self._panes}s")
        newest = None if self._newest is None else types.apply(self._newest).snapshot()
        return _ByRow(steps, self._every, newest)


class _ByRow:
    """The steps, each starting at its first row's index."""

    def __init__(self, steps: Series[Confusion], every: int, last: Confusion | None) -> None:
        self._steps, self._every, self._last = steps, every, last

    def __iter__(self) -> Iterator[tuple[int, Confusion]]:
        for index, (_, snapshot) in enumerate(self._steps, 1):
            last = self._last if index == len(self._steps) else None
            yield (index - 1) * self._every, snapshot if last is None else last
