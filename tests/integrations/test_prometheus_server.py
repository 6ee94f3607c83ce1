"""The shipped example and rules, under a real Prometheus."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.cli.running import streamprc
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
            process.terminate()


def replaced(text, old, new):
    assert old in text
    return text.replace(old, new)


def asked(address, query):
    """The series that a query gives; none while the server is starting."""
    url = f"http://{address}/api/v1/query?{urlencode({'query': query})}"
    with suppress(OSError), build_opener(ProxyHandler({})).open(url, timeout=10) as response:
        return [series["metric"] for series in json.load(response)["data"]["result"]]
    return []


@pytest.mark.parametrize(
    "arguments", [("check", "config", "prometheus.yml"), ("test", "rules", "rules_test.yml")]
)
def test_promtool_accepts_the_rules_and_they_fire_as_they_should(arguments):
    done = subprocess.run(["promtool", *arguments], cwd=EXAMPLE, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_example_fires_for_the_failing_segment_alone_and_fills_the_dashboard(tmp_path):
    command = sys.executable, EXAMPLE / "service.py", "--port", "0"
    with running(*command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as service:
        target = re.search(r"127\.0\.0\.1:\d+", service.stderr.readline())[0]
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
            panels = json.loads((EXAMPLE / "dashboard.json").read_text())["panels"]
            queries = [x["expr"].replace("$job", "fraud") for p in panels for x in p["targets"]]
            while time.monotonic() < deadline:
                alerts = asked(address, 'ALERTS{alertstate="firing"}')
                empty = [query for query in queries if not asked(address, query)]
                if not empty and {"RecallLow", "EstimatedRecallLow"} <= {
                    x["alertname"] for x in alerts
                }:
                    break
                time.sleep(0.5)
    assert not empty
    # The first evaluation may come before the first scrape.
    found = {(x["alertname"], x.get("country")) for x in alerts} - {("MonitorDown", None)}
    assert found == {("RecallLow", "FR"), ("EstimatedRecallLow", "FR")}


def test_the_unit_and_the_sidecar_pass_flags_that_watch_takes(monkeypatch):
    specs = []
    monkeypatch.setattr("streamprc._cli.watching.run", lambda spec, *_: specs.append(spec))
    unit = (EXAMPLE / "streamprc.service").read_text().replace("\\\n", "")
    sidecar = re.findall(r"- (--\S+)", (EXAMPLE / "sidecar.yml").read_text())
    for words in shlex.split(re.search("ExecStart=(.*)", unit)[1])[1:], ["watch", "log", *sidecar]:
        assert streamprc(words).status == 0
    assert [spec.wait for spec in specs] == ["30d", "30d"]
