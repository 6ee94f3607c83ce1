# The bins that new scores may join at once, which spares a cell for each until the next coarsening.

from dataclasses import replace

cdef enum:
    GUIDES = 1 << 14

ctypedef struct OpenBin:
    int64_t low, high, shape
    double share  # of the negatives, the most that it may hold
    double held[3]  # by side


@cython.final
cdef class OpenBins:
    cdef OpenBin* bins
    cdef int64_t* lows
    cdef int32_t guides[GUIDES + 1]  # the last bin that starts by each of some evenly spaced keys
    cdef int shift
    cdef int64_t least, most, positive, pane
    cdef double share
    cdef double totals[3]

    def __cinit__(self, columns, shares, held, totals, double share, int64_t positive, int64_t pane):
        cdef const int64_t[:, :] ends = columns
        cdef const double[:, :] weights = held
        cdef const double[:] of_negatives = shares
        cdef Py_ssize_t i, side, at = 0, length = len(shares)
        resize(&self.bins, length, sizeof(OpenBin))
        resize(&self.lows, length, sizeof(int64_t))
        for i in range(length):
            self.lows[i] = self.bins[i].low = ends[0, i]
            self.bins[i].high, self.bins[i].shape = ends[1, i], ends[2, i]
            self.bins[i].share = of_negatives[i]
            for side in range(3):
                self.bins[i].held[side] = weights[side, i]
        for side in range(3):
            self.totals[side] = totals[side]
        self.share, self.positive, self.pane = share, positive, pane
        self.least, self.most = ends[0, 0], ends[1, length - 1]
        while self.guide(self.most) >= GUIDES:
            self.shift += 1
        for i in range(GUIDES + 1):
            while at + 1 < length and self.guide(self.lows[at + 1]) < <uint64_t>i:
                at += 1
            self.guides[i] = at

    def __dealloc__(self):
        PyMem_Free(self.bins)
        PyMem_Free(self.lows)

    cdef inline uint64_t guide(self, int64_t key) noexcept:
        return (<uint64_t>key - <uint64_t>self.least) >> self.shift

    cdef inline void join(self, int64_t* cell, int64_t* key, Weight weight) noexcept:
        """Change an exact score's cell to that of its bin, unless the bin would be too heavy."""
        cdef int64_t id_ = first_of(cell[0]), score = key[0]
        cdef int side = (id_ == self.positive) + 2 * (id_ == 0)
        cdef double share, amount = small_to_double(weight)
        cdef Py_ssize_t at, half, span
        cdef OpenBin* found
        self.totals[side] += amount
        if not self.least <= score <= self.most or second_of(cell[0]):
            return
        at = self.guides[self.guide(score)]
        span = self.guides[self.guide(score) + 1] + 1 - at
        while span > 1:
            half = span >> 1
            at += half & -<Py_ssize_t>(self.lows[at + half] <= score)
            span -= half
        found = self.bins + at
        amount += found.held[side]
        share = found.share + (side != 0) * (self.share - found.share)  # A branch would be slower.
        if score <= found.high and amount <= self.totals[side] * share:
            found.held[side] = amount
            cell[0], key[0] = cell[0] | found.shape << 1, found.low

    cdef inline void join_row(self, Row* row, Timeline timeline) noexcept:
        if row.length and (not timeline.step or floor_divide(row.t, timeline.step) == self.pane):
            self.join(row.cells, &row.score, row.weight)

    def joined(self, entries):
        entries = replace(entries, cell=entries.cell.copy(), score=entries.scores().copy())
        cdef Reader rows = Reader(entries)
        cdef Py_ssize_t i
        for i in range(rows.length):
            if not rows.t or rows.t[i] == self.pane:
                self.join(rows.cell + i, rows.score + i, rows.weight(i))
        return entries


def open_bins(*arguments):
    return OpenBins(*arguments)
