"""The rows that a monitor held in versions 1 and 2 of its file, where each was a row of SQLite."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from streamprc._logs.layout import Layout
from streamprc._logs.rows import Rows
from streamprc._monitor.join.database import Database
from streamprc._monitor.join.packing import Packed, unpack, unpack_weight
from streamprc._pipeline.joins.tables import Column

_ROWS_AT_A_TIME = 50_000
_PREDICTIONS = "SELECT id, t, y_pred, w, key, extra FROM held WHERE w IS NOT NULL ORDER BY t"
_LABELS = "SELECT DISTINCT id, label_t, y_true FROM held WHERE y_true IS NOT NULL ORDER BY label_t"


def old_predictions(database: Database, layout: Layout) -> Iterator[Rows]:
    for ids, times, predicted, weights, keys, scores in _columns(database, _PREDICTIONS):
        rivals = None
        if layout.against:
            predicted, rivals = zip(*predicted, strict=True)
        yield Rows(
            np.zeros(len(ids), np.int64),
            pred=_texts(predicted),
            score=np.array(scores, np.float64) if layout.score else None,
            weight=np.array([unpack_weight(w) for w in weights], float) if layout.weight else None,
            time=np.array(times, np.int64).view("M8[us]"),
            keys=_keys(keys, len(layout.by)),
            ids=_texts(ids),
            against=rivals and _texts(rivals),
        )


def old_labels(database: Database) -> Iterator[Rows]:
    for ids, times, truths in _columns(database, _LABELS):
        time = np.array(times, np.int64).view("M8[us]")
        yield Rows(np.zeros(len(ids), np.int64), _texts(truths), time=time, ids=_texts(ids))


def _columns(database: Database, query: str) -> Iterator[list[Sequence[Any]]]:
    cursor = database.query(query)
    while rows := cursor.fetchmany(_ROWS_AT_A_TIME):
        columns: Iterator[Sequence[Packed]] = zip(*rows, strict=True)
        yield [list(map(unpack, column)) for column in columns]


def _texts(values: Sequence[object]) -> Column:
    """A set of labels was held as a tuple."""
    return pa.array([json.dumps(sorted(x)) if type(x) is tuple else x for x in values], pa.string())


def _keys(keys: Sequence[object], parts: int) -> Column:
    if parts <= 1:
        return _texts(keys) if parts else None
    columns = [_texts(column) for column in zip(*keys, strict=True)]
    return pa.table(columns, names=list(map(str, range(parts))))
