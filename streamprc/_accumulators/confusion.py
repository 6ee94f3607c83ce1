"""`Confusion`: binary and multiclass scores."""

import time
from collections.abc import Iterable
from typing import Any, Literal, Self, overload

from numpy.typing import NDArray

from streamprc._accumulators import matrices
from streamprc._accumulators.accumulator import Accumulator
from streamprc._accumulators.codecs.codec import label_settings
from streamprc._accumulators.codecs.pairs import PairCodec, unpair
from streamprc._accumulators.positive import known_label, known_labels, positive_label
from streamprc._accumulators.readers import Average, Labels, reader
from streamprc._accumulators.settings import Clock, Settings
from streamprc._errors import InputError
from streamprc._input.durations import Duration
from streamprc._input.labels import Label, is_binary, label_list
from streamprc._input.weights import ONE, readable
from streamprc._kernel import kernel
from streamprc._scores import averages, intervals, overall
from streamprc._scores.counts import Counts, Sheet, Sums
from streamprc._scores.formulas import FORMULAS, SHARES, Formula, f_beta
from streamprc._scores.report import SCORES, Report, build_report
from streamprc._windows.extent import Length

_Pair = tuple[Label, Label | None]
AVERAGES = ("binary", "micro", "macro", "weighted", None)
BINARY_REMEDY = "Pass pos_label=, or another average: 'micro', 'macro', 'weighted' or None."


class Confusion(Accumulator, kernel.PairCounter):
    """Counts pairs of a true and a predicted label, and reads any score from the counts.

    `window` is a number of rows, a duration such as "1h", or None for all time. `step` is the
    length of a time window's panes; alone, it keeps a history. `pos_label` is the class that
    binary scores are about, and `labels` refuses any other than those listed. `clock` stamps
    rows that have no `t`, and a `t` more than `max_ahead` past it is refused.

    >>> m = Confusion(window=3, pos_label="fraud")
    >>> m.update("ok", "fraud")
    >>> m.update("fraud", "fraud")
    >>> m.precision()
    0.5
    >>> m.update_many(["fraud", "ok"], ["ok", "ok"])  # the first row leaves the window
    >>> m.precision(), m.recall()
    (1.0, 0.5)

    Readers take scikit-learn's arguments. `average` is "binary", "micro", "macro", "weighted",
    or None for a dict by label. An undefined score is NaN, and 0 inside an average, unless
    `zero_division` says otherwise.
    """

    def __init__(
        self,
        window: Length | None = None,
        *,
        step: Duration | None = None,
        pos_label: Any = None,
        labels: Iterable[Any] | None = None,
        clock: Clock = time.time,
        max_ahead: Duration | None = "5m",
    ) -> None:
        codec = PairCodec(**label_settings(pos_label, labels))
        self._set_up(Settings.parse(type(self), codec, window, step, clock, max_ahead))

    def _set_up(self, settings: Settings) -> None:
        super()._set_up(settings)
        self._positive = settings.codec.pos_label
        self._may_be_binary = is_binary(settings.codec.labels or ())

    @classmethod
    def from_counts(cls, *, tp: float = 0, fp: float = 0, fn: float = 0, tn: float = 0) -> Self:
        """An accumulator with no window, and labels 0 and 1, that holds these counts.

        >>> Confusion.from_counts(tp=1, fn=3).f1()
        0.4
        """
        names = {(0, 0): "tn", (0, 1): "fp", (1, 0): "fn", (1, 1): "tp"}
        entries = matrices.sparse([[tn, fp], [fn, tp]], 2, names)
        return cls._snapshot_of(cls()._settings, [None, 0, 1], entries)

    @classmethod
    def from_matrix(cls, matrix: Any, labels: Iterable[Any], *, pos_label: Any = None) -> Self:
        """An accumulator with no window that holds this matrix, whose rows are the truth.

        A whole count is that many rows; a fractional one is one row of that weight.
        """
        items = label_list(labels, "labels")
        matrices.require_same_axes(matrix, items)
        settings = cls(pos_label=pos_label)._settings
        return cls._snapshot_of(settings, [None, *items], matrices.sparse(matrix, len(items)))

    def _sheet(self) -> Sheet:
        with self._guard:
            self._refresh()
            return self._sheet_of(self._window.tally())

    def _sheet_of(self, tally: kernel.Tally) -> Sheet:
        weight, name = tally.weight, self._labels.name
        classes = {
            name(id_): Sums(tp, claimed - tp, true - tp, weight - true - claimed + tp)
            for id_, (tp, true, claimed) in tally.margins().items()
            if id_
        }
        return Sheet(tally.rows, weight, dict(sorted(classes.items())))

    def _pairs(self) -> tuple[Sheet, dict[_Pair, tuple[int, int]]]:
        """The sheet, and the rows and fixed weight of each pair of labels."""
        with self._guard:
            self._refresh()
            tally, names, pairs = self._window.tally(), self._labels.names, {}
            for cell, n, weight in tally.items():
                truth, predicted = unpair(cell)
                pairs[self._labels.name(truth), names[predicted]] = n, weight
            return self._sheet_of(tally), pairs

    def _binary(self, sheet: Sheet, pos_label: Any, remedy: str = BINARY_REMEDY) -> Sums:
        codec = self._settings.codec
        return sheet.of(positive_label(codec, sheet.classes, pos_label, remedy=remedy))

    def _score(
        self, name: str, average: Any, pos_label: Any, labels: Any, zero_division: Any
    ) -> Any:
        return self._evaluate(FORMULAS[name], average, pos_label, labels, zero_division)

    def _evaluate(
        self, formula: Formula, average: Any, pos_label: Any, labels: Any, zero_division: Any
    ) -> Any:
        averages.require_average(average, AVERAGES)
        zero_division = averages.checked_zero_division(zero_division)
        sheet = self._sheet()
        if average == "binary":
            return averages.defined(formula(self._binary(sheet, pos_label)), zero_division)
        chosen = known_labels(self._settings.codec, sheet.classes, labels)
        return averages.over_classes(sheet, formula, average, chosen, zero_division)

    jaccard = reader("jaccard", "The overlap of truth and prediction: tp / (tp + fp + fn).")
    specificity = reader("specificity", "The share of negatives passed over: tn / (tn + fp).")
    npv = reader("npv", "The share of negative predictions that were right: tn / (tn + fn).")
    false_positive_rate = reader("false_positive_rate", "The type I error rate: fp / (fp + tn).")
    false_negative_rate = reader("false_negative_rate", "The type II error rate: fn / (fn + tp).")
    g_measure = reader("g_measure", "The geometric mean of precision and recall.")

    @overload
    def fbeta(
        self,
        beta: float,
        average: Average = "binary",
        *,
        pos_label: Any = None,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> float: ...
    @overload
    def fbeta(
        self,
        beta: float,
        average: None,
        *,
        pos_label: Any = None,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> dict[Label, float]: ...
    def fbeta(
        self,
        beta: float,
        average: Average | None = "binary",
        *,
        pos_label: Any = None,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> Any:
        """The harmonic mean that counts recall `beta` times as much as precision."""
        return self._evaluate(f_beta(beta), average, pos_label, labels, zero_division)

    def accuracy(self) -> float:
        """The share of rows predicted right."""
        return overall.accuracy(self._sheet())

    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that occur as truth."""
        return overall.balanced_accuracy(self._sheet())

    def mcc(self) -> float:
        """Matthews' correlation of truth and prediction; NaN if either never varies."""
        return overall.mcc(self._sheet())

    def kappa(self) -> float:
        """Cohen's kappa: the agreement of truth and prediction beyond chance."""
        return overall.kappa(self._sheet())

    def counts(self, label: Any = None) -> Counts:
        """One class against the rest; by default the positive one.

        >>> Confusion.from_matrix([[5, 1], [2, 7]], ["cat", "dog"]).counts("dog")
        Counts(tp=7, fp=1, fn=2, tn=5)
        """
        sheet = self._sheet()
        if label is None:
            return self._binary(sheet, None, "Pass the label to count.").counts()
        return sheet.of(known_label(self._settings.codec, sheet.classes, label, "label")).counts()

    def matrix(
        self, labels: Labels = None, normalize: Literal["true", "pred", "all"] | None = None
    ) -> NDArray[Any]:
        """The confusion matrix. Rows are the truth, in the order of `labels` or of `classes`.

        0/1 data is always 2x2. `normalize` divides by the sum of each row ("true"), of each
        column ("pred") or of all. An abstention is in no column.
        """
        sheet, pairs = self._pairs()
        codec = self._settings.codec
        axis = known_labels(codec, sheet.classes, labels) or list(sheet.classes)
        if labels is None and {*axis, *(codec.labels or ()), codec.pos_label} <= {0, 1, None}:
            axis = [0, 1]
        return matrices.dense({key: w for key, (_, w) in pairs.items()}, axis, normalize)

    def interval(
        self,
        score: str,
        average: Literal["binary", "micro", "macro"] = "binary",
        level: float = 0.95,
        *,
        pos_label: Any = None,
    ) -> tuple[float, float]:
        """A confidence interval, (low, high), for the score that the method `score` reads.

        It assumes independent rows, and is refused on weighted ones.

        >>> low, high = Confusion.from_counts(tp=80, fn=20).interval("recall")
        >>> round(low, 3), round(high, 3)
        (0.711, 0.867)
        """
        intervals.require_method(score, average)
        z = intervals.z_score(level)
        sheet, pairs = self._pairs()
        if any(weight != n * ONE for n, weight in pairs.values()):
            raise InputError(
                "An interval needs unweighted rows: a weight does not say how many independent "
                "observations it stands for. Count the rows without w."
            )
        if score == "accuracy":
            return intervals.of_share(overall.correct(sheet), sheet.weight, z)
        if average == "binary":
            sums = self._binary(sheet, pos_label, "Pass pos_label=, or another average.")
            return intervals.of_class(score, sums, z)
        if average == "micro":
            return intervals.of_micro(score, sheet, z)
        return intervals.of_macro_f1(sheet, {key: n for key, (n, _) in pairs.items()}, z)

    def report(self) -> Report:
        """Each class's counts and scores, and their averages, at this moment."""
        sheet = self._sheet()
        return build_report(sheet, overall.accuracy(sheet))

    def _summary(self, average: str | None) -> dict[str, float]:
        return {"n": self.n, **{s: getattr(self, s)(average or "binary") for s in SCORES}}

    def _support(self, score: str, average: str | None) -> float:
        share = SHARES.get("jaccard" if score == "f1" else score)
        if share is None or average not in (None, "binary"):
            return self.weight
        return readable(share(self._binary(self._sheet(), None))[1])
