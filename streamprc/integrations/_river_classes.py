"""river keys its reports by a metric's class, so two of one class need classes of their own."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

_STATED = {"window": None, "step": None, "average": "binary", "pos_label": None, "beta": None}


def plain_class(metric: object) -> Any:
    return vars(type(metric)).get("_plain", type(metric))


@cache
def _renamed(cls: type, name: str) -> type:
    return type(name, (cls,), {"_plain": cls, "__module__": cls.__module__})


def give_name(metric: object, name: str) -> None:
    cls = plain_class(metric)
    metric.__class__ = cls if name == cls.__name__ else _renamed(cls, name)


def tell_apart(metrics: Iterable[object], ours: type) -> None:
    """Name each of `ours` that shares its class's name after its arguments: `F1(window=50)`."""
    members = list(metrics)
    names = Counter(plain_class(m).__name__ for m in members)
    for m in members:
        if isinstance(m, ours) and names[plain_class(m).__name__] > 1:
            name_by_arguments(m)


def name_by_arguments(metric: object) -> None:
    cls, given = plain_class(metric), vars(metric).items()
    stated = [f"{k}={v!r}" for k, v in given if v != (_STATED | {"digits": None}).get(k, v)]
    metric.__class__ = _renamed(cls, f"{cls.__name__}({', '.join(stated)})")
