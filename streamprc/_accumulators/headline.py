"""An accumulator's main scores with their intervals, for a terminal and a page alike."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from streamprc._accumulators.confusion import Confusion
from streamprc._errors import InputError
from streamprc._scores.report import SCORES

LEVEL = 0.95
HEADLINE = (*SCORES, "accuracy")


class Score(NamedTuple):
    name: str
    value: float
    interval: tuple[float, float] | None


def scores(m: Any, average: str, names: Sequence[str] = SCORES) -> list[Score]:
    return [
        Score(
            name,
            m.accuracy() if name == "accuracy" else getattr(m, name)(average),
            _interval(m, name, average),
        )
        for name in names
    ]


def _interval(m: Any, name: str, average: Any) -> tuple[float, float] | None:
    if not isinstance(m, Confusion):
        return None
    try:
        low, high = m.interval(name, average, LEVEL)
    except InputError:  # Weighted rows have none, and neither have some averages.
        return None
    return None if math.isnan(low) else (low, high)
