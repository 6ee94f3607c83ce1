"""Scores of a Dask data frame. Each partition fills an accumulator, and only those travel."""

import re
from collections.abc import Sequence

from streamprc._errors import InputError, quote
from streamprc._extras import require_extra
from streamprc.integrations._partitions import Job, M

__all__ = ["accumulate"]

_dask = require_extra("dask", "dask")
_dataframe = require_extra("dask.dataframe", "dask")

_FAN_IN = 16
# A refused value that is text, but reads like a bool, a number or a collection.
_CONVERSION = (
    "Dask turns a column of objects into text, unless the frame is made under "
    "dask.config.set({'dataframe.convert-string': False})."
)
_WAS_OBJECT = re.compile(r" is ['\"](True|False|[-\d\[{(])")


def accumulate(
    frame: object,
    template: M,
    *,
    y_true: str,
    y_pred: str | Sequence[str],
    w: str | None = None,
    t: str | None = None,
    by: str | Sequence[str] | None = None,
) -> M:
    """A new accumulator like the empty `template`, that holds the rows of `frame`.

    The other arguments name columns, or the index. A `Segmented` needs `by`: a column, or a
    list of them for keys that are tuples. It runs on Dask's current scheduler.

    >>> import dask.dataframe as dd
    >>> from streamprc import Confusion
    >>> frame = dd.from_dict({"y": [1, 1, 1, 1], "p": [1, 0, 1, 1]}, npartitions=2)
    >>> accumulate(frame, Confusion(), y_true="y", y_pred="p").recall()
    0.75
    """
    if not isinstance(frame, _dataframe.DataFrame):
        raise InputError(
            f"frame is of type {quote(type(frame).__name__)}. Pass a Dask DataFrame; "
            "for columns in memory, use update_many."
        )
    job = Job(template, y_true, y_pred, w, t, by)
    index = frame.index.name
    if index in job.wanted and index not in frame.columns:
        frame = frame.reset_index()
    fill, merge = _dask.delayed(job.fill), _dask.delayed(job.merge)
    parts = [fill([part]) for part in frame[job.names(frame.columns)].to_delayed()]
    # Neighbours merge, in order, so rows that tie in a row window keep the frame's order.
    while len(parts) > _FAN_IN:
        parts = [merge(*parts[at : at + _FAN_IN]) for at in range(0, len(parts), _FAN_IN)]
    try:
        result = job.result(template, _dask.compute(*parts))
    except InputError as error:
        if not _WAS_OBJECT.search(str(error)):
            raise
        raise InputError(f"{error} {_CONVERSION}") from None
    return _with_sound_labels(result)


def _with_sound_labels(m: M) -> M:
    """1, 1.0 and True are one label, but as text they would be three."""
    spellings: dict[str, str] = {}
    for text in (label for label in m.classes if isinstance(label, str)):
        number = {"True": "1", "False": "0"}.get(text) or re.sub(r"^(-?\d+)\.0$", r"\1", text)
        if spellings.setdefault(number, text) != text:
            raise InputError(
                f"The labels {quote(spellings[number])} and {quote(text)} are text. If they were "
                f"numbers, they should be one. {_CONVERSION}"
            )
    return m
