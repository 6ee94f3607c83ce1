"""A block of a log: first as its fields, then as checked rows and the lines that were refused."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamprc._logs.layout import Layout
from streamprc._logs.paths import spellings

Mask = NDArray[np.bool_]
Lines = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Columns = dict[str, Any]  # some of those of `Rows`, by name


class BadLine(NamedTuple):
    line: int
    reason: str


class Origin(NamedTuple):
    """What a row was read from, as a message names it."""

    name: str = ""
    unit: str = "line"  # what its rows are numbered by

    def at(self, line: int, count: int = 1) -> str:
        more = f" and {count - 1:,} more" if count > 1 else ""
        return f"{self.name}, {self.unit} {line:,}{more}"


class Refusal(NamedTuple):
    """The rows that fail one check. Reasons are worded on demand: often one is enough."""

    rows: Mask
    reason: Callable[[int], str]


def refuse(rows: Mask, reason: str) -> Refusal:
    return Refusal(rows, lambda _: reason)


def refuse_codes(codes: NDArray[Any], reasons: Mapping[int, str]) -> list[Refusal]:
    """Refuse the rows that hold certain distinct values."""
    if not reasons:
        return []
    return [Refusal(np.isin(codes, list(reasons)), lambda row: reasons[codes[row]])]


@dataclass(frozen=True)
class Fields:
    """The wanted columns, unchecked, as Arrow arrays of any type."""

    columns: Mapping[str, pa.Array]
    lines: Lines  # A line that holds a batch is there once for each of its rows.
    bad: list[BadLine] = field(default_factory=list)
    separator: str | None = None
    # In JSON: the rows that lack each wanted key, and if any do, the keys that are there.
    absent: Mapping[str, Mask] = field(default_factory=dict)
    present: Sequence[str] = ()
    others: Sequence[int] = ()  # lines of a container's log that hold no row
    facts: Mapping[str, str] = field(default_factory=dict)  # for the notes, by way of `Memory`
    origin: Origin = Origin()  # noqa: RUF009  It cannot be changed.

    @classmethod
    def of_none(cls, layout: Layout, bad: list[BadLine]) -> "Fields":
        columns = dict.fromkeys(layout.flags(), pa.array([], pa.string()))
        return cls(columns, np.zeros(0, np.int64), bad)

    def filled(self, layout: Layout, folders: Mapping[str, str]) -> "Fields":
        """With the value of a `key=value` folder wherever the column `key` is absent."""
        columns, absent = dict(self.columns), dict(self.absent)
        for name in layout.optional:
            alike = spellings(name, list(folders))
            given = pa.scalar(folders[alike[-1]] if alike else None, pa.string())
            if name in columns:
                if name in absent and alike:
                    own = columns[name].cast(pa.string())
                    columns[name] = pc.if_else(absent.pop(name), given, own)
            elif alike and name in layout.coded:
                codes = np.zeros(len(self.lines), np.int8)
                columns[name] = pa.DictionaryArray.from_arrays(codes, [given], safe=False)
            else:
                columns[name] = pa.repeat(given, len(self.lines))
        present = [*self.present, *folders] if self.present else ()
        return replace(self, columns=columns, absent=absent, present=present)


class Parsed(NamedTuple):
    fields: Fields
    lines: int  # how many were read
    unread: bytes = b""  # the start of a record that the next block must finish


@dataclass(frozen=True)
class Rows:
    """Labels, keys and ids are Arrow text, null where missing. An unwanted column is None."""

    lines: Lines
    truth: pa.Array = None
    pred: pa.Array = None
    score: Any = None  # float64, NaN where missing
    weight: Any = None  # float64
    time: Any = None  # datetime64[us], UTC
    keys: pa.Array | pa.Table = None  # a table if --by has several columns
    ids: pa.Array = None
    against: pa.Array = None  # a challenger's predictions
    against_score: Any = None  # and its scores, as `score` has the champion's
    probs: Any = None  # float64, with a column for each of `Classes.names`; all NaN where missing
    factors: pa.Table = None  # the columns of --explain
    feed: Any = None  # int16: which --labels gave the truth, or -1
    origin: Origin = Origin()  # noqa: RUF009  It cannot be changed.

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, which: slice | NDArray[Any]) -> "Rows":
        """The rows of a slice, a mask or an array of indices."""
        taken = {name: _take(getattr(self, name), which) for name in COLUMNS}
        return Rows(**taken, origin=self.origin)

    def times_or(self, instant: int) -> Any:
        return (
            np.full(len(self), instant, np.int64).view("M8[us]") if self.time is None else self.time
        )

    def labelled(self) -> "Rows":
        """The rows that have a truth."""
        return self.take(as_mask(self.truth.is_valid())) if self.truth.null_count else self

    @property
    def micros(self) -> NDArray[np.int64]:
        micros: NDArray[np.int64] = self.time.view(np.int64)
        return micros


COLUMNS = [column.name for column in fields(Rows) if column.name != "origin"]


def _take(column: Any, which: slice | NDArray[Any]) -> Any:
    if column is None:
        return None
    if isinstance(column, np.ndarray) or isinstance(which, slice):
        return column[which]
    return column.filter(which) if which.dtype == bool else column.take(which)


def as_mask(flags: pa.Array) -> Mask:
    """An Arrow array of booleans, in which null is false."""
    mask: Mask = flags.fill_null(False).to_numpy(zero_copy_only=False)
    return mask
