"""Weights as integers in units of 2**-64, so that sums are exact in any order."""

import math
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprc._errors import InputError, quote
from streamprc._input.foreign import sole_value

ONE = 1 << 64
# Twice the ceiling still fits in 128 bits, as F1's denominator must.
CEILING = ONE << 63
MAX_ROWS = 1 << 62

# A column of fixed weights: the whole part, then the fraction.
Limbs = NDArray[np.uint64]


def fixed(w: object, name: str = "w") -> int:
    """`w` rounded, half to even, to a whole number of units."""
    if type(w) is int and 0 <= w < 1 << 63:
        return w << 64
    if isinstance(w := sole_value(w), np.timedelta64) or not isinstance(
        w, Real | Decimal | np.bool_
    ):
        raise InputError(f"{name} is {quote(w)}, but a weight is a number.")
    value: Any = int(w) if isinstance(w, Integral | np.bool_) else w
    if isinstance(value, Decimal | np.floating):
        value = float(value)
    if not 0 <= value < math.inf:
        raise InputError(f"{name} is {quote(w)}, but a weight must be finite and not negative.")
    if value >= 1 << 63:
        raise InputError(f"{name} is {quote(w)}, past the ceiling of 2**63. Scale weights down.")
    units = round(math.ldexp(value, 64) if isinstance(value, float) else Fraction(value) * ONE)
    if w and not units:
        raise InputError(
            f"{name} is {quote(w)}, which would round to 0 at a precision of 2**-64. "
            "Scale weights up."
        )
    return units


def usable_weights(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which of the floats `fixed` accepts."""
    usable: NDArray[np.bool_] = (values == 0) | ((values > 2.0**-65) & (values < 2.0**63))
    return usable


def fixed_column(values: NDArray[Any], offset: int = 0) -> Limbs:
    """`fixed` of each value. `offset` is the index of the first one, for messages."""
    if values.dtype.kind not in "biuf":
        return to_limbs([fixed(w, f"w[{i}]") for i, w in enumerate(values, offset)])
    limbs = np.zeros((len(values), 2), np.uint64)
    if values.dtype.kind == "f":
        values = values.astype(np.float64, copy=False)
        usable = usable_weights(values)
    else:
        usable = values.astype(np.int64, copy=False) >= 0
    if not usable.all():
        index = int(usable.argmin())
        fixed(values[index], f"w[{offset + index}]")
    limbs[:, 0] = values
    if values.dtype.kind == "f":
        limbs[:, 1] = np.rint((values - np.floor(values)) * 2.0**64)
    return limbs


def count_column(values: NDArray[Any]) -> NDArray[np.int64]:
    """How many rows each stands for."""
    if values.dtype.kind not in "iu" or (
        len(values) and not 0 <= values.min() <= values.max() <= MAX_ROWS
    ):
        for index, value in enumerate(values.tolist()):
            number = isinstance(value, Real | Decimal) and not isinstance(value, bool)
            if not (number and value == value and 0 <= value <= MAX_ROWS and value == int(value)):
                raise InputError(
                    f"count[{index}] is {quote(value)}, but a count is a whole number of rows, "
                    "from 0. For a weight, pass w."
                )
    counts = values.astype(np.int64)
    require_room(exact_sum(counts), 0)
    return counts


def multiplied(limbs: Limbs, counts: NDArray[np.int64]) -> Limbs:
    weights = list(map(mul, from_limbs(limbs), counts.tolist()))
    require_room(0, sum(weights))
    return to_limbs(weights)


def as_floats(limbs: Limbs) -> NDArray[np.float64]:
    return limbs[:, 0] + limbs[:, 1] / 2.0**64


def scaled(limbs: Limbs, factors: NDArray[np.float64]) -> Limbs:
    """Rounded, so a small enough weight becomes 0. No factor is over 1."""
    values = np.minimum(as_floats(limbs) * factors, np.nextafter(2.0**63, 0))
    return fixed_column(np.where(usable_weights(values), values, 0))


def to_limbs(weights: list[int]) -> Limbs:
    return np.array([divmod(w, ONE) for w in weights], np.uint64).reshape(-1, 2)


def from_limbs(limbs: Limbs) -> list[int]:
    return [whole << 64 | fraction for whole, fraction in limbs.tolist()]


def exact_sum(values: NDArray[Any]) -> int:
    """The sum of 64-bit integers that are not negative, where NumPy's own would wrap."""
    if len(values) < 256:
        return sum(values.tolist())
    bits = values.astype(np.uint64, copy=False)
    return (int((bits >> np.uint64(32)).sum()) << 32) + int((bits & np.uint64(2**32 - 1)).sum())


def limb_sum(limbs: Limbs) -> int:
    return (exact_sum(limbs[:, 0]) << 64) + exact_sum(limbs[:, 1])


def require_room(rows: int, weight: int) -> None:
    """Refuse totals that the counters cannot hold exactly."""
    if weight >= CEILING:
        raise InputError(
            f"The weights would sum to {weight / ONE:.3g}, past the ceiling of 2**63. "
            "Scale weights down."
        )
    if rows > MAX_ROWS:
        raise InputError(f"There would be {rows:,} rows, past the ceiling of 2**62.")


def readable(weight: int) -> float:
    """A fixed weight as users see it: an int when it is whole."""
    return weight / ONE if weight % ONE else weight >> 64
