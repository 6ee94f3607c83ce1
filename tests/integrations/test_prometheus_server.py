"""The shipped example and rules, under a real Prometheus."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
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


def serving(stack, *command):
    """Starts a server on a free port, and gives its address."""
    command += ("--web.listen-address=127.0.0.1:0",)
    server = stack.enter_context(running(*command, stderr=subprocess.PIPE))
    listening = (re.search(r"Listening on.* address=(\S+)", line) for line in server.stderr)
    return next(filter(None, listening))[1]


def shipped(name, folder, *changes):
    """A copy in which only the ports and the waiting differ."""
    text = (EXAMPLE / name).read_text()
    for old, new in changes:
        text = replaced(text, old, new)
    (folder / name).write_text(text)
    return f"--config.file={folder / name}"


def test_the_example_alerts_for_the_failing_segment_alone_and_fills_the_dashboard(tmp_path, chat):
    require(shutil.which("prometheus-alertmanager"), "Alertmanager")
    with ExitStack() as stack:
        command = sys.executable, EXAMPLE / "service.py", "--port", "0"
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        service = stack.enter_context(running(*command, **streams))
        target = re.search(r"127\.0\.0\.1:\d+", service.stderr.readline())[0]
        changes = ("http://127.0.0.1:5001/", chat.url), ("30s", "1s")
        config = shipped("alertmanager.yml", tmp_path, *changes)
        alone = "--cluster.listen-address=", f"--storage.path={tmp_path}/silences"
        manager = serving(stack, "prometheus-alertmanager", config, *alone)
        shipped("rules.yml", tmp_path, ("for: 5m", "for: 1s"))
        # A scrape may last one interval, and on a busy machine the twin needs several seconds.
        pace = ("scrape_interval: 15s", "scrape_interval: 6s"), ("15s", "1s")
        changes = ("127.0.0.1:9464", target), ("127.0.0.1:9093", manager), *pace
        config = shipped("prometheus.yml", tmp_path, *changes)
        address = serving(stack, "prometheus", config, f"--storage.tsdb.path={tmp_path}/data")
        panels = json.loads((EXAMPLE / "dashboard.json").read_text())["panels"]
        queries = [x["expr"].replace("$job", "fraud") for p in panels for x in p["targets"]]
        deadline = time.monotonic() + 240
        while time.monotonic() < deadline:
            sent = [alert["labels"] for message in chat.messages for alert in message["alerts"]]
            empty = [query for query in queries if not asked(address, query)]
            if not empty and any(x["alertname"] == "UnderFloor" for x in sent):
                break
            time.sleep(0.5)
    assert not empty
    # The first evaluation may come before the first scrape.
    found = {(x["alertname"], x.get("country")) for x in sent} - {("MonitorDown", None)}
    assert found == {("UnderFloor", "FR")}


def test_the_unit_and_the_pod_pass_flags_that_watch_takes(monkeypatch):
    specs = []
    monkeypatch.setattr("streamprc._cli.watching.run", lambda spec, *_: specs.append(spec))
    unit = (EXAMPLE / "streamprc.service").read_text().replace("\\\n", "")
    pod = re.findall(r"- (--\S+)", (EXAMPLE / "kubernetes.yml").read_text())
    for words in shlex.split(re.search("ExecStart=(.*)", unit)[1])[1:], ["watch", "log", *pod]:
        assert streamprc(words).status == 0
    assert [spec.wait for spec in specs] == ["30d", "30d"]
