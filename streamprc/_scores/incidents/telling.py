"""A `Fall` as an `Incident`: with its times, its score and its explanation."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.explanations.arrivals import before_arrivals
from streamprc._scores.explanations.explain import Side, explain, noise_of
from streamprc._scores.explanations.prevalence import Classes
from streamprc._scores.findings import Explanation, Incident
from streamprc._scores.incidents.watched import Fall, Watched
from streamprc._scores.mistakes import score_of


def incident_of(
    fall: Fall,
    watched: Watched,
    score: str,
    starts: Sequence[datetime | int],
    names: Sequence[str],
    parts: Sequence[tuple[Hashable, ...]],
    *,
    label: Hashable,
    others: Sequence[Fall],
    classes_in: Callable[[Ints], Classes | None],
) -> Incident:
    """`parts` has the parts of each of the watched keys, one for each of `names`."""
    key, where, why = None, {}, None
    if fall.series:
        key = watched.keys[fall.series - 1]
        where = dict(zip(names, parts[fall.series - 1], strict=True)) if names else {}
    is_wide = not fall.series or any(index == fall.watched and x for index, x in fall.also)
    if names and watched.keys and is_wide:
        why = _explanation(fall, others, watched, score, names, parts, classes_in)
        why = replace(why, label=label)
    return replace(
        bare_incident(fall, score, starts), key=key, where=where, explanation=why, label=label
    )


def bare_incident(fall: Fall, score: str, starts: Sequence[datetime | int]) -> Incident:
    """With its times and its scores alone."""
    end = None if fall.end is None else starts[fall.end]
    before, during = score_of(score, fall.before), score_of(score, fall.during)
    latest = None if fall.latest is None else score_of(score, fall.latest)
    gradual = fall.reached is not None
    return Incident(
        score, None, starts[fall.start], end, before, during, gradual=gradual, latest=latest
    )


def _explanation(
    fall: Fall,
    others: Sequence[Fall],
    watched: Watched,
    score: str,
    names: Sequence[str],
    parts: Sequence[tuple[Hashable, ...]],
    classes_in: Callable[[Ints], Classes | None],
) -> Explanation:
    """Its steps against those before it."""

    def side(steps: Ints) -> Side:
        mistakes, rows, *weights = (
            matrix[1:, steps].sum(axis=1) for matrix in (*watched[:2], *(watched.weights or ()))
        )
        return Side(mistakes, rows, (weights[0], weights[1]) if weights else None)

    during = fall.own_steps(others, watched.rows.shape[1])
    # Single steps, so that a daily cycle is not taken for noise.
    recent = fall.baseline[-30:]
    noise = noise_of((watched.mistakes[0, recent], watched.rows[0, recent]))
    has_rows, earlier = watched.rows[1:] > 0, fall.earlier_steps
    firsts = np.where(has_rows.any(axis=1), has_rows.argmax(axis=1), has_rows.shape[1])
    after = side(during)
    earlier = before_arrivals(earlier, parts, firsts, side(earlier), after)
    then, now = classes_in(earlier), classes_in(during)
    classes = (then, now) if then and now else None
    return explain(score, names, parts, side(earlier), after, noise=noise, classes=classes)


def with_total(segments: Side, keys: Sequence[Hashable]) -> Watched:
    """Matrices of segments by steps, with their sum on top."""
    mistakes, rows, *weights = (
        np.vstack([matrix.sum(axis=0), matrix])
        for matrix in (*segments[:2], *(segments.weights or ()))
    )
    return Watched(mistakes, rows, keys, (weights[0], weights[1]) if weights else None)
