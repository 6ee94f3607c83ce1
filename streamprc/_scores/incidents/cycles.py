"""Which steps are alike: those at the same hour, and on the same kind of day."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.deviance import Flags, Floats

HOUR, DAY, WEEK = 3600, 86_400, 7 * 86_400
_MONDAY = datetime(1970, 1, 5)
_MOST_CYCLES = 8


def wall_clock(starts: Sequence[datetime | int]) -> Floats | None:
    """What the local clock shows at each start, in seconds since a Monday. None for rows."""
    times = [start for start in starts if isinstance(start, datetime)]
    second = timedelta(seconds=1)
    return np.array([(t.replace(tzinfo=None) - _MONDAY) / second for t in times]) if times else None


def is_weekend(clock: Floats) -> Flags:
    return clock % WEEK >= 5 * DAY


class Cycle(NamedTuple):
    """Steps in runs, such as each hour of each day. Runs of one phase are alike."""

    kind: int
    firsts: Ints  # the first step of each run
    runs: Ints  # the run of each step
    phases: Ints  # of each run

    def earlier(self, counts: Floats) -> Floats:
        """For each step, the sum over the last few runs of its phase, its own left out."""
        order = self.phases.argsort(kind="stable")
        phases, own = self.phases[order], np.arange(len(order))
        oldest = np.maximum(phases.searchsorted(phases), own - _MOST_CYCLES)
        sums = running(np.add.reduceat(counts, self.firsts, axis=1)[:, order])
        return np.maximum(sums[:, :-1] - sums[:, oldest], 0)[:, order.argsort()[self.runs]]


def phases(clock: Floats) -> list[Ints]:
    """Of each step in each kind of cycle: the day, the working week and the whole week."""
    hour, day = (clock % DAY // HOUR).astype(np.int64), (clock // DAY).astype(np.int64)
    return [hour, hour + 24 * is_weekend(clock), hour + 24 * (day % 7)]


def cycles(clock: Floats) -> Iterator[Cycle]:
    """Those that come round within these steps."""
    for kind, phase in enumerate(phases(clock)):
        begins = np.diff(phase, prepend=-1) != 0
        firsts = np.flatnonzero(begins)
        if len(firsts) > len(np.unique(phase)):
            yield Cycle(kind, firsts, begins.cumsum() - 1, phase[firsts])


def running(values: Floats) -> Floats:
    """Along the last axis, the sum of the values before each, and then of them all."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    return sums


def trailing(values: Floats, length: int) -> Floats:
    """Along the last axis, the sum of the `length` values before each."""
    sums = running(values)[..., :-1]
    recent = sums.copy()
    recent[..., length:] -= sums[..., :-length]
    return recent
