"""The trade-off between precision and recall."""

import math

import numpy as np
from matplotlib.axes import Axes

from streamprc._accumulators.base import core_of
from streamprc._accumulators.score_curve import ScoreCurve
from streamprc._errors import InputError, quote
from streamprc._summary.wording import score_text
from streamprc.plot._style import SCORE_LIMITS, axes, legend, open_frame, say_empty


def curve(accumulator: ScoreCurve, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """The precision-recall curve of a `ScoreCurve`, with a dot at the threshold of best F1.

    It is drawn as the steps whose area is the average precision. To compare curves, draw them
    on one `ax`, each with a `label` for the legend.

    >>> from matplotlib.figure import Figure
    >>> c = ScoreCurve()
    >>> c.update_many([1, 0, 1], [0.9, 0.8, 0.7])
    >>> curve(c, label="v2", ax=Figure().subplots()).lines[0].get_label()
    'v2: AP 0.833, best F1 at 0.7'
    """
    if not isinstance(accumulator, ScoreCurve):
        raise InputError(f"{quote(accumulator)} holds no scores. Pass a ScoreCurve.")
    bins = (evaluation := core_of(accumulator).evaluation()).bins
    points, best = bins.curve(), bins.best_f1()
    ax = axes(ax, 4.8, 4.6)
    ax.set(xlabel="recall", ylabel="precision", xlim=SCORE_LIMITS, ylim=SCORE_LIMITS)
    open_frame(ax)
    if math.isnan(best.threshold):
        say_empty(ax, "no positive rows")
        return ax

    area = evaluation.glance()["average_precision"]
    summary = f"AP {score_text(area)}, best F1 at {bins.shortest(best.threshold)!r}"
    (line,) = ax.plot(
        np.append(points.recall, 0),
        np.append(points.precision, points.precision[-1]),
        drawstyle="steps-post",
        label=summary if label is None else f"{label}: {summary}",
    )
    ax.plot(best.recall, best.precision, "o", color=line.get_color())
    legend(ax, loc="lower left", fontsize="small")
    return ax
