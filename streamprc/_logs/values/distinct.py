"""A column as its distinct values, so that Python reads each of them only once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamprc._errors import InputError, quote
from streamprc._logs.rows import Refusal, refuse_codes
from streamprc._logs.values.labels import is_nested


def dictionary_of(column: pa.Array) -> Any:
    """As `dictionary_encode`. Texts of one or two bytes, such as 0 and 1, need no hashing."""
    if column.type == pa.string() and len(column) and not column.null_count and not column.offset:
        _, offsets, data = column.buffers()
        starts = np.frombuffer(offsets, np.int32, len(column) + 1)
        width = int(starts[1] - starts[0])
        if width in (1, 2) and (np.diff(starts) == width).all():
            numbers = np.frombuffer(data, f"<u{width}", len(column), int(starts[0])).astype(np.intp)
            used = np.flatnonzero(np.bincount(numbers))
            codes = np.zeros(used[-1] + 1, np.int32)
            codes[used] = np.arange(len(used))
            texts = [number.to_bytes(width, "little").decode() for number in used.tolist()]
            return pa.DictionaryArray.from_arrays(codes.take(numbers), texts, safe=False)
    if pa.types.is_integer(column.type) and len(column) and not column.null_count:
        top = int(np.bitwise_or.reduce(column.to_numpy()))
        if top == 1 and not column.to_numpy().all():  # 0 and 1 are their own codes.
            return pa.DictionaryArray.from_arrays(column, [0, 1], safe=False)
    return column.dictionary_encode()


@dataclass
class Distinct:
    """Row `i` holds `values[codes[i]]`. A value that was refused has become None."""

    name: str
    codes: NDArray[Any]
    values: list[Any]
    reasons: dict[int, str]

    @classmethod
    def of(cls, column: pa.Array, name: str) -> "Distinct":
        coded = dictionary_of(column)
        values, indices = coded.dictionary.to_pylist(), coded.indices
        if indices.null_count:
            indices = indices.cast(pa.int32()).fill_null(len(values))
            values.append(None)
        return cls(name, indices.to_numpy(), values, {})

    def convert(self, read: Callable[[Any], Any]) -> None:
        """Replace each value but None. `read` refuses one by raising what is wrong with it."""
        for code, value in enumerate(self.values):
            if value is not None:
                try:
                    self.values[code] = read(value)
                except InputError as error:
                    self.values[code] = None
                    shown = "a list or an object" if is_nested(value) else quote(value)
                    self.reasons[code] = f"{self.name} is {shown}, {error}"

    def replace(self, matches: Callable[[Any], bool], new: object) -> None:
        self.convert(lambda value: new if matches(value) else value)

    def require(self, complaint: str) -> None:
        """Refuse the rows that have no value."""
        for code, value in enumerate(self.values):
            if value is None:
                self.reasons.setdefault(code, f"{self.name} is empty. {complaint}")

    def refusals(self) -> list[Refusal]:
        return refuse_codes(self.codes, self.reasons)

    def numbers(self, dtype: Any, gap: float) -> NDArray[Any]:
        return np.array([gap if v is None else v for v in self.values], dtype).take(self.codes)

    def texts(self) -> Any:
        """An Arrow dictionary array."""
        gaps = np.array([value is None for value in self.values], bool)
        indices = pa.array(self.codes, mask=gaps[self.codes] if gaps.any() else None)
        dictionary = pa.array([value or "" for value in self.values], pa.string())
        return pa.DictionaryArray.from_arrays(indices, dictionary, safe=False)
