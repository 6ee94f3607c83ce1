"""The fixed grid that scores fall on. This is its definition; a kernel may only be quicker.

Its edges are 0 and the decimals of `digits` significant digits, of either sign. Between 0.5
and 1 they are 1 minus such a decimal, so probabilities are as fine near 1 as near 0. A score's
*position* is the number of the greatest edge whose float does not exceed it.
"""

import math
from bisect import bisect_right
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

MAX_DIGITS = 6  # positions must fit in 31 bits
FIRST_DECADE, LAST_DECADE = -323, 308
_POWERS_OF_TEN = np.array([10**power for power in range(16)], np.float64)


@lru_cache(maxsize=MAX_DIGITS)
def landmarks(digits: int) -> tuple[int, int, int, int]:
    """The positions of 0, 0.5, 1 and infinity."""
    unit = 10 ** (digits - 1)
    zero = (LAST_DECADE - FIRST_DECADE + 1) * 9 * unit
    half = _rank(-1, 5 * unit, digits)
    one = zero + 2 * half
    return zero, zero + half, one, one + (LAST_DECADE + 1) * 9 * unit - 1


def _rank(decade: int, mantissa: int, digits: int) -> int:
    """The number, from 1, of a positive decimal among all those of `digits` digits."""
    unit: int = 10 ** (digits - 1)
    return (decade - FIRST_DECADE) * 9 * unit + mantissa - unit + 1


def _decimal(rank: int, digits: int) -> tuple[int, int]:
    """The decimal of that rank, as a mantissa and a power of ten."""
    unit = 10 ** (digits - 1)
    decades, offset = divmod(rank - 1, 9 * unit)
    return unit + offset, FIRST_DECADE + decades - digits + 1


@lru_cache(maxsize=1 << 14)
def edge(position: int, digits: int) -> float:
    """The least score at a position."""
    zero, half, one, _ = landmarks(digits)
    if position == zero:
        return 0.0
    if half < position < one:
        mantissa, power = _decimal(one - position, digits)
        scale: int = 10**-power
        return (scale - mantissa) / scale
    if position >= one:
        mantissa, power = _decimal(position - one + _rank(0, 10 ** (digits - 1), digits), digits)
    else:
        mantissa, power = _decimal(abs(position - zero), digits)
    return math.copysign(float(f"{mantissa}e{power}"), position - zero)


def position(score: float, digits: int) -> int:
    """The position of any score but NaN."""
    last = landmarks(digits)[3]
    if 1e-300 < abs(score) < 1e300:
        nearest = _nearest(score, digits)
        for guess in (nearest, nearest - 1):
            if edge(guess, digits) <= score < edge(guess + 1, digits):
                return guess
    # At the extremes, and just under 1, several edges round to one float.
    return bisect_right(range(last + 1), score, key=lambda at: edge(at, digits)) - 1


def _nearest(score: float, digits: int) -> int:
    zero, _, one, _ = landmarks(digits)
    mirrored = 0.5 < score < 1
    mantissa, decade = f"{1 - score if mirrored else abs(score):.{digits - 1}e}".split("e")
    rank = _rank(int(decade), int(mantissa.replace(".", "")), digits)
    if mirrored:
        return one - rank
    if score >= 1:
        return one + rank - _rank(0, 10 ** (digits - 1), digits)
    return zero + rank if score > 0 else zero - rank


def edges(positions: NDArray[np.int64], digits: int) -> NDArray[np.float64]:
    """`edge` of each. Most are one rounding of exact operands, which is the decimal's float."""
    zero, half, one, _ = landmarks(digits)
    unit, mirrored = 10 ** (digits - 1), (half < positions) & (positions < one)
    ranks = np.where(
        positions >= one, positions - one + _rank(0, unit, digits), abs(positions - zero)
    )
    decades, offsets = np.divmod(np.where(mirrored, one - positions, ranks) - 1, 9 * unit)
    mantissas, powers = unit + offsets, FIRST_DECADE + decades - digits + 1
    scales = _POWERS_OF_TEN.take(abs(powers), mode="clip")
    above = np.where(mirrored, scales - mantissas, mantissas)
    sizes = np.where(powers < 0, above / scales, above * scales)
    result: NDArray[np.float64] = np.copysign(sizes, positions - zero)
    unusual = abs(powers) >= len(_POWERS_OF_TEN)
    result[unusual] = [edge(at, digits) for at in positions[unusual].tolist()]
    return result
