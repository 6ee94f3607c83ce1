"""One moment of a scoreboard, detached from it. A summary is worked out from this alone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Generic, NamedTuple, TypeVar

from streamprc._counts.state import State
from streamprc._counts.transforms import pooled
from streamprc._input.labels import Label
from streamprc._kernel.entries import FOREVER, NEVER
from streamprc._monitor.join.stats import JoinStats
from streamprc._spec import Spec

T = TypeVar("T")
U = TypeVar("U")

UNLABELLED = "\0any"  # stands for the truth of a row that has none
OLDER_KEYS = "\0older"  # each part of the key that holds the steps too old to be kept by key
OWN_TRUTHS = "the log"  # the name of the feed, if there are no --labels
_SETTLED = "settled "


@dataclass(frozen=True)
class LabelledCounts(Generic[T]):
    """The accumulators of rows that have a truth, or their states."""

    counts: T  # in the window, by segment
    total: T | None = None  # if it is not the sum of the segments
    by_factor: T | None = None  # in the window, by the columns of --by and --explain
    curve: T | None = None
    challenger_curve: T | None = None
    probabilities: T | None = None
    series: T | None = None
    last_step: T | None = None  # of a rolling series of rows, which reaches back in full


@dataclass(frozen=True)
class Accumulators(Generic[T]):
    """All that a scoreboard has, or their states. One that the spec has no use for is None."""

    labelled: LabelledCounts[T]
    settled: LabelledCounts[T] | None = None
    predicted: T | None = None  # every row in the window, unless all have a truth

    # For estimates. Their truths are 1, 0 and None.
    scores: T | None = None
    scores_series: T | None = None
    reference: T | None = None

    # For incidents, step by step.
    history: T | None = None  # the rows whose truth is final
    traffic: T | None = None  # every row, as soon as it is predicted
    feeds: T | None = None  # the rows of the history, by the --labels that gave their truth

    def named(self) -> dict[str, T]:
        """Under the names by which they are stored."""
        settled = _named(self.settled) if self.settled else {}
        return _named(self.labelled) | {_SETTLED + k: x for k, x in settled.items()} | _named(self)

    @staticmethod
    def of_named(named: Mapping[str, U]) -> "Accumulators[U]":
        def chosen(kind: type, prefix: str = "") -> dict[str, U]:
            names = {prefix + _stored_name(field.name): field.name for field in fields(kind)}
            return {names[name]: x for name, x in named.items() if name in names}

        settled = chosen(LabelledCounts, _SETTLED)
        return Accumulators(
            LabelledCounts(**chosen(LabelledCounts)),
            LabelledCounts(**settled) if "counts" in settled else None,
            **chosen(Accumulators),
        )

    def map(self, change: Callable[[T], U]) -> "Accumulators[U]":
        return self.of_named({name: change(x) for name, x in self.named().items()})


def members(group: LabelledCounts[T]) -> list[T]:
    """The counts come first."""
    return list(_named(group).values())


def _named(group: LabelledCounts[T] | Accumulators[T]) -> dict[str, T]:
    values = {_stored_name(field.name): getattr(group, field.name) for field in fields(group)}
    return {k: x for k, x in values.items() if x is not None and not isinstance(x, LabelledCounts)}


def _stored_name(field: str) -> str:
    return field.replace("_", " ")


@dataclass
class Totals:
    """What has become of all rows, whatever the windows hold. It is stored by its fields' names."""

    rows: int = 0
    labelled: int = 0  # with those that are ignored or took the default
    ignored: int = 0
    defaulted: int = 0
    settled: int = 0
    settled_unlabelled: int = 0
    unpredicted: int = 0
    outside: int = 0  # of --since and --until
    first: int = FOREVER  # the times of the rows
    last: int = NEVER
    first_labelled: int = FOREVER  # the times of those that got a label of their own
    last_labelled: int = NEVER
    cutoff: int = NEVER  # Rows up to this time are settled.
    is_migrated: bool = False  # If so, the times and most accumulators lack the earlier rows.

    @property
    def unlabelled(self) -> int:
        return self.rows - self.labelled

    @property
    def settled_coverage(self) -> float:
        """The share of the settled rows that have a truth."""
        return 1 - self.settled_unlabelled / (self.settled or 1)

    def __add__(self, other: "Totals") -> "Totals":
        rules: dict[str, Callable[[list[int]], int]] = {"is_migrated": any}
        rules |= dict.fromkeys(["first", "first_labelled"], min)
        rules |= dict.fromkeys(["last", "last_labelled", "cutoff"], max)
        pairs = {name: [value, getattr(other, name)] for name, value in vars(self).items()}
        return Totals(**{name: rules.get(name, sum)(x) for name, x in pairs.items()})  # type: ignore[arg-type]


class ReferenceRows(NamedTuple):
    """Scores whose truths are 0 and 1, to estimate from; or the `problem` with them."""

    name: str
    total: State | None = None
    segments: State | None = None
    problem: str | None = None

    @classmethod
    def of(cls, name: str, state: State) -> "ReferenceRows":
        return cls(name, pooled(state), state if state.settings.segmented else None)


@dataclass(frozen=True)
class Snapshot:
    """Its labels and keys have their types, as they are shown and saved."""

    spec: Spec
    states: Accumulators[State]
    totals: Totals
    classes: Sequence[Label]  # Those outside the window, too, decide whether the data is binary.
    title: str = ""
    join: JoinStats | None = None
    feeds: Sequence[str] = ()  # the names of what gives labels
    notes: Sequence[str] = ()  # on how the rows were read
    pooled_as_negative: Sequence[Label] = ()
    has_only_settled: bool = False  # as in a saved report, whose labelled rows are the settled ones
    reference: ReferenceRows | None = None
    baseline: "Snapshot | None" = None
    silent_since: int | None = None  # the newest row's time, if a live log has gone silent

    @property
    def final(self) -> LabelledCounts[State]:
        """The rows that a saved state holds, and that gates and floors judge."""
        return self.states.settled or self.states.labelled
