"""What some other thresholds would give, and whether one is worth changing to."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamprc._input.weights import readable
from streamprc._scores.curves import Curve, Floats, Point
from streamprc._scores.evaluations.curves import CurveEvaluation

_ROUND = [0.01, *(n / 20 for n in range(1, 20)), 0.99]
_WIDEST_GAP = 0.2  # in recall
_RECALLS = [0.1, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99]
_RESAMPLES = 200
_MOST_RESAMPLED = 300  # thresholds
_FEWEST_POSITIVES = 20  # With fewer, resamples of the rows say little about new ones.
_LEVEL = 0.975


class Choice(NamedTuple):
    threshold: float
    precision: float
    recall: float
    f1: float
    false_alarms: float
    missed: float
    remark: str


class Advice(NamedTuple):
    """`expected_f1` is what the best threshold should give on new rows, or NaN if not known."""

    expected_f1: float
    is_recommended: bool
    text: str


@dataclass(frozen=True)
class Tradeoff:
    """Only rows that are `fair` can show what another threshold would give."""

    evaluation: CurveEvaluation
    in_use: float | None
    is_fair: bool
    unscored: float = 0  # the weight of the positives with no score, which every threshold misses
    dispersion: float = 1  # how many rows count as one, since mistakes come in bursts

    @cached_property
    def areas(self) -> dict[str, float]:
        """One that bins may have moved too far is NaN."""
        shown = self.evaluation.glance()
        return {name: shown[name] for name in self.evaluation.main}

    def _weight(self, side: int) -> float:
        return readable(int(self.evaluation.bins.sums[side].sum()) * self.evaluation.bins.unit)

    @cached_property
    def _positives(self) -> float:
        return self._weight(1) + self.unscored

    @cached_property
    def curve(self) -> Curve:
        curve = self.evaluation.bins.curve()
        return curve._replace(recall=curve.recall * (self._weight(1) / (self._positives or 1)))

    @cached_property
    def _flagged(self) -> tuple[Floats, Floats]:
        """The hits and false alarms at each threshold of the curve, and then above them all."""
        alarms = np.nan_to_num(self.evaluation.bins.roc_curve().false_positive_rate) * self._weight(
            0
        )
        hits = np.nan_to_num(self.curve.recall) * self._positives
        return np.append(hits, 0).round(6), np.append(alarms, 0).round(6)

    def _index(self, threshold: float) -> int:
        return int(self.curve.thresholds.searchsorted(threshold))

    @cached_property
    def best(self) -> Point | None:
        """The threshold of greatest F1; of equals, the highest."""
        if not (self.is_fair and self._weight(1)):
            return None
        f1 = _f1(*self._flagged, self._positives)[:-1]
        index = len(f1) - 1 - int(f1[::-1].argmax())
        threshold, precision, recall = (float(column[index]) for column in self.curve)
        return Point(self.evaluation.bins.shortest(threshold), precision, recall)

    @cached_property
    def advice(self) -> Advice | None:
        if (best := self.best) is None:
            return None
        f1 = self.choice(best.threshold).f1
        if self.in_use is not None and self._index(self.in_use) == self._index(best.threshold):
            text = f"The threshold in use, {self.in_use}, has the best F1 on these rows."
            return Advice(math.nan, False, text)
        text = f"F1 is best at the threshold {best.threshold}, where it is {f1:.3f} on these rows."
        if self.evaluation.bins.is_weighted:
            doubt = "That flatters it, and weighted rows cannot show by how much."
            return Advice(math.nan, False, f"{text} {doubt}")
        if self._weight(1) < _FEWEST_POSITIVES * self.dispersion:
            return Advice(math.nan, False, f"{text} They hold too few positives to recommend it.")
        optimism, luck = self._allowances(self._index(best.threshold))
        text += f" Since it was chosen on them, expect about {f1 - optimism:.3f} on new rows."
        if self.in_use is None:
            return Advice(f1 - optimism, True, text)
        if f1 - (now := self.choice(self.in_use).f1) > luck:
            text += f" That is clearly better than the {now:.3f} of {self.in_use}, which is in use."
            return Advice(f1 - optimism, True, text)
        text += f" That is not clearly better than the {now:.3f} of {self.in_use}, so keep that."
        return Advice(f1 - optimism, False, text)

    def _allowances(self, best: int) -> tuple[float, float]:
        """By how much choosing flatters the F1 on average, and its gain at most.

        Each resample of the rows gives an error of the F1 at every threshold. One is chosen with
        half of that error added, and judged with twice the error taken away, which makes the two
        independent. This coupled bootstrap is like choosing on four fifths of the rows.
        """
        hits, alarms = self._flagged
        used = len(hits) - 1 if self.in_use is None else self._index(self.in_use)
        # F1 can peak only just at a positive.
        peaks = np.flatnonzero(np.diff(hits))
        peaks = peaks[:: -(-len(peaks) // _MOST_RESAMPLED)]
        kept = np.unique([0, *peaks, best, used])
        random = np.random.default_rng(0)

        def resampled(flagged: Floats) -> Floats:
            between = -np.diff(flagged, append=0) / self.dispersion
            drawn = random.poisson(between.clip(0), (_RESAMPLES, len(between)))
            return drawn[:, ::-1].cumsum(axis=1)[:, ::-1].astype(np.float64)

        new_hits, new_alarms = resampled(hits[kept]), resampled(alarms[kept])
        new_f1 = _f1(new_hits, new_alarms, new_hits[:, :1] + resampled(np.array([self.unscored])))
        f1 = _f1(hits[kept], alarms[kept], self._positives)
        errors, each = new_f1 - f1, np.arange(_RESAMPLES)
        errors -= errors.mean(axis=0)
        judged = (f1 - 2 * errors)[each, (f1 + errors / 2).argmax(axis=1)]
        of_gain = errors[each, new_f1.argmax(axis=1)] - errors[:, kept.searchsorted(used)]
        return max(float(f1.max() - judged.mean()), 0), max(float(np.quantile(of_gain, _LEVEL)), 0)

    def choice(self, threshold: float, remark: str = "") -> Choice:
        hits, alarms = (float(column[self._index(threshold)]) for column in self._flagged)
        precision = hits / (hits + alarms) if hits + alarms else math.nan
        f1, missed = 2 * hits / (hits + alarms + self._positives), round(self._positives - hits, 6)
        return Choice(threshold, precision, hits / self._positives, f1, alarms, missed, remark)

    @cached_property
    def choices(self) -> list[Choice]:
        """Round ones if the scores are chances; where those leave gaps, ones for round recalls."""
        if self.best is None:
            return []
        edges, _, recall = self.evaluation.bins.curve()
        wanted = [x for x in _ROUND if edges[0] >= 0 and x <= edges[-1] <= 1]
        reached = np.sort(np.append(recall[edges.searchsorted(wanted)], [0, 1]))
        if np.diff(reached).max() > _WIDEST_GAP:
            wanted += [
                self.evaluation.bins.shortest(float(edges[recall >= x][-1])) for x in _RECALLS
            ]
        # Of those that flag the same rows, the first will do.
        by_index = {self._index(x): (x, "") for x in reversed(wanted) if math.isfinite(x)}
        by_index[best := self._index(self.best.threshold)] = self.best.threshold, "best F1"
        if self.in_use is not None:
            used = self._index(self.in_use)
            by_index[used] = self.in_use, "in use, best F1" if used == best else "in use"
        return [self.choice(*named) for named in sorted(by_index.values())]


def _f1(hits: Floats, alarms: Floats, positives: Floats | float) -> Floats:
    return 2 * hits / np.maximum(hits + alarms + positives, np.finfo(float).tiny)
