# A hash table from (pane, cell) to rows and weight. A slot keeps its number while it is in use.

ctypedef struct Cell:
    int64_t ids
    int64_t score  # a score's key, or 0


cdef inline Cell cell_from_int(object number) except *:
    return Cell(number & 0xFFFFFFFFFFFFFFFF, number >> 64)


cdef inline object cell_to_int(Cell cell):
    return (<object>cell.score) << 64 | <object>cell.ids if cell.score else cell.ids


ctypedef struct Slot:
    int64_t pane
    Cell cell
    int64_t n
    Weight weight
    uint32_t chain    # the next in its bucket or on the free list; slot 0 stands for none
    uint32_t sibling  # the next in its pane


@cython.final
cdef class Table:
    cdef Slot* slots
    cdef uint32_t* buckets  # four for each slot, so that most lookups take no branch
    cdef uint32_t capacity, used, free, cells
    cdef bint has_scores
    cdef int shift

    def __cinit__(self):
        self.clear()

    def __dealloc__(self):
        PyMem_Free(self.slots)
        PyMem_Free(self.buckets)

    cdef int clear(self) except -1:
        self.rebuild(8, 1)
        self.free = self.cells = self.has_scores = 0
        return 0

    cdef int rebuild(self, uint32_t capacity, uint32_t used) except -1:
        """Resize, keeping the slots under `used`, none of which is free."""
        cdef uint32_t slot
        cdef uint32_t* bucket
        cdef uint32_t* buckets = <uint32_t*>PyMem_Calloc(4 * <size_t>capacity, sizeof(uint32_t))
        if buckets == NULL:
            raise MemoryError()
        try:
            resize(&self.slots, capacity, sizeof(Slot))
        except MemoryError:
            PyMem_Free(buckets)
            raise
        PyMem_Free(self.buckets)
        self.buckets, self.capacity, self.used, self.shift = buckets, capacity, used, 62
        while capacity > 1:
            capacity >>= 1
            self.shift -= 1
        for slot in range(1, used):
            bucket = self.bucket(self.slots[slot].pane, self.slots[slot].cell)
            self.slots[slot].chain = bucket[0]
            bucket[0] = slot
        return 0

    cdef int copy_from(self, Table other) except -1:
        self.rebuild(other.capacity, 1)
        memcpy(self.slots, other.slots, other.used * sizeof(Slot))
        memcpy(self.buckets, other.buckets, 4 * <size_t>other.capacity * sizeof(uint32_t))
        self.used, self.free = other.used, other.free
        self.cells, self.has_scores = other.cells, other.has_scores
        return 0

    cdef inline uint32_t* bucket(self, int64_t pane, Cell cell) noexcept:
        cdef uint64_t mixed = <uint64_t>cell.ids + <uint64_t>pane * 0xD6E8FEB86659FD93ULL
        mixed += (<uint64_t>cell.score ^ <uint64_t>cell.score >> 29) * 0xBF58476D1CE4E5B9ULL
        return self.buckets + (mixed * 0x9E3779B97F4A7C15ULL >> self.shift)

    cdef inline uint32_t find(self, int64_t pane, Cell cell) noexcept:
        cdef uint32_t slot = self.bucket(pane, cell)[0]
        while slot and (
            (self.slots[slot].cell.ids ^ cell.ids)
            | (self.slots[slot].cell.score ^ cell.score)
            | (self.slots[slot].pane ^ pane)
        ):
            slot = self.slots[slot].chain
        return slot

    cdef inline uint32_t claim(self, int64_t pane, Cell cell) except 0:
        cdef uint32_t slot = self.find(pane, cell)
        return slot if slot else self.insert(pane, cell)

    cdef uint32_t insert(self, int64_t pane, Cell cell) except 0:
        cdef uint32_t slot = self.free
        cdef uint32_t* bucket
        if slot:
            self.free = self.slots[slot].chain
        else:
            if self.used == self.capacity:
                if self.capacity >> 31:
                    raise MemoryError()
                self.rebuild(2 * self.capacity, self.used)
            slot = self.used
            self.used += 1
        bucket = self.bucket(pane, cell)
        self.slots[slot] = Slot(pane, cell, 0, whole(0), bucket[0], 0)
        bucket[0] = slot
        self.cells += 1
        self.has_scores |= cell.score != 0
        return slot

    cdef inline void release(self, uint32_t slot) noexcept:
        cdef uint32_t* link = self.bucket(self.slots[slot].pane, self.slots[slot].cell)
        while link[0] != slot:
            link = &self.slots[link[0]].chain
        link[0] = self.slots[slot].chain
        self.slots[slot].n = 0
        self.slots[slot].chain = self.free
        self.free = slot
        self.cells -= 1

    cdef tuple get(self, int64_t pane, Cell cell):
        cdef uint32_t slot = self.find(pane, cell)
        return (self.slots[slot].n, weight_to_int(self.slots[slot].weight)) if slot else (0, 0)

    cdef object export(self, int64_t first, int64_t last, bint timed):
        cdef uint32_t slot
        cdef Py_ssize_t length = 0
        for slot in range(1, self.used):
            length += self.slots[slot].n != 0 and first <= self.slots[slot].pane <= last
        cdef Writer out = Writer(length, timed, True, True, self.has_scores)
        for slot in range(1, self.used):
            if self.slots[slot].n != 0 and first <= self.slots[slot].pane <= last:
                out.append_slot(&self.slots[slot])
        return out.entries


cdef inline int64_t first_of(int64_t cell) noexcept:
    return <uint64_t>cell >> 32


cdef inline int64_t second_of(int64_t cell) noexcept:
    return <uint32_t>cell >> 1
