"""The last so many rows: to arrive, or by time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from heapq import heappop, heappush
from itertools import count, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprc._errors import WindowError
from streamprc._input.weights import MAX_ROWS, ONE, from_limbs, to_limbs
from streamprc._kernel import kernel
from streamprc._kernel.entries import EMPTY, FOREVER, Change, Entries, concatenate
from streamprc._kernel.signals import run_whole
from streamprc._windows.batch import Batch
from streamprc._windows.timekeeper import Moment, Timekeeper
from streamprc._windows.window import Window

_REWRITES_IN_AN_ADD = 150


class RowWindow(Window):
    """A ring of the rows that came in order, and a heap of the *stragglers* that did not.

    A straggler is in the tally at once, but is sorted into the ring only when something needs
    the order, so no update has to move the rows after it.
    """

    __slots__ = "_arrivals", "_stragglers"
    store: kernel.Ring

    def __init__(self, time: Timekeeper) -> None:
        self.time = time
        self.store = kernel.Ring(time.extent.rows, time.timeline)
        self._stragglers: list[tuple[int, int, Sequence[int], int]] = []
        self._arrivals = count()

    def export(self) -> Entries:
        return self.tail(0, 0)

    def tail(self, length: int, ago: int) -> Entries:
        self.settle()
        ring = self.store
        rows = min(length + ago if length else ring.size, ring.tally.rows)
        entries = replace(ring.last(rows), passed=ring.passed + ring.tally.rows - rows)
        return entries.take(slice(entries.row_starts()[max(rows - ago, 0)])) if ago else entries

    def sum_blocks(self, length: int, ago: int, blocks: int) -> Entries | None:
        self.settle()
        return self.store.sum_blocks(min(length, self.store.tally.rows - ago), ago, blocks)

    def block_outcomes(self, id_: int, length: int, ago: int, blocks: int) -> NDArray[Any] | None:
        self.settle()
        rows = min(length, self.store.tally.rows - ago)
        return kernel.ring_outcomes(self.store, id_, rows, ago, blocks)

    def held_with(self, when: int | None) -> Entries:
        return EMPTY  # No row can be taken back.

    def clearing(self) -> list[Change]:
        return [self.store.clear, self._stragglers.clear]

    def add(self, cells: Sequence[int], weight: int, when: int | None) -> None:
        ring, stragglers = self.store, self._stragglers
        if ring.tally.rows == ring.size:
            if when is not None and when < min(ring.oldest, ring.barrier):
                self.time.timeline.late += 1
                ring.passed += 1
                return
            self._evict(timed=when is not None)
        if when is not None and ring.tally.rows and when < ring.newest:
            heappush(stragglers, (when, next(self._arrivals), cells, weight))
            super().add(cells, weight, when)
        else:
            for cell in cells:
                ring.push(cell, weight, when)
        ring.barrier = stragglers[0][0] if stragglers else FOREVER
        # A straggler takes ten times the room of a row in the ring.
        if len(stragglers) > 1024 + ring.tally.rows // 16:
            self.settle()

    def _evict(self, *, timed: bool) -> None:
        ring = self.store
        # On a tie the ring's row goes first, since it arrived first.
        if timed and ring.barrier < ring.oldest:
            _, _, cells, weight = heappop(self._stragglers)
            for cell in cells:
                ring.tally.remove(cell, 1, weight)
            ring.passed += 1
        else:
            ring.evict()

    def remove(self, cells: Sequence[int], weight: int, when: int | None) -> None:
        raise WindowError(
            "A row window cannot revert: the row that this one pushed out is gone. "
            "Use a time window, or none."
        )

    def summarise(self, rows: Batch) -> tuple[Entries, Moment]:
        if rows.n is not None:
            raise WindowError(
                "A row window keeps each row in its place, so it takes no count. "
                "Repeat the rows, or use a time window or none."
            )
        moment = self.time.row_moment(timed=rows.t is not None)
        return next(rows.chunks(rows.length), EMPTY), moment

    def admit(self, entries: Entries) -> tuple[Entries, int]:
        size, late = self.store.size, 0
        if self._is_cheaper_by_row(entries):
            return entries, 0
        if entries.t is not None:
            self.settle()
            held = self.store.after(int(entries.t.min())).heads()
            if len(held) or not _is_sorted(entries):
                late = kernel.count_overtaken(held.times(), entries.heads().times(), size)
                entries = _sort(_newest(entries, size))
        return entries.last_rows(size), late

    def _is_cheaper_by_row(self, entries: Entries) -> bool:
        """Sorting in a few old rows would rewrite all that are newer."""
        if entries.t is None or not len(entries) or entries.passed:
            return False
        oldest = min(int(entries.t.min()), self.store.barrier)
        return self.store.count_after(oldest) > _REWRITES_IN_AN_ADD * len(entries)

    def _additions(self, entries: Entries) -> Iterator[Change]:
        cells, times, weights = entries.cell_list(), entries.times(), from_limbs(entries.limbs())
        for start, stop in pairwise(entries.row_starts().tolist()):
            yield partial(self.add, cells[start:stop], weights[start], int(times[start]))

    def plan(self, entries: Entries, *, admitted: bool = False) -> list[Change]:
        self.require_room(*kernel.totals(entries))
        if admitted and self._is_cheaper_by_row(entries):
            return [partial(run_whole, list(self._additions(entries)))]
        self.settle()
        passed = min(self.store.passed + entries.passed, MAX_ROWS)  # Repeated merges double it.
        return [partial(setattr, self.store, "passed", passed), *self._insertion(entries)]

    def _insertion(self, entries: Entries) -> list[Change]:
        ring = self.store
        if entries.t is None or not len(entries):
            return [partial(ring.extend, entries)]
        displaced = ring.after(int(entries.t.min()))
        merged = _sort(concatenate([displaced, entries]))
        return [partial(ring.retract, len(displaced)), partial(ring.extend, merged)]

    def settle(self) -> None:
        if not self._stragglers:
            return
        flat = [(t, cell, w) for t, _, cells, w in sorted(self._stragglers) for cell in cells]
        times, cells, weights = zip(*flat, strict=True)
        limbs = None if set(weights) == {ONE} else to_limbs(list(weights))
        entries = Entries.of_list(cells, np.array(times, np.int64), None, limbs)
        kernel.run_whole(
            [
                partial(self.store.tally.unload, entries),
                *self._insertion(entries),
                self._stragglers.clear,
                partial(setattr, self.store, "barrier", FOREVER),
            ]
        )


def _is_sorted(entries: Entries) -> bool:
    times = entries.times()
    return bool((times[1:] >= times[:-1]).all())


def _sort(entries: Entries) -> Entries:
    """By time. Being stable, it keeps ties in order and each row's cells together."""
    return entries if _is_sorted(entries) else entries.take(entries.times().argsort(kind="stable"))


def _newest(entries: Entries, size: int) -> Entries:
    """Drop rows that cannot be among the `size` newest, to spare sorting them."""
    times = entries.heads().times()
    if len(times) <= size:
        return entries
    least = np.partition(times, len(times) - size)[len(times) - size]
    dropped = int(np.count_nonzero(times < least))
    return replace(entries.take(entries.times() >= least), passed=entries.passed + dropped)
