"""Which accumulators a spec calls for."""

import math
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

import pyarrow as pa
import pyarrow.compute as pc

from streamprc._accumulators.accumulator import Accumulator
from streamprc._accumulators.base import Mergeable
from streamprc._accumulators.comparison import Comparison
from streamprc._accumulators.confusion import Confusion
from streamprc._accumulators.probabilities import Probabilities
from streamprc._accumulators.score_curve import ScoreCurve
from streamprc._accumulators.segmented import Segmented
from streamprc._accumulators.set_confusion import SetConfusion
from streamprc._logs.rows import Rows
from streamprc._logs.values.classes import Classes
from streamprc._logs.values.labels import integer
from streamprc._pipeline.counter import Counter, ProbabilityCounter, Select, same_text
from streamprc._pipeline.history import History
from streamprc._sources.opening import title
from streamprc._spec import Length, Spec
from streamprc._summary.ladder import LADDER, MOST_HOURS
from streamprc._summary.snapshot import OWN_TRUTHS, UNLABELLED, Accumulators, LabelledCounts
from streamprc._summary.steps import StepSize

MAX_SEGMENTS = 10_000
MAX_FACTOR_KEYS = 100_000
MAX_ESTIMATED_SEGMENTS = 200
# What an endless scoreboard keeps. Each step of scores holds a whole histogram.
KEPT_STEPS, KEPT_MONTHS = 1_000, 120
KEPT_STEPS_OF_SCORES, KEPT_PANES_OF_SCORES = 60, 400
_WAITS_IN_A_REFERENCE, _PANES_IN_A_REFERENCE = 12, 24
_TICK = timedelta(microseconds=1)


class Planner:
    """An `endless` scoreboard keeps only what is recent."""

    def __init__(self, spec: Spec, classes: Classes, *, endless: bool) -> None:
        self._classes = classes
        self._spec, self._endless, self._steps = spec, endless, StepSize.of(spec)
        self._tick_of = self._steps.tick_of if self._steps and self._steps.by_row else None
        self._plain: Callable[..., Accumulator] = SetConfusion if spec.multilabel else Confusion
        self._kind: Callable[..., Accumulator] = Comparison if spec.against else self._plain

    def accumulators(self) -> Accumulators[Counter]:
        spec = self._spec
        found = Accumulators(self._labelled(), self._labelled() if spec.wait else None)
        if spec.estimates and not spec.weight:
            found = self._with_estimates(found)
        if self._has_order:
            found = self._with_histories(found)
        return found

    @property
    def _has_order(self) -> bool:
        """Without --time, a monitor gives each row the time of its reading, if that is needed."""
        spec = self._spec
        needs_time = spec.wait or spec.notifies or spec.floors or isinstance(spec.window, str)
        return bool(spec.time or spec.every or needs_time)

    def _labelled(self) -> LabelledCounts[Counter]:
        spec, steps = self._spec, self._steps
        kind = self._kind
        step: str | timedelta | None = spec.step
        if steps and not (steps.by_row or self._endless or spec.window or step):
            step = steps.pane  # The saved counts then answer `series()`.
        template = kind(spec.window, step=step, max_ahead=None)
        # Where segments past the limit are pooled, the order of the rows decides which.
        counts = Counter(_by(template, spec.by, MAX_SEGMENTS), may_group=not self._endless)
        found = LabelledCounts(counts)
        if spec.by and isinstance(spec.window, int):
            # Where times tie or are absent, the segments cannot say which rows are the newest.
            found = replace(found, total=Counter(kind(spec.window)))
        step = spec.step if spec.window else None
        if spec.explain:
            template = self._plain(spec.window, step=step, max_ahead=None)
            by_factor = Counter(_by(template, spec.factors, MAX_FACTOR_KEYS), _keyed_by_factors)
            found = replace(found, by_factor=by_factor)
        if spec.score or spec.probs:
            found = replace(found, curve=Counter(self._curve(step)))
        if (spec.score or spec.probs) and spec.against:
            curve = Counter(self._curve(step), lambda rows: replace(rows, score=rows.against_score))
            found = replace(found, challenger_curve=curve)
        if spec.probs:
            probabilities = Probabilities(spec.window, step=step, max_ahead=None)
            found = replace(found, probabilities=ProbabilityCounter(probabilities, self._classes))
        if steps:
            reach = steps.reach(self._kept_steps) if self._endless else None
            series = self._plain(reach, step=steps.pane, max_ahead=None)
            found = replace(found, series=Counter(series, tick_of=self._tick_of))
        if steps and steps.by_row and steps.rolls:
            last_step = Counter(self._plain(steps.window), lambda rows: replace(rows, time=None))
            found = replace(found, last_step=last_step)
        return found

    def _curve(self, step: str | None) -> ScoreCurve:
        spec = self._spec
        positive, thresholds = spec.pos_label or "1", [spec.threshold_in_use]
        return ScoreCurve(
            spec.window, step=step, pos_label=positive, thresholds=thresholds, max_ahead=None
        )

    @property
    def _kept_steps(self) -> int:
        return KEPT_MONTHS if self._steps and self._steps.unit == "month" else KEPT_STEPS

    def _with_estimates(self, found: Accumulators[Counter]) -> Accumulators[Counter]:
        spec, steps = self._spec, self._steps

        def binary(rows: Rows) -> Rows:
            return as_binary(rows, spec)

        def newest(rows: Rows) -> Rows:
            """Labels that come quickly are rarely a fair sample, so only a true one is kept."""
            return binary(rows if spec.sampled else replace(rows, truth=None))

        step = spec.step if spec.window else None
        scores = Counter(new_curve(spec, spec.window or spec.wait, step), newest)
        found = replace(found, scores=scores)
        if steps:
            reach = steps.reach(KEPT_STEPS_OF_SCORES) if self._endless else None
            series = new_curve(spec, reach, steps.pane, by_segment=False)
            found = replace(found, scores_series=Counter(series, newest, tick_of=self._tick_of))
        elif self._has_order:
            curve = new_curve(spec, None, LADDER[0] * _TICK, by_segment=False)
            kept = KEPT_PANES_OF_SCORES if self._endless else None
            history = History(curve, newest, tick_of=None, coarsens=True, kept_panes=kept)
            found = replace(found, scores_series=history)
        if spec.wait and not spec.reference:
            span = max(spec.wait_micros, scores.core.settings.extent.duration)
            pane = (span * _WAITS_IN_A_REFERENCE // _PANES_IN_A_REFERENCE or 1) * _TICK
            reference = Counter(new_curve(spec, _PANES_IN_A_REFERENCE * pane, pane), binary)
            found = replace(found, reference=reference)
        return found

    def _with_histories(self, found: Accumulators[Counter]) -> Accumulators[Counter]:
        spec = self._spec

        def every_row(rows: Rows) -> Rows:
            if spec.multilabel:
                rows = rows.labelled()
            elif rows.truth.null_count:
                truth = pc.fill_null(rows.truth.cast(pa.string()), UNLABELLED)
                rows = replace(rows, truth=truth.dictionary_encode())
            return _keyed_by_factors(rows)

        def predictions(rows: Rows) -> Rows:
            return _keyed_by_factors(without_truth(rows, spec))

        found = replace(found, history=self._history(self._kind, spec.factors, every_row))
        if spec.wait or spec.multilabel:  # Otherwise the history has every row at once.
            found = replace(found, traffic=self._history(self._plain, spec.factors, predictions))
        if spec.labels or spec.default is not None:
            found = replace(found, feeds=self._history(Confusion, (), self._by_feed))
        return found

    def _history(
        self, kind: Callable[..., Accumulator], names: tuple[str, ...], select: Select
    ) -> History:
        steps = self._steps
        pane = steps.own_pane if steps else LADDER[0]
        kept = math.ceil(steps.reach(self._kept_steps) / (pane * _TICK)) if steps else MOST_HOURS
        return History(
            _by(kind(step=pane * _TICK, max_ahead=None), names, MAX_FACTOR_KEYS),
            select,
            tick_of=self._tick_of,
            coarsens=steps is None,
            kept_panes=kept if self._endless else None,
        )

    def _by_feed(self, rows: Rows) -> Rows:
        """Each row's truth is the name of what gave it a label."""
        codes = rows.feed + 1 if self._spec.labels else rows.truth.is_valid().cast(pa.int8())
        feeds = pa.DictionaryArray.from_arrays(codes, [UNLABELLED, *feed_names(self._spec)])
        predicted = same_text(UNLABELLED, len(rows)) if self._spec.multilabel else rows.pred
        return Rows(rows.lines, feeds, predicted, time=rows.time)


def feed_names(spec: Spec) -> list[str]:
    """Of what gives labels. Files of one name in two folders are told apart by those."""
    names = [title([address]) for address in spec.labels]
    if len(set(names)) < len(names):
        names = [f"{name} (--labels number {n})" for n, name in enumerate(names, 1)]
    return names or [OWN_TRUTHS]


def _by(template: Accumulator, names: tuple[str, ...], most: int) -> Mergeable:
    return Segmented(template, most, names=names) if names else template


def _keyed_by_factors(rows: Rows) -> Rows:
    if rows.factors is None:
        return rows
    keys = [] if rows.keys is None else getattr(rows.keys, "columns", [rows.keys])
    columns = [*keys, *rows.factors.columns]
    if len(columns) == 1:
        return replace(rows, keys=columns[0].combine_chunks())
    return replace(rows, keys=pa.table(columns, names=list(map(str, range(len(columns))))))


def without_truth(rows: Rows, spec: Spec) -> Rows:
    """For an accumulator of which only the predictions are read."""
    truth = same_text("[]" if spec.multilabel else UNLABELLED, len(rows))
    return replace(rows, truth=truth, weight=None)


def new_curve(
    spec: Spec,
    window: Length | timedelta | None,
    step: str | timedelta | None = None,
    *,
    by_segment: bool = True,
) -> Mergeable:
    """For estimates. Its truths are 1, 0 and None."""
    thresholds = [spec.threshold_in_use]
    curve = ScoreCurve(
        window, step=step, digits=3, thresholds=thresholds, unlabelled=True, max_ahead=None
    )
    return _by(curve, spec.by if by_segment else (), MAX_ESTIMATED_SEGMENTS)


def as_binary(rows: Rows, spec: Spec) -> Rows:
    """As such a curve takes them."""
    positive = spec.pos_label or "1"
    number = integer(positive)

    def hits(column: pa.DictionaryArray) -> pa.Array:
        texts = column.dictionary.to_pylist()
        flags = [x == positive or (number is not None and integer(x) == number) for x in texts]
        return pa.array(list(map(int, flags)), pa.int8()).take(column.indices)

    score = hits(rows.pred).cast(pa.float64()).to_numpy(False) if rows.score is None else rows.score
    truth = pa.nulls(len(rows), pa.int8()) if rows.truth is None else hits(rows.truth)
    return replace(rows, truth=truth, score=score, weight=None)
