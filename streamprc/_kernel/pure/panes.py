"""Cells by period of time. A pane that holds nothing costs nothing."""

from heapq import heappop, heappush

from streamprc._kernel.entries import FOREVER, Entries
from streamprc._kernel.pure.tally import Store, pack, unpack
from streamprc._kernel.pure.timeline import Timeline
from streamprc._kernel.signals import run_whole


class Panes(Store):
    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self._timeline = timeline
        self.clear()

    def clear(self) -> None:
        super().clear()
        self._panes: dict[int, dict[int, tuple[int, int]]] = {}
        self._heap: list[int] = []

    @property
    def oldest(self) -> int:
        """The next pane to expire, or FOREVER."""
        return self._heap[0] if self._heap else FOREVER

    def put(self, cell: int) -> bool:
        return False

    def add(self, pane: int, cell: int, n: int, weight: int) -> None:
        self._change(pane, cell, n, weight)
        self.tally.add(cell, n, weight)

    def remove(self, pane: int, cell: int, n: int, weight: int) -> None:
        self._change(pane, cell, -n, -weight)
        self.tally.remove(cell, n, weight)

    def _change(self, pane: int, cell: int, n: int, weight: int) -> None:
        if pane not in self._panes:
            self._panes[pane] = {}
            heappush(self._heap, pane)
        cells = self._panes[pane]
        held_n, held_weight = cells.pop(cell, (0, 0))
        if held_n + n:
            cells[cell] = held_n + n, held_weight + weight

    def get(self, pane: int, cell: int) -> tuple[int, int]:
        return self._panes.get(pane, {}).get(cell, (0, 0))

    def load(self, entries: Entries) -> None:
        for pane, cell, n, weight in unpack(entries):
            self.add(pane, cell, n, weight)

    def empty(self, pane: int) -> None:
        for cell, (n, weight) in list(self._panes.get(pane, {}).items()):
            self.remove(pane, cell, n, weight)

    def expire(self) -> None:
        """Drop the panes under the timeline's floor."""
        if self.oldest < self._timeline.floor:
            run_whole([self._drop_expired])

    def _drop_expired(self) -> None:
        while self._heap and self._heap[0] < self._timeline.floor:
            for cell, (n, weight) in self._panes.pop(heappop(self._heap)).items():
                self.tally.remove(cell, n, weight)

    def export(self, first: int, last: int) -> Entries:
        """The panes from `first` to `last`, both included, in any order."""
        wanted = range(first, last + 1) if last - first < len(self._panes) else self._panes
        rows = [
            (pane, cell, n, weight)
            for pane in wanted
            if first <= pane <= last
            for cell, (n, weight) in self._panes.get(pane, {}).items()
        ]
        return pack(rows, timed=True)
