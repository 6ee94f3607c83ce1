"""`--reference`: labelled scores, from a log or from a saved curve."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprc._accumulators.base import core_of
from streamprc._counts.state import State
from streamprc._counts.transforms import relabelled
from streamprc._errors import InputError, quote
from streamprc._logs.rows import Rows, as_mask
from streamprc._logs.values.columns import Values
from streamprc._logs.values.label_types import typed_keys
from streamprc._logs.values.labels import IGNORED, integer
from streamprc._logs.values.memory import Memory
from streamprc._pipeline.planning import as_binary, new_curve
from streamprc._pipeline.saved import is_state, read_snapshot
from streamprc._sources.opening import open_source, title
from streamprc._spec import Spec
from streamprc._summary.figures import ENOUGH_LABELS
from streamprc._summary.snapshot import ReferenceRows

MAX_ROWS = 2_000_000  # The newest are kept in order, to measure how their calibration drifts.


def read_reference(spec: Spec) -> ReferenceRows | None:
    if spec.reference is None:
        return None
    return (_of_state if is_state(spec.reference) else _of_log)(spec.reference, spec)


def zero_and_one(curve: State) -> State:
    """With 1 for its positive class, so that curves compare however they spell that."""
    positive = curve.settings.codec.positive(curve.classes())
    state = relabelled(curve, {x: int(x == positive) for x in curve.labels if x is not None}, None)
    codec = replace(state.settings.codec, labels=None, ignore=())
    return state._replace(settings=replace(state.settings, codec=codec))


def _of_state(path: str, spec: Spec) -> ReferenceRows:
    saved, name = read_snapshot(path), title([path])
    candidates = saved.states.reference, saved.final.counts, saved.final.curve
    curve = next((x for x in candidates if x and x.settings.codec.holds_scores), None)
    if curve is None:
        raise InputError(
            f"--reference {path} holds no scores. Pass a ScoreCurve, or a labelled log."
        )
    own, asked = curve.settings.codec.pos_label, spec.pos_label
    if own is not None and asked and (integer(asked) or asked) != (integer(str(own)) or str(own)):
        problem = f"The scores of {name} are for {quote(own)}, not {quote(asked)}."
        return ReferenceRows(name, problem=problem)
    return ReferenceRows.of(name, zero_and_one(curve))


def _of_log(address: str, spec: Spec) -> ReferenceRows:
    """It has the log's columns, and the truth. Those of --by it may lack."""
    own = replace(spec, weight=None, time=None, id=(), against=None, explain=(), in_order=False)
    layout = replace(own.layout, truth=spec.truth, optional=frozenset(spec.by))
    total = core_of(new_curve(spec, MAX_ROWS, by_segment=False))
    segments = core_of(new_curve(spec, None))
    with closing(open_source([address], Values(layout, Memory()), follow=False)) as source:
        while batch := source.read():
            for bad in batch.bad:
                raise InputError(f"{batch.rows.origin.at(bad.line)}: {bad.reason}")
            rows = as_binary(_with_truth(batch.rows, spec), spec)
            if len(rows := rows.take(~np.isnan(rows.score))):
                for curve in total, segments:
                    curve.add_columns(rows.keys, rows.truth, rows.score, None, None)
    name, evaluation = title([address]), total.evaluation()
    unlabelled = evaluation.bins.unlabelled_rows
    if not spec.sampled and unlabelled > (1 - ENOUGH_LABELS) * evaluation.n:
        lack = f"{unlabelled:,} of the {evaluation.n:,} rows of {name} have no truth"
        problem = f"{lack}, and the rest may not be typical. Pass --default."
        return ReferenceRows(name, problem=problem)
    return ReferenceRows(name, total.state(), typed_keys(segments.state()) if spec.by else None)


def _with_truth(rows: Rows, spec: Spec) -> Rows:
    truth = rows.truth.cast(pa.string()).fill_null(pa.scalar(spec.default, pa.string()))
    return replace(rows, truth=truth.dictionary_encode()).take(~as_mask(pc.equal(truth, IGNORED)))
