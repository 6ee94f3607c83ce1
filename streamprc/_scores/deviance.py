"""How far apart two rates of mistakes are, in standard errors. All of it works on arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Numbers = Any  # floats, or arrays of them that broadcast

TINY = 1e-12


def rate(mistakes: Numbers, rows: Numbers) -> Numbers:
    """0 where there are no rows."""
    return mistakes / np.maximum(rows, TINY)


def log_odds(mistakes: Numbers, rows: Numbers) -> Numbers:
    """Half a row on each side keeps it finite."""
    return np.log((mistakes + 0.5) / (rows - mistakes + 0.5))


def shifted(share: Numbers, change: Numbers) -> Numbers:
    """The rate whose log-odds are greater by `change`."""
    raised = share * np.exp(change)
    return raised / (raised + 1 - share)


def divergence(share: Numbers, expected: Numbers) -> Numbers:
    """The log-likelihood, for each row, that a rate gains over the expected one."""
    share, expected = np.clip(share, TINY, 1 - TINY), np.clip(expected, TINY, 1 - TINY)
    return share * np.log(share / expected) + (1 - share) * np.log((1 - share) / (1 - expected))


def excess(mistakes: Numbers, rows: Numbers, usual: Numbers, usual_rows: Numbers) -> Numbers:
    """How clearly these rows have more mistakes than `usual_rows` whose rate was `usual`.

    It is the signed root of the two-sample G, or Pearson's residual where that is less. Each
    overstates one tail of a rare outcome, and the lesser overstates neither.
    """
    share, both = rate(mistakes, rows), rows + usual_rows
    pooled = rate(mistakes + usual * usual_rows, both)
    g = 2 * (rows * divergence(share, pooled) + usual_rows * divergence(usual, pooled))
    spread = np.maximum(pooled * (1 - pooled), TINY)
    pearson = (share - usual) * np.sqrt(rate(rows * usual_rows, both) / spread)
    return np.minimum(np.copysign(np.sqrt(np.abs(g)), pearson), pearson)


def student(normal: Numbers, degrees: Numbers) -> Numbers:
    """The quantile of Student's t that matches a normal one, by Wallace's approximation."""
    stretched = normal * (8 * degrees + 3) / (8 * degrees + 1)
    return np.sqrt(degrees * np.expm1(np.minimum(stretched**2 / degrees, 200)))
