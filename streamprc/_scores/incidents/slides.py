"""Whether a rate got worse by degrees: flat at first, if at all, and then on a steady slope.

A forecast follows a slide, and takes its steps for wandering, so a line is fitted to them instead.
The constants were chosen by simulation. After changing one, run `python -m benchmarks incidents`.
"""

from functools import cached_property

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.deviance import Flags, Floats, excess, log_odds, rate, student
from streamprc._scores.incidents.bar import Bar
from streamprc._scores.incidents.cycles import DAY, WEEK, running
from streamprc._scores.incidents.forecasts import MEMORY
from streamprc._scores.incidents.wandering import Fit, Rates, chance_variance, trusted_degrees

SLIDE_LENGTHS = (11, 16, 24, 40, 64, 90, 128, 180, 256, 400, 640, 1000)
_LEAST_SLIDE = 0.2  # in log-odds: about a fifth more mistakes
_SURE_LEAD = 4.0  # in deviance; a slope fits wandering by luck more often than two levels do
_FAR = 0.34  # in log-odds, times the bar's quantile: further than a rate wanders
_LONGEST_DRIFT = 12  # steps; a rate that wanders is taken to turn back by then
_SWINGS = {DAY: 2.0, WEEK: 1.3}  # in log-odds: the most by which a cycle is taken to move a rate
_LEAST_RECORD = 0.15  # of the change
_FEWEST_GRADUAL = 9  # steps
_MOST_AT_FIRST = 0.65  # of the change in a slide's last third, how much its first may have
_JUMP, _CLEAR = 3.0, 4.0  # standard deviations


class Slides:
    """Runs of steps, each against the steps before it."""

    def __init__(self, rates: Rates) -> None:
        self._rates = rates

    @cached_property
    def _sums(self) -> Floats:
        rates, steps = self._rates, np.arange(self._rates.rows.shape[1])
        moments = rates.mistakes * steps, rates.rows * steps, rates.rows * steps**2
        jumps = np.diff(rates.shares, prepend=0) ** 2
        before = np.pad(rates.rows[:, :-1], [(0, 0), (1, 0)])
        return running(np.stack([*moments, jumps * rate(rates.rows * before, rates.rows + before)]))

    def strength(self, series: Ints, first: Ints, length: int, bar: Bar) -> Floats:
        """1 or more for a slide, and otherwise 0. `bar` is that of each run's last step."""
        oldest, stop = np.maximum(first - MEMORY, 0), first + length
        edges = np.stack([oldest, first, stop - length // 4, stop])
        mistakes, rows = np.diff(self._rates.sums[:2, series, edges], axis=1)
        reached = log_odds(mistakes[2], rows[2]) - log_odds(mistakes[0], rows[0])
        strength, at = np.zeros(len(series)), np.flatnonzero(reached >= _LEAST_SLIDE)
        if len(at):
            strength[at] = self._judged(series[at], first[at], length, bar.at(at), reached[at])
        return strength

    def _judged(self, series: Ints, first: Ints, length: int, bar: Bar, reached: Floats) -> Floats:
        fit, slope, jitter = self._fit(series, first, length)
        change = np.minimum(slope, reached)
        trust = trusted_degrees(bar, fit.variance)
        strength = fit.clarity / student(bar.quantiles + 1, fit.degrees + trust)
        if not (strength >= 1).any():
            return np.zeros(len(series))

        is_straight = self._rates.lead_over_wandering(fit, bar.rivals) >= _SURE_LEAD
        # What the steps share with their neighbours does not average out.
        lasting = _LONGEST_DRIFT * np.maximum(1 - jitter / np.maximum(fit.variance, 1), 0)
        is_far = (change >= _FAR * bar.quantiles) & (strength >= np.sqrt(1 + lasting))
        is_slide = (strength >= 1) & (change >= _LEAST_SLIDE) & (is_straight | is_far)
        at = np.flatnonzero(is_slide)
        is_slide[at] = ~self._may_be_a_cycle(series[at], first[at], length, change[at])
        return np.asarray(strength * is_slide)

    def _fit(self, series: Ints, first: Ints, length: int) -> tuple[Fit, Floats, Floats]:
        """The least-squares fit, its change in log-odds, and the variance between neighbours."""
        oldest, stop, knee = np.maximum(first - MEMORY, 0), first + length, first - 1.0
        sums, moments = self._rates.sums, self._sums
        mistakes, rows, squares = sums[:, series, stop] - sums[:, series, oldest]
        own_mistakes, own_rows = sums[:2, series, stop] - sums[:2, series, first]
        timed_mistakes, times, square_times = moments[:3, series, stop] - moments[:3, series, first]
        # The line rises with the steps since its knee.
        reach = times - knee * own_rows
        spread = square_times - knee * (times + reach) - reach**2 / rows
        slope = (timed_mistakes - knee * own_mistakes - reach * mistakes / rows) / spread
        level = (mistakes - slope * reach) / rows
        start, end = (
            log_odds(np.clip(x, 0, 1) * rows, rows) for x in (level, level + slope * length)
        )

        degrees, unit = stop - oldest - 2, chance_variance(mistakes, rows)
        variance = (squares - mistakes**2 / rows - slope**2 * spread) / unit / degrees
        clarity = slope * np.sqrt(spread / unit / np.maximum(variance, 1))
        jitter = (moments[3, series, stop] - moments[3, series, oldest + 1]) / unit / (degrees + 1)
        fit = Fit(series, oldest, stop, unit, variance, clarity)
        return fit, end - start, np.maximum(jitter, 1)

    def _may_be_a_cycle(self, series: Ints, first: Ints, length: int, change: Floats) -> Flags:
        """Until a cycle has come round, a slide must outdo any. After that, it must be a record."""
        counts = self._rates.counts
        if counts.clock is None or not len(series):
            return np.zeros(len(series), bool)
        edges = np.stack([0 * first, first, first + length - 1])
        born, start, end = counts.clock[counts.steps[series, edges]]
        span, is_excused = end - start, ~self._is_record(series, first, length, change)
        for period, swing in _SWINGS.items():
            is_unseen = (end - born < 1.25 * period) & (span < period)
            is_excused |= is_unseen & (
                change < swing * np.sin(np.pi * np.minimum(span / period, 0.5))
            )
        return np.asarray(is_excused & (span < WEEK))

    def _is_record(self, series: Ints, first: Ints, length: int, change: Floats) -> Flags:
        """Whether its last quarter is clearly worse than any such stretch up to its middle."""
        own, which = np.unique(series, return_inverse=True)
        sums, quarter = self._rates.sums[:2, own], length // 4
        stretches = log_odds(*(sums[..., quarter:] - sums[..., :-quarter]))
        worst = np.maximum.accumulate(stretches, axis=1)[which, first + length // 2 - quarter]
        return np.asarray(
            stretches[which, first + length - quarter] - worst >= _LEAST_RECORD * change
        )


def onset_gains(residuals: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """For each step, the log-likelihood gained by a slope that starts there, and by a new level."""

    def onward(values: Floats) -> Floats:
        return np.asarray(values[::-1].cumsum()[::-1])

    def gain(products: Floats, sums: Floats, squares: Floats) -> Floats:
        return np.asarray(rate(np.maximum(products, 0) ** 2 / 2, squares - sums**2 / total))

    total = variances.sum()
    left, weight = onward(residuals - variances * residuals.sum() / total), onward(variances)
    reach = onward(weight)
    return gain(onward(left), reach, 2 * onward(reach) - reach), gain(left, weight, weight)


def is_gradual(mistakes: Floats, rows: Floats, before: float, variance: float) -> bool:
    """Whether an incident's steps went on getting worse, so that their mean would understate it."""

    def thirds(count: int) -> tuple[Floats, Floats]:
        firsts = np.arange(3) * count // 3
        return np.add.reduceat(mistakes[:count], firsts), np.add.reduceat(rows[:count], firsts)

    # It may have levelled off since.
    for count in (x for x in (len(rows), len(rows) // 2) if x >= _FEWEST_GRADUAL):
        wrong, total = thirds(count)
        first, middle, last = wrong / total - before
        clarity = excess(wrong[2], total[2], wrong[0] / total[0], total[0]) / np.sqrt(variance)
        if first < middle < last and first <= _MOST_AT_FIRST * last and clarity >= _CLEAR:
            return bool(rate(*thirds(len(rows)))[2] - before >= middle)  # It has stayed down.
    return False


def is_a_jump(
    mistakes: Floats, rows: Floats, at: int, variance: float, quantile: float
) -> bool | None:
    """Whether a new level from `at` on fits better than one line. None while that is unclear."""
    usual, steps = (mistakes.sum() + 0.5) / (rows.sum() + 1), np.arange(len(rows), dtype=np.float64)

    def clarity(shape: Floats, given: Floats) -> float:
        own = shape - np.polyval(np.polyfit(given, shape, 1, w=np.sqrt(rows)), given)
        error = np.sqrt(rows @ own**2 * usual * (1 - usual) * variance)
        return max(float(rate(mistakes @ own, error)), 0)

    if not 1 < at < len(rows):
        return True
    is_after = (steps >= at).astype(np.float64)
    jump, slope = clarity(is_after, steps), clarity(steps, is_after)
    if jump >= quantile + 1:
        return True
    return jump > slope if abs(jump**2 - slope**2) >= _JUMP**2 else None
