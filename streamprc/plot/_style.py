"""What the pictures share: their axes, and how numbers and users' text are written."""

import math
from typing import Any

from matplotlib.axes import Axes

from streamprc._input.labels import Label
from streamprc._scores.tables import label_text

# Matplotlib would read "$a$" as mathematics, or hand it to TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
# A line at exactly 0 or 1 must not hide behind the frame.
SCORE_LIMITS = (-0.04, 1.04)
_NAMES = {"f1": "F1", "npv": "NPV", "mcc": "MCC", "roc_auc": "ROC AUC"}


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot  # It picks a backend, which a caller with axes has no need of.

    return pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()


def open_frame(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(True, alpha=0.25)
    ax.set_axisbelow(True)


def say_empty(ax: Axes, text: str) -> None:
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color="gray")


def score_name(score: str) -> str:
    return _NAMES.get(score, score.replace("_", " "))


def short_label(label: Label, most: int) -> str:
    """Cut in the middle, since long labels often share their start."""
    text = label_text(label)
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def score_text(score: float | None) -> str:
    return "-" if score is None or math.isnan(score) else f"{score:.3f}"


def amount_text(weight: float) -> str:
    return f"{weight:,.0f}" if weight >= 1000 or weight == int(weight) else f"{weight:.3g}"
