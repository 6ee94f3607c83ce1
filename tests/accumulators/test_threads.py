import os
import sys
import threading
from concurrent.futures import Future

import pytest

from streamprc import Confusion, ScoreCurve, Segmented, SetConfusion
from tests.support import fed, run_python

ROWS = 1500


@pytest.fixture(autouse=True)
def _frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def together(*jobs):
    """Run the jobs at once. A deadlock fails the test, and cannot keep the process alive."""
    start, futures = threading.Barrier(len(jobs)), [Future() for _ in jobs]

    def run(job, future):
        start.wait()
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    for pair in zip(jobs, futures, strict=True):
        threading.Thread(target=run, args=pair, daemon=True).start()
    return [future.result(timeout=120) for future in futures]


def row(kind, i):
    label = i % 7 if i % 5 else i  # New labels keep the general path busy too.
    return {
        Confusion: (label, i % 3),
        ScoreCurve: (label, i / ROWS),
        SetConfusion: ({label, 1}, {i % 3}),
    }[kind]


@pytest.mark.parametrize("window", [None, 10**6, "1h"])
@pytest.mark.parametrize("kind", [Confusion, ScoreCurve, SetConfusion])
def test_updates_batches_merges_and_drains_lose_nothing(kind, window):
    def new():
        return kind(window, pos_label=1) if kind is ScoreCurve else kind(window)

    m, rows = new(), [(*row(kind, i), 0.1, i) for i in range(ROWS)]
    blocks = [rows[start : start + 100] for start in range(0, ROWS, 100)]

    def batches():
        for block in blocks:
            *columns, t = zip(*block, strict=True)
            m.update_many(*columns, t=t)

    drained, *_ = together(
        lambda: [m.drain() for _ in range(20)],
        lambda: fed(m, *rows),
        lambda: fed(m, *reversed(rows)),
        batches,
        lambda: [m.merge(fed(new(), *block)) for block in blocks],
    )
    assert sum(part.snapshot() for part in [m, *drained]) == fed(new(), *rows * 4).snapshot()


def test_each_read_sees_one_moment():
    m = fed(Confusion(2), (1, 1), (0, 0))

    def write():
        for i in range(20 * ROWS):
            m.update(1 - i % 2, 1 - i % 2)

    def batches():
        for _ in range(ROWS // 10):
            m.update_many([], [])
            m.copy()

    def read():
        return {(m.n, m.f1(), m.counts(), m.last(2).counts()) for _ in range(ROWS)}

    assert together(read, write, batches)[0] == {(2, 1, (1, 0, 0, 1), (1, 0, 0, 1))}


def test_opposite_merges_and_comparisons_never_deadlock():
    a, b = (fed(Confusion(50), (label, label, 1, label)) for label in (0, 1))

    def repeat(action):
        return lambda: [action() for _ in range(200)]

    together(
        repeat(lambda: a.merge(b)),
        repeat(lambda: b.merge(a)),
        repeat(lambda: a.merge(a)),
        repeat(lambda: a == b),
        repeat(lambda: b + a),
    )
    assert (a.n, b.n, a.accuracy()) == (50, 50, 1)


def test_segments_that_come_and_go_lose_nothing():
    by, plain = Segmented(Confusion("20s", step="1s"), 5), Confusion("20s", step="1s")

    def write(offset):
        for i in range(ROWS):
            by.update((i // 100 + offset) % 9, i % 2, 1, t=i / 10)
            plain.update(i % 2, 1, t=i / 10)

    def read():
        return max(len(by.worst("recall", 99)) for _ in range(50))

    assert together(read, *(lambda k=k: write(k) for k in range(3)))[0] <= 6
    assert by.total() == plain


FORK_DURING_A_READ = """
import os, signal, threading, time
from streamprc import Confusion
inside = threading.Event()
def clock():  # It is called under the lock.
    if threading.current_thread() is not threading.main_thread():
        inside.set()
        time.sleep(0.3)
    return 0
m = Confusion("1h", clock=clock)
m.update(1, 1)
threading.Thread(target=m.snapshot).start()
inside.wait()
if not os.fork():
    signal.alarm(20)
    m.update(1, 0)
    os._exit(m.n)
print(os.waitstatus_to_exitcode(os.wait()[1]), m.n)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_during_a_read_can_count():
    assert run_python("-c", FORK_DURING_A_READ) == "2 1\n"
