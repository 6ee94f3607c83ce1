"""`--mistakes`: the rows that were wrong, as CSV."""

import csv
import os
import pickle
import re
import tempfile
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from streamprc._input.calendar import zone
from streamprc._input.labels import Label
from streamprc._input.times import to_datetime
from streamprc._logs.rows import Rows, as_mask
from streamprc._pipeline.label_typing import label_types
from streamprc._spec import Spec

# What a spreadsheet would run. A plain number that has a sign is no formula.
_FORMULA = re.compile(r"(?![-+][0-9]*\.?[0-9]+\Z)\s*[-+=@\t\r＝＋－＠]")  # noqa: RUF001
_A_WORD = "?"


class Mistakes:
    """They are gathered aside, since only the whole log shows which labels are one class."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self.start_over()

    def start_over(self) -> None:
        self._file.seek(0)
        self._file.truncate()
        self._batches = 0
        self._texts: set[Label] = set()

    def add(self, rows: Rows) -> None:
        """Of rows whose truth is final."""
        columns = rows.truth, rows.pred
        texts = {text for x in columns for text in pc.unique(x).to_pylist()} - {None}
        if not self._spec.multilabel:
            self._texts |= texts
        # Among words the fewest spellings are one class, so no mistake is lost here.
        types = label_types(self._spec, texts | {_A_WORD})
        truth, predicted = (
            pa.array(
                [x and str(types.of(x)) for x in column.dictionary.to_pylist()], pa.string()
            ).take(column.indices)
            for column in columns
        )
        rows = rows.take(as_mask(pc.not_equal(truth, predicted)) | as_mask(predicted.is_null()))
        if len(rows):
            pickle.dump(list(self._columns(rows)), self._file)
            self._batches += 1

    def _header(self) -> list[str]:
        spec = self._spec
        given = ",".join(spec.id), spec.time, *spec.factors, spec.weight, spec.score
        given += ("probability",) * bool(spec.probs)
        return ["file", "line", *filter(None, given), spec.truth or "", spec.pred or "prediction"]

    def _columns(self, rows: Rows) -> Iterator[list[Any]]:
        spec = self._spec
        yield [rows.origin.name] * len(rows)
        yield rows.lines.tolist()
        if spec.id:
            yield rows.ids.to_pylist()
        if spec.time:
            tz = zone(spec.tz)
            yield [to_datetime(x).astimezone(tz).isoformat() for x in rows.micros.tolist()]
        for keys in filter(lambda x: x is not None, (rows.keys, rows.factors)):
            yield from (column.to_pylist() for column in getattr(keys, "columns", [keys]))
        score = rows.score
        if spec.probs and score is None:  # Among many classes it is that of the predicted one.
            score = rows.probs.max(axis=1, initial=0)
        for numbers in filter(lambda x: x is not None, (rows.weight, score)):
            yield pa.array(numbers, from_pandas=True).to_pylist()
        yield rows.truth.to_pylist()
        yield rows.pred.to_pylist()

    def _rows(self) -> Iterator[list[Any]]:
        types = label_types(self._spec, self._texts)
        self._file.seek(0)
        for _ in range(self._batches):
            for *cells, truth, predicted in zip(*pickle.load(self._file), strict=True):
                if (own := types.of(truth)) != (given := predicted and types.of(predicted)):
                    yield [*cells, own, given]

    def write(self, path: str | os.PathLike[str]) -> None:
        with open(path, "w", encoding="utf-8", errors="replace", newline="") as target:
            # Were a cell bare, a spreadsheet that splits at semicolons could find a formula in it.
            writer = csv.writer(target, quoting=csv.QUOTE_NONNUMERIC)
            writer.writerows(map(_as_text, row) for row in chain([self._header()], self._rows()))

    def close(self) -> None:
        self._file.close()


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
