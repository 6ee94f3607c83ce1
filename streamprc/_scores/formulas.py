"""Scores of one class against the rest. An undefined score, 0/0, is NaN."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprc._errors import InputError, quote
from streamprc._scores.counts import Sums

Formula = Callable[[Sums], float]
_SMALL = 256
_TINY = 1e-200  # Any mistake must count for something, or a score of 0 would be undefined.


def ratio(above: int, below: int) -> float:
    # Each side is rounded first, as in the native kernel, so that the two agree to the bit.
    return float(above) / float(below) if below else math.nan


@dataclass(frozen=True)
class Ratio:
    """The shape of most scores: two sums of tp, fp, fn and tn, each with these multiples.

    They are all small integers, and then the sums are exact, or else all floats.
    """

    above: tuple[float, float, float, float]
    below: tuple[float, float, float, float]

    @cached_property
    def multiples(self) -> NDArray[np.float64]:
        return np.array((self.above, self.below), np.float64)

    def parts(self, c: Sums) -> tuple[Any, Any]:
        (tp, fp, fn, tn), a, b = c, self.above, self.below
        above = a[0] * tp + a[1] * fp + a[2] * fn + a[3] * tn
        return above, b[0] * tp + b[1] * fp + b[2] * fn + b[3] * tn

    def __call__(self, c: Sums) -> float:
        return ratio(*self.parts(c))


PRECISION = Ratio((1, 0, 0, 0), (1, 1, 0, 0))
RECALL = Ratio((1, 0, 0, 0), (1, 0, 1, 0))
JACCARD = Ratio((1, 0, 0, 0), (1, 1, 1, 0))
# From the counts, so it stays defined when only one of precision and recall is.
F1 = Ratio((2, 0, 0, 0), (2, 1, 1, 0))


def g_measure(c: Sums) -> float:
    return math.sqrt(ratio(c.tp * c.tp, (c.tp + c.fp) * (c.tp + c.fn)))


def require_number(value: object, name: str, high: float) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= high:
        raise InputError(f"{name} is {quote(value)}. Pass a number from 0 to {high}.")


def f_beta(beta: float) -> Ratio:
    """The weighted harmonic mean that counts recall `beta` times as much as precision."""
    if not isinstance(beta, Real) or not beta >= 0:
        raise InputError(f"beta is {quote(beta)}, but it must be a number from 0 to infinity.")
    if beta in (0, 1, math.inf):
        return PRECISION if beta == 0 else F1 if beta == 1 else RECALL
    of_recall, of_precision = (Fraction(float(beta)) ** 2).as_integer_ratio()
    if (both := of_recall + of_precision) <= _SMALL:
        return Ratio((both, 0, 0, 0), (both, of_precision, of_recall, 0))
    fp, fn = (max(part / both, _TINY) for part in (of_precision, of_recall))
    return Ratio((1.0, 0.0, 0.0, 0.0), (1.0, fp, fn, 0.0))
