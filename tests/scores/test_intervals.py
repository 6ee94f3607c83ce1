import math
from contextlib import suppress

import numpy as np
import pytest
from scipy.stats import binomtest

from streamprc import Comparison, Confusion, InputError, SetConfusion, rolling
from tests.support import batched, close, fed

# Truth in rows. The last column is abstentions.
THREE = np.array([[0.30, 0.04, 0.02, 0], [0.06, 0.35, 0.03, 0], [0.02, 0.04, 0.14, 0]])
ABSTAINING = np.array([[0.25, 0.04, 0.02, 0.1], [0.06, 0.25, 0.03, 0.05], [0.02, 0.04, 0.1, 0.04]])
TWO = np.array([[0.7, 0.08, 0], [0.06, 0.16, 0]])


def from_cells(counts):
    m, classes = Confusion(), len(counts)
    truth, predicted = np.divmod(np.arange(counts.size), classes + 1)
    rows = counts.ravel()
    m.update_many(truth.repeat(rows), np.where(predicted < classes, predicted, np.nan).repeat(rows))
    return m


@pytest.mark.parametrize(
    ("score", "k", "n"),
    [
        ("precision", 30, 37),
        ("recall", 30, 41),
        ("specificity", 52, 59),
        ("npv", 52, 63),
        ("false_positive_rate", 7, 59),
        ("false_negative_rate", 11, 41),
        ("jaccard", 30, 48),
        ("accuracy", 82, 100),
    ],
)
def test_a_share_has_wilsons_interval(score, k, n):
    m = Confusion.from_counts(tp=30, fp=7, fn=11, tn=52)
    assert m.interval(score, level=0.9) == close(
        tuple(binomtest(k, n).proportion_ci(0.9, "wilson"))
    )


def test_macro_f1_matches_the_table_of_takahashi_and_others():
    m = Confusion.from_matrix([[2, 5, 0], [2, 70, 2], [2, 2, 15]], [1, 2, 3])
    assert round(m.f1("macro"), 3) == 0.689
    assert [round(end, 3) for end in m.interval("f1", "macro")] == [0.562, 0.817]
    assert m.interval("f1", "micro") == close(m.interval("accuracy"))


@pytest.mark.parametrize(
    ("shares", "score", "average", "rows"),
    [
        (TWO, "precision", "binary", 150),
        (TWO, "f1", "binary", 150),
        (THREE, "f1", "micro", 150),
        (THREE, "f1", "macro", 500),
        (ABSTAINING, "precision", "micro", 150),
        (ABSTAINING, "f1", "micro", 150),
        (ABSTAINING, "f1", "macro", 500),
    ],
)
def test_coverage_is_near_the_level(shares, score, average, rows):
    true_value = getattr(from_cells(np.rint(shares * 100).astype(int)), score)(average)
    samples = np.random.default_rng(0).multinomial(rows, shares.ravel(), size=1000)
    intervals = [from_cells(s.reshape(shares.shape)).interval(score, average) for s in samples]
    assert 0.93 <= np.mean([low <= true_value <= high for low, high in intervals]) <= 0.97


@pytest.mark.parametrize("average", ["binary", "micro"])
def test_no_rows_give_no_interval_and_few_perfect_rows_a_wide_one(average):
    assert all(map(math.isnan, Confusion().interval("f1", average)))
    low, high = Confusion.from_counts(tp=2, tn=2).interval("f1", average)
    assert low < 0.6
    assert high == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["g_mean"], "no interval for 'g_mean'"),
        (["recall", "weighted"], "average='weighted'"),
        (["f1", "binary", 95], "level is 95"),
    ],
)
def test_what_has_no_method_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Confusion.from_counts(tp=5).interval(*arguments)


def test_weighted_rows_are_refused_until_they_leave():
    m = fed(Confusion(2), (1, 1, 2), (1, 1))
    with pytest.raises(InputError, match="unweighted"):
        m.interval("recall")
    assert fed(m, (1, 1)).interval("recall") == Confusion.from_counts(tp=2).interval("recall")


OF_MATRIX = [
    ("f1", "macro"),
    ("precision", "macro"),
    ("recall", "macro"),
    ("balanced_accuracy",),
    ("mcc",),
    ("kappa",),
]


@pytest.mark.parametrize("score", OF_MATRIX)
def test_the_error_of_a_matrix_score_is_that_of_its_numerical_slopes(score):
    def read(counts):
        return getattr(from_cells(counts), score[0])(*score[1:])

    counts = np.rint(ABSTAINING * 20_000).astype(int)
    steps = np.eye(counts.size, dtype=int).reshape(-1, *counts.shape)
    slopes = np.array([(read(counts + step) - read(counts - step)) / 2 for step in steps])
    radius = 1.959964 * math.sqrt(slopes**2 @ counts.ravel())
    expected = read(counts) - radius, read(counts) + radius
    assert from_cells(counts).interval(*score) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("sizes", "right", "rows"), [([1, 1], 0.99, 200), ([30, 30, 1], 0.9, 900), ([1] * 40, 0.6, 900)]
)
def test_matrix_scores_are_covered_with_few_mistakes_a_rare_class_or_many(sizes, right, rows):
    shares, labels = np.divide(sizes, sum(sizes)), range(len(sizes))
    chances = shares[:, None] * (right * np.eye(len(sizes)) + (1 - right) * shares)
    whole = Confusion.from_matrix(chances, labels)
    samples = np.random.default_rng(0).multinomial(rows, chances.ravel(), size=80)
    windows = [Confusion.from_matrix(x.reshape(chances.shape), labels) for x in samples]
    for score in OF_MATRIX:
        true_value, covered = getattr(whole, score[0])(*score[1:]), []
        for m in windows:
            with suppress(InputError):
                low, high = m.interval(*score)
                covered.append(low <= true_value <= high)
        assert len(covered) >= 70
        assert np.mean(covered) >= 0.9


def guessed(random, truth, right):
    """Right by that chance, and else any class. Scores are right + (1 - right) / classes."""
    guesses = random.integers(truth.max() + 1, size=len(truth))
    return np.where(random.random(len(truth)) < right, truth, guesses)


def test_averages_are_covered_on_a_test_set_with_the_same_few_rows_of_many_classes():
    random, truth = np.random.default_rng(0), np.arange(500).repeat(20)
    covered = []
    for _ in range(30):
        m = batched(Confusion(), truth, guessed(random, truth, 0.7))
        intervals = [m.interval(*score) for score in OF_MATRIX[:4]]
        covered.append([low <= 0.7 + 0.3 / 500 <= high for low, high in intervals])
    assert np.mean(covered, axis=0).min() >= 0.9


def test_a_difference_of_macro_precision_is_covered_on_such_a_set():
    random, truth = np.random.default_rng(0), np.arange(500).repeat(20)
    covered = []
    for _ in range(15):
        both = batched(Comparison(), truth, (guessed(random, truth, 0.7), truth))
        _, low, high = both.difference("precision", average="macro")
        covered.append(low <= 0.3 - 0.3 / 500 <= high)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize("score", OF_MATRIX)
def test_a_very_rare_class_is_named_in_a_refusal_and_no_rows_give_nans(score):
    with pytest.raises(InputError, match="class 'b' has only 3 of the 5 rows"):
        Confusion.from_matrix([[500, 0], [0, 3]], ["a", "b"]).interval(*score)
    assert all(map(math.isnan, Confusion().interval(*score)))


def test_auto_is_the_default_average_wherever_one_is_taken():
    m, sets = Confusion.from_counts(tp=3, fp=1, fn=2), fed(SetConfusion(), ({1, 2}, {2}))
    assert (m.f1("auto"), m.npv("auto"), m.fbeta(2, "auto")) == (m.f1(), m.npv(), m.fbeta(2))
    assert m.interval("f1", "auto") == m.interval("f1")
    assert (sets.recall("auto"), sets.jaccard("auto")) == (0.5, 0.5)
    assert rolling([1, 1], [1, 0], 2, average="auto").recall.tolist() == [1, 0.5]
