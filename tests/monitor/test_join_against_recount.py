"""The join against a clean one, which has every event in hand before it counts."""

from fractions import Fraction
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamprc import Confusion, LabelJoin, Probabilities, ScoreCurve, Segmented, SetConfusion

WAIT = 10
CLASSES = st.sampled_from(["a", "b", "é\0", "\ud800"])
NUMBERS = st.sampled_from([0, 1, 2**70])
SPANS = st.sets(st.sampled_from([1, "1", 0.5, None, (1, "x"), (1, (2, 3))]))
FORECASTS = [0.3, np.float32(0), [0.1, 0.9], np.float32([1, 0]), {True: 1.0}, {}, [2, -np.inf]]
# How to make a target, and its truths and predictions.
KINDS = {
    "text": (Confusion, CLASSES, CLASSES | st.none()),
    "numbers": (Confusion, NUMBERS, NUMBERS),
    "curve": (ScoreCurve, st.booleans(), st.floats(allow_nan=False)),
    "probabilities": (Probabilities, st.booleans(), st.sampled_from(FORECASTS)),
    "sets": (SetConfusion, st.sets(CLASSES), st.sets(CLASSES)),
    "spans": (lambda **window: SetConfusion(per_label=False, **window), SPANS, SPANS),
}
WINDOWS = st.sampled_from([{}, {"step": "3s"}, {"window": "12s", "step": "2s"}])
IDS = st.sampled_from([0, 1, "1", -(2**80), "ü", "a\0b", "a\0c"])
WEIGHTS = st.sampled_from([1, 1, 0, 3, 0.1, Fraction(1, 3)])
KEYS = st.sampled_from([None, 1, "1", ("DE", None), ("ü", 2)])


def give(join, event):
    if event[0] == "predict":
        _, id_, t, y_pred, w, key = event
        join.predict(id_, y_pred, w, t=t, key=key)
    elif event[0] == "label":
        _, id_, t, y_true = event
        join.label(id_, y_true, t=t)
    else:
        join.advance(event[1])


@st.composite
def setups(draw, kind):
    make, truths, predictions = KINDS[kind]
    window, segmented = draw(WINDOWS), draw(st.booleans())
    halves = st.tuples(predictions, WEIGHTS, KEYS if segmented else st.none())
    return (lambda: Segmented(make(**window)) if segmented else make(**window)), truths, halves


def count(target, y_true, t, y_pred, w, key):
    target.update(*[key][: isinstance(target, Segmented)], y_true, y_pred, w, t=t)


@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data())
def test_any_order_of_events_repeats_and_corrections_gives_the_clean_join(kind, data):
    make, truths, halves = data.draw(setups(kind))
    times = st.integers(0, WAIT - 1)
    predictions = data.draw(st.dictionaries(IDS, st.tuples(times, halves), min_size=1))
    labels = data.draw(st.dictionaries(IDS, st.dictionaries(times, truths, min_size=1, max_size=3)))
    default = data.draw(st.none() | truths)
    events = [("predict", id_, t, *half) for id_, (t, half) in predictions.items()]
    events += [("label", id_, *given) for id_, all_ in labels.items() for given in all_.items()]
    events += data.draw(st.lists(st.sampled_from(events)))

    clean, end = make(), 2 * WAIT - 1
    for id_, (t, half) in predictions.items():
        truth = labels[id_][max(labels[id_])] if id_ in labels else default
        if truth is not None:
            count(clean, truth, t, *half)
    clean.advance(end)

    with LabelJoin(make(), f"{WAIT}s", default) as join:
        for event in data.draw(st.permutations(events)):
            give(join, event)
        held = join.stats
        join.advance(end)
    assert join.target == clean
    assert join.target.late == 0
    assert held.matched == join.stats.matched == len(predictions.keys() & labels.keys())
    assert held.pending == join.stats.expired == len(predictions.keys() - labels.keys())
    assert held.unclaimed == join.stats.orphaned == len(labels.keys() - predictions.keys())
    assert join.stats.pending == join.stats.unclaimed == join.stats.refused == 0


class Model:
    """The rules, on dicts. It counts afresh each time that it is asked."""

    def __init__(self, default):
        self.default, self.now = default, -1000
        self.predictions, self.labels, self.settled = {}, {}, []  # the first by id and key

    def ids(self):
        return {id_ for id_, _ in self.predictions}

    def give(self, what, *event):
        if what != "label":
            self.advance(event[what == "predict"])
        if what == "predict" and event[1] > self.now - WAIT:
            self.predictions.setdefault((event[0], event[-1]), event[1:])
        elif what == "label" and event[1] >= self.labels.get(event[0], event[1:])[0]:
            self.labels[event[0]] = event[1:]
            self.advance(self.now)

    def advance(self, t):
        self.now, claimed = max(self.now, t), self.ids()
        for (id_, key), prediction in list(self.predictions.items()):
            if prediction[0] <= self.now - WAIT:
                del self.predictions[id_, key]
                if (truth := self.labels.get(id_, (None, self.default))[1]) is not None:
                    self.settled.append((truth, *prediction))
        for id_ in self.labels.keys() - self.ids():
            if id_ in claimed or self.labels[id_][0] <= self.now - WAIT:
                del self.labels[id_]

    def recount(self, target):
        held = [
            (self.labels[i][1], *p) for (i, _), p in self.predictions.items() if i in self.labels
        ]
        for pair in self.settled + held:
            count(target, *pair)
        target.advance(self.now)
        return target


@st.composite
def histories(draw, kind):
    """A maker of targets, a default, and events whose times drift well past `WAIT`."""
    make, truths, halves = draw(setups(kind))
    events = [("advance", -1000)]
    for drift in range(draw(st.integers(5, 30))):
        id_, t = draw(IDS), drift + draw(st.integers(-WAIT - 2, 3))
        what = draw(st.sampled_from(["predict", "predict", "label", "label", "advance"]))
        if what == "predict":
            events.append((what, id_, t, *draw(halves)))
        else:
            events.append((what, id_, t, draw(truths)) if what == "label" else (what, t))
    return make, draw(st.none() | truths), events


@given(history=histories("text"))
def test_the_target_equals_a_recount_after_every_event(history):
    make, default, events = history
    model = Model(default)
    with LabelJoin(make(), f"{WAIT}s", default) as join:
        for event in events:
            give(join, event)
            model.give(*event)
            assert join.target == model.recount(make())
            assert join.stats.pending == sum(i not in model.labels for i, _ in model.predictions)
            assert join.stats.unclaimed == len(model.labels.keys() - model.ids())


@given(history=st.sampled_from(list(KINDS)).flatmap(histories), data=st.data())
def test_batches_and_a_reopening_change_nothing(history, data, tmp_path_factory):
    make, default, events = history
    with LabelJoin(make(), f"{WAIT}s", default) as one_by_one:
        for event in events:
            give(one_by_one, event)

    cut, path = data.draw(st.integers(0, len(events))), tmp_path_factory.mktemp("join") / "db"
    for part in events[:cut], events[cut:]:
        with LabelJoin(make(), f"{WAIT}s", default, path) as join:
            for what, run in groupby(part, key=lambda event: event[0]):
                _, *columns = map(list, zip(*run, strict=True))
                if what == "predict":
                    ids, t, y_pred, w, keys = columns
                    keys = keys if isinstance(join.target, Segmented) else None
                    join.predict_many(ids, y_pred, w, t=t, keys=keys)
                elif what == "label":
                    join.label_many(columns[0], columns[2], t=columns[1])
                else:
                    join.advance(max(columns[0]))
    assert join.target == one_by_one.target
    assert join.stats == one_by_one.stats
