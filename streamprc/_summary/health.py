"""Whether a monitor is well just now."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from streamprc._input.times import MICROS
from streamprc._summary.wording import instant_text, span_text


def wall_clock() -> int:
    return round(time.time() * MICROS)


@dataclass
class Progress:
    """Of the log or the labels, since the first start. It is stored by its fields' names."""

    rows: int = 0
    unlabelled_rows: int = 0
    unpredicted_rows: int = 0
    bad_lines: int = 0
    gaps: int = 0
    other_lines: int = 0
    late_rows: int = 0
    began: int = field(default_factory=wall_clock, compare=False)
    read_at: int | None = field(default=None, compare=False)  # when a row was last read
    # The times of the newest row and label. A row without a time has that of its reading.
    newest: int | None = field(default=None, compare=False)
    newest_label: int | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Health:
    progress: Mapping[str, Progress]  # of the "log", and of any "labels"
    problems: Sequence[str] = ()  # why it cannot do its job just now
    warnings: Sequence[str] = ()
    bad_lines: Sequence[str] = ()  # the last few, each with its file, line and reason
    clock_jumps: int = 0
    is_ready: bool = False  # whether it has caught up with its logs
    tz: str | None = None  # in which its times are told

    @property
    def state(self) -> str:
        return "failing" if self.problems else "doubtful" if self.warnings else "well"

    @property
    def phrase(self) -> str:
        return {"well": "is well", "doubtful": "needs a look", "failing": "is failing"}[self.state]

    @property
    def now_text(self) -> str:
        return instant_text(wall_clock(), self.tz)

    @property
    def troubles(self) -> list[str]:
        return [*self.problems, *self.warnings]

    @property
    def last_row(self) -> int | None:
        return self.progress["log"].newest

    @property
    def last_label(self) -> int | None:
        return self.progress.get("labels", self.progress["log"]).newest_label

    def arrivals(self) -> Iterator[tuple[str, str]]:
        for name, when in ("Last row", self.last_row), ("Last label", self.last_label):
            if when is None:
                yield name, "none yet"
            else:
                age = span_text(max(time.time() - when / MICROS, 0))
                yield name, f"{instant_text(when, self.tz)}, {age} ago"
