"""Rows step by step, in which incidents are looked for. Its memory stops growing."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprc._accumulators.base import Mergeable
from streamprc._counts.core import Core
from streamprc._counts.keys import Key
from streamprc._counts.state import State
from streamprc._kernel.entries import Entries, Ints, concatenate
from streamprc._logs.rows import Rows
from streamprc._pipeline.counter import Counter, Select
from streamprc._summary.ladder import HOUR, LADDER, in_panes_of, most_panes
from streamprc._summary.snapshot import OLDER_KEYS

MOST_CELLS = 250_000  # that an endless history keeps by key


class History(Counter):
    """If it `coarsens`, its panes lengthen as they fill, by a rule that no order of rows changes.

    An endless one keeps only its newest `kept_panes`. Its panes stop lengthening at an hour, so
    that a monitor sees a fall as soon in its second year as in its second month.
    """

    def __init__(
        self,
        accumulator: Mergeable,
        select: Select,
        *,
        tick_of: Callable[[Ints], Ints] | None,
        coarsens: bool,
        kept_panes: int | None,
    ) -> None:
        super().__init__(accumulator, select, tick_of=tick_of, may_group=not kept_panes)
        self._coarsens, self._kept_panes = coarsens, kept_panes
        self._panes: set[int] = set()  # those that hold a row
        self._rows_unchecked = 0

    @property
    def _pane(self) -> int:
        return self.core.settings.extent.step

    def restore(self, state: State) -> None:
        self.core = Core.of(state)
        self._panes = set(_panes_of(state).tolist())

    def _count(self, rows: Rows) -> None:
        numbers = rows.micros // self._pane
        changes = np.append(numbers[1:][numbers[1:] != numbers[:-1]], numbers[:1])
        panes = set(pc.unique(pa.array(changes)).to_pylist())
        if self._coarsens:
            panes = self._make_room(panes)
        super()._count(rows)
        self._panes |= panes
        self._rows_unchecked += len(rows)
        if self._kept_panes and (
            len(self._panes) > 1.1 * self._kept_panes or self._rows_unchecked > MOST_CELLS // 4
        ):
            self._forget(self._kept_panes)

    def _make_room(self, new: set[int]) -> set[int]:
        """Lengthen the panes until these fit too. Gives their new numbers."""
        if new <= self._panes:
            return new
        longest = HOUR if self._kept_panes else LADDER[-1]
        held = np.array([*self._panes | new]) * self._pane
        fitting = (x for x in LADDER if x >= self._pane and len({*held // x}) <= most_panes(x))
        pane = min(next(fitting, longest), longest)
        ratio = pane // self._pane
        if ratio > 1:
            self.restore(in_panes_of(self.core.state(), pane))
        return {number // ratio for number in new}

    def _forget(self, kept_panes: int) -> None:
        self._rows_unchecked, state = 0, self.core.state()
        cells = sum(map(len, state.parts.values()))
        if len(self._panes) > kept_panes:
            oldest = sorted(self._panes)[-kept_panes]
            parts = {key: e.take(e.times() >= oldest) for key, e in state.parts.items()}
            state = state._replace(parts=parts)
        elif cells <= MOST_CELLS:
            return
        self.restore(_with_old_keys_pooled(state) if state.settings.segmented else state)


def _panes_of(state: State) -> Ints:
    return np.unique(concatenate(list(state.parts.values())).times())


def _with_old_keys_pooled(state: State) -> State:
    """Only the newest steps stay apart by key. The total loses nothing."""
    panes = np.sort(concatenate(list(state.parts.values())).times())
    if len(panes) <= MOST_CELLS:
        return state
    oldest = panes[-MOST_CELLS * 3 // 4]
    parts: dict[Key, Entries] = {k: e.take(e.times() >= oldest) for k, e in state.parts.items()}
    older = [e.take(e.times() < oldest) for e in state.parts.values()]
    width = len(state.settings.names or ())
    key: Key = (OLDER_KEYS,) * width if width > 1 else OLDER_KEYS
    parts[key] = concatenate([*older, *([parts[key]] if key in parts else [])])
    return state._replace(parts=parts)
