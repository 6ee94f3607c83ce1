"""Running a monitor until it is stopped."""

import time
from contextlib import closing, nullcontext

from streamprc._cli.watch import server
from streamprc._cli.watch.joined import JoinedMonitor
from streamprc._cli.watch.monitor import Monitor
from streamprc._cli.watch.plan import Plan
from streamprc._cli.watch.screen import Screen
from streamprc._cli.watch.state import read_note
from streamprc._cli.watch.stop import Stop

POLL_SECONDS = 0.1
DRAIN_SECONDS = 5.0


def open_monitor(plan: Plan) -> Monitor:
    return (JoinedMonitor if plan.options.labels else Monitor)(plan, read_note(plan))


def run(plan: Plan, stop: Stop) -> None:
    """It saves only between blocks, and never after an error, when a block may be half counted."""
    # First, so that a second monitor started by mistake leaves the first one's state alone.
    listener = None if plan.port is None else server.listen(plan.host or server.LOCAL, plan.port)
    with closing(open_monitor(plan)) as monitor:
        monitor.save()
        serving = server.serving(monitor, listener) if listener else nullcontext()
        with serving, Screen(monitor) as screen:
            while not stop.asked and not monitor.ended:
                busy = monitor.step()
                screen.refresh()
                if not busy:
                    time.sleep(POLL_SECONDS)
            if monitor.reads_a_pipe:  # What has left a pipe cannot be read again.
                end = time.monotonic() + DRAIN_SECONDS
                while time.monotonic() < end and monitor.step():
                    pass
            monitor.save()
    screen.print_last()
