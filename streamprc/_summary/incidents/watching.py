"""A history as the series that are watched, and their falls as incidents."""

import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar

import numpy as np

from streamprc._counts.codecs.pairs import unpair
from streamprc._counts.codecs.set_cells import unhead
from streamprc._counts.explaining import explain_states, named_parts
from streamprc._counts.keys import OVERFLOW, Key, key_order
from streamprc._counts.outcomes import Outcome
from streamprc._counts.state import State
from streamprc._input.calendar import zone
from streamprc._input.labels import Label
from streamprc._kernel.entries import Entries, concatenate
from streamprc._scores.deviance import Flags
from streamprc._scores.findings import Explanation, Incident, incident_text
from streamprc._scores.incidents.falls import Fall, Watched, find_falls
from streamprc._scores.incidents.volume import DrySpell
from streamprc._scores.mistakes import score_of
from streamprc._scores.phrases import subject_text
from streamprc._spec import Spec
from streamprc._summary.incidents.during import During
from streamprc._summary.incidents.grid import StepGrid
from streamprc._summary.incidents.incident import Course, Kind, Reported
from streamprc._summary.snapshot import OLDER_KEYS

MOST_CELLS = 4_000_000  # series by steps; past it, the smallest are watched only in the total
MOST_EXPLAINED = 50  # incidents, the newest first
STEPS_APART = 3  # Incidents that start no further apart may have one cause.
_STEPS_AROUND = 48

T = TypeVar("T")


class Family(NamedTuple):
    """A score in the total and in each segment; or accuracy, and recall `by_class`."""

    score: str
    watched: Watched
    by_class: bool = False


def by_segment(history: State, names: Sequence[str]) -> State:
    """With only the first parts of its keys: those of --by, without those of --explain."""
    if len(history.settings.names or names) == len(names):
        return history
    pieces: defaultdict[Key, list[Entries]] = defaultdict(list)
    for key, entries in history.parts.items():
        parts = key[: len(names)] if isinstance(key, tuple) else (key,) * len(names)
        own = OVERFLOW if key is OVERFLOW else parts[0] if len(names) == 1 else parts
        pieces[own if names else None].append(entries)  # type: ignore[index]
    settings = history.settings
    settings = replace(settings, names=tuple(names)) if names else settings.without_segments()
    return history._replace(settings=settings, parts={k: concatenate(x) for k, x in pieces.items()})


def _is_a_segment(key: Key) -> bool:
    return key is not OVERFLOW and (key[0] if isinstance(key, tuple) else key) != OLDER_KEYS


def of_segments(history: State, grid: StepGrid, score: str, positive: Label | None) -> Family:
    parts = history.parts if history.settings.segmented else {}
    keys = sorted(filter(_is_a_segment, parts), key=key_order)
    keys = _largest(keys, [int(parts[key].counts().sum()) for key in keys], grid)
    series = [concatenate(list(history.parts.values())), *(parts[key] for key in keys)]
    side = Outcome(score, positive).by_step(series, history.labels, grid.panes(history))
    return Family(score, Watched(*side[:2], keys, side.weights, both_ways=score == "flag_rate"))


def of_classes(history: State, grid: StepGrid) -> Family:
    entries = concatenate(list(history.parts.values()))
    classes = sorted(history.classes())
    ranks = {label: rank for rank, label in enumerate(classes)}
    truths = np.array([ranks.get(x, -1) for x in history.labels])[unpair(entries.cell)[0]]  # type: ignore[arg-type]
    order = truths.argsort(kind="stable")
    ends = truths[order].searchsorted(np.arange(len(classes) + 1))
    watched = _largest(classes, np.bincount(truths, entries.counts()).tolist(), grid)
    series = [entries, *(entries.take(order[ends[ranks[x]] : ends[ranks[x] + 1]]) for x in watched)]
    side = Outcome("accuracy", None).by_step(series, history.labels, grid.panes(history))
    return Family("accuracy", Watched(*side[:2], watched, side.weights), by_class=True)


def of_sets(history: State, grid: StepGrid) -> list[Family]:
    """The micro scores, which count each label of a row."""
    heads = concatenate(list(history.parts.values())).heads()
    steps = grid.panes(history).searchsorted(heads.times(), "right")
    hits, extra, missed = (
        np.bincount(steps, size * heads.counts(), len(grid) + 2)[None, 1:-1].astype(np.float64)
        for size in unhead(heads.cell)
    )
    scores = ("recall", missed), ("precision", extra)
    return [Family(score, Watched(wrong, hits + wrong)) for score, wrong in scores]


def _largest(keys: list[T], rows: Sequence[float], grid: StepGrid) -> list[T]:
    kept = np.argsort(rows, kind="stable")[::-1][: MOST_CELLS // max(len(grid), 1)]
    return [keys[index] for index in sorted(kept)]


def without_steps(family: Family, is_left_out: Flags) -> Family:
    mistakes, rows, keys, weights, both_ways = family.watched
    kept = ~is_left_out
    weights = weights and (weights[0] * kept, weights[1] * kept)
    return family._replace(watched=Watched(mistakes * kept, rows * kept, keys, weights, both_ways))


class Teller(NamedTuple):
    """`history` has the finest keys, by which falls are explained."""

    spec: Spec
    grid: StepGrid
    names: Sequence[str] | None = None  # of the segments' keys
    history: State | None = None
    positive: Label | None = None

    def incidents(self, kind: Kind, families: list[Family], budget: float) -> list[Reported]:
        watched, clock = [family.watched for family in families], self.grid.clock
        falls = find_falls(watched, clock, unfinished=True, budget=budget)
        told: list[tuple[Fall, Reported]] = []
        for index, fall in enumerate(falls):
            family, is_explained = families[fall.watched], len(falls) - index <= MOST_EXPLAINED
            facts, during = self._facts(fall, family), None
            if is_explained and (during := self._during(fall, family, facts)):
                facts = replace(facts, explanation=_explanation(during, facts))
            text = self._text(facts, kind)
            others = {families[other].score for other, _ in fall.also} - {facts.score, "accuracy"}
            if kind == "score" and facts.label is None:
                text += "".join(f" {subject_text(x, None)} fell too." for x in sorted(others))
            course = self._course(fall, families, facts, kind)
            told.append((fall, Reported(kind, text, facts, course=course, during=during)))
        return _without_echoes(told) if any(x.by_class for x in families) else [x for _, x in told]

    def _facts(self, fall: Fall, family: Family) -> Incident:
        starts, score = self.grid.starts, family.score
        key: Hashable = family.watched.keys[fall.series - 1] if fall.series else None
        label, where = None, {}
        if family.by_class and fall.series:
            score, label, key = "recall", key, None
        elif fall.series:
            names, (parts,) = named_parts(self.names, [key])  # type: ignore[list-item]
            where = dict(zip(names, parts, strict=True))
        end = None if fall.end is None else starts[fall.end]
        before, during = score_of(score, fall.before), score_of(score, fall.during)
        return Incident(score, key, starts[fall.start], end, before, during, where, None, label)

    def _during(self, fall: Fall, family: Family, facts: Incident) -> During | None:
        if (history := self.history) is None:
            return None
        if history.settings.segmented:
            parts = {k: e for k, e in history.parts.items() if _is_a_segment(k) or k is OVERFLOW}
            history = history._replace(parts=parts)
        steps = np.arange(fall.start, fall.end or len(self.grid))
        steps = steps[family.watched.rows[0, steps] > 0]
        outcome = Outcome(facts.score, self.positive if facts.label is None else facts.label)
        during = During(history, self.grid, outcome, steps, fall.baseline, self.names)
        return during if history.parts else None

    def _text(self, facts: Incident, kind: Kind) -> str:
        slices = facts.explanation.slices if facts.explanation else []
        if slices and facts.where and facts.where.items() < slices[0].where.items():
            facts = replace(facts, where={})  # The slice says more exactly where.
        tz, estimated = zone(self.spec.tz), kind == "estimate"
        return incident_text(facts, tz=tz, now=wall_time(), estimated=estimated)

    def _course(self, fall: Fall, families: list[Family], facts: Incident, kind: Kind) -> Course:
        watched, steps = families[fall.watched].watched, steps_around(fall, self.grid)
        rates = (watched.share(fall.series, slice(step, step + 1)) for step in steps)
        values = [rate if np.isnan(rate) else score_of(facts.score, rate) for rate in rates]
        title = subject_text(facts.score, facts.label, estimated=kind == "estimate")
        return Course(title, [self.grid.starts[step] for step in steps], values, steps=steps)


def _without_echoes(told: list[tuple[Fall, Reported]]) -> list[Reported]:
    """A class that fails in a segment lowers that segment's accuracy. The first seen is kept."""
    kept: list[tuple[Fall, Reported]] = []
    for fall, new in sorted(told, key=lambda x: (x[0].seen, x[0].watched)):
        if not any(
            abs(first.start - fall.start) <= STEPS_APART
            and (known.is_open or not new.is_open)
            and (_lies_in(known.facts, new.facts) or _lies_in(new.facts, known.facts))
            for first, known in kept
        ):
            kept.append((fall, new))
    return [incident for _, incident in sorted(kept, key=lambda x: x[0].start)]


def _lies_in(of_class: Incident, of_segment: Incident) -> bool:
    slices = of_class.explanation.slices if of_class.explanation else []
    return of_class.label is not None and any(
        part.where.items() & of_segment.where.items() for part in slices
    )


def _explanation(rows: During, facts: Incident) -> Explanation | None:
    during, before = (rows.grid.cut(rows.history, x) for x in (rows.steps, rows.earlier_steps))
    if not (during.parts and before.parts):
        return None
    return replace(explain_states(during, before, *rows.outcome), label=facts.label)


def steps_around(fall: Fall | DrySpell, grid: StepGrid) -> range:
    end = fall.end or len(grid)
    margin = max(_STEPS_AROUND, end - fall.start)
    return range(max(fall.start - margin, 0), min(end + margin // 2, len(grid)))


def wall_time() -> datetime:
    return datetime.fromtimestamp(time.time(), UTC)
