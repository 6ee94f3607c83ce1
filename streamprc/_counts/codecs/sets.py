"""The codec of a `SetConfusion`."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import Any, Self

import numpy as np

from streamprc._counts.codecs import set_checks
from streamprc._counts.codecs.codec import LOW_BITS, Admit, Codec, Encoded, Row, StoredColumns
from streamprc._counts.codecs.set_cells import HIT, MISSED, detail, head, undetail, unhead
from streamprc._counts.codecs.set_columns import encode_sets, sizes_cell
from streamprc._errors import InputError, quote, require_sound
from streamprc._input import columns, sets
from streamprc._input.labels import Label, label, optional_label
from streamprc._input.rules import label_settings, switch
from streamprc._input.weights import from_limbs
from streamprc._kernel import kernel
from streamprc._kernel.entries import Entries, Ints
from streamprc._scores.catalog import MAIN_FORMULAS
from streamprc._scores.counts import Deferred, Margins, Sums
from streamprc._scores.evaluations.sets import SetEvaluation


@dataclass(frozen=True)
class SetCodec(Codec):
    name = "SetConfusion"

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
        if labels is not None and not per_label:
            raise InputError("per_label=False keeps no labels, so it cannot check labels=.")
        return cls(per_label, **label_settings(None, labels, ignore))

    def positive(self, present: Collection[Label]) -> None:
        """A row has several labels, so none is the positive one."""

    def takes_rows_of(self, other: Codec) -> bool:
        return isinstance(other, SetCodec) and other.per_label == self.per_label

    def arguments(self) -> dict[str, Any]:
        shared = super().arguments()
        return {"per_label": self.per_label, "labels": shared["labels"], "ignore": shared["ignore"]}

    def coder(self, index: kernel.LabelIndex) -> kernel.Coder:
        return kernel.SetCoder(index, self.per_label)

    def scorer(self, index: kernel.LabelIndex) -> kernel.Scorer:
        scorer = kernel.SetScorer(index, self, MAIN_FORMULAS)
        self.inform(scorer)
        return scorer

    def inform(self, scorer: kernel.Scorer) -> None:
        """The kernel averages over the labels in the rows, so it must leave columns alone."""
        assert isinstance(scorer, kernel.SetScorer)
        scorer.per_label = self.per_label and not self.columns

    def with_columns(self, more: Iterable[object]) -> Self:
        known = set(self.columns)
        for heading in more if self.per_label else ():
            with suppress(InputError):  # An empty column may be headed by what is no label.
                if heading not in known and (item := label(heading, "")) not in self.ignore:
                    self.check(item, "")
                    known.add(item)
        if len(known) == len(self.columns):
            return self
        return replace(self, columns=tuple(sorted(known, key=_label_order)))

    def row(self, y_true: object, y_pred: object) -> Row:
        true_items = sets.items(y_true, "y_true", optional=False)
        predicted_items = sets.items(y_pred, "y_pred", optional=True)
        sets.refuse_indicators([true_items], [predicted_items])
        ignored = len(true_items) - len(true_items := self._without_ignored(true_items))
        predicted_items = self._without_ignored(predicted_items)
        if not self.per_label:
            cell = sizes_cell(true_items, predicted_items, "")
            return Row((), lambda _: [cell], ignored)
        true_name, predicted_name = "An item of y_true", "An item of y_pred"
        truth = {label(item, true_name) for item in true_items}
        predicted = {label(item, predicted_name) for item in predicted_items}
        groups = truth & predicted, predicted - truth, truth - predicted
        outcomes = [outcome for outcome, group in enumerate(groups) for _ in group]
        names = true_name, predicted_name, true_name

        def cells(ids: Sequence[int]) -> list[int]:
            return [*map(detail, ids, outcomes), head(*map(len, groups))]

        return Row(
            [(n, item) for n, g in zip(names, groups, strict=True) for item in g], cells, ignored
        )

    def encode(self, y_true: object, y_pred: object) -> Encoded:
        if not self.ignore:
            return encode_sets(y_true, y_pred, self.per_label)
        truths = sets.item_rows(self.by_row(y_true, "y_true"), "y_true", optional=False)
        predictions = sets.item_rows(self.by_row(y_pred, "y_pred"), "y_pred", optional=True)
        sets.refuse_indicators(truths, predictions)
        kept = [[set(self._without_ignored(row)) for row in rows] for rows in (truths, predictions)]
        ignored = np.array([sum(map(self.ignores, row)) for row in truths], np.int64)
        matrix = columns.table_columns(y_true) or columns.table_columns(y_pred)
        encoded = encode_sets(kept[0], kept[1], self.per_label)
        return encoded._replace(ignored_items=ignored, matrix_labels=matrix[0] if matrix else ())

    def _without_ignored(self, items: Collection[object]) -> Collection[Any]:
        return list(filterfalse(self.ignores, items)) if self.ignore else items

    def check_revert(self, cells: Sequence[int], weight: int, held: Callable[[], Entries]) -> None:
        if self.per_label:
            set_checks.require_revertible(cells, weight, held())

    def ids(self, cells: Ints) -> Ints:
        details: Ints = cells[cells & 1 == 1]
        return details >> 32

    def relabel(self, cells: Ints, new_ids: Ints) -> Ints:
        details, relabelled = cells & 1 == 1, cells.copy()
        relabelled[details] = new_ids[cells[details] >> 32] << 32 | cells[details] & LOW_BITS
        return relabelled

    def evaluation(self, tally: kernel.Tally, names: Sequence[object]) -> SetEvaluation:
        total, cells = tally.weight, tally.export()
        heads = cells.heads()
        weights = zip(heads.cell.tolist(), from_limbs(heads.limbs()), strict=True)
        sizes = {Sums(*unhead(cell), 0): weight for cell, weight in weights}

        def classes() -> dict[Label, Sums]:
            outcomes: defaultdict[Label, list[int]] = defaultdict(lambda: [0, 0, 0])
            for cell, _, weight in tally.items():
                if cell & 1:
                    id_, outcome = undetail(cell)
                    outcomes[names[id_]][outcome] = weight
            kinds = set(map(type, outcomes))
            for x in self.columns if tally.rows else ():
                if not kinds or type(x) in kinds:
                    outcomes.setdefault(x, [0, 0, 0])
            # Faded weights are rounded, so a label may outweigh its rows by a hair.
            return {
                x: Sums(tp, fp, fn, max(total - tp - fp - fn, 0))
                for x, (tp, fp, fn) in sorted(outcomes.items(), key=lambda x: _label_order(x[0]))
            }

        return SetEvaluation(
            self, Margins(tally.rows, total, Deferred(classes)), sizes, self.per_label
        )

    def stored_cells(self, labels: int) -> StoredColumns:
        return StoredColumns(dict.fromkeys(("tp", "fp", "fn"), (0, sets.MAX_ITEMS)), head, unhead)

    def stored_items(self, labels: int) -> StoredColumns | None:
        ranges = {"label": (1, labels), "outcome": (HIT, MISSED)}
        return StoredColumns(ranges, detail, undetail) if self.per_label else None

    def joined(self, heads: Entries, items: Entries | None, *, by_row: bool) -> Entries:
        tp, fp, fn = unhead(heads.cell)
        fits = tp + np.maximum(fp, fn) <= sets.MAX_ITEMS
        require_sound(fits.all(), "a row has too many items.")
        join = set_checks.rows_with_items if by_row else set_checks.sums_with_items
        return heads if items is None else join(heads, items)

    def plain_truth(self, value: object, name: str, admit: Admit) -> tuple[Any, ...]:
        items = sets.items(value, name, optional=False)
        sets.refuse_indicators([items], [items])  # Its prediction is a set by now.
        return self._plain(items, name, admit)

    def plain_prediction(self, value: object, name: str, admit: Admit) -> tuple[Any, ...]:
        return self._plain(sets.items(value, name, optional=True), name, admit)

    def _plain(self, items: Collection[object], name: str, admit: Admit) -> tuple[Any, ...]:
        name = f"An item of {name}"
        plain = {
            Codec.plain_truth(self, item, name, admit) if self.per_label else _any_item(item, name)
            for item in items
        }
        return tuple(sorted(plain, key=repr))

    def labels_predicted(self, plain: Any) -> Sequence[Label]:
        return plain if self.per_label else ()

    def by_row(self, column: object, name: str) -> Any:
        if not (matrix := sets.indicator_matrix(column, name)):
            return column
        rows: list[list[Any]] = [[] for _ in range(matrix.length)]
        for row, code in zip(matrix.rows.tolist(), matrix.items.codes.tolist(), strict=True):
            rows[row].append(matrix.items.values[code])
        return rows


def _label_order(item: Label) -> tuple[bool, Label]:
    return isinstance(item, str), item


def _any_item(item: object, name: str) -> Any:
    """An item of a set that keeps no labels."""
    if isinstance(item, tuple):
        return tuple(_any_item(part, name) for part in item)
    if isinstance(item, float | np.floating) and not float(item).is_integer():
        return float(item)
    try:
        return optional_label(item, name)
    except InputError:
        raise InputError(
            f"{name} is {quote(item)}, but a join can store only numbers, text, None and tuples "
            "of those. Convert it first."
        ) from None
