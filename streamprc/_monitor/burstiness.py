"""How much more a stream's mistakes vary than independent ones would, measured a row at a time."""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from typing import Any

_SIZES = (4, 16, 64, 256, 1024)  # of the blocks that are compared, in rows
ROWS_IN_A_BLOCK = _SIZES[0]
# Older blocks fade, so that traffic which turns bursty after a calm year is soon seen to be.
_REMEMBERED = 200
_SLOW_SIZES = (64, 256)  # of the blocks in which a rate that wanders shows first


@dataclass
class _Scale:
    """Successive blocks of one size. Their differences keep a real fall from hiding itself."""

    size: int
    mistakes: int = 0  # in the block that is filling
    previous: int = 0
    blocks: int = 0
    mean: float = 0.0  # mistakes in a block
    square: float = 0.0  # the mean squared difference
    straying: float = 0.0  # the mean squared distance from `mean`, in variances

    def finish_block(self) -> int:
        """Returns its mistakes."""
        mistakes, self.mistakes = self.mistakes, 0
        if self.blocks:
            # A burst rises and falls, but a lasting change only rises, so a rise counts for less.
            square = (mistakes - self.previous) ** 2 * (0.6 if mistakes > self.previous else 1.4)
            self.square += (square - self.square) / min(self.blocks, _REMEMBERED)
            if self.size in _SLOW_SIZES:
                self._measure_straying(mistakes)
        self.blocks += 1
        self.mean += (mistakes - self.mean) / min(self.blocks, _REMEMBERED)
        self.previous = mistakes
        return mistakes

    def _measure_straying(self, mistakes: int) -> None:
        """Neighbours are alike while a rate wanders, so their differences show little of it."""
        variance = self._variance(self.mean + (mistakes - self.mean) / (self.blocks + 1))
        square = (mistakes - self.mean) ** 2 / (1 + 1 / self.blocks) / max(variance, 1e-9)
        if mistakes > self.mean:  # It may be the fall itself, which must not raise its own bar.
            square = min(square, 4)
        self.straying += (square - self.straying) / min(self.blocks, _REMEMBERED)

    def _variance(self, mean: float) -> float:
        return mean * (1 - mean / self.size)

    def clear_factor(self) -> float:
        """0 unless the blocks differ clearly more than chance allows."""
        variance = self._variance(self.mean)
        if (differences := min(self.blocks - 1, 2 * _REMEMBERED)) < 3 or variance < 1e-9:
            return 0
        factor, error = self.square / (2 * variance), 1 / math.sqrt(differences)
        clear = factor if factor > 1 + 3.5 * error else 0
        if self.straying > 1 + 2.9 * error:  # What wanders varies yet more in longer blocks.
            return max(clear, 1 + 1.5 * (self.straying - 1))
        return clear


class Burstiness:
    """`factor` is the number of rows that are worth one independent row, put on the safe side."""

    def __init__(self, rows: int = 0, scales: Iterable[Iterable[Any]] = ()) -> None:
        """The arguments are what `stored` gives."""
        self._rows = rows
        self._scales = [_Scale(*fields) for fields in scales] or list(map(_Scale, _SIZES))
        self._factors = [scale.clear_factor() for scale in self._scales]
        self.factor = self._safe_factor()

    @classmethod
    def after_calm(cls) -> "Burstiness":
        """As if very many rows had shown no bursts."""
        return cls(_SIZES[-1] ** 2)

    def add_block(self, mistakes: int) -> None:
        """Of the next `ROWS_IN_A_BLOCK` rows."""
        self._rows += ROWS_IN_A_BLOCK
        for index, scale in enumerate(self._scales):
            scale.mistakes += mistakes
            if self._rows % scale.size:
                break
            mistakes = scale.finish_block()
            self._factors[index] = scale.clear_factor()
        self.factor = self._safe_factor()

    def _safe_factor(self) -> float:
        """Early rows cannot yet show long bursts, so they count for less."""
        rows = self._rows + ROWS_IN_A_BLOCK
        if clear := max(self._factors):
            return (1 + 1.4 * (clear - 1)) * (1 + 500 / rows)
        return 1 + 200 / rows * min(400 / rows, 1)

    def stored(self) -> list[Any]:
        return [self._rows, [list(astuple(scale)) for scale in self._scales]]
