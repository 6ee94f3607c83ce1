"""A part of a window, counted back from its newest row or pane. A view is a window over one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from streamprc._errors import WindowError, quote
from streamprc._input.durations import duration, duration_text, is_row_count
from streamprc._input.times import MICROS, instant, to_datetime
from streamprc._input.weights import MAX_ROWS, Limbs, scaled
from streamprc._kernel import kernel
from streamprc._kernel.entries import EMPTY, NEVER, Entries, concatenate
from streamprc._windows.extent import Length
from streamprc._windows.timekeeper import Timekeeper
from streamprc._windows.window import Window, summed

_MOST_REMEMBERED = 250_000
_LEAST_HALF_LIFE = 0.001


class Subwindow(NamedTuple):
    """`source` is called on each read, because a segment's window comes and goes."""

    source: Callable[[], Window]
    time: Timekeeper
    length: int  # rows or panes; 0 if there is no end to them
    ago: int = 0
    home: tuple[kernel.Store, Any] | None = None  # the store, and its key if that is a directory
    half_life: float = 0  # in rows or panes, if weights fade

    @property
    def forgets(self) -> bool:
        return bool(self.length or self.half_life)

    def entries(self) -> Entries:
        return self.fade(self.source().tail(self.length, self.ago))

    def fade(self, entries: Entries) -> Entries:
        if not self.half_life or not len(entries):
            return entries
        if not self.time.extent.rows:
            ages = self.time.timeline.pane - self.ago - entries.times()
        elif (details := entries.cell & 1).any() or entries.w is not None:
            ages = (1 - details)[::-1].cumsum()[::-1] - 1
        else:
            return replace(entries, w=_fading_ones(self.half_life, len(entries)))
        return replace(entries, w=scaled(entries.limbs(), np.exp2(-ages / self.half_life)))

    def faded(self, half_life: Length | float) -> "Subwindow":
        extent = self.time.extent
        is_number = isinstance(half_life, Real) and not isinstance(half_life, bool | np.timedelta64)
        if is_number and (extent.rows or extent.by_row):
            units = _rows_to_halve(half_life) * MICROS / (extent.step or MICROS)
        elif extent.step and not (extent.by_row or is_number):
            units = duration(half_life, "half_life") / extent.step
        else:
            raise WindowError(
                f"half_life is {quote(half_life)}, but this window does not keep rows by that "
                "measure. Fade by rows in a row window, such as window=20_000 for 1,000, and by "
                "a duration in a time window or a history."
            )
        if self.half_life:
            units = 1 / (1 / units + 1 / self.half_life)
        if extent.step and units < 1:
            raise WindowError(
                f"half_life is {quote(half_life)}, but rows age by whole panes of "
                f"step={extent.text(1)!r}, which is too coarse for that. Use a step that is no "
                "longer than the half-life, or better a tenth of it."
            )
        return self._replace(half_life=units)

    def last(self, length: Length, ago: Length | None) -> "Subwindow":
        extent = self.time.extent
        units = extent.measure(length, "last")
        offset = 0 if ago is None or _is_zero(ago) else extent.measure(ago, "ago")
        self.require_reach(units + offset, "The view")
        return self._replace(length=units, ago=self.ago + offset)

    def require_reach(self, length: int, subject: str) -> None:
        if self.length and length > self.length:
            text = self.time.extent.text
            raise WindowError(
                f"{subject} reaches back {text(length)!r}, past the window of "
                f"{text(self.length)!r}. Use window={text(length)!r} or more."
            )

    def panes(self) -> tuple[int, int] | None:
        """The first and last pane, or None before any time is known."""
        line = self.time.timeline
        if line.now == NEVER:
            return None
        last = line.pane - self.ago
        if self.length:
            return last - self.length + 1, last
        return int(self.entries().times().min(initial=last)), last

    def span(self) -> tuple[datetime, datetime] | None:
        panes, step = self.panes(), self.time.extent.step
        if panes is None or self.time.extent.by_row:
            return None
        return to_datetime(panes[0] * step), to_datetime((panes[1] + 1) * step)

    def between(self, start: object, end: object) -> Entries:
        part = self.cut(start, end)
        return EMPTY if part is None else self.fade(self.source().tail(part.length, part.ago))

    def cut(self, start: object, end: object) -> "Subwindow | None":
        """The panes from `start` up to `end`; None if there are none."""
        first, stop = self._edge(start, "start"), self._edge(end, "end")
        if stop < first:
            raise WindowError(f"start is {start}, which is after end, {end}. Swap them.")
        held = self.panes() if self.length else None
        if held and (first < held[0] or (self.ago and stop > held[1] + 1)):
            step = self.time.extent.step
            raise WindowError(
                f"between({start}, {end}) reaches past the window, which holds "
                f"{to_datetime(held[0] * step)} to {to_datetime((held[1] + 1) * step)}. Use a "
                f"longer window, or a history: step={duration_text(step)!r} alone."
            )
        line = self.time.timeline
        stop = min(stop, line.pane + 1)
        if stop <= first:
            return None
        return self._replace(length=stop - first, ago=line.pane + 1 - stop)

    def _edge(self, t: object, name: str) -> int:
        step, when = self.time.extent.step, instant(t, name)
        if not step:
            raise WindowError(
                "between needs panes. Use a time window, such as window='1d', "
                "or a history, such as step='1h'."
            )
        if when % step:
            raise WindowError(
                f"{name} is {quote(t)}, inside a pane of step={duration_text(step)!r}, so it "
                f"cannot be exact. Use {to_datetime(when - when % step)}, or "
                f"step={duration_text(math.gcd(when, step))!r}."
            )
        return when // step


def _rows_to_halve(half_life: Any) -> float:
    if not _LEAST_HALF_LIFE <= half_life <= MAX_ROWS:
        raise WindowError(
            f"half_life is {quote(half_life)}, but a number of rows lies from 0.001 to 2**62."
        )
    return float(half_life)


def _fading_ones(half_life: float, rows: int) -> Limbs:
    """The weights of unweighted rows, oldest first. They are the same at every read."""
    if rows > _MOST_REMEMBERED:
        return _remembered_ones.__wrapped__(half_life, rows)
    return _remembered_ones(half_life, 1 << rows.bit_length())[-rows:]


@lru_cache(8)
def _remembered_ones(half_life: float, rows: int) -> Limbs:
    ones = Entries(np.zeros(rows, np.int64)).limbs()
    return scaled(ones, np.exp2(-np.arange(rows)[::-1] / half_life))


def _is_zero(ago: Length) -> bool:
    return ago == 0 if is_row_count(ago) else duration(ago, "ago", allow_zero=True) == 0


class View(Window):
    """Live and read-only. It catches up when it is read, so an update pays nothing for it."""

    def __init__(self, subwindow: Subwindow) -> None:
        self.time, self._subwindow = subwindow.time, subwindow
        self._is_whole = subwindow.length == self.time.extent.length and not (
            subwindow.ago or subwindow.half_life
        )
        length = 0 if self._is_whole else subwindow.length
        self.part: kernel.Part | None = None
        if subwindow.home and subwindow.half_life:
            self.part = kernel.Fading(*subwindow.home, length, subwindow.ago, subwindow.half_life)
        elif subwindow.home:
            self.part = kernel.Part(*subwindow.home, length, subwindow.ago)

    def tally(self) -> kernel.Tally:
        source = self._subwindow.source()
        if self._is_whole:
            return source.tally()
        source.settle()
        return (self.part and self.part.current()) or summed(self._subwindow.entries())

    def tail(self, length: int, ago: int) -> Entries:
        return self._subwindow._replace(length=length, ago=self._subwindow.ago + ago).entries()


class Pool(Window):
    """Several windows of panes, read as one."""

    def __init__(self, time: Timekeeper, windows: Sequence[Window]) -> None:
        self.time, self._windows = time, windows

    def tally(self) -> kernel.Tally:
        return summed(concatenate([window.tally().export() for window in self._windows]))

    def tail(self, length: int, ago: int) -> Entries:
        return concatenate([window.tail(length, ago) for window in self._windows])
