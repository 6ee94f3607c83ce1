"""Every score that has a name. Readers, rankings, floors, plots and metrics all look here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from operator import methodcaller
from typing import Any, Literal

from streamprc._kernel import kernel
from streamprc._scores import delta, formulas, intervals, overall
from streamprc._scores.counts import Sums
from streamprc._scores.formulas import F1, JACCARD, PRECISION, RECALL, Ratio
from streamprc._scores.intervals import Method


@dataclass(frozen=True)
class Score:
    """Its formula takes a class's `Sums`, the `Margins` of a matrix, or the `Bins` of a curve.

    One of probabilities is a method of their evaluation.
    """

    name: str  # of its method
    help: str
    scope: Literal["class", "matrix", "curve", "probabilities"]
    formula: Callable[[Any], float]
    of_sets: bool = False  # whether a SetConfusion has it too
    lowest: int = 0
    higher_is_better: bool = True
    # The rows that a class's score is computed from are those under this ratio's line.
    share: Ratio | None = None
    intervals: Mapping[str | None, Method] = field(default_factory=dict)  # by average
    shown_as: str = ""

    @property
    def title(self) -> str:
        return self.shown_as or self.name.replace("_", " ")

    @cached_property
    def compiled(self) -> kernel.Formula | None:
        """Its shape, if the kernel has a short cut for that."""
        match formula := self.formula:
            case Ratio():
                return kernel.Formula(self, "ratio", formula)
            case overall.Mean():
                return kernel.Formula(
                    self, "ratio", formula.ratio, formula.average, formula.zero_division
                )
            case overall.OfAgreement():
                return kernel.Formula(self, "agreement", finish=formula.finish)
        for shape in "roc_auc", "average_precision", "log_loss":
            if self.name == shape:
                return kernel.Formula(self, shape)
        if self.scope == "class":
            return kernel.Formula(self, "sums", finish=lambda *sums: formula(Sums(*sums)))
        return None


def _share(name: str, text: str, ratio: Ratio, *, averaged: bool = False, **more: Any) -> Score:
    """A share of some rows, which has Wilson's interval."""
    methods: dict[str | None, Method] = {"binary": intervals.binary(ratio)}
    if averaged:
        methods["micro"] = intervals.micro(ratio)
        methods["macro"] = intervals.of_matrix(delta.macro(ratio))
    return Score(name, text, "class", ratio, share=ratio, intervals=methods, **more)


def _loss(name: str, text: str, shown_as: str = "") -> Score:
    read = methodcaller(name)
    return Score(name, text, "probabilities", read, higher_is_better=False, shown_as=shown_as)


_SCORES = [
    _share(
        "precision",
        "The share of positive predictions that were right: tp / (tp + fp).",
        PRECISION,
        averaged=True,
        of_sets=True,
    ),
    _share(
        "recall",
        "The share of true positives that were found: tp / (tp + fn).",
        RECALL,
        averaged=True,
        of_sets=True,
    ),
    Score(
        "f1",
        "The harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn).",
        "class",
        F1,
        of_sets=True,
        share=JACCARD,
        intervals={
            "binary": intervals.BINARY_F1,
            "micro": intervals.MICRO_F1,
            "macro": intervals.of_matrix(delta.macro(F1)),
        },
        shown_as="F1",
    ),
    _share(
        "jaccard",
        "The overlap of truth and prediction: tp / (tp + fp + fn).",
        JACCARD,
        of_sets=True,
    ),
    _share(
        "specificity",
        "The share of negatives passed over: tn / (tn + fp).",
        Ratio((0, 0, 0, 1), (0, 1, 0, 1)),
    ),
    _share(
        "npv",
        "The share of negative predictions that were right: tn / (tn + fn).",
        Ratio((0, 0, 0, 1), (0, 0, 1, 1)),
        shown_as="NPV",
    ),
    _share(
        "false_positive_rate",
        "The type I error rate: fp / (fp + tn).",
        Ratio((0, 1, 0, 0), (0, 1, 0, 1)),
        higher_is_better=False,
    ),
    _share(
        "false_negative_rate",
        "The type II error rate: fn / (fn + tp).",
        Ratio((0, 0, 1, 0), (1, 0, 1, 0)),
        higher_is_better=False,
    ),
    Score("g_measure", "The geometric mean of precision and recall.", "class", formulas.g_measure),
    Score(
        "accuracy",
        "The share of rows predicted right.",
        "matrix",
        overall.accuracy,
        of_sets=True,
        intervals={None: intervals.ACCURACY},
    ),
    Score(
        "balanced_accuracy",
        "The mean recall of the classes that occur as truth.",
        "matrix",
        overall.balanced_accuracy,
        intervals={None: intervals.of_matrix(delta.macro(RECALL, of_truths=True))},
    ),
    Score(
        "g_mean",
        "The geometric mean of the recalls of the classes that occur as truth.",
        "matrix",
        overall.g_mean,
        shown_as="G-mean",
    ),
    Score(
        "mcc",
        "Matthews' correlation of truth and prediction; NaN if either never varies.",
        "matrix",
        overall.mcc,
        lowest=-1,
        intervals={None: intervals.of_matrix(delta.mcc, lowest=-1)},
        shown_as="MCC",
    ),
    Score(
        "kappa",
        "Cohen's kappa: the agreement of truth and prediction beyond chance.",
        "matrix",
        overall.kappa,
        lowest=-1,
        intervals={None: intervals.of_matrix(delta.kappa, lowest=-1)},
    ),
    Score(
        "average_precision",
        "The area under the precision-recall curve, as steps.",
        "curve",
        methodcaller("average_precision"),
    ),
    Score(
        "roc_auc",
        "The area under the ROC curve.",
        "curve",
        methodcaller("roc_auc"),
        shown_as="ROC AUC",
    ),
    _loss("log_loss", "The mean of -log(p), where p is the probability given to the truth."),
    _loss("brier", "The mean squared error of the probabilities.", "Brier score"),
    _loss("calibration_error", "The mean gap between probability and outcome, over ten bins."),
]
CATALOG = {score.name: score for score in _SCORES}
# Those that every table and series shows.
MAIN = ("precision", "recall", "f1")
AREAS = ("average_precision", "roc_auc")
LOSSES = ("log_loss", "brier", "calibration_error")


def f_beta(beta: float) -> Score:
    """It takes an argument, so it has no place under a name."""
    return _known_f_beta(beta) if type(beta) in (int, float) else _f_beta(beta)


def _f_beta(beta: float) -> Score:
    return Score("fbeta", "", "class", formulas.f_beta(beta), of_sets=True)


_known_f_beta = lru_cache(maxsize=64)(_f_beta)
MAIN_FORMULAS = [kernel.Formula(CATALOG[name], "ratio", CATALOG[name].formula) for name in MAIN]
SUMS = kernel.Formula(None, "sums")
ROWS = kernel.Formula(None, "rows")
