import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.error import HTTPError
from urllib.parse import urlsplit

import pytest

from streamprc._server.routes import Routes
from tests.browser import chromium, tab
from tests.cli.watch.driving import PATIENCE, append, jsonl, metric, pairs


def asked(routes, path, method="GET"):
    heads = []
    body = routes({"REQUEST_METHOD": method, "PATH_INFO": path}, lambda *head: heads.extend(head))
    return int(heads[0][:3]), b"".join(body).decode()


def test_only_the_four_routes_answer_and_only_to_reading(stepped, log):
    routes = Routes(stepped(log).monitor)
    for path in "/", "/metrics", "/report.json", "/healthz":
        assert asked(routes, path)[0] == 200
        assert asked(routes, path, "HEAD") == (200, "")
        assert asked(routes, path, "POST")[0] == 405
    assert asked(routes, "/app.log")[0] == 404


def test_health_fails_while_the_log_cannot_be_read(stepped, log):
    log.unlink()
    watch = stepped(log)
    routes = Routes(watch.monitor)
    log.mkdir()
    watch.catch_up()
    assert asked(routes, "/healthz") == (503, f"{log} cannot be read: Is a directory.\n")
    log.rmdir()
    append(log, pairs((1, 1)))
    assert watch.report()["n"] == 1
    assert asked(routes, "/healthz") == (200, "ok\n")


def test_an_average_that_the_labels_do_not_allow_gets_a_note(stepped, log):
    append(log, pairs(("cat", "dog")))
    watch = stepped(log, average="binary")
    assert watch.metric("rows") == 1
    status, body = asked(Routes(watch.monitor), "/")
    assert status == 200
    assert "Pass --pos-label" in body


def test_it_listens_on_this_machine_only_and_a_second_is_refused(started, log):
    watch = started(log, "--port", 0)
    address = urlsplit(watch.url)
    assert address.hostname == "127.0.0.1"
    with pytest.raises(HTTPError, match="404") as refusal:
        watch.get("nothing")
    refusal.value.close()
    second = started(log, "--port", address.port)
    assert second.end() == 2
    assert "Address already in use. Pass another --port" in second.stderr


def test_concurrent_scrapes_each_see_one_moment(started, log):
    watch, total = started(log, "--port", 0), 3000

    def scrape(_):
        seen = [0]
        while seen[-1] < total:
            text = watch.get("metrics")
            rows, hits, misses = (
                metric(text, name) for name in ("rows", "true_positives", "false_negatives")
            )
            assert rows == hits + misses
            assert hits - misses in (0, 1)
            seen.append(rows)
            append(log, pairs((1, 1), (1, 0)) * 25)
        return seen

    with ThreadPoolExecutor(6) as pool:
        for seen in pool.map(scrape, range(6)):
            assert seen == sorted(seen)


def test_slow_clients_delay_neither_counting_nor_others_nor_the_exit(started, log):
    append(log, jsonl({"y_true": 1, "y_pred": 1, "k": f"k{n:02}" * 3000} for n in range(100)))
    watch = started(log, "--by", "k", "--port", 0)
    watch.reaches(100)
    assert len(watch.get("metrics")) > 4 << 20  # More than the sockets' buffers hold.
    address = urlsplit(watch.url)
    with ExitStack() as stack:
        for request in [b"GET /metr", b"GET /metrics HTTP/1.1\r\nHost: here\r\n\r\n"] * 12:
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.connect((address.hostname, address.port))
            client.sendall(request)
        append(log, pairs((1, 0)))
        assert watch.reaches(101)["n"] == 101
        assert watch.get("healthz") == "ok\n"
        assert watch.end(signal.SIGTERM) == 0


def test_the_page_refreshes_itself_and_says_when_the_monitor_is_gone(started, log):
    append(log, pairs(("cat", "cat")))
    watch = started(log, "--pos-label", "cat", "--port", 0)
    watch.reaches(1)
    with chromium() as browser, tab(browser) as page:
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(watch.url)
        assert page.inner_text("#recall b") == "1.000"
        page.evaluate("getSelection().selectAllChildren(document.querySelector('#precision dt'))")
        append(log, pairs(("cat", "<img src=x onerror=alert(1)>")) + "bad\n")
        page.wait_for_selector("#health :text('1 bad line')")
        page.wait_for_selector("#recall :text('0.500')")
        assert page.evaluate("String(getSelection())") == "precision"
        assert "needs a look" in page.inner_text("#health")
        assert "<img src=x" in page.text_content("#classes")
        watch.end(signal.SIGTERM)
        page.wait_for_selector("#stale")


def test_it_is_ready_only_once_its_backlog_is_read(stepped, log, monkeypatch):
    monkeypatch.setattr("streamprc._pipeline.monitor.BLOCK_BYTES", 100)
    monkeypatch.setattr("streamprc._pipeline.monitor.BACKLOG_ROWS", 5)
    watch = stepped(log)
    routes = Routes(watch.monitor)
    for _ in range(2):
        append(log, pairs(*[(1, 1)] * 50))
        watch.monitor.turn(), watch.monitor.turn()
        assert [asked(routes, route)[0] for route in ("/readyz", "/healthz")] == [503, 200]
        assert "A backlog is being read" in asked(routes, "/")[1]
        assert watch.metric("ready") == 1
        assert "is well" in asked(routes, "/")[1]


def test_the_page_tells_of_old_rows_dead_labels_and_a_stalled_monitor(
    stepped, log, labels, monkeypatch
):
    append(log, '{"id": 1, "y_pred": 1, "t": "2020-01-01"}\n')
    watch = stepped(log, labels=str(labels), id="id", time="t", wait="4h")
    assert watch.metric("log_age_seconds") > 1e8 > 60 > watch.metric("label_age_seconds")
    page = asked(routes := Routes(watch.monitor), "/")[1]
    assert "Last row: 2020-01-01 UTC" in page
    assert "Last label: none yet" in page
    later = time.time() + 7200
    monkeypatch.setattr(time, "time", lambda: later)
    append(log, '{"id": 2, "y_pred": 1, "t": "2020-01-01"}\n')
    assert watch.metric("label_age_seconds") > 7000
    assert "without a label. Is their feed dead?" in asked(routes, "/")[1]
    monkeypatch.setattr("streamprc._pipeline.monitor.STALLED_SECONDS", 0)
    assert asked(routes, "/healthz")[0] == 503
    assert "The monitor is failing" in asked(routes, "/")[1]
