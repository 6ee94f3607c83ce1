# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: initializedcheck=False, auto_pickle=False, binding=False, freethreading_compatible=True
# cython: embedsignature=True, embedsignature.format=clinic
"""The compiled kernel: one module, so that the C compiler inlines across its parts.

Each public name has a twin in `streamprc._kernel.pure`, which documents what it must do. Methods
that Python can call expect the caller to hold the lock, unless they are inherited by an
accumulator.
"""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Realloc
from cpython.object cimport PyObject, PyTypeObject, Py_TYPE
from libc.math cimport NAN, fabs, frexp, ldexp, nextafter, nextafterf, rint
from libc.stdint cimport (
    INT64_MAX, INT64_MIN, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memmove, memset

import numpy as np

from streamprc._kernel.entries import Entries

include "memory.pxi"
include "weight.pxi"
include "lock.pxi"
include "timeline.pxi"
include "table.pxi"
include "columns.pxi"
include "column.pxi"
include "ranks.pxi"
include "tally.pxi"
include "open_bins.pxi"
include "store.pxi"
include "ring.pxi"
include "panes.pxi"
include "part.pxi"
include "fading.pxi"
include "grid.pxi"
include "pairs.pxi"
include "coders.pxi"
include "formulas.pxi"
include "readers.pxi"
include "blocks.pxi"
include "split.pxi"
include "short_batch.pxi"
include "integer_batch.pxi"
include "counter.pxi"
include "probabilities.pxi"
include "batch.pxi"
include "timed_pairs.pxi"
