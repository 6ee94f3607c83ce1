import itertools
import json
import pickle

import numpy as np
import pytest

from streamprc import Confusion, InputError, LabelJoin, ScoreCurve, Segmented, WindowError
from tests.incidents.samples import DAY, HOUR, MONDAY, at, fill, history, levels, segments, spans
from tests.support import run_python

STEADY = levels((0.9, 100))
BROKEN = levels((0.9, 60), (0.5, 40))


def test_a_fall_is_dated_and_its_scores_are_those_of_its_rows():
    m = history(levels((0.9, 60), (0.55, 10), (0.9, 30)))
    [incident] = m.incidents("recall")
    assert (incident.key, incident.start, incident.end) == (None, at(60), at(70))
    assert incident.before == pytest.approx(m.between(at(0), at(60)).recall())
    assert incident.during == pytest.approx(m.between(at(60), at(70)).recall())
    assert str(incident).endswith("on Wednesday 3 January 2024 at 12:00 UTC. It was back at 22:00.")


@pytest.mark.parametrize("score", ["precision", "recall", "f1", "accuracy"])
def test_each_score_is_stated_as_its_reader_gives_it(score):
    random, t = np.random.default_rng(0), np.arange(20_000)
    truth = random.choice(["cat", "dog", "fox"], len(t))
    wrong = random.random(len(t)) < np.where(t < 15_000, 0.1, 0.6)
    m = Confusion(step="500s")
    m.update_many(truth, np.where(wrong, random.permutation(truth), truth), t=t)
    [incident] = m.incidents(score, pos_label="dog")
    read = getattr(m.between(15_000, 20_000), score)
    assert incident.during == pytest.approx(
        read() if score == "accuracy" else read(pos_label="dog")
    )
    assert (" of dog fell" in str(incident)) == (score != "accuracy")


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([(0.6, 50), (0.9, 50)], []),
        ([(0.8, 60), (0.95, 6), (0.8, 40)], []),
        ([(0.9, 40), (0.2, 30), (0.9, 20), (0.7, 10)], [(40, 70), (90, None)]),
        ([(0.9, 40), (0.7, 40), (0.3, 20)], [(40, None), (80, None)]),
        ([(0.9, 40), (0.7, 40), (0.3, 20), (0.9, 20)], [(40, 100), (80, 100)]),
        ([(0.9, 40), (0.6, 500)], [(40, None)]),
        ([(0.9, 40), (0.2, 10), (0.7, 40)], [(40, None)]),
        ([(0.5, 40), (0.9, 50), (0.65, 10)], [(90, None)]),
        ([(0.2, 2), (0.9, 30), (0.6, 6)], [(32, None)]),
        ([(0.9, 50), (0.1, 1), (0.9, 20)], [(50, 51)]),
    ],
    ids=[
        *("rise", "return from a rise", "after a deeper one", "deepens", "deepens and ends"),
        "never becomes normal",
        *("half a recovery", "after an improvement", "after a bad start", "one step"),
    ],
)
def test_histories(runs, expected):
    assert spans(history(levels(*runs)).incidents("recall")) == expected


@pytest.mark.parametrize("seed", range(4))
def test_a_slide_of_every_segment_is_not_blamed_on_the_one_that_shows_it_first(seed):
    by, sliding = Segmented(Confusion(step="1h")), np.linspace(0.85, 0.55, 400)
    for key, rows in enumerate([8, 6, 20, 4, 2]):
        fill(by, np.append(np.full(240, 0.85), sliding), rows, key, seed=10 * seed + key)
    found = by.incidents("recall")
    assert {(incident.key, incident.end) for incident in found} == {(None, None)}
    assert len(found) <= 4


@pytest.mark.parametrize("seed", range(3))
def test_a_fall_after_a_large_improvement_is_named_on_few_rows(seed):
    recalls = levels((0.7, 60), (0.95, 40), (0.72, 15))
    [incident] = history(recalls, 40, seed=seed).incidents("recall")
    assert abs(spans([incident])[0][0] - 100) <= 2
    assert incident.before == pytest.approx(0.95, abs=0.02)
    by = segments({key: recalls if key == seed else np.full(115, 0.8) for key in range(12)}, 40)
    assert [incident.key for incident in by.incidents("recall")] == [seed]


def test_the_end_of_a_good_weekend_is_no_fall():
    assert history(np.tile(levels((0.8, 120), (0.91, 48)), 4)).incidents("recall") == []


def test_a_slide_of_one_segment_is_that_segments():
    sliding = np.append(np.full(100, 0.85), np.linspace(0.85, 0.45, 200))
    by = segments({"a": np.full(300, 0.85), "b": sliding, "c": np.full(300, 0.85)}, 30)
    assert {incident.key for incident in by.incidents("recall")} == {"b"}


def test_a_small_fall_on_many_rows_is_named():
    [incident] = history(levels((0.995, 20), (0.951, 3)), 20_000).incidents("recall")
    assert str(incident).startswith("Recall fell from 0.995 to 0.95")


@pytest.mark.parametrize(("good", "bad"), [(3, 2), (4, 1), (4, 4), (6, 2), (9, 3)])
def test_a_fall_shows_in_a_short_log(good, bad):
    m = history(levels((0.9, good), (0.5, bad)), 500, length=DAY)
    assert spans(m.incidents("recall"), DAY) == [(good, None)]


def test_a_fall_shows_through_a_daily_cycle_that_is_as_large():
    cycle = 0.8 + 0.1 * np.cos(np.arange(200) * np.pi / 12)
    assert history(cycle).incidents("recall") == []
    assert spans(history(cycle - levels((0, 140), (0.2, 60))).incidents("recall")) == [(140, None)]


def test_a_fall_of_the_best_hours_is_stated_against_those_hours():
    recalls = 0.75 + 0.15 * np.cos(np.arange(200) * np.pi / 12)
    recalls[166:171] = 0.78
    [incident] = history(recalls, 5000).incidents("recall")
    assert incident.before > 0.87 > 0.79 > incident.during


@pytest.mark.parametrize("length", [HOUR, DAY])
def test_a_weaker_weekend_is_no_incident_unless_it_goes_on(length):
    days = np.arange(35 * DAY // length) * length // DAY
    weekly = history(0.8 - 0.08 * (days % 7 >= 5), 3000, length=length)
    assert weekly.incidents("recall") == []
    lasting = history(0.8 - 0.08 * (days >= 5), 3000, length=length)
    assert spans(lasting.incidents("recall"), DAY) == [(5, None)]


def test_a_fall_that_comes_every_night_is_soon_learnt():
    nightly = 0.9 - 0.4 * (np.arange(24 * 20) % 24 >= 20)
    assert spans(history(nightly).incidents("recall")) == [(20, 24), (44, 48)]


def test_misses_in_bursts_are_seldom_named():
    def is_named(seed):
        random, m = np.random.default_rng(seed), Confusion(step="1d")
        sizes, caught = random.geometric(1 / 8.5, 1200), random.random(1200) < 0.8
        m.update_many([1] * 1200, caught, t=np.arange(1200) * DAY // 20, count=sizes)
        return bool(m.incidents("recall"))

    assert sum(map(is_named, range(40))) <= 3


def test_empty_and_sparse_steps_are_passed_over():
    rows = np.where(np.arange(100) % 10 < 3, 200, 0)
    assert spans(history(BROKEN, rows).incidents("recall")) == [(60, None)]
    [(start, end)] = spans(history(levels((0.9, 900), (0.5, 150)), 1).incidents("recall"))
    assert abs(start - 900) < 20
    assert end is None


def test_the_flag_rate_is_watched_both_ways_and_a_return_is_not_another_incident():
    m = history(levels((0.2, 40), (0.5, 250), (0.2, 40), (0.02, 10)))
    rise, fall = m.incidents("flag_rate")
    assert spans([rise, fall]) == [(40, 290), (330, None)]
    assert str(rise).startswith("The flag rate rose from 0.21 to 0.50")


def test_weighted_rows_are_judged_by_number_and_stated_by_weight():
    m = history(BROKEN, w=[1, 2.5] * 100)
    [incident] = m.incidents("recall")
    assert incident.during == pytest.approx(m.between(at(60), at(100)).recall())
    heavy = history(STEADY)
    heavy.update(1, 0, 1e9, t=at(99))
    assert heavy.incidents("recall") == []


@pytest.mark.parametrize("seed", range(3))
def test_a_fall_in_the_heavy_rows_alone_is_named(seed):
    m = history(STEADY, seed=seed)
    fill(m, levels((0.9, 60), (0.1, 40)), 3, seed=seed + 10, w=40.0)
    [incident] = m.incidents("recall")
    assert abs(spans([incident])[0][0] - 60) <= 2
    assert incident.during == pytest.approx(m.between(incident.start, at(100)).recall())


def test_more_misses_in_rows_of_no_weight_are_no_incident():
    m = fill(history(STEADY), levels((0.9, 60), (0.0, 40)), 80, seed=1, w=0.0)
    assert m.incidents("recall") == []


def test_half_a_recovery_that_lasts_is_not_ended_by_a_lucky_run():
    recalls = levels((0.85, 80), (0.4, 20), (0.75, 70))
    found = [spans(history(recalls, 90, seed=seed).incidents("recall")) for seed in range(20)]
    assert found.count([(80, None)]) >= 17
    # The others end it where it changed, and at once name what is left of it.
    assert all(run[-1][0] <= 102 and run[-1][1] is None for run in found)


def test_half_a_recovery_is_told_with_the_latest_score():
    m = history(levels((0.85, 60), (0.4, 30), (0.7, 30)))
    [incident] = m.incidents("recall")
    assert incident.latest == pytest.approx(m.between(at(110), at(120)).recall())
    assert str(incident).endswith(f"Lately it is {incident.latest:.2f}.")


def test_a_fall_is_stated_without_the_steps_of_a_further_one():
    m = history(levels((0.9, 40), (0.7, 40), (0.3, 20)))
    first, second = m.incidents("recall")
    assert first.during == second.before == pytest.approx(m.between(at(40), at(80)).recall())


def test_a_whole_recovery_after_half_of_one_ends_it():
    recalls = levels((0.85, 80), (0.4, 20), (0.72, 40), (0.85, 40))
    [(start, end)] = spans(history(recalls).incidents("recall"))
    assert (start, end) == (80, pytest.approx(140, abs=3))


@pytest.mark.parametrize("seed", range(3))
def test_a_bad_version_that_is_rolled_out_by_degrees_is_named_as_new(seed):
    by, share = Segmented(Confusion(step="1h"), names=["app"]), np.arange(-100, 60) / 40
    new = (300 * share.clip(0, 1)).astype(int)
    fill(by, np.full(160, 0.85), 300 - new, "4.2", seed=seed)
    fill(by, np.full(160, 0.55), new, "5.0", seed=seed + 10)
    [incident] = by.incidents("recall")
    assert "in app=5.0, which is new" in str(incident)


@pytest.mark.parametrize("window", [{"window": 5000}, {"step": 100}])
def test_windows_of_rows_date_it_by_row(window):
    m, by = Confusion(**window), Segmented(Confusion(**window), names=["os"])
    rows = [1] * 8000, ([1] * 9 + [0]) * 700 + [1, 0] * 500
    m.update_many(*rows)
    by.update_many(["ios"] * 8000, *rows)
    for source in m, m.last(3000), by["ios"], by:
        [incident] = source.incidents("recall", every=100)
        assert (incident.start, incident.during) == (7000, 0.5)
    assert m.incidents("recall")[0].start == 7000


def test_views_merges_and_longer_steps_agree():
    window = Confusion("10d", step="1h")
    m = fill(window.copy(), BROKEN) + fill(window.copy(), BROKEN, seed=1)
    for source in m, m.last("3d"), m.last("3d", ago="1d"), m.faded("1d"):
        assert spans(source.incidents("recall")) == [(60, None)]
    assert spans(m.incidents("recall", every="6h")) == [(60, None)]
    assert m.last("2d", ago="2d").incidents("recall") == []


def test_times_are_in_the_zone_asked_for():
    [incident] = history(BROKEN).incidents("recall", tz="Asia/Tokyo")
    assert incident.start == at(60)
    assert "at 21:00 JST" in str(incident)


def test_steps_that_wait_for_labels_are_left_out():
    m = Confusion(step="1h")
    join = LabelJoin(m, wait="5h")
    for row in range(40 * 50):
        t, caught = MONDAY.timestamp() + row * HOUR / 50, row % 10 > 0
        join.predict(row, caught, t=t)
        if row < 36 * 50 or not caught:
            join.label(row, True, t=t)
    assert m.last("4h").recall() == 0
    assert m.incidents("recall") == []


KEYS = list(itertools.product(["DE", "FR", "US"], ["4.1", "4.2"]))


def by_country_and_app(choose):
    return segments({key: choose(*key) for key in KEYS}, names=["country", "app"])


def test_one_broken_segment_is_one_incident_with_its_key():
    by = by_country_and_app(lambda *key: BROKEN if key == ("FR", "4.2") else STEADY)
    [incident] = by.incidents("recall")
    assert (incident.key, incident.start) == (("FR", "4.2"), at(60))
    assert str(incident).endswith(", in country=FR and app=4.2.")


@pytest.mark.parametrize("where", [{}, {"app": "4.2"}])
def test_a_cause_in_many_segments_is_one_incident_that_names_it(where):
    by = by_country_and_app(lambda _, app: BROKEN if where.get("app", app) == app else STEADY)
    [incident] = by.incidents("recall")
    assert incident.key is None
    assert incident.explanation.slices[0].where == where


def test_small_segments_that_show_a_general_fall_late_add_no_incident():
    by = segments(dict.fromkeys(range(60), levels((0.8, 100), (0.6, 80))), rows=12)
    assert [(x.key, x.start) for x in by.incidents("recall")] == [(None, at(100))]


def test_a_segment_that_breaks_during_another_incident_is_named():
    mild, later = levels((0.9, 40), (0.75, 60)), levels((0.9, 40), (0.75, 40), (0.2, 20))
    found = by_country_and_app(lambda *key: later if key == KEYS[0] else mild).incidents("recall")
    assert [(x.key, x.start) for x in found] == [(None, at(40)), (KEYS[0], at(80))]


def test_a_segment_that_stays_broken_after_the_rest_recover_is_named():
    brief = levels((0.9, 60), (0.5, 10), (0.9, 30))
    by = segments({key: brief if key else BROKEN for key in range(40)})
    assert [x.key for x in by.incidents("recall") if x.end is None] == [0]


def test_incidents_are_plain_values_and_users_text_stays_text():
    by = segments({"\x1b[2J\n": BROKEN, None: STEADY, "c": STEADY})
    [incident] = by.incidents("recall")
    assert str(incident).isprintable()
    assert b"_scores" not in pickle.dumps(incident)
    assert pickle.loads(pickle.dumps(incident)) == incident
    plain = json.loads(json.dumps(incident.to_dict(), allow_nan=False))
    assert (plain["start"], plain["end"]) == ("2024-01-03T12:00:00+00:00", None)
    assert (plain["where"], plain["text"]) == ({"key": "\x1b[2J\n"}, str(incident))


@pytest.mark.parametrize("window", [{"window": 10}, {"window": "1h"}, {"step": "1h"}, {"step": 5}])
def test_few_rows_or_none_have_no_incidents(window):
    m, by = Confusion(**window), Segmented(Confusion(**window))
    for _ in range(3):
        assert m.incidents("f1") == by.incidents("f1") == []
        m.update(0, 0)
        by.update("a", 0, 0)


def test_what_cannot_be_watched_is_refused():
    for unordered in Confusion(), history(STEADY).snapshot(), Segmented(Confusion()):
        with pytest.raises(WindowError, match="need the order of the rows"):
            unordered.incidents("recall")
    with pytest.raises(InputError, match="Pass one of: precision, recall"):
        history(STEADY).incidents("mcc")
    with pytest.raises(InputError, match="not a ScoreCurve"):
        Segmented(ScoreCurve("1h")).incidents("recall")
    animals = Confusion(10)
    animals.update("cat", "dog")
    with pytest.raises(InputError, match="Pass pos_label="):
        animals.incidents("recall")
    wide = Segmented(Confusion(step="1s"))
    wide.update_many(range(100), [1] * 100, [1] * 100, t=np.arange(100) * 3000)
    with pytest.raises(WindowError, match="Pass a longer `every`"):
        wide.incidents("recall")


def test_importing_the_package_loads_none_of_this():
    run_python(
        "-c",
        "import sys, streamprc; streamprc.Segmented\n"
        "assert not [x for x in sys.modules if 'incident' in x or 'expla' in x or 'finding' in x]",
    )
