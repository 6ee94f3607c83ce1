"""The note and the accumulators of an older `watch --state`, as the present version has them."""

import os
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from streamprc._counts.core import Core
from streamprc._counts.state import State
from streamprc._counts.transforms import pooled
from streamprc._kernel.entries import NEVER
from streamprc._monitor.join.stats import JoinStats
from streamprc._pipeline.planning import KEPT_STEPS
from streamprc._sources.positions import position_in
from streamprc._spec import Spec
from streamprc._summary.snapshot import Totals
from streamprc._summary.steps import StepSize
from streamprc._windows.extent import Extent
from streamprc._windows.timekeeper import Moment

Note = dict[str, Any]


def migrated_note(note: Note, join: JoinStats | None) -> Note:
    """Its `version` stays, since a monitor has more to do for the first."""
    if note["version"] > 2:
        return note
    feeds = {
        name: {
            "progress": {k: x for k, x in feed["progress"].items() if k != "position"},
            "position": position_in(note, name),
        }
        for name, feed in note["feeds"].items()
    }
    ids = {name: [x] for name in ("id", "label_id") if (x := note["options"].get(name))}
    changed = {"feeds": feeds, "options": note["options"] | ids}
    return note | changed | (_of_version_1(note, join) if note["version"] == 1 else {})


def _of_version_1(note: Note, join: JoinStats | None) -> Note:
    """Each feed had one log, and a memory of its own."""
    facts = {name: x for feed in note["feeds"].values() for name, x in feed["memory"].items()}
    return {
        "memory": {"facts": facts},
        "files": {name: paths[:1] for name, paths in note["files"].items()},
        "home": next(filter(None, (_home(*paths) for paths in note["files"].values())), os.sep),
        "totals": asdict(replace(_totals(note, join), is_migrated=True)),
    }


def _home(path: str, relative: str | None = None) -> str | None:
    """A directory from which `relative` leads to `path`, as it did from the state's."""
    if relative is None:
        return None
    steps = relative.split(os.sep)
    up = steps.count(os.pardir)
    shared = os.path.join(path, *[os.pardir] * (len(steps) - up))
    return os.path.normpath(os.path.join(shared, *["?"] * up))


def _totals(note: Note, join: JoinStats | None) -> Totals:
    if join is None:
        progress = note["feeds"]["log"]["progress"]
        return Totals(progress["rows"] + progress["unlabelled_rows"], progress["rows"])
    defaulted = 0 if note["options"]["default"] is None else join.expired
    rows = join.matched + join.pending + join.expired
    return Totals(rows, join.matched + defaulted, defaulted=defaulted)


def migrated_states(note: Note, states: dict[str, State]) -> dict[str, State]:
    """In version 1 a series of rows gave each row a tick, and the total served as its last step."""
    if note["version"] > 1:
        return states
    spec = Spec.of_record(note["options"])
    if spec.by and isinstance(spec.window, int) and "total" not in states:
        states = states | {"total": Core.of(pooled(states["counts"])).state()}
    steps = StepSize.of(spec)
    if steps is None or not steps.by_row:
        return states
    states = dict(states)
    if (old := states.pop("series")).moment.now != NEVER:
        states["series"] = _in_ticks(old, steps)
    if steps.rolls:
        total = Core.of(pooled(states.get("total", states["counts"]))).state()
        rows = replace(total.parts[None], t=None)
        states["last step"] = total._replace(moment=Moment(timed=False), parts={None: rows})
    return states


def _in_ticks(series: State, steps: StepSize) -> State:
    extent = Extent.parse(steps.reach(KEPT_STEPS), steps.pane)
    entries, now = series.parts[None], int(steps.tick_of(np.array(series.moment.now)))
    ticks = steps.tick_of(entries.times() * series.settings.extent.step)
    return series._replace(
        settings=replace(series.settings, extent=extent),
        moment=Moment(now, now),
        parts={None: replace(entries, t=ticks // extent.step)},
    )
