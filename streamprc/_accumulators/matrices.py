"""A user's dense matrix as a `Confusion`'s sparse cells."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streamprc._counts.codecs.pairs import pair
from streamprc._errors import InputError, quote
from streamprc._input.foreign import is_instance
from streamprc._input.labels import Label
from streamprc._input.weights import ONE, fixed, require_room, to_limbs
from streamprc._kernel.entries import Entries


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


def sparse(
    matrix: object, size: int, names: Mapping[tuple[int, int], str] | None = None
) -> Entries:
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
