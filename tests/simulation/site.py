"""A production site around the real monitor. A seed decides all, so a failure replays.

Each episode has faults, and then calm. What the monitor shows is compared with a recount.
"""

import gzip
import random
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from tests.simulation.logs import SCHEMES, Log
from tests.simulation.machine import Machine
from tests.simulation.monitor import Monitor

FAULTS = ["rotation", "stop", "kill", "clock", "disk", "burst", "rename", "flood", "new pod"]
FAULTS += ["move", "copy", "shuffle", "redeliver", "export again", "dead feed"]
HOUR, DAY = 3600, 86_400
WINDOW, STEP, WAIT = 2 * DAY, HOUR, 30 * DAY
KEYS, MAX_SEGMENTS = ["DE", "FR", "ES"], 6


class Row(NamedTuple):
    id: str
    t: float
    key: str
    y_true: int
    y_pred: int | None
    w: int  # Random, so that the sums tell which rows were counted and not only how many.


class Tallies(NamedTuple):
    """What the monitor has counted, and what it admits to."""

    rows: int
    weight: int
    positive_weight: int
    read: int
    gaps: int
    dropped: int

    def __sub__(self, other):
        return Tallies(*(a - b for a, b in zip(self, other, strict=True)))


def labels_of(rows):
    return [{"id": row.id, "y_true": row.y_true} for row in rows]


class Site:
    def __init__(self, seed, folder, machine, faults):
        self.rng = rng = random.Random(seed)
        self.folder, self.machine, self.faults = folder, machine, faults
        self.kind = rng.choice(["all time", "window", "joined"])
        self.timed, self.as_csv = rng.random() < 0.5, rng.random() < 0.3
        self.scheme, self.keep = rng.choice(SCHEMES), rng.choice([2, 5, 1000])
        self.rows, self.unlabelled, self.removed, self.suffered = [], [], [], set()
        self.field, self.first, self.redelivered, self.has_died = "y_pred", 0, 0, False
        self.many = "new pod" in faults and rng.random() < 0.6
        self.pods = [self._log("pod-0")]
        options = {"by": ["key"], "weight": "w", "time": "t" if self.timed else None}
        self.labels = self._log("labels") if self.kind == "joined" else None
        if self.labels:
            options |= {"labels": str(self.labels.path), "id": "id", "wait": f"{WAIT}s"}
        elif self.kind == "window":
            options |= {"window": f"{WINDOW}s", "step": f"{STEP}s"}
        log = [folder / "pod-*.log", folder / "kept/*"] if self.many else self.pods[0].path
        for name in "kept", "away":
            (folder / name).mkdir()
        self.monitor = Monitor(machine, log, folder / "pod.state", options)

    def _log(self, name):
        def removed(rotated):
            self.removed.append(rotated >= self.monitor.safe_until)

        path = self.folder / f"{name}.log"
        return Log(path, self.machine, self.scheme, self.keep, self.as_csv, removed)

    def new_rows(self, count, keys=KEYS, ago=0):
        rng, rows = self.rng, []
        for index in range(len(self.rows), len(self.rows) + count):
            labels = rng.randrange(2), rng.randrange(2)
            t, w = round(self.machine.time() - ago * rng.random(), 3), rng.randrange(1, 1 << 20)
            rows.append(Row(f"r{index}", t, rng.choice(keys), *labels, w))
        self.rows += rows
        self.unlabelled += rows if self.labels else []
        return rows

    def write(self, rows, pod=None, torn=False):
        names = {"y_pred": self.field} | ({"y_true": "unused"} if self.labels else {})
        lines = [{names.get(k, k): v for k, v in row._asdict().items()} for row in rows]
        (pod or self.rng.choice(self.pods)).write(lines, torn=torn)

    def serve(self, count, pod=None, keys=KEYS, torn=False):
        self.write(self.new_rows(count, keys), pod, torn)

    def meanwhile(self):
        """The monitor may get some turns."""
        for _ in range(self.rng.choice([0, 1, 6])):
            self.monitor.turn()

    def label(self, share=1.0):
        if self.labels:
            self.rng.shuffle(self.unlabelled)
            count = round(share * len(self.unlabelled))
            now, self.unlabelled = self.unlabelled[:count], self.unlabelled[count:]
            self.labels.write(labels_of(now))

    def labelled(self):
        """The rows of this episode whose labels have been written."""
        waiting = {row.id for row in self.unlabelled}
        return [row for row in self.rows[self.first :] if row.id not in waiting]

    def tallies(self):
        summary, progress = self.monitor.summary(), self.monitor.watcher.health.progress
        state, feeds, join = summary.labelled.states.counts, progress.values(), summary.join
        totals = [entries.totals() for entries in state.parts.values()]
        dropped = state.moment.late + sum(feed.bad_lines for feed in feeds)
        return Tallies(
            sum(rows for rows, _ in totals),
            sum(weight for _, weight in totals) >> 64,
            round(sum(x["support"] for x in summary.labelled.report["classes"] if x["label"] == 1)),
            progress["log"].rows + progress["log"].bad_lines,
            sum(feed.gaps for feed in feeds),
            dropped + (join.expired + join.orphaned if join else 0),
        )

    # Faults

    def rotation(self):
        for _ in range(self.rng.choice([1, 1, 4])):
            log = self.rng.choice([*self.pods, *filter(None, [self.labels])])
            for _ in log.rotate():
                if self.rng.random() < 0.3:
                    self.monitor.turn()
            self.machine.sleep(self.rng.uniform(1, 60))
            self.serve(self.rng.randrange(9), log if log in self.pods else None)
            self.label(0.5)

    def stop(self):
        self.monitor.stop()

    def kill(self):
        self.monitor.kill()

    def clock(self):
        self.machine.skew = self.rng.choice([-1, 1]) * self.rng.choice([HOUR, 5 * DAY, 400 * DAY])
        self.monitor.turn()
        if self.rng.random() < 0.5:
            self.machine.sleep(1)
            self.serve(3)
            self.monitor.turn()
            self.machine.skew = 0

    def disk(self):
        self.machine.disk_is_full = not self.machine.disk_is_full

    def burst(self):
        self.serve(40, keys=[f"junk{self.rng.randrange(10**6)}" for _ in range(30)])

    def _is_well(self):
        self.monitor.settle()
        return self.monitor.watcher and not self.machine.skew and not self.machine.disk_is_full

    def rename(self):
        """A deploy renames the prediction's field, and is rolled back."""
        if self._is_well():
            pod = self.rng.choice(self.pods)
            for self.field, is_told in ("prediction", True), ("y_pred", False):
                list(pod.rotate())
                self.serve(30, pod)
                self.monitor.settle()
                told = "y_pred" in " ".join(self.monitor.watcher.health.problems)
                assert told == is_told, f"honest health: /healthz with the field {self.field}"

    def flood(self):
        """Every feed has more at each turn."""
        if self._is_well():
            before, lengths = self.tallies(), []
            for _ in range(12 * len(self.pods)):
                for pod in self.pods:
                    self.serve(2, pod)
                self.label()
                lengths.append(2 * len(self.pods))
                self.monitor.turn()
            read = (self.tallies() - before).read
            assert read >= sum(lengths) // 4, "progress: one feed starves another"

    def new_pod(self):
        if self.many and self._is_well():
            self.pods.append(self._log(f"pod-{len(self.pods)}"))
            self.serve(3, self.pods[-1])
            self.monitor.settle()

    def move(self):
        """A log is moved away and back, or into the other pattern for good."""
        pod = self.rng.choice(self.pods)
        self.serve(self.rng.choice([0, 1, 20]), pod)
        away = pod.path.rename(self.folder / "away" / pod.path.name)
        self.meanwhile()
        away.rename(pod.path)
        if self.many and self.rng.random() < 0.5:
            self.serve(20, pod)
            self.meanwhile()
            pod.retire(self.folder / "kept" / f"{len(self.rows)}.log")

    def copy(self):
        """A backup of a log lands among the logs, compressed or not, in two writes."""
        if self.many:
            self.serve(20, pod := self.rng.choice(self.pods))
            data, suffix = pod.path.read_bytes(), self.rng.choice([".log", ".log.gz"])
            data = gzip.compress(data, mtime=0) if suffix.endswith(".gz") else data
            for size in max(len(data) // 2, 700), len(data):
                (copy := self.folder / "kept" / f"{len(self.rows)}{suffix}").write_bytes(
                    data[:size]
                )
                self.machine.touch(copy)
                self.meanwhile()

    def shuffle(self):
        """An hour's backlog comes in no order, and perhaps after its labels."""
        rows = self.new_rows(30, ago=HOUR)
        self.label(self.rng.random())
        self.meanwhile()
        self.write(rows)

    def redeliver(self):
        """Only an id can tell a row that comes again."""
        if self.labels and (rows := self.labelled()):
            self.write(again := self.rng.choices(rows, k=10))
            self.redelivered += len(again)
            self.labels.write(labels_of(self.rng.choices(rows, k=10)))

    def export_again(self):
        """A log is written anew with the same rows, or the labels with corrections, shuffled."""
        in_place, log = self.rng.random() < 0.5, self.labels or self.rng.choice(self.pods)
        if self.labels:
            self.label(0.5)
            for row in self.labelled()[::7]:
                self.rows[int(row.id[1:])] = row._replace(y_true=1 - row.y_true)
            self.rng.shuffle(rows := self.labelled())
            data = log.as_file(labels_of(rows))
        else:
            self.serve(20, log)
            data = log.path.read_bytes()
        for _ in log.replace(data, in_place=in_place):
            self.meanwhile()

    def dead_feed(self):
        """The labels stop for over a week, or the logs for weeks. Then they go on."""
        if self.has_died or "clock" in self.faults_now or not self._is_well():
            return
        self.has_died = True
        self.serve(12)
        self.label()
        self.monitor.settle()
        self.machine.sleep(9 * DAY if self.labels else 25 * DAY)
        if self.labels:
            self.serve(5)
        self.monitor.settle()
        told = " ".join(self.monitor.watcher.health.troubles)
        assert ("feed dead?" if self.labels else "stopped?") in told, "honest health: a dead feed"

    # Checks

    def probe(self):
        """New rows are counted, or the monitor says why not."""
        self.serve(1)  # With --time, it takes a row to expire the old ones.
        self.label()
        self.monitor.settle()
        if not self.monitor.watcher:
            return
        before, said = self.tallies(), self.monitor.stderr.tell()
        self.serve(5)
        self.label()
        self.monitor.catch_up()
        if self.monitor.watcher:
            change = self.tallies() - before
            told = self.monitor.watcher.health.problems or self.monitor.stderr.tell() > said
            expired = self.kind == "window" and self.machine.time() % STEP < 70
            assert change.rows == 5 or expired or told or change.dropped, "honest health: silence"

    def calm(self):
        self.machine.skew, self.machine.disk_is_full = 0, False
        for pod in self.pods:
            pod.write([])
        self.label()
        self.monitor.start()
        self.monitor.settle()

    def require_every_row(self, change, rows):
        repeats = 2 * self.renames + self.redelivered
        assert change.read <= len(rows) + repeats, "safety: a row was read twice"
        if change.gaps and any(self.removed):
            return
        assert not change.gaps or self.suffered & {"move", "export again"}, (
            "honest health: a gap was reported, but nothing was removed"
        )
        assert change.read >= len(rows), "safety: rows were skipped, and no gap was reported"
        if self.kind == "window":
            return
        assert len(rows) - change.dropped <= change.rows <= len(rows), "safety: rows are missing"
        if self.suffered.isdisjoint(["clock", "rename"]):
            recount = len(rows), sum(x.w for x in rows), sum(x.w * x.y_true for x in rows)
            assert change[:3] == recount, "safety: the counts are not the recount's"

    def unpaired(self):
        """Rows whose other half was refused or lost. A new row may end their wait."""
        join = self.monitor.summary().join
        return join.pending + join.unclaimed if join else 0

    def require_recovery(self):
        before, unpaired = self.tallies(), self.unpaired()
        self.serve(5)
        self.label()
        self.monitor.catch_up()
        expired = self.kind == "window" and (self.timed or self.machine.time() % STEP < 5)
        change = self.tallies() - before
        assert change.read == 5, "progress: new rows are not read"
        assert change.dropped == unpaired - self.unpaired(), "progress: rows are dropped"
        assert expired or change.rows == 5, "progress: rows are not counted"

    def require_whole_segments(self):
        """Two windows after the faults, each ordinary key has its own segment and all its rows."""
        first = len(self.rows)
        self.machine.sleep(STEP - self.machine.time() % STEP)
        for _ in range(9):
            self.serve(6)
            self.monitor.catch_up()
            self.machine.sleep(WINDOW / 4)
        self.serve(6)
        self.monitor.catch_up()
        floor, expected = self.machine.time() // STEP - WINDOW // STEP, Counter()
        for row in self.rows[first:]:
            expected[row.key] += row.w * (row.t // STEP > floor)
        evaluations = self.monitor.summary().labelled.segmented.reading().evaluations()
        assert {key: evaluation.weight for key, evaluation in evaluations} == +expected, (
            "progress: segments"
        )

    def require_settling(self):
        """Whatever the monitor went through, each pair that it counted settles once."""
        before = self.tallies()
        self.machine.sleep(WAIT + DAY)
        self.serve(5)  # A few rows alone would be taken for wrong times.
        self.monitor.settle()
        summary = self.monitor.summary()
        settled, join = summary.settled.evaluation, summary.join
        assert (settled.n, settled.weight) == (before.rows, before.weight), "safety: settled rows"
        assert join.matched < summary.predictions.n <= join.matched + join.expired + 5, "safety"

    def episode(self):
        rng, before, self.first = self.rng, self.tallies(), len(self.rows)
        self.removed.clear()
        self.suffered, self.renames, self.redelivered = set(), 0, 0
        self.faults_now = faults = rng.sample(self.faults, min(len(self.faults), rng.randint(2, 6)))
        for _ in range(25):
            self.machine.sleep(rng.choice([0.1, 20, HOUR, 6 * HOUR]) * rng.random())
            self.serve(rng.choice([0, 1, 5, 40]), torn=rng.random() < 0.2)
            self.label(rng.random())
            if rng.random() < 0.6:
                self.suffered.add(fault := rng.choice(faults))
                self.renames += fault == "rename"
                getattr(self, fault.replace(" ", "_"))()
            self.meanwhile()
            if rng.random() < 0.25:
                self.monitor.start()
            if rng.random() < 0.1:
                for pod in self.pods:
                    pod.write([])
                self.probe()
        self.calm()
        self.require_every_row(self.tallies() - before, self.rows[self.first :])
        self.require_recovery()
        if self.kind == "window":
            self.require_whole_segments()
        self.machine.sleep(300)
        self.serve(1)
        self.label()
        self.monitor.settle()
        assert not self.monitor.watcher.health.problems, "honest health: it stays unwell"


def simulate(seed, faults=FAULTS, episodes=3):
    with (
        tempfile.TemporaryDirectory() as folder,
        Machine().running() as machine,
        mock.patch("streamprc._pipeline.planning.MAX_SEGMENTS", MAX_SEGMENTS),
    ):
        site = Site(seed, Path(folder), machine, faults)
        try:
            site.serve(3)
            site.calm()
            for _ in range(episodes):
                site.episode()
            if site.labels:
                site.require_settling()
        except Exception as error:
            what = f"{site.kind}, {site.scheme}, keeping {site.keep}, timed={site.timed}"
            error.add_note(f"Seed {seed} ({what}) under {sorted(site.suffered)}.")
            error.add_note(site.monitor.stderr.getvalue()[-1500:])
            raise
        finally:
            site.monitor.kill()
