"""An incident as the command tells it."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal, NamedTuple

from streamprc._scores.findings import Incident, leading_slice
from streamprc._scores.phrases import subject_text, where_text
from streamprc._scores.tables import label_text
from streamprc._summary.incidents.during import During, Segments
from streamprc._summary.steps import Start

Kind = Literal["score", "floor", "labels", "rows", "estimate", "flag_rate"]
KINDS: Sequence[Kind] = "score", "floor", "labels", "rows", "estimate", "flag_rate"  # gravest first
STEPS_SHOWN = 96


class Course(NamedTuple):
    """What was watched, in the steps around an incident. NaN is a step without rows."""

    title: str
    starts: Sequence[Start]
    values: Sequence[float]
    is_share: bool = True  # and not a number of rows
    steps: range = range(0)  # as the grid numbers them
    floor: float | None = None

    def thinned(self, most: int) -> "Course":
        """With the means of neighbouring steps, if there are too many to draw."""
        size = -(-len(self.values) // most)
        groups = (self.values[first : first + size] for first in range(0, len(self.values), size))
        defined = ([x for x in group if not math.isnan(x)] for group in groups)
        means = [sum(group) / len(group) if group else math.nan for group in defined]
        return self._replace(starts=self.starts[::size], values=means)


@dataclass(frozen=True)
class Reported:
    """`facts` has the score, the segment, the times and the figures. `source` names a feed."""

    kind: Kind
    text: str
    facts: Incident
    source: str | None = None
    course: Course | None = field(default=None, compare=False)
    during: During | None = field(default=None, compare=False, repr=False)
    depth: int = 0  # how many incidents about the same thing it began in

    @property
    def where(self) -> Mapping[str, Any]:
        """As its text says: a slice may be narrower or wider than the segment that was watched."""
        own, lead = self.facts.where, leading_slice(replace(self.facts, where={}))
        if lead and own.items() <= lead.where.items():
            return lead.where
        return lead.where if (lead := leading_slice(self.facts)) else own

    @property
    def subject_text(self) -> str:
        return subject_text(self.facts.score, self.facts.label, estimated=self.kind == "estimate")

    @property
    def unexplained_text(self) -> str:
        """What can be said if its explanation names no slice."""
        why = self.facts.explanation
        if not why or self.facts.where or any(x.where for x in (*why.slices, *why.shifts)):
            return ""
        if why.prevalence and abs(why.mix) > abs(why.within):
            return ""
        if self.segments and (new := self.segments.new_majority):
            return f"Most of these rows are in {where_text(new)}, which is new."
        if self.segments:
            return "No segment stands out from the others as its cause."
        return "To find where it lies, pass --by or --explain with a column of the log."

    @property
    def title(self) -> str:
        """What happened, without the figures or the time."""
        facts = self.facts
        if self.kind == "labels":
            return f"Labels from {label_text(self.source or '')} are missing"
        if self.kind == "rows":
            return "Predictions " + ("fell off" if facts.during else "stopped")
        verb = "rose" if self.kind == "flag_rate" and facts.during > facts.before else "fell"
        verb = "is under its floor" if self.kind == "floor" else verb
        return f"{self.subject_text} {verb}{_in(self.where)}"

    @property
    def courses(self) -> list[Course]:
        """That of the slice in which it lies, if it has one; then that of what was watched."""
        if (course := self.course) is None or not course.values:
            return []
        watched = course._replace(title=course.title + _in(self.facts.where))
        if not self.during or self.where == self.facts.where:
            return [watched]
        values = self.during.values_in(self.where, course.steps)
        own = course._replace(title=course.title + _in(self.where), values=values)
        overall = course._replace(title=f"{course.title} overall")
        return [own, watched if self.facts.where else overall]

    @property
    def segments(self) -> Segments | None:
        """The segments while it lasted, beside the time before it."""
        return self.during.segments if self.during else None

    @property
    def is_open(self) -> bool:
        return self.facts.end is None

    @property
    def score(self) -> str | None:
        return None if self.kind in ("rows", "labels") else self.facts.score

    @property
    def subject(self) -> str:
        """What it is about. It stays the same while its start is still being dated."""
        facts = self.facts
        key = facts.where or None if facts.key is None else facts.key
        return repr((self.kind, facts.score, key, facts.label, self.source)) + "+" * self.depth

    @property
    def id(self) -> str:
        # A floor is judged on a window, whose start moves on.
        start = "" if self.kind == "floor" else order_of(self.facts.start)
        text = f"{self.subject} {start}".encode(errors="backslashreplace")
        return hashlib.sha256(text).hexdigest()[:12]

    def holds(self, start: Start) -> bool:
        """Whether the step that starts then lies in it."""
        facts, at = self.facts, order_of(start)
        if isinstance(start, datetime) != isinstance(facts.start, datetime):
            return False
        return order_of(facts.start) <= at and (facts.end is None or at < order_of(facts.end))

    def to_dict(self) -> dict[str, Any]:
        own = {"id": self.id, "kind": self.kind, "text": self.text, "source": self.source}
        return self.facts.to_dict() | own | {"score": self.score}


def scale_of(courses: Sequence[Course]) -> tuple[float, float]:
    """Round ends for a chart, close enough that a fall from 0.995 to 0.95 shows."""
    values = [y for x in courses for y in (*x.values, x.floor) if y is not None]
    values = [y for y in values if not math.isnan(y)] or [0]
    low, high = min(values), max(values)
    if not courses[0].is_share or low < high / 2:
        low, high = 0, 1 if courses[0].is_share and high > 0.7 else high
    unit = 10 ** math.floor(math.log10(high - low or high or 1))
    low, high = math.floor(round(low / unit, 6)) * unit, math.ceil(round(high / unit, 6)) * unit
    return (low, high) if low < high else (0, high or 1)


def _in(where: Mapping[str, Any]) -> str:
    return f" in {where_text(where)}" if where else ""


def order_of(start: Start) -> float:
    return start.timestamp() if isinstance(start, datetime) else start
