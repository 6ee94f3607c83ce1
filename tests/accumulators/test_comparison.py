import math

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from benchmarks import bench_comparison
from streamprc import Comparison, InputError, LabelJoin, Segmented, WindowError
from tests.support import batched, close, fed

TRUTH, FIRST, SECOND = bench_comparison.rows(np.random.default_rng(1), 3000, 0.3, 0.04)


@pytest.mark.parametrize("score", ["precision", "recall", "f1", "accuracy"])
def test_the_difference_is_scikit_learns_and_its_interval_a_bootstraps(score):
    def difference(rows):
        oracle = getattr(sk, f"{score}_score")
        return oracle(TRUTH[rows], SECOND[rows]) - oracle(TRUTH[rows], FIRST[rows])

    value, low, high = batched(Comparison(), TRUTH, (FIRST, SECOND)).difference(score)
    assert value == close(difference(slice(None)))
    spread = np.std(
        [difference(x) for x in np.random.default_rng(0).integers(3000, size=(80, 3000))]
    )
    assert (high - low) / 2 == pytest.approx(1.96 * spread, rel=0.25)


def test_the_intervals_keep_their_promises():
    rng = np.random.default_rng(5)
    assert bench_comparison.fixed_coverage(rng, 300, 1000, 0.3, "f1") >= 0.92
    assert bench_comparison.ever_wrong(rng, 40, 2000) <= 0.1


def test_a_sequential_interval_is_wider_and_refused_where_rows_are_forgotten():
    c = batched(Comparison(step=100), TRUTH, (FIRST, SECOND))
    assert c.difference(sequential=True).low < c.difference().low
    for forgetful in Comparison(10), Comparison("1h"), c.last(100):
        with pytest.raises(WindowError, match="forgets"):
            forgetful.difference(sequential=True)


def test_it_works_in_segments_and_behind_a_join():
    with LabelJoin(Segmented(Comparison())) as join:
        join.predict_many([1, 2], pd.DataFrame({"old": [0, 1], "new": [1, 1]}), keys=["a", "b"])
        join.predict(3, (1, None), key="b")
        join.label_many([1, 2, 3], [1, 1, 1])
    assert join.target.worst("recall") == [("b", -0.5), ("a", 1)]


def test_what_cannot_be_compared_is_refused():
    c = fed(Comparison(), ("a", ("a", "b")), ("c", ("a", "c")))
    assert c.difference("accuracy").value == 0
    for call, message in [
        (c.difference, "pos_label"),
        (lambda: c.difference("mcc"), "precision, recall, f1, accuracy"),
        (lambda: c.update("a", "a"), "champion, challenger"),
        (fed(Comparison(), (1, (1, 0), 0.5)).difference, "weight"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize("level", [1 - 1e-9, 1 - 2e-16])
def test_a_sequential_interval_takes_a_level_whose_tail_no_float_holds(level):
    both = Comparison()
    both.update_many([1, 1], ([1, 0], [1, 1]), count=[9999, 1])
    # Robbins's boundary after one dispute, and the error with half a row added on each side.
    z = math.sqrt(51 * (math.log(51 / 50) - 2 * math.log(1 - level)))
    value, _, high = both.difference("recall", level, sequential=True)
    assert high - value == pytest.approx(z * math.sqrt(2) / 10_000, rel=1e-3)
