"""How much more a score varies than it would on independent rows, by the method of batch means.

Rows that are neighbours in time are pooled into a few blocks. Mistakes that come in bursts stay
together there, so the blocks' scores lie further apart than chance allows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamprc._input.labels import Label
from streamprc._kernel import kernel
from streamprc._kernel.entries import Ints
from streamprc._scores.distributions import (
    chi_squared_quantile,
    normal_quantile,
    normal_tail,
    student_quantile,
)
from streamprc._scores.formulas import Ratio

Floats = NDArray[np.float64]

MOST_BLOCKS = 20
_FEW_LABELS = 64
_MOST_CORRELATION = 0.65
_LIKENESS_OF_A_CHANGE = 0.72  # Blocks that only wander are seldom more alike.
_FEWEST_FREEDOM = 6
_LEAST_TAIL = 1e-300  # Student's quantile there is past the range of any score.
_MOST_UNSEEN = 10  # Past this factor, a segment's own blocks show that its rate wanders.


class Dispersion(NamedTuple):
    """The variance is `factor` times that of independent rows. It is 1 unless clearly more."""

    factor: float = 1.0
    freedom: float = math.inf  # with which the factor is known
    measured: float | None = None  # the factor as it was found, clear or not
    likeness: float = 0.0  # the correlation of neighbouring blocks

    def quantile(self, tail: float) -> float:
        """In standard errors of independent rows, so it takes the place of the normal one."""
        if self.freedom == math.inf:
            return normal_quantile(tail) * math.sqrt(self.factor)
        return student_quantile(tail, self.freedom) * math.sqrt(self.factor)

    def widened(self, z: float) -> float:
        """What takes the place of a normal quantile, whose tail may be too small for a float."""
        if self.freedom == math.inf:
            return z * math.sqrt(self.factor)
        return self.quantile(max(normal_tail(z), _LEAST_TAIL))


INDEPENDENT = Dispersion()


@dataclass
class Blocks:
    """Parallel columns: `rows` rows of the block `block` have the cell that `columns` spell out.

    The first column is the truth, as a place in `labels`. Blocks that `are_around` the rows in
    question stand in for rows that span too few panes to be measured themselves.
    """

    labels: Sequence[Label | None]
    columns: Sequence[Ints]
    rows: Floats
    block: Ints
    are_around: bool = False

    @cached_property
    def classes(self) -> tuple[dict[Label | None, int], list[Ints]]:
        """If every column holds labels: a number for each label, and the columns in those.

        An abstention is 0.
        """
        used: Any = range(len(self.labels))
        if len(self.labels) > _FEW_LABELS:
            used = np.unique(np.concatenate(self.columns)).tolist()
        numbers: dict[Label | None, int] = {None: 0}
        table = np.zeros(len(self.labels), np.int64)
        table[used] = [numbers.setdefault(self.labels[id_], len(numbers)) for id_ in used]
        return numbers, [table[column] for column in self.columns]

    @cached_property
    def _outcomes(self) -> Floats:
        """The tp, fp, fn and tn of each class in each block, if the columns are a pair."""
        numbers, (truth, predicted) = self.classes

        def summed(classes: Ints, rows: Floats) -> Floats:
            sums = np.bincount(classes * MOST_BLOCKS + self.block, rows, len(numbers) * MOST_BLOCKS)
            return np.asarray(sums, np.float64).reshape(-1, MOST_BLOCKS)

        tp, true = summed(truth, self.rows * (truth == predicted)), summed(truth, self.rows)
        fp = summed(predicted, self.rows) - tp
        return np.array([tp, fp, true - tp, true.sum(0) - true - fp])

    def _outcomes_of(self, label: Label) -> Floats | None:
        if len(self.labels) <= _FEW_LABELS and self.labels.count(label) == 1:
            (truth, predicted), id_ = self.columns, self.labels.index(label)
            return kernel.class_outcomes(truth, predicted, self.rows, self.block, id_, MOST_BLOCKS)
        number = self.classes[0].get(label)
        return None if number is None else self._outcomes[:, number]

    def of_class(self, share: Ratio, label: Label) -> Dispersion:
        return self.of_shares([share], label)[0]

    def of_shares(self, shares: Sequence[Ratio], label: Label) -> list[Dispersion]:
        if (outcomes := self._outcomes_of(label)) is None:
            return [INDEPENDENT] * len(shares)
        return of_outcomes(shares, outcomes, self.are_around)

    def of_share(self, is_hit: NDArray[np.bool_], is_counted: Any = True) -> Dispersion:
        hits, sizes = self._summed(is_hit & is_counted), self._summed(is_counted)
        return _judged(kernel.spread_of_hits(np.array([hits, sizes]), self.are_around))

    def of_terms(self, terms: Floats, is_counted: Any = True) -> Dispersion:
        """Of a score that moves by `terms` with each row of each cell: its influence function."""
        sizes = self._summed(is_counted)
        if not (rows := sizes.sum()):
            return INDEPENDENT
        centred = (terms - (terms * is_counted) @ self.rows / rows) * is_counted
        variance = float(centred**2 @ self.rows)
        return _judged(kernel.spread(self._summed(centred), sizes, variance, self.are_around))

    def _summed(self, values: Any) -> Floats:
        return np.asarray(np.bincount(self.block, self.rows * values), np.float64)


def of_outcomes(shares: Sequence[Ratio], outcomes: Floats, are_around: bool) -> list[Dispersion]:
    """Given one class's tp, fp, fn and tn in each block."""
    return [_judged(kernel.spread_of_hits(x.multiples.dot(outcomes), are_around)) for x in shares]


def _judged(spread: tuple[float, int, float] | None) -> Dispersion:
    if spread is None:
        return INDEPENDENT
    factor, freedom, likeness = spread
    if factor <= 1:
        return Dispersion(1.0, math.inf, factor, likeness)
    # With few blocks Student's quantile is huge, so a false finding must be rarer still.
    by_chance = chi_squared_quantile(min(0.05, 0.005 * freedom**2), freedom) / freedom
    # A rate that wanders also makes neighbours alike.
    is_wandering = freedom >= 10 and factor * (1 + 2 * likeness) > 1.3 * by_chance
    if factor <= by_chance and not is_wandering:
        return Dispersion(1.0, math.inf, factor, likeness)
    if likeness > _LIKENESS_OF_A_CHANGE:  # A lasting fall must not hide in its own interval.
        return Dispersion(2 * factor, freedom, factor, likeness)
    # Other blocks are taken for an autoregression. A few of them understate its correlation,
    # but it can hardly be more than the share of their variance that is beyond chance.
    correlation = min(max(1.3 * likeness, 0), 1 - 0.6 / factor, _MOST_CORRELATION)
    long_run = factor * (1 + correlation) / (1 - correlation)
    left = max(round(freedom * (1 - correlation)), min(freedom, _FEWEST_FREEDOM))
    return Dispersion(long_run, left, factor, likeness)


def typical(dispersions: Sequence[Dispersion]) -> Dispersion:
    """What segments have in common. It serves those whose own rows are too few to show it."""
    measured = sorted(x.measured for x in dispersions if x.measured is not None)
    clear = sum(x.factor > 1 for x in dispersions)
    bursts = measured[len(measured) * 2 // 3] if clear >= max(2, len(measured) / 5) else 1
    return Dispersion(max(bursts, _common_wandering(dispersions), 1))


def _common_wandering(dispersions: Sequence[Dispersion]) -> float:
    """Many segments together show a likeness of neighbours that none has rows enough to show.

    A slow rate is taken to lie about as far from its usual level as it is seen to move.
    """
    shared = np.array([x.measured * x.likeness for x in dispersions if x.measured])
    if 3 * np.count_nonzero(shared > 1) < len(shared):  # These few may be segments that fell.
        shared = shared[shared <= 1]
    shared = shared.clip(-1, 1)
    if len(shared) < 5 or shared.mean() <= 2 * shared.std(ddof=1) / math.sqrt(len(shared)):
        return 1
    return min(1 + 2.5 * MOST_BLOCKS * float(shared.mean()), _MOST_UNSEEN)
