"""The page's charts, as SVG paths in a square of 1,000, which the browser stretches."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from streamprc._scores.catalog import CATALOG, MAIN
from streamprc._scores.curves import Curve
from streamprc._summary.figures import Line
from streamprc._summary.incidents.incident import Reported, order_of, scale_of
from streamprc._summary.steps import Start
from streamprc._summary.wording import amount_text

SIDE = 1_000
MOST_COLUMNS = 400
_MOST_COLUMNS_OF_AN_INCIDENT = 150
_TICKS = 4

NameOf = Callable[[Start], str]


class Track(NamedTuple):
    kind: str
    lines: Sequence[Line]


class StepColumn(NamedTuple):
    """A step; or, if there are too many, the one of lowest F1 among a few."""

    name: str
    lines: list[tuple[str, Line]]
    height: float  # of its bar of rows, in percent
    is_bad: bool


def _y(score: float) -> str:
    return f"{SIDE * (1 - score):.0f}"


def _runs(values: Sequence[object]) -> Iterator[list[int]]:
    """The indexes of each run of values that are there."""
    groups = groupby(range(len(values)), lambda index: values[index] is not None)
    return (list(indexes) for is_there, indexes in groups if is_there)


def _stairs(columns: Sequence[int], scores: Sequence[float], width: float, end: int) -> str:
    """Each column is flat, up to its right edge if `end` is 1, and to its left if 0."""
    points = zip(columns, scores, strict=True)
    return "".join(f"V{_y(y)}H{(x + end) * width:.1f}" for x, y in points)


def _line(scores: Sequence[float]) -> str:
    """It has a gap at each NaN."""
    width, runs = SIDE / len(scores), _runs([None if math.isnan(x) else x for x in scores])
    return "".join(
        f"M{run[0] * width:.1f} {_y(scores[run[0]])}"
        + _stairs(run, [scores[x] for x in run], width, 1)
        for run in runs
    )


def _paths(lines: Sequence[Line | None], score: str) -> dict[str, str]:
    width, band = SIDE / len(lines), ""
    bounds: list[Any] = [x and x.figures[score].bounds for x in lines]
    for run in _runs(bounds):
        band += f"M{run[0] * width:.1f} {_y(bounds[run[0]][0])}"
        band += _stairs(run, [bounds[x][1] for x in run], width, 1)
        band += _stairs(run[::-1], [bounds[x][0] for x in run[::-1]], width, 0) + "Z"
    return {"line": _line([x.value(score) if x else math.nan for x in lines]), "band": band}


def _lowest(lines: list[Line]) -> Line | None:
    return min(lines, key=lambda x: (math.isnan(x.value("f1")), x.value("f1")), default=None)


def _ticks(starts: Sequence[Start], name_of: NameOf) -> list[tuple[float, str]]:
    """How far along each is, in percent, and its text."""
    columns = range(0, len(starts), -(-len(starts) // _TICKS))
    ticks = ((100 * x / len(starts), name_of(starts[x])) for x in columns)
    return [(left, text.removesuffix(":00")) for left, text in ticks if left <= 80]


def over_time(
    tracks: Sequence[Track], incidents: Sequence[Reported], name_of: NameOf
) -> dict[str, Any]:
    """A plot for each score, so that none hides another, on the steps of all the tracks."""
    # The two hours that share a name when the clocks go back are equal as datetimes.
    starts = {order_of(line.name): line.name for track in tracks for line in track.lines}
    order, size = sorted(starts), -(-len(starts) // MOST_COLUMNS)
    groups = [order[first : first + size] for first in range(0, len(order), size)]
    shown = {}
    for kind, lines in tracks:
        by_start = {order_of(line.name): line for line in lines}
        shown[kind] = [_lowest([by_start[x] for x in group if x in by_start]) for group in groups]
    in_columns = [
        [(kind, line) for kind in shown if (line := shown[kind][column])]
        for column in range(len(groups))
    ]
    rows = [max(line.n for _, line in lines) for lines in in_columns]
    columns = [
        StepColumn(
            name_of(lines[0][1].name),
            lines,
            100 * n / (max(rows) or 1),
            any(incident.holds(starts[x]) for incident in incidents for x in group),
        )
        for group, lines, n in zip(groups, in_columns, rows, strict=True)
    ]
    return {
        "plots": {
            CATALOG[score].title: {kind: _paths(lines, score) for kind, lines in shown.items()}
            for score in MAIN
        },
        "kinds": list(shown),
        "columns": columns,
        "most_rows": max(rows),
        "steps_in_a_column": size,
        "ticks": _ticks([starts[group[0]] for group in groups], name_of),
    }


def of_incident(incident: Reported, name_of: NameOf) -> dict[str, Any] | None:
    """A plot for each of its courses, on one scale that is fitted to them."""
    courses = [x.thinned(_MOST_COLUMNS_OF_AN_INCIDENT) for x in incident.courses]
    if not (courses := [x for x in courses if not np.isnan(x.values).all()]):
        return None
    (low, high), (_, starts, _, is_share, _, floor) = scale_of(courses), courses[0]
    inside = np.flatnonzero([floor is None and incident.holds(x) for x in starts])
    marks = high, (low + high) / 2, low
    return {
        "plots": {x.title: _line([(y - low) / (high - low) for y in x.values]) for x in courses},
        "marks": [f"{x:.6g}" if is_share else amount_text(x) for x in marks],
        "floor": None if floor is None else _y((floor - low) / (high - low)),
        "shaded": [SIDE * x / len(starts) for x in (*inside[:1], *inside[-1:] + 1)],
        "ticks": _ticks(starts, name_of),
    }


def trade_off(curve: Curve) -> str:
    """Precision against recall, as steps. Points that would be drawn on one another are one."""
    corners = np.rint(SIDE * np.column_stack([curve.recall, 1 - curve.precision])[::-1]).astype(int)
    _, firsts = np.unique(corners[:, 0], return_index=True)
    # Precision only falls while recall stands still, so the ends of each such run are enough.
    kept = corners[np.unique([*firsts, *firsts[1:] - 1, len(corners) - 1])]
    return f"M0 {kept[0, 1]}" + "".join(f"V{y}H{x}" for x, y in kept.tolist())
