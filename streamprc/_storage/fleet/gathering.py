"""The files of a directory, merged."""

import os
from collections.abc import Iterator
from typing import Any

from streamprc._accumulators.base import core_of
from streamprc._accumulators.building import build
from streamprc._accumulators.records.reader import Record, RecordReader
from streamprc._counts.state import State
from streamprc._counts.sums import Sum
from streamprc._errors import MergeError, StateError, warn
from streamprc._input.times import MICROS, instant
from streamprc._storage.files import StrPath, path_text, read_record


def gather(directory: StrPath) -> Any:
    """A new accumulator with each worker's newest state, merged.

    It reads every file in `directory` whose name does not start with a dot, and raises at one
    that it cannot load or merge. *Now* is the latest that any worker has published.

    >>> import tempfile
    >>> from streamprc import Confusion, gather, save
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     save(Confusion.from_counts(tp=1), f"{directory}/a.json.gz")
    ...     save(Confusion.from_counts(fn=3), f"{directory}/b.json.gz")
    ...     gather(directory).recall()
    0.25
    """
    name = path_text(directory, "directory")
    total, first = None, ""
    for path, record in _records(name):
        if total is None:
            total, first = Sum(core_of(result := build(record.state.emptied()))), path
        try:
            total.add(_in_time(record.state, path))
        except MergeError as error:
            others = "" if path == first else f" with {first!r}"
            raise MergeError(f"Cannot gather {path!r}{others}. {error}") from None
    if total is None:
        raise StateError(
            f"Cannot gather {name!r}: it holds no state. "
            "Check that a Publisher has been started on this directory."
        )
    total.finish()
    return result


def _in_time(state: State, path: str) -> State:
    """One fast clock must not make the fleet unreadable, nor expire the others' rows."""
    ahead, clock = state.settings.max_ahead, instant(state.settings.clock())
    if ahead is None or state.moment.now <= clock + ahead:
        return state
    warn(
        f"{path!r} was written {(state.moment.now - clock) // MICROS:,} seconds ahead of this "
        "clock, so its rows are moved back by that much. Set the clocks alike."
    )
    return state.rewound(clock)


def _records(directory: str) -> Iterator[tuple[str, Record]]:
    reader = RecordReader()
    for path, entry in sorted(_entries(directory).items()):
        try:
            if entry.is_file():
                yield path, read_record(path, reader)
            elif not entry.is_dir():
                raise StateError(f"Cannot load {path!r}: it is not a regular file.")
        except FileNotFoundError:  # A dead worker's file was removed since the listing.
            continue
        except OSError as error:
            raise StateError(f"Cannot load {path!r}: {error.strerror}.") from error


def _entries(directory: str) -> dict[str, os.DirEntry[str]]:
    """By path, since a file that is replaced during the listing can be listed twice."""
    try:
        with os.scandir(directory) as entries:
            return {entry.path: entry for entry in entries if not entry.name.startswith(".")}
    except OSError as error:
        raise StateError(
            f"Cannot gather {directory!r}: it holds no state that can be read ({error.strerror}). "
            "Pass the directory that the workers publish to."
        ) from error
