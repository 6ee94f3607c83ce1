"""The classes that the columns of `Rows.probs` stand for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Literal

import numpy as np
import pyarrow as pa

from streamprc._errors import InputError, quote
from streamprc._logs.layout import Layout
from streamprc._logs.limits import MAX_NAMED_CLASSES
from streamprc._logs.rows import BadLine, Floats, Rows
from streamprc._logs.values.distinct import Distinct
from streamprc._logs.values.labels import IGNORED, boolean, integer, label_text, rest_of
from streamprc._logs.values.memory import Memory
from streamprc._logs.values.positive import Positive, gist

Form = Literal["a number", "a list", "an object", "columns"]

_NAMES, _FORM, _TWO = "classes", "form of the probabilities", "two classes"
_MOST_LISTED = 12


class Classes:
    """They are kept in `Memory` and only grow, so a column always stands for the same class."""

    def __init__(self, layout: Layout, memory: Memory) -> None:
        self._layout, self._memory = layout, memory
        self._spellings = Positive(layout.pos_label or "1", memory)
        self._prefix, self._suffix = _affixes(layout.probs)

    @property
    def names(self) -> list[str]:
        """Empty until a row has had probabilities."""
        return list(self._memory.facts.get(_NAMES, ()))

    @property
    def form(self) -> Form | None:
        return self._memory.facts.get(_FORM)

    @property
    def positive(self) -> str | None:
        """Only if there are two classes, and it is clear which that is."""
        names = self.names
        if self.form == "a number":
            return names[1]
        if len(names) != 2:
            return None
        if self._layout.pos_label:
            return self._find(self._layout.pos_label, _index(names))
        numbers = {-1 if name == "-1" else boolean(name): name for name in names}
        return numbers[1] if numbers.keys() in ({0, 1}, {-1, 1}) else None

    def add(self, names: Iterable[str], form: Form) -> None:
        facts, label = self._memory.facts, self._layout.pos_label
        known = list(dict.fromkeys([*self.names, *names]))
        if form == "an object" and len(known) == 1:  # A model may know only one class at first.
            other = label or {"0": "1", "1": "0"}.get(known[0])
            known += [class_name(other)] if other and not self._find(other, _index(known)) else []
        facts[_NAMES], facts[_FORM] = known, form
        self._memory.revise(
            _TWO,
            self.positive is not None,
            "The first rows did not show how many classes have a probability, so the scores that "
            "need two classes are not of all rows. Log every class in each row.",
        )
        self._memory.rely(_TWO, self.positive is not None)

    def add_positive(self) -> None:
        self.add([rest_of(self._spellings.label), self._spellings.label], "a number")

    def of_column(self, column: str) -> str:
        """`p_cat` is of `cat`, unless --pos-label shows that classes are named as columns are."""
        label, probs = self._layout.pos_label, self._layout.probs
        if self._layout.no_header and column in probs:  # Its number says nothing of its class.
            return str(probs.index(column))
        are_whole = label and self._without_affixes(label) != label
        return self.of_key(column if are_whole else self._without_affixes(column))

    def of_key(self, key: str) -> str:
        """The positive class is spelled as --pos-label has it."""
        label = self._layout.pos_label
        return class_name(label if label and gist(label) == gist(key) else key)

    def _without_affixes(self, text: str) -> str:
        start, end = len(self._prefix), len(text) - len(self._suffix)
        affixes = text[:start] + text[end:], self._prefix + self._suffix
        has_affixes = len({affix.casefold().replace(" ", "_") for affix in affixes}) == 1
        return text[start:end] if has_affixes and start < end else text

    def widened(self, probs: Floats) -> Floats:
        """With 0 for the classes that have been met since these rows were read."""
        if not (extra := len(self.names) - probs.shape[1]):
            return probs
        is_missing = np.isnan(probs).all(axis=1, keepdims=True)
        return np.hstack([probs, np.where(is_missing, np.nan, np.zeros((1, extra)))])

    def match(self, rows: Rows) -> tuple[Rows, list[BadLine]]:
        """For truths that a join gave: the rows as `Values` leaves those of one file."""
        matched = self.matched(rows.truth, "its truth in --labels")
        rows = replace(rows, truth=matched.texts(), probs=self.widened(rows.probs))
        refused = np.isin(matched.codes, list(matched.reasons))
        pairs = zip(rows.lines[refused].tolist(), matched.codes[refused].tolist(), strict=True)
        return rows.take(~refused), [BadLine(line, matched.reasons[code]) for line, code in pairs]

    def matched(self, truth: pa.Array, name: str = "the truth") -> Distinct:
        """Truths spelled as their classes are. One that has no column is refused."""
        column, index = Distinct.of(truth, name), _index(self.names)
        if self.form == "a number":
            column.convert(self._against_rest)
        elif self.form:
            column.convert(lambda text: self._class_of(text, index))
        return column

    def require_default(self, default: str) -> None:
        """An object may leave any class out, but otherwise the default needs a probability."""
        try:
            if self.form == "a number":
                self._against_rest(default)
            elif self.form in ("a list", "columns"):
                self._class_of(default, _index(self.names))
        except InputError as error:
            raise InputError(f"--default is {quote(default)}, {error}") from None

    def spelled(self, text: str) -> str:
        """A label as its class is named, if it has one."""
        return self._find(text, _index(self.names)) or text

    def pooled(self, truth: pa.Array) -> pa.Array:
        """Matched truths as `names` has them: beside one probability, negatives are one class."""
        if self.form != "a number":
            return truth
        column, (rest, positive) = Distinct.of(truth, ""), self.names
        column.convert(
            lambda text: text if text == IGNORED else (rest, positive)[_same(text, positive)]
        )
        return column.texts()

    def _against_rest(self, text: str) -> str:
        label = self._layout.pos_label
        if label is None or not self._memory.facts.get("text labels"):
            text = self._spellings.respelled_boolean(text)
        text = self._spellings.respelled(text)
        if label is None and text != IGNORED and integer(text) not in (-1, 0, 1):
            raise InputError(
                "so it is not clear which class the probability is for. Pass --pos-label."
            )
        return text

    def _class_of(self, text: str, index: dict[str, str]) -> str:
        if text == IGNORED:
            return text
        if name := self._find(text, index):
            return name
        if self.form == "an object":  # An object that leaves a class out gives it 0.
            require_room(len(self.names))
            self.add([name := class_name(text)], "an object")
            index[name] = name
            return name
        names = self.names
        listed = ", ".join(map(quote, names[:_MOST_LISTED])) + ", ..." * (len(names) > _MOST_LISTED)
        remedy = "Name a column for each class."
        if self.form == "a list" or self._layout.no_header:
            remedy = "Number the truths from 0, or log an object of probabilities by class."
        raise InputError(f"which has no probability. The classes are {listed}. {remedy}")

    def _find(self, text: str, index: dict[str, str]) -> str | None:
        spellings = [class_name(text), str(gist(text))]
        if self.form == "columns" and not self._layout.no_header:
            spellings += map(self.of_column, [text, self._prefix + text + self._suffix])
        if len(self._memory.facts.get(_NAMES, ())) <= 2 and (value := boolean(text)) is not None:
            spellings += [str(value), "ft"[value]]
        return next((index[x] for x in spellings if x in index), None)


def require_room(classes: int) -> None:
    """For one more among the keys of objects."""
    if classes >= MAX_NAMED_CLASSES:
        raise InputError(f"which is past the limit of {MAX_NAMED_CLASSES:,} classes for objects.")


def class_name(value: object) -> str:
    """`True` and `1.0` are the class 1."""
    text = label_text(value) or ""
    return text if (number := integer(text)) is None else str(number)


def _same(text: str, positive: str) -> bool:
    return class_name(text) == class_name(positive)


def _index(names: Sequence[str]) -> dict[str, str]:
    """Each class by its name, and by the gist of that unless two would then be one."""
    folded = {str(gist(name)): name for name in names}
    return (folded if len(folded) == len(names) else {}) | {name: name for name in names}


def _common_start(texts: Sequence[str]) -> str:
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in shared)


def _affixes(columns: Sequence[str]) -> tuple[str, str]:
    """What the names of the columns start and end with, short of cutting into a word."""
    if len(columns) == 1:
        prefix, star, rest = columns[0].partition("*")
        return (prefix, rest.rpartition("*")[2]) if star else ("", "")
    prefix = _common_start(columns)
    suffix = _common_start([column[::-1] for column in columns])[::-1]
    if not all(column[len(prefix) :].isdigit() for column in columns) or prefix[-1:].isdigit():
        prefix = re.sub(r"[^\W_]*$", "", prefix)
    return prefix, re.sub(r"^[^\W_]*", "", suffix)
