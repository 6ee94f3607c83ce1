"""The shape that the readers of a score share, written once for type checkers."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, Protocol, overload

from streamprc._input.labels import Label

Average = Literal["binary", "micro", "macro", "weighted"]
SetAverage = Literal["micro", "macro", "weighted", "samples"]
Labels = Iterable[Any] | None


class _Reader(Protocol):
    @overload
    def __call__(
        self,
        average: Average = "binary",
        *,
        pos_label: Any = None,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> float: ...
    @overload
    def __call__(
        self,
        average: None,
        *,
        pos_label: Any = None,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> dict[Label, float]: ...


class _SetReader(Protocol):
    @overload
    def __call__(
        self,
        average: SetAverage = "micro",
        *,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> float: ...
    @overload
    def __call__(
        self, average: None, *, labels: Labels = None, zero_division: float | None = None
    ) -> dict[Label, float]: ...


def reader(name: str, doc: str) -> _Reader:
    """A method of `Confusion` that reads the score `name`."""

    def method(
        self: Any,
        average: Average | None = "binary",
        *,
        pos_label: Any = None,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> Any:
        return self._score(name, average, pos_label, labels, zero_division)

    return _named(method, "Confusion", name, doc)  # type: ignore[no-any-return]


def set_reader(name: str, doc: str) -> _SetReader:
    """A method of `SetConfusion` that reads the score `name`."""

    def method(
        self: Any,
        average: SetAverage | None = "micro",
        *,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> Any:
        return self._score(name, average, labels, zero_division)

    return _named(method, "SetConfusion", name, doc)  # type: ignore[no-any-return]


def _named(method: Callable[..., Any], owner: str, name: str, doc: str) -> Any:
    method.__name__, method.__qualname__, method.__doc__ = name, f"{owner}.{name}", doc
    return method
