"""Keys and classes as Prometheus labels, which are text and must tell every series apart."""

import re
from collections.abc import Iterable, Sequence

from streamprc._counts.keys import OVERFLOW, Key
from streamprc._errors import InputError, quote
from streamprc._scores.tables import label_text

_NAME = re.compile(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*")
# The collector's own, those of histograms and summaries, and those that the server attaches.
_TAKEN = ("window", "ago", "class", "average", "le", "quantile", "job", "instance")


def checked_names(key_names: object) -> tuple[str, ...]:
    if isinstance(key_names, str) or not isinstance(key_names, Iterable):
        raise InputError(f"key_names is {quote(key_names)}. Pass a list, such as ['country'].")
    names = tuple(key_names)
    for index, name in enumerate(names):
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise InputError(
                f"key_names[{index}] is {quote(name)}, but the name of a Prometheus label is "
                "letters, digits and underscores, and starts with neither a digit nor '__'."
            )
        if name in _TAKEN or name in names[:index]:
            raise InputError(
                f"key_names[{index}] is {quote(name)}, a label that is taken. Use each name "
                f"once, and none of: {', '.join(_TAKEN)}."
            )
    return names


def label_names(names: Iterable[str], prefix: str = "key_") -> tuple[str, ...]:
    """Any names of a key's parts, changed only as far as Prometheus needs."""
    labels: list[str] = []
    for name in names:
        label = re.sub(r"[^a-zA-Z0-9_]", "_", name)
        while not _NAME.fullmatch(label) or label in _TAKEN or label in labels:
            label = prefix + label
        labels.append(label)
    return tuple(labels)


def key_labels(keys: Iterable[Key], names: Sequence[str]) -> dict[Key, dict[str, str]]:
    """The labels of each segment. Where two keys read alike, as 1 and "1" do, one is quoted."""
    overflow = (str(OVERFLOW),) * len(names)
    taken, labels = {overflow}, {}
    for key in keys:
        values = overflow if key is OVERFLOW else _values(key, len(names))
        if key is not OVERFLOW and values in taken:
            values = *values[:-1], repr(key)
            while values in taken:
                values = *values[:-1], values[-1] + "'"
        taken.add(values)
        labels[key] = dict(zip(names, values, strict=True))
    return labels


def _values(key: object, count: int) -> tuple[str, ...]:
    """None is an empty label, and so is a missing part. Parts past the last name join it."""
    parts = ["" if p is None else label_text(p) for p in (key if type(key) is tuple else (key,))]
    parts += [""] * (count - len(parts))
    return *parts[: count - 1], ",".join(parts[count - 1 :])
