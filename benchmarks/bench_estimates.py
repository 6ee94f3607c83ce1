"""Estimates before the labels come: their accuracy on fresh seeds, and their cost."""

import itertools
import statistics

import numpy as np

from benchmarks.harness import Figure, duration, interleave
from streamprc import ScoreCurve

SCORES = "precision", "recall", "f1"
# The mean and spread of the log-odds that give 43% and 2% positives, and the threshold.
POPULATIONS = {"43%": (-0.5, 2.2, 0.5), "2%": (-5.9, 2.2, 0.2)}
# The chance that a row gets a label, from its score and whether it is flagged.
SAMPLINGS = [
    lambda p, flagged: np.full(len(p), 0.01),
    lambda p, flagged: np.full(len(p), 0.1),
    lambda p, flagged: np.where(flagged, 1, 0.01),
    lambda p, flagged: np.where(flagged, 0.2, 0.02),
    lambda p, flagged: 0.01 + 0.3 * p,
    lambda p, flagged: 0.01 + 0.8 * p * (1 - p),
]
# The chance that a row is positive, from the one that its score gave in the reference.
DRIFTS = {
    "none": lambda p, flagged: p,
    "odds doubled": lambda p, flagged: 2 * p / (1 + p),
    "log-odds up by 0.4": lambda p, flagged: p * np.exp(0.4) / (1 - p + p * np.exp(0.4)),
    "a quarter of catches false": lambda p, flagged: np.where(flagged, 0.75 * p, p),
}


def draw(rng, population, count, moved=0.0, drift=DRIFTS["none"]):
    mean, spread, threshold = population
    p = 1 / (1 + np.exp(-rng.normal(mean + moved, spread, count)))
    return (rng.random(count) < drift(p, p >= threshold)).astype(int), p


def curve(truth, scores, labelled=True, digits=None):
    c, known = ScoreCurve(unlabelled=True, digits=digits), np.broadcast_to(labelled, len(truth))
    c.update_many(truth[known], scores[known])
    c.update_many([None] * int((~known).sum()), scores[~known])
    return c


def recount(truth, flagged, weights=1.0):
    tp, claimed, true = (np.sum(x * weights) for x in (truth & flagged, flagged, truth))
    with np.errstate(invalid="ignore"):
        return {"precision": tp / claimed, "recall": tp / true, "f1": 2 * tp / (claimed + true)}


def covered(estimate, actual):
    bounds = map(estimate.interval, SCORES)
    pairs = zip(bounds, actual.values(), strict=True)
    return [low - 1e-12 <= value <= high + 1e-12 for (low, high), value in pairs]


def coverage_without_labels(rng, population, moved, runs):
    """Of the score that is covered least."""
    hits, threshold = [], population[2]
    for _ in range(runs):
        reference, (truth, p) = (
            curve(*draw(rng, population, 20_000)),
            draw(rng, population, 5000, moved),
        )
        estimate = curve(truth, p, False).estimate(threshold, reference)
        hits.append(covered(estimate, recount(truth, p >= threshold)))
    return np.mean(hits, axis=0).min()


def draw_classes(rng, prevalence, count, separation=2.0):
    """Each class keeps its scores, whatever the prevalence."""
    truth = (rng.random(count) < prevalence).astype(int)
    return truth, 1 / (1 + np.exp(-rng.normal(separation * (truth - 0.75), 1)))


def coverage_after_prevalence(rng, before, after, runs, rows=20_000, separation=2.0):
    """Of the score that is covered least."""
    hits = []
    for _ in range(runs):
        reference = curve(*draw_classes(rng, before, 20_000, separation))
        truth, p = draw_classes(rng, after, rows, separation)
        estimate = curve(truth, p, False).estimate(0.5, reference)
        hits.append(covered(estimate, recount(truth, p >= 0.5)))
    return np.mean(hits, axis=0).min()


def with_a_sample(rng, population, sampling, drift, runs):
    """The least coverage, and F1's error as a share of inverse-probability weighting's."""
    hits, errors, threshold = [], [], population[2]
    for _ in range(runs):
        reference = curve(*draw(rng, population, 50_000))
        truth, p = draw(rng, population, 20_000, drift=drift)
        chance = sampling(p, flagged := p >= threshold)
        labelled, actual = rng.random(len(p)) < chance, recount(truth, flagged)
        estimate = curve(truth, p, labelled).estimate(threshold, reference, sampled=True)
        weighted = np.nan_to_num(recount(truth, flagged, labelled / chance)["f1"])
        hits.append(covered(estimate, actual))
        errors.append([abs(f1 - actual["f1"]) for f1 in (estimate.f1(), weighted)])
    ours, theirs = np.mean(errors, axis=0)
    return np.mean(hits, axis=0).min(), ours / theirs


def shift_seen(rng, runs, *, halved):
    """How often `shift` is above 0. About 1% of the rows are flagged."""
    population, seen = (-5.9, 2.2, 0.3), 0
    for _ in range(runs):
        reference, (truth, p) = (
            curve(*draw(rng, population, 100_000)),
            draw(rng, population, 20_000),
        )
        kept = (p < population[2]) | (rng.random(len(p)) >= 0.5 * halved)
        seen += curve(truth[kept], p[kept], False).shift(reference) > 0
    return seen / runs


def at_least(work, value, target):
    return Figure(work, f"{value:.3f}", "", "", f"{target} or more", value >= target)


def at_most(work, value, target):
    return Figure(work, f"{value:.3f}", "", "", f"{target} at most", value <= target)


def cost(rng, work, digits):
    rows = (draw(rng, POPULATIONS["43%"], 100_000) for _ in range(2))
    reference, window = curve(*next(rows), True, digits), curve(*next(rows), False, digits)
    (seconds,) = interleave(lambda: lambda: window.estimate(0.5, reference).interval("f1"))
    return Figure(work, duration(seconds), "", "", "under 5 ms", seconds < 0.005)


def figures():
    rng = np.random.default_rng()
    for name, population in POPULATIONS.items():
        worst = min(coverage_without_labels(rng, population, moved, 400) for moved in (0, 0.7))
        yield at_least(
            f"Coverage with no labels, {name} positives, inputs shifted or not", worst, 0.91
        )
    changes = [(x, x * factor) for x in (0.03, 0.15) for factor in (0.2, 0.5, 1.3, 2, 5)]
    worst = min(coverage_after_prevalence(rng, *change, 100) for change in changes)
    yield at_least("Coverage with no labels, after prevalence changed up to fivefold", worst, 0.88)
    cases = list(itertools.product(POPULATIONS.values(), SAMPLINGS, DRIFTS.values()))
    coverages, ratios = zip(*(with_a_sample(rng, *case, 300) for case in cases), strict=True)
    yield at_least("Coverage with sampled labels: the worst of 48 cases", min(coverages), 0.88)
    yield at_least("their median", statistics.median(coverages), 0.94)
    steady = statistics.median(ratios[:: len(DRIFTS)])
    yield at_most("F1's error without drift, over inverse-probability weighting's", steady, 0.4)
    yield at_most("`shift`: false alarms", shift_seen(rng, 1000, halved=False), 0.025)
    yield at_least("`shift`: sees rare flags halve", shift_seen(rng, 400, halved=True), 0.95)
    yield cost(rng, "An estimate and an interval, of 100,000 exact scores", None)
    yield cost(rng, "the same with `digits=3`", 3)
