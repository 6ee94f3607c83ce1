"""The accumulators that a join counts in, and the entries that have changed them.

Storing large counts at each commit would hold up every call. So a commit may store only the new
entries, and replaying those on the last stored counts gives the present ones.
"""

import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from time import monotonic
from typing import Any

from streamprc._accumulators.base import Mergeable, core_of
from streamprc._counts.state import Provenance, State
from streamprc._errors import Error
from streamprc._input.times import MICROS, to_datetime
from streamprc._monitor.join.packing import Packed, unpack, unpack_key, unpack_weight
from streamprc._storage.blobs import dump_state
from streamprc._windows.timekeeper import Moment

TARGET, SETTLED = range(2)
COUNT, CORRECT, ADVANCE, REWIND = range(4)
# What, in which of the two, the time, y_true, y_pred, w, key, and the truth that is corrected.
Entry = tuple[int, int, int, Packed, Packed, Packed, Packed, Packed]

_log = logging.getLogger("streamprc")
# Up to here, an instant survives the trip through a float of seconds.
_FLOAT_EXACT = 1 << 51
_MANY_SEGMENTS = 200
_SLOW_SECONDS = 0.02
_NO_ROW = (None,) * 5


class Targets:
    """`accumulators` has the target, and then the settled one if there is one."""

    def __init__(self, accumulators: Sequence[Mergeable]) -> None:
        self.accumulators: Sequence[Any] = accumulators
        self.cores = list(map(core_of, accumulators))
        self._segmented = [core.settings.segmented for core in self.cores]
        # To a history of rows, t would be an offset.
        self._in_order = [core.settings.extent.by_row for core in self.cores]
        self.entries: list[Entry] = []  # that are not stored yet
        self.refusals = 0
        self._seconds = 0.0  # that storing the counts last took

    def enter(self, entry: Entry) -> bool:
        """False if the accumulator cannot count it."""
        try:
            self._apply(*entry)
        except Error as error:
            self.refusals += 1
            if self.refusals.bit_count() == 1:  # ever more seldom
                _log.warning("A joined pair was not counted (%d so far): %s", self.refusals, error)
            return False
        self.entries.append(entry)
        return True

    def move(self, what: int, target: int, when: int) -> None:
        if self.cores[target].settings.extent.step and not self._in_order[target]:
            self.enter((what, target, when, *_NO_ROW))

    def replay(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self._apply(*entry)

    def _apply(
        self,
        what: int,
        target: int,
        when: int,
        y_true: Packed,
        y_pred: Packed,
        w: Packed,
        key: Packed,
        old: Packed,
    ) -> None:
        if what >= ADVANCE:
            core = self.cores[target]
            core.accept(Moment(when)) if what == ADVANCE else core.rewind(when)
            return
        m, t = self.accumulators[target], None
        if not self._in_order[target]:
            t = when / MICROS if abs(when) < _FLOAT_EXACT else to_datetime(when)
        truth, predicted, weight = unpack(y_true), unpack(y_pred), unpack_weight(w)
        if what == CORRECT:
            keys = [unpack_key(key)] * self._segmented[target]
            correct(m, keys, unpack(old), truth, (predicted, weight), t)
        elif self._segmented[target]:
            m.update(unpack_key(key), truth, predicted, weight, t=t)
        else:
            m.update(truth, predicted, weight, t=t)

    @property
    def are_large(self) -> bool:
        many = any(core.window_count > _MANY_SEGMENTS for core in self.cores)
        return many or self._seconds > _SLOW_SECONDS

    def records(self) -> list[bytes]:
        return self._records([core.later_state() for core in self.cores])

    def _records(self, states: Sequence[Callable[[], State]]) -> list[bytes]:
        start = monotonic()
        copies = [state() for state in states]
        # The file's own waiting rows say what is provisional, and later entries may change that.
        copies[TARGET] = copies[TARGET]._replace(provenance=Provenance())
        records = list(map(dump_state, copies))
        self._seconds = monotonic() - start
        return records

    def checkpoint(self, entry: int) -> "Checkpoint":
        states = [core.later_state() for core in self.cores]
        return Checkpoint(entry, lambda: self._records(states))


def correct(m: Any, keys: list[Any], old: Any, new: Any, rest: tuple[Any, Any], t: Any) -> None:
    with core_of(m).lock:
        # In this order a segment is never empty, so it cannot be dropped.
        m.update(*keys, new, *rest, t=t)
        try:
            m.revert(*keys, old, *rest, t=t)
        except Error:
            m.revert(*keys, new, *rest, t=t)
            raise


class Checkpoint(threading.Thread):
    """The records of the targets as they were after a stored entry, made beside the counting."""

    def __init__(self, entry: int, make: Callable[[], list[bytes]]) -> None:
        super().__init__(name="streamprc checkpoint", daemon=True)
        self.entry, self._make = entry, make
        self.records: list[bytes] = []
        self.began = self.ended = monotonic()
        self.start()

    def run(self) -> None:
        try:
            self.records = self._make()
        except Error as error:
            _log.warning("A join's counts cannot be stored, so its file will grow: %s", error)
        self.ended = monotonic()
