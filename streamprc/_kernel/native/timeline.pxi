# Reading a row's time, and the present moment of a window.

from cpython.datetime cimport (
    PyDateTime_Check,
    datetime_day,
    datetime_hour,
    datetime_microsecond,
    datetime_minute,
    datetime_month,
    datetime_second,
    datetime_tzinfo,
    datetime_year,
    import_datetime,
    timedelta_days,
    timedelta_microseconds,
    timedelta_seconds,
)

import datetime as dates
import sys

from streamprc._input import times

import_datetime()

cdef int64_t MICROS = times.MICROS, LINEAR_SECONDS = times.LINEAR_SECONDS
cdef int64_t FIRST_DATE = times.FIRST_DATE, LAST_DATE = times.LAST_DATE
cdef int64_t MAX_OFFSET = times.MAX_OFFSET
cdef object DATETIME = dates.datetime, UTC = dates.UTC
cdef dict MODULES = sys.modules

cdef enum:
    MAX_SET = 32  # larger sets take the general path

ctypedef struct Row:
    Weight weight
    bint timed
    int64_t t
    int64_t clock  # INT64_MIN if the clock was not read
    int length
    int scored  # how many of its cells, the first, have a score
    int64_t cells[2 * MAX_SET + 1]
    int64_t scores[2 * MAX_SET + 1]


cdef inline int64_t floor_divide(int64_t value, int64_t by) noexcept:
    return value // by - (value % by < 0)


cdef inline int64_t days_from_epoch(int64_t year, int month, int day) noexcept:
    # Years start in March here, which puts the leap day last.
    if month <= 2:
        year -= 1
        month += 12
    return (
        365 * year + year // 4 - year // 100 + year // 400
        + (153 * (month - 3) + 2) // 5 + day - 719469
    )


cdef int read_datetime(object t, int64_t* instant) except -1:
    cdef int64_t micros = datetime_microsecond(t)
    cdef int64_t seconds = (
        days_from_epoch(datetime_year(t), datetime_month(t), datetime_day(t)) * 86400
        + datetime_hour(t) * 3600 + datetime_minute(t) * 60 + datetime_second(t)
    )
    if type(t) is not DATETIME:
        if type(t) is not getattr(MODULES.get("pandas"), "Timestamp", None):
            return False
        if t.year != datetime_year(t):  # beyond the years of a datetime
            return False
        micros += <int>t.nanosecond >= 500
    zone = datetime_tzinfo(t)
    if zone is not None and zone is not UTC:
        offset = DATETIME.utcoffset(t)
        if offset is not None:
            seconds -= <int64_t>timedelta_days(offset) * 86400 + timedelta_seconds(offset)
            micros -= timedelta_microseconds(offset)
    instant[0] = seconds * MICROS + micros
    return True


cdef inline bint read_seconds(double seconds, int64_t* instant) noexcept:
    if not fabs(seconds) < LINEAR_SECONDS:
        return False
    instant[0] = <int64_t>rint(seconds * 1e6)
    return True


cdef inline int read_instant(object t, int64_t* instant) except -1:
    """Whether `t` is an ordinary time or offset."""
    cdef int64_t count = 0
    if is_double(t):
        return read_seconds(PyFloat_AS_DOUBLE(t), instant)
    if type(t) is not int and PyDateTime_Check(t):
        return read_datetime(t, instant)
    if not read_integer(t, &count) or not -LINEAR_SECONDS < count <= MAX_OFFSET:
        return False
    if count < LINEAR_SECONDS:
        instant[0] = count * MICROS
    else:
        instant[0] = count + LINEAR_SECONDS * (MICROS - 1)
    return True


@cython.final
cdef class Timeline:
    cdef readonly int64_t step, reach, now, pane, floor, latest
    cdef readonly object clock
    cdef readonly bint follows_clock
    cdef public int64_t horizon, late, slack, ignored
    cdef public bint counts_rows
    cdef int64_t pane_start, pane_end, floor_start
    cdef int timed_flag  # -1 until a row window has seen a row

    def __cinit__(self, int64_t step, int64_t reach, clock):
        self.step, self.reach, self.clock = step, reach, clock
        self.slack = times.MAX_INSTANT
        self.clear()

    cpdef void clear(self) noexcept:
        self.now = self.pane = self.floor = self.latest = self.horizon = INT64_MIN
        self.pane_start = self.pane_end = self.floor_start = INT64_MIN
        self.follows_clock = False
        self.late = self.ignored = 0
        self.timed_flag = -1

    @property
    def timed(self):
        return None if self.timed_flag < 0 else self.timed_flag == 1

    def absorb(self, int64_t now, int64_t latest, bint follows_clock, int64_t late, timed, int64_t ignored=0):
        if self.step:
            self.move(min(now, LAST_DATE))
        self.latest = max(self.latest, latest)
        self.follows_clock |= follows_clock
        self.late = min(<uint64_t>self.late + <uint64_t>late, ROOMY)
        self.ignored = min(<uint64_t>self.ignored + <uint64_t>ignored, ROOMY)
        if timed is not None:
            self.timed_flag = timed

    cdef inline void move(self, int64_t now) noexcept:
        if now > self.now:
            self.now = now
            if now >= self.pane_end:
                self.pane = floor_divide(now, self.step)
                self.pane_start = self.pane * self.step
                self.pane_end = self.pane_start + self.step
                if self.reach:
                    self.floor = self.pane - self.reach + 1
                    self.floor_start = self.floor * self.step

    cdef inline int64_t pane_of(self, int64_t t) noexcept:
        """The pane of a time that is not after now."""
        return self.pane if t >= self.pane_start else floor_divide(t, self.step)

    cdef int read_clock(self, int64_t* instant) except -1:
        return (
            read_instant(self.clock(), instant)
            and FIRST_DATE <= instant[0] <= LAST_DATE
            and self.now <= instant[0] + self.slack
        )

    cdef inline int stamp(self, object t, Row* row) except -1:
        """Whether the row's time is ordinary. This may run Python code, so it comes first."""
        cdef int64_t instant = INT64_MIN
        return (t is None or read_instant(t, &instant)) and self.stamp_at(t is not None, instant, row)

    cdef inline int stamp_at(self, bint timed, int64_t instant, Row* row) except -1:
        row.timed, row.t, row.clock = timed, instant, INT64_MIN
        if self.step and (self.follows_clock or not timed) and not self.counts_rows:
            if not self.read_clock(&row.clock):
                return False
            if not timed:
                row.t = row.clock
        elif instant < self.floor_start:  # It may be late only because the clock was once ahead.
            return self.read_clock(&instant)
        return True
