"""A version that is rolled out by degrees is there for a while before the fall that it causes."""

from collections.abc import Hashable, Sequence

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.deviance import excess, rate
from streamprc._scores.explanations.explain import Side
from streamprc._scores.explanations.slices import column_of

_LEAST_SHARE = 0.05  # of the rows during the fall
_FEWEST_STEPS = 3
_CLEAR = 2.5  # standard deviations


def before_arrivals(
    steps: Ints, keys: Sequence[tuple[Hashable, ...]], firsts: Ints, before: Side, during: Side
) -> Ints:
    """The earlier `steps`, up to the arrival of any value that was bad from its first row.

    Among them it would pass for traffic that was always hard. `firsts` is each key's first step.
    """
    cut, usual = steps[-1] + 1, rate(before.mistakes.sum(), before.rows.sum())
    for part in range(len(keys[0])):
        column = column_of(keys, part)
        first = np.full(column.size, cut)
        np.minimum.at(first, column.slices, firsts)
        early, early_rows, wrong, rows = map(column.sum, (*before[:2], *during[:2]))
        is_late = first >= steps[max(len(steps) // 2, min(_FEWEST_STEPS, len(steps) - 1))]
        is_bad = excess(wrong, rows, usual, before.rows.sum()) >= _CLEAR
        has_changed = excess(wrong, rows, rate(early, early_rows), early_rows) >= _CLEAR
        has_arrived = is_late & is_bad & (rows >= _LEAST_SHARE * rows.sum())
        cut = first[has_arrived & ~(has_changed & (early > 0))].min(initial=cut)
    return steps[steps < cut] if cut > steps[0] else steps
