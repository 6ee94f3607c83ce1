"""Textbook examples, and faults that users have met in other libraries."""

import math

import pytest

from streamprc import Confusion, InputError, ScoreCurve
from tests.support import batched, close, fed

NAN = math.nan


def scores(m):
    return m.precision(), m.recall(), m.f1()


def test_a_search_engine():
    m = Confusion.from_counts(tp=2_000_000, fp=13_600_000, fn=6_000_000)
    assert (round(m.precision(), 3), m.recall()) == (0.128, 0.25)


def test_seven_guesses_that_include_five_names():
    assert scores(Confusion.from_counts(tp=5, fp=2))[:2] == (5 / 7, 1)


def test_accuracy_flatters_a_useless_tumour_test():
    m = Confusion.from_counts(tn=85, fp=10, fn=5, tp=0)
    assert (m.accuracy(), m.recall(), m.f1()) == (0.85, 0, 0)
    assert Confusion.from_counts(tn=95, fn=5).accuracy() == 0.95


def test_f1_is_the_harmonic_mean_and_g_the_geometric():
    m = Confusion.from_counts(tp=1, fp=0, fn=3)
    assert (m.f1(), m.g_measure()) == (0.4, 0.5)


@pytest.mark.parametrize("direction", [1, -1])
def test_order_of_first_sight_does_not_matter(direction):
    rows = [(0, 0), (1, 1), (1, 0), (1, 0)][::direction]
    assert scores(fed(Confusion(), *rows)) == (1, 1 / 3, 0.5)


def test_one_class_so_far():
    m = fed(Confusion(), *[(0, 0)] * 3)
    assert scores(m) == close((NAN, NAN, NAN))
    assert m.accuracy() == 1
    assert m.matrix().tolist() == [[3, 0], [0, 0]]


@pytest.mark.parametrize("zero_division", [None, 0, 1, NAN])
def test_f1_is_defined_though_precision_is_not(zero_division):
    m = batched(Confusion(), [1, 0, 0, 0], [0, 0, 0, 0])
    assert math.isnan(m.precision())
    assert m.recall(zero_division=zero_division) == m.f1(zero_division=zero_division) == 0


def test_a_class_never_predicted():
    assert batched(Confusion(), list("abc"), list("abb")).f1("macro") == close(5 / 9)


def test_a_declared_class_never_seen():
    assert batched(Confusion(labels=list("abcd")), list("aab"), list("aab")).f1("macro") == 1


def test_counts_are_added_not_ratios():
    assert (fed(Confusion(), (1, 1)) + fed(Confusion(), *[(1, 0)] * 3)).recall() == 0.25
    workers = Confusion.from_counts(tp=9, fp=1), Confusion.from_counts(tp=1, fp=1)
    assert sum(workers).precision() == 5 / 6


def test_another_positive_label():
    assert fed(Confusion(pos_label=0), (0, 0), (0, 0), (1, 0), (1, 1)).precision() == 2 / 3


def test_a_class_named_like_a_summary_row():
    report = fed(Confusion(), ("accuracy", "accuracy"), ("speed", "accuracy")).report()
    assert [row["label"] for row in report.to_dict()["classes"]] == ["accuracy", "speed"]
    assert report.to_dict()["accuracy"] == 0.5
    assert list(report.to_pandas().index) == ["accuracy", "speed"]


def test_counts_past_32_bits():
    assert Confusion.from_counts(tp=3e9, tn=3e9, fp=1e9, fn=1e9).mcc() == 0.5


def test_expired_weight_leaves_no_residue():
    m = fed(Confusion(2), ("a", "b", 0.1), ("a", "b", 0.2), ("b", "b"), ("b", "b"))
    assert (m.f1("macro"), m.classes, m.weight) == (1, ["b"], 2)


def test_an_expired_late_row():
    m = fed(Confusion("60s"), (1, 1, 1, 1000), (0, 1, 1, 0))
    assert (m.precision(), m.late) == (1, 1)


def test_multiclass_true_negatives():
    assert fed(Confusion(), ("a", "a"), ("b", "c"), ("c", "b")).counts("a").tn == 2


def test_abstention():
    m = fed(Confusion(), ("a", None), ("a", "a"), ("b", "b"))
    assert (m.f1("macro"), m.classes) == (close(5 / 6), ["a", "b"])
    assert m.matrix().tolist() == [[1, 0], [0, 1]]


def test_a_read_is_not_cached_across_a_merge():
    m = fed(Confusion(), (1, 1))
    assert m.precision() == 1
    m.merge(fed(Confusion(), (0, 1)))
    assert m.precision() == 0.5


def test_a_read_is_not_cached_across_a_reset():
    m = fed(Confusion(), (1, 1))
    assert m.precision() == 1
    m.reset()
    assert math.isnan(m.precision())
    assert fed(m, (0, 1)).precision() == 0


def test_the_limits_of_beta():
    m = batched(Confusion(), [1, 1, 1, 0], [1, 0, 0, 1])
    assert [m.fbeta(beta) for beta in (0, 2, math.inf, 1e200)] == [1 / 2, 5 / 14, 1 / 3, 1 / 3]
    for beta in -1, NAN, "2":
        with pytest.raises(InputError, match="beta is"):
            m.fbeta(beta)


def test_labels_that_look_like_numbers():
    m = batched(Confusion(), ["7", "07", "x"], ["7", "7", "x"])
    assert (m.classes, m.f1("macro")) == (["07", "7", "x"], close(5 / 9))


def test_a_time_on_the_edge_of_a_pane():
    one = fed(Confusion(step="100ms"), (1, 1, 1, 0.3), (1, 1, 1, 0.3))
    for m in one, batched(Confusion(step="100ms"), [1, 1], [1, 1], t=[0.3, 0.3]):
        assert (m.between(0.2, 0.3).n, m.between(0.3, 0.4).n) == (0, 2)


def test_scores_are_not_guessed_at_batch_by_batch():
    for c in batched(ScoreCurve(), [1, 0], [0.3, -2]), fed(ScoreCurve(), (1, 0.3), (0, -2)):
        assert c.at(0).counts() == (1, 0, 0, 1)


@pytest.mark.parametrize("direction", [1, -1])
def test_tied_scores(direction):
    c = batched(ScoreCurve(), [1, 0, 0, 0][::direction], [0.5] * 4)
    assert (c.average_precision(), c.roc_auc()) == (0.25, 0.5)


def test_an_operating_point_that_another_beats():
    c = batched(ScoreCurve(), [1, 0, 1, 1, 0], [0.9, 0.8, 0.7, 0.6, 0.5])
    assert c.precision_at_recall(0.6) == (0.6, 0.75, 1)
