"""Sets of labels. Each is held as one text, so that it is joined and stored as a label is."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa

from streamprc._errors import InputError
from streamprc._logs.layout import Layout
from streamprc._logs.rows import Columns, Fields, Refusal
from streamprc._logs.values.distinct import Distinct
from streamprc._logs.values.labels import GAPS, NESTED, integer, is_fraction, label_text
from streamprc._logs.values.memory import Memory

_BOTH_FLAGS = json.dumps(["0", "1"])
_ONE_THEN_ZERO = re.compile(r"\[1(?:\.0*)?[, ]+0(?:\.0*)?\]")
_EMPTY = "set()", "{}", "()"


class SetColumns:
    def __init__(self, layout: Layout, memory: Memory, is_ignored: Callable[[str], bool]) -> None:
        self._layout, self._memory, self._is_ignored = layout, memory, is_ignored

    def read(self, fields: Fields, names: Mapping[str, str], refusals: list[Refusal]) -> Columns:
        """`names` has the log's column for each of those of `Rows`."""
        self.learn(fields)
        columns = {role: Distinct.of(fields.columns[name], name) for role, name in names.items()}
        for column in columns.values():
            if not self._memory.facts.get("sets"):
                column.convert(self._not_indicators)
            column.convert(self._text)
            refusals += column.refusals()
        return {role: column.texts() for role, column in columns.items()}

    def learn(self, fields: Fields) -> None:
        """Any set but that of 0 and 1 shows that lists name labels."""
        for name in filter(None, [self._layout.truth, self._layout.pred]):
            if not self._memory.facts.get("sets"):
                column = Distinct.of(fields.columns[name], name)
                column.convert(self._text)
                if set(column.values) - {None, _BOTH_FLAGS}:
                    self._memory.facts["sets"] = True
                    self._memory.revise("sets", True)

    def _text(self, value: object) -> str | None:
        return set_text(value, self._layout, self._is_ignored)

    def _not_indicators(self, value: object) -> object:
        """As a set, [1, 0] would be the same as [0, 1], and so would always be right."""
        if _ONE_THEN_ZERO.fullmatch(str(value).removeprefix(NESTED).strip()):
            self._memory.rely("sets", None)
            raise InputError("which looks like a row of indicators. List the labels that are set.")
        return value


def set_text(value: object, layout: Layout, is_ignored: Callable[[str], bool]) -> str | None:
    """None for a gap. An empty text is the empty set."""
    text = str(value).strip()
    if value != value or text in (GAPS if layout.na is None else layout.na):
        return None
    items = _items(value, layout.label_separator)
    if any(isinstance(item, list | dict | tuple | set) for item in items):
        raise InputError("whose items are not labels, but lists or objects.")
    labels = list(filter(None, map(label_text, items)))
    if any(map(is_fraction, labels)):
        raise InputError("whose items look like scores. Keep the labels that pass a threshold.")
    is_flags = {*labels} <= {"0", "1"} and len(labels) > len({*labels})
    if is_flags or (labels and {*labels} <= {"True", "False"}):
        raise InputError("which looks like a row of indicators. List the labels that are set.")
    return json.dumps(sorted({_plain(label) for label in labels if not is_ignored(label)}))


def _plain(label: str) -> str:
    """Two spellings in one set could not be pooled later."""
    return label if (number := integer(label)) is None else str(number)


def _items(value: object, separator: str | None) -> list[Any]:
    if not isinstance(value, str):
        return [value]
    text = value.strip()
    if value.startswith(NESTED) or text[:1] + text[-1:] in ("[]", "{}", "()"):
        if (items := _listed(text.removeprefix(NESTED))) is not None:
            return items
        if not separator:
            raise InputError("which is not a list as JSON or Python writes one.")
    return [] if text in _EMPTY else list(text.split(separator)) if separator else [text]


def _listed(text: str) -> list[Any] | None:
    """JSON, or what pandas writes of a Python list."""
    for read in json.loads, ast.literal_eval:
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            if "' '" in text and read is not json.loads:  # Python would join NumPy's ['a' 'b'].
                text = text.replace("' '", "', '")
            found = read(text)
            if isinstance(found, dict) and all(flag in (0, 1) for flag in found.values()):
                return [item for item, flag in found.items() if flag]
            if isinstance(found, list | tuple | set):
                return list(found)
    return None


def as_lists(column: pa.Array) -> pa.Array:
    """An Arrow dictionary array of such texts, as lists. A gap is an empty one."""
    lists = [json.loads(text or "[]") for text in column.dictionary.to_pylist()]
    return pa.array([*lists, []], pa.list_(pa.string())).take(column.indices.fill_null(len(lists)))
