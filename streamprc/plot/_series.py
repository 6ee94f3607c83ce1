"""Scores over time, as lines."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import cycle
from typing import Any

import matplotlib.dates
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from numpy.typing import NDArray

from streamprc._accumulators.accumulator import Accumulator
from streamprc._accumulators.base import core_of
from streamprc._accumulators.series import Series, incidents_of
from streamprc._errors import InputError, quote
from streamprc._scores.averages import single_average
from streamprc._scores.catalog import CATALOG
from streamprc._scores.findings import Incident
from streamprc._scores.intervals import NoIntervalError
from streamprc._summary.figures import Figure, Line
from streamprc._summary.wording import short_label
from streamprc.plot._style import INCIDENT, SCORE_LIMITS, axes, legend, open_frame, say_empty

# Scores often coincide, at 0 above all, so F1 is dashed to let the line under it show.
_LOOKS: dict[str, dict[str, Any]] = {
    "precision": {"color": "#0072b2"},
    "recall": {"color": "#d55e00"},
    "f1": {"color": "#3b3b3b", "linestyle": (0, (3, 1.5)), "linewidth": 1.2},
}
_dates: Any = matplotlib.dates  # It has no type annotations.
_DASHES = ["-", "--", ":", "-."]
_INCIDENT_COLOUR = "#cc3311"
_MOST_DOTS = 40
_MOST_VECTOR_POINTS = 2_000


Steps = Iterable[tuple[Any, Accumulator]]


def series(
    steps: Steps | Mapping[Any, Steps],
    scores: str | Sequence[str] | None = None,
    *,
    average: str = "auto",
    level: float | None = None,
    incidents: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """A line for each score over the steps of `m.series(...)`, with a gap where it is undefined.

    `scores` names readers: by default precision, recall and F1, or a `ScoreCurve`'s two areas.
    `level`, such as 0.95, shades each score's confidence interval. A dict of series gives each
    its own colour and name. The incidents of a binary score, or of accuracy, are shaded too.

    >>> from matplotlib.figure import Figure
    >>> from streamprc import Confusion
    >>> m = Confusion(window=1000)
    >>> m.update_many([1, 1, 1, 1], [1, 1, 1, 0])
    >>> ax = series(m.series(2), "recall", ax=Figure().subplots())
    >>> ax.lines[0].get_ydata().tolist()
    [1.0, 0.5]
    """
    names, chosen = [scores] if isinstance(scores, str) else scores, single_average(average)
    named = steps if isinstance(steps, Mapping) else {None: steps}
    trends = {key: Trend.of(list(_lines(x, names, chosen, level))) for key, x in named.items()}
    trends = {key: trend for key, trend in trends.items() if trend.starts}
    if len({trend.timed for trend in trends.values()}) > 1:
        raise InputError("Some of these series are in time and some in rows. Plot them apart.")
    ax = axes(ax, 8, 3.6)
    for index, (key, trend) in enumerate(trends.items()):
        for score, dashes in zip(trend.values, cycle(_DASHES)):
            look = {"color": f"C{index}", "linestyle": dashes, "linewidth": 1.5}
            title = f": {CATALOG[score].title}" * (len(trend.values) > 1)
            look["label"] = short_label(str(key), 40) + title
            trend.draw(ax, score, **(look if named is steps else {}))
        trend.mark_steps(ax)
        if incidents and isinstance(source := named[key], Series):
            watched = [x for x in trend.values if chosen in (None, "binary") or x == "accuracy"]
            found = [incident for score in watched for incident in incidents_of(source, score)]
            if named is steps:
                trend.shade(ax, found, f"C{index}", f"{short_label(str(key), 40)}: incident")
            else:
                trend.shade(ax, found, _INCIDENT_COLOUR, "incident")
        if len(trend.values) == 1:
            ax.set_ylabel(CATALOG[next(iter(trend.values))].title)
    if trends:
        legend(ax, loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, borderpad=0)
    else:
        open_frame(ax)
        say_empty(ax, "no steps")
    return ax


@dataclass(frozen=True)
class Trend:
    """The lines of a series, as columns."""

    starts: list[Any]
    rows: list[int]
    values: dict[str, list[float]]
    intervals: dict[str, list[tuple[float, float]]]

    @classmethod
    def of(cls, lines: Sequence[Line]) -> "Trend":
        """Intervals are kept only for a score that has one at every step."""
        scores = lines[0].figures if lines else ()
        values = {score: [line.value(score) for line in lines] for score in scores}
        found: dict[str, Any] = {s: [line.figures[s].interval for line in lines] for s in scores}
        intervals = {score: column for score, column in found.items() if None not in column}
        return cls([line.name for line in lines], [line.n for line in lines], values, intervals)

    @property
    def timed(self) -> bool:
        return bool(self.starts) and isinstance(self.starts[0], datetime)

    @property
    def dense(self) -> bool:
        """Whether a vector drawing would be needlessly large."""
        return len(self.starts) > _MOST_VECTOR_POINTS

    def draw(self, ax: Axes, score: str, **look: Any) -> None:
        values = np.array(self.values[score])
        look = {"label": CATALOG[score].title} | _LOOKS.get(score, {}) | look
        (line,) = ax.plot(
            self.starts,
            values,
            marker="o",
            markersize=3,
            markevery=None if len(values) <= _MOST_DOTS else _alone(values).tolist(),
            rasterized=self.dense,
            **look,
        )
        if score in self.intervals:
            low, high = np.array(self.intervals[score]).T
            shade: dict[str, Any] = {"color": line.get_color(), "alpha": 0.16, "linewidth": 0}
            ax.fill_between(self.starts, low, high, rasterized=self.dense, **shade)
        signed = CATALOG[score].lowest < 0 or ax.get_ylim()[0] == -SCORE_LIMITS[1]
        top = max(ax.dataLim.y1, 1) * SCORE_LIMITS[1]  # A loss may be over 1.
        ax.set_ylim(-SCORE_LIMITS[1] if signed else top * SCORE_LIMITS[0] / SCORE_LIMITS[1], top)

    def shade(self, ax: Axes, incidents: Sequence[Incident], colour: str, label: str) -> None:
        """One band for those that overlap. A step is drawn as a point, so a band centres on it."""
        starts = _dates.date2num(self.starts) if self.timed else np.array(self.starts, float)
        during = np.zeros(len(starts), bool)
        for incident in incidents:
            end = None if incident.end is None else self.starts.index(incident.end)
            during[self.starts.index(incident.start) : end] = True
        edges = np.concatenate([starts[:1], (starts[1:] + starts[:-1]) / 2, starts[-1:]])
        bands = edges[np.diff(during, prepend=False, append=False)].reshape(-1, 2)
        look: dict[str, Any] = {"color": colour, "alpha": 0.13, "linewidth": 0, "zorder": 0}
        for index, (left, right) in enumerate(bands):
            ax.axvspan(left, right, label=None if index else label, gid=INCIDENT, **look)

    def mark_steps(self, ax: Axes) -> None:
        """Lay out the horizontal axis over every step, those with no defined score too."""
        open_frame(ax)
        if self.starts:
            ends = self.starts[0], self.starts[-1]
            places = _dates.date2num(ends) if self.timed else ends
            ax.update_datalim([(x, 0) for x in places], updatey=False)
            ax.margins(x=0.01)
        if self.timed:
            zone = self.starts[0].tzinfo or UTC
            locator = _dates.AutoDateLocator(zone, minticks=3, maxticks=12)
            ax.xaxis.set_major_locator(locator)
            ax.xaxis.set_major_formatter(_dates.ConciseDateFormatter(locator, zone))
            ax.set_xlabel(f"time ({zone})")
        else:
            ax.xaxis.set_major_locator(ticker.MaxNLocator(6, integer=True))
            ax.xaxis.set_major_formatter("{x:,.0f}")
            ax.set_xlabel("row")


def _lines(
    steps: object, scores: Sequence[str] | None, average: str | None, level: float | None
) -> Iterator[Line]:
    """A step that can have no interval is a gap in the band, unless no step can have one."""
    refusal, has_any = None, False
    for step in steps if isinstance(steps, Iterable) else [steps]:
        if not (isinstance(step, tuple) and len(step) == 2 and isinstance(step[1], Accumulator)):
            raise InputError(
                f"steps is {quote(steps)}. Pass (start, snapshot) pairs, such as m.series('1d')."
            )
        evaluation, figures = core_of(step[1]).evaluation(), {}
        for name in scores or evaluation.main:
            value = evaluation.value(name, average)
            try:
                interval = (
                    None if level is None else evaluation.interval(name, average or "binary", level)
                )
                has_any = True
            except NoIntervalError as error:
                interval, refusal = (math.nan, math.nan), error
            figures[name] = Figure(name, value, interval)
        yield Line(step[0], evaluation.n, figures)
    if refusal and not has_any:
        raise refusal


def _alone(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The points between two gaps, which a line alone would not show."""
    defined = np.pad(~np.isnan(values), 1)
    return np.asarray(defined[1:-1] & ~defined[:-2] & ~defined[2:])
