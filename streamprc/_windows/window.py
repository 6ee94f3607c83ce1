"""What every kind of window does, shown on the simplest: the one that keeps every row."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

from numpy.typing import NDArray

from streamprc._errors import InputError
from streamprc._input.weights import readable, require_room
from streamprc._kernel import kernel
from streamprc._kernel.entries import EMPTY, Change, Entries
from streamprc._windows.batch import Batch
from streamprc._windows.timekeeper import Moment, Timekeeper


class Window:
    """The caller holds the accumulator's lock, and has let the timekeeper check the time."""

    __slots__ = "store", "time"  # There may be one for each of a million segments.

    def __init__(self, time: Timekeeper) -> None:
        self.time = time
        self.store = kernel.Store()

    def tally(self) -> kernel.Tally:
        """The sum of all that is held. It is live: read it before releasing the lock."""
        return self.store.tally

    def as_of(self, time: Timekeeper) -> Self:
        """To be read at an earlier moment. Its rows must not have been touched since."""
        then = copy(self)
        then.time = time
        return then

    def settle(self) -> None:
        """Put every row in its place in the store."""

    def export(self) -> Entries:
        """A copy of all that is held, in the form that `plan` takes."""
        return self.tally().export()

    def tail(self, length: int, ago: int) -> Entries:
        """`length` rows or panes (0 for all), ending `ago` before the newest."""
        return self.export()

    def sum_blocks(self, length: int, ago: int, blocks: int) -> Entries | None:
        """The `tail` of a row window, summed in equal blocks, if there is a quick way."""
        return None

    def block_outcomes(self, id_: int, length: int, ago: int, blocks: int) -> NDArray[Any] | None:
        """One class's tp, fp, fn and tn in each block of a `tail` of pairs, likewise."""
        return None

    def held_with(self, when: int | None) -> Entries:
        """The sums that a row of that time is a part of."""
        return self.tally().export()

    def held(self, cell: int, when: int | None) -> tuple[int, int]:
        """The rows and weight that those sums have in a cell."""
        return self.store.tally.get(cell)

    def moving(self, cell: int, to: int, when: int | None) -> list[Change]:
        """The changes that put those rows in another cell."""
        tally, held = self.store.tally, self.held(cell, when)
        return [partial(tally.remove, cell, *held), partial(tally.add, to, *held)]

    def clearing(self) -> list[Change]:
        """The changes that empty the window."""
        return [self.store.clear]

    def add(self, cells: Sequence[int], weight: int, when: int | None) -> None:
        for cell in cells:
            self.store.tally.add(cell, 1, weight)

    def remove(self, cells: Sequence[int], weight: int, when: int | None) -> None:
        for cell in cells:
            require_held(self.store.tally.get(cell), weight, "")
        for cell in cells:
            self.store.tally.remove(cell, 1, weight)

    def require_room(self, rows: int, weight: int) -> None:
        tally = self.tally()
        require_room(tally.rows + rows, tally.weight + weight)

    def summarise(self, rows: Batch) -> tuple[Entries, Moment]:
        """A batch, reduced to what this kind of window needs of it. Changes nothing."""
        if not rows.has_repeats:
            # A time that stayed with the entries would be taken for their pane.
            return replace(next(rows.chunks(rows.length), EMPTY), t=None), Moment()
        tally = kernel.Tally()
        for chunk in rows.chunks():
            tally.load(chunk)
        return tally.export(), Moment()

    def summarise_pairs(
        self, first: NDArray[Any], second: NDArray[Any], t: object
    ) -> tuple[Entries, Moment] | None:
        """`summarise` for unweighted pairs of small integers, if one pass can do it."""
        entries = kernel.count_pairs(first, second) if t is None else None
        return None if entries is None else (entries, Moment())

    def admit(self, entries: Entries) -> tuple[Entries, int]:
        """The part of a summarised batch that can stay, and how many more rows were late."""
        return entries, 0

    def plan(self, entries: Entries, *, admitted: bool = False) -> list[Change]:
        """The changes that add `entries`, to be made after their moment is accepted."""
        self.require_room(*kernel.totals(entries))
        return [partial(self.store.tally.load, self._joined(entries) if admitted else entries)]

    def _joined(self, entries: Entries) -> Entries:
        return entries if self.store.bins is None else self.store.bins.joined(entries)


def summed(entries: Entries) -> kernel.Tally:
    tally = kernel.Tally()
    tally.load(entries)
    return tally


def can_give(held: tuple[int, int], weight: int) -> bool:
    """Whether a cell of so many rows and so much weight can contain a row of this weight."""
    n, held_weight = held
    return held_weight >= weight if n > 1 else n == 1 and held_weight == weight


def require_held(held: tuple[int, int], weight: int, hint: str) -> None:
    """Refuse to take back a row that a cell cannot contain."""
    n, held_weight = held
    if not can_give(held, weight):
        raise InputError(
            f"Cannot revert a row of weight {readable(weight)}: {n:,} such rows are counted, of "
            f"weight {readable(held_weight)} in all. Pass what was passed to update{hint}."
        )
