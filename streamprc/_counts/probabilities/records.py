"""Whether the stored details of rows of probabilities can belong with their heads."""

from collections import Counter
from dataclasses import replace

import numpy as np

from streamprc._counts.codecs.score_bins import CROSSES, KEPT_DIGITS, digits_of
from streamprc._errors import require_sound
from streamprc._input.probabilities import MAX_COLUMNS
from streamprc._input.weights import from_limbs
from streamprc._kernel import probability_cells as layout
from streamprc._kernel.entries import Entries, concatenate

_AT_ODDS = "its items are at odds with its rows."
# By kind, from FORM to SCORE.
_VALUES_UNDER = np.array(
    [
        MAX_COLUMNS + 2 << layout.FLAG_BITS,
        MAX_COLUMNS + 2,
        layout.DIGITS[layout.LOG_LOSS] << layout.DIGIT_BITS,
        layout.DIGITS[layout.BRIER] << layout.DIGIT_BITS,
        2 * layout.CONFIDENCE_STEPS + 1 << 1,
        CROSSES << 1,
    ]
)


def widths(cells: Entries) -> set[int]:
    """Of the rows that are not dicts."""
    forms = cells.cell[(cells.cell >> 29 == layout.FORM) & (cells.cell & 1 == 1)] >> 1
    return set((forms[forms & layout.PARTIAL == 0] >> layout.FLAG_BITS).tolist())


def require_possible(items: Entries, labels: int, per_label: bool) -> None:
    kinds, firsts, values = layout.undetail(items.cell)
    most = np.array([0, MAX_COLUMNS, 0, 0, labels, labels * per_label])
    is_score, shapes = kinds == layout.SCORE, values >> 1
    is_bin = (shapes == 0) | ((digits_of(shapes) >= 1) & (digits_of(shapes) <= KEPT_DIGITS))
    is_sound = (values < _VALUES_UNDER[kinds]) & (firsts <= most[kinds])
    is_sound &= np.where(is_score, is_bin & (firsts > 0), True) & (
        is_score == (items.scores() != 0)
    )
    require_sound(bool(is_sound.all()), "it has an item that no row can have given.")
    require_sound(len(widths(items)) <= 1, "its rows have different widths.")


def rows_with_items(heads: Entries, items: Entries) -> Entries:
    """Each row's items rise, and start with its form."""
    kinds = layout.undetail(items.cell)[0]
    is_start = kinds == layout.FORM
    rows = is_start.cumsum() - 1
    require_sound(is_start.sum() == len(heads) and not (rows < 0).any(), _AT_ODDS)
    ranks = np.bincount(rows[kinds == layout.RANK], minlength=len(heads))
    require_sound(bool((ranks == 1).all()), _AT_ODDS)
    require_sound(
        bool((is_start[1:] | (np.diff(items.cell) >= 0)).all()),
        "the items of a row are out of order.",
    )
    lengths = np.bincount(rows, minlength=len(heads))
    return replace(
        heads.take(np.arange(len(heads)).repeat(lengths + 1)),
        cell=np.insert(items.cell, lengths.cumsum(), heads.cell),
        score=np.insert(items.scores(), lengths.cumsum(), 0),
    )


def sums_with_items(heads: Entries, items: Entries) -> Entries:
    """In each pane, every row has one form and one rank."""
    kinds, expected = layout.undetail(items.cell)[0], _by_pane(heads)
    for kind in layout.FORM, layout.RANK:
        require_sound(_by_pane(items.take(kinds == kind)) == expected, _AT_ODDS)
    return concatenate([heads, items])


def _by_pane(cells: Entries) -> tuple[Counter[int], Counter[int]]:
    rows: Counter[int] = Counter()
    weights: Counter[int] = Counter()
    columns = cells.times().tolist(), cells.counts().tolist(), from_limbs(cells.limbs())
    for pane, n, weight in zip(*columns, strict=True):
        rows[pane] += n
        weights[pane] += weight
    return rows, weights
