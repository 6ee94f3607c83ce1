"""A `ScoreCurve` row is one cell: the true label's id, and then its score or the score's bin."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np

from streamprc._counts.codecs.codec import (
    IGNORED_ROW,
    LOW_BITS,
    Admit,
    Codec,
    Encoded,
    LabelColumn,
    Row,
    StoredColumns,
)
from streamprc._counts.codecs.pairs import pair, unpair
from streamprc._counts.codecs.score_bins import (
    CROSSES,
    KEPT_DIGITS,
    WHOLE,
    Grid,
    digits_of,
    reshaped,
    shaped_highs,
)
from streamprc._errors import InputError, quote, require_sound
from streamprc._input.columns import number_array, one_column, require_length, typed_array
from streamprc._input.labels import Label, label, optional_label
from streamprc._input.rules import label_settings, switch
from streamprc._input.scores import number, score, widen, widen_bfloat16
from streamprc._kernel import grid, kernel
from streamprc._kernel.entries import Entries, Ints
from streamprc._kernel.score_keys import LEVEL_BITS, key_of, keys_of, scores_of
from streamprc._scores.catalog import MAIN_FORMULAS
from streamprc._scores.curves import Bins, Floats, inside_a_bin
from streamprc._scores.evaluations.curves import CurveEvaluation

NEGATIVE, POSITIVE, UNLABELLED = range(3)
MAX_THRESHOLDS = 100_000
POSITIVE_REMEDY = "Pass pos_label= to ScoreCurve."


def _grid_settings(digits: object, thresholds: object) -> dict[str, Any]:
    """The `digits` and `thresholds` arguments, checked, as a codec's fields."""
    if isinstance(digits, Integral) and 1 <= int(digits) <= grid.MAX_DIGITS:
        digits = int(digits)
    elif digits is not None:
        raise InputError(
            f"digits is {quote(digits)}. Pass None, or an int from 1 to {grid.MAX_DIGITS}."
        )
    if thresholds is not None and not isinstance(thresholds, Iterable):
        raise InputError(f"thresholds is {quote(thresholds)}. Pass a list of numbers.")
    edges: set[float] = set()
    for index, value in enumerate(() if thresholds is None else thresholds):
        if index == MAX_THRESHOLDS:
            raise InputError(f"thresholds is past the limit of {index:,}. Use more digits instead.")
        edges.add(number(value, f"thresholds[{index}]") + 0.0)
    # The ends of the grid are edges already.
    return {"digits": digits, "thresholds": tuple(sorted(edges - {math.inf, -math.inf}))}


@dataclass(frozen=True)
class ScoreCodec(Codec):
    name = "ScoreCurve"
    holds_scores = True

    digits: int | None
    thresholds: tuple[float, ...]
    unlabelled: bool = False

    @classmethod
    def parse(
        cls,
        pos_label: object = None,
        labels: object = None,
        ignore: object = None,
        digits: object = None,
        thresholds: object = None,
        unlabelled: object = False,
    ) -> Self:
        unlabelled = switch(unlabelled, "unlabelled")
        rules = label_settings(pos_label, labels, ignore)
        return cls(**_grid_settings(digits, thresholds), unlabelled=unlabelled, **rules)

    @property
    def takes_unlabelled(self) -> bool:
        return self.unlabelled

    def arguments(self) -> dict[str, Any]:
        thresholds = list(self.thresholds) or None
        own = {"digits": self.digits, "thresholds": thresholds, "unlabelled": self.unlabelled}
        return super().arguments() | own

    def check(self, item: Label, name: str) -> None:
        super().check(item, name)
        if self.pos_label is None and item not in (-1, 0, 1):
            raise InputError(
                f"{name} is {quote(item)}, so it is not clear which class the scores are for. "
                + POSITIVE_REMEDY
            )

    @cached_property
    def grid(self) -> Grid:
        """The edges that no bin of its own making crosses."""
        return Grid(self.digits or KEPT_DIGITS, self.thresholds)

    def ranges(self, cells: Entries) -> tuple[Ints, Ints]:
        """The least and the greatest key that the rows of each cell may have."""
        shapes, lows = unpair(cells.cell)[1], cells.scores()
        if not self.digits:
            return lows, shaped_highs(shapes, lows, self.thresholds)
        if cells.score is None:
            return self.grid.ranges(shapes)
        is_own, lows = lows == 0, lows.copy()
        highs = shaped_highs(np.where(is_own, 0, shapes), lows, self.thresholds)
        lows[is_own], highs[is_own] = self.grid.ranges(shapes[is_own])
        return lows, highs

    def holding(self, cells: Entries, value: float) -> list[int]:
        """The cells that may hold a score, narrowest first."""
        (lows, highs), key = self.ranges(cells), key_of(value)
        found = np.flatnonzero((lows <= key) & (key <= highs))
        return cells.take(found[(highs - lows)[found].argsort()]).cell_list()

    def cells(self, ids: Ints, scores: Floats) -> Entries:
        """A row for each label id and score."""
        if self.digits:
            return Entries(pair(ids, self.grid.numbers(scores)))
        return Entries(ids << 32, score=keys_of(scores))

    def cut(self, threshold: object, lows: Ints | None = None) -> int:
        """The key of a threshold. `lows` are those of the scores that are held."""
        value = number(threshold, "threshold")
        if self.grid.floor(value) == value:
            return key_of(value)
        rounded = float(f"{value:.15g}")  # 0.1 + 0.2 means 0.3, unless it is a score.
        if self.grid.floor(rounded) == rounded and (lows is None or key_of(value) not in lows):
            return key_of(rounded)
        if self.digits:
            raise inside_a_bin(value, self.grid.floor(value))
        return key_of(value)

    def plain_cut(self, threshold: float) -> tuple[int, int] | None:
        """Its key or the number of its bin, and the digits of the bins that it cannot be inside.

        None if it might stand for a rounder number.
        """
        if (key := self.cut(threshold)) != key_of(threshold):
            return None
        if self.digits:
            return self.grid.number(threshold), -1
        return key, KEPT_DIGITS if self.grid.floor(threshold) == threshold else -1

    def like(self, other: Codec) -> Codec:
        if isinstance(other, ScoreCodec):
            return replace(self, digits=other.digits, thresholds=other.thresholds)
        return self

    def adopted(self, cells: Entries, theirs: Codec) -> Entries:
        assert isinstance(theirs, ScoreCodec)
        (ids, shapes), (lows, highs) = unpair(cells.cell), theirs.ranges(cells)
        shapes = np.where(cells.scores() == 0, theirs.grid.digits << LEVEL_BITS | WHOLE, shapes)
        shapes, keys = reshaped(shapes, lows, highs, self.thresholds)
        if self.digits:
            first, last = (self.grid.numbers(scores_of(ends)) for ends in (lows, highs))
            shapes, keys = np.where(first == last, first, shapes), np.where(first == last, 0, keys)
        return replace(cells, cell=pair(ids, shapes), score=keys if keys.any() else None)

    def coder(self, index: kernel.LabelIndex) -> kernel.Coder:
        return kernel.ScoreCoder(
            index, self.digits or 0, self.grid.threshold_array, self.unlabelled
        )

    def scorer(self, index: kernel.LabelIndex) -> kernel.Scorer:
        return kernel.CurveScorer(index, self, MAIN_FORMULAS)

    def row(self, y_true: object, y_pred: object) -> Row:
        truth = (optional_label if self.unlabelled else label)(y_true, "y_true")
        if truth in self.ignore:
            return IGNORED_ROW
        value = score(y_pred, "y_pred")
        rest = self.grid.number(value) << 1 if self.digits else key_of(value) << 64
        return Row([("y_true", truth)], lambda ids: [ids[0] << 32 | rest])

    def encode(self, y_true: object, y_pred: object) -> Encoded:
        if len(shape := getattr(y_pred := one_column(widen_bfloat16(y_pred)), "shape", ())) > 1:
            raise InputError(
                f"y_pred has shape {shape}, but a ScoreCurve takes one score a row. "
                "Pass the positive class's column, as in predict_proba(X)[:, 1], "
                "or use Probabilities."
            )
        (truth, kept), scores = self.truths(y_true), number_array(y_pred, "y_pred")
        require_length(len(truth.codes), len(scores), "y_pred")
        if kept is not None:
            scores = np.where(kept, scores, scores.dtype.type(0))
        if scores.dtype.kind not in "biuf":
            scores = np.array([score(s, f"y_pred[{i}]") for i, s in enumerate(scores)])

        def checked(rows: slice) -> Floats:
            values = np.require(widen(scores[rows]), requirements=["C", "A"])
            if math.isnan(values.min()):
                index = rows.start + int(np.isnan(values).argmax())
                number(scores[index], f"y_pred[{index}]")
            return values

        def truths(rows: slice) -> Ints:
            cells: Ints = np.left_shift(truth.codes[rows], 32, dtype=np.int64, casting="unsafe")
            return cells

        def bins(rows: slice) -> Ints:
            cells = self.grid.numbers(checked(rows))
            cells += cells  # `pair`, in place
            cells += truths(rows)
            return cells

        bound = len(truth.values) << 32
        columns = [LabelColumn(truth, optional=self.unlabelled)]
        encoded = Encoded(len(scores), columns, bins, bound, lambda c: c + (1 << 32), kept)
        if self.digits:
            return encoded
        return encoded._replace(cells=truths, scores=lambda rows: keys_of(checked(rows)))

    def ids(self, cells: Ints) -> Ints:
        return cells >> 32

    def relabel(self, cells: Ints, new_ids: Ints) -> Ints:
        return new_ids.take(cells >> 32) << 32 | cells & LOW_BITS

    def spelled_out(self, cells: Entries) -> Sequence[Ints]:
        return self.ids(cells.cell), self.ranges(cells)[0]

    def evaluation(self, tally: kernel.Tally, names: Sequence[object]) -> CurveEvaluation:
        cells = tally.export()
        bins = Bins.of(
            *self.ranges(cells), self.sides(cells, names), cells, fixed=bool(self.digits)
        )
        return CurveEvaluation(self, tally.rows, bins)

    def sides(self, cells: Entries, names: Sequence[Any]) -> Ints:
        """For each cell: 0 if its truth is negative, 1 if positive, and 2 if it has none."""
        ids = cells.cell >> 32
        present = {names[id_] for id_ in np.flatnonzero(np.bincount(ids)).tolist()} - {None}
        self.require_positive(present, None, POSITIVE_REMEDY)
        return self.sides_by_id(names).take(ids)

    def sides_by_id(self, names: Sequence[object]) -> Ints:
        positive = 1 if self.pos_label is None else self.pos_label
        return np.array([UNLABELLED if x is None else x == positive for x in names], np.int64)

    def stored_cells(self, labels: int) -> StoredColumns:
        return StoredColumns(
            {"true": (int(not self.unlabelled), labels), "bin": (0, self.grid.last)}, pair, unpair
        )

    def joined(self, heads: Entries, items: Entries | None, *, by_row: bool) -> Entries:
        keys, shapes = heads.scores(), unpair(heads.cell)[1]
        is_own, digits = keys == 0, digits_of(shapes)
        is_bin = (shapes < 2 * CROSSES) & (digits >= 1) & (digits <= grid.MAX_DIGITS)
        is_sound = is_own | is_bin if self.digits else ~is_own & (is_bin | (shapes == 0))
        require_sound(bool(is_sound.all()), "it has a bin that no grid has.")
        return heads

    def plain_prediction(self, value: object, name: str, admit: Admit) -> float:
        return score(value, name)

    def by_row(self, column: object, name: str) -> Any:
        array = typed_array(widen_bfloat16(column)) if name == "y_pred" else None
        return column if array is None else widen(array) if array.dtype.kind == "f" else array
