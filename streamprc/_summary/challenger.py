"""How a challenger compares with the champion."""

import math
from contextlib import suppress
from typing import NamedTuple

from streamprc._counts.core import Core
from streamprc._counts.state import State
from streamprc._counts.transforms import side
from streamprc._errors import InputError
from streamprc._scores.catalog import AREAS
from streamprc._scores.evaluations.triples import COMPARED
from streamprc._summary.figures import ENOUGH_LABELS, LEVEL, Figure


class ScoreOfBoth(NamedTuple):
    champion: float
    challenger: float
    difference: Figure  # the challenger's less the champion's


class Challenge(NamedTuple):
    scores: list[ScoreOfBoth]
    abstentions: int  # the challenger's
    verdict: str

    @classmethod
    def of(
        cls, state: State, curves: tuple[State | None, State | None], average: str, *, is_fair: bool
    ) -> "Challenge":
        """`curves` are of each model's scores, if it has any."""
        both = Core.of(state).evaluation()
        champion, challenger = (Core.of(side(state, model)).evaluation() for model in (0, 1))
        scores = []
        for name in COMPARED:
            interval = None
            if is_fair:
                with suppress(InputError):  # Weighted rows have none, nor have rare classes.
                    interval = both.difference(name, LEVEL, sequential=False, average=average)[1:]
            values = champion.value(name, average), challenger.value(name, average)
            scores.append(ScoreOfBoth(*values, Figure(name, both.value(name, average), interval)))
        if challenger.abstentions - champion.abstentions > (1 - ENOUGH_LABELS) * champion.n:
            verdict = "The challenger did not predict all the rows, so the two cannot be compared."
        else:
            verdict = _verdict({x.difference.name: x for x in scores}, average)
        rankings = [Core.of(curve).evaluation() for curve in curves if curve]
        if len(rankings) == 2 and all(ranking.n for ranking in rankings):
            first, second = (ranking.glance() for ranking in rankings)
            for name in AREAS:
                gap = Figure(name, second[name] - first[name], None)
                scores.append(ScoreOfBoth(first[name], second[name], gap))
        return cls(scores, challenger.abstentions, verdict)


def _verdict(scores: dict[str, ScoreOfBoth], average: str) -> str:
    """By F1. Among many classes accuracy may say the opposite, so then both are told."""
    f1, accuracy = scores["f1"].difference, scores["accuracy"].difference
    if accuracy.bounds is None or (average == "binary" and f1.bounds is None):
        unsure = "These rows have no intervals, so they cannot show which model is better."
        if math.isnan(f1.value):
            return unsure
        champion, challenger, _ = scores["f1"]
        return f"The challenger's F1 is {challenger:.3f}, against {champion:.3f}. {unsure}"
    if average == "binary":
        return _outcome(f1, "F1")
    if f1.bounds is None:
        return f"Some classes are too rare to compare macro F1. {_outcome(accuracy, 'accuracy')}"
    return f"{_outcome(f1, 'macro F1')} {_outcome(accuracy, 'accuracy')}"


def _outcome(gap: Figure, title: str) -> str:
    if gap.bounds is None or gap.bounds[0] <= 0 <= gap.bounds[1]:
        return f"These rows do not show which model has the better {title}."
    return f"The challenger's {title} is {'better' if gap.value > 0 else 'worse'}, beyond chance."
