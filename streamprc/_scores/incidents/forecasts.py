"""What each step was expected to hold, from the steps before it, and how far off that was."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.deviance import TINY, Flags, Floats, excess, rate
from streamprc._scores.incidents.cycles import DAY, HOUR, Cycle, cycles, running, trailing

LEVEL, RECENT = -1, -2  # the kinds of forecast, beside one for each cycle
MEMORY = 200  # steps with rows
_SHORT_MEMORY = 14
_FEWEST_IN_CYCLE = 10
_FEWEST_ROWS = 6
_UNPOOLED_ROWS = 60  # the first of a series, which would make too few pools to judge
_MOST_TRAFFIC = 3  # times the usual; more rows in one step are no more evidence


class Counts:
    """Series by steps, with each series' empty steps moved to its end.

    A step of only a few rows is pooled with the next, so that a sparse series has as long a memory
    as it needs. `steps` is the last step of each pool, and `firsts` the first. Columns that are
    then empty in every series are cut, down to `width`.
    """

    def __init__(
        self, mistakes: Floats, rows: Floats, clock: Floats | None, width: int = 1
    ) -> None:
        self._given = mistakes, rows
        mistakes, rows = _pooled(mistakes, rows)
        self.unpacked, self.clock = (mistakes, rows), clock
        width = int(np.count_nonzero(rows, axis=1).max(initial=width))
        self.steps: Ints = np.argsort(rows == 0, axis=1, kind="stable")[:, :width]
        self.firsts: Ints = np.pad(self.steps[:, :-1] + 1, [(0, 0), (1, 0)])
        self._has_gaps = not rows.all()
        self.mistakes, self.rows = self.pack(mistakes), self.pack(rows)
        self.present: Flags = self.rows > 0
        earlier = np.clip(np.arange(self.rows.shape[1]), 1, MEMORY)
        self.usual_rows: Floats = trailing(self.rows, MEMORY) / earlier
        self.counted: Floats = np.minimum(self.rows, _MOST_TRAFFIC * self.usual_rows)

    def is_first_day(self, series: Ints, step: Ints) -> Flags:
        """Whether the daily cycle is yet unknown, and steps are long enough for it to be steep."""
        if self.clock is None:
            return np.zeros(len(step), bool)
        age = self.clock[self.steps[series, step]] - self.clock[self.steps[series, 0]]
        return np.asarray((age < DAY) & (age > step * HOUR / 5))

    def take(self, series: Ints) -> "Counts":
        mistakes, rows = self._given
        return Counts(mistakes[series], rows[series], self.clock, self.rows.shape[1])

    def pack(self, values: Floats) -> Floats:
        return np.take_along_axis(values, self.steps, axis=1) if self._has_gaps else values


def _pooled(mistakes: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """A pool ends with the step in which the running count passes a multiple of the fewest rows."""
    if rows.min(initial=np.inf, where=rows > 0) >= _FEWEST_ROWS:
        return mistakes, rows
    so_far = running(rows)
    ends = (np.diff(so_far // _FEWEST_ROWS) > 0) | (so_far[:, 1:] <= _UNPOOLED_ROWS)
    pools = (
        np.diff(np.maximum.accumulate(counts.cumsum(axis=1) * ends, axis=1), prepend=0)
        for counts in (mistakes, rows)
    )
    return next(pools), next(pools)


class Forecast:
    """A rate for each step, the rows that it rests on, and the errors of the earlier forecasts.

    Under a steady rate the errors are independent, with a variance of 1 unless rows come in bursts.
    """

    def __init__(
        self, kind: int, counts: Counts, rates: Floats, rows: Floats, informed: Flags
    ) -> None:
        self.kind, self.counts, self.rates, self.rows = kind, counts, rates, rows
        self.memory = memory = memory_of(kind)
        counted = counts.counted
        self.errors: Floats = excess(
            rate(counts.mistakes, counts.rows) * counted, counted, rates, rows
        )
        self._weights = counted * informed
        self._total = trailing(self._weights, memory)
        self.variance: Floats = rate(trailing(self._weights * self.errors**2, memory), self._total)
        # A few busy steps among quiet ones tell no more of the variance than those few.
        self.degrees: Floats = rate(self._total**2, trailing(self._weights**2, memory))

    def beats(self, other: "Forecast") -> Flags:
        """Whether it has done clearly better, on the steps of which it knew anything."""
        theirs = rate(trailing(self._weights * other.errors**2, self.memory), self._total)
        return np.asarray(self.variance * (1.1 + 2 / np.sqrt(self.degrees + 1)) < theirs)

    @cached_property
    def sums(self) -> tuple[Floats, Floats]:
        """Running sums: of the errors, each weighted by the root of its rows, and of the rows."""
        return running(np.sqrt(self.counts.counted) * self.errors), running(self.counts.counted)

    @cached_property
    def jitter(self) -> Floats:
        """The variance that is left between neighbours, in which a slow change has no part."""
        weights = np.minimum(self._weights, np.roll(self._weights, 1))
        weights[:, 0] = 0
        squares = weights * np.diff(self.errors, prepend=0) ** 2 / 2
        between = rate(trailing(squares, self.memory), trailing(weights, self.memory))
        # A few differences can be small by luck.
        return np.asarray(between + np.maximum(self.variance - between, 0) / (1 + self.degrees / 2))

    def _growth(self, length: int) -> Floats:
        terms = np.sqrt(self._weights) * self.errors
        sums = trailing(terms, length - 1) + terms
        weights = trailing(self._weights, length - 1) + self._weights
        variance = rate(trailing(sums**2, self.memory), trailing(weights, self.memory))
        return np.asarray(np.log(np.maximum(rate(variance, self.variance), 1)) / np.log(length))

    @cached_property
    def drift(self) -> tuple[Floats, Floats]:
        """The power of its length by which a run's variance grows, over 4 steps and over 16.

        It is 0 for independent steps, and nears 1 for a rate that wanders.
        """
        return self._growth(4), self._growth(16)


def forecasts(counts: Counts) -> Iterator[tuple[Forecast, Ints, Flags]]:
    """Each way to forecast, the series that it is of, and the steps before which it did best."""
    level, is_level = _level(counts, LEVEL), counts.present.copy()
    # Where the steps vary no more than chance makes them, there is no cycle to learn.
    is_rough = (level.variance > 1.5) & (level.degrees >= _FEWEST_IN_CYCLE) & counts.present
    rough = np.flatnonzero(is_rough.any(axis=1))
    others = []
    if len(rough):
        own = level if len(rough) == len(is_rough) else _level(counts.take(rough), LEVEL)
        (_, is_level[rough]), *others = _contest(own, is_rough[rough])
    yield level, np.arange(len(is_level)), is_level
    yield from ((forecast, rough, is_best) for forecast, is_best in others)


def _contest(level: Forecast, is_rough: Flags) -> Iterator[tuple[Forecast, Flags]]:
    """The level and then the others, each with the steps before which it had done best."""
    counts = level.counts
    candidates, best, least = [level], np.zeros(level.rows.shape, np.int8), level.variance
    for cycle in () if counts.clock is None else cycles(counts.clock):
        cyclic = _cyclic(counts, cycle, candidates[-1])
        wins = is_rough & (cyclic.degrees >= _FEWEST_IN_CYCLE)
        for plainer in candidates:
            wins &= cyclic.beats(plainer)
        best[wins], least = len(candidates), np.where(wins, cyclic.variance, least)
        candidates.append(cyclic)
    for index, forecast in enumerate(candidates):
        yield forecast, (best == index) & counts.present
    # After a model has improved, its older steps would hide a fall.
    recent = _level(counts, RECENT)
    yield recent, is_rough & (np.maximum(recent.variance, 1) < 0.15 * least) & counts.present


def memory_of(kind: int) -> int:
    return _SHORT_MEMORY if kind == RECENT else MEMORY


def _level(counts: Counts, kind: int) -> Forecast:
    memory = memory_of(kind)
    rows = trailing(counts.rows, memory)
    rates = np.clip(rate(trailing(counts.mistakes, memory), rows), 0, 1)
    return Forecast(kind, counts, rates, rows, rows > 0)


def _cyclic(counts: Counts, cycle: Cycle, plainer: Forecast) -> Forecast:
    """A phase that has had few rows leans on the plainer forecast."""
    mistakes, rows = (counts.pack(cycle.earlier(values)) for values in counts.unpacked)
    lent = np.where(rows > 0, 0.1 * counts.usual_rows, plainer.rows) + TINY
    rates = np.clip((mistakes + lent * plainer.rates) / (rows + lent), 0, 1)
    return Forecast(cycle.kind, counts, rates, rows + lent, rows > 0)
