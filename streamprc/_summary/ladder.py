"""The lengths of step that are chosen from, when none was asked for."""

from dataclasses import replace

from streamprc._counts.state import State
from streamprc._input.durations import duration

# Each divides the next, so counts in shorter steps add up exactly to longer ones.
LADDER = [
    duration(text, "step")
    for text in ("1s", "5s", "15s", "1m", "5m", "15m", "1h", "6h", "1d", "7d", "28d", "364d")
]
HOUR = duration("1h", "step")
MOST_HOURS = 24 * 90
_MOST_SHORT_STEPS = 400


def most_panes(pane: int) -> int:
    """Hours go on for longer, since they show the cycles of the day and the week."""
    return _MOST_SHORT_STEPS if pane < HOUR else MOST_HOURS


def in_panes_of(history: State, pane: int) -> State:
    """In longer panes, whose length is a multiple of its own."""
    settings = history.settings
    if (ratio := pane // settings.extent.step) == 1:
        return history
    return history._replace(
        settings=replace(settings, extent=settings.extent._replace(step=pane, duration=0)),
        parts={key: replace(e, t=e.times() // ratio) for key, e in history.parts.items()},
    )
