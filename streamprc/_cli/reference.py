"""`--reference`: labelled scores, from a log or from a saved curve."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprc._accumulators.base import core_of
from streamprc._cli.board.forecast import as_binary, new_curve
from streamprc._cli.options import Options
from streamprc._cli.sources import Sources, title
from streamprc._cli.states import is_state, read_stored
from streamprc._counts.state import State
from streamprc._counts.transforms import relabelled
from streamprc._errors import InputError, quote
from streamprc._logs.rows import Rows, as_mask
from streamprc._logs.values.columns import Values
from streamprc._logs.values.label_types import typed_keys
from streamprc._logs.values.labels import IGNORED, integer, label_text
from streamprc._logs.values.memory import Memory
from streamprc._summary.outlook import Basis
from streamprc._summary.scored import ENOUGH_LABELS

MAX_ROWS = 2_000_000  # The newest are kept in order, to measure how their calibration drifts.


def read_reference(options: Options, *, as_log: bool = True) -> Basis | None:
    if (path := options.reference) is None:
        return None
    if is_state(path):
        return _of_state(path, options)
    if not as_log:
        raise InputError(f"--reference is {path}, but merge takes only a saved ScoreCurve for one.")
    return _of_log(path, options)


def zero_and_one(curve: State) -> State:
    """With 1 for its positive class, so that curves compare however they spell that."""
    positive = curve.settings.codec.positive(curve.classes())
    state = relabelled(curve, {x: int(x == positive) for x in curve.labels if x is not None}, None)
    codec = replace(state.settings.codec, labels=None, ignore=())
    return state._replace(settings=replace(state.settings, codec=codec))


def _of_state(path: str, options: Options) -> Basis:
    parts, name = read_stored(path).parts, title([path])
    curves = (parts.get(x) for x in ("reference", "settled counts", "curve", "counts"))
    curve = next((x for x in curves if x and x.settings.codec.holds_scores), None)
    if curve is None:
        raise InputError(
            f"--reference {path} holds no scores. Pass a ScoreCurve, or a labelled log."
        )
    own, asked = curve.settings.codec.pos_label, label_text(options.pos_label)
    if own is not None and asked and (integer(asked) or asked) != (integer(str(own)) or str(own)):
        return Basis(
            name, problem=f"The scores of {name} are for {quote(own)}, not {quote(asked)}."
        )
    return Basis.of(name, zero_and_one(curve))


def _of_log(path: str, options: Options) -> Basis:
    """It has the log's columns, and the truth. Those of --by it may lack."""
    layout = replace(options.layout(), truth=options.truth_column, weight=None, time=None, id=())
    layout = replace(layout, against=None, optional=frozenset(layout.by), in_order=False)
    total, segments = new_curve(options, MAX_ROWS, by_segment=False), new_curve(options, None)
    with Sources([path]) as sources:
        for _, rows in sources.read([path], Values(layout, Memory())):
            rows = as_binary(_with_truth(rows, options), options)
            if len(rows := rows.take(~np.isnan(rows.score))):
                for curve in total, segments:
                    core_of(curve).add_columns(rows.keys, rows.truth, rows.score, None, None)
    name = title([path])
    if not options.sampled and total.unlabelled > (1 - ENOUGH_LABELS) * total.n:
        lack = f"{total.unlabelled:,} of the {total.n:,} rows of {name} have no truth"
        return Basis(name, problem=f"{lack}, and the rest may not be typical. Pass --default.")
    by_segment = typed_keys(core_of(segments).state()) if options.by else None
    return Basis(name, core_of(total).state(), by_segment)


def _with_truth(rows: Rows, options: Options) -> Rows:
    truth = rows.truth.cast(pa.string()).fill_null(
        pa.scalar(label_text(options.default), pa.string())
    )
    return replace(rows, truth=truth.dictionary_encode()).take(~as_mask(pc.equal(truth, IGNORED)))
