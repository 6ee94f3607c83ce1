import copy
import pickle
from functools import cache

import pytest
from river import (
    anomaly,
    bandit,
    datasets,
    ensemble,
    evaluate,
    forest,
    linear_model,
    metrics,
    model_selection,
    multioutput,
    naive_bayes,
    optim,
    preprocessing,
)
from sklearn import metrics as sk

from streamprc import Confusion, InputError
from streamprc.integrations import river as ours
from tests.support import close, fed

PHISHING = list(datasets.Phishing().take(500))
SEGMENTS = list(datasets.ImageSegments().take(300))


def regression():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression(optim.SGD(0.05))


@cache
def newest_predictions():
    model, rows = regression(), []
    for x, y in PHISHING:
        rows.append((y, model.predict_one(x), model.predict_proba_one(x)[True]))
        model.learn_one(x, y)
    return tuple(zip(*rows[-200:], strict=True))


EVERY_METRIC = [
    (ours.Precision(200), lambda y, p, _: sk.precision_score(y, p)),
    (ours.Recall(200, pos_label=False), lambda y, p, _: sk.recall_score(y, p, pos_label=0)),
    (ours.F1(200, average="macro"), lambda y, p, _: sk.f1_score(y, p, average="macro")),
    (ours.FBeta(2, 200), lambda y, p, _: sk.fbeta_score(y, p, beta=2)),
    (ours.Accuracy(200), lambda y, p, _: sk.accuracy_score(y, p)),
    (ours.BalancedAccuracy(200), lambda y, p, _: sk.balanced_accuracy_score(y, p)),
    (ours.CohenKappa(200), lambda y, p, _: sk.cohen_kappa_score(y, p)),
    (ours.Jaccard(200, pos_val=False), lambda y, p, _: sk.jaccard_score(y, p, pos_label=0)),
    (ours.GeometricMean(200), lambda y, p, _: sk.recall_score(y, p, average=None).prod() ** 0.5),
    (ours.MCC(200), lambda y, p, _: sk.matthews_corrcoef(y, p)),
    (ours.AveragePrecision(200, digits=6), lambda y, _, s: sk.average_precision_score(y, s)),
    (ours.ROCAUC(200, digits=6), lambda y, _, s: sk.roc_auc_score(y, s)),
]


@pytest.mark.parametrize(("template", "oracle"), EVERY_METRIC, ids=lambda x: type(x).__name__)
def test_progressive_validation_of_a_clone_equals_scikit_learn(template, oracle):
    assert template.get() == 0.0
    metric = evaluate.progressive_val_score(PHISHING, regression(), template.clone())
    assert metric.get() == close(oracle(*newest_predictions()))
    assert metric.is_better_than(template)
    assert (metric.accumulator.n, metric.clone().accumulator.n) == (200, 0)

    restored = pickle.loads(pickle.dumps(metric))
    assert fed(restored, (True, 0)).get() == fed(metric, (True, 0)).get()
    assert restored.accumulator == metric.accumulator


def test_delayed_labels_give_what_rivers_own_metric_gives():
    both = ours.F1() + metrics.F1()
    evaluate.progressive_val_score(PHISHING, regression(), both, delay=50)
    assert both[0].get() == close(both[1].get())
    assert both[0].accumulator.n == 500


def test_labels_and_scores_mix_with_rivers_metrics_under_their_own_names():
    mixed = metrics.Accuracy() + ours.ROCAUC(100) + ours.Recall(100) + ours.Precision(100)
    *_, last = evaluate.iter_progressive_val_score(PHISHING, regression(), mixed, step=100)
    assert {"Accuracy", "ROCAUC", "Recall", "Precision"} <= last.keys()
    assert all(0.8 < score <= 1 for score in mixed.get())


def test_string_labels_with_a_positive_one():
    mixed = ours.AveragePrecision(pos_label="sky") + ours.F1(pos_label="sky")
    evaluate.progressive_val_score(SEGMENTS, naive_bayes.GaussianNB(), mixed)
    assert min(mixed.get()) > 0.9


def test_successive_halving_keeps_the_window():
    models = [linear_model.LogisticRegression(optim.SGD(0)) for _ in range(3)]
    models.insert(1, regression())
    search = model_selection.SuccessiveHalvingClassifier(models, ours.F1(window=20), budget=800)
    for x, y in PHISHING:
        search.learn_one(x, y)
    assert search.best_model is models[1]
    assert {metric.accumulator.n for metric in search._metrics} == {20}


def test_bandit_selection_keeps_the_window():
    models = [linear_model.LogisticRegression(optim.SGD(0)), regression()]
    policy = bandit.EpsilonGreedy(epsilon=0.3, burn_in=30, seed=1)
    search = model_selection.BanditClassifier(models, ours.F1(window=20), policy)
    for x, y in PHISHING:
        search.learn_one(x, y)
    assert search.best_model is models[1]
    assert {reward.accumulator.n for reward in search.policy._rewards.values()} == {20}


@pytest.mark.parametrize("kind", [forest.ARFClassifier, ensemble.SRPClassifier])
def test_as_the_metric_of_an_ensemble(kind):
    model = kind(n_models=3, metric=ours.F1(window=50, average="macro"), seed=1)
    assert evaluate.progressive_val_score(SEGMENTS, model, ours.Accuracy(100)).get() > 0.5


def test_weights_times_and_revert_reach_the_accumulator():
    recall, auc = ours.Recall("1m"), ours.ROCAUC("1m")
    fed(recall, (1, 0, 1, 0), (1, 1, 3, 100), (1, None, 1, 100), (1, 0, 1, 101))
    recall.revert(1, 0, t=101)
    fed(auc, (1, {True: 0.9}, 1, 100), (0, {}, 1, 100), (0, 0.95, 2, 100))
    assert (recall.get(), auc.get()) == (0.75, close(1 / 3))
    auc.revert(0, {True: 0.95}, 2, t=100)
    assert auc.get() == 1


@pytest.mark.parametrize("build", [lambda: ours.F1(average=None), lambda: ours.FBeta(-1)])
def test_bad_arguments_are_refused_at_once(build):
    with pytest.raises(InputError):
        build()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_counts_into_its_own_accumulator(duplicate):
    original = ours.F1(10)
    original.update(1, 1)
    twin = duplicate(original)
    twin.update(1, 0)
    assert (original.accumulator.n, twin.accumulator.n) == (1, 2)


def test_a_metric_counts_into_an_accumulator_that_was_restored():
    metric = ours.F1()
    metric.accumulator = Confusion.from_counts(tp=1, fn=2)
    metric.update(1, 0)
    assert metric.get() == 0.4


def test_a_subclass_keeps_its_own_update():
    class Doubled(ours.F1):
        def update(self, y_true, y_pred, w=1):
            super().update(y_true, y_pred, 2 * w)

    metric = Doubled()
    metric.update(1, 1)
    assert metric.accumulator.weight == 2


def test_an_area_scores_an_anomaly_detector():
    model, rows = anomaly.HalfSpaceTrees(n_trees=3, window_size=50, seed=0), []
    metric = evaluate.progressive_val_score(datasets.Phishing(), model.clone(), ours.ROCAUC())
    for x, y in datasets.Phishing():
        rows.append((y, model.score_one(x)))
        model.learn_one(x)
    assert metric.get() == pytest.approx(sk.roc_auc_score(*zip(*rows, strict=True)), abs=0.002)


def test_a_clone_with_attributes_counts_apart_from_its_original():
    original = fed(ours.F1(), (1, 1))
    clone = fed(original.clone(include_attributes=True), (1, 0))
    assert (original.accumulator.n, clone.accumulator.n) == (1, 2)


@pytest.mark.parametrize("group", [lambda a, b: a + b, lambda *two: metrics.base.Metrics(two)])
def test_two_metrics_of_one_class_are_told_apart(group):
    both = group(ours.F1(50), ours.F1(500, average="macro"))
    *_, step = evaluate.iter_progressive_val_score(PHISHING, regression(), both, step=250)
    names = ["F1(window=50)", "F1(window=500, average='macro')"]
    assert [step[name].accumulator.n for name in names] == [50, 500]
    for kept in both, both.clone(), pickle.loads(pickle.dumps(both)):
        assert [line.partition(":")[0] for line in str(kept).splitlines()] == names


def test_a_time_window_is_refused_where_it_would_not_see_the_moment():
    rows = [(x | {"at": index}, y) for index, (x, y) in enumerate(PHISHING[:9])]
    for metric in ours.F1("7d"), ours.F1(9) + ours.ROCAUC("7d"):
        with pytest.raises(ValueError, match="wall clock"):
            evaluate.progressive_val_score(rows, regression(), metric, moment="at", delay=1)


def test_a_clone_is_named_after_its_own_arguments():
    short, _ = ours.F1(50) + ours.F1(200)
    assert type(short.clone({"window": 500})).__name__ == "F1(window=500)"
    assert type(ours.F1(50).clone({"window": 500})) is ours.F1


def test_a_multiclass_f1_names_a_remedy_that_the_metric_takes():
    with pytest.raises(InputError, match=r"F1\(average='macro'\)"):
        fed(ours.F1(), ("a", "b")).get()
    assert fed(ours.F1(average="macro"), ("a", "a")).get() == 1


def test_the_window_of_the_metric_on_sets_counts_rows():
    rows = [(x, {"phishing": y, "popular": x["is_popular"] > 0}) for x, y in PHISHING[:40]]
    model = multioutput.ClassifierChain(regression())
    metric = evaluate.progressive_val_score(rows, model.clone(), ours.SetF1(20).clone())
    expected = metrics.multioutput.MicroAverage(metrics.F1())
    for index, (x, y) in enumerate(rows):
        if index >= 20:
            expected.update(y, model.predict_one(x))
        model.learn_one(x, y)
    assert (metric.accumulator.n, metric.get()) == (20, close(expected.get()))


@pytest.mark.parametrize(
    ("rows", "make", "theirs"),
    [
        (PHISHING, regression, metrics.LogLoss),
        (
            SEGMENTS,
            lambda: preprocessing.StandardScaler() | linear_model.SoftmaxRegression(),
            metrics.CrossEntropy,
        ),
    ],
    ids=["binary", "multiclass"],
)
def test_log_loss_is_rivers_once_every_class_has_been_seen(rows, make, theirs):
    model, expected = make(), theirs()
    for index, (x, y) in enumerate(rows):
        if index >= len(rows) - 100:
            expected.update(y, model.predict_proba_one(x))
        model.learn_one(x, y)
    metric = evaluate.progressive_val_score(rows, make(), ours.LogLoss(100).clone())
    assert metric.get() == pytest.approx(expected.get(), abs=1e-9)
    assert ours.LogLoss().is_better_than(pickle.loads(pickle.dumps(metric)))
