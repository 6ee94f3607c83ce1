"""The order of a window's rows, from which bursts are measured.

It is kept as entries whose `t` rises with time. Only their spread is read, never their sums, so
they need not be of the same moment as the score, nor even be the same rows.
"""

import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from streamprc._counts.keys import Key
from streamprc._counts.state import Provenance, State
from streamprc._kernel import kernel
from streamprc._kernel.entries import EMPTY, Entries, Ints, concatenate
from streamprc._scores.dispersion import MOST_BLOCKS, Blocks
from streamprc._windows.steps import Steps
from streamprc._windows.subwindow import Subwindow

# A part of a window that is shorter than this is judged by the panes or rows around it.
_FEW_PANES = 10
_FEW_ROWS = 500
# Pooling fewer entries than this would cost more than keeping them.
_MANY_ENTRIES = 2000


def is_short(part: Subwindow) -> bool:
    extent = part.time.extent
    if extent.rows:
        return _are_few_rows(part.length, extent.rows)
    return bool(extent.step) and 0 < part.length < _FEW_PANES and part.length != extent.length


def _are_few_rows(rows: int, of: int) -> bool:
    return 0 < rows < _FEW_ROWS and 4 * rows <= of


def judged_by(part: Subwindow) -> tuple[int, int]:
    """The length and `ago` of the rows or panes whose order speaks for this part."""
    extent, length, ago = part.time.extent, part.length, part.ago
    if is_short(part):
        length *= MOST_BLOCKS
        ago = max(ago - (length - part.length) // 2, 0)
        if extent.length:
            length = min(length, extent.length)
            ago = min(ago, extent.length - length)
    return length, ago


def order_of(part: Subwindow) -> Entries:
    """Empty if the window keeps no order. Hold the lock."""
    if not ((extent := part.time.extent).rows or extent.step):
        return EMPTY
    window, (length, ago) = part.source(), judged_by(part)
    if extent.rows:
        return window.sum_blocks(length, ago, MOST_BLOCKS) or by_position(window.tail(length, ago))
    heads = window.tail(length, ago).heads()
    return Entries(heads.cell, heads.t, heads.n, score=heads.score)


def order_of_step(steps: Steps, first: int, stop: int) -> tuple[Entries, bool]:
    """Of the rows or panes from `first` up to `stop`, and whether it is of those around them."""
    length = stop - first
    if length < (_FEW_PANES if steps.has_panes else _FEW_ROWS):
        reach = length * MOST_BLOCKS // 2
        around = steps.between(first - reach, stop + reach).heads()
        if steps.has_panes or _are_few_rows(length, len(around)):
            return around, True
    return steps.between(first, stop).heads(), False


def by_position(rows: Entries) -> Entries:
    heads = rows.heads()
    blocks = np.arange(len(heads)) * MOST_BLOCKS // max(len(heads), 1)
    return Entries(heads.cell, blocks, score=heads.score)


def compacted(parts: Mapping[Key, Entries], cells: int) -> Mapping[Key, Entries]:
    """Summed by block. Segments are left by pane, so that their total can still be cut by time.

    Rows that spread over many `cells`, as a curve's do, would be no fewer for it.
    """
    if len(parts) != 1:
        return parts
    ((key, entries),) = parts.items()
    if len(entries) < max(_MANY_ENTRIES, 2 * MOST_BLOCKS * cells):
        return parts
    blocks = kernel.Panes(kernel.Timeline(1, 0, time.time))
    blocks.load(replace(entries, t=_block_numbers(entries), w=None))
    return {key: replace(blocks.export(0, MOST_BLOCKS), w=None)}


def carried_blocks(provenance: Provenance, key: Key, *, is_segment: bool) -> Blocks | None:
    """A segment that has no order of its own takes that of the total."""
    if (order := provenance.order) is None:
        return None
    if is_segment and order.settings.segmented:
        entries = order.parts.get(key, EMPTY)
    else:
        entries = concatenate(list(order.parts.values()))
    return blocks_of(order, entries, are_around=provenance.is_around)


def blocks_of(state: State, entries: Entries, *, are_around: bool) -> Blocks | None:
    """`state` says what the cells mean. None if the rows have no order."""
    if entries.t is None or len(entries) < 2:
        return None
    numbers = _block_numbers(entries)
    if not np.count_nonzero(numbers != numbers[0]):
        return None
    columns = state.settings.codec.spelled_out(entries)
    return Blocks(state.labels, columns, entries.counts().astype(np.float64), numbers, are_around)


def _block_numbers(entries: Entries) -> Ints:
    while (numbers := kernel.block_numbers(entries, MOST_BLOCKS)) is None:
        entries = replace(entries, t=np.unique(entries.times(), return_inverse=True)[1])
    return numbers
