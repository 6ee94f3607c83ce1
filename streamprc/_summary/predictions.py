"""How often each class was predicted, which needs no label."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from streamprc._counts.core import Core
from streamprc._counts.keys import Key
from streamprc._input.labels import Label
from streamprc._input.weights import readable
from streamprc._scores.evaluations.evaluation import Evaluation
from streamprc._scores.evaluations.pairs import PairEvaluation


class Shares(NamedTuple):
    key: Key
    n: int
    shares: list[float]


@dataclass(frozen=True)
class Predictions:
    """Of the counts in `core`, only the predictions mean anything."""

    core: Core

    @property
    def has_segments(self) -> bool:
        return self.core.settings.segmented

    @cached_property
    def _evaluations(self) -> dict[Key, Evaluation]:
        return dict(self.core.reading().evaluations())

    @cached_property
    def rows(self) -> dict[Key, int]:
        return {key: evaluation.n for key, evaluation in self._evaluations.items()}

    @property
    def n(self) -> int:
        return sum(self.rows.values())

    @cached_property
    def positive(self) -> Label | None:
        return self.core.settings.codec.positive(self.core.classes())

    @cached_property
    def by_segment(self) -> dict[Key, Counter[Label]]:
        """Each has the positive class, so that a model that flags nothing shows."""
        return {key: self._of(evaluation) for key, evaluation in self._evaluations.items()}

    def _of(self, evaluation: Evaluation) -> Counter[Label]:
        counts: Counter[Label] = Counter({} if self.positive is None else {self.positive: 0})
        if isinstance(evaluation, PairEvaluation):
            for (_, predicted), (n, _) in evaluation.pairs.items():
                counts.update({} if predicted is None else {predicted: n})
        else:
            counts.update(
                {x: int(readable(sums.tp + sums.fp)) for x, sums in evaluation.classes.items()}
            )
        return counts

    @cached_property
    def total(self) -> Counter[Label]:
        total: Counter[Label] = Counter()
        for counts in self.by_segment.values():
            total.update(counts)
        return total

    def shares(self, most: int) -> tuple[list[Label], list[Shares]]:
        """The positive class or else the commonest; and their shares in all, then by segment."""
        labels = [label for label, _ in self.total.most_common(most)]
        labels = labels if self.positive is None else [self.positive]

        def of(key: Key, n: int, counts: Counter[Label]) -> Shares:
            return Shares(key, n, [counts[label] / (n or 1) for label in labels])

        keys = sorted(self.rows, key=lambda key: -self.rows[key]) if self.has_segments else []
        by_segment = [of(key, self.rows[key], self.by_segment[key]) for key in keys]
        return labels, [of(None, self.n, self.total), *by_segment]
