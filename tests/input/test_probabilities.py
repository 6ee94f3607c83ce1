"""The forms that probabilities and their truths come in."""

import math
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from streamprc import InputError, LabelJoin, MergeError, Probabilities, Segmented
from tests.optional import pl
from tests.support import batched, fed

LABELS = ["dog", "cat", "fox"]
TRUTHS = ["cat", "fox", "dog", "cat"]
ROWS = [[0.25, 0.5, 0.25], [0.5, 0.125, 0.375], [1.0, 0.0, 0.0], [0.75, 0.125, 0.125]]
HOT = [[int(truth == item) for item in LABELS] for truth in TRUTHS]
FRAME = pd.DataFrame(ROWS, columns=LABELS)

PREDICTIONS = {
    "lists": lambda: ROWS,
    "tuples": lambda: tuple(map(tuple, ROWS)),
    "array": lambda: np.array(ROWS),
    "fortran": lambda: np.asfortranarray(ROWS),
    "swapped bytes": lambda: np.array(ROWS, ">f8"),
    "objects": lambda: np.array(ROWS, object),
    "arrays": lambda: list(np.array(ROWS)),
    "sparse": lambda: sparse.csr_matrix(ROWS),
    "pandas": lambda: FRAME,
    "pandas in another order": lambda: FRAME[["cat", "dog", "fox"]],
    "pandas with other names": lambda: FRAME.add_prefix("p_"),
    "pandas with no names": lambda: pd.DataFrame(ROWS),
    "pandas of lists": lambda: pd.Series(ROWS),
    "polars": lambda: pl.DataFrame(FRAME.to_dict("list")),
    "polars of lists": lambda: pl.Series(ROWS),
    "arrow": lambda: pa.table(FRAME.to_dict("list")),
    "arrow of lists": lambda: pa.array(ROWS),
    "arrow of sliced lists": lambda: pa.chunked_array([pa.array(ROWS * 2)[4:6], ROWS[2:]]),
    "mixed": lambda: [ROWS[0], np.array(ROWS[1]), [1, 0, 0], FRAME.iloc[3]],
}
FORMS_OF_TRUTH = {
    "dictionary": lambda: pa.array(TRUTHS).dictionary_encode(),
    "one-hot lists": lambda: HOT,
    "one-hot array": lambda: np.array(HOT, bool),
    "one-hot dummies": lambda: pd.get_dummies(pd.Series(TRUTHS)),
    "one-hot arrow": lambda: pa.array(HOT),
}


def expected(**settings):
    return fed(Probabilities(labels=LABELS, **settings), *zip(TRUTHS, ROWS, strict=True))


def joined(y_true, y_pred):
    join = LabelJoin(Probabilities(labels=LABELS))
    join.predict_many([1, 2, 3, 4], y_pred)
    join.label_many([1, 2, 3, 4], y_true)
    return join.target


@pytest.mark.parametrize("form", PREDICTIONS)
def test_any_matrix_counts_as_its_rows_do(form):
    assert batched(Probabilities(labels=LABELS), TRUTHS, PREDICTIONS[form]()) == expected()
    assert joined(TRUTHS, PREDICTIONS[form]()) == expected()


@pytest.mark.parametrize("form", FORMS_OF_TRUTH)
def test_a_truth_may_be_coded_or_one_hot(form):
    for y_pred in np.array(ROWS), PREDICTIONS["mixed"]():
        assert batched(Probabilities(labels=LABELS), FORMS_OF_TRUTH[form](), y_pred) == expected()
    assert joined(FORMS_OF_TRUTH[form](), ROWS) == expected()


@pytest.mark.parametrize("y_true", [TRUTHS, HOT, pd.get_dummies(pd.Series(TRUTHS))])
def test_a_data_frame_names_its_columns(y_true):
    p = batched(Probabilities(), y_true, FRAME)
    assert (p.log_loss(), p.roc_auc(None)) == (expected().log_loss(), expected().roc_auc(None))


def test_one_row_may_be_a_series_a_matrix_or_one_hot():
    rows = (HOT[0], FRAME.iloc[0]), ("fox", np.array(ROWS[1:2])), (np.array(HOT[2]), FRAME[2:3])
    assert fed(Probabilities(labels=LABELS), *rows, ("cat", tuple(ROWS[3]))) == expected()


@pytest.mark.parametrize("per_label", [True, False])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
@pytest.mark.parametrize("shape", [(60,), (60, 1), (60, 2), (60, 7), (60, 70)])
def test_rows_one_by_one_count_as_a_batch_does(shape, dtype, per_label):
    rng, classes = np.random.default_rng(0), max([*shape[1:], 2])
    proba = rng.dirichlet(np.full(classes, 0.1), 60)[:, : math.prod(shape[1:])]
    y, proba = rng.integers(classes, size=60), proba.reshape(shape).astype(dtype)
    whole = batched(Probabilities(40, per_label=per_label), y, proba)
    assert fed(Probabilities(40, per_label=per_label), *zip(y, proba, strict=True)) == whole
    assert batched(batched(whole.copy(), y, list(proba)), y, proba) == whole


def test_dicts_one_by_one_count_as_a_column_of_them_does():
    for dicts in FRAME.to_dict("records"), [{"cat": 1.0}, {}, {"fox": 0.5, "dog": 0.5}, {"cat": 1}]:
        one_by_one = fed(Probabilities(), *zip(TRUTHS, dicts, strict=True))
        assert batched(Probabilities(), TRUTHS, dicts) == one_by_one
        assert batched(Probabilities(), TRUTHS, pd.Series(dicts)) == one_by_one


def test_an_ignored_row_is_not_read_and_an_ignored_column_abstains():
    y, proba = [1, -100, 2, 0], [[0.6, 0.4, 0], [math.nan] * 3, [0.1, 0.2, 0.7], [1.0, 0, 0]]
    p = batched(Probabilities(ignore=[-100, 0]), y, np.array(proba))
    assert p == fed(Probabilities(ignore=[-100, 0]), *zip(y, proba, strict=True))
    assert (p.n, p.ignored, p.classes, p.confusion().recall("micro")) == (2, 2, [1, 2], 0.5)


GOOD = [0.2, 0.7, 0.1]


@pytest.mark.parametrize(
    ("y_true", "y_pred", "message"),
    [
        (1, [0.2, math.nan, 0.1], "y_pred{}[1] is nan"),
        (1, np.float32([0.2, 0.1, math.nan]), "y_pred{}[2] is nan"),
        (1, {0: 0.5, 1: math.nan}, "y_pred{}[1] is nan"),
        (1, [0.2, None, 0.1], "y_pred{}[1] is None"),
        (1, [0.2, "0.7", 0.1], "y_pred{}[1] is '0.7'"),
        (1, None, "y_pred{} is None"),
        (1, [], "y_pred{} has 0 columns"),
        (1, [0.2, 0.6, 0.1, 0.1], "y_pred{} has 4 columns, but the rows before it have 3"),
        (1, 0.5, "y_pred{} has 2 columns, but the rows before it have 3"),
        (1, {"1": 1.0}, "A class in y_pred{} is '1'"),
        (3, GOOD, "y_true{} is 3, which has no column"),
        (-1, GOOD, "y_true{} is -1, which has no column"),
        ("cat", GOOD, "y_true{} is 'cat', which has no column"),
        (None, GOOD, "y_true{} is None"),
        ([0, 1, 1], GOOD, "y_true{} is [0.0, 1.0, 1.0], but a one-hot truth"),
        (GOOD, [0, 1, 0], "y_true{} is [0.2, 0.7, 0.1], but a one-hot truth"),
        ([0, 1], GOOD, "y_true{} has 2 columns"),
    ],
)
@pytest.mark.parametrize("per_label", [True, False])
def test_bad_input_is_refused_by_name_and_changes_nothing(y_true, y_pred, message, per_label):
    p = fed(Probabilities(5, per_label=per_label), (0, GOOD), (1, GOOD), (2, GOOD))
    before, first = p.copy(), [1, 0, 0] if isinstance(y_true, list) else 0
    with pytest.raises(InputError, match=re.escape(message.format(""))):
        p.update(y_true, y_pred)
    with pytest.raises(InputError, match=re.escape(message.format("[1]"))):
        p.update_many([first, y_true], [GOOD, y_pred])
    assert p == before


@pytest.mark.parametrize(
    ("settings", "y_pred", "message"),
    [
        ({}, FRAME.where(FRAME < 1), r"y_pred\[2\]\['dog'\] is nan"),
        ({}, pa.table({"cat": [1.0] * 4, "dog": [0.0] * 4}), r"y_true\[1\] is 'fox'"),
        ({}, np.zeros((4, 3, 2)), r"shape \(4, 3, 2\)"),
        ({}, FRAME[:3], "y_pred has 3"),
        ({}, [0.5] * 4, "pos_label="),
        ({"labels": LABELS}, [0.5] * 4, "one for each class"),
        ({"labels": LABELS}, np.ones((4, 2)), "2 columns, but labels"),
        ({"labels": LABELS}, FRAME.rename(columns={"fox": "owl"}), "Name every column"),
    ],
)
def test_a_bad_matrix_is_refused(settings, y_pred, message):
    with pytest.raises(InputError, match=message):
        Probabilities(**settings).update_many(TRUTHS, y_pred)


def test_one_width_holds_across_segments_and_merges_until_its_rows_have_left():
    by = Segmented(Probabilities("1m", per_label=False))
    by.update("a", 1, GOOD, t=0)
    with pytest.raises(InputError, match="4 columns"):
        by.update_many(["b"], [1], np.full((1, 4), 0.25), t=0)
    with pytest.raises(MergeError, match="2 columns"):
        by.merge(batched(Segmented(Probabilities("1m", per_label=False)), ["b"], [1], [0.5], t=0))
    by.advance(120)
    by.update("a", 1, 0.5, t=120)
    with pytest.raises(InputError, match="3 columns"):
        by.copy().update("a", 1, GOOD, t=120)


def test_columns_named_true_and_false_are_found_in_any_order():
    counts = Probabilities(labels=[False, True])
    counts.update_many([True, False], pd.DataFrame({"True": [0.8, 0.2], "False": [0.2, 0.8]}))
    assert counts.log_loss() == pytest.approx(-np.log(0.8))
