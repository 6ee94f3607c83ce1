"""Rows by period of time: a sliding window, or a history."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from streamprc._input.columns import typed_array
from streamprc._input.times import FIRST_DATE
from streamprc._kernel import kernel
from streamprc._kernel.entries import EMPTY, NEVER, Change, Entries
from streamprc._windows.batch import Batch
from streamprc._windows.timekeeper import Moment, Timekeeper
from streamprc._windows.window import Window, require_held, summed

_PER_SECOND = {"float64": 1, "int64": 1} | {
    f"datetime64[{unit}]": 1000**power for power, unit in enumerate(["s", "ms", "us", "ns"])
}


class PaneWindow(Window):
    """Panes expire when the window is next touched, so idle segments cost nothing."""

    __slots__ = ("_present",)
    store: kernel.Panes

    def __init__(self, time: Timekeeper) -> None:
        self.time = self._present = time
        self.store = kernel.Panes(time.timeline)

    def tally(self) -> kernel.Tally:
        if self.time.timeline.floor != self._present.timeline.floor:
            return summed(self.export())
        self.store.expire()
        return self.store.tally

    def as_of(self, time: Timekeeper) -> Self:
        then = object.__new__(type(self))  # `copy` would take longer than the read.
        then.store, then.time, then._present = self.store, time, self._present
        return then

    def export(self) -> Entries:
        return self.tail(0, 0)

    def tail(self, length: int, ago: int) -> Entries:
        panes = self._panes(length, ago)
        return EMPTY if panes is None else self.store.export(*panes)

    def block_outcomes(self, id_: int, length: int, ago: int, blocks: int) -> NDArray[Any] | None:
        panes = self._panes(length, ago)
        return None if panes is None else kernel.pane_outcomes(self.store, id_, *panes, blocks)

    def _panes(self, length: int, ago: int) -> tuple[int, int] | None:
        """The first and the last of a `tail`."""
        line = self.time.timeline
        if line.now == NEVER:
            return None
        last = line.pane - ago
        return last - length + 1 if length else line.floor, last

    def held_with(self, when: int | None) -> Entries:
        assert when is not None
        self.store.expire()
        pane = when // self.time.timeline.step
        return self.store.export(pane, pane)

    def held(self, cell: int, when: int | None) -> tuple[int, int]:
        assert when is not None
        return self.store.get(when // self.time.timeline.step, cell)

    def moving(self, cell: int, to: int, when: int | None) -> list[Change]:
        assert when is not None
        store, pane, held = self.store, when // self.time.timeline.step, self.held(cell, when)
        return [partial(store.remove, pane, cell, *held), partial(store.add, pane, to, *held)]

    def add(self, cells: Sequence[int], weight: int, when: int | None) -> None:
        assert when is not None
        line = self.time.timeline
        self.store.expire()
        if when // line.step < line.floor:
            line.late += 1
            return
        for cell in cells:
            self.store.add(when // line.step, cell, 1, weight)

    def remove(self, cells: Sequence[int], weight: int, when: int | None) -> None:
        assert when is not None
        pane = when // self.time.timeline.step
        if pane < self.time.timeline.floor:
            return
        for cell in cells:
            require_held(self.store.get(pane, cell), weight, ", its t included")
        for cell in cells:
            self.store.remove(pane, cell, 1, weight)

    def summarise(self, rows: Batch) -> tuple[Entries, Moment]:
        if self.time.extent.by_row:
            timed = self.time.row_moment(timed=rows.t is not None).timed
            entries, moment = self._summarise_stamped(
                rows if timed else rows.numbered(self.time.next_row())
            )
            return entries, moment._replace(timed=timed)
        return self._summarise_unstamped(rows) if rows.t is None else self._summarise_stamped(rows)

    def _summarise_stamped(self, rows: Batch) -> tuple[Entries, Moment]:
        assert rows.t is not None
        line = self.time.timeline
        index, newest = rows.newest()
        self.time.require_plausible(newest, f"t[{index}] is", rows.t[index])
        rehearsal = kernel.Timeline(line.step, line.reach, line.clock)
        rehearsal.absorb(*Moment(line.now))
        groups = kernel.PaneGroups(rehearsal, self.time.floor_after(Moment(newest)))
        for chunk in rows.chunks():
            if (oldest := int(chunk.times().min())) < FIRST_DATE:
                index = int(rows.t.argmin())
                self.time.require_plausible(oldest, f"t[{index}] is", rows.t[index])
            groups.fill(chunk)
        return groups.export(), Moment(newest, newest, late=rehearsal.late)

    def summarise_pairs(
        self, first: NDArray[Any], second: NDArray[Any], t: object
    ) -> tuple[Entries, Moment] | None:
        times = None if self.time.extent.by_row else typed_array(t)
        if times is None or len(times) != len(first) or times.dtype.name not in _PER_SECOND:
            return None
        per_second = _PER_SECOND[times.dtype.name]
        ticks = np.require(
            times.view(np.int64) if times.dtype.kind == "M" else times, None, ["C", "A"]
        )
        summary = kernel.count_timed_pairs(first, second, ticks, per_second, self.time.timeline)
        if summary is None:
            return None
        entries, newest, late = summary
        self.time.require_plausible(newest, "t is", newest)
        return entries, Moment(newest, newest, late=late)

    def _summarise_unstamped(self, rows: Batch) -> tuple[Entries, Moment]:
        entries, _ = super().summarise(rows)
        _, moment = self.time.stamp(None)
        pane = moment.now // self.time.timeline.step
        if pane < self.time.timeline.floor:
            return EMPTY, moment._replace(late=entries.totals()[0])
        return replace(entries, t=np.full(len(entries), pane, np.int64)), moment

    def plan(self, entries: Entries, *, admitted: bool = False) -> list[Change]:
        self.require_room(*kernel.totals(entries))
        entries = self._joined(entries) if admitted else entries
        return [self.store.expire, partial(self.store.load, entries)]
