"""An `Explanation`, from the counts of each key before and after."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from streamprc._scores.deviance import TINY, Flags, Floats, excess, log_odds, rate, shifted
from streamprc._scores.explanations import traffic
from streamprc._scores.explanations.causes import Search
from streamprc._scores.explanations.leaves import expected_rates
from streamprc._scores.explanations.prevalence import Classes, change_by_prevalence
from streamprc._scores.explanations.slices import Slices
from streamprc._scores.explanations.sums import CHANCE, Cause, Leaves, Noise
from streamprc._scores.findings import Explanation, Slice
from streamprc._scores.mistakes import LEAST_BY_WEIGHT, score_of

_MOST_GROUPS = 30
# Single weights are not kept. They are taken to multiply a score's variance by this at least.
_LEAST_WEIGHT_EFFECT = 30


class Side(NamedTuple):
    """The mistakes and rows of each key, and their weights if the rows have any."""

    mistakes: Floats
    rows: Floats
    weights: tuple[Floats, Floats] | None = None

    def weighed(self, which: Flags | slice = slice(None)) -> tuple[float, float]:
        mistakes, rows = self.weights or self[:2]
        return float(mistakes[which].sum()), float(rows[which].sum())


def explain(
    score: str,
    names: Sequence[str],
    keys: Sequence[tuple[Hashable, ...]],
    before: Side,
    after: Side,
    *,
    noise: Noise = Noise(),  # noqa: B008
    label: Hashable = None,
    apart: Side | None = None,
    classes: tuple[Classes, Classes] | None = None,
    weight_effect: float = 0,
) -> Explanation:
    """Each key has a part for each name. With no names, the one key is `()`.

    `label` is the class, for a sentence that should name it. If `before` holds some of the rows of
    `after`, `apart` is its other rows, and the evidence is taken from those. `classes` are
    the rows that give the evidence, before and after, if the score depends on their prevalence.
    `weight_effect` is by how much unequal weights are seen to multiply the score's variance.
    """
    first, second = _score(score, *before.weighed()), _score(score, *after.weighed())
    if math.isnan(first) or math.isnan(second):
        return Explanation(score, first, second, math.nan, math.nan, [], [], False, False, label)
    earlier = apart if apart is not None and apart.weighed()[1] else before
    sign = 1
    if score == "flag_rate" and second < first:  # It is explained in whichever way it moved.
        sign = -1
    then, now = (x.mistakes if sign > 0 else x.rows - x.mistakes for x in (earlier, after))
    slices = Slices(keys, len(names))
    rates, known = expected_rates(slices, then, earlier.rows)
    present, prevalence = rates, None
    if classes and (by_class := change_by_prevalence(score, slices, *classes, noise)) is not None:
        present = np.clip(shifted(rates, by_class), TINY, 1 - TINY)
        prevalence = classes[0].prevalence, classes[1].prevalence
    expected = earlier.rows * rates, after.rows * present, after.rows**2 / known
    leaves = Leaves(then, earlier.rows, now, after.rows, *expected)
    mistakes, total = after.weighed()

    def described(cause: Cause, *, is_shift: bool) -> Slice:
        which = slices.leaves(cause.number)
        old, new = before.weighed(which), after.weighed(which)
        extra = sign * cause.extra / after.rows.sum()
        if after.weights and not is_shift:
            extra *= _by_weight(after, which)
        return Slice(
            {names[part]: value for part, value in slices.fixed(cause.number).items()},
            _score(score, *old) if earlier.rows[which].any() else math.nan,
            _score(score, *new),
            old[1] / before.weighed()[1],
            new[1] / total,
            second - score_of(score, mistakes / total - extra),
        )

    def shows_by_weight(which: Flags | slice) -> bool:
        """More mistakes do no harm in rows that weigh next to nothing."""
        if not (after.weights and earlier.rows[which].any()) or score == "flag_rate":
            return True
        then, now = (rate(*side.weighed(which)) for side in (earlier, after))
        old, new = (rate(x.mistakes[which].sum(), x.rows[which].sum()) for x in (earlier, after))
        return bool(new <= old or now - then > LEAST_BY_WEIGHT * (new - old))

    search = Search(slices, leaves, noise)
    harmful = (x for x in search.worse_slices() if shows_by_weight(slices.leaves(x.number)))
    worse = [described(cause, is_shift=False) for cause in harmful]
    noise = search.noise()
    shifts = []
    if traffic.is_mix_clear(slices, leaves, rates, noise):
        shifts = [
            described(x, is_shift=True) for x in traffic.shifted_slices(slices, leaves, rates)
        ]
    moved = _weighed_mix(before, after, rates if sign > 0 else 1 - rates)
    moved += rate((after.weights or after[:2])[1] @ (present - rates), total)
    mix = score_of(score, rate(*before.weighed()) + moved) - first
    clarity = excess(now.sum(), after.rows.sum(), *_pooled(then, earlier.rows))
    needed = noise.needed(CHANCE) * math.sqrt(noise.variance)
    if not shows_by_weight(slice(None)):
        clarity = 0
    if after.weights and abs(clarity) <= needed:
        # Heavy rows can move the score, and hardly move the number of mistakes.
        rows, usual = after.rows.sum(), rate(*earlier.weighed())
        clarity = excess(mistakes / total * rows, rows, usual, earlier.rows.sum())
        clarity *= sign / math.sqrt(max(weight_effect, _LEAST_WEIGHT_EFFECT))
    is_worse = bool(clarity > needed and (second < first or score == "flag_rate"))
    is_better = bool(-clarity > needed and second > first)
    within = second - first - mix
    found = worse, shifts, is_worse, is_better
    return Explanation(score, first, second, mix, within, *found, label, prevalence)


def noise_of(*sides: tuple[Floats, Floats]) -> Noise:
    """From the total's mistakes and rows in each step, for each side whose steps are known.

    Only neighbours are compared, so that a fall within a side does not pass for noise.
    """
    squares = np.concatenate([np.zeros(0), *(_jumps(*side) for side in sides)])
    if len(squares) < 3:
        return Noise()
    if len(squares) >= 5 and squares.max() > 3 * np.sort(squares)[-2]:
        squares = np.sort(squares)[:-1]  # A lone jump is a fall; a burst also jumps back.
    variance, degrees = float(squares.mean()), 2 * len(squares) / 3
    if variance < 1 + math.sqrt(2 / degrees):
        return Noise(max(variance, 1))
    return Noise(variance, degrees + 2)


def weight_effect(groups: Side) -> float:
    """By how much unequal weights multiply the variance, as far as groups of rows show it."""
    if groups.weights is None or not (share := rate(groups.mistakes.sum(), groups.rows.sum())):
        return 0
    wrong, total = groups.weights
    mistakes, others = (
        float(((weights - rows * rate(weights.sum(), rows.sum())) ** 2).sum())
        for weights, rows in (
            (wrong, groups.mistakes),
            (total - wrong, groups.rows - groups.mistakes),
        )
    )
    squares = rate(mistakes * (1 - share) ** 2 + others * share**2, share * (1 - share))
    return float(groups.rows.sum() * rate(squares, total.sum() ** 2))


def _jumps(mistakes: Floats, rows: Floats) -> Floats:
    mistakes, rows = mistakes[rows > 0], rows[rows > 0]
    if len(rows) > _MOST_GROUPS:  # A burst may span several short steps.
        firsts = np.arange(_MOST_GROUPS) * len(rows) // _MOST_GROUPS
        mistakes, rows = np.add.reduceat(mistakes, firsts), np.add.reduceat(rows, firsts)
    pooled = (mistakes[1:] + mistakes[:-1]) / (rows[1:] + rows[:-1])
    variance = pooled * (1 - pooled) * (1 / rows[1:] + 1 / rows[:-1])
    return np.asarray(np.diff(mistakes / rows) ** 2 / np.maximum(variance, TINY))


def _pooled(mistakes: Floats, rows: Floats) -> tuple[float, float]:
    return float(rate(mistakes.sum(), rows.sum())), float(rows.sum())


def _score(score: str, mistakes: float, rows: float) -> float:
    return score_of(score, mistakes / rows) if rows else math.nan


def _by_weight(side: Side, which: Flags) -> float:
    """How much more a mistake in these leaves weighs than a row does on average."""
    mistake = rate(side.weighed(which)[0], side.mistakes[which].sum())
    return float(mistake / rate(side.weighed()[1], side.rows.sum()))


def _weighed_mix(before: Side, after: Side, rates: Floats) -> float:
    """Mistakes may weigh more or less than other rows, which moves every leaf's rate."""
    if before.weights:
        mistakes, rows = before.weighed()
        size = before.rows.sum()
        by_number = (before.weights[1] @ rates) / rows
        rates = shifted(
            rates, log_odds(mistakes / rows * size, size) - log_odds(by_number * size, size)
        )
    then, now = ((side.weights or side[:2])[1] for side in (before, after))
    return traffic.mix(then, now, rates)
