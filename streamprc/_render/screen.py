"""The tables on standard output: live on a terminal, and elsewhere once, at the end."""

import sys
from contextlib import suppress
from typing import Self

from rich.console import Console, RenderableType
from rich.live import Live
from rich.text import Text

from streamprc._errors import InputError
from streamprc._messages import printable
from streamprc._pace import Pace
from streamprc._render.terminal import render
from streamprc._summary.live import LiveSummary, Version

_REDRAW_SECONDS = 0.4
_IDLE_SHARE = 0.005


class Screen:
    def __init__(self, monitor: LiveSummary) -> None:
        self._monitor, self._console = monitor, Console(highlight=False)
        self._live = Live(
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stderr=sys.stderr.isatty(),
        )
        self._busy, self._idle = Pace(_REDRAW_SECONDS), Pace(_REDRAW_SECONDS, _IDLE_SHARE)
        self._shown = Version(-1, 0)

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._live.stop()

    def refresh(self) -> None:
        version = self._monitor.version
        pace = self._idle if version.reads == self._shown.reads else self._busy
        if self._live.is_started and version != self._shown and pace.due:
            self._shown = version
            with self._busy.turn(), self._idle.turn(), suppress(OSError):
                self._live.update(self._tables(), refresh=True)

    def print_last(self) -> None:
        with suppress(OSError):
            self._console.print(self._tables())

    def _tables(self) -> RenderableType:
        try:
            return render(self._monitor.summary(), self._monitor.health)
        except InputError as error:  # The series may have passed its limit.
            return Text(printable(str(error)), "yellow")
