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
import pyarrow.parquet

from benchmarks.harness import Figure, compare

ROWS = 10_000_000
SMALL = 1_000_000
ROUNDS = 3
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
PARTITIONS = """
import sys, duckdb
duckdb.execute("SET enable_progress_bar = false")
cells = duckdb.execute(f'''
    SELECT day, country, y_true, y_pred, count(*)
    FROM read_parquet('{sys.argv[1]}/*/*.parquet', hive_partitioning = true) GROUP BY ALL''')
print(sum(cell[-1] for cell in cells.fetchall()))
"""
NESTED_LOOP = """
import collections, json, sys
cells = collections.Counter()
with open(sys.argv[1]) as log:
    for line in log:
        row = json.loads(line)
        cells[row["feedback"]["label"], row["output"]["classes"][0]["name"]] += 1
print(cells.total())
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


def flat():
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
            within=1,
            rounds=ROUNDS,
        )
        peak, theirs, base = map(megabytes, (ours, duckdb, reporting(small)))
    shown = f"{peak:.0f} MB"
    yield Figure("its peak memory", shown, f"DuckDB: {theirs:.0f} MB", "", "300 MB", peak < 300)
    growth = f"{peak / base:.2f}x"
    yield Figure("the same", shown, f"1M rows: {base:.0f} MB", growth, "flat", peak < 1.15 * base)


def command(path, flags):
    return [Path(sys.executable).with_name("streamprc"), "report", path, "--json", *flags.split()]


def nested(directory):
    log, rng = Path(directory, "nested.jsonl"), np.random.default_rng(0)
    with open(log, "w") as file:
        for index, (truth, first) in enumerate(rng.choice(COUNTRIES, (SMALL, 2)).tolist()):
            output = {"classes": [{"name": first, "p": 0.91}, {"name": "ZZ", "p": 0.04}], "ms": 12}
            row = {"request": {"id": index, "path": "/classify"}, "output": output}
            print(json.dumps(row | {"feedback": {"label": truth}}), file=file)
    ours = command(log, "--truth feedback.label --pred output.classes[0].name")
    loop = [sys.executable, "-c", NESTED_LOOP, log]
    assert json.loads(run(ours))["n"] == int(run(loop)) == SMALL
    work, trials = (
        "`report`, 1M nested JSON lines",
        (lambda: partial(run, ours), lambda: partial(run, loop)),
    )
    return compare(work, trials[0], "a loop with json", trials[1], at_least=1, rounds=ROUNDS)


def write_partitions(folder, days):
    rng = np.random.default_rng(0)
    for day in range(days):
        truth = rng.random(SMALL) < 0.3
        columns = {
            "country": pa.array(COUNTRIES).take(rng.integers(0, len(COUNTRIES), SMALL)),
            "y_true": truth.view(np.int8),
            "y_pred": (truth ^ (rng.random(SMALL) < 0.1)).view(np.int8),
        }
        (folder / f"day={day}").mkdir(parents=True)
        pyarrow.parquet.write_table(pa.table(columns), folder / f"day={day}" / "part.parquet")


def partitions(directory):
    large, small, days = Path(directory, "large"), Path(directory, "small"), 100
    write_partitions(large, days)
    write_partitions(small, days // 10)
    ours, fewer = (command(path, "--by day --by country") for path in (large, small))
    duckdb = [sys.executable, "-c", PARTITIONS, large]
    assert json.loads(run(ours))["n"] == int(run(duckdb)) == days * SMALL
    yield compare(
        "`report --by day --by country`, 100M rows in a directory of Parquet",
        lambda: partial(run, ours),
        "DuckDB's grouping",
        lambda: partial(run, duckdb),
        within=1.3,
        rounds=ROUNDS,
    )
    peak, base = megabytes(ours), megabytes(fewer)
    shown = f"{peak:.0f} MB", f"10M rows: {base:.0f} MB", f"{peak / base:.2f}x"
    yield Figure("its peak memory", *shown, "flat", peak < 1.15 * base)


def starting(directory):
    log = Path(directory, "tiny.csv")
    log.write_text("y_true,y_pred\n1,1\n0,1\n")
    ours = partial(run, command(log, ""))
    peer = partial(run, [sys.executable, "-c", "import numpy, pyarrow.compute, pyarrow.csv"])
    return compare("`report`, two rows", lambda: ours, "importing NumPy and Arrow", lambda: peer)


def figures():
    yield from flat()
    with tempfile.TemporaryDirectory() as directory:
        yield starting(directory)
        yield nested(directory)
        yield from partitions(directory)
