"""Telling a webhook of incidents, in a thread of its own. Its URL is a secret, and never shown."""

import base64
import http.client
import json
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit

from streamprc._errors import Error, InputError
from streamprc._messages import say
from streamprc._pace import Pace
from streamprc._render.chat import for_chat
from streamprc._summary.live import LiveSummary, Version
from streamprc._summary.outbox import Message, Outbox

TIMEOUT_SECONDS = 10
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 1.0, 60.0
_REVIEW_SECONDS, _POLL_SECONDS = 1.0, 0.2
_IDLE_SHARE = 0.005  # of the time, for reviews while only the clock moves


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:
        """A redirect could lead anywhere, so it counts as a failure."""


class Webhook:
    def __init__(self, url: str) -> None:
        self._headers = {"Content-Type": "application/json", "User-Agent": "streamprc"}
        try:
            parts = urlsplit(url.strip())
            is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_sound = False
        if not is_sound:
            raise InputError("The webhook is not a URL that starts with http:// or https://.")
        login, _, host = parts.netloc.rpartition("@")
        if login:
            token = base64.b64encode(unquote(login).encode()).decode()
            self._headers["Authorization"] = f"Basic {token}"
        self._url = parts._replace(netloc=host).geturl()
        self._opener = urllib.request.build_opener(_NoRedirects)

    def post(self, message: Message) -> str | None:
        """Gives the reason if it failed. An error's own text might quote the URL."""
        body = message | {"text": for_chat(message["text"])}
        headers = self._headers | {"Idempotency-Key": body.pop("key")}
        request = urllib.request.Request(self._url, json.dumps(body).encode(), headers)
        try:
            self._opener.open(request, timeout=TIMEOUT_SECONDS).close()
        except HTTPError as error:
            error.close()
            return f"it answered with status {error.code}"
        except (OSError, ValueError, http.client.HTTPException) as error:
            return f"it could not be reached ({type(getattr(error, 'reason', error)).__name__})"
        return None


class Notifier:
    def __init__(self, monitor: LiveSummary, outbox: Outbox, webhook: Webhook) -> None:
        self._monitor, self._outbox, self._webhook = monitor, outbox, webhook
        self._reviewing, self._reviewed = Pace(_REVIEW_SECONDS), Version(-1, 0)
        self._idling = Pace(_REVIEW_SECONDS, _IDLE_SHARE)
        self._retry_at, self._delay = 0.0, FIRST_RETRY_SECONDS

    def review(self) -> None:
        """Not during a backlog, whose incidents may turn out to be long over."""
        is_ready, version = self._monitor.health.is_ready, self._monitor.version._replace(notes=0)
        if is_ready and (version != self._reviewed or self._outbox.awaits_time):
            self._reviewed = version
            # The page and the JSON tell of an error.
            with self._reviewing.turn(), self._idling.turn(), suppress(Error):
                self._outbox.review(self._monitor.summary())

    def deliver(self) -> None:
        """In order, up to the first that fails."""
        while time.monotonic() >= self._retry_at and (message := self._outbox.first()):
            if reason := self._webhook.post(message):
                problem = f"The webhook has not taken a message: {reason}. It will be tried again."
                if problem != self._outbox.problem:
                    say(problem)
                self._outbox.problem, self._retry_at = problem, time.monotonic() + self._delay
                self._delay = min(2 * self._delay, LONGEST_RETRY_SECONDS)
            else:
                self._outbox.delivered(message)
                self._outbox.problem, self._delay = None, FIRST_RETRY_SECONDS

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(_POLL_SECONDS):
            has_news = self._monitor.version.reads != self._reviewed.reads
            if (self._reviewing if has_news or self._outbox.awaits_time else self._idling).due:
                self.review()
            if not self._outbox.awaits_save:
                self.deliver()
        self.review()  # The last rows of a pipe may show one.
        self.deliver()


@contextmanager
def notifying(notifier: Notifier) -> Iterator[None]:
    """It waits for a message that is on its way, so that the last save knows whether it came."""
    stop = threading.Event()
    thread = threading.Thread(target=notifier.run, args=[stop], name="webhook", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(TIMEOUT_SECONDS)
