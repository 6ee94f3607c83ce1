# A view's own tally. It catches up with its source when it is read, so an update pays nothing.

@cython.final
cdef class Part(Store):
    cdef Store source
    cdef object key
    cdef int64_t length, ago
    cdef Store followed  # whose rows it holds; None while it is being changed
    cdef Ring rows  # its own, since the source may have dropped those that it must drop
    cdef int64_t epoch, cells_taken, rows_taken
    cdef int64_t pane, changes

    def __cinit__(self, Store source not None, key, int64_t length, int64_t ago):
        self.source, self.key, self.length, self.ago = source, key, length, ago

    def current(self):
        return self.present(INT64_MIN)

    cdef bint takes(self, Row* row) noexcept:
        return False

    cdef int put(self, Row* row) except -1:
        return False

    cdef Tally present(self, int64_t now):
        cdef Store store = self.source
        if type(store) is Directory:
            store = (<Directory>store).shown(self.key)
        if store is None:
            return None
        if not self.length:
            return store.present(now)
        return self.follow_ring(store) if type(store) is Ring else self.follow_panes(store, now)

    cdef Tally follow_ring(self, Ring ring):
        cdef Cell cell
        cdef int64_t end = ring.rows_gone + ring.tally.rows - self.ago
        cdef Py_ssize_t at
        if ring.barrier != INT64_MAX:  # Some rows are not in their places yet.
            return None
        cdef bint known = self.followed is ring and self.rewind(ring)
        self.followed = None
        if not known or self.cells_taken < ring.cells_gone or not 0 <= end - self.rows_taken <= self.length:
            self.rows = Ring(self.length, ring.timeline)
            self.cells_taken = ring.cells_gone + ring.start_of_last(self.length + self.ago)
            self.rows_taken = max(end - self.length, ring.rows_gone)
        while self.rows_taken < end:
            if self.rows.tally.rows >= self.length:
                self.rows.drop_oldest()
            at = self.cells_taken - ring.cells_gone
            cell = ring.cell_at(at)
            self.rows.append(cell, ring.weights[ring.place(at)] if ring.weights else whole(1), 0, 0)
            self.cells_taken += 1
            self.rows_taken += ~cell.ids & 1
        self.followed, self.epoch = ring, ring.epoch
        return self.rows.tally

    cdef inline bint rewind(self, Ring ring) noexcept:
        """Take back what the source has, to sort in older rows. False if that is not known."""
        cdef int64_t before, excess = self.cells_taken - ring.retracted_to
        if self.epoch == ring.epoch:
            return True
        if self.epoch != ring.epoch - 1 or excess > self.rows.length:
            return False
        if excess > 0:
            before = self.rows.tally.rows
            self.rows.take_back(excess)
            self.cells_taken -= excess
            self.rows_taken -= before - self.rows.tally.rows
        return True

    cdef Tally follow_panes(self, Panes panes, int64_t now):
        cdef Slot* change
        cdef int64_t number
        panes.catch_up(now)
        if panes.timeline.now == INT64_MIN:
            return None
        cdef int64_t last = panes.timeline.pane - self.ago
        cdef bint known = self.followed is panes and panes.changes - self.changes <= RECALLED
        self.followed = None
        if known and panes.recent and 0 <= last - self.pane < self.length:
            for number in range(self.changes, panes.changes):
                change = &panes.recent[number % RECALLED]
                if self.pane - self.length < change.pane <= self.pane:
                    self.apply(change, change.n)
            if last != self.pane:
                self.sum_panes(panes, self.pane - self.length + 1, last - self.length, -1)
                self.sum_panes(panes, self.pane + 1, last, 1)
        else:
            self.tally.clear()
            self.sum_panes(panes, last - self.length + 1, last, 1)
        if not panes.recent:
            resize(&panes.recent, RECALLED, sizeof(Slot))
        self.changes = panes.last_read = panes.changes
        self.followed, self.pane = panes, last
        return self.tally

    cdef inline int apply(self, Slot* held, int64_t n) except -1:
        if n > 0:
            self.tally.count(held.cell, n, held.weight)
        elif n < 0:
            self.tally.uncount_cell(held.cell, -n, held.weight)
        return 0

    cdef int sum_panes(self, Panes panes, int64_t first, int64_t last, int sign) except -1:
        cdef Table table = panes.table
        cdef int64_t pane
        cdef uint32_t slot
        if last - first > panes.length:  # Most of them are empty.
            for slot in range(1, table.used):
                if first <= table.slots[slot].pane <= last:
                    self.apply(&table.slots[slot], sign * table.slots[slot].n)
            return 0
        for pane in range(first, last + 1):
            slot = table.find(pane, HEADER)
            while slot:
                self.apply(&table.slots[slot], sign * table.slots[slot].n)
                slot = table.slots[slot].sibling
        return 0
