"""One class against the rest, in the cells of a `ScoreCurve`."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from streamprc._counts.codecs.pairs import pair, unpair
from streamprc._counts.codecs.score_bins import shaped_highs
from streamprc._input.labels import Label
from streamprc._input.weights import as_floats, to_limbs
from streamprc._kernel.entries import Entries, Ints, concatenate
from streamprc._kernel.probability_cells import SCORE
from streamprc._kernel.score_keys import key_of, scores_of
from streamprc._scores.curves import Bins
from streamprc._scores.losses import Details
from streamprc._scores.reliability import Outcomes


class ClassCurves:
    """Of one tally, in which no two ids have the same name."""

    def __init__(self, details: Details, heads: Entries, names: Sequence[Label | None]) -> None:
        self._details, self._heads, self._names = details, heads, names

    @cached_property
    def _ids(self) -> dict[Label | None, int]:
        return {name: id_ for id_, name in enumerate(self._names)}

    @cached_property
    def _scores(self) -> "_ById":
        return _ById(self._details.of_kind(SCORE)[2])

    @cached_property
    def _truths(self) -> "_ById":
        return _ById(self._heads)

    @cached_property
    def _totals(self) -> tuple[int, int]:
        return self._heads.totals()

    def cells(self, label: Label) -> Entries:
        """The id 1 is the rest, and 2 the class. A row that has no cell gave it a score of 0."""
        id_ = self._ids.get(label, 0)
        own = self._scores.of(id_)
        values = own.cell >> 1 & (1 << 28) - 1
        listed = own.with_cells(pair(1 + (values & 1), values >> 1))
        (rows, weight), (all_rows, all_weight) = self._truths.of(id_).totals(), self._totals
        pieces = [listed]
        for side, totals in enumerate([(all_rows - rows, all_weight - weight), (rows, weight)]):
            listed_rows, listed_weight = listed.take(values & 1 == side).totals()
            if (n := totals[0] - listed_rows) > 0:
                cell, key = np.array([pair(1 + side, 0)]), np.array([key_of(0.0)])
                limbs = to_limbs([max(totals[1] - listed_weight, 0)])
                pieces.append(Entries(cell, None, np.array([n]), limbs, score=key))
        return concatenate(pieces)

    def bins(self, label: Label) -> Bins:
        ids, lows, highs = _ranges(cells := self.cells(label))
        return Bins.of(lows, highs, ids - 1, cells, fixed=False)

    def outcomes(self, label: Label) -> Outcomes:
        """A bin stands for its middle."""
        ids, lows, highs = _ranges(cells := self.cells(label))
        middles = np.clip((scores_of(lows) + scores_of(highs)) / 2, 0, 1)
        return Outcomes(middles, ids == 2, cells.counts(), as_floats(cells.limbs()))


def _ranges(cells: Entries) -> tuple[Ints, Ints, Ints]:
    (ids, shapes), lows = unpair(cells.cell), cells.scores()
    return ids, lows, shaped_highs(shapes, lows, ())


class _ById:
    """Cells, by their first number."""

    def __init__(self, cells: Entries) -> None:
        self._cells, self._order = cells, (cells.cell >> 32).argsort(kind="stable")
        self._ids = cells.cell[self._order] >> 32

    def of(self, id_: int) -> Entries:
        return self._cells.take(self._order[slice(*self._ids.searchsorted([id_, id_ + 1]))])
