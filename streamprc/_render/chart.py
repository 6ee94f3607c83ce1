"""A series drawn in characters."""

import math
from collections.abc import Sequence

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from streamprc._scores.catalog import CATALOG, MAIN
from streamprc._summary.figures import Line
from streamprc._summary.wording import start_text

_BLOCKS = " ▁▂▃▄▅▆▇█"
_ASCII = " ....::::"
_HEIGHT = 3
_MARGIN = 12
_WIDEST = 120
_COLOURS = {"precision": "blue", "recall": "yellow", "f1": "default"}


class Chart:
    """A band of bars for each score. Where steps outnumber columns, a bar is the mean of a few."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        steps, room = len(self._lines), max(min(options.max_width, _WIDEST) - _MARGIN, 10)
        width = room if steps > room else steps * min(room // steps, 3)
        firsts = [column * steps // width for column in range(width)]
        stops = [max(a + 1, b) for a, b in zip(firsts, [*firsts[1:], steps], strict=True)]
        for score in MAIN:
            values = np.array([line.value(score) for line in self._lines])
            bars = [_mean(values[first:stop]) for first, stop in zip(firsts, stops, strict=True)]
            for level in reversed(range(_HEIGHT)):
                name = CATALOG[score].title if level == _HEIGHT // 2 else ""
                scale = {0: "0", _HEIGHT - 1: "1"}.get(level, "")
                row = Text(f"{name:<{_MARGIN - 3}} {scale:1} ", "dim" if scale else "")
                cells = (_cell(bar, level, score, options.ascii_only) for bar in bars)
                yield Text.assemble(row, *cells, no_wrap=True)
        yield Text(" " * _MARGIN + self._axis(firsts), "dim", no_wrap=True)

    def _axis(self, firsts: list[int]) -> str:
        axis = ""
        for column, first in enumerate(firsts):
            tick = f"|{start_text(self._lines[first].name)}  "
            starts_step = not column or first != firsts[column - 1]
            if (
                starts_step
                and len(axis) <= column
                and (not column or column + len(tick) - 2 <= len(firsts))
            ):
                axis = axis.ljust(column) + tick
        return axis.rstrip()


def _mean(values: Sequence[float] | np.ndarray) -> float:
    defined = np.extract(~np.isnan(values), values)
    return float(defined.mean()) if len(defined) else math.nan


def _cell(bar: float, level: int, score: str, ascii_only: bool) -> tuple[str, str]:
    """A score of 0 must not look like a gap, which is an undefined one."""
    if math.isnan(bar) or (not bar and level):
        return " ", ""
    if not bar:
        return "0", "bold red"
    eighths = max(round(bar * 8 * _HEIGHT), 1) - 8 * level
    return (_ASCII if ascii_only else _BLOCKS)[min(max(eighths, 0), 8)], _COLOURS[score]
