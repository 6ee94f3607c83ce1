"""The rate of mistakes that the earlier rows lead one to expect of each leaf."""

from collections.abc import Sequence

import numpy as np

from streamprc._scores.deviance import Floats, log_odds
from streamprc._scores.explanations.slices import Grouping

_BORROWED_ROWS = 200
_RIDGE = 1.0
_ROUNDS = 12


def expected_rates(
    columns: Sequence[Grouping], mistakes: Floats, rows: Floats
) -> tuple[Floats, Floats]:
    """Each leaf's rate, and the rows that it rests on.

    Most leaves have few rows, so each borrows from a logistic model of its parts' main effects.
    """
    modelled = _main_effects(columns, mistakes, rows)
    rates = (mistakes + _BORROWED_ROWS * modelled) / (rows + _BORROWED_ROWS)
    # The model knows no more of a leaf than of its rarest value. A new value is taken as usual.
    known = np.full(len(rows), rows.sum())
    for column in columns:
        held = column.sum(rows)[column.slices]
        known = np.where(held > 0, np.minimum(known, held + 2), known)
    return rates, np.where(rows > 0, np.minimum(rows + _BORROWED_ROWS, known), known)


def _main_effects(columns: Sequence[Grouping], mistakes: Floats, rows: Floats) -> Floats:
    """Newton's method, a part at a time."""
    odds = np.full(len(rows), log_odds(mistakes.sum(), rows.sum()))
    effects = [np.zeros(column.size) for column in columns]
    for _ in range(_ROUNDS):
        for column, effect in zip(columns, effects, strict=True):
            rates = 1 / (1 + np.exp(-odds))
            slope = column.sum(mistakes - rows * rates) - _RIDGE * effect
            step = np.clip(slope / (column.sum(rows * rates * (1 - rates)) + _RIDGE), -1, 1)
            effect += step
            odds += step[column.slices]
    for column, effect in zip(columns, effects, strict=True):
        held = column.sum(rows)
        odds += np.where(held > 0, 0, held @ effect / held.sum())[column.slices]
    return np.asarray(1 / (1 + np.exp(-odds)))
