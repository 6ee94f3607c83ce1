import dataclasses
import json
from html.parser import HTMLParser

import pytest

from streamprc import Confusion, SetConfusion
from tests.support import batched, close, fed

SCORES = ["precision", "recall", "f1"]


def test_the_dict_holds_counts_scores_and_none_for_undefined():
    report = batched(Confusion(), list("abc"), list("abb")).report().to_dict()
    assert report["classes"][2] == {
        "label": "c",
        "tp": 0,
        "fp": 0,
        "fn": 1,
        "tn": 2,
        "precision": None,
        "recall": 0,
        "f1": 0,
        "support": 1,
    }
    assert (report["n"], report["accuracy"]) == (3, 2 / 3)
    assert report["macro"] == close({"precision": 0.5, "recall": 2 / 3, "f1": 5 / 9})
    assert json.loads(json.dumps(report, allow_nan=False)) == report


def test_an_empty_report_has_the_same_keys():
    undefined = dict.fromkeys(SCORES)
    expected = {"n": 0, "accuracy": None, "classes": []}
    report = Confusion().report()
    assert report.to_dict() == expected | dict.fromkeys(["micro", "macro", "weighted"], undefined)
    assert list(report.to_pandas()) == ["tp", "fp", "fn", "tn", *SCORES, "support"]
    assert "accuracy - on 0 rows" in str(report)


def test_a_report_is_a_frozen_value():
    m = fed(Confusion(), (0, 0))
    report = m.report()
    assert report == m.report()
    assert hash(report) == hash(m.report())
    report.to_dict()["classes"].clear()
    assert report == m.report() != fed(m, (1, 1)).report()
    with pytest.raises(dataclasses.FrozenInstanceError):
        report._n = 7


def test_labels_stay_text():
    labels = ["<script>alert(1)</script>", "\x1b[2Jwiped", "two\nlines", "", " padded"]
    report = batched(Confusion(), labels, labels).report()
    assert "\x1b" not in str(report)
    assert len(str(report).splitlines()) == len(labels) + 6
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(report._repr_html_())
    assert "script" not in tags
    assert {labels[0], "''", "' padded'"} <= set(texts)


def test_wide_characters_keep_the_columns_straight():
    lines = str(fed(Confusion(), ("猫", "猫"), ("ab", "ab")).report()).splitlines()
    assert lines[2].replace("猫", "ab") == lines[1]


def test_a_report_on_sets_adds_the_samples_average():
    rows = ({"a"}, {"a", "b"}), ({"c"}, {"c"})
    for per_label in True, False:
        report = fed(SetConfusion(per_label=per_label), *rows).report().to_dict()
        assert (report["samples"]["precision"], report["micro"]["precision"]) == (0.75, 2 / 3)
        assert report["macro"]["precision"] == (2 / 3 if per_label else None)
