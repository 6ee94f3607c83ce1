"""What every kind of evaluation answers, so that no caller has to ask which kind it has."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from streamprc._errors import InputError, quote
from streamprc._input.labels import Label
from streamprc._input.rules import LabelRules
from streamprc._input.weights import readable
from streamprc._scores import averages, intervals
from streamprc._scores.catalog import CATALOG, MAIN, Score
from streamprc._scores.counts import Margins, Sums
from streamprc._scores.dispersion import INDEPENDENT, Blocks, Dispersion
from streamprc._scores.distributions import normal_tail
from streamprc._scores.formulas import F1, PRECISION, RECALL, Ratio
from streamprc._scores.intervals import Interval


class Metrics(NamedTuple):
    """Scores and counts by name; of one class, or under one average, if either is given."""

    values: dict[str, float]
    label: Label | None = None
    average: str | None = None


# A short way to what `Blocks.of_shares` gives. It may decline.
ClassDispersions = Callable[[Sequence[Ratio], Label], list[Dispersion] | None]


def _no_blocks() -> None:
    return None


class Evaluation:
    """A subclass serves one public class, whose `name` it has for messages."""

    name: ClassVar[str]
    averages: ClassVar[tuple[str | None, ...]]  # The first is the default.
    main: ClassVar[tuple[str, ...]] = MAIN  # the scores that stand for it in a table
    has_intervals: ClassVar[bool] = False

    def __init__(self, rules: LabelRules, margins: Margins) -> None:
        self.rules, self.margins = rules, margins
        # The core that the counts came from sets these.
        self.find_blocks: Callable[[], Blocks | None] = _no_blocks
        self.find_dispersions: ClassDispersions | None = None
        self.is_provisional = False

    @cached_property
    def blocks(self) -> Blocks | None:
        """The rows in order, if that is known."""
        return self.find_blocks()

    @property
    def n(self) -> int:
        return self.margins.n

    @property
    def weight(self) -> float:
        return readable(self.margins.weight)

    @property
    def classes(self) -> Mapping[Label, Sums]:
        return self.margins.classes

    @staticmethod
    def offers(score: Score) -> bool:
        raise NotImplementedError

    def find(self, name: object) -> Score:
        score = CATALOG.get(name) if isinstance(name, str) else None
        if score is None or not self.offers(score):
            known = ", ".join(score.name for score in CATALOG.values() if self.offers(score))
            raise InputError(f"score is {quote(name)}. Pass one of: {known}.")
        return score

    def read(
        self,
        score: Score,
        average: object,
        pos_label: object = None,
        labels: object = None,
        zero_division: object = None,
    ) -> Any:
        """With a reader's arguments, unchecked. Only the score of a class has a use for them."""
        raise NotImplementedError

    def value(self, name: str, average: str | None = None) -> float:
        """One number. Here None stands for the default average."""
        value: float = self.read(self.find(name), average or self.averages[0])
        return value

    def columns(self, average: str | None, scores: Sequence[str] | None = None) -> dict[str, float]:
        """A row of a table."""
        names = [scores] if isinstance(scores, str) else scores or self.main
        return {"n": self.n, **{name: self.value(name, average) for name in names}}

    def glance(self) -> dict[str, float]:
        """`columns`, under an average that cannot be refused."""
        return self.columns(None)

    def interval(
        self, name: str, average: object, level: float, pos_label: object = None
    ) -> Interval:
        raise InputError(f"A {self.name} has no intervals. Leave out level=.")

    def require_intervals(self) -> None:
        """Refuse rows that can have none, whatever the score."""
        if self.is_provisional:
            raise intervals.NoIntervalError(
                "These rows are provisional: some still wait for a label, and the labels that "
                "come first may not be typical, so no interval can hold. Read the join's settled "
                "accumulator, or a view of rows whose wait is over: last(..., ago=wait)."
            )

    def dispersion(self, name: str, average: object, pos_label: object = None) -> Dispersion:
        """How much more the score varies than it would on independent rows."""
        return INDEPENDENT

    def cautious_bounds(self, name: str, average: str | None, z: float) -> Interval:
        """For picking a few of many segments, so `z` is large. It raises where `interval` would."""
        return self.interval(name, average or self.averages[0], 1 - 2 * normal_tail(min(z, 8)))

    def inner_bounds(self, name: str, average: str | None) -> Callable[[float], Interval] | None:
        """Gives bounds for a `z` that lie within the cautious ones, if any are quicker to find."""
        return None

    def rough_bounds(self, name: str, average: str | None, z: float) -> Interval:
        """To rank by where there is no interval: as if the score were a share of its rows."""
        score = self.find(name)
        span, rows = 1 - score.lowest, self.rows_behind(score, average)
        if not rows or not 0 <= (share := (self.value(name, average) - score.lowest) / span) <= 1:
            return -math.inf, math.inf
        low, high = intervals.cautious(share, rows, z)
        return score.lowest + span * low, score.lowest + span * high

    def rows_behind(self, score: Score, average: str | None) -> int:
        """The number of rows that a score is computed from."""
        return self.n

    def support(self, score: Score, average: str | None) -> float:
        """The weight of the rows that a score is computed from."""
        return self.weight

    def metrics(self, positive: Label | None, *, is_fair: bool) -> Iterator[Metrics]:
        """What is exported: of the class `positive`, or else of all.

        Only `is_fair` rows have the bounds of 95% intervals.
        """
        raise NotImplementedError

    def _class_metrics(self, label: Label) -> dict[str, float]:
        tp, fp, fn, tn = sums = self.margins.of(label)
        return {
            "precision": PRECISION(sums),
            "recall": RECALL(sums),
            "f1": F1(sums),
            "true_positives": readable(tp),
            "false_positives": readable(fp),
            "false_negatives": readable(fn),
            "true_negatives": readable(tn),
        }

    def _average_metrics(self, *names: str) -> Iterator[Metrics]:
        for average in names:
            yield Metrics({name: self.value(name, average) for name in MAIN}, average=average)

    def resolved(self, average: object) -> Any:
        """The average that is meant: "auto" stands for the default one."""
        return self.averages[0] if isinstance(average, str) and average == "auto" else average

    def _checked(self, average: object, zero_division: object) -> float | None:
        averages.require_average(average, self.averages)
        return averages.checked_zero_division(zero_division)
