"""A simulated fraud service with several workers and late labels, under one monitor.

    python examples/monitoring/service.py

Each worker appends its predictions to a log of its own, chargebacks come in another, and one
`streamprc watch` joins them. It replays ten minutes, and goes on in real time until Ctrl-C. Labels
take up to 50 seconds here, where real ones take days. rules.yml finds the model that fails.
"""

import argparse
import heapq
import itertools
import json
import multiprocessing
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORKERS, PAYMENTS_A_SECOND = 3, 100
# The share of fraud that each model catches. Spain is as bad as France, but has too few
# payments for anyone to tell.
RECALL = {("DE", "v1"): 0.92, ("DE", "v2"): 0.94, ("FR", "v2"): 0.55, ("ES", "v2"): 0.55}
TRAFFIC = [33, 33, 33, 0.03]
FLAGS = (
    "--id id --time t --label-time t --wait 1m --default ok --pos-label fraud "
    "--score score --threshold 0.5 --by country --by version --window 5m --every 30s "
    "--floor recall=0.7"
)


def payment(number, start):
    """What the service logs of it, and when its chargeback comes, if one does."""
    rng = random.Random(number)
    ((country, version),) = rng.choices(list(RECALL), TRAFFIC)
    is_fraud, t = rng.random() < 0.1, start + number / PAYMENTS_A_SECOND
    is_flagged = rng.random() < (RECALL[country, version] if is_fraud else 0.01)
    score = round((is_flagged + rng.betavariate(*((3, 2) if is_fraud else (1, 4)))) / 2, 4)
    row = {"id": number, "t": t, "score": score, "country": country, "version": version}
    return row, t + rng.uniform(1, 50) if is_fraud else None


def predictions(worker, start):
    return (payment(number, start)[0] for number in itertools.count(worker, WORKERS))


def chargebacks(start):
    coming = []
    for number in itertools.count():
        row, when = payment(number, start)
        if when:
            heapq.heappush(coming, (when, number))
        while coming and coming[0][0] <= row["t"]:
            when, charged = heapq.heappop(coming)
            yield {"id": charged, "t": when, "y_true": "fraud"}


def append(path, source, arguments, caught_up):
    """A whole line in one write is all that a worker has to do."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with open(path, "a", buffering=1) as log:
        for row in source(*arguments):
            if (early := row["t"] - time.time()) > 0:
                caught_up.set()
                time.sleep(early)
            log.write(json.dumps(row) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--port", default="9464", help="0 picks a free one")
    port, start = parser.parse_args().port, time.time() - 600
    with tempfile.TemporaryDirectory() as folder:
        labels = Path(folder, "chargebacks.jsonl")
        jobs = [
            (Path(folder, f"worker-{n}.jsonl"), predictions, (n, start)) for n in range(WORKERS)
        ]
        events = [multiprocessing.Event() for _ in range(WORKERS + 1)]
        for job, event in zip([*jobs, (labels, chargebacks, (start,))], events, strict=True):
            multiprocessing.Process(target=append, args=(*job, event), daemon=True).start()
        for event in events:
            event.wait()
        watch = [Path(sys.executable).with_name("streamprc"), "watch", f"{folder}/worker-*.jsonl"]
        watch += ["--labels", labels, *FLAGS.split(), "--state", f"{folder}/state", "--port", port]
        with subprocess.Popen(watch, start_new_session=True) as monitor:
            for number in signal.SIGINT, signal.SIGTERM:
                signal.signal(number, lambda *_: monitor.terminate())
            sys.exit(monitor.wait())


if __name__ == "__main__":
    main()
