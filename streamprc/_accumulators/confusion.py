"""`Confusion`: binary and multiclass scores."""

import time
from collections.abc import Callable, Iterable
from datetime import tzinfo
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, Self, overload

from numpy.typing import NDArray

from streamprc._accumulators import matrices, notebook
from streamprc._accumulators.accumulator import Accumulator
from streamprc._accumulators.readers import Average, Labels, plain_reader, reader
from streamprc._counts.codecs.pairs import PairCodec
from streamprc._counts.core import Core
from streamprc._counts.settings import Clock, Settings
from streamprc._input.durations import Duration
from streamprc._input.labels import Label, label_list
from streamprc._kernel import kernel
from streamprc._names import public
from streamprc._scores.catalog import CATALOG, ROWS, SUMS, f_beta
from streamprc._scores.counts import Counts, Sums
from streamprc._scores.evaluations.pairs import PairEvaluation
from streamprc._scores.intervals import Interval, z_score
from streamprc._scores.matrix import dense
from streamprc._scores.report import Report
from streamprc._windows.extent import Length

if TYPE_CHECKING:
    from streamprc._scores.findings import Incident


@public
class Confusion(Accumulator, kernel.PairCounter):
    """Counts pairs of a true and a predicted label, and reads any score from the counts.

    `window` is a number of rows, a duration such as "1h", or None for all time. `step` is the
    length of a time window's panes; alone, it keeps a history, in time or in rows. `pos_label` is
    the class that binary scores are about, and `labels` refuses any other than those listed. A row
    whose truth is in `ignore` is only counted in `ignored`. `clock` stamps rows that have no `t`,
    and a `t` more than `max_ahead` past it is refused.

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
        step: Length | None = None,
        pos_label: object = None,
        labels: Iterable[object] | None = None,
        ignore: object = None,
        clock: Clock = time.time,
        max_ahead: Duration | None = "5m",
    ) -> None:
        codec = PairCodec.parse(pos_label, labels, ignore)
        self._bind(Core(Settings.parse(codec, window, step, clock, max_ahead)))

    @classmethod
    def from_counts(cls, *, tp: float = 0, fp: float = 0, fn: float = 0, tn: float = 0) -> Self:
        """An accumulator with no window, and labels 0 and 1, that holds these counts.

        >>> Confusion.from_counts(tp=1, fn=3).f1()
        0.4
        """
        names = {(0, 0): "tn", (0, 1): "fp", (1, 0): "fn", (1, 1): "tp"}
        entries = matrices.sparse([[tn, fp], [fn, tp]], 2, names)
        return cls._snapshot_of(cls()._core.settings, [None, 0, 1], entries)

    @classmethod
    def from_matrix(
        cls, matrix: object, labels: Iterable[object], *, pos_label: object = None
    ) -> Self:
        """An accumulator with no window that holds this matrix, whose rows are the truth.

        A whole count is that many rows; a fractional one is one row of that weight.
        """
        items = label_list(labels, "labels")
        matrices.require_same_axes(matrix, items)
        settings = cls(pos_label=pos_label)._core.settings
        return cls._snapshot_of(settings, [None, *items], matrices.sparse(matrix, len(items)))

    def _evaluation(self) -> PairEvaluation:
        evaluation: PairEvaluation = self._core.evaluation()
        return evaluation

    jaccard = reader("jaccard")
    specificity = reader("specificity")
    npv = reader("npv")
    false_positive_rate = reader("false_positive_rate")
    false_negative_rate = reader("false_negative_rate")
    g_measure = reader("g_measure")
    accuracy = plain_reader("Confusion", "accuracy")
    balanced_accuracy = plain_reader("Confusion", "balanced_accuracy")
    g_mean = plain_reader("Confusion", "g_mean")
    mcc = plain_reader("Confusion", "mcc")
    kappa = plain_reader("Confusion", "kappa")

    @overload
    def fbeta(
        self,
        beta: float,
        average: Average = "binary",
        *,
        pos_label: object = None,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> float: ...
    @overload
    def fbeta(
        self,
        beta: float,
        average: None,
        *,
        pos_label: object = None,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> dict[Label, float]: ...
    def fbeta(
        self,
        beta: float,
        average: Average | None = "binary",
        *,
        pos_label: object = None,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> Any:
        """The harmonic mean that counts recall `beta` times as much as precision."""
        return self._score(f_beta(beta).compiled, average, pos_label, labels, zero_division)

    def counts(self, label: object = None) -> Counts:
        """One class against the rest; by default the positive one.

        >>> Confusion.from_matrix([[5, 1], [2, 7]], ["cat", "dog"]).counts("dog")
        Counts(tp=7, fp=1, fn=2, tn=5)
        """
        if sums := self._sums(SUMS, label):
            return Sums(*sums).counts()
        evaluation = self._evaluation()
        if label is None:
            return evaluation.binary(None, "Pass the label to count.").counts()
        return evaluation.margins.of(
            evaluation.rules.known(evaluation.classes, label, "label")
        ).counts()

    def matrix(
        self, labels: Labels = None, normalize: Literal["true", "pred", "all"] | None = None
    ) -> NDArray[Any]:
        """The confusion matrix. Rows are the truth, in the order of `labels` or of `classes`.

        0/1 data is always 2x2. `normalize` divides by the sum of each row ("true"), of each
        column ("pred") or of all. An abstention is in no column.
        """
        evaluation = self._evaluation()
        return dense(evaluation.pairs, evaluation.axis(labels), normalize)

    def interval(
        self,
        score: str,
        average: Literal["auto", "binary", "micro", "macro"] = "binary",
        level: float = 0.95,
        *,
        pos_label: object = None,
    ) -> tuple[float, float]:
        """A confidence interval, (low, high), for the score that the method `score` reads.

        It allows for mistakes that come in bursts, unless there is neither a window nor a `step` to
        show them. It is refused on weighted rows, on a join's provisional rows, and for an average
        over classes of which some are very rare.

        >>> low, high = Confusion.from_counts(tp=80, fn=20).interval("recall")
        >>> round(low, 3), round(high, 3)
        (0.711, 0.867)
        """
        if type(score) is type(average) is str and type(level) is float and self._core.is_orderless:
            bounds, z = _wilson(score, average, level)
            if bounds and (rows := self._sums(ROWS, pos_label)):
                return bounds(rows, z)
        return self._evaluation().interval(score, average, level, pos_label)

    def incidents(
        self,
        score: str,
        *,
        every: Length | None = None,
        pos_label: object = None,
        tz: str | tzinfo | None = None,
    ) -> "list[Incident]":
        """The times when `score` was clearly worse than it had been, oldest first.

        It is "precision", "recall", "f1", "accuracy" or "flag_rate", which is watched both ways.
        `every` and `tz` cut the window into steps, as in `series`; by default a step is a pane.

        >>> m = Confusion(step=100)
        >>> m.update_many([1] * 3000, ([1] * 9 + [0]) * 200 + [1, 0] * 500)
        >>> print(*m.incidents("recall"))
        Recall fell from 0.90 to 0.50 at row 2,000.
        """
        from streamprc._counts.incidents import incidents  # It would slow every import.

        return incidents(self._core, score, every, pos_label, tz)

    def _repr_html_(self) -> str:
        return notebook.titled(self, self.report()._repr_html_())

    def report(self) -> Report:
        """Each class's counts and scores, and their averages, at this moment."""
        return self._evaluation().report()


@lru_cache(64)
def _wilson(
    score: str, average: str, level: float
) -> tuple[Callable[[Any, float], Interval] | None, float]:
    """The short way to a binary interval of independent rows, if these arguments have one."""
    method = CATALOG[score].intervals.get("binary") if score in CATALOG else None
    if method is None or average not in ("binary", "auto") or not 0 < level < 1:
        return None, 0
    return method.of_rows, z_score(level)
