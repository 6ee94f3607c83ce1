"""When a feed dried up: far fewer rows than it had at such times before."""

import math
from collections import defaultdict, deque
from collections.abc import Collection
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from streamprc._scores.deviance import Floats
from streamprc._scores.incidents.cycles import DAY, HOUR, is_weekend, phases

_TRICKLE = 0.15  # of the usual rows, or fewer, is dry
_FLOWING = 0.4  # of the usual rows, or more, is back
_SURPRISE = 14.0  # minus the log of the chance of a lull that is an incident
_FEWEST_STEPS = 4  # with rows, before a feed can dry up
_FEWEST_ERRORS = 8  # until then, neighbouring steps show how much the feed varies
_MEMORY = 48  # steps


class DrySpell(NamedTuple):
    """Steps are given by their index, as in a `Fall`, and the figures are rows in a step."""

    start: int
    seen: int
    end: int | None
    closed: int | None
    before: float
    during: float


def find_dry_spells(
    rows: Floats, clock: Floats | None = None, *, unfinished: bool = False
) -> list[DrySpell]:
    """Oldest first. An unfinished last step can end a spell, but cannot begin one."""
    habit, spells = _Habit(clock, len(rows)), []
    lull: list[tuple[int, float]] = []  # the steps that may be dry, and what each usually has
    seen, surprise, worst = None, 0.0, 0.0
    for step, count in enumerate(rows.tolist()):
        usual = habit.usual(step)
        share = _TRICKLE if seen is None else _FLOWING
        # A time that is quiet anyway, or new, neither adds to a lull nor ends it.
        if count <= share * (usual or habit.mean) and habit.is_formed:
            if not (unfinished and step == len(rows) - 1):
                lull.append((step, usual))
                surprise += habit.surprise(count, usual)
            if seen is None and surprise >= max(_SURPRISE, 2 * worst):
                seen = step
            if seen is not None or usual or (len(lull) > 1 and surprise):
                continue
            # Its quiet is learnt at once, and it stays in the lull in case that goes on.
            habit.learn(step, count, usual)
            continue
        if seen is not None and usual < _TRICKLE * habit.mean and count <= _TRICKLE * habit.mean:
            continue
        if seen is None:
            worst = max(worst * 0.999, surprise)
            for quiet, expected in lull:
                if expected:
                    habit.learn(quiet, float(rows[quiet]), expected)
        else:
            spells.append(_spell(rows, lull, seen, step))
        habit.learn(step, count, usual)
        lull, seen, surprise = [], None, 0.0
    return spells if seen is None else [*spells, _spell(rows, lull, seen, None)]


def _spell(rows: Floats, lull: list[tuple[int, float]], seen: int, end: int | None) -> DrySpell:
    """It starts when rows were first missed, not with a quiet night before that."""
    missed = [(step, usual) for step, usual in lull if usual]
    start, before = missed[0][0], float(np.mean([usual for step, usual in missed if step <= seen]))
    return DrySpell(start, seen, end, end, before, float(rows[start : lull[-1][0] + 1].mean()))


class _Habit:
    """How many rows a feed has at each time, and how much that varies."""

    def __init__(self, clock: Floats | None, steps: int) -> None:
        self._recent: deque[float] = deque(maxlen=_MEMORY)
        self._alike: defaultdict[int, deque[float]] = defaultdict(lambda: deque(maxlen=7))
        self._errors: deque[float] = deque(maxlen=_MEMORY)
        self._busy = self._steps = 0
        self._total = 0.0
        self._clock = clock if steps > 1 else None
        if self._clock is not None:
            self._length = float(self._clock[1] - self._clock[0])
            self._phases = phases(self._clock)[1].tolist()
            self._weekend = is_weekend(self._clock).tolist()

    @property
    def is_formed(self) -> bool:
        return self._busy >= _FEWEST_STEPS

    @property
    def mean(self) -> float:
        return self._total / max(self._steps, 1)

    def usual(self, step: int) -> float:
        """0 at a time when the feed may well rest."""
        lately = sum(self._recent) / max(len(self._recent), 1)
        if self._clock is None or self._length > DAY + HOUR:
            return lately
        # The same hour on this kind of day, and on the other kind: a weekday or a weekend.
        alike, other = (self._alike[(self._phases[step] + shift) % 48] for shift in (0, 24))
        if alike:
            is_known = len(alike) * self._length >= HOUR or len(alike) == alike.maxlen or not other
            return _typical(alike) if is_known else min(_typical(alike), _typical(other))
        if self._weekend[step] and (self._length >= DAY - HOUR or self._rests_daily()):
            return 0.0
        if other:
            return _typical(other)
        # Within its first day, only short steps are judged, and by the steps just before.
        return lately if self._length < HOUR / 4 else 0.0

    def _rests_daily(self) -> bool:
        hours = [_typical(self._alike[hour]) for hour in range(24) if self._alike[hour]]
        return bool(hours) and min(hours) <= _TRICKLE * max(hours)

    def learn(self, step: int, count: float, usual: float) -> None:
        if not count and not self._busy:
            return  # The feed has not begun.
        self._recent.append(count)
        self._busy, self._steps = self._busy + bool(count), self._steps + 1
        self._total += count
        if self._clock is not None:
            self._alike[self._phases[step]].append(count)
        if usual:
            self._errors.append((count - usual) ** 2 / max(count, usual))

    def surprise(self, count: float, usual: float) -> float:
        """Of so few rows, if they come in clumps. One step alone is never enough."""
        if not usual:
            return 0.0
        errors: Collection[float] = self._errors
        if len(errors) < _FEWEST_ERRORS:
            errors = [(a - b) ** 2 / max(a, b, 1) for a, b in pairwise(self._recent)]
        clump = 2 * max(sum(errors) / len(errors), 1)
        lack = usual - count - (count and count * math.log(usual / count))
        return min(lack / clump, 0.55 * _SURPRISE)


def _typical(counts: deque[float]) -> float:
    """The lower of the mean and the median, unless rows are too few for a median."""
    mean = sum(counts) / len(counts)
    return mean if mean < 2 else min(mean, median(counts))
