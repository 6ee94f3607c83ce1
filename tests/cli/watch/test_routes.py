"""Whom the server answers, and what a request that is given up costs."""

import threading

import pytest

from streamprc._server.routes import Routes
from streamprc._server.sharing import AbandonedError, SharedWork


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("127.0.0.1:9464", 200),
        ("LOCALHOST.", 200),
        ("[::1]:9464", 200),
        ("Scores.Example:443", 200),
        ("other.example", 403),
        ("127.0.0.1.other.example", 403),
        ("[", 403),
    ],
)
def test_only_its_own_names_are_answered(stepped, log, host, status):
    heads, routes = [], Routes(stepped(log).monitor, ["scores.example"])
    request = {"REQUEST_METHOD": "GET", "PATH_INFO": "/report.json", "HTTP_HOST": host}
    routes(request, lambda *head: heads.extend(head))
    assert int(heads[0][:3]) == status


def test_work_that_nobody_waits_for_is_not_done():
    shared, done, began, may_end = SharedWork(), [], threading.Event(), threading.Event()

    def work():
        began.set()
        may_end.wait()
        done.append(1)
        return b"counts"

    first = threading.Thread(target=shared.result, args=[work, lambda: False])
    first.start()
    began.wait()
    for _ in range(5):
        with pytest.raises(AbandonedError):
            shared.result(work, iter([False, True]).__next__)
    may_end.set()
    first.join()
    assert (shared.result(work, lambda: False), len(done)) == (b"counts", 2)
