"""The file of `watch --state`: the counts and the position in each source, saved as one."""

import os
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from streamprc._accumulators.building import build
from streamprc._errors import InputError, StateError, quote
from streamprc._pipeline.joins.join import Join, StoredJoin
from streamprc._pipeline.joins.opening import open_join, open_stored_join
from streamprc._pipeline.label_typing import typed_snapshot
from streamprc._pipeline.planning import feed_names
from streamprc._pipeline.runner import Runner, join_rules
from streamprc._pipeline.saved import WATCH, EmptyStateError, Note, Stored, new_note, read_stored
from streamprc._pipeline.scoreboard import Scoreboard
from streamprc._sources.addresses import is_remote
from streamprc._sources.opening import STDIN
from streamprc._sources.positions import moved
from streamprc._spec import Spec, as_flags
from streamprc._storage.files import save_with
from streamprc._storage.locks import FileLock
from streamprc._summary.snapshot import Accumulators, Totals


class StateFile:
    """It refuses a state that does not fit `spec`. Without a `path`, it stores nothing.

    With --labels it is the join's own file, and otherwise a record of the counts.
    """

    def __init__(self, path: str | None, spec: Spec) -> None:
        self.path, self._home = path, os.path.dirname(os.path.abspath(path or ""))
        self._join: StoredJoin | None = None
        self._lock: FileLock | None = None
        if lock := self._locked():
            lock.close()  # Reading a join's file takes the same lock.
        self._stored = self._read()
        self.note = note = self._stored and self._stored.note
        self.spec = _with_wait(spec, note)
        if note:
            self._require_fit(note)
            self._follow_move(note)

    def _locked(self) -> FileLock | None:
        try:
            return FileLock(self.path) if self.path else None
        except BlockingIOError:
            raise StateError(
                f"{self.path} is in use by another monitor. Stop that one, or pass another --state."
            ) from None
        except OSError as error:
            raise OSError(error.errno, error.strerror, self.path) from None

    def _read(self) -> Stored | None:
        path = self.path
        if path is None or not os.path.exists(path):
            return None
        if not os.path.isfile(path):
            raise StateError(f"--state is {quote(path)}, which is not a regular file.")
        if not os.path.getsize(path):
            return None
        try:
            stored = read_stored(path)
        except EmptyStateError:
            return None
        if stored.note and stored.note["format"] == WATCH:
            return stored
        if stored.join and not any(asdict(stored.join).values()):  # It was killed at its start.
            return None
        raise StateError(f"{path} holds counts, but no position in a log. Pass another --state.")

    def _files(self) -> dict[str, list[str]]:
        named = {"log": self.spec.logs, "labels": self.spec.labels}
        return {name: sorted(map(_absolute, paths)) for name, paths in named.items() if paths}

    def _carried(self, path: str, note: Note) -> str:
        """Where a path is now, if it has moved together with the state."""
        with suppress(ValueError):  # On Windows there is no way from one drive to another.
            if os.path.isabs(path):
                relative = os.path.relpath(path, note["home"])
                return os.path.normpath(os.path.join(self._home, relative))
        return path

    def _require_fit(self, note: Note) -> None:
        if differences := self._other_files(note) or self._other_options(note):
            raise StateError(
                f"{self.path} was written {'; and '.join(differences)}. Pass the options that it "
                "was written with, or another --state."
            )

    def _other_files(self, note: Note) -> list[str]:
        found, files = [], self._files()
        for name, flag in ("log", "the log"), ("labels", "--labels"):
            was, now = note["files"].get(name), files.get(name)
            if was != now and sorted(self._carried(path, note) for path in was or ()) != now:
                spelled = (" ".join(f"{flag} {x}" for x in paths or ()) for paths in (was, now))
                hint = " (quote a pattern, so that the shell leaves it)"
                found.append(_difference(*spelled) + (hint if len(now or ()) > 1 else ""))
        return found

    def _other_options(self, note: Note) -> list[str]:
        was, now = Spec.of_record(note["options"]).record(), self.spec.record()
        changed = [name for name in now if was[name] != now[name]]
        if "window" in changed and not self.spec.step:  # The step only follows from it.
            changed = [name for name in changed if name != "step"]
        return [
            _difference(*(None if x[name] is None else as_flags(name, x[name]) for x in (was, now)))
            for name in changed
        ]

    def _follow_move(self, note: Note) -> None:
        for name, paths in self._files().items():
            feed = note["feeds"][name]
            if paths != note["files"][name] and feed["position"]:
                feed["position"] = moved(feed["position"], lambda x: self._carried(x, note))

    def open(self, scoreboard: Scoreboard) -> Join:
        """Fill the scoreboard with what was saved, and give the join that goes with it."""
        spec, stored, self._stored = self.spec, self._stored, None
        if stored and stored.note:
            scoreboard.restore(stored.states, Totals(**stored.note["totals"]))
        if not spec.labels:
            self._lock = self._locked()
            return open_join(join_rules(spec))
        self._join = open_stored_join(join_rules(spec), self.path, spec.layout)
        if self.note and self.note["version"] == 1:  # It counted a row only once it had a label.
            for rows in self._join.waiting():
                scoreboard.count_predictions(rows, 0)
        return self._join

    def save(self, runner: Runner, reading: dict[str, Any]) -> None:
        """`reading` says how far the sources have been read."""
        assert self.path is not None
        scoreboard = runner.scoreboard
        with runner.lock:
            later = scoreboard.later_states()
        states = later()
        note = new_note(WATCH, self.spec, states.named(), scoreboard.totals)
        note |= {"home": self._home, "files": self._files(), **reading}
        note["feed_names"] = feed_names(self.spec)
        if self._join:
            with runner.lock:
                self._join.commit(note)
        else:  # `streamprc.load` gets typed counts, and a restart the text that the note has.
            labelled = Accumulators(states.labelled)
            typed = typed_snapshot(self.spec, labelled, scoreboard.totals).states.labelled.counts
            save_with(build(typed), self.path, note)

    def close(self) -> None:
        if self._lock:
            self._lock.close()


def _with_wait(spec: Spec, note: Note | None) -> Spec:
    if not spec.labels or spec.wait:
        return spec
    if note and note["options"].get("wait"):
        return replace(spec, wait=note["options"]["wait"])
    raise InputError(
        "watch --labels needs --wait: how long a label may take, such as --wait 30d. Labels that "
        "come later are not counted, and those are often the misses."
    )


def _absolute(address: str) -> str:
    return address if address == STDIN or is_remote(address) else os.path.abspath(address)


def _difference(was: str | None, now: str | None) -> str:
    if not was:
        return f"without {now}"
    return f"with {was}, not {now}" if now else f"with {was}, which is now missing"
