"""The reliability diagram."""

import numpy as np
from matplotlib.axes import Axes

from streamprc._accumulators.base import core_of
from streamprc._accumulators.probabilities import Probabilities
from streamprc._errors import InputError, quote
from streamprc._summary.wording import score_text, short_label
from streamprc.plot._style import LITERAL, SCORE_LIMITS, axes, legend, open_frame, say_empty

_DOT_AREAS = 24, 220  # in points squared: of the emptiest bin, and of the fullest


def calibration(
    accumulator: Probabilities,
    of: object = None,
    bins: int = 10,
    *,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """How often things happened, against their predicted probability. A dot's area is its rows.

    It draws `accumulator.calibration(of, bins)`. A model that is too sure of its classes lies
    under the diagonal. To compare models, draw them on one `ax`, each with a `label`.

    >>> from matplotlib.figure import Figure
    >>> p = Probabilities()
    >>> p.update_many([1, 0, 1, 0], [0.9, 0.9, 0.9, 0.1])
    >>> calibration(p, label="v2", ax=Figure().subplots()).lines[0].get_label()
    'v2: calibration error 0.200'
    """
    if not isinstance(accumulator, Probabilities):
        raise InputError(f"{quote(accumulator)} holds no probabilities. Pass a Probabilities.")
    evaluation = core_of(accumulator).evaluation()
    points, about = evaluation.calibration(of, bins), evaluation.positive if of is None else of
    subject = "the likeliest class" if about is None else f"class {short_label(str(about), 30)}"
    ax = axes(ax, 4.8, 4.6)
    is_first = not ax.lines
    ax.set(ylabel="share that came true", xlim=SCORE_LIMITS, ylim=SCORE_LIMITS)
    xlabel = f"predicted probability of {subject}"
    ax.set_xlabel(xlabel if is_first or ax.get_xlabel() == xlabel else "predicted probability")
    ax.xaxis.label.set(**LITERAL)
    open_frame(ax)
    if not len(points.rows):
        say_empty(ax, "no rows")
        return ax

    summary = f"calibration error {score_text(evaluation.calibration_error(of, bins))}"
    name = summary if label is None else f"{label}: {summary}"
    (line,) = ax.plot(points.predicted, points.observed, linewidth=1, alpha=0.6, label=name)
    areas = np.maximum(points.rows / points.rows.max() * _DOT_AREAS[1], _DOT_AREAS[0])
    ax.scatter(
        points.predicted,
        points.observed,
        areas,
        color=line.get_color(),
        edgecolors="white",
        zorder=3,
    )
    if is_first:
        ax.plot([0, 1], [0, 1], color="gray", linestyle=":", linewidth=1, zorder=1)
    legend(ax, loc="best", fontsize="small")
    return ax
