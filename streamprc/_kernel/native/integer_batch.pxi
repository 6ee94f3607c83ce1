# `update_many` of two columns of integers that are known labels: summed first, then counted.

cdef enum:
    FEWEST_INTEGERS = 64     # rows; fewer are quicker one by one
    MOST_INTEGERS = 1 << 22  # for more, the general path lets other threads run


@cython.final
cdef class IntegerBatch:
    cdef Column y_true, y_pred
    cdef int64_t* counts  # a square, of values or else of ids
    cdef Py_ssize_t side
    cdef int64_t ids[PAIR_BOUND]  # of the square's rows and columns
    cdef int64_t* cells  # of each row that counts, if a square would be too sparse
    cdef int64_t ignored

    def __dealloc__(self):
        PyMem_Free(self.counts)
        PyMem_Free(self.cells)

    cdef bint take(self, y_true, y_pred) except -1:
        self.y_true = integer_column(y_true)
        self.y_pred = None if self.y_true is None else integer_column(y_pred)
        return self.y_pred is not None and self.y_pred.length == self.y_true.length

    cdef bint start_square(self, uint64_t greatest) except -1:
        """False if it would have more cells than there are rows."""
        if greatest >= PAIR_BOUND:
            return False
        self.side, self.ignored = 2, 0
        while <uint64_t>self.side <= greatest:
            self.side *= 2
        if self.side * self.side > 2 * self.y_true.length + 256:
            return False
        resize(&self.counts, self.side * self.side, sizeof(int64_t))
        memset(self.counts, 0, self.side * self.side * sizeof(int64_t))
        return True

    cdef bint sum(self, LabelIndex index) except -1:
        """False if a label is new."""
        cdef Py_ssize_t width = self.y_true.view.itemsize
        cdef void* a = self.y_true.view.buf
        cdef void* b = self.y_pred.view.buf
        cdef bint is_summed = False
        if self.y_true.view.strides[0] == self.y_pred.view.strides[0] == self.y_pred.view.itemsize == width:
            if width == 1:
                is_summed = sum_values(self, index, <uint8_t*>a, <uint8_t*>b)
            elif width == 2:
                is_summed = sum_values(self, index, <uint16_t*>a, <uint16_t*>b)
            elif width == 4:
                is_summed = sum_values(self, index, <uint32_t*>a, <uint32_t*>b)
            else:
                is_summed = sum_values(self, index, <uint64_t*>a, <uint64_t*>b)
        if is_summed and self.find_ids(index):
            return True
        return (self.start_square(len(index.ids)) and self.sum_ids(index)) or self.list_cells(index)

    cdef bint list_cells(self, LabelIndex index) except -1:
        cdef Column y_true = self.y_true, y_pred = self.y_pred
        cdef Py_ssize_t at, kept = 0
        cdef Row row
        resize(&self.cells, y_true.length, sizeof(int64_t))
        for at in range(y_true.length):
            if not write_pair(index.find_at(y_true, at), index.find_at(y_pred, at), &row):
                return False
            self.cells[kept] = row.cells[0]
            kept += row.length
        self.side, self.ignored = 0, y_true.length - kept
        return True

    cdef bint find_ids(self, LabelIndex index) except -1:
        """False if a value that has rows is not a label."""
        cdef Py_ssize_t value, other
        cdef int64_t rows = 0
        for value in range(self.side):
            self.ids[value] = index.find_integer(value)
            for other in range(self.side if self.ids[value] <= 0 else 0):
                rows |= self.counts[value * self.side + other] | self.counts[other * self.side + value]
        return not rows

    cdef bint sum_ids(self, LabelIndex index) except -1:
        cdef Column y_true = self.y_true, y_pred = self.y_pred
        cdef Py_ssize_t at
        cdef int64_t truth, predicted
        cdef uint64_t side = self.side
        cdef int64_t* counts = self.counts
        for at in range(self.side):
            self.ids[at] = at
        for at in range(y_true.length):
            truth, predicted = index.find_at(y_true, at), index.find_at(y_pred, at)
            if <uint64_t>(truth | predicted) < side:
                counts[truth * side + predicted] += 1
            elif truth == IGNORED:
                self.ignored += 1
            elif predicted == IGNORED and <uint64_t>truth < side:
                counts[truth * side] += 1
            else:
                return False
        return True

    cdef int count(self, Store store, Timeline timeline, Row* row) except -1:
        cdef Py_ssize_t first, second
        cdef int64_t n, pane = 0
        cdef Cell cell
        cdef bint has_panes = type(store) is Panes
        timeline.ignored += self.ignored
        if has_panes and self.ignored < self.y_true.length:
            pane = (<Panes>store).move_to(row)
            if pane < timeline.floor:
                timeline.late += self.y_true.length - self.ignored
                return 0
        for first in range(self.side):
            for second in range(self.side):
                n = self.counts[first * self.side + second]
                if n:
                    cell = Cell(self.ids[first] << 32 | self.ids[second] << 1, 0)
                    if has_panes:
                        (<Panes>store).count(pane, cell, n, whole(n))
                    else:
                        store.tally.count(cell, n, whole(n))
        for first in range(self.y_true.length - self.ignored if self.cells else 0):
            if has_panes:
                (<Panes>store).count(pane, Cell(self.cells[first], 0), 1, whole(1))
            else:
                store.tally.count(Cell(self.cells[first], 0), 1, whole(1))
        return 0

    cdef int append(self, LabelIndex index, Ring ring, Row* row) except -1:
        """Only the rows that stay in the window are put there. None may be one to ignore."""
        cdef Py_ssize_t at, passing = max(self.y_true.length - ring.size, 0)
        for at in range(passing, self.y_true.length):
            write_pair(index.find_at(self.y_true, at), index.find_at(self.y_pred, at), row)
            ring.put(row)
        ring.passed += passing
        return 0


cdef inline bint sum_values(
    IntegerBatch batch, LabelIndex index, const Code* first, const Code* second
) except -1:
    cdef Py_ssize_t at, size, start = 0, length = batch.y_true.length
    cdef Code seen = 0
    if not batch.start_square(index.greatest):
        return False
    cdef uint64_t side = batch.side
    if side > 2 and (batch.y_true.kind == b"b" or batch.y_pred.kind == b"b"):
        return False  # A boolean can be a byte other than 0 and 1.
    if not index.ignored:
        return fill_pairs(first, second, length, batch.counts, side)
    while start < length:  # Padding comes in runs, so most blocks have none, or nothing else.
        size, seen = min(length - start, BLOCK), 0
        for at in range(start, start + size):
            seen |= first[at] | second[at]
        if seen < side:
            fill_pairs(first + start, second + start, size, batch.counts, side)
        elif not sum_padded(batch, index, first, second, start, start + size):
            return False
        start += size
    return True


cdef inline bint sum_padded(
    IntegerBatch batch, LabelIndex index, const Code* first, const Code* second, Py_ssize_t start, Py_ssize_t stop
) except -1:
    cdef Py_ssize_t at, padded = 0
    cdef uint64_t side = batch.side
    cdef int64_t* counts = batch.counts
    cdef Code padding = 0
    for at in range(start, stop):
        if (first[at] | second[at]) < side:
            counts[first[at] * side + second[at]] += 1
        elif (padded and first[at] == padding) or index.find_at(batch.y_true, at) == IGNORED:
            padding, padded = first[at], padded + 1
        else:
            return False
    batch.ignored += padded
    return True


cdef Column integer_column(values):
    if type(values) is not NDARRAY or values.ndim != 1 or len(values) < FEWEST_INTEGERS:
        return None
    dtype = values.dtype
    if dtype.kind not in "bi" and dtype.char not in "Bfd":
        return None
    cdef Column column = short_column(values, MOST_INTEGERS)
    return column if column is None or column.is_integral else whole_numbers(column)


cdef Column whole_numbers(Column floats):
    """Labels such as 0.0 and 1.0 as integers. None if one is not a small whole number."""
    integers = empty(floats.length, np.int16)
    cdef int16_t* out = <int16_t*>address(integers, 2 * floats.length)
    cdef Py_ssize_t at
    cdef double value
    for at in range(floats.length):
        value = (<double*>floats.place(at))[0] if floats.view.itemsize == 8 else (<float*>floats.place(at))[0]
        if not fabs(value) < LARGE - 1 or <int16_t>value != value:
            return None
        out[at] = <int16_t>value
    return short_column(integers, MOST_INTEGERS)


cdef inline object as_array(values):
    return values if type(values) is NDARRAY else short_array(values, MOST_INTEGERS)
