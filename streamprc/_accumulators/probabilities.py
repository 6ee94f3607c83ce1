"""`Probabilities`: losses, calibration, top-k and areas."""

import time
from collections.abc import Iterable
from typing import Any, Literal, overload

from streamprc._accumulators.accumulator import Accumulator
from streamprc._accumulators.confusion import Confusion
from streamprc._accumulators.score_curve import ScoreCurve
from streamprc._counts.core import Core
from streamprc._counts.probabilities.codec import ProbabilityCodec
from streamprc._counts.probabilities.transforms import (
    against_rest,
    likeliest,
    require_named_classes,
)
from streamprc._counts.settings import Clock, Settings
from streamprc._input.durations import Duration
from streamprc._input.labels import Label
from streamprc._kernel import kernel
from streamprc._names import public
from streamprc._scores.catalog import CATALOG
from streamprc._scores.evaluations.probabilities import ProbabilityEvaluation
from streamprc._scores.reliability import Calibration
from streamprc._windows.extent import Length

AreaAverage = Literal["auto", "binary", "macro", "weighted"]


@public
class Probabilities(Accumulator, kernel.ProbabilityCounter):
    """Scores a probability for each class: by losses, calibration, top-k and areas.

    A prediction is a dict by class, a vector, or the positive class's probability alone. The
    columns of a vector or a matrix are `labels` in their order, a data frame's names, or 0, 1 and
    so on. A truth is a label, or one-hot. With `per_label=False` it keeps nothing of each class's
    probabilities, so it is quicker and has no areas. The other arguments are `Confusion`'s.

    >>> p = Probabilities(window=1000)
    >>> p.update("cat", {"cat": 0.7, "dog": 0.2, "fox": 0.1})
    >>> p.update("fox", {"cat": 0.6, "fox": 0.4})
    >>> round(p.log_loss(), 4), p.brier(), p.top_k(1), p.top_k(2)
    (0.6365, 0.43, 0.5, 1.0)
    """

    def __init__(
        self,
        window: Length | None = None,
        *,
        step: Length | None = None,
        pos_label: object = None,
        labels: Iterable[object] | None = None,
        per_label: bool = True,
        ignore: object = None,
        clock: Clock = time.time,
        max_ahead: Duration | None = "5m",
    ) -> None:
        codec = ProbabilityCodec.parse(pos_label, labels, ignore, per_label)
        self._bind(Core(Settings.parse(codec, window, step, clock, max_ahead)))

    def _evaluation(self) -> ProbabilityEvaluation:
        evaluation: ProbabilityEvaluation = self._core.evaluation()
        return evaluation

    def brier(self) -> float:
        """The mean squared error of the probabilities: 0 to 1 for two classes, else 0 to 2."""
        return self._evaluation().brier()

    def top_k(self, k: int) -> float:
        """The share of rows whose truth is among the `k` likeliest. A tie counts in part."""
        return self._evaluation().top_k(k)

    def calibration(self, label: object = None, bins: int = 10) -> Calibration:
        """What was predicted and what was observed, in `bins` equal ranges of probability.

        It is of the class `label`. By default that is the positive one of two, or else each row's
        likeliest class.

        >>> p = Probabilities()
        >>> p.update_many([1, 0, 1, 1], [0.75, 0.75, 0.75, 1.0])
        >>> predicted, observed, rows = p.calibration(bins=4)
        >>> predicted.tolist(), observed.round(2).tolist(), rows.tolist()
        ([0.75, 1.0], [0.67, 1.0], [3, 1])
        """
        return self._evaluation().calibration(label, bins)

    def calibration_error(self, label: object = None, bins: int = 10) -> float:
        """The expected calibration error: the mean gap in `calibration`, by the bins' weights."""
        return self._evaluation().calibration_error(label, bins)

    def confusion(self) -> Confusion:
        """A snapshot of predicting each row's likeliest class; of equals, the first."""
        snapshot = require_named_classes(self._core.snapshot())
        return Confusion._holding(Core.of(likeliest(snapshot)))

    def curve(self, label: object = None) -> ScoreCurve:
        """A snapshot, with labels 0 and 1, of a class against the rest; by default the positive."""
        return ScoreCurve._holding(Core.of(against_rest(self._core.snapshot(), label)))

    @overload
    def roc_auc(self, average: AreaAverage = "auto") -> float: ...
    @overload
    def roc_auc(self, average: None) -> dict[Label, float]: ...
    def roc_auc(self, average: AreaAverage | None = "auto") -> Any:
        """The area under the ROC curve, of each class against the rest.

        `average` is "binary" (the positive class), "macro", "weighted", or None for a dict by
        label. "auto" is "binary" for two classes of which one is the positive, and else "macro".
        """
        return self._evaluation().area(CATALOG["roc_auc"], average)

    @overload
    def average_precision(self, average: AreaAverage = "auto") -> float: ...
    @overload
    def average_precision(self, average: None) -> dict[Label, float]: ...
    def average_precision(self, average: AreaAverage | None = "auto") -> Any:
        """The area under the precision-recall curve. `average` is as for `roc_auc`."""
        return self._evaluation().area(CATALOG["average_precision"], average)
