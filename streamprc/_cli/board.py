"""The accumulators that the options call for, and feeding them rows. Their labels are text."""

import numpy as np

from streamprc import Confusion, ScoreCurve, Segmented
from streamprc._cli.options import Options
from streamprc._logs.labels import label_text
from streamprc._logs.rows import Rows

MAX_SEGMENTS = 10_000

Counts = Confusion | Segmented[Confusion]


def new_counts(options: Options, *, max_ahead: str | None = None) -> Counts:
    counts = Confusion(options.length, step=options.step, max_ahead=max_ahead)
    return Segmented(counts, MAX_SEGMENTS) if options.by else counts


def new_total(options: Options) -> Confusion | None:
    """Without times, the segments' row windows cannot say which rows are the newest of all."""
    apart = options.by and isinstance(options.length, int) and not options.time
    return Confusion(options.length) if apart else None


def new_curve(options: Options, *, max_ahead: str | None = None) -> ScoreCurve | None:
    if options.threshold is None:
        return None
    step = options.step if options.window else None
    positive = label_text(options.pos_label) or "1"
    edges = [options.threshold]
    return ScoreCurve(
        options.length, step=step, pos_label=positive, thresholds=edges, max_ahead=max_ahead
    )


def count(counts: Counts, rows: Rows) -> None:
    """Every row must have a truth."""
    if isinstance(counts, Segmented):
        counts.update_many(rows.keys, rows.truth, rows.pred, rows.weight, t=rows.time)
    else:
        counts.update_many(rows.truth, rows.pred, rows.weight, t=rows.time)


def count_scores(curve: ScoreCurve, rows: Rows) -> None:
    """A row with no score is on no curve."""
    if (missing := np.isnan(rows.score)).any():
        rows = rows.take(~missing)
    curve.update_many(rows.truth, rows.score, rows.weight, t=rows.time)
