"""Pipes and files behind one interface."""

import io
import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from streamprc._logs.limits import MAX_LINE
from streamprc._sources.folders import STDIN, is_pipe
from streamprc._sources.follow.file import FileFollower
from streamprc._sources.follow.lines import Block, Follower
from streamprc._sources.follow.pipe import PipeFollower


class Logs:
    """As `FileFollower`, whose position is the only one: a pipe cannot be read again."""

    def __init__(
        self,
        paths: Sequence[str],
        position: Any,
        lost: Callable[[str], None],
        spared: Callable[[str], bool],
    ) -> None:
        self.pipes = {path: _pipe(path) for path in paths if is_pipe(path)}
        named = [path for path in paths if path not in self.pipes]
        for path in filter(os.path.isfile, named):
            open(path, "rb").close()  # At the start, a file that cannot be read is a mistake.
        self.files = FileFollower(named, MAX_LINE, position, lost, spared)
        self._has_files = bool(named)
        self._ready: dict[str, Follower] = {}
        self._failures: dict[str, str] = {}

    @property
    def ended(self) -> bool:
        return not self._has_files and all(pipe.ended for pipe in self.pipes.values())

    def scan(self) -> None:
        self.files.scan()
        self._ready = dict(self.pipes)
        for pipe in self.pipes.values():
            pipe.scan()

    def ready(self) -> dict[str, Follower]:
        return {**self.files.ready(), **self._ready}

    def peek(self, log: str, size: int) -> Block | None:
        if log not in self.pipes:
            return self.files.peek(log, size)
        block = None
        try:
            block = self.pipes[log].peek(size)
        except OSError as error:
            self._failures[log] = f"{self.pipes[log].name} cannot be read: {error.strerror}."
        if block is None:
            self.pass_over(log)
        return block

    def take(self, log: str, data: bytes, header: str | None) -> None:
        if log in self.pipes:
            self.pipes[log].take(data)
        else:
            self.files.take(log, data, header)

    def pass_over(self, log: str) -> None:
        if not self._ready.pop(log, None):
            self.files.pass_over(log)

    @property
    def problems(self) -> list[str]:
        return [*self._failures.values(), *self.files.problems.values()]


def _pipe(path: str) -> PipeFollower:
    if path == STDIN:
        return PipeFollower("standard input", MAX_LINE, partial(io.FileIO, 0, closefd=False))
    return PipeFollower(path, MAX_LINE, partial(io.FileIO, path))
