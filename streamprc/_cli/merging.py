"""`streamprc merge`: stored states in, a result out."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from streamprc import Confusion, InputError, MergeError, ScoreCurve, Segmented, SetConfusion
from streamprc._accumulators.codecs.pairs import PairCodec, pair, unpair
from streamprc._accumulators.positive import positive_label
from streamprc._cli.doubts import doubts
from streamprc._cli.history import require_one_unit, require_points
from streamprc._cli.options import Options
from streamprc._cli.result import Result
from streamprc._cli.sources import title
from streamprc._cli.states import read_state
from streamprc._errors import WindowError, quote
from streamprc._input.durations import duration, duration_text
from streamprc._input.labels import Label
from streamprc._logs.label_types import relabelled, spelled_alike
from streamprc._logs.labels import integer, label_text
from streamprc._windows.extent import Extent

_USUAL_THRESHOLD = 0.5
_RESPELLED = (
    "The states differ in the type or spelling of their labels. As in one log, all are taken as "
    "text, and the spellings of an integer are one class."
)


def merge_states(paths: Sequence[str], options: Options) -> Result:
    options.check_average(["samples"])
    every, window = options.stride, options.length
    require_one_unit(options)
    merged, notes = _merged(paths)
    _require_detail(merged._settings.extent, every, window)
    scored, curve = _with_positive(merged, label_text(options.pos_label)), None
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
    notes += doubts(total, total.classes, segments or (), curve)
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


def _merged(paths: Sequence[str]) -> tuple[Any, list[str]]:
    """The sum, and notes on it."""
    total, notes, named = None, [], Counter(map(os.path.realpath, paths))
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
        if all(map(_takes_any_label, (total, state))) and (alike := spelled_alike(total, state)):
            total, state = alike
            notes = [_RESPELLED]
        try:
            total.merge(state)
        except MergeError as error:
            raise MergeError(f"{path} does not fit {paths[0]}. {error}") from None
    return total, notes


def _takes_any_label(x: Any) -> bool:
    return issubclass(x._settings.kind, Confusion) and not x._settings.codec.labels


def _require_detail(extent: Extent, every: int | str | None, window: int | str | None) -> None:
    """The library refuses these too, but names its own arguments and not the flags."""
    asked = {flag: x for flag, x in (("--every", every), ("--window", window)) if x is not None}
    with suppress(WindowError):
        lengths = [extent.measure(length, flag) for flag, length in asked.items()]
        if not asked or not extent.length or lengths[-1] <= extent.length:
            return
    if durations := [duration(x, flag) for flag, x in asked.items() if isinstance(x, str)]:
        remedy = f"--time COL --every {duration_text(math.gcd(*durations))}"
    else:
        remedy = f"--window {window or every} (or more rows)"
    held = " ".join(f"--{name} {x}" for name, x in extent.arguments().items() if x)
    raise InputError(
        f"This state {f'was counted with {held}' if held else 'holds only totals'}, so it cannot "
        f"answer {' '.join(f'{flag} {x}' for flag, x in asked.items())} exactly. "
        f"Save it with: report LOG {remedy} --save STATE."
    )


def _total(x: Any) -> Any:
    return x.total() if isinstance(x, Segmented) else x


def _with_positive(x: Any, text: str | None) -> Any:
    if text is None:
        return x
    if issubclass(x._settings.kind, SetConfusion):
        raise InputError("--pos-label has no meaning for the state of a SetConfusion.")
    codec = x._settings.codec
    known = [k for k in (*(codec.labels or x.classes), codec.pos_label) if k is not None]
    number = integer(text)
    positive: Label = text
    if not any(isinstance(k, str) for k in known):
        if number is None and known:
            raise InputError(f"--pos-label is {text!r}, but the labels are integers.")
        positive = text if number is None else number
    elif number is not None and text not in known:
        positive = next((k for k in known if integer(k) == number), text)
    if issubclass(x._settings.kind, ScoreCurve) and codec.pos_label not in (None, positive):
        raise InputError(
            f"--pos-label is {text!r}, but this state's scores are for {quote(codec.pos_label)}. "
            "Leave it out."
        )
    replace(codec, pos_label=positive).check(positive, "--pos-label")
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
    return kind._from_state(settings, state._replace(labels=[None, 0, 1], parts=parts))


def _newest(x: Any, window: int | str) -> Any:
    """The same state in a shorter window."""
    extent = x._settings.extent
    view = _total(x).last(window)  # It refuses what could not be exact.
    if not isinstance(x, Segmented):
        return view
    length = extent.measure(window, "--window")
    shorter = (
        extent._replace(rows=length)
        if extent.rows
        else extent._replace(duration=length * extent.step)
    )
    return x._from_state(replace(x._settings, extent=shorter), x._state())
