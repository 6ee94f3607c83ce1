"""JSON Lines as fields. Arrow's own reader fails on mixed types and on keys that come late."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from streamprc._errors import InputError
from streamprc._logs.formats.containers import is_wrapped, unwrapped
from streamprc._logs.formats.json_values import arrays
from streamprc._logs.formats.shape import Shape
from streamprc._logs.layout import Layout
from streamprc._logs.paths import ABSENT, Level, decoded, first_step, paths_in
from streamprc._logs.rows import BadLine, Fields, Parsed

_OBJECTS = msgspec.json.Decoder(dict[str, Any])
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])
_ITEMS_IN_A_BLOCK = 20_000


class JsonLines:
    """Each line may spell a key in its own way, or lack it."""

    def __init__(self, layout: Layout, stops: bool) -> None:
        self._layout, self._stops = layout, stops
        self._names = list(layout.flags())
        self._is_wrapped = False
        self._shape: Shape | None = None

    def parse(self, data: bytes, line: int, final: bool) -> Parsed:
        count, first = data.count(b"\n"), data[: data.find(b"\n")]
        if self._shape is None:
            self._is_wrapped = self._is_wrapped or is_wrapped(first)
            if self._is_wrapped:
                return self._unwrap(data.split(b"\n")[:-1], line, final)
            with suppress(
                ValueError, IndexError
            ):  # Nor can msgspec match a key that needs escapes.
                self._shape = Shape(self._layout, _object(first))
        lines = np.arange(line, line + count)
        with suppress(msgspec.MsgspecError, RecursionError, IndexError):
            if self._shape and len(records := self._shape.decoder.decode_lines(data)) == count:
                columns, absent = arrays(self._shape.pick(records), self._layout)
                if not absent:
                    return Parsed(Fields(columns, lines), count)
        self._shape = None
        with suppress(msgspec.MsgspecError, RecursionError):
            if len(records := _OBJECTS.decode_lines(data)) == count:
                return Parsed(self._fields(records, lines, []), count)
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
        return self._fields(records, numbers, bad)

    def _record(self, text: bytes) -> dict[str, Any]:
        """Without a header, the items of a list are numbered columns."""
        if not self._layout.no_header:
            return _object(text)
        value = _value(text)
        items = value if type(value) is list and not self._layout.multilabel else [value]
        return {str(number): item for number, item in enumerate(items, 1)}

    def _fields(self, records: list[dict[str, Any]], lines: Any, bad: list[BadLine]) -> Fields:
        top = Level(records)
        columns, absent = arrays({name: top.named(name) for name in self._names}, self._layout)
        shown = paths_in(records) if absent else []
        begun = {step[0] for path in shown if (step := first_step(path, top.keys))}
        present = [*shown, *(key for key in top.keys if key not in begun)]
        return Fields(columns, np.array(lines, np.int64), bad, absent=absent, present=present)

    def _unwrap(self, texts: list[bytes], line: int, final: bool) -> Parsed:
        """A service prints much else, so a line is a row only if it has a truth or a prediction."""
        printed, read = unwrapped(texts, final=final)
        bad = [BadLine(line + x.first, x.problem) for x in printed if x.problem]
        records = [x.record for x in printed if not x.problem]
        lines = np.array([line + x.first for x in printed if not x.problem], np.int64)
        layout, top, is_row = self._layout, Level(records), np.zeros(len(records), bool)
        for name in filter(None, (layout.truth, layout.pred, layout.score)):
            is_row |= np.fromiter((value is not ABSENT for value in top.named(name)), bool)
        fields = self._fields([records[i] for i in np.flatnonzero(is_row)], lines[is_row], bad)
        present = fields.present or paths_in([x["log"] for x in records if type(x["log"]) is dict])
        fields = replace(fields, others=lines[~is_row].tolist(), present=present or top.keys)
        return Parsed(fields, read, b"".join(text + b"\n" for text in texts[read:]))


def _value(text: bytes) -> Any:
    try:
        return decoded(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"this is not JSON ({_problem(error)}). JSON Lines has one whole object on each line."
        ) from None


def _object(text: bytes) -> dict[str, Any]:
    if not isinstance(record := _value(text), dict):
        raise InputError("this is not a JSON object. JSON Lines has one object on each line.")
    return record


def _problem(error: Exception) -> str:
    return getattr(error, "msg", "it is nested too deeply, or a number is too long")


def array_as_lines(text: bytes) -> Iterator[bytes]:
    """Blocks of JSON Lines."""
    try:
        try:
            items = list(map(bytes, _ITEMS.decode(text)))
        except msgspec.MsgspecError:
            items = [json.dumps(item).encode() for item in decoded(text)]
    except (ValueError, RecursionError) as error:
        place = f", at line {error.lineno:,}" if isinstance(error, json.JSONDecodeError) else ""
        raise InputError(f"this JSON array cannot be read ({_problem(error)}{place}).") from None
    for start in range(0, len(items), _ITEMS_IN_A_BLOCK):
        block = items[start : start + _ITEMS_IN_A_BLOCK]
        yield b"".join(item.translate(None, b"\r\n") + b"\n" for item in block)
