import numpy as np
import pytest

from streamprc import Confusion, Segmented
from streamprc._scores.incidents.slides import onset_gains
from tests.incidents.samples import DAY, HOUR, at, fill, history, levels, segments, spans


def sliding(flat, steps, low, high=0.9):
    return np.append(np.full(flat, high), np.linspace(high, low, steps))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("flat", "steps", "low", "rows"),
    [(40, 60, 0.7, 500), (40, 60, 0.8, 500), (0, 90, 0.6, 2000), (0, 42, 0.65, 400)],
)
def test_a_slide_is_one_incident_stated_by_where_it_has_got_to(flat, steps, low, rows, seed):
    m = history(sliding(flat, steps, low), rows, length=DAY, seed=seed)
    [incident] = m.incidents("recall")
    [(start, end)] = spans([incident], DAY)
    assert end is None
    assert flat - 8 <= start <= flat + steps / 4
    latest = flat + steps - max((flat + steps - start) // 6, 3)
    assert incident.during == pytest.approx(m.between(at(latest, DAY), at(400, DAY)).recall())
    assert incident.gradual
    assert " by degrees, starting on " in str(incident)


def test_a_slide_shows_through_worse_weekends():
    recalls = sliding(0, 84, 0.62) - 0.05 * (np.arange(84) % 7 >= 5)
    [incident] = history(recalls, 2000, length=DAY).incidents("recall")
    assert (incident.end, incident.gradual) == (None, True)


def test_a_slide_of_one_segment_from_its_first_day_is_that_segments():
    recalls = {key: np.full(400, 0.9) for key in "abcdefgh"} | {"c": sliding(0, 400, 0.65)}
    assert [(x.key, x.gradual) for x in segments(recalls).incidents("recall")] == [("c", True)]


def test_a_long_slide_of_all_segments_is_nearly_always_one_incident():
    def found(seed):
        by = Segmented(Confusion(step="1h"))
        for key in range(6):
            fill(by, sliding(300, 600, 0.65, high=0.85), 15, key, seed=10 * seed + key)
        return [(x.key, x.gradual) for x in by.incidents("recall") if x.end is None]

    assert [found(seed) for seed in range(8)].count([(None, True)]) >= 7


def test_a_segment_that_breaks_during_a_slide_of_all_is_named():
    recalls = dict.fromkeys("abcde", sliding(100, 200, 0.7))
    recalls["c"] = np.append(recalls["c"][:280], levels((0.3, 20)))
    assert [x.key for x in segments(recalls).incidents("recall")] == [None, "c"]


def test_a_slide_that_has_levelled_off_is_stated_by_its_level():
    recalls = np.append(sliding(40, 40, 0.5), levels((0.5, 80)))
    [incident] = history(recalls, length=DAY).incidents("recall")
    assert (incident.gradual, incident.during) == (True, pytest.approx(0.5, abs=0.02))


@pytest.mark.parametrize("high", [0.9, 1.0])
def test_a_slide_that_is_mended_ends_then(high):
    recalls = np.append(sliding(30, 40, 0.4, high), levels((high, 12)))
    [(_, end)] = spans(history(recalls, 80, length=DAY).incidents("recall"), DAY)
    assert end == pytest.approx(70, abs=1)


def test_a_sudden_fall_in_a_slide_is_a_second_incident():
    recalls = np.append(sliding(30, 60, 0.75), levels((0.3, 6)))
    slide, fall = history(recalls, 500, length=DAY).incidents("recall")
    assert (slide.gradual, fall.gradual, fall.start) == (True, False, at(90, DAY))
    assert slide.during == pytest.approx(0.76, abs=0.02)


@pytest.mark.parametrize("seed", range(5))
def test_a_sudden_fall_is_no_slide(seed):
    [incident] = history(levels((0.9, 60), (0.8, 60)), length=DAY, seed=seed).incidents("recall")
    assert not incident.gradual


def test_a_steady_improvement_is_no_incident():
    assert history(sliding(20, 100, 0.95, high=0.6), 500, length=DAY).incidents("recall") == []


@pytest.mark.parametrize("period", [24, 168])
def test_the_slope_of_a_cycle_that_has_come_round_is_no_slide(period):
    cycle = 0.8 + 0.06 * np.cos(np.arange(3 * period) * 2 * np.pi / period)
    found = [history(cycle, length=HOUR, seed=seed).incidents("recall") for seed in range(10)]
    # A fall that was named is kept out of the history, so its first repeat is named too.
    learnt = [run for run in found if not run or run[0].start >= at(period)]
    assert len(learnt) >= 8
    assert not any(learnt)


def test_the_gains_are_those_of_least_squares():
    random = np.random.default_rng(0)
    variances, steps = random.uniform(1, 5, 30), np.arange(30)
    values = random.normal(size=30) + 0.3 * steps

    def gain(shape):
        error = [
            np.polyfit(shape, values, degree, w=np.sqrt(variances), full=True)[1][0]
            for degree in (0, 1)
        ]
        return (error[0] - error[1]) / 2

    sloped, level = onset_gains(values * variances, variances)
    assert sloped[12] == pytest.approx(gain(np.maximum(steps - 11.0, 0)))
    assert level[12] == pytest.approx(gain(1.0 * (steps >= 12)))
