"""The common path from a row to its cells. A coder declines what is new or unusual."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

# For these, equality with a known label means being that label.
_PLAIN = frozenset({str, int, bool, float, np.str_, np.bool_, np.int64, np.int32, np.float64})


class LabelIndex:
    """The id of each known label. Id 0 stands for a missing one."""

    def __init__(self, ignored: Collection[int | str]) -> None:
        self.ids: dict[int | str, int] = {}

    def assign(self, label: int | str, id_: int) -> None:
        self.ids[label] = id_

    def discard(self, label: int | str) -> None:
        del self.ids[label]


class Coder:
    width = 0  # the number of columns that a row of probabilities is known to be allowed

    def __init__(self, index: LabelIndex) -> None:
        self._ids = index.ids

    def cell(self, y_true: object, y_pred: object) -> int | None:
        """The row's one cell, or None to leave the row to the general path."""
        return None


class PairCoder(Coder):
    """A true label and a predicted one."""

    def cell(self, y_true: Any, y_pred: Any) -> int | None:
        if type(y_true) in _PLAIN and type(y_pred) in _PLAIN:
            try:
                return self._ids[y_true] << 32 | self._ids[y_pred] << 1
            except KeyError:
                pass
        return None


class TripleCoder(Coder):
    """A true label and two predicted ones. Only the native kernel has a short cut for it."""


class ScoreCoder(Coder):
    """A true label and a score, whose key is kept if `digits` is 0. The twin has no short cut."""

    def __init__(
        self, index: LabelIndex, digits: int, thresholds: NDArray[np.float64], unlabelled: bool
    ) -> None:
        super().__init__(index)


class SetCoder(Coder):
    """A true set and a predicted one. Only the native kernel has a short cut for it."""

    def __init__(self, index: LabelIndex, per_label: bool) -> None:
        super().__init__(index)
