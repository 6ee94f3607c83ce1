"""`--mistakes`: the rows that were wrong, as CSV."""

import csv
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from streamprc._input.calendar import zone
from streamprc._input.times import to_datetime
from streamprc._logs.rows import Rows, as_mask
from streamprc._logs.values.labels import integer, rest_of
from streamprc._spec import Spec

# What a spreadsheet would run. A plain number that has a sign is no formula.
_FORMULA = re.compile(r"(?![-+][0-9]*\.?[0-9]+\Z)\s*[-+=@\t\r＝＋－＠]")  # noqa: RUF001


class Mistakes:
    """They are gathered aside, and the file is written only once the whole log has been read."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._file = tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", newline="")  # noqa: SIM115
        # Were a cell bare, a spreadsheet that splits at semicolons could find a formula inside it.
        self._writer = csv.writer(self._file, quoting=csv.QUOTE_NONNUMERIC)
        self.start_over()

    def start_over(self) -> None:
        self._file.seek(0)
        self._file.truncate()
        spec = self._spec
        given = ",".join(spec.id), spec.time, *spec.factors, spec.weight, spec.score
        given += ("probability",) * bool(spec.probs)
        named = [*filter(None, given), spec.truth, spec.pred or "prediction"]
        self._writer.writerow(map(_as_text, ["file", "line", *named]))

    def add(self, rows: Rows) -> None:
        """Of rows whose truth is final."""
        if len(rows := rows.take(self._are_wrong(rows))):
            cells = zip(*self._columns(rows), strict=True)
            self._writer.writerows(map(_as_text, row) for row in cells)

    def _are_wrong(self, rows: Rows) -> Any:
        has_two = rows.score is not None
        truth, predicted = (self._classes(x, has_two=has_two) for x in (rows.truth, rows.pred))
        return as_mask(pc.not_equal(truth, predicted)) | as_mask(predicted.is_null())

    def _classes(self, labels: pa.DictionaryArray, *, has_two: bool) -> pa.Array:
        """As they are scored: 1, 1.0 and true are one class, and scores tell only two."""

        def plain(text: str) -> str:
            return text if (number := integer(text)) is None else str(number)

        classes = [text and plain(text) for text in labels.dictionary.to_pylist()]
        if has_two:
            positive = plain(self._spec.pos_label or "1")
            classes = [x if x in (None, positive) else rest_of(positive) for x in classes]
        return pa.array(classes, pa.string()).take(labels.indices)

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
        yield ["0" if x == rest_of("1") else x for x in rows.pred.to_pylist()]

    def write(self, path: str | os.PathLike[str]) -> None:
        self._file.seek(0)
        with open(path, "w", encoding="utf-8", newline="") as target:
            shutil.copyfileobj(self._file, target)

    def close(self) -> None:
        self._file.close()


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
