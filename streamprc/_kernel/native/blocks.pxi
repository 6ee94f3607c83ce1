# The blocks of neighbouring rows from which bursts are measured.

cdef enum:
    BLOCKS_HELD = 64

cdef object zeros = np.zeros


def block_numbers(entries, int64_t blocks):
    cdef Reader rows = Reader(entries)
    cdef Py_ssize_t i
    cdef int64_t first = INT64_MAX, last = INT64_MIN
    cdef double total = 0, passed = 0, own
    for i in range(rows.length):
        first, last = min(first, rows.t[i]), max(last, rows.t[i])
    if <uint64_t>last - <uint64_t>first > <uint64_t>(4 * rows.length + 4096):
        return None
    numbers = empty(rows.length, INT64)
    cdef int64_t* out = <int64_t*>address(numbers, 8 * rows.length)
    cdef double* panes = <double*>PyMem_Calloc(last - first + 1, sizeof(double))
    if panes == NULL:
        raise MemoryError()
    for i in range(rows.length):
        panes[rows.t[i] - first] += rows.count(i)
        total += rows.count(i)
    for i in range(last - first + 1):
        own = panes[i]
        passed += own
        panes[i] = (passed - own / 2) * (blocks / total) if total else 0
    for i in range(rows.length):
        out[i] = min(<int64_t>panes[rows.t[i] - first], blocks - 1)
    PyMem_Free(panes)
    return numbers


def class_outcomes(truth, predicted, rows, block, int64_t id_, Py_ssize_t blocks):
    cdef Py_ssize_t i, length = len(rows)
    truth, predicted = as_c_array(truth, INT64), as_c_array(predicted, INT64)
    cdef int64_t* first = <int64_t*>address(truth, 8 * length)
    cdef int64_t* second = <int64_t*>address(predicted, 8 * length)
    cdef int64_t* number = <int64_t*>address(block, 8 * length)
    cdef double* amount = <double*>address(rows, 8 * length)
    outcomes = zeros((4, blocks))
    cdef double* sums = <double*>address(outcomes, 32 * blocks)
    for i in range(length):
        sums[((first[i] != id_) + 2 * (second[i] != id_)) * blocks + number[i]] += amount[i]
    return outcomes


cdef inline int outcome_for(Cell cell, int64_t id_) noexcept:
    return (first_of(cell.ids) != id_) + 2 * (second_of(cell.ids) != id_)


def ring_outcomes(Ring ring not None, int64_t id_, int64_t rows, int64_t ago, int64_t blocks):
    cdef Table held = ring.tally.table
    cdef uint32_t slot
    if ring.length != ring.tally.rows or not 0 < rows <= ring.length - ago or ago < 0 or blocks < 1:
        return None
    cdef bytearray by_slot = bytearray(held.used)
    cdef uint8_t* outcome_in = by_slot
    for slot in range(1, held.used):
        outcome_in[slot] = outcome_for(held.slots[slot].cell, id_)
    outcomes = zeros((4, blocks))
    cdef double* sums = <double*>address(outcomes, 32 * blocks)
    sum_outcomes(ring, ring.length - ago - rows, rows, outcome_in, blocks, sums)
    return outcomes


cdef void sum_outcomes(
    Ring ring, Py_ssize_t first, Py_ssize_t rows, const uint8_t* outcome_in, int64_t blocks, double* sums
) noexcept:
    """Add up the rows of each of four outcomes in equal blocks, given the outcome in each slot."""
    cdef Py_ssize_t i, at, size, done = 0
    cdef int64_t block, outcome
    cdef uint64_t packed  # four counts of 16 bits, since counts in memory would wait for each other
    cdef uint64_t[4] ones = [1, 1ULL << 16, 1ULL << 32, 1ULL << 48]
    while done < rows:
        block, at, packed = done * blocks // rows, ring.place(first + done), 0
        size = min(((block + 1) * rows + blocks - 1) // blocks - done, ring.capacity - at, 0xFFFF)
        for i in range(at, at + size):
            packed += ones[outcome_in[ring.slots[i]]]
        for outcome in range(4):
            sums[outcome * blocks + block] += packed >> 16 * outcome & 0xFFFF
        done += size


cdef inline int64_t add_to_pane(Slot* held, int64_t id_, int64_t first, int64_t last, double* by_pane) noexcept:
    if not first <= held.pane <= last:
        return 0
    by_pane[4 * (held.pane - first) + outcome_for(held.cell, id_)] += held.n
    return held.n


def pane_outcomes(Panes panes not None, int64_t id_, int64_t first, int64_t last, int64_t blocks):
    cdef Table table = panes.table
    cdef Py_ssize_t i, span
    cdef int64_t block
    cdef uint32_t slot
    cdef double own, total = 0, passed = 0
    if not panes.length or blocks < 1:
        return None
    first = max(first, panes.heap[0])
    if last < first or <uint64_t>last - <uint64_t>first > <uint64_t>(4 * panes.length + 4096):
        return None
    outcomes, span = zeros((4, blocks)), last - first + 1
    cdef double* sums = <double*>address(outcomes, 32 * blocks)
    cdef double* by_pane = <double*>PyMem_Calloc(4 * span, sizeof(double))
    if by_pane == NULL:
        raise MemoryError()
    if 4 * span >= panes.length:  # A scan is quicker than looking up each pane.
        for slot in range(1, table.used):
            total += add_to_pane(&table.slots[slot], id_, first, last, by_pane)
    else:
        for i in range(span):
            slot = table.find(first + i, HEADER)
            while slot:
                total += add_to_pane(&table.slots[slot], id_, first, last, by_pane)
                slot = table.slots[slot].sibling
    for i in range(span if total else 0):
        own = by_pane[4 * i] + by_pane[4 * i + 1] + by_pane[4 * i + 2] + by_pane[4 * i + 3]
        passed += own
        block = min(<int64_t>((passed - own / 2) * (blocks / total)), blocks - 1)
        for slot in range(4):
            sums[slot * blocks + block] += by_pane[4 * i + slot]
    PyMem_Free(by_pane)
    return outcomes


def spread(const double[:] residuals, const double[:] sizes, double variance, bint are_around):
    cdef double own[BLOCKS_HELD]
    cdef double rows[BLOCKS_HELD]
    cdef Py_ssize_t i, length = min(residuals.shape[0], sizes.shape[0], BLOCKS_HELD)
    for i in range(length):
        own[i], rows[i] = residuals[i], sizes[i]
    return measure_spread(own, rows, length, variance, are_around)


def spread_of_hits(columns, bint are_around):
    cdef double residuals[BLOCKS_HELD]
    cdef double sizes[BLOCKS_HELD]
    cdef Py_ssize_t i, length = columns.shape[1]
    cdef double* given = <double*>address(columns, 16 * length)
    cdef double hits = 0, rows = 0, share
    for i in range(min(length, BLOCKS_HELD)):
        sizes[i] = given[length + i]
        hits, rows = hits + given[i], rows + sizes[i]
    if not rows:
        return None
    share, length = hits / rows, min(length, BLOCKS_HELD)
    for i in range(length):
        residuals[i] = given[i] - share * sizes[i]
    return measure_spread(residuals, sizes, length, rows * share * (1 - share), are_around)


cdef tuple measure_spread(double* residuals, double* sizes, Py_ssize_t length, double variance, bint are_around):
    cdef Py_ssize_t i, filled = 0
    cdef double rows = 0
    if variance < 1e-200:
        return None
    for i in range(length):
        if sizes[i]:
            residuals[filled], sizes[filled] = residuals[i], sizes[i]
            rows, filled = rows + sizes[i], filled + 1
    if are_around:
        return from_differences(residuals, sizes, filled, rows, variance)
    return from_deviations(residuals, sizes, filled, rows, variance)


cdef tuple from_deviations(double* residuals, double* sizes, Py_ssize_t length, double rows, double variance):
    cdef Py_ssize_t i
    cdef double crowding = 0, squares = 0, products = 0, blocks
    for i in range(length):
        crowding += sizes[i] * sizes[i]
        squares += residuals[i] * residuals[i]
        if i:
            products += residuals[i - 1] * residuals[i]
    blocks = rows * rows / crowding
    if not rint(blocks) >= 2:
        return None
    return (
        squares / variance * blocks / (blocks - 1),
        <int>rint(blocks) - 1,
        products / squares + 1.0 / length if squares else 0.0,
    )


cdef tuple from_differences(double* residuals, double* sizes, Py_ssize_t length, double rows, double variance):
    cdef double squares[BLOCKS_HELD]
    cdef Py_ssize_t i, at, count = length - 1
    cdef double square, others = 0
    if count < 1:
        return None
    for i in range(count):  # They are kept in order, so that their sum is the twin's to the bit.
        square = residuals[i] / sizes[i] - residuals[i + 1] / sizes[i + 1]
        square, at = square * square / (1 / sizes[i] + 1 / sizes[i + 1]), i
        while at and squares[at - 1] > square:
            squares[at] = squares[at - 1]
            at -= 1
        squares[at] = square
    for i in range(count - 1):
        others += squares[i]
    if count >= 5 and squares[count - 1] > 2 * others:
        count -= 1
    else:
        others += squares[count - 1]
    return others / count / (variance / rows), <int>rint(2.0 * count / 3), 0.0
