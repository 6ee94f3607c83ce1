"""The scores after each row of a finished log."""

from collections.abc import Iterable
from itertools import repeat
from typing import Any, Generic, NamedTuple, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from streamprc._accumulators.confusion import Confusion
from streamprc._accumulators.readers import Average
from streamprc._counts.batches import with_columns
from streamprc._counts.codecs.codec import LabelColumn
from streamprc._counts.labels import LabelTable
from streamprc._errors import InputError, WindowError
from streamprc._input.durations import Duration
from streamprc._input.labels import Label, is_binary
from streamprc._input.times import instant_column
from streamprc._kernel import kernel
from streamprc._names import public
from streamprc._scores.averages import require_average
from streamprc._scores.evaluations.pairs import BINARY_REMEDY, PairEvaluation
from streamprc._windows.extent import Length

MAX_VALUES_BY_LABEL = 100_000_000

Floats = NDArray[np.float64]
T = TypeVar("T")


@public
class Rolling(NamedTuple, Generic[T]):
    """Each score after each row: an array, or with `average=None` a dict of arrays by label."""

    precision: T
    recall: T
    f1: T


@overload
def rolling(
    y_true: object,
    y_pred: object,
    window: Length | None,
    *,
    w: object = None,
    t: object = None,
    average: Average = "binary",
    pos_label: object = None,
    step: Duration | None = None,
    max_ahead: Duration | None = "5m",
) -> Rolling[Floats]: ...
@overload
def rolling(
    y_true: object,
    y_pred: object,
    window: Length | None,
    *,
    w: object = None,
    t: object = None,
    average: None,
    pos_label: object = None,
    step: Duration | None = None,
    max_ahead: Duration | None = "5m",
) -> Rolling[dict[Label, Floats]]: ...
def rolling(
    y_true: object,
    y_pred: object,
    window: Length | None,
    *,
    w: object = None,
    t: object = None,
    average: Average | None = "binary",
    pos_label: object = None,
    step: Duration | None = None,
    max_ahead: Duration | None = "5m",
) -> Rolling[Any]:
    """What a `Confusion` with this window would read after each row of the columns.

    >>> rolling([1, 1, 0, 1], [1, 0, 0, 1], window=2).recall
    array([1. , 0.5, 0. , 1. ])
    """
    require_average(average, ("auto", *PairEvaluation.averages))
    average = "binary" if average == "auto" else average
    m = Confusion(window, step=step, pos_label=pos_label, max_ahead=max_ahead)
    codec, extent = m._core.settings.codec, m._core.settings.extent
    if extent.step and t is None:
        raise WindowError("A time window needs the time of each row. Pass t.")
    encoded = codec.encode(y_true, y_pred)
    batch = with_columns(encoded, w, t, None)
    labels = LabelTable(codec).read_columns(encoded.columns, list)
    truth, predicted = encoded.columns
    split = 1 + len(truth.coded.values)
    columns = (truth, labels[1:split]), (predicted, labels[split:])
    if average == "binary":
        present = _present(columns, thorough=pos_label is not None)
        positive = codec.require_positive(present, None, BINARY_REMEDY)
        flags = [_is(positive, *column) for column in columns]
        if w is None and t is None:
            return Rolling(*kernel.slide(flags[0], flags[1], extent.rows or batch.length + 1))
        m, values = (
            Confusion(window, step=step, max_ahead=max_ahead),
            [flag.tolist() for flag in flags],
        )
    else:
        values = [np.array(names, object)[c.coded.codes].tolist() for c, names in columns]
    if batch.length:
        m._core.subwindow().source().summarise(
            batch
        )  # Refuses a bad weight or time, with its index.
    updates = zip(*values, _weights(batch.w), _times(batch.t), strict=False)
    if average is None:
        return _by_label(m, updates, sorted(_present(columns, thorough=True)), batch.length)
    scores = np.fromiter(_read_each(m, updates, average), np.float64, 3 * batch.length)
    return Rolling(*scores.reshape(-1, 3).T.copy())


_Columns = Iterable[tuple[LabelColumn, list[Label | None]]]


def _present(columns: _Columns, *, thorough: bool) -> set[Label]:
    """The labels in use. Unless `thorough`, unused ones may stay if all are 0/1 anyway."""
    listed = {item for _, names in columns for item in names if item is not None}
    if not thorough and is_binary(listed):
        return listed
    used = (
        names[code]
        for column, names in columns
        for code in np.bincount(column.coded.codes.astype(np.intp)).nonzero()[0]
    )
    return {item for item in used if item is not None}


def _is(positive: Label, column: LabelColumn, names: list[Label | None]) -> NDArray[np.bool_]:
    codes = [code for code, item in enumerate(names) if item == positive]
    flags: NDArray[np.bool_] = (
        column.coded.codes == codes[0] if len(codes) == 1 else np.isin(column.coded.codes, codes)
    )
    return flags


def _weights(w: NDArray[Any] | None) -> Iterable[Any]:
    return repeat(1) if w is None else w.tolist()


def _times(t: NDArray[Any] | None) -> Iterable[Any]:
    if t is not None and t.dtype.kind == "M":
        t = instant_column(t).view("M8[us]")
    return repeat(None) if t is None else t.tolist()


def _read_each(m: Confusion, updates: Iterable[Any], average: Average) -> Iterable[float]:
    update, precision, recall, f1 = m.update, m.precision, m.recall, m.f1
    for y_true, y_pred, w, t in updates:
        update(y_true, y_pred, w, t=t)
        yield precision(average)
        yield recall(average)
        yield f1(average)


def _by_label(
    m: Confusion, updates: Iterable[Any], labels: list[Label], length: int
) -> Rolling[Any]:
    if len(labels) * length > MAX_VALUES_BY_LABEL:
        raise InputError(
            f"{length:,} rows of {len(labels):,} classes are past the limit of "
            f"{MAX_VALUES_BY_LABEL:,} values a score. Pass an average, or a pos_label."
        )
    scores = [{item: np.full(length, np.nan) for item in labels} for _ in Rolling._fields]
    for index, (y_true, y_pred, w, t) in enumerate(updates):
        m.update(y_true, y_pred, w, t=t)
        for arrays, read in zip(scores, (m.precision, m.recall, m.f1), strict=True):
            for item, value in read(None).items():
                arrays[item][index] = value
    return Rolling(*scores)
