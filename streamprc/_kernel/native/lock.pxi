# A compiled call does not take the lock. It runs in a critical section on it, which costs
# nothing under the GIL, and only while no thread holds the lock from Python.

from threading import RLock


@cython.final
cdef class Lock:
    cdef object mutex, __weakref__
    cdef Py_ssize_t holders
    # Counts entries: a compiled call that may have yielded the GIL checks that it has not moved.
    cdef uint64_t turn

    def __cinit__(self):
        self.mutex = RLock()

    def __enter__(self):
        self.mutex.acquire()
        with cython.critical_section(self):
            self.holders += 1
            self.turn += 1

    def __exit__(self, kind, error, traceback):
        with cython.critical_section(self):
            self.holders -= 1
        self.mutex.release()


def run_whole(changes):
    """Every change is compiled, so no signal handler gets to run before the last one ends."""
    for change in changes:
        change()
