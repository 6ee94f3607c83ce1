"""Messages that each hold a JSON object, as Kafka's do, as fields."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from streamprc._logs.formats.lines import JSON, LineReader
from streamprc._logs.layout import Layout
from streamprc._logs.limits import MAX_LINE
from streamprc._logs.rows import BadLine, Fields, Lines

_ON_ONE_LINE = bytes.maketrans(b"\r\n", b"  ")
_TOO_LONG = f"the message is longer than the limit of {MAX_LINE >> 20} MiB."


def fields_of_messages(
    values: Sequence[bytes | None], layout: Layout, lines: Sequence[int] | Lines
) -> Fields:
    """`lines` numbers the messages, in rising order. One with no value is among the `others`."""
    texts, numbers, bad, empty = [], [], [], []
    for number, value in zip(map(int, lines), values, strict=True):
        if not value or value.isspace():
            empty.append(number)
        elif len(value) > MAX_LINE:
            bad.append(BadLine(number, _TOO_LONG))
        else:
            texts.append(value.translate(_ON_ONE_LINE))
            numbers.append(number)
    reader = LineReader(layout, JSON)
    text, undecoded = reader.decode(b"\n".join(texts), 0)
    fields = reader.parse(text, 0, final=True).fields
    bad += [BadLine(numbers[index], reason) for index, reason in (*undecoded, *fields.bad)]
    return replace(
        fields.filled(layout, {}),
        lines=np.array(numbers, np.int64)[fields.lines],
        bad=sorted(bad),
        others=sorted([*empty, *(numbers[index] for index in fields.others)]),
    )
