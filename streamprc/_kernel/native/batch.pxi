# Loops over whole columns.

@cython.final
cdef class PaneGroups:
    cdef Timeline timeline
    cdef int64_t floor
    cdef Table table

    def __cinit__(self, Timeline timeline not None, int64_t floor):
        self.timeline, self.floor, self.table = timeline, floor, Table()

    def fill(self, entries):
        cdef Reader rows = Reader(entries)
        cdef Timeline timeline = self.timeline
        cdef Py_ssize_t i
        cdef int64_t pane, latest = timeline.latest
        cdef uint32_t slot
        for i in range(rows.length if rows.t else 0):
            latest = max(latest, rows.t[i])
            timeline.move(rows.t[i])
            pane = timeline.pane_of(rows.t[i])
            timeline.late += ((pane < timeline.floor) & ~rows.cell[i] & 1) * rows.count(i)
            if pane >= self.floor:
                slot = self.table.claim(pane, rows.cell_at(i))
                self.table.slots[slot].n += rows.count(i)
                increase(&self.table.slots[slot].weight, rows.weight(i))
        timeline.latest = latest

    def export(self):
        return self.table.export(INT64_MIN, INT64_MAX, True)


def count_overtaken(const int64_t[:] held, const int64_t[:] arriving, int64_t size):
    cdef Py_ssize_t i, length = len(held), overtaken = 0
    cdef int64_t[::1] heap = empty(min(length + len(arriving), max(size, length)) + 1, INT64)
    for i in range(length):
        heap[i] = held[i]
    for i in range(len(arriving)):
        if length < size:
            heap_push(&heap[0], length, arriving[i])
            length += 1
        elif arriving[i] < heap[0]:
            overtaken += 1
        else:
            heap_replace(&heap[0], length, arriving[i])
    return overtaken


def slide(truth, predicted, Py_ssize_t size):
    cdef Py_ssize_t i, length = len(truth)
    result = empty((3, length))
    cdef double* scores = <double*>address(result, 24 * length)
    cdef uint8_t* actual = <uint8_t*>address(truth, length)
    cdef uint8_t* claimed = <uint8_t*>address(predicted, length)
    cdef int64_t hits = 0, trues = 0, claims = 0
    with nogil:
        for i in range(length):
            hits += actual[i] & claimed[i]
            trues += actual[i]
            claims += claimed[i]
            if i >= size:
                hits -= actual[i - size] & claimed[i - size]
                trues -= actual[i - size]
                claims -= claimed[i - size]
            scores[i] = <double>hits / claims
            scores[length + i] = <double>hits / trues
            scores[2 * length + i] = 2.0 * hits / (trues + claims)
    return result


def totals(entries):
    cdef Reader rows = Reader(entries)
    cdef Py_ssize_t i
    cdef uint64_t n = 0, seen = 0
    cdef Weight weight = whole(0)
    for i in range(rows.length):
        if not rows.cell[i] & 1:
            n += rows.count(i)
            increase(&weight, rows.weight(i))
            seen |= n | <uint64_t>rows.count(i) | weight.whole | rows.weight(i).whole
    return entries.totals() if seen >> 63 else (n, weight_to_int(weight))  # They may have wrapped.
