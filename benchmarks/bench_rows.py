"""A row at a time.

Times are per row, and include the Python loop that makes the calls.
"""

import json
import os
import subprocess
import sys
import tracemalloc
from datetime import UTC, datetime, timedelta

from river import metrics, utils

from benchmarks import streams
from benchmarks.harness import Figure, compare
from benchmarks.streams import ROWS, feeding, feeding_and_reading, feeding_timed
from streamprc import BACKEND, Confusion


def window():
    return Confusion(1000)


def rolling(kind=metrics.F1):
    return lambda: utils.Rolling(kind, window_size=1000)


def full_window(size):
    def make():
        m = Confusion(size)
        m.update_many(*streams.labels(size))
        return m

    return make


def bytes_a_row(make, rows):
    tracemalloc.start()
    metric = make()
    for y_true, y_pred in rows:
        metric.update(y_true, y_pred)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held / len(rows)


def twin():
    rows = streams.booleans()
    work = f"update, 1,000-row window, on the {BACKEND.title()} twin"
    ours, peer = feeding(window, rows), feeding(rolling(), rows)
    return compare(work, ours, "river `Rolling(F1)`", peer, at_least=1.5, per=ROWS)


def figures():
    rows = streams.booleans()
    names = [f"class {i}" for i in range(10)]
    words = streams.pairs(*([names[i] for i in c] for c in streams.labels(ROWS, 10)))
    scalars = streams.pairs(*streams.labels(ROWS))
    # A row a second keeps 1,000 rows in the window: the peer's cost grows with that number.
    seconds = [(*row, streams.START + i + 0.5) for i, row in enumerate(rows)]
    dates = [(a, b, datetime.fromtimestamp(t, UTC).replace(tzinfo=None)) for a, b, t in seconds]
    period = timedelta(seconds=1000)
    time_rolling = feeding_timed(lambda: utils.TimeRolling(metrics.F1, period=period), dates)
    f1, macro = "river `Rolling(F1)`", "river `Rolling(MacroF1)`"
    cases = [
        ("update, all time", feeding(Confusion, rows), "river `F1`", feeding(metrics.F1, rows), 7),
        ("update, 1,000-row window", feeding(window, rows), f1, feeding(rolling(), rows), 20),
        (
            "the same, and read F1",
            feeding_and_reading(window, rows, "f1"),
            "the same, and `get`",
            feeding_and_reading(rolling(), rows, "get"),
            20,
        ),
        (
            "update, 1,000-row window, 10 string labels",
            feeding(window, words),
            macro,
            feeding(rolling(metrics.MacroF1), words),
            10,
        ),
        (
            "the same, and read macro F1",
            feeding_and_reading(window, words, "f1", "macro"),
            "the same, and `get`",
            feeding_and_reading(rolling(metrics.MacroF1), words, "get"),
            40,
        ),
        *(
            (
                f"update, time window, `t` as {form}",
                feeding_timed(lambda: Confusion(period), timed),
                "river `TimeRolling(F1)`",
                time_rolling,
                40,
            )
            for form, timed in (("seconds", seconds), ("`datetime`", dates))
        ),
        (
            "update with `np.int64`, 1,000-row window",
            feeding(window, scalars),
            f1,
            feeding(rolling(), scalars),
            15,
        ),
    ]
    for work, ours, name, peer, target in cases:
        yield compare(work, ours, name, peer, at_least=target, per=ROWS)

    large, small = feeding(full_window(10**7), rows), feeding(full_window(10), rows)
    yield compare("update, 10M-row window", large, "a window of 10", small, within=1.2, per=ROWS)

    code = "import json; from benchmarks.bench_rows import twin; print(json.dumps(vars(twin())))"
    environment = os.environ | {"STREAMPRC_BACKEND": "python"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment)
    yield Figure(**json.loads(printed))

    million = streams.booleans(10**6)
    ours = bytes_a_row(lambda: Confusion(10**6), million)
    peer = bytes_a_row(lambda: utils.Rolling(metrics.F1, window_size=10**6), million)
    shown = f"{ours:.2f} bytes", f"{f1}: {peer:.0f} bytes", f"{peer / ours:.0f}x less"
    yield Figure("memory a row, 1M-row window", *shown, "4.5 bytes", ours <= 4.5)
