"""Keeping a join's rows and counts in step: when they are committed, and how a call is undone.

A change touches both SQLite and the target, and Ctrl-C or a full disk can stop it between the
two. So the changes since the last commit are remembered: going back to that commit and making
them again, all but the last, undoes it.
"""

import math
import os
import sqlite3
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

from streamprc._accumulators.base import Mergeable, core_of
from streamprc._errors import StateError, quote
from streamprc._kernel.entries import FOREVER
from streamprc._monitor.join.database import Database
from streamprc._monitor.join.matcher import Matcher
from streamprc._monitor.join.targets import TARGET, Checkpoint, Targets
from streamprc._storage.blobs import loads

_COMMIT_SECONDS = 1.0
_NAMES = "target", "settled"
_MONITOR = '"format": "streamprc watch"'  # in the note of a file of version 1 or 2
_SPILL_SECONDS = 0.05
_WORK_PER_COMMIT = 9  # so that commits take a tenth of the time at most


def stored_targets(database: Database) -> list[Any]:
    """The accumulators of a join that is not running."""
    targets = Targets(list(map(loads, database.records())))
    targets.replay(database.entries())
    return list(targets.accumulators)


class Journal:
    """Hold the join's lock. `settings` are the join's own, as JSON holds them."""

    def __init__(
        self, database: Database, matcher: Matcher, targets: Targets, settings: dict[str, Any]
    ) -> None:
        self._database, self._matcher, self._targets = database, matcher, targets
        self._settings = settings
        self._changes: list[Any] = []  # a function, then its arguments, and so on
        self._commits = 0
        self._due = self._commit_at = monotonic() + _COMMIT_SECONDS
        self._checkpoint: Checkpoint | None = None
        self._torn = False
        self.closed = False

    def open(self) -> None:
        """Resume from the file, or make its first commit."""
        if self._database.open():
            self._commit(whole=True)
            return
        facts = self._database.facts()
        if "settings" not in facts or _MONITOR in facts.get("note", ""):
            raise StateError(f"{self._database.name} is that of a monitor. Pass another path.")
        stored = stored_targets(self._database)
        self._require_same(facts["settings"], stored)
        for name, mine, theirs in zip(_NAMES, self._targets.accumulators, stored, strict=False):
            if mine.n and mine != theirs:
                raise StateError(
                    f"{self._database.name} has counts of its own, which would replace the "
                    f"{mine.n:,} rows in {name}. Pass an empty {name}."
                )
        self._database.upgrade()
        self._database.keep_changes()
        self._restore(facts, stored)
        if len(stored) < len(self._targets.cores):  # The settled rows start from here.
            self._commit(whole=True)

    def _require_same(self, settings: dict[str, Any], stored: list[Mergeable]) -> None:
        pairs = zip(stored, self._targets.cores, strict=False)
        differences = (core_of(m).settings.difference(core.settings) for m, core in pairs)
        difference = next(filter(None, differences), None)
        if len(stored) > len(self._targets.cores):
            difference = "one has settled= and the other has not"
        for name, value in self._settings.items():
            if settings[name] != value:
                difference = (
                    f"one has {name}={quote(settings[name])} and the other {name}={quote(value)}"
                )
        if difference:
            raise StateError(
                f"{self._database.name} and this one differ: {difference}. "
                "Pass the settings that it was made with, or another path."
            )

    def _restore(self, facts: dict[str, Any], stored: list[Mergeable]) -> None:
        for core, m in zip(self._targets.cores, stored, strict=False):
            core.reset(core_of(m).state())
        self._targets.entries.clear()
        self._matcher.restore(facts)
        self._commits = facts["commits"]

    @property
    def is_open_here(self) -> bool:
        return not self.closed and os.getpid() == self._database.owner

    def require_usable(self) -> None:
        if self.closed:
            raise StateError(f"{self._database.name} is closed. Make a new LabelJoin to go on.")
        if os.getpid() != self._database.owner:
            raise StateError(
                f"{self._database.name} belongs to the process that this one was forked from. "
                "Make each process its own join, after the fork."
            )
        if self._torn:
            self.mend()

    def run(self, change: Callable[..., None], arguments: tuple[Any, ...] = ()) -> None:
        """Make a change, whole or not at all."""
        kept = len(self._changes)
        try:
            self._changes += change, arguments
            change(*arguments)
            if monotonic() >= self._due:
                self._keep_up()
        except BaseException as error:
            self._undo(kept, error)
            raise

    def commit(self) -> None:
        self._due = self._commit_at = -math.inf
        self.run(lambda: None)

    def _keep_up(self) -> None:
        if monotonic() >= self._commit_at:
            self._commit(whole=not self._targets.are_large)
        else:  # A second's entries at once would hold up the call that commits.
            self._spill()
            self._due = min(self._commit_at, monotonic() + _SPILL_SECONDS)

    def _spill(self) -> int:
        entry = self._database.add_entries(self._targets.entries)
        self._targets.entries.clear()
        return entry

    def _commit(self, *, whole: bool) -> None:
        start, commits, checkpoint = monotonic(), self._commits + 1, self._checkpoint
        if whole:
            self._checkpoint, entry = None, 0
            self._database.replace_records(self._targets.records(), FOREVER)
            self._targets.entries.clear()
        else:
            if checkpoint and checkpoint.records and not checkpoint.is_alive():
                self._database.replace_records(checkpoint.records, checkpoint.entry)
                checkpoint.records = []
            entry = self._spill()
        facts = {"settings": self._settings, "commits": commits}
        self._database.commit(facts | self._matcher.facts())
        self._changes.clear()
        self._commits, end = commits, monotonic()
        self._commit_at = end + max(_COMMIT_SECONDS, _WORK_PER_COMMIT * (end - start))
        self._due = self._commit_at if whole else end + _SPILL_SECONDS
        if entry and (not checkpoint or _has_rested(checkpoint, end)):
            self._checkpoint = self._targets.checkpoint(entry)

    def _undo(self, kept: int, error: BaseException) -> None:
        self._torn = True
        del self._changes[kept:]
        self.mend()
        if isinstance(error, sqlite3.Error):
            raise self._database.failure(error) from error

    def mend(self) -> None:
        """Finish an undo. If this too is stopped, the next call begins with it."""
        if not self._torn:
            return
        try:
            self._database.roll_back()
            self._checkpoint, facts = None, self._database.facts()
            if facts["commits"] != self._commits:  # Stopped just after a commit went through.
                self._changes.clear()
            stored = stored_targets(self._database)
            with self._targets.cores[TARGET].lock:
                self._restore(facts, stored)
                for change, arguments in zip(self._changes[::2], self._changes[1::2], strict=True):
                    change(*arguments)
        except sqlite3.Error as error:
            raise self._database.failure(error) from error
        self._torn = False

    def close(self) -> None:
        if not self.is_open_here:
            return
        try:
            self.mend()
            self.run(partial(self._commit, whole=True))
        finally:
            self.closed = True
            self._database.close()


def _has_rested(checkpoint: Checkpoint, now: float) -> bool:
    rest = _WORK_PER_COMMIT * (checkpoint.ended - checkpoint.began)
    return not (checkpoint.is_alive() or checkpoint.records) and now >= checkpoint.ended + rest
