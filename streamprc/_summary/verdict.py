"""The answer to "is the model worse?", before any table."""

from collections.abc import Sequence
from typing import NamedTuple

from streamprc._scores.findings import Explanation, Slice
from streamprc._scores.phrases import figures
from streamprc._summary.figures import Figure
from streamprc._summary.incidents.incident import KINDS, Reported, order_of
from streamprc._summary.wording import counted, short_label, told_apart

_LEAST_PART = 0.005


class Change(NamedTuple):
    """A line of an explanation's table."""

    where: str
    cause: str
    slice: Slice


def gravest_first(incidents: Sequence[Reported]) -> list[Reported]:
    """Open ones lead, and of one kind the newest, unless it is small beside another."""

    def group(x: Reported) -> tuple[bool, int]:
        return not x.is_open, KINDS.index(x.kind)

    def size(x: Reported) -> float:
        return abs(x.facts.before - x.facts.during) if x.kind == "score" else 0

    largest = {group(x): size(x) for x in sorted(incidents, key=size)}
    return sorted(
        incidents,
        key=lambda x: (group(x), size(x) < largest[group(x)] / 2, -order_of(x.facts.start)),
    )


def of_incidents(incidents: Sequence[Reported]) -> str:
    lead, *others = gravest_first(incidents)
    if not lead.is_open:
        past = (
            f"Of the {len(incidents):,} in the past, this is the gravest"
            if others
            else "One is over"
        )
        return f"No incident is open. {past}: {lead.text}"
    more = counted(still_open := sum(x.is_open for x in others), "more incident")
    is_or_are = "is" if still_open == 1 else "are"
    return f"{lead.text} It is still going on." + (f" {more} {is_or_are} open." * bool(still_open))


def of_baseline(why: Explanation, baseline: str) -> str:
    text = str(why)
    return f"Against {baseline}, {text if text.startswith('F1') else text[0].lower() + text[1:]}"


def changes_in(why: Explanation, most: int) -> list[Change]:
    """There are none unless they say where. A value of more than `most` characters is cut."""
    parts = [*why.slices, *why.shifts]
    if not any(part.where for part in parts):
        return []
    values = told_apart({value for part in parts for value in part.where.values()}, most)

    def where(part: Slice) -> str:
        named = (f"{short_label(name, most)}={values[x]}" for name, x in part.where.items())
        return ", ".join(named) or "everywhere else"

    cause = "the model changed" if why.score == "flag_rate" else "the model got worse"
    of_model = [Change(where(part), cause, part) for part in why.slices]
    return of_model + [Change(where(part), "the traffic changed", part) for part in why.shifts]


def of_parts(why: Explanation) -> str:
    """How much of a change is the model's doing, if the traffic had a part in it."""
    if not (why.shifts or why.slices or why.prevalence) or not abs(why.mix) >= _LEAST_PART:
        return ""
    return (
        f"Of the overall change of {why.after - why.before:+.3f}, the model accounts for "
        f"{why.within:+.3f} and the mix of the traffic for {why.mix:+.3f}."
    )


def of_scores_alone(shown: Sequence[Figure], *, has_times: bool) -> str:
    """For rows that have no order, and nothing to be compared with."""
    named = [f"{x.title} is {figures(x.value, x.value)[0]}" for x in shown if x.value == x.value]
    scores = " and ".join(named)
    flags = "--baseline" if has_times else "--time or --baseline"
    remedy = f"There is no history to tell whether the model got worse: pass {flags}."
    return f"{scores[0].upper()}{scores[1:]}. {remedy}" if scores else remedy
