"""The columns of --probs as a matrix, and the predictions that follow from it."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprc._logs.layout import Layout
from streamprc._logs.rows import Columns, Fields, Floats, Refusal, refuse
from streamprc._logs.values.classes import Classes
from streamprc._logs.values.distinct import Distinct
from streamprc._logs.values.labels import GAPS
from streamprc._logs.values.matrices import MatrixReader, empty_rows
from streamprc._logs.values.memory import Memory
from streamprc._logs.values.numbers import Numbers, numbers_and_texts
from streamprc._logs.values.one_hot import truths_in_column, truths_in_flags
from streamprc._logs.values.vectors import VECTOR_START


def thresholded(scores: Floats, threshold: float, classes: Sequence[str]) -> pa.Array:
    """The second class at or above the threshold, compared as NumPy and ScoreCurve do."""
    with np.errstate(over="ignore"):
        above = scores >= scores.dtype.type(threshold)
    codes = pa.array(above.view(np.int8), mask=np.isnan(scores))
    return pa.DictionaryArray.from_arrays(codes, list(classes))


class ProbabilityColumns:
    def __init__(self, layout: Layout, memory: Memory, classes: Classes) -> None:
        self._layout, self._memory, self._classes = layout, memory, classes
        self._gaps = GAPS if layout.na is None else layout.na

    def learn(self, fields: Fields) -> None:
        for name in self._names(fields):
            if not _holds_vectors(column := fields.columns[name]):
                Numbers(name, self._layout, self._memory).learn(column, fields.separator)

    def read(self, fields: Fields, refusals: list[Refusal]) -> Columns:
        """`probs` and `pred`, and for two classes `score`."""
        names = self._names(fields)
        is_one = len(names) == 1
        if not is_one or (
            self._layout.has_pattern and not _holds_vectors(fields.columns[names[0]])
        ):
            numbers = np.column_stack([self._floats(fields, name, refusals) for name in names])
            probs = MatrixReader("--probs", self._classes, refusals).of_columns(numbers, names)
        else:
            probs = self._of_column(fields, names[0], refusals)
        return {"probs": probs} | self._predictions(probs, fields.columns[names[0]], refusals)

    def challenger(self, fields: Fields, name: str, refusals: list[Refusal]) -> Columns | None:
        """Its predictions, if it has probabilities as the champion has, rather than labels."""
        column = fields.columns[name]
        if self._classes.form != "a number" and not _holds_vectors(column):
            return None
        return self._predictions(self._of_column(fields, name, refusals), column, refusals)

    def truths(self, fields: Fields, name: str, refusals: list[Refusal]) -> Distinct:
        """Labels that lack the truth's column have those of --probs."""
        names = [name] if name in fields.columns else self._names(fields)
        if len(names) == 1:
            return truths_in_column(fields, names[0])
        truths, refused = truths_in_flags(fields, names, self._classes, self._gaps)
        refusals += refused
        return truths

    def _names(self, fields: Fields) -> Sequence[str]:
        return self._layout.resolved(list(fields.columns)).probs

    def _floats(self, fields: Fields, name: str, refusals: list[Refusal]) -> Floats:
        reader = Numbers(name, self._layout, self._memory)
        numbers, refused = reader.read(fields.columns[name], fields.separator)
        refusals += refused
        return numbers

    def _of_column(self, fields: Fields, name: str, refusals: list[Refusal]) -> Floats:
        reader = MatrixReader(name, self._classes, refusals)
        if _holds_vectors(fields.columns[name]):
            return reader.of_vectors(fields.columns[name], self._gaps)
        return reader.of_positive(self._floats(fields, name, refusals))

    def _predictions(self, probs: Floats, written: pa.Array, refusals: list[Refusal]) -> Columns:
        names, positive = self._classes.names, self._classes.positive
        threshold, is_missing = self._layout.threshold, empty_rows(probs)
        if positive is None:
            if threshold is not None:
                remedy = "Name it with --pos-label." if len(names) <= 2 else "Leave it out."
                reason = f"--threshold is for the positive one of two classes. {remedy}"
                refusals.append(refuse(~is_missing, reason))
            likeliest = probs.argmax(axis=1) if names else np.zeros(len(probs))
            codes = pa.array(likeliest.astype(np.int32), mask=is_missing)
            return {"pred": pa.DictionaryArray.from_arrays(codes, pa.array(names, pa.string()))}
        hit = names.index(positive)
        classes = names[1 - hit], positive
        scores: Floats = probs[:, hit].copy()
        if getattr(written.type, "value_type", written.type) == pa.float32():
            scores = scores.astype(np.float32)
        if threshold is not None:
            return {"score": scores, "pred": thresholded(scores, threshold, classes)}
        # For probabilities this is a threshold of 0.5, and it holds for logits too.
        is_likelier = np.where(is_missing, np.nan, probs[:, hit] >= probs[:, 1 - hit])
        return {"score": scores, "pred": thresholded(is_likelier, 1, classes)}


def _holds_vectors(column: pa.Array) -> bool:
    if pa.types.is_nested(column.type) and not pa.types.is_struct(column.type):
        return True
    if (texts := numbers_and_texts(column)[1]) is None:
        return False
    return bool(pc.any(pc.match_substring_regex(texts, VECTOR_START.pattern)).as_py())
