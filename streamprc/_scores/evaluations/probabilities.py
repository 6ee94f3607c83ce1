"""The evaluation of `Probabilities`: that of the likeliest class, and the scores that need more."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from streamprc._errors import InputError, quote, warn
from streamprc._input.labels import Label
from streamprc._input.rules import LabelRules
from streamprc._kernel import probability_cells as layout
from streamprc._kernel.entries import Entries
from streamprc._scores import averages, intervals
from streamprc._scores.catalog import AREAS, LOSSES, Score
from streamprc._scores.curves import Bins
from streamprc._scores.evaluations.evaluation import Metrics
from streamprc._scores.evaluations.pairs import PairEvaluation
from streamprc._scores.losses import Details
from streamprc._scores.reliability import Calibration, Outcomes

AREA_AVERAGES = ("auto", "binary", "macro", "weighted", None)


class Curves(Protocol):
    """Each class against the rest."""

    def cells(self, label: Label) -> Entries: ...
    def bins(self, label: Label) -> Bins: ...
    def outcomes(self, label: Label) -> Outcomes: ...


class ProbabilityEvaluation(PairEvaluation):
    name = "Probabilities"
    main = ("log_loss", "brier", "accuracy")

    def __init__(
        self,
        rules: LabelRules,
        labelled: PairEvaluation,
        details: Details,
        names: Sequence[Label | None],
        curves: Curves | None,
    ) -> None:
        super().__init__(rules, labelled.margins, lambda: labelled.pairs, labelled.is_unweighted)
        self.details, self._names, self._curves = details, names, curves

    @staticmethod
    def offers(score: Score) -> bool:
        return True

    @cached_property
    def _named(self) -> set[Label]:
        """The classes that are a truth, or have been given a probability."""
        ids = np.flatnonzero(np.bincount(self.details.firsts(layout.SCORE))).tolist()
        return {*self.classes, *(name for id_ in ids if (name := self._names[id_]) is not None)}

    @cached_property
    def class_count(self) -> int:
        return max(self.details.width, len(self.rules.labels or self._named), 2)

    @cached_property
    def _has_unnamed_negative(self) -> bool:
        return bool(self.details.rows_with(layout.UNNAMED_NEGATIVE))

    @cached_property
    def is_binary(self) -> bool:
        return self.class_count == 2 or self._has_unnamed_negative

    @cached_property
    def positive(self) -> Label | None:
        """Of two classes, if it is clear which that is."""
        return self.rules.positive(self._named) if self.is_binary else None

    # Losses and calibration

    def log_loss(self) -> float:
        return self._mean_loss(layout.LOG_LOSS)

    def brier(self) -> float:
        return self._mean_loss(layout.BRIER) / (2 if self.is_binary else 1)

    def _mean_loss(self, kind: int) -> float:
        self._require_positive_among_truths()
        return self.details.mean_loss(kind)

    def _require_positive_among_truths(self) -> None:
        """Beside a single probability any other truth is negative, which would hide a typo."""
        if not self._has_unnamed_negative:
            return
        truths = {truth for truth, _ in self.pairs}
        if len(truths) > 1 and self.rules.pos_label not in truths:
            raise InputError(
                f"pos_label is {quote(self.rules.pos_label)}, but the truths are "
                f"{quote(sorted(truths))}. If it is not mistyped, pass whether each truth is it."
            )

    def top_k(self, k: int) -> float:
        self._require_positive_among_truths()
        return self.details.top_k(k, self.class_count)

    def calibration(self, label: object = None, bins: int = 10) -> Calibration:
        return self._outcomes(label).calibration(bins)

    def calibration_error(self, label: object = None, bins: int = 10) -> float:
        return self._outcomes(label).expected_error(bins)

    def _outcomes(self, label: object) -> Outcomes:
        self._require_positive_among_truths()
        self.details.require_probabilities()
        if label is None and self.positive is None:
            return self.details.confidence()
        item = self.require_positive() if label is None else self.require_class(label)
        if self._curves is None and self.is_binary:
            return self.details.one_of_two([i for i, x in enumerate(self._names) if x == item])
        return self.require_curves("The calibration of one class").outcomes(item)

    # One class against the rest

    def require_positive(self, remedy: str = "Pass its label.") -> Label:
        if self.rules.pos_label is None and self.positive is None:
            raise InputError(
                f"There are {self.class_count:,} classes, such as {quote(sorted(self._named))}, "
                f"so it is not clear which is the positive one. {remedy}"
            )
        return self.rules.require_positive(self._named, None, remedy)

    def require_class(self, label: object) -> Label:
        item = self.rules.known(self._named, label, "label")
        if self._has_unnamed_negative and item != self.rules.pos_label:
            raise InputError(
                f"label is {quote(item)}, but the rows have only the probability of "
                f"{quote(self.rules.pos_label)}. Name both classes, in labels=."
            )
        if not self.rules.labels and item not in self._named and len(self._named) > 1:
            warn(
                f"label is {quote(item)}, but the classes present are "
                f"{quote(sorted(self._named))}. If it is not mistyped, declare it in labels= to "
                "silence this."
            )
        return item

    def require_curves(self, subject: str) -> Curves:
        if self._curves is None:
            raise InputError(
                f"{subject} needs each class's probabilities, which per_label=False does not "
                "keep. Build the Probabilities with per_label=True."
            )
        return self._curves

    def area(self, score: Score, average: object) -> Any:
        """An average leaves out the classes that are no row's truth, or every row's."""
        averages.require_average(average, AREA_AVERAGES)
        curves = self.require_curves(score.name)

        def of(label: Label) -> float:
            try:
                return score.formula(curves.bins(label))
            except InputError:
                raise InputError(
                    f"{score.name} is not known: the probabilities of {quote(label)} share bins "
                    "that are too wide for these rows. Count that class's column in a ScoreCurve, "
                    "or use a window of rows, which keeps each probability."
                ) from None

        if average == "binary" or (average == "auto" and self.positive is not None):
            return of(self.require_positive("Pass pos_label=, or the average 'macro'."))
        labels = [self.require_positive()] if self._has_unnamed_negative else sorted(self._named)
        if average is None:
            return {label: of(label) for label in labels}
        supports = {
            x: n for x in labels if 0 < (n := self.margins.of(x).support) < self.margins.weight
        }
        weights = list(supports.values()) if average == "weighted" else None
        return averages.mean(list(map(of, supports)), weights, math.nan)

    # What every evaluation answers

    def read(
        self,
        score: Score,
        average: object,
        pos_label: object = None,
        labels: object = None,
        zero_division: object = None,
    ) -> Any:
        if score.scope == "probabilities":
            return score.formula(self)
        if score.scope == "curve":
            return self.area(score, average)
        return super().read(score, average, pos_label, labels, zero_division)

    def value(self, name: str, average: str | None = None) -> float:
        return super().value(name, average or ("auto" if name in AREAS else None))

    def columns(self, average: str | None, scores: Sequence[str] | None = None) -> dict[str, float]:
        if scores is None:  # Among many figures, a refused one is NaN and does not stop the others.
            return {"n": self.n, **{name: self.shown(name) for name in self.main}}
        return super().columns(average, scores)

    def glance(self) -> dict[str, float]:
        return self.columns(None)

    def shown(self, name: str, average: str | None = None) -> float:
        """NaN where `value` would be refused."""
        with suppress(InputError):
            return self.value(name, average)
        return math.nan

    def metrics(self, positive: Label | None, *, is_fair: bool) -> Iterator[Metrics]:
        yield from super().metrics(positive, is_fair=is_fair)
        yield Metrics({name: self.shown(name) for name in LOSSES})
        if self._curves is not None:
            average = "macro" if self.positive is None else None
            yield Metrics({name: self.shown(name, average) for name in AREAS}, average=average)

    def rough_bounds(self, name: str, average: str | None, z: float) -> intervals.Interval:
        """A loss has no upper end. A row's is taken to vary as a geometric variable would."""
        if name not in LOSSES:
            return super().rough_bounds(name, average, z)
        if not (loss := self.value(name)) > 0:
            return loss, loss
        factor = math.exp(min(z * math.sqrt((1 + 1 / loss) / self.n), 700))
        return loss / factor, loss * factor
