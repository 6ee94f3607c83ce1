# `update`, as accumulators inherit it. Whatever is declined goes to the subclass's `_update`.

cdef inline int count_row(
    Guard guard, uint64_t turn, Coder coder, Store store, y_true, y_pred, Row* row
) except -1:
    """Call inside the guard's critical section, with its turn from before any lookup."""
    return (
        not guard.holders
        and coder.encode(y_true, y_pred, row)
        and guard.turn == turn
        and store.tally.total.whole < ROOMY - row.weight.whole
        and store.put(row)
    )


cdef class Bound:
    cdef readonly Guard _guard
    cdef Timeline timeline
    cdef Coder coder

    cdef int bind(self, Guard guard, Timeline timeline, Coder coder) except -1:
        # A compiled call in another thread may be using the old parts.
        if self._guard is not None:
            raise TypeError("an accumulator cannot be initialised twice; use reset()")
        self._guard, self.timeline, self.coder = guard, timeline, coder
        return 0


cdef class Counter(Bound):
    cdef Store store

    def _bind(self, Guard guard not None, Timeline timeline not None, Coder coder not None,
              Store store):
        self.bind(guard, timeline, coder)
        self.store = store

    def update(self, y_true, y_pred, w=1, *, t=None):
        """Count one row, of weight `w`, at time `t`."""
        cdef Row row
        if self.store is not None and read_weight(w, &row.weight) and self.timeline.stamp(t, &row):
            with cython.critical_section(self._guard):
                if count_row(
                    self._guard, self._guard.turn, self.coder, self.store, y_true, y_pred, &row
                ):
                    return
        self._update(y_true, y_pred, w, t)


cdef inline bint is_plain_key(key) noexcept:
    return type(key) is str or type(key) is int or type(key) is bool or key is None or (
        type(key) is NUMPY_STR or type(key) is INT64
    )


cdef class Router(Bound):
    cdef dict stores
    cdef public object _checked_pane

    def _bind(self, Guard guard not None, Timeline timeline not None, Coder coder not None,
              dict stores not None):
        self.bind(guard, timeline, coder)
        self.stores = stores

    cdef int route(self, key, y_true, y_pred, Row* row) except -1:
        cdef uint64_t turn = self._guard.turn
        if self._guard.holders:
            return False
        if self._checked_pane is not None and (
            self.timeline.pane != <int64_t>self._checked_pane
            or max(row.t, row.clock) >= self.timeline.pane_end
        ):
            return False
        if type(key) is tuple:
            for part in <tuple>key:
                if not is_plain_key(part):
                    return False
        elif not is_plain_key(key):
            return False
        store = self.stores.get(key)
        return store is not None and count_row(
            self._guard, turn, self.coder, <Store?>store, y_true, y_pred, row
        )

    def update(self, key, y_true, y_pred, w=1, *, t=None):
        """Count one row, of weight `w`, at time `t`, in the segment `key`."""
        cdef Row row
        if self.stores is not None and read_weight(w, &row.weight) and self.timeline.stamp(t, &row):
            with cython.critical_section(self._guard):
                if self.route(key, y_true, y_pred, &row):
                    return
        self._update(key, y_true, y_pred, w, t)
