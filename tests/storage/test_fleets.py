"""Real processes: no row counts twice, across forks and restarts."""

import multiprocessing
import os
import re
import signal
import socket
import subprocess
import sys
from http.client import HTTPConnection
from textwrap import dedent

import pytest

from streamprc import gather
from tests.storage.waiting import published, until
from tests.support import ROOT, require, run_python

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

PRELUDE = """
import multiprocessing, os, signal, sys, threading, time
from streamprc import Confusion, InputError, Publisher, gather
fleet, m = sys.argv[1], Confusion()

def in_child(work):
    if not (pid := os.fork()):
        signal.alarm(100)  # A deadlock must not outlive the test.
        work()
        sys.exit()
    assert os.waitpid(pid, 0)[1] == 0
"""


@pytest.fixture
def run(tmp_path):
    def run_script(body, *arguments):
        (tmp_path / "script.py").write_text(PRELUDE + dedent(body))
        run_python(tmp_path / "script.py", tmp_path / "fleet", *arguments)
        # A child that exits in the middle of a save leaves a hidden temporary file.
        return gather(tmp_path / "fleet"), len(list((tmp_path / "fleet").glob("[!.]*")))

    return run_script


# scikit-learn adds methods of its own to that list.
METHODS = sorted({"fork", "forkserver", "spawn"} & set(multiprocessing.get_all_start_methods()))


@pytest.mark.parametrize("method", METHODS)
def test_multiprocessing_workers_publish_their_own_rows_on_the_way_out(run, method):
    script = """
        Publisher(m, fleet, every="1h").start()

        def work(rows):
            m.update_many([1] * rows, [1] * rows)

        if __name__ == "__main__":
            m.update(1, 0)
            for rows in (10, 100):
                worker = multiprocessing.get_context(sys.argv[2]).Process(target=work, args=[rows])
                worker.start()
                worker.join()
            m.update(0, 0)
    """
    assert run(script, method)[0].counts() == (110, 0, 1, 1)


def test_publisher_made_in_a_multiprocessing_child_publishes_on_the_way_out(run):
    script = """
        def work():
            Publisher(m, fleet, every="1h").start()
            m.update(1, 1)

        multiprocessing.get_context("fork").Process(target=work).start()
    """
    assert run(script)[0].n == 1


def test_child_and_grandchild_of_a_named_worker_are_new_workers(run):
    script = """
        def child():
            assert m.n == 0
            m.update(1, 0)
            in_child(lambda: m.update(0, 1))
            while gather(fleet).n < 3:  # Its own thread publishes.
                time.sleep(0.01)

        m.update(1, 1)
        with Publisher(m, fleet, every="10ms", name="parent"):
            in_child(child)
    """
    fleet, files = run(script)
    assert (fleet.counts(), files) == ((1, 1, 1, 0), 3)


def test_publisher_that_starts_only_after_the_fork_leaves_out_the_parents_rows(run):
    script = """
        m.update(1, 0)
        publisher = Publisher(m, fleet)
        for _ in range(2):
            in_child(lambda: (publisher.start(), m.update(1, 1)))
    """
    assert run(script)[0].counts() == (2, 0, 0, 0)


def test_child_that_counts_nothing_leaves_no_file(run):
    script = """
        with Publisher(m, fleet, every="1ms"):
            in_child(lambda: time.sleep(0.05))
    """
    assert run(script)[1] == 1


def test_child_keeps_rows_whose_publisher_is_closed_but_cannot_publish_them_again(run):
    script = """
        def child():
            assert m.n == 1 and not publisher.flush()
            try:
                Publisher(m, fleet)
            except InputError:
                m.reset()
            Publisher(m, fleet).start()
            m.update(1, 0)

        with Publisher(m, fleet) as publisher:
            m.update(1, 1)
        in_child(child)
    """
    assert run(script)[0].counts() == (1, 0, 1, 0)


def test_fork_never_inherits_a_held_lock(run):
    script = """
        def hold_the_lock():
            while True:
                with m._core.lock:
                    time.sleep(0.002)
                time.sleep(0.0005)

        def child():
            thread = threading.Thread(target=m.update_many, args=([1], [1]))
            thread.start()
            thread.join()
            assert publisher.flush()
            os._exit(0)

        publisher = Publisher(m, fleet, every="1ms").start()
        threading.Thread(target=hold_the_lock, daemon=True).start()
        for _ in range(20):
            in_child(child)
    """
    fleet, files = run(script)
    assert (fleet.n, files) == (20, 21)


APP = """
import os
from streamprc import Confusion, Publisher

m = Confusion("1d")
Publisher(m, "fleet", every="20ms").start()
if os.environ["WARM_UP"]:
    m.update(1, 0)

def app(environ, start_response):
    m.update(1, 1)
    start_response("200 OK", [])
    return [str(os.getpid()).encode()]
"""


def ask(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=120)
    try:
        connection.request("GET", "/")
        return int(connection.getresponse().read())
    finally:
        connection.close()


@pytest.mark.parametrize("preload", [True, False], ids=["preload", "no preload"])
def test_gunicorn_workers_give_one_score_as_they_come_and_go(tmp_path, preload):
    require(subprocess.run([sys.executable, "-c", "import gunicorn"]).returncode == 0, "gunicorn")
    (tmp_path / "service.py").write_text(APP)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, descriptor = listener.getsockname()[1], listener.fileno()
        options = f"--bind fd://{descriptor} --workers 2 --max-requests 7 --timeout 120".split()
        server = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *options, *["--preload"] * preload, "service:app"],
            cwd=tmp_path,
            pass_fds=[descriptor],
            # Its control socket goes under these.
            env=os.environ
            | dict.fromkeys(["HOME", "XDG_RUNTIME_DIR"], str(tmp_path))
            | {"WARM_UP": "1" * preload},
        )
        try:
            workers = [ask(port) for _ in range(15)]
            until(lambda: published(tmp_path / "fleet") == 15 + preload)
            if workers.count(workers[-1]) < 7:  # Otherwise it is retiring already.
                os.kill(workers[-1], signal.SIGKILL)
                until(lambda: not is_alive(workers[-1]))
            workers += [ask(port) for _ in range(5)]
            until(lambda: published(tmp_path / "fleet") == 20 + preload)
        finally:
            server.terminate()
            server.wait(120)
    assert len(set(workers)) >= 3
    assert gather(tmp_path / "fleet").counts() == (20, 0, preload, 0)


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_fleet_example_counts_the_killed_workers_published_rows_once():
    printed = run_python(ROOT / "examples" / "fleet.py")
    assert "killed" in printed
    rows = [int(n.replace(",", "")) for n in re.findall(r"([\d,]+) rows +precision", printed)]
    assert rows == [3000, 6000, 9000, 9000, 9000, 9000]


def test_a_child_is_refused_a_publisher_for_rows_that_it_inherited(run):
    script = """
        def work():
            try:
                Publisher(m, fleet)
            except InputError:
                m.reset()
            m.update(1, 0)
            Publisher(m, fleet).start()

        m.update(1, 1)
        in_child(work)
        in_child(work)
        Publisher(m, fleet).start()
    """
    assert run(script)[0].counts() == (1, 0, 2, 0)
