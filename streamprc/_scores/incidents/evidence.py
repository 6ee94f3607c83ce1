"""Whether the newest steps are worse than the steps before them allow."""

from typing import NamedTuple

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.deviance import Flags, Floats, log_odds, student
from streamprc._scores.incidents.forecasts import Counts, Forecast, forecasts

FEWEST_STEPS = 3  # before a fall
LENGTHS = (1, 2, 3, 4, 5, 6, 8, 11, 16, 24, 40, 64)
_LEAST_CHANGE = 0.1  # in log-odds: a tenth more mistakes
# One step or two may be a burst. They count alone only at this many standard deviations.
_STARK = {1: 10.0, 2: 7.0}


class Bar(NamedTuple):
    """What evidence must pass, at each step."""

    quantiles: Floats  # of the normal distribution
    trust: Floats  # the degrees of freedom that a short history is granted

    def at(self, steps: Ints) -> "Bar":
        return Bar(self.quantiles[steps], self.trust[steps])


class Evidence(NamedTuple):
    """For each series and step, of the run of steps that ends there and is most clearly worse."""

    strength: Floats  # 1 or more if it is an incident, and otherwise 0
    first: Ints  # the step that the run starts with
    variance: Floats  # of a step before it, as a multiple of what independent rows would have
    forecast: Ints  # which kind it was judged by


def weigh(
    mistakes: Floats, rows: Floats, clock: Floats | None, bar: Bar, since: int = 0
) -> Evidence:
    """Of the runs that start at the step `since` or later."""
    counts, shape = Counts(mistakes, rows, clock), rows.shape
    found = Evidence(
        np.zeros(shape), np.zeros(shape, np.int64), np.ones(shape), np.zeros(shape, np.int64)
    )
    lowest = bar.quantiles.min()
    for forecast, is_best in forecasts(counts):
        is_best = is_best & (counts.steps >= since)
        is_best[:, :FEWEST_STEPS] = False
        if not is_best.any():
            continue
        sums, weights = forecast.sums
        needed = np.where(is_best, (0.7 * lowest) ** 2 * np.maximum(forecast.variance, 1), np.inf)
        for length in (length for length in LENGTHS if length < shape[1]):
            total = sums[:, length:] - sums[:, :-length]
            weight = np.maximum(weights[:, length:] - weights[:, :-length], 1e-9)
            passes = total * np.abs(total) > needed[:, : shape[1] - length + 1] * weight
            series, first = np.nonzero(passes & counts.present[:, length - 1 :])
            if len(series):
                _judge(forecast, series, first, length, bar, found)
    return found


def _judge(
    forecast: Forecast, series: Ints, first: Ints, length: int, bar: Bar, found: Evidence
) -> None:
    """Test some runs in full, and record those that are clearer than any found so far."""
    counts = forecast.counts
    last = counts.steps[series, first + length - 1]
    variance = np.maximum(forecast.variance[series, first], 1)
    degrees = forecast.degrees[series, first]
    near, far = (powers[series, first] for powers in forecast.drift)
    drift = np.minimum(np.where((length >= 8) & (degrees >= 64), np.maximum(near, far), near), 1)
    # The first steps are few, so they can be given more of the false alarms.
    normal = bar.quantiles[last] - 0.9 / (1 + degrees / 8)
    needed = student(normal, degrees / (1 + 3 * drift) + bar.trust[last]) * length ** (drift / 2)

    run = series[:, None], first[:, None] + np.arange(length)
    errors, weights = forecast.errors[run] / np.sqrt(variance)[:, None], counts.counted[run]
    most = np.maximum(needed / np.sqrt(2.6), 2.5)[:, None] if length > 2 else np.inf
    total = (np.sqrt(weights) * np.minimum(errors, most)).sum(axis=1)
    strength = total / np.sqrt(weights.sum(axis=1)) / needed

    rows = counts.rows[run].sum(axis=1)
    expected = (counts.rows[run] * forecast.rates[run]).sum(axis=1)
    change = log_odds(counts.mistakes[run].sum(axis=1), rows) - log_odds(expected, rows)
    clear = (strength >= 1) & (change >= _LEAST_CHANGE) & _is_no_burst(errors, change, degrees)
    clear &= strength > found.strength[series, last]
    at = series[clear], last[clear]
    found.strength[at], found.variance[at] = strength[clear], variance[clear]
    found.forecast[at] = forecast.kind
    found.first[at] = counts.steps[series, first][clear]


def _is_no_burst(errors: Floats, change: Floats, degrees: Floats) -> Flags:
    """A short history may not have shown yet how far the rate moves of itself."""
    length = errors.shape[1]
    # Each step of a fall joins the forecast of the next, which dulls it in a short history.
    dulled = np.sqrt((degrees + 1) / (degrees + 1 + length))
    stark = _STARK.get(length, 5.0) * dulled
    is_stark: Flags = (errors.mean(axis=1) >= stark) & (errors.min(axis=1) >= stark / 2)
    if length in _STARK:
        return is_stark
    return np.asarray(is_stark | (change >= dulled * np.minimum(0.75, 3 / np.sqrt(degrees + 1))))
