# A curve's weights in the order of their scores, kept up as rows come and go.

cdef enum:
    RANKS_IN_BLOCK = 128

cdef enum Goal:
    BEST_F1, AT_RECALL, AT_PRECISION

cdef tuple GOALS = ("f1", "recall", "precision")

# The rows of one class that have one score.
ctypedef struct Rank:
    int64_t order  # the score's key, inverted, so that the highest score comes first
    Weight weight
    Weight passed  # for positives: the negatives that reach this score, and not the one before

ctypedef struct Block:
    int64_t last  # no order in it is greater, and none in the next block is as small
    Weight weight
    Py_ssize_t length
    Rank* ranks
    # For positives of whole weights: each one's weight, then the positives and all the rows of
    # the block that reach it. As doubles side by side, several are divided at once.
    double* sums
    bint is_summed

# An average precision's sums over the blocks so far. Each block keeps those that came before it.
ctypedef struct Progress:
    double a, b, c, d, hits, claimed

# Where an order is, or would be put.
ctypedef struct Position:
    Block* block
    Py_ssize_t index
    Weight before
    Weight tied


@cython.final
cdef class RankList:
    """A sorted list, cut into blocks so that an insertion moves little."""
    cdef Block* blocks
    cdef Py_ssize_t length, capacity
    cdef Weight total

    def __cinit__(self):
        if not self.open_block(0):
            raise MemoryError()
        self.blocks[0].last = INT64_MAX

    def __dealloc__(self):
        for index in range(self.length):
            PyMem_Free(self.blocks[index].ranks)
        PyMem_Free(self.blocks)

    cdef bint open_block(self, Py_ssize_t at) noexcept:
        """False if there is no memory for it."""
        cdef void* memory
        if self.length == self.capacity:
            memory = PyMem_Realloc(self.blocks, (2 * self.capacity + 1) * sizeof(Block))
            if memory == NULL:
                return False
            self.blocks, self.capacity = <Block*>memory, 2 * self.capacity + 1
        memory = PyMem_Realloc(
            NULL, RANKS_IN_BLOCK * (sizeof(Rank) + 3 * sizeof(double)) + sizeof(Progress)
        )
        if memory == NULL:
            return False
        memmove(self.blocks + at + 1, self.blocks + at, (self.length - at) * sizeof(Block))
        self.blocks[at] = Block(
            0, whole(0), 0, <Rank*>memory, <double*>(<Rank*>memory + RANKS_IN_BLOCK), False
        )
        self.length += 1
        return True

    cdef Position find(self, int64_t order) noexcept:
        cdef Position at = Position(self.blocks, 0, whole(0), whole(0))
        while at.block.last < order:
            increase(&at.before, at.block.weight)
            at.block += 1
        while at.index < at.block.length and at.block.ranks[at.index].order < order:
            increase(&at.before, at.block.ranks[at.index].weight)
            at.index += 1
        if at.index < at.block.length and at.block.ranks[at.index].order == order:
            at.tied = at.block.ranks[at.index].weight
        return at

    cdef Rank* first_from(self, Block* block, Py_ssize_t index) noexcept:
        """NULL if there is none. Only the last block can be empty."""
        if index == block.length and block.last != INT64_MAX:
            block, index = block + 1, 0
        return block.ranks + index if index < block.length else NULL

    cdef Rank* last_before(self, Block* block, Py_ssize_t index) noexcept:
        if index:
            return block.ranks + index - 1
        return (block - 1).ranks + (block - 1).length - 1 if block != self.blocks else NULL

    cdef bint add(self, Position at, Rank rank) noexcept:
        """False if there is no memory for it. The weight may be a negated one."""
        cdef Block* block = at.block
        cdef Rank* held = block.ranks + at.index
        increase(&self.total, rank.weight)
        increase(&block.weight, rank.weight)
        if is_zero(at.tied):
            memmove(held + 1, held, (block.length - at.index) * sizeof(Rank))
            held[0] = rank
            block.length += 1
            return block.length < RANKS_IN_BLOCK or self.split(block - self.blocks)
        increase(&held.weight, rank.weight)
        if is_zero(held.weight):
            block.length -= 1
            memmove(held, held + 1, (block.length - at.index) * sizeof(Rank))
            if block.last != INT64_MAX and (
                not block.length or block.length + block[1].length <= RANKS_IN_BLOCK // 2
            ):
                self.join_next(block)
        return True

    cdef bint split(self, Py_ssize_t index) noexcept:
        if not self.open_block(index + 1):
            return False
        cdef Block* block = self.blocks + index
        cdef Py_ssize_t i, half = RANKS_IN_BLOCK // 2
        memcpy(block[1].ranks, block.ranks + half, half * sizeof(Rank))
        for i in range(half):
            increase(&block[1].weight, block[1].ranks[i].weight)
        decrease(&block.weight, block[1].weight)
        block[1].last, block[1].length = block.last, half
        block.last, block.length = block.ranks[half - 1].order, half
        return True

    cdef void join_next(self, Block* block) noexcept:
        memcpy(block.ranks + block.length, block[1].ranks, block[1].length * sizeof(Rank))
        block.last, block.length = block[1].last, block.length + block[1].length
        increase(&block.weight, block[1].weight)
        PyMem_Free(block[1].ranks)
        self.length -= 1
        memmove(block + 1, block + 2, (self.length - (block + 1 - self.blocks)) * sizeof(Block))

    cdef int append(self, Rank rank) except -1:
        cdef Block* block = self.blocks + self.length - 1
        if not self.add(Position(block, block.length, whole(0), whole(0)), rank):
            raise MemoryError()
        return 0


ctypedef struct Sortable:
    int64_t order
    Slot* slot


cdef inline int64_t order_of(Cell cell) noexcept:
    return ~(cell.score if cell.score else second_of(cell.ids))


cdef inline bint is_binned(Cell cell) noexcept:
    """Whether it is a bin that is not on the curve's own fixed grid."""
    return cell.score and second_of(cell.ids)


@cython.final
cdef class Ranks:
    """A score that weighs nothing is left out, and so is a row that has no truth."""
    cdef RankList positives, negatives
    cdef int64_t positive  # the id of that label
    cdef Py_ssize_t credit  # changes until keeping it up has cost as much as building it anew
    cdef Py_ssize_t unchanged  # the first blocks of positives, since the last average precision
    cdef bint has_fractions, has_bins
    cdef double leeway  # the weight that may change before the bins' error must be checked again
    cdef uint64_t wins  # twice the pairs that a positive wins, if no weight has a fraction

    cdef int build(self, Table table) except -1:
        cdef uint32_t slot
        cdef Py_ssize_t cells = 0
        cdef Sortable* order = NULL
        cdef Slot* held
        self.positives, self.negatives = RankList(), RankList()
        resize(&order, table.used, sizeof(Sortable))
        for slot in range(1, table.used):
            held = &table.slots[slot]
            if held.n and first_of(held.cell.ids):
                order[cells] = Sortable(order_of(held.cell), held)
                self.note(held.cell, held.weight)
                cells += 1
        qsort(order, cells, sizeof(Sortable), compare_orders)
        try:
            self.fill(order, cells)
        finally:
            PyMem_Free(order)
        return 0

    cdef int fill(self, Sortable* order, Py_ssize_t cells) except -1:
        cdef Py_ssize_t i
        cdef Weight positive = whole(0), negative = whole(0), passed = whole(0)
        cdef Slot* held
        for i in range(cells):
            held = order[i].slot
            increase(&positive if first_of(held.cell.ids) == self.positive else &negative, held.weight)
            if i + 1 < cells and order[i + 1].order == order[i].order:
                continue
            self.wins += negative.whole * (2 * self.positives.total.whole + positive.whole)
            increase(&passed, negative)
            if not is_zero(negative):
                self.negatives.append(Rank(order[i].order, negative, whole(0)))
            if not is_zero(positive):
                self.positives.append(Rank(order[i].order, positive, passed))
                passed = whole(0)
            positive = negative = whole(0)
        return 0

    cdef inline void note(self, Cell cell, Weight weight) noexcept:
        self.has_fractions |= weight.fraction != 0
        self.has_bins |= is_binned(cell)

    cdef bint add(self, Cell cell, Weight weight) noexcept:
        """False if there is no memory for it. The weight may be a negated one."""
        if is_zero(weight) or not first_of(cell.ids):
            return True
        cdef Rank rank = Rank(order_of(cell), weight, whole(0))
        cdef Position positive = self.positives.find(rank.order)
        cdef Position negative = self.negatives.find(rank.order)
        self.note(cell, weight)
        self.unchanged = min(self.unchanged, positive.block - self.positives.blocks)
        positive.block.is_summed = False
        if positive.block.last != INT64_MAX:
            positive.block[1].is_summed = False
        self.leeway -= small_to_double(negated(weight) if <int64_t>weight.whole < 0 else weight)
        if first_of(cell.ids) == self.positive:
            return self.add_positive(rank, positive, negative)
        cdef Rank* lower = self.positives.first_from(positive.block, positive.index)
        if lower:
            increase(&lower.passed, weight)
        self.wins += weight.whole * (2 * positive.before.whole + positive.tied.whole)
        return self.negatives.add(negative, rank)

    cdef bint add_positive(self, Rank rank, Position at, Position negative) noexcept:
        cdef Rank* held = self.positives.first_from(at.block, at.index)
        cdef Rank* neighbour
        cdef Position higher
        cdef Weight left = at.tied
        cdef uint64_t reached = self.negatives.total.whole - negative.before.whole
        self.wins += rank.weight.whole * (2 * reached - negative.tied.whole)
        increase(&left, rank.weight)
        if is_zero(at.tied):  # A new score takes over some of the negatives of the next.
            rank.passed = negative.before
            increase(&rank.passed, negative.tied)
            neighbour = self.positives.last_before(at.block, at.index)
            if neighbour:
                higher = self.negatives.find(neighbour.order)
                decrease(&rank.passed, higher.before)
                decrease(&rank.passed, higher.tied)
            if held:
                decrease(&held.passed, rank.passed)
        elif is_zero(left):
            neighbour = self.positives.first_from(at.block, at.index + 1)
            if neighbour:
                increase(&neighbour.passed, held.passed)
        return self.positives.add(at, rank)

    cdef double roc_auc(self) noexcept:
        cdef double wins = self.wins
        cdef double pairs = small_to_double(self.negatives.total) * (
            2 * small_to_double(self.positives.total)
        )
        # Up to here a sum of doubles is exact, so the general path gets the same.
        if self.has_fractions or pairs >= 9e15:
            return self.summed_roc_auc()
        return wins / pairs

    cdef double summed_roc_auc(self) noexcept:
        cdef Weight above = whole(0), doubled
        cdef double weight, wins = 0, negatives = 0
        cdef Block* block = self.positives.blocks
        cdef Rank* positive = self.positives.first_from(block, 0)
        cdef Rank* negative
        cdef Py_ssize_t number, i, index = 0
        for number in range(self.negatives.length):
            for i in range(self.negatives.blocks[number].length):
                negative = self.negatives.blocks[number].ranks + i
                while positive and positive.order < negative.order:
                    increase(&above, positive.weight)
                    index += 1
                    positive = self.positives.first_from(block, index)
                    if index == block.length:
                        block, index = block + 1, 0
                doubled = times_small(above, 2)
                if positive and positive.order == negative.order:
                    increase(&doubled, positive.weight)
                weight = small_to_double(negative.weight)
                wins += weight * small_to_double(doubled)
                negatives += weight
        wins /= negatives * (2 * small_to_double(self.positives.total))
        return 1 if wins > 1 else wins

    cdef double average_precision(self) noexcept:
        """Successive terms go to four sums in turn, so that one addition need not wait for another."""
        cdef Weight hits = whole(0), claimed = whole(0)
        cdef double gain, gains = 0, a = 0, b = 0, c = 0, d = 0
        cdef Py_ssize_t number, i
        cdef Rank* ranks
        if not self.has_fractions:
            return self.whole_average_precision()
        for number in range(self.positives.length):
            ranks = self.positives.blocks[number].ranks
            for i in range(self.positives.blocks[number].length):
                increase(&hits, ranks[i].weight)
                increase(&claimed, ranks[i].weight)
                increase(&claimed, ranks[i].passed)
                gain = small_to_double(ranks[i].weight)
                a, b, c, d = b, c, d, a + gain * (small_to_double(hits) / small_to_double(claimed))
                gains += gain
        return ((a + c) + (b + d)) / gains

    cdef double whole_average_precision(self) noexcept:
        """The same steps. The weights are small enough to add up exactly as doubles."""
        cdef Progress done = Progress(0, 0, 0, 0, 0, 0)
        cdef Block* blocks = self.positives.blocks
        cdef Py_ssize_t number
        if self.unchanged:
            done = progress_before(blocks + self.unchanged)[0]
        for number in range(self.unchanged, self.positives.length):
            progress_before(blocks + number)[0] = done
            add_precisions(blocks + number, &done)
        self.unchanged = self.positives.length - 1
        return ((done.a + done.c) + (done.b + done.d)) / done.hits

    cdef tuple best_cut(self, Goal goal, double least):
        """With whole weights. A cut that adds only negatives is never better than the one above."""
        cdef int64_t hits = 0, claimed = 0, order = 0, total = self.positives.total.whole
        cdef double merit, best = -1, best_hits = 0, best_claimed = 0
        cdef Py_ssize_t number, i
        cdef Rank* ranks
        cdef bint is_better
        for number in range(self.positives.length):
            ranks = self.positives.blocks[number].ranks
            for i in range(self.positives.blocks[number].length):
                hits += ranks[i].weight.whole
                claimed += ranks[i].weight.whole + ranks[i].passed.whole
                if goal == BEST_F1:
                    merit = <double>(2 * hits) / (claimed + total)
                    is_better = merit > best
                else:
                    merit = <double>hits / claimed
                    if goal == AT_RECALL:
                        is_better = merit >= best and <double>hits / total >= least
                    else:
                        is_better = merit >= least
                if is_better:
                    best, order, best_hits, best_claimed = merit, ranks[i].order, hits, claimed
        return (~order, best_hits / best_claimed, best_hits / total) if best_hits else None


cdef inline double precision_term(double* sums, double hits, double claimed) noexcept:
    return sums[0] * ((hits + sums[RANKS_IN_BLOCK]) / (claimed + sums[2 * RANKS_IN_BLOCK]))


cdef inline Progress* progress_before(Block* block) noexcept:
    return <Progress*>(block.sums + 3 * RANKS_IN_BLOCK)


cdef inline void add_precisions(Block* block, Progress* done) noexcept:
    cdef double a = done.a, b = done.b, c = done.c, d = done.d
    cdef double hits = done.hits, claimed = done.claimed
    cdef double* sums = block.sums
    cdef Py_ssize_t i, length = block.length
    if not length:
        return
    if not block.is_summed:
        sum_block(block)
    for i in range(length >> 2):
        a += precision_term(sums, hits, claimed)
        b += precision_term(sums + 1, hits, claimed)
        c += precision_term(sums + 2, hits, claimed)
        d += precision_term(sums + 3, hits, claimed)
        sums += 4
    for i in range(length & 3):
        a, b, c, d = b, c, d, a + precision_term(sums + i, hits, claimed)
    hits += block.sums[RANKS_IN_BLOCK + length - 1]
    claimed += block.sums[2 * RANKS_IN_BLOCK + length - 1]
    done[0] = Progress(a, b, c, d, hits, claimed)


cdef void sum_block(Block* block) noexcept:
    cdef int64_t hits = 0, claimed = 0
    cdef Py_ssize_t i
    for i in range(block.length):
        hits += block.ranks[i].weight.whole
        claimed += block.ranks[i].weight.whole + block.ranks[i].passed.whole
        block.sums[i] = <int64_t>block.ranks[i].weight.whole
        block.sums[RANKS_IN_BLOCK + i], block.sums[2 * RANKS_IN_BLOCK + i] = hits, claimed
    block.is_summed = True


cdef int compare_orders(const void* a, const void* b) noexcept nogil:
    cdef int64_t first = (<Sortable*>a).order, second = (<Sortable*>b).order
    return (first > second) - (first < second)
