"""Scores and weights, with a decimal point or a decimal comma."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamprc._errors import InputError
from streamprc._logs.layout import Layout
from streamprc._logs.rows import Refusal, as_mask
from streamprc._logs.values.distinct import Distinct
from streamprc._logs.values.labels import GAPS, TO_ASCII, is_nested
from streamprc._logs.values.memory import CURRENCIES, Memory

_EITHER = re.compile("[.,]")
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_TAIL = r"(?:[eE][-+]?[0-9]{1,4})?%?"
_WRITTEN = {
    mark: re.compile(
        rf"[-+]?(?:[1-9][0-9]{{0,2}}(?:[{group} '\u2019\xa0\u202f][0-9]{{3}})+|[0-9]+"
        rf"|(?=[{mark}][0-9]))(?:[{mark}][0-9]*)?{_TAIL}"
    )
    for mark, group in (".,", ",.")
}
_CURRENCY = re.compile(r"[$\xa3\xa5\u20a0-\u20bf]")
_NOT_DIGITS = re.compile(r"[^-+0-9eE#]")


class Numbers:
    """Reads one column. A value such as 1.234 takes the decimal mark that its others show."""

    def __init__(self, name: str, layout: Layout, memory: Memory) -> None:
        self._name, self._memory, self._given = name, memory, layout.decimal
        self._gaps = GAPS if layout.na is None else frozenset(layout.na)
        # Some logs write a number, such as -999, in a gap.
        self._codes = [float(text) for text in self._gaps if _PLAIN.fullmatch(text)]
        # The marks shown; with ";" if a comma that could be either stood among semicolons.
        self._fact = f"decimal mark of {name}"

    def read(
        self, column: pa.Array, separator: str | None
    ) -> tuple[NDArray[np.float64], list[Refusal]]:
        """Floats, NaN where there is none."""
        self.learn(column, separator)
        typed, texts = numbers_and_texts(column)
        numbers, refusals = (_floats(typed), []) if texts is None else self._of_texts(texts)
        if typed is not None and texts is not None:
            numbers = np.where(as_mask(typed.is_valid()), _floats(typed), numbers)
        if self._codes:
            numbers = np.where(np.isin(numbers, self._codes), np.nan, numbers)
        return numbers, refusals

    def learn(self, column: pa.Array, separator: str | None) -> None:
        """Note the marks that the column shows, which may bear on the rows before."""
        texts, facts = numbers_and_texts(column)[1], self._memory.facts
        if self._given or texts is None:
            return
        shown = set(facts.get(self._fact, ""))
        if _has(texts, ",") or ("." not in shown and _has(texts, ".")):
            for text in _telling(texts, shown):
                if len(marks := _marks(_tidy(text))) == 1:
                    shown.add(marks[0])
        if separator == ";" and ";" not in shown and _has_either(texts, ","):
            shown.add(";")
        if shown != set(facts.get(self._fact, "")):
            facts[self._fact] = "".join(sorted(shown))
            for written in ".,":
                self._memory.revise(
                    self._question(written),
                    self._mark_of(written),
                    f"Values of {self._name} such as 1{written}234 were read with a decimal mark "
                    "that later ones contradict. Pass --decimal , or --decimal . to settle it.",
                )

    def _question(self, written: str) -> str:
        return f"1{written}234 in {self._name}"

    def _mark_of(self, written: str) -> str | None:
        """The decimal mark under which 1.234, or 1,234, is read. None if it cannot be told."""
        shown: str = self._given or self._memory.facts.get(self._fact, "")
        if marks := shown.replace(";", ""):
            return marks if len(marks) == 1 else None
        return "," if shown else "." if written == "." else None

    def _of_texts(self, texts: pa.Array) -> tuple[NDArray[np.float64], list[Refusal]]:
        if self._mark_of(".") == ".":
            with suppress(pa.ArrowException):
                floats, question = _floats(texts), self._question(".")
                if question not in self._memory.guesses and _has_either(texts, "."):
                    self._memory.rely(question, ".")
                return floats, []
        distinct = Distinct.of(texts, self._name)
        distinct.convert(self._number)
        return distinct.numbers(np.float64, np.nan), distinct.refusals()

    def _number(self, written: str) -> float | None:
        if is_nested(written) or written.lstrip().startswith(("[", "{")):
            raise InputError(
                "which is not a number. Name one by a path, such as COL[1] or COL.name. If these "
                "are the probabilities of the classes, pass --probs in place of --score."
            )
        text = _tidy(written)
        if not text or text in self._gaps:
            return None
        if sign := _CURRENCY.search(written):
            signs = self._memory.facts.get(CURRENCIES, "")
            self._memory.facts[CURRENCIES] = "".join(sorted({*signs, sign[0]}))
        if not (marks := _marks(text)):
            if text.lower().lstrip("+-") in ("inf", "infinity", "nan"):
                return float(text)
            raise InputError("which is not a number.")
        mark: str | None = self._given or marks[0]
        if mark not in marks:
            raise InputError(f"which is not a number with --decimal {mark}")
        if len(marks) > 1 and (either := _EITHER.search(text)):
            self._memory.rely(self._question(either[0]), mark := self._mark_of(either[0]))
        if mark is None:
            raise InputError(
                "where the mark may part decimals or thousands. "
                "Pass --decimal , or --decimal . to say which mark parts decimals."
            )
        plain = _NOT_DIGITS.sub("", text.replace(mark, "#")).replace("#", ".")
        # In binary, 7 / 100 may fall on the wrong side of a threshold of 0.07.
        return float(Decimal(plain).scaleb(-2)) if text.endswith("%") else float(plain)


def numbers_and_texts(column: pa.Array) -> tuple[Any, Any]:
    """A column's true numbers, which leave nothing to guess, and its text. Either may be None."""
    if pa.types.is_struct(column.type):
        return column.field(0), column.field(1)
    if pa.types.is_dictionary(column.type) or pa.types.is_string(column.type):
        return None, column.cast(pa.string())
    return column, None


def _floats(column: pa.Array) -> NDArray[np.float64]:
    floats: NDArray[np.float64] = column.cast(pa.float64(), safe=False).to_numpy(False)
    return floats


def _has(texts: pa.Array, mark: str) -> bool:
    """A quick look at the bytes."""
    return bool((np.frombuffer(texts.buffers()[2] or b"", np.uint8) == ord(mark)).any())


def _telling(texts: pa.Array, shown: set[str]) -> Iterator[str]:
    """Values that may show a mark which is not yet among those `shown`, until it is."""
    for mark, other in (".,", ",."):
        if mark not in shown:
            form = rf"[{mark}]\d{{0,2}}(?:\D|$)|[{mark}]\d{{4}}|(?:^|\D)0?[{mark}]|\d{{4}}[{mark}]"
            form += rf"|[{other}].*[.,]|\d[^\d.,]\d{{3}}[{mark}]"
            for text in texts.filter(pc.match_substring_regex(texts, form)):
                if mark in shown:
                    break
                yield text.as_py()


def _has_either(texts: pa.Array, written: str) -> bool:
    if not _has(texts, written):
        return False
    form = rf"^[^0-9.,]*[1-9]\d{{0,2}}[{written}]\d{{3}}(?:[^0-9.,]|$)"
    return bool(pc.any(pc.match_substring_regex(texts, form)).as_py())


def _tidy(text: str) -> str:
    text = _CURRENCY.sub("", text).strip().translate(TO_ASCII)
    return text[:-1].rstrip() + "%" if text.endswith("%") else text


def _marks(text: str) -> list[str]:
    """The decimal marks with which the text is a number."""
    return [mark for mark, form in _WRITTEN.items() if form.fullmatch(text)]
