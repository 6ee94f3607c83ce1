"""Running a monitor until it is stopped."""

import time
from contextlib import closing, nullcontext

from streamprc._cli.flags import Flags
from streamprc._cli.stop import Stop
from streamprc._messages import say
from streamprc._pipeline.monitor import Monitor
from streamprc._render.screen import Screen
from streamprc._server.serving import LOCAL, listen, serving
from streamprc._server.webhook import Notifier, Webhook, notifying
from streamprc._spec import Spec

POLL_SECONDS, IDLE_POLL_SECONDS = 0.1, 0.3
_IDLE_AFTER_SECONDS = 2
DRAIN_SECONDS = 5.0
# Once it has caught up, its rounds take this share of the time, or else come this often.
_SHARE, _LONGEST_REST = 0.05, 0.7


def run(spec: Spec, flags: Flags, stop: Stop) -> None:
    webhook = Webhook(flags.webhook) if flags.webhook else None
    # First, so that a second monitor started by mistake leaves the first one's state alone.
    listener = None if flags.port is None else listen(flags.host or LOCAL, flags.port)
    with closing(Monitor(spec, flags.state)) as monitor:
        monitor.save()
        for path in monitor.missing:
            say(f"{path} does not exist yet. Waiting for it.")
        server = serving(monitor, listener, flags.allow_host or ()) if listener else nullcontext()
        with server, Screen(monitor) as screen:
            with (
                notifying(Notifier(monitor, monitor.outbox, webhook)) if webhook else nullcontext()
            ):
                _follow(monitor, screen, stop)
                monitor.save()
            monitor.save()  # The webhook may have taken a last message.
    screen.print_last()


def _follow(monitor: Monitor, screen: Screen, stop: Stop) -> None:
    last_busy = time.monotonic()
    while not stop.asked and not monitor.ended:
        busy, now = monitor.turn(may_rest=True), time.monotonic()
        screen.refresh()
        if busy:
            last_busy = now
        else:
            poll = POLL_SECONDS if now - last_busy < _IDLE_AFTER_SECONDS else IDLE_POLL_SECONDS
            time.sleep(min(max(poll, (now - monitor.round_began) / _SHARE), _LONGEST_REST))
    if monitor.reads_a_pipe:  # What has left a pipe cannot be read again.
        end, monitor.clock.is_patient = time.monotonic() + DRAIN_SECONDS, False
        while time.monotonic() < end and monitor.turn():
            pass
