"""The shape that the readers of a score share, written once for type checkers."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, Protocol, overload

from streamprc._input.labels import Label
from streamprc._kernel.wording import ARGUMENTS
from streamprc._scores.catalog import CATALOG

Average = Literal["auto", "binary", "micro", "macro", "weighted"]
SetAverage = Literal["auto", "micro", "macro", "weighted", "samples"]
Labels = Iterable[Any] | None
_SET_ARGUMENTS = ARGUMENTS.replace(
    '"binary" (the class `pos_label`)', '"samples" (the mean over rows)'
)


class _Reader(Protocol):
    @overload
    def __call__(
        self,
        average: Average = "binary",
        *,
        pos_label: object = None,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> float: ...
    @overload
    def __call__(
        self,
        average: None,
        *,
        pos_label: object = None,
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


def reader(name: str) -> _Reader:
    """A method of `Confusion` that reads the score of a class, or an average of those."""

    def method(
        self: Any,
        average: Average | None = "binary",
        *,
        pos_label: object = None,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> Any:
        return self._score(formula, average, pos_label, labels, zero_division)

    formula = CATALOG[name].compiled
    return _named(method, "Confusion", name, ARGUMENTS)  # type: ignore[no-any-return]


def set_reader(name: str) -> _SetReader:
    """The same for `SetConfusion`."""

    def method(
        self: Any,
        average: SetAverage | None = "micro",
        *,
        labels: Labels = None,
        zero_division: float | None = None,
    ) -> Any:
        return self._score(formula, average, None, labels, zero_division)

    formula = CATALOG[name].compiled
    return _named(method, "SetConfusion", name, _SET_ARGUMENTS)  # type: ignore[no-any-return]


def plain_reader(owner: str, name: str) -> Callable[[Any], float]:
    """A method that reads a score of all the rows, and so takes no arguments."""

    def method(self: Any) -> float:
        if formula is None:
            return self._core.score(score, None)  # type: ignore[no-any-return]
        return self._score(formula, "binary", None, None, None)  # type: ignore[no-any-return]

    formula = (score := CATALOG[name]).compiled
    return _named(method, owner, name)  # type: ignore[no-any-return]


def _named(method: Callable[..., Any], owner: str, name: str, more: str = "") -> Any:
    method.__name__, method.__qualname__ = name, f"{owner}.{name}"
    method.__doc__ = f"{CATALOG[name].help}\n\n{more}".strip()
    return method
