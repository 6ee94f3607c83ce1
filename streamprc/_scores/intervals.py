"""Confidence intervals of unweighted rows.

Each takes `z`, its reach in standard errors of independent rows. Bursts only make that greater.
"""

import math
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from streamprc._errors import InputError, quote
from streamprc._input.labels import Label
from streamprc._input.weights import ONE
from streamprc._scores import delta, overall
from streamprc._scores.counts import Margins, Pairs, pool
from streamprc._scores.dispersion import Blocks, Dispersion
from streamprc._scores.distributions import normal_quantile
from streamprc._scores.formulas import F1, JACCARD, PRECISION, Ratio

Interval = tuple[float, float]
UNDEFINED = math.nan, math.nan
FEWEST_ROWS = 5


class NoIntervalError(InputError):
    """The arguments are sound, but no interval could hold its level on these rows."""


class Evidence(NamedTuple):
    """What an interval rests on. `positive` is called only by a binary one."""

    margins: Margins
    pairs: Callable[[], Pairs]
    positive: Callable[[], Label]
    of_share: Callable[[float, float, float], Interval]  # `wilson` or `cautious`


class Method(NamedTuple):
    bounds: Callable[[Evidence, float], Interval]
    dispersion: Callable[[Blocks, Callable[[], Label]], Dispersion]  # given `positive`
    # Wilson's bounds, straight from a class's tp, fp, fn and tn as numbers of rows.
    of_rows: Callable[[Any, float], Interval] | None = None
    share: Ratio | None = None  # that of the positive class, if `dispersion` is of one


def tail_of(level: float) -> float:
    """The chance that an interval leaves on each side."""
    if not isinstance(level, Real) or not (0 < level < 1 and float(level) < 1):
        raise InputError(f"level is {quote(level)}. Pass a number between 0 and 1, such as 0.95.")
    return (1 - float(level)) / 2


def z_score(level: float) -> float:
    return normal_quantile(tail_of(level))


def require_unweighted(cells: Iterable[tuple[int, int]]) -> None:
    """Given the rows and the fixed weight of each cell."""
    if any(weight != n * ONE for n, weight in cells):
        raise weights_refusal("An interval")


def weights_refusal(what: str) -> InputError:
    return NoIntervalError(
        f"{what} needs unweighted rows: a weight does not say how many independent "
        "observations it stands for. Count the rows without w."
    )


def wilson(share: float, n: float, z: float) -> Interval:
    centre = share + z * z / (2 * n)
    radius = z * math.sqrt(share * (1 - share) / n + (z / (2 * n)) ** 2)
    scale = 1 + z * z / n
    low, high = (centre - radius) / scale, (centre + radius) / scale
    return 0.0 if share == 0 else low, 1.0 if share == 1 else high


def wilson_low(shares: Any, n: Any, z: float) -> Any:
    """The lower ends for arrays."""
    with np.errstate(all="ignore"):
        radius = z * np.sqrt(shares * (1 - shares) / n + (z / (2 * n)) ** 2)
        return np.maximum((shares + z * z / (2 * n) - radius) / (1 + z * z / n), 0)


def cautious(share: float, n: float, z: float) -> Interval:
    """Wilson's interval, stretched to hold the likelihood ratio's.

    At a level such as 0.99999 Wilson's alone takes two misses of two for proof of a bad model.
    """
    low, high = wilson(share, n, z)
    limit = z * z / (2 * n)
    return 1 - _likely_top(1 - share, 1 - low, limit), _likely_top(share, high, limit)


def _likely_top(share: float, least: float, limit: float) -> float:
    """The chance, from `least` up, at which its divergence from `share` reaches `limit`.

    The divergence is convex in -log(1 - chance), so Newton's method is safe there.
    """
    if not share < least < 1:
        return least
    entropy = -(1 - share) * math.log1p(-share) - (share * math.log(share) if share else 0)
    surprise = -math.log1p(-least)
    for _ in range(5):
        chance = -math.expm1(-surprise)
        excess = (1 - share) * surprise - share * math.log(chance) - entropy - limit
        if abs(excess) < 1e-6 * limit or chance <= share:
            break
        surprise -= excess / (1 - share / chance)
    return max(least, -math.expm1(-surprise))


def _of_parts(rows: Evidence, above: int, below: int, z: float) -> Interval:
    return rows.of_share(above / below, below / ONE, z) if below else UNDEFINED


def binary(share: Ratio) -> Method:
    def of_rows(counts: Any, z: float) -> Interval:
        above, below = share.parts(counts)
        return wilson(above / below, below, z) if below else UNDEFINED

    return Method(
        lambda rows, z: _of_parts(rows, *share.parts(rows.margins.of(rows.positive())), z),
        lambda blocks, positive: blocks.of_class(share, positive()),
        of_rows,
        share,
    )


def micro(share: Ratio) -> Method:
    def bounds(rows: Evidence, z: float) -> Interval:
        return _of_parts(rows, *share.parts(pool(rows.margins.classes.values())), z)

    return Method(bounds, _of_answers if share is PRECISION else _of_rows)


def _of_rows(blocks: Blocks, _: object) -> Dispersion:
    truth, predicted = blocks.classes[1]
    return blocks.of_share(truth == predicted)


def _of_answers(blocks: Blocks, _: object) -> Dispersion:
    truth, predicted = blocks.classes[1]
    return blocks.of_share(truth == predicted, predicted != 0)


def _accuracy(rows: Evidence, z: float) -> Interval:
    return _of_parts(rows, overall.correct(rows.margins), rows.margins.weight, z)


def _binary_f1(rows: Evidence, z: float) -> Interval:
    """F1 is no share of independent rows, but Jaccard is, and F1 = 2J / (1 + J)."""
    low, high = _JACCARD.bounds(rows, z)
    return 2 * low / (1 + low), 2 * high / (1 + high)


def _f1_of_rows(counts: Any, z: float) -> Interval:
    tp, fp, fn, _ = counts
    if not (rows := tp + fp + fn):
        return UNDEFINED
    low, high = wilson(tp / rows, rows, z)
    return 2 * low / (1 + low), 2 * high / (1 + high)


def _micro_f1(rows: Evidence, z: float) -> Interval:
    """Without abstentions all three micro scores are the accuracy, and this is its interval."""
    margins = rows.margins
    if not margins.weight:
        return UNDEFINED
    pooled = pool(margins.classes.values())
    value, skipped = F1(pooled), overall.abstained(margins)
    spread = 4 * pooled.tp * (1 - value) ** 2 + (4 * pooled.fp + skipped) * value**2
    variance = spread * ONE / (2 * margins.weight - skipped) ** 2
    return rows.of_share(value, value * (1 - value) / variance if variance else margins.n, z)


_JACCARD = binary(JACCARD)
ACCURACY = Method(_accuracy, _of_rows)
BINARY_F1 = Method(_binary_f1, _JACCARD.dispersion, _f1_of_rows, JACCARD)
MICRO_F1 = Method(_micro_f1, _of_rows)


def of_matrix(linearise: delta.Linearise, lowest: float = 0) -> Method:
    """The delta method, which for macro F1 is that of Takahashi and others (2022)."""

    def bounds(rows: Evidence, z: float) -> Interval:
        if not rows.margins.n:
            return UNDEFINED
        labels = [None, *rows.margins.classes]
        cells = delta.Cells.of(labels, [(*pair, n) for pair, (n, _) in rows.pairs().items()])
        if math.isnan((plain := linearise(cells)).value):
            return UNDEFINED
        require_enough(plain.behind, labels)
        low, high = delta.bounds(linearise, cells, plain, z)
        return max(low, float(lowest)), min(high, 1.0)

    def dispersion(blocks: Blocks, _: object) -> Dispersion:
        numbers, (truth, predicted) = blocks.classes
        return blocks.of_terms(
            linearise(delta.Cells(truth, predicted, blocks.rows, len(numbers))).slopes
        )

    return Method(bounds, dispersion)


def require_enough(behind: Any, labels: list[Label | None]) -> None:
    """Where a class has so few rows, others have none yet, and the average lacks their scores."""
    if (rows := behind.min()) < FEWEST_ROWS:
        raise NoIntervalError(
            f"The class {quote(labels[behind.argmin()])} has only {rows:.0f} of the "
            f"{FEWEST_ROWS} rows that this score needs for an interval that holds its level. "
            "Count more rows, pool the rare classes, or ask for accuracy."
        )
