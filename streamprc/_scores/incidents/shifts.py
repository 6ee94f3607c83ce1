"""Whether a rate moved from one level to another: flat before a fall, and flat after it."""

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.deviance import Floats, excess, log_odds, student
from streamprc._scores.incidents.bar import Bar
from streamprc._scores.incidents.forecasts import MEMORY
from streamprc._scores.incidents.wandering import Fit, Rates, chance_variance, trusted_degrees

_LEAST_SHIFT = 0.05  # in log-odds: a twentieth more mistakes
_FEWEST_FLAT = 6  # steps before a shift; fewer can look flat by luck, even in bursts


def shift_strength(rates: Rates, series: Ints, first: Ints, length: int, bar: Bar) -> Floats:
    """For each run, 1 or more if it is a shift, and otherwise 0. `bar` is that of its last step."""
    oldest, stop = np.maximum(first - MEMORY, 0), first + length
    sums = rates.sums[:, series, np.stack([oldest, first, stop])]
    mistakes, rows, squares = np.diff(sums, axis=1)  # each before the run, and in it
    z = excess(mistakes[1], rows[1], mistakes[0] / rows[0], rows[0])
    if not (z > bar.quantiles).any():
        return np.zeros(len(z))

    degrees = np.diff([oldest, first, stop], axis=0) - 1
    total = degrees.sum(axis=0)
    by_chance = chance_variance(mistakes, rows)
    unit = (degrees * by_chance).sum(axis=0) / total
    residuals = squares - mistakes**2 / rows
    variance = residuals.sum(axis=0) / unit / total
    # A burst or two in the run make it uneven, so they count against it.
    own = residuals[1] / by_chance[1] / degrees[1]
    clarity = z / np.sqrt(np.maximum(np.maximum(variance, own / 1.5), 1))
    strength = clarity / student(bar.quantiles + 0.5, total + trusted_degrees(bar, variance))

    lead = rates.lead_over_wandering(Fit(series, oldest, stop, unit, variance, clarity), bar.rivals)
    change = log_odds(mistakes[1], rows[1]) - log_odds(mistakes[0], rows[0])
    is_shift = (strength >= 1) & (lead >= 0) & (change >= _LEAST_SHIFT)
    is_shift &= (first >= _FEWEST_FLAT) & ~rates.counts.is_first_day(series, first)
    return np.asarray(strength * is_shift)
