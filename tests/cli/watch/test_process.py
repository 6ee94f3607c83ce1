import os
import pty
import select
import signal
import subprocess
import threading
from contextlib import contextmanager

import pytest

import streamprc
from tests.cli.watch.driving import COMMAND, append, counts_in, jsonl, pairs, recount, sample_rows
from tests.storage.waiting import until


@contextmanager
def service(log, labels=None):
    """Writes rows in torn pieces and rotates its logs, until the block ends. Gives the rows."""
    rows, done = [], threading.Event()

    def write():
        while not done.wait(0.01):
            batch = sample_rows(20, len(rows))
            for path in filter(None, [log, labels]):
                text = jsonl(batch)
                append(path, text[:777])
                append(path, text[777:])
                if len(rows) % 1000 == 980:
                    path.rename(f"{path}.{2_000_000 + len(rows)}")
            rows.extend(batch)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield rows
    finally:
        done.set()
        writer.join()


def written(path):
    return [file.stat().st_mtime_ns for file in path.parent.glob(f"{path.name}*")]


@pytest.mark.parametrize("joined", [False, True])
def test_each_row_counts_once_through_kills_and_rotation(started, log, labels, state, joined):
    arguments = [
        log,
        "--state",
        state,
        "--port",
        0,
        *["--labels", labels, "--id", "id", "--wait", "1d"] * joined,
    ]
    watch = started(*arguments)
    watch.reaches(0)
    with service(log, labels if joined else None) as rows:
        for at_a_save in False, True, False:
            watch.reaches(len(rows) + 100)
            if at_a_save:
                before = written(state)
                watch.until(lambda: written(state) != before)  # noqa: B023
            watch.end(signal.SIGKILL)
            until(lambda target=len(rows) + 300: len(rows) > target)  # noqa: B008
            watch = started(*arguments)
    append(log, jsonl(last := [{"id": "last", "y_true": 2, "y_pred": 2}]))
    append(labels, jsonl(last))
    watch.until(lambda: 2 in counts_in(watch.report()))
    assert counts_in(watch.reaches(len(rows) + 1)) == recount(rows + last)
    for file in ["log", "labels"][: 1 + joined]:
        assert watch.metric("log_rows_total", file=file) == len(rows) + 1
        assert watch.metric("log_bad_lines_total", file=file) == 0
        assert watch.metric("log_gaps_total", file=file) == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_and_exits_cleanly(started, log, state, number):
    watch = started(log, "--state", state, "--port", 0)
    append(log, pairs((1, 1), (1, 0)))
    watch.reaches(2)
    assert watch.end(number) == 0
    assert streamprc.load(state).recall() == 0.5
    assert "2 rows" in watch.stdout
    assert len(watch.stderr.splitlines()) == 1


def test_a_truncated_log_is_followed_from_its_new_start(started, log):
    append(log, "y_true,y_pred\n1,1\n1,1\n")
    watch = started(log, "--port", 0)
    watch.reaches(2)
    os.truncate(log, 0)
    append(log, "1,0\n")
    assert counts_in(watch.reaches(3))[1] == (2, 0, 1)
    assert "truncated" in watch.stderr


def test_standard_input_is_counted_as_it_comes_until_it_ends(started, state):
    watch = started("-", "--state", state, "--port", 0, stdin=subprocess.PIPE, bufsize=0)
    watch.child.stdin.write(b"y_true,y_pred\n1,1\n1,")
    assert watch.reaches(1)["n"] == 1
    watch.child.stdin.write(b"0")
    watch.child.stdin.close()
    assert watch.end() == 0
    again = started("-", "--state", state, "--port", 0, stdin=subprocess.PIPE, bufsize=0)
    again.child.stdin.write(pairs((1, 1)).encode())
    again.reaches(3)
    assert again.end(signal.SIGTERM) == 0
    assert streamprc.load(state) == streamprc.Confusion.from_counts(tp=2, fn=1)


def test_a_terminal_shows_a_live_table_and_gets_its_cursor_back(started, log):
    screen, terminal = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if "COLOR" not in k and "TTY" not in k}
    environment |= {"TERM": "xterm", "LINES": "50", "COLUMNS": "100"}
    watch, shown = started(log, stdout=terminal, env=environment), bytearray()

    def shows(text):
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 1 << 16))
        return text in shown

    try:
        watch.until(lambda: shows(b"0 rows"))
        append(log, pairs(("[red]cat", "\x1b[2J")))
        watch.until(lambda: shows(b"1 row.") and shows(b"[red]cat"))
        watch.child.send_signal(signal.SIGINT)
        until(lambda: shows(b"\x1b[?25h") and watch.child.poll() is not None)
        assert watch.end() == 0
        assert b"\x1b[2J" not in shown
    finally:
        os.close(screen)
        os.close(terminal)


def test_a_mistake_ends_in_one_line_and_status_2(started, log, tmp_path):
    watch = started(log, "--state", tmp_path / "missing" / "state")
    assert watch.end() == 2
    (message,) = watch.stderr.splitlines()
    assert "No such file or directory" in message


def test_help_imports_nothing_heavy():
    command = [COMMAND[0], "-X", "importtime", *COMMAND[1:], "watch", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--state" in done.stdout
    assert not [name for name in ("pyarrow", "matplotlib", "waitress") if name in done.stderr]
