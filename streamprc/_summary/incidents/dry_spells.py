"""The incidents in which predictions, or labels, stopped coming."""

import math
from collections.abc import Iterator

import numpy as np

from streamprc._counts.codecs.pairs import unpair
from streamprc._counts.state import State
from streamprc._input.calendar import zone
from streamprc._input.times import MICROS, to_datetime
from streamprc._scores.findings import Incident, dry_text
from streamprc._scores.incidents.volume import find_dry_spells
from streamprc._scores.phrases import percent, when_text
from streamprc._scores.tables import label_text
from streamprc._summary.feeds import Silence, predicted_as_default
from streamprc._summary.incidents import watching
from streamprc._summary.incidents.grid import StepGrid
from streamprc._summary.incidents.incident import STEPS_SHOWN, Course, Reported
from streamprc._summary.incidents.watching import wall_time
from streamprc._summary.snapshot import OWN_TRUTHS, UNLABELLED, Snapshot
from streamprc._summary.steps import Start


class DrySpells:
    def __init__(self, snapshot: Snapshot, grid: StepGrid, settled_grid: StepGrid | None) -> None:
        self._snapshot, self._grid, self._settled_grid = snapshot, grid, settled_grid
        self._zone = zone(snapshot.spec.tz)

    def of_rows(self, traffic: State) -> Iterator[Reported]:
        if (grid := self._grid).clock is None:
            return
        rows, starts = grid.rows_by_step(traffic), grid.starts
        spells = find_dry_spells(rows, grid.clock, unfinished=True)
        for spell in spells:
            end = None if spell.end is None else starts[spell.end]
            steps = watching.steps_around(spell, grid)
            course = Course("Rows", [starts[x] for x in steps], rows[steps].tolist(), False)
            yield self._dried_up(starts[spell.start], end, spell.before, spell.during, course)
        last = self._snapshot.silent_since
        if last is not None and not any(spell.end is None for spell in spells):
            start = to_datetime(last - last % MICROS).astimezone(self._zone)
            course = Course("Rows", starts[-STEPS_SHOWN:], rows[-STEPS_SHOWN:].tolist(), False)
            yield self._dried_up(start, None, float(np.median(rows[rows > 0])), 0, course)

    def _dried_up(
        self, start: Start, end: Start | None, before: float, during: float, course: Course
    ) -> Reported:
        text = dry_text("Predictions", start, end, before, during, tz=self._zone, now=wall_time())
        text = text.replace(" a step", f" in {self._grid.length_text()}", 1)
        return Reported(
            "rows", text, Incident("rows", None, start, end, before, during), course=course
        )

    def of_labels(self, silence: Silence) -> Reported:
        grid = self._grid
        start = grid.starts[grid.step_at(silence.start)]
        end = None if silence.end is None else grid.starts[grid.step_at(silence.end)]
        feed, when = label_text(silence.feed), when_text(start, self._zone, wall_time())
        text = f"No label has come from {feed}."
        if not math.isnan(silence.share_before):
            rows = "the rows" if silence.predicted is None else "those rows"
            text = (
                f"Labels from {feed} {'all but ' if silence.share_during else ''}stopped {when}"
                f"{_of_prediction(silence)}. "
                f"It had labelled {percent(silence.share_before)} of {rows}."
            )
        if end is not None:
            text += f" They were back {when_text(end, self._zone, wall_time(), since=start)}."
        facts = Incident("labels", None, start, end, silence.share_before, silence.share_during)
        return Reported("labels", text, facts, silence.feed, self._course_of_feed(silence))

    def _course_of_feed(self, silence: Silence) -> Course | None:
        feeds, grid = self._snapshot.states.feeds, self._settled_grid
        if not (feeds and grid):
            return None
        entries = feeds.parts[None]
        if silence.predicted is not None:
            entries = entries.take(predicted_as_default(feeds, self._snapshot.spec))
            feeds = feeds._replace(parts={None: entries})
        sources = np.array(feeds.labels, object)[unpair(entries.cell)[0]]
        is_own = sources != UNLABELLED if silence.feed == OWN_TRUTHS else sources == silence.feed
        own = grid.rows_by_step(feeds._replace(parts={None: entries.take(is_own)}))
        rows = grid.rows_by_step(feeds)
        shares = own / np.where(rows > 0, rows, np.nan)
        first = max(grid.step_at(silence.start) - STEPS_SHOWN // 2, 0)
        title = f"The share of rows with a label from {label_text(silence.feed)}"
        return Course(title + _of_prediction(silence), grid.starts[first:], shares[first:].tolist())


def _of_prediction(silence: Silence) -> str:
    predicted = silence.predicted
    return "" if predicted is None else f", for rows predicted as {label_text(predicted)}"
