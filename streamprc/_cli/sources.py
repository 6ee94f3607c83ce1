"""Opening logs, under a progress bar if there is a terminal to show it."""

import os
import stat
import sys
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing, nullcontext
from typing import IO, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from streamprc import InputError
from streamprc._logs.files import Log
from streamprc._logs.rows import Fields, Rows
from streamprc._logs.values.columns import Values
from streamprc._sources.folders import STDIN, logs_at

_MOST_NAMED = 3

Block = tuple[Log, Fields, int]  # with the number of bytes read so far


def title(paths: Sequence[str]) -> str:
    names = [os.path.basename(os.path.normpath(_name(path))) for path in paths]
    if len(names) > _MOST_NAMED:
        return f"{names[0]} and {len(names) - 1:,} more"
    return ", ".join(names)


def _name(path: str) -> str:
    return "standard input" if path == STDIN else path


class Sources:
    """Is told of every path at the start, so that a missing file is found before any is read."""

    def __init__(self, paths: Sequence[str], labels: Sequence[str] = ()) -> None:
        if paths.count(STDIN) > 1:
            raise InputError("Standard input can be read only once. Pass - for one file at most.")
        self._files = {path: logs_at(path) for path in paths}
        apart = {os.path.realpath(file) for path in labels for file in self._files[path]}
        for path, files in self._files.items():  # The labels may lie among the logs.
            if files != [path] and path not in labels:
                files[:] = [file for file in files if os.path.realpath(file) not in apart]
        self._sizes = {file: _size(file) for files in self._files.values() for file in files}
        sizes = [self._sizes[file] for path in paths for file in self._files[path]]
        self._progress = Progress(
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[rows]:,} rows"),
            TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            disable=not sys.stderr.isatty(),
        )
        self.has_pipe = None in sizes
        self._file: IO[bytes] | None = None
        total = None if self.has_pipe else sum(filter(None, sizes))
        self._task = self._progress.add_task("", total=total, rows=0)
        self._bytes = self._rows = 0

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._progress.disable:
            self._progress.stop()

    def start_over(self) -> None:
        self._bytes = self._rows = 0

    def logs(self, paths: Sequence[str], values: Values) -> Iterator[Log]:
        for path in (file for named in paths for file in self._files[named]):
            with nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb") as stream:
                self._file = stream if self._sizes[path] else None
                yield Log(stream, _name(path), values)
            self._bytes += self._sizes[path] or 0

    def read(self, paths: Sequence[str], values: Values) -> Iterator[tuple[Log, Rows]]:
        """Some of the files may be empty, as a log just rotated is, but not all."""
        empty = True
        with closing(self._blocks(paths, values)) as blocks, ThreadPoolExecutor(1) as pool:
            # A thread that waits on a pipe could not be interrupted.
            for log, fields, done in blocks if self.has_pipe else _ahead(blocks, pool):
                empty = False
                yield log, (rows := log.rows(fields))
                self._rows += len(rows)
                self._progress.update(self._task, completed=done, rows=self._rows)
        if problem := "there is nothing in it." if empty else values.lacking():
            raise InputError(f"{title(paths)}: {problem}")

    def _blocks(self, paths: Sequence[str], values: Values) -> Generator[Block, None, None]:
        for log in self.logs(paths, values):
            with closing(log.fields()) as blocks:
                for fields in blocks:
                    yield log, fields, self._bytes + (self._file.tell() if self._file else 0)


def _ahead(blocks: Iterator[Block], pool: Executor) -> Iterator[Block]:
    """Each is read in the pool while the caller counts the one before."""
    coming = pool.submit(next, blocks, None)
    while (block := coming.result()) is not None:
        coming = pool.submit(next, blocks, None)
        yield block


def _size(path: str) -> int | None:
    """None for a pipe."""
    if path == STDIN:
        if sys.stdin is None:
            raise InputError("Standard input is closed. Pipe a log into it, or name a file.")
        return None
    status = os.stat(path)
    return status.st_size if stat.S_ISREG(status.st_mode) else None
