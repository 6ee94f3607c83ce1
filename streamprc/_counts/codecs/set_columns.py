"""Columns of sets as cells."""

from collections.abc import Collection
from typing import Any

import numpy as np

from streamprc._counts.codecs.codec import LOW_BITS, Encoded, LabelColumn
from streamprc._counts.codecs.set_cells import EXTRA, HIT, MISSED, detail, head
from streamprc._errors import InputError, quote
from streamprc._input import sets
from streamprc._input.coded import Coded
from streamprc._input.columns import require_length
from streamprc._input.labels import Label, label
from streamprc._kernel.entries import Entries, Ints


def encode_sets(y_true: object, y_pred: object, per_label: bool) -> Encoded:
    truth, predicted = (
        sets.indicator_matrix(y_true, "y_true"),
        sets.indicator_matrix(y_pred, "y_pred"),
    )
    if not per_label and truth is None and predicted is None:
        return _sizes_batch(y_true, y_pred)
    if truth is None and predicted is None:
        truths, predictions = _listed_pairs(y_true, y_pred)
        truth, predicted = sets.flatten(truths, "y_true"), sets.flatten(predictions, "y_pred")
    truth = truth or _listed(y_true, "y_true", predicted, optional=False)
    predicted = predicted or _listed(y_pred, "y_pred", truth, optional=True)
    require_length(truth.length, predicted.length, "y_pred")
    _require_same_columns(truth.matrix_labels, predicted.matrix_labels)
    cells = _cells(truth, predicted, per_label)
    columns = [_label_column(truth), _label_column(predicted)] if per_label else []
    headings = truth.matrix_labels or predicted.matrix_labels or ()
    return _compact_batch(truth.length, columns, cells)._replace(matrix_labels=headings)


def _listed_pairs(
    y_true: object, y_pred: object
) -> tuple[list[Collection[Any]], list[Collection[Any]]]:
    truth = sets.item_rows(y_true, "y_true", optional=False)
    predicted = sets.item_rows(y_pred, "y_pred", optional=True)
    require_length(len(truth), len(predicted), "y_pred")
    sets.refuse_indicators(truth, predicted)
    return truth, predicted


def _listed(
    column: object, name: str, other: sets.SetColumn | None, *, optional: bool
) -> sets.SetColumn:
    """Beside a matrix of two columns, rows that are all [0, 1] or [1, 0] are surely one too."""
    rows = sets.item_rows(column, name, optional=optional)
    narrow = other is not None and len(other.matrix_labels or ()) == 2
    if narrow and rows and all(row in ([0, 1], [1, 0]) for row in rows):
        raise InputError(
            f"{name} holds lists of 0 and 1, which would be read as sets of labels, but the other "
            "column is an indicator matrix. Pass both as arrays, or the labels as sets."
        )
    return sets.flatten(rows, name)


def sizes_cell(
    true_items: Collection[object], predicted_items: Collection[object], index: str
) -> int:
    try:
        truth, predicted = set(true_items), set(predicted_items)
    except TypeError as error:
        raise InputError(
            f"An item of y_true{index} or y_pred{index} cannot be in a set ({error}). "
            "Write a span as a tuple, not a list."
        ) from None
    hits = len(truth & predicted)
    cell: int = head(hits, len(predicted) - hits, len(truth) - hits)
    return cell


def _sizes_batch(y_true: object, y_pred: object) -> Encoded:
    truth, predicted = _listed_pairs(y_true, y_pred)
    cells = [sizes_cell(*row, f"[{i}]") for i, row in enumerate(zip(truth, predicted, strict=True))]
    return _compact_batch(len(truth), [], np.array(cells, np.int64))


def _require_same_columns(truth: list[Any] | None, predicted: list[Any] | None) -> None:
    if truth is not None and predicted is not None and set(truth) != set(predicted):
        odd = next(item for item in truth + predicted if (item in truth) != (item in predicted))
        raise InputError(
            f"Only one of y_true and y_pred has the column {quote(odd)}. "
            "Pass matrices with the same columns."
        )


def _label_column(column: sets.SetColumn) -> LabelColumn:
    name = column.items.name
    return LabelColumn(column.items, place=lambda at: f"An item of {name}[{column.rows[at]}]")


def _identities(truth: Coded, predicted: Coded) -> Ints:
    """For each value of the two columns, the label id of the first that is the same label."""
    first: dict[Label, int] = {}
    ids = []
    for id_, value in enumerate(truth.values + predicted.values, 1):
        try:
            ids.append(first.setdefault(label(value, ""), id_))
        except InputError:  # Reported later, with its row; or no error, if any item will do.
            ids.append(first.setdefault(value, id_) if _is_hashable(value) else id_)
    return np.array(ids, np.int64)


def _is_hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def _cells(truth: sets.SetColumn, predicted: sets.SetColumn, per_label: bool) -> Ints:
    ids = _identities(truth.items, predicted.items)
    true_ids = ids[truth.items.codes]
    predicted_ids = ids[len(truth.items.values) + predicted.items.codes]
    # Sorting brings together the mentions of one label in one row; the low bit tells the side.
    mentions = np.concatenate(
        [truth.rows << 32 | true_ids << 1, predicted.rows << 32 | predicted_ids << 1 | 1]
    )
    mentions.sort()
    starts = np.flatnonzero(np.diff(mentions >> 1, prepend=-1))
    first, last = mentions[starts], mentions[np.append(starts, len(mentions))[1:] - 1]
    outcomes = np.where(first & 1, EXTRA, np.where(last & 1, HIT, MISSED))
    rows = first >> 32
    sizes = np.bincount(3 * rows + outcomes, minlength=3 * truth.length).reshape(-1, 3)
    heads: Ints = head(*sizes.T)
    if not per_label:
        return heads
    details = detail((first & LOW_BITS) >> 1, outcomes)
    return np.insert(details, sizes.sum(axis=1).cumsum(), heads)


def _compact_batch(length: int, columns: list[LabelColumn], cells: Ints) -> Encoded:
    distinct, codes = np.unique(cells, return_inverse=True)
    compact, starts = codes << 1 | cells & 1, Entries(cells).row_starts()
    return Encoded(
        length,
        columns,
        lambda rows: compact[starts[rows.start] : starts[rows.stop]],
        2 * len(distinct),
        lambda narrow: distinct[narrow >> 1],
    )
