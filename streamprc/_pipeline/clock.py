"""The wall clock, believed only while it keeps step with the time that passes."""

import time

from streamprc._input.times import MICROS
from streamprc._messages import say
from streamprc._summary.wording import span_text

TOLERATED_SECONDS = 5
PATIENCE_SECONDS = 10


class Clock:
    """A jump is believed once it has lasted. Until then the rows wait in their logs."""

    def __init__(self) -> None:
        self.jumps = 0
        self.last_jump: str | None = None
        self.jumped_at = 0.0
        self.is_patient = True
        self._offset = time.time() - time.monotonic()
        self._doubted_since: float | None = None

    def read(self) -> int | None:
        """None while it is in doubt."""
        wall, steady = time.time(), time.monotonic()
        if abs(jump := wall - steady - self._offset) > TOLERATED_SECONDS:
            if self._doubted_since is None:
                self._doubted_since = steady
            if self.is_patient and steady - self._doubted_since < PATIENCE_SECONDS:
                return None
            self.report(
                f"The clock jumped {span_text(abs(jump))} "
                + ("forward, so rows may have expired early." if jump > 0 else "back.")
            )
        self._offset, self._doubted_since = wall - steady, None
        return round(wall * MICROS)

    def report(self, jump: str) -> None:
        self.jumps, self.last_jump, self.jumped_at = self.jumps + 1, jump, time.monotonic()
        say(jump)
