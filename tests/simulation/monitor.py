"""The real monitor, as an operator's supervisor runs it: stopped, killed and started again."""

import io
from contextlib import redirect_stderr

from streamprc import StateError
from tests.cli.watch.driving import Stepped

_MOST_TURNS = 5_000


class Monitor:
    def __init__(self, machine, log, state, options):
        self._machine, self._arguments, self._options = machine, (log, state), options
        self.watcher, self.stderr = None, io.StringIO()
        self.safe_until = -1.0  # All that was written before this has been read and saved.

    def _run(self, work):
        """A full disk may end the process, which then says why."""
        with redirect_stderr(self.stderr):
            try:
                return work()
            except (StateError, OSError) as error:
                if not self._machine.disk_is_full:
                    raise
                self.stderr.write(f"{error}\n")
        self.kill()
        return False

    def start(self):
        if not self.watcher and not self._machine.disk_is_full:
            self.watcher = self._run(lambda: Stepped(*self._arguments, **self._options).monitor)

    def stop(self):
        if self.watcher:
            self._run(self.watcher.save)
        self.kill()

    def kill(self):
        watcher, self.watcher = self.watcher, None
        if watcher:
            with redirect_stderr(io.StringIO()):
                watcher.close()

    def turn(self):
        self._machine.sleep(0.01)
        return bool(self.watcher) and self._run(self.watcher.turn)

    def catch_up(self):
        for _ in range(_MOST_TURNS):
            if not self.turn():
                return
        raise AssertionError("progress: the monitor never catches up")

    def settle(self):
        """Give it a minute."""
        began = self._machine.uptime
        for seconds in 0, 1, 29, 30:
            self._machine.sleep(seconds)
            self.catch_up()
        if self.watcher and not self._machine.disk_is_full:
            self._run(self.watcher.save)
            self.safe_until = began

    def summary(self):
        return self.watcher.summary()
