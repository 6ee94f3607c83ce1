"""Checked fields as a batch."""

from collections.abc import Sequence

import numpy as np

from streamprc._logs.layout import Layout
from streamprc._logs.rows import BadLine, Fields, Rows
from streamprc._sources.source import Batch


def batch_of(
    address: str, layout: Layout, fields: Fields, rows: Rows, bad: Sequence[BadLine]
) -> Batch:
    """`rows` and `bad` are what `Values.read` made of the fields."""
    keyless = []
    if (
        absent := fields.absent.get(layout.pred or layout.score or layout.nested_probs or "")
    ) is not None:
        keyless = np.intersect1d(rows.lines, fields.lines[absent]).tolist()
    return Batch(address, rows, bad, len(fields.others), keyless, fields.present)
