"""How much more a score varies than it would on independent rows, by the method of batch means.

Rows that are neighbours in time are pooled into a few blocks. Mistakes that come in bursts stay
together there, so the blocks' scores lie further apart than chance allows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress, pairwise
from operator import mul
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamprc._input.labels import Label
from streamprc._kernel import kernel
from streamprc._kernel.entries import Ints
from streamprc._scores.distributions import chi_squared_quantile, normal_quantile, student_quantile
from streamprc._scores.formulas import Ratio

Floats = NDArray[np.float64]

MOST_BLOCKS = 20
_FEW_LABELS = 64


class Dispersion(NamedTuple):
    """The variance is `factor` times that of independent rows. It is 1 unless clearly more."""

    factor: float = 1.0
    freedom: float = math.inf  # with which the factor is known
    measured: float | None = None  # the factor as it was found, clear or not

    def quantile(self, tail: float) -> float:
        """In standard errors of independent rows, so it takes the place of the normal one."""
        if self.freedom == math.inf:
            return normal_quantile(tail) * math.sqrt(self.factor)
        return student_quantile(tail, self.freedom) * math.sqrt(self.factor)


INDEPENDENT = Dispersion()


@dataclass(frozen=True)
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
        if (outcomes := self._outcomes_of(label)) is None:
            return INDEPENDENT
        return self._of_hits(*_multiples(share).dot(outcomes).tolist())

    def of_share(self, is_hit: NDArray[np.bool_], is_counted: Any = True) -> Dispersion:
        return self._of_hits(self._summed(is_hit & is_counted), self._summed(is_counted))

    def of_terms(self, terms: Floats, is_counted: Any = True) -> Dispersion:
        """Of a score that moves by `terms` with each row of each cell: its influence function."""
        sizes = self._summed(is_counted)
        if not (rows := sum(sizes)):
            return INDEPENDENT
        centred = (terms - (terms * is_counted) @ self.rows / rows) * is_counted
        return self._measure(self._summed(centred), sizes, float(centred**2 @ self.rows))

    def _summed(self, values: Any) -> list[float]:
        sums: list[float] = np.bincount(self.block, self.rows * values).tolist()
        return sums

    def _of_hits(self, hits: list[float], sizes: list[float]) -> Dispersion:
        if not (rows := sum(sizes)):
            return INDEPENDENT
        share = sum(hits) / rows
        residuals = [hit - share * size for hit, size in zip(hits, sizes, strict=True)]
        return self._measure(residuals, sizes, rows * share * (1 - share))

    def _measure(self, residuals: list[float], sizes: list[float], variance: float) -> Dispersion:
        """`variance` is that of the sum of all the residuals, were the rows independent."""
        if variance < 1e-200:
            return INDEPENDENT
        if 0 in sizes:
            residuals = list(compress(residuals, sizes))
            sizes = list(compress(sizes, sizes))
        measure = _from_differences if self.are_around else _from_deviations
        return measure(residuals, sizes, variance)


@cache
def _multiples(share: Ratio) -> Floats:
    return np.array((share.above, share.below), np.float64)


def _from_deviations(residuals: list[float], sizes: list[float], variance: float) -> Dispersion:
    # Blocks of unequal sizes are worth fewer than their number.
    blocks = sum(sizes) ** 2 / sum(map(mul, sizes, sizes))
    if (freedom := round(blocks) - 1) < 1:
        return INDEPENDENT
    squares = sum(map(mul, residuals, residuals))
    factor = squares / variance * blocks / (blocks - 1)
    if not _is_clear(factor, freedom):
        return Dispersion(measured=factor)
    # A burst that outlasts a block makes neighbours alike, and their spread then understates it.
    likeness = sum(map(mul, residuals, residuals[1:])) / squares + 1 / len(sizes)
    return Dispersion(factor * (1 + 2 * min(max(likeness, 0), 0.5)), freedom, factor)


def _from_differences(residuals: list[float], sizes: list[float], variance: float) -> Dispersion:
    """From the differences of successive blocks, so that a lasting change cannot hide itself."""
    squares = sorted(
        (a / m - b / n) ** 2 / (1 / m + 1 / n)
        for (a, m), (b, n) in pairwise(zip(residuals, sizes, strict=True))
    )
    # A burst makes two large differences, and a lasting change only one.
    if len(squares) >= 5 and squares[-1] > 2 * sum(squares[:-1]):
        squares.pop()
    if not squares:
        return INDEPENDENT
    factor = sum(squares) / len(squares) / (variance / sum(sizes))
    freedom = round(2 * len(squares) / 3)  # Successive differences share a block.
    if not _is_clear(factor, freedom):
        return Dispersion(measured=factor)
    return Dispersion(factor, freedom, factor)


def _is_clear(factor: float, freedom: int) -> bool:
    """With few blocks Student's quantile is huge, so a false finding must be rarer still."""
    return factor * freedom > chi_squared_quantile(min(0.05, 0.005 * freedom**2), freedom)


def typical(dispersions: Sequence[Dispersion]) -> Dispersion:
    """What segments have in common. It serves those whose own rows are too few to show it."""
    measured = sorted(x.measured for x in dispersions if x.measured is not None)
    clear = sum(x.factor > 1 for x in dispersions)
    if clear < 2 or clear < len(measured) / 5:
        return INDEPENDENT
    return Dispersion(max(measured[len(measured) * 2 // 3], 1))
