"""Messages on standard error, at a bounded rate."""

import time

from streamprc._messages import say
from streamprc._summary.wording import counted

BURST = 10
SECONDS_APART = 10.0


class Complaints:
    """A burst is said in full, and then one now and again. The rest are counted aloud."""

    def __init__(self, noun: str, burst: int = BURST) -> None:
        self._noun, self._clock, self._burst = noun, time.monotonic, burst
        self._allowed, self._checked = float(burst), self._clock()
        self._unsaid = 0

    def add(self, message: str, count: int = 1) -> None:
        if self._may_speak():
            self.sum_up()
            say(message)
        else:
            self._unsaid += count

    def catch_up(self) -> None:
        """Sum up a flood once it is over."""
        if self._unsaid and self._clock() - self._checked >= SECONDS_APART and self._may_speak():
            self.sum_up()

    def sum_up(self) -> None:
        if self._unsaid:
            say(f"{counted(self._unsaid, f'more {self._noun}')} not shown.")
            self._unsaid = 0

    def _may_speak(self) -> bool:
        before, self._checked = self._checked, self._clock()
        self._allowed = min(self._allowed + (self._checked - before) / SECONDS_APART, self._burst)
        if self._allowed < 1:
            return False
        self._allowed -= 1
        return True
