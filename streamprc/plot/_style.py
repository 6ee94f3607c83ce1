"""What the pictures share: their axes, and how users' text is kept literal."""

from typing import Any

from matplotlib.axes import Axes

from streamprc._errors import InputError, quote

# Matplotlib would read "$a$" as mathematics, or hand it to TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
# A line at exactly 0 or 1 must not hide behind the frame.
SCORE_LIMITS = (-0.04, 1.04)
INCIDENT = "incident"  # the id of a band that shades one


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    if isinstance(ax, Axes):
        return ax
    if ax is not None:
        raise InputError(f"ax is {quote(ax)}. Pass a single Matplotlib Axes.")
    from matplotlib import pyplot  # It picks a backend, which a caller with axes has no need of.

    return pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()


def open_frame(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(True, alpha=0.25)
    ax.set_axisbelow(True)


def say_empty(ax: Axes, text: str) -> None:
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color="gray")


def legend(ax: Axes, **look: Any) -> None:
    """Left to find the lines itself, Matplotlib would drop a label that starts with "_"."""
    bands = [patch for patch in ax.patches if patch.get_gid() == INCIDENT and patch.get_label()]
    named = [x for x in (*ax.lines, *bands) if not str(x.get_label()).startswith("_child")]
    texts = ax.legend(named, [""] * len(named), **look).get_texts()
    for text, line in zip(texts, named, strict=True):
        text.set(text=line.get_label(), **LITERAL)
