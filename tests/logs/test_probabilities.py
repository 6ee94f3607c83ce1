import io
import json
import math
from dataclasses import asdict, replace

import numpy as np
import pyarrow as pa
import pytest

from streamprc._logs import files
from streamprc._logs.values.classes import Classes
from streamprc._logs.values.memory import Memory
from tests.logs.reading import batches, column, jsonl, layout, refusal
from tests.logs.test_json_and_parquet import parquet

MATRIX = [[0.7, 0.2, 0.1], [0.3, 0.6, 0.1], [0.25, 0.25, 0.5]]
NUMBERS, WORDS = ["0", "1", "2"], ["cat", "dog", "owl"]
NAMED = [dict(zip(WORDS, row, strict=True)) for row in MATRIX]


def read(data, *probs, **options):
    """The classes, the truths, the predictions and the matrix."""
    options |= {"pred": None, "probs": probs}
    blocks = batches(data, memory := Memory(), **options)
    classes = Classes(layout(**options), Memory(**json.loads(json.dumps(asdict(memory)))))
    truths, predicted = (
        [x for rows in blocks for x in getattr(rows, name).to_pylist()]
        for name in ("truth", "pred")
    )
    matrix = np.vstack([classes.widened(rows.probs) for rows in blocks])
    return classes.names, truths, predicted, matrix.tolist()


def refused(data, *probs, **options):
    return refusal(data, pred=None, probs=probs, **options)


def lines(truths, probs):
    return jsonl({"y_true": y, "p": p} for y, p in zip(truths, probs, strict=True))


def cells(truths, probs):
    return "y_true\tp\n" + "".join(f"{y}\t{p}\n" for y, p in zip(truths, probs, strict=True))


def table(names, truths=WORDS, matrix=MATRIX):
    rows = [["y_true", *names], *([y, *row] for y, row in zip(truths, matrix, strict=True))]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


FORMS = {
    "lists": (lines([0, 1.0, 2], MATRIX), NUMBERS),
    "objects": (lines(WORDS, NAMED), WORDS),
    "matrices of one row": (lines([[0], [1], [2]], [[row] for row in MATRIX]), NUMBERS),
    "printed matrices": (cells(np.eye(3, dtype=bool), np.array(MATRIX)[:, None]), NUMBERS),
    "one-hot lists": (lines(np.eye(3).tolist(), MATRIX), NUMBERS),
    "one-hot objects": (lines([{word: True} for word in WORDS], NAMED), WORDS),
    "pipeline": (
        lines(WORDS, [[{"label": k, "score": v} for k, v in x.items()] for x in NAMED]),
        WORDS,
    ),
    "a batch": (lines([[0, 1, 2]], [MATRIX]), NUMBERS),
    "lists in cells": (cells(NUMBERS, MATRIX), NUMBERS),
    "arrays in cells": (cells(np.eye(3), np.array(MATRIX)), NUMBERS),
    "dicts in cells": (cells(WORDS, NAMED), WORDS),
    "parquet lists": (parquet(y_pred=NUMBERS, y_true=[0, 1, 2], p=MATRIX), NUMBERS),
    "parquet structs": (parquet(y_pred=NUMBERS, y_true=WORDS, p=NAMED), WORDS),
    "parquet maps": (
        parquet(
            y_pred=NUMBERS,
            y_true=[0, 1, 2],
            p=pa.array([list(enumerate(x)) for x in MATRIX], pa.map_(pa.int8(), pa.float64())),
        ),
        NUMBERS,
    ),
    "npz": (npz(y_true=np.eye(3, dtype=int), p=MATRIX), NUMBERS),
}


@pytest.mark.parametrize("block", [files._BLOCK, 8])
@pytest.mark.parametrize("form", FORMS)
def test_one_column_in_any_form(form, block, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", block)
    data, classes = FORMS[form]
    assert read(data, "p") == (classes, classes, classes, MATRIX)


@pytest.mark.parametrize(
    ("names", "flags", "truths", "classes"),
    [
        (WORDS, WORDS, ["Cat", "dog", "owl"], WORDS),
        (["p_cat", "p_dog", "P_owl"], ["p_*"], WORDS, WORDS),
        (["p_cat", "p_dog", "p_owl"], None, WORDS, WORDS),
        (["P(cat)", "P(dog)", "P(owl)"], None, WORDS, WORDS),
        (["y_cat", "y_dog", "y_owl"], ["y_*"], WORDS, WORDS),
        (["P cat", "P dog", "P owl"], ["p_*"], ["cat.", "\uff44og", "OWL"], WORDS),
        (["p0", "p1", "p2"], None, NUMBERS, NUMBERS),
        (["Class_0", "Class_1", "Class_2"], ["Class_*"], ["Class_0", "Class_1", "2"], NUMBERS),
        (["cat", "cow", "calf"], None, ["cat", "cow", "calf"], ["cat", "cow", "calf"]),
    ],
)
def test_a_column_for_each_class(names, flags, truths, classes):
    records = [
        dict(zip(["y_true", *names], [y, *row], strict=True))
        for y, row in zip(truths, MATRIX, strict=True)
    ]
    for data in table(names, truths), jsonl(records):
        assert read(data, *(flags or names)) == (classes, classes, classes, MATRIX)


def test_pattern_may_match_one_column_of_lists():
    assert (
        read(lines(NUMBERS, MATRIX), "p*")[3] == read(lines(NUMBERS, MATRIX), "p", "p")[3] == MATRIX
    )


def test_later_file_may_have_the_columns_in_another_order():
    options = {"pred": None, "probs": ("p_*",), "memory": Memory()}
    batches(table(["p_cat", "p_dog", "p_owl"]), **options)
    (rows,) = batches(table(["p_owl", "p_dog", "p_cat"]), **options)
    assert rows.probs.tolist() == [row[::-1] for row in MATRIX]
    assert "classes of the first row" in refusal(table(["p_cat", "p_dog", "p_elk"]), **options)


def test_object_gives_nothing_to_a_class_that_it_leaves_out(monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 8)
    data = lines(["a", "b", "c"], [{"a": 1.0}, {"b": 0.6, "a": 0.4}, {"b": 1}])
    assert read(data, "p")[2:] == (["a", "b", "b"], [[1, 0, 0], [0.4, 0.6, 0], [0, 1, 0]])


@pytest.mark.parametrize(
    "probs",
    [
        [0.5, 0.25, None],
        [[0.5, 0.5], [0.75, 0.25], None],
        [{"true": 0.5, "false": 0.5}, {"false": 0.75, "true": 0.25}, {}],
    ],
)
def test_two_classes_have_a_score_and_a_threshold(probs):
    data, options = lines([True, False, True], probs), {"pred": None, "probs": ("p",)}
    assert column(data, "score", **options) == pytest.approx([0.5, 0.25, math.nan], nan_ok=True)
    assert [x and x == "1" for x in column(data, "pred", **options)] == [True, False, None]
    assert column(data, "pred", threshold=0.25, **options) == ["1", "1", None]


def test_two_logits_predict_the_greater():
    assert read(lines([0, 1], [[3, 2], [-3, -2]]), "p")[2] == ["0", "1"]


def test_challenger_may_have_labels_or_probabilities():
    data = jsonl([{"y_true": 0, "p": [0.9, 0.1], "q": [0.2, 0.8], "r": True}])
    for against in "q", "r":
        assert column(data, "against", pred=None, probs=("p",), against=against) == ["1"]


def test_negatives_are_one_class_beside_one_probability():
    options = {"pred": None, "probs": ("p",), "pos_label": "spam"}
    (rows,) = batches(lines(["Spam", "ham", None], [0.9, 0.1, 0.5]), memory := Memory(), **options)
    assert rows.truth.to_pylist() == ["spam", "ham", None]
    pooled = Classes(layout(**options), memory).pooled(rows.truth)
    assert pooled.to_pylist() == ["spam", "not spam", None]


@pytest.mark.parametrize(
    ("truth", "first", "second", "problem"),
    [
        (0, [0.5, 0.5], [0.5, math.nan], "p holds a NaN"),
        (0, {"0": 1}, {"0": None}, "p holds a NaN"),
        (0, [0.5, 0.5], [0.2, 0.3, 0.5], "length of 3, but in the first row of 2"),
        (0, [0.5, 0.5], {"0": 1}, "p is an object, but the first row had a list"),
        (0, [0.5, 0.5], 0.5, "p is a number"),
        (0, [0.5, 0.5], ["a", "b"], "does not hold just one number for each class"),
        (0, 0.5, 1.5, "a probability is from 0 to 1"),
        (2, [0.5, 0.5], [0.5, 0.5], "the truth is '2', which has no probability"),
        ("spam", 0.5, 0.5, "Pass --pos-label"),
        ([1, 1], [0.5, 0.5], [0.5, 0.5], "not one-hot"),
    ],
)
def test_bad_row_is_refused_by_name(truth, first, second, problem):
    message = refused(lines([0, truth], [first, second]), "p")
    assert message.startswith("log, line 2: ")
    assert problem in message


def test_bad_columns_are_refused_by_name():
    assert "line 2: dog is empty" in refused(table(WORDS, ["cat"], [[1, "", 0]]), *WORDS)
    assert "no column 'q_*'" in refused(table(WORDS), "q_*")
    assert "one for each class" in refused(table(WORDS), "c*")
    assert "Leave it out" in refused(table(WORDS), *WORDS, threshold=0.5)
    assert "limit of 1,000 classes" in refused(lines([0], [dict.fromkeys(range(1001), 0)]), "p")


@pytest.mark.parametrize("flags", [("p_a", "p_b"), ("p_*",)])
def test_labels_with_those_columns_and_no_truth_are_one_hot(flags):
    options = {"pred": None, "probs": flags, "id": ("id",), "is_of_labels": True}
    text = "id,p_a,p_b\n1,1,0\n2,False,True\n3,,\n"
    assert column(text, "truth", **options) == ["a", "b", None]
    assert column(jsonl([{"id": 1, "p_a": 0, "p_b": 1.0}] * 2), "truth", **options) == ["b", "b"]
    assert column("id,p_a,p_b,y_true\n1,1,0,b\n", "truth", **options) == ["b"]
    assert "line 5: the columns of --probs are not one-hot" in refusal(text + "4,1,1\n", **options)
    assert "no column 'y_true'" in refusal("id,label\n1,a\n", **options)


def test_joined_truths_are_matched_with_their_classes():
    options = {"truth": None, "pred": None, "probs": ("p",)}
    (rows,) = batches(lines(NUMBERS, MATRIX), memory := Memory(), **options)
    joined = replace(rows, truth=pa.array(["1.0", "cat", None]))
    matched, bad = Classes(layout(**options), memory).match(joined)
    assert matched.truth.to_pylist() == ["1", None]
    assert [line for line, _ in bad] == [2]


def test_columns_without_a_header_are_classes_from_0():
    def headless(truths):
        return table("abc", truths).partition("\n")[2]

    options = {"truth": "1", "no_header": True}
    assert read(headless(NUMBERS), *"234", **options) == (NUMBERS, NUMBERS, NUMBERS, MATRIX)
    assert "Number the truths from 0" in refused(headless([1, 2, 3]), *"234", **options)
