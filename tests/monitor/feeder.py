"""A seeded stream of events. As a script it feeds a join, and prints how far it has come."""

import random
import sys

from streamprc import Confusion, LabelJoin, Segmented

PREDICTIONS = 6000


def open_join(path=None):
    return LabelJoin(Segmented(Confusion("2h", step="1m")), "30m", 0, path)


def events():
    rng, timed = random.Random(0), []
    for t in range(PREDICTIONS):
        id_ = f"{rng.getrandbits(64):x}"
        timed.append((t, "predict", (id_, rng.randrange(2)), {"t": t, "key": rng.choice("abc")}))
        for _ in range(rng.randrange(3)):
            learnt = t + rng.uniform(-50, 500)
            timed.append((learnt, "label", (id_, rng.randrange(2)), {"t": learnt}))
    return [event[1:] for event in sorted(timed, key=lambda event: event[0])]


def feed(join, some):
    for method, arguments, keywords in some:
        getattr(join, method)(*arguments, **keywords)


if __name__ == "__main__":
    # Committing this often makes a kill likely to fall inside a commit.
    join, stream = open_join(sys.argv[1]), events()
    for start in range(int(sys.argv[2]), len(stream), 100):
        feed(join, stream[start : start + 100])
        join.commit()
        print(start + 100, flush=True)
    sys.stdin.read()
