"""Confidence intervals. They assume independent, unweighted rows."""

import math
from collections.abc import Mapping
from numbers import Real

from streamprc._errors import InputError, quote
from streamprc._input.labels import Label
from streamprc._input.weights import ONE
from streamprc._scores import overall
from streamprc._scores.counts import Sheet, Sums, pool
from streamprc._scores.formulas import SHARES, f1

Interval = tuple[float, float]
UNDEFINED = math.nan, math.nan
_AVERAGES = dict.fromkeys(SHARES, ("binary",)) | {
    "precision": ("binary", "micro"),
    "recall": ("binary", "micro"),
    "f1": ("binary", "micro", "macro"),
}


def require_method(score: str, average: object) -> None:
    if score == "accuracy":
        return
    if not isinstance(score, str) or score not in _AVERAGES:
        raise InputError(
            f"There is no interval for {quote(score)}. Pass one of: accuracy, "
            f"{', '.join(_AVERAGES)}."
        )
    if average not in _AVERAGES[score]:
        raise InputError(
            f"There is no interval for {score} with average={quote(average)}. "
            f"Pass {' or '.join(map(repr, _AVERAGES[score]))}."
        )


def z_score(level: float) -> float:
    from statistics import NormalDist  # slow to import, and seldom needed

    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level is {quote(level)}. Pass a number between 0 and 1, such as 0.95.")
    return -NormalDist().inv_cdf((1 - float(level)) / 2)


def wilson(share: float, n: float, z: float) -> Interval:
    centre = share + z * z / (2 * n)
    radius = z * math.sqrt(share * (1 - share) / n + (z / (2 * n)) ** 2)
    scale = 1 + z * z / n
    low, high = (centre - radius) / scale, (centre + radius) / scale
    return 0.0 if share == 0 else low, 1.0 if share == 1 else high


def of_share(above: int, below: int, z: float) -> Interval:
    return wilson(above / below, below / ONE, z) if below else UNDEFINED


def of_class(score: str, sums: Sums, z: float) -> Interval:
    if score != "f1":
        return of_share(*SHARES[score](sums), z)
    # F1 is no share of independent rows, but Jaccard is, and F1 = 2J / (1 + J).
    low, high = of_share(*SHARES["jaccard"](sums), z)
    return 2 * low / (1 + low), 2 * high / (1 + high)


def of_micro(score: str, sheet: Sheet, z: float) -> Interval:
    """Without abstentions all three micro scores are the accuracy, and this is its interval."""
    pooled = pool(sheet.classes.values())
    if score != "f1" or not sheet.weight:
        return of_share(*SHARES["recall" if score == "f1" else score](pooled), z)
    value, skipped = f1(pooled), overall.abstained(sheet)
    spread = 4 * pooled.tp * (1 - value) ** 2 + (4 * pooled.fp + skipped) * value**2
    variance = spread * ONE / (2 * sheet.weight - skipped) ** 2
    return wilson(value, value * (1 - value) / variance if variance else sheet.n, z)


def of_macro_f1(
    sheet: Sheet, cells: Mapping[tuple[Label, Label | None], int], z: float
) -> Interval:
    """The delta method, as in Takahashi and others (2022). `cells` holds numbers of rows."""
    if not sheet.classes:
        return UNDEFINED
    sizes = {label: (2 * c.tp + c.fp + c.fn) / ONE for label, c in sheet.classes.items()}
    scores = {label: f1(c) for label, c in sheet.classes.items()}

    def slope(truth: Label, predicted: Label | None) -> float:
        lost = scores[predicted] / sizes[predicted] if predicted is not None else 0
        return (2 * (truth == predicted) - scores[truth]) / sizes[truth] - lost

    value = math.fsum(scores.values()) / len(scores)
    if value in (0, 1):  # The method finds no variance there, however few the rows.
        return wilson(value, sheet.n, z)
    radius = z * math.sqrt(math.fsum(n * slope(*pair) ** 2 for pair, n in cells.items()))
    return max(value - radius / len(scores), 0.0), min(value + radius / len(scores), 1.0)
