"""Which addresses name no file: not yet, or no longer."""

import errno
import math
import os
import time
from collections.abc import Iterable, Sequence

from streamprc._sources.folders import is_pattern
from streamprc._sources.follow.listing import Listing
from streamprc._sources.follow.tracing import Trace

ROTATION_SECONDS = 60  # how long a log that was renamed may take to be made anew


class Presence:
    """`had_files` holds the full paths of the addresses that have ever named a file."""

    def __init__(self, addresses: Sequence[str], had_files: Iterable[str]) -> None:
        self._paths = {address: os.path.abspath(address) for address in addresses}
        self._searched = {x for x in addresses if is_pattern(x) or os.path.isdir(x)}
        self.had_files = set(had_files).intersection(self._paths.values())
        self.address_of: dict[str, str] = {}  # for each log
        self._empty: list[str] = []
        self._excused_until: dict[str, float] = {}

    def update(self, listing: Listing, trace: Trace) -> None:
        named = set(listing.address_of.values())
        self.had_files.update(self._paths[address] for address in named)
        was_empty = self._empty
        self._empty = [address for address in self._paths if address not in named]
        known = {cursor.log for cursor in [*trace.found, *trace.removed, *trace.undecided]}
        renamed = {x.log for x, entry in trace.found.items() if x.name != entry.path}
        renamed.update(cursor.log for cursor in trace.undecided)
        for address in self._empty:
            if address in self._searched and renamed and address not in was_empty:
                self.had_files.discard(self._paths[address])  # Its files were moved on.
            elif self._paths[address] in renamed:
                self._excused_until[address] = time.monotonic() + ROTATION_SECONDS
        for address in named:
            self._excused_until.pop(address, None)
        kept = {log: address for log, address in self.address_of.items() if log in known}
        self.address_of = kept | listing.address_of

    @property
    def missing(self) -> list[str]:
        paths = (self._paths[address] for address in self._empty)
        return [path for path in paths if path not in self.had_files]

    @property
    def problems(self) -> list[str]:
        problems = []
        for address in self._empty:
            path, is_searched = self._paths[address], address in self._searched
            is_excused = time.monotonic() < self._excused_until.get(address, -math.inf)
            if not is_searched and os.path.isdir(path):
                problems.append(f"{path} cannot be read: {os.strerror(errno.EISDIR)}.")
            elif path in self.had_files and not is_excused:
                subject = f"Every log in {address}" if is_searched else address
                problems.append(f"{subject} has been deleted or moved away.")
        return problems
