"""What counts as a label, and its one plain form."""

import operator
import sys
from collections.abc import Iterable, Mapping, Set
from enum import Enum

import numpy as np

from streamprc._errors import InputError, quote
from streamprc._input.foreign import sole_value

Label = int | str


def is_missing(value: object) -> bool:
    """Whether a value is None, NaN, or what pandas or NumPy put in a gap."""
    if isinstance(value, float | np.floating):
        return bool(value != value)
    if value is None:
        return True
    pandas, masked = sys.modules.get("pandas"), sys.modules.get("numpy.ma")
    if pandas is not None and (value is pandas.NA or value is pandas.NaT):
        return True
    return masked is not None and value is masked.masked


def optional_label(value: object, name: str) -> Label | None:
    """The plain int or str that `value` stands for, or None if it is missing."""
    if type(value) is str or type(value) is int:
        return value
    if type(value) is bool:
        return int(value)
    if isinstance(value, Enum):
        return optional_label(value.value, name)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | np.bool_):
        return int(value)
    if is_missing(value):
        return None
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return int(value)
    if isinstance(value, float | np.floating | Mapping):
        remedy = "Compare it with a threshold first, or use ScoreCurve or Probabilities."
        if name.startswith("y_true"):
            remedy = "The truth comes first, and then the prediction or, for ScoreCurve, the score."
        raise InputError(
            f"{name} is {quote(value)}, which looks like a score, not a label. {remedy}"
        )
    if (sole := sole_value(value)) is not value:
        return optional_label(sole, name)
    try:
        return operator.index(value)
    except TypeError:
        raise InputError(
            f"{name} is {quote(value)}, but a label is a bool, an int or a str. "
            + _remedy(value, name)
        ) from None


def _remedy(value: object, name: str) -> str:
    if isinstance(value, bytes):
        return "Decode it first."
    if isinstance(value, Iterable) and name.endswith("]") and not isinstance(value, Set):
        return (
            "If these are the tags of a sentence, flatten the column. Only if their order does "
            "not matter, use SetConfusion."
        )
    if isinstance(value, Iterable):
        return "Use update_many for many rows, or SetConfusion for several labels in a row."
    return "Convert it first."


def label(value: object, name: str) -> Label:
    """As `optional_label`, where a gap is an error."""
    plain = optional_label(value, name)
    if plain is None:
        raise InputError(
            f"{name} is {quote(value)}, a missing label. Leave it out until it is known."
        )
    return plain


def label_list(values: object, name: str) -> list[Label]:
    """The labels of a `labels=` argument, in its order: distinct, and all of one kind."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"{name} is {quote(values)}. Pass a list of labels.")
    plain: dict[Label, None] = {}
    for index, value in enumerate(values):
        item = label(value, f"{name}[{index}]")
        if item in plain:
            raise InputError(f"{name} holds {quote(item)} twice. List each label once.")
        require_same_kind(item, next(iter(plain), None), f"{name}[{index}]")
        plain[item] = None
    if not plain:
        raise InputError(f"{name} is empty. List at least one label, or pass None.")
    return list(plain)


def require_same_kind(item: Label, known: Label | None, name: str) -> None:
    """Refuse strings among numbers: "1" and 1 would silently be two classes."""
    if known is not None and isinstance(item, str) != isinstance(known, str):
        raise InputError(
            f"{name} is {quote(item)}, but {quote(known)} is a label too, and strings "
            "cannot be mixed with numbers. Convert the labels to one type."
        )


def is_binary(labels: Iterable[Label]) -> bool:
    """Whether the labels are 0/1 or -1/1, so that 1 is plainly the positive one."""
    distinct = set(labels)
    return distinct <= {0, 1} or distinct <= {-1, 1}
