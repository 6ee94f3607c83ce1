"""Which of some finished files are copies of others, and how that is told."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import IO, NamedTuple

from streamprc._logs.folders import folder_columns
from streamprc._sources import content
from streamprc._sources.folders import shown

MOST_COMPARED = 8  # of the files that start alike, so that the work does not grow as their square

Pair = tuple[str, str]


@dataclass
class Copies:
    """Pairs of paths."""

    certain: list[Pair] = field(default_factory=list)
    possible: list[Pair] = field(default_factory=list)

    def notes(self, *, of_labels: bool) -> list[str]:
        """A label that is given twice does no harm, so a possible copy of labels is not told."""
        notes = []
        if self.certain:
            notes.append(f"{_named(self.certain)} hold the same rows, which are counted once.")
        if self.possible and not of_labels:
            notes.append(
                f"{_named(self.possible)} share rows, but may not be copies, so "
                "both are counted. If one is a copy, leave it out."
            )
        return notes


def _named(pairs: list[Pair]) -> str:
    one, other = min(sorted(map(shown, pair)) for pair in pairs)
    more = len(pairs) - 1
    return f"{one} and {other}" + (f", like {more:,} more pair{'s' * (more > 1)}," if more else "")


def pairs_among(paths: Iterable[str]) -> list[Pair]:
    first, *others = sorted(paths)
    return [(first, other) for other in others]


class _File(NamedTuple):
    path: str
    length: int
    fingerprint: str | None
    has_lines: bool  # enough of them to be known by
    has_unique_rows: bool


def without_copies(paths: Sequence[str], *, of_labels: bool) -> tuple[list[str], Copies]:
    """A file is left out if another holds all its rows, and that cannot be chance.

    The last word on a label holds, so of two equal files of labels the later one is kept.
    """
    copies, left_out = Copies(), set[str]()
    regular = [path for path in paths if os.path.isfile(path)]
    groups = _by_start(regular[::-1] if of_labels else regular)
    for files in (group for group in groups if len(group) > 1):
        kept: list[_File] = []
        for file in sorted(files, key=lambda file: -file.length):
            originals = sorted(kept[-MOST_COMPARED:], key=lambda x: x.length != file.length)
            if original := next((x for x in originals if _is_copy(file, x)), None):
                left_out.add(file.path)
                if not _is_same_file(file, original):
                    copies.certain.append((original.path, file.path))
            else:
                kept.append(file)
        copies.possible += pairs_among(file.path for file in kept)
    others = [x for group in groups for x in group if x.has_lines and x.path not in left_out]
    for original, *later in () if of_labels else _in_another_order(others):
        for file in later:
            if file.has_unique_rows:
                left_out.add(file.path)
                copies.certain.append((original.path, file.path))
            elif file.fingerprint != original.fingerprint:
                copies.possible.append((original.path, file.path))
    return [path for path in paths if path not in left_out], copies


def _in_another_order(files: list[_File]) -> list[list[_File]]:
    """Those that have the same lines. Each test costs more, and is of fewer files."""
    groups = _alike(files, lambda file: (file.length, *folder_columns(file.path).items()))
    for total in content.byte_sum_of, content.line_sum_of:
        groups = [some for group in groups for some in _alike(group, partial(_summed, total))]
    return groups


def _alike(files: list[_File], key: Callable[[_File], Hashable]) -> list[list[_File]]:
    groups: dict[Hashable, list[_File]] = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return [group for group in groups.values() if len(group) > 1]


def _summed(total: Callable[[IO[bytes]], int], file: _File) -> Hashable:
    with suppress(*content.DAMAGED), _open(file.path) as stream:
        return total(stream)
    return file.path  # Reading it will say that it is damaged.


def _by_start(paths: list[str]) -> list[list[_File]]:
    if len(paths) < 2:
        return []
    groups: dict[Hashable, list[_File]] = defaultdict(list)
    sizes = Counter(map(os.path.getsize, paths))
    any_zipped = any(map(content.is_gzip, paths))
    for path in paths:
        with _open(path) as file:
            start, length = content.read_start(file), content.length_of(file)
            if not start.startswith(content.PARQUET):
                fingerprint = content.fingerprint(start)
            elif any_zipped or sizes[os.path.getsize(path)] > 1:
                fingerprint = content.fingerprint_of_whole(file, start)
            else:
                continue
        if fingerprint or start.startswith((b"{", content.PARQUET)) or b"\n" in start.strip():
            has_lines = bool(fingerprint) and not start.startswith(content.NOT_LINES)
            groups[fingerprint or (length, content.digest(start))].append(
                _File(path, length, fingerprint, has_lines, content.has_unique_rows(start))
            )
    return list(groups.values())


def _open(path: str) -> IO[bytes]:
    file = content.open_raw(path)
    is_zipped = file.read(len(content.GZIP)) == content.GZIP
    file.seek(0)
    return content.unzipped(file) if is_zipped else file


def _is_same_file(one: _File, other: _File) -> bool:
    """Under two links, or beside its own archive."""
    names = {os.path.realpath(file.path).removesuffix(".gz") for file in (one, other)}
    return len(names) == 1 or os.path.samefile(one.path, other.path)


def _is_copy(file: _File, original: _File) -> bool:
    """Rows in different `key=value` folders are different rows."""
    if folder_columns(file.path) != folder_columns(original.path):
        return False
    if not (file.fingerprint or _is_same_file(file, original)):
        return False
    try:
        with _open(file.path) as copy, _open(original.path) as whole:
            while chunk := copy.read(content.CHUNK_BYTES):
                if whole.read(len(chunk)) != chunk:
                    return False
    except content.DAMAGED:  # Reading it will say so.
        return False
    return True
