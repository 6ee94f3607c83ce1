"""Finding stored rows by their ids, with little memory however many there are.

An entry is 64 bits: the first 40 of an id's hash, and the last 24 of its row's number. The
entries of consecutive rows make a sorted run, which is cut into pages by the first bits of the
hash. Small runs are merged, so that a search has few to ask.
"""

from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from streamprc._pipeline.joins.blocks import Blocks
from streamprc._pipeline.joins.ids import Hashes
from streamprc._pipeline.joins.rules import ranges
from streamprc._pipeline.joins.tables import Integers

N = TypeVar("N", np.int64, np.uint64)

LONGEST_RUN = 1 << 21
_PAGE_ROWS = 1800
_NUMBER_BITS = np.uint64((1 << 24) - 1)


class Run(NamedTuple):
    first: int  # the number of its first row, and of its first page
    rows: int

    @property
    def page_bits(self) -> int:
        return (self.rows // _PAGE_ROWS).bit_length()

    def page_of(self, entries: Hashes) -> Integers:
        return (entries >> np.uint64(32) >> np.uint64(32 - self.page_bits)).astype(np.int64)


class Index:
    """Its pages are the blocks from `base` on."""

    def __init__(self, blocks: Blocks, base: int, runs: list[Run]) -> None:
        self._blocks, self._base, self.runs = blocks, base, runs
        self._newest: dict[Run, Hashes] = {}  # These are asked most, so they stay in memory too.

    def add(self, hashes: Hashes, first: int) -> None:
        """The rows that are numbered from `first`, which follows the last that was added."""
        numbers = np.arange(first, first + len(hashes), dtype=np.uint64)
        entries = [hashes & ~_NUMBER_BITS | numbers & _NUMBER_BITS]
        run = Run(first, len(hashes))
        while self.runs and self.runs[-1].rows <= min(2 * run.rows, LONGEST_RUN - run.rows):
            last = self.runs.pop()
            entries.append(self._read(last, np.arange(1 << last.page_bits)))
            self._remove(last)
            run = Run(last.first, last.rows + run.rows)
        merged = np.sort(np.concatenate(entries)).astype("<u8", copy=False)
        starts = np.searchsorted(run.page_of(merged), np.arange(1 << run.page_bits))
        for page, (start, end) in enumerate(pairwise([*starts.tolist(), run.rows])):
            self._blocks.write(self._base + run.first + page, merged[start:end].tobytes())
        self.runs.append(run)
        self._newest[run] = merged
        while sum(kept.rows for kept in self._newest) > LONGEST_RUN:
            del self._newest[min(self._newest)]

    def find(self, hashes: Hashes) -> Integers:
        """The numbers of the rows that may have these hashes, in order."""
        wanted, found = distinct(np.sort(hashes & ~_NUMBER_BITS)), [np.zeros(0, np.int64)]
        for run in self.runs:
            entries = self._read(run, distinct(run.page_of(wanted)))
            if not len(entries):
                continue
            starts = np.searchsorted(entries, wanted)
            is_there = entries.take(starts, mode="clip") ^ wanted <= _NUMBER_BITS
            starts = starts[is_there]
            ends = np.searchsorted(entries, wanted[is_there] | _NUMBER_BITS, "right")
            offsets = (entries[ranges(starts, ends - starts)] - np.uint64(run.first)) & _NUMBER_BITS
            found.append(run.first + offsets.astype(np.int64))
        return np.sort(np.concatenate(found))

    def drop(self, run: Run) -> None:
        self.runs.remove(run)
        self._remove(run)

    def _read(self, run: Run, pages: Integers) -> Hashes:
        """At least these pages."""
        if run in self._newest:
            return self._newest[run]
        data = self._blocks.read((self._base + run.first + pages).tolist())
        return np.frombuffer(b"".join(data), "<u8")

    def _remove(self, run: Run) -> None:
        self._newest.pop(run, None)
        for page in range(1 << run.page_bits):
            self._blocks.write(self._base + run.first + page, None)


def distinct(ordered: NDArray[N]) -> NDArray[N]:
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_new]
