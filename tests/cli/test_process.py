"""What only a real process shows."""

import gzip
import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest

from streamprc import __version__
from tests.cli.running import pairs_log
from tests.logs.test_json_and_parquet import parquet

MAIN = "from streamprc._cli import main; main()"


def command(*arguments, before="", **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120} | options
    return subprocess.run([sys.executable, "-c", before + MAIN, *arguments], **options)


def imported(*arguments):
    hook = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); "
    done = command(*arguments, before=hook)
    assert done.returncode == 0
    return set(done.stderr.decode().split())


def test_help_imports_nothing_heavy():
    modules = imported("report", "--help")
    assert "click" in modules
    assert not modules & {"numpy", "pyarrow", "matplotlib"}


def test_report_imports_neither_pandas_nor_matplotlib(tmp_path):
    assert not imported("report", pairs_log(tmp_path, "1,1")) & {"pandas", "matplotlib"}


def test_version():
    assert command("--version").stdout.split() == [b"streamprc", __version__.encode()]


@pytest.mark.parametrize(("module", "extra"), [("click", "cli"), ("jinja2", "plot")])
def test_missing_extra_gives_one_line(tmp_path, module, extra):
    arguments = "report", pairs_log(tmp_path, "1,1"), "--html", tmp_path / "page.html"
    done = command(*arguments, before=f"import sys; sys.modules[{module!r}] = None; ")
    assert done.returncode == 2
    (line,) = done.stderr.decode().splitlines()
    assert f'pip install ".[{extra}]"' in line


@pytest.mark.parametrize(
    "data", [gzip.compress(b"y_true,y_pred\n1,1\n0,1\n"), parquet(y_true=[1, 0])], ids=["gz", "pq"]
)
def test_standard_input(data):
    done = command("report", "-", "--json", input=data)
    assert (json.loads(done.stdout)["accuracy"], done.stderr) == (0.5, b"")


@pytest.mark.parametrize(("floor", "status"), [("f1=0.5", 0), ("f1=0.9", 1)])
def test_reader_that_leaves_early_does_not_change_the_status(tmp_path, floor, status):
    reading, writing = os.pipe()
    os.close(reading)
    done = command("report", pairs_log(tmp_path, "1,1 0,1"), "--fail-under", floor, stdout=writing)
    os.close(writing)
    assert (done.returncode, len(done.stderr.splitlines())) == (status, status)


def test_terminal_that_knows_only_ascii(tmp_path):
    log = pairs_log(tmp_path, "é,é " * 9)
    done = command("report", log, "--every", "1", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0
    assert b"\\xe9" in done.stdout
    assert b"\\u" not in done.stdout


def test_progress_shows_on_a_terminal_and_stays_out_of_the_json(tmp_path):
    screen, terminal = pytest.importorskip("pty").openpty()
    log, environment = pairs_log(tmp_path, "1,1 0,1"), os.environ | {"TERM": "xterm"}
    done = command("report", log, "--json", stderr=terminal, env=environment)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while data := os.read(screen, 4096):
            shown += data
    os.close(screen)
    assert b"2 rows" in shown
    assert json.loads(done.stdout)["n"] == 2
