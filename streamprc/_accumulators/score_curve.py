"""`ScoreCurve`: scores at every threshold."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal, cast

from streamprc._accumulators.accumulator import Accumulator
from streamprc._accumulators.confusion import Confusion
from streamprc._accumulators.readers import plain_reader
from streamprc._counts.codecs.pairs import PairCodec
from streamprc._counts.codecs.scores import ScoreCodec
from streamprc._counts.core import Core
from streamprc._counts.estimating import Estimator, Reference
from streamprc._counts.settings import Clock, Settings
from streamprc._counts.transforms import thresholded
from streamprc._errors import InputError, quote
from streamprc._input.durations import Duration
from streamprc._kernel import kernel
from streamprc._kernel.entries import Entries, Item
from streamprc._kernel.score_keys import score_of
from streamprc._names import public
from streamprc._scores.curves import Bins, Curve, Point, RocCurve
from streamprc._scores.dispersion import INDEPENDENT, MOST_BLOCKS
from streamprc._scores.estimates import Estimate
from streamprc._scores.formulas import require_number
from streamprc._scores.intervals import tail_of
from streamprc._windows.extent import Length

_THRESHOLDS_REMEMBERED = 128


@public
class ScoreCurve(Accumulator, kernel.Counter):
    """Counts true labels by the model's score, to show what each threshold would give.

    It is exact up to 100,000 distinct scores. Past that, close scores share bins, which never cross
    `thresholds` or a decimal of 3 significant digits (between 0.5 and 1, of `1 - score`). With
    `digits`, all scores fall in the fixed bins between the decimals of that many. If `unlabelled`,
    a truth may be None: such a row is in `n` and in an `estimate`, and in no other score. The
    other arguments are `Confusion`'s.

    >>> c = ScoreCurve(window=1000)
    >>> c.update_many([1, 0, 1, 1, 0], [0.9, 0.8, 0.7, 0.6, 0.5])
    >>> c.precision_at_recall(0.6)
    Point(threshold=0.6, precision=0.75, recall=1.0)
    >>> c.at(0.75).counts()
    Counts(tp=1, fp=1, fn=2, tn=1)
    """

    if TYPE_CHECKING:  # The class from the kernel has it.

        def _best_cut(self, goal: str, least: float) -> tuple[int, float, float] | None: ...
        def _split(
            self, cut: int, digits: int, blocks: int
        ) -> tuple[list[Item], Entries | None] | None: ...

    def __init__(
        self,
        window: Length | None = None,
        *,
        step: Length | None = None,
        pos_label: object = None,
        labels: Iterable[object] | None = None,
        digits: int | None = None,
        thresholds: Iterable[float] | None = None,
        ignore: object = None,
        unlabelled: bool = False,
        clock: Clock = time.time,
        max_ahead: Duration | None = "5m",
    ) -> None:
        codec = ScoreCodec.parse(pos_label, labels, ignore, digits, thresholds, unlabelled)
        self._bind(Core(Settings.parse(codec, window, step, clock, max_ahead)))

    def _bins(self) -> Bins:
        bins: Bins = self._core.evaluation().bins
        return bins

    average_precision = plain_reader("ScoreCurve", "average_precision")
    roc_auc = plain_reader("ScoreCurve", "roc_auc")

    def interval(self, score: Literal["roc_auc"], *, level: float = 0.95) -> tuple[float, float]:
        """A confidence interval, (low, high), for ROC AUC, by DeLong's method.

        It allows for bursts as `Confusion.interval` does. It is refused on weighted or provisional
        rows, and if a class has fewer than 5.
        """
        bounds: tuple[float, float] = self._core.evaluation().interval(score, "binary", level)
        return bounds

    def at(self, threshold: float) -> Confusion:
        """A snapshot, with labels 0 and 1, of calling every `score >= threshold` positive.

        It is exact, so a threshold inside a bin is refused.
        """
        return Confusion._holding(self._thresholded(threshold))

    def _thresholded(self, threshold: float) -> Core:
        if type(threshold) is float and self._core.stands_alone:
            cut = self._quick_cut(threshold)
            if cut and (found := self._split(*cut, MOST_BLOCKS)):
                return Core.of_binary(self._pair_settings, *found)
        return Core.of(thresholded(self._core.snapshot(), threshold))

    @cached_property
    def _quick_cut(self) -> Callable[[float], tuple[int, int] | None]:
        return lru_cache(_THRESHOLDS_REMEMBERED)(self._codec().plain_cut)

    @cached_property
    def _pair_settings(self) -> Settings:
        return replace(self._core.settings.of_snapshot(), codec=PairCodec())

    def precision_at_recall(self, recall: float, *, level: float | None = None) -> Point:
        """The most precise threshold whose recall is at least `recall`; NaNs if none is.

        With `level`, the lower end of recall's interval must be, which holds better on new rows.
        """
        return self._assured(Bins.precision_at_recall, "recall", recall, level)

    def recall_at_precision(self, precision: float, *, level: float | None = None) -> Point:
        """The threshold of most recall whose precision is at least `precision`; else NaNs.

        With `level`, the lower end of precision's interval must be, which holds better on new rows.
        """
        return self._assured(Bins.recall_at_precision, "precision", precision, level)

    def _assured(
        self,
        pick: Callable[[Bins, float, float | None], Point],
        score: str,
        least: float,
        level: float | None,
    ) -> Point:
        """Bursts are measured at the threshold that independent rows would give."""
        require_number(least, score, 1)
        if level is None and (point := self._quick_point(score, least)):
            return point
        evaluation = self._core.evaluation()
        if level is None:
            return pick(evaluation.bins, least, None)
        tail = tail_of(level)
        evaluation.require_intervals()
        point = pick(evaluation.bins, least, INDEPENDENT.quantile(tail))
        if math.isnan(point.threshold):
            return point
        dispersion = self._thresholded(point.threshold).evaluation().dispersion(score, "binary")
        return pick(evaluation.bins, least, dispersion.quantile(tail))

    def _quick_point(self, goal: str, least: float = 0) -> Point | None:
        if (found := self._best_cut(goal, least)) is None:
            return None
        codec = self._codec()
        return Point((codec.grid.edge if codec.digits else score_of)(found[0]), *found[1:])

    def cheapest(self, *, fp: float, fn: float) -> Point:
        """The threshold of least cost, given the cost of each kind of mistake.

        It is infinite if flagging nothing costs least.
        """
        return self._bins().cheapest(fp, fn)

    def best_f1(self) -> Point:
        """The threshold of greatest F1; NaNs if no row is positive."""
        return self._quick_point("f1") or self._bins().best_f1()

    def curve(self) -> Curve:
        """The precision-recall curve, with a point for each distinct score or bin."""
        return self._bins().curve()

    def roc_curve(self) -> RocCurve:
        """The ROC curve, with a point for each distinct score or bin."""
        return self._bins().roc_curve()

    @property
    def unlabelled(self) -> int:
        """The number of rows held that have no truth."""
        cells = self._core.reading().tallies[None][0].export()
        return int(cells.counts()[cells.cell >> 32 == 0].sum())

    def estimate(
        self,
        threshold: float,
        reference: "ScoreCurve | None" = None,
        *,
        sampled: bool = False,
        drift: float | None = None,
    ) -> Estimate:
        """The likely scores of calling every `score >= threshold` positive, before the labels come.

        It assumes that a score means what it did in `reference`, a curve of labelled rows, give or
        take `drift` in log-odds; by default that is measured on the reference. This curve's own
        labels are used only if they are `sampled`: at random given the score, as in an audit.

        >>> reference, today = ScoreCurve(), ScoreCurve(unlabelled=True)
        >>> reference.update_many([1, 0, 1, 0], [0.9, 0.9, 0.1, 0.1], count=[80, 20, 40, 360])
        >>> today.update_many([None, None], [0.9, 0.1], count=[50, 600])
        >>> round(today.estimate(0.5, reference).recall(), 3)
        0.4
        """
        known = None if reference is None else self._reference(reference)
        estimator = Estimator(self._codec(), threshold, known, sampled=bool(sampled), drift=drift)
        return estimator.estimate(self._bins())

    def shift(self, reference: "ScoreCurve") -> float:
        """From 0 to 1: how far the scores have moved from those of `reference`, beyond noise.

        It says that the model sees other rows, and not that it does worse.
        """
        return self._reference(reference).shift(self._bins())

    def _codec(self) -> ScoreCodec:
        return cast("ScoreCodec", self._core.settings.codec)

    def _reference(self, reference: object) -> Reference:
        if not isinstance(reference, ScoreCurve):
            raise InputError(
                f"reference is {quote(reference)}. Pass a ScoreCurve of labelled rows."
            )
        return Reference.of(reference._core, self._codec())

    def binning_error(self) -> float:
        """The most that binning can have moved `roc_auc`: 0 while the scores are exact."""
        return self._bins().binning_error()
