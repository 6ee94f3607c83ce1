"""An incident as the command tells it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from streamprc._scores.findings import Incident
from streamprc._summary.steps import Start

Kind = Literal["score", "floor", "labels", "rows", "estimate", "flag_rate"]
KINDS: Sequence[Kind] = "score", "floor", "labels", "rows", "estimate", "flag_rate"  # gravest first


class Course(NamedTuple):
    """What was watched, in the steps around an incident. NaN is a step without rows."""

    title: str
    starts: Sequence[Start]
    values: Sequence[float]
    is_share: bool = True  # and not a number of rows


@dataclass(frozen=True)
class Reported:
    """`facts` has the score, the segment, the times and the figures. `source` names a feed."""

    kind: Kind
    text: str
    facts: Incident
    source: str | None = None
    course: Course | None = field(default=None, compare=False)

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
        return repr((self.kind, facts.score, facts.key, facts.label, self.source))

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


def order_of(start: Start) -> float:
    return start.timestamp() if isinstance(start, datetime) else start
