"""What a remote source asks of the client of one address."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from streamprc._errors import InputError
from streamprc._logs.rows import Fields

TIMEOUT_SECONDS = 10  # for a server to answer

Position = dict[str, Any]


class OutageError(InputError):
    """It may well pass with nobody's help, which a wrong password will not."""


@dataclass(frozen=True)
class Fetched:
    """Some rows, and how the position changes once they are counted."""

    fields: Fields | None = None
    changes: Mapping[str, Any] = field(default_factory=dict)  # None removes a key
    gap: str = ""


SIGN_OF_LIFE = Fetched()  # Long work gives it now and then, so as not to pass for an outage.


class Client(Protocol):
    """One thread at a time calls it. Its errors are `InputError`s that name the address."""

    notes: list[str]
    is_missing: bool  # whether the address has never named anything
    rest_seconds: float  # between this poll and the next

    def connect(self) -> None: ...

    def poll(self, position: Position) -> Iterator[Fetched]:
        """All that is there now and is past `position`, which the caller keeps up to date."""

    def close(self) -> None:
        """It may connect again afterwards."""


def apply(changes: Mapping[str, Any], position: Position) -> None:
    for key, value in changes.items():
        if value is None:
            position.pop(key, None)
        else:
            position[key] = value


def sentence(text: str) -> str:
    """A library's message, on one line."""
    return " ".join(text.split()).rstrip(".") + "."
