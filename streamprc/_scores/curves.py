"""The trade-off between precision and recall, from scores or their bins."""

import math
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context, Decimal
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamprc._errors import InputError, quote
from streamprc._input.weights import ONE, from_limbs
from streamprc._kernel.entries import Entries, Ints
from streamprc._kernel.score_keys import key_of, scores_of
from streamprc._names import public
from streamprc._scores import binning
from streamprc._scores.formulas import require_number
from streamprc._scores.intervals import weights_refusal, wilson_low

Floats = NDArray[np.float64]
Area = Literal["roc_auc", "average_precision"]

MAX_BINNING_ERROR = 0.005


@public
class Point(NamedTuple):
    """What calling every `score >= threshold` positive gives."""

    threshold: float
    precision: float
    recall: float


@public
class Curve(NamedTuple):
    """A `Point` for each distinct score or bin, as arrays, by rising threshold."""

    thresholds: NDArray[np.float64]
    precision: NDArray[np.float64]
    recall: NDArray[np.float64]


@public
class RocCurve(NamedTuple):
    """A point for each distinct score or bin, as arrays, by rising threshold."""

    thresholds: NDArray[np.float64]
    false_positive_rate: NDArray[np.float64]
    recall: NDArray[np.float64]


_NO_POINT = Point(math.nan, math.nan, math.nan)


def _ratio(above: object, below: object) -> Floats:
    """Each side is rounded first, as in the native kernel, so that the two agree to the bit."""
    with np.errstate(invalid="ignore"):
        return np.asarray(above, np.float64) / np.asarray(below, np.float64)


def _in_turn(terms: Any) -> float:
    """Summed a bin at a time, as the native kernel does."""
    return float(np.cumsum(terms, dtype=np.float64)[-1]) if len(terms) else 0.0


def inside_a_bin(threshold: float, edge: float) -> InputError:
    return InputError(
        f"threshold is {quote(threshold)}, inside the bin that starts at {edge!r}, so the counts "
        f"would not be exact. Use that edge, or build the ScoreCurve with "
        f"thresholds=[{threshold!r}]."
    )


def run_starts(lows: Ints, highs: Ints) -> NDArray[np.bool_]:
    """Of bins by rising `lows`, those that no earlier one reaches: a threshold there is exact."""
    return np.append(True, lows[1:] > np.maximum.accumulate(highs)[:-1])[: len(lows)]


def require_exact(cut: int, lows: Ints, highs: Ints) -> None:
    """Refuse the key of a threshold that may have some of a bin's rows on each side."""
    if ((lows < cut) & (cut <= highs)).any():
        order = lows.argsort()
        edges = lows[order][run_starts(lows[order], highs[order])]
        raise inside_a_bin(*scores_of(np.array([cut, edges[edges < cut][-1]])).tolist())


@dataclass(frozen=True)
class Bins:
    """Highest first, with the least and greatest key of each. An exact score is a bin of one key.

    Bins may overlap. `sums` has their negative, positive and unlabelled weights, in `unit`s. Those
    are exact: int64 where that is, and else Python's integers.
    """

    lows: Ints
    highs: Ints
    sums: NDArray[Any]
    unit: int
    unlabelled_rows: int
    is_weighted: bool
    is_fixed: bool  # whether the user chose the grid

    @classmethod
    def of(cls, lows: Ints, highs: Ints, sides: Ints, cells: Entries, *, fixed: bool) -> "Bins":
        limbs, counts = cells.limbs(), cells.counts()
        order = (~lows).argsort()
        if (np.diff(highs[order])[np.diff(lows[order]) == 0]).any():
            order = np.lexsort((~highs, ~lows))
        lows, highs = lows[order], highs[order]
        is_new = np.append(True, (lows[1:] != lows[:-1]) | (highs[1:] != highs[:-1]))[: len(lows)]
        is_whole = not limbs[:, 1].any() and limbs[:, 0].sum(dtype=np.float64) < 2.0**60
        weights = limbs[:, 0].astype(np.int64) if is_whole else np.array(from_limbs(limbs), object)
        length = int(is_new.sum())
        sums = np.zeros(3 * length, weights.dtype)
        np.add.at(sums, sides[order] * length + is_new.cumsum() - 1, weights[order])
        return cls(
            lows[is_new],
            highs[is_new],
            sums.reshape(3, length),
            ONE if is_whole else 1,
            int(counts[sides == 2].sum()),
            not is_whole or bool((weights != counts).any()),
            fixed,
        )

    @property
    def weight(self) -> int:
        return int(self.sums.sum()) * self.unit

    @cached_property
    def _labelled(self) -> tuple[Ints, Ints, Any, Any]:
        """The bins that have labelled weight: their ends, and their negatives and positives."""
        used = (self.sums[0] + self.sums[1]) > 0
        return self.lows[used], self.highs[used], self.sums[0, used], self.sums[1, used]

    @cached_property
    def _cuts(self) -> tuple[Floats, Any, Any]:
        """The thresholds that cut no bin, and the fp and tp of each."""
        lows, highs, negative, positive = self._labelled
        exact = run_starts(lows[::-1], highs[::-1])[::-1]
        return scores_of(lows[exact]), negative.cumsum()[exact], positive.cumsum()[exact]

    @cached_property
    def _rounded_down(self) -> tuple[Any, Any]:
        """The fp and tp at each score, if every row had the least score of its bin."""
        lows, _, negative, positive = self._labelled
        is_last = np.append(lows[1:] != lows[:-1], True)[: len(lows)]
        return negative.cumsum()[is_last], positive.cumsum()[is_last]

    def _precision_and_recall(self) -> tuple[Floats, Floats]:
        _, fp, tp = self._cuts
        return _ratio(tp, tp + fp), _ratio(tp, tp[-1:])

    def curve(self) -> Curve:
        return Curve(*(x[::-1].copy() for x in (self._cuts[0], *self._precision_and_recall())))

    def roc_curve(self) -> RocCurve:
        _, fp, tp = self._cuts
        return RocCurve(
            *(x[::-1].copy() for x in (self._cuts[0], _ratio(fp, fp[-1:]), _ratio(tp, tp[-1:])))
        )

    def shortest(self, threshold: float) -> float:
        """For show: a rounder threshold that flags the same rows as one of the curve's."""
        _, highs, _, _ = self._labelled
        if not math.isfinite(threshold):
            return threshold
        under = scores_of(highs[highs < key_of(threshold)]).max(initial=-math.inf)
        exact = Decimal(repr(threshold))
        floors = (float(Context(digits, ROUND_FLOOR).plus(exact)) for digits in range(3, 18))
        return next((floor for floor in floors if floor > under), threshold)

    def _best(self, meets: object, *merits: Any) -> Point:
        """By the first merit, then the next. Of equally good cuts, the highest."""
        precision, recall = self._precision_and_recall()
        candidates = np.flatnonzero(meets & ~np.isnan(recall))
        if not len(candidates):
            return _NO_POINT
        for merit in merits:
            candidates = candidates[merit[candidates] == merit[candidates].max()]
        best = candidates[0]
        return Point(float(self._cuts[0][best]), float(precision[best]), float(recall[best]))

    def _assured(self, share: Floats, rows: object, z: float | None) -> Floats:
        """The lower ends of the intervals that reach `z` standard errors, or else the shares."""
        if z is None:
            return share
        if self.is_weighted:
            raise weights_refusal("level")
        return np.asarray(wilson_low(share, np.asarray(rows, np.float64), z))

    def precision_at_recall(self, recall: float, z: float | None = None) -> Point:
        require_number(recall, "recall", 1)
        precisions, recalls = self._precision_and_recall()
        return self._best(
            self._assured(recalls, self._cuts[2][-1:], z) >= recall, precisions, recalls
        )

    def recall_at_precision(self, precision: float, z: float | None = None) -> Point:
        require_number(precision, "precision", 1)
        (precisions, recalls), (_, fp, tp) = self._precision_and_recall(), self._cuts
        return self._best(self._assured(precisions, tp + fp, z) >= precision, recalls, precisions)

    def best_f1(self) -> Point:
        _, fp, tp = self._cuts
        return self._best(True, _ratio(2 * tp, tp + fp + tp[-1:]))

    def cheapest(self, fp_cost: float, fn_cost: float) -> Point:
        """Flagging nothing may be, and its threshold is infinite."""
        require_number(fp_cost, "fp", 1e200)
        require_number(fn_cost, "fn", 1e200)
        _, fp, tp = self._cuts
        saved = np.asarray(tp, np.float64) * float(fn_cost) - np.asarray(fp, np.float64) * float(
            fp_cost
        )
        if len(saved) and saved.max() <= 0:
            return Point(math.inf, math.nan, 0.0 if tp[-1] else math.nan)
        return self._best(True, saved)

    @cached_property
    def _average_precision(self) -> float:
        fp, tp = self._rounded_down
        gains = np.diff(tp, prepend=0).astype(np.float64)
        terms = (gains * _ratio(tp, tp + fp))[gains > 0]
        a, b, c, d = (_in_turn(terms[turn::4]) for turn in range(4))  # as the native kernel does
        return float(_ratio((a + c) + (b + d), _in_turn(gains)))

    @cached_property
    def _roc_auc(self) -> float:
        fp, tp = self._rounded_down
        negatives, doubled = np.diff(fp, prepend=0), 2 * tp - np.diff(tp, prepend=0)
        wins = _in_turn(negatives.astype(np.float64) * doubled.astype(np.float64))
        pairs = _in_turn(negatives.astype(np.float64)) * (2 * float(tp[-1:].sum()))
        return float(np.minimum(_ratio(wins, pairs), 1))

    def average_precision(self) -> float:
        self._require_close("average_precision")
        return self._average_precision

    def roc_auc(self) -> float:
        """The chance that a positive outscores a negative; a tie counts half."""
        self._require_close("roc_auc")
        return self._roc_auc

    def binning_error(self, area: Area = "roc_auc") -> float:
        """The most that an area can differ from that of the rows' own scores."""
        value = self._roc_auc if area == "roc_auc" else self._average_precision
        lows, highs, negative, positive = self._labelled
        if math.isnan(value) or (lows == highs).all():
            return value * 0
        weights = negative.astype(np.float64), positive.astype(np.float64)
        if area == "roc_auc":
            least, most = binning.roc_auc_bounds(lows, highs, *weights)
        else:
            lightest = 0 if self.is_weighted else 1
            least, most = binning.average_precision_bounds(lows, highs, *weights, lightest)
        return max(most - value, value - least, 0)

    def refuses(self, area: Area) -> bool:
        return not self.is_fixed and self.binning_error(area) > MAX_BINNING_ERROR

    @property
    def leeway(self) -> float:
        """The weight that can come or go without either area being refused.

        An error is a mean over rows, so it moves by less than the share of a class that changes.
        """
        rarer = int(min(self.sums[:2].sum(axis=1))) * self.unit / ONE
        if self.is_fixed or not rarer:
            return 0
        error = max(self.binning_error("roc_auc"), self.binning_error("average_precision"))
        return (MAX_BINNING_ERROR - error) * rarer

    def _require_close(self, area: Area) -> None:
        if self.refuses(area):
            raise InputError(
                f"{area} is not known: these rows share bins, which may have moved it by "
                f"{self.binning_error(area):.3f}. They may come from a curve with fewer digits, "
                "or be a small part of a larger one. Count them in a ScoreCurve of their own, or "
                "merge them into one with digits= to accept the bins."
            )
