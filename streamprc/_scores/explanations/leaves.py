"""The rate of mistakes that the earlier rows lead one to expect of each leaf."""

import numpy as np

from streamprc._scores.deviance import Floats, log_odds
from streamprc._scores.explanations.slices import Grouping, Slices

_MOST_BORROWED = 200  # rows
_RIDGE, _RIDGE_OF_PAIRS = 1.0, 4.0
_ROUNDS, _ROUNDS_OF_PAIRS = 8, 2


def expected_rates(slices: Slices, mistakes: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Each leaf's rate, and the rows that it rests on.

    Most leaves have few rows, so each borrows from a logistic model of its parts and their pairs:
    the more, the better that model fits.
    """
    modelled = _modelled(slices, mistakes, rows)
    held = rows > 0
    misfit = ((mistakes - rows * modelled) ** 2 / (modelled * (1 - modelled)))[held] - rows[held]
    spread = float((misfit / rows[held]).sum()) / max(float((rows[held] - 1).sum()), 1)
    borrowed = 1 / min(max(spread, 1 / _MOST_BORROWED), 0.5)
    rates = (mistakes + borrowed * modelled) / (rows + borrowed)
    # The model knows no more of a leaf than of its rarest value. A new value is taken as usual.
    known, is_new = np.full(len(rows), rows.sum()), np.zeros(len(rows), bool)
    for column in slices.columns:
        alike = column.sum(rows)[column.slices]
        known = np.where(alike > 0, np.minimum(known, alike + 2), known)
        is_new |= alike == 0
    return rates, np.where(is_new, known, np.minimum(rows + borrowed, known))


def _modelled(slices: Slices, mistakes: Floats, rows: Floats) -> Floats:
    odds = np.full(len(rows), log_odds(mistakes.sum(), rows.sum()))

    def fit(groupings: list[Grouping], ridge: float, rounds: int) -> list[Floats]:
        """Newton's method, a grouping at a time."""
        effects = [np.zeros(grouping.size) for grouping in groupings]
        for _ in range(rounds):
            for grouping, effect in zip(groupings, effects, strict=True):
                rates = 1 / (1 + np.exp(-odds))
                slope = grouping.sum(mistakes - rows * rates) - ridge * effect
                step = np.clip(slope / (grouping.sum(rows * rates * (1 - rates)) + ridge), -1, 1)
                effect += step
                odds[:] += step[grouping.slices]
        return effects

    for column, effect in zip(slices.columns, fit(slices.columns, _RIDGE, _ROUNDS), strict=True):
        held = column.sum(rows)
        odds += np.where(held > 0, 0, held @ effect / held.sum())[column.slices]
    fit([x for x in slices.groupings if len(x.parts) == 2], _RIDGE_OF_PAIRS, _ROUNDS_OF_PAIRS)
    return np.asarray(1 / (1 + np.exp(-np.clip(odds, -25, 25))))
