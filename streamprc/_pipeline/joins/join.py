"""What the runner asks of a join, and what a join tells the scoreboard."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from streamprc._logs.rows import Rows
from streamprc._monitor.join.stats import JoinStats


@dataclass(frozen=True)
class Predicted:
    """New predictions, in the log's order. Each has its truth if that is known already."""

    rows: Rows


@dataclass(frozen=True)
class Paired:
    """Earlier predictions, with the first truth that they have got."""

    rows: Rows


@dataclass(frozen=True)
class Corrected:
    """Predictions whose truth was replaced. The two have the same rows, in the same order."""

    before: Rows
    after: Rows


@dataclass(frozen=True)
class Settled:
    """Predictions whose wait is over. One that has no truth has expired."""

    rows: Rows


Event = Predicted | Paired | Corrected | Settled


class Join(Protocol):
    """Events come in pieces of a bounded size, and the caller takes them all before it goes on."""

    def predict(self, rows: Rows, now: int) -> Iterator[Event]:
        """`now` is the time of the rows that have none."""

    def label(self, rows: Rows, feed: int, now: int) -> Iterator[Event]:
        """`feed` numbers the --labels that they came from."""

    def advance(self, now: int) -> Iterator[Event]:
        """Let time pass without a prediction."""

    def finish(self) -> Iterator[Event]:
        """All that the sources hold has been read, for now or for good."""

    @property
    def now(self) -> int:
        """The time that the predictions have reached. Those a wait older have settled."""

    @property
    def stats(self) -> JoinStats | None: ...

    def close(self) -> None: ...


@runtime_checkable
class StoredJoin(Join, Protocol):
    """A join that a monitor keeps in the file of --state."""

    def commit(self, note: object) -> None:
        """Store what it holds together with the note. Closing drops all that came after."""

    def rewind(self, now: int, step: int = 1) -> None:
        """Move *now* back, after a wrong clock had left it ahead.

        The predictions that would lie ahead of it move as panes of `step` microseconds do.
        """

    def start_over(self) -> None:
        """Forget the predictions, which must be few, and keep the labels."""

    def waiting(self) -> Iterator[Rows]:
        """The predictions that have neither a label nor settled."""
