"""A simulated fraud service whose labels come late, and whose new model fails in one country.

    python examples/monitoring/service.py

It replays its last ten minutes, and goes on in real time until Ctrl-C. Labels take up to 50
seconds here, where real ones take days. prometheus.yml scrapes it, and rules.yml finds the fault.
"""

import argparse
import contextlib
import heapq
import itertools
import random
import time

from prometheus_client import CollectorRegistry, start_http_server

from streamprc import Confusion, LabelJoin, Segmented
from streamprc.integrations.prometheus import Collector

PAYMENTS_A_SECOND = 50
WAIT = "1m"
# The share of fraud that each model catches. Spain is as bad as France, but has too few
# payments for anyone to tell.
RECALL = {("DE", "v1"): 0.92, ("DE", "v2"): 0.94, ("FR", "v2"): 0.55, ("ES", "v2"): 0.55}
TRAFFIC = [33, 33, 33, 1]


def payments(start, rng):
    """(time, segment, truth, prediction), for ever."""
    for number in itertools.count():
        (segment,) = rng.choices(list(RECALL), TRAFFIC)
        fraud = rng.random() < 0.1
        flagged = rng.random() < (RECALL[segment] if fraud else 0.01)
        t = start + number / PAYMENTS_A_SECOND
        yield t, segment, "fraud" if fraud else "ok", "fraud" if flagged else "ok"


def serve(join):
    rng, coming = random.Random(0), []
    for payment_id, (t, segment, truth, prediction) in enumerate(payments(time.time() - 600, rng)):
        if (early := t - time.time()) > 0:
            time.sleep(early)
        join.predict(payment_id, prediction, t=t, key=segment)

        heapq.heappush(coming, (t + rng.uniform(1, 50), payment_id, truth))
        while coming[0][0] <= t:
            learnt, labelled_id, label = heapq.heappop(coming)
            join.label(labelled_id, label, t=learnt)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--port", type=int, default=9464, help="0 picks a free one")
    port = parser.parse_args().port

    by_segment = Segmented(Confusion("10m", step="10s", pos_label="fraud"))
    with LabelJoin(by_segment, wait=WAIT) as join, contextlib.suppress(KeyboardInterrupt):
        registry = CollectorRegistry()
        registry.register(Collector(join, ["country", "version"], windows=[("5m", WAIT)]))
        server, _ = start_http_server(port, addr="127.0.0.1", registry=registry)
        print(f"Serving http://127.0.0.1:{server.server_port}/metrics", flush=True)
        serve(join)


if __name__ == "__main__":
    main()
