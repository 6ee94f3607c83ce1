"""An accumulator with one window: feeding it, and cutting views and snapshots from it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, Self

from streamprc._accumulators.keys import Key
from streamprc._accumulators.ledger import Ledger, batch_rows
from streamprc._accumulators.mergeable import Mergeable
from streamprc._accumulators.series import Series
from streamprc._accumulators.settings import Settings
from streamprc._accumulators.state import State
from streamprc._errors import InputError, WindowError, quote
from streamprc._input.labels import Label
from streamprc._kernel import kernel
from streamprc._kernel.entries import SMALL_LABELS, Entries, Step
from streamprc._windows.extent import Length
from streamprc._windows.kinds import new_window
from streamprc._windows.steps import Steps
from streamprc._windows.stretch import Stretch, View, summed
from streamprc._windows.timekeeper import Moment
from streamprc._windows.window import Window

_DEFAULTS = {"per_label": True, "digits": 3}


class Accumulator(Mergeable, kernel.Counter):
    """A subclass supplies a codec and the readers. `update` is inherited from the kernel."""

    def _set_up(self, settings: Settings) -> None:
        super()._set_up(settings)
        window = self._window = new_window(self._time)
        self._stretch = Stretch(lambda: window, self._time, settings.extent.length)
        coder = settings.codec.coder(self._labels.index)
        self._bind(kernel.Guard(), self._time.timeline, coder, window.store)

    @classmethod
    def _view_of(cls, owner: Ledger, stretch: Stretch) -> Self:
        """A view has the settings of a snapshot, since copying or storing it takes one."""
        view = cls.__new__(cls)
        view._settings = owner._settings.of_snapshot()
        view._labels, view._time = owner._labels, owner._time
        view._window, view._stretch = View(stretch), stretch
        view._bind(owner._guard, owner._time.timeline, kernel.Coder(owner._labels.index), None)
        return view

    @classmethod
    def _snapshot_of(
        cls, settings: Settings, labels: Sequence[Label | None], entries: Entries
    ) -> Self:
        return cls._from_state(settings.of_snapshot(), State(labels, Moment(), {None: entries}))

    def _windows(self) -> Mapping[Key, Window]:
        return {None: self._window}

    def _window_of(self, key: Key) -> Window:
        return self._window

    def _add(self, key: Key, cells: Any, weight: int, when: int | None) -> None:
        self._window.add(cells, weight, when)

    def _plan(self, parts: Mapping[Key, Entries], floor: int) -> list[Step]:
        return self._window.plan(parts[None])

    def _clearing(self) -> list[Step]:
        return self._window.clearing()

    def _span(self) -> tuple[datetime, datetime] | None:
        return self._stretch.span()

    def _state(self) -> State:
        state = super()._state()
        return state._replace(moment=Moment()) if isinstance(self._window, View) else state

    def _require_writable(self) -> None:
        if isinstance(self._window, View):
            raise WindowError(
                "A view is read-only. Change the accumulator that it came from, or its copy()."
            )

    def _update(self, y_true: Any, y_pred: Any, w: Any, t: Any) -> None:
        self._add_row(None, y_true, y_pred, w, t)

    def update_many(self, y_true: Any, y_pred: Any, w: Any = None, *, t: Any = None) -> None:
        """Count columns of rows, with the same result as `update` on each in turn.

        A column is a list, or comes from NumPy, pandas, Polars or Arrow. If any row is
        refused, none is counted.
        """
        self._require_writable()
        if w is None and self._add_in_one_pass(y_true, y_pred, t):
            return
        batch = self._settings.codec.batch(y_true, y_pred)
        rows = batch_rows(batch, w, t)
        if batch.length:
            self._add_batch(batch, rows)

    def _add_in_one_pass(self, y_true: Any, y_pred: Any, t: Any) -> bool:
        """A short cut for small integer labels. The general path finds the row behind a refusal."""
        if self._settings.extent.rows:
            return False
        columns = self._settings.codec.integer_pairs(y_true, y_pred)
        if columns is None:
            return False
        with self._guard, suppress(InputError):
            self._refresh()
            if summary := self._window.summarise_pairs(columns[0], columns[1], t):
                entries, moment = summary
                self._commit(State([None, *range(SMALL_LABELS)], moment, {None: entries}))
                return True
        return False

    def revert(self, y_true: Any, y_pred: Any, w: Any = 1, *, t: Any = None) -> None:
        """Take back a row, given as it was to `update`. One that has expired changes nothing."""
        self._remove_row(None, y_true, y_pred, w, t)

    def last(self, length: Length, *, ago: Length | None = None) -> Self:
        """A live, read-only view of the newest rows or time, or of those that ended `ago`.

        >>> from streamprc import Confusion
        >>> m = Confusion(window=1000)
        >>> recent = m.last(2)
        >>> m.update_many([1, 1, 1, 1], [1, 1, 1, 0])
        >>> m.recall(), recent.recall()
        (0.75, 0.5)
        """
        return self._view_of(self, self._stretch.last(length, ago))

    def snapshot(self) -> Self:
        """The rows held at this moment, detached, in an accumulator with no window."""
        with self._guard:
            self._refresh()
            labels, entries = self._labels.names.copy(), self._window.tally().export()
        return self._snapshot_of(self._settings, labels, entries)

    def between(self, start: Any, end: Any) -> Self:
        """A snapshot of the rows with `start <= t < end`. Both must lie on the edge of a pane."""
        with self._guard:
            self._refresh()
            labels, entries = self._labels.names.copy(), self._stretch.between(start, end)
        return self._snapshot_of(self._settings, labels, summed(entries).export())

    def series(self, every: Length, *, window: Length | None = None) -> Series[Self]:
        """A snapshot for each step of `every`, or for the `window` that ends with that step.

        >>> from streamprc import Confusion
        >>> m = Confusion(step="1h")
        >>> m.update_many([1, 1, 1], [1, 0, 1], t=[0, 60, 86_400])
        >>> [(str(start.date()), day.recall()) for start, day in m.series("1d")]
        [('1970-01-01', 0.5), ('1970-01-02', 1.0)]
        """
        with self._guard:
            self._refresh()
            labels, steps = self._labels.names.copy(), Steps(self._stretch, every, window)
        return Series(steps, partial(self._snapshot_of, self._settings, labels))

    def _summary(self, average: str | None) -> dict[str, float]:
        """The columns that stand for this accumulator in a table; None is the usual average."""
        raise NotImplementedError

    def _support(self, score: str, average: str | None) -> float:
        """The weight of the rows that a score is computed from."""
        return self.weight

    def _cells(self) -> Iterator[tuple[int, int, int]]:
        """(cell, n, fixed weight) for each cell in use. Hold the guard."""
        self._refresh()
        return iter(self._window.tally().items())

    def __repr__(self) -> str:
        view = " view" if isinstance(self._window, View) else ""
        return f"<{type(self).__name__}({describe(self._settings)}){view}, n={self.n:,}>"


def describe(settings: Settings) -> str:
    """The arguments that are not at their default."""
    arguments = settings.arguments().items()
    return ", ".join(f"{k}={quote(v)}" for k, v in arguments if v != _DEFAULTS.get(k))
