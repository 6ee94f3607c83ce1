"""Incidents and explanations, as plain values, and every sentence about them."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime, tzinfo
from enum import Enum
from typing import Any

from streamprc._names import public
from streamprc._scores.phrases import (
    amount,
    change_text,
    figures,
    percent,
    subject_text,
    when_text,
    where_text,
)

_COUNTED = {"recall": "positives", "precision": "flagged rows", "f1": "positive or flagged rows"}
_MOST_NAMED = 3


class _Finding:
    def to_dict(self) -> dict[str, Any]:
        """The fields and the `text`, ready for JSON. An undefined score is None."""
        own: Any = self
        return {f.name: _plain(getattr(self, f.name)) for f in fields(own)} | {"text": str(self)}


@public
@dataclass(frozen=True)
class Slice(_Finding):
    """The rows whose keys have the parts in `where`. An empty `where` is everywhere.

    `before` and `after` are its score; `before` is NaN if it is new. The shares are of the rows
    that the score counts, such as the positives for recall. `effect` is what it did to the total.
    """

    where: dict[str, Any]
    before: float
    after: float
    share_before: float
    share_after: float
    effect: float

    def __str__(self) -> str:
        return slice_text(self)


@public
@dataclass(frozen=True)
class Explanation(_Finding):
    """How a score changed: by `mix` because the traffic did, and by `within` because the model did.

    `slices` are where the model got worse, the most certain first, and `shifts` the traffic that
    grew or shrank. `worse` says whether the total fell by more than chance, for either reason,
    and `better` whether it so rose. `label` is the class, if one was asked for. `prevalence` is
    the share of positives before and after, if a change in it is part of `mix`.
    """

    score: str
    before: float
    after: float
    mix: float
    within: float
    slices: list[Slice]
    shifts: list[Slice]
    worse: bool
    better: bool
    label: Any = None
    prevalence: tuple[float, float] | None = None

    def __str__(self) -> str:
        return explanation_text(self)


@public
@dataclass(frozen=True)
class Incident(_Finding):
    """A time in which a score was clearly worse than before. `end` is None while it lasts.

    `start` and `end` are as the starts of a series' steps. `key` is None for the total, and
    `where` has a segment's key by name. An incident of the total, or of several segments, has an
    `explanation` against the time before it. `label` is the class, if one was asked for.
    If it is `gradual`, it went on getting worse, and `during` is of the last sixth of its steps.
    If it has come part of the way back, `latest` is the score of those steps.
    """

    score: str
    key: Any
    start: datetime | int
    end: datetime | int | None
    before: float
    during: float
    where: dict[str, Any] = field(default_factory=dict, hash=False)
    explanation: Explanation | None = field(default=None, hash=False, repr=False)
    label: Any = None
    gradual: bool = False
    latest: float | None = None

    def __str__(self) -> str:
        return incident_text(self)


def _plain(value: Hashable | list[Any] | dict[str, Any]) -> Any:
    if isinstance(value, _Finding):
        return value.to_dict()
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, Enum):
        return str(value)
    return None if isinstance(value, float) and math.isnan(value) else value


def incident_text(
    incident: Incident,
    *,
    tz: tzinfo | None = None,
    now: datetime | None = None,
    estimated: bool = False,
) -> str:
    """Times within a week of `now` are given by their weekday alone."""
    subject = subject_text(incident.score, incident.label, estimated=estimated)
    when, why = when_text(incident.start, tz, now), incident.explanation
    lead, slowly = leading_slice(incident), " by degrees" * incident.gradual
    if lead and math.isnan(lead.before):  # What came by degrees is its share of the rows.
        when = f"starting {when}" if slowly else when
    elif slowly:
        when, slowly = f"by degrees, starting {when}", ""
    if lead is None:
        place = f", in {where_text(incident.where)}" if incident.where else ""
        told = [f"{subject} {change_text(incident.before, incident.during)} {when}{place}."]
        if why and not incident.where and (_moves(why) or (why.slices[:1] and why.slices[0].where)):
            told += _reasons(why)
        elif why and incident.where:
            told += _further([each for each in why.slices if not each.where], why.score)
    else:
        assert why is not None
        place = where_text(lead.where) + ", which is new" * math.isnan(lead.before)
        told = [f"{subject} {change_text(lead.before, lead.after)} {when}, in {place}."]
        told += _further(why.slices[1:], why.score)
        told.append(f"Overall it {change_text(why.before, why.after)}{slowly}.")
        if why.prevalence and (moves := _moves(why)):
            told.append(f"The traffic changed too: {'; '.join(moves)}.")
    if incident.latest is not None:
        place = f" in {where_text(incident.where)}" if incident.where else " overall" * bool(lead)
        told.append(f"Lately it is {figures(incident.during, incident.latest)[1]}{place}.")
    if incident.end is not None:
        told.append(f"It was back {when_text(incident.end, tz, now, since=incident.start)}.")
    return " ".join(told)


def leading_slice(incident: Incident) -> Slice | None:
    """The slice that says better than the incident's own key where it lies."""
    why = incident.explanation
    if not why or not why.slices or not why.slices[0].where:
        return None
    lead = why.slices[0]
    if incident.where:
        return lead if lead.where.items() <= incident.where.items() else None
    return None if _moves(why) and abs(why.mix) > abs(why.within) else lead


def explanation_text(why: Explanation) -> str:
    subject = subject_text(why.score, why.label)
    if math.isnan(why.before) or math.isnan(why.after):
        side = "the rows to explain" if math.isnan(why.after) else "the earlier rows"
        counted = _COUNTED.get(why.score)
        lack = f"{side} hold no {counted}" if counted else f"{side} are none"
        return f"{subject} cannot be compared: {lack}."
    change = change_text(why.before, why.after)
    if why.after != why.before and not (why.worse or why.better or why.shifts or why.slices):
        first, second = figures(why.before, why.after)
        change = f"went from {first} to {second}, which may be chance"
    return " ".join([f"{subject} {change}.", *_reasons(why)])


def _reasons(why: Explanation) -> list[str]:
    told = []
    if why.slices:
        lead, verb = why.slices[0], "changed" if why.score == "flag_rate" else "got worse"
        place = _slice_change(lead) if lead.where else "everywhere"
        if lead.where or lead.share_after < 1 or why.shifts or why.score != "flag_rate":
            told += [f"The model {verb} {place}.", *_further(why.slices[1:], why.score)]
    if moves := _moves(why):
        opening = "The traffic changed"
        if why.slices:
            opening += " too"
        # Beside rarer positives, even a far lower recall is only a small part of the change.
        elif abs(why.mix) > 2 * abs(why.within) and not why.prevalence:
            opening += ", not the model"
        told.append(f"{opening}: {'; '.join(moves)}.")
    return told


def _moves(why: Explanation) -> list[str]:
    """How the traffic changed."""
    counted = _COUNTED.get(why.score, "rows")
    moves = [
        f"{where_text(x.where)} went from {percent(x.share_before)} to "
        f"{percent(x.share_after)}" + f" of the {counted}" * (x is why.shifts[0])
        for x in why.shifts
    ]
    if why.prevalence and abs(why.mix) > 0.2 * abs(why.after - why.before):
        first, second = map(percent, why.prevalence)
        moves.append(f"the positives went from {first} to {second} of the rows")
    return moves


def _further(slices: Sequence[Slice], score: str) -> list[str]:
    if not slices:
        return []
    named = [_slice_change(each) for each in slices[: _MOST_NAMED - 1]]
    if more := len(slices) - len(named):
        named.append(f"in {more} more slice{'s' * (more > 1)}")
    return [f"It also {'changed' if score == 'flag_rate' else 'got worse'} {'; '.join(named)}."]


def _slice_change(part: Slice) -> str:
    if not part.where:
        return "everywhere else"
    first, second = figures(part.before, part.after)
    change = (
        f"which is new, at {second}" if math.isnan(part.before) else f"from {first} to {second}"
    )
    return f"in {where_text(part.where)}, {change}"


def slice_text(part: Slice) -> str:
    place = f"In {where_text(part.where)}" if part.where else "Everywhere"
    text = f"{place}, the score {change_text(part.before, part.after)}."
    shares = f"Its share went from {percent(part.share_before)} to {percent(part.share_after)}."
    return f"{text} {shares}" if part.where else text


def dry_text(
    subject: str,
    start: datetime | int,
    end: datetime | int | None,
    before: float,
    during: float,
    *,
    tz: tzinfo | None = None,
    now: datetime | None = None,
) -> str:
    """`subject` is plural, such as "Labels". The figures are rows in a step."""
    when, usual = when_text(start, tz, now), amount(before)
    text = f"{subject} stopped {when}, after about {usual} a step."
    if during:
        text = f"{subject} fell from about {usual} a step to {amount(during)} {when}."
    return text if end is None else f"{text} They were back {when_text(end, tz, now, since=start)}."


def quiet_text(score: str, seen: tuple[float, float, str] | None) -> str:
    """With no incident. `seen` is the score, the least fall that would show, and how soon."""
    subject = subject_text(score, None)
    if seen is None:
        return f"There is too little history to tell whether {_lowered(subject)} fell."
    first, second = figures(seen[0], seen[1])
    return (
        f"{subject} shows no clear fall. One from {first} to {second} would have been seen "
        f"within {seen[2]}."
    )


def sign_text(score: str, before: float, now: float, span: str, *, is_sudden: bool) -> str:
    """With no incident, but with a last `span` that is clearly worse."""
    subject, (first, second) = subject_text(score, None), figures(before, now)
    span = span.removeprefix("1 ")
    if is_sudden:
        return (
            f"{subject} is {second} in the last {span}, against {first} before. It is too soon to "
            "tell that from a burst."
        )
    return (
        f"{subject} was {first} at first, and is {second} in the last {span}. That may be a slide, "
        "or only the way that it wanders."
    )


def _lowered(subject: str) -> str:
    return subject if subject.startswith("F1") else subject[0].lower() + subject[1:]
