"""A series drawn in characters."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rich.console import Console, ConsoleOptions, RenderResult
from rich.text import Text

from streamprc._scores.catalog import CATALOG, MAIN
from streamprc._summary.figures import Line

_BLOCKS = " ▁▂▃▄▅▆▇█"
_ASCII = " ....::::"
_HEIGHT = 3
_MARGIN = 12
_WIDEST = 120
_COLOURS = {"precision": "blue", "recall": "yellow", "f1": "default"}


class Band(NamedTuple):
    """Its bars reach from `low` to `high`."""

    name: str
    values: Sequence[float]
    colour: str = "default"
    low: float = 0
    high: float = 1


class Chart:
    """Bands of bars. Where steps outnumber columns, a bar is the mean of a few."""

    def __init__(self, bands: Sequence[Band], steps: Sequence[str]) -> None:
        self._bands, self._steps = bands, steps

    @classmethod
    def of_scores(cls, lines: Sequence[Line], steps: Sequence[str]) -> "Chart":
        bands = [
            Band(CATALOG[x].title, [line.value(x) for line in lines], _COLOURS[x]) for x in MAIN
        ]
        return cls(bands, steps)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        steps, room = len(self._steps), max(min(options.max_width, _WIDEST) - _MARGIN, 10)
        width = room if steps > room else steps * min(room // steps, 3)
        firsts = [column * steps // width for column in range(width)]
        stops = [max(a + 1, b) for a, b in zip(firsts, [*firsts[1:], steps], strict=True)]
        for band in self._bands:
            values = np.array(band.values)
            bars = [_mean(values[first:stop]) for first, stop in zip(firsts, stops, strict=True)]
            for level in reversed(range(_HEIGHT)):
                end = {0: band.low, _HEIGHT - 1: band.high}.get(level)
                row = Text(f"{band.name:<{_MARGIN}}")
                if end is not None:
                    row = Text(f"{end:>{_MARGIN - 1},.9g} ", "dim")
                cells = (_cell(bar, level, band, options.ascii_only) for bar in bars)
                yield Text.assemble(row, *cells, no_wrap=True)
        yield Text(" " * _MARGIN + self._axis(firsts), "dim", no_wrap=True)

    def _axis(self, firsts: list[int]) -> str:
        axis = ""
        for column, first in enumerate(firsts):
            tick = f"|{self._steps[first]}  "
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


def _cell(bar: float, level: int, band: Band, ascii_only: bool) -> tuple[str, str]:
    """A score of 0 must not look like a gap, which is an undefined one."""
    if math.isnan(bar) or (not bar and level):
        return " ", ""
    if not bar:
        return "0", "bold red"
    share = (bar - band.low) / (band.high - band.low)
    eighths = max(round(share * 8 * _HEIGHT), 1) - 8 * level
    return (_ASCII if ascii_only else _BLOCKS)[min(max(eighths, 0), 8)], band.colour
