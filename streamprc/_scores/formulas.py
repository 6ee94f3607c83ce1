"""Scores of one class against the rest. An undefined score, 0/0, is NaN."""

import math
from collections.abc import Callable
from fractions import Fraction
from numbers import Real

from streamprc._errors import InputError, quote
from streamprc._scores.counts import Sums

Formula = Callable[[Sums], float]

# The scores that are a share of some rows: the rows that count for it, and all of those rows.
SHARES: dict[str, Callable[[Sums], tuple[int, int]]] = {
    "precision": lambda c: (c.tp, c.tp + c.fp),
    "recall": lambda c: (c.tp, c.tp + c.fn),
    "specificity": lambda c: (c.tn, c.tn + c.fp),
    "npv": lambda c: (c.tn, c.tn + c.fn),
    "false_positive_rate": lambda c: (c.fp, c.fp + c.tn),
    "false_negative_rate": lambda c: (c.fn, c.fn + c.tp),
    "jaccard": lambda c: (c.tp, c.tp + c.fp + c.fn),
}


def ratio(above: int, below: int) -> float:
    # Each side is rounded first, as in the native kernel, so that the two agree to the bit.
    return float(above) / float(below) if below else math.nan


def f1(c: Sums) -> float:
    """Computed from the counts, so it stays defined when only one of precision and recall is."""
    return ratio(2 * c.tp, 2 * c.tp + c.fp + c.fn)


def g_measure(c: Sums) -> float:
    return math.sqrt(ratio(c.tp * c.tp, (c.tp + c.fp) * (c.tp + c.fn)))


def _share(parts: Callable[[Sums], tuple[int, int]]) -> Formula:
    return lambda c: ratio(*parts(c))


FORMULAS = {name: _share(parts) for name, parts in SHARES.items()} | {
    "f1": f1,
    "g_measure": g_measure,
}


def require_number(value: object, name: str, high: float) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) <= high:
        raise InputError(f"{name} is {quote(value)}. Pass a number from 0 to {high}.")


def f_beta(beta: float) -> Formula:
    """The weighted harmonic mean that counts recall `beta` times as much as precision."""
    if not isinstance(beta, Real) or not beta >= 0:
        raise InputError(f"beta is {quote(beta)}, but it must be a number from 0 to infinity.")
    if beta in (0, 1, math.inf):
        return FORMULAS["precision" if beta == 0 else "f1" if beta == 1 else "recall"]
    recall_part, precision_part = (Fraction(float(beta)) ** 2).as_integer_ratio()

    def formula(c: Sums) -> float:
        below = recall_part * (c.tp + c.fn) + precision_part * (c.tp + c.fp)
        return (recall_part + precision_part) * c.tp / below if below else math.nan

    return formula
