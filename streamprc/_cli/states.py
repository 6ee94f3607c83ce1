"""Stored counts, wherever they are kept."""

import json
import os
from typing import Any

from streamprc._cli.watch.state import FORMAT as WATCH
from streamprc._logs.label_types import typed
from streamprc._monitor.store import SQLITE_MAGIC, visiting
from streamprc._storage import gather, load_with, loads


def read_state(path: str) -> Any:
    """A saved accumulator, a publisher's directory, or the file of a join that is not running."""
    if os.path.isdir(path):
        return gather(path)
    return _target_of_join(path) if _is_database(path) else load_with(path)[0]


def holds_only_counts(path: str) -> bool:
    """A monitor, a join or a Spark sink also keeps its place in the stream there."""
    return not _is_database(path) and load_with(path)[1] is None


def _is_database(path: str) -> bool:
    if not os.path.isfile(path):  # A pipe can be read only once.
        return False
    with open(path, "rb") as file:
        return file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC


def _target_of_join(path: str) -> Any:
    with visiting(path) as store:
        store.open()
        facts, stored = store.saved()
    target, note = loads(stored), json.loads(facts["note"])
    if isinstance(note, dict) and note.get("format") == WATCH:  # Its join counts text.
        options = note["options"]
        return typed(target, pos_label=options["pos_label"], scored=bool(options["score"]))
    return target
