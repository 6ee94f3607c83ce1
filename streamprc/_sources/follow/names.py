"""The files that may hold a log's rows, going by their names."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

from streamprc._sources.folders import is_aside, is_pattern, is_scratch
from streamprc._sources.follow.marks import is_packed

_NUMBER = re.compile(r"\d+")
_ROTATION = re.compile(r"[._-]\d[\d._:T-]*")
_FIRST_YEAR = 1970


class Role(IntEnum):
    KIN = 0  # Its name or inode is the log's in part. Only its content can show that it belongs.
    ROTATED = 1
    LIVE = 2


class Sighting(NamedTuple):
    """One file at one moment. They sort oldest first."""

    role: Role
    rank: tuple[int, ...]
    path: str  # with no link in it
    inode: int
    size: int
    modified: int
    named: bool  # whether a pattern matches it


Sightings = dict[str, list[Sighting]]  # by log


def is_namesake(log: str, path: str) -> bool:
    """Like app.log.old or app-20240131.log.gz for app.log, but not like app-error.log.1.gz."""
    own, name = os.path.basename(os.path.realpath(log)), os.path.basename(path)
    stem, suffix = map(re.escape, os.path.splitext(own))
    dated = rf"{stem}{_ROTATION.pattern}{suffix}(?:\.gz)?"
    return name.startswith(own) or bool(re.fullmatch(dated, name))


class Names:
    """A *log* is a name that a service writes to. `spared` tells a path that must not be opened.

    A rotated file is named like log.1, log-20240131 or log.2.gz, or as one was seen to be. No
    other name will do: log-2.jsonl beside log.jsonl may well be another service's.
    """

    def __init__(self, paths: Sequence[str], spared: Callable[[str], bool]) -> None:
        folders = [os.path.abspath(path) for path in paths if os.path.isdir(path)]
        paths = [path for path in paths if not os.path.isdir(path)]
        self.literal = [os.path.abspath(path) for path in paths if not is_pattern(path)]
        here = glob.escape(os.getcwd())
        self.patterns = [os.path.join(here, path) for path in paths if is_pattern(path)]
        self._trees = [os.path.join(glob.escape(folder), "**", "*") for folder in folders]
        self.patterns += self._trees
        self._spared = spared

    def survey(self, known: Mapping[str, str | None], inodes: Mapping[int, str]) -> Sightings:
        """`known` has the name that each log was seen to take, and `inodes` the log of each."""
        logs = {os.path.realpath(log): log for log in [*self.literal, *known]}
        matches = self._matches()
        # Shortest first, so that a log is known before the files that it is rotated into.
        folders: dict[str, _Folder] = defaultdict(_Folder)
        for real in sorted(matches | logs, key=lambda real: (real not in logs, len(real))):
            folder, name = folders[os.path.dirname(real)], os.path.basename(real)
            if real in logs or not folder.rotated_from(name):
                log = logs.get(real) or matches[real]
                folder.add(name, log, known.get(log))
        found: Sightings = {log: [] for folder in folders.values() for log in folder.logs.values()}
        for directory, folder in folders.items():
            for log, role, entry in folder.files(directory, inodes):
                with suppress(FileNotFoundError):
                    if entry.is_file() and not self._spared(entry.path):
                        found[log].append(_sight(log, role, entry.path, entry.path in matches))
        return {log: sorted(files) for log, files in found.items()}

    def _matches(self) -> dict[str, str]:
        """The name of each file that a pattern matches, by its real path."""
        paths = (
            path
            for pattern in self.patterns
            for path in sorted(glob.glob(pattern, recursive=True))
            if pattern not in self._trees or not is_aside(os.path.basename(path))
        )
        return {
            os.path.realpath(path): os.path.normpath(path)
            for path in paths
            if os.path.isfile(path) and not (is_scratch(path) or self._spared(path))
        }


class _Folder:
    """The logs of one directory, indexed so that sorting out a file does not visit them all."""

    def __init__(self) -> None:
        self.logs: dict[str, str] = {}  # by the name of the file
        self._stems: dict[str, list[str]] = defaultdict(list)
        self._shapes: dict[str, list[tuple[re.Pattern[str], str]]] = defaultdict(list)  # by stem

    def add(self, name: str, log: str, seen_as: str | None) -> None:
        stem = os.path.splitext(name)[0]
        self.logs[name] = log
        self._stems[stem].append(log)
        if seen_as:
            stem = stem if seen_as.startswith(stem) else ""
            shape = r"\d+".join(map(re.escape, _NUMBER.split(seen_as[len(stem) :])))
            self._shapes[stem].append((re.compile(shape), log))

    def rotated_from(self, name: str) -> str | None:
        name = name.removesuffix(".gz")
        for cut in range(len(name) - 1, -1, -1):
            if name[:cut] in self.logs and _ROTATION.fullmatch(name, cut):
                return self.logs[name[:cut]]
            for shape, log in self._shapes.get(name[:cut], ()):
                if shape.fullmatch(name, cut):
                    return log
        return None

    def _kin(self, name: str) -> Iterable[str]:
        starts = (name[:cut] for cut in range(1, len(name)) if not name[cut].isalnum())
        return (log for start in starts for log in self._stems.get(start, ()))

    def files(
        self, directory: str, inodes: Mapping[int, str]
    ) -> Iterator[tuple[str, Role, os.DirEntry[str]]]:
        entries = {}
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(directory) as listing:
            entries = {entry.name: entry for entry in listing}
        logs = set(self.logs.values())
        for name, entry in entries.items():
            if is_packed(name) and name.removesuffix(".gz") in entries:
                continue  # While a file is being compressed, it is there twice.
            if name not in self.logs and (log := self.rotated_from(name)):
                yield log, Role.ROTATED, entry
                continue
            if own := self.logs.get(name):
                yield own, Role.LIVE, entry
            with suppress(FileNotFoundError):
                for log in {*self._kin(name), inodes.get(entry.inode(), "")} & logs - {own}:
                    yield log, Role.KIN, entry


def _sight(log: str, role: Role, path: str, named: bool) -> Sighting:
    status = os.stat(path)
    rank = _rank(os.path.basename(log), os.path.basename(path), status.st_mtime_ns)
    return Sighting(role, rank, path, status.st_ino, status.st_size, status.st_mtime_ns, named)


def _rank(log: str, name: str, modified: int) -> tuple[int, ...]:
    """An earlier date comes before a later, and log.2 before log.1. Age decides only the rest."""
    numbers = [int(n) for n in _NUMBER.findall(name.removeprefix(os.path.splitext(log)[0]))]
    if max(numbers, default=0) >= _FIRST_YEAR:
        return 0, *numbers
    return 1, 0 if name.startswith(log) else modified, *(-n for n in numbers)
