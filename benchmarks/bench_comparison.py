"""Champion against challenger: the intervals on fresh seeds."""

import statistics

import numpy as np

from benchmarks.harness import Figure
from streamprc import Comparison

OUTCOMES = np.array([[n >> 2 & 1, n >> 1 & 1, n & 1] for n in range(8)]).T
SCORES = "precision", "recall", "f1", "accuracy"


def chances(prevalence, gain):
    """Of each outcome. The champion is right on 85% of rows, and both tend to err together."""
    truth, first, second = OUTCOMES
    right = np.where(first == truth, 0.85, 0.15)
    second_right = np.where(first == truth, 0.95, 0.05 * 0.85 / 0.15 + gain / 0.15)
    right *= np.where(second == truth, second_right, 1 - second_right)
    return right * np.where(truth, prevalence, 1 - prevalence)


def rows(rng, count, prevalence, gain):
    return OUTCOMES[:, rng.choice(8, count, p=chances(prevalence, gain))]


def holding(counts):
    c = Comparison()
    c.update_many(OUTCOMES[0], tuple(OUTCOMES[1:]), count=counts)
    return c


def fixed_coverage(rng, runs, count, prevalence, score):
    shares = chances(prevalence, 0.02)
    true = holding((shares * 1e12).astype(np.int64)).difference(score).value
    found = [holding(rng.multinomial(count, shares)).difference(score) for _ in range(runs)]
    return statistics.mean(not (true < low or true > high) for _, low, high in found)


def first_verdict(columns, *, sequential):
    """The row after which F1's interval first leaves out 0, or None.

    It is read after each row on which the models disagree: any other barely moves it.
    """
    c = Comparison()
    for index, (truth, first, second) in enumerate(zip(*columns.tolist(), strict=True)):
        c.update(truth, (first, second))
        if first != second:
            _, low, high = c.difference(sequential=sequential)
            if low > 0 or high < 0:
                return index + 1
    return None


def ever_wrong(rng, runs, count):
    verdicts = [first_verdict(rows(rng, count, 0.3, 0), sequential=True) for _ in range(runs)]
    return statistics.mean(verdict is not None for verdict in verdicts)


def rows_needed(rng):
    """Medians: until the sequential interval decides, and for one look to decide half the time."""
    runs = (first_verdict(rows(rng, 60_000, 0.3, 0.01), sequential=True) for _ in range(200))
    sequential = statistics.median(verdict or 60_000 for verdict in runs)
    for count in range(500, 60_000, 100):
        looks = (holding(rng.multinomial(count, chances(0.3, 0.01))) for _ in range(200))
        if sum(c.difference().low > 0 for c in looks) >= 100:
            break
    return sequential, count


def figures():
    rng = np.random.default_rng()
    cases = [(n, p, s) for n in (500, 5000) for p in (0.3, 0.05) for s in SCORES]
    worst = min(fixed_coverage(rng, 4000, *case) for case in cases)
    work = "Fixed intervals' coverage: the worst of 16 cases"
    yield Figure(work, f"{worst:.3f}", "", "", "0.935", worst >= 0.935)
    wrong = ever_wrong(rng, 1000, 20_000)
    work = "Sequential intervals ever wrong, in 1,000 runs of 20,000 rows"
    yield Figure(work, f"{wrong:.1%}", "", "", "6% at most", wrong <= 0.06)
    sequential, fixed = rows_needed(rng)
    shown = f"{sequential:,.0f}", f"one look: {fixed:,}", f"{sequential / fixed:.2f}x"
    yield Figure("Rows to a sequential verdict", *shown, "within 2.3x", sequential <= 2.3 * fixed)
