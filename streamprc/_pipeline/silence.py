"""Telling whether a log has gone silent, by its own pace."""

from dataclasses import dataclass, field

import numpy as np

from streamprc._input.times import MICROS
from streamprc._kernel.entries import Ints

_SHORTEST_SILENCE = 60 * MICROS
_UNKNOWN_PACE = 86_400 * MICROS  # the silence that a log of few rows is allowed
_FEWEST_PAUSES = 10
_REMEMBERED = 30 * 86_400 * MICROS
_KEPT = 8
_TOLERANCE = 3


@dataclass
class Pauses:
    """The longest recent pauses between a log's rows. It is stored by its fields' names."""

    longest: list[list[int]] = field(default_factory=list)  # each one's length and end
    count: int = 0
    was_live: bool = False  # whether a row has been read while it was fresh

    def add(self, newest: int | None, times: Ints, waited_until: int | None) -> None:
        """`times` are of new rows, and `newest` of the rows before.

        A monitor that had caught up also knows that it `waited_until` they came, which shows the
        pace of a log that is delivered late or in batches.
        """
        ordered = np.unique(times if newest is None else np.append(times[times > newest], newest))
        lengths, end = np.diff(ordered), int(ordered[-1])
        found = [[int(lengths[i]), int(ordered[i + 1])] for i in lengths.argsort()[-_KEPT:]]
        if newest is not None and waited_until is not None and len(lengths):
            found[-1][0] = max(found[-1][0], waited_until - newest)
        recent = (pause for pause in self.longest + found if pause[1] > end - _REMEMBERED)
        self.longest = sorted(recent)[-_KEPT:]
        self.count += len(lengths)

    @property
    def allowed(self) -> int:
        """The longest silence that is no fault. One long pause may have been an outage itself."""
        usual = self.longest[-2:][0][0] if self.longest else 0
        least = _SHORTEST_SILENCE if self.count >= _FEWEST_PAUSES else _UNKNOWN_PACE
        return max(_TOLERANCE * usual, least)
