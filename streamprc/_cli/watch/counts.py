"""The accumulators that the options call for. Their labels are text until they are shown."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprc import InputError
from streamprc._accumulators.label_table import MAX_CLASSES
from streamprc._cli import board
from streamprc._cli.options import Options
from streamprc._cli.result import Result
from streamprc._cli.watch.series import Recent
from streamprc._input.times import MICROS
from streamprc._logs.label_types import LabelTypes
from streamprc._logs.rows import BadLine, Rows, as_mask

_CROWDED = (
    f"its label would pass the limit of {MAX_CLASSES:,} classes. "
    "Check that --truth and --pred name labels, not ids."
)


@dataclass
class Counts:
    """`parts` has "counts", and as the options ask, "total", "curve" and "series"."""

    options: Options
    parts: dict[str, Any]

    @classmethod
    def new(cls, options: Options) -> "Counts":
        parts: dict[str, Any] = {"counts": board.new_counts(options)}
        if (total := board.new_total(options)) is not None:
            parts["total"] = total
        if options.score and not options.labels:
            parts["curve"] = board.new_curve(options)
        if options.every:
            parts["series"] = Recent(options).new_counts()
        return cls(options, parts)

    def copy(self) -> "Counts":
        return Counts(self.options, {name: part.copy() for name, part in self.parts.items()})

    def add(self, rows: Rows, counted: int) -> list[BadLine]:
        """Count rows after `counted` others. Those that cannot be counted are given back."""
        bad = self._add_to(self.parts["counts"], rows, board.count)
        if bad:
            rows = rows.take(~np.isin(rows.lines, [line for line, _ in bad]))
        if "total" in self.parts:
            self._add_to(self.parts["total"], rows, board.count)
        if "curve" in self.parts:
            self._add_to(self.parts["curve"], rows, board.count_scores)
        if "series" in self.parts:
            placed = Recent(self.options).placed(rows, counted)
            self._add_to(self.parts["series"], placed, board.count)
        return bad

    @staticmethod
    def _add_to(part: Any, rows: Rows, count: Callable[[Any, Rows], None]) -> list[BadLine]:
        return list(sift(rows, lambda some: count(part, some), part))

    def follow_clock(self) -> int:
        """Without --time, empty the time windows as time passes. The value changes when they do."""
        now, panes = time.time(), 0
        for name, part in () if self.options.time else self.parts.items():
            by_row = name == "series" and isinstance(self.options.stride, int)
            if (step := part._settings.extent.step) and not by_row:
                part.advance(now)
                panes += int(now * MICROS) // step
        return panes

    def _types(self) -> LabelTypes:
        texts = {label for part in self.parts.values() for label in part.classes}
        return LabelTypes(texts, self.options.pos_label, self.options.score is not None)

    def typed(self) -> Any:
        return self._types().apply(self.parts["counts"])

    def result(self, title: str, notes: Sequence[str]) -> Result:
        parts, types = self.parts, self._types()
        result = Result.of(
            parts["counts"],
            self.options,
            title=title,
            curve=parts.get("curve"),
            notes=notes,
            types=types,
        )
        total = types.apply(parts["total"]) if "total" in parts else result.total
        if "series" not in parts:
            return replace(result, total=total)
        series = Recent(self.options).steps(types.apply(parts["series"]), total)
        return replace(result, total=total, series=series)


def sift(rows: Rows, count: Callable[[Rows], None], target: Any) -> Iterator[BadLine]:
    """Give `count` all the rows that it will take, and yield the others."""
    with suppress(InputError):
        return count(rows)
    known = pa.array(target.classes, pa.string())
    labels = [column.cast(pa.string()) for column in (rows.truth, rows.pred) if column is not None]
    if pc.count_distinct(pa.chunked_array([known, *labels])).as_py() > MAX_CLASSES:
        # Halving would ask about each of these rows in turn, and there may be no end to them.
        new = np.logical_or.reduce(
            [as_mask(x.is_valid()) & ~as_mask(pc.is_in(x, known)) for x in labels]
        )
        yield from (BadLine(line, _CROWDED) for line in rows.lines[new].tolist())
        rows = rows.take(~new)
    yield from _halve(rows, count)


def _halve(rows: Rows, count: Callable[[Rows], None]) -> Iterator[BadLine]:
    try:
        count(rows)
    except InputError as error:
        if len(rows) <= 1:
            yield from (BadLine(line, str(error)) for line in rows.lines.tolist())
            return
        for half in slice(len(rows) // 2), slice(len(rows) // 2, None):
            yield from _halve(rows.take(half), count)
