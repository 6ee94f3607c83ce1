"""The server. Waitress buffers both ways, so a slow client holds no thread."""

import ipaddress
import logging
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from waitress.server import create_server

from streamprc._errors import InputError
from streamprc._messages import say
from streamprc._server.routes import MOST_WAITING, Routes
from streamprc._summary.live import LiveSummary

LOCAL = "127.0.0.1"
MOST_CONNECTIONS = 500
IDLE_SECONDS = 60
_SPARE_THREADS = 4  # for the routes that never wait


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"Cannot listen on {host}, port {port}: {str(reason).partition(' (')[0]}. "
            "Pass another --port or --host."
        ) from None


@contextmanager
def serving(monitor: LiveSummary, listener: socket.socket, hosts: Sequence[str]) -> Iterator[None]:
    """`hosts` are further names by which it may be addressed."""
    host, port = listener.getsockname()[:2]
    # Beyond this machine, it is reached by names that only its operator knows.
    checks_host = hosts or ipaddress.ip_address(host).is_loopback
    logging.getLogger("waitress").setLevel(logging.ERROR)  # It warns of every request that queues.
    server = create_server(
        Routes(monitor, hosts if checks_host else None),
        sockets=[listener],
        threads=MOST_WAITING + _SPARE_THREADS,
        channel_request_lookahead=1,  # It then notices a client that has hung up.
        connection_limit=MOST_CONNECTIONS,
        channel_timeout=IDLE_SECONDS,
        max_request_body_size=1 << 16,
        outbuf_high_watermark=1 << 28,  # Past this, a thread would wait for its client.
        asyncore_use_poll=True,
        ident="streamprc",
    )
    threading.Thread(target=server.run, daemon=True).start()
    say(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port}/")
    try:
        yield
    finally:  # A thread that is still drawing when Python exits can abort the process.
        server.task_dispatcher.shutdown()
