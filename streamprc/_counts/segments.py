"""Which keys have a segment of their own, and when a segment is dropped."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from functools import partial
from heapq import heappop, heappush
from itertools import count
from typing import Any, TypeVar

from streamprc._counts.capture import Capture
from streamprc._counts.keys import OVERFLOW, Key, Names, key_order
from streamprc._counts.window_set import WindowSet
from streamprc._kernel import kernel
from streamprc._kernel.entries import FOREVER, Change, Entries, concatenate
from streamprc._windows.kinds import new_window
from streamprc._windows.pane_window import PaneWindow
from streamprc._windows.subwindow import Pool, Subwindow
from streamprc._windows.timekeeper import Timekeeper
from streamprc._windows.window import Window

T = TypeVar("T")
_PRUNE_SLACK = 1024
_FEW = 64


class Segments(WindowSet):
    """A segment that is shown has all its key's rows.

    The overflow does not know whose rows it holds. So a key that gets a segment meanwhile is
    `unsure`, and is shown as a part of the overflow until that has emptied. Only a sliding window
    does so of itself; in any other, no key gets a segment while there is an overflow.
    """

    store: kernel.Directory

    def __init__(self, time: Timekeeper, capacity: int) -> None:
        self._time = time
        self._capacity = capacity
        self._blank = new_window(time)
        self.by_key, self.store = {}, kernel.Directory()
        self.unsure, self.store.pool_key = self.store.unsure, OVERFLOW
        self._captures: list[Capture[Any]] = []
        self._slides = bool(time.timeline.reach)
        # A segment cannot empty before its oldest pane expires, so it is looked at only then.
        self._due: dict[Key, int] = {}
        self._queue: list[tuple[int, int, Key]] = []
        self._tiebreak = count()
        self._unreviewed: list[Key] = []
        self._prune_at = min(capacity, _PRUNE_SLACK)
        self._has_one_name = False

    def take_names(self, names: Names | None) -> None:
        if len(names or ()) == 1 and not self._has_one_name:
            self._has_one_name = True
            for key, window in self.by_key.items():
                self.store.stores.update(dict.fromkeys(self._spellings(key), window.store))

    def _spellings(self, key: Key) -> list[Any]:
        """The compiled path knows no names, and must not pool ("DE",) while "DE" is shown."""
        return [(key,), key] if self._has_one_name else [key]

    def holder(self, key: Key) -> Key:
        """The segment that a row of this key goes to, once `prune` has run."""
        return key if key in self.by_key or self._has_room(self.by_key) else OVERFLOW

    def _has_room(self, admitted: Collection[Key]) -> bool:
        pooling = OVERFLOW in admitted
        return (self._slides or not pooling) and len(admitted) - pooling < self._capacity

    def window(self, key: Key) -> Window:
        return self._touch(self.holder(key)) or self._blank

    def _touch(self, key: Key) -> Window | None:
        """Every use of a window goes through here, since even a read may expire its panes."""
        for capture in self._captures:
            capture.take(key)
        return self.by_key.get(key)

    def tallies(self) -> list[kernel.Tally]:
        return (
            [self._own(key).tally() for key in self.by_key] if self._captures else super().tallies()
        )

    def _own(self, key: Key) -> Window:
        return self._touch(key) or self._blank

    def capture(self, copy: Callable[[Window], T]) -> Callable[[Any], dict[Key, T]]:
        if len(self.by_key) <= _FEW and not self._captures:
            return super().capture(copy)
        capture = Capture(self.by_key, self._time, copy, self._captures)
        self._captures.append(capture)
        # The other spellings of a key are left to the general path until the copy is whole.
        tuples = dict.fromkeys(zip(self.by_key) if self._has_one_name else ())
        self.store.uncopied.extend([capture.waiting, tuples])

        def finish(lock: Any) -> dict[Key, T]:
            try:
                return capture.finish(lock)
            finally:
                with lock:
                    index = self._captures.index(capture)
                    del self._captures[index], self.store.uncopied[2 * index : 2 * index + 2]

        return finish

    def subwindow(self, key: Key) -> Subwindow:
        home = None if key is OVERFLOW else (self.store, key)
        return Subwindow(partial(self._shown, key), self._time, self._time.extent.length, 0, home)

    def _shown(self, key: Key) -> Window:
        self.prune()
        return self.source(key)

    def source(self, key: Key) -> Window:
        if key is OVERFLOW and self.unsure:
            return Pool(self._time, [self._own(each) for each in (key, *self.unsure)])
        return self._own(key) if self.shows(key) else self._blank

    def add(self, key: Key, cells: Sequence[int], weight: int, when: int | None) -> None:
        self.prune(thorough=False)
        holder = self.holder(key)
        window = self._touch(holder) or new_window(self._time)
        window.add(cells, weight, when)
        if holder not in self.by_key:
            doubted = [holder] if OVERFLOW in self.by_key else []
            kernel.run_whole([*self._seating(holder, window), partial(self.unsure.update, doubted)])
            self.prune(thorough=False)

    def open(self, key: Key) -> bool:
        if len(self.by_key) >= self._prune_at or OVERFLOW in self.by_key or key in self.by_key:
            return False
        window = new_window(self._time)
        self._unreviewed.append(key)
        # Python runs no signal handler within a statement that calls nothing.
        self.by_key[key], self.store.stores[key] = window, window.store
        if self._has_one_name:
            self.store.stores[key,] = window.store
        return True

    def remove(self, key: Key, cells: Sequence[int], weight: int, when: int | None) -> None:
        super().remove(key, cells, weight, when)
        self._review(self.holder(key))

    def _seating(self, key: Key, window: Window) -> list[Change]:
        """What admits a window. The next pruning takes it back if it is empty."""
        return [
            partial(self.by_key.__setitem__, key, window),
            partial(self.store.stores.update, dict.fromkeys(self._spellings(key), window.store)),
            partial(self._unreviewed.append, key),
        ]

    def clearing(self) -> list[Change]:
        held = (
            self.by_key,
            self.unsure,
            self.store.stores,
            self._due,
            self._queue,
            self._unreviewed,
        )
        return [self._stop_pooling(), *(collection.clear for collection in held)]

    def _stop_pooling(self) -> Change:
        """The next pruning works out anew where the compiled path may put new keys."""
        return partial(setattr, self.store, "pool", None)

    def prune(self, *, thorough: bool = True) -> None:
        """If it is interrupted, the next pruning carries on."""
        if not thorough and len(self.by_key) < self._prune_at and OVERFLOW not in self.by_key:
            return  # An emptied segment stays for now, so that its key's next row is a quick one.
        while self._queue and self._queue[0][0] < self._time.timeline.floor:
            pane, _, key = self._queue[0]
            if self._due.get(key) == pane:
                self._unreviewed.append(key)
                del self._due[key]
            heappop(self._queue)
        while self._unreviewed:
            self._review(self._unreviewed[-1])
            self._unreviewed.pop()
        self._prune_at = min(self._capacity, 2 * len(self.by_key) + _PRUNE_SLACK)
        pooling = OVERFLOW in self.by_key and self._time.timeline.reach
        self.store.checked_pane = self._time.timeline.pane if pooling else None
        self.store.pool = None if self._has_room(self.by_key) else self.store.stores.get(OVERFLOW)

    def _review(self, key: Key) -> None:
        window = self._touch(key)
        if window is None:
            return
        if not window.tally().rows:
            self.store.pool = None
            for spelling in self._spellings(key):
                self.store.stores.pop(spelling, None)
            self.unsure.difference_update(list(self.unsure) if key is OVERFLOW else [key])
            del self.by_key[key]
        elif self._time.timeline.reach and isinstance(window, PaneWindow):
            pane = window.store.oldest
            if pane < self._due.get(key, FOREVER):
                heappush(self._queue, (pane, next(self._tiebreak), key))
                self._due[key] = pane

    def may_overflow(self, keys: Iterable[Key]) -> bool:
        new = {key for key in keys if key not in self.by_key} - {OVERFLOW}
        return OVERFLOW in self.by_key or len(self.by_key) + len(new) > self._capacity

    def holders(self, keys: Iterable[Key], floor: int) -> dict[Key, Key]:
        """`holder` of each key in turn, after the panes under `floor` have expired."""
        admitted = self._staying(floor)
        holders: dict[Key, Key] = {}
        for key in keys:
            if key is not OVERFLOW and self._has_room(admitted):
                admitted.add(key)
            holders[key] = key if key in admitted else OVERFLOW
        return holders

    def _staying(self, floor: int) -> set[Key]:
        due = self._queue and self._queue[0][0] < floor
        return (
            {key for key in self.by_key if not self._empties(key, floor)}
            if due
            else set(self.by_key)
        )

    def _empties(self, key: Key, floor: int) -> bool:
        window = self.by_key[key]
        if self._due.get(key, FOREVER) >= floor or not isinstance(window, PaneWindow):
            return False
        return not len(window.store.export(floor, FOREVER))

    def plan(
        self, parts: Mapping[Key, Entries], unsure: Set[Key] | None, floor: int
    ) -> list[Change]:
        parts = {key: entries for key, entries in parts.items() if len(entries)}
        changes: list[Change] = []
        if OVERFLOW in parts or self.may_overflow(parts):
            doubted, evicted = self._sort_out(parts.keys(), unsure, floor)
            mine = evicted & self.by_key.keys()
            pieces = [self._own(key).export() for key in sorted(mine, key=key_order)]
            pieces += [
                parts.pop(key)
                for key in [OVERFLOW, *sorted(evicted, key=key_order)]
                if key in parts
            ]
            parts |= {OVERFLOW: concatenate(pieces)} if pieces else {}
            changes += [
                self._stop_pooling(),
                self.unsure.clear,
                partial(self.unsure.update, doubted - evicted),
            ]
            for key in mine:
                changes += [partial(self.store.stores.pop, x, None) for x in self._spellings(key)]
                changes.append(partial(self.by_key.pop, key))
                changes.append(partial(self._due.pop, key, None))
        for key, entries in parts.items():
            window = (held_window := self._touch(key)) or new_window(self._time)
            changes += window.plan(entries, admitted=unsure is None)
            if held_window is None:
                changes += self._seating(key, window)
            elif self._slides:  # Its oldest pane may have changed.
                changes.append(partial(self._unreviewed.append, key))
        return changes

    def _sort_out(
        self, theirs: Set[Key], unsure: Set[Key] | None, floor: int
    ) -> tuple[set[Key], set[Key]]:
        """The keys that an overflow may hold rows of, and those that get no segment.

        Neither depends on which side of a merge is which.
        """
        mine = self._staying(floor)
        keys, doubted = (mine | theirs) - {OVERFLOW}, set[Key]()
        for held, its_unsure in (mine, self.unsure), (theirs, unsure):
            if OVERFLOW in held and its_unsure is not None:
                doubted |= keys - (held - its_unsure)
        evicted = set() if self._slides else doubted.copy()
        if len(keys) > self._capacity:
            ranked = sorted(keys, key=lambda key: (key in doubted, key_order(key)))
            evicted.update(ranked[self._capacity :])
        return doubted, evicted
