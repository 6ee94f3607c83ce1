# What the compiled path fills and reads. None of its C methods runs Python code.

from streamprc._kernel import score_keys

cdef int64_t FIRST_ROOM = score_keys.FIRST_ROOM


cdef inline Cell cell_of(Row* row, int at) noexcept:
    return Cell(row.cells[at], row.scores[at] if at < row.scored else 0)


cdef class Store:
    cdef readonly Tally tally
    cdef public int64_t room
    cdef public OpenBins bins

    def __cinit__(self):
        self.tally, self.room = Tally(), FIRST_ROOM

    def clear(self):
        self.tally.clear()
        self.room, self.bins = FIRST_ROOM, None

    cdef inline bint has_room(self, Row* row, Py_ssize_t rows) noexcept:
        """Whether so many rows like this one are sure to need no coarsening of the scores."""
        return not row.scored or self.tally.table.cells + rows * row.scored <= self.room

    cdef bint takes(self, Row* row) noexcept:
        """Whether `put` would count this row, and then any that are no older."""
        return True

    cdef int put(self, Row* row) except -1:
        """Count a row, or return False and change nothing."""
        cdef int i
        for i in range(row.length):
            self.tally.count(cell_of(row, i), 1, row.weight)
        return True

    cdef Tally present(self, int64_t now):
        """The tally, brought up to the present; None if only the general path can do that."""
        return self.tally


cdef inline bint is_plain_part(key) noexcept:
    return type(key) is str or type(key) is int or type(key) is bool or key is None or (
        type(key) is NUMPY_STR or type(key) is INT64
    )


cdef inline bint is_plain_key(key) noexcept:
    if type(key) is not tuple:
        return is_plain_part(key)
    for part in <tuple>key:
        if not is_plain_part(part):
            return False
    return True


@cython.final
cdef class Directory(Store):
    cdef readonly dict stores
    cdef readonly set unsure
    cdef readonly list uncopied
    cdef public Store pool
    cdef public object checked_pane, pool_key

    def __cinit__(self):
        self.stores, self.unsure, self.uncopied = {}, set(), []

    cdef inline bint is_current(self, Timeline timeline, int64_t t) except -1:
        return self.checked_pane is None or (
            timeline.pane == <int64_t>self.checked_pane and t < timeline.pane_end
        )

    cdef Store holder(self, key):
        store = self.stores.get(key)
        if store is None:
            store, key = self.pool, self.pool_key
        for waiting in self.uncopied:
            if key in <dict>waiting:
                return None
        return <Store?>store if store is not None else None

    cdef Store shown(self, key):
        if self.unsure and key in self.unsure:
            return None
        store = self.holder(key)
        return None if store is self.pool else store
