import json
import signal
import time

import pytest

from streamprc._render.chat import for_chat
from streamprc._server.webhook import Notifier, Webhook
from streamprc._storage.files import load_with
from tests.chat import SECRET
from tests.cli.running import streamprc
from tests.cli.traffic import HOUR, missing, traffic
from tests.cli.watch.driving import append

START = (int(time.time()) // HOUR - 75) * HOUR


@pytest.fixture(autouse=True)
def _no_pause(monkeypatch):
    monkeypatch.setattr("streamprc._server.webhook.FIRST_RETRY_SECONDS", 0)


@pytest.fixture
def serve(log):
    """Writes some hours of a log in which recall is low from hour 50 until hour 60."""
    frame = missing(traffic(start=START), "50 <= hour < 60 and app == '4.2'", 0.9)

    def write(first, stop):
        rows = frame[(frame.hour >= first) & (frame.hour < stop)]
        append(log, rows.to_csv(index=False, header=not first))

    return write


@pytest.fixture
def watch(stepped, log, state, chat):
    """Starts a monitor, lets it tell the chat what there is to tell, and stops it."""

    def run(**options):
        one = stepped(log, state, time="t", by=["app"], webhook=chat.url, **options)
        notifier = Notifier(one.catch_up(), one.monitor.outbox, Webhook(chat.url))
        notifier.review()
        notifier.deliver()
        one.stop()

    return run


def test_an_incident_is_told_once_when_it_opens_and_once_when_it_closes(serve, watch, chat):
    for hours, said in ((0, 50), 0), ((50, 54), 1), ((54, 58), 1), ((58, 72), 2), ((72, 72), 2):
        serve(*hours)
        watch()
        assert chat.said == [("opened", "score"), ("closed", "score")][:said]
    opened, closed = chat.messages
    assert "in app=4.2" in opened["text"]
    assert (closed["incident"]["id"], "It was back" in closed["text"]) == (
        opened["incident"]["id"],
        True,
    )


def test_a_further_fall_in_an_open_incident_is_told_too(log, watch, chat):
    frame = missing(missing(traffic(start=START), "hour >= 40", 0.25), "hour >= 62", 0.8, seed=2)
    for first, stop in (0, 60), (60, 68), (68, 72):
        rows = frame[(frame.hour >= first) & (frame.hour < stop)]
        append(log, rows.to_csv(index=False, header=not first))
        watch()
        assert chat.said == [("opened", "score")] * (1 + (stop > 62))


def test_an_incident_that_is_long_over_is_not_sent(serve, watch, chat):
    serve(0, 40)
    watch()
    serve(40, 72)
    watch()
    assert chat.messages == []


def test_a_failed_message_is_retried_and_no_redirect_is_followed(serve, watch, chat, capsys):
    chat.statuses = [500, 302, 307]
    serve(0, 55)
    watch()
    assert (chat.said, set(chat.paths)) == ([("opened", "score")], {f"/{SECRET}"})
    said = capsys.readouterr().err
    assert "status 500" in said
    assert SECRET not in said


def test_an_unsent_message_survives_a_restart(serve, watch, chat, monkeypatch):
    serve(0, 55)
    with monkeypatch.context() as slow:
        slow.setattr("streamprc._server.webhook.FIRST_RETRY_SECONDS", 99)
        chat.statuses = [503]
        watch()
    assert chat.messages == []
    watch()
    assert chat.said == [("opened", "score")]


def test_a_kill_just_after_a_message_does_not_repeat_it(stepped, serve, watch, log, state, chat):
    serve(0, 55)
    monitor = stepped(log, state, time="t", by=["app"], webhook=chat.url).catch_up()
    notifier = Notifier(monitor, monitor.outbox, Webhook(chat.url))
    notifier.review()
    assert monitor.outbox.awaits_save
    monitor.turn()
    assert not monitor.outbox.awaits_save
    notifier.deliver()
    monitor.close()
    watch()
    assert chat.said == [("opened", "score")]
    assert chat.messages[0].keys() == {"text", "status", "incident"}


def test_an_idle_monitor_works_nothing_out_again(stepped, serve, log, state, chat, monkeypatch):
    serve(0, 40)
    monitor = stepped(log, state, time="t", webhook=chat.url).catch_up()
    notifier = Notifier(monitor, monitor.outbox, Webhook(chat.url))
    notifier.review()
    monkeypatch.setattr(monitor, "summary", None)
    monkeypatch.setattr(monitor._file, "save", None)
    for seconds in range(3):
        monitor.version = monitor.version._replace(notes=seconds + 1)
        assert not monitor.turn()
        monitor.save(in_full=False)
        notifier.review()


def test_a_floor_closes_only_once_the_score_is_back_over_it(serve, watch, chat):
    for hours, said in (
        ((0, 58), ["opened"]),
        ((58, 62), ["opened"]),
        ((62, 72), ["opened", "closed"]),
    ):
        serve(*hours)
        watch(floor=["recall=0.5"], window="4h")
        assert [status for status, kind in chat.said if kind == "floor"] == said


@pytest.mark.parametrize(
    "name", ["<!channel>", "@everyone", "https://a.example", "www.example.com", "[a](b)", "<@U1>"]
)
def test_a_name_becomes_no_mention_and_no_link(name):
    text = for_chat(f"Recall fell from 0.90 to 0.55 at 14:00, in app={name}. See labels.csv.")
    assert not any(mark in text for mark in ("<", "@", "://", "example.com", "a.example", "]("))
    assert text.startswith("Recall fell from 0.90 to 0.55 at 14:00, in app=")
    assert text.endswith(". See labels.csv.")


def test_a_real_monitor_tells_the_chat_and_keeps_its_url_secret(started, serve, log, state, chat):
    serve(0, 55)
    watch = started(log, "--time", "t", "--state", state, "--port", 0, "--webhook", chat.url)
    watch.until(lambda: chat.messages)
    shown = [watch.get(route) for route in ("", "metrics", "report.json")]
    assert watch.end(signal.SIGTERM) == 0
    stored = json.dumps(load_with(state)[1])
    assert SECRET not in "".join([*shown, watch.stdout, watch.stderr, stored])


@pytest.mark.parametrize("given", [f"file:///{SECRET}", f"http://a/{SECRET} --webhook http://b"])
def test_a_refusal_does_not_show_the_url(log, given):
    assert SECRET not in streamprc("watch", log, "--webhook", given).refusal
