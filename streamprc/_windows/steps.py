"""A window cut into steps, for a series."""

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any, Self

import numpy as np

from streamprc._errors import WindowError, quote
from streamprc._input import calendar
from streamprc._input.durations import duration_text
from streamprc._input.times import MICROS, to_datetime
from streamprc._kernel import kernel
from streamprc._kernel.entries import Entries
from streamprc._windows.extent import Extent, Length
from streamprc._windows.subwindow import Subwindow
from streamprc._windows.timekeeper import Moment

MAX_STEPS = 1_000_000


class Steps:
    """A copy of the subwindow, ordered by each entry's pane, or by its row's index."""

    def __init__(
        self, subwindow: Subwindow, every: Length, window: Length | None, tz: object = None
    ) -> None:
        extent = subwindow.time.extent
        self._pane, self._by_row, self._zone = extent.step, extent.by_row, calendar.zone(tz)
        self._every = self._limit = 0  # of even steps
        self._edges: list[int] | None = None  # of calendar steps, in panes
        if unit := calendar.calendar_unit(every):
            self._follow_calendar(subwindow, unit, window)
        else:
            self._step_evenly(subwindow, every, window)
        if len(self._numbers) > MAX_STEPS:
            raise WindowError(
                f"A series every {quote(every)} would have {len(self._numbers):,} steps, past "
                f"the limit of {MAX_STEPS:,}. Use longer steps, or take the series of last(...)."
            )

    def _follow_calendar(self, subwindow: Subwindow, unit: str, window: Length | None) -> None:
        extent, pane = subwindow.time.extent, self._pane
        if not pane or extent.by_row:
            raise WindowError(f"A series by {unit} needs panes of time. Use a history: step='1h'.")
        self._window = 0 if window is None else extent.measure(window, "window")
        subwindow.require_reach(self._window, "Each step")
        self._hold(subwindow.entries())
        self._edges, self._numbers = [], range(0)
        if (held := subwindow.panes()) is None:
            return
        edges = list(
            islice(calendar.edges(unit, held[0] * pane, held[1] * pane, self._zone), MAX_STEPS + 2)
        )
        if (fitting := math.gcd(pane, *edges)) != pane:
            raise WindowError(
                f"A {unit} in {self._zone} starts inside a pane of step={duration_text(pane)!r}, "
                f"so it cannot be exact. Use step={duration_text(fitting)!r}."
            )
        self._edges = [edge // pane for edge in edges]
        numbers = range(len(edges) - 1 - bool(subwindow.ago and self._edges[-1] > held[1] + 1))
        whole = (n for n in numbers if not subwindow.length or self._bounds(n)[0] >= held[0])
        self._numbers = numbers[next(whole, len(numbers)) :]

    def _step_evenly(self, subwindow: Subwindow, every: Length, window: Length | None) -> None:
        extent = subwindow.time.extent
        self._every = extent.measure(every, "every")
        self._window = self._every if window is None else extent.measure(window, "window")
        subwindow.require_reach(self._window, "Each step")
        self._hold(entries := subwindow.entries())
        if extent.step:
            first, last = subwindow.panes() or (0, -1)
            complete = not subwindow.length
        else:
            first, last = entries.passed, entries.passed + len(entries.heads()) - 1
            complete = not first
        # A row window ends with its last row; a pane's step may run on into the future.
        self._limit = last + 1 if extent.rows else last + self._every
        stop = (last + 1) // self._every if subwindow.ago else last // self._every + 1
        start = first // self._every
        if not complete:  # Leave out the steps that reach rows which are gone.
            start = -(-(first + self._window) // self._every) - 1
        self._numbers = range(start, stop if last >= first else start)
        if self._numbers and not complete and self._bounds(stop - 1)[0] < first:
            self._numbers = self._numbers[:-1]

    def layout(self) -> dict[str, Any]:
        """All but the entries, as plain values. Pickles hold these keys."""
        return {
            "pane": self._pane,
            "by_row": self._by_row,
            "zone": self._zone,
            "every": self._every,
            "window": self._window,
            "limit": self._limit,
            "edges": self._edges,
            "numbers": self._numbers,
        }

    @classmethod
    def of_layout(cls, entries: Entries, layout: dict[str, Any]) -> Self:
        new = cls.__new__(cls)
        new._pane, new._by_row = layout["pane"], layout["by_row"]
        new._every, new._window, new._limit = layout["every"], layout["window"], layout["limit"]
        new._edges, new._numbers = layout["edges"], layout["numbers"]
        new._zone = calendar.zone(layout["zone"])
        new._hold(entries)
        return new

    def _hold(self, entries: Entries) -> None:
        if self._pane:
            self.entries = entries.take(entries.times().argsort())
            self._places = self.entries.times()
        else:
            rows = np.diff(entries.row_starts())
            self.entries = entries
            self._places = (entries.passed + np.arange(len(rows), dtype=np.int64)).repeat(rows)

    def holder(self) -> tuple[Extent, Moment]:
        """Those of a window that holds all the entries."""
        if not self._pane:
            return Extent(rows=len(self.entries) or 1), Moment(timed=self.entries.t is not None)
        moment = Moment(int(self._places[-1]) * self._pane) if len(self._places) else Moment()
        return Extent(step=self._pane, by_row=self._by_row), moment

    def __len__(self) -> int:
        return len(self._numbers)

    def _bounds(self, number: int) -> tuple[int, int]:
        if self._edges is not None:
            start, end = self._edges[number : number + 2]
            return end - self._window if self._window else start, end
        end = (number + 1) * self._every
        if self._window == self._every:
            return end - self._every, end
        end = min(end, self._limit)
        return end - self._window, end

    def _start(self, number: int) -> datetime | int:
        place = number * self._every if self._edges is None else self._edges[number]
        if self._by_row or not self._pane:
            return place * (self._pane // MICROS or 1)
        return to_datetime(place * self._pane).astimezone(self._zone)

    @property
    def has_panes(self) -> bool:
        return bool(self._pane)

    def bounds(self, which: slice) -> Iterator[tuple[int, int]]:
        """Each step's first row or pane, and the one after its last."""
        return map(self._bounds, self._numbers[which])

    def between(self, first: int, stop: int) -> Entries:
        """Those rows or panes, with their numbers as `t`."""
        held = slice(*self._places.searchsorted((first, stop)).tolist())
        return replace(self.entries.take(held), t=self._places[held], w=None)

    def starts(self) -> list[datetime | int]:
        return [self._start(number) for number in self._numbers]

    def walk(self, which: slice) -> Iterator[tuple[datetime | int, kernel.Tally]]:
        """Each step's start and sum. Overlapping windows slide, rather than being summed anew."""
        tally, held_from, held_to = kernel.Tally(), 0, 0
        for number in self._numbers[which]:
            low, high = self._places.searchsorted(self._bounds(number)).tolist()
            if not held_from <= low < held_to <= high:
                tally, held_from, held_to = kernel.Tally(), low, low
            tally.unload(self.entries.take(slice(held_from, low)))
            tally.load(self.entries.take(slice(held_to, high)))
            held_from, held_to = low, high
            yield self._start(number), tally.copy()
