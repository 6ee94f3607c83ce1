"""Noticing that two files hold some of the same rows, as exports of overlapping times do."""

import numpy as np

from streamprc._logs.folders import folder_columns
from streamprc._logs.rows import Rows
from streamprc._pipeline.joins.tables import as_text

_RUN = 100  # rows
# Workers on one timer may well log the same times, and the same usual class.
_FEWEST_GAPS, _FEWEST_CHANGES = 8, 4
_MOST_TRIED = 8


class Overlaps:
    """It looks in each file for the first and the last rows of the one before. They need times."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._ends: list[Rows] = []  # of the file that is being read
        self._sought: list[Rows] = []

    def see(self, rows: Rows) -> None:
        if self.notes or len(rows) < _RUN:
            return
        if self._ends and (name := self._ends[0].origin.name) != rows.origin.name:
            is_alike = folder_columns(name) == folder_columns(rows.origin.name)
            self._sought, self._ends = [x for x in self._ends if is_alike and _is_telling(x)], []
        first = self._ends[0] if self._ends else rows.take(slice(_RUN))
        self._ends = [first, rows.take(slice(len(rows) - _RUN, None))]
        if run := next((x for x in self._sought if _holds(rows, x)), None):
            self.notes.append(
                f"{run.origin.name} and {rows.origin.name} overlap, and the rows that both hold "
                "are counted twice. To count each once, name the column of their ids with --id."
            )


def _is_telling(run: Rows) -> bool:
    """Whether no other log would have these times and predictions by chance."""
    predictions = as_text(run.pred).to_numpy(zero_copy_only=False)
    changes = np.count_nonzero(predictions[1:] != predictions[:-1])
    return bool(len(np.unique(np.diff(run.micros))) >= _FEWEST_GAPS and changes >= _FEWEST_CHANGES)


def _holds(rows: Rows, run: Rows) -> bool:
    firsts, lasts = rows.micros[: len(rows) - _RUN + 1], rows.micros[_RUN - 1 :]
    starts = np.flatnonzero((firsts == run.micros[0]) & (lasts == run.micros[-1]))[:_MOST_TRIED]
    return any(_marks(rows.take(slice(x, x + _RUN))) == _marks(run) for x in starts.tolist())


def _marks(rows: Rows) -> list[object]:
    """The truths are not among them, since a later export may have more of those."""
    texts = [as_text(x).to_pylist() for x in (rows.pred, rows.keys, rows.factors) if x is not None]
    return [*texts, *(x.tobytes() for x in (rows.micros, rows.score) if x is not None)]
