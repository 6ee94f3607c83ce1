"""The series of `--every`: its newest steps only, since a monitor runs for ever."""

import math
from dataclasses import replace
from datetime import timedelta
from itertools import dropwhile
from typing import Any

import numpy as np

from streamprc import Confusion
from streamprc._cli.options import Options
from streamprc._cli.result import Scored, Steps
from streamprc._input.durations import duration
from streamprc._input.times import instant
from streamprc._logs.rows import Rows

MOST_STEPS = 1_000
_TICK = timedelta(microseconds=1)


class Recent:
    """Steps of rows are kept as steps of time, on a line where each row takes a microsecond."""

    def __init__(self, options: Options) -> None:
        self._by_row = isinstance(options.stride, int)
        self._every, self._window = (
            length if isinstance(length, int) else duration(length, "--every")
            for length in (options.stride, options.length or options.stride)
        )

    def new_counts(self) -> Confusion:
        reach = (MOST_STEPS - 1) * self._every + self._window
        pane = math.gcd(self._every, self._window)
        return Confusion(reach * _TICK, step=pane * _TICK, max_ahead=None)

    def placed(self, rows: Rows, counted: int) -> Rows:
        """The rows as the series counts them, after `counted` others."""
        if not self._by_row:
            return rows
        return replace(rows, time=np.arange(counted, counted + len(rows)).view("M8[us]"))

    def steps(self, counts: Confusion, total: Scored) -> Steps:
        series = counts.series(self._every * _TICK, window=self._window * _TICK)
        steps: list[tuple[Any, Scored]] = list(dropwhile(lambda step: not step[1].n, series))
        if not self._by_row:
            return steps
        if steps and self._window != self._every:  # A short last step still reaches back in full.
            steps[-1] = steps[-1][0], total.snapshot()
        return [(instant(start), snapshot) for start, snapshot in steps]
