"""Between a `Confusion`'s sparse cells and a dense matrix."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprc._accumulators.codecs.pairs import pair
from streamprc._errors import InputError, quote
from streamprc._input.columns import is_instance
from streamprc._input.labels import Label
from streamprc._input.weights import ONE, fixed, readable, require_room, to_limbs
from streamprc._kernel.entries import Entries

MAX_DENSE = 10_000
# Which of a cell's row and column tell the group that it is divided by.
_GROUPS = {"true": (1, 0), "pred": (0, 1), "all": (0, 0)}


def dense(
    cells: Mapping[tuple[Label, Label | None], int], labels: Sequence[Label], normalize: object
) -> NDArray[Any]:
    """`cells` holds fixed weights. As in scikit-learn, only the chosen labels' cells count."""
    if not (normalize is None or (isinstance(normalize, str) and normalize in _GROUPS)):
        raise InputError(f"normalize is {quote(normalize)}. Pass 'true', 'pred', 'all' or None.")
    if len(labels) > MAX_DENSE:
        raise InputError(
            f"A dense matrix of {len(labels):,} classes is past the limit of {MAX_DENSE:,}. "
            "Choose some with labels=, or use report()."
        )
    places: dict[Label | None, int] = {item: place for place, item in enumerate(labels)}
    chosen = {(places[a], places[b]): w for (a, b), w in cells.items() if {a, b} <= places.keys()}
    whole = normalize is None and not any(weight % ONE for weight in chosen.values())
    matrix = np.zeros((len(labels), len(labels)), np.int64 if whole else np.float64)
    if normalize is None:
        for place, weight in chosen.items():
            matrix[place] = readable(weight)
        return matrix
    by_row, by_column = _GROUPS[normalize]
    totals: defaultdict[tuple[int, int], int] = defaultdict(int)
    for (row, column), weight in chosen.items():
        totals[row * by_row, column * by_column] += weight
    for (row, column), weight in chosen.items():
        matrix[row, column] = weight and weight / totals[row * by_row, column * by_column]
    return matrix


def require_same_axes(matrix: Any, labels: list[Label]) -> None:
    """A data frame that names its rows or columns, as a crosstab does, must agree with `labels`."""
    if not is_instance(matrix, "pandas", "DataFrame"):
        return
    for name, axis in ("rows", matrix.index), ("columns", matrix.columns):
        if not is_instance(axis, "pandas", "RangeIndex") and axis.tolist() != labels:
            raise InputError(
                f"The {name} of matrix are {quote(axis.tolist())}, but labels is {quote(labels)}. "
                "Align it with reindex(index=labels, columns=labels, fill_value=0), or pass its "
                "to_numpy() to read it by position."
            )


def sparse(matrix: Any, size: int, names: Mapping[tuple[int, int], str] | None = None) -> Entries:
    """The cells of a matrix whose labels have the ids from 1. `names` name them in errors."""
    # Lists go through objects, since NumPy would round large ints that stand beside floats.
    array = np.asarray(matrix) if hasattr(matrix, "__array__") else np.array(matrix, object)
    if array.shape != (size, size):
        raise InputError(
            f"matrix has shape {array.shape}, but {size} labels need ({size}, {size}). "
            "Pass a row for each true label and a column for each predicted one."
        )
    first, second = np.nonzero(array != 0)
    weights = [
        fixed(array[place], names[place] if names else f"matrix[{place[0]}, {place[1]}]")
        for place in zip(first.tolist(), second.tolist(), strict=True)
    ]
    counts = [1 if weight % ONE else weight // ONE for weight in weights]
    require_room(sum(counts), sum(weights))
    return Entries(pair(1 + first, 1 + second), None, np.array(counts, np.int64), to_limbs(weights))
