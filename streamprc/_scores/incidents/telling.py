"""A `Fall` as an `Incident`: with its times, its score and its explanation."""

from collections.abc import Hashable, Sequence
from datetime import datetime

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.explanations.explain import Side, explain, noise_of
from streamprc._scores.findings import Explanation, Incident
from streamprc._scores.incidents.falls import Fall, Watched
from streamprc._scores.mistakes import score_of


def incident_of(
    fall: Fall,
    watched: Watched,
    score: str,
    starts: Sequence[datetime | int],
    names: Sequence[str] = (),
    parts: Sequence[tuple[Hashable, ...]] = (),
    *,
    label: Hashable = None,
    others: Sequence[Fall] = (),
) -> Incident:
    """`parts` has the parts of each of the watched keys, one for each of `names`."""
    key, where, why = None, {}, None
    if fall.series:
        key = watched.keys[fall.series - 1]
        where = dict(zip(names, parts[fall.series - 1], strict=True)) if names else {}
    is_wide = not fall.series or any(index == fall.watched and x for index, x in fall.also)
    if names and watched.keys and is_wide:
        why = explain_fall(fall, watched, score, names, parts, label=label, others=others)
    end = None if fall.end is None else starts[fall.end]
    before, during = score_of(score, fall.before), score_of(score, fall.during)
    return Incident(
        score,
        key,
        starts[fall.start],
        end,
        before,
        during,
        where,
        why,
        label,
        fall.latest is not None,
    )


def explain_fall(
    fall: Fall,
    watched: Watched,
    score: str,
    names: Sequence[str],
    parts: Sequence[tuple[Hashable, ...]],
    *,
    label: Hashable = None,
    others: Sequence[Fall] = (),
) -> Explanation:
    """Its steps against those before it. `watched` may have other keys than it was found in."""

    def side(steps: Ints) -> Side:
        mistakes, rows, *weights = (
            matrix[1:, steps].sum(axis=1) for matrix in (*watched[:2], *(watched.weights or ()))
        )
        return Side(mistakes, rows, (weights[0], weights[1]) if weights else None)

    during = fall.own_steps(others, watched.rows.shape[1])
    # Single steps, so that a daily cycle is not taken for noise.
    recent = fall.baseline[-30:]
    noise = noise_of((watched.mistakes[0, recent], watched.rows[0, recent]))
    return explain(
        score, names, parts, side(fall.earlier_steps), side(during), noise=noise, label=label
    )


def with_total(segments: Side, keys: Sequence[Hashable]) -> Watched:
    """Matrices of segments by steps, with their sum on top."""
    mistakes, rows, *weights = (
        np.vstack([matrix.sum(axis=0), matrix])
        for matrix in (*segments[:2], *(segments.weights or ()))
    )
    return Watched(mistakes, rows, keys, (weights[0], weights[1]) if weights else None)
