"""Rows of probabilities. Only the native kernel has short cuts for one row, and for log loss."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamprc._kernel.entries import Ints
from streamprc._kernel.probability_cells import row_cells
from streamprc._kernel.pure.coders import Coder, LabelIndex
from streamprc._kernel.pure.counter import Counter
from streamprc._kernel.pure.readers import Formula, Scorer


class ProbabilityCoder(Coder):
    """`columns` names those of a vector, and `pair` the negative and positive class of a number."""

    def __init__(
        self,
        index: LabelIndex,
        columns: Sequence[int | str] | None,
        pair: Sequence[int | str | None] | None,
        per_label: bool,
    ) -> None:
        super().__init__(index)


class ProbabilityScorer(Scorer):
    log_loss: Formula | None


class ProbabilityCounter(Counter):
    def log_loss(self) -> float:
        """The mean of -log(p), where p is the truth's probability, in nats.

        As in scikit-learn, p is at least its type's epsilon: 0 costs 36.04, or 15.94 as a float32.
        """
        loss: float = self._score(self._scorer.log_loss, "binary", None, None, None)
        return loss


def probability_cells(
    scores: NDArray[np.float64], ids: Ints, truths: Ints, columns: Ints, flags: int, epsilon: float
) -> Ints:
    """`row_cells` of each row of a contiguous matrix that has no NaN."""
    cells, of_columns = [], ids.tolist()
    for row, truth, column in zip(scores.tolist(), truths.tolist(), columns.tolist(), strict=True):
        cells += row_cells(row, of_columns, truth, column, flags, epsilon)
    return np.array(cells, np.int64)
