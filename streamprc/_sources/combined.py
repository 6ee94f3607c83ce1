"""Sources of several kinds as one, and what is done alike for all of them."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from streamprc._errors import InputError
from streamprc._logs.values.columns import Values
from streamprc._sources.positions import Position
from streamprc._sources.source import Batch, Source, SourceStatus


class Combined:
    """Followed sources take turns. Others are read one after another, up to a bad line."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        values: Values,
        title: str,
        *,
        follow: bool,
        numbered: int,
    ) -> None:
        self._sources, self._values, self._title, self._follow = sources, values, title, follow
        self._turns = deque(sources.values())
        self._numbered = numbered  # how many rows --in-order has given a number
        self._is_empty, self._is_stopped = True, False

    def scan(self) -> None:
        for source in self._sources.values():
            source.scan()

    def read(self) -> Batch | None:
        if self._is_stopped:
            return None
        for _ in range(len(self._turns)):
            batch = self._turns[0].read()
            if batch is None or self._follow:
                self._turns.rotate(-1)
            if batch is not None:
                self._is_empty, self._is_stopped = False, bool(batch.bad) and not self._follow
                return self._with_numbers(batch) if self._values.layout.in_order else batch
        if not self._follow:
            self._require_rows()
        return None

    def _require_rows(self) -> None:
        """Some of the files may be empty, as a log just rotated is, but not all."""
        if problem := "there is nothing in it." if self._is_empty else self._values.lacking():
            raise InputError(f"{self._title}: {problem}")

    def _with_numbers(self, batch: Batch) -> Batch:
        """A bad line takes a number too, so that the rows after it still meet their labels."""
        rows, bad = batch.rows, [] if batch.above_header else [x.line for x in batch.bad]
        numbers = self._numbered + np.arange(len(rows)) + np.searchsorted(bad, rows.lines)
        self._numbered += len(rows) + len(bad)
        return replace(batch, rows=replace(rows, ids=pa.array(numbers)))

    def position(self) -> Position:
        positions = {kind: source.position() for kind, source in self._sources.items()}
        return {"sources": positions, "numbered": self._numbered}

    def status(self) -> SourceStatus:
        whole = SourceStatus()
        for source in self._sources.values():
            status = source.status()
            whole.problems += status.problems
            whole.missing += status.missing
            whole.notes += status.notes
            whole.gaps += status.gaps
        return whole

    @property
    def ended(self) -> bool:
        return self._is_stopped or all(source.ended for source in self._sources.values())

    @property
    def can_reread(self) -> bool:
        return all(source.can_reread for source in self._sources.values())

    def progress(self) -> tuple[int, int | None]:
        done, totals = zip(*(source.progress() for source in self._sources.values()), strict=True)
        return sum(done), None if None in totals else sum(totals)

    def close(self) -> None:
        for source in self._sources.values():
            source.close()
