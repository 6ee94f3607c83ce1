"""One model's score minus another's on the same rows, and its error, by the delta method."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from streamprc._input.labels import Label
from streamprc._kernel.entries import Ints
from streamprc._scores import delta
from streamprc._scores.dispersion import Blocks, Dispersion, Floats
from streamprc._scores.formulas import RECALL, Ratio
from streamprc._scores.intervals import require_enough

_TUNING = 50  # the disagreements at which a sequential interval is tightest


class Triples(NamedTuple):
    """The rows of each truth and two predictions. Classes are numbered from 1, and 0 abstains."""

    numbers: dict[Label | None, int]
    truth: Ints
    champion: Ints
    challenger: Ints
    rows: Floats

    @classmethod
    def of(
        cls, labels: Sequence[Label], cells: Iterable[tuple[Sequence[Label | None], int]]
    ) -> "Triples":
        """Sorted, so that the sums do not depend on the order in which the cells were seen."""
        numbers = {label: number for number, label in enumerate([None, *labels])}
        table = sorted((*(numbers[label] for label in cell), n) for cell, n in cells)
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

    def _outcomes(self, rows: Triples) -> Ints:
        """From 0 to 7: the bits say whether the truth is positive, and each prediction."""
        if self.positive is None:
            positive: Ints | int = rows.truth
        else:
            positive = rows.numbers.get(self.positive, -1)
        truth, first, second = (x == positive for x in (rows.truth, rows.champion, rows.challenger))
        return np.asarray(4 * truth + 2 * first + second, np.int64)

    def _slopes(self, counts: Floats) -> tuple[Floats, Floats]:
        """For each outcome: its influence on the difference, and whether either score counts it."""
        above, below = np.array([self.ratio.above, self.ratio.below])[:, _KINDS]
        totals = (below @ counts)[:, None]
        if not totals.all():
            return np.zeros(8), np.zeros(8)
        first, second = (above - (above @ counts)[:, None] / totals * below) / totals
        return second - first, below.any(0)

    def uncertainty(self, rows: Triples) -> Uncertainty:
        """With half a row added wherever the two disagree."""
        counts = np.asarray(np.bincount(self._outcomes(rows), rows.rows, 8), np.float64)
        padded, disputed = counts.copy(), [5, 6] if self.ratio is RECALL else [1, 2, 5, 6]
        padded[disputed] += 0.5
        return Uncertainty(math.sqrt(self._slopes(counts)[0] ** 2 @ padded), counts[disputed].sum())

    def dispersion(self, blocks: Blocks) -> Dispersion:
        outcomes = self._outcomes(Triples.of_blocks(blocks))
        slopes, counted = self._slopes(np.asarray(np.bincount(outcomes, blocks.rows, 8), float))
        return blocks.of_terms(slopes[outcomes], counted[outcomes])


# For each model and each outcome, its place among tp, fp, fn and tn.
_KINDS = np.array([[3, 3, 1, 1, 2, 2, 0, 0], [3, 1, 3, 1, 2, 0, 2, 0]])


class Macro(NamedTuple):
    ratio: Ratio

    def _both(self, rows: Triples) -> list[delta.Linear]:
        return [delta.macro(self.ratio)(rows.model(x)) for x in (rows.champion, rows.challenger)]

    def uncertainty(self, rows: Triples) -> Uncertainty:
        """With a few rows added on which the two disagree, most of them in the rare classes."""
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
