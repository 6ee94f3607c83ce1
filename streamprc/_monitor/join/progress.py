"""The time that a log has reached, judged so that a wrong time does not end everyone's wait."""

from bisect import bisect_right, insort
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprc._kernel.entries import NEVER

_KEPT = 1000
_FEW = 3
_FEWEST_OTHERS, _NEAREST_OTHERS = 10, 30
_ROWS_FOR_EACH_DOUBTED = 50


class Progress:
    """*Now* is the newest time, leaving out rows that lie beyond an unusual gap.

    Up to three rows are doubted if the gap is over a quarter of the wait, and longer than the
    thirty rows before it took. More are doubted only if they are under 2% of all, the gap is
    over the whole wait, and the log has gone back to the earlier times since.
    """

    def __init__(self, wait: int, facts: Mapping[str, Any]) -> None:
        self._wait, self.usual_gap = wait, wait // 4
        self.now: int = facts.get("now", NEVER)
        self._newest: list[int] = list(facts.get("newest", ()))  # the greatest times, in order
        self._latest: deque[int] = deque(facts.get("latest", ()), _FEW + 1)  # as they came
        self._rows: int = facts.get("rows", 0)
        # A row at a time costs only this. They are sorted in when they are needed.
        self._unsorted: list[int] = []
        self.see = self._unsorted.append

    def facts(self) -> dict[str, Any]:
        newest, latest = self._sorted()[:], list(self._latest)
        return {"now": self.now, "newest": newest, "latest": latest, "rows": self._rows}

    def _sorted(self) -> list[int]:
        newest, times = self._newest, self._unsorted
        self._rows += len(times)
        self._latest.extend(times)
        if len(times) == 1:
            insort(newest, times[0])
        elif times:
            newest += times
            newest.sort()
        times.clear()
        del newest[:-_KEPT]
        return newest

    def see_many(self, times: NDArray[np.int64]) -> None:
        newest = self._sorted()
        self._rows += len(times)
        self._latest.extend(times[-_FEW - 1 :].tolist())
        if len(times) > _KEPT:
            times = np.partition(times, -_KEPT)[-_KEPT:]
        self._newest = sorted(newest + times.tolist())[-_KEPT:]

    @property
    def ahead(self) -> int:
        """How many rows are doubted."""
        newest = self._sorted()
        start = max(bisect_right(newest, self.now), _FEWEST_OTHERS)
        for first in range(start, len(newest)) if self._wait else ():
            before = newest[first - 1]
            if (gap := newest[first] - max(before, self.now)) <= self.usual_gap:
                continue
            if (rows := len(newest) - first) <= _FEW:
                if gap > before - newest[max(first - _NEAREST_OTHERS, 0)]:
                    return rows
            elif (
                rows * _ROWS_FOR_EACH_DOUBTED <= self._rows
                and gap > max(self._wait, before - newest[0])
                and min(self._latest) <= before
            ):
                return rows
        return 0

    @property
    def believed(self) -> int:
        """The newest time that is not doubted."""
        ahead = self.ahead
        return self._newest[-1 - ahead] if self._newest else NEVER

    def advance(self, now: int) -> None:
        self.now = max(self.now, now)

    def catch_up(self) -> None:
        self.advance(self.believed)

    def rewind(self, now: int) -> None:
        self.now, self._newest = now, [min(time, now) for time in self._sorted()]
