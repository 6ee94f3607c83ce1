"""What the runner asks of a source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from streamprc._logs.rows import BadLine, Rows
from streamprc._logs.values.columns import Values


@dataclass(frozen=True)
class Request:
    """What a source is opened with."""

    addresses: Sequence[str]  # all those of its kind
    values: Values
    spared: Callable[[str], bool]  # tells a real path that a pattern or a folder must not draw in
    follow: bool = False  # whether to go on past bad lines and the present end
    position: Any = None  # what an earlier source of its kind gave
    block_bytes: int = 1 << 20  # about how much a followed batch holds
    lead: int = 0  # microseconds that one log may run ahead of another; 0 if times do not matter


@dataclass(frozen=True)
class Batch:
    """Some lines of one file, object, table or topic. `rows.origin` says which."""

    address: str  # the log or the --labels that it belongs to, as the user wrote it
    rows: Rows
    bad: Sequence[BadLine] = ()  # in order
    other_lines: int = 0  # lines of a container's log that hold no row
    # In JSON, the lines that lack the prediction's key, and the keys that they have instead.
    keyless: Sequence[int] = ()
    keys_present: Sequence[str] = ()
    above_header: bool = False  # whether its bad lines came before any header, so were no rows


@dataclass
class SourceStatus:
    """Each is a list of sentences."""

    problems: list[str] = field(default_factory=list)  # why rows cannot be read just now
    missing: list[str] = field(default_factory=list)  # addresses that have never named anything
    notes: list[str] = field(default_factory=list)  # what was left out on purpose, such as a copy
    gaps: list[str] = field(default_factory=list)  # rows that may be lost; each is told once


class Source(Protocol):
    def scan(self) -> None:
        """Look for what is new. `read` then gives no more than this saw, so that it ends."""

    def read(self) -> Batch | None:
        """The next batch, or None if there is none until the next scan."""

    def position(self) -> Any:
        """JSON from which a new source resumes, after the batches that have been read."""

    def status(self) -> SourceStatus: ...

    @property
    def ended(self) -> bool:
        """Whether no scan will ever find more."""

    @property
    def can_reread(self) -> bool:
        """False for a pipe, whose lines are gone once they are read."""

    def progress(self) -> tuple[int, int | None]:
        """How much has been read, and how much there is if that is known, in any one unit."""

    def close(self) -> None: ...
