"""The files that may hold the rows of the logs, going by their names."""

import glob
import os
import re
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from typing import IO, NamedTuple

from streamprc._errors import InputError
from streamprc._sources import content, rotation
from streamprc._sources.folders import find, is_pattern, is_scratch

# A folder's time may not show a second change that comes within this many nanoseconds.
_FINE_TICK, _COARSE_TICK = 50_000_000, 2_000_000_000
_MARK = re.compile(r"[._-]\d")


class MovedError(Exception):
    """A name no longer leads to the file that it did when it was listed."""


class Role(IntEnum):
    NEARBY = 0  # No log has this name, so only its content can show that it belongs to one.
    ROTATED = 1
    LIVE = 2


class Entry(NamedTuple):
    """One file at one moment. Those of a log sort oldest first."""

    role: Role
    rank: tuple[int, ...]
    path: str  # with no link in it
    inode: int
    size: int
    modified: int
    log: str  # empty if it is only nearby
    is_matched: bool  # whether a pattern or a directory names it

    @property
    def age(self) -> float:
        """In seconds. A time ahead of the clock is no sign of recent writing."""
        return abs(time.time() - self.modified / 1e9)

    def open(self) -> IO[bytes]:
        for path in self._names():
            with suppress(FileNotFoundError):
                file = content.open_raw(path)
                if self._is_same(os.fstat(file.fileno()), has_moved=path != self.path):
                    return content.unzipped(file) if content.is_gzip(path) else file
                file.close()
        raise MovedError

    def _is_same(self, status: os.stat_result, *, has_moved: bool) -> bool:
        """The oldest file may have been removed, and its inode given to the newest."""
        is_unchanged = (status.st_size, status.st_mtime_ns) == (self.size, self.modified)
        is_likely = not has_moved or is_unchanged or self.role is Role.LIVE
        return status.st_ino == self.inode and is_likely

    def _names(self) -> Iterator[str]:
        """Its own, and then the one that a rotation may have given it since it was listed."""
        yield self.path
        folder, name = os.path.split(self.path)
        log = os.path.basename(self.log) or name
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                is_it = entry.inode() == self.inode and entry.name.startswith(log)
                if is_it and content.is_gzip(entry.name) == content.is_gzip(name):
                    yield entry.path

    def start(self) -> bytes:
        with self.open() as file:
            return content.read_start(file)

    def refreshed(self) -> "Entry | None":
        """None if its name leads to another file, or to none."""
        with suppress(OSError):
            if (status := os.stat(self.path)).st_ino == self.inode:
                if (status.st_size, status.st_mtime_ns) == (self.size, self.modified):
                    return self
                return self._replace(size=status.st_size, modified=status.st_mtime_ns)
        return None


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    address_of: dict[str, str] = field(default_factory=dict)  # for each log that has a live file
    set_aside: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    spared: Callable[[str], bool] = lambda path: False
    _stamps: dict[str, tuple[int, int] | None] = field(default_factory=dict)  # by folder
    _names: dict[str, int] = field(default_factory=dict)  # a hash of each folder's names
    _began: int = field(default_factory=time.time_ns)
    _is_racy: bool = False  # whether a folder changed at about the time that it was listed

    def watch(self, folder: str, entries: list[os.DirEntry[str]] | None = None) -> None:
        self._stamps[folder] = stamp = _stamp(folder)
        self._is_racy |= _is_recent(stamp, self._began)
        if entries is not None:
            self._names[folder] = self._hash(entries)

    def _hash(self, entries: Iterable[os.DirEntry[str]]) -> int:
        names = (x for x in entries if not (is_scratch(x.name) or self.spared(x.path)))
        return hash(frozenset((x.name, x.inode()) for x in names))

    def is_current(self) -> bool:
        """Whether no file has come, gone or been renamed since. Saving the state does not count."""
        if self._is_racy:
            return False
        for folder, known in self._stamps.items():
            if (stamp := _stamp(folder)) != known:
                began = time.time_ns()
                if not stamp or self._hash(_entries_in(folder)) != self._names.get(folder):
                    return False
                self._stamps[folder] = known if _is_recent(stamp, began) else stamp
        return True

    def names_the_same(self, other: "Listing") -> bool:
        one, two = ({(x.path, x.inode) for x in listing.entries} for listing in (self, other))
        return one == two


def _stamp(folder: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(folder)
        return status.st_ino, status.st_mtime_ns
    return None


def _is_recent(stamp: tuple[int, int] | None, since: int) -> bool:
    if stamp is None:
        return False
    tick = _FINE_TICK if stamp[1] % 10**9 else _COARSE_TICK
    return since - tick < stamp[1] < time.time_ns() + tick


def _entries_in(folder: str) -> list[os.DirEntry[str]]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        return list(entries)
    return []


def unreadable(error: OSError, path: str = "") -> str:
    return f"{error.filename or path} cannot be read: {error.strerror}."


class Lister:
    """A *log* is a name that a service writes to. `spared` tells a path that must not be opened.

    A rotated file is named like log.1, log-20240131 or log.2.gz, or as one was seen to be. No
    other name will do: log-2.jsonl beside log.jsonl may well be another service's.
    """

    def __init__(self, addresses: Sequence[str], spared: Callable[[str], bool]) -> None:
        self.addresses, self._spared = addresses, spared
        self._searches = {
            address: os.path.join(glob.escape(os.getcwd()), address)
            if is_pattern(address)
            else os.path.abspath(address)
            for address in addresses
            if is_pattern(address) or os.path.isdir(address)
        }
        # The logs that are named in full, each with its address.
        self.literal = {os.path.abspath(x): x for x in addresses if x not in self._searches}
        for search in self._searches.values():
            find(search)  # At the start, a table is a mistake to refuse.

    def listing(self, known: Mapping[str, str | None], inodes: Container[int]) -> Listing:
        """`known` has the name that each log was seen to take, and `inodes` the known files."""
        listing = Listing(spared=self._spared)
        matches = self._matches(listing)
        real_paths = {log: real for real, (log, _) in matches.items()}
        logs = {real_paths.get(x) or os.path.realpath(x): x for x in [*known, *self.literal]}
        folders: dict[str, _Folder] = defaultdict(_Folder)
        # Shortest first, so that a log is known before the files that it is rotated into.
        for real in sorted({*matches, *logs}, key=lambda real: (real not in logs, len(real), real)):
            directory, name = os.path.split(real)
            if real in logs or not folders[directory].rotated_from(name):
                log = logs.get(real) or matches[real][0]
                folders[directory].add(name, log, known.get(log))
        devices: dict[Entry, int] = {}
        for directory, folder in folders.items():
            entries = _entries_in(directory)
            for log, role, path in folder.files(entries, inodes):
                with suppress(FileNotFoundError):
                    status = os.stat(path)
                    if stat.S_ISREG(status.st_mode) and not self._spared(path):
                        devices[_entry(log, role, path, status, path in matches)] = status.st_dev
            listing.watch(directory, entries)
        # Hard links to one file are one file, which goes by its live name if it has one.
        files = {(devices[x], x.inode or x.path): x for x in _without_doubles(sorted(devices))}
        listing.entries = list(files.values())
        for entry in listing.entries:
            if entry.role is Role.LIVE and entry.log in self.literal:
                listing.address_of[entry.log] = self.literal[entry.log]
            elif entry.is_matched:
                listing.address_of[entry.log] = matches[entry.path][1]
        for log in self.literal:
            listing.watch(os.path.dirname(log))
        return listing

    def _matches(self, listing: Listing) -> dict[str, tuple[str, str]]:
        """The name and the address of each file in a directory or a pattern, by its real path."""
        matches: dict[str, tuple[str, str]] = {}
        for address, search in self._searches.items():
            listing.watch(search)
            try:
                found = find(search)
            except InputError as error:
                listing.problems.append(str(error))
                continue
            for real, path in found.files.items():
                if not self._spared(real):
                    matches.setdefault(real, (os.path.normpath(path), address))
            for folder in found.folders:
                listing.watch(folder)
            listing.set_aside += found.set_aside
            errors = (error for error in found.errors if not isinstance(error, FileNotFoundError))
            listing.problems += map(unreadable, errors)
        return matches


class _Folder:
    """The logs of one directory, indexed so that sorting out a file does not visit them all."""

    def __init__(self) -> None:
        self._logs: dict[str, str] = {}  # by the name of the file
        self._stems: set[str] = set()
        self._shapes: dict[str, list[tuple[re.Pattern[str], str]]] = defaultdict(list)  # by stem

    def add(self, name: str, log: str, seen_as: str | None) -> None:
        stem = os.path.splitext(name)[0]
        self._logs[name] = log
        self._stems.add(stem)
        if seen_as:
            stem = stem if seen_as.startswith(stem) else ""
            shape = r"\d+".join(map(re.escape, rotation.NUMBER.split(seen_as[len(stem) :])))
            self._shapes[stem].append((re.compile(shape), log))

    def rotated_from(self, name: str) -> str | None:
        name = name.removesuffix(".gz")
        # A suffix starts at a mark, unless the log was seen to take a name of another shape.
        marks = (mark.start() for mark in _MARK.finditer(name))
        for cut in sorted(range(len(name)) if self._shapes else marks, reverse=True):
            start = name[:cut]
            if start in self._logs and rotation.SUFFIX.fullmatch(name, cut):
                return self._logs[start]
            for shape, log in self._shapes.get(start, ()):
                if shape.fullmatch(name, cut):
                    return log
        return None

    def files(
        self, entries: list[os.DirEntry[str]], inodes: Container[int]
    ) -> Iterator[tuple[str, Role, str]]:
        for entry in entries:
            if log := self._logs.get(entry.name):
                yield log, Role.LIVE, entry.path
            elif log := self.rotated_from(entry.name):
                yield log, Role.ROTATED, entry.path
            elif not is_scratch(entry.name) and (
                entry.inode() in inodes or self._stems.intersection(rotation.stems(entry.name))
            ):
                yield "", Role.NEARBY, entry.path


def _entry(log: str, role: Role, path: str, status: os.stat_result, is_matched: bool) -> Entry:
    own, name, modified = os.path.basename(log), os.path.basename(path), status.st_mtime_ns
    rank: tuple[int, ...] = ()
    if role is not Role.LIVE:
        suffix = name.removeprefix(os.path.splitext(own)[0])
        rank = rotation.age_rank(suffix, 0 if own and name.startswith(own) else modified)
    return Entry(role, rank, path, status.st_ino, status.st_size, modified, log, is_matched)


def _without_doubles(entries: list[Entry]) -> list[Entry]:
    """While a file is being compressed it is there twice, and the plain one is read."""
    by_path = {entry.path: entry for entry in entries}

    def is_double(archive: Entry) -> bool:
        plain = by_path.get(archive.path.removesuffix(".gz"), archive)
        if plain is archive or (archive.role and not plain.role):
            return False
        with suppress(MovedError, OSError):
            return plain.start().startswith(archive.start())
        return True

    return [entry for entry in entries if not is_double(entry)]
