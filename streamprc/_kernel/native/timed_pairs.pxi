# Pairs of small integers and their times, summed by pane in a single pass.

from libc.math cimport llrint

ctypedef fused Time:
    double
    int64_t

cdef enum:
    RUN = 2 * BLOCK  # rows between checks on whether to give up
    CACHE_BITS = 18

# Adding this to a double leaves the nearest integer in its low bits. Unlike a cast, that vectorises.
cdef double ROUNDER = 2.0 ** 52
cdef int64_t EXACT_SPAN = 2 ** 50  # Over so many ticks, doubles tell exactly which pane each is in.


@cython.final
cdef class PaneCache:
    """A square of counts for each of the panes seen lately, spilling into a table."""
    cdef Timeline timeline
    cdef Table table
    cdef int bits
    cdef int64_t[::1] counts
    cdef int64_t[::1] starts  # of the pane on each line; INT64_MIN if there is none
    cdef int64_t spilled
    cdef int64_t lined_up  # Up to this pane, the newest ones are each on the line of their number.
    cdef int64_t calm  # the rows since one was late or needed a line

    def __cinit__(self, Timeline timeline not None, int bits):
        cdef int lines = min(4096, 1 << (CACHE_BITS - 2 * bits))
        self.timeline, self.table, self.bits = timeline, Table(), bits
        self.counts = np.zeros(lines << 2 * bits, INT64)
        self.starts, self.lined_up = np.full(lines, INT64_MIN, INT64), INT64_MIN

    cdef int spill(self, Py_ssize_t line) except -1:
        cdef int64_t* counts = &self.counts[line << 2 * self.bits]
        cdef int64_t pane = self.starts[line] // self.timeline.step
        if self.starts[line] == INT64_MIN:
            return 0
        if pane >= self.timeline.floor:
            move_counts(counts, self.bits, pane, self.table)
        else:
            memset(counts, 0, sizeof(int64_t) << 2 * self.bits)
        self.spilled += 1 << 2 * self.bits
        return 0

    cdef int64_t fetch(self, Py_ssize_t line, int64_t t) except? -1:
        """Give the line to the pane of `t`. Returns the first instant that is not late."""
        self.timeline.move(t)
        if self.starts[line] > (self.timeline.pane - self.starts.shape[0]) * self.timeline.step:
            self.lined_up = INT64_MIN
        self.spill(line)
        self.starts[line] = floor_divide(t, self.timeline.step) * self.timeline.step
        return self.first_instant()

    cdef int line_up(self, int64_t first) except -1:
        """Give each pane from `first` to the newest the line of its number."""
        cdef int64_t pane, line
        for pane in range(max(first, self.lined_up + 1), self.timeline.pane + 1):
            line = pane & (self.starts.shape[0] - 1)
            if self.starts[line] != pane * self.timeline.step:
                self.spill(line)
                self.starts[line] = pane * self.timeline.step
        self.lined_up = self.timeline.pane
        return 0

    cdef inline int64_t first_instant(self) noexcept:
        cdef int64_t floor = self.timeline.floor
        return floor if floor == INT64_MIN else floor * self.timeline.step


cdef inline bint read_ticks(Time time, int64_t scale, uint64_t limit, int64_t* t) noexcept:
    """Whether the time is ordinary. A `scale` of 0 stands for nanoseconds."""
    if Time is double:
        if not fabs(time) < 6e10:
            return False
        t[0] = llrint(time * 1e6)
    else:
        if <uint64_t>time > limit:
            return False
        t[0] = time * scale if scale else (<uint64_t>time + 500) // 1000
    return True


cdef inline bint in_order(const char* times, Py_ssize_t length) noexcept:
    """Positive doubles sort as their bits do. Unlike comparisons, this vectorises."""
    cdef uint64_t before = 0, after = 0, signs = 0
    cdef Py_ssize_t i
    for i in range(length - 1):
        memcpy(&before, times + 8 * i, 8)
        memcpy(&after, times + 8 * i + 8, 8)
        signs |= (after - before) | before | after
    return not signs >> 63


cdef inline uint64_t bits_of(double value) noexcept:
    cdef uint64_t bits = 0
    memcpy(&bits, &value, 8)
    return bits


cdef inline double small_integer(uint64_t value) noexcept:
    cdef double shifted = 0
    value |= bits_of(ROUNDER)
    memcpy(&shifted, &value, 8)
    return shifted - ROUNDER


cdef int fill_shuffled(
    PaneCache cache, const Code* first, const Code* second, const Time* times, int64_t scale,
    Py_ssize_t length,
) except -1:
    """Count rows that all lie in the newest panes, in any order; or return False and count none.

    One loop finds every row's counter and a second adds to them, so that the first vectorises.
    """
    cdef Timeline timeline = cache.timeline
    cdef int64_t fine = 1 if scale else 1000, tick = scale or 1, t = 0  # Nanoseconds stay as they are.
    cdef int64_t panes = min(cache.starts.shape[0], EXACT_SPAN // fine // timeline.step)
    cdef int64_t oldest = max(timeline.pane - panes + 1, timeline.floor, 0)
    if oldest > timeline.pane or timeline.pane_end >= ROUNDER:
        return False
    cache.line_up(oldest)
    cdef int64_t start = oldest * timeline.step
    cdef int64_t origin = (start + tick - 1) // tick * fine - fine // 2
    cdef double offset = origin * tick - start if scale else 0, rounder = ROUNDER, since
    cdef double per_pane = 1.0 / (timeline.step * fine)
    cdef uint64_t last = bits_of((timeline.pane_end - start) * fine - 1)
    cdef uint64_t latest = bits_of((max(timeline.latest, start) - start + 1) * fine - 1)
    cdef uint64_t lines = cache.starts.shape[0] - 1, outside = 0, newer = 0, seen = 0, line
    cdef uint64_t counters[RUN]
    cdef int64_t* counts = &cache.counts[0]
    cdef int bits = cache.bits
    cdef Py_ssize_t i
    for i in range(length):
        if Time is double:
            since = (times[i] * 1e6 + rounder) - rounder - start
        else:
            line = <uint64_t>times[i] - <uint64_t>origin
            outside |= <uint64_t>times[i] | line | (<uint64_t>EXACT_SPAN - line)
            since = small_integer(line) * tick + offset
        outside |= bits_of(since) | (last - bits_of(since))
        newer |= latest - bits_of(since)
        seen |= first[i] | second[i]
        line = (bits_of((since + 0.5) * per_pane - 0.5 + 1.5 * rounder) + <uint64_t>oldest) & lines
        counters[i] = (line << bits | first[i]) << bits | second[i]
    if outside >> 63 or seen >> bits:
        return False
    for i in range(length):
        counts[counters[i]] += 1
    if newer >> 63 or timeline.latest < start:
        for i in range(length):
            read_ticks(times[i], scale, INT64_MAX, &t)
            timeline.latest = max(timeline.latest, t)
    return True


cdef int fill_run(
    PaneCache cache, const Code* first, const Code* second, const Time* times, int64_t per_second,
    Py_ssize_t length,
) except -1:
    """False if a label is too large for the cache, or a time is unusual."""
    cdef int bits = cache.bits
    cdef int64_t* counts = &cache.counts[0]
    cdef int64_t* starts = &cache.starts[0]
    cdef uint64_t step = cache.timeline.step, seen = 0, line
    cdef uint64_t lines = cache.starts.shape[0] - 1, side = 1 << bits, square = side * side
    cdef int64_t t, late = 0, latest = cache.timeline.latest, on_time = cache.first_instant()
    cdef int64_t end, scale = MICROS // per_second
    cdef uint64_t limit = LAST_DATE // scale if scale else INT64_MAX - 500
    cdef double per_tick = <double>MICROS / per_second / step, half = 0.5 / step
    cdef Py_ssize_t i
    if not read_ticks(times[0], scale, limit, &t):
        return False
    if not read_ticks(times[length - 1], scale, limit, &end):
        return False
    line = <int64_t>(times[0] * per_tick + half) & lines
    # In a log that is in order, most runs lie in the pane that the last one ended in.
    if (
        max(<uint64_t>t - <uint64_t>starts[line], <uint64_t>end - <uint64_t>starts[line]) < step
        and t >= on_time
        and in_order(<const char*>times, length)
    ):
        cache.timeline.latest = max(latest, end)
        return fill_pairs(first, second, length, counts + line * square, side)
    if cache.calm >= cache.counts.shape[0] // 16 and end < cache.timeline.pane_end:
        if fill_shuffled(cache, first, second, times, scale, length):
            return True
    cache.calm += length
    i = 0
    while i < length:
        while i < length:  # With no call in this loop, its values stay in registers.
            if not read_ticks(times[i], scale, limit, &t):
                return False
            # Only a guess at the pane, to spare a division: any line can hold any pane.
            line = <int64_t>(times[i] * per_tick + half) & lines
            if <uint64_t>t - <uint64_t>starts[line] >= step:
                break
            late += t < on_time
            latest = max(latest, t)
            seen |= first[i] | second[i]
            counts[line * square + ((first[i] * side + second[i]) & (square - 1))] += 1
            i += 1
        else:
            break
        on_time, cache.calm = cache.fetch(line, t), 0
    if late:
        cache.calm = 0
    cache.timeline.late += late
    cache.timeline.latest = latest
    return not seen >> bits


cdef int fill_cache(
    PaneCache cache, char* a, char* b, Py_ssize_t width, const Time* times, int64_t per_second,
    Py_ssize_t length,
) except -1:
    cdef Py_ssize_t size, done = 0
    cdef bint usual = True
    while usual and done < length:
        size = min(RUN, length - done)
        if width == 1:
            usual = fill_run(cache, <uint8_t*>a, <uint8_t*>b, times + done, per_second, size)
        elif width == 2:
            usual = fill_run(cache, <uint16_t*>a, <uint16_t*>b, times + done, per_second, size)
        elif width == 4:
            usual = fill_run(cache, <uint32_t*>a, <uint32_t*>b, times + done, per_second, size)
        else:
            usual = fill_run(cache, <uint64_t*>a, <uint64_t*>b, times + done, per_second, size)
        a, b, done = a + size * width, b + size * width, done + size
        # With few rows to a pane, squares cost more than they save.
        usual &= cache.spilled <= 2 * done + cache.counts.shape[0]
    return usual


def count_timed_pairs(first, second, times, int64_t per_second, Timeline start not None):
    cdef Py_ssize_t line, length = len(first), width = first.itemsize
    cdef char* a = <char*>address(first, length * width)
    cdef char* b = <char*>address(second, length * width)
    cdef void* t = address(times, 8 * length)
    cdef PaneCache cache
    for bits in [1] if first.dtype.kind == "b" else [1, 4, PAIR_BITS]:
        cache = PaneCache(Timeline(start.step, start.reach, None), bits)
        cache.timeline.move(start.now)
        if (
            fill_cache(cache, a, b, width, <double*>t, 1, length)
            if times.dtype.kind == "f"
            else fill_cache(cache, a, b, width, <int64_t*>t, per_second, length)
        ):
            for line in range(cache.starts.shape[0]):
                cache.spill(line)
            entries = cache.table.export(cache.timeline.floor, INT64_MAX, True)
            return entries, cache.timeline.latest, cache.timeline.late
    return None
