"""The figures, times and keys in a sentence. Users' text in them cannot act on a terminal.

A page or a chat tool must still escape the sentence as it does any text.
"""

import math
from collections.abc import Mapping
from datetime import datetime, time, timedelta, tzinfo
from typing import Any

from streamprc._scores.tables import label_text

# Not `strftime`, which would follow the process's locale in the middle of an English sentence.
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
_MONTHS = (  # noqa: SIM905
    "January February March April May June July August September October November December"
).split()
_TITLES = {"f1": "F1", "flag_rate": "the flag rate"}
_LONGEST_TEXT = 200


def where_text(where: Mapping[str, Any]) -> str:
    *first, last = (f"{_quoted(name)}={_quoted(value)}" for name, value in where.items())
    return f"{', '.join(first)} and {last}" if first else last


def when_text(
    start: datetime | int,
    tz: tzinfo | None = None,
    now: datetime | None = None,
    *,
    since: datetime | int | None = None,
) -> str:
    """What `since` has said already, the day or the zone, is not said again."""
    if not isinstance(start, datetime):
        return f"at row {start:,}"
    local = start.astimezone(tz or start.tzinfo)
    clock = local.time().isoformat("auto" if local.second or local.microsecond else "minutes")
    if isinstance(since, datetime) and since.astimezone(local.tzinfo).date() == local.date():
        return f"at {clock}"
    day = f"on {_DAYS[local.weekday()]}"
    if now is None or not timedelta(0) <= now - start < timedelta(days=6):
        day += f" {local.day} {_MONTHS[local.month - 1]} {local.year}"
    if local.time() == time():
        return day
    return f"{day} at {clock}" + f" {local.tzname()}" * (since is None)


def subject_text(score: str, label: object, *, estimated: bool = False) -> str:
    text = "estimated " * estimated + _TITLES.get(score, score)
    return text[0].upper() + text[1:] + ("" if label is None else f" of {_quoted(label)}")


def change_text(before: float, after: float) -> str:
    first, second = figures(before, after)
    if math.isnan(before) or math.isnan(after):
        return f"was {second if math.isnan(before) else first}"
    if first == second:
        return f"stayed at {first}"
    return f"{'fell' if after < before else 'rose'} from {first} to {second}"


def figures(before: float, after: float) -> tuple[str, str]:
    """Two decimals, or more where those would hide the change or round to 0 or 1."""
    for decimals in range(2, 6):
        unit = 10.0**-decimals
        is_rounded_off = any(0 < min(x, 1 - x) < unit for x in (before, after))
        if not is_rounded_off and (decimals > 2 or not 0 < abs(after - before) < unit):
            break
    return f"{before:.{decimals}f}", f"{after:.{decimals}f}"


def percent(share: float) -> str:
    if 0 < share < 0.01 or 0.99 < share < 1:
        return f"{100 * share:.1g}%" if share < 0.01 else f"{min(100 * share, 99.9):.1f}%"
    return f"{share:.0%}"


def amount(rows: float) -> str:
    return f"{rows:,.0f}" if rows >= 10 else f"{rows:.2g}"


def _quoted(value: object) -> str:
    text = "(none)" if value is None else label_text(str(value))
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}…{text[-half:]}"
