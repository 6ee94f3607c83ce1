"""Files and pipes that are read once, to their end or to the first bad line."""

import os
import stat
import sys
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import replace
from itertools import islice
from typing import IO, NamedTuple

from streamprc._errors import InputError
from streamprc._logs.files import Log
from streamprc._logs.rows import Fields, Origin
from streamprc._sources.batches import batch_of
from streamprc._sources.copies import Copies, without_copies
from streamprc._sources.folders import STDIN, logs_at, refuse_tables, set_aside_notes, shown
from streamprc._sources.rotation import oldest_first
from streamprc._sources.source import Batch, Request, SourceStatus


class _File(NamedTuple):
    address: str
    path: str
    size: int | None  # None for a pipe


class _Block(NamedTuple):
    address: str
    origin: Origin
    fields: Fields
    bytes_read: int  # of all the files so far


class Files:
    """Every file is found at the start, so that a missing one is refused before any is read."""

    def __init__(self, request: Request) -> None:
        self._values = request.values
        self._files, self._notes = _files_to_read(request)
        self.can_reread = all(file.size is not None for file in self._files)
        self._total = sum(file.size or 0 for file in self._files) if self.can_reread else None
        self._bytes_read, self.ended = 0, False
        # A thread that waits on a pipe could not be interrupted.
        self._blocks = _ahead(self._parse()) if self.can_reread else self._parse()

    def scan(self) -> None:
        """The files were found at the start."""

    def read(self) -> Batch | None:
        if self.ended or (block := next(self._blocks, None)) is None:
            self.close()
            return None
        rows, refused = self._values.read(block.fields)
        self._bytes_read = block.bytes_read
        if bad := list(islice(refused, 1)):
            self.close()
        rows = replace(rows, origin=block.origin)
        return batch_of(block.address, self._values.layout, block.fields, rows, bad)

    def survey(self) -> Iterator[Fields]:
        """The fields of each file, as far as it can be parsed."""
        for file in self._files:
            with suppress(InputError), _open(file.path) as stream:
                yield from Log(stream, file.path, self._values).fields()

    def _parse(self) -> Generator[_Block, None, None]:
        done = 0
        for address, path, size in self._files:
            with _open(path) as stream:
                log = Log(stream, shown(path) if path == STDIN else path, self._values)
                with closing(log.fields()) as blocks:
                    for fields in blocks:
                        yield _Block(
                            address, log.origin, fields, done + (stream.tell() if size else 0)
                        )
            done += size or 0

    def position(self) -> None:
        """They are read in one run."""

    def status(self) -> SourceStatus:
        return SourceStatus(notes=list(self._notes))

    def progress(self) -> tuple[int, int | None]:
        return self._bytes_read, self._total

    def close(self) -> None:
        self.ended = True
        self._blocks.close()


def _files_to_read(request: Request) -> tuple[list[_File], list[str]]:
    """Each file once, in order, and notes on those that are left out."""
    files: dict[str, _File] = {}
    set_aside, repeated = [], []
    for address in request.addresses:
        found = logs_at(address)
        set_aside += found.set_aside
        for real, path in found.files.items():
            if path in files and path == address == files[path].address:
                repeated.append(f"{shown(path)} is named more than once, and is counted once.")
            if path == address or not request.spared(real):
                files.setdefault(path, _File(address, path, _size(path)))
    if not files:
        raise InputError(
            f"Every file in {shown(request.addresses[0])} is left out, since it is also named as "
            "another input. Name the files of each apart, or give both the very same path."
        )
    if len(files) > 1:  # A shell may have expanded a pattern.
        refuse_tables(map(os.path.realpath, request.addresses))
    of_labels = request.values.layout.is_of_labels
    paths, copies = oldest_first(files), Copies()
    if not request.values.layout.in_order:  # There, a file's rows belong to its turn.
        paths, copies = without_copies(paths, of_labels=of_labels)
    notes = [*repeated[:1], *copies.notes(of_labels=of_labels), *set_aside_notes(set_aside)]
    return [files[path] for path in paths], notes


def _ahead(blocks: Generator[_Block, None, None]) -> Generator[_Block, None, None]:
    """Each is read in a thread while the caller counts the one before."""
    with closing(blocks), ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = pool.submit(next, blocks, None)
            yield block


def _open(path: str) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb")


def _size(path: str) -> int | None:
    if path == STDIN:
        if sys.stdin is None:
            raise InputError("Standard input is closed. Pipe a log into it, or name a file.")
        return None
    status = os.stat(path)
    return status.st_size if stat.S_ISREG(status.st_mode) else None
