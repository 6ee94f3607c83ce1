"""The names under which pickles know the library's classes."""

from typing import TypeVar

T = TypeVar("T")


def public(cls: T) -> T:
    """A traceback or a pickle then names `streamprc` itself, so the class is free to move."""
    cls.__module__ = "streamprc"
    return cls
