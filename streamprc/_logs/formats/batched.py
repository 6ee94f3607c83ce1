"""Lines that each hold a batch of rows, as lists of one length."""

from collections.abc import Mapping
from typing import Any

from streamprc._logs.layout import Layout
from streamprc._logs.paths import ABSENT


def deciding_columns(layout: Layout) -> list[str]:
    """Those that must all be lists on such a line. Any other may have one value for the batch."""
    names = {layout.truth, layout.pred, layout.score, layout.against, *layout.id, *layout.probs}
    return [] if layout.multilabel else [name for name in layout.flags() if name in names]


def batch_sizes(columns: Mapping[str, list[Any]], layout: Layout) -> list[int | None]:
    """How many rows each line holds; None for a line that is no batch."""
    names = deciding_columns(layout)
    lines = zip(*(columns[name] for name in names), strict=True)
    return [_size(dict(zip(names, values, strict=True)), layout) for values in lines]


def _size(line: dict[str, Any], layout: Layout) -> int | None:
    given = {name: x for name, x in line.items() if x is not None and x is not ABSENT}
    if any(type(value) is not list for value in given.values()):
        return None
    sizes = set(map(len, given.values()))
    if len(sizes) != 1 or (layout.probs and _is_of_classes(given, layout)):
        return None
    return sizes.pop()


def _is_of_classes(lists: dict[str, list[Any]], layout: Layout) -> bool:
    """With --probs, a list has an item for each class unless something shows it to be of rows."""
    if lists.keys() & layout.id or len(lists.keys() & layout.probs) > 1:
        return False
    kinds = {type(item) for value in lists.values() for item in value}
    return list not in kinds and (dict not in kinds or layout.truth not in lists)


def spread(values: list[Any], sizes: list[int | None]) -> list[Any]:
    """A column with a value for each row, from one that has a value for each line."""
    rows: list[Any] = []
    for value, size in zip(values, sizes, strict=True):
        if type(value) is list and len(value) == size:
            rows += value
        else:
            rows += [value] * (1 if size is None else size)
    return rows
