"""Labels, time and windows under one guard, and the only ways in which they change.

Every change is checked in full before any of it is made, so a call that raises changes nothing.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

import numpy as np

from streamprc._accumulators.codecs.codec import Batch
from streamprc._accumulators.keys import Key
from streamprc._accumulators.label_table import MAX_CLASSES, LabelTable, too_many_classes
from streamprc._accumulators.settings import Settings
from streamprc._accumulators.state import State
from streamprc._input.columns import number_array, require_length
from streamprc._input.weights import fixed
from streamprc._kernel import kernel
from streamprc._kernel.entries import EMPTY, NEVER, Entries, Ints, Step
from streamprc._windows.rows import Rows
from streamprc._windows.timekeeper import Timekeeper
from streamprc._windows.window import Window


class Ledger:
    """A subclass holds the windows: one, or one for each key."""

    _guard: Any

    def _set_up(self, settings: Settings) -> None:
        """Become empty, with these settings. A subclass goes on to bind its kernel."""
        self._settings = settings
        self._labels = LabelTable(settings.codec)
        self._time = Timekeeper(settings.extent, settings.clock, settings.max_ahead)

    @classmethod
    def _from_state(cls, settings: Settings, state: State | None = None) -> Self:
        new = cls.__new__(cls)
        new._set_up(settings)
        if state is not None:
            new._commit(state, whole=False)
        return new

    def _windows(self) -> Mapping[Key, Window]:
        raise NotImplementedError

    def _window_of(self, key: Key) -> Window:
        """The window that holds the key's rows, or an empty one. Changes nothing."""
        raise NotImplementedError

    def _add(self, key: Key, cells: Any, weight: int, when: int | None) -> None:
        raise NotImplementedError

    def _plan(self, parts: Mapping[Key, Entries], floor: int) -> list[Step]:
        """The steps that add the parts, once the oldest pane held is `floor`."""
        raise NotImplementedError

    def _refresh(self) -> None:
        """Bring everything up to the present. Each use of the guard starts with it."""
        self._time.catch_up()

    def _refresh_for_row(self) -> None:
        """As much of `_refresh` as adding one row needs."""
        self._refresh()

    def _require_writable(self) -> None:
        """Only a view refuses."""

    def _state(self) -> State:
        with self._guard:
            self._refresh()
            parts = {key: window.export() for key, window in self._windows().items()}
            return State(self._labels.names.copy(), self._time.moment(), parts)

    def _live_ids(self) -> list[int]:
        cells = [window.tally().export().cell for window in self._windows().values()]
        state = State(self._labels.names, self._time.moment(), {None: Entries(_joined(cells))})
        return [id_ for id_ in state.used_ids(self._settings.codec) if id_]

    def _add_row(self, key: Key, y_true: Any, y_pred: Any, w: Any, t: Any) -> None:
        self._require_writable()
        row, weight = self._settings.codec.row(y_true, y_pred), fixed(w)
        with self._guard:
            self._refresh_for_row()
            when, moment = self._time.stamp(t)
            self._window_of(key).require_room(1, weight)
            classes = self._labels.check(row.labels, self._live_ids)
            if classes > MAX_CLASSES:
                raise too_many_classes(classes, row.labels[0][1])
            cells = row.cells(self._labels.ids(item for _, item in row.labels))
            self._time.accept(moment)
            self._add(key, cells, weight, when)

    def _remove_row(self, key: Key, y_true: Any, y_pred: Any, w: Any, t: Any) -> None:
        self._require_writable()
        row, weight = self._settings.codec.row(y_true, y_pred), fixed(w)
        with self._guard:
            self._refresh()
            when = None if self._settings.extent.rows else self._time.stamp(t)[0]
            self._labels.check(row.labels, self._live_ids)
            # An unknown label gets an id that no cell has, so the window finds nothing held.
            known, unknown = self._labels.index.ids, len(self._labels.names)
            ids = [0 if item is None else known.get(item, unknown) for _, item in row.labels]
            window, cells = self._window_of(key), row.cells(ids)
            self._settings.codec.check_revert(cells, weight, partial(window.held_with, when))
            window.remove(cells, weight, when)

    def _add_batch(
        self,
        batch: Batch,
        rows: Rows,
        split: Callable[[Entries], Mapping[Key, Entries]] = lambda entries: {None: entries},
    ) -> None:
        with self._guard:
            self._refresh()
            labels = self._labels.read_columns(batch.columns, self._live_ids)
            summary, moment = self._window_of(None).summarise(rows)
            parts, late = {}, moment.late
            for key, entries in split(summary).items():
                kept, overtaken = self._window_of(key).admit(entries)
                parts[key] = kept.with_cells(batch.widen(kept.cell))
                late += overtaken
            self._commit(State(labels, moment._replace(late=late), parts))

    def _commit(self, state: State, *, whole: bool = True) -> None:
        """Add a state whose times have been checked. Hold the guard, unless nobody else can."""
        floor = self._time.floor_after(state.moment)
        if floor != NEVER:
            parts = {key: e.take(e.times() >= floor) for key, e in state.parts.items()}
            state = state._replace(parts=parts)
        old = state.used_ids(self._settings.codec)
        labels = [("A label", state.labels[id_]) for id_ in old]
        crowded = self._labels.check(labels, self._live_ids) > MAX_CLASSES
        if crowded:
            self._rehearse(state, old)
        try:
            self._apply(state, old, floor, whole=whole)
        finally:
            if crowded:
                self._labels.sweep(self._live_ids())

    def _apply(self, state: State, old: list[int], floor: int, *, whole: bool) -> None:
        new = self._labels.ids(state.labels[id_] for id_ in old)
        steps = self._plan(state.relabelled(self._settings.codec, old, new), floor)
        steps.insert(0, partial(self._time.timeline.absorb, *state.moment))
        if whole:
            kernel.run_whole(steps)
        else:  # Nobody has seen this ledger yet, so an interruption cannot leave it half changed.
            for step in steps:
                step()

    def _rehearse(self, state: State, old: list[int]) -> None:
        """Count the classes on a copy: the new rows may push out as many as they bring."""
        classes = len({state.labels[id_] for id_ in old} - {None})
        if classes <= MAX_CLASSES:
            copy = self._from_state(self._settings, self._state())
            copy._apply(state, old, copy._time.floor_after(state.moment), whole=False)
            classes = len(copy._live_ids())
        if classes > MAX_CLASSES:
            raise too_many_classes(classes, state.labels[old[-1]])


def batch_rows(batch: Batch, w: Any, t: Any) -> Rows:
    """The batch with its weights and times."""
    columns = {}
    for name, column in (("w", w), ("t", t)):
        if column is not None:
            columns[name] = number_array(column, name)
            require_length(batch.length, len(columns[name]), name)
    return Rows(batch.length, batch.cells, columns.get("w"), columns.get("t"))


def _joined(cells: list[Ints]) -> Ints:
    return np.concatenate([EMPTY.cell, *cells])
