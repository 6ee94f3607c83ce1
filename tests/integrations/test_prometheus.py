import math
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.parser import text_string_to_metric_families
from sklearn import metrics

from streamprc import (
    Confusion,
    InputError,
    LabelJoin,
    Probabilities,
    Publisher,
    ScoreCurve,
    Segmented,
    SetConfusion,
    WindowError,
    gather,
)
from streamprc.integrations.prometheus import Collector
from tests.support import Clock, batched, close, fed, require, run_python

AWKWARD = [1, "1", "", None, "(overflow)", 'a"\\\n{b}', "\ud800", "é", ("a", "b"), "a,b", ()]


def exposition(collector):
    registry = CollectorRegistry()
    registry.register(collector)
    return generate_latest(registry).decode()


class Scrape:
    """What a server would store. To it, an empty label is an absent one."""

    def __init__(self, collector):
        families = text_string_to_metric_families(exposition(collector))
        self.samples = [
            (s.name.removeprefix("streamprc_"), {k: v for k, v in s.labels.items() if v}, s.value)
            for family in families
            for s in family.samples
        ]
        series = Counter((name, *sorted(labels.items())) for name, labels, _ in self.samples)
        assert set(series.values()) == {1}

    def value(self, name, label=None, **labels):
        labels |= {} if label is None else {"class": label}
        (value,) = (v for *series, v in self.samples if series == [name, labels])
        return value

    def labels(self, name):
        return [labels for found, labels, _ in self.samples if found == name]


def awkward_join():
    join = LabelJoin(Segmented(Confusion("1h"), len(AWKWARD)), "10m")
    for id_, key in enumerate([*AWKWARD, "pooled"]):
        join.predict(id_, 'x"\n', key=key)
        join.label(id_, "\udfff")
    return join


def test_a_binary_source_exports_its_positive_class_as_it_is_at_scrape_time():
    m = Confusion("1h", pos_label="fraud", clock=Clock(7230))
    collector = Collector(m)
    assert math.isnan(Scrape(collector).value("recall", "fraud", window="1h"))
    m.update_many(["fraud", "fraud", "ok", "ok"], ["fraud", "ok"] * 2, [6, 2, 3, 9.5], t=[7200] * 4)
    m.update("ok", "ok", t=0)
    series = {"window": "1h", "class": "fraud"}
    assert Scrape(collector).samples == [
        ("precision", series, 6 / 9),
        ("recall", series, 6 / 8),
        ("f1", series, 12 / 17),
        ("true_positives", series, 6),
        ("false_positives", series, 3),
        ("false_negatives", series, 2),
        ("true_negatives", series, 9.5),
        ("positive_rows", series, 2),
        ("flagged_rows", series, 2),
        ("rows", {"window": "1h"}, 4),
        ("late_rows_total", {}, 1),
        ("data_age_seconds", {}, 30),
        ("source_up", {}, 1),
    ]


@pytest.mark.parametrize("average", ["micro", "macro", "weighted", None])
def test_a_multiclass_source_exports_what_scikit_learn_computes(average):
    y_true, y_pred = np.random.default_rng(0).integers(3, size=(2, 200))
    scrape = Scrape(Collector(batched(Confusion(), y_true, y_pred)))
    expected = metrics.precision_recall_fscore_support(y_true, y_pred, average=average)
    for name, values in zip(("precision", "recall", "f1"), expected, strict=False):
        if average:
            assert scrape.value(name, window="all", average=average) == close(values)
        else:
            assert [scrape.value(name, c, window="all") for c in "012"] == close(values)


def test_each_window_is_a_view_and_is_exported_once():
    m = fed(Confusion("1h"), (1, 0, 1, 0), (1, 1, 1, 600))
    scrape = Scrape(Collector(m, windows=["5m", timedelta(minutes=5), "60m", ("5m", "10m")]))
    assert len(scrape.labels("recall")) == 3
    assert scrape.value("recall", "1", window="1h") == 0.5
    assert scrape.value("recall", "1", window="5m") == 1
    assert scrape.value("recall", "1", window="5m", ago="10m") == 0
    assert Scrape(Collector(m.last("5m"))).value("recall", "1", window="5m") == 1
    rows = fed(Confusion(10), (1, 0), (1, 1))
    assert Scrape(Collector(rows, windows=[1])).value("recall", "1", window="1") == 1


def test_an_idle_window_empties_between_scrapes():
    clock = Clock()
    collector = Collector(fed(Confusion("1m", clock=clock), (1, 1)))
    clock.now = 90
    scrape = Scrape(collector)
    assert (scrape.value("rows", window="1m"), scrape.value("data_age_seconds")) == (0, 90)


def test_key_names_label_the_parts_of_a_key_and_the_overflow():
    by = Segmented(Confusion(), max_segments=3)
    by.update_many([("DE", 2), ("DE", None), ("a", "b", "c"), ("FR", 1)], [1] * 4, [1, 0, 0, 0])
    scrape = Scrape(Collector(by, ["country", "version"]))
    assert scrape.value("recall", "1", country="DE", version="2", window="all") == 1
    assert [(s["country"], s.get("version")) for s in scrape.labels("rows")] == [
        ("DE", "2"),
        ("DE", None),
        ("a", "b,c"),
        ("(overflow)", "(overflow)"),
    ]
    assert Scrape(Collector(by)).labels("rows")[0] == {"segment": "DE,2", "window": "all"}


@pytest.mark.parametrize("key_names", [[], ["a", "b"]])
def test_every_key_has_a_series_of_its_own_whatever_its_text(key_names):
    assert len(Scrape(Collector(awkward_join(), key_names)).labels("rows")) == len(AWKWARD) + 1


def test_the_samples_of_thousands_of_segments_read_as_a_list_does():
    by = Segmented(Confusion())
    by.update_many(range(2500), [1] * 2500, np.arange(2500) % 2)
    (family,) = (f for f in Collector(by).collect() if f.name == "streamprc_recall")
    samples = list(family.samples)
    assert {int(s.labels["segment"]): s.value for s in samples} == {n: n % 2 for n in range(2500)}
    assert (family.samples[-1], family.samples[5:8]) == (samples[-1], samples[5:8])
    assert exposition(Collector(by)).count("streamprc_recall{") == len(family.samples)


def test_a_join_exports_its_statistics():
    join = LabelJoin(Confusion(), "10s")
    join.predict_many([1, 2, 3, 3, 4], [1] * 5, t=[0, 10, 10, 10, 10])
    join.label_many([2, 2, 8, 9], [0, 1, 1, 1], t=[10, 11, 10, 0])
    scrape = Scrape(Collector(join))
    assert scrape.value("precision", "1", window="all") == 1
    assert {n.removeprefix("join_"): v for n, _, v in scrape.samples if "join" in n} == {
        **dict.fromkeys(["matched_total", "expired_total", "unclaimed", "orphaned_total"], 1),
        "pending": 2,
        "duplicates_total": 1,
        "corrected_total": 1,
        "repeated_total": 1,
        **dict.fromkeys(["refused_total", "too_old_total", "late_total", "ahead"], 0),
        "longest_delay_seconds": 0,
        "coverage_ratio": 0.25,
    }


def test_sets_and_curves_export_their_own_scores():
    row = {"a", "b"}, {"b"}
    scrape = Scrape(Collector(fed(SetConfusion(), row)))
    assert scrape.value("false_negatives", "a", window="all") == 1
    scrape = Scrape(Collector(fed(SetConfusion(per_label=False), row)))
    assert scrape.value("recall", window="all", average="micro") == 0.5
    scrape = Scrape(Collector(fed(ScoreCurve(), (1, 0.9), (0, 0.8), (1, 0.7))))
    assert scrape.value("roc_auc", window="all") == 0.5
    assert scrape.value("average_precision", window="all") == close(5 / 6)


def test_a_function_is_called_for_each_scrape_and_its_failure_is_a_metric(tmp_path, caplog):
    collector = Collector(lambda: gather(tmp_path))
    CollectorRegistry(auto_describe=True).register(collector)
    assert not caplog.records
    assert Scrape(collector).samples == [("source_up", {}, 0)]
    assert "could not be read" in caplog.text
    for y_pred in 0, 1:
        with Publisher(fed(Confusion(), (1, y_pred)), tmp_path):
            pass
    assert Scrape(collector).value("recall", "1", window="all") == 0.5


def test_a_scrape_sees_one_moment():
    join = LabelJoin(Segmented(Confusion()))

    def feed():
        for id_ in range(5000):
            join.predict(id_, 1, key=id_ % 5)
            join.label(id_, 1)

    with ThreadPoolExecutor(1) as pool:
        feeding, last = pool.submit(feed), False
        while not last:
            last, scrape = feeding.done(), Scrape(Collector(join))
            rows = sum(value for name, _, value in scrape.samples if name == "rows")
            assert rows == scrape.value("join_matched_total")
    assert rows == 5000


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (({},), InputError, "Pass a Confusion"),
        ((Confusion(), ["country"]), InputError, "no segments"),
        ((Segmented(Confusion()), "country"), InputError, "Pass a list"),
        ((Segmented(Confusion()), ["model version"]), InputError, "letters, digits"),
        ((Segmented(Confusion()), ["__name__"]), InputError, "letters, digits"),
        ((Segmented(Confusion()), ["window"]), InputError, "taken"),
        ((Segmented(Confusion()), ["a", "a"]), InputError, "taken"),
        ((Confusion("1h"), (), "5m"), InputError, "Pass a list"),
        ((Confusion("1h"), (), [Confusion("1h").last("5m")]), InputError, r"what last\(\) takes"),
        ((Segmented(Confusion("1h")), (), ["2h"]), WindowError, "past the window"),
    ],
)
def test_bad_arguments_are_refused_before_any_scrape(arguments, error, message):
    with pytest.raises(error, match=message):
        Collector(*arguments)


def test_without_its_extra_the_module_says_what_to_install():
    program = """
import sys
sys.modules["prometheus_client"] = None
try:
    import streamprc.integrations.prometheus
except ModuleNotFoundError as error:
    print(error)
"""
    assert "its 'prometheus' extra" in run_python("-c", program)


@pytest.mark.parametrize("source", [awkward_join, ScoreCurve])
def test_promtool_accepts_the_exposition(source):
    require(shutil.which("promtool"), "Prometheus")
    text = exposition(Collector(source())).encode()
    done = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_two_models_share_a_registry_under_their_own_prefixes():
    registry = CollectorRegistry()
    registry.register(Collector(Confusion.from_counts(tp=1, fn=1)))
    registry.register(Collector(Confusion.from_counts(tp=1, fn=3), prefix="spam"))
    labels = {"window": "all", "class": "1"}
    assert registry.get_sample_value("streamprc_recall", labels) == 0.5
    assert registry.get_sample_value("spam_recall", labels) == 0.25
    with pytest.raises(InputError, match="prefix"):
        Collector(Confusion(), prefix="spam model")


def test_a_join_exports_bounds_only_where_the_wait_is_over_and_predictions_at_once():
    def by_model():
        return Segmented(Confusion("1m", step="10s", clock=Clock(100)))

    with LabelJoin(by_model(), "20s", default=0, settled=by_model()) as join:
        collector = Collector(join, ["model"], [("10s", "20s")])
        join.predict_many([1, 2], [1, 1], t=[71, 72], keys=["old", "old"])
        assert Scrape(collector).value("predictions", "1", window="20s", model="old") == 2
        join.label(1, 1, t=75)
        join.predict(3, 0, t=99, key="new")
        scrape, old = Scrape(collector), {"model": "old"}
        low = join.settled["old"].interval("precision")[0]
    assert scrape.value("settled_precision_lower", "1", window="1m", **old) == pytest.approx(low)
    bounded = [labels for name, labels, _ in scrape.samples if name == "precision_lower"]
    assert bounded == [old | {"window": "10s", "ago": "20s", "class": "1"}]
    predictions = {
        (x["model"], x["class"]): n for name, x, n in scrape.samples if name == "predictions"
    }
    assert predictions == {("new", "0"): 1, ("new", "1"): 0}


def test_probabilities_export_losses_areas_and_the_likeliest_class():
    join = LabelJoin(p := Probabilities())
    join.predict_many([1, 2, 3], np.array([[0.7, 0.2, 0.1], [0.5, 0.4, 0.1], [0.1, 0.1, 0.8]]))
    join.label_many([1, 2], [0, 1])
    scrape = Scrape(Collector(join))
    for name in "log_loss", "brier", "calibration_error":
        assert scrape.value(name, window="all") == getattr(p, name)()
    assert scrape.value("roc_auc", average="macro", window="all") == p.roc_auc("macro")
    assert (
        scrape.value("recall", "1", window="all"),
        scrape.value("predictions", "0", window="7d"),
    ) == (0, 2)
    p.update(0, [3.0, -1.0, 0.5])
    assert math.isnan(Scrape(Collector(p)).value("log_loss", window="all"))
