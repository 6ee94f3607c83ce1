"""Scores as int64 *keys*, which sort as the scores do.

A positive score's key is its bits. Any other's is the complement of the bits of its size, so both
zeros have the key -1, and 0 is free to stand for no score.
"""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamprc._kernel.entries import FOREVER, Ints

MAX_EXACT = 100_000  # distinct scores that a window is sure to keep apart
FIRST_ROOM = 130_000  # the cells that it takes before it counts those scores
LEVEL_BITS = 6  # in the shape of a bin, under its digits
HIGHEST = 0x7FF << 52  # the key of infinity
LOWEST = ~HIGHEST


def key_of(score: float) -> int:
    bits: int = struct.unpack("q", struct.pack("d", abs(score)))[0]
    return bits if score > 0 else ~bits


def score_of(key: int) -> float:
    size: float = struct.unpack("d", struct.pack("q", max(key, ~key)))[0]
    return -size if key < -1 else size


def keys_of(scores: NDArray[np.float64]) -> Ints:
    bits = scores.view(np.int64)
    return bits if scores.min(initial=1) > 0 else np.where(scores > 0, bits, ~(bits & FOREVER))


def scores_of(keys: Ints) -> NDArray[np.float64]:
    if keys.min(initial=1) > 0:
        return keys.view(np.float64)
    sizes = np.where(keys < 0, ~keys, keys).view(np.float64)
    return np.where(keys < -1, -sizes, sizes)


def bit_lengths(values: Ints) -> Ints:
    """Of values that are not negative."""
    sparse: Any = values & ~(values >> 1)  # It cannot round up to the next power of 2.
    lengths: Ints = np.frexp(sparse.astype(np.float64))[1].astype(np.int64)
    return lengths
