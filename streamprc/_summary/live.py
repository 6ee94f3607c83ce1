"""All that the screen and the server see of a monitor."""

from typing import NamedTuple, Protocol

from streamprc._summary.health import Health
from streamprc._summary.summary import Summary


class Version(NamedTuple):
    """It changes whenever the summary may have: by reading, or as time passes."""

    reads: int
    clock: int
    notes: int = 0  # One that tells of a silence changes with each second.


class LiveSummary(Protocol):
    """Any thread may ask."""

    version: Version

    @property
    def health(self) -> Health:
        """It never waits for the counts."""

    def summary(self) -> Summary: ...
