"""The methods that accumulators inherit from the kernel, so that no call is forwarded.

Each may answer the common case itself, and leaves all else to a general method of its subclass.
"""

from collections.abc import Iterable
from typing import Any, Literal, overload

from streamprc._kernel.pure.coders import Coder
from streamprc._kernel.pure.tally import Store
from streamprc._kernel.pure.timeline import Timeline


class Counter:
    _guard: Any

    def _bind(self, guard: Any, timeline: Timeline, coder: Coder, store: Store | None) -> None:
        """A view has no store, so all its calls take the general path."""
        self._guard = guard
        self._coder = coder
        self._store = store

    def update(self, y_true: Any, y_pred: Any, w: Any = 1, *, t: Any = None) -> None:
        """Count one row, of weight `w`, at time `t`."""
        store = self._store
        if t is None and type(w) is int and w == 1 and store is not None:
            with self._guard:
                cell = self._coder.cell(y_true, y_pred)
                if cell is not None and store.put(cell):
                    return
        self._update(y_true, y_pred, w, t)

    def _update(self, y_true: Any, y_pred: Any, w: Any, t: Any) -> None:
        raise NotImplementedError


_Average = Literal["binary", "micro", "macro", "weighted"]


class PairCounter(Counter):
    # The positive label that needs no check, or None; and whether to try 1 in its absence.
    _positive: int | str | None
    _may_be_binary: bool

    # fmt: off
    @overload
    def precision(self, average: _Average = "binary", *, pos_label: Any = None,
                  labels: Iterable[Any] | None = None, zero_division: float | None = None,
                  ) -> float: ...
    @overload
    def precision(self, average: None, *, pos_label: Any = None,
                  labels: Iterable[Any] | None = None, zero_division: float | None = None,
                  ) -> dict[int | str, float]: ...
    def precision(self, average: Any = "binary", *, pos_label: Any = None, labels: Any = None,
                  zero_division: Any = None) -> Any:
        """The share of positive predictions that were right: tp / (tp + fp)."""
        return self._score("precision", average, pos_label, labels, zero_division)

    @overload
    def recall(self, average: _Average = "binary", *, pos_label: Any = None,
               labels: Iterable[Any] | None = None, zero_division: float | None = None,
               ) -> float: ...
    @overload
    def recall(self, average: None, *, pos_label: Any = None,
               labels: Iterable[Any] | None = None, zero_division: float | None = None,
               ) -> dict[int | str, float]: ...
    def recall(self, average: Any = "binary", *, pos_label: Any = None, labels: Any = None,
               zero_division: Any = None) -> Any:
        """The share of true positives that were found: tp / (tp + fn)."""
        return self._score("recall", average, pos_label, labels, zero_division)

    @overload
    def f1(self, average: _Average = "binary", *, pos_label: Any = None,
           labels: Iterable[Any] | None = None, zero_division: float | None = None,
           ) -> float: ...
    @overload
    def f1(self, average: None, *, pos_label: Any = None,
           labels: Iterable[Any] | None = None, zero_division: float | None = None,
           ) -> dict[int | str, float]: ...
    def f1(self, average: Any = "binary", *, pos_label: Any = None, labels: Any = None,
           zero_division: Any = None) -> Any:
        """The harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn)."""
        return self._score("f1", average, pos_label, labels, zero_division)
    # fmt: on

    def _score(
        self, name: str, average: Any, pos_label: Any, labels: Any, zero_division: Any
    ) -> Any:
        raise NotImplementedError


class Router:
    """A `Counter` with a store for each key."""

    _guard: Any
    # While keys are being pooled, a place is known to be held only within this pane.
    _checked_pane: int | None

    def _bind(self, guard: Any, timeline: Timeline, coder: Coder, stores: dict[Any, Store]) -> None:
        self._guard = guard
        self._checked_pane = None

    def update(self, key: Any, y_true: Any, y_pred: Any, w: Any = 1, *, t: Any = None) -> None:
        """Count one row, of weight `w`, at time `t`, in the segment `key`."""
        self._update(key, y_true, y_pred, w, t)

    def _update(self, key: Any, y_true: Any, y_pred: Any, w: Any, t: Any) -> None:
        raise NotImplementedError
