"""Which keys have a segment of their own, and when a segment gives up its place."""

from collections.abc import Iterable, Mapping
from functools import partial
from heapq import heappop, heappush
from itertools import count

from streamprc._accumulators.keys import OVERFLOW, Key
from streamprc._kernel import kernel
from streamprc._kernel.entries import FOREVER, Entries, Step, concatenate
from streamprc._windows.kinds import new_window
from streamprc._windows.pane_window import PaneWindow
from streamprc._windows.timekeeper import Timekeeper
from streamprc._windows.window import Window

_SWEEP_SLACK = 1024


class Places:
    """While the overflow holds rows no key gets a place, so a segment has all its key's rows."""

    def __init__(self, time: Timekeeper, capacity: int) -> None:
        self._time = time
        self._capacity = capacity
        self._blank = new_window(time)
        self.windows: dict[Key, Window] = {}
        self.stores: dict[Key, kernel.Store] = {}  # the same, for the kernel
        # A segment cannot empty before its oldest pane expires, so it is looked at only then.
        self._due: dict[Key, int] = {}
        self._queue: list[tuple[int, int, Key]] = []
        self._tiebreak = count()
        self._unreviewed: list[Key] = []
        self._sweep_at = min(capacity, _SWEEP_SLACK)

    def crowded(self) -> bool:
        """Whether emptied segments may be in a new key's way, or be many."""
        return len(self.windows) >= self._sweep_at or OVERFLOW in self.windows

    def holder(self, key: Key) -> Key:
        """The segment that a row of this key goes to, once `sweep` has run."""
        full = OVERFLOW in self.windows or len(self.windows) >= self._capacity
        return OVERFLOW if full and key not in self.windows else key

    def window(self, key: Key) -> Window:
        """The segment's window, or an empty one to read."""
        return self.windows.get(key) or self._blank

    def window_to_fill(self, key: Key) -> Window:
        """The segment's window, or a new one that awaits its `seating`."""
        return self.windows.get(key) or new_window(self._time)

    def seating(self, key: Key, window: Window) -> list[Step]:
        """The steps that give a window its place. The next sweep takes it back if it is empty."""
        return [
            partial(self.windows.__setitem__, key, window),
            partial(self.stores.__setitem__, key, window.store),
            partial(self._unreviewed.append, key),
        ]

    def clearing(self) -> list[Step]:
        held = self.windows, self.stores, self._due, self._queue, self._unreviewed
        return [collection.clear for collection in held]

    def sweep(self) -> None:
        """Free the places of emptied segments. If it is interrupted, the next sweep carries on."""
        while self._queue and self._queue[0][0] < self._time.timeline.floor:
            pane, _, key = self._queue[0]
            if self._due.get(key) == pane:
                self._unreviewed.append(key)
                del self._due[key]
            heappop(self._queue)
        while self._unreviewed:
            self.review(self._unreviewed[-1])
            self._unreviewed.pop()
        self._sweep_at = min(self._capacity, 2 * len(self.windows) + _SWEEP_SLACK)

    def review(self, key: Key) -> None:
        window = self.windows.get(key)
        if window is None:
            return
        if not window.tally().rows:
            self.stores.pop(key, None)
            del self.windows[key]
        elif self._time.timeline.reach and isinstance(window, PaneWindow):
            pane = window.store.oldest
            if pane < self._due.get(key, FOREVER):
                heappush(self._queue, (pane, next(self._tiebreak), key))
                self._due[key] = pane

    def may_overflow(self, keys: Iterable[Key]) -> bool:
        new = set(keys) - self.windows.keys() - {OVERFLOW}
        return OVERFLOW in self.windows or len(self.windows) + len(new) > self._capacity

    def holders(self, keys: Iterable[Key], floor: int) -> dict[Key, Key]:
        """`holder` of each key in turn, after the panes under `floor` have expired."""
        placed = {key for key in self.windows if not self._empties(key, floor)}
        holders: dict[Key, Key] = {}
        for key in keys:
            if key is not OVERFLOW and OVERFLOW not in placed and len(placed) < self._capacity:
                placed.add(key)
            holders[key] = key if key in placed else OVERFLOW
        return holders

    def _empties(self, key: Key, floor: int) -> bool:
        window = self.windows[key]
        if self._due.get(key, FOREVER) >= floor or not isinstance(window, PaneWindow):
            return False
        return not len(window.store.export(floor, FOREVER))

    def plan(self, parts: Mapping[Key, Entries], floor: int) -> list[Step]:
        parts = {key: entries for key, entries in parts.items() if len(entries)}
        if self.may_overflow(parts):
            pooled: dict[Key, list[Entries]] = {}
            for key, holder in self.holders(parts, floor).items():
                pooled.setdefault(holder, []).append(parts[key])
            parts = {holder: concatenate(pieces) for holder, pieces in pooled.items()}
        steps = []
        for key, entries in parts.items():
            window = self.window_to_fill(key)
            steps += [*window.plan(entries), *self.seating(key, window)]
        return steps
