# A curve's rows at one threshold. An outcome is 2 for a positive truth, plus 1 for a flag.

cdef int LEVEL_BITS = score_keys.LEVEL_BITS


cdef inline int outcome_of(Cell cell, int64_t positive, int64_t cut) noexcept:
    return 2 * (first_of(cell.ids) == positive) + (~order_of(cell) >= cut)


cdef inline Cell outcome_cell(int64_t outcome) noexcept:
    return Cell((1 + (outcome >> 1)) << 32 | (1 + (outcome & 1)) << 1, 0)


cdef inline int add_outcome(Table order, int64_t t, int64_t outcome, int64_t rows) except -1:
    cdef uint32_t number = order.claim(t, outcome_cell(outcome))
    order.slots[number].n += rows
    order.slots[number].weight.whole += rows
    return 0


cdef tuple split_rows(Store store, int64_t positive, int64_t cut, int64_t digits, int64_t blocks):
    """None if a row has no truth, a bin may hold the cut, or no row is positive."""
    cdef Table held = store.tally.table, order = Table()
    cdef Tally sums = Tally()
    cdef Slot totals[4]
    cdef Slot* slot
    cdef uint32_t number
    cdef int outcome
    cdef bytearray outcomes = bytearray(held.used)
    cdef uint8_t* outcome_in = outcomes
    memset(totals, 0, sizeof(totals))
    for number in range(1, held.used):
        slot = &held.slots[number]
        if slot.n:
            if not first_of(slot.cell.ids) or (
                is_binned(slot.cell) and second_of(slot.cell.ids) >> LEVEL_BITS != digits
            ):
                return None
            outcome = outcome_in[number] = outcome_of(slot.cell, positive, cut)
            totals[outcome].n += slot.n
            increase(&totals[outcome].weight, slot.weight)
    if not totals[2].n | totals[3].n:
        return None
    for outcome in range(4):
        if totals[outcome].n:
            sums.count(outcome_cell(outcome), totals[outcome].n, totals[outcome].weight)
    if type(store) is Panes:
        split_panes((<Panes>store).table, positive, cut, order)
    elif type(store) is Ring and not split_ring(store, outcome_in, blocks, order):
        return None
    return sums.items(), None if type(store) is Store else order.export(INT64_MIN, INT64_MAX, True)


cdef int split_panes(Table panes, int64_t positive, int64_t cut, Table order) except -1:
    cdef uint32_t number
    cdef Slot* slot
    for number in range(1, panes.used):
        slot = &panes.slots[number]
        if slot.n:
            add_outcome(order, slot.pane, outcome_of(slot.cell, positive, cut), slot.n)
    return 0


cdef int split_ring(Ring ring, const uint8_t* outcome_in, int64_t blocks, Table order) except -1:
    """False while some rows are not in their place yet."""
    cdef double sums[4 * BLOCKS_HELD]
    cdef int64_t at
    if ring.length != ring.tally.rows or blocks > BLOCKS_HELD:
        return False
    memset(sums, 0, sizeof(sums))
    sum_outcomes(ring, 0, ring.length, outcome_in, blocks, sums)
    for at in range(4 * blocks):
        if sums[at]:
            add_outcome(order, at % blocks, at // blocks, <int64_t>sums[at])
    return True
