"""Quantiles of the normal, Student's and the chi-squared distributions.

Each takes `tail`, the chance of a greater value, so that a tiny chance keeps its precision.
Degrees of freedom need not be whole.
"""

import math
from collections.abc import Callable
from functools import lru_cache

_PRECISION = 1e-13
_NEARLY_NORMAL = 1e5  # degrees of freedom past which a first correction of the normal is enough


@lru_cache(maxsize=64)
def normal_quantile(tail: float) -> float:
    from statistics import NormalDist  # slow to import, and seldom needed

    return -NormalDist().inv_cdf(tail)


def normal_tail(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2


@lru_cache(maxsize=1024)
def student_quantile(tail: float, freedom: float) -> float:
    if tail > 0.5:
        return -student_quantile(1 - tail, freedom)
    z = normal_quantile(tail)
    if tail == 0.5 or freedom > _NEARLY_NORMAL:
        return z + (z**3 + z) / (4 * freedom)
    return _inverse(lambda t: student_tail(t, freedom), tail, z)


def student_tail(t: float, freedom: float) -> float:
    if t < 0:
        return 1 - student_tail(-t, freedom)
    return _incomplete_beta(freedom / (freedom + t * t), freedom / 2, 0.5) / 2


@lru_cache(maxsize=1024)
def chi_squared_quantile(tail: float, freedom: float) -> float:
    return _inverse(lambda x: chi_squared_tail(x, freedom), tail, freedom)


def chi_squared_tail(value: float, freedom: float) -> float:
    """The upper incomplete gamma function: a series near 0, and else a continued fraction."""
    a, x = freedom / 2, value / 2
    if x <= 0:
        return 1.0
    scale = math.exp(a * math.log(x) - x - math.lgamma(a))
    if x >= a + 1:
        return scale / _continued_fraction(x + 1 - a, lambda i: (i * (a - i), x + 1 - a + 2 * i))
    total = term = 1 / a
    while term > total * _PRECISION:
        a += 1
        term *= x / a
        total += term
    return 1 - scale * total


def _incomplete_beta(x: float, a: float, b: float) -> float:
    if x <= 0:
        return 0.0
    if x > (a + 1) / (a + b + 2):  # The fraction converges quickly only on one side of the mean.
        return 1 - _incomplete_beta(1 - x, b, a)

    def terms(i: int) -> tuple[float, float]:
        m = i // 2
        above = -(a + m) * (a + b + m) if i % 2 else m * (b - m)
        return above * x / ((a + i - 1) * (a + i)), 1.0

    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    scale = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / a
    return scale / _continued_fraction(1.0, terms)


def _continued_fraction(first: float, terms: Callable[[int], tuple[float, float]]) -> float:
    """first + a1 / (b1 + a2 / (b2 + ...)), where `terms(i)` is (ai, bi). By Lentz's method."""
    value, upper, lower, i = first, first, 0.0, 0
    while True:
        i += 1
        a, b = terms(i)
        upper, lower = b + a / upper, 1 / (b + a * lower)
        value *= upper * lower
        if abs(upper * lower - 1) < _PRECISION:
            return value


def _inverse(tail_of: Callable[[float], float], tail: float, guess: float) -> float:
    """The positive value at which a falling function is `tail`, by bisection."""
    low, high = 0.0, guess
    while tail_of(high) > tail:
        low, high = high, 2 * high
    while high - low > 1e-11 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if tail_of(middle) > tail else (low, middle)
    return high
