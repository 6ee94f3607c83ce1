# Cells by period of time. Each pane in use has a header slot, which starts the list of its cells.

cdef Cell HEADER = Cell(-1, 0)

cdef enum:
    RECALLED = 64  # changes that a view can catch up on; after more, it sums its panes anew


@cython.final
cdef class Panes(Store):
    cdef Timeline timeline
    cdef Table table
    cdef int64_t* heap  # the panes in use
    cdef Py_ssize_t length, capacity
    # The newest changes, with a negative `n` for a removal. Kept only while views keep reading.
    cdef Slot* recent
    cdef int64_t changes, last_read

    def __cinit__(self, Timeline timeline not None):
        self.timeline = timeline
        self.table = Table()

    def __dealloc__(self):
        PyMem_Free(self.heap)
        PyMem_Free(self.recent)

    def clear(self):
        Store.clear(self)
        self.table.clear()
        release_array(&self.heap)
        self.length = self.capacity = 0
        self.stop_recalling()

    cdef void stop_recalling(self) noexcept:
        release_array(&self.recent)
        self.changes += RECALLED + 1

    cdef inline void recall(self, int64_t pane, Cell cell, int64_t n, Weight weight) noexcept:
        if not self.recent:
            return
        self.recent[self.changes % RECALLED] = Slot(pane, cell, n, weight, 0, 0)
        self.changes += 1
        if self.changes - self.last_read > RECALLED:
            self.stop_recalling()

    @property
    def oldest(self):
        return self.heap[0] if self.length else INT64_MAX

    cdef uint32_t open_cell(self, int64_t pane, Cell cell) except 0:
        cdef uint32_t slot, header = self.table.find(pane, HEADER)
        if not header:
            if self.length == self.capacity:
                resize(&self.heap, 2 * self.capacity + 4, sizeof(int64_t))
                self.capacity = 2 * self.capacity + 4
            header = self.table.insert(pane, HEADER)
            heap_push(self.heap, self.length, pane)
            self.length += 1
        slot = self.table.insert(pane, cell)
        self.table.slots[slot].sibling = self.table.slots[header].sibling
        self.table.slots[header].sibling = slot
        return slot

    cdef inline int count(self, int64_t pane, Cell cell, int64_t n, Weight weight) except -1:
        cdef uint32_t slot = self.table.find(pane, cell)
        if not slot:
            slot = self.open_cell(pane, cell)
        self.tally.count(cell, n, weight)
        self.table.slots[slot].n += n
        increase(&self.table.slots[slot].weight, weight)
        self.recall(pane, cell, n, weight)
        return 0

    cdef int drop_oldest(self) except -1:
        cdef uint32_t header = self.table.find(self.heap[0], HEADER)
        self.length -= 1
        heap_replace(self.heap, self.length, self.heap[self.length])
        return self.drop_from(header)

    def empty(self, int64_t pane):
        cdef uint32_t header = self.table.find(pane, HEADER)
        if header:
            self.drop_from(self.table.slots[header].sibling)
            self.table.slots[header].sibling = 0

    cdef int drop_from(self, uint32_t slot) except -1:
        cdef Slot held
        while slot:
            held = self.table.slots[slot]
            if held.n:
                self.tally.uncount_cell(held.cell, held.n, held.weight)
                self.recall(held.pane, held.cell, -held.n, held.weight)
            self.table.release(slot)
            slot = held.sibling
        return 0

    cdef inline int catch_up(self, int64_t now) except -1:
        self.timeline.move(now)
        while self.length and self.heap[0] < self.timeline.floor:
            self.drop_oldest()
        return 0

    cdef Tally present(self, int64_t now):
        self.catch_up(now)
        return self.tally

    cdef bint takes(self, Row* row) noexcept:
        if self.timeline.counts_rows and row.timed != self.timeline.timed_flag:
            return False
        return not row.timed or FIRST_DATE <= row.t <= self.timeline.horizon

    cdef inline int64_t move_to(self, Row* row) except? -1:
        """Move the time as the row does. Returns its pane."""
        if not row.timed:
            if self.timeline.counts_rows:
                row.t = max(self.timeline.latest + MICROS, 0)
            else:
                self.timeline.follows_clock = True
        self.catch_up(max(row.t, row.clock))
        self.timeline.latest = max(self.timeline.latest, row.t)
        return self.timeline.pane_of(row.t)

    cdef int put(self, Row* row) except -1:
        cdef int i
        if not self.takes(row):
            return False
        cdef int64_t pane = self.move_to(row)
        if pane < self.timeline.floor:
            self.timeline.late += 1
            return True
        for i in range(row.length):
            self.count(pane, cell_of(row, i), 1, row.weight)
        return True

    def add(self, int64_t pane, cell, int64_t n, weight):
        self.count(pane, cell_from_int(cell), n, weight_from_int(weight))

    def remove(self, int64_t pane, cell, int64_t n, weight):
        self.uncount(pane, cell_from_int(cell), n, weight_from_int(weight))

    cdef int uncount(self, int64_t pane, Cell cell, int64_t n, Weight taken) except -1:
        cdef uint32_t slot = self.table.find(pane, cell)
        if not slot or self.table.slots[slot].n < n:
            raise AssertionError("a cell holds less than is taken from it")
        self.tally.uncount_cell(cell, n, taken)
        self.table.slots[slot].n -= n
        decrease(&self.table.slots[slot].weight, taken)
        self.recall(pane, cell, -n, taken)
        return 0

    def get(self, int64_t pane, cell):
        return self.table.get(pane, cell_from_int(cell))

    def load(self, entries):
        cdef Reader rows = Reader(entries)
        cdef Py_ssize_t i
        for i in range(rows.length):
            self.count(rows.t[i] if rows.t else 0, rows.cell_at(i), rows.count(i), rows.weight(i))

    def expire(self):
        self.catch_up(INT64_MIN)

    def export(self, int64_t first, int64_t last):
        cdef Writer out
        # A few panes out of many are looked up; otherwise a scan is quicker.
        if last < first or <uint64_t>last - <uint64_t>first >= <uint64_t>self.length // 4:
            return self.table.export(first, last, True)
        out = Writer(self.visit(first, last, None), True, True, True, self.table.has_scores)
        self.visit(first, last, out)
        return out.entries

    cdef Py_ssize_t visit(self, int64_t first, int64_t last, Writer out) noexcept:
        cdef Py_ssize_t found = 0
        cdef int64_t offset
        cdef uint32_t slot
        for offset in range(last - first + 1):
            slot = self.table.find(first + offset, HEADER)
            while slot:
                if self.table.slots[slot].n:
                    found += 1
                    if out is not None:
                        out.append_slot(&self.table.slots[slot])
                slot = self.table.slots[slot].sibling
        return found
