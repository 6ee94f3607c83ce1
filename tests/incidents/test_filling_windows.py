"""A row window that is not yet full has steps that suit the rows that it holds."""

import numpy as np
import pytest

from streamprc import Confusion, Segmented


def predictions(rows, start, end):
    """Of positives. Recall is 0.5 from `start` to `end`, and else 0.9."""
    place = np.arange(rows)
    recall = np.where((start <= place) & (place < end), 0.5, 0.9)
    return np.random.default_rng(0).random(rows) < recall


@pytest.mark.parametrize("window", [5000, 20_000, 1_000_000])
def test_a_fall_is_found_however_large_the_window(window):
    m = Confusion(window)
    m.update_many([1] * 5000, predictions(5000, 4000, 5000))
    for part in m, m.last(window):
        assert [(x.start, x.end) for x in part.incidents("recall")] == [(4000, None)]


def test_each_segment_has_steps_for_its_own_rows():
    by = Segmented(Confusion(1_000_000))
    by.update_many(["small"] * 1000, [1] * 1000, predictions(1000, 800, 1000))
    by.update_many(["large"] * 50_000, [1] * 50_000, predictions(50_000, 40_000, 50_000))
    found = {x.key: x.start for x in by.incidents("recall")}
    assert found == {"small": pytest.approx(800, abs=20), "large": 40_000}


def test_an_incident_stays_where_it_is_as_rows_come():
    m, rows = Confusion(1_000_000), predictions(30_000, 4000, 6000)
    m.update_many([1] * 7000, rows[:7000])
    for batch in np.array_split(rows[7000:], 17):
        m.update_many([1] * len(batch), batch)
        assert [(x.start, x.end) for x in m.incidents("recall")] == [(4000, 6000)]
