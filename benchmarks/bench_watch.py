"""streamprc watch, as a whole process.

Memory and CPU time are read from /proc, so this needs Linux.
"""

import itertools
import os
import random
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from benchmarks.harness import Figure, compare, duration, interleave

PIECE, PIECES = 1_000_000, 5
LINE_BYTES = 150
IDLE_SECONDS = 10
OPTIONS = ["--time", "time", "--window", "1h", "--by", "country"]
COMMAND = [sys.executable, "-c", "from streamprc._cli import main; main()", "watch"]
PLAIN_LOOP = """
import json, sys
truths, predictions, times, countries = [], [], [], []
with open(sys.argv[1]) as log:
    for line in log:
        row = json.loads(line)
        truths.append(row["y_true"])
        predictions.append(row["y_pred"])
        times.append(row["time"])
        countries.append(row["country"])
"""
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def append_rows(log: Path, first: int, count: int) -> None:
    """Twenty rows a second, so that the window slides all the time."""
    rng = random.Random(first)
    countries = [f"C{n:02}" for n in range(20)]
    with open(log, "a") as file:
        for index in range(first, first + count):
            score = rng.random()
            start = (
                f'{{"time": {1_700_000_000 + index / 20:.3f}, "id": "r{index:09}", '
                f'"y_true": {int(rng.random() < score)}, "y_pred": {int(score >= 0.5)}, '
                f'"score": {score:.4f}, "country": "{rng.choice(countries)}", "path": "/'
            )
            file.write(start.ljust(LINE_BYTES - 3, "x") + '"}\n')


class Watch:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stderr
        self._url = process.stderr.readline().split()[-1]
        self._proc = Path(f"/proc/{process.pid}")

    def metric(self, name: str) -> float:
        with _DIRECT.open(f"{self._url}metrics") as reply:
            (value,) = re.findall(rf"(?m)^streamprc_{re.escape(name)} (\S+)", reply.read().decode())
        return float(value)

    def is_ready(self) -> bool:
        with suppress(urllib.error.HTTPError), _DIRECT.open(f"{self._url}readyz"):
            return True
        return False

    def wait_for(self, rows: int, pause: float = 0.1) -> None:
        while self.metric('log_rows_total{file="log"}') < rows:
            time.sleep(pause)

    def scrape_until_ready(self) -> None:
        """Every 15 seconds, as Prometheus would."""
        for turn in itertools.count(1):
            time.sleep(0.25)
            if self.is_ready():
                return
            if not turn % 60:
                self.wait_for(0)

    def wait_until_quiet(self) -> None:
        """Until the last rows are saved and reviewed, for half a minute at most."""
        for _ in range(15):
            before = self.cpu_seconds()
            time.sleep(2)
            if self.cpu_seconds() - before < 0.1:
                return

    def cpu_seconds(self) -> float:
        fields = (self._proc / "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_megabytes(self) -> float:
        (peak,) = re.findall(r"VmHWM:\s+(\d+)", (self._proc / "status").read_text())
        return int(peak) / 1000


@contextmanager
def watching(log: Path, *more: str, options: Sequence[str] = OPTIONS) -> Iterator[Watch]:
    with tempfile.TemporaryDirectory() as folder:
        command = [*COMMAND, str(log), *options, *more, "--port", "0", "--state", f"{folder}/state"]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            try:
                yield Watch(process)
            finally:
                process.terminate()


def catching_up(log: Path) -> Figure:
    """From the start of each process to its last row."""
    with ExitStack() as running:

        def ours() -> Callable[[], object]:
            return lambda: running.enter_context(watching(log)).wait_for(PIECE)

        def plain() -> Callable[[], object]:
            running.close()
            return lambda: subprocess.run([sys.executable, "-c", PLAIN_LOOP, log], check=True)

        work = f"Start, and catch up on {PIECE:,} JSON lines of {LINE_BYTES} bytes"
        return compare(work, ours, "a loop with json", plain, at_least=1, rounds=3)


def memory(log: Path, watch: Watch) -> Figure:
    """The log is rotated after each piece, which also keeps the disk from filling."""
    watch.wait_for(PIECE)
    first = watch.peak_megabytes()
    for piece in range(1, PIECES):
        log.replace(f"{log}.1")
        append_rows(log, piece * PIECE, PIECE)
        watch.wait_for((piece + 1) * PIECE)
    last = watch.peak_megabytes()
    return Figure(
        f"Peak memory after {PIECES * PIECE:,} rows",
        f"{last:.0f} MB",
        f"after {PIECE:,}: {first:.0f} MB",
        f"{last / first:.2f}x",
        "within 1.1x",
        last <= 1.1 * first,
    )


def delay(log: Path, watch: Watch) -> Figure:
    delays, rng = [], random.Random(0)
    for row in range(PIECES * PIECE, PIECES * PIECE + 20):
        time.sleep(rng.uniform(0.05, 0.3))
        start = time.perf_counter()
        append_rows(log, row, 1)
        watch.wait_for(row + 1, pause=0.005)
        delays.append(time.perf_counter() - start)
    median, worst = duration(statistics.median(delays)), max(delays)
    work = "From writing a row to seeing it in /metrics"
    return Figure(work, median, "", f"{duration(worst)} at worst", "within 1 s", worst <= 1)


def idling(watch: Watch, options: str = "") -> Figure:
    before = watch.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    share = (watch.cpu_seconds() - before) / IDLE_SECONDS
    return Figure(
        f"Share of a core when idle{options}", f"{share:.1%}", "", "", "under 2%", share < 0.02
    )


def trickling(log: Path, watch: Watch) -> Figure:
    before, start, first = watch.cpu_seconds(), time.monotonic(), PIECES * PIECE + 20
    for row in range(100 * IDLE_SECONDS):
        append_rows(log, first + row, 1)
        time.sleep(max(start + row / 100 - time.monotonic(), 0))
    share = (watch.cpu_seconds() - before) / (time.monotonic() - start)
    work = "Share of a core at 100 rows a second"
    return Figure(work, f"{share:.1%}", "", "", "under 10%", share < 0.1)


def joining(log: Path) -> Figure:
    """The log is its own file of labels, so every prediction has one."""
    shutil.copy(log, labels := log.with_name("labels.jsonl"))
    flags = f"--labels {labels} --id id --label-time time --wait 1h --score score --threshold 0.5"
    start = time.perf_counter()
    with watching(log, *flags.split(), "--every", "10m") as watch:
        watch.scrape_until_ready()
        seconds = time.perf_counter() - start
        watch.wait_for(PIECE)
        rate = PIECE / seconds
    work = "Predictions and labels a second, joined, settled and estimated"
    return Figure(work, f"{rate:,.0f} of each", "", "", "10,000", rate >= 10_000)


def segments(folder: str, count: int) -> Iterator[Figure]:
    """Twenty rows a second for three hours. No incident opens, so the webhook gets no message."""
    log, rows, rng = Path(folder, f"{count}.csv"), 3 * 3600 * 20, random.Random(0)
    lines = (
        f"{1_700_000_000 + row / 20},{rng.randrange(count)},{rng.randrange(2)},{rng.randrange(2)}"
        for row in range(rows)
    )
    log.write_text("\n".join(["time,country,y_true,y_pred", *lines, ""]))
    with socket.create_server(("127.0.0.1", 0)) as receiver:
        webhook = f"http://127.0.0.1:{receiver.getsockname()[1]}/"
        with watching(log, "--webhook", webhook) as watch:
            watch.scrape_until_ready()
            watch.wait_until_quiet()
            yield idling(watch, f", with {count:,} segments and a webhook")
            (seconds,) = interleave(lambda: lambda: watch.metric("ready"), rounds=3)
            memory = f"peak memory: {watch.peak_megabytes():.0f} MB"
            work = f"A scrape of {count:,} segments, with their incidents"
            yield Figure(work, duration(seconds), "", memory, "under 10 s", seconds < 10)


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        append_rows(log := Path(folder, "predictions.jsonl"), 0, PIECE)
        yield catching_up(log)
        yield joining(log)
        with watching(log) as watch:
            yield memory(log, watch)
            yield delay(log, watch)
            yield idling(watch)
            yield trickling(log, watch)
        for count in 1000, 10_000:
            yield from segments(folder, count)
