"""Labels, keys and ids as text, and what such text may stand for."""

import re
import unicodedata

from streamprc._errors import InputError
from streamprc._logs.limits import MAX_LABEL

# What R, Python, spreadsheets and databases write in a gap.
GAPS = frozenset(["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N"])
SPREADSHEET_ERRORS = frozenset(["#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"])
# The minus sign, and the full-width forms that East Asian keyboards type.
TO_ASCII = {0x2212: ord("-")} | {code + 0xFEE0: code for code in range(0x21, 0x7F)}
# Stands before a list or an object of JSON or Parquet, which follows as JSON.
NESTED = "\0nested"
IGNORED = "\0ignored"  # stands for any truth that is to be left out

_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,18})(?:[.,]0+)?")
_BOOLEANS = {"true": 1, "false": 0, "-0.0": 0}
_BOOLEAN_LETTERS = {"t": 1, "T": 1, "f": 0, "F": 0}
_DECIMAL = re.compile(r"[:,\[] ?-?[0-9]+\.[0-9]*[1-9]")
# What NumPy's savetxt, or a spreadsheet's scientific format, makes of a small whole number.
_SAVED = re.compile(r"-?[0-9](?:\.[0-9]+)?[eE]\+0[0-9]")
_FRACTION = re.compile(r"[-+]?(?:[0-9]*[.,][0-9]+(?:[eE][-+]?[0-9]+)?|[0-9]+[eE]-[0-9]+)")


def is_nested(value: object) -> bool:
    return isinstance(value, str) and value.startswith(NESTED)


def label_text(value: object) -> str | None:
    """A value unpadded and with its accents composed; None if that leaves nothing."""
    if is_nested(value):
        raise InputError(f"but a row has one label. {_remedy(str(value).removeprefix(NESTED))}")
    if value is None or value != value:
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value).strip()
    if len(text) > MAX_LABEL:
        raise InputError(f"longer than the limit of {MAX_LABEL:,} characters. Check the column.")
    return unicodedata.normalize("NFC", text) or None


def _remedy(nested: str) -> str:
    """Only what may be right for a list or an object such as this."""
    if re.match(r'\{"0": .*, "1": ', nested) and not _DECIMAL.search(nested):
        return "If this is a column of a pandas table, write it with orient='records', lines=True."
    path = "COL.name" if nested.startswith("{") else "COL[0]"
    remedy = f"Name one by a path, such as {path}."
    if _DECIMAL.search(nested):
        return f"If these are the probabilities of the classes, name it with --probs. {remedy}"
    return (
        f"{remedy} If the line is one row that has several labels, pass --multilabel. If it is a "
        "batch of rows, its truths, predictions and ids must be lists of one length."
    )


def integer(text: str) -> int | None:
    """The integer that a label spells: 7 and 7.0, True and FALSE, but not 07."""
    if not text.isascii():
        text = text.translate(TO_ASCII)
    if match := _INTEGER.fullmatch(text):
        return int(match[1])
    if _SAVED.fullmatch(text) and float(text).is_integer():
        return int(float(text))
    return _BOOLEANS.get(text.lower())


def boolean(text: str) -> int | None:
    """0 or 1. PostgreSQL's t and f are booleans too, but only where no other letter is a label."""
    number = _BOOLEAN_LETTERS.get(text, integer(text))
    return number if number in (0, 1) else None


def is_fraction(text: str) -> bool:
    return bool(_FRACTION.fullmatch(text)) and integer(text) is None


def rest_of(positive: str) -> str:
    """What a score under the threshold predicts, until the other class is known."""
    return f"not {positive}"
