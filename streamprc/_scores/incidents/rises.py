"""A model that has got far better is held to its new level, since its past would hide a fall."""

import numpy as np

from streamprc._scores.deviance import Flags, Floats, excess, rate
from streamprc._scores.incidents.cycles import running

_HALVES = 7, 28  # in steps: both halves of a run must be better
_LEAST_GAIN = 2.2  # times the odds of being right, which a rate that only wanders seldom gains
_LEAST_RECORD = 1.3  # likewise, over the best run before
_CLEAR = 5.0  # standard deviations


def _odds(mistakes: Floats, rows: Floats) -> Floats:
    """Of being right."""
    return (rows - mistakes + 0.5) / (mistakes + 0.5)


def _have_risen(mistakes: Floats, rows: Floats, half: int) -> Flags:
    """Series by steps, from `half` on: whether the run that starts there is far better.

    `mistakes` and `rows` are running sums.
    """
    count = rows.shape[1] - 3 * half
    if count <= 0:
        return np.zeros((len(rows), 0), bool)
    earlier, earlier_rows = mistakes[:, half : -2 * half], rows[:, half : -2 * half]
    halves = _odds(*(x[:, 2 * half :] - x[:, half:-half] for x in (mistakes, rows)))
    least = np.minimum(halves[:, :-half], halves[:, half:])
    found = least >= _LEAST_GAIN * _odds(earlier, earlier_rows)
    if found.any():
        wrong, total = (x[:, 2 * half :] - x[:, : -2 * half] for x in (mistakes, rows))
        usual, runs = rate(earlier, earlier_rows), _odds(wrong, total)
        found &= excess(wrong[:, half:], total[:, half:], usual, earlier_rows) <= -_CLEAR
        # A good day or weekend that has been seen before is part of a cycle.
        best = np.maximum.accumulate(runs, axis=1)[:, : max(count - 2 * half, 0)]
        found[:, 2 * half :] &= runs[:, 3 * half :] >= _LEAST_RECORD * best
    return found


def any_rise(mistakes: Floats, rows: Floats) -> Flags:
    """For each series."""
    sums = running(mistakes), running(rows)
    return np.asarray(np.any([_have_risen(*sums, x).any(axis=1) for x in _HALVES], axis=0))


def first_rise(mistakes: Floats, rows: Floats) -> tuple[int, int] | None:
    """Of one series: a step that is surely at the new level, and the step after it was clear."""
    found, sums = [], (running(mistakes[None]), running(rows[None]))
    for half in _HALVES:
        for start in (half + np.flatnonzero(_have_risen(*sums, half))[:1]).tolist():
            found.append((start + half, start + 2 * half))
    return min(found, key=lambda rise: rise[1], default=None)
