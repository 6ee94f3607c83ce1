"""What the commands conclude: whether the model is worse, since when, and where."""

import csv
import re
import time
from datetime import datetime

import numpy as np
import pytest
from sklearn.metrics import recall_score

from tests.cli.running import streamprc, write
from tests.cli.test_one_answer import flags
from tests.cli.traffic import HOUR, MONDAY, missing, saved, traffic
from tests.cli.watch.driving import append, jsonl


@pytest.fixture
def report(tmp_path):
    def run(frame, *more):
        log = saved(frame, tmp_path / "log.csv")
        return streamprc("report --json --time t", log, *more).json

    return run


def hour_of(incident, end="start"):
    return (datetime.fromisoformat(incident[end]).timestamp() - MONDAY) / HOUR


def kinds(found):
    return [(x["kind"], x["score"]) for x in found["incidents"]]


def test_a_steady_log_says_how_small_a_fall_would_show(report):
    found = report(traffic(), "--by app")
    assert found["incidents"] == []
    assert found["verdict"].startswith("Recall shows no clear fall. One from 0.90 to 0.7")


def test_a_short_log_and_a_log_without_times_say_so(report, tmp_path):
    assert "too little history" in (verdict := report(traffic(3), "--every 1h")["verdict"])
    assert "A shorter --every" in verdict
    untimed = streamprc("report --json", saved(traffic(3), tmp_path / "plain.csv")).json
    assert "pass --time" in untimed["verdict"]


@pytest.mark.parametrize("steps", ["", "--every 1h", "--every 1h --window 12h"])
def test_a_fall_is_one_incident_with_its_start_and_its_slice(report, steps):
    frame = missing(traffic(), "hour >= 62 and app == '4.2' and os == 'android'", 0.8)
    found = report(frame, "--by app --explain os", steps)
    (incident,) = found["incidents"]
    assert (incident["kind"], incident["score"], incident["end"]) == ("score", "recall", None)
    assert abs(hour_of(incident) - 62) <= 1
    assert incident["explanation"]["slices"][0]["where"] == {"app": "4.2", "os": "android"}
    assert "in app=4.2 and os=android" in found["verdict"]
    assert found["verdict"].startswith(incident["text"])


def test_a_present_fall_leads_an_older_and_deeper_one(report):
    frame = missing(missing(traffic(120), "40 <= hour < 50", 0.9), "hour >= 110", 0.3)
    old, new = (found := report(frame))["incidents"]
    assert (hour_of(old), hour_of(old, "end"), new["end"]) == (40, 50, None)
    assert found["verdict"].startswith(new["text"])


@pytest.mark.parametrize("seed", range(3))
def test_falls_in_two_slices_that_overlap_each_have_their_own_times(report, seed):
    frame = missing(traffic(120, 400, seed), "50 <= hour < 90 and app == '4.2'")
    frame = missing(frame, "hour >= 70 and os == 'ios'", 0.3, seed=2)
    old, new = (found := report(frame, "--explain app --explain os"))["incidents"]
    assert (old["where"], new["end"], "in os=ios." in new["text"]) == ({"app": "4.2"}, None, True)
    hours = hour_of(old), hour_of(old, "end"), hour_of(new)
    assert hours == pytest.approx((50, 90, 70), abs=2)
    rows = frame[frame.hour.between(hours[0], hour_of(new) - 1) & (frame.app == "4.2")]
    assert old["during"] == pytest.approx(recall_score(rows.y_true, rows.y_pred))
    assert found["verdict"].startswith(new["text"])
    assert "It also got worse" not in found["verdict"]


@pytest.mark.parametrize("seed", range(3))
def test_the_slide_of_a_slice_is_named_though_the_total_hardly_shows_it(report, seed):
    frame = traffic(160, 120, seed)
    frame = missing(frame, "app == '4.2' and os == 'ios'", 0.55 * (frame.hour - 50) / 110)
    (incident,) = report(frame, "--explain app --explain os")["incidents"]
    assert (incident["gradual"], "in app=4.2 and os=ios." in incident["text"]) == (True, True)


def test_a_bad_version_that_is_rolled_out_is_not_excused_as_traffic(report):
    frame = traffic(120)
    is_updated = np.random.default_rng(3).random(len(frame)) < (frame.hour - 70) / 30
    frame = missing(frame.assign(app=frame.app.mask(is_updated, "5.0")), "app == '5.0'", 0.4)
    (incident,) = report(frame, "--explain app --explain os")["incidents"]
    assert "in app=5.0, which is new" in incident["text"]


def test_a_last_step_that_may_be_a_burst_gets_no_all_clear(report):
    found = report(missing(traffic(72, 30), "hour == 71", 1), "--every 1h")
    assert found["incidents"] == []
    assert found["verdict"].startswith("Recall is 0.00 in the last hour, against 0.89 before.")


def test_a_drift_that_may_be_wandering_gets_no_all_clear(report):
    frame = traffic(14, 2000)
    found = report(missing(frame, "hour >= 0", 0.2 * frame.hour / 13), "--every 1h")
    assert found["incidents"] == []
    assert re.match(
        r"Recall was 0\.(89|9\d) at first, and is 0\.7\d in the last 2 hours", found["verdict"]
    )


def test_a_later_fall_is_no_part_of_an_earlier_ones_explanation(report):
    frame = missing(traffic(120), "hour >= 50 and app == '4.2'")
    frame = missing(frame, "hour >= 90 and os == 'ios'", seed=2)
    found = report(frame, "--by app --explain os --every 1h")["incidents"]
    causes = [[part["where"] for part in x["explanation"]["slices"]] for x in found]
    assert causes == [[{"app": "4.2"}], [{"os": "ios"}]]


@pytest.mark.parametrize("seed", range(3))
def test_a_partial_recovery_opens_no_incident_of_another_score(report, seed):
    frame = missing(traffic(240, 300, seed), "hour >= 120", 0.25)
    frame = missing(frame, "120 <= hour < 160", 0.5, seed=2)
    assert kinds(report(frame, "--every 1h")) == [("score", "recall")]


@pytest.mark.parametrize("seed", range(5))
def test_a_new_segment_that_does_badly_is_named_as_new(report, seed):
    frame = traffic(160, 100, seed)
    frame.loc[frame.eval("hour >= 100 and id % 5 == 0"), "app"] = "5.0"
    (incident,) = report(missing(frame, "app == '5.0'"), "--by app --every 1h")["incidents"]
    assert "in app=5.0, which is new." in incident["text"]


@pytest.mark.parametrize("seed", range(3))
def test_the_flag_rate_does_not_repeat_a_recall_that_goes_on_sliding(report, seed):
    frame = traffic(400, 100, seed)
    sliding = missing(frame, "app == '4.2'", np.clip((frame.hour - 100) / 400, 0, 1), seed + 9)
    found = report(sliding, "--by app")["incidents"]
    first = min(x["start"] for x in found if x["score"] == "recall")
    assert not [x for x in found if x["kind"] == "flag_rate" and x["start"] >= first]


def test_a_rise_is_no_incident(report):
    assert report(missing(traffic(), "hour < 40"))["incidents"] == []


def test_a_long_log_of_very_few_rows_is_not_said_to_lack_history(report):
    frame = missing(traffic(40, 2), "hour >= 0", 0.7)
    assert "so few rows" in report(frame, "--every 1h")["verdict"]


def test_weighted_rows_are_stated_by_their_weight(report):
    frame = missing(traffic(), "hour >= 60")
    frame["w"] = np.where(frame.y_true == frame.y_pred, 1, 5)
    (incident,) = report(frame, "--weight w --every 1h")["incidents"]
    fallen = frame[frame.hour >= hour_of(incident)]
    weighted = recall_score(fallen.y_true, fallen.y_pred, sample_weight=fallen.w)
    assert incident["during"] == pytest.approx(weighted)


def test_among_many_classes_the_one_that_fell_is_named(report):
    frame, random = traffic(), np.random.default_rng(0)
    frame["y_true"] = random.choice(["cat", "dog", "owl", "fox"], len(frame))
    wrong = np.where((frame.hour >= 60) & (frame.y_true == "owl"), 0.7, 0.1)
    frame["y_pred"] = frame.y_true.mask(random.random(len(frame)) < wrong, "bat")
    (incident,) = report(frame)["incidents"]
    assert (incident["score"], incident["label"]) == ("recall", "owl")


def of_classes(seed, classes, where, chance):
    frame, random = traffic(rows=400, seed=seed), np.random.default_rng(seed + 50)
    frame["y_true"] = random.integers(0, classes, len(frame))
    chances = np.where(frame.eval(f"hour >= 60 and {where}"), chance, 0.1)
    return frame.assign(y_pred=(frame.y_true + (random.random(len(frame)) < chances)) % classes)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("columns", ["--by app --explain os", "--explain app --explain os"])
def test_a_class_that_fails_in_one_segment_is_one_incident_of_both(report, seed, columns):
    frame = of_classes(seed, 4, "app == '4.2' and y_true == 3", 0.6)
    (incident,) = report(frame, columns)["incidents"]
    assert (incident["score"], incident["label"]) == ("recall", 3)
    assert re.match(r"Recall of 3 fell from .*, in app=4\.2\.", incident["text"])
    fallen = frame.query(
        f"app == '4.2' and y_true == 3 and t >= {MONDAY + hour_of(incident) * HOUR}"
    )
    assert incident["explanation"]["slices"][0]["after"] == pytest.approx(
        (fallen.y_pred == 3).mean()
    )


@pytest.mark.parametrize("columns", ["--by app", "--explain app"])
def test_two_classes_that_fail_are_named_and_all_classes_are_accuracy(report, columns):
    found = report(of_classes(3, 8, "app == '4.2' and y_true in (3, 4)", 0.6), columns)
    assert set(re.findall(r"Recall of (.)", str(found["incidents"]))) == {"3", "4"}
    (incident,) = report(of_classes(0, 8, "app == '4.2'", 0.3), columns)["incidents"]
    assert re.match(r"Accuracy fell from .*, in app=4\.2\.", incident["text"])


def test_a_fall_does_not_discount_the_best_threshold(report):
    frame = traffic(rows=600)
    score = np.random.default_rng(0).normal(frame.y_true * np.where(frame.hour < 50, 3, 1), 1)
    best = report(frame.assign(p=score), "--score p --threshold 2")["best_threshold"]
    assert best["f1"] - 0.01 < best["expected_f1"] <= best["f1"]


def test_a_few_rows_without_a_label_do_not_hide_a_fall(report):
    frame = missing(traffic(), "hour >= 60")
    frame["y_true"] = frame.y_true.astype("Int64").mask(frame.id % 20 == 0)
    assert kinds(report(frame)) == [("score", "recall")]


def test_one_wrong_time_does_not_hide_a_fall(report):
    frame = missing(traffic(), "hour >= 60")
    frame.loc[100, "t"] = 86_400 * 400
    assert [hour_of(x) for x in report(frame)["incidents"]] == [60]


def test_the_flag_rate_is_watched_before_any_label_is_due(report, tmp_path):
    frame = missing(traffic(), "hour >= 60")
    labels = saved(frame[frame.hour < 48][["id", "y_true"]], tmp_path / "labels.csv")
    found = report(frame.drop(columns="y_true"), "--id id --wait 1d --labels", labels)
    assert kinds(found) == [("flag_rate", "flag_rate")]


def test_a_falling_estimate_is_an_incident_that_says_what_it_assumes(report, tmp_path):
    frame, random = traffic(), np.random.default_rng(0)
    sure = random.choice([0.02, 0.98], len(frame))
    frame["p"] = np.where(frame.hour >= 60, np.where(sure > 0.5, 0.98, 0.4), sure)
    frame["p"] = frame.p.mask(frame.id % 10 == 0, 0.4)
    frame["y_true"] = (random.random(len(frame)) < frame.p).astype(int)
    past = saved(frame[frame.hour < 24], tmp_path / "past.csv")
    found = report(frame.drop(columns="y_true"), "--score p --threshold 0.5 --reference", past)
    assert kinds(found) == [("estimate", "recall")]
    assert "holds if a score means what it did in past.csv" in found["verdict"]


def test_a_falling_estimate_says_where_the_flag_rate_moved(report, tmp_path):
    frame, random = traffic(), np.random.default_rng(0)
    frame["p"] = np.where(frame.id % 10 == 0, 0.4, random.choice([0.02, 0.98], len(frame)))
    frame["p"] = frame.p.mask(frame.eval("hour >= 60 and os == 'ios'"), 0.4)
    frame["y_true"] = (random.random(len(frame)) < frame.p).astype(int)
    past = saved(frame[frame.hour < 24], tmp_path / "past.csv")
    options = "--by os --score p --threshold 0.5 --reference"
    found = report(frame.drop(columns="y_true"), options, past)
    assert kinds(found) == [("estimate", "recall")]
    assert "The flag rate fell in os=ios" in found["verdict"]


def test_predictions_that_dry_up_are_an_incident(report):
    (incident,) = report(traffic(120).query("not 80 <= hour < 90"))["incidents"]
    assert (incident["kind"], hour_of(incident), hour_of(incident, "end")) == ("rows", 80, 90)


class TestFeeds:
    """Reviews label the flagged rows, and chargebacks the missed frauds."""

    @pytest.fixture
    def judge(self, tmp_path):
        frame = traffic(240, 50)
        log = saved(frame.drop(columns="y_true"), tmp_path / "log.csv")

        def run(*more, **feeds):
            labels = []
            for name, rows in feeds.items():
                path = saved(frame.query(rows)[["id", "y_true"]], tmp_path / f"{name}.csv")
                labels += ["--labels", path]
            late = "--id id --time t --wait 1d --default 0 --json"
            return streamprc("report", log, labels, late, *more)

        return run

    def test_a_dead_one_is_named_and_its_scores_are_not_final(self, judge):
        feeds = {"reviews": "y_pred == 1", "chargebacks": "y_true > y_pred and hour < 150"}
        found = judge(**feeds).json
        (incident,) = found["incidents"]
        assert (incident["kind"], incident["source"]) == ("labels", "chargebacks.csv")
        assert abs(hour_of(incident) - 150) <= 1
        assert "chargebacks.csv" in found["notes"][0]
        gated = judge("--fail-under recall=0.5", **feeds)
        assert (gated.status, "lacks the labels of chargebacks.csv" in gated.err) == (1, True)

    @pytest.mark.parametrize(
        "feeds",
        [
            {"reviews": "y_pred == 1", "audits": "y_true > y_pred and id % 100 == 0"},
            {"reviews": "y_pred == 1", "weekly": "y_true > y_pred and hour % 48 < 24"},
            {"first": "y_true == 1 and hour < 100", "second": "y_true == 1 and hour >= 100"},
        ],
    )
    def test_one_that_is_sparse_or_pauses_or_hands_over_is_no_fault(self, judge, feeds):
        found = judge("--fail-under recall=0.5", **feeds).json
        assert "labels" not in [x["kind"] for x in found["incidents"]]

    def test_labels_that_thin_out_before_it_dies_are_no_fall_of_precision(self, judge):
        found = judge(labels="y_true == 1 and hour + id % 20 < 170").json
        assert [x["kind"] for x in found["incidents"]] == ["labels"]

    def test_labels_that_stop_in_one_segment_are_suspected(self, judge):
        found = judge("--explain app", labels="y_true == 1 and (hour < 150 or app != '4.2')").json
        assert "Hardly any row in app=4.2 was labelled positive then" in found["verdict"]

    def test_scores_of_a_window_after_its_outage_are_final_again(self, judge):
        feeds = {"reviews": "y_pred == 1", "chargebacks": "y_true > y_pred and not 60 < hour < 99"}
        assert judge("--fail-under recall=0.5", **feeds).status == 1
        assert judge("--fail-under recall=0.5 --window 2d", **feeds).status == 0


@pytest.mark.parametrize("steps", [{}, {"every": "hour", "tz": "Asia/Kolkata"}])
def test_report_merge_and_watch_find_the_same(stepped, tmp_path, steps):
    frame = missing(traffic(), "hour >= 60 and app == '4.2'", 0.8).sample(frac=1, random_state=0)
    options = {"time": "t", "by": ["app"], "explain": ["os"]} | steps
    logs = [saved(frame[n::2], tmp_path / f"{n}.csv") for n in range(2)]
    whole = streamprc("report --json", logs, flags(options)).json
    assert len(whole["incidents"]) == 1
    for log in logs:
        streamprc("report", log, flags(options), "--save", log.with_suffix(".state"))
    assert streamprc("merge --json", [x.with_suffix(".state") for x in logs]).json == whole
    watch = stepped(logs, tmp_path / "watch.state", **options)
    assert watch.report() == whole
    assert watch.metric("incident", kind="score", score="recall", app="4.2") == 1
    assert watch.metric("incident", kind="rows") == 0
    assert watch.metric("total_recall") == whole["classes"][1]["recall"]
    watch.stop()
    assert streamprc("merge --json", tmp_path / "watch.state").json == whole


def test_a_floor_names_the_segment_that_is_clearly_under_it(stepped, tmp_path):
    log = saved(missing(traffic(), "app == '4.3'", 0.3), tmp_path / "log.csv")
    options = {"time": "t", "by": ["app"], "window": "1d"}
    (incident,) = stepped(log, floor=["recall=0.75"], **options).report()["incidents"]
    assert (incident["kind"], incident["key"]) == ("floor", "4.3")
    assert stepped(log, floor=["recall=0.6"], **options).report()["incidents"] == []


def test_a_live_log_that_goes_silent_is_an_incident(stepped, tmp_path, monkeypatch):
    now, log = time.time(), tmp_path / "log.jsonl"
    append(log, jsonl({"t": now - age, "y_true": 1, "y_pred": 1} for age in range(600, 0, -1)))
    watch = stepped(log, time="t")
    assert (watch.report()["incidents"], watch.monitor.health.state) == ([], "well")
    monkeypatch.setattr(time, "time", lambda: now + HOUR)
    assert kinds(watch.report()) == [("rows", None)]
    assert "Has it stopped?" in watch.monitor.health.problems[0]


class TestBaseline:
    @pytest.fixture
    def compare(self, tmp_path):
        before = saved(traffic(24, seed=5), tmp_path / "before.csv")

        def run(frame, *more):
            log = saved(frame, tmp_path / "log.csv")
            return streamprc("report --by app --explain os --baseline", before, log, *more)

        return run

    def test_a_clear_fall_is_explained_and_fails_the_gate(self, compare):
        frame = missing(traffic(24), "os == 'ios'")
        found = compare(frame, "--json").json
        assert found["explanation"]["after"] == recall_score(frame.y_true, frame.y_pred)
        assert [x["where"] for x in found["explanation"]["slices"]] == [{"os": "ios"}]
        assert found["verdict"].startswith("Against before.csv, recall fell from 0.")
        assert compare(frame, "--fail-if-worse recall").status == 1

    def test_chance_passes_the_gate(self, compare):
        assert compare(traffic(24), "--fail-if-worse recall --fail-if-worse f1").status == 0

    def test_a_saved_state_serves_as_its_log_does(self, compare, tmp_path):
        frame, state = missing(traffic(24), "os == 'ios'"), tmp_path / "before.state"
        wanted = compare(frame, "--json").json["explanation"]
        streamprc("report --by app --explain os --save", state, tmp_path / "before.csv")
        same = "report --json --by app --explain os --baseline", state, tmp_path / "log.csv"
        assert streamprc(*same).json["explanation"] == wanted
        assert "same --by" in streamprc("report --by os --baseline", state, same[-1]).refusal


def test_mistakes_are_written_with_their_lines_and_never_as_formulas(tmp_path):
    rows = ["1,true,a", "1,0,=1+1", "0,1,-5", "0,,@x", ",1,b", "cat,dog,-5+a"]
    log, path = write(tmp_path / "log.csv", "y_true,y_pred,k", *rows), tmp_path / "wrong.csv"
    assert streamprc("report --by k --mistakes", path, log).status == 0
    head, *found = csv.reader(path.read_text().splitlines())
    assert head == ["file", "line", "k", "y_true", "y_pred"]
    assert [x[1:3] for x in found] == [["3", "'=1+1"], ["4", "-5"], ["5", "'@x"], ["7", "'-5+a"]]
    assert "would write over" in streamprc("report --mistakes", log, log).refusal


@pytest.mark.parametrize(
    ("rows", "options", "wanted"),
    [
        ("1,1.0 true,1 0,1.0 FALSE,1", "--pred p", "0,1 0,1"),
        ("t,1 f,0 t,0", "--pred p", "1,0"),
        ("t,1 f,f cat,cat", "--pred p", "t,1"),
        ("1,0.2 -1,0.2 -1,0.9", "--score p --threshold 0.5", "1,-1 -1,1"),
        ("t,0.2 f,0.2 f,0.9 t,0.9", "--score p --threshold 0.5", "1,0 0,1"),
        ("bad,0.2 ok,0.2 ok,0.9", "--score p --threshold 0.5 --pos-label bad", "bad,ok ok,bad"),
        ("bad,0.2 ok,0.2 ok,0.9", "--probs p --pos-label bad", "bad,ok ok,bad"),
        ("bad,0.9 ok,0.2", "--probs p --pos-label bad", ""),
        ("a|b,b|a a,a|b", "--pred p --label-separator |", '["a"],["a","b"]'),
    ],
)
def test_mistakes_are_the_rows_and_the_classes_of_the_tables(tmp_path, rows, options, wanted):
    log, path = write(tmp_path / "log.csv", "y_true,p", *rows.split()), tmp_path / "wrong.csv"
    report = streamprc("report --json --mistakes", path, options, log).json
    _, *found = csv.reader(path.read_text().splitlines())
    assert [",".join(row[-2:]).replace(" ", "") for row in found] == wanted.split()
    assert len(found) == round(report["n"] * (1 - report["accuracy"]))


def test_mistakes_of_probabilities_have_the_probability(tmp_path):
    log, path = write(tmp_path / "log.csv", "y_true,p", "1,0.25", "1,0.75"), tmp_path / "wrong.csv"
    assert streamprc("report --probs p --mistakes", path, log).status == 0
    head, found = csv.reader(path.read_text().splitlines())
    assert dict(zip(head[2:], found[2:], strict=True)) == {
        "probability": "0.25",
        "y_true": "1",
        "prediction": "0",
    }


def test_the_verdict_of_a_comparison_says_which_model_is_better(tmp_path):
    frame = traffic(6)
    log = saved(frame.assign(new=frame.y_true), tmp_path / "log.csv")
    verdict = streamprc("report --json --against new", log).json["verdict"]
    assert verdict == "The challenger's F1 is better, beyond chance."
