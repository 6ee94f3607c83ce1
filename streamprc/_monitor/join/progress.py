"""The time that a log has reached, judged so that one wrong time does not end everyone's wait."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from streamprc._kernel.entries import NEVER

_KEPT = 32
_MOST_DOUBTED = 3
_FEWEST_OTHERS = 10


class Progress:
    """Up to three rows are not believed while they lie far ahead of all the others.

    Far is more than half of the wait, and more than the newest of the others took to come.
    """

    def __init__(self, wait: int, now: int = NEVER, newest: Sequence[int] = ()) -> None:
        self._wait, self.now = wait, now
        self.newest = list(newest)  # the greatest times of all, in falling order

    def see(self, times: NDArray[np.int64]) -> None:
        if len(times) > _KEPT:
            times = np.partition(times, -_KEPT)[-_KEPT:]
        self.newest = sorted([*self.newest, *times.tolist()], reverse=True)[:_KEPT]

    @property
    def ahead(self) -> int:
        """How many rows are not believed."""
        newest = self.newest
        for rows in range(min(_MOST_DOUBTED, len(newest) - _FEWEST_OTHERS), 0, -1):
            gap = newest[rows - 1] - max(newest[rows], self.now)
            if self._wait and gap > max(self._wait // 2, newest[rows] - newest[-1]):
                return rows
        return 0

    def catch_up(self) -> None:
        """Move *now* to the newest time that is believed."""
        if self.newest:
            self.advance(self.newest[self.ahead])

    def advance(self, now: int) -> None:
        self.now = max(self.now, now)

    def rewind(self, now: int) -> None:
        self.now, self.newest = now, [min(time, now) for time in self.newest]
