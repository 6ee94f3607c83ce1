"""The newest rows, in order."""

from array import array
from bisect import bisect_right

import numpy as np

from streamprc._input.weights import ONE, to_limbs
from streamprc._kernel.entries import FOREVER, Entries
from streamprc._kernel.pure.tally import Store, unpack
from streamprc._kernel.pure.timeline import Timeline


class Ring(Store):
    """Four bytes a cell; times and weights take room only once a row has them."""

    def __init__(self, size: int, timeline: Timeline) -> None:
        super().__init__()
        self.size = size
        self._timeline = timeline
        self.clear()

    def clear(self) -> None:
        super().clear()
        self.room = FOREVER  # Its size bounds its cells.
        self.passed = 0
        # The time of the oldest row that is in the tally but is kept outside the ring.
        self.barrier = FOREVER
        self._start = 0  # what lies before has left, and is cut off now and then
        self._slots = array("I")
        self._times: array[int] | None = None
        self._weights: list[int] | None = None

    @property
    def oldest(self) -> int:
        """The first row's time. The ring must hold a row that has one."""
        assert self._times
        return self._times[self._start]

    @property
    def newest(self) -> int:
        assert self._times
        return self._times[-1]

    def put(self, cell: int) -> bool:
        if self._timeline.timed is not False or self._weights is not None:
            return False
        tally, slots = self.tally, self._slots
        if tally.rows == self.size:
            old, new = slots[self._start], tally.slots.get(cell)
            counts = tally.counts
            if new is not None and (counts[old] > 1 or old == new):
                # The usual case, kept short: the totals stay, and no slot is claimed or freed.
                counts[old] -= 1
                counts[new] += 1
                tally.weights[old] -= ONE
                tally.weights[new] += ONE
                slots.append(new)
                self._start += 1
                self.passed += 1
                if self._start > self.size >> 5:
                    self._cut()
                return True
            self.evict()
        slots.append(tally.add(cell, 1, ONE))
        return True

    def push(self, cell: int, weight: int, t: int | None) -> None:
        """Append one cell of the newest row. The caller evicts."""
        if weight != ONE and self._weights is None:
            self._weights = [ONE] * len(self._slots)
        if self._weights is not None:
            self._weights.append(weight)
        if t is not None:
            if self._times is None:
                self._times = array("q")
            self._times.append(t)
        self._slots.append(self.tally.add(cell, 1, weight))

    def evict(self) -> None:
        """Drop the oldest row."""
        detail = 1
        while detail:
            detail = self._uncount(self._start) & 1
            self._start += 1
        self.passed += 1
        if self._start > len(self._slots) >> 5:
            self._cut()

    def extend(self, entries: Entries) -> None:
        """Append rows that are in order, evicting to make room."""
        for t, cell, _, weight in unpack(entries):
            if self.tally.rows >= self.size:
                self.evict()
            self.push(cell, weight, None if entries.t is None else t)

    def retract(self, cells: int) -> None:
        """Take back the newest cells."""
        keep = len(self._slots) - cells
        for index in range(keep, len(self._slots)):
            self._uncount(index)
        self._delete(slice(keep, None))

    def last(self, rows: int) -> Entries:
        start = len(self._slots)
        while start > self._start:
            if not self.tally.cells[self._slots[start - 1]] & 1:
                if not rows:
                    break
                rows -= 1
            start -= 1
        return self._export(start)

    def sum_blocks(self, rows: int, ago: int, blocks: int) -> Entries | None:
        """The `rows` before `ago`, unweighted and summed in equal blocks, if that is quick."""
        return None

    def count_after(self, t: int) -> int:
        """The cells of greater time."""
        times = self._times
        return len(times) - bisect_right(times, t, self._start) if times else 0

    def after(self, t: int) -> Entries:
        return self._export(len(self._slots) - self.count_after(t))

    def _export(self, start: int) -> Entries:
        cells = self.tally.cells
        return Entries.of_list(
            [cells[slot] for slot in self._slots[start:]],
            None if self._times is None else np.array(self._times[start:], np.int64),
            None,
            None if self._weights is None else to_limbs(self._weights[start:]),
        )

    def _uncount(self, index: int) -> int:
        cell = self.tally.cells[self._slots[index]]
        self.tally.remove(cell, 1, ONE if self._weights is None else self._weights[index])
        return cell

    def _cut(self) -> None:
        self._delete(slice(self._start))
        self._start = 0

    def _delete(self, part: slice) -> None:
        del self._slots[part]
        if self._times is not None:
            del self._times[part]
        if self._weights is not None:
            del self._weights[part]
