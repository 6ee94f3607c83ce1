"""The keys of segments."""

from collections.abc import Collection, Sequence, Set
from enum import Enum
from typing import Any

import numpy as np

from streamprc._errors import InputError, quote
from streamprc._input import columns
from streamprc._input.coded import Coded, encode, encode_integers
from streamprc._input.foreign import is_instance
from streamprc._input.labels import Label, optional_label
from streamprc._names import public


@public
class Overflow(Enum):
    OVERFLOW = "overflow"

    __hash__ = object.__hash__  # Enum's own is written in Python.

    def __reduce_ex__(self, protocol: object) -> Any:
        return "Segmented.OVERFLOW"

    def __repr__(self) -> str:
        return "Segmented.OVERFLOW"

    def __str__(self) -> str:
        return "(overflow)"


OVERFLOW = Overflow.OVERFLOW
Key = Label | tuple[Label | None, ...] | Overflow | None
Names = tuple[str, ...]


def plain_names(names: Any) -> Names:
    """The names of a key's parts."""
    listed = isinstance(names, Collection) and not isinstance(names, str | Set)
    if not (listed and len(names) and all(isinstance(name, str) for name in names)):
        raise InputError(f"names is {quote(names)}. Pass a list, such as ['country', 'version'].")
    if len(set(names)) < len(names):
        raise InputError(f"names is {quote(names)}. Give each part of the key a name of its own.")
    return tuple(map(str, names))


def named_key(key: object, names: Names | None, name: str = "key") -> Key:
    """A plain key, which has a part for each of the names if there are any.

    With one name it is that part itself, so that "DE" and ("DE",) are one segment.
    """
    if names and isinstance(key, tuple) and (fields := getattr(key, "_fields", None)):
        key = tuple(_in_order(names, list(fields), list(key))[1])
    plain = plain_key(key, name)
    if names and (len(plain) if isinstance(plain, tuple) else 1) != len(names):
        raise InputError(
            f"{name} is {quote(key)}, but a key needs one part for each of {quote(names)}."
        )
    return bare(plain) if names else plain


def bare(key: Key) -> Key:
    """A tuple of one part as that part."""
    return key[0] if isinstance(key, tuple) and len(key) == 1 else key


def plain_key(key: object, name: str = "key") -> Key:
    if type(key) is str or type(key) is int or key is None:
        return key
    parts = key if isinstance(key, tuple) else (key,)
    try:
        if not any(part is OVERFLOW for part in parts):
            plain = tuple(optional_label(part, name) for part in parts)
            return plain if isinstance(key, tuple) else plain[0]
    except InputError:
        pass
    raise InputError(
        f"{name} is {quote(key)}, but a key is a bool, an int, a str, None, or a tuple of those. "
        "Convert it first."
    )


def key_parts(names: Sequence[str], key: Key) -> tuple[Any, ...]:
    parts = key if isinstance(key, tuple) else (key,) * (len(names) if key is OVERFLOW else 1)
    if len(parts) != len(names):
        raise InputError(f"The key {quote(key)} does not have one part for each of {quote(names)}.")
    return parts


def key_order(key: Key) -> tuple[Any, ...]:
    """Sorts keys of any mix of types, the overflow last."""
    parts = key if isinstance(key, tuple) else (key,)
    ranked = [(part is None, isinstance(part, str), part) for part in parts]
    return key is OVERFLOW, isinstance(key, tuple), ranked


def encode_keys(keys: object, names: Names | None = None) -> Coded:
    """A column of keys; or a table, whose rows are tuples. Its values are plain keys."""
    table = columns.table_columns(keys) or (_named_parts(keys) if names else None)
    if table and names:
        table = _in_order(names, *table)
    coded = _encode_part(keys, "keys") if table is None else _encode_rows(*table)
    try:
        return Coded("keys", coded.codes, [named_key(value, names) for value in coded.values])
    except InputError:  # Find the row; or, if no row holds that value, overlook it.
        plain: list[Key] = [None] * len(coded.values)
        for code, row in coded.first_rows().items():
            plain[code] = named_key(coded.values[code], names, f"keys[{row}]")
        return Coded("keys", coded.codes, plain)


def _named_parts(keys: Any) -> tuple[list[Any], list[Any]] | None:
    """The names and parts of a MultiIndex or a record array, whose items are bare tuples."""
    if is_instance(keys, "pandas", "MultiIndex"):
        return list(keys.names), list(map(keys.get_level_values, range(keys.nlevels)))
    if isinstance(keys, np.ndarray) and (fields := keys.dtype.names):
        return list(fields), [keys[field] for field in fields]
    return None


def _in_order(names: Names, headings: list[Any], parts: list[Any]) -> tuple[list[Any], list[Any]]:
    """Columns that have the very names are taken by name, and any others by position."""
    if len(headings) == len(names) and set(headings) == set(names):
        return list(names), [parts[headings.index(name)] for name in names]
    misplaced = any(x in names and x != name for x, name in zip(headings, names, strict=False))
    if misplaced or len(headings) != len(names):
        raise InputError(
            f"The keys are in the columns {quote(headings)}, but their parts are named "
            f"{quote(names)}. Pass one column for each name, in that order."
        )
    return headings, parts


def _encode_part(column: object, name: str) -> Coded:
    try:
        return encode(column, name)
    except InputError:  # A fraction: leave it for `plain_key`, whose remedy suits a key.
        values = columns.python_values(column, name)
        return Coded(name, np.arange(len(values)), values)


def _encode_rows(names: list[Any], parts: list[Any]) -> Coded:
    if not parts:
        raise InputError("keys has no columns. Pass one for each part of the key.")
    first, *others = (
        _encode_part(p, f"keys[{quote(n)}]") for n, p in zip(names, parts, strict=True)
    )
    codes, values = first.codes, [(value,) for value in first.values]
    for part in others:
        if len(part.values) == 1 or len(values) == 1:  # as where one part is a partition's name
            codes = part.codes if len(values) == 1 else codes
            values = [(*start, value) for start in values for value in part.values]
            continue
        width = max(len(part.values), 1)
        joint = encode_integers(codes.astype(np.int64) * width + part.codes.astype(np.int64), "")
        # Small integers are their own codes, so a few of these pairs are out of range and unused.
        pairs = [divmod(value, width) for value in joint.values if value < len(values) * width]
        codes, values = joint.codes, [(*values[a], part.values[b]) for a, b in pairs if len(codes)]
    return Coded("keys", codes, values)
