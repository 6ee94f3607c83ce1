"""Warnings about labels that are counted as written, but were probably meant otherwise."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from streamprc import Confusion, SetConfusion
from streamprc._accumulators.keys import Key
from streamprc._cli.messages import counted
from streamprc._errors import quote
from streamprc._input.labels import Label
from streamprc._logs.labels import GAPS, integer, is_fraction

_MOST_EXAMPLES = 3


def doubts(
    total: Confusion | SetConfusion, classes: Sequence[Label], keys: Iterable[Key]
) -> Iterator[str]:
    """`classes` may have more than `total` holds, if that is a window."""
    cases = defaultdict(list)
    for key in keys:
        cases[repr(key).casefold()].append(key)
    for same in [group for group in cases.values() if len(group) > 1][:_MOST_EXAMPLES]:
        yield f"The segments {_named(same)} differ only in case, and are scored apart."
    texts = [label for label in classes if isinstance(label, str)]
    spellings = defaultdict(list)
    for text in texts:
        number = integer(text)
        spellings[text.casefold() if number is None else number].append(text)
    for alike in [group for group in spellings.values() if len(group) > 1][:_MOST_EXAMPLES]:
        how = "case" if len({text.casefold() for text in alike}) == 1 else "spelling"
        yield f"The labels {_named(alike)} differ only in {how}, and are counted apart."
    if gaps := [text for text in texts if text in GAPS]:
        yield f"{quote(gaps[0])} is counted as a class. If it means no value, leave it empty."
    if fractions := list(filter(is_fraction, texts)):
        yield f"Labels such as {quote(fractions[0])} look like scores, but are counted as classes."
    if isinstance(total, Confusion):
        yield from _of_pairs(total)


def _named(values: Sequence[object]) -> str:
    return " and ".join(map(quote, values[:_MOST_EXAMPLES]))


def _of_pairs(total: Confusion) -> Iterator[str]:
    pairs = total._pairs()[1]
    truths = {truth for truth, _ in pairs}
    predictions = {predicted for _, predicted in pairs} - {None}
    if abstained := sum(n for (_, predicted), (n, _) in pairs.items() if predicted is None):
        yield f"{counted(abstained, 'row')} had no prediction: each is a miss for its true class."
    positive = total._settings.codec.pos_label
    if positive is not None and positive not in truths and len(truths) > 1:
        yield f"No row's truth is {quote(positive)}. Those present are {quote(sorted(truths))}."
    elif len(truths) > 1 and len(predictions) > 1 and truths.isdisjoint(predictions):
        yield "No predicted label is ever a true one. Check that the columns spell them alike."
