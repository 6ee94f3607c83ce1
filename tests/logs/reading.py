"""Reading a log from bytes, as plain lists."""

import io
import json

import pytest

from streamprc import InputError
from streamprc._logs.files import Log
from streamprc._logs.layout import Layout
from streamprc._logs.values.columns import Values
from streamprc._logs.values.memory import Memory
from streamprc._logs.values.notes import reading_notes


def layout(**columns):
    return Layout(**{"truth": "y_true", "pred": "y_pred"} | columns)


def batches(data, memory=None, latest=None, **columns):
    data = data.encode() if isinstance(data, str) else data
    values = Values(layout(**columns), memory or Memory(), latest)
    log = Log(io.BufferedReader(io.BytesIO(data)), "log", values)
    rows = list(map(log.rows, log.fields()))
    if lack := values.lacking():
        raise InputError(lack)
    return rows


def notes(data, **columns):
    batches(data, memory := Memory(), **columns)
    return list(reading_notes(memory))


def column(data, name, **columns):
    arrays = [getattr(rows, name) for rows in batches(data, **columns)]
    return [x for a in arrays for x in (a.to_pylist() if hasattr(a, "to_pylist") else a.tolist())]


def pairs(data, **columns):
    return list(zip(*(column(data, name, **columns) for name in ("truth", "pred")), strict=True))


def refusal(data, **columns):
    with pytest.raises(InputError) as caught:
        batches(data, **columns)
    return str(caught.value)


def third_column(*values, separator="\t"):
    """A log whose column x holds the values."""
    rows = [("y_true", "y_pred", "x"), *(("1", "1", value) for value in values)]
    return "".join(separator.join(row) + "\n" for row in rows)


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)
