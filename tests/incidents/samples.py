"""Steps of rows with known rates."""

from datetime import UTC, datetime, timedelta

import numpy as np

from streamprc import Confusion, Segmented

HOUR, DAY = 3600, 86_400
MONDAY = datetime(2024, 1, 1, tzinfo=UTC)


def at(step, length=HOUR):
    return MONDAY + timedelta(seconds=step * length)


def levels(*runs):
    """Pairs of a value and the number of steps for which it holds."""
    return np.concatenate([np.full(steps, float(value)) for value, steps in runs])


def fill(target, recalls, rows=200, *key, seed=0, length=HOUR, w=None):
    rows = np.broadcast_to(rows, len(recalls))
    found = np.random.default_rng(seed).binomial(rows, recalls)
    times = MONDAY.timestamp() + np.arange(len(recalls)).repeat(2) * length
    keys = [[each] * len(times) for each in key]
    count = np.column_stack([found, rows - found]).ravel()
    target.update_many(*keys, [1] * len(times), [1, 0] * len(recalls), w, t=times, count=count)
    return target


def history(recalls, rows=200, *, length=HOUR, **options):
    return fill(Confusion(step=f"{length}s"), recalls, rows, length=length, **options)


def segments(recalls, rows=200, names=None):
    by = Segmented(Confusion(step="1h"), names=names)
    for seed, (key, each) in enumerate(recalls.items()):
        fill(by, each, rows, key, seed=seed)
    return by


def spans(incidents, length=HOUR):
    def step(time):
        return time and (time - MONDAY).total_seconds() / length

    return [(step(incident.start), step(incident.end)) for incident in incidents]
