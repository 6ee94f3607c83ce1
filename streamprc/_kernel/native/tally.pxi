# Rows and weight by cell.

ctypedef struct Margin:
    int64_t appearances  # rows as first, plus rows as second
    Weight both
    Weight first
    Weight second


# What a tally keeps up for its readers, from the first read on. One never read pays nothing.
cdef enum Keeping:
    NOTHING, PAIRS, SET_SIZES, SETS, BINS, LOSSES  # SETS is SET_SIZES, and each label's sums too

cdef enum:
    HIT, EXTRA, MISSED


cdef inline void add_sizes(
    Margin* margin, Weight weight, uint64_t hits, uint64_t extra, uint64_t missed
) noexcept:
    increase(&margin.both, times_small(weight, hits))
    increase(&margin.first, times_small(weight, hits + missed))
    increase(&margin.second, times_small(weight, hits + extra))


# It can be in no cycle, and thousands of copies would lengthen the garbage collector's pauses.
@cython.no_gc
@cython.final
cdef class Tally:
    cdef Table table
    cdef readonly int64_t rows
    cdef Weight total
    cdef Keeping keeping
    cdef Margin* sums  # by id
    cdef Py_ssize_t ids
    cdef Margin pooled  # of pairs, only `both`
    cdef Weight right  # of the rows whose sets are the same
    cdef Ranks ranks

    def __cinit__(self):
        self.table = Table()

    def __dealloc__(self):
        PyMem_Free(self.sums)

    def clear(self):
        self.table.clear()
        self.rows, self.total = 0, whole(0)
        self.forget()

    @property
    def size(self):
        return self.table.cells

    @property
    def weight(self):
        return weight_to_int(self.total)

    cpdef bint is_unweighted(self) noexcept:
        cdef uint32_t slot
        cdef Slot* held
        for slot in range(1, self.table.used):
            held = &self.table.slots[slot]
            if held.n and (held.weight.fraction or held.weight.whole != <uint64_t>held.n):
                return False
        return True

    cdef inline uint32_t count(self, Cell cell, int64_t n, Weight weight) except 0:
        cdef uint32_t slot = self.table.claim(0, cell)
        self.table.slots[slot].n += n
        increase(&self.table.slots[slot].weight, weight)
        if not cell.ids & 1:
            self.rows += n
            increase(&self.total, weight)
        if self.keeping:
            self.keep(cell, n, weight)
        return slot

    cdef inline int64_t uncount(self, uint32_t slot, int64_t n, Weight weight) noexcept:
        """Returns the ids of the slot's cell."""
        cdef Slot* held = &self.table.slots[slot]
        cdef Cell cell = held.cell
        held.n -= n
        decrease(&held.weight, weight)
        if not cell.ids & 1:
            self.rows -= n
            decrease(&self.total, weight)
        if self.keeping:
            self.keep(cell, -n, negated(weight))
        if held.n == 0:
            self.table.release(slot)
        return cell.ids

    cdef int uncount_cell(self, Cell cell, int64_t n, Weight weight) except -1:
        cdef uint32_t slot = self.table.find(0, cell)
        if not slot or self.table.slots[slot].n < n:
            raise AssertionError("a cell holds less than is taken from it")
        self.uncount(slot, n, weight)
        return 0

    cdef inline void keep(self, Cell cell, int64_t n, Weight weight) noexcept:
        if self.keeping == PAIRS:
            self.keep_pair(cell.ids, n, weight)
        elif self.keeping == BINS:
            self.keep_rank(cell, weight)
        elif self.keeping == LOSSES:
            keep_log_loss(self.sums, cell.ids, n, weight)
        elif self.keeping != SET_SIZES or not cell.ids & 1:
            self.keep_set(cell.ids, n, weight)

    cdef inline void keep_pair(self, int64_t cell, int64_t n, Weight weight) noexcept:
        cdef Py_ssize_t first = first_of(cell), second = second_of(cell)
        cdef uint64_t hit = -<uint64_t>(first == second)  # a mask: a branch would be mispredicted
        cdef Weight both = Weight(weight.whole & hit, weight.fraction & hit)
        if first >= self.ids or second >= self.ids:
            self.forget()  # the next read sums them again, with room to spare
            return
        self.sums[first].appearances += n
        self.sums[second].appearances += n
        increase(&self.sums[first].first, weight)
        increase(&self.sums[second].second, weight)
        increase(&self.sums[first].both, both)
        increase(&self.pooled.both, both)

    cdef void keep_rank(self, Cell cell, Weight weight) noexcept:
        self.ranks.credit -= 1
        if self.ranks.credit < 0 or not self.ranks.add(cell, weight):
            self.forget()

    cdef void keep_set(self, int64_t cell, int64_t n, Weight weight) noexcept:
        cdef uint64_t hits = cell >> 41, extra = cell >> 21 & 0xFFFFF, missed = cell >> 1 & 0xFFFFF
        cdef int outcome = second_of(cell)
        if not cell & 1:
            add_sizes(&self.pooled, weight, hits, extra, missed)
            if not extra | missed:
                increase(&self.right, weight)
        elif first_of(cell) < self.ids:
            self.sums[first_of(cell)].appearances += n
            add_sizes(
                &self.sums[first_of(cell)], weight, outcome == HIT, outcome == EXTRA, outcome == MISSED
            )
        else:
            self.forget()

    cdef void forget(self) noexcept:
        release_array(&self.sums)
        self.keeping, self.ids, self.ranks = NOTHING, 0, None

    cdef inline int sum_margins(self, Keeping keeping) except -1:
        return 0 if self.keeping == keeping else self.sum_margins_anew(keeping)

    cdef int sum_margins_anew(self, Keeping keeping) except -1:
        cdef Slot* slots = self.table.slots
        cdef uint32_t slot
        cdef int64_t top = LOG_LOSS_DIGITS if keeping == LOSSES else 0
        self.forget()
        for slot in range(1, 0 if top else self.table.used):
            if slots[slot].n and (keeping == PAIRS or slots[slot].cell.ids & 1):
                top = max(top, first_of(slots[slot].cell.ids), second_of(slots[slot].cell.ids))
        top += 2 + top // 8
        self.sums = <Margin*>PyMem_Calloc(top, sizeof(Margin))
        if self.sums == NULL:
            raise MemoryError()
        self.keeping, self.ids = keeping, top
        self.pooled, self.right = Margin(0, whole(0), whole(0), whole(0)), whole(0)
        for slot in range(1, self.table.used):
            if slots[slot].n:
                self.keep(slots[slot].cell, slots[slot].n, slots[slot].weight)
        return 0

    cdef Ranks ranked(self, int64_t positive):
        cdef Ranks ranks = self.ranks
        if ranks is None or ranks.positive != positive:
            self.forget()
            ranks = Ranks.__new__(Ranks)
            ranks.positive = positive
            ranks.build(self.table)
            self.keeping, self.ranks = BINS, ranks
        ranks.credit = 16 + self.table.cells // 8
        return ranks

    def allow_bins(self, double leeway):
        if self.ranks is not None:
            self.ranks.leeway = leeway

    def copy(self):
        cdef Tally twin = Tally()
        twin.table.copy_from(self.table)
        twin.rows, twin.total = self.rows, self.total
        return twin

    def add(self, cell, int64_t n, weight):
        return self.count(cell_from_int(cell), n, weight_from_int(weight))

    def remove(self, cell, int64_t n, weight):
        self.uncount_cell(cell_from_int(cell), n, weight_from_int(weight))

    def get(self, cell):
        return self.table.get(0, cell_from_int(cell))

    def load(self, entries):
        cdef Reader rows = Reader(entries)
        cdef Py_ssize_t i
        if not rows.n and not rows.w and not self.keeping:
            self.count_once_each(rows)
            return
        for i in range(rows.length):
            self.count(rows.cell_at(i), rows.count(i), rows.weight(i))

    cdef int count_once_each(self, Reader rows) except -1:
        cdef Table table = self.table
        cdef Py_ssize_t i
        cdef uint32_t slot
        cdef int64_t heads = 0
        try:
            for i in range(rows.length):
                slot = table.claim(0, rows.cell_at(i))
                table.slots[slot].n += 1
                table.slots[slot].weight.whole += 1
                heads += ~rows.cell[i] & 1
        finally:
            self.rows += heads
            self.total.whole += heads
        return 0

    def unload(self, entries):
        cdef Reader rows = Reader(entries)
        cdef Py_ssize_t i
        for i in range(rows.length):
            self.uncount_cell(rows.cell_at(i), rows.count(i), rows.weight(i))

    def items(self):
        cdef Slot held
        cdef uint32_t slot = 1
        cdef list items = []
        while slot < self.table.used:
            held = self.table.slots[slot]
            if held.n:
                items.append((cell_to_int(held.cell), held.n, weight_to_int(held.weight)))
            slot += 1
        return items

    def export(self):
        return self.table.export(0, 0, False)

    def margins(self):
        cdef Margin margin
        cdef Py_ssize_t id_ = 0
        cdef dict margins = {}
        self.sum_margins(PAIRS)
        while id_ < self.ids:
            margin = self.sums[id_]
            if margin.appearances:
                margins[id_] = (
                    weight_to_int(margin.both),
                    weight_to_int(margin.first),
                    weight_to_int(margin.second),
                )
            id_ += 1
        return margins
