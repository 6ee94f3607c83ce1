# `update_many` of two columns of integers that are known labels: summed first, then counted.

cdef enum:
    FEWEST_INTEGERS = 64     # rows; fewer are quicker one by one
    MOST_INTEGERS = 1 << 19  # for more, the general path lets other threads run


@cython.final
cdef class IntegerBatch:
    cdef Column y_true, y_pred
    cdef int64_t* counts  # a square, of values or else of ids
    cdef Py_ssize_t side
    cdef bint is_by_value

    def __dealloc__(self):
        PyMem_Free(self.counts)

    cdef bint take(self, y_true, y_pred) except -1:
        self.y_true = integer_column(y_true)
        self.y_pred = None if self.y_true is None else integer_column(y_pred)
        return self.y_pred is not None and self.y_pred.length == self.y_true.length

    cdef bint start_square(self, uint64_t greatest) except -1:
        """False if it would have far more cells than there are rows."""
        if greatest >= PAIR_BOUND:
            return False
        self.side = 2
        while <uint64_t>self.side <= greatest:
            self.side *= 2
        if self.side * self.side > 16 * self.y_true.length:
            return False
        resize(&self.counts, self.side * self.side, sizeof(int64_t))
        memset(self.counts, 0, self.side * self.side * sizeof(int64_t))
        return True

    cdef bint sum(self, LabelIndex index) except -1:
        cdef Py_ssize_t width = self.y_true.view.itemsize
        cdef void* a = self.y_true.view.buf
        cdef void* b = self.y_pred.view.buf
        if self.y_true.view.strides[0] == self.y_pred.view.strides[0] == self.y_pred.view.itemsize == width:
            if width == 1:
                self.is_by_value = sum_values(self, <uint8_t*>a, <uint8_t*>b)
            elif width == 2:
                self.is_by_value = sum_values(self, <uint16_t*>a, <uint16_t*>b)
            elif width == 4:
                self.is_by_value = sum_values(self, <uint32_t*>a, <uint32_t*>b)
            else:
                self.is_by_value = sum_values(self, <uint64_t*>a, <uint64_t*>b)
        return self.is_by_value or self.sum_ids(index)

    cdef bint sum_ids(self, LabelIndex index) except -1:
        """The first row of the square has the rows to ignore."""
        cdef Column y_true = self.y_true, y_pred = self.y_pred
        cdef Py_ssize_t at
        cdef int64_t truth, predicted
        if not self.start_square(len(index.ids)):
            return False
        cdef uint64_t side = self.side
        cdef int64_t* counts = self.counts
        for at in range(y_true.length):
            truth, predicted = index.find_at(y_true, at), index.find_at(y_pred, at)
            if <uint64_t>(truth | predicted) >= side:
                if truth == IGNORED:
                    truth = predicted = 0
                elif predicted == IGNORED and <uint64_t>truth < side:
                    predicted = 0
                else:
                    return False
            counts[truth * side + predicted] += 1
        return True

    cdef inline bint encode(self, LabelIndex index, int64_t first, int64_t second, Row* row) except -1:
        if self.is_by_value:
            return write_pair(index.find(first), index.find(second), row)
        return write_pair(first or IGNORED, second, row)

    cdef bint is_known(self, LabelIndex index, Row* row) except -1:
        cdef Py_ssize_t first, second
        for first in range(self.side if self.is_by_value else 0):
            for second in range(self.side):
                if self.counts[first * self.side + second] and not self.encode(index, first, second, row):
                    return False
        return True

    cdef int count(self, LabelIndex index, Store store, Timeline timeline, Row* row) except -1:
        """The first row of each cell moves the time as any row does, and the others follow it."""
        cdef Py_ssize_t first, second
        cdef int64_t others
        for first in range(self.side):
            for second in range(self.side):
                if (others := self.counts[first * self.side + second] - 1) < 0:
                    continue
                self.encode(index, first, second, row)
                put(store, timeline, row)
                if not row.length:
                    timeline.ignored += others
                elif type(store) is Store:
                    store.tally.count(cell_of(row, 0), others, whole(others))
                elif timeline.pane_of(row.t) < timeline.floor:
                    timeline.late += others
                elif others:
                    (<Panes>store).count(timeline.pane_of(row.t), cell_of(row, 0), others, whole(others))
        return 0


cdef inline bint sum_values(IntegerBatch batch, const Code* first, const Code* second) except -1:
    """The first rows show how large a square is likely to be needed."""
    cdef Py_ssize_t at, length = batch.y_true.length
    cdef Code seen = 0
    for at in range(min(length, BLOCK)):
        seen |= first[at] | second[length - 1 - at] | first[length - 1 - at]
    if not batch.start_square(seen):
        return False
    if batch.side > 2 and (batch.y_true.kind == b"b" or batch.y_pred.kind == b"b"):
        return False  # A boolean can be a byte other than 0 and 1.
    return fill_pairs(first, second, length, batch.counts, batch.side)


cdef Column integer_column(values):
    if type(values) is not NDARRAY or values.ndim != 1 or len(values) < FEWEST_INTEGERS:
        return None
    dtype = values.dtype
    if dtype.kind not in "bi" and dtype.char != "B":
        return None
    return short_column(values, MOST_INTEGERS)


cdef inline object as_array(values):
    return values if type(values) is NDARRAY else short_array(values, MOST_INTEGERS)
