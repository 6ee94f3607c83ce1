"""The addresses of one kind of server, as a source."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import islice

import numpy as np
import pyarrow as pa

from streamprc._errors import InputError
from streamprc._logs.rows import Fields, Rows
from streamprc._sources.addresses import Address, without_password
from streamprc._sources.batches import batch_of
from streamprc._sources.remote.client import Client, Fetched, Position, apply
from streamprc._sources.remote.poller import Poller
from streamprc._sources.source import Batch, Request, SourceStatus

NewClient = Callable[[Address, Request], Client]

_WAIT_SECONDS = 0.05


class Remote:
    """Followed addresses take turns. Others are read one after another."""

    can_reread = True

    def __init__(self, new_client: NewClient, request: Request) -> None:
        self._request, saved = request, request.position or {}
        if request.follow and request.values.layout.in_order:
            raise InputError("Rows come from a server in no one order. Pass --id, not --in-order.")
        self._pollers: list[Poller] = []
        with ExitStack() as opened:
            for address in _addresses(request):
                client = new_client(address, request)
                poller = Poller(address, client, saved.get(address), follow=request.follow)
                opened.callback(poller.close)
                self._pollers.append(poller)
            opened.pop_all()
        self._turns = deque(self._pollers)
        self._gaps: list[str] = []

    def scan(self) -> None:
        for poller in self._pollers if self._request.follow else ():
            poller.ask()

    def read(self) -> Batch | None:
        return self._read_followed() if self._request.follow else self._read_to_end()

    def _read_to_end(self) -> Batch | None:
        while self._turns:
            if (poller := self._turns[0]).has_caught_up:
                self._turns.popleft()
                continue
            poller.ask()
            if (fetched := poller.take(_WAIT_SECONDS)) and (batch := self._batch(poller, fetched)):
                return batch
        return None

    def _read_followed(self) -> Batch | None:
        """While rows are on their way it gives empty batches, so that the round waits for them."""
        for may_wait in False, True:
            for _ in self._pollers:
                poller = self._turns[0]
                self._turns.rotate(-1)
                seconds = _WAIT_SECONDS if may_wait and self._is_awaited(poller) else 0
                if fetched := poller.take(seconds):
                    return self._batch(poller, fetched) or _empty(poller)
        return next(map(_empty, filter(self._is_awaited, self._pollers)), None)

    def _is_awaited(self, poller: Poller) -> bool:
        # After a restart, the log's backlog would expire the rows whose labels are still unread.
        is_needed = self._request.values.layout.is_of_labels and not poller.has_caught_up
        return poller.is_polling and (is_needed or not poller.problem)

    def _batch(self, poller: Poller, fetched: Fetched) -> Batch | None:
        self._gaps += filter(None, [fetched.gap])
        if (fields := fetched.fields) is None:
            return None
        values = self._request.values
        rows, refused = values.read(fields)
        bad = list(islice(refused, None if self._request.follow else 1))
        return batch_of(poller.address, values.layout, fields, rows, bad)

    def position(self) -> dict[str, Position]:
        return {str(poller.address): dict(poller.position) for poller in self._pollers}

    def status(self) -> SourceStatus:
        pollers, gaps, self._gaps = self._pollers, self._gaps, []
        return SourceStatus(
            problems=list(filter(None, (poller.problem for poller in pollers))),
            missing=[poller.address for poller in pollers if poller.client.is_missing],
            notes=[note for poller in pollers for note in poller.client.notes],
            gaps=gaps,
        )

    @property
    def ended(self) -> bool:
        return not self._turns

    def progress(self) -> tuple[int, int | None]:
        return 0, None

    def close(self) -> None:
        for poller in self._pollers:
            poller.close()


def survey_remote(new_client: NewClient, request: Request) -> Iterator[Fields]:
    """The fields at each address, as far as they can be fetched."""
    for address in _addresses(request):
        position: Position = {}
        with suppress(InputError), closing(new_client(address, request)) as client:
            client.connect()
            for fetched in client.poll(position):
                apply(fetched.changes, position)
                yield from filter(None, [fetched.fields])


def _addresses(request: Request) -> list[Address]:
    """Each once."""
    addresses = dict.fromkeys(map(without_password, request.addresses))
    return [address for address in addresses if isinstance(address, Address)]


def _empty(poller: Poller) -> Batch:
    none = pa.array([], pa.string())
    return Batch(poller.address, Rows(np.zeros(0, np.int64), truth=none, ids=none))
