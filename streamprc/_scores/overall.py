"""Scores of a whole confusion matrix. An abstention is a prediction that matches no class."""

import math

from streamprc._scores.counts import Sheet
from streamprc._scores.formulas import ratio


def correct(sheet: Sheet) -> int:
    return sum(c.tp for c in sheet.classes.values())


def abstained(sheet: Sheet) -> int:
    return sheet.weight - sum(c.tp + c.fp for c in sheet.classes.values())


def accuracy(sheet: Sheet) -> float:
    return ratio(correct(sheet), sheet.weight)


def balanced_accuracy(sheet: Sheet) -> float:
    recalls = [ratio(c.tp, c.support) for c in sheet.classes.values() if c.support]
    return math.fsum(recalls) / len(recalls) if recalls else math.nan


def _chance(sheet: Sheet) -> int:
    """The agreement expected of independent columns, times the weight squared."""
    return sum(c.support * (c.tp + c.fp) for c in sheet.classes.values())


def mcc(sheet: Sheet) -> float:
    square, classes = sheet.weight**2, sheet.classes.values()
    covariance = correct(sheet) * sheet.weight - _chance(sheet)
    truth_variance = square - sum(c.support**2 for c in classes)
    predicted_variance = square - sum((c.tp + c.fp) ** 2 for c in classes) - abstained(sheet) ** 2
    if not truth_variance * predicted_variance:
        return math.nan
    size = math.sqrt(covariance**2 / (truth_variance * predicted_variance))
    return -size if covariance < 0 else size


def kappa(sheet: Sheet) -> float:
    chance = _chance(sheet)
    return ratio(correct(sheet) * sheet.weight - chance, sheet.weight**2 - chance)
