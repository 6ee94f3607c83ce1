"""What a reader should know of how the logs were read."""

from collections.abc import Iterator

from streamprc._errors import quote
from streamprc._logs.limits import MAX_NUMBERS
from streamprc._logs.values.memory import (
    AKIN_TO_POSITIVE,
    BATCHES,
    CURRENCIES,
    FIRST_SHEET,
    REPEATED_HOUR,
    TAKEN_AS_POSITIVE,
    TOTALS,
    UNBINNED,
    Memory,
)


def reading_notes(memory: Memory, other_lines: int = 0) -> Iterator[str]:
    """`other_lines` counts the lines of a container's log that held no row."""
    facts = memory.facts
    if other_lines:
        lines = "line" if other_lines == 1 else "lines"
        yield f"Passed over: {other_lines:,} {lines} with no truth or prediction."
    if BATCHES in facts:
        yield (
            "Lists of one length on a line are read as a batch, with a row for each item. Only if "
            "such a line is one row, pass --multilabel for its labels or --probs if it is one-hot."
        )
    if sheet := facts.get(FIRST_SHEET):
        yield f"Only the first sheet of the workbook, {quote(sheet)}, is read."
    if word := facts.get(TOTALS):
        yield (
            f"The last row starts with {quote(word)}, and is counted as any other. If it sums up "
            "the others, remove it."
        )
    if texts := facts.get(TAKEN_AS_POSITIVE):
        yield f"Counted as the positive class, though spelled otherwise: {_listed(texts)}."
    if texts := facts.get(AKIN_TO_POSITIVE):
        yield (
            f"Counted as negative, though only case or punctuation sets it apart from the positive "
            f"class: {_listed(texts)}. If it means the same, spell it alike."
        )
    if day := facts.get(REPEATED_HOUR):
        yield (
            f"The clocks went back on {day}, and times in the repeated hour are read as its first "
            "pass. To tell the two apart, log times in UTC or with their offset."
        )
    if len(signs := facts.get(CURRENCIES, "")) > 1:
        yield f"Amounts in {' and '.join(signs)} are added as if they were of one currency."
    if name := facts.get(UNBINNED):
        yield (
            f"{quote(name)} has more than {MAX_NUMBERS:,} different numbers, too many to tell "
            f"anything by. Cut it into ranges, as in --bins {name}=10,100,1000."
        )


def _listed(texts: list[str]) -> str:
    return ", ".join(map(quote, sorted(texts)))
