"""Followed files and pipes as batches. The logs take turns, a block at a time."""

import heapq
import io
import os
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from streamprc._kernel.entries import FOREVER, NEVER
from streamprc._logs.limits import MAX_LINE
from streamprc._sources.folders import STDIN, is_pipe, shown
from streamprc._sources.follow.blocks import BlockReader, Consumed
from streamprc._sources.follow.cursor import Cursor, Silence
from streamprc._sources.follow.follower import FileFollower
from streamprc._sources.follow.lines import Block, Follower
from streamprc._sources.follow.listing import unreadable
from streamprc._sources.follow.pipe import PipeFollower
from streamprc._sources.follow.whole import WholeReader
from streamprc._sources.source import Batch, Request, SourceStatus

_SMALLEST_BLOCK = 1 << 12
_MOST_OPEN_WHOLE = 16  # files such as Parquet, each with many rows in memory


@dataclass
class _Log:
    name: str
    time: int = NEVER  # of its newest row, or of the one that waits
    turn: int = 1  # when it last had one
    spent: int = 0  # bytes read in this turn
    block: int = FOREVER
    file: Follower | None = None
    reader: BlockReader | None = None


class FollowedFiles:
    def __init__(self, request: Request) -> None:
        self._request, layout = request, request.values.layout
        paths = [path for path in request.addresses if not is_pipe(path)]
        for path in filter(os.path.isfile, paths):
            open(path, "rb").close()  # At the start, a file that cannot be read is a mistake.
        self._gaps: list[str] = []
        exports = layout.is_of_labels and not layout.in_order
        self._files = FileFollower(
            paths, MAX_LINE, request.position, self._gaps.append, request.spared, exports=exports
        )
        self._has_files = bool(paths)
        self._pipes = {path: _pipe(path) for path in request.addresses if path not in paths}
        self._ready_pipes: set[str] = set()
        self._pipe_problems: list[str] = []
        self._logs: dict[str, _Log] = {}
        self._wholes: dict[Cursor, WholeReader] = {}  # the one last used is last
        self._turns = count(2)
        self._queued: object = None  # what `_waiting` was made from
        self._waiting: list[tuple[int, int, int, str]] = []  # a heap, whose least is next
        self._bytes_read = 0

    def scan(self) -> None:
        self._files.scan()
        self._ready_pipes = set(self._pipes)
        for pipe in self._pipes.values():
            pipe.scan()
        if len(self._logs) > len(self._pipes) + len(self._files.logs):
            known = {*self._pipes, *self._files.logs}
            self._logs = {name: log for name, log in self._logs.items() if name in known}

    def read(self) -> Batch | None:
        while self._line_up():
            *_, order, name = heapq.heappop(self._waiting)
            lead = self._request.lead
            until = self._waiting[0][0] + lead if lead and self._waiting else FOREVER
            batch = self._read(self._logs[name], until)
            self._enqueue(name, order)
            if batch:
                return batch
        return None

    def _line_up(self) -> bool:
        if (ready := self._files.ready()) is not self._queued:
            self._queued, self._waiting = ready, []
            for order, name in enumerate([*ready, *self._pipes]):
                self._enqueue(name, order)
        return bool(self._waiting)

    def _enqueue(self, name: str, order: int) -> None:
        """Finished files go first and one by one, as in a report, unless their times decide."""
        file = self._pipes[name] if name in self._ready_pipes else self._files.first_file(name)
        if file is not None:
            log = self._logs.get(name) or self._logs.setdefault(name, _Log(name))
            is_finished = isinstance(file, Cursor) and file.silence is Silence.IDLE
            heapq.heappush(self._waiting, (log.time, 0 if is_finished else log.turn, order, name))

    def _read(self, log: _Log, until: int) -> Batch | None:
        cursor = self._files.first_file(log.name)
        if cursor and cursor.record["whole"]:
            consumed = self._files.attempt(log.name, lambda _: self._whole(cursor).read(until))
        else:
            consumed = self._read_lines(log, cursor or self._pipes[log.name], until)
        if consumed is None:
            return None
        data, batch, next_time = consumed
        self._bytes_read += len(data)
        log.spent, log.block = log.spent + len(data), min(2 * log.block, FOREVER)
        if not data or 2 * log.spent >= self._request.block_bytes:
            log.turn, log.spent = next(self._turns), 0
        if next_time is not None:  # What is left was parsed in vain.
            log.time, log.block = next_time, max(2 * len(data), _SMALLEST_BLOCK)
        elif batch and len(batch.rows) and self._request.lead:
            log.time = int(batch.rows.micros.max())
        return batch

    def _whole(self, cursor: Cursor) -> WholeReader:
        address = self._files.address_of(cursor.log)
        reader = self._wholes.pop(cursor, None)
        self._wholes[cursor] = reader = reader or WholeReader(
            self._request.values, cursor, address, self._gaps.append
        )
        if len(self._wholes) > _MOST_OPEN_WHOLE:
            self._wholes.pop(next(iter(self._wholes))).close()
        return reader

    def _read_lines(self, log: _Log, file: Follower, until: int) -> Consumed | None:
        is_pipe = log.name in self._pipes
        waits_for_quote = log.file is file and log.reader and log.reader.waiting_since
        size = MAX_LINE if waits_for_quote else min(log.block, self._request.block_bytes)
        block = self._peek_at_pipe(log.name, size) if is_pipe else self._files.peek(log.name, size)
        if block is None:
            return None
        if log.file is not file or not log.reader or log.reader.lines.header != file.header:
            address = log.name if is_pipe else self._files.address_of(log.name)
            log.file = file
            log.reader = BlockReader(self._request.values, file.header, address, file.name)
        log.reader.rename(file.name)
        consumed = log.reader.read(block, until)
        if is_pipe:
            file.header = log.reader.lines.header
            file.take(consumed.data)
        else:
            self._files.take(log.name, consumed.data, log.reader.lines.header)
        if not consumed.data and consumed.batch is None:  # Its last record is not whole yet.
            self._ready_pipes.discard(log.name)
            self._files.pass_over(log.name, until_changed=block.unended)
            return None
        return consumed

    def _peek_at_pipe(self, name: str, size: int) -> Block | None:
        try:
            if block := self._pipes[name].peek(size):
                return block
        except OSError as error:
            self._pipe_problems.append(unreadable(error, shown(name)))
        self._ready_pipes.remove(name)
        return None

    def position(self) -> Any:
        """A pipe cannot be read again, so only the files have one."""
        return self._files.position()

    def status(self) -> SourceStatus:
        gaps, files = self._gaps.copy(), self._files
        self._gaps.clear()
        problems = [*self._pipe_problems, *files.problems, *files.presence.problems]
        layout = self._request.values.layout
        notes = files.notes(repeats_count=layout.in_order or not layout.id)
        return SourceStatus(list(dict.fromkeys(problems)), files.presence.missing, notes, gaps)

    @property
    def ended(self) -> bool:
        return not self._has_files and all(pipe.ended for pipe in self._pipes.values())

    @property
    def can_reread(self) -> bool:
        return not self._pipes

    def progress(self) -> tuple[int, int | None]:
        return self._bytes_read, None

    def close(self) -> None:
        for reader in self._wholes.values():
            reader.close()
        self._files.close()


def _pipe(path: str) -> PipeFollower:
    opened = partial(io.FileIO, 0, closefd=False) if path == STDIN else partial(io.FileIO, path)
    return PipeFollower(path, MAX_LINE, opened)
