"""Finding the segments that do badly. `blank`, of no rows, checks the arguments up front."""

import math
from bisect import insort
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from streamprc._errors import InputError, quote
from streamprc._input.durations import is_row_count
from streamprc._scores.catalog import CATALOG
from streamprc._scores.dispersion import typical
from streamprc._scores.evaluations.evaluation import Evaluation
from streamprc._scores.formulas import require_number
from streamprc._scores.intervals import Interval, NoIntervalError, tail_of

# Holding the evaluations of all segments would set off a full collection, which stops every thread.
EvaluationOf = Callable[[Any], Evaluation]

_LEVEL_OF_WORST = 0.95
_SAMPLED = 200  # segments, for the dispersion that they have in common


class _Quantiles:
    """How many standard errors each segment's interval needs, for `level` to hold for them all."""

    def __init__(
        self,
        keys: Sequence[object],
        evaluation_of: EvaluationOf,
        name: str,
        average: str | None,
        level: float,
    ) -> None:
        self._name, self._average = name, average
        self._tail = tail_of(level) / max(len(keys), 1)
        sample = map(evaluation_of, keys[:: 1 + len(keys) // _SAMPLED])
        common = typical([evaluation.dispersion(name, average) for evaluation in sample])
        self.least = common.quantile(self._tail)

    def of(self, evaluation: Evaluation) -> float:
        return max(
            self.least, evaluation.dispersion(self._name, self._average).quantile(self._tail)
        )


def worst(
    blank: Evaluation,
    keys: Iterable[object],
    evaluation_of: EvaluationOf,
    name: str,
    k: int,
    min_support: float,
    average: str | None,
) -> list[tuple[Any, float]]:
    score = blank.find(name)
    blank.value(name, average)
    if not is_row_count(k) or k < 0:
        raise InputError(f"k is {quote(k)}. Pass the number of segments to return.")
    require_number(min_support, "min_support", math.inf)
    scored = [
        (key, value, evaluation.inner_bounds(name, average))
        for key in keys
        if not math.isnan(value := (evaluation := evaluation_of(key)).value(name, average))
        and (not min_support or evaluation.support(score, average) >= min_support)
    ]
    quantiles = _Quantiles([x[0] for x in scored], evaluation_of, name, average, _LEVEL_OF_WORST)
    sign = 1 if score.higher_is_better else -1

    def better_end(evaluation: Evaluation, z: float) -> float:
        try:
            ends = evaluation.cautious_bounds(name, average, z)
        except InputError:
            ends = evaluation.rough_bounds(name, average, z)
        return max(sign * end for end in ends)

    def inner_end(key: object, inner: Callable[[float], Interval] | None) -> float:
        z = quantiles.least
        return sign * inner(z)[sign > 0] if inner else better_end(evaluation_of(key), z)

    # Caution and a segment's own bursts only widen its interval, so most need neither worked out.
    least = [(inner_end(x[0], x[2]), sign * x[1], i) for i, x in enumerate(scored)]
    ranked: list[tuple[float, float, int]] = []
    for end, value, index in sorted(least):
        if len(ranked) == k and (not k or (end, value, index) > ranked[-1]):
            break
        evaluation = evaluation_of(scored[index][0])
        if len(ranked) < k or better_end(evaluation, quantiles.least) <= ranked[-1][0]:
            insort(ranked, (better_end(evaluation, quantiles.of(evaluation)), value, index))
            del ranked[k:]
    return [scored[index][:2] for *_, index in ranked]


def below(
    blank: Evaluation,
    keys: Iterable[object],
    evaluation_of: EvaluationOf,
    name: str,
    floor: float,
    level: float,
    average: str | None,
) -> list[Any]:
    if not blank.has_intervals:
        raise InputError(f"below needs intervals, which {blank.name} has not. Use worst.")
    blank.interval(name, average or blank.averages[0], level)
    if not CATALOG[name].higher_is_better:
        raise InputError(
            f"score is {quote(name)}, which is at its best under a floor. "
            "Pass 'recall' or 'specificity', which are 1 minus an error rate."
        )
    require_number(floor, "floor", 1)
    scored = []
    for key in keys:
        (evaluation := evaluation_of(key)).require_intervals()
        if not math.isnan(value := evaluation.value(name, average)):
            scored.append(
                (key, value, evaluation.inner_bounds(name, average) if value < floor else None)
            )
    quantiles = _Quantiles([x[0] for x in scored], evaluation_of, name, average, level)

    def top(key: object, inner: Callable[[float], Interval] | None) -> float:
        """A segment's own bursts only raise it, so they are measured only if it matters."""
        if inner and (high := inner(quantiles.least)[1]) >= floor:
            return high
        evaluation = evaluation_of(key)
        try:
            if (high := evaluation.cautious_bounds(name, average, quantiles.least)[1]) >= floor:
                return high
            return evaluation.cautious_bounds(name, average, quantiles.of(evaluation))[1]
        except NoIntervalError:  # Its classes are too rare to tell.
            return math.nan

    tops = [
        (key, high) for key, x, inner in scored if x < floor and (high := top(key, inner)) < floor
    ]
    return [key for key, _ in sorted(tops, key=lambda item: item[1])]
