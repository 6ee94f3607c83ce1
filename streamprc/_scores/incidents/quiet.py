"""What can be said of a total that has no incident."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.deviance import Floats, excess, log_odds, rate, shifted
from streamprc._scores.explanations.explain import noise_of
from streamprc._scores.incidents.evidence import FEWEST_STEPS, weigh
from streamprc._scores.incidents.falls import Watch
from streamprc._scores.incidents.forecasts import MEMORY
from streamprc._scores.incidents.watched import Watched

_NEWEST = 3  # steps
_PARTS = 6  # of a history, of which the first and the last are compared
_CLEAR = 5.0  # standard deviations
_LEAST_BURST, _LEAST_DRIFT = 1.0, 0.6  # in log-odds


class Sign(NamedTuple):
    """The last `steps` are worse than earlier ones, but may be a burst, or a wandering rate."""

    before: float
    now: float
    steps: int
    is_sudden: bool


def sign_of_a_fall(watched: Watched) -> Sign | None:
    """In the total. It is too weak for an incident, and too strong for an all-clear."""
    total = watched.by_weight() or watched
    mistakes, rows = total.mistakes[0], total.rows[0]
    steps = np.flatnonzero(rows)
    if len(steps) < 2 * _PARTS:
        return None

    def clarity(earlier: Ints, last: Ints, least: float) -> float:
        then, now = ((mistakes[x].sum(), rows[x].sum()) for x in (earlier, last))
        if log_odds(*now) - log_odds(*then) < least:
            return 0
        return float(excess(*now, rate(*then), then[1]))

    usual = steps[-MEMORY:-_NEWEST]
    wrong, counted = mistakes[usual], rows[usual]
    spread = excess(wrong, counted, wrong.sum() / counted.sum(), counted.sum())
    length = max(range(1, _NEWEST + 1), key=lambda n: clarity(usual, steps[-n:], _LEAST_BURST))
    part = len(steps) // _PARTS
    noise = noise_of((mistakes, rows)).variance
    for earlier, last, least, variance in (
        (usual, steps[-length:], _LEAST_BURST, max(float(np.mean(spread**2)), 1)),
        (steps[:part], steps[-part:], _LEAST_DRIFT, noise),
    ):
        if clarity(earlier, last, least) >= _CLEAR * np.sqrt(variance):
            before, now = (watched.share(0, x) for x in (earlier, last))
            return Sign(before, now, len(rows) - int(last[0]), earlier is usual)
    return None


def smallest_fall(
    watched: Sequence[Watched], clock: Floats | None = None, *, budget: float = 1.0
) -> tuple[float, float, int] | None:
    """The first total's rate of mistakes, the least to which a rise would show, and in what steps.

    Had the last quarter of the steps, or the last 24, held that rate, it would show about 9 times
    in 10. None if the history is too short, or the rows too few, for any fall to show.
    """
    total = watched[0].by_weight() or watched[0]
    track = Watch(watched, clock, False, budget).track(0, 0)._replace(mistakes=total.mistakes[0])
    steps = np.flatnonzero(track.rows)[-4 * MEMORY :]
    while rise := track.first_rise(steps):
        steps = steps[rise[0] :]
    length = min(max(len(steps) // 4, 3), 24, len(steps) - FEWEST_STEPS)
    if length < 2:
        return None
    earlier, last = steps[:-length], steps[-length:]
    recent = earlier[-MEMORY:]
    usual = (track.mistakes[recent].sum() + 0.5) / (track.rows[recent].sum() + 1)
    rates = shifted(usual, np.geomspace(0.1, 12, 60))
    mistakes, rows = (np.tile(column[steps], (len(rates), 1)) for column in track[:2])
    mistakes[:, -length:] = rates[:, None] * track.rows[last]
    times = None if clock is None else clock[steps]
    evidence = weigh(mistakes, rows, times, track.bar.at(steps), len(earlier))
    series, seen = np.nonzero(evidence.strength)
    if not len(series):
        return None
    # Real steps are noisy, so the rate that only just shows here would be missed half the time.
    least, variance = rates[series[0]], evidence.variance[series[0], seen[0]]
    error = np.sqrt(variance / (track.rows[last].sum() * least * (1 - least) + 1))
    return watched[0].share(0, recent), float(shifted(least, 3 * error)), length
