"""What accumulators and `Segmented` share: merging, copying, comparing and moving in time."""

import copyreg
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from streamprc._counts.core import Core
from streamprc._counts.state import State
from streamprc._counts.sums import Sum
from streamprc._errors import MergeError, quote
from streamprc._input.labels import Label
from streamprc._input.weights import readable


class Mergeable:
    """Every method is safe from many threads, and each read sees one moment."""

    if TYPE_CHECKING:  # The class from the kernel that a subclass also inherits has these.
        _core: Core

        def _bind(self, core: object) -> None: ...
        def _add_short(
            self, keys: object, y_true: object, y_pred: object, w: object, t: object
        ) -> bool: ...

    @classmethod
    def _holding(cls, core: Core) -> Self:
        new = cls.__new__(cls)
        new._bind(core)
        return new

    def _like(self, state: State) -> Self:
        return self._holding(Core.of(state))

    @property
    def n(self) -> int:
        """The number of rows held."""
        return self._core.totals()[0]

    @property
    def weight(self) -> float:
        """The weight of the rows held; an int when it is whole."""
        return readable(self._core.totals()[1])

    @property
    def classes(self) -> list[Label]:
        """The labels in the rows held, as truth or as prediction, sorted."""
        return self._core.classes()

    @property
    def late(self) -> int:
        """The number of rows that arrived too old for the window, and so were not counted."""
        return self._core.moment().late

    @property
    def ignored(self) -> int:
        """The number of truths that were in `ignore`, and so were not counted."""
        return self._core.moment().ignored

    @property
    def span(self) -> tuple[datetime, datetime] | None:
        """The start and end of the panes held, in UTC; None without panes, or before any time."""
        return self._core.span()

    def advance(self, t: object) -> None:
        """Move *now* forward to `t` without a row, so that old panes expire.

        *Now* never moves back, and without panes there is nothing to move.
        """
        self._core.advance(t)

    def merge(self, other: Self) -> None:
        """Add the rows of `other`, which is left as it is."""
        self._core.merge(_require_mergeable(other)._core.state())

    def __add__(self, other: Self) -> Self:
        if not isinstance(other, Mergeable):
            return NotImplemented
        return merge([self, other])

    def __iadd__(self, other: Self) -> Self:
        """In place, as for a list, so that views and publishers of this one see the rows."""
        if not isinstance(other, Mergeable):
            return NotImplemented
        self.merge(other)
        return self

    def __radd__(self, other: Literal[0]) -> Self:
        """`sum` starts from 0."""
        return self.copy() if type(other) is int and other == 0 else NotImplemented

    def __eq__(self, other: object) -> bool:
        """Whether the settings, the span and the rows are the same."""
        if not isinstance(other, Mergeable):
            return NotImplemented
        if self is other:
            return True
        mine, theirs = self._core, other._core
        return mine.settings.fits(theirs.settings) and (
            mine.state().canonical().same_rows(theirs.state().canonical())
        )

    __hash__ = None  # type: ignore[assignment]

    def copy(self) -> Self:
        """An independent accumulator that goes on exactly as this one would."""
        return self._like(self._core.state())

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    def __getstate__(self) -> Any:
        from streamprc._accumulators.records.writer import write  # JSON is slow to import.

        return b"".join(write(self._core.state()))

    def __setstate__(self, text: Any) -> None:
        from streamprc._accumulators.records.reader import RecordReader

        self._bind(Core.of(RecordReader().read(text, "the pickle").state))

    def reset(self) -> None:
        """Become as new: no rows, no late ones, and no *now*."""
        self._core.reset()

    def drain(self) -> Self:
        """Hand over the rows and start again, in one step that no update can fall between.

        *Now* is kept, so a row that is too old is still late.
        """
        return self._like(self._core.drain())


M = TypeVar("M", bound=Mergeable)


def core_of(x: Mergeable) -> Core:
    """The floors above work on this, through its named interface."""
    return x._core


def like(x: M, state: State) -> M:
    """A new accumulator of the class of `x`, which holds `state`."""
    return x._like(state)


def merge(shards: Iterable[M]) -> M:
    """A new accumulator that holds the rows of all the shards.

    >>> from streamprc import Confusion, merge
    >>> a, b = Confusion(), Confusion()
    >>> a.update(1, 1)
    >>> b.update_many([1, 1, 1], [0, 0, 0])
    >>> merge([a, b]).recall()
    0.25
    """
    if isinstance(shards, Mergeable):
        raise MergeError("merge takes several accumulators. Pass them in a list.")
    checked = map(_require_mergeable, shards)
    if (first := next(checked, None)) is None:
        raise MergeError("There are no shards to merge. Pass at least one accumulator.")
    total = Sum(core_of(result := first.copy()))
    for shard in checked:
        total.add(core_of(shard).state())
    total.finish()
    return result


def _require_mergeable(shard: M) -> M:
    if not isinstance(shard, Mergeable):
        raise MergeError(f"Cannot merge {quote(shard)}, which is not an accumulator.")
    return shard
