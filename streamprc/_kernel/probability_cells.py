"""The cells of a `Probabilities` row. This is their definition; a kernel may only be quicker.

The head is a `Confusion`'s: the truth and the likeliest class. Each detail is
`first << 32 | kind << 29 | value << 1 | 1`:

    kind        first                           value
    FORM        0                               the row's width << 3, and flags
    RANK        the classes above the truth     those tied with it, itself too; 0 for all the rest
    LOG_LOSS    0                               a digit's position << 7 | the digit
    BRIER       0                               the same
    CONFIDENCE  the likeliest class, of two     its probability's bin << 1 | whether it was right
    SCORE       a class                         its bin's shape << 1 | whether it is the truth

A loss is a whole number of small units, and each of its digits is counted. So its sum is exact
under any weights, in few cells. A SCORE has the score's key beside it; a score of 0 has no cell.
"""

import math
from collections.abc import Sequence
from typing import Any

FORM, RANK, LOG_LOSS, BRIER, CONFIDENCE, SCORE = range(6)

# The flags of a form
NOT_PROBABILITIES = 1  # Such a row has no losses and no confidence.
PARTIAL = 2  # It is a dict, which may leave classes out.
UNNAMED_NEGATIVE = 4  # It is the positive class's probability, and the other class has no name.
FLAG_BITS = 3

DIGIT_BITS = 7
DIGITS = {LOG_LOSS: 6, BRIER: 5}
UNITS = {LOG_LOSS: 1e11, BRIER: 1e10}  # in 1

# An even bin is one multiple of 1/6000, and an odd one is all that lies between two.
CONFIDENCE_STEPS = 6000
SUM_TOLERANCE = 0.02
ROUNDING = 1e-6


def detail(kind: int, first: Any, value: Any) -> Any:
    return first << 32 | kind << 29 | value << 1 | 1


def undetail(cell: Any) -> tuple[Any, Any, Any]:
    """The kind, the first number and the value."""
    return cell >> 29 & 7, cell >> 32, cell >> 1 & (1 << 28) - 1


def row_cells(
    scores: Sequence[float], ids: Sequence[int], truth: int, column: int, flags: int, epsilon: float
) -> list[int]:
    """All but the SCOREs, with the head last. `column` is the truth's, or -1 if it has none."""
    own, top = scores[column] if column >= 0 else 0.0, max(scores, default=0.0)
    lowest, total, squares = min(scores, default=0.0), 0.0, 0.0
    for at, score in enumerate(scores):
        total += score
        squares += (score - (at == column)) * (score - (at == column))
    is_right = column >= 0 and scores.index(top) == column
    predicted = truth if is_right else ids[scores.index(top)] if scores else 0
    is_sum = not scores or abs(total - 1) <= SUM_TOLERANCE + ROUNDING
    if not (is_sum and lowest >= -ROUNDING and top <= 1 + ROUNDING):
        flags |= NOT_PROBABILITIES

    width, tied = len(scores) + (column < 0), scores.count(own) + (column < 0)
    if flags & PARTIAL and own == 0 and lowest >= 0:
        tied = 0
    above = sum(score > own for score in scores)
    cells = [detail(FORM, 0, width << FLAG_BITS | flags), detail(RANK, above, tied)]
    if not flags & NOT_PROBABILITIES:
        cells += _digits(LOG_LOSS, -math.log(min(max(own, epsilon), 1 - epsilon)))
        cells += _digits(BRIER, squares + (column < 0))
        value = _confidence_bin(min(top, 1.0)) << 1 | is_right
        cells.append(detail(CONFIDENCE, predicted if len(scores) <= 2 else 0, value))
    return [*cells, truth << 32 | predicted << 1]


def _digits(kind: int, loss: float) -> list[int]:
    units = round(loss * UNITS[kind])
    digits = (units >> DIGIT_BITS * at & (1 << DIGIT_BITS) - 1 for at in range(DIGITS[kind]))
    return [detail(kind, 0, at << DIGIT_BITS | digit) for at, digit in enumerate(digits) if digit]


def _confidence_bin(probability: float) -> int:
    steps = probability * CONFIDENCE_STEPS
    return 2 * round(steps) if abs(steps - round(steps)) < 1e-3 else 2 * int(steps) + 1
