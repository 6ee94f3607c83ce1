"""What counts as a set of labels, and as a column of sets."""

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprc._errors import InputError, quote
from streamprc._input import columns
from streamprc._input.coded import Coded, encode, encode_objects
from streamprc._input.foreign import unwrapped
from streamprc._input.labels import is_missing

MAX_ITEMS = 1_000_000
_PLAIN = frozenset({int, str})


def items(row: object, name: str, *, optional: bool) -> Collection[Any]:
    """The items of one row, perhaps with repeats. If `optional`, a missing row is empty."""
    is_set = type(row) is set or type(row) is frozenset
    found: Any = row if is_set else _listed(row, name, optional)
    if (torch := sys.modules.get("torch")) and _holds(found, torch.Tensor):
        found = [_by_value(item, torch.Tensor) for item in found]
        found = set(found) if is_set else found
    if not is_set and len(found) > 1 and _is_indicator(found):
        raise InputError(
            f"{name} is {quote(found)}, which looks like a row of an indicator matrix, not a "
            "set of labels. Pass the labels themselves, or a 2-D array to update_many."
        )
    if len(found) > MAX_ITEMS:
        raise InputError(f"{name} has {len(found):,} items, past the limit of {MAX_ITEMS:,} a row.")
    collection: Collection[Any] = found
    return collection


def _holds(values: Iterable[Any], tensor: type) -> bool:
    return not _PLAIN.issuperset(map(type, values)) and any(
        _holds(x, tensor) if isinstance(x, tuple | frozenset) else isinstance(x, tensor)
        for x in values
    )


def _by_value(item: object, tensor: type) -> object:
    """A tensor's hash is its identity, so it would match nothing. A longer one becomes a tuple."""
    if isinstance(item, tensor):
        array = unwrapped(item)
        return array.item() if array.size == 1 else tuple(array.ravel().tolist())
    if isinstance(item, tuple | frozenset):
        parts = (_by_value(part, tensor) for part in item)
        return tuple(parts) if isinstance(item, tuple) else frozenset(parts)
    return item


def _listed(row: object, name: str, optional: bool) -> Collection[Any]:
    if type(row) is list or type(row) is tuple:
        return row
    if isinstance(row, Mapping):
        for item, flag in row.items():
            if not _is_flag(flag):
                raise InputError(
                    f"{name}[{quote(item)}] is {quote(flag)}, but a dict maps each label to True "
                    "or False. Compare scores with a threshold first."
                )
        return [item for item, flag in row.items() if flag]
    if is_missing(row):
        if optional:
            return ()
        raise InputError(f"{name} is {quote(row)}, a missing set. Leave it out until it is known.")
    if isinstance(row, str | bytes) or not isinstance(row, Iterable):
        raise InputError(
            f"{name} is {quote(row)}, not a set. For one label, pass {{{quote(row)}}}."
        )
    return columns.python_values(row, name) if hasattr(row, "__array__") else list(row)


def refuse_indicators(
    truths: Sequence[Collection[Any]], predictions: Sequence[Collection[Any]]
) -> None:
    """Two labels' indicators are valid sets too, and as those they would always be right."""
    rows = truths, predictions
    if all(map(_is_flag_pair, chain(*rows))) and any(list(row) == [1, 0] for row in chain(*rows)):
        raise InputError(
            "Rows such as [1, 0] may be the indicators of two labels, or the labels 1 and 0. "
            "If they are indicators, pass a 2-D array to update_many; if labels, pass sets."
        )


def _is_flag_pair(row: Collection[object]) -> bool:
    return isinstance(row, list | tuple) and len(row) == 2 and all(map(_is_flag, row))


def _is_flag(value: object) -> bool:
    return isinstance(value, int | float | np.number | np.bool_) and value in (0, 1)


def _is_indicator(row: Collection[object]) -> bool:
    """[1, 0] may be a set of two labels, but nobody writes that as [True, False]."""
    booleans = all(isinstance(item, bool | np.bool_) for item in row)
    return booleans or (all(map(_is_flag, row)) and len(set(row)) < len(row))


@dataclass(frozen=True)
class SetColumn:
    """Every item of every row: `rows` holds the row of each."""

    length: int
    rows: NDArray[np.int64]
    items: Coded
    matrix_labels: list[Any] | None = None


def item_rows(column: object, name: str, *, optional: bool) -> list[Collection[Any]]:
    values = columns.python_values(column, name)
    return [items(row, f"{name}[{i}]", optional=optional) for i, row in enumerate(values)]


def flatten(rows: list[Collection[Any]], name: str) -> SetColumn:
    owners = np.arange(len(rows), dtype=np.int64).repeat(
        np.fromiter(map(len, rows), np.int64, len(rows))
    )
    return SetColumn(len(rows), owners, encode_objects(list(chain.from_iterable(rows)), name))


def indicator_matrix(table: Any, name: str) -> SetColumn | None:
    """The column of sets that a matrix of 0s and 1s stands for; None if it is no matrix."""
    if hasattr(table, "toarray"):
        raise InputError(
            f"{name} is a sparse matrix. Pass its toarray(), or each row's labels: tolil().rows."
        )
    found = columns.table_columns(table)
    if found is None:
        return None
    labels, flags = found
    if len(labels) > MAX_ITEMS:
        raise InputError(f"{name} has {len(labels):,} columns, past the limit of {MAX_ITEMS:,}.")
    chosen = [_chosen_rows(c, name, item) for item, c in zip(labels, flags, strict=True)]
    codes = np.arange(len(chosen)).repeat([len(rows) for rows in chosen])
    rows = np.concatenate([np.zeros(0, np.int64), *chosen])
    return SetColumn(len(table), rows, Coded(name, codes, labels), labels)


def _chosen_rows(column: object, name: str, item: object) -> NDArray[np.int64]:
    array = columns.typed_array(column)
    if array is not None and array.dtype.kind != "M":
        chosen, usable = array == 1, (array == 0) | (array == 1)
    else:
        coded = encode(column, name)
        usable = np.array([_is_flag(value) for value in coded.values], bool)[coded.codes]
        chosen = np.array([_is_flag(v) and v == 1 for v in coded.values], bool)[coded.codes]
    if not usable.all():
        index = int(usable.argmin())
        value = columns.python_values(column, name)[index]
        raise InputError(
            f"{name}[{index}, {quote(item)}] is {quote(value)}, but a matrix is read as "
            "indicators and holds only 0s and 1s. Compare scores with a threshold first; "
            "if the rows list labels, pass them as lists."
        )
    return np.flatnonzero(chosen)
