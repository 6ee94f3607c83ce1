"""The methods that accumulators inherit from the kernel, so that no call is forwarded.

Each may answer the common case itself, and leaves all else to the core that it is bound to.
"""

from collections.abc import Iterable
from typing import Any, Literal, overload

from streamprc._kernel.entries import Entries, Item
from streamprc._kernel.pure.readers import Formula
from streamprc._kernel.pure.tally import Store, Tally
from streamprc._kernel.wording import ARGUMENTS


class Bound:
    def _bind(self, core: Any) -> None:
        """If its core has no store, all its calls take the general path."""
        self._core = core
        self._lock, self._coder, self._store = core.lock, core.coder, core.store
        self._scorer = core.scorer

    def _add_short(
        self, keys: object, y_true: object, y_pred: object, w: object, t: object
    ) -> bool:
        """Count a few ordinary rows whose labels are known, or return False and change nothing."""
        return False


class Counter(Bound):
    def update(self, y_true: Any, y_pred: Any, w: Any = 1, *, t: Any = None) -> None:
        """Count one row, of weight `w`, at time `t`."""
        store = self._store
        if t is None and type(w) is int and w == 1 and store is not None:
            with self._lock:
                cell = self._coder.cell(y_true, y_pred)
                if cell is not None and store.put(cell):
                    return
        self._core.add_row(None, y_true, y_pred, w, t)

    def _score(
        self, formula: Any, average: Any, pos_label: Any, labels: Any, zero_division: Any
    ) -> Any:
        return self._core.score(formula.score, average, pos_label, labels, zero_division)

    def _sums(self, formula: Formula, label: object) -> tuple[int, int, int, int] | None:
        """Those of a class, or of the positive one, if they can be had quickly."""
        return None

    def _rows(self) -> int | None:
        """Likewise."""
        return None

    def _best_cut(self, goal: str, least: float) -> tuple[int, float, float] | None:
        """Likewise a curve's threshold, as a key or the number of a bin, its precision and recall.

        It is that of the best "f1", or the best with a "recall" or a "precision" of `least`.
        """
        return None

    def _split(
        self, cut: int, digits: int, blocks: int
    ) -> tuple[list[Item], Entries | None] | None:
        """Likewise a curve's rows at such a threshold, as pairs of the ids 1 and 2.

        It gives their sums, and their order by pane or in so many blocks, if the window has one.
        No bin of a grid of `digits` holds scores on both sides of the cut.
        """
        return None


_Average = Literal["auto", "binary", "micro", "macro", "weighted"]


class PairCounter(Counter):
    # fmt: off
    @overload
    def precision(self, average: _Average = "binary", *, pos_label: object = None,
                  labels: Iterable[object] | None = None, zero_division: float | None = None,
                  ) -> float: ...
    @overload
    def precision(self, average: None, *, pos_label: object = None,
                  labels: Iterable[object] | None = None, zero_division: float | None = None,
                  ) -> dict[int | str, float]: ...
    def precision(self, average: object = "binary", *, pos_label: object = None,
                  labels: object = None, zero_division: object = None) -> Any:
        """The share of positive predictions that were right: tp / (tp + fp)."""
        return self._score(self._scorer.precision, average, pos_label, labels, zero_division)

    @overload
    def recall(self, average: _Average = "binary", *, pos_label: object = None,
               labels: Iterable[object] | None = None, zero_division: float | None = None,
               ) -> float: ...
    @overload
    def recall(self, average: None, *, pos_label: object = None,
               labels: Iterable[object] | None = None, zero_division: float | None = None,
               ) -> dict[int | str, float]: ...
    def recall(self, average: object = "binary", *, pos_label: object = None, labels: object = None,
               zero_division: object = None) -> Any:
        """The share of true positives that were found: tp / (tp + fn)."""
        return self._score(self._scorer.recall, average, pos_label, labels, zero_division)

    @overload
    def f1(self, average: _Average = "binary", *, pos_label: object = None,
           labels: Iterable[object] | None = None, zero_division: float | None = None,
           ) -> float: ...
    @overload
    def f1(self, average: None, *, pos_label: object = None,
           labels: Iterable[object] | None = None, zero_division: float | None = None,
           ) -> dict[int | str, float]: ...
    def f1(self, average: object = "binary", *, pos_label: object = None, labels: object = None,
           zero_division: object = None) -> Any:
        """The harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn)."""
        return self._score(self._scorer.f1, average, pos_label, labels, zero_division)
    # fmt: on


for _reader in PairCounter.precision, PairCounter.recall, PairCounter.f1:
    _reader.__doc__ = f"{_reader.__doc__}\n\n{ARGUMENTS}"


class Directory(Store):
    """A store for each key. It holds no rows of its own."""

    def __init__(self) -> None:
        super().__init__()
        self.stores: dict[Any, Store] = {}
        # While keys are being pooled, a place is known to be held only within this pane.
        self.checked_pane: int | None = None
        self.unsure: set[Any] = set()  # keys whose stores are not shown
        self.pool: Store | None = None  # takes the rows of new keys, while there is no room
        self.pool_key: Any = None
        self.uncopied: list[dict[Any, Any]] = []  # keys whose stores must not change yet


class Part(Store):
    """The `length` rows or panes before `ago` (0 for all), of a store or a directory's key."""

    def __init__(self, source: Store, key: object, length: int, ago: int) -> None:
        super().__init__()

    def put(self, cell: int) -> bool:
        return False

    def current(self) -> Tally | None:
        """Its own tally, caught up with the source; or None, and the caller sums the rows."""
        return None


class Fading(Part):
    """A `Part` whose weights halve with each `half_life` of rows or panes.

    The native kernel reads ratios of pairs from its running sums, within 1e-9 of a recount.
    """

    def __init__(self, source: Store, key: object, length: int, ago: int, half_life: float) -> None:
        super().__init__(source, key, length, ago)


class Router(Bound):
    """A `Counter` whose store is a `Directory`."""

    def update(self, key: Any, y_true: Any, y_pred: Any, w: Any = 1, *, t: Any = None) -> None:
        """Count one row, of weight `w`, at time `t`, in the segment `key`."""
        self._core.add_row(key, y_true, y_pred, w, t)

    def _surely_shows(self, key: object) -> bool:
        """Whether the key is plain and has a segment, if that is quick to tell."""
        return False
