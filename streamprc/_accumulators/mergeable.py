"""What accumulators and `Segmented` share: merging, copying, comparing and moving in time."""

from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Any, Literal, Self, TypeVar

from streamprc._accumulators.ledger import Ledger
from streamprc._accumulators.state import State
from streamprc._errors import InputError, MergeError, quote
from streamprc._input.labels import Label
from streamprc._input.times import instant, to_datetime
from streamprc._input.weights import readable
from streamprc._kernel import kernel
from streamprc._kernel.entries import NEVER, Step
from streamprc._windows.timekeeper import Moment


class Mergeable(Ledger):
    """Every method is safe from many threads, and each read sees one moment."""

    @property
    def n(self) -> int:
        """The number of rows held."""
        with self._guard:
            self._refresh()
            return sum(window.tally().rows for window in self._windows().values())

    @property
    def weight(self) -> float:
        """The weight of the rows held; an int when it is whole."""
        with self._guard:
            self._refresh()
            return readable(sum(window.tally().weight for window in self._windows().values()))

    @property
    def classes(self) -> list[Label]:
        """The labels in the rows held, as truth or as prediction, sorted."""
        with self._guard:
            self._refresh()
            return sorted(map(self._labels.name, self._live_ids()))

    @property
    def late(self) -> int:
        """The number of rows that arrived too old for the window, and so were not counted."""
        with self._guard:
            return self._time.timeline.late

    @property
    def span(self) -> tuple[datetime, datetime] | None:
        """The start and end of the panes held, in UTC; None without panes, or before any time."""
        with self._guard:
            self._refresh()
            return self._span()

    def _span(self) -> tuple[datetime, datetime] | None:
        raise NotImplementedError

    def advance(self, t: Any) -> None:
        """Move *now* forward to `t` without a row, so that old panes expire.

        *Now* never moves back, and without panes there is nothing to move.
        """
        self._require_writable()
        when = instant(t)
        if self._settings.extent.step:
            with self._guard:
                self._time.require_plausible(when, "t is", t)
                self._time.accept(Moment(when))
                self._refresh()

    def merge(self, other: Self) -> None:
        """Add the rows of `other`, which is left as it is."""
        self._require_writable()
        self._settings.require_same(_require_mergeable(other)._settings)
        # The two guards are never held together, so opposite merges cannot deadlock.
        self._merge_state(other._state())

    def _merge_state(self, state: State) -> None:
        with self._guard:
            self._refresh()
            timed = self._time.timeline.timed, state.moment.timed
            if False in timed and None not in timed:
                raise MergeError(
                    "Cannot merge row windows whose rows have no t, since they have no common "
                    "order. Pass t (a time or an offset) with each row, or add their snapshot()s."
                )
            try:
                if (now := state.moment.now) != NEVER:
                    self._time.require_plausible(now, "the other's now is", to_datetime(now))
                self._commit(state)
            except InputError as error:
                raise MergeError(f"Cannot merge: {error}") from None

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
        if self._settings != other._settings:
            return False
        mine, theirs = (x._state().canonical(self._settings) for x in (self, other))
        step = self._settings.extent.step
        same_span = not step or mine.moment.now // step == theirs.moment.now // step
        return same_span and mine.same_rows(theirs)

    __hash__ = None  # type: ignore[assignment]

    def copy(self) -> Self:
        """An independent accumulator that goes on exactly as this one would."""
        return self._from_state(self._settings, self._state())

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        from streamprc._accumulators.record import reduce  # It knows every class, this one too.

        return reduce(self)

    def reset(self) -> None:
        """Become as new: no rows, no late ones, and no *now*."""
        self._require_writable()
        with self._guard:
            self._empty(Moment())

    def drain(self) -> Self:
        """Hand over the rows and start again, in one step that no update can fall between.

        *Now* is kept, so a row that is too old is still late.
        """
        self._require_writable()
        with self._guard:
            drained = self.copy()
            self._empty(self._time.moment()._replace(late=0, timed=None))
        return drained

    def _empty(self, moment: Moment) -> None:
        line = self._time.timeline
        kernel.run_whole([*self._clearing(), line.clear, partial(line.absorb, *moment)])
        self._labels.sweep(())

    def _clearing(self) -> list[Step]:
        raise NotImplementedError


M = TypeVar("M", bound=Mergeable)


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
    total = None
    for shard in shards:
        if total is None:
            total = _require_mergeable(shard).copy()
        else:
            total.merge(shard)
    if total is None:
        raise MergeError("There are no shards to merge. Pass at least one accumulator.")
    return total


def _require_mergeable(shard: M) -> M:
    if not isinstance(shard, Mergeable):
        raise MergeError(f"Cannot merge {quote(shard)}, which is not an accumulator.")
    return shard
