"""A matrix of probabilities as cells."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from streamprc._counts import batches
from streamprc._counts.codecs.codec import ClassScores, Encoded, LabelColumn
from streamprc._counts.keys import Key
from streamprc._counts.probabilities import backlog
from streamprc._counts.probabilities.bins import Resolution, each_column, listed
from streamprc._counts.probabilities.columns import Columns, are_logits, lone_logit
from streamprc._counts.window_set import WindowSet
from streamprc._errors import InputError
from streamprc._input.coded import Coded
from streamprc._input.labels import label
from streamprc._input.probabilities import Floats, Matrix, require_numbers
from streamprc._input.scores import widen
from streamprc._kernel import kernel
from streamprc._kernel.entries import Entries, Ints, concatenate
from streamprc._kernel.probability_cells import SCORE, detail
from streamprc._kernel.score_keys import keys_of
from streamprc._windows.batch import Batch
from streamprc._windows.timekeeper import Moment

_VALUES_AT_A_TIME = 1 << 17
_LACKING = -2  # the position of a truth that has no column, and must have one


def rows_as_cells(
    values: Floats, columns: Columns, ids: Ints, truths: Ints, positions: Ints
) -> Ints:
    """All but the scores. `ids` are the columns', and `positions` the truths' among those."""
    epsilon = float(np.finfo(values.dtype).eps)
    whole = columns.whole(values)
    return kernel.probability_cells(whole, ids, truths, positions, columns.flags, epsilon)


def with_scores(cells: Ints, scores: Floats, ids: Ints, positions: Ints) -> Entries:
    rows, places = np.nonzero((scores != 0) & (ids != 0))
    starts = Entries(cells).row_starts()[rows]
    details = detail(SCORE, ids[places], (places == positions[rows]).astype(np.int64))
    keys = np.insert(np.zeros_like(cells), starts, keys_of(widen(scores[rows, places])))
    return Entries(np.insert(cells, starts, details), score=keys)


@dataclass
class MatrixEncoder:
    """Label ids number the truth's values, and then the columns."""

    truth: Coded
    kept: NDArray[np.bool_] | None
    matrix: Matrix
    columns: Columns
    _last: tuple[slice, Entries] | None = None  # Its cells and its keys are asked for apart.

    def encoded(self, per_label: bool) -> Encoded:
        labels = list(self.columns.labels)
        named = Coded("y_pred", np.arange(len(labels)), labels)
        encoded = Encoded(
            len(self._positions),
            [LabelColumn(self.truth), LabelColumn(named, True, lambda _: "A class in y_pred")],
            self._cells,
            len(self.truth.values) + len(labels) + 1 << 32,
            lambda cells: cells,
            self.kept,
        )
        if not per_label:
            return encoded
        values = self.matrix.values
        is_small = 2 * values.nbytes < backlog.MOST_BYTES and 2 * len(values) < backlog.MOST_ROWS
        return encoded._replace(
            cells=lambda rows: self._scored(rows).cell,
            scores=lambda rows: self._scored(rows).scores(),
            summarise=self._summarise,
            split=partial(self._split, encoded) if is_small else None,
        )

    def _split(self, unscored: Encoded) -> tuple[Encoded, ClassScores]:
        """It is `unscored` that refuses a bad value."""
        kept = slice(None) if self.kept is None else self.kept
        scores = self.columns.scores(self.matrix.values[kept])
        return unscored, ClassScores(self.columns.labels, scores, self._positions[kept])

    @cached_property
    def _ids(self) -> Ints:
        labels = self.columns.labels
        ids = np.arange(len(labels), dtype=np.int64) + 1 + len(self.truth.values)
        return ids * [item is not None for item in labels] if None in list(labels) else ids

    @cached_property
    def _positions(self) -> Ints:
        """The column of each row's truth."""
        known, other = self.columns.positions(), self.columns.position_of_others

        def position(value: object) -> int:
            try:
                return known.get(label(value, ""), _LACKING if other is None else other)
            except InputError:  # It is refused later, with its row, if any row has it.
                return -1

        values, codes = self.truth.values, self.truth.codes.astype(np.intp)
        used, by_code = np.flatnonzero(np.bincount(codes)), np.zeros(len(values), np.int64)
        by_code[used] = [position(values[code]) for code in used.tolist()]
        found: Ints = by_code[codes]
        lacking = found == _LACKING
        found[lacking] = 0
        if (lacking := lacking if self.kept is None else lacking & self.kept).any():
            name = f"y_true[{int(lacking.argmax())}]"
            raise self.columns.lacking(label(values[codes[lacking.argmax()]], name), name)
        return found

    def _values(self, rows: slice) -> Floats:
        values = self.matrix.values[rows]
        if values.size and np.isnan(values.min()):
            if self.kept is not None:
                values = np.where(self.kept[rows, None], values, values.dtype.type(0))
            at = int(np.isnan(values).any(axis=1).argmax())
            require_numbers(values[at], f"y_pred[{rows.start + at}]", self.matrix.names)
        if self.columns.is_single and (is_logit := are_logits(values[:, 0])).any():
            is_logit &= True if self.kept is None else self.kept[rows]
            at = int(is_logit.argmax())
            if is_logit[at]:
                raise lone_logit(values[at, 0], f"y_pred[{rows.start + at}]")
        return values

    def _cells(self, rows: slice) -> Ints:
        pieces, size = [], 1 + _VALUES_AT_A_TIME // max(len(self._ids), 1)
        for start in range(rows.start, rows.stop, size):
            part = slice(start, min(start + size, rows.stop))
            truths = 1 + self.truth.codes[part].astype(np.int64)
            values, positions = self._values(part), self._positions[part]
            pieces.append(rows_as_cells(values, self.columns, self._ids, truths, positions))
        return np.concatenate(pieces)

    def _scored(self, rows: slice) -> Entries:
        if self._last is None or self._last[0] != rows:
            cells, scores = self._cells(rows), self.columns.scores(self._values(rows))
            self._last = rows, with_scores(cells, scores, self._ids, self._positions[rows])
        return self._last[1]

    def _summarise(
        self, windows: WindowSet, keys: Coded | None, encoded: Encoded, batch: Batch
    ) -> tuple[Moment, dict[Key, Entries]]:
        """Many rows are summed a class at a time, so that few exact scores are held at once."""
        resolution = Resolution(len(self._ids))
        if batch.length <= resolution.most_exact or windows.window(None).time.extent.rows:
            return batches.summarise(windows, keys, encoded, batch)
        unscored = batch._replace(cells=self._cells, scores=None)
        moment, parts = batches.summarise(windows, keys, encoded, unscored)
        pieces = {key: [cells] for key, cells in parts.items()}
        is_one_sum = batch.w is None and batch.n is None and self._are_together(parts)
        kept = slice(None) if self.kept is None else self.kept
        for at, scores in each_column(self.columns.scores(self.matrix.values)):
            id_, is_truth = int(self._ids[at]), self._positions == at
            if not id_:
                continue
            if is_one_sum:
                cells = resolution.of_column(id_, scores[kept], is_truth[kept])
                (own,) = pieces.values()
                times = None if own[0].t is None else np.full(len(cells), own[0].t[0])
                own.append(replace(cells, t=times))
                continue
            details = detail(SCORE, id_, is_truth.astype(np.int64))
            scored = np.where(scores == 0, 0, keys_of(widen(scores)))
            column = batch._replace(cells=details.__getitem__, scores=scored.__getitem__)
            for key, sums in batches.summarise(windows, keys, encoded, column)[1].items():
                cells = listed(sums)
                binned = resolution.coarsened(cells) if len(cells) > resolution.most_exact else None
                pieces.setdefault(key, []).append(binned or cells)
        return moment, {key: concatenate(own) for key, own in pieces.items()}

    def _are_together(self, parts: dict[Key, Entries]) -> bool:
        """Whether every row went to one pane of one window."""
        if len(parts) != 1:
            return False
        (cells,) = parts.values()
        rows = len(self._positions) if self.kept is None else np.count_nonzero(self.kept)
        return bool(cells.totals()[0] == rows and not np.ptp(cells.times()))
