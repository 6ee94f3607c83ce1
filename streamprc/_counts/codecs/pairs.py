"""A `Confusion` row is one cell: the true label's id, then the predicted one's (0 abstains)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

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
from streamprc._input.columns import require_length, typed_array
from streamprc._input.labels import Label, label
from streamprc._kernel import kernel
from streamprc._kernel.entries import Ints
from streamprc._scores.catalog import MAIN_FORMULAS
from streamprc._scores.counts import Margins, Pairs, Sums
from streamprc._scores.evaluations.pairs import PairEvaluation

# Under this many rows, setting up the single pass costs more than it saves.
_LONG = 4096


def pair(first: Any, second: Any) -> Any:
    """The cell of two numbers, or the cells of two arrays."""
    return first << 32 | second << 1


def unpair(cell: Any) -> tuple[Any, Any]:
    return cell >> 32, (cell & LOW_BITS) >> 1


@dataclass(frozen=True)
class PairCodec(Codec):
    name = "Confusion"
    has_few_cells = True

    @property
    def respellable(self) -> bool:
        return not self.labels

    def coder(self, index: kernel.LabelIndex) -> kernel.Coder:
        return kernel.PairCoder(index)

    def scorer(self, index: kernel.LabelIndex) -> kernel.Scorer:
        return kernel.PairScorer(index, self, MAIN_FORMULAS)

    def row(self, y_true: object, y_pred: object) -> Row:
        if (truth := label(y_true, "y_true")) in self.ignore:
            return IGNORED_ROW
        labels = ("y_true", truth), ("y_pred", self.prediction(y_pred, "y_pred"))
        return Row(labels, lambda ids: [pair(*ids)])

    def encode(self, y_true: object, y_pred: object) -> Encoded:
        truth, kept = self.truths(y_true)
        predicted = self.predictions(y_pred, "y_pred", kept).coded
        require_length(len(truth.codes), len(predicted.codes), "y_pred")
        height, width = len(truth.values), max(len(predicted.values), 1)

        def cells(rows: slice) -> Ints:
            compact: Ints = np.multiply(truth.codes[rows], width, dtype=np.int64, casting="unsafe")
            np.add(compact, predicted.codes[rows], out=compact, dtype=np.int64, casting="unsafe")
            return np.add(compact, compact, out=compact)

        def widen(compact: Ints) -> Ints:
            first, second = np.divmod(compact >> 1, width)
            wide: Ints = pair(1 + first, 1 + height + second)
            return wide

        columns = [LabelColumn(truth), LabelColumn(predicted, optional=True)]
        return Encoded(len(truth.codes), columns, cells, 2 * height * width, widen, kept)

    def integer_pairs(self, y_true: object, y_pred: object) -> Sequence[NDArray[Any]] | None:
        truth, predicted = typed_array(y_true), typed_array(y_pred)
        if (
            self.ignore
            or truth is None
            or predicted is None
            or not len(truth) == len(predicted) >= _LONG
        ):
            return None
        kinds = {truth.dtype.kind, predicted.dtype.kind}
        if not (kinds <= {"b", "i"} or kinds <= {"b", "u"}):
            return None
        common = np.promote_types(truth.dtype, predicted.dtype)
        return [np.require(column, common, ["C", "A"]) for column in (truth, predicted)]

    def ids(self, cells: Ints) -> Ints:
        return np.concatenate(unpair(cells))

    def relabel(self, cells: Ints, new_ids: Ints) -> Ints:
        first, second = unpair(cells)
        relabelled: Ints = pair(new_ids[first], new_ids[second])
        return relabelled

    def evaluation(self, tally: kernel.Tally, names: Sequence[Any]) -> PairEvaluation:
        weight = tally.weight
        classes = {
            names[id_]: Sums(tp, claimed - tp, true - tp, weight - true - claimed + tp)
            for id_, (tp, true, claimed) in tally.margins().items()
            if id_
        }

        def pairs() -> Pairs:
            cells = ((*unpair(cell), n, w) for cell, n, w in tally.items())
            return {(names[truth], names[predicted]): (n, w) for truth, predicted, n, w in cells}

        margins = Margins(tally.rows, weight, dict(sorted(classes.items())))
        return PairEvaluation(self, margins, pairs, tally.is_unweighted)

    def stored_cells(self, labels: int) -> StoredColumns:
        return StoredColumns({"true": (1, labels), "predicted": (0, labels)}, pair, unpair)

    def plain_prediction(self, value: object, name: str, admit: Admit) -> Label | None:
        item = self.prediction(value, name)
        return None if item is None else admit(item, name)
