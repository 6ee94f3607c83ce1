"""Losses, ranks and confidence, from the detail cells of rows of probabilities."""

import math
from functools import cached_property

import numpy as np

from streamprc._errors import InputError, quote
from streamprc._input.durations import is_row_count
from streamprc._input.weights import ONE, as_floats, exact_sum, from_limbs
from streamprc._kernel import probability_cells as layout
from streamprc._kernel.entries import Entries, Ints
from streamprc._scores.reliability import Outcomes


class Details:
    """`weight` is the fixed weight of their rows."""

    def __init__(self, cells: Entries, weight: int) -> None:
        self._cells, self._weight = cells, weight
        self._kinds = np.where(cells.cell & 1, cells.cell >> 29 & 7, -1).astype(np.int8)

    def firsts(self, kind: int) -> Ints:
        firsts: Ints = self._cells.cell[self._kinds == kind] >> 32
        return firsts

    def of_kind(self, kind: int) -> tuple[Ints, Ints, Entries]:
        """Their first numbers, their values and their sums."""
        cells = self._cells.take(np.flatnonzero(self._kinds == kind))
        _, first, value = layout.undetail(cells.cell)
        return first, value, cells

    @cached_property
    def _forms(self) -> tuple[Ints, Ints]:
        _, value, cells = self.of_kind(layout.FORM)
        return value, cells.counts()

    @property
    def width(self) -> int:
        """The most classes that a row has named."""
        return int(self._forms[0].max(initial=0)) >> layout.FLAG_BITS

    def rows_with(self, flag: int) -> int:
        forms, counts = self._forms
        return exact_sum(counts[forms & flag != 0])

    def require_probabilities(self) -> None:
        if rows := self.rows_with(layout.NOT_PROBABILITIES):
            raise InputError(
                f"{rows:,} of the rows held {'is' if rows == 1 else 'are'} not probabilities: a "
                f"score lies outside 0 to 1, or the sum is not 1 within {layout.SUM_TOLERANCE}. "
                "So there is no loss or calibration. If they are logits, apply softmax first."
            )

    def mean_loss(self, kind: int) -> float:
        """The exact sums become floats as in the native kernel, so the two agree to the bit."""
        self.require_probabilities()
        _, values, cells = self.of_kind(kind)
        sums, base = [0] * layout.DIGITS[kind], 1 << layout.DIGIT_BITS
        for value, weight in zip(values.tolist(), from_limbs(cells.limbs()), strict=True):
            sums[value // base] += value % base * weight
        units = 0.0
        for digit_sum in reversed(sums):
            units = units * base + digit_sum / ONE
        return units / (self._weight / ONE) / layout.UNITS[kind] if self._weight else math.nan

    def top_k(self, k: int, classes: int) -> float:
        """A truth that ties for the last places counts by its chance of getting one."""
        if not is_row_count(k) or k < 1:
            raise InputError(f"k is {quote(k)}. Pass how many classes count, from 1.")
        above, tied, cells = self.of_kind(layout.RANK)
        tied = np.where(tied, tied, np.maximum(classes - above, 1))
        shares = np.clip((min(k, 1 << 32) - above) / tied, 0, 1)
        weights = from_limbs(cells.limbs())
        whole = sum(weight for weight, share in zip(weights, shares, strict=True) if share == 1)
        part = math.fsum(w * x for w, x in zip(weights, shares.tolist(), strict=True) if x < 1)
        return (whole + round(part)) / self._weight if self._weight else math.nan

    def confidence(self) -> Outcomes:
        """The probability of each row's likeliest class, and whether that was right."""
        _, values, cells = self.of_kind(layout.CONFIDENCE)
        probability = (values >> 1) / (2 * layout.CONFIDENCE_STEPS)
        return Outcomes(probability, values & 1 == 1, cells.counts(), as_floats(cells.limbs()))

    def one_of_two(self, ids: list[int]) -> Outcomes:
        """Those of the class with these ids. Of two, its probability follows from the other's."""
        likeliest = self.confidence()
        is_other = ~np.isin(self.firsts(layout.CONFIDENCE), ids) & (likeliest.probability > 0)
        return likeliest._replace(
            probability=np.where(is_other, 1 - likeliest.probability, likeliest.probability),
            happened=likeliest.happened != is_other,
        )
