import math

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from streamprc import InputError, ScoreCurve
from tests.optional import pl
from tests.support import batched, close, fed


def one_by_one(curve, y_true, scores):
    return fed(curve, *zip(y_true, scores, strict=True))


def model(spread, rows=20_000):
    rng = np.random.default_rng(0)
    truth = rng.random(rows) < 0.3
    logits = rng.normal(size=rows) * 1.5 + 2 * truth - 1
    sigmoid = {"probabilities": 0, "near 0": -14, "near 1": 14}
    return truth, 1 / (1 + np.exp(-logits - sigmoid[spread])) if spread in sigmoid else logits


@pytest.mark.parametrize("spread", ["probabilities", "logits", "near 0", "near 1"])
def test_areas_lie_close_to_those_of_the_unbinned_scores(spread):
    truth, scores = model(spread)
    c = batched(ScoreCurve(digits=3), truth, scores)
    assert abs(c.average_precision() - sk.average_precision_score(truth, scores)) < 0.002
    assert abs(c.roc_auc() - sk.roc_auc_score(truth, scores)) <= c.binning_error() < 0.002


def test_binning_error_shows_when_more_digits_are_needed():
    truth, scores = [0, 1], [0.30001, 0.30002]
    assert batched(ScoreCurve(digits=3), truth, scores).binning_error() == 0.5
    finer = batched(ScoreCurve(digits=5), truth, scores)
    assert (finer.binning_error(), finer.roc_auc()) == (0, 1)


@given(st.lists(st.tuples(st.booleans(), st.integers(-20, 20), st.sampled_from([1, 0.5, 3]))))
def test_scores_on_edges_give_exactly_what_scikit_learn_gives(rows):
    truth, tenths, w = zip(*rows, (True, 0, 1), (False, 1, 1), strict=True)
    scores = np.array(tenths) / 10
    c = batched(ScoreCurve(), truth, scores, w)
    precision, recall, thresholds = sk.precision_recall_curve(truth, scores, sample_weight=w)
    precision, recall = precision[:-1], recall[:-1]
    assert np.array(c.curve()) == close(np.array([thresholds, precision, recall]))
    assert c.average_precision() == close(
        sk.average_precision_score(truth, scores, sample_weight=w)
    )
    assert c.roc_auc() == close(sk.roc_auc_score(truth, scores, sample_weight=w))
    assert c.precision_at_recall(0.75).precision == close(precision[recall >= 0.75].max())
    reached = recall[precision >= 0.75]
    assert c.recall_at_precision(0.75).recall == close(max(reached, default=math.nan))
    best = c.best_f1()
    at_best = c.at(best.threshold)
    assert (at_best.precision(), at_best.recall()) == best[1:]
    assert at_best.f1() == close(
        max(sk.f1_score(truth, scores >= x, sample_weight=w) for x in thresholds)
    )


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
@pytest.mark.parametrize("edge", [0.7, 0.1, 0.999, 0.0, -0.3, 1.0, 12.3, 1e-3, 0.542187690735])
@pytest.mark.parametrize("digits", [None, 3])
def test_a_score_is_compared_in_its_own_precision(dtype, edge, digits):
    near = dtype(edge)
    scores = np.array([np.nextafter(near, dtype(-99)), near, np.nextafter(near, dtype(99))] * 2)
    for feed in batched, one_by_one:
        c = feed(ScoreCurve(digits=digits, thresholds=[0.542187690735]), [1] * 6, scores)
        assert c.at(edge).counts().tp == 4
    assert (
        batched(ScoreCurve(digits=digits, thresholds=[0.542187690735]), [1] * 6, list(scores)) == c
    )


@pytest.mark.parametrize("column", [pa.array, pl.Series])
def test_float32_columns_stay_float32(column):
    assert batched(ScoreCurve(), [1], column(np.array([0.7], np.float32))).at(0.7).recall() == 1


def test_a_threshold_inside_a_bin_is_refused_until_it_is_declared():
    with pytest.raises(InputError, match=r"starts at 0\.542.*thresholds=\[0\.5421\]"):
        ScoreCurve(digits=3).at(0.5421)
    c = batched(ScoreCurve(digits=3, thresholds=[0.5421, 0.5]), [0, 1, 1], [0.54205, 0.5421, 0.543])
    assert c.at(0.5421).counts() == (2, 0, 0, 1)
    assert c.curve().thresholds.tolist() == [0.542, 0.5421, 0.543]


@pytest.mark.parametrize("digits", [None, 3])
def test_infinite_scores_are_the_ends_of_the_grid(digits):
    scores = [-math.inf, -1e308, 0, 1.7e308, math.inf]
    c = batched(ScoreCurve(digits=digits), [1] * 5, scores)
    assert c == one_by_one(ScoreCurve(digits=digits), [1] * 5, scores)
    assert c.curve().thresholds.tolist() == scores
    assert (c.at(-math.inf).recall(), c.at(math.inf).recall()) == (1, 0.2)


@pytest.mark.parametrize("bad", [math.nan, None, "0.5", {1: 0.5}, [0.5], 10**400])
def test_what_is_no_score_is_refused(bad):
    c = fed(ScoreCurve(), (1, 0.5))
    with pytest.raises(InputError, match="y_pred is"):
        c.update(1, bad)
    with pytest.raises(InputError, match=r"y_pred\[40000\] is"):
        c.update_many([1] * 40_001, [0.5] * 40_000 + [bad])
    assert c.n == 1


def test_the_positive_class_must_be_clear():
    with pytest.raises(InputError, match="Pass pos_label="):
        ScoreCurve().update("fraud", 0.9)
    c = batched(ScoreCurve(pos_label="b"), list("abc"), [0.1, 0.9, 0.5])
    assert (c.roc_auc(), c.classes, c.at(0.5).classes) == (1, list("abc"), [0, 1])
    with pytest.warns(UserWarning, match="pos_label is 'B'"):
        batched(ScoreCurve(pos_label="B"), list("ab"), [0.1, 0.9]).roc_auc()


@pytest.mark.parametrize("c", [ScoreCurve(), fed(ScoreCurve(), (0, 0.5))])
def test_without_positives_everything_is_undefined(c):
    points = c.best_f1(), c.precision_at_recall(0), c.recall_at_precision(0)
    assert np.isnan([c.average_precision(), c.roc_auc(), *np.ravel(points)]).all()


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: ScoreCurve(digits=0),
        lambda: ScoreCurve(digits=7),
        lambda: ScoreCurve(thresholds=0.5),
        lambda: ScoreCurve(thresholds=[math.nan]),
        lambda: ScoreCurve(thresholds=range(10**12)),
        lambda: ScoreCurve().precision_at_recall(75),
    ],
)
def test_bad_arguments_are_refused(misuse):
    with pytest.raises(InputError):
        misuse()


def test_common_slips_get_a_remedy_that_suits_a_curve():
    with pytest.raises(InputError, match=r"predict_proba\(X\)\[:, 1\]"):
        ScoreCurve().update_many([1], np.array([[0.2, 0.8]]))
    with pytest.raises(InputError, match="truth comes first"):
        ScoreCurve().update(0.9, 1)
