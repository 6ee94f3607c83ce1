# A short column as a user gave it: a list, a tuple, or a NumPy array of one dimension.

from streamprc._input.columns import short_array

cdef object NDARRAY = np.ndarray
cdef dict TICKS_IN_A_SECOND = {
    np.dtype(f"M8[{unit}]"): 1000**int(power) for power, unit in enumerate(["s", "ms", "us", "ns"])
}

cdef enum:
    SHORT = 4096  # rows; the general path is quicker for more


@cython.final
@cython.freelist(8)
cdef class Column:
    cdef tuple items
    cdef Py_buffer view
    cdef Py_ssize_t length
    cdef char kind  # NumPy's, or 0 for items
    cdef bint is_integral
    cdef int64_t ticks  # in a second, of datetimes
    cdef int64_t last_label, last_id  # the one that was last hashed, since padding comes in runs

    def __dealloc__(self):
        if self.kind:
            PyBuffer_Release(&self.view)

    cdef inline char* place(self, Py_ssize_t at) noexcept:
        return <char*>self.view.buf + at * self.view.strides[0]

    cdef inline int64_t integer(self, Py_ssize_t at) noexcept:
        cdef char* place = self.place(at)
        if self.view.itemsize == 8:
            return (<int64_t*>place)[0]
        if self.kind == b"b":
            return place[0] != 0
        if self.view.itemsize == 4:
            return (<int32_t*>place)[0]
        if self.view.itemsize == 2:
            return (<int16_t*>place)[0]
        return (<uint8_t*>place)[0] if self.kind == b"u" else (<signed char*>place)[0]

    cdef object item(self, Py_ssize_t at):
        if not self.kind:
            return self.items[at]
        if self.is_integral:
            return self.integer(at)
        if self.kind == b"M":
            return Ellipsis  # It is no label, score or weight.
        if self.has_doubles():
            return (<double*>self.place(at))[0]
        return (<object>self.view.obj)[at]  # A float32 reaches other thresholds than its double.

    cdef inline bint has_doubles(self) noexcept:
        return self.kind == b"f" and self.view.itemsize == 8

    cdef inline int weight(self, Py_ssize_t at, Weight* weight) except -1:
        if self.has_doubles():
            return read_float_weight((<double*>self.place(at))[0], weight)
        return read_weight(self.item(at), weight)

    cdef int instant(self, Py_ssize_t at, int64_t* instant) except -1:
        if self.has_doubles():
            return read_seconds((<double*>self.place(at))[0], instant)
        if self.kind != b"M":
            return self.kind != b"b" and read_instant(self.item(at), instant)
        cdef int64_t count = self.integer(at)
        if self.ticks > MICROS:
            instant[0] = (floor_divide(count, 500) + 1) >> 1
            return count != INT64_MIN
        if not FIRST_DATE // (MICROS // self.ticks) < count < LAST_DATE // (MICROS // self.ticks):
            return False
        instant[0] = count * (MICROS // self.ticks)
        return True


cdef Column short_column(values, Py_ssize_t most=SHORT):
    """None for anything else."""
    cdef Column column = Column.__new__(Column)
    if type(values) is not list and (type(values) is not NDARRAY or values.ndim != 1):
        values = short_array(values, most)
    if type(values) is NDARRAY:
        if values.ndim != 1 or len(values) > most:
            return None
        dtype = values.dtype
        kind = ord(dtype.kind)
        if kind == ord("M"):
            if dtype not in TICKS_IN_A_SECOND:
                return None
            column.ticks, values = TICKS_IN_A_SECOND[dtype], values.view(INT64)
        if kind in b"bifM" or (kind == ord("u") and dtype.itemsize == 1):
            PyObject_GetBuffer(values, &column.view, PyBUF_STRIDES)
            column.kind, column.length = kind, column.view.shape[0]
            column.is_integral = kind in b"biu"
            aligned = not (<size_t>column.view.buf | column.view.strides[0]) % column.view.itemsize
            return column if aligned and dtype.isnative else None
        if kind not in b"uUO":
            return None
        values = values.tolist()
    elif (type(values) is not list and type(values) is not tuple) or len(values) > SHORT:
        return None
    column.items = tuple(values)
    column.length = len(column.items)
    return column
