# Growing arrays, and a heap of integers.

cdef int resize(void* pointer, size_t count, size_t item) except -1:
    """Reallocate the array that `pointer` points at; on failure it stays as it was."""
    cdef void** array = <void**>pointer
    cdef void* moved = PyMem_Realloc(array[0], count * item)
    if moved == NULL:
        raise MemoryError()
    array[0] = moved
    return 0


cdef inline void release_array(void* pointer) noexcept:
    cdef void** array = <void**>pointer
    PyMem_Free(array[0])
    array[0] = NULL


cdef inline void heap_push(int64_t* heap, Py_ssize_t length, int64_t value) noexcept:
    """Add to a min-heap of `length` values that has room for one more."""
    cdef Py_ssize_t at = length
    while at and value < heap[(at - 1) >> 1]:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = value


cdef inline void heap_replace(int64_t* heap, Py_ssize_t length, int64_t value) noexcept:
    """Put `value` in place of the least."""
    cdef Py_ssize_t at = 0, child = 1
    while child < length:
        if child + 1 < length:
            child += heap[child + 1] < heap[child]
        if value <= heap[child]:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = value
