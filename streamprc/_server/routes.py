"""What each path of a monitor answers."""

import ipaddress
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from streamprc._errors import InputError
from streamprc._render.document import to_json
from streamprc._render.metrics import to_metrics
from streamprc._server.sharing import AbandonedError, SharedWork
from streamprc._summary.live import LiveSummary, Version

REFRESH_SECONDS = 2
MOST_WAITING = 28  # requests for the counts; any more would hold up /healthz

_TEXT = "text/plain; charset=utf-8"
HasHungUp = Callable[[], bool]


class Reply(NamedTuple):
    status: HTTPStatus
    content_type: str
    body: bytes


class Routes:
    """A WSGI application. Unless `hosts` is None, it answers only to those and to local names."""

    def __init__(self, monitor: LiveSummary, hosts: Sequence[str] | None = ()) -> None:
        self._monitor, self._work = monitor, SharedWork()
        self._hosts = None if hosts is None else {"localhost", *map(_host_name, hosts)}
        self._room = threading.Semaphore(MOST_WAITING)
        self._drawing = threading.Lock()
        self._drawn: tuple[Version, bytes] | None = None
        self._routes: dict[str, Callable[[HasHungUp], Reply]] = {
            "/": self._page,
            "/metrics": self._metrics,
            "/report.json": self._report,
            "/healthz": self._health,
            "/readyz": self._readiness,
        }

    def __call__(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        status, content_type, body = self._reply(environ)
        headers = {
            "Content-Type": content_type,
            "Content-Length": str(len(body)),
            "Cache-Control": "no-store",
            "X-Content-Type-Options": "nosniff",
            "Allow": "GET, HEAD",
        }
        start(f"{status.value} {status.phrase}", list(headers.items()))
        return [] if environ["REQUEST_METHOD"] == "HEAD" else [body]

    def _reply(self, environ: WSGIEnvironment) -> Reply:
        path = environ["PATH_INFO"]
        if not self._is_own(environ.get("HTTP_HOST")):
            refusal = "The monitor does not answer to this name. To add one, pass --allow-host."
            return _text(HTTPStatus.FORBIDDEN, refusal)
        if path not in self._routes:
            return _text(HTTPStatus.NOT_FOUND, f"The routes are {', '.join(self._routes)}.")
        if environ["REQUEST_METHOD"] not in ("GET", "HEAD"):
            return _text(HTTPStatus.METHOD_NOT_ALLOWED, "The monitor can only be read.")
        try:
            return self._routes[path](environ.get("waitress.client_disconnected", lambda: False))
        except AbandonedError:
            return _text(HTTPStatus.SERVICE_UNAVAILABLE, "Too many requests wait for the counts.")
        except InputError as error:  # The series may have passed its limit.
            return _text(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))

    def _is_own(self, host: str | None) -> bool:
        """A web page could otherwise read the scores, by pointing its own name at this machine."""
        if self._hosts is None or host is None:
            return True
        with suppress(ValueError):
            name = _host_name(host)
            return name in self._hosts or ipaddress.ip_address(name).is_loopback
        return False

    def _wait_for(self, work: Callable[[], bytes], has_hung_up: HasHungUp) -> bytes:
        if not self._room.acquire(blocking=False):
            raise AbandonedError
        try:
            return self._work.result(work, has_hung_up)
        finally:
            self._room.release()

    def _metrics(self, has_hung_up: HasHungUp) -> Reply:
        content_type = "text/plain; version=0.0.4; charset=utf-8"
        return Reply(HTTPStatus.OK, content_type, self._wait_for(self._as_metrics, has_hung_up))

    def _as_metrics(self) -> bytes:
        return to_metrics(self._monitor.summary(), self._monitor.health)

    def _report(self, has_hung_up: HasHungUp) -> Reply:
        return Reply(HTTPStatus.OK, "application/json", self._wait_for(self._as_json, has_hung_up))

    def _as_json(self) -> bytes:
        return f"{to_json(self._monitor.summary())}\n".encode()

    def _health(self, _: HasHungUp) -> Reply:
        if problems := self._monitor.health.problems:
            return _text(HTTPStatus.SERVICE_UNAVAILABLE, "\n".join(problems))
        return _text(HTTPStatus.OK, "ok")

    def _readiness(self, _: HasHungUp) -> Reply:
        if self._monitor.health.is_ready:
            return _text(HTTPStatus.OK, "ok")
        return _text(HTTPStatus.SERVICE_UNAVAILABLE, "A backlog is being read.")

    def _page(self, has_hung_up: HasHungUp) -> Reply:
        """While one reader's page is being drawn, the others get the one before."""
        from streamprc._render.page.page import with_health  # slow to import

        version = self._monitor.version
        if self._drawn is None:
            self._drawn = version, self._wait_for(self._as_page, has_hung_up)
        elif self._drawn[0] != version and self._drawing.acquire(blocking=False):
            try:
                self._drawn = version, self._wait_for(self._as_page, has_hung_up)
            finally:
                self._drawing.release()
        page = with_health(self._drawn[1].decode(), self._monitor.health)
        return Reply(HTTPStatus.OK, "text/html; charset=utf-8", page.encode())

    def _as_page(self) -> bytes:
        from streamprc._render.page.page import render_page

        return render_page(self._monitor.summary(), REFRESH_SECONDS, self._monitor.health).encode()


def _host_name(host: str) -> str:
    """Without its port, its case or a last dot."""
    return (urlsplit(f"//{host}").hostname or "").removesuffix(".")


def _text(status: HTTPStatus, text: str) -> Reply:
    return Reply(status, _TEXT, f"{text}\n".encode(errors="backslashreplace"))
