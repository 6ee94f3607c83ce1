"""A scoreboard counts labels and keys as text. A snapshot has them in their own types."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from streamprc._counts.state import State
from streamprc._counts.transforms import champion, pooled
from streamprc._input.labels import Label
from streamprc._logs.values.label_types import LabelTypes, typed_keys
from streamprc._logs.values.labels import rest_of
from streamprc._spec import Spec
from streamprc._summary.snapshot import UNLABELLED, Accumulators, Snapshot, Totals, members


def typed_snapshot(
    spec: Spec, states: Accumulators[State], totals: Totals, labels_seen: Collection[str] = ()
) -> Snapshot:
    """`labels_seen` may have left the windows, but still decide whether labels are integers."""
    groups = [group for group in (states.labelled, states.settled) if group]
    history = states.history and _labelled_rows(states.history)
    everything = states.history and champion(states.history)  # with the rows that have no truth
    labelled = [state for group in groups for state in members(group)]
    texts: set[Label] = {*labels_seen}.union(*(state.classes() for state in labelled))
    types = label_types(spec, texts)

    def with_own_classes(state: State | None) -> State | None:
        """It may have classes that the labelled rows in the window lack."""
        if state is None:
            return None
        own = label_types(spec, texts | state.classes())
        return own.apply(state, {UNLABELLED: next(iter(own.classes), 0)})

    has_gaps = totals.unlabelled and not spec.multilabel
    typed = replace(
        Accumulators(states.labelled, states.settled).map(types.apply),
        predicted=with_own_classes(states.predicted),
        scores=states.scores and typed_keys(states.scores),
        scores_series=states.scores_series,
        reference=states.reference and typed_keys(states.reference),
        history=with_own_classes(history),
        traffic=with_own_classes(states.traffic or everything),
        feeds=states.feeds or (pooled(everything) if everything and has_gaps else None),
    )
    return Snapshot(
        spec, typed, totals, types.classes, pooled_as_negative=_pooled(spec, texts, types)
    )


def label_types(spec: Spec, texts: set[Label]) -> LabelTypes:
    return LabelTypes(texts - {UNLABELLED}, spec.pos_label, _is_one_against_rest(spec, texts))


def _is_one_against_rest(spec: Spec, texts: set[Label]) -> bool:
    """As a score is, and the probability of the positive class alone."""
    return bool(spec.score or (spec.probs and rest_of(spec.pos_label or "1") in texts))


def _pooled(spec: Spec, texts: set[Label], types: LabelTypes) -> list[Label]:
    """With scores there are two classes, so several truths may have become one."""
    if not _is_one_against_rest(spec, texts):
        return []
    unpooled = LabelTypes(texts - {rest_of(spec.pos_label or "1")}, spec.pos_label, False).classes
    negatives = [x for x in unpooled if str(x) not in map(str, types.classes)]
    return negatives if len(unpooled) > len(types.classes) else []


def _labelled_rows(history: State) -> State:
    if UNLABELLED not in history.labels:
        return history
    has_truth = np.array([label != UNLABELLED for label in history.labels])
    unpack = history.settings.codec.stored_cells(len(history.labels)).unpack
    parts = {key: e.take(has_truth[unpack(e.cell)[0]]) for key, e in history.parts.items()}
    return history._replace(parts=parts)
