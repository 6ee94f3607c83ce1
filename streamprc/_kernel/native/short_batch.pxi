# `update_many` of a few rows that `update` would each have taken. All are checked before any counts.

ctypedef struct Planned:
    PyObject* store
    Weight weight
    int64_t t
    int scored
    Py_ssize_t end  # of its cells


cdef inline int put(Store store, Timeline timeline, Row* row) except -1:
    if not row.length:  # Its truth is one to ignore.
        if type(store) is Part or type(store) is Fading:
            return False
        timeline.ignored += 1
        return True
    if type(store) is Ring:
        return (<Ring>store).put(row)
    if store.bins is not None:
        store.bins.join_row(row, timeline)
    return store.put(row)


@cython.final
cdef class ShortBatch:
    cdef Column keys, y_true, y_pred, w, t
    cdef Py_ssize_t length, room
    cdef Planned* rows
    cdef int64_t* cells
    cdef int64_t* scores  # beside the cells, from the first row that has any
    cdef Row row  # the one in hand

    def __dealloc__(self):
        PyMem_Free(self.rows)
        PyMem_Free(self.cells)
        PyMem_Free(self.scores)

    cdef bint take(self, keys, y_true, y_pred, w, t) except -1:
        self.y_true = short_column(y_true)
        if keys is not None and type(keys) is not list and getattr(keys, "ndim", 0) != 1:
            return False  # A table of one column has tuples for keys.
        if self.y_true is None or not self.y_true.length:
            return False
        self.length = self.room = self.y_true.length
        self.y_pred, self.keys = self.beside(y_pred), self.beside(keys)
        self.w, self.t = self.beside(w), self.beside(t)
        resize(&self.rows, self.length, sizeof(Planned))
        resize(&self.cells, self.room, sizeof(int64_t))
        return self.y_pred is not None and (
            (self.keys is None, self.w is None, self.t is None) == (keys is None, w is None, t is None)
        )

    cdef Column beside(self, values):
        cdef Column column = None if values is None else short_column(values)
        return column if column is not None and column.length == self.length else None

    cdef bint stamp(self, Timeline timeline) except -1:
        """Weights and times. This may run Python code, so it comes first."""
        cdef Py_ssize_t at
        cdef int64_t oldest = INT64_MAX
        cdef uint64_t total = 0
        cdef Planned* planned
        if not timeline.stamp_at(self.t is not None, INT64_MAX, &self.row):
            return False
        for at in range(self.length):
            planned = &self.rows[at]
            planned.weight, planned.t = whole(1), self.row.t
            if self.w is not None and not self.w.weight(at, &planned.weight):
                return False
            if self.t is not None:
                if not self.t.instant(at, &planned.t):
                    return False
                oldest = min(oldest, planned.t)
            total |= planned.weight.whole
        return total < ROOMY // (4 * SHORT) and (
            oldest >= timeline.floor_start or timeline.read_clock(&oldest)
        )

    cdef bint plan(self, Coder coder, Store store, Timeline timeline) except -1:
        cdef Py_ssize_t at, end = 0
        cdef Row* row = &self.row
        cdef Store target = store
        cdef int64_t newest = INT64_MIN
        for at in range(self.length):
            row.t, row.scored = self.rows[at].t, 0
            if type(coder) is PairCoder:
                if not (<PairCoder>coder).encode_at(self.y_true, self.y_pred, at, row):
                    return False
            elif not coder.encode_at(self.y_true, self.y_pred, at, row):
                return False
            if self.keys is not None:
                key = self.keys.item(at)
                if not (<Directory>store).is_current(timeline, max(row.t, row.clock)):
                    return False
                target = (<Directory>store).holder(key) if is_plain_key(key) else None
            if not at or self.keys is not None or self.t is not None:
                if target is None or not target.takes(row) or target.tally.total.whole >= ROOMY // 2:
                    return False
                if type(target) is Ring and row.timed and not (<Ring>target).is_too_old(row.t):
                    if row.t < newest:
                        return False
                    newest = row.t
            if not target.has_room(row, self.length):
                return False
            if end + row.length > self.room:
                self.room = 2 * (end + row.length)
                resize(&self.cells, self.room, sizeof(int64_t))
                if self.scores:
                    resize(&self.scores, self.room, sizeof(int64_t))
            copy_cells(self.cells + end, row.cells, row.length)
            if row.scored:
                if not self.scores:
                    resize(&self.scores, self.room, sizeof(int64_t))
                copy_cells(self.scores + end, row.scores, row.scored)
            end += row.length
            self.rows[at].store, self.rows[at].end = <PyObject*>target, end
            self.rows[at].scored = row.scored
        return True

    cdef bint is_still_in_order(self) noexcept:
        """Reading a label may have run Python code, and so let another thread's row in."""
        cdef Py_ssize_t at
        for at in range(0 if self.t is None else self.length):
            self.row.t = self.rows[at].t
            if not (<Store>self.rows[at].store).takes(&self.row):
                return False
        return True

    cdef int count(self, Timeline timeline) except -1:
        cdef Py_ssize_t at, start = 0
        cdef Row* row = &self.row
        for at in range(self.length):
            row.weight, row.t = self.rows[at].weight, self.rows[at].t
            row.scored = self.rows[at].scored
            if row.scored:
                copy_cells(row.scores, self.scores + start, row.scored)
            row.length = self.rows[at].end - start
            copy_cells(row.cells, self.cells + start, row.length)
            put(<Store>self.rows[at].store, timeline, row)
            start = self.rows[at].end
        return 0


cdef inline void copy_cells(int64_t* to, int64_t* cells, Py_ssize_t length) noexcept:
    if length == 1:
        to[0] = cells[0]
    else:
        memcpy(to, cells, length * sizeof(int64_t))
