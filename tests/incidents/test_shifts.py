"""Mild falls that last are found, and a rate that wanders is seldom taken for one."""

import numpy as np
import pytest

from streamprc._scores.deviance import shifted
from streamprc._scores.explanations.explain import Side
from streamprc._scores.incidents.bar import Bar
from streamprc._scores.incidents.evidence import weigh
from streamprc._scores.incidents.falls import find_falls
from streamprc._scores.incidents.quiet import smallest_fall
from streamprc._scores.incidents.telling import with_total
from streamprc._scores.incidents.wandering import wandering_share
from streamprc._scores.incidents.watched import Watched
from tests.incidents.samples import DAY, history, levels, segments, spans


def drawn(rates, rows, series, seed=0):
    random = np.random.default_rng(seed)
    counts = random.poisson(rows, (series, np.shape(rates)[-1]))
    return random.binomial(counts, rates) * 1.0, counts * 1.0


def wandering(series, steps):
    drift = np.random.default_rng(1).normal(0, 0.25, (series, steps))
    for step in range(1, steps):
        drift[:, step] = 0.9 * drift[:, step - 1] + np.sqrt(1 - 0.9**2) * drift[:, step]
    return shifted(0.2, drift)


def share_named(mistakes, rows):
    """Each series is watched by itself."""
    ones = np.ones(rows.shape[1], int)
    return weigh(mistakes, rows, None, Bar.of(ones, 1, ones)).strength.any(axis=1).mean()


@pytest.mark.parametrize(
    ("rows", "before", "during", "least"),
    [
        (200, (0.1, 30), (0.15, 30), 0.8),
        (200, (0.2, 30), (0.3, 30), 0.95),
        (57, (0.3, 42), (0.47, 18), 0.85),
        (2000, (0.1, 30), (0.12, 10), 0.8),
        (2000, (0.1, 7), (0.13, 7), 0.75),
        (10, (0.1, 20), (0.45, 10), 0.85),
        (500, (0.2, 200), (0.22, 180), 0.95),
    ],
)
def test_a_mild_fall_that_lasts_is_found(rows, before, during, least):
    assert share_named(*drawn(levels(before, during), rows, 200)) >= least


def test_steady_and_wandering_rates_are_seldom_named():
    assert share_named(*drawn(levels((0.2, 200)), 200, 400)) <= 0.02
    assert share_named(*drawn(wandering(600, 200), 200, 600)) <= 0.09


def test_many_wandering_segments_share_the_false_alarms_of_one():
    mistakes, rows = (x.reshape(10, 100, 60) for x in drawn(wandering(1000, 60), 200, 1000))
    runs = (with_total(Side(*run), range(100)) for run in zip(mistakes, rows, strict=True))
    assert sum(bool(find_falls([run])) for run in runs) <= 1


def test_segments_that_wander_are_told_from_segments_that_fell():
    assert wandering_share([drawn(wandering(50, 60), 200, 50)])[-1] == 1
    rates = np.tile(levels((0.2, 60)), (50, 1))
    rates[:3, 30:] = 0.5
    assert wandering_share([drawn(rates, 200, 50)])[-1] < 0.05


def test_a_mild_fall_in_one_of_many_segments_is_one_incident_that_stays_open():
    fallen, steady = levels((0.8, 30), (0.7, 200)), levels((0.8, 230))
    [incident] = segments({x: steady if x else fallen for x in range(30)}).incidents("recall")
    [(start, end)] = spans([incident])
    assert (incident.key, end) == (0, None)
    assert abs(start - 30) <= 2


def test_a_mild_fall_ends_when_the_score_is_back():
    m = history(levels((0.9, 30), (0.87, 30), (0.9, 20)), 2000, length=DAY)
    assert spans(m.incidents("recall"), DAY) == [(30, 60)]


@pytest.mark.parametrize("start", [10, 20, 39])
def test_twenty_misses_in_a_row_are_named_at_one_row_a_day(start):
    m = history(levels((1, start), (0, 20), (1, 39 - start)), 1, length=DAY)
    assert [first for first, _ in spans(m.incidents("recall"), DAY)] == [start]


@pytest.mark.parametrize("steps", [30, 60])
def test_a_fall_that_would_have_been_seen_is_seen_on_noisy_rows(steps):
    seen = 0
    for seed in range(20):
        mistakes, rows = drawn(levels((0.2, steps)), 200, 1, seed)
        _, least, length = smallest_fall([Watched(mistakes, rows)])
        mistakes[:, -length:], rows[:, -length:] = drawn(levels((least, length)), 200, 1, seed + 20)
        seen += bool(find_falls([Watched(mistakes, rows)]))
        assert least < 0.38
    assert seen >= 17


def test_the_total_that_shows_a_segments_fall_late_adds_no_incident():
    rates = np.tile(levels((0.2, 60)), (3, 1))
    rates[:2, 30:] = 0.3
    for seed in range(20):
        falls = find_falls([with_total(Side(*drawn(rates, 100, 3, seed)), "abc")])
        assert len(falls) <= 1 or all(fall.series for fall in falls)
