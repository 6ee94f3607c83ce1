"""How much a change in the mix of traffic moved a score, and which slices grew or shrank."""

from collections.abc import Iterator

import numpy as np

from streamprc._scores.deviance import Floats, excess, rate
from streamprc._scores.distributions import normal_quantile
from streamprc._scores.explanations.slices import Slices
from streamprc._scores.explanations.sums import CHANCE, Cause, Leaves, Noise

_MOST_SHIFTS = 3


def mix(before: Floats, after: Floats, rates: Floats) -> float:
    """The change in the rate of mistakes that the leaves' new shares alone would make."""
    return float(rate(after @ rates, after.sum()) - rate(before @ rates, before.sum()))


def is_mix_clear(slices: Slices, leaves: Leaves, rates: Floats, noise: Noise) -> bool:
    """Chance moves the shares, and it also blurs the rates that they are weighed by."""
    before, after = leaves.rows_before, leaves.rows
    pooled = (before + after) / (before.sum() + after.sum())
    mean = pooled @ rates
    variance = pooled @ (rates - mean) ** 2 * (1 / before.sum() + 1 / after.sum())
    moved = after / after.sum() - before / before.sum()
    variance += max(
        (
            float((column.sum(moved) ** 2 / (column.sum(before) + 4)).sum()) * mean * (1 - mean)
            for column in slices.columns
        ),
        default=0,
    )
    needed = noise.needed(CHANCE / 2) * np.sqrt(variance * noise.variance)
    return bool(abs(mix(before, after, rates)) > max(needed, 1e-9))


def shifted_slices(slices: Slices, leaves: Leaves, rates: Floats) -> Iterator[Cause]:
    """Those whose share changed most clearly, of the slices that moved the score as the mix did."""
    before, after = leaves.rows_before.copy(), leaves.rows.copy()
    whole, size = mix(before, after, rates), after.sum()
    for _ in range(_MOST_SHIFTS):
        then, now = slices.sum(before), slices.sum(after)
        expected, both = slices.sum((before + after) * rates), then + now
        gap = rate(expected, both) - rate(expected[0] - expected, both[0] - both)
        growth = rate(now, now[0]) - rate(then, then[0])
        effects = growth * gap * now[0] / size
        share = rate(then, then[0])
        clarity = np.maximum(
            excess(now, now[0], share, then[0]), excess(now[0] - now, now[0], 1 - share, then[0])
        )
        counts = (effects / whole > 0.2) & (clarity > normal_quantile(CHANCE / len(now)))
        if not counts.any():
            return
        # Of two slices that are each other's rest, the one that grew is the news.
        best = int((counts * clarity * (1 + 0.2 * (growth > 0)) * 0.95**slices.depths).argmax())
        yield Cause(best, float(effects[best] * size))
        taken = slices.leaves(best)
        before[taken] = after[taken] = 0
