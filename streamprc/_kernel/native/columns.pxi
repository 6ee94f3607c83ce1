# The columns of an `Entries`, in and out.

cdef extern from "Python.h":
    int PyObject_GetBuffer(object, Py_buffer*, int) except -1
    void PyBuffer_Release(Py_buffer*)
    int PyBUF_SIMPLE, PyBUF_STRIDES

cdef object UINT64 = np.uint64, as_c_array = np.ascontiguousarray, empty = np.empty


cdef void* address(object array, Py_ssize_t size) except? NULL:
    """The `size` bytes of a contiguous array, valid while it is referred to; NULL for None."""
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void* data = view.buf
    cdef bint fits = view.len == size
    PyBuffer_Release(&view)
    if not fits:
        raise ValueError("columns differ in length")
    return data


@cython.final
cdef class Reader:
    """The columns of an `Entries`, as C arrays."""
    cdef list arrays
    cdef Py_ssize_t length
    cdef int64_t* cell
    cdef int64_t* score
    cdef int64_t* t
    cdef int64_t* n
    cdef Weight* w

    def __cinit__(self, entries):
        self.arrays = []
        self.length = len(entries.cell)
        self.cell = <int64_t*>self.hold(entries.cell, INT64, 8)
        self.score = <int64_t*>self.hold(entries.score, INT64, 8)
        self.t = <int64_t*>self.hold(entries.t, INT64, 8)
        self.n = <int64_t*>self.hold(entries.n, INT64, 8)
        self.w = <Weight*>self.hold(entries.w, UINT64, 16)

    cdef void* hold(self, array, dtype, Py_ssize_t item) except? NULL:
        if array is not None:
            array = as_c_array(array, dtype)
            if not array.flags.aligned:
                array = array.copy()
            self.arrays.append(array)
        return address(array, item * self.length)

    cdef inline Cell cell_at(self, Py_ssize_t index) noexcept:
        return Cell(self.cell[index], self.score[index] if self.score else 0)

    cdef inline int64_t count(self, Py_ssize_t index) noexcept:
        return self.n[index] if self.n else 1

    cdef inline Weight weight(self, Py_ssize_t index) noexcept:
        return self.w[index] if self.w else whole(self.count(index))


@cython.final
cdef class Writer:
    """Fills the columns of an `Entries`."""
    cdef tuple arrays
    cdef Py_ssize_t at
    cdef int64_t* cell
    cdef int64_t* score
    cdef int64_t* t
    cdef int64_t* n
    cdef Weight* w

    def __cinit__(self, Py_ssize_t length, bint timed, bint counted, bint weighted, bint scored):
        self.arrays = (
            empty(length, INT64),
            empty(length, INT64) if timed else None,
            empty(length, INT64) if counted else None,
            empty((length, 2), UINT64) if weighted else None,
            empty(length, INT64) if scored else None,
        )
        self.cell = <int64_t*>address(self.arrays[0], 8 * length)
        self.t = <int64_t*>address(self.arrays[1], 8 * length)
        self.n = <int64_t*>address(self.arrays[2], 8 * length)
        self.w = <Weight*>address(self.arrays[3], 16 * length)
        self.score = <int64_t*>address(self.arrays[4], 8 * length)

    cdef inline void write_cell(self, Py_ssize_t at, Cell cell) noexcept:
        self.cell[at] = cell.ids
        if self.score:
            self.score[at] = cell.score

    cdef inline void append_slot(self, Slot* slot) noexcept:
        self.write_cell(self.at, slot.cell)
        self.n[self.at], self.w[self.at] = slot.n, slot.weight
        if self.t:
            self.t[self.at] = slot.pane
        self.at += 1

    @property
    def entries(self):
        return Entries(*self.arrays[:4], 0, self.arrays[4])
