# A faded view's running sums. They are all too large by one factor, so only ratios are read.
#
# In a row window, newer rows are given greater weights, so that older ones need not be changed.
# A row that leaves takes back exactly what it gave, so no error builds up.

from libc.math cimport exp2

cdef enum:
    MOST_DOUBLINGS = 16  # of the newest row's weight, before all are scaled down
    HEAVIEST_BITS = 44   # of the total weight, so that those doublings have room
    LASTING = HEAVIEST_BITS + 66  # half-lives, after which any weight has rounded to 0
    CLEAR_BITS = 30      # A class that weighs under 2**-30 a row would show how weights are rounded.


cdef inline Weight scaled_weight(Weight weight, double factor) noexcept:
    cdef double value = (<double>weight.whole + <double>weight.fraction / TWO_64) * factor
    cdef uint64_t units = <uint64_t>value
    return Weight(units, <uint64_t>((value - units) * TWO_64 + 0.5))


@cython.final
cdef class Fading(Store):
    cdef Store source
    cdef object key
    cdef int64_t length, ago
    cdef double half_life
    cdef Store followed  # whose rows it holds; None while it is being changed
    cdef Ring rows
    cdef int64_t epoch, cells_taken, rows_taken
    cdef int64_t origin  # the row whose weight is as it was given
    cdef int64_t pane, changes

    def __cinit__(self, Store source not None, key, int64_t length, int64_t ago, double half_life):
        self.source, self.key, self.length, self.ago = source, key, length, ago
        self.half_life = half_life

    def current(self):
        return None

    cdef bint takes(self, Row* row) noexcept:
        return False

    cdef int put(self, Row* row) except -1:
        return False

    cdef Tally present(self, int64_t now):
        return None

    cdef Tally of_pairs(self, int64_t now):
        """The tally, if its rows are pairs; None if only the general path can be trusted."""
        cdef Store store = self.source
        cdef Tally tally
        cdef double scale = 1
        if type(store) is Directory:
            store = (<Directory>store).shown(self.key)
        if store is None or store.tally.total.whole >> HEAVIEST_BITS:
            return None
        if type(store) is Ring:
            tally = self.follow_ring(store)
            scale = exp2((self.rows_taken - 1 - self.origin) / self.half_life)
        else:
            tally = self.follow_panes(store, now)
        return tally if tally is not None and is_clear(tally, ldexp(scale, -CLEAR_BITS)) else None

    cdef Tally follow_ring(self, Ring ring):
        cdef int64_t end = ring.rows_gone + ring.tally.rows - self.ago
        cdef Py_ssize_t at
        cdef Weight weight
        if ring.barrier != INT64_MAX:  # Some rows are not in their places yet.
            return None
        cdef bint known = self.followed is ring and self.epoch == ring.epoch
        self.followed = None
        if not known or self.cells_taken < ring.cells_gone or not 0 <= end - self.rows_taken <= self.length:
            self.rows = Ring(self.length, ring.timeline)
            self.cells_taken = ring.cells_gone + ring.start_of_last(self.length + self.ago)
            self.rows_taken, self.origin = max(end - self.length, ring.rows_gone), end - 1
        elif end - 1 - self.origin > MOST_DOUBLINGS * self.half_life:
            self.move_origin(end - 1)
        while self.rows_taken < end:
            if self.rows.tally.rows >= self.length:
                self.rows.drop_oldest()
            at = self.cells_taken - ring.cells_gone
            weight = ring.weights[ring.place(at)] if ring.weights else whole(1)
            weight = scaled_weight(weight, exp2((self.rows_taken - self.origin) / self.half_life))
            self.rows.append(ring.cell_at(at), weight, 0, 0)
            self.cells_taken += 1
            self.rows_taken += 1
        self.followed, self.epoch = ring, ring.epoch
        return self.rows.tally

    cdef int move_origin(self, int64_t origin) except -1:
        cdef Ring rows = self.rows
        cdef double factor = exp2((self.origin - origin) / self.half_life)
        cdef double weighing = self.rows_taken - self.origin + LASTING * self.half_life + 1
        cdef Py_ssize_t index, at
        cdef Weight change
        if rows.length and not rows.weights:
            rows.start_weights()
        for index in range(rows.length - <Py_ssize_t>min(weighing, rows.length), rows.length):
            at = rows.place(index)
            change = negated(rows.weights[at])
            rows.weights[at] = scaled_weight(rows.weights[at], factor)
            increase(&change, rows.weights[at])
            rows.tally.count(rows.cell_at(index), 0, change)
        self.origin = origin
        return 0

    cdef Tally follow_panes(self, Panes panes, int64_t now):
        """New rows are added. After any other change, the panes are summed anew."""
        cdef int64_t number
        cdef uint32_t slot
        panes.catch_up(now)
        if panes.timeline.now == INT64_MIN:
            return None
        cdef int64_t last = panes.timeline.pane - self.ago
        cdef bint known = self.followed is panes and panes.changes - self.changes <= RECALLED
        self.followed, known, self.pane = None, known and panes.recent and last == self.pane, last
        for number in range(self.changes, panes.changes if known else 0):
            known = known and self.add(&panes.recent[number % RECALLED])
        if not known:
            self.tally.clear()
            for slot in range(1, panes.table.used):
                if panes.table.slots[slot].n:
                    self.add(&panes.table.slots[slot])
        if not panes.recent:
            resize(&panes.recent, RECALLED, sizeof(Slot))
        self.changes = panes.last_read = panes.changes
        self.followed = panes
        return self.tally

    cdef inline bint add(self, Slot* held) except -1:
        cdef int64_t age = self.pane - held.pane
        if held.n > 0 and age >= 0 and (age < self.length or not self.length):
            self.tally.count(held.cell, held.n, scaled_weight(held.weight, exp2(-age / self.half_life)))
        return held.n > 0


cdef bint is_clear(Tally tally, double least) except -1:
    """Whether each class that has any weight, as truth or prediction, has `least` for each row."""
    cdef Py_ssize_t id_
    cdef Margin* margin
    tally.sum_margins(PAIRS)
    for id_ in range(tally.ids):
        margin = &tally.sums[id_]
        if is_faint(margin.first, least * margin.appearances):
            return False
        if is_faint(margin.second, least * margin.appearances):
            return False
    return True


cdef inline bint is_faint(Weight weight, double least) noexcept:
    return not is_zero(weight) and <double>weight.whole + <double>weight.fraction / TWO_64 < least
