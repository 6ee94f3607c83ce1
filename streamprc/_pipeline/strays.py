"""Keeping back the few rows whose times lie far ahead of a log, so that they empty no window."""

import base64
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprc._input.times import MICROS
from streamprc._kernel.entries import NEVER, Ints
from streamprc._logs.limits import AHEAD_SECONDS
from streamprc._logs.rows import Origin, Rows
from streamprc._pipeline.joins.tables import as_columns, as_rows
from streamprc._pipeline.planning import KEPT_STEPS
from streamprc._spec import Spec
from streamprc._summary.steps import StepSize
from streamprc._summary.wording import counted, instant_text
from streamprc._windows.extent import Extent

ENOUGH = 10  # So many rows show where a log is.
_DAY = 86_400 * MICROS
_TOLERANCE = 3  # times the log's usual longest pause
_KEPT_PERIODS = 1_000
_FIRST_ROWS = 50


@dataclass
class _Held:
    row: Rows
    older_after: int = 0  # rows that follow it in its file, and that it would leave too old

    @property
    def time(self) -> int:
        return int(self.row.micros[0])


class Strays:
    """The newest rows are stray while they are few, and lie beyond a pause that is longer than
    the window and unusual for the log. The pause must be over a day, unless their file goes back
    to the earlier times. `saved` is an earlier `record()`.
    """

    def __init__(self, spec: Spec, saved: dict[str, Any]) -> None:
        self._spec, self.reach = spec, _reach_of(spec)
        self._held = [_Held(_rows_in(rows), older) for rows, older in saved.get("held", ())]
        # Of the rows that have been let through. A period is as long as the reach.
        self._rows: int = saved.get("rows", 0)
        self._newest: int = saved.get("newest", NEVER)
        self._periods: set[int] = set(saved.get("periods", ()))
        # All the rows so far, while they are so few that some may have passed unjudged.
        first = saved.get("first", None if saved else [])
        self._first = None if first is None else list(map(_rows_in, first))
        self._record: dict[str, Any] | None = None

    def record(self) -> dict[str, Any]:
        self._record = self._record or {
            "held": [[_stored(held.row), held.older_after] for held in self._held],
            "rows": self._rows,
            "newest": self._newest,
            "periods": sorted(self._periods),
            "first": self._first and list(map(_stored, self._first)),
        }
        return self._record

    def rows_to_recount(self, rows: Rows) -> list[Rows]:
        """The log's first rows, if these show that one of them was counted and is stray."""
        if not self._first or rows.micros.min() >= self._newest - self.reach:
            return []
        again = Strays(self._spec, {})
        for some in *self._first, rows:
            again.admit(some)
        again.finish()
        return self._first if again._newest < self._newest else []

    def admit(self, rows: Rows) -> list[Rows]:
        """The rows that can be counted now, of these and of those that were held."""
        if not self.reach:
            return [rows]
        self._record = None
        if self._first is not None:
            self._first = [*self._first, rows] if self._rows + len(rows) <= _FIRST_ROWS else None
        times, since = rows.micros, self._spec.period[0]
        for held in self._held:
            if held.row.origin == rows.origin:
                held.older_after += self._too_old_for(held.time, times)
        indices = self._doubtful(times)
        indices = indices[times[indices] >= since]
        sure = np.delete(times, indices) if len(indices) else times
        self._let_through(sure if since == NEVER else sure[sure >= since])
        new = {
            index: _Held(rows.take(np.array([index])), self._too_old_for(at, times[index:]))
            for index, at in zip(indices.tolist(), times[indices].tolist(), strict=True)
        }
        earlier, self._held = self._held, sorted([*self._held, *new.values()], key=_time_of)
        freed = set(map(id, self._release(is_all_read=False)))
        if kept := [index for index, held in new.items() if id(held) not in freed]:
            rows = rows.take(np.delete(np.arange(len(rows)), kept))
        return [*(held.row for held in earlier if id(held) in freed), rows]

    def finish(self) -> list[Rows]:
        """All has been read, for now or for good. Gives the held rows that are not stray."""
        return [held.row for held in self._release(is_all_read=True)]

    def _too_old_for(self, newest: int, times: Ints) -> int:
        return int(np.count_nonzero(times < newest - self.reach))

    def _doubtful(self, times: Ints) -> Ints:
        """The indices of the newest few, unless the others plainly lead up to them."""
        newest = int(times.max())
        has_company = len(times) >= ENOUGH and times[-ENOUGH:].min() >= newest - self.reach
        if has_company or newest <= self._newest + self.reach:
            return np.zeros(0, np.int64)
        few = min(ENOUGH - 1, len(times))
        return np.sort(np.argpartition(times, -few)[-few:])

    def _let_through(self, times: Ints) -> None:
        if not len(times):
            return
        self._record, self._rows = None, self._rows + len(times)
        oldest, newest = int(times.min()), int(times.max())
        self._newest = max(self._newest, newest)
        self._periods |= {oldest // self.reach, newest // self.reach}
        if newest - oldest > self.reach:
            periods = times // self.reach
            periods = pc.unique(pa.array(periods[1:][periods[1:] != periods[:-1]])).to_numpy()
            self._periods.update(np.sort(periods)[-_KEPT_PERIODS:].tolist())
        if len(self._periods) > _KEPT_PERIODS:
            self._periods = set(sorted(self._periods)[-_KEPT_PERIODS:])

    def _release(self, *, is_all_read: bool) -> list[_Held]:
        freed = []
        while self._held and not self._is_stray(self._held[0], is_all_read=is_all_read):
            freed.append(self._held.pop(0))
            self._let_through(freed[-1].row.micros)
        return freed

    def _is_stray(self, held: _Held, *, is_all_read: bool) -> bool:
        """Until all is read, whether the rows to come could show it to be."""
        pause = held.time - self._newest
        if len(self._held) >= ENOUGH or pause <= self.reach:
            return False
        if self._rows < ENOUGH:
            return not is_all_read
        if pause <= _TOLERANCE * self._usual_pause():
            return False
        has_gone_back = held.older_after > len(self._held)
        return not is_all_read or has_gone_back or is_far(held.time, self._newest)

    def _usual_pause(self) -> int:
        """The second longest, since the longest may follow a time that is far behind."""
        empty = np.sort(np.diff(sorted(self._periods))) - 1
        return int(empty[-2]) * self.reach if len(empty) > 1 else 0

    @property
    def notes(self) -> list[str]:
        if not self._held:
            return []
        first, tz = self._held[0], self._spec.tz
        where = first.row.origin.at(int(first.row.lines[0]), len(self._held))
        return [
            f"Left out: {counted(len(self._held), 'row')} far ahead of all the others ({where}), "
            f"from {instant_text(first.time, tz)}. The others end at "
            f"{instant_text(self._newest, tz)}. If the log has resumed, the rows count once "
            f"there are {ENOUGH}."
        ]


def is_far(when: int, others: int) -> bool:
    """The clock bears out a time that is just now, and belies one in the future."""
    ahead = when / MICROS - time.time()
    return ahead > AHEAD_SECONDS or (when - others > _DAY and ahead < -AHEAD_SECONDS)


def _reach_of(spec: Spec) -> int:
    """How far a wrong time must lie ahead to do harm. It is 0 if none does."""
    window, steps = Extent.parse(spec.window, spec.step).duration, StepSize.of(spec)
    series = steps.every * KEPT_STEPS if steps and not steps.by_row else 0
    return (window or spec.wait_micros or series) if spec.time else 0


def _time_of(held: _Held) -> int:
    return held.time


def _stored(rows: Rows) -> list[str]:
    ids = pa.nulls(len(rows)) if rows.ids is None else rows.ids
    table = pa.table(as_columns(replace(rows, ids=ids)))
    table = table.rename_columns(["id" if name == "ids" else name for name in table.column_names])
    with pa.ipc.new_stream(stream := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    return [base64.b64encode(stream.getvalue()).decode(), *rows.origin]


def _rows_in(stored: list[str]) -> Rows:
    stream, *origin = stored
    rows = as_rows(pa.ipc.open_stream(base64.b64decode(stream)).read_all())
    return replace(rows, ids=None if rows.ids.null_count else rows.ids, origin=Origin(*origin))
