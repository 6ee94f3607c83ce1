# The blocks of neighbouring rows from which bursts are measured.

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
    outcomes = np.zeros((4, blocks))
    cdef double* sums = <double*>address(outcomes, 32 * blocks)
    for i in range(length):
        sums[((first[i] != id_) + 2 * (second[i] != id_)) * blocks + number[i]] += amount[i]
    return outcomes
