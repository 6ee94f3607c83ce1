"""The evaluation of a `SetConfusion`."""

from collections.abc import Iterator, Mapping
from typing import Any

from streamprc._errors import InputError
from streamprc._input.labels import Label
from streamprc._input.rules import LabelRules
from streamprc._scores import averages
from streamprc._scores.catalog import MAIN, Score
from streamprc._scores.counts import Margins, Sums, pool
from streamprc._scores.evaluations.evaluation import Evaluation, Metrics
from streamprc._scores.formulas import ratio
from streamprc._scores.report import Report, build_report

_OF_SIZES = ("micro", "samples")


class SetEvaluation(Evaluation):
    """`sizes` has the weight of the rows of each size: sums with no true negatives."""

    name = "SetConfusion"
    averages = ("micro", "macro", "weighted", "samples", None)

    def __init__(
        self, rules: LabelRules, margins: Margins, sizes: Mapping[Sums, int], per_label: bool
    ) -> None:
        super().__init__(rules, margins)
        self._sizes, self._per_label = sizes, per_label

    @staticmethod
    def offers(score: Score) -> bool:
        return score.of_sets

    def require_per_label(self, wanted: str) -> None:
        if not self._per_label:
            raise InputError(
                f"{wanted} needs the counts of each label, which per_label=False does not keep. "
                "Use the 'micro' or 'samples' average, or per_label=True."
            )

    def read(
        self,
        score: Score,
        average: object,
        pos_label: object = None,
        labels: object = None,
        zero_division: object = None,
    ) -> Any:
        sizes, formula = self._sizes, score.formula
        if score.scope == "matrix":  # A row is right if its whole set is.
            return ratio(sum(w for c, w in sizes.items() if not c.fp + c.fn), self.margins.weight)
        average = self.resolved(average)
        zero_division = self._checked(average, zero_division)
        if labels is None and average == "samples":
            return averages.mean(list(map(formula, sizes)), list(sizes.values()), zero_division)
        if labels is None and average == "micro":
            weighed = (Sums(*(w * size for size in c)) for c, w in sizes.items())
            return averages.defined(formula(pool(weighed)), zero_division)
        self.require_per_label(f"average={average!r}" if labels is None else "labels=")
        if average == "samples":
            raise InputError(
                "The samples average cannot take labels=, since only each row's sizes are kept. "
                "Filter the sets before update."
            )
        chosen = self.rules.chosen(self.classes, labels)
        return averages.over_classes(self.margins, formula, average, chosen, zero_division)

    def report(self) -> Report:
        more = {average: [self.value(name, average) for name in MAIN] for average in _OF_SIZES}
        return build_report(self.margins, self.value("accuracy"), more)

    def metrics(self, positive: Label | None, *, is_fair: bool) -> Iterator[Metrics]:
        for label in self.classes:
            yield Metrics(self._class_metrics(label), label)
        yield from self._average_metrics(*_OF_SIZES, *("macro", "weighted") * self._per_label)
