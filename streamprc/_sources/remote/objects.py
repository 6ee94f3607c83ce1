"""The logs in an object store. The position says how far each object has been counted."""

import tempfile
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import IO, NamedTuple

from pyarrow.fs import FileInfo, FileType

from streamprc._errors import InputError
from streamprc._logs.files import Log
from streamprc._logs.rows import Fields
from streamprc._sources.addresses import Address
from streamprc._sources.folders import set_aside_notes
from streamprc._sources.remote.client import SIGN_OF_LIFE, Fetched, Position
from streamprc._sources.remote.digests import RowDigest, last_line, lines_between
from streamprc._sources.remote.listing import Listing, version
from streamprc._sources.remote.selection import Selection
from streamprc._sources.remote.stores import open_store, translated
from streamprc._sources.rotation import by_name, oldest_first
from streamprc._sources.source import Request

POLL_SECONDS = 2.0
FORGET_SECONDS = 3_600  # A tool may delete an object, and then put it back.
TICK_SECONDS = 1.0  # of a store's clock
BATCH_LINES = 50_000
ENTRIES_A_SECOND = 1_000  # A long listing is asked for less often.
CHUNK_BYTES = 16 << 20


class _Counted(NamedTuple):
    """How far an object has been counted. It is stored as a list."""

    version: list[int] | None = None  # None until it has been read to its end
    lines: int = 0
    digest: int = 0  # of the rows on those lines


class Objects:
    def __init__(self, address: Address, request: Request) -> None:
        self._address, self._request = address, request
        self.notes: list[str] = []
        self.is_missing, self.rest_seconds = False, POLL_SECONDS
        self._gone_since: dict[str, float] = {}

    def connect(self) -> None:
        with translated(self._address):
            self._store, path = open_store(self._address)
            self._selection = Selection(self._address, path, self._request)
            self._listing = Listing(self._store, self._selection.root)
            self._found: list[FileInfo] | None = self._listing.refresh()
            if not self._found and self._address.scheme.startswith("s3"):
                self._require_bucket(path.partition("/")[0])
        self.is_missing = not self._selection.has_log_among(self._found)
        if self.is_missing and not self._request.follow:
            raise InputError(f"There is no log at {self._address}.")

    def _require_bucket(self, bucket: str) -> None:
        if self._store.get_file_info(bucket).type == FileType.NotFound:
            raise InputError(f"{self._address}: there is no such bucket.")

    def poll(self, position: Position) -> Iterator[Fetched]:
        with translated(self._address):
            found, self._found = self._found or self._listing.refresh(), None
            self.rest_seconds = max(POLL_SECONDS, self._listing.entries / ENTRIES_A_SECOND)
            logs = {info.path: info for info in self._selection.logs_among(found)}
            self.notes = set_aside_notes(self._selection.set_aside)
            self.is_missing &= not (position or self._selection.has_log_among(found))
            new = [x for x in logs if _Counted(*position.get(x, ())).version != version(logs[x])]
            new = oldest_first(sorted(new, key=by_name))
            if not self._request.follow:
                for path in new:
                    with tempfile.TemporaryFile() as file:
                        yield from self._download(logs[path], file)
                        yield from map(Fetched, self._fields(file, path))
                return
            for path in sorted(new, key=lambda path: version(logs[path])[0]):
                yield from self._follow(logs[path], _Counted(*position.get(path, ())))
        yield from self._forget(position)

    def _follow(self, info: FileInfo, counted: _Counted) -> Iterator[Fetched]:
        # Were it overwritten within the same tick, no listing would show that.
        age = time.time() - version(info)[0] / 1e9
        time.sleep(TICK_SECONDS - age if 0 <= age < TICK_SECONDS else 0)
        try:
            with tempfile.TemporaryFile() as file:
                yield from self._download(info, file)
                yield from self._uncounted(file, info, counted)
        except FileNotFoundError:
            gap = f"{self._selection.url(info.path)} was deleted before it could be read."
            yield Fetched(changes={info.path: [version(info), *counted[1:]]}, gap=gap)

    def _uncounted(self, file: IO[bytes], info: FileInfo, counted: _Counted) -> Iterator[Fetched]:
        path, digest, gap = info.path, RowDigest(), ""
        try:
            is_replaced = bool(counted.lines) and not (yield from self._starts(file, path, counted))
            # Its old rows cannot be taken out of the counts, but a label can be corrected.
            is_ignored = is_replaced and not self._request.values.layout.is_of_labels
            done, line = 0 if is_replaced else counted.lines, 0
            for block in self._fields(file, path):
                while line < (end := last_line(block)):
                    last = min(line + BATCH_LINES, end, done if line < done else end)
                    fields, line = lines_between(block, line, last), last
                    digest.add(fields)
                    if line > done and not is_ignored:
                        counted = _Counted(None, line, digest.value)
                        yield Fetched(fields, {path: list(counted)})
                    else:
                        yield SIGN_OF_LIFE
            counted = _Counted(None, line, digest.value)
            if is_ignored:
                gap = (
                    f"{self._selection.url(path)} was overwritten with other rows, which are not "
                    "counted, since its old ones were. Give new rows a new name."
                )
        except InputError as error:
            gap = f"{error} The rest of it is not counted."
        yield Fetched(changes={path: [version(info), *counted[1:]]}, gap=gap)

    def _starts(
        self, file: IO[bytes], path: str, counted: _Counted
    ) -> Generator[Fetched, None, bool]:
        """Whether it starts with the rows that were counted."""
        digest = RowDigest()
        for block in self._fields(file, path):
            digest.add(lines_between(block, 0, counted.lines))
            if last_line(block) >= counted.lines:
                return digest.value == counted.digest
            yield SIGN_OF_LIFE
        return False

    def _fields(self, file: IO[bytes], path: str) -> Iterator[Fields]:
        file.seek(0)
        request = self._request
        log = Log(file, self._selection.url(path), request.values, stops=not request.follow)
        with closing(log.fields()) as blocks:
            yield from blocks

    def _download(self, info: FileInfo, file: IO[bytes]) -> Iterator[Fetched]:
        """Whole, so that an outage is never taken for a damaged file."""
        with self._store.open_input_file(info.path) as remote:
            size = remote.size()
            for start in range(0, size, CHUNK_BYTES):
                yield from [SIGN_OF_LIFE] if start else []
                file.write(remote.read_buffer(min(CHUNK_BYTES, size - start)))
        if size > CHUNK_BYTES and version(self._store.get_file_info(info.path)) != version(info):
            raise OSError(f"{info.base_name} was overwritten while it was being read")

    def _forget(self, position: Position) -> Iterator[Fetched]:
        now, gone = time.monotonic(), (path for path in position if not self._listing.has(path))
        self._gone_since = {path: self._gone_since.get(path, now) for path in gone}
        if old := [
            path for path, since in self._gone_since.items() if since < now - FORGET_SECONDS
        ]:
            yield Fetched(changes=dict.fromkeys(old))

    def close(self) -> None:
        """The store's connections close with it."""
