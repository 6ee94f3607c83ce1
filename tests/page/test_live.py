"""The page of a monitor, which this process steps and serves."""

import threading
import time
from wsgiref.simple_server import WSGIRequestHandler, make_server

import pytest
from rich.console import Console

from streamprc._render.terminal import render
from streamprc._server.routes import Routes
from tests.cli.traffic import HOUR, missing, traffic
from tests.cli.watch.driving import Stepped, append
from tests.page.reading import column, require_fit, top, unfold, words


class Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        pass


class Served:
    def __init__(self, log, **options):
        log.touch()
        self.log, self.watch, self.is_up = log, Stepped(log, **options), True
        self._routes = Routes(self.watch.catch_up())
        self.server = make_server("127.0.0.1", 0, self._answer, handler_class=Quiet)
        self.url = f"http://127.0.0.1:{self.server.server_port}/"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def _answer(self, environ, start):
        if self.is_up:
            return self._routes(environ, start)
        start("502 Bad Gateway", [])
        return []

    def add(self, rows):
        append(
            self.log, rows if isinstance(rows, str) else rows.to_json(orient="records", lines=True)
        )
        self.watch.catch_up()


@pytest.fixture
def serve(page, tmp_path, monkeypatch):
    monkeypatch.setattr("streamprc._server.routes.REFRESH_SECONDS", 0.1)
    started = []

    def serve(rows, **options):
        started.append(served := Served(tmp_path / "app.log", time="t", every="1h", **options))
        served.add(rows)
        page.set_viewport_size({"width": 1200, "height": 400})
        page.goto(served.url)
        return served

    yield serve
    page.goto("about:blank")
    for served in started:
        served.server.shutdown()
        served.server.server_close()
        served.watch.stop()


@pytest.fixture
def frame():
    """Its last row is now."""
    return traffic(48, 100, start=int(time.time()) - 48 * HOUR)


def test_a_fall_comes_into_view_and_the_readers_position_is_kept(page, serve, frame):
    frame = missing(frame, "hour >= 42", 0.8)
    served = serve(frame[frame.hour < 42], by=["app"])
    unfold(page).locator("#segments").evaluate("x => x.scrollIntoView()")
    before = top(page, "#segments")
    assert page.locator("#alarm").count() == 0
    served.add(frame[frame.hour >= 42])
    page.wait_for_selector("#alarm")
    assert words(page, "#alarm") == "1 open incident, still going on. Recall fell."
    assert page.title() == "⚠ 1 open incident · app.log"
    assert top(page, "#alarm") == 0
    assert top(page, "#segments") == pytest.approx(before, abs=2)
    page.reload()
    assert page.locator("#segments[open]").count() == 1
    assert top(page, "#segments") == pytest.approx(before, abs=2)


def test_a_section_stays_open_when_the_scores_turn_provisional(page, serve, frame):
    served = serve(frame[:-500])
    page.click("#series > summary")
    page.click("#more-steps summary")
    page.locator("#more-steps tbody tr").nth(20).scroll_into_view_if_needed()
    before = top(page, "#more-steps")
    served.add(frame[-500:].assign(y_true=None))
    page.wait_for_selector("#provisional")
    assert page.locator("#series[open] #more-steps[open]").count() == 1
    assert top(page, "#more-steps") == pytest.approx(before, abs=2)


def test_nothing_stale_looks_current(page, serve, frame):
    served = serve(frame[:-100])
    page.evaluate("getSelection().selectAllChildren(document.querySelector('#scope'))")
    served.add(frame[-100:])
    page.wait_for_selector("#scope:has-text('4,800 rows')")
    served.is_up = False
    page.wait_for_selector("#stale")
    assert "down since 20" in words(page, "#stale")
    assert words(page, "#health").startswith("The monitor has been down since")
    assert not any(x in words(page, "#health") for x in ("well", "ago"))
    assert "down" in page.title()
    served.is_up = True
    page.wait_for_selector("#stale", state="hidden")
    assert "is well" in words(page, "#health")
    assert page.title() == "app.log"


def test_bad_lines_are_shown_as_text_and_the_bar_says_so(page, serve, frame):
    served = serve(frame)
    served.add('oops\n{"t": "<img src=x onerror=alert(1)>", "y_true": 1, "y_pred": 1}\n[1\n')
    page.wait_for_selector("#unwell:has-text('needs a look. 3 bad lines')")
    lines = column(page, "#bad-lines li")
    assert all("app.log" in x and f"{n}" in x.replace(",", "") for n, x in enumerate(lines, 4801))
    assert "<img src=x" in lines[1]
    assert page.title() == "⚠ The monitor needs a look · app.log"
    require_fit(page)
    monitor, console = served.watch.monitor, Console(width=1000, record=True)
    console.print(render(monitor.summary(), monitor.health))
    assert all(line in console.export_text(clear=False) for line in lines)


@pytest.mark.parametrize(("floor", "where"), [(0.97, ""), (0.7, " in os=ios")])
def test_a_floor_is_drawn(page, serve, frame, floor, where):
    serve(missing(frame, "os == 'ios'", 0.35), floor=[f"recall={floor}"], by=["os"])
    assert words(page, "#alarm").endswith(f"Recall is under its floor{where}.")
    assert page.locator(".course .floor").count() == 1
