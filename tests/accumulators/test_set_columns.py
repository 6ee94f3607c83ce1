"""Indicator matrices: their empty columns, and rows that only look like sets."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from streamprc import InputError, LabelJoin, Segmented, SetConfusion, dumps, loads, merge
from tests.support import batched, close

TRUTH, PREDICTED = np.random.default_rng(0).random((2, 40, 6)) < [0.5, 0.5, 0.5, 0.1, 0, 0]


def macro(rows=slice(None), zero_division=0):
    return close(
        f1_score(TRUTH[rows], PREDICTED[rows], average="macro", zero_division=zero_division)
    )


@pytest.mark.parametrize("settings", [{}, {"ignore": -1}, {"window": 100}, {"step": "1h"}])
@pytest.mark.parametrize("zero_division", [0, 1, np.nan])
def test_empty_columns_count_in_the_macro_average(settings, zero_division):
    shards = [SetConfusion(**settings) for _ in range(4)]
    for shard, row in zip(shards[:3], range(3), strict=True):  # Sets name no empty column.
        shard.update(*({*np.flatnonzero(x[row]).tolist()} for x in (TRUTH, PREDICTED)), t=row)
    shards[3].update_many(TRUTH[3:], PREDICTED[3:], t=range(3, 40))
    m = merge(shards)
    for same in m, m.snapshot(), loads(dumps(m)), pickle.loads(pickle.dumps(m)):
        for _ in range(2):  # The kernel takes over from the second read.
            assert same.f1("macro", zero_division=zero_division) == macro(
                slice(None), zero_division
            )


def test_views_and_segments_have_the_columns_too():
    m, by = SetConfusion(100), Segmented(SetConfusion())
    recent = m.last(2)
    m.update_many(TRUTH, PREDICTED)
    by.update_many([0] * 38 + [1] * 2, TRUTH, PREDICTED)
    assert recent.f1("macro") == macro(slice(38, None)) == by[1].f1("macro")
    assert by.total().f1("macro") == macro()


def test_columns_are_forgotten_on_reset():
    frame = pd.DataFrame({"a": [1], "b": [0]})
    m = batched(SetConfusion(), frame, frame)
    assert (m.f1("macro"), list(m.f1(None))) == (0.5, ["a", "b"])
    m.reset()
    m.update({"a"}, {"a"})
    assert m.f1("macro") == 1


@pytest.mark.parametrize("settings", [{}, {"ignore": -1}, {"per_label": False}])
@pytest.mark.parametrize("form", [list, tuple, np.array])
def test_the_indicators_of_two_labels_are_refused(settings, form):
    m = SetConfusion(**settings)
    m.update({0, 1}, {0, 1})
    with pytest.raises(InputError, match="indicators"):
        m.update(form([1, 0]), form([0, 1]))
    with pytest.raises(InputError, match="indicators"):
        m.update_many([form([0, 1])], [form([1, 0])])
    with LabelJoin(m) as join, pytest.raises(InputError, match="indicators"):
        join.label("id", form([1, 0]))
    assert m.n == 1
