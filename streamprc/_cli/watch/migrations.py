"""Version 1 of the state of `watch`, as the present version has it."""

import os
from dataclasses import replace
from typing import Any

from streamprc._accumulators.base import core_of
from streamprc._accumulators.building import build
from streamprc._cli.board.scoreboard import Scoreboard
from streamprc._cli.board.totals import Totals
from streamprc._counts.transforms import pooled
from streamprc._kernel.entries import NEVER
from streamprc._monitor import JoinStats
from streamprc._sources.positions import position_in
from streamprc._windows.timekeeper import Moment


def migrated(note: dict[str, Any]) -> dict[str, Any]:
    """Each feed had one log, and a memory of its own."""
    if note["version"] > 1:
        feeds = {
            name: x | {"position": position_in(note, name)} for name, x in note["feeds"].items()
        }
        return note | {"feeds": feeds}
    facts = {name: x for feed in note["feeds"].values() for name, x in feed["memory"].items()}
    files = {name: paths[:1] for name, paths in note["files"].items()}
    feeds = {
        name: {"progress": feed["progress"], "position": position_in(note, name)}
        for name, feed in note["feeds"].items()
    }
    home = next(filter(None, (_home(*paths) for paths in note["files"].values())), os.sep)
    return note | {"memory": {"facts": facts}, "files": files, "feeds": feeds, "home": home}


def _home(path: str, relative: str | None = None) -> str | None:
    """A directory from which `relative` leads to `path`, as it did from the state's."""
    if relative is None:
        return None
    steps = relative.split(os.sep)
    up = steps.count(os.pardir)
    shared = os.path.join(path, *[os.pardir] * (len(steps) - up))
    return os.path.normpath(os.path.join(shared, *["?"] * up))


def migrated_totals(note: dict[str, Any], join: JoinStats | None) -> Totals:
    if join is None:
        progress = note["feeds"]["log"]["progress"]
        return Totals(progress["rows"] + progress["unlabelled_rows"], progress["rows"])
    defaulted = join.expired * (note["options"]["default"] is not None)
    return Totals(
        join.matched + join.pending + join.expired, join.matched + defaulted, 0, defaulted
    )


def migrated_parts(parts: dict[str, Any], board: Scoreboard) -> dict[str, Any]:
    """A series of rows gave each row a tick, and took its last step from the total."""
    if "total" in board.parts and "total" not in parts:  # Timed rows did without.
        parts = parts | {"total": build(pooled(core_of(parts["counts"]).state()))}
    cadence = board.labelled.cadence
    if cadence is None or not cadence.by_row:
        return parts
    old, series = core_of(parts["series"]).state(), board.parts["series"]
    if old.moment.now != NEVER:
        entries, now = old.parts[None], int(cadence.tick_of(old.moment.now))
        settings = core_of(series).settings
        ticks = cadence.tick_of(entries.times() * old.settings.extent.step)
        entries = replace(entries, t=ticks // settings.extent.step)
        series = build(
            old._replace(settings=settings, moment=Moment(now, now), parts={None: entries})
        )
    parts = parts | {"series": series}
    if "last step" in board.parts:
        total = core_of(build(pooled(core_of(parts.get("total", parts["counts"])).state()))).state()
        rows = replace(total.parts[None], t=None)
        parts["last step"] = build(total._replace(moment=Moment(timed=False), parts={None: rows}))
    return parts
