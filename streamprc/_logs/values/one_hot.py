"""Truths that are one-hot: a list or an object of flags, or a column of flags for each class."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprc._errors import InputError
from streamprc._logs.rows import Fields, Floats, Refusal, refuse
from streamprc._logs.values.classes import Classes, class_name
from streamprc._logs.values.distinct import Distinct
from streamprc._logs.values.labels import boolean, is_nested, label_text
from streamprc._logs.values.numbers import numbers_and_texts
from streamprc._logs.values.vectors import VECTOR_START, read_vector

_NOT_ONE_HOT = "not one-hot, with one 1 among 0s."


def truths_in_column(fields: Fields, name: str) -> Distinct:
    """Each is a label, or is one-hot."""
    truths = _distinct(fields, name)
    truths.convert(_truth_text)
    return truths


def truths_in_flags(
    fields: Fields, names: Sequence[str], classes: Classes, gaps: Collection[str]
) -> tuple[Distinct, list[Refusal]]:
    """A row whose flags are all empty has no truth yet."""
    flags = np.column_stack([_flags(_distinct(fields, name), gaps) for name in names])
    is_one_hot = ((flags == 1).sum(axis=1) == 1) & ((flags == 0).sum(axis=1) == len(names) - 1)
    is_wrong = ~is_one_hot & ~np.isnan(flags).all(axis=1)
    codes = np.where(is_one_hot, (flags == 1).argmax(axis=1), len(names))
    truths = Distinct("the truth", codes, [*map(classes.of_column, names), None], {})
    return truths, [refuse(is_wrong, f"the columns of --probs are {_NOT_ONE_HOT}")]


def _distinct(fields: Fields, name: str) -> Distinct:
    column = fields.columns[name]
    if pa.types.is_struct(column.type):
        numbers, texts = numbers_and_texts(column)
        column = pc.coalesce(texts, numbers.cast(pa.string()))
    return Distinct.of(column, name)


def _flags(column: Distinct, gaps: Collection[str]) -> Floats:
    """NaN where empty, and -1 for what is no flag. pandas writes its dummies as True and False."""

    def flag(value: object) -> int | None:
        text = str(value).strip()
        if not text or text in gaps:
            return None
        return -1 if (number := boolean(text)) is None else number

    column.convert(flag)
    return column.numbers(np.float64, np.nan)


def _truth_text(value: object) -> str | None:
    if not isinstance(value, str) or not VECTOR_START.match(value):
        return label_text(value)
    try:
        vector = read_vector(value)
    except InputError:
        return label_text(value)  # A label may be in brackets, as [UNK] is.
    if isinstance(vector, list) and len(vector) == 1:  # A row of a column vector is its label.
        return label_text(vector[0])
    flags = vector if isinstance(vector, dict) else {str(n): x for n, x in enumerate(vector)}
    chosen = [name for name, flag in flags.items() if flag]
    if len(chosen) == 1 and flags[chosen[0]] == 1:
        return class_name(chosen[0])
    if not is_nested(value) and not set(flags.values()) <= {0, 1}:
        return label_text(value)
    raise InputError(
        f"which is {_NOT_ONE_HOT} If the line is a batch of rows with a score each, pass --score "
        "and --threshold in place of --probs."
    )
