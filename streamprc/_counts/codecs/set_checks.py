"""Whether a set's detail cells can belong with the heads that they are given with."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from streamprc._counts.codecs.set_cells import undetail, unhead
from streamprc._errors import InputError, require_sound
from streamprc._input.weights import from_limbs
from streamprc._kernel.entries import Entries, concatenate, rises

_AT_ODDS = "its items are at odds with the sizes of its rows."
_SURE_BITS = 48  # of a weight that has been through a float


def require_revertible(cells: Sequence[int], weight: int, entries: Entries) -> None:
    """A label that the row lacks must fit in the rows that would be left."""
    if cells[-1] not in entries.cell:  # The window has a better message for this.
        return
    rows, total = entries.totals()
    own = np.isin(entries.cell >> 32, [cell >> 32 for cell in cells[:-1]])
    others = entries.take((entries.cell & 1 == 1) & ~own)
    counts: Counter[int] = Counter()
    weights: Counter[int] = Counter()
    columns = (others.cell >> 32).tolist(), others.counts().tolist(), from_limbs(others.limbs())
    for id_, n, w in zip(*columns, strict=True):
        counts[id_] += n
        weights[id_] += w
    if counts and (max(counts.values()) >= rows or max(weights.values()) > total - weight):
        raise InputError(
            "Cannot revert this row: it lacks a label that every such row counted has. "
            "Pass what was passed to update."
        )


def rows_with_items(heads: Entries, items: Entries) -> Entries:
    """Each row owns as many of the next items as its sizes add up to."""
    sizes = np.stack(unhead(heads.cell), axis=1)
    lengths = sizes.sum(axis=1)
    require_sound(lengths.sum() == len(items), _AT_ODDS)
    rows, (labels, outcomes) = (
        np.arange(len(heads), dtype=np.int64).repeat(lengths),
        undetail(items.cell),
    )
    require_sound(rises(rows, labels), "the items of a row are out of order, or repeated.")
    counted = np.bincount(3 * rows + outcomes, minlength=sizes.size)
    require_sound(np.array_equal(counted, sizes.ravel()), _AT_ODDS)
    cells = np.insert(items.cell, lengths.cumsum(), heads.cell)
    return heads.take(np.arange(len(heads)).repeat(lengths + 1)).with_cells(cells)


def sums_with_items(heads: Entries, items: Entries) -> Entries:
    _require_agreement(heads, heads.counts().tolist(), items, items.counts().tolist())
    if heads.w is not None or items.w is not None:
        weights = from_limbs(heads.limbs()), from_limbs(items.limbs())
        _require_agreement(heads, weights[0], items, weights[1], rounded=True)
    return concatenate([heads, items])


def _require_agreement(
    heads: Entries,
    of_heads: list[int],
    items: Entries,
    of_items: list[int],
    *,
    rounded: bool = False,
) -> None:
    """In each pane the items add up to the rows' sizes, and no label outweighs the rows.

    The weights of a faded view were `rounded` cell by cell, so they agree only nearly.
    """
    slack: Counter[int] = Counter()
    in_pane: Counter[int] = Counter()
    unmatched: Counter[tuple[int, int]] = Counter()
    by_label: Counter[tuple[int, int]] = Counter()
    for pane, cell, rows, amount in zip(
        heads.times().tolist(), heads.cell.tolist(), heads.counts().tolist(), of_heads, strict=True
    ):
        in_pane[pane] += amount
        if rounded:
            slack[pane] += (2 * rows + (amount >> _SURE_BITS)) * (1 + sum(unhead(cell)))
        for outcome, size in enumerate(unhead(cell)):
            unmatched[pane, outcome] += amount * size
    for pane, cell, amount in zip(
        items.times().tolist(), items.cell.tolist(), of_items, strict=True
    ):
        label, outcome = undetail(cell)
        unmatched[pane, outcome] -= amount
        by_label[pane, label] += amount
    require_sound(all(abs(odd) <= slack[pane] for (pane, _), odd in unmatched.items()), _AT_ODDS)
    possible = all(amount <= in_pane[pane] + slack[pane] for (pane, _), amount in by_label.items())
    require_sound(possible, "a label is in more rows than there are.")
