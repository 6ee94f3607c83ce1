"""Rows of probabilities, seen as those of a `Confusion` or a `ScoreCurve`."""

from dataclasses import replace

import numpy as np

from streamprc._counts.codecs.pairs import PairCodec, pair, unpair
from streamprc._counts.codecs.scores import ScoreCodec
from streamprc._counts.probabilities.codec import ProbabilityCodec
from streamprc._counts.settings import Settings
from streamprc._counts.state import State
from streamprc._counts.transforms import with_order
from streamprc._errors import InputError, quote
from streamprc._input.labels import Label
from streamprc._kernel.entries import EMPTY, concatenate
from streamprc._kernel.probability_cells import UNNAMED_NEGATIVE
from streamprc._kernel.score_keys import keys_of
from streamprc._scores.losses import Details
from streamprc._windows.window import summed


@with_order
def likeliest(state: State) -> State:
    """With each row's likeliest class for its prediction. Panes and segments are kept."""
    codec = state.settings.codec
    assert isinstance(codec, ProbabilityCodec)
    parts = {key: replace(cells.heads(), score=None) for key, cells in state.parts.items()}
    if any(Details(cells, 0).rows_with(UNNAMED_NEGATIVE) for cells in state.parts.values()):
        truths = np.concatenate([EMPTY.cell, *(heads.cell >> 32 for heads in parts.values())])
        parts = {k: codec.with_negative_named(x, truths, state.labels) for k, x in parts.items()}
    pairs = PairCodec(pos_label=codec.pos_label, labels=codec.labels, ignore=codec.ignore)
    return state._replace(settings=replace(state.settings, codec=pairs), parts=parts)


def require_named_classes(snapshot: State) -> State:
    """The positive class's probability cannot tell which of several others was predicted."""
    if Details(snapshot.parts[None], 0).rows_with(UNNAMED_NEGATIVE):
        others = snapshot.classes() - {snapshot.settings.codec.pos_label}
        if len(others) > 1:
            raise InputError(
                f"The rows have one probability, which does not tell {quote(sorted(others))} "
                "apart. Use curve().at(0.5) for the positive class against the rest."
            )
    return snapshot


def against_rest(snapshot: State, label: object) -> State:
    """A curve's snapshot, of one class or else the positive one. It has no segments."""
    codec, provenance = snapshot.settings.codec, snapshot.provenance
    assert isinstance(codec, ProbabilityCodec)
    evaluation = codec.evaluation(summed(snapshot.parts[None]), snapshot.labels)
    curves = evaluation.require_curves("A curve")
    item = evaluation.require_positive() if label is None else evaluation.require_class(label)
    settings = replace(snapshot.settings, codec=ScoreCodec.parse())
    order = provenance.order and _order_as_scores(provenance.order, item, settings)
    state = State.of_sums(settings, [None, 0, 1], curves.cells(item))
    return state._replace(provenance=provenance._replace(order=order))


def _order_as_scores(order: State, label: Label, settings: Settings) -> State:
    """It keeps only the likeliest class, so bursts are measured as if that had scored 1."""
    is_label = np.array([item == label for item in order.labels], np.int64)
    cells = concatenate(list(order.parts.values()))
    truth, predicted = (is_label[ids] for ids in unpair(cells.cell))
    scored = replace(cells, cell=pair(1 + truth, 0), score=keys_of(predicted.astype(np.float64)))
    return State.of_sums(settings, [None, 0, 1], scored)
