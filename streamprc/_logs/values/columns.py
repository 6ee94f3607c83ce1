"""The fields of a block, checked and made into rows."""

from collections.abc import Callable, Iterator
from heapq import merge

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamprc._errors import quote
from streamprc._input.times import MICROS, to_datetime
from streamprc._input.weights import usable_weights
from streamprc._logs.layout import Layout
from streamprc._logs.rows import BadLine, Columns, Fields, Floats, Refusal, Rows, as_mask, refuse
from streamprc._logs.values.classes import Classes
from streamprc._logs.values.distinct import Distinct
from streamprc._logs.values.ids import id_texts, joined_ids
from streamprc._logs.values.keys import Categories, Ranges
from streamprc._logs.values.label_columns import LabelColumns, label_texts
from streamprc._logs.values.labels import (
    rest_of,
)
from streamprc._logs.values.memory import Memory
from streamprc._logs.values.numbers import Numbers
from streamprc._logs.values.probabilities import ProbabilityColumns, thresholded
from streamprc._logs.values.sets import SetColumns
from streamprc._logs.values.times import Times

_MOST_KEYS = 1_000


class Values:
    """Reads the blocks of all the logs that have one layout. No time may be past `latest()`."""

    def __init__(
        self, layout: Layout, memory: Memory, latest: Callable[[], float] | None = None
    ) -> None:
        self.layout, self.memory, self._latest = layout, memory, latest
        self._times = Times(layout, memory)
        numeric = filter(None, [layout.score, layout.weight, layout.score and layout.against])
        self._label_columns = LabelColumns(layout, memory)
        self._set_columns = SetColumns(layout, memory, self._label_columns.is_ignored)
        self.classes = Classes(layout, memory)
        self._probabilities = ProbabilityColumns(layout, memory, self.classes)
        self.other_lines = 0
        self._numbers = {name: Numbers(name, layout, memory) for name in numeric}
        self._key_columns: dict[str, Ranges | Categories] = {}
        for name in (*layout.by, *layout.factors):
            if name in layout.bins:
                self._key_columns[name] = ranges = Ranges(name, layout, memory)
                self._numbers[name] = ranges.numbers
            else:
                followed = latest is not None
                self._key_columns[name] = Categories(name, layout, memory, followed=followed)
        self._unseen = set(layout.flags())
        self._present: dict[str, None] = {}

    def lacking(self) -> str | None:
        """What to say if there have been rows, and some wanted column was in none of them."""
        unseen = self._unseen - self.layout.optional
        return (
            self.layout.lacking(list(self._present), unseen) if unseen and self._present else None
        )

    def survey(self, fields: Fields) -> None:
        """Only learn what may explain a value that was refused."""
        layout, columns = self.layout, fields.columns
        if layout.truth is not None and layout.truth in columns and not layout.multilabel:
            self._label_columns.learn_fractions(label_texts(fields, layout.truth))
        if layout.multilabel:
            self._set_columns.learn(fields)
        if layout.time is not None:
            self._times.learn(columns[layout.time])
        if layout.probs and not layout.is_of_labels:
            self._probabilities.learn(fields)
        for name, numbers in self._numbers.items():
            numbers.learn(columns[name], fields.separator)

    def read(self, fields: Fields) -> tuple[Rows, Iterator[BadLine]]:
        """The good rows, and the bad lines in order."""
        refusals = self._absences(fields)
        self.other_lines += len(fields.others)
        for fact, value in fields.facts.items():
            if value or fact in self.memory.facts:
                self.memory.facts[fact] = value
        columns: Columns = {}
        for read in (self._labels, self._score, self._weight, self._time, self._keys, self._ids):
            columns |= read(fields, refusals)
        if self.layout.probs and not self.layout.is_of_labels:
            columns |= self._probs(fields, columns.get("truth"), refusals)
        rows = Rows(fields.lines, **columns, origin=fields.origin)
        refusals = [refusal for refusal in refusals if refusal.rows.any()]
        if not refusals:
            return rows, iter(fields.bad)
        refused = np.logical_or.reduce([refusal.rows for refusal in refusals])
        bad = (
            BadLine(int(fields.lines[row]), next(r.reason(row) for r in refusals if r.rows[row]))
            for row in np.flatnonzero(refused).tolist()
        )
        return rows.take(~refused), merge(fields.bad, bad)

    def _absences(self, fields: Fields) -> list[Refusal]:
        """A key that a line lacks is an empty value. Where one is needed, name the others."""
        if len(fields.lines):
            self._unseen &= {name for name, rows in fields.absent.items() if rows.all()}
        if len(self._present) < _MOST_KEYS:
            self._present |= dict.fromkeys(fields.present)
        needed = {self.layout.weight, self.layout.time, *self.layout.id} & self._unseen
        reason = self.lacking() or ""
        return [
            Refusal(fields.absent[name], lambda _: reason) for name in fields.absent.keys() & needed
        ]

    def _labels(self, fields: Fields, refusals: list[Refusal]) -> Columns:
        layout = self.layout
        rival = layout.pred and layout.against
        roles = {"truth": layout.truth, "pred": layout.pred, "against": rival}
        names = {role: name for role, name in roles.items() if name}
        if layout.multilabel:
            return self._set_columns.read(fields, names, refusals)
        if layout.probs and layout.truth:
            truths = self._probabilities.truths(fields, layout.truth, refusals)
            return self._label_columns.read({"truth": truths}, refusals)
        columns = {role: label_texts(fields, name) for role, name in names.items()}
        return self._label_columns.read(columns, refusals)

    def _probs(self, fields: Fields, truth: pa.Array | None, refusals: list[Refusal]) -> Columns:
        columns = self._probabilities.read(fields, refusals)
        if name := self.layout.against:
            rival = self._challenger(fields, name, refusals)
            columns["against"] = rival["pred"]
            if "score" in columns:
                columns["against_score"] = rival.get("score", np.full(len(rival["pred"]), np.nan))
        if self.layout.ignore:
            predicted = Distinct.of(columns["pred"], "")
            predicted.replace(self._label_columns.is_ignored, None)
            columns["pred"] = predicted.texts()
        if truth is not None:
            matched = self.classes.matched(truth)
            refusals += matched.refusals()
            columns["truth"] = matched.texts()
        return columns | {"probs": self.classes.widened(columns["probs"])}

    def _challenger(self, fields: Fields, name: str, refusals: list[Refusal]) -> Columns:
        if (predicted := self._probabilities.challenger(fields, name, refusals)) is not None:
            return predicted
        labels = label_texts(fields, name)
        labels.convert(self.classes.spelled)
        return {"pred": self._label_columns.read({"against": labels}, refusals)["against"]}

    def _floats(self, fields: Fields, name: str, refusals: list[Refusal]) -> NDArray[np.float64]:
        numbers, refused = self._numbers[name].read(fields.columns[name], fields.separator)
        refusals += refused
        return numbers

    def _score(self, fields: Fields, refusals: list[Refusal]) -> Columns:
        if self.layout.score is None:
            return {}
        scores, predicted = self._thresholded(fields, self.layout.score, refusals)
        columns = {"score": scores, "pred": predicted}
        if rival := self.layout.against:
            columns["against_score"], columns["against"] = self._thresholded(
                fields, rival, refusals
            )
        return columns

    def _thresholded(
        self, fields: Fields, name: str, refusals: list[Refusal]
    ) -> tuple[Floats, pa.Array]:
        scores: Floats = self._floats(fields, name, refusals)
        if fields.columns[name].type == pa.float32():
            scores = scores.astype(np.float32)
        positive = self.layout.pos_label or "1"
        classes = rest_of(positive), positive
        return scores, thresholded(scores, self.layout.threshold or 0.0, classes)

    def _weight(self, fields: Fields, refusals: list[Refusal]) -> Columns:
        if (name := self.layout.weight) is None:
            return {}
        weights = self._floats(fields, name, refusals)

        def reason(row: int) -> str:
            shown = "empty" if np.isnan(weights[row]) else quote(weights[row])
            return f"{name} is {shown}, but a weight is 0, or a number from 1e-19 to 9e18."

        refusals.append(Refusal(~usable_weights(weights), reason))
        return {"weight": weights}

    def _time(self, fields: Fields, refusals: list[Refusal]) -> Columns:
        if (name := self.layout.time) is None:
            return {}
        micros, refused = self._times.read(fields.columns[name])
        refusals += refused

        def reason(row: int) -> str:
            return (
                f"{name} is {to_datetime(int(micros[row])):%Y-%m-%d %H:%M:%S} UTC, which is in "
                "the future. If the log has local times, pass --tz."
            )

        if self._latest:
            refusals.append(Refusal(micros > self._latest() * MICROS, reason))
        return {"time": micros.view("M8[us]")}

    def _keys(self, fields: Fields, refusals: list[Refusal]) -> Columns:
        texts, columns = {}, {}
        for name, column in self._key_columns.items():
            texts[name], refused = column.read(fields)
            refusals += refused
        if by := self.layout.by:
            parts = {str(number): texts[name] for number, name in enumerate(by)}
            columns["keys"] = pa.table(parts) if len(by) > 1 else texts[by[0]]
        if factors := self.layout.factors:
            columns["factors"] = pa.table([texts[name] for name in factors], names=list(factors))
        return columns

    def _ids(self, fields: Fields, refusals: list[Refusal]) -> Columns:
        parts = [id_texts(fields.columns[name]) for name in self.layout.id]
        refusals += map(_without_id, self.layout.id, parts)
        return {"ids": joined_ids(parts)} if parts else {}


def _without_id(name: str, ids: pa.Array) -> Refusal:
    reason = f"{name} holds no id. With --id, every row needs one."
    return refuse(as_mask(ids.is_null()), reason)
