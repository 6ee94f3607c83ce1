"""JSON Lines as fields. Arrow's own reader fails on mixed types and on keys that come late."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from streamprc._errors import InputError
from streamprc._logs.formats.containers import is_wrapped, unwrapped
from streamprc._logs.formats.json_values import fields_of_records, fields_of_values
from streamprc._logs.formats.shape import Shape
from streamprc._logs.layout import Layout
from streamprc._logs.paths import ABSENT, Level, Record, decoded, paths_in
from streamprc._logs.rows import BadLine, Fields, Parsed

_OBJECTS = msgspec.json.Decoder(Record)


class JsonLines:
    """Each line may spell a key in its own way, or lack it."""

    def __init__(self, layout: Layout, stops: bool) -> None:
        self._layout, self._stops = layout, stops
        self._is_wrapped = False
        self._shape: Shape | None = None

    def parse(self, data: bytes, line: int, final: bool) -> Parsed:
        count, first = data.count(b"\n"), data[: data.find(b"\n")]
        if self._shape is None:
            self._is_wrapped = self._is_wrapped or is_wrapped(first)
            if self._is_wrapped:
                return self._unwrap(data.split(b"\n")[:-1], line, final)
            # msgspec cannot match a key that needs escapes, which is a ValueError too.
            with suppress(ValueError, IndexError):
                self._shape = Shape(self._layout, _object(first))
        lines = np.arange(line, line + count)
        with suppress(msgspec.MsgspecError, RecursionError, IndexError):
            if self._shape and len(records := self._shape.decoder.decode_lines(data)) == count:
                fields = fields_of_values(self._shape.pick(records), self._layout, lines)
                if not fields.absent:
                    return Parsed(fields, count)
        self._shape = None
        with suppress(msgspec.MsgspecError, RecursionError):
            if len(records := _OBJECTS.decode_lines(data)) == count:
                return Parsed(fields_of_records(records, self._layout, lines), count)
        return Parsed(self._by_line(data.split(b"\n")[:-1], line), count)

    def _by_line(self, texts: list[bytes], line: int) -> Fields:
        records, numbers, bad = [], [], []
        for number, text in enumerate(texts, line):
            try:
                if text.strip():
                    records.append(self._record(text))
                    numbers.append(number)
            except InputError as error:
                bad.append(BadLine(number, str(error)))
                if self._stops:
                    break
        fields = fields_of_records(records, self._layout, np.array(numbers, np.int64))
        return replace(fields, bad=bad)

    def _record(self, text: bytes) -> Record:
        """Without a header, the items of a list are numbered columns."""
        if not self._layout.no_header:
            return _object(text)
        value = _value(text)
        items = value if type(value) is list and not self._layout.multilabel else [value]
        return {str(number): item for number, item in enumerate(items, 1)}

    def _unwrap(self, texts: list[bytes], line: int, final: bool) -> Parsed:
        """A service prints much else, so a line is a row only if it has a truth or a prediction."""
        printed, read = unwrapped(texts, final=final)
        bad = [BadLine(line + x.first, x.problem) for x in printed if x.problem]
        records = [x.record for x in printed if not x.problem]
        lines = np.array([line + x.first for x in printed if not x.problem], np.int64)
        layout, top, is_row = self._layout, Level(records), np.zeros(len(records), bool)
        probs = layout.resolved(top.keys).probs
        for name in filter(None, (layout.truth, layout.pred, layout.score, *probs)):
            is_row |= np.fromiter((value is not ABSENT for value in top.named(name)), bool)
        fields = fields_of_records(
            [records[i] for i in np.flatnonzero(is_row)], layout, lines[is_row]
        )
        present = fields.present or paths_in([x["log"] for x in records if type(x["log"]) is dict])
        others = lines[~is_row].tolist()
        fields = replace(fields, bad=bad, others=others, present=present or top.keys)
        return Parsed(fields, read, b"".join(text + b"\n" for text in texts[read:]))


def _value(text: bytes) -> Any:
    try:
        return decoded(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"this is not JSON ({json_problem(error)}). "
            "JSON Lines has one whole object on each line."
        ) from None


def _object(text: bytes) -> Record:
    if not isinstance(record := _value(text), dict):
        raise InputError("this is not a JSON object. JSON Lines has one object on each line.")
    return record


def json_problem(error: Exception) -> str:
    return getattr(error, "msg", "it is nested too deeply, or a number is too long")
