"""JSON Lines as fields. Arrow's own reader fails on mixed types and on keys that come late."""

import json
from contextlib import suppress
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from streamprc._errors import InputError
from streamprc._logs.labels import NESTED
from streamprc._logs.layout import Layout
from streamprc._logs.rows import BadLine, Fields, Parsed

_MOST_KEYS = 1_000
_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


class JsonLines:
    """A key that a line lacks is a missing value, once some line has had it."""

    def __init__(self, layout: Layout, stops: bool) -> None:
        self._layout, self._stops = layout, stops
        self._names = list(layout.flags())
        self._keys: dict[str, str] = {}  # how the file spells each wanted column
        self._present: dict[str, None] = {}
        self._decoder: Any = None

    def parse(self, data: bytes, line: int, final: bool) -> Parsed:
        count = data.count(b"\n")
        if self._decoder is None:
            self._learn(data[: data.find(b"\n")])
        with suppress(msgspec.MsgspecError, RecursionError):
            if self._decoder and len(records := self._decoder.decode_lines(data)) == count:
                columns = {
                    name: _column(list(map(attrgetter(f"f{self._slot(name)}"), records)))
                    for name in self._names
                }
                return Parsed(Fields(columns, np.arange(line, line + count)), count)
        return Parsed(self._by_line(data.split(b"\n")[:-1], line), count)

    def finish(self) -> None:
        """Raise if a column was in no line."""
        if self._decoder is None:
            raise InputError(self._layout.lacking(list(self._present)))

    def _slot(self, name: str) -> int:
        return list(self._keys.values()).index(self._keys[name])

    def _learn(self, text: bytes) -> None:
        with suppress(InputError):
            self._note_keys(_object(text))

    def _note_keys(self, record: dict[str, Any]) -> None:
        if record.keys() <= self._present.keys():
            return
        keys = list(record)
        self._keys = {n: keys[i] for n, i in self._layout.locate(keys).items()} | self._keys
        if len(self._present) < _MOST_KEYS:
            self._present |= dict.fromkeys(keys)
        if len(self._keys) == len(self._names):
            slots = {f"f{self._slot(name)}": key for name, key in self._keys.items()}
            self._decoder = False  # msgspec cannot match a key that needs escapes.
            with suppress(ValueError):
                fields = [(slot, Any, None) for slot in slots]
                struct = msgspec.defstruct("Line", fields, rename=slots, gc=False)
                self._decoder = msgspec.json.Decoder(struct)

    def _by_line(self, texts: list[bytes], line: int) -> Fields:
        records, numbers, bad = [], [], []
        for number, text in enumerate(texts, line):
            try:
                if text.strip():
                    record = _object(text)
                    if self._decoder is None:
                        self._note_keys(record)
                    records.append(record)
                    numbers.append(number)
            except InputError as error:
                bad.append(BadLine(number, str(error)))
                if self._stops:
                    break
        # Only the truth may take long to turn up.
        if records and set(self._names) - {self._layout.truth} - self._keys.keys():
            reason = self._layout.lacking(list(self._present))
            bad = sorted(bad + [BadLine(number, reason) for number in numbers])
            records, numbers = [], []
        keys = {name: self._keys.get(name, name) for name in self._names}
        columns = {name: _column([r.get(key) for r in records]) for name, key in keys.items()}
        return Fields(columns, np.array(numbers, np.int64), bad)


def _object(text: bytes) -> dict[str, Any]:
    try:
        try:
            record = msgspec.json.decode(text)
        except msgspec.MsgspecError:  # Python's own json writes NaN, and only it reads that.
            record = json.loads(text.decode().lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        problem = getattr(error, "msg", "it is nested too deeply, or a number is too long")
        raise InputError(
            f"this is not JSON ({problem}). JSON Lines has one whole object on each line."
        ) from None
    if not isinstance(record, dict):
        raise InputError("this is not a JSON object. JSON Lines has one object on each line.")
    return record


def _column(values: list[Any]) -> Any:
    """An Arrow array of the values' one type, or else of their text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int, float}:  # Many languages write 1.0 as 1.
        kinds = {float}
    if len(kinds) == 1 and kinds <= _TYPES.keys():
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(values, _TYPES[kinds.pop()])
    return pa.array(list(map(_text, values)), pa.string())


def _text(value: object) -> str | None:
    if isinstance(value, list | dict):
        return NESTED
    if value is None or value != value:
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).encode(errors="backslashreplace").decode()
