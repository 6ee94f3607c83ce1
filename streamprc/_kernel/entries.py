"""Cells in bulk: the one form in which rows enter and leave a kernel.

A cell is an int64 that is not negative, `first << 32 | second << 1 | detail`. A row is any
number of *detail* cells and then one *head* cell; only heads count towards rows and weight.

A curve's cell may also have a score's key, which `Entries` holds in a column of its own. Where
such a cell is passed as one Python int, that is `key << 64 | cell`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprc._input.weights import ONE, Limbs, exact_sum, limb_sum

Ints = NDArray[np.int64]
# One change to a kernel object. It has been checked beforehand, so it cannot be refused.
Change = Callable[[], object]
Item = tuple[int, int, int]  # a cell, its rows and their fixed weight

NEVER = -(1 << 63)
FOREVER = (1 << 63) - 1
SMALL_LABELS = 128  # integer labels under this can be summed in a single pass


@dataclass(frozen=True, eq=False)
class Entries:
    """Parallel columns. Without `n` each entry counts once; without `w` it weighs its `n`."""

    cell: Ints
    t: Ints | None = None  # an instant in a row window, a pane's number among panes
    n: Ints | None = None
    w: Limbs | None = None
    passed: int = 0  # rows that a row window has dropped, so the index of its first row
    score: Ints | None = None  # the key of each cell's score, or 0 if it has none

    def __len__(self) -> int:
        return len(self.cell)

    def take(self, which: slice | NDArray[Any]) -> "Entries":
        t, n, w = self.t, self.n, self.w
        return Entries(
            self.cell[which],
            None if t is None else t[which],
            None if n is None else n[which],
            None if w is None else w[which],
            self.passed,
            None if self.score is None else self.score[which],
        )

    def with_cells(self, cell: Ints) -> "Entries":
        return Entries(cell, self.t, self.n, self.w, self.passed, self.score)

    def scores(self) -> Ints:
        return np.zeros(len(self), np.int64) if self.score is None else self.score

    def cell_list(self) -> list[int]:
        """Each cell with its score, as a kernel takes them one at a time."""
        cells: list[int] = self.cell.tolist()
        if self.score is None:
            return cells
        return [key << 64 | cell for key, cell in zip(self.score.tolist(), cells, strict=True)]

    @classmethod
    def of_list(
        cls, cells: Sequence[int], t: Ints | None, n: Ints | None, w: Limbs | None
    ) -> "Entries":
        """The inverse of `cell_list`."""
        if not cells or 0 <= min(cells) <= max(cells) <= FOREVER:
            return cls(np.array(cells, np.int64), t, n, w)
        keys = np.array([cell >> 64 for cell in cells], np.int64)
        return cls(np.array([cell & FOREVER for cell in cells], np.int64), t, n, w, score=keys)

    def times(self) -> Ints:
        return np.zeros(len(self), np.int64) if self.t is None else self.t

    def counts(self) -> Ints:
        return np.ones(len(self), np.int64) if self.n is None else self.n

    def limbs(self) -> Limbs:
        if self.w is not None:
            return self.w
        limbs = np.zeros((len(self), 2), np.uint64)
        limbs[:, 0] = self.counts()
        return limbs

    def heads(self) -> "Entries":
        """One entry for each row, or for each group of equal rows."""
        detail = self.cell & 1
        return self.take(detail == 0) if np.count_nonzero(detail) else self

    def row_starts(self) -> Ints:
        """Where each row begins, and where the last one ends."""
        return np.concatenate([[0], np.flatnonzero(self.cell & 1 == 0) + 1])

    def last_rows(self, count: int) -> "Entries":
        """The last `count` rows; the others have passed."""
        if len(self) <= count:
            return self
        if (self.cell & 1).any():
            starts = self.row_starts()
            dropped = max(len(starts) - 1 - count, 0)
            start = int(starts[dropped])
        else:
            start = dropped = len(self) - count
        return replace(self.take(slice(start, None)), passed=self.passed + dropped)

    def totals(self) -> tuple[int, int]:
        """The rows and their fixed weight."""
        heads = self.heads()
        rows = len(heads) if heads.n is None else exact_sum(heads.n)
        return rows, rows * ONE if heads.w is None else limb_sum(heads.w)


EMPTY = Entries(np.zeros(0, np.int64))


def concatenate(parts: Sequence[Entries]) -> Entries:
    passed = sum(part.passed for part in parts)
    parts = [part for part in parts if len(part)] or [EMPTY]
    if len(parts) == 1:
        return replace(parts[0], passed=passed)
    timed = any(part.t is not None for part in parts)
    counted = any(part.n is not None for part in parts)
    weighted = any(part.w is not None for part in parts)
    scored = any(part.score is not None for part in parts)
    return Entries(
        np.concatenate([part.cell for part in parts]),
        np.concatenate([part.times() for part in parts]) if timed else None,
        np.concatenate([part.counts() for part in parts]) if counted else None,
        np.concatenate([part.limbs() for part in parts]) if weighted else None,
        passed,
        np.concatenate([part.scores() for part in parts]) if scored else None,
    )


def rises(groups: Ints, values: Ints) -> bool:
    """Whether the groups never fall, and the values rise within each."""
    return not np.count_nonzero(groups[1:] - groups[:-1] < (values[1:] <= values[:-1]))
