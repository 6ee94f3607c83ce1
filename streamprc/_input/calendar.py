"""Hours, days, weeks and months, as the clocks of a zone have them."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from streamprc._errors import InputError, quote
from streamprc._input.times import MICROS, instant, to_datetime

UNITS = {
    "hour": "hour",
    "day": "day",
    "week": "week",
    "1w": "week",
    "month": "month",
    "1mo": "month",
}
_LONGEST_DAYS = {"day": 1, "week": 7, "month": 31}
LONGEST = {"hour": "1h"} | {unit: f"{days}d" for unit, days in _LONGEST_DAYS.items()}
_HOUR = 3600 * MICROS


def calendar_unit(value: object) -> str | None:
    return UNITS.get(value.strip().lower()) if isinstance(value, str) else None


def zone(tz: object, name: str = "tz") -> tzinfo:
    if tz is None or isinstance(tz, tzinfo):
        return tz or UTC
    import zoneinfo  # slow to import, and seldom needed

    try:
        return zoneinfo.ZoneInfo(tz)  # type: ignore[arg-type]
    except (KeyError, ValueError, OSError, TypeError):
        raise InputError(f"{name} is {quote(tz)}. Pass a zone, such as Europe/Paris.") from None


def edges(unit: str, first: int, last: int, tz: tzinfo) -> Iterator[int]:
    """Where steps start, from the one that holds `first` to the one after `last`."""
    try:
        yield from _hours(first, last, tz) if unit == "hour" else _midnights(unit, first, last, tz)
    except OverflowError:
        raise InputError("A calendar step would reach outside the years 1 to 9999.") from None


def _hours(first: int, last: int, tz: tzinfo) -> Iterator[int]:
    """An hour that the clocks repeat is two steps."""
    edge = _next_hour(first - 2 * _HOUR, tz)
    while (following := _next_hour(edge, tz)) <= first:
        edge = following
    yield edge
    while edge <= last:
        yield (edge := _next_hour(edge, tz))


def _next_hour(moment: int, tz: tzinfo) -> int:
    clock = to_datetime(moment).astimezone(tz)
    return moment + _HOUR - (60 * clock.minute + clock.second) * MICROS - clock.microsecond


def _midnights(unit: str, first: int, last: int, tz: tzinfo) -> Iterator[int]:
    day = to_datetime(first).astimezone(tz).date()
    day -= timedelta({"day": 0, "week": day.weekday(), "month": day.day - 1}[unit])
    edge = None
    while edge is None or edge <= last:
        # A midnight that the clocks skip stands for the moment of the change.
        if edge != (edge := instant(datetime.combine(day, time(), tz))):
            yield edge
        day = _after(day, unit)


def _after(day: date, unit: str) -> date:
    later = day + timedelta(_LONGEST_DAYS[unit])
    return later.replace(day=1) if unit == "month" else later
