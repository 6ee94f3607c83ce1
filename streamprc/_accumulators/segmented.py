"""`Segmented`: an accumulator for each key, on one *now*."""

from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Final, TypeVar, cast

import numpy as np

from streamprc._accumulators import keys as key_columns
from streamprc._accumulators.accumulator import Accumulator, describe
from streamprc._accumulators.keys import OVERFLOW, Key, key_order, plain_key
from streamprc._accumulators.ledger import batch_rows
from streamprc._accumulators.mergeable import Mergeable
from streamprc._accumulators.places import Places
from streamprc._accumulators.ranking import below, worst
from streamprc._accumulators.settings import Settings
from streamprc._accumulators.state import State
from streamprc._errors import InputError, quote
from streamprc._extras import require_extra
from streamprc._input.coded import Coded
from streamprc._input.columns import require_length
from streamprc._input.times import instant_column
from streamprc._kernel import kernel
from streamprc._kernel.entries import EMPTY, Entries, Step, concatenate
from streamprc._scores.averages import single_average
from streamprc._windows.extent import is_row_count
from streamprc._windows.rows import Rows
from streamprc._windows.stretch import Stretch, View
from streamprc._windows.timekeeper import Moment
from streamprc._windows.window import Window

if TYPE_CHECKING:
    import pandas as pd

A = TypeVar("A", bound=Accumulator)


class Segmented(Mergeable, kernel.Router, Mapping[Any, A]):
    """Scores by country, model version or any other key: a mapping from key to a live view.

    `template` is an empty accumulator whose class and settings every segment takes. A key is a
    label, None, or a tuple of those. Past `max_segments`, new keys pool under `OVERFLOW` until
    that segment is empty again.

    >>> from streamprc import Confusion
    >>> by = Segmented(Confusion())
    >>> by.update(("DE", "v2"), 1, 1)
    >>> by.update(("FR", "v2"), 1, 0)
    >>> by["DE", "v2"].recall(), by.total().recall()
    (1.0, 0.5)
    >>> by.worst("recall", 1)
    [(('FR', 'v2'), 0.0)]
    """

    OVERFLOW: Final = OVERFLOW

    def __init__(self, template: A, max_segments: int = 10_000) -> None:
        if not isinstance(template, Accumulator) or isinstance(template._window, View):
            raise InputError(
                f"template is {quote(template)}. Pass an accumulator, such as Confusion('1h')."
            )
        if template.n:
            raise InputError(
                f"template holds {template.n:,} rows, which belong to no segment. "
                "Pass an empty accumulator."
            )
        if not is_row_count(max_segments) or max_segments < 1:
            raise InputError(f"max_segments is {quote(max_segments)}. Pass a positive int.")
        self._set_up(replace(template._settings, max_segments=int(max_segments)))

    def _set_up(self, settings: Settings) -> None:
        super()._set_up(settings)
        self._kind: type[A] = settings.kind
        self._places = Places(self._time, settings.max_segments or 0)
        coder = settings.codec.coder(self._labels.index)
        self._bind(kernel.Guard(), self._time.timeline, coder, self._places.stores)

    def _refresh(self) -> None:
        super()._refresh()
        self._sweep()

    def _refresh_for_row(self) -> None:
        self._time.catch_up()
        self._sweep_if_crowded()

    def _sweep_if_crowded(self) -> None:
        """Until then an emptied segment stays, so that its key's next row is a quick one."""
        if self._places.crowded():
            self._sweep()

    def _sweep(self) -> None:
        self._places.sweep()
        pooling = OVERFLOW in self._places.windows and self._time.timeline.reach
        self._checked_pane = self._time.timeline.pane if pooling else None

    def _windows(self) -> Mapping[Key, Window]:
        return self._places.windows

    def _window_of(self, key: Key) -> Window:
        return self._places.window(self._places.holder(key))

    def _add(self, key: Key, cells: Any, weight: int, when: int | None) -> None:
        self._sweep_if_crowded()
        holder = self._places.holder(key)
        window = self._places.window_to_fill(holder)
        window.add(cells, weight, when)
        if holder not in self._places.windows:
            kernel.run_whole(self._places.seating(holder, window))
            self._sweep_if_crowded()

    def _plan(self, parts: Mapping[Key, Entries], floor: int) -> list[Step]:
        return self._places.plan(parts, floor)

    def _commit(self, state: State, *, whole: bool = True) -> None:
        super()._commit(state, whole=whole)
        self._sweep()

    def _clearing(self) -> list[Step]:
        return self._places.clearing()

    def _span(self) -> tuple[datetime, datetime] | None:
        # Only a history's span depends on its rows: it starts with the first of any segment.
        keys = list(self._windows()) if not self._settings.extent.length else []
        spans = [self._stretch(key).span() for key in keys or [None]]
        return min((span for span in spans if span), default=None)

    def _stretch(self, key: Key) -> Stretch:
        places = self._places
        return Stretch(lambda: places.window(key), self._time, self._settings.extent.length)

    def _update(self, key: Any, y_true: Any, y_pred: Any, w: Any, t: Any) -> None:
        self._add_row(plain_key(key), y_true, y_pred, w, t)

    def revert(self, key: Any, y_true: Any, y_pred: Any, w: Any = 1, *, t: Any = None) -> None:
        """Take back a row, given as it was to `update`. One that has expired changes nothing."""
        plain = plain_key(key)
        with self._guard:
            self._remove_row(plain, y_true, y_pred, w, t)
            self._places.review(self._places.holder(plain))

    def update_many(
        self, keys: Any, y_true: Any, y_pred: Any, w: Any = None, *, t: Any = None
    ) -> None:
        """Count columns of rows. `keys` is a column, or a data frame whose rows are the keys."""
        coded, batch = key_columns.encode_keys(keys), self._settings.codec.batch(y_true, y_pred)
        require_length(batch.length, len(coded.codes), "keys")
        rows = batch_rows(batch, w, t)
        if not batch.length:
            return
        with self._guard:
            self._refresh()
            holders = self._holders(coded, rows)
            numbers = {key: number for number, key in enumerate(dict.fromkeys(holders.values()))}
            if len(numbers) * batch.bound >= 1 << 63:
                raise InputError("The batch has too many distinct keys and labels. Split it.")
            # A row's segment rides in the high part of its cells, so one pass sums them all.
            shifts = np.zeros(len(coded.values), np.int64)
            shifts[list(holders)] = [numbers[key] * batch.bound for key in holders.values()]
            self._add_batch(
                batch,
                rows._replace(shift=lambda part: shifts.take(coded.codes[part].astype(np.intp))),
                lambda entries: _split(entries, list(numbers), batch.bound),
            )

    def _holders(self, coded: Coded, rows: Rows) -> dict[int, Key]:
        """The segment of each key's code. Places go to keys in the order that they appear."""
        if not self._places.may_overflow(coded.values):
            return dict(enumerate(coded.values))
        staying, floor = coded, self._time.timeline.floor
        if self._time.timeline.reach and rows.t is not None:
            floor = self._time.floor_after(Moment(rows.newest()[1]))
            panes = instant_column(rows.t) // self._settings.extent.step
            staying = coded._replace(codes=coded.codes[panes >= floor])
        codes = staying.first_rows()
        holders = self._places.holders((coded.values[code] for code in codes), floor)
        return {code: holders[coded.values[code]] for code in codes} or {0: OVERFLOW}

    def __getitem__(self, key: Any) -> A:
        try:
            plain = key if key is OVERFLOW else plain_key(key)
        except InputError:
            raise KeyError(key) from None
        with self._guard:
            self._refresh()
            if plain not in self._places.windows:
                raise KeyError(key)
        return self._kind._view_of(self, self._stretch(plain))

    def __iter__(self) -> Iterator[Any]:
        with self._guard:
            self._refresh()
            return iter(sorted(self._places.windows, key=key_order))

    def __len__(self) -> int:
        with self._guard:
            self._refresh()
            return len(self._places.windows)

    def items(self) -> ItemsView[Any, A]:
        """The segments present at this moment, by key, each as a live view."""
        return {key: self._kind._view_of(self, self._stretch(key)) for key in self}.items()

    def values(self) -> ValuesView[A]:
        """The segments present at this moment, each as a live view."""
        return dict(self.items()).values()

    def total(self) -> A:
        """A new accumulator with the rows of every segment, as if there were no segments.

        Row windows without `t` have no common order, so their total is a snapshot of them all.
        """
        state = self._state()
        entries = concatenate(list(state.parts.values()))
        if state.moment.timed is False:
            return self._kind._snapshot_of(self._settings, state.labels, entries)
        settings = replace(self._settings, max_segments=None)
        return self._kind._from_state(settings, state._replace(parts={None: entries}))

    def _blank(self) -> A:
        return self._kind._snapshot_of(self._settings, [None], EMPTY)

    def _snapshots(self) -> Iterator[tuple[Key, A]]:
        """Every segment at one moment, in order."""
        with self._guard:
            keys = list(self)
            labels = self._labels.names.copy()
            parts = [self._places.windows[key].tally().export() for key in keys]
        for key, entries in zip(keys, parts, strict=True):
            yield key, self._kind._snapshot_of(self._settings, labels, entries)

    def worst(
        self, score: str = "f1", k: int = 5, *, min_support: float = 0, average: str = "auto"
    ) -> list[tuple[Any, float]]:
        """The `k` segments where the method `score` reads worst, as (key, value), worst first.

        It leaves out undefined scores, and those computed from fewer rows than `min_support`:
        for recall the true positives and misses, for precision the positive predictions.
        """
        return worst(
            self._blank(), self._snapshots(), score, k, min_support, single_average(average)
        )

    def below(
        self, score: str, floor: float, level: float = 0.95, *, average: str = "auto"
    ) -> list[Any]:
        """The keys whose whole confidence interval for `score` lies under `floor`, worst first."""
        return below(self._blank(), self._snapshots(), score, floor, level, single_average(average))

    def to_pandas(self, average: str = "auto") -> "pd.DataFrame":
        """A row for each segment, indexed by key, with the columns of `Series.to_pandas`."""
        pandas = require_extra("pandas", "pandas")
        chosen = single_average(average)
        rows = {key: snapshot._summary(chosen) for key, snapshot in self._snapshots()}
        columns = list(self._blank()._summary(chosen))
        index = pandas.Index(list(rows), dtype=object, name="key", tupleize_cols=False)
        return cast("pd.DataFrame", pandas.DataFrame(list(rows.values()), index, columns))

    def __repr__(self) -> str:
        template = f"{self._kind.__name__}({describe(self._settings)})"
        overflow = ", one of them the overflow" if OVERFLOW in self else ""
        return f"<Segmented({template}), n={self.n:,} in {len(self):,} segments{overflow}>"


def _split(entries: Entries, keys: list[Key], bound: int) -> dict[Key, Entries]:
    """The entries of each key, in their order, with the key's number taken out of the cells."""
    numbers, cells = np.divmod(entries.cell, bound)
    order = numbers.astype(np.min_scalar_type(len(keys))).argsort(kind="stable")
    entries = entries.with_cells(cells).take(order)
    edges = numbers[order].searchsorted(np.arange(len(keys) + 1)).tolist()
    spans = zip(keys, edges, edges[1:], strict=False)
    return {key: entries.take(slice(start, stop)) for key, start, stop in spans if start < stop}
