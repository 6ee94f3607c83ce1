"""The scores of the probabilities themselves."""

from typing import NamedTuple

from streamprc._counts.core import Core
from streamprc._counts.state import State
from streamprc._errors import InputError, quote
from streamprc._input.labels import Label
from streamprc._scores.catalog import AREAS, LOSSES
from streamprc._scores.reliability import Calibration
from streamprc._summary.figures import Figure

_BINS = 10


class ProbabilityScores(NamedTuple):
    """`calibration` is of the class `positive`, or if that is None of each row's likeliest.

    It is None for logits, and then `problem` says why. With many classes, areas are macro means.
    """

    figures: dict[str, Figure]
    positive: Label | None
    calibration: Calibration | None
    problem: str | None

    @property
    def meaning(self) -> str:
        areas = (
            "macro averages" if self.positive is None else f"for the class {quote(self.positive)}"
        )
        return f"For the first three, lower is better. The two areas are {areas}."

    @property
    def calibration_text(self) -> str:
        of = (
            "their likeliest class"
            if self.positive is None
            else f"the class {quote(self.positive)}"
        )
        return f"Rows are put in {_BINS} bins by the probability of {of}."

    @property
    def points(self) -> list[tuple[float, float, int]]:
        """Each bin's mean probability, the share of it that came true, and its rows."""
        return list(zip(*(column.tolist() for column in self.calibration or ()), strict=True))

    @classmethod
    def of(cls, state: State) -> "ProbabilityScores":
        evaluation = Core.of(state).evaluation()
        figures = {name: Figure(name, evaluation.shown(name), None) for name in (*LOSSES, *AREAS)}
        try:
            return cls(figures, evaluation.positive, evaluation.calibration(None, _BINS), None)
        except InputError as error:
            return cls(figures, evaluation.positive, None, str(error))
