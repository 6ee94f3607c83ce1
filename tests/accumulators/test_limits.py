"""Sizes that must be refused quickly, or must cost nothing until they are used."""

import gc
import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest

from streamprc import Confusion, InputError, MergeError, Segmented, WindowError
from tests.support import batched, fed


@contextmanager
def holding_at_most(limit):
    tracemalloc.start()
    try:
        yield
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] <= limit
    finally:
        tracemalloc.stop()


def test_huge_windows_and_fine_steps_cost_nothing_until_used():
    with holding_at_most(100_000):
        rows = fed(Confusion(10**15), (1, 1), (1, 0))
        panes = fed(Confusion("36500d", step="1us"), (1, 1, 1, 0), (1, 0, 1, 10**9))
        assert rows.last(10**14).n == panes.last("36000d").n == 2
    with pytest.raises(WindowError, match="past the limit of 1,000,000"):
        panes.series("1s")


def test_an_unweighted_row_window_takes_little_over_four_bytes_a_row():
    m = fed(Confusion(100_000), (0, 1))
    with holding_at_most(4.5 * 100_000):
        for i in range(130_000):
            m.update(i & 1, 1)


@pytest.mark.parametrize("window", [10, "10s"])
def test_labels_and_segments_that_have_left_free_their_places(window):
    m, by = Confusion(window), Segmented(Confusion("10s"), 20)
    with holding_at_most(600_000):
        for i in range(8000):
            m.update(f"label {i}", f"label {i + 1}", t=i)
            by.update(f"key {i}", i, i, t=i)
    assert (len(m.classes), len(by), by.classes[0]) == (11, 10, 7990)


def test_the_limit_is_on_classes_at_a_time():
    labels = np.arange(100_000)
    m = batched(Confusion(100_001), labels, labels, t=labels)
    assert m.f1("macro") == 1
    with pytest.raises(InputError, match="100,001 classes"):
        m.update(-1, 0, t=100_000)
    with pytest.raises(MergeError, match="100,001 classes"):
        m.merge(fed(Confusion(100_001), (-1, -1, 1, 0)))
    with pytest.raises(InputError, match="dense matrix of 100,000 classes"):
        m.matrix()
    assert (m.n, m.matrix([5, 6]).trace()) == (100_000, 2)
    # These rows push out as many classes as they bring.
    m.update_many([0, -1, -2, -2], [0, -1, -2, -2], t=[100_000] * 4)
    assert m.classes[:4] == [-2, -1, 0, 3]


def test_a_batch_may_pass_through_more_classes_than_it_leaves():
    ids = np.arange(150_000)
    assert batched(Confusion(3), ids, ids).classes == [149_997, 149_998, 149_999]
    with pytest.raises(InputError, match=r"150,000 classes.*not ids"):
        Confusion().update_many(ids, ids)
