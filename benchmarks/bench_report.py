"""`streamprc report` on a large log, as a whole process, beside DuckDB."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.harness import Figure, compare

ROWS = 10_000_000
SMALL = 1_000_000
ROUNDS = 5
COUNTRIES = np.array([a + b for a in "ABCDE" for b in "VWXYZ"])
START = np.datetime64("2024-01-01T00:00:00", "ms")

# The same cells as the report keeps: by pane of one minute, segment, truth and prediction.
GROUPING = """
import sys, duckdb
duckdb.execute("SET enable_progress_bar = false")
duckdb.execute(f'''
    CREATE TABLE cells AS
    SELECT date_trunc('minute', time), country, y_true, y_pred, count(*) AS n
    FROM read_csv('{sys.argv[1]}') GROUP BY ALL''')
print(duckdb.execute("SELECT sum(n) FROM cells").fetchone()[0])
"""
# A child's peak starts at its parent's size, so a small process must be the parent.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak / (2**20 if sys.platform == "darwin" else 2**10))
"""


def write_log(path, rows):
    """A hundred predictions a second, so ten million take 28 hours."""
    rng = np.random.default_rng(0)
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    with open(path, "wb") as file:
        file.write(b"id,time,country,y_true,y_pred\n")
        for start in range(0, rows, SMALL):
            ids = np.arange(start, start + SMALL)
            truth = rng.random(SMALL) < 0.3
            columns = {
                "id": ids,
                "time": pc.strftime(pa.array(START + 10 * ids), "%Y-%m-%dT%H:%M:%S"),
                "country": rng.choice(COUNTRIES, SMALL),
                "y_true": truth.view(np.int8),
                "y_pred": (truth ^ (rng.random(SMALL) < 0.1)).view(np.int8),
            }
            pyarrow.csv.write_csv(pa.table(columns), file, options)


def reporting(path):
    command = Path(sys.executable).with_name("streamprc")
    return [command, "report", path, "--time", "time", "--window", "1h", "--by", "country"]


def run(command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def megabytes(command):
    return float(run([sys.executable, "-c", PEAK, *command]))


def figures():
    with tempfile.TemporaryDirectory() as directory:
        large, small = Path(directory, "large.csv"), Path(directory, "small.csv")
        write_log(large, ROWS)
        write_log(small, SMALL)
        ours, duckdb = reporting(large), [sys.executable, "-c", GROUPING, large]
        assert int(run(duckdb)) == ROWS
        # The window is 59 whole minutes, and the 40 seconds that the log has of the last.
        assert json.loads(run([*ours, "--json"]))["n"] == (59 * 60 + 40) * 100
        yield compare(
            "`report --time --window --by`, 10M-row CSV",
            lambda: partial(run, ours),
            "DuckDB's grouping",
            lambda: partial(run, duckdb),
            within=1.5,
            rounds=ROUNDS,
        )
        peak, theirs, base = map(megabytes, (ours, duckdb, reporting(small)))
    shown = f"{peak:.0f} MB"
    yield Figure("its peak memory", shown, f"DuckDB: {theirs:.0f} MB", "", "300 MB", peak < 300)
    growth = f"{peak / base:.2f}x"
    yield Figure("the same", shown, f"1M rows: {base:.0f} MB", growth, "flat", peak < 1.15 * base)
