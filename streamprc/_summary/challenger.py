"""How a challenger compares with the champion."""

from contextlib import suppress
from typing import NamedTuple

from streamprc._counts.core import Core
from streamprc._counts.state import State
from streamprc._counts.transforms import side
from streamprc._errors import InputError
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
    def of(cls, state: State, *, is_binary: bool, is_fair: bool) -> "Challenge":
        both = Core.of(state).sheet()
        champion, challenger = (Core.of(side(state, model)).sheet() for model in (0, 1))
        scores = []
        for name in both.comparable if is_binary else ["accuracy"]:
            interval = None
            if is_fair:
                with suppress(InputError):  # Weighted rows have none.
                    interval = both.difference(name, LEVEL, sequential=False)[1:]
            difference = Figure(name, both.value(name), interval)
            scores.append(ScoreOfBoth(champion.value(name), challenger.value(name), difference))
        if challenger.abstentions - champion.abstentions > (1 - ENOUGH_LABELS) * champion.n:
            verdict = "The challenger did not predict all the rows, so the two cannot be compared."
        else:
            verdict = _verdict({x.difference.name: x.difference for x in scores})
        return cls(scores, challenger.abstentions, verdict)


def _verdict(differences: dict[str, Figure]) -> str:
    gap = differences.get("f1", differences["accuracy"])
    if gap.bounds is None:
        return "These rows have no intervals, so they cannot show which model is better."
    if gap.bounds[0] <= 0 <= gap.bounds[1]:
        return f"These rows do not show which model has the better {gap.title}."
    return (
        f"The challenger's {gap.title} is {'better' if gap.value > 0 else 'worse'}, beyond chance."
    )
