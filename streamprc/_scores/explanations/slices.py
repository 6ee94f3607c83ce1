"""Every slice of some keys. A leaf is a whole key, and a slice fixes up to three of its parts."""

from collections.abc import Hashable, Sequence
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.deviance import Flags, Floats

_MOST_FIXED = 3
_MOST_GROUPINGS = 200  # Keys of over 10 parts are sliced by fewer at a time.


class Grouping(NamedTuple):
    """The slices that fix the same parts."""

    parts: tuple[int, ...]
    slices: Ints  # the slice of each leaf
    size: int

    def sum(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.slices, values, self.size), np.float64)


class Slices:
    """Each has a number. The plainer ones come first, and 0 fixes nothing."""

    def __init__(self, keys: Sequence[tuple[Hashable, ...]], width: int) -> None:
        self._keys = keys
        self.columns = [column_of(keys, part) for part in range(width)]
        made = {(): Grouping((), np.zeros(len(keys), np.int64), 1)}
        groupings: dict[tuple[int, ...], Grouping] = dict(made.items())
        for fixed in range(1, _MOST_FIXED + 1):
            if fixed > 1 and comb(width, fixed) > _MOST_GROUPINGS:
                break
            for parts in combinations(range(width), fixed):
                groupings[parts] = _joined(groupings[parts[:-1]], self.columns[parts[-1]])
        self.groupings = list(groupings.values())
        sizes = [grouping.size for grouping in self.groupings]
        self._firsts = np.cumsum([0, *sizes])
        self.depths: Ints = np.repeat([len(g.parts) for g in self.groupings], sizes)

    def sum(self, values: Floats) -> Floats:
        """Over the leaves of each slice."""
        return np.concatenate([grouping.sum(values) for grouping in self.groupings])

    def sum_of(self, leaves: Ints, values: Floats) -> Floats:
        """Over only these leaves."""
        chosen = values[leaves]
        return np.concatenate(
            [np.bincount(g.slices[leaves], chosen, g.size) for g in self.groupings]
        )

    def _find(self, number: int) -> tuple[Grouping, int]:
        index = int(self._firsts.searchsorted(number, "right")) - 1
        return self.groupings[index], number - int(self._firsts[index])

    def leaves(self, number: int) -> Flags:
        grouping, own = self._find(number)
        return np.asarray(grouping.slices == own)

    def fixed(self, number: int) -> dict[int, Hashable]:
        """The value of each part that it fixes."""
        key = self._keys[int(self.leaves(number).argmax())]
        return {part: key[part] for part in self._find(number)[0].parts}

    def wider(self, number: int) -> list[int]:
        """The slices that fix only some of what this one does, the plainest first."""
        parts, leaf = set(self._find(number)[0].parts), self.leaves(number).argmax()
        return [
            int(first + grouping.slices[leaf])
            for first, grouping in zip(self._firsts, self.groupings, strict=False)
            if set(grouping.parts) < parts
        ]


def column_of(keys: Sequence[tuple[Hashable, ...]], part: int) -> Grouping:
    codes: dict[Hashable, int] = {}
    slices = [codes.setdefault(key[part], len(codes)) for key in keys]
    return Grouping((part,), np.array(slices, np.int64), len(codes))


def _joined(first: Grouping, second: Grouping) -> Grouping:
    pairs, size = first.slices * second.size + second.slices, first.size * second.size
    if size > len(pairs):
        used, pairs = np.unique(pairs, return_inverse=True)
        size = len(used)
    return Grouping(first.parts + second.parts, pairs, size)
