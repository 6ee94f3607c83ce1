# The bins that new scores may join at once, which spares a cell for each until the next coarsening.

from dataclasses import replace


@cython.final
cdef class BinFinder:
    cdef const int64_t[::1] lows, highs
    cdef int32_t[::1] guides  # the last bin that starts before each of some evenly spaced keys
    cdef int64_t least, most
    cdef int shift

    def __cinit__(self, lows, highs):
        cdef Py_ssize_t i, at = 0, length = len(lows)
        self.lows, self.highs = np.append(lows, INT64_MAX), as_c_array(highs)
        self.guides = empty(4 * length + 1, np.int32)
        # A few outliers would leave most of the guides with no bins between them.
        self.least, self.most = lows[length // 64], highs[length - 1 - length // 64]
        while self.guide(self.most) >= <uint64_t>(4 * length):
            self.shift += 1
        for i in range(4 * length + 1):
            while at + 1 < length and self.guide(self.lows[at + 1]) < <uint64_t>i:
                at += 1
            self.guides[i] = at

    cdef inline uint64_t guide(self, int64_t key) noexcept:
        return (<uint64_t>min(max(key, self.least), self.most) - <uint64_t>self.least) >> self.shift

    cdef inline Py_ssize_t find(self, int64_t key) noexcept:
        """-1 if no bin holds it."""
        cdef uint64_t guide = self.guide(key)
        cdef Py_ssize_t half, at = self.guides[guide], span = self.guides[guide + 1] + 1 - at
        while span > 3:
            half = span >> 1
            at += half & -<Py_ssize_t>(self.lows[at + half] <= key)
            span -= half
        at += self.lows[at + 1] <= key  # The last steps are always taken, which spares a branch.
        at += self.lows[at + 1] <= key
        return at | -<Py_ssize_t>((key < self.lows[at]) | (key > self.highs[at]))

    def find_all(self, const int64_t[:] keys):
        cdef Py_ssize_t i
        result = empty(keys.shape[0], np.int32)
        cdef int32_t[::1] found = result
        for i in range(keys.shape[0]):
            found[i] = self.find(keys[i])
        return result


ctypedef struct OpenBin:
    int64_t shape
    double held[3]  # by side
    float shares[3]


@cython.final
cdef class OpenBins:
    cdef BinFinder finder
    cdef OpenBin* bins
    cdef int64_t positive, pane
    cdef double totals[3]

    def __cinit__(self, columns, shares, held, totals, int64_t positive, int64_t pane):
        cdef const int64_t[:] shapes = columns[2]
        cdef const double[:, :] weights = held, most = shares
        cdef Py_ssize_t i, side
        resize(&self.bins, len(shapes), sizeof(OpenBin))
        for i in range(len(shapes)):
            self.bins[i].shape = shapes[i]
            for side in range(3):
                self.bins[i].held[side], self.bins[i].shares[side] = weights[side, i], most[side, i]
        for side in range(3):
            self.totals[side] = totals[side]
        self.finder = BinFinder(columns[0], columns[1])
        self.positive, self.pane = positive, pane

    def __dealloc__(self):
        PyMem_Free(self.bins)

    cdef inline void join(self, int64_t* cell, int64_t* key, Weight weight) noexcept:
        """Change an exact score's cell to that of its bin, unless the bin would be too heavy."""
        cdef int64_t id_ = first_of(cell[0])
        cdef int side = (id_ == self.positive) + 2 * (id_ == 0)
        cdef double amount = small_to_double(weight)
        cdef Py_ssize_t at = self.finder.find(key[0])
        self.totals[side] += amount
        if at < 0 or second_of(cell[0]):
            return
        cdef OpenBin* found = self.bins + at
        amount += found.held[side]
        if amount <= self.totals[side] * found.shares[side]:
            found.held[side] = amount
            cell[0], key[0] = cell[0] | found.shape << 1, self.finder.lows[at]

    cdef inline void join_row(self, Row* row, Timeline timeline) noexcept:
        if row.length and (not timeline.step or floor_divide(row.t, timeline.step) == self.pane):
            self.join(row.cells, row.scores, row.weight)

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
