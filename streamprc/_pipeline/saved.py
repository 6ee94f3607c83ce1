"""A snapshot in a file, and any stored counts as a snapshot. docs/format.md has the format."""

import base64
import gzip
import os
import zlib
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from streamprc._accumulators.base import core_of
from streamprc._accumulators.building import build
from streamprc._counts.core import Core
from streamprc._counts.state import State
from streamprc._counts.transforms import pooled
from streamprc._errors import StateError
from streamprc._monitor.join.database import SQLITE_MAGIC
from streamprc._monitor.join.stats import JoinStats
from streamprc._pipeline.joins.opening import read_stored_join
from streamprc._pipeline.label_typing import typed_snapshot
from streamprc._pipeline.migrations import migrated_note, migrated_states
from streamprc._pipeline.strays import Strays
from streamprc._sources.addresses import Address
from streamprc._sources.remote.downloads import local_copy
from streamprc._spec import Spec
from streamprc._storage.blobs import dump_state, loads
from streamprc._storage.files import load_with, save_with
from streamprc._storage.fleet.gathering import gather
from streamprc._summary.snapshot import Accumulators, Snapshot, Totals

WATCH, REPORT = "streamprc watch", "streamprc report"  # the formats of a note
VERSION = 3
_START_BYTES = 1 << 12  # enough to tell a state by
_RECORD = b'{"format":"streamprc'

Note = dict[str, Any]


class EmptyStateError(StateError):
    """Its monitor was killed before it had stored anything."""


class Stored(NamedTuple):
    """What a file holds. Only the command writes a `note`."""

    states: dict[str, State]  # under the names of `Accumulators.named`
    note: Note | None = None
    join: JoinStats | None = None
    join_settings: dict[str, Any] | None = None


def new_note(kind: str, spec: Spec, states: dict[str, State], totals: Totals) -> Note:
    parts = {name: base64.b64encode(dump_state(state)).decode() for name, state in states.items()}
    facts = {"options": spec.record(), "parts": parts, "totals": asdict(totals)}
    return {"format": kind, "version": VERSION, **facts}


def save_snapshot(snapshot: Snapshot, path: str) -> None:
    """`streamprc.load` gives its final counts. Rows that are still provisional are left out."""
    final = replace(snapshot.states, labelled=snapshot.final, settled=None)
    # Typing may have given two labels one name. Loading adds up their cells.
    states = final.map(lambda state: Core.of(state).state()).named()
    counts = states.pop("counts")
    note = new_note(REPORT, snapshot.spec, states, snapshot.totals) | {
        "settled": snapshot.states.settled is not None,
        "classes": list(snapshot.classes),
        "join": snapshot.join and asdict(snapshot.join),
        "feed_names": list(snapshot.feeds),
        "pooled_as_negative": list(snapshot.pooled_as_negative),
        "notes": list(snapshot.notes),
    }
    save_with(build(counts), path, note)


def read_stored(path: str) -> Stored:
    """A saved accumulator, a publisher's directory, or the file of a join that is not running."""
    if isinstance(path, Address):
        return _read_remote(path)
    if os.path.isdir(path):
        return Stored({"counts": core_of(gather(path)).state()})
    if _is_database(path):
        if (join := read_stored_join(path)) is None:
            raise EmptyStateError(f"{path} holds nothing yet.")
        names, accumulators = ("counts", "settled counts"), join.accumulators
        states = {name: core_of(x).state() for name, x in zip(names, accumulators, strict=False)}
        stored = Stored(states, join.note, join.stats, join.settings)
    else:
        counts, note = load_with(path)
        stored = Stored({"counts": core_of(counts).state()}, note)
    note = stored.note
    if not isinstance(note, dict) or note.get("format") not in (WATCH, REPORT):
        return stored._replace(note=None)
    if note["version"] > VERSION:
        raise StateError(
            f"{path} has version {note['version']} of the command's state, but this release reads "
            f"up to version {VERSION}. Upgrade streamprc."
        )
    texts = note.get("parts", {})
    parts = {name: core_of(loads(base64.b64decode(x))).state() for name, x in texts.items()}
    states = migrated_states(note, stored.states | parts)
    return stored._replace(states=states, note=migrated_note(note, stored.join))


def _read_remote(address: Address) -> Stored:
    with local_copy(address) as copy:
        if copy is None:
            raise StateError(f"There is no saved state at {address}.")
        try:
            return read_stored(copy)
        except StateError as error:
            raise StateError(str(error).replace(copy, address)) from None


def read_snapshot(path: str) -> Snapshot:
    stored = read_stored(path)
    states, note = Accumulators.of_named(stored.states), stored.note
    if note is None:
        spec = Spec.of_record(stored.join_settings or {})
        classes = sorted(states.labelled.counts.classes())
        return Snapshot(spec, states, _totals_of(stored, spec), classes, join=stored.join)
    spec, totals = Spec.of_record(note["options"]), Totals(**note["totals"])
    if note["format"] == WATCH:
        snapshot = typed_snapshot(spec, states, totals)
        notes = Strays(spec, note.get("strays", {})).notes
        return replace(snapshot, join=stored.join, feeds=note.get("feed_names", ()), notes=notes)
    return Snapshot(
        spec,
        replace(states, settled=states.labelled) if note["settled"] else states,
        totals,
        note["classes"],
        join=note["join"] and JoinStats(**note["join"]),
        feeds=note["feed_names"],
        pooled_as_negative=note["pooled_as_negative"],
        notes=note["notes"],
        has_only_settled=note["settled"],
    )


def _totals_of(stored: Stored, spec: Spec) -> Totals:
    """As far as the library's own files tell them."""
    if join := stored.join:
        defaulted = 0 if spec.default is None else join.expired
        return Totals(
            rows=join.matched + join.pending + join.expired,
            labelled=join.matched + defaulted,
            settled=join.matched + join.expired,
            settled_unlabelled=join.expired - defaulted,
        )
    counts = stored.states["counts"]
    rows = sum(entries.totals()[0] for entries in counts.parts.values())
    unlabelled = 0
    if counts.settings.codec.takes_unlabelled:
        unlabelled = Core.of(pooled(counts)).evaluation().bins.unlabelled_rows
    return Totals(rows, rows - unlabelled)


def holds_no_position(path: str) -> bool:
    """A monitor, a join or a Spark sink also keeps its position in the stream there."""
    if _is_database(path):
        return False
    note = load_with(path)[1]
    return note is None or (isinstance(note, dict) and note.get("format") == REPORT)


def is_state(path: str) -> bool:
    """And not a log."""
    if isinstance(path, Address):
        with local_copy(path, _START_BYTES) as start:
            return start is not None and is_state(start)
    if _is_database(path):
        return True
    if os.path.isfile(path):
        with suppress(gzip.BadGzipFile, zlib.error, EOFError), gzip.open(path) as file:
            return file.read(len(_RECORD)) == _RECORD
    return False


def _is_database(path: str) -> bool:
    if not os.path.isfile(path):  # A pipe can be read only once.
        return False
    with open(path, "rb") as file:
        return file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
