"""Predictions and labels, each checked as its target would check it, before the other is known."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

import numpy as np

from streamprc._counts.core import Core
from streamprc._counts.keys import encode_keys, named_key
from streamprc._errors import InputError, quote
from streamprc._input.columns import is_scalar, number_array, python_values
from streamprc._input.foreign import sole_value
from streamprc._input.labels import Label, label, require_same_kind
from streamprc._input.times import FIRST_DATE, instant, instant_column
from streamprc._monitor.join.packing import Packed, pack, pack_weight
from streamprc._windows.extent import Extent
from streamprc._windows.timekeeper import Timekeeper

Prediction = tuple[Packed, int, Packed, Packed, Packed]  # id, t, y_pred, w, key
Truth = tuple[Packed, int, Packed]  # id, t, y_true
_Read = Callable[[Any, str], Packed]


class Checker:
    """Makes them plain and packed. Hold the join's lock.

    `example` is any label that the new ones must not be mixed with: the caller sets it, and
    finds it set if it was None.
    """

    def __init__(self, cores: Sequence[Core]) -> None:
        settings = cores[0].settings
        self._cores, self._codec = cores, settings.codec
        self.time = Timekeeper(Extent(), settings.clock, settings.max_ahead)
        self.example: Label | None = None

    @property
    def _names(self) -> tuple[str, ...] | None:
        """Either accumulator may have them, and may get them from the join's file."""
        return self._cores[0].settings.names or self._cores[-1].settings.names

    def prediction(
        self, id_: object, y_pred: object, w: object, t: object, key: object
    ) -> Prediction:
        if key is not None:
            self._require_segments("key")
        if key is not None or self._names:
            key = pack(named_key(key, self._names))
        weight = w if type(w) is int and w == 1 else pack_weight(w, "w")
        return _id(id_, "id"), self.when(t), self._y_pred(y_pred, "y_pred"), weight, key

    def truth(self, id_: object, y_true: object, t: object) -> Truth:
        return _id(id_, "id"), self.when(t), self.y_true(y_true, "y_true")

    def predictions(
        self, ids: object, y_pred: object, w: object, t: object, keys: object
    ) -> list[Prediction]:
        if keys is None:
            named_key(None, self._names, "keys")
        ids = _each(_id, ids, "ids")
        columns: dict[str, Sequence[Any] | None] = {
            "y_pred": _each(self._y_pred, self._codec.by_row(y_pred, "y_pred"), "y_pred"),
            "w": None if w is None else _each(pack_weight, _filled(w, len(ids)), "w"),
            "keys": None if keys is None else self._keys(keys),
        }
        return self._rows(ids, t, columns)

    def truths(self, ids: object, y_true: object, t: object) -> list[Truth]:
        values = _each(self.y_true, self._codec.by_row(y_true, "y_true"), "y_true")
        return self._rows(_each(_id, ids, "ids"), t, {"y_true": values})

    def _rows(
        self, ids: list[Packed], t: object, columns: dict[str, Sequence[Any] | None]
    ) -> list[Any]:
        times = [self.when(None)] * len(ids) if t is None else self._times(_filled(t, len(ids)))
        columns = {"t": times, **columns}
        for name, column in columns.items():
            if column is not None and len(column) != len(ids):
                raise InputError(
                    f"ids has {len(ids):,} rows, but {name} has {len(column):,}. "
                    "Pass columns of the same length: they are never broadcast or aligned."
                )
        filled = (c or repeat(1 if name == "w" else None) for name, c in columns.items())
        return list(zip(ids, *filled, strict=False))

    def when(self, t: object) -> int:
        if t is None:
            return self.time.read_clock()
        when = instant(t)
        if not FIRST_DATE <= when <= self.time.timeline.horizon:  # up to which all are plausible
            self.time.require_plausible(when, "t is", t)
        return when

    def _times(self, t: object) -> list[int]:
        given = number_array(t, "t")
        instants = instant_column(given)
        for index in (instants.argmax(), instants.argmin()) if len(instants) else ():
            self.time.require_plausible(int(instants[index]), f"t[{index}] is", given[index])
        times: list[int] = instants.tolist()
        return times

    def _keys(self, keys: object) -> list[Packed]:
        self._require_segments("keys")
        coded = encode_keys(keys, self._names)
        packed = list(map(pack, coded.values))
        return [packed[code] for code in coded.codes.tolist()]

    def _require_segments(self, name: str) -> None:
        if not any(core.settings.segmented for core in self._cores):
            raise InputError(
                f"The target has no segments, so it takes no {name}. "
                "Leave that out, or wrap the target in Segmented."
            )

    def y_true(self, value: object, name: str) -> Packed:
        return pack(self._codec.plain_truth(value, name, self._admit))

    def _y_pred(self, value: object, name: str) -> Packed:
        return pack(self._codec.plain_prediction(value, name, self._admit))

    def _admit(self, item: Label, name: str) -> Label:
        for core in self._cores:
            if not core.knows(item):
                core.require_labels([(name, item)])
        if type(item) is not type(self.example):
            require_same_kind(item, self.example, name)
            self.example = item
        return item


def _filled(column: object, rows: int) -> object:
    """As in `update_many`, one weight or time may stand for a whole column."""
    return [sole_value(column)] * rows if is_scalar(column) else column


def _each(read: _Read, column: object, name: str) -> list[Packed]:
    values = python_values(column, name)
    with suppress(InputError):  # Only a refusal needs to say which row it is of.
        if set(map(type, values)) == {str}:  # Labels repeat.
            known = {value: read(value, name) for value in dict.fromkeys(values)}
            return list(map(known.__getitem__, values))
        return [read(value, name) for value in values]
    return [read(value, f"{name}[{i}]") for i, value in enumerate(values)]


def _id(value: object, name: str) -> Packed:
    if type(value) is str:
        return value if value.isascii() else pack(value)
    if type(value) is int:
        return pack(value)
    if isinstance(value, bool | np.timedelta64) or not isinstance(value, str | int | np.integer):
        raise InputError(
            f"{name} is {quote(value)}, but an id is an int or a str. Convert it first, in the "
            "same way for predictions and labels."
        )
    return pack(label(value, name))
