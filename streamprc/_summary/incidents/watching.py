"""A history as the series that are watched, and their falls as incidents."""

import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar

import numpy as np

from streamprc._counts.explaining import named_parts
from streamprc._counts.keys import OVERFLOW, Key, key_order
from streamprc._counts.outcomes import Outcome
from streamprc._counts.state import State
from streamprc._input.calendar import zone
from streamprc._input.labels import Label
from streamprc._kernel.entries import Entries, concatenate
from streamprc._scores.findings import Explanation, Incident, incident_text
from streamprc._scores.incidents.falls import find_falls
from streamprc._scores.incidents.telling import bare_incident
from streamprc._scores.incidents.volume import DrySpell
from streamprc._scores.incidents.watched import Fall, Watched
from streamprc._scores.mistakes import score_of
from streamprc._scores.phrases import subject_text
from streamprc._spec import Spec
from streamprc._summary.by_class import MIX_MOVED
from streamprc._summary.incidents.during import MOST_CLASSES, During, ranked_truths
from streamprc._summary.incidents.grid import StepGrid
from streamprc._summary.incidents.incident import Course, Kind, Reported
from streamprc._summary.incidents.untangling import (
    Where,
    suspects,
    tell_more,
    watched_apart,
    without_others,
)
from streamprc._summary.snapshot import OLDER_KEYS

MOST_CELLS = 4_000_000  # series by steps; past it, the smallest are watched only in the total
MOST_EXPLAINED = 50  # incidents, the newest first
STEPS_APART = 3  # Incidents that start no further apart may have one cause.
_STEPS_AROUND = 48
_MOST_KEYS_SEARCHED = 2_000  # for a falling slice, while the total shows no fall
_MOST_UNTANGLED = 3  # falls of one score, the newest

T = TypeVar("T")


class Family(NamedTuple):
    """A score in the total and in each segment; or accuracy, and recall `by_class`."""

    score: str
    watched: Watched
    by_class: bool = False
    slices: Sequence[Where] = ()  # if these are watched in place of segments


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
    side = Outcome.of(history, score, positive).by_step(series, history.labels, grid.panes(history))
    return Family(score, Watched(*side[:2], keys, side.weights, both_ways=score == "flag_rate"))


def of_classes(history: State, grid: StepGrid) -> Family:
    entries = concatenate(list(history.parts.values()))
    classes, truths = ranked_truths(history, entries)
    ranks = {label: rank for rank, label in enumerate(classes)}
    order = truths.argsort(kind="stable")
    ends = truths[order].searchsorted(np.arange(len(classes) + 1))
    watched = _largest(classes, np.bincount(truths, entries.counts()).tolist(), grid)
    series = [entries, *(entries.take(order[ends[ranks[x]] : ends[ranks[x] + 1]]) for x in watched)]
    side = Outcome("accuracy", None).by_step(series, history.labels, grid.panes(history))
    return Family("accuracy", Watched(*side[:2], watched, side.weights), by_class=True)


def _largest(keys: list[T], rows: Sequence[float], grid: StepGrid) -> list[T]:
    kept = np.argsort(rows, kind="stable")[::-1][: MOST_CELLS // max(len(grid), 1)]
    return [keys[index] for index in sorted(kept)]


class Teller(NamedTuple):
    """`history` has the finest keys, by which falls are explained."""

    spec: Spec
    grid: StepGrid
    names: Sequence[str] | None = None  # of the segments' keys
    history: State | None = None
    positive: Label | None = None

    def incidents(self, kind: Kind, families: list[Family], budget: float) -> list[Reported]:
        families, falls = self._untangled(families, budget)
        by_class, told = any(x.by_class for x in families), []
        for index, fall in enumerate(falls):
            is_explained = len(falls) - index <= MOST_EXPLAINED
            incident = self._incident(kind, fall, families, falls if is_explained else None)
            is_of_accuracy = by_class and incident.facts.label is None
            incident = self._by_class(incident) if is_of_accuracy else incident
            told.append(_Told(fall, incident, is_of_accuracy))
        return [x.incident for x in told if not any(x.echoes(other) for other in told)]

    def _incident(
        self, kind: Kind, fall: Fall, families: list[Family], falls: list[Fall] | None
    ) -> Reported:
        """Without the other `falls`, it is not explained."""
        family = families[fall.watched]
        facts, during = self._facts(fall, family), None
        course = self._course(fall, families, facts, kind)
        if falls and (during := self._during(fall, falls, family, facts)):
            beside = [x for x in falls if x.watched == fall.watched and x.overlaps(fall)]
            places = [self._facts(x, family).where for x in beside if x.series != fall.series]
            why = _explanation(during, facts)
            facts = replace(facts, explanation=why and without_others(why, facts.where, places))
            if family.slices:  # Some of its rows were not watched.
                before, now = during.change_in(facts.where)
                facts = replace(facts, before=before, during=now)
                course = course._replace(values=during.values_in(facts.where, course.steps))
        text = self._text(facts, kind)
        others = {families[other].score for other, _ in fall.also} - {facts.score, "accuracy"}
        if kind == "score" and facts.label is None:
            text += "".join(f" {subject_text(x, None)} fell too." for x in sorted(others))
        elif family.by_class:
            own = (x for index, x in fall.also if index == fall.watched and x)
            text += _fell_too([family.watched.keys[x - 1] for x in own])
        return Reported(kind, text, facts, course=course, during=during)

    def _untangled(self, families: list[Family], budget: float) -> tuple[list[Family], list[Fall]]:
        """The falls, and the families in which they were found."""

        def falls_in(families: list[Family]) -> list[Fall]:
            watched = [family.watched for family in families]
            return find_falls(watched, self.grid.clock, unfinished=True, budget=budget)

        falls = falls_in(families)
        if self.names or not (self.history and self.history.settings.segmented):
            return families, falls
        for index, family in enumerate(families):
            own = [x for x in falls if x.watched == index]
            if in_slices := self._in_slices(family, own[-_MOST_UNTANGLED:], falls):
                finer = [in_slices if x is family else x for x in families]
                found = falls_in(finer)
                if tell_more([x for x in found if x.watched == index], own):
                    families, falls = finer, found
        return families, falls

    def _in_slices(self, family: Family, own: list[Fall], falls: list[Fall]) -> Family | None:
        """None unless some slices may be behind its own falls, or be falling unseen."""
        history, steps = self.history, np.flatnonzero(family.watched.rows[0])
        if history is None or family.by_class:
            return None
        found = (self._during(x, falls, family, self._facts(x, family)) for x in own)
        rows, half = [x for x in found if x], len(steps) // 2
        if not own and len(history.parts) <= _MOST_KEYS_SEARCHED:
            outcome = Outcome.of(history, family.score, self.positive)
            rows = [During(history, self.grid, outcome, steps[half:], steps[:half], None)]
        if not (slices := suspects(rows)):
            return None
        return Family(family.score, watched_apart(rows[0], family.watched, slices), slices=slices)

    def _by_class(self, incident: Reported) -> Reported:
        """A fall of accuracy that lies in one class, or in a few, is told as a fall of recall."""
        during, course = incident.during, incident.course
        if not (during and course):
            return incident
        if not (classes := during.classes_behind(incident.where)):
            is_mix = not incident.where and during.is_of_the_class_mix()
            return replace(incident, text=incident.text + MIX_MOVED * is_mix)
        label, *others = classes
        during, where = replace(during, outcome=Outcome("recall", label)), incident.facts.where
        before, now = during.change_in(where)
        facts = replace(
            incident.facts, score="recall", label=label, before=before, during=now, latest=None
        )
        facts = replace(facts, explanation=_explanation(during, facts))
        text = self._text(facts, incident.kind) + _fell_too(others)
        values = during.values_in(where, course.steps)
        course = course._replace(title=subject_text("recall", label), values=values)
        return replace(incident, text=text, facts=facts, course=course, during=during)

    def _facts(self, fall: Fall, family: Family) -> Incident:
        starts, score = self.grid.starts, family.score
        key: Hashable = family.watched.keys[fall.series - 1] if fall.series else None
        label, where = None, {}
        if family.by_class and fall.series:
            score, label, key = "recall", key, None
        elif family.slices and fall.series:
            key, where = None, dict(family.slices[fall.series - 1])
        elif fall.series:
            names, (parts,) = named_parts(self.names, [key])  # type: ignore[list-item]
            where = dict(zip(names, parts, strict=True))
        return replace(bare_incident(fall, score, starts), key=key, where=where, label=label)

    def _during(
        self, fall: Fall, falls: list[Fall], family: Family, facts: Incident
    ) -> During | None:
        if (history := self.history) is None:
            return None
        if history.settings.segmented:
            parts = {k: e for k, e in history.parts.items() if _is_a_segment(k) or k is OVERFLOW}
            history = history._replace(parts=parts)
        steps = fall.own_steps(falls, len(self.grid))
        steps = steps[family.watched.rows[0, steps] > 0]
        positive = self.positive if facts.label is None else facts.label
        outcome = Outcome.of(history, facts.score, positive)
        during = During(history, self.grid, outcome, steps, fall.earlier_steps, self.names)
        return during.before_arrivals() if history.parts else None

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


class _Told(NamedTuple):
    fall: Fall
    incident: Reported
    is_of_accuracy: bool  # as it was watched, among many classes

    def echoes(self, other: "_Told") -> bool:
        """A class that fails in a segment lowers that segment's accuracy, and the other way round.

        The class is kept if the fall lies in it, and otherwise the accuracy is.
        """
        mine, theirs = self.incident, other.incident
        if self.is_of_accuracy == other.is_of_accuracy or (mine.is_open and not theirs.is_open):
            return False
        has_begun = other.fall.start <= self.fall.seen + STEPS_APART
        if not has_begun or (other.fall.end or np.inf) <= self.fall.start:
            return False
        if self.is_of_accuracy:
            is_apart = any(mine.where.get(name, x) != x for name, x in theirs.where.items())
            return mine.facts.label == theirs.facts.label and not is_apart
        is_together = self.fall.start <= other.fall.seen + STEPS_APART
        is_in_it = bool(mine.where.items() & theirs.where.items())
        return theirs.facts.label is None and is_together and is_in_it


def _fell_too(classes: Sequence[Hashable]) -> str:
    if len(classes) >= MOST_CLASSES:
        return f" Recall of {len(classes):,} other classes fell too."
    return "".join(f" {subject_text('recall', x)} fell too." for x in classes)


def _explanation(rows: During, facts: Incident) -> Explanation | None:
    return (why := rows.explanation()) and replace(why, label=facts.label)


def steps_around(fall: Fall | DrySpell, grid: StepGrid) -> range:
    end = fall.end or len(grid)
    margin = max(_STEPS_AROUND, end - fall.start)
    return range(max(fall.start - margin, 0), min(end + margin // 2, len(grid)))


def wall_time() -> datetime:
    return datetime.fromtimestamp(time.time(), UTC)
