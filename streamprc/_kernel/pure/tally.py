"""Rows and weight by cell."""

from collections.abc import Iterator
from copy import copy

import numpy as np

from streamprc._input.weights import CEILING, ONE, from_limbs, to_limbs
from streamprc._kernel.entries import Entries
from streamprc._kernel.pure.open_bins import OpenBins
from streamprc._kernel.score_keys import FIRST_ROOM


def unpack(entries: Entries) -> Iterator[tuple[int, int, int, int]]:
    """Each entry as (t, cell, n, weight)."""
    counts = entries.counts().tolist()
    weights = [n * ONE for n in counts] if entries.w is None else from_limbs(entries.w)
    return zip(entries.times().tolist(), entries.cell_list(), counts, weights, strict=True)


def pack(rows: list[tuple[int, int, int, int]], *, timed: bool) -> Entries:
    """The inverse of `unpack`."""
    t, n = (np.array([row[i] for row in rows], np.int64) for i in (0, 2))
    cells, weights = ([row[i] for row in rows] for i in (1, 3))
    return Entries.of_list(cells, t if timed else None, n, to_limbs(weights))


class Tally:
    """Each cell in use has a *slot*, a small number that a ring can hold in its place."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.rows = 0
        self.weight = 0
        self.slots: dict[int, int] = {}
        self.cells: list[int] = []
        self.counts: list[int] = []
        self.weights: list[int] = []
        self._free: list[int] = []

    @property
    def size(self) -> int:
        """The cells in use."""
        return len(self.slots)

    def allow_bins(self, leeway: float) -> None:
        """Let the native kernel read areas from bins, until so much weight has come or gone."""

    def is_unweighted(self) -> bool:
        return all(self.weights[slot] == self.counts[slot] * ONE for slot in self.slots.values())

    def copy(self) -> "Tally":
        twin = Tally()
        vars(twin).update({name: copy(value) for name, value in vars(self).items()})
        return twin

    def add(self, cell: int, n: int, weight: int) -> int:
        slot = self.slots.get(cell)
        if slot is None:
            if not self._free:
                self._free.append(len(self.cells))
                for column in self.cells, self.counts, self.weights:
                    column.append(0)
            slot = self.slots[cell] = self._free.pop()
            self.cells[slot] = cell
        self.counts[slot] += n
        self.weights[slot] += weight
        if not cell & 1:
            self.rows += n
            self.weight += weight
        return slot

    def remove(self, cell: int, n: int, weight: int) -> None:
        slot = self.add(cell, -n, -weight)
        if not self.counts[slot]:
            del self.slots[cell]
            self._free.append(slot)

    def get(self, cell: int) -> tuple[int, int]:
        slot = self.slots.get(cell)
        return (0, 0) if slot is None else (self.counts[slot], self.weights[slot])

    def load(self, entries: Entries) -> None:
        for _, cell, n, weight in unpack(entries):
            self.add(cell, n, weight)

    def unload(self, entries: Entries) -> None:
        for _, cell, n, weight in unpack(entries):
            self.remove(cell, n, weight)

    def items(self) -> list[tuple[int, int, int]]:
        """(cell, n, weight) for each cell in use, in any order."""
        return [(cell, self.counts[s], self.weights[s]) for cell, s in self.slots.items()]

    def export(self) -> Entries:
        return pack([(0, *item) for item in self.items()], timed=False)

    def margins(self) -> dict[int, tuple[int, int, int]]:
        """Reading cells as pairs: each id's weight as both, as first and as second."""
        sums: dict[int, list[int]] = {}
        for cell, slot in self.slots.items():
            first, second, weight = cell >> 32, (cell & 0xFFFFFFFF) >> 1, self.weights[slot]
            sums.setdefault(first, [0, 0, 0])[1] += weight
            sums.setdefault(second, [0, 0, 0])[2] += weight
            if first == second:
                sums[first][0] += weight
        return {id_: (both, first, second) for id_, (both, first, second) in sums.items()}


class Store:
    """Keeps every row, as a tally alone. A ring and panes add a memory of when."""

    def __init__(self) -> None:
        self.tally = Tally()
        self.room = FIRST_ROOM  # Past so many cells, the general path coarsens the scores.
        self.bins: OpenBins | None = None

    def clear(self) -> None:
        self.tally.clear()
        self.room, self.bins = FIRST_ROOM, None

    def put(self, cell: int) -> bool:
        """Count a row of one cell, weight 1 and no time, or return False and change nothing."""
        if self.tally.weight >= CEILING - ONE:
            return False
        self.tally.add(cell, 1, ONE)
        return True
