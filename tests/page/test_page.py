import re
from datetime import date, timedelta

import numpy as np
import pytest
from sklearn import metrics

from streamprc import Confusion, ScoreCurve, Segmented, SetConfusion
from tests.cli.late import late_logs
from tests.cli.running import streamprc
from tests.page.reading import column, require_fit, words
from tests.plot.samples import HOSTILE, noisy, noisy_rows
from tests.support import batched


def test_the_headline_has_scores_with_intervals_and_explains_each(show):
    page = show(Confusion.from_counts(tp=80, fn=20, tn=100))
    assert words(page, "#recall").startswith("recall 0.800 0.711 to 0.867 Of the rows that should")
    assert words(page, "#scope") == "200 rows. Scores are for the class 1."
    assert column(page, ".matrix td") == ["100", "0", "20", "80"]


def test_weighted_rows_have_no_intervals(show):
    page = show(batched(Confusion(4), [1, 1], [1, 0], [499.85, 499.85]), "--every 2")
    assert page.locator("#recall small").count() == 0
    assert "of total weight 999.7" in words(page, "#scope")
    assert "Weighted rows have no confidence intervals" in words(page, "main")


def days(recalls, rows=20):
    return [
        f"{date(2024, 1, 1) + timedelta(day)},1,{int(row < recall * rows)}"
        for day, recall in enumerate(recalls)
        for row in range(rows)
    ]


@pytest.mark.parametrize("window", ["", "--window 7d"])
def test_a_fall_is_dated_by_its_own_rows_and_any_step_can_be_read(reported, window):
    rows = days([0.9] * 10 + [0.25] * 3 + [0.9] * 10)
    page = reported("t,y_true,y_pred", rows, f"--time t --every 1d {window}")
    assert words(page, ".outage") == (
        "Recall fell from 0.90 to 0.25 on Thursday 11 January 2024. "
        "It was back on Sunday 14 January 2024."
    )
    assert "Each step is 1d" in words(page, "#series")
    step = page.locator(".columns div").nth(2)
    assert not step.locator("p").is_visible()
    step.hover()
    assert re.match(r"2024-01-03 .* recall 0.900", " ".join(step.inner_text().split()))
    marked = page.locator(".columns .bad b").all_text_contents()
    assert marked == ["2024-01-11", "2024-01-12", "2024-01-13"]
    require_fit(page)


def test_a_few_misses_far_apart_are_no_outage(reported):
    rows = [*days([1] * 5), "2024-02-01,1,0", "2024-03-15,1,0", "2024-05-01,1,0", "2024-05-16,1,1"]
    page = reported("t,y_true,y_pred", rows, "--time t --every 1d")
    assert not any("Recall" in text for text in column(page, ".outage"))


def test_the_dates_are_those_of_the_rows(reported):
    page = reported("t,y_true,y_pred", days([1, 1]), "--time t --every 30d")
    assert "from 2024-01-01 to 2024-01-02 UTC" in words(page, "#scope")


def test_each_threshold_has_the_scores_that_it_would_give(reported):
    random = np.random.default_rng(0)
    scores = random.random(500).round(2)
    truth = random.random(500) < scores
    rows = map("{:d},{}".format, truth.tolist(), scores)
    page = reported("y_true,p", rows, "--score p --threshold 0.333")
    assert "0.333 in use" in words(page, "#curve table")
    lines = [line.split() for line in column(page, "#curve tbody tr")]
    assert len(lines) > 15
    for threshold, *_, precision, recall, _, alarms, missed in lines:
        flagged = scores >= float(threshold)
        assert precision == f"{metrics.precision_score(truth, flagged):.3f}"
        assert recall == f"{metrics.recall_score(truth, flagged):.3f}"
        assert [int(alarms), int(missed)] == [(flagged & ~truth).sum(), (truth & ~flagged).sum()]
    require_fit(page)


def test_a_thousand_classes_fit_a_phone_with_the_worst_first(show):
    labels = [f"product/category_{number}" for number in range(1000)]
    page = show(noisy(labels, 20_000))
    require_fit(page)
    f1 = metrics.f1_score(*noisy_rows(labels, 20_000), labels=labels, average=None)
    assert column(page, "#classes .name bdi")[0] == labels[f1.argmin()]
    assert sum(int(text.replace(",", "")) for text in column(page, ".matrix td")) == 20_000
    page.click("#more-classes summary")
    assert sorted(column(page, "#classes .name bdi")) == sorted(labels)


def test_users_text_stays_text(show):
    labels = [*HOSTILE, "W" * 500, "\x1b[31m", "\ud800"]
    rows, name = noisy_rows(labels, 90), "<script>alert(2)<!--"
    page = show(batched(Segmented(Confusion()), rows[0], *rows), name=name)
    assert page.title() == page.inner_text("h1") == name
    for section in ("#classes", "#segments"):
        assert {*HOSTILE, r"'\x1b[31m'"} < set(column(page, f"{section} .name"))
    require_fit(page)


def test_long_labels_in_any_script_are_told_apart(show):
    long = ["x" * 80 + middle + "y" * 80 for middle in ("north", "south")]
    persian, japanese = "\u0645\u06cc\u200c\u0631\u0648\u0645", "\u65e5\u672c\u8a9e" * 5
    page = show(noisy([*long, persian, japanese], 100))
    for section in "#classes", ".matrix tbody":
        names = column(page, f"{section} bdi")
        assert len(set(names)) == 4
        assert {persian, japanese} < set(names)
    assert column(page, "#matrix thead abbr") == ["1", "2", "3", "4"]
    require_fit(page)


@pytest.mark.parametrize("good", [0, 20_000])
def test_a_large_bad_segment_is_not_hidden_behind_tiny_ones(reported, good):
    rows = [f"tiny {n},1,0" for n in range(25)] + ["large,1,0"] * 4500 + ["large,1,1"] * 500
    page = reported("k,y_true,y_pred", rows + ["good,1,1"] * good, "--by k")
    page.click("#more-segments summary")
    names = column(page, "#segments bdi")
    assert (names[0], len(set(names))) == ("large", 26 + bool(good))
    require_fit(page)


def test_the_overflow_comes_last(show):
    segments = Segmented(Confusion(), max_segments=3)
    for key in range(5):
        segments.update_many([key] * 40, [1] * 40, [1] * (9 * key) + [0] * (40 - 9 * key))
    assert column(show(segments), "#segments bdi") == ["0", "1", "2", "(overflow)"]


def test_settled_estimated_and_provisional_scores_are_told_apart(opened, tmp_path):
    log, labels, _ = late_logs(tmp_path)
    path = tmp_path / "page.html"
    flags = "--id id --time t --wait 10d --default 0 --score p --threshold 0.5 --every week --by k"
    assert streamprc("report", log, "--labels", labels, flags, "--html", path).status == 0
    page = opened(path)
    assert column(page, ".answer .tag") == ["settled", "estimated", "provisional"]
    assert page.locator("#provisional small").count() == 0
    assert "only if a score means what it did" in words(page, "#estimated")
    assert "wait 10d" in " ".join(page.locator("#settings dt, #settings dd").all_inner_texts())
    require_fit(page)
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    page.emulate_media(color_scheme="light")


def test_the_challenger_gets_a_verdict(reported):
    page = reported("y_true,y_pred,new", ["1,0,1"] * 30 + ["1,1,1", "0,0,0"] * 50, "--against new")
    assert words(page, ".verdict") == "The challenger's F1 is better, beyond chance."


def test_sets_have_scores_and_classes_but_no_matrix(show):
    page = show(batched(SetConfusion(), [{"a", "b"}], [{"a"}]))
    assert words(page, "#recall b") == "0.500"
    assert column(page, "h2") == ["Scores", "Classes"]


def test_a_page_of_no_rows_says_so(show):
    page = show(Segmented(ScoreCurve("1h")))
    assert "There is nothing to score yet" in words(page, "main")
    assert column(page, "h2") == ["Scores"]
