"""An evaluation's scores with their intervals."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from streamprc._errors import InputError
from streamprc._scores.catalog import CATALOG, MAIN
from streamprc._scores.evaluations.evaluation import Evaluation
from streamprc._scores.intervals import Interval

LEVEL = 0.95
ENOUGH_LABELS = 0.98  # With fewer, the rows that have one may well be unlike the others.
FEWEST_LABELS = 0.5  # With a smaller share of the rows labelled, nothing passes a gate.


class Figure(NamedTuple):
    """`interval` is None if these rows can have none, and NaNs if the score is undefined."""

    name: str
    value: float
    interval: Interval | None

    @property
    def title(self) -> str:
        return CATALOG[self.name].title

    @property
    def bounds(self) -> Interval | None:
        """The interval, if there is one to show."""
        return None if self.interval is None or math.isnan(self.interval[0]) else self.interval


class Line(NamedTuple):
    """The scores of the total; of a step, named by its start; or of a segment, by its key."""

    name: Any
    n: int
    figures: dict[str, Figure]

    @classmethod
    def of(
        cls,
        name: object,
        evaluation: Evaluation,
        average: str,
        *,
        bounded: bool,
        scores: Sequence[str] = MAIN,
    ) -> "Line":
        figures = {}
        for score in scores:
            interval = None
            if bounded:
                with suppress(InputError):  # Weighted rows have none, nor have some averages.
                    interval = evaluation.interval(score, average, LEVEL)
            figures[score] = Figure(score, evaluation.value(score, average), interval)
        return cls(name, evaluation.n, figures)

    def value(self, score: str) -> float:
        return self.figures[score].value


def worst_first(f1: float | None, size: float) -> tuple[float, float]:
    """Undefined ones come last, and of equals the larger first."""
    return math.inf if f1 is None or math.isnan(f1) else f1, -size
