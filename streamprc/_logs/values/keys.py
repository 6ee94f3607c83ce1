"""The columns of --by and --explain as text, with numbers cut into the ranges of --bins."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from streamprc._errors import InputError
from streamprc._logs.layout import Layout
from streamprc._logs.limits import MAX_NUMBERS
from streamprc._logs.rows import Fields, Refusal
from streamprc._logs.values.distinct import Distinct
from streamprc._logs.values.labels import integer, is_fraction, label_text
from streamprc._logs.values.memory import UNBINNED, Memory
from streamprc._logs.values.numbers import Numbers

_FURTHER_NUMBERS = "(other numbers)"


class Ranges:
    """Reads one column of numbers as the ranges that they fall in."""

    def __init__(self, name: str, layout: Layout, memory: Memory) -> None:
        self._name, self.numbers = name, Numbers(name, layout, memory)
        self._edges = np.unique(layout.bins[name])
        self._texts = pa.array(range_names(self._edges.tolist()))

    def read(self, fields: Fields) -> tuple[pa.Array, list[Refusal]]:
        column = fields.columns[self._name]
        numbers, refusals = self.numbers.read(column, fields.separator)
        with np.errstate(over="ignore"):  # A float32 meets the edge that it was written as.
            edges = self._edges.astype(np.float32) if column.type == pa.float32() else self._edges
        codes = edges.searchsorted(numbers, "right").astype(np.int32)
        indices = pa.array(codes, mask=np.isnan(numbers))
        return pa.DictionaryArray.from_arrays(indices, self._texts), refusals


def range_names(edges: Sequence[float]) -> list[str]:
    """In rising order. A range holds its lower edge."""
    texts = [np.format_float_positional(float(edge), trim="-") for edge in edges]
    between = [f"{low} to under {high}" for low, high in pairwise(texts)]
    return [f"under {texts[0]}", *between, f"{texts[-1]} or more"]


class Categories:
    """Reads one column as it is written, unless it holds too many numbers to be categories.

    Then `report` refuses it. A log that is `followed` must not lose rows for that, so its further
    numbers are pooled. Whole numbers may be the ids of segments, which have a limit of their own.
    """

    def __init__(self, name: str, layout: Layout, memory: Memory, *, followed: bool) -> None:
        self._name, self._memory, self._followed = name, memory, followed
        self._is_segment = name in layout.by
        self._numbers: set[str] = set()

    def read(self, fields: Fields) -> tuple[pa.Array, list[Refusal]]:
        column = Distinct.of(fields.columns[self._name], self._name)
        column.convert(self._category)
        return column.texts(), column.refusals()

    def _category(self, value: object) -> str | None:
        text = label_text(value)
        if text is None or text in self._numbers or not self._is_measure(text):
            return text
        if len(self._numbers) < MAX_NUMBERS:
            self._numbers.add(text)
            return text
        if not self._followed:
            raise InputError(
                f"and the column has more than the limit of {MAX_NUMBERS:,} different numbers. "
                f"Cut it into ranges, as in --bins {self._name}=10,100,1000."
            )
        self._memory.facts[UNBINNED] = self._name
        return text if self._is_segment else _FURTHER_NUMBERS

    def _is_measure(self, text: str) -> bool:
        if self._is_segment:
            return ("." in text or "," in text) and is_fraction(text)
        return is_fraction(text) or integer(text) is not None
