"""`streamprc merge`: stored states in, a result out."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from streamprc import Confusion, InputError, MergeError, ScoreCurve, Segmented, SetConfusion
from streamprc._accumulators.codecs.pairs import PairCodec, pair, unpair
from streamprc._accumulators.positive import positive_label
from streamprc._cli.doubts import doubts
from streamprc._cli.history import require_points
from streamprc._cli.options import Options
from streamprc._cli.result import Result
from streamprc._cli.sources import title
from streamprc._cli.states import read_state
from streamprc._input.labels import Label
from streamprc._logs.label_types import relabelled
from streamprc._logs.labels import integer

_USUAL_THRESHOLD = 0.5


def merge_states(paths: Sequence[str], options: Options) -> Result:
    options.check_average(["samples"])
    every, window = options.stride, options.length
    merged = _merged(paths)
    scored, curve, notes = _with_positive(merged, options.pos_label), None, []
    if issubclass(scored._settings.kind, ScoreCurve):
        threshold = _USUAL_THRESHOLD if options.threshold is None else options.threshold
        curve = _total(scored)
        scored = _at_threshold(scored, curve, threshold)
        notes.append(f"A score of {threshold} or more predicts 1, the positive class.")
    elif options.threshold is not None:
        raise InputError("--threshold is for the state of a ScoreCurve, which this is not.")
    if options.average == "samples" and not issubclass(scored._settings.kind, SetConfusion):
        raise InputError("--average samples is for the state of a SetConfusion, which this is not.")
    series = None if every is None else _total(scored).series(every, window=window)
    require_points(len(series or ()), "in this state")
    if window is not None:
        scored = _newest(scored, window)
        curve = None if curve is None else curve.last(window)
    total = _total(scored)
    segments = scored if isinstance(scored, Segmented) else None
    notes += doubts(total, total.classes, segments or ())
    return Result(
        merged,
        total,
        title(paths),
        options.average,
        segments,
        series=series,
        curve=curve,
        notes=notes,
        classes=[] if curve is not None else merged.classes,
    )


def _merged(paths: Sequence[str]) -> Any:
    total, named = None, Counter(map(os.path.realpath, paths))
    for path in paths:
        real = os.path.realpath(path)
        if named[real] > 1 or (os.path.isfile(real) and os.path.dirname(real) in named):
            raise InputError(
                f"{path} is named twice, or its directory is too. Its rows would be counted twice."
            )
    for path in paths:
        state = read_state(path)
        if total is None:
            total = state
            continue
        try:
            total.merge(state)
        except MergeError as error:
            raise MergeError(f"{path} does not fit {paths[0]}. {error}") from None
    return total


def _total(x: Any) -> Any:
    return x.total() if isinstance(x, Segmented) else x


def _with_positive(x: Any, text: str | None) -> Any:
    if text is None:
        return x
    if issubclass(x._settings.kind, SetConfusion):
        raise InputError("--pos-label has no meaning for the state of a SetConfusion.")
    known = x._settings.codec.labels or x.classes
    positive: Label | None = text if any(isinstance(k, str) for k in known) else integer(text)
    if positive is None and known:
        raise InputError(f"--pos-label is {text!r}, but the labels are integers.")
    positive = text if positive is None else positive
    replace(x._settings.codec, pos_label=None).check(positive, "--pos-label")
    return relabelled(x, {}, positive)


def _at_threshold(x: Any, curve: ScoreCurve, threshold: float) -> Any:
    """What `ScoreCurve.at` gives, but with the window and the segments kept."""
    positive = positive_label(curve._codec, curve.classes, remedy="Pass --pos-label.")
    curve.at(threshold)  # It refuses a threshold inside a bin.
    state, first = x._state(), curve._codec.bin(threshold)
    hits = np.array([label == positive for label in state.labels], np.int64)
    parts = {}
    for key, entries in state.parts.items():
        ids, bins = unpair(entries.cell)
        parts[key] = entries.with_cells(pair(1 + hits[ids], 1 + (bins >= first).astype(np.int64)))
    settings = replace(x._settings, kind=Confusion, codec=PairCodec())
    kind = Segmented if isinstance(x, Segmented) else Confusion
    return kind._from_state(settings, replace(state, labels=[None, 0, 1], parts=parts))


def _newest(x: Any, window: int | str) -> Any:
    """The same state in a shorter window."""
    extent = x._settings.extent
    view = _total(x).last(window)  # It refuses what could not be exact.
    if not isinstance(x, Segmented):
        return view
    length = extent.measure(window, "--window")
    shorter = (
        replace(extent, rows=length)
        if extent.rows
        else replace(extent, duration=length * extent.step)
    )
    return x._from_state(replace(x._settings, extent=shorter), x._state())
