"""Scores and weights, with a decimal point or a decimal comma."""

import re
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamprc._errors import InputError
from streamprc._logs.distinct import Distinct
from streamprc._logs.labels import GAPS
from streamprc._logs.rows import Refusal

# 1,234 or 1.234: the mark could as well group thousands.
_EITHER = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_TAIL = r"(?:[eE][-+]?[0-9]{1,4})?%?"
_WRITTEN = {
    mark: re.compile(
        rf"[-+]?(?:[1-9][0-9]{{0,2}}(?:[{group} '\u2019\xa0\u202f][0-9]{{3}})+|[0-9]+"
        rf"|(?=[{mark}][0-9]))(?:[{mark}][0-9]*)?{_TAIL}"
    )
    for mark, group in (".,", ",.")
}
_NOT_DIGITS = re.compile(r"[^-+0-9eE#]")


def read_numbers(
    column: Any, name: str, memory: dict[str, Any], separator: str | None
) -> tuple[NDArray[np.float64], list[Refusal]]:
    """Floats, NaN where there is none. `memory` keeps the column's decimal mark, once shown."""
    key = f"decimal mark of {name}"
    if memory.get(key) != ",":
        with suppress(pa.ArrowException):
            return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False), []
    distinct = Distinct.of(column.cast(pa.string()), name)
    distinct.convert(_tidy)
    if key not in memory and (shown := next(filter(None, map(_mark, distinct.values)), None)):
        memory[key] = shown
    # Semicolons part the fields just where the comma is the decimal mark.
    distinct.convert(partial(_number, mark=memory.get(key, "," if separator == ";" else None)))
    return distinct.numbers(np.float64, np.nan), distinct.refusals()


def _tidy(text: str) -> str | None:
    text = text.strip().replace("\u2212", "-")
    if text.endswith("%"):
        text = text[:-1].rstrip() + "%"
    return text if text and text not in GAPS else None


def _marks(text: str) -> list[str]:
    """The decimal marks with which the text is a number."""
    return [mark for mark, form in _WRITTEN.items() if form.fullmatch(text)]


def _mark(text: str | None) -> str | None:
    marks = _marks(text or "")
    return marks[0] if len(marks) == 1 else None


def _number(text: str, mark: str | None) -> float:
    marks = _marks(text)
    if not marks:
        if text.lower().lstrip("+-") in ("inf", "infinity"):
            return float(text)
        raise InputError("which is not a number.")
    if mark not in marks:
        if "," in text and _EITHER.fullmatch(text):
            raise InputError(
                "where the comma may mark decimals or thousands. "
                "Save the column with a decimal point and no thousands separator."
            )
        mark = marks[0]
    plain = _NOT_DIGITS.sub("", text.replace(mark, "#")).replace("#", ".")
    # In binary, 7 / 100 may fall on the wrong side of a threshold of 0.07.
    return float(Decimal(plain).scaleb(-2)) if text.endswith("%") else float(plain)
