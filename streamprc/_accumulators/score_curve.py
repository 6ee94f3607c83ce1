"""`ScoreCurve`: scores at every threshold."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, cast

import numpy as np

from streamprc._accumulators.accumulator import Accumulator
from streamprc._accumulators.codecs.codec import label_settings
from streamprc._accumulators.codecs.pairs import PairCodec, pair, unpair
from streamprc._accumulators.codecs.scores import ScoreCodec, grid_settings, number
from streamprc._accumulators.confusion import Confusion
from streamprc._accumulators.positive import positive_label
from streamprc._accumulators.settings import Clock, Settings
from streamprc._errors import InputError, quote
from streamprc._input.durations import Duration
from streamprc._input.weights import from_limbs
from streamprc._kernel.entries import Entries, Ints
from streamprc._scores.curves import Bins, Curve, Point
from streamprc._windows.extent import Length
from streamprc._windows.stretch import summed


class ScoreCurve(Accumulator):
    """Counts true labels by the model's score, to show what each threshold would give.

    Scores fall in bins whose edges are the decimals of `digits` significant digits (between 0.5
    and 1, of `1 - score`) and any `thresholds`. The other arguments are `Confusion`'s.

    >>> c = ScoreCurve(window=1000)
    >>> c.update_many([1, 0, 1, 1, 0], [0.9, 0.8, 0.7, 0.6, 0.5])
    >>> c.precision_at_recall(0.6)
    Point(threshold=0.6, precision=0.75, recall=1.0)
    >>> c.at(0.75).counts()
    Counts(tp=1, fp=1, fn=2, tn=1)
    """

    def __init__(
        self,
        window: Length | None = None,
        *,
        step: Duration | None = None,
        pos_label: Any = None,
        labels: Iterable[Any] | None = None,
        digits: int = 3,
        thresholds: Iterable[float] | None = None,
        clock: Clock = time.time,
        max_ahead: Duration | None = "5m",
    ) -> None:
        codec = ScoreCodec(**grid_settings(digits, thresholds), **label_settings(pos_label, labels))
        self._set_up(Settings.parse(type(self), codec, window, step, clock, max_ahead))

    @property
    def _codec(self) -> ScoreCodec:
        return cast("ScoreCodec", self._settings.codec)

    def _read(self) -> tuple[Entries, Ints, Ints]:
        """The cells in use, whether each is of the positive class, and each one's bin."""
        with self._guard:
            self._refresh()
            entries = self._window.tally().export()
            ids, bins = unpair(entries.cell)
            present = {self._labels.name(id_): id_ for id_ in set(ids.tolist())}
        positive = positive_label(self._codec, present, remedy="Pass pos_label= to ScoreCurve.")
        return entries, (ids == present.get(positive, 0)).astype(np.int64), bins

    def _bins(self) -> Bins:
        entries, positive, bins = self._read()
        weights: defaultdict[int, list[int]] = defaultdict(lambda: [0, 0])
        columns = bins.tolist(), positive.tolist(), from_limbs(entries.limbs())
        for bin_, side, weight in zip(*columns, strict=True):
            weights[bin_][side] += weight
        rows = [(bin_, sides[1], sides[0]) for bin_, sides in sorted(weights.items(), reverse=True)]
        return Bins(rows, self._codec.edge)

    def at(self, threshold: float) -> Confusion:
        """A snapshot, with labels 0 and 1, of calling every `score >= threshold` positive.

        It is exact, so a threshold that is not the edge of a bin is refused.
        """
        codec, value = self._codec, number(threshold, "threshold")
        first = codec.bin(value)
        if codec.edge(first) != value:
            raise InputError(
                f"threshold is {quote(value)}, inside the bin that starts at "
                f"{codec.edge(first)!r}, so the counts would not be exact. Use that edge, or "
                f"build the ScoreCurve with thresholds=[{value!r}]."
            )
        entries, positive, bins = self._read()
        cells = pair(1 + positive, 1 + (bins >= first).astype(np.int64))
        settings = replace(self._settings, kind=Confusion, codec=PairCodec())
        counts = summed(entries.with_cells(cells)).export()
        return Confusion._snapshot_of(settings, [None, 0, 1], counts)

    def precision_at_recall(self, recall: float) -> Point:
        """The most precise threshold whose recall is at least `recall`; NaNs if none is."""
        return self._bins().precision_at_recall(recall)

    def recall_at_precision(self, precision: float) -> Point:
        """The threshold of most recall whose precision is at least `precision`; else NaNs."""
        return self._bins().recall_at_precision(precision)

    def best_f1(self) -> Point:
        """The threshold of greatest F1; NaNs if no row is positive."""
        return self._bins().best_f1()

    def curve(self) -> Curve:
        """The precision-recall curve, with a point for each bin that holds a score."""
        return self._bins().curve()

    def average_precision(self) -> float:
        """The area under the precision-recall curve of the binned scores, as steps."""
        return self._bins().average_precision()

    def roc_auc(self) -> float:
        """The area under the ROC curve of the binned scores."""
        return self._bins().roc_auc()

    def binning_error(self) -> float:
        """The most that binning can have moved `roc_auc`. If it is large, use more `digits`."""
        return self._bins().binning_error()

    def _summary(self, average: str | None) -> dict[str, float]:
        if average not in (None, "binary"):
            raise InputError(f"average is {quote(average)}, but a ScoreCurve is always binary.")
        bins = self._bins()
        areas = {"average_precision": bins.average_precision(), "roc_auc": bins.roc_auc()}
        return {"n": self.n, **areas}
