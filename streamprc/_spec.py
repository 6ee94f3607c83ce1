"""What a command was asked to count and to conclude."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from streamprc._input.calendar import calendar_unit
from streamprc._input.durations import duration, duration_text
from streamprc._kernel.entries import FOREVER, NEVER
from streamprc._logs.layout import UTF8, Layout
from streamprc._logs.values.times import one_time
from streamprc._windows.extent import Extent

Length = int | str  # a number of rows, or a duration

# These change what is shown, and not what is counted, so a saved state does not hold them.
_NOT_COUNTING = (
    "logs",
    "labels",
    "average",
    "reference",
    "baseline",
    "fail_if_worse",
    "floors",
    "notifies",
)


class Floor(NamedTuple):
    score: str
    value: float


@dataclass(frozen=True)
class Spec:
    """It has been checked. Each field has the name and the meaning of a flag."""

    logs: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    truth: str | None = None
    pred: str | None = None
    score: str | None = None
    probs: tuple[str, ...] = ()
    threshold: float | None = None
    against: str | None = None
    weight: str | None = None
    time: str | None = None
    by: tuple[str, ...] = ()
    explain: tuple[str, ...] = ()
    bins: tuple[tuple[str, tuple[float, ...]], ...] = ()  # each column, and where it is cut

    encoding: str = UTF8
    na: tuple[str, ...] | None = None
    decimal: str | None = None
    time_format: str | None = None
    no_header: bool = False
    multilabel: bool = False
    label_separator: str | None = None

    id: tuple[str, ...] = ()
    label_id: tuple[str, ...] = ()
    label_time: str | None = None
    in_order: bool = False
    wait: str | None = None
    default: str | None = None
    sampled: bool = False

    pos_label: str | None = None
    ignore: tuple[str, ...] = ()
    tz: str | None = None
    since: str | None = None
    until: str | None = None
    window: Length | None = None
    step: str | None = None
    every: Length | None = None  # It may also be a unit of the calendar.

    average: str | None = None
    reference: str | None = None
    baseline: str | None = None
    fail_if_worse: tuple[str, ...] = ()
    floors: tuple[Floor, ...] = ()
    notifies: bool = False  # whether a webhook is told of incidents

    @cached_property
    def wait_micros(self) -> int:
        return duration(self.wait, "--wait") if self.wait else 0

    @cached_property
    def period(self) -> tuple[int, int]:
        """The instants of `since` and `until`, which are spelt as a log's times are."""
        since = one_time(self.since, "--since", self._spelling) if self.since else NEVER
        until = one_time(self.until, "--until", self._spelling) if self.until else FOREVER
        return since, until

    @property
    def estimates(self) -> bool:
        return bool(self.reference or self.sampled or ((self.score or self.probs) and self.wait))

    @property
    def threshold_in_use(self) -> float:
        """The score from which a row is flagged. A model without scores has its 0 or 1 for one."""
        return 0.5 if self.threshold is None else self.threshold

    @property
    def factors(self) -> tuple[str, ...]:
        """The columns by which a change is explained."""
        return *self.by, *self.explain

    @cached_property
    def layout(self) -> Layout:
        """What to read from the log."""
        may_lack_truth = self.reference and not (self.sampled or self.labels)
        return replace(
            self._spelling,
            truth=None if self.labels else self.truth,
            pred=self.pred,
            score=self.score,
            against=self.against,
            weight=self.weight,
            time=self.time,
            id=self.id,
            by=self.by,
            factors=self.explain,
            bins=dict(self.bins),
            optional=frozenset([self.truth] if may_lack_truth and self.truth else []),
        )

    @cached_property
    def labels_layout(self) -> Layout:
        """What to read from the labels."""
        id_, time = self.label_id or self.id, self.label_time
        return replace(self._spelling, truth=self.truth, id=id_, time=time, is_of_labels=True)

    @cached_property
    def _spelling(self) -> Layout:
        return Layout(
            probs=self.probs,
            threshold=self.threshold,
            pos_label=self.pos_label,
            tz=self.tz,
            time_format=self.time_format,
            encoding=self.encoding,
            na=None if self.na is None else tuple(filter(None, self.na)),
            decimal=self.decimal,
            ignore=self.ignore,
            no_header=self.no_header,
            in_order=self.in_order,
            multilabel=self.multilabel,
            label_separator=self.label_separator,
        )

    def record(self) -> dict[str, Any]:
        """What decides the counts, as JSON. Each value has one spelling, and is None if unset."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values |= Extent.parse(self.window, self.step).arguments()
        for name in "wait", "every":
            if isinstance(values[name], str) and not calendar_unit(values[name]):
                values[name] = duration_text(duration(values[name], name))
        return {name: _as_json(x) for name, x in values.items() if name not in _NOT_COUNTING}

    @classmethod
    def of_record(cls, record: dict[str, Any]) -> Self:
        given: dict[str, Any] = {name: _as_tuples(x) for name, x in record.items() if x is not None}
        return cls(**given)


def _as_json(value: object) -> object:
    if isinstance(value, tuple):
        return list(map(_as_json, value)) or None
    return None if value is False else value


def _as_tuples(value: object) -> object:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_flags(name: str, value: Any) -> str:
    """A value of a record, as it would be typed."""
    values = value if isinstance(value, list) else [value]
    if name == "bins":
        values = [f"{column}={','.join(f'{x:g}' for x in edges)}" for column, edges in values]
    return flag_of(name) if value is True else " ".join(f"{flag_of(name)} {x}" for x in values)
