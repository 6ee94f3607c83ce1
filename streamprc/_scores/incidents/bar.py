"""What evidence must pass, so that many series share one budget of false alarms."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.deviance import Floats

_CHANCE = 8e-5  # for each step and length of run: once for the totals, and once for the segments


class Bar(NamedTuple):
    """Each has a value for each step."""

    quantiles: Floats  # of the normal distribution
    trust: Floats  # the degrees of freedom that a short history is granted
    rivals: Floats  # how many series may be wandering, for each whole budget

    @classmethod
    def of(cls, tests: Ints | int, budget: float, rivals: Floats) -> "Bar":
        counts, which = np.unique(np.maximum(tests, 1), return_inverse=True)
        quantiles = [-NormalDist().inv_cdf(_CHANCE * budget / count) for count in counts.tolist()]
        return cls(np.array(quantiles)[which], 3 / np.sqrt(counts)[which], rivals)

    def at(self, steps: Ints) -> "Bar":
        return Bar(*(values[steps] for values in self))
