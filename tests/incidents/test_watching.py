"""What a watch needs of the functions on arrays."""

import numpy as np
import pytest

from streamprc._scores.explanations.explain import Side
from streamprc._scores.findings import quiet_text
from streamprc._scores.incidents.falls import find_falls
from streamprc._scores.incidents.quiet import smallest_fall
from streamprc._scores.incidents.telling import with_total
from streamprc._scores.incidents.volume import find_dry_spells
from streamprc._scores.incidents.watched import Watched
from tests.incidents.samples import DAY, HOUR, levels


def total(rates, rows=200, seed=0):
    rows = np.broadcast_to(rows, len(rates))
    return Watched(np.random.default_rng(seed).binomial(rows, rates)[None] * 1.0, rows[None] * 1.0)


def troubled(seed, steps=70):
    """Segments of many sizes, some new, with a cycle and a few falls of any depth."""
    random = np.random.default_rng(seed)
    rates = np.tile(0.15 + random.choice([0, 0.06]) * np.sin(np.arange(steps) * np.pi / 12), (4, 1))
    for _ in range(3):
        start, which = random.integers(5, steps), random.random(4) < 0.5
        rates[which, start : start + random.integers(1, 25)] += random.uniform(0.05, 0.25)
    rows = random.poisson([[400], [100], [20], [2]], (4, steps))
    rows[1, : random.integers(30)] = 0
    return Side(random.binomial(rows, rates) * 1.0, rows * 1.0)


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_later_steps_change_nothing_that_was_said(seed):
    side, clock = troubled(seed), (np.arange(70) + 30.0 * seed) * HOUR

    def falls(steps):
        watched = with_total(Side(side.mistakes[:, :steps], side.rows[:, :steps]), "abcd")
        return find_falls([watched._replace(both_ways=seed % 2 == 1)], clock[:steps])

    def said(falls, steps):
        return [
            (x.series, x.start, x.seen, x.before, x.end if (x.closed or steps) < steps else None)
            for x in falls
            if x.seen < steps
        ]

    whole = falls(70)
    assert whole
    for steps in range(0, 70, 3):
        assert said(falls(steps), steps) == said(whole, steps)


def test_falls_of_two_scores_that_begin_together_are_one():
    rates = levels((0.1, 50), (0.5, 10))
    [fall] = find_falls([total(rates), total(rates, seed=1)])
    assert (fall.watched, fall.also) == (0, ((1, 0),))


def test_the_first_rows_of_a_step_do_not_close_an_incident():
    watched = total(levels((0.1, 50), (0.6, 10), (0.1, 2)), [2000] * 61 + [400])
    assert find_falls([watched])[0].end == 60
    assert find_falls([watched], unfinished=True)[0].end is None


def test_the_smallest_fall_is_about_the_least_that_is_found():
    usual, least, steps = smallest_fall([total(levels((0.2, 100)))])
    assert usual == pytest.approx(0.2, abs=0.01)
    for share, is_found in (0.4, False), (1.5, True):
        rates = levels((0.2, 100 - steps), (0.2 + share * (least - 0.2), steps))
        assert bool(find_falls([total(rates)])) == is_found
    assert smallest_fall([total(levels((0.2, 4)))]) is None
    assert quiet_text("f1", None) == "There is too little history to tell whether F1 fell."


def feed(shape, length, days=28):
    clock = np.arange(days * DAY // length) * float(length)
    hour, is_weekday = clock % DAY / HOUR, clock // DAY % 7 < 5
    means = {
        "steady": 100 + 0 * clock,
        "office": 100 * is_weekday * ((length >= DAY) | (hour >= 9) & (hour < 17)),
        "nights": 100 + 97 * np.sin(hour * np.pi / 12),
        "sparse": 0.3 + 0 * clock,
        "nightly batch": 5000 * (hour < length / HOUR),
        "weekly batch": 5000 * (clock % (7 * DAY) == 0),
        "clumps": 100 * np.random.default_rng(1).poisson(0.4, len(clock)),
    }[shape]
    return np.random.default_rng(0).poisson(means) * 1.0, clock


@pytest.mark.parametrize("length", [HOUR / 4, HOUR, DAY])
@pytest.mark.parametrize(
    "shape", ["steady", "office", "nights", "sparse", "nightly batch", "weekly batch", "clumps"]
)
def test_a_feed_that_keeps_its_habits_has_not_dried_up(shape, length):
    assert find_dry_spells(*feed(shape, int(length))) == []


@pytest.mark.parametrize(
    ("shape", "start", "within"),
    [("steady", 0, 2), ("office", 9, 2), ("nightly batch", 0, 25), ("sparse", 0, 150)],
)
def test_a_feed_that_stops_has_dried_up(shape, start, within):
    rows, clock = feed(shape, HOUR)
    rows[15 * 24 :] = 0
    [spell] = find_dry_spells(rows, clock)
    assert abs(spell.start - 15 * 24 - start) <= (12 if shape == "sparse" else 0)
    assert spell.seen - spell.start < within
    assert (spell.end, spell.during) == (None, 0)


def test_a_trickle_is_dry_and_an_unfinished_step_is_not():
    [spell] = find_dry_spells(levels((100, 20), (5, 6), (100, 3)))
    assert (spell.start, spell.end, spell.before, spell.during) == (20, 26, 100, 5)
    assert find_dry_spells(levels((100, 20), (0, 2)), unfinished=True) == []
