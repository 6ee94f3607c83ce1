"""The evaluation of a `ScoreCurve`."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from streamprc._errors import InputError, quote
from streamprc._input.labels import Label
from streamprc._input.rules import LabelRules
from streamprc._scores import delong
from streamprc._scores.catalog import AREAS, Score
from streamprc._scores.counts import Margins
from streamprc._scores.curves import Bins
from streamprc._scores.evaluations.evaluation import Evaluation, Metrics
from streamprc._scores.intervals import Interval, tail_of, weights_refusal


class CurveEvaluation(Evaluation):
    name = "ScoreCurve"
    averages = ("binary",)
    main = AREAS

    def __init__(self, rules: LabelRules, n: int, bins: Bins) -> None:
        super().__init__(rules, Margins(n, bins.weight, {}))
        self.bins = bins

    @staticmethod
    def offers(score: Score) -> bool:
        return score.scope == "curve"

    def read(self, score: Score, *arguments: Any, **keywords: Any) -> float:
        return score.formula(self.bins)

    def interval(
        self, name: str, average: object, level: float, pos_label: object = None
    ) -> Interval:
        if self.find(name).name != "roc_auc":
            raise InputError(
                f"score is {quote(name)}, but a curve has an interval only for roc_auc."
            )
        tail = tail_of(level)
        self.require_intervals()
        if self.bins.is_weighted:
            raise weights_refusal("An interval")
        dispersion = delong.dispersion(self.blocks, self.rules.positive(()))
        return delong.interval(self.bins, dispersion.quantile(tail))

    def columns(self, average: str | None, scores: Sequence[str] | None = None) -> dict[str, float]:
        if average not in (None, "binary"):
            raise InputError(f"average is {quote(average)}, but a ScoreCurve is always binary.")
        names = [scores] if isinstance(scores, str) else scores or self.main
        return {"n": self.n, **{name: self._shown(name) for name in names}}

    def _shown(self, name: Any) -> float:
        """Among many figures, an area that is refused is NaN, and does not stop the others."""
        return math.nan if name in AREAS and self.bins.refuses(name) else self.value(name)

    def metrics(self, positive: Label | None, *, is_fair: bool) -> Iterator[Metrics]:
        yield Metrics({name: self._shown(name) for name in self.main})
