"""Finding the segments that do badly. `blank`, an empty one, checks the arguments up front."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from streamprc._accumulators.accumulator import Accumulator
from streamprc._accumulators.confusion import Confusion
from streamprc._accumulators.keys import Key
from streamprc._errors import InputError, quote
from streamprc._scores.formulas import FORMULAS, require_number
from streamprc._windows.extent import is_row_count

Segments = Iterable[tuple[Key, Accumulator]]
_WITHOUT_AVERAGE = ("accuracy", "balanced_accuracy", "mcc", "kappa", "average_precision", "roc_auc")
_ERROR_RATES = ("false_positive_rate", "false_negative_rate")


def score_reader(
    blank: Accumulator, score: str, average: str | None
) -> Callable[[Accumulator], float]:
    known = [name for name in (*FORMULAS, *_WITHOUT_AVERAGE) if hasattr(blank, name)]
    if score not in known:
        raise InputError(f"score is {quote(score)}. Pass one of: {', '.join(known)}.")
    arguments = () if average is None or score in _WITHOUT_AVERAGE else (average,)
    getattr(blank, score)(*arguments)
    return lambda segment: getattr(segment, score)(*arguments)


def worst(
    blank: Accumulator,
    segments: Segments,
    score: str,
    k: int,
    min_support: float,
    average: str | None,
) -> list[tuple[Any, float]]:
    read = score_reader(blank, score, average)
    if not is_row_count(k) or k < 0:
        raise InputError(f"k is {quote(k)}. Pass the number of segments to return.")
    require_number(min_support, "min_support", math.inf)
    scored = [
        (key, value)
        for key, segment in segments
        if not math.isnan(value := read(segment))
        and (not min_support or segment._support(score, average) >= min_support)
    ]
    return sorted(scored, key=lambda item: item[1], reverse=score in _ERROR_RATES)[:k]


def below(
    blank: Accumulator,
    segments: Segments,
    score: str,
    floor: float,
    level: float,
    average: str | None,
) -> list[Any]:
    if not isinstance(blank, Confusion):
        raise InputError(f"below needs intervals, which {type(blank).__name__} has not. Use worst.")
    if score in _ERROR_RATES:
        raise InputError(
            f"score is {quote(score)}, which is at its best under a floor. "
            "Pass 'recall' or 'specificity', which are 1 minus an error rate."
        )
    require_number(floor, "floor", 1)

    def top(segment: Any) -> float:
        return float(segment.interval(score, average or "binary", level)[1])

    top(blank)
    tops = [(key, high) for key, segment in segments if (high := top(segment)) < floor]
    return [key for key, _ in sorted(tops, key=lambda item: item[1])]
