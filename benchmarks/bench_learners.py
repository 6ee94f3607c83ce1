"""The river adapter, curves, sets, segments and finished logs."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import polars as pl
from river import metrics, utils
from sklearn.metrics import average_precision_score

from benchmarks import streams
from benchmarks.harness import compare
from benchmarks.streams import ROWS, feeding, feeding_and_reading, once
from streamprc import Confusion, ScoreCurve, Segmented, SetConfusion, rolling
from streamprc.integrations.river import F1

COLUMN = 5_000_000


def adapter():
    rows = streams.booleans()
    ours = feeding_and_reading(lambda: F1(1000), rows, "get")
    peer = feeding_and_reading(lambda: utils.Rolling(metrics.F1, window_size=1000), rows, "get")
    work = "the adapter's update and `get`, 1,000-row window"
    yield compare(work, ours, "river `Rolling(F1)`", peer, at_least=10, per=ROWS)


def curves():
    rows = streams.pairs(*(column.tolist() for column in streams.scored(ROWS)))
    ours = feeding(lambda: ScoreCurve(1000), rows)
    work = "`ScoreCurve.update`, 1,000-row window"
    peer = feeding(lambda: utils.Rolling(metrics.ROCAUC, window_size=1000), rows)
    yield compare(work, ours, "river `Rolling(ROCAUC)`", peer, at_least=30, per=ROWS, rounds=3)
    peer = feeding(lambda: metrics.RollingROCAUC(1000), rows)
    yield compare("the same", ours, "river `RollingROCAUC` (compiled)", peer, per=ROWS)

    many = streams.pairs(*(column.tolist() for column in streams.scored(1_000_000)))
    ours, peer = (feeding(partial(ScoreCurve, digits=digits), many) for digits in (None, 3))
    work = "`ScoreCurve.update`, 1M distinct scores, no window"
    yield compare(work, ours, "the same with `digits=3`", peer, within=1, per=len(many), rounds=3)

    def average_precision(y_true, scores, digits=None):
        curve = ScoreCurve(digits=digits)
        curve.update_many(y_true, scores)
        return curve.average_precision()

    columns = streams.scored(COLUMN)
    ours, peer = once(average_precision, *columns), once(average_precision_score, *columns)
    work = "`ScoreCurve`, 5M rows, and average precision"
    yield compare(work, ours, "scikit-learn", peer, at_least=20, rounds=5)
    peer = once(partial(average_precision, digits=3), *columns)
    yield compare("the same", ours, "the same with `digits=3`", peer, within=1, rounds=5)


def sets():
    rng = np.random.default_rng(0)
    drawn = rng.integers(500, size=(ROWS, 4)).tolist()
    rows = [(set(row[:3]), set(row[1:])) for row in drawn]
    dicts = [tuple({item: item in side for item in a | b} for side in (a, b)) for a, b in rows]
    peer = feeding(lambda: metrics.multioutput.MicroAverage(metrics.F1()), dicts)
    work, name = "`SetConfusion.update`, 3 labels in 500", "river `MicroAverage(F1())`"
    yield compare(work, feeding(SetConfusion, rows), name, peer, at_least=4, per=ROWS)


def finished_log():
    y_true, y_pred = (column.astype(bool) for column in streams.labels(COLUMN))
    truth, predicted = pl.col("y_true"), pl.col("y_pred")
    sums = {"hits": truth & predicted, "true": truth, "claimed": predicted}
    query = (
        pl.LazyFrame({"y_true": y_true, "y_pred": y_pred})
        .select(**{k: c.cast(pl.Int32).rolling_sum(1000, min_samples=1) for k, c in sums.items()})
        .select(
            precision=pl.col("hits") / pl.col("claimed"),
            recall=pl.col("hits") / pl.col("true"),
            f1=2 * pl.col("hits") / (pl.col("true") + pl.col("claimed")),
        )
    )
    ours, peer = once(rolling, y_true, y_pred, 1000), once(query.collect)
    yield compare("`rolling`, 5M binary rows", ours, "Polars rolling sums", peer, at_least=2)


def segments(count, target):
    """Either side's window holds 10,000 rows, however many segments share them."""
    rng, period = np.random.default_rng(0), timedelta(seconds=10_000)
    names = [f"segment {i}" for i in range(count)]
    rows = [
        (names[key], *row, datetime.fromtimestamp(streams.START + i, UTC).replace(tzinfo=None))
        for i, (key, row) in enumerate(
            streams.pairs(rng.integers(count, size=ROWS), streams.booleans())
        )
    ]

    def ours():
        by = Segmented(Confusion(period))
        for key, y_true, y_pred, t in rows:
            by.update(key, y_true, y_pred, t=t)

    def peer():
        by = defaultdict(lambda: utils.TimeRolling(metrics.F1, period=period))
        for key, y_true, y_pred, t in rows:
            by[key].update(y_true, y_pred, t=t)

    work, name = f"`Segmented.update`, {count:,} segments", "a dict of river `TimeRolling(F1)`"
    return compare(work, once(ours), name, once(peer), at_least=target, per=ROWS, rounds=5)


def figures():
    yield from adapter()
    yield from curves()
    yield from sets()
    yield from finished_log()
    yield segments(10, 20)
    yield segments(10_000, 10)
