"""Scores over time."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from streamprc._accumulators import notebook
from streamprc._accumulators.base import Mergeable, core_of
from streamprc._counts.order import order_of_step
from streamprc._counts.settings import Settings
from streamprc._counts.state import ALL_PANES, Provenance, State
from streamprc._extras import require_extra
from streamprc._input.labels import Label
from streamprc._kernel.entries import EMPTY, Entries
from streamprc._names import public
from streamprc._scores.averages import single_average
from streamprc._windows.steps import Steps
from streamprc._windows.timekeeper import Moment

if TYPE_CHECKING:
    import pandas as pd

A = TypeVar("A", bound=Mergeable)


@public
class Series(Sequence[tuple[Any, A]]):
    """(start, snapshot) pairs, oldest first, as `series` found them. Each is made on demand.

    `start` is a `datetime`, in UTC or the zone asked for; or the index of the step's first row.
    """

    # Released pickles lack these.
    _labels: Sequence[Label | None] = ()
    _provisional: tuple[int, int] | None = None

    def __init__(
        self,
        steps: Steps,
        snapshot: Callable[[Entries], A],
        labels: Sequence[Label | None],
        provisional: tuple[int, int] | None,
    ) -> None:
        self._steps, self._snapshot = steps, snapshot
        self._labels, self._provisional = labels, provisional

    def __len__(self) -> int:
        return len(self._steps)

    def _walk(self, which: slice) -> Iterator[tuple[Any, A]]:
        steps = zip(self._steps.walk(which), self._steps.bounds(which), strict=True)
        for (start, sums), bounds in steps:
            core = core_of(snapshot := self._snapshot(sums.export()))
            if self._labels:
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
            rows.append(core_of(snapshot).sheet().columns(chosen, scores))
        columns = list(core_of(self._snapshot(EMPTY)).sheet().columns(chosen, scores))
        index = pandas.Index(starts, name="start")
        return cast("pd.DataFrame", pandas.DataFrame(rows, index=index, columns=columns))

    def _repr_html_(self) -> str:
        newest = self._walk(slice(-notebook.MOST_LINES, None))
        lines = ((start, core_of(snapshot).sheet().glance()) for start, snapshot in newest)
        return notebook.table(self, "start", lines, len(self))

    def __repr__(self) -> str:
        return f"<Series of {len(self):,} steps>"
