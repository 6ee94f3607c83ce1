"""Logs to follow, and two ways to run a monitor: step by step here, or as a real process."""

import json
import random
import re
import subprocess
import sys
import urllib.request
from collections import Counter
from dataclasses import replace

from prometheus_client.parser import text_string_to_metric_families

from streamprc._cli.checks import watch_spec
from streamprc._cli.flags import Flags
from streamprc._pipeline.monitor import Monitor
from streamprc._render.document import to_json
from streamprc._render.metrics import to_metrics
from tests.storage.waiting import until

COMMAND = [sys.executable, "-c", "from streamprc._cli import main; main()"]
PATIENCE = 120
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def append(path, text):
    with open(path, "ab") as file:
        file.write(text if isinstance(text, bytes) else text.encode())


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def pairs(*labels):
    return jsonl({"y_true": truth, "y_pred": predicted} for truth, predicted in labels)


def sample_rows(count, first=0, classes=(0, 1)):
    rng = random.Random(first)
    return [
        {
            "id": f"r{index}",
            "t": 1_700_000_000 + 7 * index,
            "y_true": rng.choice(classes),
            "y_pred": rng.choice(classes),
            "p": round(rng.random(), 2),
            "w": rng.choice([0.5, 1, 2]),
            "land": rng.choice(["DE", "FR", "US"]),
            "v": rng.choice([1, 2]),
        }
        for index in range(first, first + count)
    ]


def recount(rows):
    """(hits, false positives, misses) of each class."""
    cells = Counter((row["y_true"], row["y_pred"]) for row in rows)
    return {
        label: (
            cells[label, label],
            sum(n for (truth, predicted), n in cells.items() if predicted == label != truth),
            sum(n for (truth, predicted), n in cells.items() if truth == label != predicted),
        )
        for label in {label for cell in cells for label in cell}
    }


def counts_in(report):
    return {row["label"]: (row["tp"], row["fp"], row["fn"]) for row in report["classes"]}


def metric(text, name, **labels):
    """The one sample of this name that has these labels."""
    (value,) = [
        sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.name == f"streamprc_{name}" and labels.items() <= sample.labels.items()
    ]
    return value


class Stepped:
    """Each reading first counts all that has come."""

    def __init__(self, log, state=None, **options):
        logs = list(map(str, log if isinstance(log, list) else [log]))
        for name in "labels", "id", "label_id":
            if isinstance(options.get(name), str):
                options[name] = [options[name]]
        flags = Flags(**({"wait": "7d"} if "labels" in options else {}) | options)
        state = state and str(state)
        self.monitor = Monitor(watch_spec(logs, replace(flags, state=state)), state)
        self.monitor.save()

    def catch_up(self):
        while self.monitor.turn():
            pass
        return self.monitor

    def report(self):
        return json.loads(to_json(self.catch_up().summary()))

    def metric(self, name, **labels):
        text = to_metrics(self.catch_up().summary(), self.monitor.health).decode()
        return metric(text, name, **labels)

    def stop(self):
        self.catch_up()
        self.monitor.save()
        self.monitor.close()


class Process:
    def __init__(self, folder, name, arguments, **how):
        self._out, self._err = folder / f"{name}.out", folder / f"{name}.err"
        with open(self._out, "wb") as out, open(self._err, "wb") as err:
            how = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err} | how
            self.child = subprocess.Popen([*COMMAND, "watch", *map(str, arguments)], **how)

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    def until(self, condition):
        def alive_and():
            assert self.child.poll() is None, self.stderr
            return condition()

        return until(alive_and)

    @property
    def url(self):
        return self.until(lambda: re.search(r"Serving on (\S+)\n", self.stderr))[1]

    def open(self, route, method="GET"):
        request = urllib.request.Request(self.url + route, method=method)
        return _DIRECT.open(request, timeout=PATIENCE)

    def get(self, route):
        with self.open(route) as reply:
            return reply.read().decode()

    def report(self):
        return json.loads(self.get("report.json"))

    def metric(self, name, **labels):
        return metric(self.get("metrics"), name, **labels)

    def reaches(self, rows):
        """The report, once it has this many rows or more."""
        return self.until(lambda: (report := self.report())["n"] >= rows and report)

    def end(self, signal=None):
        if signal:
            self.child.send_signal(signal)
        return self.child.wait(PATIENCE)
