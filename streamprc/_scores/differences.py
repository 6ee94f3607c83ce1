"""One model's score minus another's on the same rows, and its error, by the delta method."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from operator import mul, sub
from typing import Any, NamedTuple

import numpy as np

from streamprc._input.labels import Label
from streamprc._kernel.entries import Ints
from streamprc._scores import averages, delta
from streamprc._scores.counts import Sums
from streamprc._scores.dispersion import Blocks, Dispersion, Floats
from streamprc._scores.formulas import RECALL, Ratio
from streamprc._scores.intervals import require_enough

_TUNING = 50  # the disagreements at which a sequential interval is tightest

# The truth, both predictions, and the rows and fixed weight of each cell.
Cells = Sequence[tuple[Any, Any, Any, int, int]]


class Triples(NamedTuple):
    """The rows of each truth and two predictions. Classes are numbered from 1, and 0 abstains."""

    numbers: dict[Label | None, int]
    truth: Ints
    champion: Ints
    challenger: Ints
    rows: Floats

    @classmethod
    def of(cls, cells: Cells) -> "Triples":
        """Sorted, so that the sums do not depend on the order in which the cells were seen."""
        labels = sorted({label for cell in cells for label in cell[:3] if label is not None})
        numbers = {label: number for number, label in enumerate([None, *labels])}
        table = sorted((numbers[a], numbers[b], numbers[c], n) for a, b, c, n, _ in cells)
        truth, champion, challenger, rows = np.array(table, np.int64).reshape(-1, 4).T
        return cls(numbers, truth, champion, challenger, rows.astype(np.float64))

    @classmethod
    def of_blocks(cls, blocks: Blocks) -> "Triples":
        numbers, (truth, champion, challenger) = blocks.classes
        return cls(numbers, truth, champion, challenger, blocks.rows)

    def model(self, predicted: Ints) -> delta.Cells:
        return delta.Cells(self.truth, predicted, self.rows, len(self.numbers))


class Uncertainty(NamedTuple):
    """Of a difference, were the rows independent."""

    error: float  # the standard one
    disputes: float  # the rows on which the models' scores part
    bias: float = 0.0


class Binary(NamedTuple):
    """A ratio of the class `positive`. With None it is accuracy: the recall of being right."""

    ratio: Ratio
    positive: Label | None

    def _summed(self, cells: Cells, column: int) -> list[int]:
        """By outcome, from 0 to 7: its bits say if the truth is positive, and each prediction."""
        sums = [0] * 8
        for cell in cells:
            positive = cell[0] if self.positive is None else self.positive
            outcome = 4 * (cell[0] == positive) + 2 * (cell[1] == positive) + (cell[2] == positive)
            sums[outcome] += cell[column]
        return sums

    def difference(self, cells: Cells) -> float:
        weights, scores = self._summed(cells, 4), []
        for above, below in _multiples(self.ratio):
            total = sum(map(mul, below, weights))
            scores.append(sum(map(mul, above, weights)) / total if total else math.nan)
        return float(scores[1] - scores[0])

    def _slopes(self, counts: Sequence[float]) -> list[float]:
        """Each outcome's influence on the difference."""
        slopes = []
        for above, below in _multiples(self.ratio):
            if not (total := sum(map(mul, below, counts))):
                return [0.0] * 8
            score = sum(map(mul, above, counts)) / total
            slopes.append([(a - score * b) / total for a, b in zip(above, below, strict=True)])
        return list(map(sub, slopes[1], slopes[0]))

    def uncertainty(self, cells: Cells) -> Uncertainty:
        """With half a row added wherever the two disagree."""
        counts, disputed = self._summed(cells, 3), (5, 6) if self.ratio is RECALL else (1, 2, 5, 6)
        squares = [slope * slope for slope in self._slopes(counts)]
        variance = sum(map(mul, squares, counts)) + sum(squares[x] for x in disputed) / 2
        return Uncertainty(math.sqrt(variance), sum(counts[x] for x in disputed))

    def dispersion(self, blocks: Blocks) -> Dispersion:
        numbers, (truth, first, second) = blocks.classes
        positive = truth if self.positive is None else numbers.get(self.positive, -1)
        outcomes = 4 * (truth == positive) + 2 * (first == positive) + (second == positive)
        slopes = np.array(self._slopes(np.bincount(outcomes, blocks.rows, 8).tolist()))
        is_counted = np.any([below for _, below in _multiples(self.ratio)], axis=0)
        return blocks.of_terms(slopes[outcomes], is_counted[outcomes])


@cache
def _multiples(ratio: Ratio) -> list[tuple[list[float], list[float]]]:
    """For each model, how often each outcome counts above the ratio's line, and under it."""
    kinds = [3, 3, 1, 1, 2, 2, 0, 0], [3, 1, 3, 1, 2, 0, 2, 0]  # among tp, fp, fn and tn
    return [([ratio.above[x] for x in own], [ratio.below[x] for x in own]) for own in kinds]


class Macro(NamedTuple):
    ratio: Ratio

    def _both(self, rows: Triples) -> list[delta.Linear]:
        return [delta.macro(self.ratio)(rows.model(x)) for x in (rows.champion, rows.challenger)]

    def difference(self, cells: Cells) -> float:
        return self._score(cells, 2) - self._score(cells, 1)

    def _score(self, cells: Cells, model: int) -> float:
        tp, true, claimed = Counter[Label](), Counter[Label](), Counter[Label]()
        for cell in cells:
            truth, predicted, weight = cell[0], cell[model], cell[4]
            tp[truth] += weight * (truth == predicted)
            true[truth] += weight
            claimed[predicted] += weight
        labels = (label for label in {*true, *claimed} if label is not None)
        sums = (Sums(tp[x], claimed[x] - tp[x], true[x] - tp[x], 0) for x in labels)
        return averages.mean(list(map(self.ratio, sums)), None, None)

    def uncertainty(self, cells: Cells) -> Uncertainty:
        """With a few rows added on which the two disagree, most of them in the rare classes."""
        rows = Triples.of(cells)
        first, second = self._both(rows)
        require_enough(behind := np.minimum(first.behind, second.behind), list(rows.numbers))
        added = delta.padding(rows.model(rows.champion), behind, 1.5)
        both_ways = Triples(
            rows.numbers,
            np.concatenate([rows.truth, added.truth, added.truth]),
            np.concatenate([rows.champion, added.predicted, added.truth]),
            np.concatenate([rows.challenger, added.truth, added.predicted]),
            np.append(rows.rows, np.zeros(2 * len(added.rows))),  # They must not move the scores.
        )
        slopes = np.subtract(*(model.slopes for model in self._both(both_ways)))
        variance = slopes**2 @ np.concatenate([rows.rows, added.rows, added.rows])
        disputes = rows.rows @ (rows.champion != rows.challenger)
        return Uncertainty(math.sqrt(variance), float(disputes), second.bias - first.bias)

    def dispersion(self, blocks: Blocks) -> Dispersion:
        first, second = self._both(Triples.of_blocks(blocks))
        return blocks.of_terms(second.slopes - first.slopes)


def sequential_quantile(level: float, disputes: float) -> float:
    """Robbins's normal mixture: the normal quantile that holds at every look at once."""
    d = max(disputes, 1)
    return math.sqrt((1 + _TUNING / d) * (math.log1p(d / _TUNING) - 2 * math.log(1 - level)))
