"""Estimated scores of the newest rows: in all, by segment and over time."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, cast

from streamprc._counts.codecs.scores import ScoreCodec
from streamprc._counts.core import Core
from streamprc._counts.estimating import Estimator, Reference
from streamprc._counts.keys import Key
from streamprc._counts.state import State
from streamprc._counts.transforms import pooled
from streamprc._errors import InputError
from streamprc._input.durations import duration_text
from streamprc._input.labels import Label
from streamprc._kernel.entries import FOREVER, Entries
from streamprc._scores.catalog import MAIN
from streamprc._scores.estimates import Estimate, add_estimates
from streamprc._scores.evaluations.curves import CurveEvaluation
from streamprc._scores.evaluations.evaluation import Evaluation
from streamprc._summary.feeds import Silence
from streamprc._summary.figures import ENOUGH_LABELS, LEVEL, Figure, Line, worst_first
from streamprc._summary.predictions import Predictions
from streamprc._summary.snapshot import ReferenceRows, Snapshot
from streamprc._summary.steps import Start, StepSize
from streamprc._windows.window import summed

_SCORES = *MAIN, "accuracy"


class Estimated(NamedTuple):
    line: Line
    flag_rate: float
    shift: float  # NaN without a reference
    estimate: Estimate | None = None


class _Method(NamedTuple):
    estimator: Estimator
    reference: Reference | None

    def of(self, name: Key | Start, evaluation: Evaluation) -> Estimated:
        bins = cast("CurveEvaluation", evaluation).bins
        shift = self.reference.shift(bins) if self.reference else math.nan
        return _estimated(name, evaluation.n, self.estimator.estimate(bins), shift)


def _estimated(name: Key | Start, rows: int, estimate: Estimate, shift: float) -> Estimated:
    figures = {x: Figure(x, getattr(estimate, x)(), estimate.interval(x, LEVEL)) for x in _SCORES}
    return Estimated(Line(name, rows, figures), estimate.flag_rate(), shift, estimate)


class Estimates:
    """If there can be none, `total` is None and `problem` says why."""

    def __init__(
        self, snapshot: Snapshot, predictions: Predictions, silences: Sequence[Silence]
    ) -> None:
        self._spec, self._states = snapshot.spec, snapshot.states
        self.sampled, self._reference = self._spec.sampled, _reference_of(snapshot, silences)
        self._method: _Method | None = None
        self.problem = _obstacle(snapshot, predictions) or self._reference.problem
        self._pooled = None if self.problem else self._estimate_pooled()

    @property
    def scores(self) -> State:
        assert self._states.scores is not None
        return self._states.scores

    def _estimate_pooled(self) -> Estimated | None:
        evaluation, given = Core.of(pooled(self.scores)).evaluation(), self._reference
        # A sample can stand in for a reference that is too small.
        for reference in [given.total, None] if self.sampled else [given.total]:
            try:
                estimated = (method := self._method_from(reference)).of(None, evaluation)
            except InputError as error:
                self.problem = str(error).replace("The reference", f"The reference, {given.name},")
            else:
                self._method, self.problem = method, None
                return estimated
        return None

    def _method_from(self, rows: State | None) -> _Method:
        codec = cast("ScoreCodec", self.scores.settings.codec)
        reference = None if rows is None else Reference.of(Core.of(rows), codec)
        threshold = self._spec.threshold_in_use
        return _Method(Estimator(codec, threshold, reference, sampled=self.sampled), reference)

    @cached_property
    def total(self) -> Estimated | None:
        """The sum of the segments, since a score may mean more in one than in another."""
        whole, segments = self._pooled, self.segments
        if whole is None or not segments or sum(x.line.n for x in segments) < whole.line.n:
            return whole
        summed = add_estimates(x.estimate for x in segments if x.estimate)
        return _estimated(None, whole.line.n, summed, whole.shift)

    @property
    def span(self) -> str | None:
        """The time that its rows cover, if they are the newest."""
        length = self.scores.settings.extent.duration
        return duration_text(length) if length else None

    @property
    def assumption(self) -> str:
        if self.sampled:
            return "the labels fall at random, given the score"
        return f"a score means what it did in {self._reference.name}"

    @property
    def reference_name(self) -> str:
        return self._reference.name or "the sample"

    @property
    def keys_with_a_reference(self) -> set[Key]:
        known = self._reference.segments
        return {key for key, entries in known.parts.items() if len(entries)} if known else set()

    @cached_property
    def segments(self) -> list[Estimated]:
        """Each is estimated from its own labelled rows. If it has too few, from those of all."""
        if self._method is None or not self.scores.settings.segmented:
            return []
        found = []
        for key, evaluation in Core.of(self.scores).reading().evaluations():
            with suppress(InputError):  # A sample may have missed it.
                found.append((self._own_method(key) or self._method).of(key, evaluation))
        return found

    @property
    def worst_segments(self) -> list[Estimated]:
        return sorted(self.segments, key=lambda x: worst_first(x.line.value("f1"), x.line.n))

    def _own_method(self, key: Key) -> _Method | None:
        if (known := self._reference.segments) and key in known.parts:
            with suppress(InputError):
                return self._method_from(pooled(known._replace(parts={key: known.parts[key]})))
        return None

    def expected_counts(
        self, rows: Entries, labels: Sequence[Label | None]
    ) -> tuple[float, float, float]:
        """The hits, false alarms and misses of some rows. All are 0 if there is no estimate."""
        assert self._method is not None
        evaluation = self.scores.settings.codec.evaluation(summed(rows), labels)
        with suppress(InputError):
            if evaluation.n:
                estimate = self._method.estimator.estimate(cast("CurveEvaluation", evaluation).bins)
                flagged = evaluation.n * estimate.flag_rate()
                hits = flagged and flagged * estimate.precision()
                mistakes = evaluation.n * (1 - estimate.accuracy())
                return hits, flagged - hits, max(mistakes - (flagged - hits), 0)
        return 0, 0, 0

    @cached_property
    def steps(self) -> list[Estimated]:
        size, series = StepSize.of(self._spec), self._states.scores_series
        if self._method is None or size is None or series is None:
            return []
        found = []
        for start, evaluation in size.walk(series):
            try:
                found.append(self._method.of(start, evaluation))
            except InputError:
                unknown = {x: Figure(x, math.nan, None) for x in _SCORES}
                found.append(Estimated(Line(start, evaluation.n, unknown), math.nan, math.nan))
        return found


def _reference_of(snapshot: Snapshot, silences: Sequence[Silence]) -> ReferenceRows:
    """That of --reference, or else the settled rows."""
    spec, states, name = snapshot.spec, snapshot.states, "the settled rows"
    if snapshot.reference or states.reference is None or states.scores is None:
        return snapshot.reference or ReferenceRows("")
    rows = states.reference if spec.sampled else _outside(states.reference, silences)
    is_sparse = snapshot.totals.settled_coverage < ENOUGH_LABELS
    if not spec.sampled and (is_sparse or (silences and not any(map(len, rows.parts.values())))):
        problem = "Too few settled rows got a label to show what a score means."
        if feeds := " and ".join(dict.fromkeys(x.feed for x in silences)):
            problem = f"Labels from {feeds} are missing, so no rows show what a score means."
        return ReferenceRows(name, problem=problem)
    if rows is not states.reference:
        name += " from while labels were coming"
    if spec.sampled and states.scores.settings.extent.duration > spec.wait_micros:
        return ReferenceRows("")  # Their labels are in the sample, and must not count twice.
    return ReferenceRows.of(name, rows)


def _outside(rows: State, silences: Sequence[Silence]) -> State:
    """Rows that took the default while a feed was silent would teach that no score is positive."""
    pane = rows.settings.extent.step
    for silence in silences:
        first, last = silence.start // pane, ((silence.end or FOREVER) - 1) // pane
        kept = {k: e.take((e.times() < first) | (e.times() > last)) for k, e in rows.parts.items()}
        if any(len(kept[key]) < len(entries) for key, entries in rows.parts.items()):
            rows = rows._replace(parts=kept)
    return rows


def _obstacle(snapshot: Snapshot, predictions: Predictions) -> str | None:
    spec, totals, scores = snapshot.spec, snapshot.totals, snapshot.states.scores
    if scores is None:
        return "Weighted rows cannot be estimated. Leave out --weight."
    if spec.threshold is None and not spec.pos_label and predictions.positive is None:
        return "An estimate is of one class against the rest. Pass --pos-label."
    if spec.ignore and (totals.ignored if snapshot.join else spec.reference and not totals.ignored):
        return "Until its label comes, it is not known whether a row is one to --ignore."
    if totals.rows and not any(map(len, scores.parts.values())):
        return "No row with a score has come in the window, or since estimates were asked for."
    return None
