"""The scores of some labelled rows: in all, over time and by segment."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

from streamprc._counts.core import Core
from streamprc._counts.keys import OVERFLOW, Key
from streamprc._counts.state import State
from streamprc._counts.transforms import champion, pooled
from streamprc._errors import quote
from streamprc._input.labels import Label
from streamprc._input.times import instant, to_datetime
from streamprc._input.weights import readable
from streamprc._logs.values.labels import integer
from streamprc._scores.catalog import MAIN
from streamprc._scores.evaluations.evaluation import Evaluation
from streamprc._scores.evaluations.pairs import PairEvaluation
from streamprc._scores.intervals import wilson
from streamprc._spec import Spec
from streamprc._summary.challenger import Challenge
from streamprc._summary.figures import ENOUGH_LABELS, LEVEL, Figure, Line, worst_first
from streamprc._summary.matrix import Grid, mistakes
from streamprc._summary.probabilities import ProbabilityScores
from streamprc._summary.snapshot import LabelledCounts
from streamprc._summary.steps import StepSize
from streamprc._summary.thresholds import Tradeoff
from streamprc._summary.wording import length_text

LISTED_SEGMENTS = 20
_MOST_BOUNDED_STEPS = 2_000
# Beyond this, what widens an interval is a change in the model, which no threshold was fitted to.
_MOST_DISPERSION = 20

Kind = Literal["final", "settled", "provisional"]


class SegmentMistakes(NamedTuple):
    line: Line
    mistakes: float
    excess: float  # beyond what the total's rate would give

    @property
    def is_overflow(self) -> bool:
        return self.line.name is OVERFLOW


@dataclass(frozen=True)
class Scored:
    """Each figure is worked out when it is first asked for."""

    states: LabelledCounts[State]
    spec: Spec
    classes: Sequence[Label]
    kind: Kind
    coverage: float  # the share of the rows that have a label, and so are here
    times: tuple[int, int] | None = None  # of the first and last rows, in the window or not
    silent_feeds: Sequence[str] = ()  # whose labels some of these rows lack

    @property
    def is_fair(self) -> bool:
        """Whether the rows can stand for all, so that an interval means something."""
        is_complete = self.kind != "provisional" and self.coverage >= ENOUGH_LABELS
        return is_complete and not self.silent_feeds

    @cached_property
    def both_models(self) -> State:
        """The total, with any challenger's predictions."""
        counts = self.states.counts
        # Loading drops what a narrowed window leaves out, which in rows is each segment's own.
        return self.states.total or pooled(
            Core.of(counts).state() if counts.settings.extent.rows else counts
        )

    @cached_property
    def total(self) -> Core:
        return Core.of(champion(self.both_models))

    @cached_property
    def segmented(self) -> Core | None:
        counts = self.states.counts
        return Core.of(champion(counts)) if counts.settings.segmented else None

    @cached_property
    def evaluation(self) -> Any:
        return self.total.evaluation()

    @cached_property
    def pairs(self) -> PairEvaluation | None:
        """The evaluation, if it has a confusion matrix."""
        return self.evaluation if isinstance(self.evaluation, PairEvaluation) else None

    @property
    def n(self) -> int:
        return int(self.evaluation.n)

    @property
    def weight(self) -> float:
        return float(self.evaluation.weight)

    @property
    def abstentions(self) -> int:
        return self.pairs.abstentions if self.pairs else 0

    @property
    def max_segments(self) -> int | None:
        return self.states.counts.settings.max_segments

    @cached_property
    def dates(self) -> tuple[datetime, datetime] | None:
        """The rows' own, as far as they are known; else the edges of the panes that hold them."""
        span = self.total.span()
        if not self.n or self.states.counts.settings.extent.by_row:
            return None
        if self.times is None or self.times[0] > self.times[1]:
            return span
        first = max(self.times[0], instant(span[0])) if span else self.times[0]
        return to_datetime(min(first, self.times[1])), to_datetime(self.times[1])

    @cached_property
    def positive(self) -> Label | None:
        return self.total.settings.codec.positive({*self.classes, *self.evaluation.classes})

    @cached_property
    def average(self) -> str:
        usual: str = self.evaluation.averages[0]
        asked = self.spec.average
        if usual != "binary" or self.positive is not None:
            return asked or usual
        return "macro" if asked is None or asked == "binary" else asked

    def micro_remark(self, score: str) -> str:
        """To follow a sentence on a fall, which for sets is never of another average."""
        is_other = self.pairs is None and self.average != "micro" and score != "accuracy"
        return " These are micro averages." * is_other

    @property
    def objection(self) -> str | None:
        """Why the average is not the one that was asked for."""
        if self.spec.average in (None, self.average):
            return None
        return (
            f"The labels are {quote(list(self.classes or self.evaluation.classes))}, so it is not "
            "clear which is the positive one. Pass --pos-label, or another --average."
        )

    def _line(
        self, name: object, evaluation: Evaluation, *, bounded: bool, scores: Sequence[str] = MAIN
    ) -> Line:
        return Line.of(
            name, evaluation, self.average, bounded=bounded and self.is_fair, scores=scores
        )

    @cached_property
    def headline(self) -> list[Figure]:
        line = self._line(None, self.evaluation, bounded=True, scores=(*MAIN, "accuracy"))
        return list(line.figures.values())

    @cached_property
    def report(self) -> dict[str, Any]:
        report: dict[str, Any] = self.evaluation.report().to_dict()
        return report

    def class_rows(self, in_view: int) -> list[dict[str, Any]]:
        """In order of label while all are in view; otherwise the lowest F1 first."""
        rows = list(self.report["classes"])
        if len(rows) > in_view:
            rows.sort(key=lambda row: worst_first(row["f1"], row["support"]))
        return rows

    def matrix(self, most: int) -> Grid | None:
        return Grid.of_most_confused(self.pairs, most) if self.pairs and self.n else None

    def commonest_mistakes(self, most: int) -> list[tuple[Label, Label, float]]:
        """With two classes the matrix shows them already."""
        return (
            mistakes(self.pairs)[:most] if self.pairs and len(self.evaluation.classes) > 2 else []
        )

    @cached_property
    def tradeoff(self) -> Tradeoff | None:
        if self.states.curve is None:
            return None
        evaluation, threshold = Core.of(self.states.curve).evaluation(), self.spec.threshold_in_use
        if self.spec.probs and not evaluation.n:  # They are of more than two classes.
            return None
        unscored = 0
        if self.pairs and self.positive is not None:
            _, unscored = self.pairs.pairs.get((self.positive, None), (0, 0))
        return Tradeoff(evaluation, threshold, self.is_fair, readable(unscored), self._dispersion())

    def _dispersion(self) -> float:
        """By what factor bursts raise the variance of recall, as its interval shows."""
        recall = self.headline[1]
        if not (self.pairs and self.average == "binary" and recall.bounds):
            return 1
        positives = sum(n for pair, (n, _) in self.pairs.pairs.items() if pair[0] == self.positive)
        low, high = wilson(recall.value, positives, NormalDist().inv_cdf((1 + LEVEL) / 2))
        factor = ((recall.bounds[1] - recall.bounds[0]) / (high - low)) ** 2
        return min(max(factor, 1), _MOST_DISPERSION)

    @cached_property
    def probabilities(self) -> ProbabilityScores | None:
        return self.states.probabilities and ProbabilityScores.of(self.states.probabilities)

    @cached_property
    def challenge(self) -> Challenge | None:
        if champion(self.both_models) is self.both_models:
            return None
        average = "macro" if self.positive is None or self.average == "macro" else "binary"
        curves = self.states.curve, self.states.challenger_curve
        return Challenge.of(self.both_models, curves, average, is_fair=self.is_fair)

    @property
    def challenge_scope(self) -> str:
        """Two models are compared on one class or by macro averages, whatever the other scores."""
        if self.average in ("binary", "macro"):
            return ""
        if self.positive is None:
            return "These scores are macro averages."
        return f"These scores are for the class {quote(self.positive)}, and are no averages."

    @cached_property
    def step_size(self) -> StepSize | None:
        return StepSize.of(self.spec) if self.states.series else None

    @property
    def step_text(self) -> str:
        """What each step of the series scores."""
        size = StepSize.of(self.spec)
        assert size is not None
        window = self.spec.window if size.rolls else None
        rolling = f", and scores the {length_text(window)} up to its end" if window else ""
        return f"Each step is {size.text}{rolling}."

    @cached_property
    def steps(self) -> list[Line]:
        if not (self.step_size and self.states.series):
            return []
        most = _MOST_BOUNDED_STEPS if self.average == "binary" else 0
        steps = enumerate(self.step_size.walk(self.states.series, self.states.last_step))
        return [
            self._line(start, evaluation, bounded=index < most)
            for index, (start, evaluation) in steps
        ]

    @cached_property
    def _segment_evaluations(self) -> dict[Key, Evaluation]:
        return dict(self.segmented.reading().evaluations()) if self.segmented else {}

    @cached_property
    def segments(self) -> list[Line]:
        """The lowest F1 first."""
        lines = [self._line(*x, bounded=False) for x in self._segment_evaluations.items()]
        return sorted(lines, key=lambda line: worst_first(line.value("f1"), line.n))

    @cached_property
    def segments_by_mistakes(self) -> list[SegmentMistakes]:
        """Those that add most mistakes come first. Only those in view have intervals."""
        evaluations = self._segment_evaluations
        wrong = {key: _mistakes(evaluation) for key, evaluation in evaluations.items()}
        weight, rows = (
            sum(x.weight for x in evaluations.values()),
            sum(x.n for x in evaluations.values()),
        )
        rate, one_row = sum(wrong.values()) / (weight or 1), weight / (rows or 1)
        found = [
            SegmentMistakes(x, wrong[x.name], wrong[x.name] - rate * evaluations[x.name].weight)
            for x in self.segments
        ]
        # Less than one row's worth is no evidence, and must not hide a segment of many mistakes.
        found.sort(key=lambda x: (x.is_overflow, -x.excess * (x.excess >= one_row), -x.mistakes))
        in_view = [
            x._replace(line=self._line(x.line.name, evaluations[x.line.name], bounded=True))
            for x in found[:LISTED_SEGMENTS]
        ]
        return in_view + found[LISTED_SEGMENTS:]


def _mistakes(evaluation: Evaluation) -> float:
    return (
        round(evaluation.weight * (1 - evaluation.value("accuracy")), 6) if evaluation.weight else 0
    )


def spelt_as_in(state: State, label: Label | None) -> Label | None:
    """Among words, an integer is text, such as "1" or "true"."""
    if label is None or (number := integer(str(label))) is None:
        return label
    classes = state.classes()
    usual = str(label) if any(isinstance(x, str) for x in classes) else number
    return next((x for x in classes if integer(str(x)) == number), usual)
