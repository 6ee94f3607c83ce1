"""The confusion matrix, as a heat map."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from streamprc._accumulators.base import core_of
from streamprc._accumulators.confusion import Confusion
from streamprc._errors import InputError, quote
from streamprc._summary.matrix import Grid
from streamprc._summary.wording import amount_text, told_apart
from streamprc.plot._style import LITERAL, axes, say_empty

MOST_CLASSES = 20
_MOST_TICKS = 50
_LONGEST_LABEL = 24
_SHADES = {"true": "share of the true class", "pred": "share of the predicted class"}


def matrix(
    accumulator: Confusion,
    labels: Iterable[object] | None = None,
    normalize: Literal["true", "pred", "all"] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """The matrix of a `Confusion`, with the arguments of its `matrix`. Rows are the truth.

    Counts are shaded by their share of the row, so a rare class shows as well as a common one.
    Past 20 classes, it keeps those of the commonest mistakes and pools the rest, unless `labels`
    says which to draw.

    >>> from matplotlib.figure import Figure
    >>> m = Confusion.from_matrix([[5, 1], [2, 7]], ["cat", "dog"])
    >>> [text.get_text() for text in matrix(m, ax=Figure().subplots()).texts]
    ['5', '1', '2', '7']
    """
    if not isinstance(accumulator, Confusion):
        raise InputError(
            f"{quote(accumulator)} has no matrix. Pass a Confusion, such as a ScoreCurve's "
            "at(0.5) or a Segmented's total()."
        )
    if normalize not in (None, "true", "pred", "all"):
        raise InputError(f"normalize is {quote(normalize)}. Pass 'true', 'pred', 'all' or None.")
    evaluation = core_of(accumulator).evaluation()
    if labels is None:
        grid = Grid.of_most_confused(evaluation, MOST_CLASSES)
    else:
        grid = Grid.of_labels(evaluation, labels)
    names = [*told_apart(grid.labels, _LONGEST_LABEL).values(), *grid.pool_names()]
    longest = max(map(len, names), default=0)
    side = 2.6 + 0.32 * min(len(names), MOST_CLASSES) + 0.07 * longest
    ax = axes(ax, side + 1, side)
    ax.set(xlabel="predicted", ylabel="true")
    if not names:
        ax.set(xticks=[], yticks=[])
        say_empty(ax, "no rows")
        return ax

    shares = grid.shares(normalize or "true")
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    shade = _SHADES.get(normalize or "true", "share of all rows")
    ax.figure.colorbar(image, ax=ax, label=shade, shrink=0.8)
    ax.grid(False)
    ticks = range(0, len(names), -(-len(names) // _MOST_TICKS))
    shown = [names[tick] for tick in ticks]
    size = "medium" if len(ticks) <= MOST_CLASSES else "x-small"
    rotation = 90 if longest > 3 and longest * len(ticks) > 24 else 0
    ax.set_xticks(ticks, shown, fontsize=size, rotation=rotation, **LITERAL)
    ax.set_yticks(ticks, shown, fontsize=size, **LITERAL)
    if len(names) <= MOST_CLASSES:
        _write_cells(ax, grid, shares, as_shares=normalize is not None)
    return ax


def _write_cells(ax: Axes, grid: Grid, shares: Any, *, as_shares: bool) -> None:
    """Zeros are left blank in a large matrix, where they would bury the rest."""
    side = len(shares)
    texts = {
        place: f"{shares[place]:.2f}" if as_shares else amount_text(count)
        for place, count in np.ndenumerate(grid.counts)
        if count or side <= 4
    }
    box = ax.get_window_extent()
    cell_points = 0.9 * min(box.width, box.height) * 72 / ax.figure.dpi / side
    for (row, column), text in texts.items():
        color = "white" if shares[row, column] > 0.55 else "black"
        size = min(11 if side <= 4 else 8, cell_points / (0.62 * max(len(text), 3)))
        ax.text(column, row, text, ha="center", va="center", color=color, fontsize=size)
