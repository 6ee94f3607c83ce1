"""One date or time, as people spell it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timezone, tzinfo
from zoneinfo import ZoneInfo

from streamprc._errors import InputError, quote

_LONGEST = 100
_NUMERIC = re.compile(r"([0-9]{1,4})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{1,4})\.?(?:[T, ]+(.*))?")
_CLOCK = re.compile(r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?(?: ?([AP])M)?")
_NAMED = re.compile(r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_YEAR = re.compile(r"(?<![-+0-9.:])[0-9]{4}(?![0-9])|[a-zA-Z]-[0-9]{4}(?![0-9])")
_SPREADSHEET = re.compile(r"[0-9]{1,2}-[a-zA-Z]{3}-[0-9]{2}\b")
_APACHE = re.compile(r"(?<=/[0-9]{4}):")
# dateutil takes GMT+2 as POSIX does, for two hours behind.
_UTC_BEFORE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[-+][0-9])")
_UTC_NAMES = "UTC", "GMT", "UT", "Z"
_ZONE_NAME = re.compile(r"[A-Za-z][A-Za-z_]*(?:/[-+\w]+)*")
_OFFSET = re.compile(r"[-+][0-9]{2}:?[0-9]{2}$")
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 3, 2)


def shows_day_first(text: str) -> bool | None:
    """True for 13/02/2024, False for 02/13/2024, and None for a date that does not tell."""
    match = _NUMERIC.fullmatch(text)
    if match is None or len(match[1]) > 2:
        return None
    first, second = int(match[1]), int(match[3])
    if first <= 12 < second <= 31:
        return False
    # 21/06/01 could start with its year.
    return True if second <= 12 < first <= 31 and len(match[4]) == 4 else None


def read_date(text: str, day_first: bool | None) -> datetime:
    """Refuses what could be read in two ways."""
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    try:
        if len(text) <= _LONGEST:
            if match := _NUMERIC.fullmatch(text):
                return _numeric(match, day_first)
            if _NAMED.search(text) and (_YEAR.search(text) or _SPREADSHEET.match(text)):
                return _spelled_out(_APACHE.sub(" ", text))
    except InputError:
        raise
    except (ValueError, ArithmeticError):
        pass
    raise InputError(
        "which is not a time that can be read safely. Give its format, such as "
        "--time-format '%d/%m/%Y %H:%M', with %Z where it names a zone, and that zone with --tz."
    )


def read_formatted(text: str, form: str, tz: tzinfo | None) -> datetime:
    """As `strptime`, but that drops a zone unless %z reads it."""
    if "%Z" in form:
        for name in _ZONE_NAME.findall(text):
            with suppress(ValueError):
                clock = datetime.strptime(text, form.replace("%Z", name))
                break
        else:
            raise ValueError
        return clock if clock.tzinfo else _in_named_zone(clock, name, tz)
    clock = datetime.strptime(text, form)
    if clock.tzinfo:
        return clock
    literal = re.sub("%.", " ", form)
    if offset := _OFFSET.search(literal):
        return clock.replace(tzinfo=datetime.strptime(offset[0], "%z").tzinfo)
    return clock.replace(tzinfo=UTC) if {*_ZONE_NAME.findall(literal)} & {*_UTC_NAMES} else clock


def _in_named_zone(clock: datetime, name: str, tz: tzinfo | None) -> datetime:
    """An abbreviation stands for several zones, so it must be one that `tz` uses."""
    if name.upper() in _UTC_NAMES:
        return clock.replace(tzinfo=UTC)
    if "/" in name:
        with suppress(KeyError, ValueError, OSError):
            return clock.replace(tzinfo=ZoneInfo(name))
    for local in clock, datetime(clock.year, 1, 1), datetime(clock.year, 7, 1):
        if tz and tz.tzname(local) == name.upper() and (offset := tz.utcoffset(local)) is not None:
            return clock.replace(tzinfo=timezone(offset))
    raise InputError(
        f"and {quote(name)} may be one of several zones. Pass --tz with the zone that goes by that "
        "name, such as America/New_York for EST."
    )


def _numeric(match: re.Match[str], day_first: bool | None) -> datetime:
    first, _, second, third, clock = match.groups()
    if len(first) == 4:
        year, month, day = int(first), int(second), int(third)
    elif len(third) not in (2, 4):
        raise ValueError
    elif day_first is None and (len(third) == 2 or int(first) != int(second)):
        raise _unclear_order(match)
    else:
        day, month = map(int, (first, second) if day_first else (second, first))
        year = int(third) if len(third) == 4 else datetime.strptime(third, "%y").year
    if not clock:
        return datetime(year, month, day)
    if plain := _CLOCK.fullmatch(clock):
        hour = int(plain[1])
        if plain[4] and hour <= 12:
            hour = hour % 12 + 12 * (plain[4] == "P")
        return datetime(year, month, day, hour, int(plain[2]), int(plain[3] or 0))
    if not _CLOCK.match(clock):
        raise ValueError
    return _parse(f"{datetime(year, month, day).date()} {clock}", _DEFAULTS[0])


def _unclear_order(match: re.Match[str]) -> ValueError:
    """Offers only the formats that the date fits."""
    first, mark, second, third, clock = match.groups()
    year = "%Y" if len(third) == 4 else "%y"
    orders = {"day": f"%d %m {year}", "month": f"%m %d {year}", "year": "%y %m %d"}
    fitting = {}
    for part, order in orders.items():
        with suppress(ValueError):
            datetime.strptime(f"{first} {second} {third}", order)
            fitting[f"the {part}"] = f"'{order.replace(' ', mark)}{_clock_format(clock)}'"
    if not fitting:
        return ValueError()
    return InputError(
        f"where {' or '.join(fitting)} may come first. "
        f"Pass --time-format {' or '.join(fitting.values())}."
    )


def _clock_format(clock: str | None) -> str:
    if not clock:
        return ""
    seconds = ":%S" * bool(re.match(r"[0-9]+:[0-9]+:", clock)) + ".%f" * ("." in clock)
    noon = re.search(r"(?i) ?[AP]M\b", clock)
    form = f" %I:%M{seconds}{noon[0][:-2]}%p" if noon else f" %H:%M{seconds}"
    if zone := re.search(
        r"( ?)(?:([-+][0-9:]+)|[A-Za-z][\w/]*)$", clock[noon.end() if noon else 0 :]
    ):
        form += zone[1] + ("%z" if zone[2] else "%Z")
    return form


def _spelled_out(text: str) -> datetime:
    """dateutil fills in what a date lacks, which shows as a difference between two defaults."""
    one, other = (_parse(text, default) for default in _DEFAULTS)
    if one != other:
        raise ValueError
    return one


def _parse(text: str, default: datetime) -> datetime:
    plain = _UTC_BEFORE_OFFSET.sub("", text)
    import dateutil.parser  # It is slow to import, and few logs need it.

    parsed: datetime = dateutil.parser.parse(plain, default=default, tzinfos=_offset)
    parsed.utcoffset()  # It raises if the offset is a day or more.
    return parsed


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:  # CST and IST are several zones each.
        raise ValueError
    return seconds
