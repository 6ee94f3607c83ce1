"""The steps in which incidents are looked for: those of --every, or else steps chosen to fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streamprc._counts.state import State
from streamprc._input import calendar
from streamprc._input.durations import duration
from streamprc._input.times import MICROS, to_datetime
from streamprc._kernel.entries import Ints, concatenate
from streamprc._scores.deviance import Floats
from streamprc._scores.incidents.cycles import wall_clock
from streamprc._spec import Spec
from streamprc._summary.ladder import LADDER, most_panes
from streamprc._summary.steps import MAX_STEPS, Start, StepSize
from streamprc._summary.wording import span_text

_ROWS_IN_A_STEP = 20  # that a score should count, on average
_FEWEST_STEPS = 24  # Steps are not lengthened for the sake of their rows if fewer would be left.
_STRAYS = 0.005  # of the rows, at either end
_UNITS = {duration("1d", "step"): "day", duration("7d", "step"): "week"}


@dataclass(frozen=True)
class StepGrid:
    """`edges` are the instants at which steps start, and at which the last one ends."""

    edges: Ints
    starts: Sequence[Start]
    step: int  # its usual length: in rows if the starts number rows, and else in microseconds

    @classmethod
    def of(
        cls, spec: Spec, rows: State, counted: float, most: int = MAX_STEPS
    ) -> "StepGrid | None":
        """For a history of `rows`, of which a score counts so many. None if it is empty."""
        heads = concatenate(list(rows.parts.values())).heads()
        if not len(heads):
            return None
        extent, size = rows.settings.extent, StepSize.of(spec)
        pane, times = extent.step, heads.times() * extent.step
        if extent.by_row or (size and size.by_row):
            length = size.every if size and not extent.by_row else pane // MICROS
            numbers = np.arange(times.min() // pane, times.max() // pane + 2)[-most - 1 :]
            return cls(numbers * pane, (numbers[:-1] * length).tolist(), length)
        first, last = _span(times, heads.counts())
        edges = _edges(first, last, pane, size.every, size.unit, spec) if size else None
        if edges is None:
            step = _fitting_step(last - first, pane, counted)
            edges = _edges(first, last, pane, step, _UNITS.get(step), spec)
            edges = _edges(first, last, pane, step, None, spec) if edges is None else edges
        if edges is None:
            return None
        edges, zone = edges[-most - 1 :], calendar.zone(spec.tz)
        starts = [to_datetime(edge).astimezone(zone) for edge in edges[:-1].tolist()]
        return cls(edges, starts, int(np.median(np.diff(edges))))

    def __len__(self) -> int:
        return len(self.starts)

    def length_text(self, steps: int = 1) -> str:
        if self.starts and isinstance(self.starts[0], int):
            return f"{steps * self.step:,} rows"
        return span_text(steps * self.step / MICROS, least=min(steps, 2))

    @cached_property
    def clock(self) -> Floats | None:
        return wall_clock(self.starts)

    def until(self, instant: int) -> "StepGrid":
        """With the steps that have begun by then."""
        count = int(self.edges[:-1].searchsorted(instant, "right"))
        return replace(self, edges=self.edges[: count + 1], starts=self.starts[:count])

    def panes(self, history: State) -> Ints:
        """The edges, as that history numbers its panes."""
        return self.edges // history.settings.extent.step

    def step_at(self, instant: int) -> int:
        return max(int(self.edges[:-1].searchsorted(instant, "right")) - 1, 0)

    def rows_by_step(self, history: State) -> Floats:
        heads = concatenate(list(history.parts.values())).heads()
        steps = self.panes(history).searchsorted(heads.times(), "right")
        return np.bincount(steps, heads.counts(), len(self) + 2)[1:-1].astype(np.float64)

    def cut(self, history: State, steps: Ints) -> State:
        """The rows of some steps, each step as one pane."""
        edges, parts = self.panes(history), {}
        is_wanted = np.zeros(len(self) + 2, bool)
        is_wanted[steps + 1] = True
        for key, entries in history.parts.items():
            numbers = edges.searchsorted(entries.times(), "right")
            if (kept := is_wanted[numbers]).any():
                parts[key] = replace(entries, t=numbers).take(kept)
        return history._replace(parts=parts)


def _span(times: Ints, rows: Ints) -> tuple[int, int]:
    """Without the few rows whose times lie far from all the others, and are likely wrong."""
    order = times.argsort()
    passed = rows[order].cumsum() / rows.sum()
    low, high = times[order[passed.searchsorted([_STRAYS, 1 - _STRAYS])]]
    near = times[(times >= low - (high - low)) & (times <= high + (high - low))]
    return int(near.min()), int(near.max())


def _fitting_step(span: int, pane: int, counted: float) -> int:
    lengths = [pane, *(x for x in LADDER if x > pane and not x % pane)]
    lengths = [x for x in lengths if span // x < most_panes(x)] or lengths[-1:]
    lengths = [x for x in lengths if span // x >= _FEWEST_STEPS] or lengths[:1]
    return next((x for x in lengths if counted * x >= _ROWS_IN_A_STEP * span), lengths[-1])


def _edges(
    first: int, last: int, pane: int, step: int, unit: str | None, spec: Spec
) -> Ints | None:
    """None if the panes cannot give such steps."""
    if (last - first) // step >= MAX_STEPS:
        return None
    edges = np.arange(first // step, last // step + 2) * step
    if unit:
        edges = np.array(list(calendar.edges(unit, first, last, calendar.zone(spec.tz))))
    return None if (edges % pane).any() else edges
