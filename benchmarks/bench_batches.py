"""Whole columns."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.metrics import f1_score

from benchmarks import streams
from benchmarks.harness import Figure, compare, duration, interleave, outcome
from benchmarks.streams import batch, once
from streamprc import Confusion

ROWS = 10_000_000
IMPORTS = """
from time import perf_counter
start = perf_counter()
import numpy
middle = perf_counter()
import streamprc
imported = perf_counter()
streamprc.Confusion(1000).update(1, 1)
print(middle - start, imported - middle, perf_counter() - middle)
"""


def three_counts(a, b):
    return np.count_nonzero(a & b), np.count_nonzero(a), np.count_nonzero(b)


def histogram(a, b, classes=10):
    return np.bincount(a * classes + b)


def one_pass(a, b):
    return np.bitwise_or.reduce(a), np.bitwise_or.reduce(b)


def macro_f1(a, b):
    m = Confusion()
    m.update_many(a, b)
    return m.f1("macro")


def integers():
    binary, ten = streams.labels(ROWS), streams.labels(ROWS, 10)
    flags = [column.astype(bool) for column in binary]
    for work, columns, name, peer, target in [
        ("10M booleans", flags, "three `np.count_nonzero`", three_counts, {"at_least": 2}),
        ("10M int64, 10 classes", ten, "`np.bincount`", histogram, {"at_least": 2}),
        ("10M int64, 0/1", binary, "one pass over both arrays", one_pass, {"within": 1.5}),
    ]:
        ours = batch(Confusion, *columns)
        yield compare(work, ours, name, once(peer, *columns), rounds=15, **target)


def sizes():
    """Every power of two is tried, so that no cliff hides between two ways to count."""
    for classes in 2, 10:
        found = []
        for size in (2**power for power in range(8, 17)):
            columns = streams.labels(2**20, classes)
            batches = streams.pairs(*(column.reshape(-1, size) for column in columns))
            m = streams.batch_fed(Confusion, *columns)()
            ours, peer = (
                once(call_on_each, count, batches)
                for count in (m.update_many, partial(histogram, classes=classes))
            )
            work = f"`update_many` of 256 to 65,536 rows, {classes} classes, at its worst: {size:,}"
            mine, theirs = interleave(ours, peer, rounds=5)
            seconds = mine / len(batches), theirs / len(batches)
            found.append((mine / theirs, outcome(work, "`np.bincount`", *seconds, within=2)))
        yield max(found, key=lambda item: item[0])[1]


def call_on_each(function, batches):
    for y_true, y_pred in batches:
        function(y_true, y_pred)


def strings():
    names = pa.array([f"class {i}" for i in range(10)])
    columns = [pd.Series(names.take(x), dtype="str") for x in streams.labels(500_000, 10)]
    ours, peer = once(macro_f1, *columns), once(f1_score, *columns, average="macro")
    work = "500,000 string labels in pandas, and macro F1"
    yield compare(work, ours, "scikit-learn `f1_score`", peer, at_least=50, rounds=1)


def timed():
    y_true, y_pred = streams.labels(ROWS)
    in_order = streams.START + np.linspace(0, 86_399, ROWS)
    shuffled = np.random.default_rng(1).permutation(in_order)
    for order, t in (("in order", in_order), ("shuffled", shuffled)):
        frame = pl.DataFrame({"t": t, "y_true": y_true, "y_pred": y_pred})
        grouped = frame.lazy().group_by((pl.col("t") // 60).cast(pl.Int64), "y_true", "y_pred")
        # The window holds every row, as the peer's result does.
        ours = batch(partial(Confusion, "2d", step="1m"), y_true, y_pred, t=t)
        work, peer = f"10M timed rows into a time window, {order}", once(grouped.len().collect)
        yield compare(work, ours, "Polars `group_by`", peer, at_least=4)


def importing():
    runs = [subprocess.check_output([sys.executable, "-c", IMPORTS]).split() for _ in range(15)]
    numpy, more, in_use = np.median(np.array(runs, float), axis=0)
    peer = f"`import numpy`: {duration(numpy)}"
    shown = duration(numpy + more), peer, f"{duration(more)} more"
    target = "a quarter of NumPy's time more", more <= numpy / 4
    yield Figure("`import streamprc`, in a new process", *shown, *target)
    shown = duration(numpy + in_use), peer, f"{duration(in_use)} more"
    target = "the same", in_use <= numpy / 4
    yield Figure("the same, and a first `Confusion`, which loads its code", *shown, *target)


def figures():
    for group in integers, sizes, timed, importing, strings:
        yield from group()
