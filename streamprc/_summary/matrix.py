"""A confusion matrix cut down to a size that can be read."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprc._input.labels import Label
from streamprc._input.weights import readable
from streamprc._scores.evaluations.pairs import PairEvaluation
from streamprc._scores.matrix import dense


@dataclass(frozen=True)
class Grid:
    """Rows are the truth. If `pooled` classes are not in `labels`, they share one more line."""

    labels: list[Label]
    pooled: int
    counts: NDArray[Any]

    @classmethod
    def of_labels(cls, evaluation: PairEvaluation, labels: Iterable[object] | None) -> "Grid":
        axis = evaluation.axis(labels)
        return cls(axis, 0, dense(evaluation.pairs, axis, None))

    @classmethod
    def of_most_confused(cls, evaluation: PairEvaluation, most: int) -> "Grid":
        """Every class if there are at most `most`; else those of the commonest mistakes."""
        classes = list(evaluation.classes)
        if len(classes) <= most:
            return cls.of_labels(evaluation, None)
        confused = [
            item for truth, predicted, _ in mistakes(evaluation) for item in (truth, predicted)
        ]
        by_support = sorted(classes, key=lambda item: -evaluation.classes[item].support)
        labels = sorted(list(dict.fromkeys(confused + by_support))[: most - 1])
        places = {item: place for place, item in enumerate(labels)}
        counts = np.zeros((most, most))
        for (truth, predicted), (_, weight) in evaluation.pairs.items():
            if predicted is not None:
                counts[places.get(truth, -1), places.get(predicted, -1)] += readable(weight)
        return cls(labels, len(classes) - len(labels), counts)

    def shares(self, normalize: str) -> NDArray[np.float64]:
        totals = self.counts.sum({"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
        shares = np.zeros(self.counts.shape)
        np.divide(self.counts, totals, out=shares, where=totals > 0)
        return shares

    def pool_names(self) -> list[str]:
        return [f"({self.pooled:,} others)"] if self.pooled else []


def mistakes(evaluation: PairEvaluation) -> list[tuple[Label, Label, float]]:
    """(truth, prediction, weight) of each wrong pair, the heaviest first."""
    wrong = [
        (truth, predicted, readable(weight))
        for (truth, predicted), (_, weight) in evaluation.pairs.items()
        if predicted is not None and predicted != truth and weight
    ]
    return sorted(wrong, key=lambda pair: (-pair[2], pair))
