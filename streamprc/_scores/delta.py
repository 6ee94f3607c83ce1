"""Intervals for the scores of a whole matrix, by the delta method over its cells."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from streamprc._input.labels import Label
from streamprc._kernel.entries import Ints
from streamprc._scores.dispersion import Floats
from streamprc._scores.formulas import F1, PRECISION, Ratio


class Cells(NamedTuple):
    """The rows of each truth and prediction. Classes are numbered from 1, and 0 abstains."""

    truth: Ints
    predicted: Ints
    rows: Floats
    size: int  # the classes, and one

    @classmethod
    def of(
        cls, labels: Sequence[Label | None], cells: Iterable[tuple[Label, Label | None, int]]
    ) -> "Cells":
        """Sorted, so that the sums do not depend on the order in which the cells were seen."""
        numbers = {label: number for number, label in enumerate(labels)}
        table = sorted((numbers[truth], numbers[predicted], n) for truth, predicted, n in cells)
        truths, predictions, rows = np.array(table, np.int64).T
        return cls(truths, predictions, rows.astype(np.float64), len(labels))

    def margins(self) -> tuple[Floats, Floats, Floats]:
        """Each class's rows: predicted right, as truth, and as prediction."""
        tp, true, claimed = (
            np.asarray(np.bincount(classes, rows, self.size), np.float64)
            for classes, rows in (
                (self.truth, self.rows * (self.truth == self.predicted)),
                (self.truth, self.rows),
                (self.predicted, self.rows),
            )
        )
        return tp, true, claimed


class Linear(NamedTuple):
    """A score, and how much one more row of each cell would move it."""

    value: float
    slopes: Floats
    behind: Floats  # the rows that each class's part rests on; infinite if it has no part
    bias: float = 0.0


Linearise = Callable[[Cells], Linear]


def macro(ratio: Ratio, *, of_truths: bool = False) -> Linearise:
    """The mean of a ratio that has no use for true negatives: over all classes, or `of_truths`."""

    def linearise(cells: Cells) -> Linear:
        tp, true, claimed = cells.margins()
        counted = (true if of_truths else true + claimed) > 0
        counted[0] = False
        outcomes = np.array([tp, claimed - tp, true - tp])
        above, below = np.dot(ratio.above[:3], outcomes), np.dot(ratio.below[:3], outcomes)
        behind = np.dot(np.sign(ratio.below[:3]), outcomes)
        scale = np.divide(counted / counted.sum(), below, np.zeros(cells.size), where=below > 0)
        scores = np.divide(above, below, np.zeros(cells.size), where=below > 0)
        hit, false_alarm, miss = (
            (a - scores * b) * scale for a, b in zip(ratio.above[:3], ratio.below[:3], strict=True)
        )
        truth, predicted = cells.truth, cells.predicted
        slopes = np.where(truth == predicted, hit[truth], miss[truth] + false_alarm[predicted])
        # Each class's score may be a little off, and that does not average out over the classes.
        bias = 0.0
        if ratio is F1:  # It is concave in a share, and so low.
            bias = -float((scores * (1 - scores) * (2 - scores)) @ scale)
        elif ratio is PRECISION:
            # It is high if each class's rows were fixed in number, as in a balanced test set: its
            # hits then vary less than its false alarms. The counts cannot show if they were.
            recalls = np.divide(tp, true, np.zeros(cells.size), where=true > 0)
            spread = scores * (1 - scores) * below / np.maximum(below - 1, 1)
            bias = float((spread * recalls) @ scale)
        return Linear(float(above @ scale), slopes, np.where(counted, behind, np.inf), bias)

    return linearise


def kappa(cells: Cells) -> Linear:
    tp, true, claimed = cells.margins()
    n, chance = true.sum(), true @ claimed
    if true.max() == n:  # With one true class it is 0 or undefined, whatever the model does.
        return _undefined(cells)
    room = n * n - chance
    value = (tp.sum() * n - chance) / room
    of_chance = claimed[cells.truth] + true[cells.predicted]
    of_excess = (cells.truth == cells.predicted) * n + tp.sum() - of_chance
    return Linear(float(value), (of_excess - value * (2 * n - of_chance)) / room, _rest(true))


def mcc(cells: Cells) -> Linear:
    tp, true, claimed = cells.margins()
    n = true.sum()
    truths, claims = true @ (n - true), claimed @ (n - claimed)
    if not truths * claims:
        return _undefined(cells)
    scale = math.sqrt(truths * claims)
    value = (tp.sum() * n - true @ claimed) / scale
    truth, predicted = cells.truth, cells.predicted
    of_excess = (truth == predicted) * n + tp.sum() - claimed[truth] - true[predicted]
    of_scale = (n - true[truth]) / truths + (n - claimed[predicted]) / claims
    behind = np.minimum(_rest(true), _rest(claimed))
    return Linear(float(value), of_excess / scale - value * of_scale, behind)


def _rest(margin: Floats) -> Floats:
    """Agreement rests on the rows outside the commonest class. The second is put down for them."""
    behind = np.full(len(margin), np.inf)
    behind[1 + np.argsort(margin[1:])[-2:][0]] = margin.sum() - margin.max()
    return behind


def _undefined(cells: Cells) -> Linear:
    return Linear(math.nan, np.zeros(len(cells.rows)), np.full(cells.size, np.inf))


def padding(cells: Cells, behind: Floats, z: float) -> Cells:
    """Imagined rows, right and wrong, as in Agresti and Coull's interval. Rare classes get most.

    Without them a class with no mistakes, or no hits, would seem to be known exactly.
    """
    shares = 1 / behind
    classes = np.flatnonzero(shares)
    rows = z * z / 2 * shares[classes] / shares.sum()
    # Mistakes are made with the commonest other class, which they change least.
    true = cells.margins()[1]
    first = true.argmax()
    second = np.where(np.arange(cells.size) == first, 0, true).argmax()  # 0 if there is no other
    others = np.where(classes == first, second, first)
    return Cells(
        np.concatenate([classes, classes, np.where(others, others, classes)]),
        np.concatenate([classes, others, classes]),
        np.concatenate([rows, rows * 0.75, rows * 0.75 * (others != 0)]),
        cells.size,
    )


def joined(first: Cells, second: Cells) -> Cells:
    return Cells(
        np.append(first.truth, second.truth),
        np.append(first.predicted, second.predicted),
        np.append(first.rows, second.rows),
        first.size,
    )


def bounds(linearise: Linearise, cells: Cells, plain: Linear, z: float) -> tuple[float, float]:
    """The plain interval, stretched to hold that of the padded cells if they tell another story."""
    error = math.sqrt(plain.slopes**2 @ cells.rows)
    low, high = plain.value - z * error, plain.value + z * error
    padded = joined(cells, padding(cells, plain.behind, z))
    other = linearise(padded)
    centre, other_error = other.value - other.bias, math.sqrt(other.slopes**2 @ padded.rows)
    top = max(centre, other.value)  # Rows that were drawn at random have no upward bias.
    is_alike = other_error < 1.1 * error and abs(other.value - plain.value) < 0.3 * z * error
    if is_alike and abs(plain.bias) < 0.3 * error:
        return low, high
    return min(low, centre - z * other_error), max(high, top + z * other_error)
