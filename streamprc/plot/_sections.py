"""What each part of the page says, as plain values for its template."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import Any

from streamprc._accumulators.confusion import Confusion
from streamprc._accumulators.headline import LEVEL, scores
from streamprc._accumulators.keys import OVERFLOW, Key
from streamprc._accumulators.score_curve import ScoreCurve
from streamprc._accumulators.segmented import Segmented
from streamprc._accumulators.set_confusion import SetConfusion
from streamprc._errors import InputError
from streamprc._scores.report import SCORES, lowest_f1_first
from streamprc._scores.wording import key_text, longest_outage, short_label
from streamprc.plot._figures import curve_image, trend_image
from streamprc.plot._grid import Grid, mistakes
from streamprc.plot._series import Trend

MOST_IN_MATRIX = 12
MOST_MISTAKES = 10
MOST_SEGMENTS = 20
CLASSES_IN_VIEW = 15
MOST_CLASSES = 2_000
LONGEST_LABEL = 60
_MOST_SHADED_STEPS = 2_000

Scored = Confusion | SetConfusion
Section = dict[str, Any]


def over_time(steps: Iterable[tuple[Any, Any]], average: str) -> Section:
    shaded = average == "binary" and not any(islice(steps, _MOST_SHADED_STEPS, None))
    try:
        trend = Trend.read(steps, SCORES, average, LEVEL if shaded else None)
    except InputError:  # A step has weighted rows.
        trend = Trend.read(steps, SCORES, average, None)
    return {
        "shaded": bool(trend.intervals),
        "outage": longest_outage(trend.starts, trend.values["recall"]),
        "wide": trend_image(trend, narrow=False),
        "narrow": trend_image(trend, narrow=True),
    }


def confusions(m: Confusion) -> Section:
    grid = Grid.of_most_confused(m, MOST_IN_MATRIX)
    names = [short_label(item, 24) for item in grid.labels] + grid.pool_names()
    cells = zip(grid.counts.tolist(), grid.shares("true").tolist(), strict=True)
    sheet, pairs = m._pairs()
    return {
        "names": names,
        "pooled": grid.pooled,
        "rows": [list(zip(counts, shares, strict=True)) for counts, shares in cells],
        "upright": len(names) * max(map(len, names), default=0) > 24 and max(map(len, names)) > 3,
        "abstained": sum(n for (_, predicted), (n, _) in pairs.items() if predicted is None),
        "mistakes": mistakes(m)[:MOST_MISTAKES] if len(sheet.classes) > 2 else [],
    }


def classes(m: Scored) -> Section:
    """In order of label while all are in view; otherwise the lowest F1 first."""
    rows = m.report().to_dict()["classes"]
    if len(rows) > CLASSES_IN_VIEW:
        rows.sort(key=lowest_f1_first)
    return {
        "count": len(rows),
        "first": rows[:CLASSES_IN_VIEW],
        "folded": rows[CLASSES_IN_VIEW:MOST_CLASSES],
        "left_out": max(len(rows) - MOST_CLASSES, 0),
    }


def worst_segments(segments: Segmented[Any], average: str) -> Section:
    """The lowest F1 first and undefined ones last. The overflow is listed whatever its score."""
    snapshots = dict(segments._snapshots())
    overflow = snapshots.pop(OVERFLOW, None)

    def badness(key: Key) -> tuple[float, int]:
        f1 = snapshots[key].f1(average)
        return math.inf if math.isnan(f1) else f1, -snapshots[key].n

    shown = {key: snapshots[key] for key in sorted(snapshots, key=badness)[:MOST_SEGMENTS]}
    if overflow is not None:
        shown[OVERFLOW] = overflow
    return {
        "count": len(snapshots),
        "listed": min(len(snapshots), MOST_SEGMENTS),
        "cap": None if overflow is None else segments._settings.max_segments,
        "rows": [
            {
                "name": key_text(key, LONGEST_LABEL),
                "pool": key is OVERFLOW,
                "n": m.n,
                "scores": scores(m, average),
            }
            for key, m in shown.items()
        ],
    }


def trade_off(c: ScoreCurve) -> Section:
    c = c.snapshot()
    return {
        "image": curve_image(c),
        "average_precision": c.average_precision(),
        "roc_auc": c.roc_auc(),
        "best": None if math.isnan((best := c.best_f1()).threshold) else best,
    }
