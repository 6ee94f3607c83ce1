"""What the Spark and Dask adapters share: each partition fills an accumulator, and those merge."""

import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, Generic, TypeVar

import numpy as np

from streamprc._accumulators.base import Mergeable, core_of, like, merge
from streamprc._counts.state import State
from streamprc._counts.views import CoreView
from streamprc._errors import InputError, MergeError, quote
from streamprc._input.times import MICROS
from streamprc._windows.timekeeper import Moment

M = TypeVar("M", bound=Mergeable)

# How an error names a row of an argument: y_true[7], An item of y_pred[7], keys['a'][7].
_ROW = re.compile(r"(An item of )?(y_true|y_pred|w|t|keys)(?:\[[^]]*\])?\[\d+\]")


class Job(Generic[M]):
    """A template and the columns that feed it, checked before any work starts.

    It travels to the workers. A task starts from a new accumulator, so it is safe to retry.
    """

    def __init__(
        self, template: M, y_true: Any, y_pred: Any, w: Any, t: Any, by: str | Sequence[str] | None
    ) -> None:
        _require_usable(template, t, by)
        named = {"y_true": y_true, "y_pred": y_pred, "w": w, "t": t}
        self.columns = {argument: name for argument, name in named.items() if name is not None}
        self._by = list(by) if isinstance(by, list | tuple) else by
        keys: list[Any] = self._by if isinstance(self._by, list) else [] if by is None else [by]
        predictions = [y_pred]
        if isinstance(y_pred, list | tuple):
            predictions = self.columns["y_pred"] = list(y_pred)
        given = {name: [x] for name, x in named.items()} | {"y_pred": predictions, "by": keys}
        mentions = [(argument, name) for argument, names in given.items() for name in names]
        for argument, name in mentions:
            if not isinstance(name, str) and (name is not None or argument not in ("w", "t")):
                shown = f"a {type(name).__name__}" if hasattr(name, "isin") else quote(name)
                raise InputError(
                    f"{argument} is {shown}. Pass the name of a column, as text. "
                    "Add a computed column to the frame first."
                )
        self._mentions = [name for _, name in mentions if name is not None]
        self.wanted = list(dict.fromkeys(map(str, self._mentions)))
        core = core_of(template)
        state, clock, self._stamp = core.state(), time.time, None
        if keys:
            state = _named(state, keys, is_list=isinstance(self._by, list))
        if core.settings.extent.step and not core.settings.extent.by_row:
            now = core.time.read_clock()
            # The template's clock may not travel, so the workers get one that is set by it.
            clock = partial(_shifted_clock, now / MICROS - time.time())
            self._stamp = np.datetime64(now, "us") if t is None else None
        state = state.emptied(state.moment.now)
        self._template = template.copy()
        self._start = state._replace(settings=replace(state.settings, clock=clock))

    def named(self, template: M) -> M:
        """A copy of the template, with the names that `by` gives."""
        state = core_of(template).state()
        settings = replace(state.settings, names=self._start.settings.names)
        return like(template, state._replace(settings=settings))

    def wanted_twice(self, name: str) -> bool:
        return self._mentions.count(name) > 1

    def names(self, available: Iterable[Any]) -> list[str]:
        """The columns to select, each once."""
        present = list(available)
        for name in self.wanted:
            if present.count(name) != 1:
                amount = "more than one" if name in present else "no"
                raise InputError(
                    f"The frame has {amount} column {quote(name)}. It has {quote(present)}."
                )
        return self.wanted

    def fill(self, tables: Iterable[Any], count: str | None = None) -> M:
        """The accumulator of one partition: pandas frames or Arrow batches, perhaps of groups."""
        m: Any = self._empty()
        for table in tables:
            if not len(table):  # An empty partition's columns can be of any type.
                continue
            columns = {argument: _select(table, name) for argument, name in self.columns.items()}
            if self._stamp is not None:
                columns["t"] = self._stamp
            if count is not None:
                columns["count"] = table[count]
            keys = [] if self._by is None else [_select(table, self._by)]
            try:
                m.update_many(*keys, **columns)
            except InputError as error:
                raise InputError(self._in_columns(str(error))) from None
        filled: M = m
        return filled

    def merge(self, *parts: M) -> M:
        return merge(chain([self._empty()], parts))

    def result(self, template: M, parts: Iterable[M]) -> M:
        """The parts in a copy of the template, which has the caller's own clock."""
        total = merge(chain([self.named(template)], parts))
        if self._stamp is not None and total.n:
            core_of(total).accept(Moment(follows_clock=True))
        return total

    def _empty(self) -> M:
        return like(self._template, self._start)

    def _in_columns(self, message: str) -> str:
        """A row's index in one batch of one partition would only mislead, so name its column."""
        found = _ROW.match(message)
        if found is None:
            return message
        item, argument = found.groups()
        name = self._by if argument == "keys" else self.columns.get(argument)
        place = f"column{'s' * isinstance(name, list)} {quote(name)}"
        return f"{'An item' if item else 'A value'} in the {place}{message[found.end() :]}"


def _require_usable(template: object, t: object, by: object) -> None:
    if not isinstance(template, Mergeable):
        raise InputError(
            f"template is {quote(template)}. Pass an empty accumulator, such as Confusion('1d')."
        )
    if isinstance(core := core_of(template), CoreView):
        raise InputError(
            "template is a view, whose copies have no window. Pass an empty accumulator, and take "
            "the view of the result."
        )
    if template.n:
        raise InputError(
            f"template holds {template.n:,} rows. Pass an empty accumulator, and add the result "
            "to this one."
        )
    if (core.settings.extent.rows or core.settings.extent.by_row) and t is None:
        raise MergeError(
            "A row window cannot merge without t, since partitions have no common order. "
            "Pass t, a column of times or offsets, or use another kind of window."
        )
    segmented = core.settings.segmented
    if segmented and (by is None or (isinstance(by, list | tuple) and not by)):
        raise InputError("A Segmented needs by: the column of its keys, or a list of columns.")
    if by is not None and not segmented:
        raise InputError(f"by is {quote(by)}, which needs segments. Pass Segmented(template).")


def _named(state: State, by: list[str], *, is_list: bool) -> State:
    """The columns name the parts of a key, unless the template has names of its own.

    A list makes tuples, which the keys of one name are not. So a list of one gives no name.
    """
    names = state.settings.names
    if names is None and len(set(by)) == len(by) and not (is_list and len(by) == 1):
        return state._replace(settings=replace(state.settings, names=tuple(by)))
    if names and len(names) != len(by):
        raise InputError(
            f"by is {quote(by)}, but the template has names={quote(names)}. "
            "Pass one column for each name."
        )
    return state


def _select(table: Any, by: Any) -> Any:
    return table.select(by) if isinstance(by, list) and hasattr(table, "schema") else table[by]


def _shifted_clock(seconds: float) -> float:
    return time.time() + seconds
