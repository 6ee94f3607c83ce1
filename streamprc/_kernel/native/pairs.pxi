# Two columns of small integers, summed in a single pass: the pass is all that it costs.

cdef enum:
    PAIR_BITS = 7
    PAIR_BOUND = 1 << PAIR_BITS
    BLOCK = 240  # a byte can count a block, so that sums over booleans vectorise at full width

ctypedef fused Code:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef inline bint fill_pairs(
    const Code* first, const Code* second, Py_ssize_t length, int64_t* counts, uint64_t side
) noexcept nogil:
    """Add to a square of counts. A block of 0s and 1s needs only three sums, not a histogram."""
    cdef Py_ssize_t i, size
    cdef Code seen, both, firsts, seconds
    cdef bint binary = True
    while length:
        size = min(length, BLOCK)
        seen = both = firsts = seconds = 0
        if binary:
            for i in range(size):
                seen |= first[i] | second[i]
                both += first[i] & second[i]
                firsts += first[i]
                seconds += second[i]
            binary = seen <= 1
        if binary:
            counts[0] += size - <int64_t>firsts - <int64_t>seconds + <int64_t>both
            counts[1] += seconds - both
            counts[side] += firsts - both
            counts[side + 1] += both
        else:
            for i in range(size):
                seen |= first[i] | second[i]
                counts[(first[i] * side + second[i]) & (side * side - 1)] += 1
            if seen >= side:
                return False
        first += size
        second += size
        length -= size
    return True


cdef int move_counts(int64_t* counts, int bits, int64_t pane, Table into) except -1:
    """Empty a square of counts into a table."""
    cdef int64_t at
    cdef uint32_t slot
    for at in range(1 << 2 * bits):
        if counts[at]:
            slot = into.claim(
                pane, Cell((1 + (at >> bits)) << 32 | (1 + (at & (1 << bits) - 1)) << 1, 0)
            )
            into.slots[slot].n += counts[at]
            into.slots[slot].weight.whole += counts[at]
            counts[at] = 0
    return 0


cdef inline int64_t binary_total(int64_t* counts) noexcept:
    return counts[0] + counts[1] + counts[PAIR_BOUND] + counts[PAIR_BOUND + 1]


def count_pairs(first, second):
    cdef Py_ssize_t length = len(first), width = first.itemsize
    cdef int64_t[::1] counts = np.zeros(PAIR_BOUND * PAIR_BOUND, INT64)
    cdef void* a = address(first, length * width)
    cdef void* b = address(second, length * width)
    cdef Table table = Table()
    cdef bint small
    with nogil:
        if width == 1:
            small = fill_pairs(<uint8_t*>a, <uint8_t*>b, length, &counts[0], PAIR_BOUND)
        elif width == 2:
            small = fill_pairs(<uint16_t*>a, <uint16_t*>b, length, &counts[0], PAIR_BOUND)
        elif width == 4:
            small = fill_pairs(<uint32_t*>a, <uint32_t*>b, length, &counts[0], PAIR_BOUND)
        else:
            small = fill_pairs(<uint64_t*>a, <uint64_t*>b, length, &counts[0], PAIR_BOUND)
    # A boolean array can hold bytes other than 0 and 1, which are no labels of their own.
    if not small or (first.dtype.kind == "b" and length != binary_total(&counts[0])):
        return None
    move_counts(&counts[0], PAIR_BITS, 0, table)
    return table.export(0, 0, False)
