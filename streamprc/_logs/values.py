"""The fields of a block, checked and made into rows."""

import time
from collections.abc import Iterator
from heapq import merge
from typing import Any

import numpy as np
import pyarrow as pa

from streamprc._errors import InputError, quote
from streamprc._input.times import MICROS, to_datetime
from streamprc._input.weights import usable_weights
from streamprc._logs.distinct import Distinct
from streamprc._logs.labels import GAPS, id_texts, integer, is_fraction, label_text, rest_of
from streamprc._logs.layout import Layout
from streamprc._logs.numbers import read_numbers
from streamprc._logs.rows import BadLine, Fields, Refusal, Rows, as_mask
from streamprc._logs.times import Times

AHEAD_SECONDS = 300


class Values:
    """Reads one file's blocks in order.

    `memory` is what earlier rows have settled. `watch` stores it, so its keys must not change.
    """

    def __init__(self, layout: Layout, *, refuse_future: bool = False) -> None:
        self.memory: dict[str, Any] = {}
        self._layout = layout
        self._times = Times(layout, self.memory)
        self._refuse_future = refuse_future

    def read(self, fields: Fields) -> tuple[Rows, Iterator[BadLine]]:
        """The good rows, and the bad lines in order."""
        refusals: list[Refusal] = []
        columns: dict[str, Any] = {}
        for read in (self._labels, self._score, self._weight, self._time, self._keys, self._ids):
            columns |= read(fields, refusals)
        rows = Rows(fields.lines, **columns)
        refusals = [refusal for refusal in refusals if refusal.rows.any()]
        if not refusals:
            return rows, iter(fields.bad)
        refused = np.logical_or.reduce([refusal.rows for refusal in refusals])
        bad = (
            BadLine(int(fields.lines[row]), next(r.reason(row) for r in refusals if r.rows[row]))
            for row in np.flatnonzero(refused).tolist()
        )
        return rows.take(~refused), merge(fields.bad, bad)

    def _labels(self, fields: Fields, refusals: list[Refusal]) -> dict[str, Any]:
        layout = self._layout
        names = {"truth": layout.truth, "pred": layout.pred}
        columns = {role: _texts(fields, name) for role, name in names.items() if name is not None}
        if "truth" in columns and any(map(is_fraction, filter(None, columns["truth"].values))):
            self.memory["fractional labels"] = True
        if "pred" in columns and not self.memory.get("fractional labels"):
            columns["pred"].convert(_not_a_score)
        texts = [layout.pos_label, *(text for c in columns.values() for text in c.values)]
        if any(text and text not in GAPS and integer(text) is None for text in texts):
            self.memory["text labels"] = True
        for column in columns.values():
            if not self.memory.get("text labels"):  # Among words, NA may be a class.
                column.convert(lambda text: None if text in GAPS else text)
            if layout.threshold is not None and layout.pos_label is None:
                column.convert(_binary)
            refusals += column.refusals()
        return {role: column.texts() for role, column in columns.items()}

    def _numbers(self, fields: Fields, name: str, refusals: list[Refusal]) -> Any:
        numbers, refused = read_numbers(fields.columns[name], name, self.memory, fields.separator)
        refusals += refused
        return numbers

    def _score(self, fields: Fields, refusals: list[Refusal]) -> dict[str, Any]:
        if (name := self._layout.score) is None:
            return {}
        scores = self._numbers(fields, name, refusals)
        refusals.append(Refusal(np.isinf(scores), lambda _: f"{name} is infinite, not a score."))
        if fields.columns[name].type == pa.float32():  # As NumPy and ScoreCurve compare it.
            scores = scores.astype(np.float32)
        positive = self._layout.pos_label or "1"
        with np.errstate(over="ignore"):
            above = scores >= scores.dtype.type(self._layout.threshold)
        codes = pa.array(above.view(np.int8), mask=np.isnan(scores))
        predicted = pa.DictionaryArray.from_arrays(codes, [rest_of(positive), positive])
        return {"score": scores, "pred": predicted}

    def _weight(self, fields: Fields, refusals: list[Refusal]) -> dict[str, Any]:
        if (name := self._layout.weight) is None:
            return {}
        weights = self._numbers(fields, name, refusals)

        def reason(row: int) -> str:
            shown = "empty" if np.isnan(weights[row]) else quote(weights[row])
            return f"{name} is {shown}, but a weight is 0, or a number from 1e-19 to 9e18."

        refusals.append(Refusal(~usable_weights(weights), reason))
        return {"weight": weights}

    def _time(self, fields: Fields, refusals: list[Refusal]) -> dict[str, Any]:
        if (name := self._layout.time) is None:
            return {}
        micros, refused = self._times.read(fields.columns[name])
        refusals += refused

        def reason(row: int) -> str:
            return (
                f"{name} is {to_datetime(int(micros[row])):%Y-%m-%d %H:%M:%S} UTC, which is in "
                "the future. If the log has local times, pass --tz."
            )

        if self._refuse_future:
            refusals.append(Refusal(micros > (time.time() + AHEAD_SECONDS) * MICROS, reason))
        return {"time": micros.view("M8[us]")}

    def _keys(self, fields: Fields, refusals: list[Refusal]) -> dict[str, Any]:
        parts = [_texts(fields, name) for name in self._layout.by]
        refusals += [refusal for part in parts for refusal in part.refusals()]
        arrays = [part.texts() for part in parts]
        if len(arrays) > 1:
            return {"keys": pa.table(arrays, names=list(map(str, range(len(arrays)))))}
        return {"keys": arrays[0]} if arrays else {}

    def _ids(self, fields: Fields, refusals: list[Refusal]) -> dict[str, Any]:
        if (name := self._layout.id) is None:
            return {}
        ids = id_texts(fields.columns[name])
        reason = f"{name} holds no id. With --labels, every row needs one."
        refusals.append(Refusal(as_mask(ids.is_null()), lambda _: reason))
        return {"ids": ids}


def _texts(fields: Fields, name: str) -> Distinct:
    column = Distinct.of(fields.columns[name], name)
    column.convert(label_text)
    return column


def _not_a_score(text: str) -> str:
    if is_fraction(text):
        raise InputError(
            "which looks like a score, not a label. Name the column with --score, "
            "and pass --threshold."
        )
    return text


def _binary(text: str) -> str:
    if integer(text) not in (-1, 0, 1):
        raise InputError("so it is not clear which class the score is for. Pass --pos-label.")
    return text
