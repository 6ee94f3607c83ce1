"""Scores over time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from streamprc._accumulators import notebook
from streamprc._accumulators.base import Mergeable, core_of
from streamprc._counts.core import Core
from streamprc._counts.order import order_of_step
from streamprc._counts.settings import Settings
from streamprc._counts.state import ALL_PANES, Provenance, State
from streamprc._extras import require_extra
from streamprc._input.labels import Label
from streamprc._kernel.entries import EMPTY, Entries
from streamprc._names import old_pickles, public
from streamprc._scores.averages import single_average
from streamprc._windows.steps import Steps
from streamprc._windows.timekeeper import Moment

if TYPE_CHECKING:
    import pandas as pd

    from streamprc._scores.findings import Incident

A = TypeVar("A", bound=Mergeable)


@public
class Series(Sequence[tuple[Any, A]]):
    """(start, snapshot) pairs, oldest first, as `series` found them. Each is made on demand.

    `start` is a `datetime`, in UTC or the zone asked for; or the index of the step's first row.
    """

    def __init__(
        self,
        steps: Steps,
        kind: type[A],
        settings: Settings,
        labels: Sequence[Label | None],
        provisional: tuple[int, int] | None,
    ) -> None:
        self._steps, self._kind, self._settings = steps, kind, settings
        self._labels, self._provisional = labels, provisional

    def _snapshot(self, sums: Entries) -> A:
        return self._kind._holding(Core.of(State.of_sums(self._settings, self._labels, sums)))

    def __getstate__(self) -> dict[str, Any]:
        """The rows go as an accumulator whose window just holds them, and so as a record."""
        extent, moment = self._steps.holder()
        settings = replace(self._settings, extent=extent)
        state = State(settings, self._labels, moment, {None: self._steps.entries})
        rows = self._kind._holding(Core.of(state))
        return {"rows": rows, "layout": self._steps.layout(), "provisional": self._provisional}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if "rows" in stored:
            state, kind = core_of(stored["rows"]).state(), type(stored["rows"])
            settings, labels, entries = state.settings, state.labels, state.parts[None]
            layout = stored["layout"]
        else:
            kind, settings, labels, entries, layout = old_pickles.series_parts(stored)
        steps = Steps.of_layout(entries, layout)
        Series.__init__(self, steps, kind, settings, labels, stored.get("provisional"))

    def __len__(self) -> int:
        return len(self._steps)

    def _walk(self, which: slice) -> Iterator[tuple[Any, A]]:
        steps = zip(self._steps.walk(which), self._steps.bounds(which), strict=True)
        for (start, sums), bounds in steps:
            core = core_of(snapshot := self._snapshot(sums.export()))
            core.provenance = self._provenance(core.settings, *bounds)
            yield start, snapshot

    def _provenance(self, settings: Settings, first: int, stop: int) -> Provenance:
        entries, is_around = order_of_step(self._steps, first, stop)
        order, span = State(settings, self._labels, Moment(), {None: entries}), self._provisional
        is_provisional = span and span[0] < stop and first <= span[1]
        return Provenance(order, is_around, ALL_PANES if is_provisional else None)

    def __iter__(self) -> Iterator[tuple[Any, A]]:
        return self._walk(slice(None))

    @overload
    def __getitem__(self, index: int) -> tuple[Any, A]: ...
    @overload
    def __getitem__(self, index: slice) -> list[tuple[Any, A]]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return list(self._walk(index))
        return next(self._walk(slice(range(len(self))[index], None)))

    def to_pandas(
        self, average: str = "auto", *, scores: Sequence[str] | None = None
    ) -> "pd.DataFrame":
        """A row for each step, indexed by start: n, and `scores` or precision, recall and f1.

        "auto" is the class's default average. For a `ScoreCurve` the columns are n,
        average_precision and roc_auc.
        """
        pandas = require_extra("pandas", "pandas")
        chosen, starts, rows = single_average(average), [], []
        for start, snapshot in self:
            starts.append(start)
            rows.append(core_of(snapshot).evaluation().columns(chosen, scores))
        columns = list(core_of(self._snapshot(EMPTY)).evaluation().columns(chosen, scores))
        index = pandas.Index(starts, name="start")
        return cast("pd.DataFrame", pandas.DataFrame(rows, index=index, columns=columns))

    def _repr_html_(self) -> str:
        newest = self._walk(slice(-notebook.MOST_LINES, None))
        lines = ((start, core_of(snapshot).evaluation().glance()) for start, snapshot in newest)
        return notebook.table(self, "start", lines, len(self))

    def __repr__(self) -> str:
        return f"<Series of {len(self):,} steps>"


def incidents_of(series: Series[A], score: str) -> "list[Incident]":
    """Those that a picture of it shades."""
    from streamprc._counts.incidents import incidents_in_steps  # It would slow every import.

    if not series._labels:
        return []
    settings = core_of(series._snapshot(EMPTY)).settings
    return incidents_in_steps(series._steps, settings, series._labels, score, series._provisional)
