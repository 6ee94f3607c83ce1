"""An update and then a read, for every way to read.

Times are per row, and include the Python loop that makes the calls.
"""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
from river import metrics, utils

from benchmarks import streams
from benchmarks.harness import compare
from benchmarks.streams import START
from streamprc import Confusion, ScoreCurve, Segmented, SetConfusion

ROWS = 20_000


def looping(make, rows, before=()):
    """`make` gives what to update, and what to call after each row. It is fed `before` untimed."""

    def trial():
        metric, read = make()
        for y_true, y_pred in before:
            metric.update(y_true, y_pred)
        read()

        def work():
            for y_true, y_pred in rows:
                metric.update(y_true, y_pred)
                read()

        def timed_work():
            for y_true, y_pred, t in rows:
                metric.update(y_true, y_pred, t=t)
                read()

        return work if len(rows[0]) == 2 else timed_work

    return trial


def reading(make, reader):
    return lambda: (metric := make(), reader(metric))


def got(make):
    return reading(make, lambda metric: metric.get)


def rolling(kind, size=1000, **arguments):
    return got(lambda: utils.Rolling(kind, window_size=size, **arguments))


def views():
    rows, name = streams.booleans(ROWS), "river `Rolling(F1)`"
    ours = looping(reading(lambda: Confusion(1000), lambda m: m.f1), rows)
    peer = looping(rolling(metrics.F1), rows)
    yield compare("F1 of a 1,000-row window", ours, name, peer, at_least=22, per=ROWS, rounds=21)
    full = streams.batch_fed(lambda: Confusion(10**6), *streams.labels(10**6))
    for length in 100, 100_000:
        ours = looping(reading(full, lambda m, length=length: m.last(length).f1), rows)
        peer = looping(rolling(metrics.F1, length), rows, streams.booleans(length))
        work = f"F1 of `last({length:_})` in a 1M-row window"
        yield compare(work, ours, name, peer, at_least=10, per=ROWS)
    ours = looping(reading(full, lambda m: lambda: m.last(1000).f1()), rows)
    work = "`m.last(1000).f1()`, asking for the view each time"
    yield compare(work, ours, name, looping(rolling(metrics.F1), rows), per=ROWS)

    start = datetime.fromtimestamp(START, UTC).replace(tzinfo=None)
    timed = [(*row, start + timedelta(seconds=i)) for i, row in enumerate(rows)]
    peer = looping(got(lambda: utils.TimeRolling(metrics.F1, period=timedelta(minutes=5))), timed)
    for ago, shown in (None, ""), ("30m", ', ago="30m"'):
        ours = looping(
            reading(lambda: Confusion("1h"), lambda m, a=ago: m.last("5m", ago=a).f1), timed
        )
        work = f'F1 of `last("5m"{shown})` in an hour'
        yield compare(work, ours, "river `TimeRolling(F1)`", peer, at_least=20, per=ROWS)


def faded():
    rows, name = streams.booleans(ROWS), "river `Rolling(F1)`"
    peer = looping(rolling(metrics.F1), rows)
    for size, half_life in (1000, 100), (10**6, 100), (10**6, 100_000):
        full = streams.batch_fed(partial(Confusion, size), *streams.labels(size))
        ours = looping(reading(full, lambda m, h=half_life: m.faded(h).f1), rows)
        work = f"F1 of `faded({half_life:_})` in a {size:,}-row window"
        yield compare(work, ours, name, peer, at_least=2, per=ROWS)


def intervals():
    rows, name = streams.booleans(ROWS // 10), "river `Rolling(F1)`"
    peer = looping(rolling(metrics.F1), rows, rows)
    for window, shown, target in (None, "all time", 1), (1000, "1,000-row window", None):
        make = reading(partial(Confusion, window), lambda m: partial(m.interval, "f1"))
        work = f'`interval("f1")`, {shown}'
        yield compare(work, looping(make, rows, rows), name, peer, at_least=target, per=len(rows))


def segments():
    rows = [(f"key {i % 10}", *row) for i, row in enumerate(streams.booleans(ROWS))]

    def ours(by):
        for key, y_true, y_pred in rows:
            by.update(key, y_true, y_pred)
            by[key].f1()

    def theirs(by):
        for key, y_true, y_pred in rows:
            by[key].update(y_true, y_pred)
            by[key].get()

    yield compare(
        "`by[key].f1()`, 10 segments",
        lambda: partial(ours, Segmented(Confusion(1000))),
        "a dict of river `Rolling(F1)`",
        lambda: partial(theirs, defaultdict(lambda: utils.Rolling(metrics.F1, window_size=1000))),
        at_least=4,
        per=ROWS,
    )


def scores():
    rows = streams.booleans(ROWS)
    cases = {
        "accuracy()": (lambda m: m.accuracy, metrics.Accuracy, "Accuracy", {}),
        "balanced_accuracy()": (
            lambda m: m.balanced_accuracy,
            metrics.BalancedAccuracy,
            "BalancedAccuracy",
            {},
        ),
        "mcc()": (lambda m: m.mcc, metrics.MCC, "MCC", {}),
        "kappa()": (lambda m: m.kappa, metrics.CohenKappa, "CohenKappa", {}),
        "fbeta(2)": (lambda m: partial(m.fbeta, 2), metrics.FBeta, "FBeta", {"beta": 2}),
    }
    for call, (reader, kind, name, arguments) in cases.items():
        peer, beside = looping(rolling(kind, **arguments), rows), f"river `Rolling({name})`"
        ours = looping(reading(lambda: Confusion(1000), reader), rows)
        yield compare(f"`{call}`, 1,000-row window", ours, beside, peer, at_least=4, per=ROWS)


def areas():
    for size, count, target in (1000, ROWS, 1), (100_000, 200, 20):
        rows = streams.pairs(*(column.tolist() for column in streams.scored(size + count)))
        for name, kind in ("roc_auc", "RollingROCAUC"), ("average_precision", "RollingPRAUC"):
            ours = reading(partial(ScoreCurve, size), lambda c, name=name: getattr(c, name))
            peer = got(partial(getattr(metrics, kind), size))
            ours, peer = (looping(make, rows[size:], rows[:size]) for make in (ours, peer))
            work = f"`{name}()`, {size:,}-row window"
            yield compare(work, ours, f"river `{kind}`", peer, at_least=target, per=count)


def thresholds():
    size, name = 10_000, "river `Rolling(F1)`"
    rows = streams.pairs(*(column.tolist() for column in streams.scored(size + 200)))
    flagged = [(y_true, score >= 0.5) for y_true, score in rows]
    peer = looping(rolling(metrics.F1, size), flagged[size:], flagged[:size])
    for call, reader in {
        "precision_at_recall(0.9)": lambda c: partial(c.precision_at_recall, 0.9),
        "best_f1()": lambda c: c.best_f1,
        "at(0.5).f1()": lambda c: lambda: c.at(0.5).f1(),
    }.items():
        ours = looping(
            reading(lambda: ScoreCurve(size, digits=3), reader), rows[size:], rows[:size]
        )
        work = f"`{call}`, {size:,}-row window, `digits=3`"
        yield compare(work, ours, name, peer, within=10, per=200)


def sets():
    drawn = np.random.default_rng(0).integers(5000, size=(2 * ROWS, 4)).tolist()
    rows = [(set(row[:3]), set(row[1:])) for row in drawn]
    dicts = [tuple({item: item in side for item in a | b} for side in (a, b)) for a, b in rows]
    ours = looping(reading(SetConfusion, lambda s: s.f1), rows[ROWS:], rows[:ROWS])
    peer = looping(got(lambda: metrics.multioutput.MicroAverage(metrics.F1())), dicts[ROWS:])
    work, name = "`SetConfusion` micro F1, 5,000 labels", "river `MicroAverage(F1())`"
    yield compare(work, ours, name, peer, at_least=3, per=ROWS)


def short_batches():
    windows = {"1,000 rows": 1000, "an hour": "1h"}
    for size, target in (32, 1), (256, 4):
        columns = streams.labels(size * 200, 10)
        batches = list(zip(*(column.reshape(-1, size) for column in columns), strict=True))

        def at_once(m, batches=batches):
            for y_true, y_pred in batches:
                m.update_many(y_true, y_pred)

        def one_by_one(m, batches=batches):
            for y_true, y_pred in batches:
                for row in zip(y_true, y_pred, strict=False):
                    m.update(row[0], row[1])

        for name, window in windows.items():
            make = streams.batch_fed(partial(Confusion, window), *columns)
            ours, loop = (lambda f=f, make=make: partial(f, make()) for f in (at_once, one_by_one))
            work = f"`update_many` of {size} NumPy rows, {name}; no read"
            yield compare(work, ours, "a loop of `update`", loop, at_least=target, per=200 * size)


def figures():
    for group in views, faded, intervals, segments, scores, areas, thresholds, sets, short_batches:
        yield from group()
