"""The evaluation of a `Confusion`."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from streamprc._errors import InputError, quote
from streamprc._input.labels import Label
from streamprc._input.rules import LabelRules
from streamprc._input.weights import readable
from streamprc._scores import averages, intervals, overall
from streamprc._scores.catalog import CATALOG, MAIN, Score
from streamprc._scores.counts import Margins, Pairs, Sums
from streamprc._scores.dispersion import INDEPENDENT, Dispersion
from streamprc._scores.evaluations.evaluation import Evaluation, Metrics
from streamprc._scores.formulas import Ratio
from streamprc._scores.report import Report, build_report

BINARY_REMEDY = "Pass pos_label=, or another average: 'micro', 'macro' or 'weighted'."
_MAIN_BOUNDS = [(f"{x}_lower", f"{x}_upper", CATALOG[x].intervals["binary"].of_rows) for x in MAIN]
_MAIN_SHARES = [share for name in MAIN if (share := CATALOG[name].share)]


class PairEvaluation(Evaluation):
    name = "Confusion"
    averages = ("binary", "micro", "macro", "weighted", None)
    has_intervals = True

    def __init__(
        self,
        rules: LabelRules,
        margins: Margins,
        pairs: Callable[[], Pairs],
        is_unweighted: Callable[[], bool],
    ) -> None:
        super().__init__(rules, margins)
        self._list_pairs = pairs  # Most scores need only the margins.
        self.is_unweighted = is_unweighted

    @cached_property
    def pairs(self) -> Pairs:
        return self._list_pairs()

    @property
    def abstentions(self) -> int:
        return sum(n for (_, predicted), (n, _) in self.pairs.items() if predicted is None)

    @staticmethod
    def offers(score: Score) -> bool:
        return score.scope in ("class", "matrix")

    def binary(self, pos_label: object = None, remedy: str = BINARY_REMEDY) -> Sums:
        return self.margins.of(self.rules.require_positive(self.classes, pos_label, remedy))

    def read(
        self,
        score: Score,
        average: object,
        pos_label: object = None,
        labels: object = None,
        zero_division: object = None,
    ) -> Any:
        if score.scope == "matrix":
            return score.formula(self.margins)
        average = self.resolved(average)
        zero_division = self._checked(average, zero_division)
        if average == "binary":
            return averages.defined(score.formula(self.binary(pos_label)), zero_division)
        chosen = self.rules.chosen(self.classes, labels)
        return averages.over_classes(self.margins, score.formula, average, chosen, zero_division)

    def interval(
        self, name: str, average: object, level: float, pos_label: object = None
    ) -> intervals.Interval:
        method, tail = self._method(name, average), intervals.tail_of(level)
        self.require_intervals()
        return self._interval(method, self._positive(pos_label), tail)

    def require_intervals(self) -> None:
        super().require_intervals()
        self._require_unweighted()

    def _require_unweighted(self) -> None:
        if not self.is_unweighted():
            raise intervals.weights_refusal("An interval")

    def _interval(
        self, method: intervals.Method, positive: Callable[[], Label], tail: float
    ) -> intervals.Interval:
        dispersion = self._dispersion(method, positive)
        evidence = intervals.Evidence(self.margins, self._list_pairs, positive, intervals.wilson)
        return method.bounds(evidence, dispersion.quantile(tail))

    def dispersion(self, name: str, average: object, pos_label: object = None) -> Dispersion:
        method = _find_method(name, average or "binary")
        if method is None:  # A score with no interval is ranked as if it varied as accuracy does.
            method = intervals.ACCURACY
        return self._dispersion(method, self._positive(pos_label))

    def _dispersion(self, method: intervals.Method, positive: Callable[[], Label]) -> Dispersion:
        if method.share and self.find_dispersions:
            return self._class_dispersions([method.share], positive())[0]
        return method.dispersion(self.blocks, positive) if self.blocks else INDEPENDENT

    def cautious_bounds(self, name: str, average: str | None, z: float) -> intervals.Interval:
        method = self._method(name, average or "binary")
        self._require_unweighted()
        rows = intervals.Evidence(
            self.margins, self._list_pairs, self._positive(), intervals.cautious
        )
        return method.bounds(rows, z)

    def inner_bounds(
        self, name: str, average: str | None
    ) -> Callable[[float], intervals.Interval] | None:
        method = _find_method(name, average or "binary")
        if method is None or method.of_rows is None or not self.is_unweighted():
            return None
        return partial(method.of_rows, self.binary().rows())

    def _positive(self, pos_label: object = None) -> Callable[[], Label]:
        remedy = "Pass pos_label=, or another average."
        return partial(self.rules.require_positive, self.classes, pos_label, remedy)

    def _method(self, name: object, average: object) -> intervals.Method:
        if method := _find_method(name, self.resolved(average)):
            return method
        if not (methods := _methods(name)):
            known = ", ".join(x.name for x in CATALOG.values() if x.intervals and self.offers(x))
            raise InputError(f"There is no interval for {quote(name)}. Pass one of: {known}.")
        raise InputError(
            f"There is no interval for {name} with average={quote(average)}. "
            f"Pass {' or '.join(map(repr, methods))}."
        )

    def rows_behind(self, score: Score, average: str | None) -> int:
        if score.share is None or average not in (None, "binary"):
            return self.n
        positive, (tp, fp, fn, tn) = self._positive()(), score.share.below
        counted = {(True, True): tp, (False, True): fp, (True, False): fn, (False, False): tn}
        return sum(
            n
            for (truth, predicted), (n, _) in self.pairs.items()
            if counted[truth == positive, predicted == positive]
        )

    def support(self, score: Score, average: str | None) -> float:
        if score.share is None or average not in (None, "binary"):
            return self.weight
        return readable(score.share.parts(self.binary())[1])

    def glance(self) -> dict[str, float]:
        if self.rules.positive(self.classes) is not None:
            return self.columns(None)
        return {"n": self.n, **{f"macro {name}": self.value(name, "macro") for name in self.main}}

    def axis(self, labels: object = None) -> list[Label]:
        """The labels of a matrix. 0/1 data always has both."""
        rules = self.rules
        axis = rules.chosen(self.classes, labels) or list(self.classes)
        binary = labels is None and {*axis, *(rules.labels or ()), rules.pos_label} <= {0, 1, None}
        return [0, 1] if binary else axis

    def report(self) -> Report:
        return build_report(self.margins, overall.accuracy(self.margins))

    def metrics(self, positive: Label | None, *, is_fair: bool) -> Iterator[Metrics]:
        labels = list(self.classes) if positive is None else [positive]
        evidence: Callable[[Label], dict[str, float]] | None = None
        if is_fair and not self.is_provisional:
            evidence = self._main_bounds if self.is_unweighted() else self._rows_behind_weights()
        for label in labels:
            values = self._class_metrics(label)
            yield Metrics(values | evidence(label) if evidence else values, label)
        if positive is None:
            yield from self._average_metrics("micro", "macro", "weighted")

    def _main_bounds(self, label: Label) -> dict[str, float]:
        counts, values = self.margins.of(label).rows(), {}
        dispersions = self._class_dispersions(_MAIN_SHARES, label)
        for (lower, upper, bounds), dispersion in zip(_MAIN_BOUNDS, dispersions, strict=True):
            assert bounds is not None
            values[lower], values[upper] = bounds(counts, dispersion.quantile(0.025))
        return values

    def _class_dispersions(self, shares: Sequence[Ratio], label: Label) -> list[Dispersion]:
        if self.find_dispersions and (found := self.find_dispersions(shares, label)):
            return found
        return self.blocks.of_shares(shares, label) if self.blocks else [INDEPENDENT] * len(shares)

    def _rows_behind_weights(self) -> Callable[[Label], dict[str, float]]:
        true, flagged = Counter[Label](), Counter[Label | None]()
        for (truth, predicted), (n, _) in self.pairs.items():
            true[truth] += n
            flagged[predicted] += n
        return lambda label: {"positive_rows": true[label], "flagged_rows": flagged[label]}


def _methods(name: object) -> Mapping[str | None, intervals.Method]:
    return CATALOG[name].intervals if isinstance(name, str) and name in CATALOG else {}


def _find_method(name: object, average: object) -> intervals.Method | None:
    """A score of the whole matrix has one method, whatever the average."""
    return next((x for key, x in _methods(name).items() if key is None or key == average), None)
