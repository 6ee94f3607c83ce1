"""The incidents in the rows that a core holds."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

import numpy as np

from streamprc._counts.codecs.pairs import PairCodec
from streamprc._counts.core import Core
from streamprc._counts.explaining import named_parts
from streamprc._counts.keys import Key, key_order
from streamprc._counts.outcomes import Outcome, positive_class
from streamprc._counts.settings import Settings
from streamprc._counts.state import ALL_PANES, State
from streamprc._errors import WindowError
from streamprc._input.labels import Label
from streamprc._kernel.entries import Entries, Ints
from streamprc._scores.findings import Incident
from streamprc._scores.incidents.cycles import wall_clock
from streamprc._scores.incidents.falls import find_falls
from streamprc._scores.incidents.telling import incident_of, with_total
from streamprc._scores.incidents.watched import Watched
from streamprc._scores.mistakes import WATCHED, require_score
from streamprc._windows.extent import Length
from streamprc._windows.steps import Steps
from streamprc._windows.subwindow import Subwindow
from streamprc._windows.timekeeper import Moment

MAX_CELLS = 20_000_000
_STEPS_IN_A_ROW_WINDOW = 50


class _History(NamedTuple):
    """The entries of some keys, on the same steps."""

    parts: dict[Key, Entries]
    edges: Ints
    starts: Sequence[datetime | int]
    unfinished: bool


def incidents(
    core: Core, score: str, every: Length | None, pos_label: object, tz: object
) -> list[Incident]:
    require_score(score, WATCHED)
    with core.lock:
        positive = positive_class(core.settings, score, core.classes(), pos_label)
        labels = core.entries()[1]
        histories = [_settled(x, core.provisional_panes()) for x in _histories(core, every, tz)]
    outcome, label = Outcome(score, positive), None if pos_label is None else positive
    settings = replace(core.settings, extent=core.time.extent)
    found = [
        incident
        for history in histories
        for incident in _found(settings, history, outcome, labels, label, 1 / len(histories))
    ]
    return sorted(found, key=lambda incident: incident.start)


def incidents_in_steps(
    steps: Steps,
    settings: Settings,
    labels: Sequence[Label | None],
    score: str,
    provisional: tuple[int, int] | None,
) -> list[Incident]:
    """For a picture of a series. There are none of a score that cannot be watched."""
    if (
        score not in WATCHED
        or not isinstance(settings.codec, PairCodec)
        or provisional == ALL_PANES
    ):
        return []
    if not len(edges := _edges(steps)):
        return []
    parts: dict[Key, Entries] = {None: steps.between(edges[0], edges[-1]).heads()}
    positive = settings.codec.positive(State(settings, labels, Moment(), parts).classes())
    if positive is None and score != "accuracy":
        return []
    history = _settled(_History(parts, edges, steps.starts(), True), provisional)
    return _found(settings, history, Outcome(score, positive), labels, None, 1)


def _histories(core: Core, every: Length | None, tz: object) -> list[_History]:
    extent, whole = core.time.extent, core.subwindow()
    if not extent.step and not extent.rows:
        raise WindowError(
            "Incidents need the order of the rows, which this accumulator does not keep. Use a "
            "window, such as Confusion('30d', step='1h'), or a history: step='1h' or step=1000."
        )
    keys = sorted(core.keys(), key=key_order) if core.settings.segmented else [None]
    parts = {key: core.subwindow(key).entries().heads() for key in keys}
    if extent.step:
        oldest = min(keys, key=lambda key: parts[key].times().min(initial=2**62), default=None)
        step = extent.text(1) if every is None else every
        return [_history(parts, core.subwindow(oldest), step, tz)]
    # Each row window numbers its own rows, so no two segments have the same steps.
    Steps(whole, whole.length if every is None else every, None, tz)
    return [
        _history(
            {key: replace(e, t=e.passed + np.arange(len(e)))},
            core.subwindow(key),
            _rows_in_a_step(len(e), whole.length) if every is None else every,
            tz,
        )
        for key, e in parts.items()
    ]


def _rows_in_a_step(held: int, window: int) -> int:
    """Until the window is full it goes 1, 2, 5, 10 and so on, so that incidents seldom move."""
    most = max(held // _STEPS_IN_A_ROW_WINDOW, 1)
    if held >= window:
        return most
    unit: int = 10 ** (len(str(most)) - 1)
    return max(step for step in (unit, 2 * unit, 5 * unit) if step <= most)


def _history(
    parts: dict[Key, Entries], subwindow: Subwindow, every: Length, tz: object
) -> _History:
    steps = Steps(subwindow, every, None, tz)
    if len(steps) * len(parts) > MAX_CELLS:
        raise WindowError(
            f"{len(parts):,} segments of {len(steps):,} steps are past the limit of "
            f"{MAX_CELLS:,} in all. Pass a longer `every`, or take the incidents of last(...)."
        )
    return _History(parts, _edges(steps), steps.starts(), not subwindow.ago)


def _edges(steps: Steps) -> Ints:
    """Where the steps of a series overlap, each keeps the rows that it adds."""
    bounds = list(steps.bounds(slice(None)))
    return np.array([start for start, _ in bounds[:1]] + [end for _, end in bounds], np.int64)


def _settled(history: _History, provisional: tuple[int, int] | None) -> _History:
    """The labels that come first may not be typical, so steps that await some are left out."""
    if provisional is None:
        return history
    if provisional == ALL_PANES:
        raise WindowError(
            "These rows are provisional: some still wait for a label, and the labels that come "
            "first may not be typical. Take the incidents of the join's settled accumulator."
        )
    count = int(np.count_nonzero(history.edges[1:] <= provisional[0]))
    if count == len(history.starts):
        return history
    return _History(history.parts, history.edges[: count + 1], history.starts[:count], False)


def _found(
    settings: Settings,
    history: _History,
    outcome: Outcome,
    labels: Sequence[Label | None],
    label: Label | None,
    budget: float,
) -> list[Incident]:
    if not history.starts or not history.parts:
        return []
    keys = list(history.parts)
    side = outcome.by_step(list(history.parts.values()), labels, history.edges)
    has_total = settings.segmented and bool(settings.extent.step)
    watched = with_total(side, keys) if has_total else Watched(*side[:2], (), side.weights)
    watched = watched._replace(both_ways=outcome.score == "flag_rate")
    clock = wall_clock(history.starts)
    falls = find_falls([watched], clock, unfinished=history.unfinished, budget=budget)
    names, parts = named_parts(settings.names, keys) if falls else ((), [])
    classes_in = partial(outcome.classes_in, list(history.parts.values()), labels, history.edges)
    told = partial(incident_of, label=label, others=falls, classes_in=classes_in)
    found = [told(fall, watched, outcome.score, history.starts, names, parts) for fall in falls]
    if settings.segmented and not has_total:
        where = dict(zip(names, parts[0], strict=True)) if found else {}
        return [replace(each, key=keys[0], where=where) for each in found]
    return found
