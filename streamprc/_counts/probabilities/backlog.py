"""The scores of small matrices, which wait until they can be counted a class at a time.

That takes a fraction of the time and memory of a cell for each score. The rest of each row is
counted at once, so only a read that needs all the cells has to empty the backlog.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from streamprc._counts.codecs.codec import ClassScores
from streamprc._counts.probabilities.bins import Resolution, each_column
from streamprc._kernel.entries import Change, Entries, concatenate

MOST_BYTES = 1 << 27
MOST_ROWS = 1 << 16


class Backlog:
    """Of a window that keeps every row, and of rows that have no weights."""

    def __init__(self, like: ClassScores) -> None:
        self.labels, self._rows = like.labels, 0
        self._values, self._positions = like.values[:0].copy(), like.positions[:0].copy()
        self._most_rows = min(MOST_BYTES // max(like.values[:1].nbytes, 1), MOST_ROWS)

    def takes(self, scores: ClassScores) -> bool:
        return (
            scores.values.dtype == self._values.dtype
            and scores.labels == self.labels
            and self._rows + len(scores.values) <= self._most_rows
        )

    def adding(self, scores: ClassScores) -> Change:
        """They are copied now, but count only once the change is made."""
        held, end = self._rows, self._rows + len(scores.values)
        if end > len(self._values):
            room = max(min(4 * held, self._most_rows), end)
            values = np.empty((room, len(self.labels)), self._values.dtype)
            positions = np.empty(room, np.int64)
            values[:held], positions[:held] = self._values[:held], self._positions[:held]
            self._positions, self._values = positions, values
        self._values[held:end], self._positions[held:end] = scores.values, scores.positions
        return partial(setattr, self, "_rows", end)

    def cells(self, ids: Sequence[int]) -> Entries:
        """`ids` are those of its labels."""
        values, positions = self._values[: self._rows], self._positions[: self._rows]
        resolution = Resolution(len(ids))
        return concatenate(
            [
                resolution.of_column(ids[at], scores, positions == at)
                for at, scores in each_column(values)
                if ids[at]
            ]
        )
