"""What many tests need."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import streamprc

ROOT = Path(__file__).parent.parent


class Clock:
    def __init__(self, now=0.0):
        self.now = now

    def __call__(self):
        return self.now


def fed(accumulator, *rows):
    """Rows are (y_true, y_pred), (y_true, y_pred, w) or (y_true, y_pred, w, t)."""
    for row in rows:
        accumulator.update(*row[:3], t=row[3] if len(row) > 3 else None)
    return accumulator


def batched(accumulator, *columns, **keywords):
    accumulator.update_many(*columns, **keywords)
    return accumulator


def close(expected):
    return pytest.approx(expected, rel=1e-12, abs=1e-14, nan_ok=True)


def run_python(*arguments, **environment):
    """What a new interpreter prints."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
        cwd=ROOT,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def require(available, what):
    """Skip without a heavy tool, except in CI, where its absence is a failure."""
    if os.environ.get("SANITIZED"):
        pytest.skip(f"{what} would inherit the preloaded sanitizer")
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


native_only = pytest.mark.skipif(streamprc.BACKEND != "native", reason="needs the native kernel")
