"""What some other thresholds would give."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamprc._input.weights import readable
from streamprc._scores.curves import Bins, Curve, Point
from streamprc._scores.sheets.curves import CurveSheet

_ROUND = [0.01, *(n / 20 for n in range(1, 20)), 0.99]
_WIDEST_GAP = 0.2  # in recall
_RECALLS = [0.1, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99]


class Choice(NamedTuple):
    threshold: float
    precision: float
    recall: float
    f1: float
    false_alarms: float
    missed: float
    remark: str


@dataclass(frozen=True)
class Tradeoff:
    """Only rows that are `fair` can show what another threshold would give."""

    sheet: CurveSheet
    in_use: float | None
    is_fair: bool

    @cached_property
    def areas(self) -> dict[str, float]:
        """One that bins may have moved too far is NaN."""
        shown = self.sheet.glance()
        return {name: shown[name] for name in self.sheet.main}

    @cached_property
    def best(self) -> Point | None:
        """The threshold of greatest F1."""
        best = self.sheet.bins.best_f1()
        if not self.is_fair or math.isnan(best.threshold):
            return None
        return best._replace(threshold=self.sheet.bins.shortest(best.threshold))

    @cached_property
    def choices(self) -> list[Choice]:
        return _choices(self.sheet.bins, self.best.threshold, self.in_use) if self.best else []

    @property
    def curve(self) -> Curve:
        return self.sheet.bins.curve()


def _choices(bins: Bins, best: float, in_use: float | None) -> list[Choice]:
    """Round ones if the scores are chances; where those leave gaps, ones for round recalls."""
    curve = bins.curve()
    edges, positives = curve.thresholds, readable(int(bins.sums[1].sum()) * bins.unit)
    negatives = readable(int(bins.sums[0].sum()) * bins.unit)
    alarms = np.nan_to_num(bins.roc_curve().false_positive_rate) * negatives
    wanted = [x for x in _ROUND if edges[0] >= 0 and x <= edges[-1] <= 1]
    reached = np.sort(np.append(curve.recall[edges.searchsorted(wanted)], [0, 1]))
    if np.diff(reached).max() > _WIDEST_GAP:
        wanted += [bins.shortest(float(edges[curve.recall >= x][-1])) for x in _RECALLS]
    # Of those that flag the same rows, the first will do.
    by_place = {int(edges.searchsorted(x)): x for x in reversed(wanted) if math.isfinite(x)}
    named = {x: name for x, name in ((best, "best F1"), (in_use, "in use")) if x is not None}
    if in_use is not None and edges.searchsorted(best) == edges.searchsorted(in_use):
        named = {in_use: "in use, best F1"}
    for threshold in named:
        by_place.pop(int(edges.searchsorted(threshold)), None)

    def choice(threshold: float) -> Choice:
        precision, recall, wrong = math.nan, 0.0, 0.0
        if (place := int(edges.searchsorted(threshold))) < len(edges):
            precision, recall, wrong = curve.precision[place], curve.recall[place], alarms[place]
        hits = recall * positives
        f1 = 2 * hits / (hits + wrong + positives)
        counts = round(wrong, 6), round(positives - hits, 6)
        return Choice(threshold, precision, recall, f1, *counts, named.get(threshold, ""))

    return list(map(choice, sorted({*by_place.values(), *named})))
