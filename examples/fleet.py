"""Three workers score a stream. One is killed and replaced, and the fleet's scores carry on.

Run it with `python examples/fleet.py`. The stream is simulated, a minute at a time, and the
model gets worse in minute 4.
"""

import multiprocessing
import random
import tempfile

from streamprc import Confusion, Publisher, gather

START = 1_700_000_040
ROWS_A_MINUTE = 1000


def serve(directory, pipe, seed):
    """Score each minute of traffic that the parent asks for."""
    chance, m = random.Random(seed), Confusion(window="3m", step="10s")
    with Publisher(m, directory, every="1s") as publisher:
        for minute in iter(pipe.recv, None):
            accuracy = 0.95 if minute < 4 else 0.8
            for row in range(ROWS_A_MINUTE):
                truth = chance.random() < 0.3
                predicted = truth if chance.random() < accuracy else not truth
                m.update(truth, predicted, t=START + 60 * (minute + row / ROWS_A_MINUTE))
            publisher.flush()  # A real service leaves this to the publisher's thread.
            pipe.send("done")


def start_worker(directory, seed):
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=serve, args=(directory, theirs, seed), daemon=True)
    process.start()
    theirs.close()
    return process, ours


def main():
    with tempfile.TemporaryDirectory() as directory:
        workers = [start_worker(directory, seed) for seed in range(3)]
        print("The fleet's last three minutes, after:")
        for minute in range(1, 7):
            if minute == 3:
                victim, _ = workers[0]
                victim.kill()
                victim.join()
                workers[0] = start_worker(directory, seed=3)
                print("  (a worker is killed and replaced; the rows that it published still count)")
            for _, pipe in workers:
                pipe.send(minute)
            for _, pipe in workers:
                pipe.recv()
            fleet = gather(directory)
            print(
                f"  minute {minute}  {fleet.n:,} rows  precision {fleet.precision():.3f}  "
                f"recall {fleet.recall():.3f}  F1 {fleet.f1():.3f}"
            )
        for process, pipe in workers:
            pipe.send(None)
            process.join()


if __name__ == "__main__":
    main()
