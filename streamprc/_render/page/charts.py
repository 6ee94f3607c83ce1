"""The page's charts, as SVG paths in a square of 1,000, which the browser stretches."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from streamprc._scores.catalog import CATALOG, MAIN
from streamprc._scores.curves import Curve
from streamprc._summary.figures import Line
from streamprc._summary.incidents.incident import Reported
from streamprc._summary.wording import start_text

SIDE = 1_000
MOST_COLUMNS = 400
_TICKS = 4


class Track(NamedTuple):
    kind: str
    lines: Sequence[Line]


class Column(NamedTuple):
    """A step; or, if there are too many, the one of lowest F1 among a few."""

    name: str
    lines: list[tuple[str, Line]]
    height: float  # of its bar of rows, in percent
    is_bad: bool


def _y(score: float) -> str:
    return f"{SIDE * (1 - score):.0f}"


def _runs(values: Sequence[Any]) -> Iterator[list[int]]:
    """The places of each stretch of values that are there."""
    groups = groupby(range(len(values)), lambda place: values[place] is not None)
    return (list(places) for is_there, places in groups if is_there)


def _stairs(places: Sequence[int], scores: Sequence[float], width: float, end: int) -> str:
    """Each place is flat, up to its right edge if `end` is 1, and to its left if 0."""
    return "".join(f"V{_y(y)}H{(x + end) * width:.1f}" for x, y in zip(places, scores, strict=True))


def _paths(lines: Sequence[Line | None], score: str) -> dict[str, str]:
    width, line, band = SIDE / len(lines), "", ""
    values: list[Any] = [
        None if not x or math.isnan(x.value(score)) else x.value(score) for x in lines
    ]
    for run in _runs(values):
        line += f"M{run[0] * width:.1f} {_y(values[run[0]])}"
        line += _stairs(run, [values[x] for x in run], width, 1)
    bounds: list[Any] = [x and x.figures[score].bounds for x in lines]
    for run in _runs(bounds):
        band += f"M{run[0] * width:.1f} {_y(bounds[run[0]][0])}"
        band += _stairs(run, [bounds[x][1] for x in run], width, 1)
        band += _stairs(run[::-1], [bounds[x][0] for x in run[::-1]], width, 0) + "Z"
    return {"line": line, "band": band}


def _lowest(lines: list[Line]) -> Line | None:
    return min(lines, key=lambda x: (math.isnan(x.value("f1")), x.value("f1")), default=None)


def over_time(tracks: Sequence[Track], incidents: Sequence[Reported]) -> dict[str, Any]:
    """A panel for each score, so that none hides another, on the steps of all the tracks."""
    starts = sorted({line.name for track in tracks for line in track.lines})
    size = -(-len(starts) // MOST_COLUMNS)
    groups = [starts[first : first + size] for first in range(0, len(starts), size)]
    shown = {}
    for kind, lines in tracks:
        by_start = {line.name: line for line in lines}
        shown[kind] = [_lowest([by_start[x] for x in group if x in by_start]) for group in groups]
    in_columns = [
        [(kind, line) for kind in shown if (line := shown[kind][place])]
        for place in range(len(groups))
    ]
    rows = [max((line.n for _, line in lines), default=0) for lines in in_columns]
    columns = [
        Column(
            start_text(lines[0][1].name if lines else group[0]),
            lines,
            100 * n / (max(rows) or 1),
            any(incident.holds(start) for incident in incidents for start in group),
        )
        for group, lines, n in zip(groups, in_columns, rows, strict=True)
    ]
    places = range(0, len(groups), -(-len(groups) // _TICKS))
    return {
        "panels": {
            CATALOG[score].title: {kind: _paths(lines, score) for kind, lines in shown.items()}
            for score in MAIN
        },
        "kinds": list(shown),
        "columns": columns,
        "most_rows": max(rows),
        "steps_in_a_column": size,
        "ticks": [
            (100 * x / len(groups), start_text(groups[x][0]))
            for x in places
            if x <= 0.8 * len(groups)
        ],
    }


def trade_off(curve: Curve) -> str:
    """Precision against recall, as the steps whose area is the average precision."""
    corners = np.rint(SIDE * np.column_stack([curve.recall, 1 - curve.precision])[::-1]).astype(int)
    distinct = dict.fromkeys(map(tuple, corners.tolist()))
    return f"M0 {corners[0, 1]}" + "".join(f"V{y}H{x}" for x, y in distinct)
