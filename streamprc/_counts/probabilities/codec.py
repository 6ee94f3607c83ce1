"""The codec of `Probabilities`. `_kernel/probability_cells.py` describes its cells."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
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
from streamprc._counts.codecs.pairs import PairCodec, pair, unpair
from streamprc._counts.probabilities import bins, records
from streamprc._counts.probabilities.columns import ColumnRules
from streamprc._counts.probabilities.curves import ClassCurves
from streamprc._counts.probabilities.matrices import MatrixEncoder, rows_as_cells, with_scores
from streamprc._errors import InputError
from streamprc._input import probabilities as given
from streamprc._input.coded import Coded, encode
from streamprc._input.columns import changed_width, python_values, require_length
from streamprc._input.labels import Label, label, label_list
from streamprc._input.probabilities import Matrix, Scores
from streamprc._input.rules import label_settings, switch
from streamprc._kernel import kernel
from streamprc._kernel import probability_cells as layout
from streamprc._kernel.entries import Entries, Ints
from streamprc._scores.catalog import CATALOG, MAIN_FORMULAS
from streamprc._scores.evaluations.probabilities import ProbabilityEvaluation
from streamprc._scores.losses import Details
from streamprc._windows.window import Window, summed


@dataclass(frozen=True)
class ProbabilityCodec(ColumnRules, PairCodec):
    """Its heads are a `Confusion`'s cells, so whatever reads only heads can read both."""

    name = "Probabilities"
    has_few_cells = False
    first_version = 3

    per_label: bool

    @classmethod
    def parse(
        cls,
        pos_label: object = None,
        labels: object = None,
        ignore: object = None,
        per_label: object = True,
    ) -> Self:
        per_label = switch(per_label, "per_label")
        if isinstance(labels, set | frozenset):
            raise InputError("labels is a set, but its order names the columns. Pass a list.")
        order = None if labels is None else tuple(label_list(labels, "labels"))
        return cls(per_label, order=order, **label_settings(pos_label, order, ignore))

    def arguments(self) -> dict[str, Any]:
        labels = self.order and list(self.order)
        return super().arguments() | {"labels": labels, "per_label": self.per_label}

    def takes_rows_of(self, other: Codec) -> bool:
        """Both must read a column as the same class."""
        return isinstance(other, ProbabilityCodec) and (
            (other.order, other.pair) == (self.order, self.pair)
        )

    # Rows to cells

    def coder(self, index: kernel.LabelIndex) -> kernel.Coder:
        return kernel.ProbabilityCoder(index, self.order, self.pair, self.per_label)

    def scorer(self, index: kernel.LabelIndex) -> kernel.Scorer:
        scorer = kernel.ProbabilityScorer(index, self, MAIN_FORMULAS)
        scorer.log_loss = CATALOG["log_loss"].compiled
        return scorer

    def row(self, y_true: object, y_pred: object, index: str = "") -> Row:
        true_name, name = f"y_true{index}", f"y_pred{index}"
        hot = given.one_hot_row(y_true, true_name)
        if hot is None and (truth := label(y_true, true_name)) in self.ignore:
            return IGNORED_ROW
        scores = _unpacked(y_pred) or given.read_row(y_pred, name)
        columns = self.columns_of(scores, name)
        if hot is not None and (truth := self._hot_label(hot, true_name, scores)) in self.ignore:
            return IGNORED_ROW
        columns.require_no_lone_logit(scores.values, name)
        position = columns.positions().get(truth, columns.position_of_others)
        if position is None:
            raise columns.lacking(truth, true_name)

        def cells(known: Sequence[int]) -> Sequence[int]:
            truths, ids = np.array(known[:1], np.int64), np.array(known[1:], np.int64)
            values, positions = scores.values[None], np.array([position], np.int64)
            found = Entries(rows_as_cells(values, columns, ids, truths, positions))
            if self.per_label:
                found = with_scores(found.cell, columns.scores(values), ids, positions)
            return found.cell_list()

        class_name = f"A class in {name}"
        labels = [(true_name, truth), *((class_name, item) for item in columns.labels)]
        return Row(labels, cells, width=columns.fixed_width)

    def encode(self, y_true: object, y_pred: object) -> Encoded:
        rows = given.read_rows(y_pred, "y_pred")
        if not isinstance(rows, Matrix):
            return self._encode_each(python_values(self.by_row(y_true, "y_true"), "y_true"), rows)
        columns = self.columns_of(rows, "y_pred")
        if (hot := given.one_hot_rows(y_true, "y_true")) is None:
            coded = encode(y_true, "y_true")
        else:
            labels = list(self.hot_labels(hot, "y_true", rows))
            coded = Coded("y_true", given.hot_columns(hot.values, "y_true"), labels)
        require_length(len(coded.codes), len(rows.values), "y_pred")
        return MatrixEncoder(*self.without_ignored(coded), rows, columns).encoded(self.per_label)

    def _encode_each(self, truths: list[Any], predictions: list[Any]) -> Encoded:
        """For rows that make no matrix, such as dicts with different keys."""
        require_length(len(truths), len(predictions), "y_pred")
        ids: dict[Label | None, int] = {None: 0}
        names, cells, kept, width = list[str](), list[int](), [], 0
        for index, both in enumerate(zip(truths, predictions, strict=True)):
            row = self.row(*both, f"[{index}]")
            if width and row.width not in (0, width):
                raise changed_width(f"y_pred[{index}]", row.width, width)
            for name, item in row.labels:
                if item not in ids:
                    ids[item] = len(ids)
                    names.append(name)
            cells += row.cells([ids[item] for _, item in row.labels]) or [0]
            kept.append(row is not IGNORED_ROW)
            width = width or row.width
        entries, labels = Entries.of_list(cells, None, None, None), list(ids)[1:]
        starts, keys = entries.row_starts(), entries.scores()
        return Encoded(
            len(truths),
            [LabelColumn(Coded("", np.arange(len(labels)), labels), place=names.__getitem__)],
            lambda rows: entries.cell[starts[rows.start] : starts[rows.stop]],
            int(entries.cell.max(initial=0)) + 2 & ~1,
            lambda same: same,
            None if all(kept) else np.array(kept),
            scores=lambda rows: keys[starts[rows.start] : starts[rows.stop]],
        )

    def _hot_label(self, hot: Scores, name: str, scores: Scores | None) -> Label:
        (at,) = given.hot_columns(hot.values[None], name, is_one_row=True)
        return self.hot_labels(hot, name, scores)[int(at)]

    def integer_pairs(self, y_true: object, y_pred: object) -> None:
        return None

    def widths(self, parts: Iterable[Entries]) -> set[int]:
        return {width for cells in parts for width in records.widths(cells)}

    def make_room(self, window: Window) -> None:
        if self.per_label:
            bins.make_room(window)

    def cells_to_revert(
        self, window: Window, cells: Sequence[int], weight: int, when: int | None
    ) -> Sequence[int]:
        return bins.cells_to_revert(window, cells, weight, when)

    # Cells and labels

    def ids(self, cells: Ints) -> Ints:
        return np.concatenate([cells[_have_labels(cells)] >> 32, unpair(cells[cells & 1 == 0])[1]])

    def relabel(self, cells: Ints, new_ids: Ints) -> Ints:
        relabelled, is_head = cells.copy(), cells & 1 == 0
        named = _have_labels(cells)
        relabelled[named] = new_ids[cells[named] >> 32] << 32 | cells[named] & LOW_BITS
        relabelled[is_head] = super().relabel(cells[is_head], new_ids)
        return relabelled

    def evaluation(self, tally: kernel.Tally, names: Sequence[Any]) -> ProbabilityEvaluation:
        cells = tally.export()
        heads, details = cells.heads(), Details(cells, tally.weight)
        if details.rows_with(layout.UNNAMED_NEGATIVE):
            heads = self.with_negative_named(heads, heads.cell >> 32, names)
        labelled = super().evaluation(summed(heads), names)
        curves = ClassCurves(details, heads, names) if self.per_label else None
        return ProbabilityEvaluation(self, labelled, details, names, curves)

    def with_negative_named(self, heads: Entries, truths: Ints, names: Sequence[object]) -> Entries:
        """A missed positive was taken for the other class, if `truths` have just one other."""
        others = [id_ for id_ in np.unique(truths).tolist() if names[id_] != self.pos_label]
        if len(others) != 1:
            return heads
        truth, predicted = unpair(heads.cell)
        return heads.with_cells(pair(truth, np.where(predicted == 0, others[0], predicted)))

    # Cells in a record

    def stored_items(self, labels: int) -> StoredColumns:
        most = max(labels, given.MAX_COLUMNS)
        ranges = {"kind": (0, layout.SCORE), "first": (0, most), "value": (0, (1 << 28) - 1)}

        def require_possible(items: Entries) -> None:
            records.require_possible(items, labels, self.per_label)

        return StoredColumns(
            ranges, layout.detail, layout.undetail, self.per_label, require_possible
        )

    def joined(self, heads: Entries, items: Entries | None, *, by_row: bool) -> Entries:
        assert items is not None
        if by_row:
            return records.rows_with_items(heads, items)
        return records.sums_with_items(heads, items)

    # Half a row, made plain for a join

    def plain_truth(self, value: object, name: str, admit: Admit) -> Any:
        hot = given.one_hot_row(value, name)
        truth = value if hot is None else self._hot_label(hot, name, None)
        return super().plain_truth(truth, name, admit)

    def plain_prediction(self, value: object, name: str, admit: Admit) -> Any:
        """A float; or the values, their names if any, whether it is a dict, and a float's bytes."""
        scores = _unpacked(value) or given.read_row(value, name)
        columns, size = self.columns_of(scores, name), scores.values.itemsize
        columns.require_no_lone_logit(scores.values, name)
        for item in columns.labels:
            if item is not None:
                admit(item, f"A class in {name}")
        if columns.is_single and size == 8:
            return float(scores.values[0])
        names = None if scores.names is None else tuple(self.named(scores, name))
        return tuple(scores.values.tolist()), names, int(scores.is_partial), size

    def labels_predicted(self, plain: object) -> Sequence[Label]:
        scores = _unpacked(plain) or given.read_row(plain, "y_pred")
        columns = self.columns_of(scores, "y_pred")
        likeliest = columns.likeliest(scores.values)
        return () if likeliest is None else [likeliest]

    def by_row(self, column: object, name: str) -> Any:
        if name == "y_pred":
            rows = given.read_rows(column, name)
            is_matrix = isinstance(rows, Matrix)
            return [Scores(row, *rows[1:]) for row in rows[0]] if is_matrix else rows
        if (hot := given.one_hot_rows(column, name)) is None:
            return column
        labels = self.hot_labels(hot, name, None)
        return [labels[at] for at in given.hot_columns(hot.values, name).tolist()]


def _have_labels(cells: Ints) -> Any:
    """Which have a label's id first."""
    return (cells & 1 == 0) | (cells >> 29 & 7 >= layout.CONFIDENCE)


def _unpacked(value: object) -> Scores | None:
    """What `plain_prediction` made, if it is that."""
    match value:
        case (tuple(values), None | tuple() as names, 0 | 1 as is_partial, 2 | 4 | 8 as size):
            return Scores(np.array(values, f"f{size}"), names, bool(is_partial))
    return None
