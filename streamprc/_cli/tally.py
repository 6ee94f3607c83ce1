"""Everything that `report` counts."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from streamprc import InputError, Segmented
from streamprc._accumulators.label_table import MAX_CLASSES
from streamprc._cli import board
from streamprc._cli.history import new_history
from streamprc._cli.messages import counted
from streamprc._cli.options import Options
from streamprc._cli.result import Result
from streamprc._input.times import MICROS, to_datetime
from streamprc._logs.label_types import LabelTypes
from streamprc._logs.rows import Rows
from streamprc._logs.values import AHEAD_SECONDS
from streamprc._scores.wording import start_text

_ONE_YEAR = 365 * 86_400 * MICROS


class Tally:
    """Every accumulator that the options call for."""

    def __init__(self, options: Options) -> None:
        for flag, length in (("--window", options.length), ("--every", options.stride)):
            if isinstance(length, str) and not options.time:
                raise InputError(f"{flag} {length} is a duration, so it needs --time.")
        if options.step and not options.time:
            raise InputError("--step needs --time.")
        self.rows = self.unlabelled = 0
        self._options = options
        self._history = new_history(options)
        if isinstance(options.stride, str) and not options.window and not options.step:
            options = replace(options, step=options.every)  # Saved state then has the series.
        self._counts = board.new_counts(options)
        self._curve = board.new_curve(options)
        self._total = board.new_total(options)
        self._seen = Seen()

    def add(self, every_row: Rows) -> None:
        rows = every_row.labelled()
        self.rows += len(every_row)
        self.unlabelled += len(every_row) - len(rows)
        if not len(rows):
            return
        self._seen.add(rows)
        if self._history:
            self._history.add(rows)
        board.count(self._counts, rows)
        if self._total is not None:
            board.count(self._total, rows)
        if self._curve is not None:
            board.count_scores(self._curve, rows)
        if isinstance(self._counts, Segmented) and Segmented.OVERFLOW in self._counts:
            raise InputError(
                f"--by gives more segments than the limit of {board.MAX_SEGMENTS:,}. "
                "Choose columns with fewer distinct values."
            )

    def result(self, title: str, notes: list[str]) -> Result:
        options = self._options
        types = LabelTypes(self._seen.labels, options.pos_label, options.score is not None)
        notes = [*self._of_window(), *notes, *self._seen.doubts(options)]
        result = Result.of(
            self._counts, options, title=title, curve=self._curve, notes=notes, types=types
        )
        return replace(
            result,
            total=result.total if self._total is None else types.apply(self._total),
            series=self._history.series(types) if self._history else None,
        )

    def _of_window(self) -> Iterator[str]:
        length, labelled = self._options.length, self.rows - self.unlabelled
        if length is not None and labelled:
            newest = counted(length, "row") if isinstance(length, int) else length
            each = ", and each segment's are for its own" * (
                isinstance(length, int) and bool(self._options.by)
            )
            whole = f"The log has {counted(labelled, 'row')} with a truth."
            yield f"Scores are for the newest {newest}{each}. {whole}"


class Seen:
    """What the whole log has held, though a window keeps only its end."""

    def __init__(self) -> None:
        self.labels: set[str] = set()
        self._newest: int | None = None

    def add(self, rows: Rows) -> None:
        for column in (rows.truth, rows.pred):
            if not self.labels.issuperset(column.dictionary.to_pylist()):
                used = column.dictionary.take(pc.unique(column.indices).drop_null())
                self.labels.update(used.to_pylist())
        if len(self.labels) > MAX_CLASSES:
            raise InputError(
                f"there are more classes than the limit of {MAX_CLASSES:,}. "
                "Check that --truth and --pred name labels, not ids."
            )
        if rows.time is not None:
            newest = int(rows.time.view(np.int64).max())
            self._newest = newest if self._newest is None else max(newest, self._newest)

    def doubts(self, options: Options) -> Iterator[str]:
        if self._newest is None or str not in (type(options.length), type(options.stride)):
            return
        newest = f"The newest time is {start_text(to_datetime(self._newest))} UTC"
        if self._newest > (time.time() + AHEAD_SECONDS) * MICROS:
            yield f"{newest}, in the future. If the log has local times, pass --tz."
        elif 0 <= self._newest < _ONE_YEAR:
            yield f"{newest}: numbers are read as Unix time, not as a spreadsheet's days."
