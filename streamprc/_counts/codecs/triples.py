"""A `Comparison` row is one cell: the ids of the truth and of both predictions (0 abstains)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from streamprc._counts.codecs.codec import (
    IGNORED_ROW,
    Admit,
    Codec,
    Encoded,
    LabelColumn,
    Row,
    StoredColumns,
)
from streamprc._counts.codecs.set_cells import head, unhead
from streamprc._errors import InputError, quote
from streamprc._input.columns import python_values, require_length, table_columns
from streamprc._input.labels import label
from streamprc._kernel import kernel
from streamprc._kernel.entries import Ints
from streamprc._scores.evaluations.triples import TripleEvaluation

triple, untriple = head, unhead  # Three numbers of 20 bits are packed in one way.
_NAMES = "y_pred[0]", "y_pred[1]"


@dataclass(frozen=True)
class TripleCodec(Codec):
    name = "Comparison"
    has_few_cells = True

    def coder(self, index: kernel.LabelIndex) -> kernel.Coder:
        return kernel.TripleCoder(index)

    def row(self, y_true: object, y_pred: object) -> Row:
        if (truth := label(y_true, "y_true")) in self.ignore:
            return IGNORED_ROW
        predicted = map(self.prediction, _two(y_pred, "labels"), _NAMES)
        return Row(
            [("y_true", truth), *zip(_NAMES, predicted, strict=True)], lambda ids: [triple(*ids)]
        )

    def encode(self, y_true: object, y_pred: object) -> Encoded:
        truth, kept = self.truths(y_true)
        columns = [LabelColumn(truth)]
        for name, column in zip(_NAMES, _columns(y_pred), strict=True):
            columns.append(self.predictions(column, name, kept))
            require_length(len(truth.codes), len(columns[-1].coded.codes), name)
        shape = [max(len(column.coded.values), 1) for column in columns]
        if shape[0] * shape[1] * shape[2] >> 62 or sum(shape) >> 20:
            raise InputError("The batch has too many distinct labels. Check that they are not ids.")

        def cells(rows: slice) -> Ints:
            codes = [column.coded.codes[rows].astype(np.int64) for column in columns]
            compact: Ints = ((codes[0] * shape[1] + codes[1]) * shape[2] + codes[2]) << 1
            return compact

        def widen(compact: Ints) -> Ints:
            rest, second = np.divmod(compact >> 1, shape[2])
            true, first = np.divmod(rest, shape[1])
            wide: Ints = triple(1 + true, 1 + shape[0] + first, 1 + shape[0] + shape[1] + second)
            return wide

        bound = 2 * shape[0] * shape[1] * shape[2]
        return Encoded(len(truth.codes), columns, cells, bound, widen, kept)

    def ids(self, cells: Ints) -> Ints:
        return np.concatenate(untriple(cells))

    def relabel(self, cells: Ints, new_ids: Ints) -> Ints:
        relabelled: Ints = triple(*(new_ids[ids] for ids in untriple(cells)))
        return relabelled

    def evaluation(self, tally: kernel.Tally, names: Sequence[object]) -> TripleEvaluation:
        cells = ((untriple(cell), n, w) for cell, n, w in tally.items())
        rows = [(names[a], names[b], names[c], n, w) for (a, b, c), n, w in cells]
        return TripleEvaluation(self, rows)

    def stored_cells(self, labels: int) -> StoredColumns:
        ranges = {"true": (1, labels), "champion": (0, labels), "challenger": (0, labels)}
        return StoredColumns(ranges, triple, untriple)

    def plain_prediction(self, value: object, name: str, admit: Admit) -> tuple[Any, ...]:
        items = (self.prediction(item, name) for item in _two(value, "labels"))
        return tuple(None if item is None else admit(item, name) for item in items)

    def labels_predicted(self, plain: Any) -> Sequence[Any]:
        return super().labels_predicted(plain[0])

    def by_row(self, column: object, name: str) -> Any:
        if name != "y_pred":
            return column
        first, second = map(python_values, _columns(column), _NAMES)
        require_length(len(first), len(second), _NAMES[1])
        return list(zip(first, second, strict=True))


def _columns(y_pred: object) -> Sequence[Any]:
    table = table_columns(y_pred)
    return _two(table[1] if table else y_pred, "columns")


def _two(y_pred: object, what: str) -> Sequence[Any]:
    if not isinstance(y_pred, tuple | list | np.ndarray) or len(y_pred) != 2:
        raise InputError(
            f"y_pred is {quote(y_pred)}, but a Comparison takes two {what}: (champion, challenger)."
        )
    return list(y_pred)
