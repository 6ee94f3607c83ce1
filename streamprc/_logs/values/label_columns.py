"""The columns of truths and predictions, and the guesses that reading them takes."""

from collections.abc import Callable, Collection, Iterable, Mapping

from streamprc._errors import InputError, quote
from streamprc._logs.layout import Layout
from streamprc._logs.rows import Columns, Fields, Refusal
from streamprc._logs.values.distinct import Distinct
from streamprc._logs.values.labels import (
    GAPS,
    IGNORED,
    SPREADSHEET_ERRORS,
    boolean,
    integer,
    is_fraction,
    label_text,
)
from streamprc._logs.values.memory import Memory
from streamprc._logs.values.positive import Positive


class LabelColumns:
    def __init__(self, layout: Layout, memory: Memory) -> None:
        self.layout, self.memory = layout, memory
        self.is_ignored = _among(layout.ignore)
        self._positive = Positive(layout.pos_label or "1", memory)

    def read(self, columns: Mapping[str, Distinct], refusals: list[Refusal]) -> Columns:
        """`columns` are by their names in `Rows`, with the truth first."""
        layout = self.layout
        for role, column in columns.items():
            if layout.na is not None:
                column.replace(_among(layout.na), None)
            if layout.ignore:
                column.replace(self.is_ignored, IGNORED if role == "truth" else None)
            if not SPREADSHEET_ERRORS.isdisjoint(column.values):
                column.convert(_not_an_error)
            if role == "truth":
                self.learn_fractions(column)
            elif not self.memory.facts.get("fractional labels"):
                column.convert(self._not_a_score)
        is_scored = layout.threshold is not None and not layout.probs
        binary = is_scored and layout.pos_label is None
        among_words = not binary and self._among_words(columns.values())
        if layout.na is None and not among_words:
            for column in columns.values():
                column.convert(self._not_a_gap)
        if is_scored and "truth" in columns:
            if not among_words:
                columns["truth"].convert(self._as_boolean)
            columns["truth"].convert(self._positive.respelled)
        for column in columns.values():
            if binary:
                column.convert(_binary)
            refusals += column.refusals()
        return {role: column.texts() for role, column in columns.items()}

    def learn_fractions(self, truths: Distinct) -> None:
        if any(map(is_fraction, filter(None, truths.values))):
            self.memory.facts["fractional labels"] = True
            self.memory.revise("fractional labels", True)

    def _not_a_score(self, text: str) -> str:
        if is_fraction(text):
            self.memory.rely("fractional labels", None)
            raise InputError(
                "which looks like a score, not a label. Name the column with --score, "
                "and pass --threshold."
            )
        return text

    def _among_words(self, columns: Iterable[Distinct]) -> bool:
        """Among integers NA is a gap, but among words it may be a class."""
        facts = self.memory.facts
        if not facts.get("text labels"):
            texts = [self.layout.pos_label, *(text for c in columns for text in c.values)]
            if word := next(filter(_is_word, filter(None, texts)), None):
                facts["text labels"] = True
                self.memory.revise(
                    "text labels",
                    True,
                    f"Labels such as None or NA were taken as empty, but {quote(word)} shows that "
                    "the labels are words. Pass --na '' if those are classes, or name each that "
                    "is empty, as in --na NA.",
                )
                self.memory.revise(
                    "letters",
                    True,
                    f"The labels t and f were taken as true and false, but {quote(word)} shows "
                    "that they may be classes of their own.",
                )
        return bool(facts.get("text labels"))

    def _as_boolean(self, text: str) -> str:
        if (respelled := self._positive.respelled_boolean(text)) != text and self.layout.pos_label:
            self.memory.rely("letters", False)
        return respelled

    def _not_a_gap(self, text: str) -> str | None:
        if text not in GAPS:
            return text
        self.memory.rely("text labels", False)
        return None


def label_texts(fields: Fields, name: str) -> Distinct:
    column = Distinct.of(fields.columns[name], name)
    column.convert(label_text)
    return column


def _among(texts: Collection[str]) -> Callable[[str], bool]:
    """In any spelling of an integer."""
    known = {*texts, *map(integer, texts)} - {None}
    return lambda text: text in known or integer(text) in known


def _not_an_error(text: str) -> str:
    if text in SPREADSHEET_ERRORS:
        raise InputError("which is a spreadsheet's error. Mend the cell, or name it with --na.")
    return text


def _is_word(text: str) -> bool:
    return text not in GAPS and text != IGNORED and integer(text) is None and boolean(text) is None


def _binary(text: str) -> str:
    if integer(text) not in (-1, 0, 1) and text != IGNORED:
        raise InputError("so it is not clear which class the score is for. Pass --pos-label.")
    return text
