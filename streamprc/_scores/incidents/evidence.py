"""Whether the newest steps are worse than the steps before them allow.

The constants were chosen by simulation. After changing one, run `python -m benchmarks incidents`.
"""

from typing import NamedTuple

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.deviance import TINY, Flags, Floats, excess, log_odds, rate, shifted, student
from streamprc._scores.incidents.bar import Bar
from streamprc._scores.incidents.forecasts import LEVEL, Counts, Forecast, forecasts
from streamprc._scores.incidents.shifts import shift_strength
from streamprc._scores.incidents.slides import SLIDE_LENGTHS, Slides
from streamprc._scores.incidents.wandering import Rates

FEWEST_STEPS = 3  # before a fall
_RUN_LENGTHS = (1, 2, 3, 4, 5, 6, 8, 11, 16, 24, 40, 64)
_SHIFT_LENGTHS = (3, 4, 5, 6, 8, 11, 13, 16, 20, 24, 30, 40, 50, 64, 90, 128, 180)
_LEAST_CHANGE = 0.1  # in log-odds: a tenth more mistakes
_DAILY_SWING = 2.0  # in log-odds: the most by which night and day are taken to differ
_SHORT_HISTORY = 50  # steps
_LONGEST_DRIFT = 16  # steps; a rate that wanders is taken to turn back by then
_SUDDEN = 2.7  # standard deviations, from one step to the next
_LEAP = 4  # the most steps on either side of a leap


class Evidence(NamedTuple):
    """For each series and step, of the run of steps that ends there and is most clearly worse."""

    strength: Floats  # 1 or more if it is an incident, and otherwise 0
    first: Ints  # the step that the run starts with
    variance: Floats  # of a step before it, as a multiple of what independent rows would have
    forecast: Ints  # which kind it was judged by


class Trigger(NamedTuple):
    """A run of steps that is clearly worse than those before it."""

    first: int
    seen: int
    strength: float
    variance: float
    forecast: int
    sign: int  # -1 if it has clearly fewer mistakes, in a series that is watched both ways


def first_triggers(
    mistakes: Floats,
    rows: Floats,
    clock: Floats | None,
    bar: Bar,
    signs: tuple[int, ...],
    since: int = 0,
) -> dict[int, Trigger]:
    """The earliest of each series that has any."""
    found: dict[int, Trigger] = {}
    for sign in signs:
        evidence = weigh(mistakes if sign > 0 else rows - mistakes, rows, clock, bar, since)
        for series in np.flatnonzero(evidence.strength.any(axis=1)).tolist():
            seen = int((evidence.strength[series] > 0).argmax())
            strength, first, variance, kind = (x[series, seen].item() for x in evidence)
            if series not in found or seen < found[series].seen:
                found[series] = Trigger(first, seen, strength, variance, kind, sign)
    return found


def weigh(
    mistakes: Floats, rows: Floats, clock: Floats | None, bar: Bar, since: int = 0
) -> Evidence:
    """Of the runs that start at the step `since` or later."""
    everything, shape = Counts(mistakes, rows, clock), rows.shape
    found = Evidence(
        np.zeros(shape), np.zeros(shape, np.int64), np.ones(shape), np.zeros(shape, np.int64)
    )
    lowest, rates, width = bar.quantiles.min(), Rates(everything), everything.rows.shape[1]
    slides = Slides(rates)
    for forecast, indices, is_best in forecasts(everything):
        counts = forecast.counts
        is_best = is_best & (counts.firsts >= since)
        is_best[:, :FEWEST_STEPS] = False
        if not is_best.any():
            continue
        sums, weights = forecast.sums
        needed = np.where(is_best, (0.7 * lowest) ** 2 * np.maximum(forecast.variance, 1), np.inf)
        shift_lengths = _SHIFT_LENGTHS if forecast.kind == LEVEL else ()
        for length in sorted(
            x for x in {*_RUN_LENGTHS, *shift_lengths, *SLIDE_LENGTHS} if x < width
        ):
            total = sums[:, length:] - sums[:, :-length]
            weight = np.maximum(weights[:, length:] - weights[:, :-length], 1e-9)
            passes = total * np.abs(total) > needed[:, : width - length + 1] * weight
            series, first = np.nonzero(passes & counts.present[:, length - 1 :])
            if not len(series):
                continue
            last, strength = counts.steps[series, first + length - 1], np.zeros(len(series))
            own = bar.at(last)
            if length in _RUN_LENGTHS:
                strength = _Runs(forecast, series, first, length, own).strength()
            if length in shift_lengths:
                strength = np.maximum(strength, shift_strength(rates, series, first, length, own))
            if length in SLIDE_LENGTHS:
                strength = np.maximum(
                    strength, slides.strength(indices[series], first, length, own)
                )
            clear = (strength >= 1) & (strength > found.strength[indices[series], last])
            at, start = (indices[series[clear]], last[clear]), (series[clear], first[clear])
            found.strength[at], found.first[at] = strength[clear], counts.firsts[start]
            found.variance[at] = np.maximum(forecast.variance[start], 1)
            found.forecast[at] = forecast.kind
    return found


class _Runs:
    """Runs of one length. Each starts at the step `first` of its `series`, as `Counts` packs them.

    A rate may wander, but it does so by degrees. So there are two ways to be an incident: to stay
    further from the forecast than the past allows, or to leap from the steps just before. `bar` is
    that of each run's last step.
    """

    def __init__(
        self, forecast: Forecast, series: Ints, first: Ints, length: int, bar: Bar
    ) -> None:
        self._forecast, self._length, self._at = forecast, length, (series, first)
        deviation = np.sqrt(np.maximum(forecast.variance[self._at], 1))
        self._degrees = degrees = forecast.degrees[self._at]
        near, far = (powers[self._at] for powers in forecast.drift)
        is_long = (length >= 8) & (degrees >= 64)
        self._drift = np.minimum(np.where(is_long, np.maximum(near, far), near), 1)
        self._quantile, self._trust = bar.quantiles, np.minimum(bar.trust, 0.7 * degrees)
        # The first steps are few, so they can be given more of the false alarms.
        self._normal = self._quantile - 1.1 / (1 + degrees / 8)
        self._is_first_day = forecast.counts.is_first_day(series, first)
        self._steps = first[:, None] + np.arange(length)
        self._errors = self._of(forecast.errors, self._steps) / deviation[:, None]

    def _of(self, values: Floats, steps: Ints) -> Floats:
        return np.asarray(values[self._at[0][:, None], np.maximum(steps, 0)] * (steps >= 0))

    def strength(self) -> Floats:
        if self._length <= 2:
            return self._leap()
        return np.maximum(self._stay(), self._leap()) if self._length <= _LEAP else self._stay()

    def _stay(self) -> Floats:
        counts, drift, degrees = self._forecast.counts, self._drift, self._degrees
        # Steps that drift together tell less of the variance, and a run of them varies more.
        needed = student(self._normal, degrees / (1 + 20 * drift**2) + self._trust)
        needed *= min(self._length, _LONGEST_DRIFT) ** (drift / 2)
        # No two steps can pass by themselves, however bad they are.
        errors = np.minimum(self._errors, np.maximum(needed / np.sqrt(2.6), 2.5)[:, None])
        weights = self._of(counts.counted, self._steps)
        strength = (np.sqrt(weights) * errors).sum(axis=1) / np.sqrt(weights.sum(axis=1)) / needed

        rows = self._of(counts.rows, self._steps)
        expected = (rows * self._of(self._forecast.rates, self._steps)).sum(axis=1)
        mistakes, total = self._of(counts.mistakes, self._steps).sum(axis=1), rows.sum(axis=1)
        change = log_odds(mistakes, total) - log_odds(expected, total)
        return np.asarray(strength * (change >= self._least_change()))

    def _least_change(self) -> Floats:
        """A rate may move further of itself than it has yet, above all if it is known to wander.

        Among many series, one is likely to. A change that has lasted is given more credit.
        """
        unknown = (_SHORT_HISTORY / (self._degrees + 1)) ** 1.25
        doubt = np.minimum(unknown + 1.4 * self._drift, 1 + 0.2 * self._drift)
        doubt *= min(_LONGEST_DRIFT / self._length, 1) ** 0.25
        least = np.where(self._is_first_day, _DAILY_SWING, _LEAST_CHANGE)
        return np.asarray(np.maximum(0.06 * self._quantile**2 * doubt, least))

    def _leap(self) -> Floats:
        """Each of the steps must be worse than those just before, and than the forecast."""
        forecast, counts = self._forecast, self._forecast.counts
        earlier = self._at[1][:, None] + np.arange(-_LEAP, 0)
        known = self._of(counts.rows, earlier).sum(axis=1, keepdims=True)
        usual = self._of(counts.mistakes, earlier).sum(axis=1, keepdims=True) / known
        if forecast.kind > LEVEL:
            rates = np.clip(self._of(forecast.rates, self._steps), TINY, 1 - TINY)
            then = self._of(counts.rows * forecast.rates, earlier).sum(axis=1, keepdims=True)
            usual = shifted(usual, np.log(rates / (1 - rates)) - log_odds(then, known))
        rows = self._of(counts.counted, self._steps)
        mistakes = (
            rows * self._of(counts.mistakes, self._steps) / self._of(counts.rows, self._steps)
        )
        each, total = excess(mistakes, rows, usual, known), rows.sum(axis=1)
        expected, mean = (usual * rows).sum(axis=1), each.mean(axis=1)
        leap = excess(mistakes.sum(axis=1), total, expected / total, known[:, 0])

        # How the steps differ among themselves tells of the variance too.
        earlier_degrees = self._degrees * 2 / 3
        degrees = earlier_degrees + self._length - 1
        squares = earlier_degrees * forecast.jitter[self._at] + self._length * each.var(axis=1)
        deviation = np.sqrt(np.maximum(rate(squares, degrees), 1))
        needed = deviation * student(self._normal, degrees + self._trust)
        needed *= np.sqrt(1 + 3 * self._drift * np.minimum(self._degrees / 12, 1))

        change = log_odds(mistakes.sum(axis=1), total) - log_odds(expected, total)
        is_clear = (each.min(axis=1) >= mean / 2) & (change >= _LEAST_CHANGE)
        # A few bad steps may be a burst. The fewer they are, the more extreme they must be.
        is_clear &= mean >= (3.1 * self._quantile - 2.6 * self._length) * deviation
        is_clear &= (self._errors.mean(axis=1) >= 2) & self._is_sudden(deviation)
        return np.asarray(leap / needed * is_clear)

    def _is_sudden(self, deviation: Floats) -> Flags:
        """Whether much of the change came in its first step, which is not so on a slope."""
        counts, steps = self._forecast.counts, self._at[1][:, None] + np.arange(-3, self._length)
        mistakes, rows = self._of(counts.mistakes, steps), self._of(counts.rows, steps)
        shares = rate(mistakes, rows)
        jump = excess(mistakes[:, 3], rows[:, 3], shares[:, 2], rows[:, 2]) / deviation
        if self._forecast.kind > LEVEL:
            shares -= self._of(self._forecast.rates, steps)
        whole = shares[:, 3:].mean(axis=1) - shares[:, :3].mean(axis=1)
        needed = _SUDDEN + 0.6 * self._is_first_day
        return np.asarray((shares[:, 3] - shares[:, 2] >= 0.45 * whole) & (jump >= needed))
