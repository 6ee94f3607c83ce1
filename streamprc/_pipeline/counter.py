"""One accumulator of a scoreboard, and what it takes of each row."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from streamprc._accumulators.base import Mergeable, core_of
from streamprc._counts.codecs.sets import SetCodec
from streamprc._counts.codecs.triples import TripleCodec
from streamprc._counts.core import Core
from streamprc._counts.state import State
from streamprc._counts.transforms import pooled
from streamprc._errors import Error
from streamprc._input.probabilities import Matrix, Scores
from streamprc._kernel.entries import Ints
from streamprc._logs.rows import BadLine, Rows
from streamprc._logs.values.classes import Classes
from streamprc._logs.values.sets import as_lists
from streamprc._pipeline.grouping import grouped
from streamprc._pipeline.sifting import sift
from streamprc._scores.catalog import AREAS

Select = Callable[[Rows], Rows]


class Counter:
    """It counts labels and keys as text, since a later row may show that 1 was a word.

    `select` changes the rows first. With `tick_of`, a row's time is made from its index.
    """

    def __init__(
        self,
        accumulator: Mergeable,
        select: Select = lambda rows: rows,
        *,
        tick_of: Callable[[Ints], Ints] | None = None,
        may_group: bool = False,
    ) -> None:
        self.core, self._select, self._tick_of = core_of(accumulator), select, tick_of
        settings = self.core.settings
        self._may_group = may_group and settings.codec.has_few_cells and not settings.extent.rows
        self.rows_seen = 0

    @property
    def follows_clock(self) -> bool:
        return bool(self.core.settings.extent.step) and self._tick_of is None

    def restore(self, state: State) -> None:
        """A curve of an older release leaves its grid, unless it would have no areas without."""
        adopted = state.adopted_by(self.core.settings)
        has_no_areas = adopted is not state and any(
            map(Core.of(pooled(adopted)).evaluation().bins.refuses, AREAS)
        )
        self.core = Core.of(state if has_no_areas else adopted)

    def add(self, rows: Rows, now: int) -> list[BadLine]:
        """Gives the rows that could not be counted. Those without a time were made `now`."""
        if not len(rows):
            return []
        wanted = self._prepared(rows, now)
        self.rows_seen += len(rows)
        return list(sift(wanted, self._count, self.core)) if len(wanted) else []

    def remove(self, rows: Rows) -> None:
        if not len(rows := self._prepared(rows, 0)):
            return
        truths, predictions = map(_listed, self._truths_and_predictions(rows))
        keys = _listed(rows.keys) if self.core.settings.segmented else [None] * len(rows)
        weights = [1] * len(rows) if rows.weight is None else rows.weight
        for row in zip(keys, truths, predictions, weights, rows.time, strict=True):
            with suppress(Error):  # It was counted before this accumulator was kept.
                self.core.remove_row(*row)

    def _prepared(self, rows: Rows, now: int) -> Rows:
        rows, settings = self._select(rows), self.core.settings
        if self._tick_of:
            indexes = np.arange(self.rows_seen, self.rows_seen + len(rows), dtype=np.int64)
            rows = replace(rows, time=self._tick_of(indexes).view("M8[us]"))
        elif settings.extent.step:
            rows = replace(rows, time=rows.times_or(now))
        if not settings.codec.holds_scores:
            return rows
        if rows.score is None:  # The probabilities of many classes are no score.
            return rows.take(slice(0))
        return rows.take(~missing) if (missing := np.isnan(rows.score)).any() else rows

    def _count(self, rows: Rows) -> None:
        repeats = None
        if self._may_group and rows.weight is None:
            rows, repeats = grouped(rows, self.core.settings.extent)
        columns = self._truths_and_predictions(rows)
        self.core.add_columns(rows.keys, *columns, rows.weight, rows.time, repeats)

    def _truths_and_predictions(self, rows: Rows) -> tuple[object, object]:
        codec = self.core.settings.codec
        if isinstance(codec, SetCodec):
            return as_lists(rows.truth), as_lists(rows.pred)
        if isinstance(codec, TripleCodec):
            return rows.truth, (rows.pred, rows.against)
        return rows.truth, rows.score if codec.holds_scores else rows.pred


class ProbabilityCounter(Counter):
    def __init__(self, accumulator: Mergeable, classes: Classes) -> None:
        super().__init__(accumulator, lambda rows: rows.take(~np.isnan(rows.probs).all(axis=1)))
        self._classes = classes

    def _truths_and_predictions(self, rows: Rows) -> tuple[object, object]:
        classes = self._classes
        matrix = Matrix(classes.widened(rows.probs), classes.names, classes.form == "an object")
        return classes.pooled(rows.truth), matrix


def same_text(text: str, length: int) -> pa.Array:
    return pa.DictionaryArray.from_arrays(np.zeros(length, np.int8), [text])


def _listed(column: Any) -> Any:
    if isinstance(column, np.ndarray):
        return column
    if isinstance(column, Matrix):
        return [Scores(row, column.names, column.is_partial) for row in column.values]
    several = column if isinstance(column, tuple) else getattr(column, "columns", None)
    return list(zip(*map(_listed, several), strict=True)) if several else column.to_pylist()
