"""A batch of rows, converted a chunk at a time so that the work stays in the CPU's cache."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamprc._errors import WindowError
from streamprc._input.times import MICROS, instant, instant_column
from streamprc._input.weights import fixed_column, limb_sum, multiplied, require_room
from streamprc._kernel.entries import NEVER, Entries, Ints

CHUNK = 1 << 15


class Batch(NamedTuple):
    """`cells` gives the cells of a slice of rows. The other columns have one value a row."""

    length: int
    cells: Callable[[slice], Ints]
    w: NDArray[Any] | None = None
    t: NDArray[Any] | None = None
    shift: Callable[[slice], Ints] | None = None  # added to each of a row's cells
    n: Ints | None = None  # how many rows each stands for
    kept: NDArray[np.bool_] | None = None
    scores: Callable[[slice], Ints] | None = None  # the keys that go with the cells
    has_repeats: bool = True  # so that its cells are worth summing

    def chunks(self, size: int = CHUNK) -> Iterator[Entries]:
        """Raises `InputError` on reaching a bad weight or time."""
        weight, counted = 0, self.counted()
        for start in range(0, self.length, size):
            part = slice(start, min(start + size, self.length))
            cells = self.cells(part)
            w = None if self.w is None else fixed_column(self.w[part], start)
            t = None if self.t is None else instant_column(self.t[part], start)
            shift = None if self.shift is None else self.shift(part)
            n = None if self.n is None else self.n[part]
            keep = None if counted is None else counted[part]
            if n is not None and w is not None:
                w = multiplied(w, n)
            if w is not None:
                weight += limb_sum(w)
                require_room(0, weight)
            if len(cells) > part.stop - start:
                repeats = np.diff(Entries(cells).row_starts())
                w = None if w is None else w.repeat(repeats, axis=0)
                t, shift, n = (None if c is None else c.repeat(repeats) for c in (t, shift, n))
                keep = None if keep is None else keep.repeat(repeats)
            scores = None if self.scores is None else self.scores(part)
            entries = Entries(cells if shift is None else cells + shift, t, n, w, score=scores)
            if keep is None or len(entries := entries.take(keep)):
                yield entries

    def numbered(self, first: int) -> "Batch":
        """With a second for each row that counts, from the instant `first`."""
        if self.n is not None:
            raise WindowError("A history of rows takes count only with t, each group's offset.")
        counts = np.ones(self.length, np.int64) if self.kept is None else self.kept.astype(np.int64)
        return self._replace(t=first // MICROS + counts.cumsum() - 1)

    def counted(self) -> NDArray[np.bool_] | None:
        """Which rows count at all, if some may not."""
        if self.n is None:
            return self.kept
        return self.n > 0 if self.kept is None else (self.n > 0) & self.kept

    def moved(self, first: int, now: int) -> "Batch":
        """With the rows from the instant `first` on, or else those without a time, at `now`."""
        times = np.full(self.length, now, np.int64) if self.t is None else instant_column(self.t)
        return self._replace(
            t=np.where(times >= first, np.maximum(times, now), times).view("M8[us]")
        )

    def newest(self) -> tuple[int, int]:
        """The index and the instant of the row of greatest time."""
        assert self.t is not None
        if (counted := self.counted()) is not None:
            index = int(np.where(counted, instant_column(self.t), NEVER).argmax())
        elif self.t.dtype.kind in "iufM":
            index = int((self.t.view(np.int64) if self.t.dtype.kind == "M" else self.t).argmax())
        else:
            index = int(instant_column(self.t).argmax())
        return index, instant(self.t[index], f"t[{index}]")
