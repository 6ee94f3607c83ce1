"""The counts that every score is a function of."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple, TypeVar

from streamprc._input.labels import Label
from streamprc._input.weights import readable
from streamprc._names import public

K = TypeVar("K")
V = TypeVar("V")


@public
class Counts(NamedTuple):
    """One class against the rest. Each is a sum of weights, and an int when it is whole."""

    tp: float
    fp: float
    fn: float
    tn: float


class Sums(NamedTuple):
    """`Counts` in fixed weights, on which arithmetic is exact."""

    tp: int
    fp: int
    fn: int
    tn: int

    @property
    def support(self) -> int:
        return self.tp + self.fn

    def rows(self) -> tuple[int, int, int, int]:
        """If none has a weight."""
        tp, fp, fn, tn = self
        return tp >> 64, fp >> 64, fn >> 64, tn >> 64

    def counts(self) -> Counts:
        tp, fp, fn, tn = self
        return Counts(readable(tp), readable(fp), readable(fn), readable(tn))


def pool(classes: Iterable[Sums]) -> Sums:
    return Sums(*map(sum, zip(Sums(0, 0, 0, 0), *classes, strict=True)))


class Deferred(Mapping[K, V]):
    """It is worked out only if it is looked at."""

    def __init__(self, work_out: Callable[[], Mapping[K, V]]) -> None:
        self._whole = cache(work_out)

    def __getitem__(self, key: K) -> V:
        return self._whole()[key]

    def __iter__(self) -> Iterator[K]:
        return iter(self._whole())

    def __len__(self) -> int:
        return len(self._whole())


class Margins(NamedTuple):
    """Some rows: their number, their fixed weight, and their classes in order."""

    n: int
    weight: int
    classes: Mapping[Label, Sums]

    def of(self, label: Label) -> Sums:
        return self.classes.get(label) or Sums(0, 0, 0, self.weight)


# The rows and the fixed weight of each truth and prediction. None is an abstention.
Pairs = Mapping[tuple[Label, Label | None], tuple[int, int]]
