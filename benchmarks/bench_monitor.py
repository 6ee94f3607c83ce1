"""Segments, late labels, alarms and scrapes."""

import multiprocessing
import random
import shutil
import sqlite3
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks import streams
from benchmarks.harness import Figure, compare, peak_megabytes
from benchmarks.streams import START, batch, once
from streamprc import Alarm, Confusion, LabelJoin, Segmented
from streamprc._monitor.join.database import Database

HELD = 1_000_000
PREDICTIONS = 30_000  # in a round, and as many labels
PENDING = 3_000_000
INSERT = "INSERT INTO held (id, nth, t, y_pred, w) VALUES (?, 0, ?, 1, 1)"


def segment_batch(segments, rows=2_000_000):
    import polars as pl  # It would count in the memory of the join's process.

    keys = np.random.default_rng(1).integers(segments, size=rows)
    columns, t = (keys, *streams.labels(rows)), START + np.arange(rows) * (3600 / rows)
    frame = pl.LazyFrame(dict(zip(["key", "y_true", "y_pred", "t"], [*columns, t], strict=True)))
    grouped = frame.group_by("key", (pl.col("t") // 60).cast(pl.Int64), "y_true", "y_pred").len()
    ours = batch(lambda: Segmented(Confusion("1h")), *columns, t=t)
    work = f"`Segmented.update_many`, 2M rows into a time window, {segments:,} segments"
    return compare(work, ours, "Polars `group_by`", once(grouped.collect), rounds=3)


def open_join(path, expiring):
    """A prediction comes each second, so after `HELD` seconds each one pushes out another."""
    return LabelJoin(Confusion("60d", step="1h"), f"{HELD}s" if expiring else "50d", path=path)


def random_id(t):
    return f"{t * 0x9E3779B97F4A7C15 % 2**64:016x}"


def fill(path, expiring):
    """Loaded in the order of the ids, which takes a tenth of the time that feeding would."""
    open_join(path, expiring).close()
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("DROP INDEX held_by_t")
        rows = sorted((random_id(t), t * 10**6) for t in range(START - HELD, START))
        db.executemany(INSERT, rows)
        db.execute("CREATE INDEX held_by_t ON held (t)")


def rounds():
    """Each prediction comes with the label of an earlier one, picked from all that are held."""
    rng = random.Random(0)
    for start in count(START, PREDICTIONS):
        times = range(start, start + PREDICTIONS)
        yield [(t, random_id(t), random_id(t - rng.randrange(HELD))) for t in times]


def join_rate(folder, expiring):
    fill(folder / "ours", expiring)
    shutil.copy(folder / "ours", folder / "bare")
    with open_join(folder / "ours", expiring) as join, closing(Database(folder / "bare")) as bare:
        bare.open()
        our_rounds, bare_rounds = rounds(), rounds()

        def ours():
            def work(events=next(our_rounds)):  # noqa: B008
                for t, new, old in events:
                    join.predict(new, 1, t=t)
                    join.label(old, 1, t=t)
                join.commit()

            return work

        def one_statement():
            def work(events=next(bare_rounds), execute=bare.execute):  # noqa: B008
                due = time.monotonic() + 1
                for t, new, old in events:
                    execute(INSERT, (new, t * 10**6))
                    execute("UPDATE held SET y_true = 1, label_t = ? WHERE id = ?", (t, old))
                    if time.monotonic() >= due or t == events[-1][0]:
                        execute("COMMIT")
                        execute("BEGIN")
                        due = time.monotonic() + 1

            return work

        leaving = "one expiring per prediction" if expiring else "nothing expiring"
        return compare(
            f"`LabelJoin`, an event; 1M rows on disk, random text ids, {leaving}",
            ours,
            "one SQLite statement, nothing expiring",
            one_statement,
            within=2,
            per=2 * PREDICTIONS,
            rounds=5,
        )


def hold_pending(path):
    """Runs in a new process, and returns its peak memory."""
    with LabelJoin(Confusion("30d"), "7d", path=path) as join:
        for start in range(0, PENDING, 10_000):
            numbers = np.arange(start, start + 10_000)
            ids = [f"{number:016x}" for number in numbers.tolist()]
            join.predict_many(ids, numbers % 2, t=START + numbers / 20)
        assert join.stats.pending == PENDING
    return peak_megabytes()


def join_memory(folder):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        peak = pool.submit(hold_pending, folder / "pending").result()
    disk = (folder / "pending").stat().st_size / 1e6
    work = "`LabelJoin`, 3M pending rows with rising text ids: the process's peak memory"
    return Figure(
        work, f"{peak:.0f} MB", f"its file: {disk:.0f} MB", "", "under 200 MB", peak < 200
    )


def detectors():
    """Each makes a function that takes whether a positive was missed, and says if it fires."""
    from river import drift

    def ours():
        alarm = Alarm("recall", floor=0.8)
        return lambda missed: alarm.update(1, not missed)

    def peer(make):
        def start():
            detector = make()
            return lambda missed: detector.update(missed) or detector.drift_detected

        return start

    peers = {"ADWIN": drift.ADWIN, "DDM": drift.binary.DDM, "Page-Hinkley": drift.PageHinkley}
    return ours, {name: peer(make) for name, make in peers.items()}


def median_delay(start, runs=400):
    """Recall falls from 0.8 to 0.6 after 1,000 positives. A run that fires sooner is left out."""
    rng, delays = np.random.default_rng(0), []
    for _ in range(runs):
        fires, before, after = start(), rng.random(1000) < 0.2, rng.random(3000) < 0.4
        if not any(map(fires, before.tolist())):
            fired = (row for row, missed in enumerate(after.tolist(), 1) if fires(missed))
            delays.append(next(fired, np.inf))
    return statistics.median(delays)


def false_alarms(start, millions):
    """A million positives at a recall of 0.8; a detector that fires is replaced."""
    rng, fires, alarms = np.random.default_rng(1), start(), 0
    for _ in range(millions):
        for missed in (rng.random(10**6) < 0.2).tolist():
            if fires(missed):
                fires, alarms = start(), alarms + 1
    return alarms / millions


def our_false_alarms(millions):
    """As `false_alarms`, in batches: so rare an event needs many more rows."""
    rng, alarm, alarms = np.random.default_rng(1), Alarm("recall", floor=0.8), 0
    for _ in range(100 * millions):
        if alarm.update_many(np.ones(10_000, bool), rng.random(10_000) >= 0.2):
            alarm.reset()
            alarms += 1
    return alarms / millions


def alarms():
    ours, peers = detectors()
    delay = median_delay(ours)
    beside = ", ".join(f"{name} {median_delay(start):g}" for name, start in peers.items())
    work = "`Alarm`, median positives to notice recall fall from 0.8 to 0.6"
    yield Figure(work, f"{delay:g}", f"river's defaults: {beside}", "", "115 at most", delay <= 115)
    rate = our_false_alarms(20)
    beside = ", ".join(f"{name} {false_alarms(start, 1):g}" for name, start in peers.items())
    work = "`Alarm`, false alarms in a million positives at 0.8 (over 20M; river's over 1M)"
    yield Figure(work, f"{rate:g}", f"river's defaults: {beside}", "", "1 at most", rate <= 1)


def scrape(segments=1000):
    from prometheus_client import CollectorRegistry, generate_latest

    from streamprc.integrations.prometheus import Collector

    rng, rows = np.random.default_rng(0), 500_000
    by, registry = Segmented(Confusion("1h")), CollectorRegistry()
    keys, (y_true, y_pred) = rng.integers(segments, size=rows), rng.integers(2, size=(2, rows))
    by.update_many(keys, y_true, y_pred, t=START + 3600 * rng.random(rows))
    registry.register(Collector(by, windows=["5m"]))
    families = list(registry.collect())
    for family in families:
        family.samples = list(family.samples)
    ours, peer = (
        once(generate_latest, x) for x in (registry, SimpleNamespace(collect=families.copy))
    )
    work = "A Prometheus scrape of 1,000 segments in two windows"
    return compare(work, ours, "`generate_latest` of its samples, ready made", peer, within=1.5)


def figures():
    yield from map(segment_batch, (10, 10_000))
    rates = (partial(join_rate, expiring=expiring) for expiring in (False, True))
    for measure in join_memory, *rates:
        with tempfile.TemporaryDirectory() as folder:
            yield measure(Path(folder))
    yield from alarms()
    yield scrape()
