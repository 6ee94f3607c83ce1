"""`Probabilities` against scikit-learn."""

import math

import numpy as np
import pytest
from sklearn import calibration, metrics

from streamprc import Confusion, InputError, Probabilities, ScoreCurve, Segmented, dumps, loads
from streamprc._accumulators.base import core_of, like
from streamprc._counts.transforms import relabelled
from streamprc._input.probabilities import Matrix
from tests.support import batched, fed


def softmax(logits):
    exps = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exps / exps.sum(axis=1, keepdims=True)


def logged(rows, classes, seed=0):
    """Truths, and the logits of a fair model."""
    rng = np.random.default_rng(seed)
    y, logits = rng.integers(classes, size=rows), rng.normal(size=(rows, classes))
    logits[np.arange(rows), y] += 1.5
    return y, 2 * logits


def near(expected, within=1e-9):
    return pytest.approx(expected, abs=within, rel=0)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [3, 12])
def test_every_score_is_scikit_learns(classes, weighted):
    y, logits = logged(500, classes)
    proba, w = softmax(logits), np.random.default_rng(1).random(500) if weighted else None
    p, hot, weights = (
        batched(Probabilities(), y, proba, w),
        np.eye(classes)[y],
        {"sample_weight": w},
    )
    assert p.log_loss() == near(metrics.log_loss(y, proba, **weights))
    assert p.brier() == near(metrics.brier_score_loss(y, proba, **weights))
    assert p.top_k(2) == near(metrics.top_k_accuracy_score(y, proba, k=2, **weights))
    assert p.confusion() == batched(Confusion(), y, proba.argmax(axis=1), w)
    assert p.curve(1) == batched(ScoreCurve(), y == 1, proba[:, 1], w)
    for name in "roc_auc", "average_precision":
        theirs, ours = getattr(metrics, f"{name}_score"), getattr(p, name)
        for average in "macro", "weighted":
            assert ours(average) == near(theirs(hot, proba, average=average, **weights))
        assert list(ours(None).values()) == near(theirs(hot, proba, average=None, **weights))
        assert ours() == ours("macro")


@pytest.mark.parametrize("per_label", [True, False])
@pytest.mark.parametrize("form", ["positive", "matrix", "dicts", "named"])
def test_two_classes_are_scored_as_the_positive_one(form, per_label):
    y, logits = logged(400, 2)
    proba = softmax(logits)
    p = Probabilities(per_label=per_label, pos_label="spam" if form == "named" else None)
    if form == "dicts":
        fed(p, *((bool(t), {True: b, False: a}) for t, (a, b) in zip(y, proba, strict=True)))
    else:
        truths = np.array(["ham", "spam"])[y] if form == "named" else y
        p.update_many(truths, proba if form == "matrix" else proba[:, 1])
    assert p.log_loss() == near(metrics.log_loss(y, proba[:, 1]))
    assert p.brier() == near(metrics.brier_score_loss(y, proba[:, 1]))
    assert (
        p.confusion().matrix().tolist() == metrics.confusion_matrix(y, proba[:, 1] >= 0.5).tolist()
    )
    observed, predicted = calibration.calibration_curve(y, proba[:, 1], n_bins=10)
    found = p.calibration()
    assert found.observed == near(observed)
    assert found.predicted == near(predicted, 1e-9 if per_label else 1e-4)
    assert p.calibration_error() == near(found.rows @ abs(observed - predicted) / 400, 1e-4)
    if per_label:
        assert p.roc_auc() == near(metrics.roc_auc_score(y, proba[:, 1])) == p.roc_auc("macro")
        assert p.average_precision() == near(metrics.average_precision_score(y, proba[:, 1]))


@pytest.mark.parametrize("bins", [1, 10, 15])
def test_calibration_is_of_the_likeliest_class_or_of_one(bins):
    y, logits = logged(600, 4)
    p = batched(Probabilities(), y, proba := softmax(logits))
    cases = (None, proba.argmax(axis=1) == y, proba.max(axis=1)), (2, y == 2, proba[:, 2])
    for label, happened, probability in cases:
        observed, predicted = calibration.calibration_curve(happened, probability, n_bins=bins)
        found = p.calibration(label, bins)
        assert (found.observed, found.predicted) == (near(observed), near(predicted, 1e-4))
        assert found.rows.sum() == 600


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("per_label", [True, False])
def test_a_round_probability_is_in_the_bin_that_it_ends(per_label, dtype):
    p = batched(Probabilities(per_label=per_label), [0, 1] * 5, np.arange(1, 11, dtype=dtype) / 10)
    assert p.calibration().rows.tolist() == [1] * 10


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_probability_of_0_costs_what_it_does_in_scikit_learn(dtype):
    y, proba = [0, 1, 2], np.array([[0, 1, 0], [0, 1, 0], [0.5, 0.25, 0.25]], dtype)
    expected = near(metrics.log_loss(y, proba), 1e-9 if dtype is np.float64 else 1e-6)
    assert batched(Probabilities(), y, proba).log_loss() == expected
    assert fed(Probabilities(), *zip(y, proba, strict=True)).log_loss() == expected


def test_a_dict_gives_0_to_the_classes_that_it_leaves_out():
    dicts = [{"a": 1.0}, {"b": 0.75, "c": 0.25}, {"a": 0.5, "c": 0.5}, {"d": 0.6, "a": 0.4}]
    matrix = [[row.get(item, 0.0) for item in "abcd"] for row in dicts]
    sparse = batched(Probabilities(), list("bbcd"), dicts)
    dense = batched(Probabilities(labels=list("abcd")), list("bbcd"), matrix)
    for read in "log_loss", "brier", "roc_auc", "average_precision", "calibration_error":
        assert getattr(sparse, read)() == getattr(dense, read)()
    assert sparse.top_k(2) == dense.top_k(2) == near((1 / 3 + 3) / 4)


def test_a_tie_counts_in_part():
    p = fed(Probabilities(), (2, [0.4, 0.2, 0.2, 0.2]))
    assert [p.top_k(k) for k in (1, 2, 3, 4, 9)] == near([0, 1 / 3, 2 / 3, 1, 1])


def test_a_loss_does_not_drift_and_is_right_under_any_weights():
    y, logits = logged(2000, 3)
    proba = softmax(5 * logits)
    p = fed(Probabilities(50), *zip(y, proba, strict=True))
    assert p.log_loss() == batched(Probabilities(), y[-50:][::-1], proba[-50:][::-1]).log_loss()
    for w in 2**-60, 2**50:
        assert batched(Probabilities(), y[-50:], proba[-50:], w).log_loss() == p.log_loss()
    fading = 0.5 ** (np.arange(50)[::-1] / 10)
    assert p.faded(10).log_loss() == near(
        metrics.log_loss(y[-50:], proba[-50:], sample_weight=fading)
    )


def test_logits_give_ranks_and_areas_but_no_loss_while_they_are_held():
    y, logits = logged(300, 4)
    p = batched(Probabilities(300), y, logits)
    assert p.top_k(2) == near(metrics.top_k_accuracy_score(y, logits, k=2))
    assert p.roc_auc() == near(metrics.roc_auc_score(np.eye(4)[y], logits))
    p.update_many(y[1:], softmax(logits)[1:])
    for read in p.log_loss, p.brier, p.calibration, p.calibration_error:
        with pytest.raises(InputError, match=r"1 of the rows held is not probabilities.*softmax"):
            read()
    p.update(y[0], softmax(logits)[0])
    assert p.log_loss() == near(metrics.log_loss(y, softmax(logits)))


@pytest.mark.parametrize(
    ("y_pred", "has_loss"),
    [
        ([0.33] * 3, True),
        ([0.34] * 3, True),
        ([0.35] * 3, False),
        ([2, -1, 0], False),
    ],
)
def test_a_sum_may_miss_1_by_0_02(y_pred, has_loss):
    evaluation = core_of(fed(Probabilities(), (1, y_pred), (1, y_pred))).evaluation()
    assert math.isnan(evaluation.shown("log_loss")) != has_loss


def test_no_rows_give_nan():
    p = Probabilities()
    reads = (
        p.log_loss(),
        p.brier(),
        p.top_k(1),
        p.calibration_error(),
        p.roc_auc(),
        p.roc_auc("macro"),
    )
    assert all(map(math.isnan, reads))
    assert (p.confusion().n, p.curve().n, len(p.calibration().rows)) == (0, 0, 0)


def test_an_average_of_areas_leaves_out_a_class_that_is_no_truth():
    p = batched(Probabilities(), [0, 1], [[0.6, 0.3, 0.1], [0.2, 0.7, 0.1]])
    assert p.roc_auc() == p.average_precision() == 1
    assert math.isnan(p.roc_auc(None)[2])


@pytest.mark.parametrize(
    ("read", "message"),
    [
        (lambda p: p.roc_auc(), "per_label=True"),
        (lambda p: p.curve(1), "per_label=True"),
        (lambda p: p.calibration(1), "per_label=True"),
        (lambda p: p.calibration(bins=0), "bins is 0"),
        (lambda p: p.top_k(0), "k is 0"),
        (lambda p: p.roc_auc("micro"), "average is 'micro'"),
    ],
)
def test_a_read_that_cannot_be_answered_is_refused(read, message):
    with pytest.raises(InputError, match=message):
        read(fed(Probabilities(per_label=False), (1, [0.2, 0.7, 0.1])))


def test_a_mistyped_class_does_not_pass_unnoticed():
    p = batched(Probabilities(pos_label="Fraud"), ["ok", "fraud"], [0.1, 0.9])
    for read in p.log_loss, p.brier, p.calibration, lambda: p.top_k(1):
        with pytest.raises(InputError, match="pos_label is 'Fraud'"):
            read()
    with pytest.warns(UserWarning, match="label is 15"):
        batched(Probabilities(), [0, 1], np.eye(2)).calibration(15)


def test_one_probability_scores_a_class_against_several_but_predicts_none_of_those():
    p = batched(Probabilities(pos_label="a"), ["a", "b", "c"], [0.8, 0.1, 0.3])
    assert p.log_loss() == near(metrics.log_loss([1, 0, 0], [0.8, 0.1, 0.3]))
    assert p.roc_auc("macro") == 1
    with pytest.raises(InputError, match=r"curve\(\).at"):
        p.confusion()


def test_the_curve_of_a_class_allows_for_bursts():
    y, logits = logged(4000, 3)
    logits[1000:1600] *= -1
    steady, bursty = (
        np.ptp(batched(m, y, softmax(logits)).curve(0).interval("roc_auc"))
        for m in (Probabilities(), Probabilities(4000))
    )
    assert bursty > 3 * steady


def segments():
    y, logits = logged(3000, 3)
    keys, t = np.array(["fine", "lost", "weak"])[np.arange(3000) % 3], np.arange(3000)
    logits[(keys == "lost") & (t >= 2000)] *= -1
    logits[keys == "weak"] *= 0.1
    columns = keys, y, softmax(logits)
    by = batched(Segmented(Probabilities(step="100s")), *columns, t=t)
    return by, batched(Segmented(Confusion(step="100s")), keys, y, logits.argmax(axis=1), t=t)


def test_segments_are_ranked_and_tabled_by_any_score():
    by, labels = segments()
    assert [key for key, _ in by.worst("log_loss")] == ["lost", "weak", "fine"]
    assert by.worst("roc_auc", 1) == [("lost", by["lost"].roc_auc())]
    assert by.below("accuracy", 0.85) == labels.below("accuracy", 0.85) != []
    assert by.to_pandas().loc["weak"].to_dict() == {
        "n": 1000,
        "log_loss": by["weak"].log_loss(),
        "brier": by["weak"].brier(),
        "accuracy": by["weak"].confusion().accuracy(),
    }


def test_the_likeliest_classes_have_the_intervals_and_incidents_of_a_confusion():
    by, labels = segments()
    assert by["lost"].confusion().interval("accuracy") == labels["lost"].interval("accuracy")
    assert by.incidents("accuracy") == labels.incidents("accuracy") != []
    ours, theirs = (
        x.last("1000s").explain("accuracy", against=x.last("2000s", ago="1000s"))
        for x in (by, labels)
    )
    assert str(ours) == str(theirs)


@pytest.mark.parametrize("window", [None, 200])
def test_labels_can_be_renamed_in_a_state(window):
    y, logits = logged(100, 3)
    proba, texts = softmax(logits), ["9", "10", "11"]
    p = batched(Probabilities(window), np.array(texts)[y], Matrix(proba, texts))
    renamed = like(p, relabelled(core_of(p).state(), {"9": 0, "10": 1, "11": 2}, None))
    assert loads(dumps(renamed)) == batched(Probabilities(window), y, proba)


@pytest.mark.parametrize("logit", [-0.2, 1.7, np.float32(3), math.inf])
def test_a_lone_logit_is_refused_since_its_label_would_be_wrong(logit):
    p = Probabilities(ignore=[-100])
    p.update(0, 0.3)
    p.update_many(np.array([1, -100]), np.array([1 + 1e-9, logit]))
    before = p.copy()
    with pytest.raises(InputError, match=r"y_pred is .* apply the sigmoid"):
        p.update(1, logit)
    for column in list, np.array:
        with pytest.raises(InputError, match=r"y_pred\[1\] is .* apply the sigmoid"):
            p.update_many(column([1, 1]), column([0.3, logit]))
    assert p == before
    assert p.confusion().accuracy() == 1
