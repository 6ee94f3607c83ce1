"""An accumulator with one window: feeding it, and cutting views and snapshots from it."""

from collections.abc import Sequence
from datetime import tzinfo
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from streamprc._accumulators import notebook
from streamprc._accumulators.base import Mergeable
from streamprc._accumulators.series import Series
from streamprc._counts.core import Core
from streamprc._counts.settings import Settings
from streamprc._counts.state import State
from streamprc._counts.views import CoreView
from streamprc._input.labels import Label
from streamprc._kernel.entries import Entries
from streamprc._windows.extent import Length
from streamprc._windows.subwindow import Subwindow

_MOST_VIEWS = 16


class Accumulator(Mergeable):
    """A subclass picks a codec and names its readers. It inherits `update` from the kernel."""

    if TYPE_CHECKING:

        def _rows(self) -> int | None: ...
        def _sums(self, formula: object, label: object) -> tuple[int, int, int, int] | None: ...
        def _score(
            self,
            formula: object,
            average: object,
            pos_label: object,
            labels: object,
            zero_division: object,
        ) -> Any: ...

    @classmethod
    def _snapshot_of(
        cls, settings: Settings, labels: Sequence[Label | None], sums: Entries
    ) -> Self:
        return cls._holding(Core.of(State.of_sums(settings, labels, sums)))

    def update_many(
        self,
        y_true: object,
        y_pred: object,
        w: object = None,
        *,
        t: object = None,
        count: object = None,
    ) -> None:
        """Count columns of rows, with the same result as `update` on each in turn.

        A column is a list, or comes from NumPy, pandas, Polars or Arrow. One `w` or `t` may stand
        for all. With `count`, each row stands for so many, as after a GROUP BY. If any row is
        refused, none is counted.
        """
        if count is not None or not self._add_short(None, y_true, y_pred, w, t):
            self._core.add_columns(None, y_true, y_pred, w, t, count)

    @property
    def n(self) -> int:
        """The number of rows held."""
        rows = self._rows()
        return self._core.totals()[0] if rows is None else rows

    @cached_property
    def _views(self) -> dict[Any, Self]:
        """A view is quick from its second read on, so `last(...).f1()` gets the same one."""
        return {}

    def revert(self, y_true: object, y_pred: object, w: object = 1, *, t: object = None) -> None:
        """Take back a row, given as it was to `update`. One that has expired changes nothing."""
        self._core.remove_row(None, y_true, y_pred, w, t)

    def last(self, length: Length, *, ago: Length | None = None) -> Self:
        """A live, read-only view of the newest rows or time, or of those that ended `ago`.

        >>> from streamprc import Confusion
        >>> m = Confusion(window=1000)
        >>> recent = m.last(2)
        >>> m.update_many([1, 1, 1, 1], [1, 1, 1, 0])
        >>> m.recall(), recent.recall()
        (0.75, 0.5)
        """
        asked = length, ago, type(length), type(ago)
        try:
            return self._views[asked]
        except (KeyError, TypeError):  # Not `suppress`, which would cost more than all the rest.
            pass
        return self._new_view(asked, self._core.subwindow().last(length, ago))

    def _new_view(self, asked: object, subwindow: Subwindow) -> Self:
        view = self._holding(CoreView.of_part(self._core, subwindow))
        if len(self._views) >= _MOST_VIEWS:
            self._views.clear()
        return self._views.setdefault(asked, view)

    def faded(self, half_life: Length | float) -> Self:
        """A live, read-only view in which a row's weight halves with each `half_life` of age.

        It covers what the window holds, and ages by whole panes where that has panes. So the
        half-life must be a pane or longer. A number of rows may have a fraction.

        >>> from streamprc import Confusion
        >>> m = Confusion(window=1000)
        >>> m.update_many([1, 1, 1], [1, 1, 0])
        >>> m.faded(1).counts()
        Counts(tp=0.75, fp=0, fn=1, tn=0)
        """
        asked = half_life, type(half_life)
        try:
            return self._views[asked]
        except (KeyError, TypeError):
            pass
        return self._new_view(asked, self._core.subwindow().faded(half_life))

    def snapshot(self) -> Self:
        """The rows held at this moment, detached, in an accumulator with no window."""
        return self._like(self._core.snapshot())

    def between(self, start: object, end: object) -> Self:
        """A snapshot of the rows with `start <= t < end`. Both must lie on the edge of a pane."""
        return self._like(self._core.snapshot((start, end)))

    def series(
        self, every: Length, *, window: Length | None = None, tz: str | tzinfo | None = None
    ) -> Series[Self]:
        """A snapshot for each step of `every`, or for the `window` that ends with that step.

        "hour", "day", "week" (from Monday) and "month" follow the calendar in the zone `tz`.

        >>> from streamprc import Confusion
        >>> m = Confusion(step="1h")
        >>> m.update_many([1, 1, 1], [1, 0, 1], t=[0, 60, 86_400])
        >>> [(str(start.date()), day.recall()) for start, day in m.series("1d")]
        [('1970-01-01', 0.5), ('1970-01-02', 1.0)]
        """
        with self._core.lock:
            steps, labels = self._core.steps(every, window, tz)
            provisional = self._core.provisional_panes()
        return Series(steps, type(self), self._core.settings, labels, provisional)

    def _repr_html_(self) -> str:
        return notebook.table(self, "", [("", self._core.evaluation().glance())], 1)

    def __repr__(self) -> str:
        view = " view" if isinstance(self._core, CoreView) else ""
        return f"<{type(self).__name__}({self._core.settings.describe()}){view}, n={self.n:,}>"
