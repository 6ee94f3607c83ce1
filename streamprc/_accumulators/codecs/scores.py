"""A `ScoreCurve` row is one cell: the true label's id, then the score's bin.

A score's bin is its grid position plus the number of `thresholds` that it reaches, so the two
kinds of edge interleave without being listed together.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprc._accumulators.codecs.codec import LOW_BITS, Batch, Codec, LabelColumn, Row
from streamprc._accumulators.codecs.pairs import pair
from streamprc._errors import InputError, quote
from streamprc._input.coded import encode
from streamprc._input.columns import number_array, require_length
from streamprc._input.labels import Label, is_missing, label
from streamprc._kernel import grid, kernel
from streamprc._kernel.entries import Ints

MAX_THRESHOLDS = 100_000


def number(value: Any, name: str) -> float:
    if is_missing(value) or (isinstance(value, Decimal) and value.is_nan()):
        raise InputError(f"{name} is {quote(value)}, but a score cannot be missing or NaN.")
    if isinstance(value, np.timedelta64) or not isinstance(value, Real | Decimal | np.bool_):
        raise InputError(
            f"{name} is {quote(value)}, but a score is one number, such as the probability of "
            "the positive class."
        )
    try:
        return float(value)
    except OverflowError:
        raise InputError(f"{name} is {quote(value)}, too large for a float.") from None


def widen(scores: NDArray[Any]) -> NDArray[np.float64]:
    """As float64s that reach the same thresholds as the scores do in their own precision.

    A narrow float reaches every threshold that rounds to it, so it becomes the greatest of those.
    """
    wide = scores.astype(np.float64, copy=False)
    if scores.dtype.kind != "f" or scores.dtype.itemsize >= 8:
        return wide
    with np.errstate(over="ignore", invalid="ignore", under="ignore"):
        above = np.nextafter(scores, scores.dtype.type(np.inf)).astype(np.float64)
        middle = np.where(np.isinf(above), wide, (wide + above) / 2)
        rounds_back = middle.astype(scores.dtype) == scores
        return np.where(rounds_back, middle, np.nextafter(middle, -np.inf))


def score(value: Any, name: str) -> float:
    plain = number(value, name)
    return float(widen(np.array([value]))[0]) if type(value) in (np.float32, np.float16) else plain


def grid_settings(digits: object, thresholds: Any) -> dict[str, Any]:
    """The `digits` and `thresholds` arguments, checked, as a codec's fields."""
    if not isinstance(digits, Integral) or not 1 <= int(digits) <= grid.MAX_DIGITS:
        raise InputError(f"digits is {quote(digits)}. Pass an int from 1 to {grid.MAX_DIGITS}.")
    if thresholds is not None and not isinstance(thresholds, Iterable):
        raise InputError(f"thresholds is {quote(thresholds)}. Pass a list of numbers.")
    edges: set[float] = set()
    for index, value in enumerate(() if thresholds is None else thresholds):
        if index == MAX_THRESHOLDS:
            raise InputError(f"thresholds is past the limit of {index:,}. Use more digits instead.")
        edges.add(number(value, f"thresholds[{index}]") + 0.0)
    # The ends of the grid are edges already.
    return {"digits": int(digits), "thresholds": tuple(sorted(edges - {math.inf, -math.inf}))}


@dataclass(frozen=True)
class ScoreCodec(Codec):
    name = "ScoreCurve"

    digits: int
    thresholds: tuple[float, ...]

    def arguments(self) -> dict[str, Any]:
        thresholds = list(self.thresholds) or None
        return super().arguments() | {"digits": self.digits, "thresholds": thresholds}

    def check(self, item: Label, name: str) -> None:
        super().check(item, name)
        if self.pos_label is None and item not in (-1, 0, 1):
            raise InputError(
                f"{name} is {quote(item)}, so it is not clear which class the scores are for. "
                "Pass pos_label= to ScoreCurve."
            )

    @cached_property
    def _threshold_bins(self) -> list[int]:
        return [self.bin(threshold) for threshold in self.thresholds]

    @property
    def last_bin(self) -> int:
        return grid.landmarks(self.digits)[3] + len(self.thresholds)

    def bin(self, value: float) -> int:
        return grid.position(value, self.digits) + bisect_right(self.thresholds, value)

    def edge(self, bin_: int) -> float:
        """The least score in a bin."""
        reached = bisect_right(self._threshold_bins, bin_)
        on_grid = grid.edge(bin_ - reached, self.digits)
        return max(on_grid, self.thresholds[reached - 1]) if reached else on_grid

    def coder(self, index: kernel.LabelIndex) -> kernel.Coder:
        return kernel.ScoreCoder(index, self.digits, np.array(self.thresholds, np.float64))

    def row(self, y_true: Any, y_pred: Any) -> Row:
        truth, bin_ = label(y_true, "y_true"), self.bin(score(y_pred, "y_pred"))
        return Row([("y_true", truth)], lambda ids: [pair(ids[0], bin_)])

    def batch(self, y_true: Any, y_pred: Any) -> Batch:
        if len(shape := getattr(y_pred, "shape", ())) > 1:
            raise InputError(
                f"y_pred has shape {shape}, but a ScoreCurve takes one score a row. "
                "Pass the positive class's column, as in predict_proba(X)[:, 1]."
            )
        truth, scores = encode(y_true, "y_true"), number_array(y_pred, "y_pred")
        require_length(len(truth.codes), len(scores), "y_pred")
        if scores.dtype.kind not in "biuf":
            scores = np.array([score(s, f"y_pred[{i}]") for i, s in enumerate(scores)])
        thresholds = np.array(self.thresholds)

        def cells(rows: slice) -> Ints:
            values = np.require(widen(scores[rows]), requirements=["C", "A"])
            if math.isnan(values.min()):
                index = rows.start + int(np.isnan(values).argmax())
                number(scores[index], f"y_pred[{index}]")
            bins = kernel.grid_positions(values, self.digits)
            if self.thresholds:
                bins += thresholds.searchsorted(values, side="right")
            bins += bins  # `pair`, in place
            bins += np.left_shift(truth.codes[rows], 32, dtype=np.int64, casting="unsafe")
            return bins

        bound = len(truth.values) << 32
        return Batch(len(scores), [LabelColumn(truth)], cells, bound, lambda c: c + (1 << 32))

    def ids(self, cells: Ints) -> Ints:
        return cells >> 32

    def relabel(self, cells: Ints, new_ids: Ints) -> Ints:
        return new_ids.take(cells >> 32) << 32 | cells & LOW_BITS
