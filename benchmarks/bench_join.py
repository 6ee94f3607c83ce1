"""Joining a log with its labels, as a whole process, beside DuckDB."""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.bench_report import megabytes, run
from benchmarks.bench_watch import watching
from benchmarks.harness import Figure, compare

BACKLOG, PAIRS, MANY = 300_000, 2_000_000, 20_000_000
PIECE = 1_000_000
ROUNDS = 3
JOINING = """
import sys, duckdb
duckdb.execute("SET enable_progress_bar = false")
cells = duckdb.execute(f'''
    SELECT y_true, y_pred, count(*)
    FROM read_csv('{sys.argv[1]}') JOIN read_csv('{sys.argv[2]}') USING (id) GROUP BY ALL''')
print(sum(cell[-1] for cell in cells.fetchall()))
"""


def write_pairs(folder: str, pairs: int) -> tuple[Path, Path]:
    """Ten predictions a second, with random text ids. Each million's labels are shuffled."""
    rng, paths = np.random.default_rng(0), (Path(folder, "log.csv"), Path(folder, "labels.csv"))
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    with open(paths[0], "wb") as log, open(paths[1], "wb") as labels:
        log.write(b"id,time,y_pred\n")
        labels.write(b"id,y_true\n")
        for start in range(0, pairs, PIECE):
            rows = np.arange(start, min(start + PIECE, pairs))
            digits = pa.array(rng.integers(10**17, 10**18, len(rows))).cast(pa.string())
            ids = pc.binary_join_element_wise("tx", digits, "-")
            truth = rng.random(len(rows)) < 0.3
            predicted = truth ^ (rng.random(len(rows)) < 0.1)
            columns = {"id": ids, "time": 1_700_000_000 + rows // 10, "y": predicted.view(np.int8)}
            pyarrow.csv.write_csv(pa.table(columns), log, options)
            table = pa.table({"id": ids, "y": truth.view(np.int8)})
            pyarrow.csv.write_csv(table.take(rng.permutation(len(rows))), labels, options)
    return paths


def duckdb(log: Path, labels: Path) -> list[object]:
    return [sys.executable, "-c", JOINING, log, labels]


def reporting(log: Path, labels: Path) -> list[object]:
    command = Path(sys.executable).with_name("streamprc")
    return [command, "report", log, "--labels", labels, "--id", "id", "--json"]


def backlog(folder: str) -> Figure:
    """From the start of the process until it has counted every pair."""
    log, labels = write_pairs(folder, BACKLOG)
    flags = "--labels", str(labels), "--id", "id", "--time", "time", "--wait", "1h"
    with ExitStack() as running:

        def catch_up() -> None:
            watch = running.enter_context(watching(log, *flags, options=[]))
            while not watch.is_ready() or watch.metric("join_matched_total") < BACKLOG:
                time.sleep(0.1)

        def peer() -> partial[str]:
            running.close()
            return partial(run, duckdb(log, labels))

        work = f"`watch --labels --state`, a backlog of {BACKLOG:,} pairs with text ids"
        return compare(work, lambda: catch_up, "DuckDB's join", peer, within=6, rounds=ROUNDS)


def report(folder: str) -> Figure:
    paths = write_pairs(folder, PAIRS)
    assert json.loads(run(reporting(*paths)))["n"] == int(run(duckdb(*paths))) == PAIRS
    return compare(
        "`report --labels`, 2M pairs with text ids",
        lambda: partial(run, reporting(*paths)),
        "DuckDB's join",
        lambda: partial(run, duckdb(*paths)),
        within=2,
        rounds=ROUNDS,
    )


def memory(folder: str) -> Figure:
    paths = write_pairs(folder, MANY)
    peak, theirs = megabytes(reporting(*paths)), megabytes(duckdb(*paths))
    work = "`report --labels`, 20M pairs: the process's peak memory"
    return Figure(work, f"{peak:.0f} MB", f"DuckDB: {theirs:.0f} MB", "", "under 1 GB", peak < 1000)


def figures() -> Iterator[Figure]:
    for figure in backlog, report, memory:
        with tempfile.TemporaryDirectory() as folder:
            yield figure(folder)
