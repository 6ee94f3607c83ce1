# The newest rows, in order.

@cython.final
cdef class Ring(Store):
    cdef readonly int64_t size
    cdef public int64_t passed, barrier
    cdef Timeline timeline
    cdef uint32_t* slots
    cdef int64_t* times   # NULL until a row has a time
    cdef Weight* weights  # NULL until a row has a weight
    cdef Py_ssize_t capacity, start, length
    # For its views: cells and rows that have left the front, and where the last retraction ended.
    cdef int64_t cells_gone, rows_gone, epoch, retracted_to

    def __cinit__(self, int64_t size, Timeline timeline not None):
        self.size, self.timeline, self.barrier = size, timeline, INT64_MAX
        self.room = INT64_MAX

    def __dealloc__(self):
        self.release_arrays()

    cdef void release_arrays(self) noexcept:
        release_array(&self.slots)
        release_array(&self.times)
        release_array(&self.weights)

    def clear(self):
        self.tally.clear()
        self.release_arrays()
        self.capacity = self.start = self.length = self.passed = 0
        self.barrier = INT64_MAX
        self.epoch += 2

    cdef inline Py_ssize_t place(self, Py_ssize_t index) noexcept:
        index += self.start
        return index if index < self.capacity else index - self.capacity

    @property
    def oldest(self):
        return self.times[self.start] if self.times and self.length else INT64_MAX

    @property
    def newest(self):
        return self.times[self.place(self.length - 1)] if self.times and self.length else INT64_MIN

    cdef int grow(self, Py_ssize_t needed) except -1:
        """By a sixteenth, and no further than the window needs: 4.25 bytes a row at worst."""
        cdef Py_ssize_t capacity = max(needed, self.capacity + self.capacity // 16 + 8)
        cdef Py_ssize_t wrapped = self.capacity - self.start
        if needed <= self.size:
            capacity = min(capacity, self.size)
        resize(&self.slots, capacity, sizeof(uint32_t))
        if self.times:
            resize(&self.times, capacity, sizeof(int64_t))
        if self.weights:
            resize(&self.weights, capacity, sizeof(Weight))
        if self.length > wrapped:
            memmove(self.slots + capacity - wrapped, self.slots + self.start, 4 * wrapped)
            if self.times:
                memmove(self.times + capacity - wrapped, self.times + self.start, 8 * wrapped)
            if self.weights:
                memmove(self.weights + capacity - wrapped, self.weights + self.start, 16 * wrapped)
            self.start = capacity - wrapped
        self.capacity = capacity
        return 0

    cdef int start_weights(self) except -1:
        cdef Py_ssize_t i
        resize(&self.weights, self.capacity, sizeof(Weight))
        for i in range(self.capacity):
            self.weights[i] = whole(1)
        return 0

    cdef int start_times(self) except -1:
        resize(&self.times, self.capacity, sizeof(int64_t))
        memset(self.times, 0, self.capacity * sizeof(int64_t))
        return 0

    cdef inline int append(self, Cell cell, Weight weight, bint timed, int64_t t) except -1:
        if self.length == self.capacity:
            self.grow(self.length + 1)
        cdef Py_ssize_t at = self.place(self.length)
        if not self.weights and not is_unit(weight):
            self.start_weights()
        if self.weights:
            self.weights[at] = weight
        if timed:
            if not self.times:
                self.start_times()
            self.times[at] = t
        self.slots[at] = self.tally.count(cell, 1, weight)
        self.length += 1
        return 0

    cdef inline int64_t uncount(self, Py_ssize_t at) noexcept:
        self.length -= 1
        return self.tally.uncount(self.slots[at], 1, self.weights[at] if self.weights else whole(1))

    cdef inline void drop_oldest(self) noexcept:
        cdef bint detail = True
        while detail and self.length:
            detail = self.uncount(self.start) & 1
            self.start = self.place(1)
            self.cells_gone += 1
        self.passed += 1
        self.rows_gone += 1

    cdef bint takes(self, Row* row) noexcept:
        if row.timed != self.timeline.timed_flag or self.barrier != INT64_MAX:
            return False
        if not (row.timed and self.length and self.times):
            return True
        return row.t >= self.times[self.place(self.length - 1)] or self.is_too_old(row.t)

    cdef inline bint is_too_old(self, int64_t t) noexcept:
        if self.tally.rows < self.size or not (self.length and self.times):
            return False
        return t < min(self.times[self.start], self.barrier)

    cdef int put(self, Row* row) except -1:
        cdef int i
        cdef bint full = self.tally.rows >= self.size
        if row.timed != self.timeline.timed_flag:
            return False
        if row.timed and self.length and self.times:
            if row.t < self.times[self.place(self.length - 1)]:
                if not self.is_too_old(row.t):
                    return False
                self.timeline.late += 1
                self.passed += 1
                return True
            if full and self.barrier < self.times[self.start]:
                return False
        if full and not (row.timed or self.weights) and is_unit(row.weight):
            return self.replace_oldest(row)
        if full:
            self.drop_oldest()
        for i in range(row.length):
            self.append(cell_of(row, i), row.weight, row.timed, row.t)
        return True

    cdef inline int replace_oldest(self, Row* row) except -1:
        """The steady state. With the weights known to be 1, most of the arithmetic falls away."""
        cdef bint detail = True
        while detail:
            detail = self.tally.uncount(self.slots[self.start], 1, whole(1)) & 1
            self.start = self.place(1)
            self.length -= 1
            self.cells_gone += 1
        self.passed += 1
        self.rows_gone += 1
        if row.length == 1:
            self.slots[self.place(self.length)] = self.tally.count(cell_of(row, 0), 1, whole(1))
            self.length += 1
            return True
        return self.append_cells(row)

    cdef int append_cells(self, Row* row) except -1:
        cdef int i
        if self.length + row.length > self.capacity:
            self.grow(self.length + row.length)
        for i in range(row.scored):
            self.slots[self.place(self.length)] = self.tally.count(cell_of(row, i), 1, whole(1))
            self.length += 1
        for i in range(row.scored, row.length):
            self.slots[self.place(self.length)] = self.tally.count(Cell(row.cells[i], 0), 1, whole(1))
            self.length += 1
        return True

    def push(self, cell, weight, t):
        self.append(cell_from_int(cell), weight_from_int(weight), t is not None, 0 if t is None else t)

    def evict(self):
        self.drop_oldest()

    def extend(self, entries):
        cdef Reader rows = Reader(entries)
        cdef Py_ssize_t i, needed = min(self.length + rows.length, self.size)
        if needed > self.capacity:
            self.grow(needed)
        for i in range(rows.length):
            if self.tally.rows >= self.size:
                self.drop_oldest()
            self.append(rows.cell_at(i), rows.weight(i), rows.t != NULL, rows.t[i] if rows.t else 0)

    def retract(self, Py_ssize_t cells):
        if cells:
            self.take_back(cells)
            self.epoch, self.retracted_to = self.epoch + 1, self.cells_gone + self.length

    cdef void take_back(self, Py_ssize_t cells) noexcept:
        for _ in range(min(cells, self.length)):
            self.uncount(self.place(self.length - 1))

    cdef inline Cell cell_at(self, Py_ssize_t index) noexcept:
        return self.tally.table.slots[self.slots[self.place(index)]].cell

    cdef Py_ssize_t start_of_last(self, int64_t rows) noexcept:
        cdef Py_ssize_t first = self.length if rows < self.tally.rows else 0
        if first and self.length == self.tally.rows and self.barrier == INT64_MAX:
            return first - rows
        while first:
            if not self.cell_at(first - 1).ids & 1:
                if not rows:
                    break
                rows -= 1
            first -= 1
        return first

    def last(self, int64_t rows):
        return self.export(self.start_of_last(rows))

    def sum_blocks(self, int64_t rows, int64_t ago, int64_t blocks):
        cdef Table held = self.tally.table, sums = Table()
        cdef Py_ssize_t index, first = self.length - rows - ago
        cdef int64_t block
        cdef uint32_t slot, summed
        if self.length != self.tally.rows or first < 0 or rows < blocks * held.used:
            return None
        cdef int64_t* counts = <int64_t*>PyMem_Calloc(held.used, sizeof(int64_t))
        if counts == NULL:
            raise MemoryError()
        try:
            for block in range(blocks):
                for index in range((block * rows + blocks - 1) // blocks, ((block + 1) * rows + blocks - 1) // blocks):
                    counts[self.slots[self.place(first + index)]] += 1
                for slot in range(1, held.used):
                    if counts[slot]:
                        summed = sums.insert(block, held.slots[slot].cell)
                        sums.slots[summed].n, sums.slots[summed].weight = counts[slot], whole(counts[slot])
                        counts[slot] = 0
        finally:
            PyMem_Free(counts)
        return sums.export(0, blocks, True)

    cpdef Py_ssize_t count_after(self, int64_t t) noexcept:
        cdef Py_ssize_t middle, low = 0 if self.times else self.length, high = self.length
        while low < high:
            middle = (low + high) >> 1
            if self.times[self.place(middle)] > t:
                high = middle
            else:
                low = middle + 1
        return self.length - low

    def after(self, int64_t t):
        return self.export(self.length - self.count_after(t))

    cdef object export(self, Py_ssize_t first):
        cdef Py_ssize_t i, at, length = self.length - first
        cdef Writer out = Writer(
            length, self.times != NULL, False, self.weights != NULL, self.tally.table.has_scores
        )
        for i in range(min(length, self.length - first)):
            at = self.place(first + i)
            out.write_cell(i, self.tally.table.slots[self.slots[at]].cell)
            if out.t:
                out.t[i] = self.times[at]
            if out.w:
                out.w[i] = self.weights[at]
        return out.entries
