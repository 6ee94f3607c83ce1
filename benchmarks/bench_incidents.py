"""Incidents and explanations: false alarms, delays and causes on fresh seeds, and their cost."""

import itertools
import statistics
import time

import numpy as np
import pandas as pd

from benchmarks.harness import Figure, duration
from streamprc import Confusion, Segmented

HOUR, DAY = 3600, 86_400
STEPS, ROWS = 200, 200
RUNS, WIDE_RUNS, EXPLAINED_RUNS = 200, 30, 100
SHAPES = "independent", "bursts", "uneven steps", "wandering", "daily cycle", "weekly cycle"
DELAYS = {"independent": 4, "bursts": 8, "uneven steps": 8, "daily cycle": 12}
# Rows a step, steps before and after, recall before and after, segments, and runs.
MILD_FALLS = (
    (200, 30, 30, 0.9, 0.85, 1, 200),
    (2000, 30, 10, 0.9, 0.88, 1, 200),
    (57, 42, 18, 0.7, 0.53, 3, 100),
    (200, 30, 30, 0.8, 0.7, 10, 100),
    (200, 30, 30, 0.9, 0.835, 1000, 20),
)
# Rows a step, flat steps, sliding steps, and recall at the end. It is 0.9 at first.
SLIDES = (500, 40, 60, 0.8), (500, 0, 90, 0.7), (50, 40, 60, 0.6)
SIZES = 6, 4, 3, 5, 2  # the values of each part of a key


def shifted(rates, log_odds):
    odds = rates / (1 - rates) * np.exp(log_odds)
    return odds / (1 + odds)


def draw(rng, shape, segments, fall=STEPS):
    """Misses and positives, by segment and step, and the times. Recall is 0.8, then 0.6."""
    size, length = (segments, STEPS), DAY if shape == "weekly cycle" else HOUR
    times = (rng.integers(168) + np.arange(STEPS)) * length
    rates = np.broadcast_to(np.where(np.arange(STEPS) < fall, 0.2, 0.4), size)
    if shape == "bursts":  # of five rows on average, all caught or all missed
        missed = rng.binomial(ROWS // 5, rates)
        misses, hits = (
            bursts + rng.negative_binomial(np.maximum(bursts, 1), 1 / 5) * (bursts > 0)
            for bursts in (missed, ROWS // 5 - missed)
        )
        return misses, misses + hits, times
    if shape == "uneven steps":
        rates = shifted(rates, rng.normal(0, 0.4, size))
    elif shape == "wandering":
        drift = rng.normal(0, 0.25, size)
        for step in range(1, STEPS):
            drift[:, step] = 0.9 * drift[:, step - 1] + np.sqrt(1 - 0.9**2) * drift[:, step]
        rates = shifted(rates, drift)
    elif shape == "daily cycle":
        rates = rates + 0.08 * np.sin(2 * np.pi * times / DAY)
    elif shape == "weekly cycle":
        rates = rates + 0.08 * ((times // DAY + 3) % 7 >= 5)
    return rng.binomial(ROWS, rates), np.full(size, ROWS), times


def counted(misses, rows, times):
    segments, steps = rows.shape
    by = Segmented(Confusion(step=f"{times[1] - times[0]}s"))
    by.update_many(
        np.arange(segments).repeat(2 * steps),
        np.ones(2 * rows.size, int),
        np.tile([0, 1], rows.size),
        t=np.tile(times.repeat(2), segments),
        count=np.stack([misses, rows - misses], axis=-1).ravel(),
    )
    return by if segments > 1 else by[0]


def three_sigmas(misses, rows):
    """Where any series is 3 standard deviations off the mean of 12 or more earlier steps."""
    rates, earlier = misses / rows, np.arange(1, STEPS)
    mean = rates.cumsum(axis=1)[:, :-1] / earlier
    variance = np.maximum((rates**2).cumsum(axis=1)[:, :-1] / earlier - mean**2, 0)
    fires = rates[:, 1:] > mean + 3 * np.sqrt(variance * earlier / np.maximum(earlier - 1, 1))
    return earlier[fires.any(axis=0) & (earlier >= 12)]


def false_alarms(rng, shape, segments, runs):
    ours = theirs = 0
    for _ in range(runs):
        misses, rows, times = draw(rng, shape, segments)
        ours += bool(counted(misses, rows, times).incidents("recall"))
        theirs += bool(len(three_sigmas(misses, rows)))
    work = f"Steady runs with a false incident: {shape}, {segments:,} series"
    beside = f"mean ± 3 sd: {theirs} of {runs}"
    return Figure(work, f"{ours} of {runs}", beside, "", "1 in 10", ours <= runs / 10)


def delays(rng, shape, target):
    """Each run is fed a step at a time, until an incident is open."""
    ours, theirs, dated = [], [], 0
    for _ in range(RUNS // 2):
        fall = int(rng.integers(80, 150))
        misses, rows, times = draw(rng, shape, 1, fall)
        for stop in range(fall + 1, STEPS + 1):
            found = counted(misses[:, :stop], rows[:, :stop], times[:stop]).incidents("recall")
            if found and found[-1].end is None:
                dated += abs(found[-1].start.timestamp() - times[fall]) <= 2 * HOUR
                break
        ours.append(stop - fall)
        theirs.append(
            min((x + 1 for x in three_sigmas(misses, rows) if x >= fall), default=STEPS) - fall
        )
    middle, runs = statistics.median(ours), len(ours)
    yield Figure(
        f"Steps to see 0.8 fall to 0.6: {shape}",
        f"median {middle:g}, mean {statistics.mean(ours):.1f}",
        f"mean ± 3 sd: median {statistics.median(theirs):g}",
        target=str(target),
        met=middle <= target,
    )
    work = f"Starts dated within two steps: {shape}"
    yield Figure(work, f"{dated} of {runs}", target="9 in 10", met=dated >= 0.9 * runs)


def mild_falls(rng, rows, before, after, high, low, segments, runs):
    """The rows are independent, the steps are days, and the first segment falls for good."""
    rates = np.full((segments, before + after), 1 - high)
    rates[0, before:] = 1 - low
    named = 0
    for _ in range(runs):
        counts = rng.poisson(rows, rates.shape)
        times = (rng.integers(7) + np.arange(before + after)) * DAY
        found = counted(rng.binomial(counts, rates), counts, times).incidents("recall")
        named += any(each.end is None and each.key in (None, 0) for each in found)
    work = (
        f"A lasting fall from {high} to {low} is named: {before} and {after} steps of "
        f"{rows:,} rows, {segments:,} series"
    )
    return Figure(work, f"{named} of {runs}", target="9 in 10", met=named >= 0.9 * runs)


def slides(rng, rows, flat, sliding, low):
    """The rows are independent, and the steps are days."""
    rates = 1 - np.append(np.full(flat, 0.9), np.linspace(0.9, low, sliding))[None]
    counts, times, runs = np.full(rates.shape, rows), np.arange(flat + sliding) * DAY, RUNS // 2
    found = (counted(rng.binomial(counts, rates), counts, times) for _ in range(runs))
    named = sum(any(x.end is None for x in m.incidents("recall")) for m in found)
    work = f"A slide from 0.9 to {low} is named: {flat} flat and {sliding} steps of {rows} rows"
    return Figure(work, f"{named} of {runs}", target="9 in 10", met=named >= 0.9 * runs)


def explained(rng, change):
    """20,000 earlier positives against 5,000, in keys whose parts each move the recall."""
    keys = np.array(list(itertools.product(*map(range, SIZES))))
    effects = sum(rng.normal(0, 0.4, size)[part] for size, part in zip(SIZES, keys.T, strict=True))
    rates = shifted(0.13, effects)
    shares = [rng.dirichlet(np.full(size, 10)) for size in SIZES]

    def side(total):
        chances = np.prod([x[part] for x, part in zip(shares, keys.T, strict=True)], axis=0)
        rows = rng.multinomial(total, chances)
        misses, by = rng.binomial(rows, rates), Segmented(Confusion(), names=list("abcde"))
        by.update_many(
            pd.DataFrame(keys.repeat(2, axis=0), columns=list("abcde")),
            np.ones(2 * len(keys), int),
            np.tile([0, 1], len(keys)),
            count=np.column_stack([misses, rows - misses]).ravel(),
        )
        return by

    old = side(20_000)
    if change == "mix":
        shares[0] = rng.dirichlet(np.full(SIZES[0], 0.7))
    elif change == "pair":
        rates = np.where((keys[:, 0] == 0) & (keys[:, 1] == 1), shifted(rates, 2), rates)
    return [each.where for each in side(5000).explain("recall", against=old).slices]


def explanations(rng):
    for change, work, expected, share in (
        ("none", "No slice is named when nothing changed", [], 0.95),
        ("mix", "No slice is named when only the mix changed", [], 0.95),
        ("pair", "A planted pair is named first", [{"a": 0, "b": 1}], 0.9),
    ):
        right = sum(explained(rng, change)[:1] == expected for _ in range(EXPLAINED_RUNS))
        met = right >= share * EXPLAINED_RUNS
        yield Figure(work, f"{right} of {EXPLAINED_RUNS}", target=f"{share:.0%}", met=met)


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def beside_counting(work, ours, counting):
    beside, outcome = f"counting 10M rows: {duration(counting)}", f"{ours / counting:.2f}x its time"
    return Figure(work, duration(ours), beside, outcome, "about as long", ours <= 1.25 * counting)


def costs(rng, rows=10_000_000):
    truth, keys = np.ones(rows, np.int8), rng.integers(0, 1000, rows)
    times = np.arange(rows) * (1000 * HOUR / rows)
    caught = rng.random(rows) < np.where((keys < 5) & (times > 900 * HOUR), 0.3, 0.8)
    by = Segmented(Confusion(step="1h"))
    counting = seconds(lambda: by.update_many(keys, truth, caught, t=times))
    taken = seconds(lambda: by.incidents("recall"))
    yield beside_counting("`incidents` on 1,000 segments of 1,000 steps", taken, counting)

    parts = pd.DataFrame(rng.integers(0, 10, (rows, 5), np.int8), columns=list("abcde"))
    is_broken = ((parts.a == 0) & (parts.b == 1)).to_numpy()
    before, after = (rng.random(rows) < np.where(is_broken, x, 0.8) for x in (0.8, 0.5))
    old, new = (Segmented(Confusion(), 100_000, names=list("abcde")) for _ in range(2))
    old.update_many(parts, truth, before)
    counting = seconds(lambda: new.update_many(parts, truth, after))
    taken = seconds(lambda: new.explain("recall", against=old))
    yield beside_counting("`explain` on 100,000 keys of 5 parts", taken, counting)


def figures():
    rng = np.random.default_rng()
    for segments, runs in (1, RUNS), (1000, WIDE_RUNS):
        yield from (false_alarms(rng, shape, segments, runs) for shape in SHAPES)
    for shape, target in DELAYS.items():
        yield from delays(rng, shape, target)
    yield from (mild_falls(rng, *case) for case in MILD_FALLS)
    yield from (slides(rng, *case) for case in SLIDES)
    yield from explanations(rng)
    yield from costs(rng)
