"""Other spellings of the positive class, which a score would otherwise count as negative."""

import re
import unicodedata

from streamprc._logs.values.labels import IGNORED, boolean, integer
from streamprc._logs.values.memory import AKIN_TO_POSITIVE, TAKEN_AS_POSITIVE, Memory

# Marks that change no word's meaning. Others may, as in A-, C# and 1.5.
_IDLE_MARKS = re.compile(
    r"""^["'\u2018\u201c]+|[.,;:!"'\u2019\u201d\u3002 ]+$"""
    r"|(?<=[^\W\d_])[-_. \u2010-\u2015]+(?=[^\W_])"
)
_ANSWERS = "ynft"  # Other lone letters may be a class in each case, as in reading handwriting.
_MOST_NOTED = 5


class Positive:
    def __init__(self, label: str, memory: Memory) -> None:
        self.label, self._memory = label, memory
        self._gist, self._letters = gist(label), _letters(label)

    def respelled(self, text: str) -> str:
        """The positive label if the text means it, and else the text."""
        number = integer(text)
        if text in (self.label, IGNORED) or None not in (number, integer(self.label)):
            return text
        if gist(text) == self._gist:
            self._note(TAKEN_AS_POSITIVE, text)
            return self.label
        if self._letters and _letters(text) == self._letters:
            self._note(AKIN_TO_POSITIVE, text)
        return text

    def respelled_boolean(self, text: str) -> str:
        """Where every label is a boolean: `t` in the way that the positive label would have it."""
        value, positive = boolean(text), boolean(self.label)
        if value is None or positive is None:
            return text
        if integer(self.label) is None:
            return self.label if value == positive else "ft"[value]
        return str(value) if integer(text) is None else text

    def _note(self, fact: str, text: str) -> None:
        noted = self._memory.facts.get(fact, [])
        if text not in noted and len(noted) < _MOST_NOTED:
            self._memory.facts[fact] = [*noted, text]


def gist(text: str) -> str | int:
    """What all spellings of a label have in common."""
    plain = _IDLE_MARKS.sub("", unicodedata.normalize("NFKC", text)) or text
    if (number := integer(plain)) is not None:
        return number
    return plain if len(plain) == 1 and plain.lower() not in _ANSWERS else plain.casefold()


def _letters(text: str) -> str:
    """What is left without case, width, spaces or any punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(x for x in folded if unicodedata.category(x)[0] not in "PZC")
