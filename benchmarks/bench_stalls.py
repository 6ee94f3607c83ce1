"""How long an update waits while another thread works."""

import gc
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from benchmarks import streams
from benchmarks.harness import Figure, duration
from streamprc import Confusion, LabelJoin, Segmented, dumps
from streamprc.integrations.prometheus import Collector

SEGMENTS, ROWS, NOW = 10_000, 2_000_000, 3599
LONGEST_WAIT = 0.05


def an_hour(**arguments):
    by = Segmented(Confusion("1h"), **arguments)
    by.update_many(np.arange(ROWS) % SEGMENTS, *streams.labels(ROWS), t=np.linspace(0, NOW, ROWS))
    return by


def longest_wait(work, call, busy):
    longest = turn = 0
    while busy():
        start = time.perf_counter()
        call(turn := turn + 1)
        time.sleep(0.0002)  # Timed too: waiting for the GIL is waiting.
        longest = max(longest, time.perf_counter() - start)
    work = f"{work}, 10,000 segments: the longest wait of an update"
    return Figure(work, duration(longest), target="under 50 ms", met=longest < LONGEST_WAIT)


def waits():
    reads = {
        "A scrape in three windows": lambda by: Collector(by, windows=["5m", "15m"]).collect(),
        "`dumps`": dumps,
        "`worst`": Segmented.worst,
        "`drain`": Segmented.drain,
    }
    for work, read in reads.items():
        reader = threading.Thread(target=read, args=[by := an_hour()])
        gc.collect()  # of what the case before has left
        reader.start()
        yield longest_wait(
            work, lambda i, by=by: by.update(i % SEGMENTS, 1, 1, t=NOW), reader.is_alive
        )
    with tempfile.TemporaryDirectory() as folder:
        for place, path in ("in memory", None), ("on disk", Path(folder, "join.db")):
            with LabelJoin(an_hour(), "10m", path=path) as join:

                def pair(i, join=join):
                    join.predict(i, 1, t=NOW, key=i % SEGMENTS)
                    join.label(i, 1, t=NOW)

                gc.collect()
                end = time.monotonic() + 4
                yield longest_wait(
                    f"A join's commits {place}", pair, lambda end=end: time.monotonic() < end
                )


def figures():
    yield from waits()
