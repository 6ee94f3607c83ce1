"""The first screen: the verdict, and each incident with its evidence."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score

from streamprc import Confusion, Segmented
from tests.browser import PHONE
from tests.cli.running import streamprc
from tests.cli.traffic import HOUR, missing, saved, traffic
from tests.page.reading import column, require_fit, top, unfold, words

HOURLY = "--time t --every 1h"


def recall_of(frame, where):
    rows = frame.query(where)
    return recall_score(rows.y_true, rows.y_pred, sample_weight=rows.get("w"))


def test_an_open_incident_leads_with_its_slice_and_the_segments_of_its_time(told, tmp_path):
    frame = missing(traffic(), "hour >= 60 and app == '4.2' and os == 'ios'", 0.8)
    page, terminal = told(frame, HOURLY, "--by app --by os")
    tops = [top(page, x) for x in ("#verdict", ".course", ".segments", "#recall", "#series")]
    assert tops == sorted(tops)
    assert tops[2] < 800
    assert page.locator("details[open]").count() == 0
    assert "app=4.2 and os=ios" in words(page, "#verdict .outage")
    assert column(page, ".explanation bdi") == ["app=4.2, os=ios"]
    during = recall_of(frame, "hour >= 60 and app == '4.2' and os == 'ios'")
    assert re.match(rf"4.2, ios \S+ {during:.3f}", words(page, ".segments tbody tr"))
    assert terminal.startswith(words(page, "#verdict"))
    assert re.search(rf"at that time .* 4.2, ios \S+ {during:.4f} .* accuracy", terminal)
    require_fit(unfold(page, "details"))

    found = streamprc("report", tmp_path / "log.csv", HOURLY, "--by app --by os --json").json
    for segment in found["incidents"][0]["segments"]:
        where = "hour >= 60 and app == '{}' and os == '{}'".format(*segment["key"])
        assert segment["during"] == pytest.approx(recall_of(frame, where))
        assert segment["n"] == len(frame.query(where))


def test_a_slice_of_a_factor_is_drawn_above_the_total(told):
    page, _ = told(missing(traffic(), "hour >= 60 and app == '4.2'"), HOURLY, "--explain app")
    assert column(page, ".course h3") == ["Recall in app=4.2", "Recall overall"]


def test_the_segments_of_an_incident_may_be_numbers_and_an_overflow(show):
    frame, counts = missing(traffic(), "hour >= 60"), Segmented(Confusion(step="1h"), 3)
    keys = list(zip(frame.id % 2, frame.id % 3, strict=True))
    counts.update_many(keys, frame.y_true, frame.y_pred, t=frame.t)
    assert column(show(counts, "--every 1h"), ".segments bdi")[0] == "(overflow)"


def test_each_fall_is_named_and_a_rise_is_not(told):
    page, terminal = told(missing(traffic(120), "40 <= hour < 46 or 80 <= hour < 86"), HOURLY)
    falls = column(page, ".outage")
    assert len(falls) == 2
    assert all(text.startswith("Recall fell") and terminal.count(text) == 1 for text in falls)
    page, _ = told(missing(traffic(), "hour < 40"), HOURLY)
    assert 'class="outage"' not in page.content()


def test_a_small_fall_on_many_rows_is_drawn_on_a_scale_that_shows_it(told):
    frame = traffic(48, 2000).assign(y_pred=lambda x: x.y_true)
    page, _ = told(missing(missing(frame, "hour < 40", 0.005), "hour >= 40", 0.049), HOURLY)
    assert 0.9 <= float(column(page, ".course .plot i")[2]) < 0.951


def test_weighted_rows_have_the_same_figures_in_the_sentence_and_the_tables(told):
    frame = missing(traffic(), "hour >= 60")
    frame["w"] = np.where(frame.y_pred < frame.y_true, 5, 1)
    page, _ = told(frame, HOURLY, "--weight w --by os")
    assert f"to {recall_of(frame, 'hour >= 60'):.2f} " in words(page, "#verdict")
    for system, _, during, _ in map(str.split, column(page, "section .segments tbody tr")[:2]):
        assert during == f"{recall_of(frame, f'hour >= 60 and os == {system!r}'):.3f}"


def test_every_time_is_in_one_zone_and_a_repeated_hour_is_two_steps(told):
    start = int(pd.Timestamp("2023-10-27T00:00Z").timestamp())
    frame = missing(traffic(start=start), "hour >= 60")
    for every in "1h", "hour":
        page, terminal = told(frame, "--time t --tz Europe/Paris --every", every)
        assert page.locator(".columns div").count() == 72
        steps = column(unfold(page, "details"), "#more-steps tbody .name")
        assert steps[0] == "2023-10-27 02:00:00"
        assert steps[48:50] == ["2023-10-29 02:00:00 CEST", "2023-10-29 02:00:00 CET"]
        assert "at 13:00" in words(page, "#verdict")
        assert "since 2023-10-29 13:00:00 Europe/Paris" in words(page, ".when")
        assert "UTC" not in words(page, "main") + terminal


def test_labels_that_stopped_have_a_chart(told):
    frame = traffic()
    page, _ = told(frame.assign(y_true=frame.y_true.where(frame.hour < 60, "")), HOURLY)
    assert column(page, ".course h3") == ["The share of rows with a label from the log"]


def test_a_baseline_is_explained(told, tmp_path):
    baseline = saved(traffic(seed=2), tmp_path / "baseline.csv")
    page, terminal = told(missing(traffic(), "os == 'ios'"), "--by os --baseline", baseline)
    assert column(page, "#baseline bdi") == ["os=ios"]
    assert "os=ios: the model got worse" in terminal


@pytest.mark.parametrize("wait", ["", "--wait 12h"])
def test_a_version_without_labels_gets_a_sentence(told, wait):
    frame, random = traffic(), np.random.default_rng(0)
    frame["p"], frame["version"] = random.random(len(frame)), np.where(frame.hour < 66, "v1", "v2")
    frame["y_true"] = (random.random(len(frame)) < frame.p).astype("Int64").where(frame.hour < 66)
    page, terminal = told(frame, "--time t --score p --threshold 0.5 --by version", wait)
    (note,) = (text for text in column(page, "#notes li") if "version=v2" in text)
    assert "1,200 rows" in note
    assert "--reference" in note
    assert note in terminal
    assert top(page, "#notes") < top(page, "#totals")
    if wait:
        assert "what the others' did in the settled rows" in note
        assert "are in version=v2, for which it borrows" in words(page, "#estimated")


def test_sentences_are_true_before_any_row_has_settled_or_has_a_label(told, tmp_path):
    frame = traffic(20, 50)
    page, terminal = told(
        frame.assign(y_true=frame.y_true.where(frame.hour < 5, "")), "--wait 2d --time t"
    )
    assert "so no score is final" in words(page, "#settled")
    assert "are final" not in terminal
    labels = saved(frame[["id", "y_true"]][:0], tmp_path / "labels.csv")
    late = "--time t --id id --wait 7h --default 0 --labels", labels
    page, terminal = told(frame.drop(columns="y_true"), *late)
    assert "No row has a label yet. These are the 65% of rows" in words(page, "#provisional")
    assert "are final" not in terminal


def test_intervals_say_whether_they_allow_for_bursts(told):
    assert "allow for mistakes that" in words(told(traffic(5), "--time t")[0], "#intervals")
    assert "assume independent rows" in words(told(traffic(5))[0], "#intervals")


def test_a_hundred_classes_and_500_segments_are_short_on_a_phone(told):
    random, labels = np.random.default_rng(0), np.array([f"{'long/' * 8}{n}" for n in range(100)])
    truth = np.minimum(random.geometric(0.4, 40_000) - 1, 99)
    predicted = np.where(random.random(40_000) < 0.1, random.integers(0, 100, 40_000), truth)
    frame = pd.DataFrame({"y_true": labels[truth], "y_pred": labels[predicted]})
    page, _ = told(frame.assign(shop=np.arange(40_000) % 500 * HOUR), "--by shop")
    page.set_viewport_size({"width": PHONE, "height": 800})
    assert page.evaluate("document.documentElement.scrollHeight") < 1400
    require_fit(unfold(page))
