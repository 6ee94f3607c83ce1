"""What a summary says about the rows that a join could not simply pair."""

import math

from streamprc._monitor.join.stats import JoinStats
from streamprc._summary.wording import counted

_UNITS = ("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1)


def join_notes(stats: JoinStats) -> list[str]:
    notes = []
    if stats.repeated:
        notes.append(
            f"Left out: {counted(stats.repeated, 'prediction')} that repeated an earlier id. "
            "If ids are used again for new predictions, add a second --id that tells them apart."
        )
    if stats.late:
        notes.append(
            f"Left out: {counted(stats.late, 'label')} that came after the wait. "
            f"--wait {_longer_than(stats.longest_delay)} would have been long enough."
        )
    if stats.too_old:
        notes.append(
            f"Left out: {counted(stats.too_old, 'prediction')} older than the ids that are still "
            "remembered, and so perhaps counted before. streamprc report counts a log of any age."
        )
    if given_up := stats.orphaned - stats.late:
        notes.append(
            f"Left out: {counted(given_up, 'label')} whose prediction did not come in time."
        )
    if stats.ahead:
        notes.append(
            f"The time of {counted(stats.ahead, 'prediction')} is far ahead of all the others. "
            "It ends no wait until more rows bear it out."
        )
    return notes


def _longer_than(seconds: float) -> str:
    """A round duration, as --wait takes it."""
    unit, length = next((x for x in _UNITS if seconds >= 2 * x[1]), _UNITS[-1])
    return f"{math.floor(seconds / length) + 1}{unit}"
