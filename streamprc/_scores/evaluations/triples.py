"""The evaluation of a `Comparison`."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from streamprc._errors import InputError, quote
from streamprc._input.labels import Label
from streamprc._input.rules import LabelRules
from streamprc._names import public
from streamprc._scores import averages, differences
from streamprc._scores.catalog import CATALOG, MAIN, Score
from streamprc._scores.counts import Margins
from streamprc._scores.dispersion import INDEPENDENT, Dispersion
from streamprc._scores.evaluations.evaluation import Evaluation, Metrics
from streamprc._scores.formulas import RECALL, Ratio
from streamprc._scores.intervals import UNDEFINED, Interval, require_unweighted, tail_of

COMPARED = (*MAIN, "accuracy")
Measure = differences.Binary | differences.Macro


@public
class Difference(NamedTuple):
    """The challenger's score minus the champion's, and a confidence interval for that."""

    value: float
    low: float
    high: float


class TripleEvaluation(Evaluation):
    """Each score is the challenger's minus the champion's."""

    name = "Comparison"
    averages = ("binary", "macro")

    def __init__(self, rules: LabelRules, rows: differences.Cells) -> None:
        super().__init__(rules, Margins(sum(r[3] for r in rows), sum(r[4] for r in rows), {}))
        self._rows = rows
        self._labels = {label for row in rows for label in row[:3]} - {None}

    @staticmethod
    def offers(score: Score) -> bool:
        return score.name in COMPARED

    @property
    def comparable(self) -> Sequence[str]:
        return COMPARED if self.rules.positive(self._labels) is not None else ["accuracy"]

    def read(
        self, score: Score, average: object = "binary", *arguments: Any, **keywords: Any
    ) -> float:
        """Where one number stands for a comparison, as in a ranking, it is the difference."""
        return self._measure(score.name, average).difference(self._rows)

    def columns(self, average: str | None, scores: Sequence[str] | None = None) -> dict[str, float]:
        names = scores or (COMPARED if average == "macro" else self.comparable)
        _, *columns = super().columns(average, names).items()
        return {"n": self.n, **{f"{name}_difference": value for name, value in columns}}

    def metrics(self, positive: Label | None, *, is_fair: bool) -> Iterator[Metrics]:
        values = {f"{name}_difference": self.value(name) for name in self.comparable}
        for name in self.comparable if is_fair else ():
            with suppress(InputError):  # Weighted and provisional rows have no interval.
                _, low, high = self.difference(name, 0.95, sequential=False)
                values |= {f"{name}_difference_lower": low, f"{name}_difference_upper": high}
        yield Metrics(values)

    def _measure(self, name: object, average: object) -> Measure:
        if not isinstance(name, str) or name not in COMPARED:
            raise InputError(f"score is {quote(name)}. Pass one of: {', '.join(COMPARED)}.")
        if name == "accuracy":
            return differences.Binary(RECALL, None)
        averages.require_average(average := self.resolved(average), self.averages)
        ratio = CATALOG[name].formula
        assert isinstance(ratio, Ratio)
        if average == "macro":
            return differences.Macro(ratio)
        remedy = "Pass pos_label= to Comparison, or average='macro', or compare 'accuracy'."
        return differences.Binary(ratio, self.rules.require_positive(self._labels, None, remedy))

    def difference(
        self, name: str, level: float, *, sequential: bool, average: object = "binary"
    ) -> Difference:
        measure, tail = self._measure(name, average), tail_of(level)
        self.require_intervals()
        require_unweighted(row[3:] for row in self._rows)
        if math.isnan(value := measure.difference(self._rows)):
            return Difference(math.nan, *UNDEFINED)
        uncertainty = measure.uncertainty(self._rows)
        dispersion = measure.dispersion(self.blocks) if self.blocks else INDEPENDENT
        if sequential:
            disputes = uncertainty.disputes / dispersion.factor
            z = dispersion.widened(differences.sequential_quantile(level, disputes))
        else:
            z = dispersion.quantile(tail)
        return Difference(value, *_bounds(value, uncertainty, z))

    def dispersion(self, name: str, average: object, pos_label: object = None) -> Dispersion:
        measure = self._measure(name, average or "binary")
        return measure.dispersion(self.blocks) if self.blocks else INDEPENDENT

    def cautious_bounds(self, name: str, average: str | None, z: float) -> Interval:
        measure = self._measure(name, average or "binary")
        require_unweighted(row[3:] for row in self._rows)
        return _bounds(measure.difference(self._rows), measure.uncertainty(self._rows), z)

    def rough_bounds(self, name: str, average: str | None, z: float) -> Interval:
        value, radius = self.value(name, average), z / math.sqrt(2 * self.n)
        return value - radius, value + radius


def _bounds(value: float, uncertainty: differences.Uncertainty, z: float) -> Interval:
    centres, radius = (value, value - uncertainty.bias), z * uncertainty.error
    return max(min(centres) - radius, -1.0), min(max(centres) + radius, 1.0)
