"""Stored state and fleets."""

import gzip
import json
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from benchmarks import streams
from benchmarks.harness import Figure, compare, duration, interleave
from benchmarks.streams import START, once
from streamprc import Confusion, Publisher, dumps, gather, load, loads, save

FILES = 1000
ROWS = 1_000_000


def shard(seed, rows=100_000, classes=2):
    """A worker's hour: 60 full panes."""
    m, start = Confusion("1h", step="1m"), START // 60 * 60
    times = start + 3600 * np.random.default_rng(seed).random(rows)
    m.update_many(*streams.labels(rows, classes, seed=seed), t=times)
    return m


def fleet(folder, files):
    folder.mkdir()
    states = [dumps(shard(seed)) for seed in range(50)]
    for number in range(files):
        (folder / f"worker-{number}.json.gz").write_bytes(states[number % len(states)])
    return folder


def unzip_and_parse(folder):
    for path in folder.iterdir():
        json.loads(gzip.decompress(path.read_bytes()))


def size():
    stored = len(dumps(shard(0, ROWS)))
    work = "A binary window of 60 panes and 1M rows, stored"
    return Figure(work, f"{stored:,} bytes", "", "", "under 2 kB", stored < 2000)


def gathering(folder):
    few = fleet(folder / "few", FILES)
    work, peer = "`gather` of 1,000 such files", once(unzip_and_parse, few)
    yield compare(work, once(gather, few), "unzipping and parsing them", peer, within=5)


def row_window(*, timed, weighted):
    m, rng = Confusion(ROWS), np.random.default_rng(0)
    times = START - ROWS + np.arange(ROWS) + rng.random(ROWS) if timed else None
    m.update_many(*streams.labels(ROWS), rng.random(ROWS) if weighted else None, t=times)
    return m


def longest_stall(m, publisher, t):
    """The longest gap between two updates of a busy thread, while another publishes."""
    publishing = threading.Thread(target=publisher.flush)
    longest, last = 0.0, time.perf_counter()
    publishing.start()
    while publishing.is_alive():
        m.update(1, 1, t=t)
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
    return longest


def stalls(folder):
    for rows, extras in ("rows", False), ("rows with times and weights", True):
        m = row_window(timed=extras, weighted=extras)
        publisher = Publisher(m, folder)
        stall = max(longest_stall(m, publisher, START if extras else None) for _ in range(3))
        publisher.close()
        work = f"Publishing a window of 1M {rows}: the longest wait of an `update`"
        yield Figure(work, duration(stall), "", "", "under 50 ms", stall < 0.05)


def files(folder):
    path = folder / "state.json.gz"
    for name, m in (
        ("a binary window of 60 panes", shard(0)),
        ("a window of 1M rows", row_window(timed=False, weighted=False)),
    ):
        data = dumps(m)
        trials = once(save, m, path), once(load, path), once(dumps, m), once(loads, data)
        seconds = " / ".join(map(duration, interleave(*trials, rounds=3)))
        yield Figure(
            f"`save` / `load` / `dumps` / `loads` of {name}", seconds, f"{len(data):,} bytes"
        )


def figures():
    yield size()
    for measure in gathering, stalls, files:
        with tempfile.TemporaryDirectory() as folder:
            yield from measure(Path(folder))
