"""A column of times, as microseconds from the Unix epoch."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamprc._errors import InputError, quote
from streamprc._input.times import FIRST_DATE, LAST_DATE, MICROS, instant
from streamprc._logs.layout import Layout
from streamprc._logs.rows import Refusal
from streamprc._logs.values.dates import read_date, read_formatted, shows_day_first
from streamprc._logs.values.distinct import Distinct
from streamprc._logs.values.memory import REPEATED_HOUR, Memory

Micros = NDArray[np.int64]

SPREADSHEET = "excel"  # the --time-format of a number of days
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_NUMBER = re.compile(r"[-+]?[0-9]+(?:[.,][0-9]+)?(?:[eE]\+?[0-9]+)?")
_ZONED = re.compile(r"[T ].*(?:[-+Z]|UTC)")
_YEAR_LAST = r"^(\d\d)[-/.](\d\d)[-/.](\d{4})"
_COMPACT = re.compile(r"(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9]([0-2][0-9]{3}|[0-2][0-9]{5})?")
_DAY_OR_MONTH = r"\s*\d\d?[-/.]"
_PAST_TWELVE = rf"^(?:{_DAY_OR_MONTH})?\s*(?:1[3-9]|[23]\d)[-/.]"
_LONGEST = 100
_SMALL = 1e8
_MINUTE = 60 * MICROS
_UNUSABLE = LAST_DATE + 1
# Unix seconds pass the first bound in the year 5138, and milliseconds passed it in 1973.
_UNIT_BOUNDS = np.array([1e11, 1e14, 1e17])
_MICROS_IN_UNIT = np.array([1e6, 1e3, 1, 1e-3])


class Times:
    def __init__(self, layout: Layout, memory: Memory) -> None:
        self._name = layout.time or ""
        self._tz = ZoneInfo(layout.tz) if layout.tz else None
        self._needed = f"With --{'label-' * layout.is_of_labels}time, every row needs a time."
        self._format = layout.time_format
        self._memory, self._facts = memory, memory.facts

    def read(self, column: pa.Array) -> tuple[Micros, list[Refusal]]:
        dated = pa.types.is_temporal(column.type)
        micros, refusals = (
            (self._of_timestamps(column), []) if dated else self._of_spellings(column)
        )

        def reason(row: int) -> str:
            if not column[row].is_valid:
                return f"{self._name} is empty. {self._needed}"
            shown = "" if dated else f"{quote(column[row].as_py())}, "
            return f"{self._name} is {shown}not a time in the years 1 to 9999."

        return micros, [*refusals, Refusal((micros < FIRST_DATE) | (micros > LAST_DATE), reason)]

    def _of_timestamps(self, column: pa.Array) -> Micros:
        zone = getattr(column.type, "tz", None)
        ticks = column.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())
        micros: Micros = (ticks.fill_null(_UNUSABLE) if ticks.null_count else ticks).to_numpy()
        return micros if zone else self._in_zone(micros)

    def _in_zone(self, local: Micros) -> Micros:
        if self._tz is None:
            return local
        # Zones change on the minute, so each minute's offset is looked up once.
        usable = local.clip(FIRST_DATE, LAST_DATE)
        minutes, codes = np.unique(usable // _MINUTE, return_inverse=True)
        clocks = minutes.astype("M8[m]").tolist()
        shifts = np.array(list(map(self._tz.utcoffset, clocks)), "m8[us]").view(np.int64)
        # Clocks go back at night, so few of the minutes need a second look.
        for clock in () if REPEATED_HOUR in self._facts else clocks:
            if not 5 < clock.hour < 22 and self._is_repeated(clock.replace(tzinfo=self._tz)):
                self._facts[REPEATED_HOUR] = f"{clock:%Y-%m-%d}"
        return np.where(local == usable, usable - shifts[codes], _UNUSABLE)

    @staticmethod
    def _is_repeated(clock: datetime) -> bool:
        return clock.replace(fold=1).timestamp() > clock.timestamp()

    def _of_spellings(self, column: pa.Array) -> tuple[Micros, list[Refusal]]:
        """Arrow reads a whole column of Unix or ISO times. All else is read value by value."""
        present = column.drop_null()
        first = str(present[0].as_py())[:_LONGEST] if len(present) else ""
        self._learn_compact(first)
        if self._format is None:
            with suppress(pa.ArrowException):
                if not _NUMBER.fullmatch(first):
                    return self._of_iso(column, first), []
                numbers = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
                if not (self._facts["compact dates"] and _may_be_compact(numbers)):
                    return _of_unix(numbers), []
        self.learn(column)
        distinct = Distinct.of(column.cast(pa.string()), self._name)
        distinct.convert(lambda text: text.strip() or None)
        distinct.require(self._needed)
        distinct.convert(self._moment)
        return self._of_moments(distinct.values)[distinct.codes], distinct.refusals()

    def _of_iso(self, column: pa.Array, first: str) -> Micros:
        """Two common exports are a short step from ISO: 31/01/2024 12:00, and 12:00:00 UTC."""
        if first.endswith(" UTC"):
            column = pc.replace_substring(column, " UTC", "Z")
        if "day first" in self._facts:
            order = r"\3-\2-\1" if self._facts["day first"] else r"\3-\1-\2"
            column = pc.replace_substring_regex(column, _YEAR_LAST, order, max_replacements=1)
        zone = "UTC" if _ZONED.search(first) else None
        unit = "ns" if re.search(r"\.[0-9]{7}", first) else "us"
        return self._of_timestamps(column.cast(pa.timestamp(unit, zone)))

    def learn(self, column: pa.Array) -> None:
        """Note whether the day comes first, if some date shows it."""
        if "day first" in self._facts or self._format or column.type != pa.string():
            return
        for text in column.filter(pc.match_substring_regex(column, _PAST_TWELVE)):
            if (day_first := shows_day_first(text.as_py().strip())) is not None:
                self._facts["day first"] = day_first
                self._memory.revise("day first", day_first)
                return

    def _learn_compact(self, first: str) -> bool:
        """20240131 is a date, unless the first time of all is a small number, as a counter's is."""
        if "compact dates" not in self._facts and (text := first.strip()):
            small = _NUMBER.fullmatch(text) and abs(float(text.replace(",", "."))) < _SMALL
            self._facts["compact dates"] = not small or bool(_COMPACT.fullmatch(text))
        return bool(self._facts.get("compact dates"))

    def _moment(self, text: str) -> datetime | float:
        if self._format is not None:
            try:
                if self._format.lower() == SPREADSHEET:
                    seconds = round(float(text.replace(",", ".")) * 86_400)
                    return _SPREADSHEET_EPOCH + timedelta(seconds=seconds)
                return read_formatted(text, self._format, self._tz)
            except InputError:
                raise
            except (ValueError, OverflowError, re.error):
                raise InputError(
                    f"which does not fit --time-format {quote(self._format)}."
                ) from None
        if self._learn_compact(text) and _COMPACT.fullmatch(text):
            return read_date(f"{text[:8]}T{text[8:] or '00'}", None)
        if _NUMBER.fullmatch(text):
            return float(text.replace(",", "."))
        if "day first" not in self._facts and re.match(_DAY_OR_MONTH, text):
            with suppress(InputError):
                return read_date(text, None)
            self._memory.rely("day first", None)
        return read_date(text, self._facts.get("day first"))

    def _of_moments(self, moments: list[datetime | float | None]) -> Micros:
        micros = _of_unix(np.array([m if isinstance(m, float) else np.nan for m in moments]))
        dates = {i: m for i, m in enumerate(moments) if isinstance(m, datetime)}
        micros[list(dates)] = list(map(instant, dates.values()))
        local = [i for i, date in dates.items() if date.tzinfo is None]
        micros[local] = self._in_zone(micros[local])
        return micros


def one_time(text: str, name: str, layout: Layout) -> int:
    """That of a flag: in the log's own format, or else in any that is clear."""
    # 2024 and 202403 are more likely a year and a month than seconds of 1970.
    is_unclear = re.fullmatch(r"(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])?", text.strip())
    for form in () if is_unclear else dict.fromkeys([layout.time_format, None]):
        times = Times(replace(layout, time=name, time_format=form), Memory())
        micros, refusals = times.read(pa.array([text]))
        if not any(refusal.rows[0] for refusal in refusals):
            return int(micros[0])
    raise InputError(
        f"{name} is {quote(text)}. Pass a time, such as 2024-03-01 or 2024-03-01T08:00."
    )


def _may_be_compact(numbers: NDArray[np.float64]) -> bool:
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    return any(low < 2.1 * size and high > 1.9 * size for size in (1e7, 1e11, 1e13))


def _of_unix(numbers: NDArray[np.float64]) -> Micros:
    """Seconds, milliseconds, microseconds or nanoseconds, told apart by their size."""
    sizes = np.abs(numbers)
    if sizes.max(initial=0) < _UNIT_BOUNDS[0]:
        return np.rint(numbers * MICROS).astype(np.int64)
    micros = numbers * _MICROS_IN_UNIT[_UNIT_BOUNDS.searchsorted(sizes, "right")]
    return np.rint(np.where(np.abs(micros) < _UNUSABLE, micros, 2 * _UNUSABLE)).astype(np.int64)
