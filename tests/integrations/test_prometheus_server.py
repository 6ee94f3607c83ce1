"""The shipped example and rules, under a real Prometheus."""

import json
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support import ROOT, require

EXAMPLE = ROOT / "examples" / "monitoring"


@pytest.fixture(autouse=True)
def _prometheus():
    require(shutil.which("prometheus") and shutil.which("promtool"), "Prometheus")


@contextmanager
def running(*command, **streams):
    with subprocess.Popen(command, text=True, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def replaced(text, old, new):
    assert old in text
    return text.replace(old, new)


def firing(address):
    """The alerts that fire; none while the server is starting."""
    with (
        suppress(OSError),
        build_opener(ProxyHandler({})).open(
            f"http://{address}/api/v1/alerts", timeout=10
        ) as response,
    ):
        return [
            a["labels"] for a in json.load(response)["data"]["alerts"] if a["state"] == "firing"
        ]
    return []


@pytest.mark.parametrize(
    "arguments", [("check", "config", "prometheus.yml"), ("test", "rules", "rules_test.yml")]
)
def test_promtool_accepts_the_rules_and_they_respect_a_minimum_support(arguments):
    done = subprocess.run(["promtool", *arguments], cwd=EXAMPLE, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_server_scrapes_the_example_and_fires_for_the_failing_segment_alone(tmp_path):
    command = sys.executable, EXAMPLE / "service.py", "--port", "0"
    with running(*command, stdout=subprocess.PIPE) as service:
        target = re.search(r"127\.0\.0\.1:\d+", service.stdout.readline())[0]
        # Only the port and the waiting differ from what is shipped.
        config = replaced((EXAMPLE / "prometheus.yml").read_text(), "127.0.0.1:9464", target)
        (tmp_path / "prometheus.yml").write_text(replaced(config, "15s", "1s"))
        rules = replaced((EXAMPLE / "rules.yml").read_text(), "for: 5m", "for: 1s")
        (tmp_path / "rules.yml").write_text(rules)
        command = (
            "prometheus",
            f"--config.file={tmp_path}/prometheus.yml",
            f"--storage.tsdb.path={tmp_path}/data",
            "--web.listen-address=127.0.0.1:0",
        )
        with running(*command, stderr=subprocess.PIPE) as server:
            listening = (re.search(r"Listening on.* address=(\S+)", line) for line in server.stderr)
            address, deadline = next(filter(None, listening))[1], time.monotonic() + 120
            while len(alerts := firing(address)) < 2 and time.monotonic() < deadline:
                time.sleep(0.25)
    assert {
        (a["alertname"], a["country"], a["version"], a["window"], a.get("ago")) for a in alerts
    } == {
        ("RecallLow", "FR", "v2", "10m", None),
        ("RecallLow", "FR", "v2", "5m", "1m"),
    }
