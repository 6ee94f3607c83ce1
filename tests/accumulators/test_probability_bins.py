"""Past so many distinct probabilities, each class's share bins."""

import numpy as np
import pytest
from sklearn import metrics

from streamprc import InputError, Probabilities, Segmented, dumps, loads
from streamprc._accumulators.base import core_of
from streamprc._counts.probabilities import backlog, bins
from tests.accumulators.test_probabilities import logged, near, softmax
from tests.support import batched, native_only

ROWS = 12_000
SHAPES = {
    "usual": softmax,
    "logits": lambda logits: 1000 + logits,
    "crowded": lambda logits: softmax(logits * 1e-7),
    "saturated": lambda logits: softmax(logits * 4).astype(np.float32),
    "half tied": lambda logits: softmax(np.where(logits > 0, logits, 0)),
}


@pytest.fixture(autouse=True)
def _little_room(monkeypatch):
    monkeypatch.setattr(bins, "_EXACT_IN_ALL", 0)


def score_cells(p):
    return sum(np.count_nonzero(x.scores()) for x in core_of(p).state().parts.values())


def assert_close(p, y, scores, w=None):
    hot = np.eye(scores.shape[1])[y]
    for name, within in ("roc_auc", 0.002), ("average_precision", 0.005):
        theirs = getattr(metrics, f"{name}_score")(hot, scores, average=None, sample_weight=w)
        assert list(getattr(p, name)(None).values()) == near(theirs, within)


@pytest.mark.parametrize("shape", SHAPES)
def test_areas_stay_close_wherever_the_scores_lie(shape):
    y, logits = logged(ROWS, 3)
    p = batched(Probabilities(), y, scores := SHAPES[shape](logits))
    assert p.curve(0).binning_error() > 0
    assert_close(p, y, scores)
    counts = p.curve(0).at(0.7).counts()
    assert counts.tp + counts.fp == np.count_nonzero(scores[:, 0] >= 0.7)


@native_only
def test_segments_panes_and_weights_are_binned_apart():
    y, logits = logged(2 * ROWS, 3)
    keys, t, w = np.arange(2 * ROWS) % 2, np.arange(2 * ROWS) // ROWS, 1 + y / 3
    proba = softmax(logits * np.where(keys + t == 0, 1e-6, 1)[:, None])
    by = batched(Segmented(Probabilities(step="1s")), keys, y, proba, w, t=t)
    assert by == loads(dumps(by))
    assert by[0].curve(0).binning_error() > 0
    assert by.total().log_loss() == near(metrics.log_loss(y, proba, sample_weight=w))
    for p, rows in (by.total(), t >= 0), (by[0].between(0, 1), keys + t == 0):
        assert_close(p, y[rows], proba[rows], w[rows])


@native_only
@pytest.mark.parametrize("settings", [{}, {"step": "1h"}], ids=["all time", "history"])
def test_a_stream_takes_bounded_room_and_its_rows_can_be_taken_back(settings):
    y, logits = logged(8 * ROWS, 3)
    proba, p = softmax(logits), Probabilities(**settings)
    for start in range(0, len(y), 1000):
        p.update_many(
            y[start : start + 1000].tolist(), proba[start : start + 1000].tolist(), t=[0] * 1000
        )
    assert score_cells(p) < 140_000
    for row in range(30):
        p.revert(y[row], proba[row], t=0)
    assert p.log_loss() == near(metrics.log_loss(y[30:], proba[30:]))
    assert_close(p, y[30:], proba[30:])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_few_distinct_probabilities_stay_exact_however_many_the_rows(dtype):
    y, logits = logged(ROWS, 3)
    proba = softmax(logits.round()).round(2).astype(dtype)
    proba[:, 0] += 0.001  # The other classes have some of 0.
    whole, p = batched(Probabilities(), y, proba), Probabilities()
    for start in range(0, ROWS, 2000):
        p.update_many(y[start : start + 2000], proba[start : start + 2000])
    assert p == whole == batched(Probabilities(), y, proba, np.ones(ROWS))
    assert whole.roc_auc() == near(metrics.roc_auc_score(np.eye(3)[y], proba))


@native_only
@pytest.mark.parametrize("segmented", [False, True])
@pytest.mark.parametrize("window", [{}, {"window": "20s", "step": "1s"}, {"step": 700}], ids=str)
def test_a_large_batch_counts_as_small_ones_do(window, segmented):
    y, logits = logged(3000, 4)
    proba, t = softmax(logits).round(1), np.random.default_rng(0).integers(30, size=3000)
    proba[y == 3] = np.nan
    columns = [*[t % 3] * segmented, y, proba]
    template = Probabilities(**window, ignore=3)
    whole, parts = (Segmented(template) if segmented else template.copy() for _ in range(2))
    whole.update_many(*columns, t=t)
    for rows in np.split(np.arange(3000), 2):
        parts.update_many(*(column[rows] for column in columns), t=t[rows])
    assert (whole, whole.late, whole.ignored) == (parts, parts.late, parts.ignored)


def in_a_reused_buffer(p, y, proba, size=50):
    buffer = np.empty_like(proba[:size])
    for start in range(0, len(y), size):
        buffer[:] = proba[start : start + size]
        p.update_many(y[start : start + size], buffer)
    return p


@pytest.mark.parametrize("most_rows", [120, 10_000])
def test_small_matrices_give_what_single_rows_give(monkeypatch, most_rows):
    monkeypatch.setattr(backlog, "MOST_ROWS", most_rows)
    y, logits = logged(300, 4)
    proba = softmax(logits).round(2)
    p = in_a_reused_buffer(Probabilities(ignore=[3]), y, proba)
    p.update(0, {0: 0.5, 7: 0.5})
    in_a_reused_buffer(p, y, proba.astype(np.float32))
    with pytest.raises(InputError, match=r"y_pred\[1\]"):
        p.update_many(np.array([0, 1]), np.array([proba[0], [np.nan] * 4]))
    by_row = Probabilities(ignore=[3])
    for row in (
        *zip(y, proba, strict=True),
        (0, {0: 0.5, 7: 0.5}),
        *zip(y, proba.astype(np.float32), strict=True),
    ):
        by_row.update(*row)
    assert (p.n, p.log_loss()) == (by_row.n, by_row.log_loss())
    assert p == by_row


def test_scores_that_wait_are_reverted_merged_and_cleared_with_their_rows():
    y, logits = logged(100, 3)
    proba = softmax(logits)
    p, other, cleared = (in_a_reused_buffer(Probabilities(), y, proba) for _ in range(3))
    p.revert(y[0], proba[0])
    assert p == batched(Probabilities(), y[1:], proba[1:])
    assert_close(other + other, y, proba)
    cleared.reset()
    assert score_cells(cleared) == 0


@native_only
def test_many_backlogs_stay_close_in_bounded_room(monkeypatch):
    monkeypatch.setattr(backlog, "MOST_ROWS", 2400)
    y, logits = logged(ROWS, 30)
    p = in_a_reused_buffer(Probabilities(), y, proba := softmax(logits), 800)
    assert score_cells(p) < 30 * 6000
    assert_close(p, y, proba)
