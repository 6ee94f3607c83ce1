"""Probabilities."""

import subprocess
import sys
import warnings

import numpy as np

from benchmarks import streams
from benchmarks.harness import Figure, compare, peak_megabytes
from benchmarks.streams import ROWS, feeding_and_reading, once
from streamprc import Probabilities

WIDE = 50_000, 1000


def forecasts(rows, classes, dtype=np.float64):
    """Truths, and the softmax of logits that favour them. It is made in place, to spare memory."""
    rng = np.random.default_rng(0)
    truths, scores = rng.integers(classes, size=rows), rng.standard_normal((rows, classes), dtype)
    scores[np.arange(rows), truths] += np.log(classes) / 2
    scores *= 2.5
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    return truths, scores


def row_by_row():
    from river import metrics, utils

    truths, scores = forecasts(ROWS, 2)
    two = streams.pairs(truths.astype(bool).tolist(), scores[:, 1].tolist())
    truths, scores = forecasts(ROWS, 10)
    ten = streams.pairs(truths.tolist(), [dict(enumerate(row)) for row in scores.tolist()])
    for work, rows, metric, target in (
        ("update and read log loss, two classes, 1,000-row window", two, metrics.LogLoss, 5),
        ("the same from a dict of 10 classes", ten, metrics.CrossEntropy, 2),
    ):
        ours = feeding_and_reading(lambda: Probabilities(1000), rows, "log_loss")
        peer = feeding_and_reading(
            lambda metric=metric: utils.Rolling(metric, window_size=1000), rows, "get"
        )
        name = f"river `Rolling({metric.__name__})`"
        yield compare(work, ours, name, peer, at_least=target, per=ROWS, rounds=5)


def our_scores(truths, scores, with_area):
    p = Probabilities(per_label=with_area)
    p.update_many(truths, scores)
    return p.log_loss(), p.top_k(5), p.confusion().f1("macro"), with_area and p.roc_auc("macro")


def their_scores(truths, scores, with_area):
    from sklearn import metrics

    with warnings.catch_warnings(action="ignore"):  # A float32's rows do not sum to exactly 1.
        return (
            metrics.log_loss(truths, scores),
            metrics.top_k_accuracy_score(truths, scores, k=5),
            metrics.f1_score(truths, scores.argmax(axis=1), average="macro"),
            with_area and metrics.roc_auc_score(truths, scores, multi_class="ovr"),
        )


def wide():
    columns = forecasts(*WIDE, np.float32)
    their_scores(*forecasts(100, 6), True)  # Its import is not timed.
    work = "50,000 x 1,000 float32: log loss, top-5 and macro F1, `per_label=False`"
    ours, peer = (once(score, *columns, False) for score in (our_scores, their_scores))
    yield compare(work, ours, "scikit-learn", peer, at_least=5, rounds=3)
    ours, peer = (once(score, *columns, True) for score in (our_scores, their_scores))
    yield compare("the same with macro ROC AUC", ours, "scikit-learn", peer, at_least=3, rounds=2)


def in_batches(truths, scores, size):
    p = Probabilities()
    for start in range(0, len(truths), size):
        p.update_many(truths[start : start + size], scores[start : start + size])
    return p.roc_auc("macro")


def looped():
    columns = forecasts(*WIDE, np.float32)
    ours, whole = (once(in_batches, *columns, size) for size in (256, WIDE[0]))
    work = "50,000 x 1,000 in batches of 256, and macro ROC AUC"
    yield compare(work, ours, "one batch", whole, within=2, rounds=1)


def memory():
    """In a process of its own, whose peak is not the peer's."""
    command = [sys.executable, "-m", "benchmarks.bench_probabilities"]
    megabytes = float(subprocess.run(command, capture_output=True, check=True).stdout)
    shown = f"{megabytes:.0f} MB"
    return Figure("its memory beyond the matrix", shown, target="under 1 GB", met=megabytes < 1000)


def figures():
    yield from row_by_row()
    yield from wide()
    yield memory()
    yield from looped()


if __name__ == "__main__":
    columns = forecasts(*WIDE, np.float32)
    before = peak_megabytes()
    our_scores(*columns, True)
    print(peak_megabytes() - before)
