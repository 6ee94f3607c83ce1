"""The file of `--state`. Every later release must open it: docs/format.md has the format."""

import base64
import json
import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from streamprc._accumulators.building import build
from streamprc._cli.board.scoreboard import Scoreboard
from streamprc._cli.board.totals import Totals
from streamprc._cli.flags import flag_of
from streamprc._cli.states import WATCH, parts_in
from streamprc._cli.watch.migrations import migrated, migrated_parts, migrated_totals
from streamprc._cli.watch.plan import Plan
from streamprc._errors import StateError, quote
from streamprc._monitor import JoinStats
from streamprc._monitor.join.database import SQLITE_MAGIC, visiting
from streamprc._sources.folders import STDIN
from streamprc._sources.positions import moved
from streamprc._storage import dumps, load_with, save_with
from streamprc._storage.locks import Lock

VERSION = 2


def new_note(plan: Plan, reading: dict[str, Any]) -> dict[str, Any]:
    """What is stored with the counts. `reading` says how far the logs have been read."""
    return {
        "format": WATCH,
        "version": VERSION,
        "options": plan.counting(),
        "home": _home(plan),
        "files": _files(plan),
        **reading,
    }


def of_board(board: Scoreboard, apart: Collection[str] = ()) -> dict[str, Any]:
    """The rest of the note: every part but those that are stored `apart`."""
    parts = {name: x for name, x in board.parts.items() if name not in apart}
    texts = {name: base64.b64encode(dumps(x)).decode() for name, x in parts.items()}
    return {"parts": texts, "totals": asdict(board.totals)}


def save(path: str, board: Scoreboard, note: dict[str, Any]) -> None:
    """Typing can pool labels, so `merge` gets typed counts, and a restart those in the note."""
    save_with(build(board.standings().counts()), path, note | of_board(board))


def restore(board: Scoreboard, note: dict[str, Any], join: JoinStats | None = None) -> None:
    parts = parts_in(note)
    if note["version"] == 1:
        board.restore(
            migrated_parts(parts, board), replace(migrated_totals(note, join), is_migrated=True)
        )
    else:
        board.restore(parts, Totals(**note["totals"]))


def claim(plan: Plan) -> Lock | None:
    try:
        return Lock(plan.state) if plan.state else None
    except BlockingIOError:
        raise StateError(
            f"{plan.state} is in use by another monitor. Stop that one, or pass another --state."
        ) from None
    except OSError as error:
        raise OSError(error.errno, error.strerror, plan.state) from None


def read_note(plan: Plan) -> dict[str, Any] | None:
    """That of the state, which must fit the plan; None if there is no state yet."""
    path = plan.state
    if path is None or not os.path.exists(path):
        return None
    if not os.path.isfile(path):
        raise StateError(f"--state is {quote(path)}, which is not a regular file.")
    with open(path, "rb") as file:
        start = file.read(len(SQLITE_MAGIC))
    if not start:
        return None
    note = _note_of_join(path) if start == SQLITE_MAGIC else load_with(path)[1] or {}
    if note is None:
        return None
    if not isinstance(note, dict) or note.get("format") != WATCH:
        raise StateError(f"{path} holds counts, but no place in a log. Pass another --state.")
    if note["version"] > VERSION:
        raise StateError(
            f"{path} has version {note['version']} of the state of watch, but this release reads "
            f"up to version {VERSION}. Upgrade streamprc."
        )
    note = migrated(note)
    if differences := _differences(note, plan):
        raise StateError(
            f"{path} was written {'; and '.join(differences)}. Pass the options that it was "
            "written with, or another --state."
        )
    return _moved(note, plan)


def _note_of_join(path: str) -> Any:
    """None if the monitor was killed before it had stored anything."""
    with visiting(path) as database:
        if database.open():
            return None
        facts = database.facts()
    return json.loads(facts["note"]) or ({} if any(facts["stats"].values()) else None)


def _home(plan: Plan) -> str:
    return os.path.dirname(os.path.abspath(plan.state or ""))


def _files(plan: Plan) -> dict[str, list[str]]:
    return {
        name: sorted(path if path == STDIN else os.path.abspath(path) for path in paths)
        for name, paths in plan.files().items()
    }


def _carried(path: str, note: dict[str, Any], plan: Plan) -> str:
    """Where a path is now if it has moved together with the state."""
    with suppress(ValueError):  # On Windows there is no way from one drive to another.
        if path != STDIN:
            return os.path.normpath(os.path.join(_home(plan), os.path.relpath(path, note["home"])))
    return path


def _moved(note: dict[str, Any], plan: Plan) -> dict[str, Any]:
    for name, paths in _files(plan).items():
        if paths != note["files"][name] and (position := note["feeds"][name]["position"]):
            note["feeds"][name]["position"] = moved(position, lambda x: _carried(x, note, plan))
    return note


def _differences(note: dict[str, Any], plan: Plan) -> list[str]:
    found, files = [], _files(plan)
    for name, flag in ("log", "the log"), ("labels", "--labels"):
        was, now = note["files"].get(name), files.get(name)
        if was != now and sorted(_carried(path, note, plan) for path in was or ()) != now:
            hint = " (quote a pattern, so that the shell leaves it)" * (len(now or ()) > 1)
            found.append(_difference(flag, was, now) + hint)
    if found:
        return found
    options = plan.counting()
    changed = [name for name, now in options.items() if note["options"].get(name) != now]
    if "window" in changed and not plan.options.step:  # The step only follows from it.
        changed = [name for name in changed if name != "step"]
    return [
        _difference(flag_of(name), note["options"].get(name), options[name]) for name in changed
    ]


def _difference(flag: str, was: Any, now: Any) -> str:
    def spelled(value: Any) -> str:
        values = value if isinstance(value, list) else [value]
        return flag if value is True else " ".join(f"{flag} {x}" for x in values)

    if was is None:
        return f"without {spelled(now)}"
    return f"with {spelled(was)}, " + (
        "which is now missing" if now is None else f"not {spelled(now)}"
    )
