"""Followed files and pipes as batches. The logs take turns, a block at a time."""

import os
from dataclasses import dataclass, field
from fnmatch import fnmatch
from itertools import count
from typing import Any

from streamprc._kernel.entries import FOREVER, NEVER
from streamprc._logs.limits import MAX_LINE
from streamprc._sources.follow.blocks import BlockReader
from streamprc._sources.follow.lines import Block, Follower
from streamprc._sources.follow.logs import Logs
from streamprc._sources.source import Batch, Request, SourceStatus

_SMALLEST_BLOCK = 1 << 12


@dataclass(order=True)
class _Log:
    """The least has the next turn."""

    time: int = NEVER  # of its newest row, or of the one that waits
    turn: int = 0
    block: int = field(default=FOREVER, compare=False)
    file: Follower | None = field(default=None, compare=False)
    reader: BlockReader | None = field(default=None, compare=False)


class FollowedFiles:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._gaps: list[str] = []
        self._source = Logs(request.addresses, request.position, self._gaps.append, request.spared)
        self._logs: dict[str, _Log] = {}
        self._turns = count(1)
        self._bytes_read = 0

    def scan(self) -> None:
        self._source.scan()
        known = {*self._source.pipes, *self._source.files.logs}
        self._logs = {name: log for name, log in self._logs.items() if name in known}

    def read(self) -> Batch | None:
        while ready := self._source.ready():
            logs = {
                name: self._logs.get(name) or self._logs.setdefault(name, _Log()) for name in ready
            }
            name = min(logs, key=logs.__getitem__)
            log, lead = logs.pop(name), self._request.lead
            until = min(other.time + lead for other in logs.values()) if lead and logs else FOREVER
            waiting = log.file is ready[name] and log.reader and log.reader.waiting_since
            size = MAX_LINE if waiting else min(log.block, self._request.block_bytes)
            block = self._source.peek(name, size)
            if block and (batch := self._consume(name, ready[name], block, until)):
                return batch
        return None

    def _consume(self, name: str, file: Follower, block: Block, until: int) -> Batch | None:
        log = self._logs[name]
        if log.file is not file or log.reader is None:
            log.file = file
            log.reader = BlockReader(
                self._request.values, file.header, self._address(name), file.name
            )
        data, batch, next_time = log.reader.read(block, until)
        log.turn, log.block = next(self._turns), min(2 * log.block, FOREVER)
        if next_time is not None:  # What is left was parsed in vain.
            log.time, log.block = next_time, max(2 * len(data), _SMALLEST_BLOCK)
        elif batch and len(batch.rows) and self._request.lead:
            log.time = int(batch.rows.micros.max())
        self._source.take(name, data, log.reader.lines.header)
        self._bytes_read += len(data)
        if not data and batch is None:  # It waits for a quote to close.
            self._source.pass_over(name)
        return batch

    def _address(self, log: str) -> str:
        addresses = self._request.addresses
        for address in addresses:
            whole = os.path.abspath(address)
            inside = log.startswith(os.path.join(whole, ""))
            if log in (address, whole) or inside or fnmatch(log, whole.replace("**/", "*")):
                return address
        return addresses[0]

    def position(self) -> Any:
        return self._source.files.position()

    def status(self) -> SourceStatus:
        gaps = self._gaps.copy()
        self._gaps.clear()
        return SourceStatus(self._source.problems, self._source.files.missing, gaps=gaps)

    @property
    def ended(self) -> bool:
        return self._source.ended

    @property
    def can_reread(self) -> bool:
        return not self._source.pipes

    def progress(self) -> tuple[int, int | None]:
        return self._bytes_read, None

    def close(self) -> None:
        self._source.files.close()
