"""What the native kernel reads by itself. The twin leaves every score to the general path."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from streamprc._kernel.pure.coders import LabelIndex


class Formula:
    """A `score` of the catalog, by its shape.

    A "ratio" may fix its `average` and `zero_division`. For "sums" and "agreement" the kernel
    finds those of a class or of the matrix, and `finish` makes the score of them. "rows" are
    the sums of a class as whole numbers, if no row has a weight.
    """

    def __init__(
        self,
        score: object,
        shape: Literal[
            "ratio", "sums", "rows", "agreement", "roc_auc", "average_precision", "log_loss"
        ],
        ratio: object = None,
        average: str | None = None,
        zero_division: float | None = None,
        finish: Callable[..., Any] | None = None,
    ) -> None:
        self.score = score


class Scorer:
    """Reads a tally of one codec's cells. `main` has precision, recall and F1."""

    def __init__(self, index: LabelIndex, rules: object, main: Sequence[Formula]) -> None:
        self.precision, self.recall, self.f1 = main


class PairScorer(Scorer):
    pass


class SetScorer(Scorer):
    per_label: bool


class CurveScorer(Scorer):
    pass
