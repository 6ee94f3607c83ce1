"""An accumulator as a record of plain JSON, and back. docs/format.md describes the record."""

from dataclasses import replace
from typing import Any

from streamprc._accumulators.mergeable import Mergeable
from streamprc._accumulators.record.header import CLASSES
from streamprc._accumulators.record.reader import Reader, Record
from streamprc._accumulators.record.writer import write
from streamprc._accumulators.segmented import Segmented

__all__ = ["Reader", "Record", "reduce", "restore", "write"]


def reduce(x: Mergeable) -> tuple[Any, ...]:
    """What `pickle` stores. Only a user's subclass is named in it, so ours are free to move."""
    text, classes = b"".join(write(x)), (type(x), x._settings.kind)
    ours = {Segmented, *CLASSES.values()}.issuperset(classes)
    return restore, (text,) if ours else (text, *classes)


def restore(
    text: bytes, cls: type[Mergeable] | None = None, kind: type[Mergeable] | None = None
) -> Mergeable:
    """Pickles name this function, so it keeps its name, its module and its arguments for ever."""
    record = Reader().read(text, "the pickle")
    if cls is None or kind is None:
        return record.accumulator()
    return cls._from_state(replace(record.settings, kind=kind), record.state)
