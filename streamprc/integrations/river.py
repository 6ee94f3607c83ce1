"""streamprc's scores as river metrics, with windows that survive `clone()`.

>>> from river import datasets, evaluate, linear_model, preprocessing
>>> model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
>>> metric = evaluate.progressive_val_score(datasets.Phishing(), model, F1(window=200))
>>> metric
F1: 89.12%
>>> metric.accumulator.n
200
"""

import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from streamprc._accumulators.confusion import Confusion
from streamprc._accumulators.probabilities import Probabilities
from streamprc._accumulators.readers import Average, SetAverage
from streamprc._accumulators.score_curve import ScoreCurve
from streamprc._accumulators.set_confusion import SetConfusion
from streamprc._errors import InputError, WindowError
from streamprc._extras import require_extra
from streamprc._input.durations import Duration
from streamprc._scores.averages import require_average
from streamprc._scores.evaluations.pairs import BINARY_REMEDY, PairEvaluation
from streamprc._scores.evaluations.sets import SetEvaluation
from streamprc._scores.formulas import f_beta
from streamprc._windows.extent import Length
from streamprc.integrations._river_classes import (
    give_name,
    name_by_arguments,
    plain_class,
    tell_apart,
)

if TYPE_CHECKING:
    from river.metrics import base as _base
else:
    _base = require_extra("river.metrics.base", "river")

__all__ = [
    "F1",
    "MCC",
    "ROCAUC",
    "Accuracy",
    "AveragePrecision",
    "BalancedAccuracy",
    "CohenKappa",
    "FBeta",
    "GeometricMean",
    "Jaccard",
    "LogLoss",
    "Precision",
    "Recall",
    "SetF1",
]


_CALLERS = 4  # from river's evaluation, through a group of metrics, to `works_with`


class _Metric(_base.ClassificationMetric):
    """river clones a metric from the attributes that are named after its arguments."""

    window: Length | None
    pos_val = None  # river's name for `pos_label`, in which it is kept

    def works_with(self, model: object) -> bool:
        """river asks this before it evaluates, which is the one chance to see how it will."""
        frame = inspect.currentframe()
        for _ in range(_CALLERS + 1):
            if frame and frame.f_globals.get("__name__", "").startswith("river."):
                self._suit(frame.f_locals)
            frame = frame and frame.f_back
        return self._scores_for(model)

    def _suit(self, names: Mapping[str, Any]) -> None:
        if isinstance(group := names.get("self"), _base.Metrics):
            tell_apart(group, _Metric)
        if names.get("moment") is not None and not isinstance(self.window, int | None):
            raise WindowError(
                f"river passes no time to a metric, so window={self.window!r} would follow the "
                "wall clock and not moment=. Use a window of rows, or call update(y_true, y_pred, "
                "t=...) in a loop of your own."
            )

    def _scores_for(self, model: object) -> bool:
        return super().works_with(model)

    def clone(self, new_params: Any = None, include_attributes: bool = False) -> Any:
        """An empty metric with the same arguments, but for `new_params`."""
        new = super().clone(new_params, include_attributes)
        if type(new) is not plain_class(new):
            name_by_arguments(new)
        return new

    def __add__(self, other: object) -> Any:
        group = super().__add__(other)
        tell_apart(group, _Metric)
        return group

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle cannot name a class that was made on the fly, so it holds the name as text."""
        state = {name: value for name, value in vars(self).items() if name != "update"}
        return object.__new__, (plain_class(self),), state | {"class name": type(self).__name__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            if name == "class name":
                give_name(self, value)
            else:
                setattr(self, name, value)


def _positive(pos_label: object, pos_val: object) -> Any:
    if pos_label is not None and pos_val is not None:
        raise InputError("pos_val is river's name for pos_label. Pass one of them.")
    return pos_label if pos_val is None else pos_val


class _OnLabels(_Metric):
    def __init__(
        self,
        window: Length | None = None,
        *,
        step: Duration | None = None,
        pos_label: object = None,
    ) -> None:
        self.window, self.step, self.pos_label = window, step, pos_label
        self.accumulator = Confusion(window, step=step, pos_label=pos_label)

    if not TYPE_CHECKING:  # or else a type checker would let any attribute be set

        def __setattr__(self, name, value):
            """`update` goes straight to the accumulator's: forwarding would double its cost."""
            if name == "update" and isinstance(getattr(value, "__self__", None), Confusion):
                value = self.accumulator.update  # A clone is handed the original's.
            super().__setattr__(name, value)
            if name == "accumulator" and type(self).update is _OnLabels.update:
                super().__setattr__("update", value.update)

    def update(self, y_true: object, y_pred: object, w: float = 1, *, t: object = None) -> None:
        """Count one row. A prediction of None is an abstention."""
        self.accumulator.update(y_true, y_pred, w, t=t)

    def revert(self, y_true: object, y_pred: object, w: float = 1, *, t: object = None) -> None:
        """Take back one row."""
        self.accumulator.revert(y_true, y_pred, w, t=t)


def _or_zero(score: float) -> float:
    """river cannot rank NaN, so an undefined score is 0, as in its own metrics."""
    return score if score == score else 0.0


class _Averaged(_OnLabels):
    def __init__(
        self,
        window: Length | None = None,
        *,
        step: Duration | None = None,
        average: Average = "binary",
        pos_label: object = None,
        pos_val: object = None,
    ) -> None:
        require_average(average, ("auto", *PairEvaluation.averages[:-1]))
        super().__init__(window, step=step, pos_label=_positive(pos_label, pos_val))
        self.average = average

    def get(self) -> float:
        try:
            score = self._read(self.accumulator, self.average)
        except InputError as error:
            name = plain_class(self).__name__
            remedy = f"Build the metric as {name}(average='macro'), or with pos_label=."
            raise InputError(str(error).replace(BINARY_REMEDY, remedy)) from None
        return score if score == score else 0.0

    _read: Callable[..., float]


class Precision(_Averaged):
    """The share of positive predictions that were right."""

    _read = staticmethod(Confusion.precision)


class Recall(_Averaged):
    """The share of positives that were found."""

    _read = staticmethod(Confusion.recall)


class F1(_Averaged):
    """The harmonic mean of precision and recall."""

    _read = staticmethod(Confusion.f1)


class Jaccard(_Averaged):
    """The overlap of truth and prediction."""

    _read = staticmethod(Confusion.jaccard)


class FBeta(_Averaged):
    """The harmonic mean that counts recall `beta` times as much as precision."""

    def __init__(
        self,
        beta: float,
        window: Length | None = None,
        *,
        step: Duration | None = None,
        average: Average = "binary",
        pos_label: object = None,
        pos_val: object = None,
    ) -> None:
        f_beta(beta)  # Refuse a bad one now, not at the first read.
        super().__init__(window, step=step, average=average, pos_label=pos_label, pos_val=pos_val)
        self.beta = beta

    def _read(self, m: Confusion, average: Average) -> float:
        return m.fbeta(self.beta, average)


class Accuracy(_OnLabels):
    """The share of rows predicted right."""

    def get(self) -> float:
        return _or_zero(self.accumulator.accuracy())


class BalancedAccuracy(_OnLabels):
    """The mean recall of the classes that occur as truth."""

    def get(self) -> float:
        return _or_zero(self.accumulator.balanced_accuracy())


class GeometricMean(_OnLabels):
    """The geometric mean of the recalls of the classes that occur as truth."""

    def get(self) -> float:
        return _or_zero(self.accumulator.g_mean())


class CohenKappa(_OnLabels):
    """The agreement of truth and prediction beyond chance."""

    def get(self) -> float:
        return _or_zero(self.accumulator.kappa())


class MCC(_OnLabels):
    """Matthews' correlation of truth and prediction."""

    _fmt = ".4f"

    def get(self) -> float:
        return _or_zero(self.accumulator.mcc())

    def __repr__(self) -> str:
        return f"{type(self).__name__}: {self.get():{self._fmt}}"


class _OnScores(_Metric):
    def __init__(
        self,
        window: Length | None = None,
        *,
        step: Duration | None = None,
        pos_label: object = None,
        digits: int | None = None,
        pos_val: object = None,
    ) -> None:
        pos_label = _positive(pos_label, pos_val)
        self.window, self.step, self.pos_label, self.digits = window, step, pos_label, digits
        self.accumulator = ScoreCurve(window, step=step, pos_label=pos_label, digits=digits)

    @property
    def requires_labels(self) -> bool:
        return False

    def _scores_for(self, model: object) -> bool:
        """Classifiers and anomaly detectors: whatever river's own areas take."""
        return bool(require_extra("river.metrics", "river").ROCAUC().works_with(model))

    def _score(self, y_pred: object) -> Any:
        """A model gives no probability to a class that it has not seen yet."""
        if type(y_pred) is float:
            return y_pred
        if isinstance(y_pred, Mapping):
            return y_pred.get(1 if self.pos_label is None else self.pos_label, 0.0)
        return 0.0 if y_pred is None else y_pred

    def update(self, y_true: object, y_pred: object, w: float = 1, *, t: object = None) -> None:
        """Count one row. `y_pred` is a dict of probabilities, or the positive class's score."""
        self.accumulator.update(y_true, self._score(y_pred), w, t=t)

    def revert(self, y_true: object, y_pred: object, w: float = 1, *, t: object = None) -> None:
        """Take back one row."""
        self.accumulator.revert(y_true, self._score(y_pred), w, t=t)


class AveragePrecision(_OnScores):
    """The area under the precision-recall curve."""

    def get(self) -> float:
        return _or_zero(self.accumulator.average_precision())


class ROCAUC(_OnScores):
    """The area under the ROC curve."""

    def get(self) -> float:
        return _or_zero(self.accumulator.roc_auc())


class LogLoss(_Metric):
    """The mean of -log(p), where p is the truth's probability, for any number of classes."""

    _fmt = ".6f"

    def __init__(
        self,
        window: Length | None = None,
        *,
        step: Duration | None = None,
        pos_label: object = None,
    ) -> None:
        self.window, self.step, self.pos_label = window, step, pos_label
        self.accumulator = Probabilities(window, step=step, pos_label=pos_label, per_label=False)

    @property
    def bigger_is_better(self) -> bool:
        return False

    @property
    def requires_labels(self) -> bool:
        return False

    def update(self, y_true: object, y_pred: object, w: float = 1, *, t: object = None) -> None:
        """Count one row. `y_pred` is a dict of probabilities, or the positive class's alone."""
        self.accumulator.update(y_true, {} if y_pred is None else y_pred, w, t=t)

    def revert(self, y_true: object, y_pred: object, w: float = 1, *, t: object = None) -> None:
        """Take back one row."""
        self.accumulator.revert(y_true, {} if y_pred is None else y_pred, w, t=t)

    def get(self) -> float:
        return _or_zero(self.accumulator.log_loss())


class SetF1(_Metric):
    """F1 of multilabel rows, each a dict of booleans or a set. Its window counts whole rows."""

    def __init__(
        self,
        window: Length | None = None,
        *,
        step: Duration | None = None,
        average: SetAverage = "micro",
    ) -> None:
        require_average(average, ("auto", *SetEvaluation.averages[:-1]))
        self.window, self.step, self.average = window, step, average
        self.accumulator = SetConfusion(window, step=step)

    def _scores_for(self, model: object) -> bool:
        return isinstance(model, require_extra("river.base", "river").MultiLabelClassifier)

    def update(self, y_true: object, y_pred: object, w: float = 1, *, t: object = None) -> None:
        """Count one row. A label that the model has no answer for yet is not predicted."""
        self.accumulator.update(y_true, _answered(y_pred), w, t=t)

    def revert(self, y_true: object, y_pred: object, w: float = 1, *, t: object = None) -> None:
        """Take back one row."""
        self.accumulator.revert(y_true, _answered(y_pred), w, t=t)

    def get(self) -> float:
        return _or_zero(self.accumulator.f1(self.average))


def _answered(y_pred: object) -> Any:
    if isinstance(y_pred, Mapping) and None in y_pred.values():
        return {label: flag for label, flag in y_pred.items() if flag is not None}
    return y_pred
