# `update`, as accumulators inherit it. Whatever is declined goes to the core's `add_row`.

cdef inline int count_row(
    Lock lock, uint64_t turn, Coder coder, Store store, Timeline timeline, y_true, y_pred, Row* row
) except -1:
    """Call inside the lock's critical section, with its turn from before any lookup."""
    row.scored = 0
    return (
        not lock.holders
        and encode(coder, y_true, y_pred, row)
        and lock.turn == turn
        and store.tally.total.whole < ROOMY - row.weight.whole
        and store.has_room(row, 1)
        and put(store, timeline, row)
    )


cdef class Bound:
    cdef readonly object _core
    cdef Lock lock
    cdef Timeline timeline
    cdef Coder coder
    cdef Scorer scorer
    cdef Store store

    def _bind(self, core):
        # A compiled call in another thread may be using the old parts.
        if self._core is not None:
            raise TypeError("an accumulator cannot be initialised twice; use reset()")
        self.lock, self.timeline, self.coder = core.lock, core.time.timeline, core.coder
        self.scorer, self.store, self._core = core.scorer, core.store, core

    def _add_short(self, keys, y_true, y_pred, w, t):
        cdef uint64_t turn
        if self.store is None or (keys is None) == (type(self.store) is Directory):
            return False
        if w is None and t is None and type(self.coder) is PairCoder and type(y_true) is not list:
            if type(self.store) is not Directory and not self.timeline.counts_rows:
                y_true, y_pred = as_array(y_true), as_array(y_pred)
                if type(y_true) is NDARRAY and y_true.size >= FEWEST_INTEGERS and self.add_integers(y_true, y_pred):
                    return True
        cdef ShortBatch batch = ShortBatch.__new__(ShortBatch)
        if batch.take(keys, y_true, y_pred, w, t) and batch.stamp(self.timeline):
            with cython.critical_section(self.lock):
                turn = self.lock.turn
                if not self.lock.holders and batch.plan(self.coder, self.store, self.timeline):
                    if self.lock.turn == turn and batch.is_still_in_order():
                        batch.count(self.timeline)
                        return True
        return False

    cdef bint add_integers(self, y_true, y_pred) except -1:
        cdef IntegerBatch batch = IntegerBatch.__new__(IntegerBatch)
        cdef LabelIndex index = self.coder.index
        cdef Row row
        row.weight, row.scored = whole(1), 0
        if not (index.ids and batch.take(y_true, y_pred) and self.timeline.stamp(None, &row)):
            return False
        with cython.critical_section(self.lock):
            if self.lock.holders or self.store.tally.total.whole >= ROOMY // 2:
                return False
            if not (self.store.takes(&row) and batch.sum(index)):
                return False
            if type(self.store) is not Ring:
                batch.count(self.store, self.timeline, &row)
            elif batch.ignored:
                return False
            else:
                batch.append(index, self.store, &row)
        return True

    cdef inline bint read_clock(self, int64_t* now) except -1:
        now[0] = INT64_MIN
        return self.store is not None and (
            not self.timeline.follows_clock or self.timeline.read_clock(now)
        )


cdef object DEFAULT_AVERAGE = "binary"


cdef inline Average read_average(average) noexcept:
    if average is DEFAULT_AVERAGE:
        return BINARY
    return <Average><int>AVERAGES.get(average, UNUSUAL) if type(average) is str else UNUSUAL


cdef bint read_zero_division(value, double* result) except -1:
    if type(value) is not float and (type(value) is not int or not 0 <= value <= 1):
        return False
    result[0] = value
    return result[0] == 0 or result[0] == 1 or result[0] != result[0]


cdef class Counter(Bound):
    def update(self, y_true, y_pred, w=1, *, t=None):
        """Count one row, of weight `w`, at time `t`."""
        cdef Row row
        if self.store is not None and read_weight(w, &row.weight) and self.timeline.stamp(t, &row):
            with cython.critical_section(self.lock):
                if count_row(
                    self.lock, self.lock.turn, self.coder, self.store, self.timeline, y_true, y_pred, &row
                ):
                    return
        self._core.add_row(None, y_true, y_pred, w, t)

    cdef inline object quickly(self, Formula formula, average, label, zero_division):
        cdef Average kind = formula.average if formula.is_fixed else read_average(average)
        cdef double undefined = formula.zero_division
        cdef int64_t now
        cdef Tally tally
        if zero_division is not None and not read_zero_division(zero_division, &undefined):
            return None
        if kind == UNUSUAL or not (label is None or is_plain_part(label)) or not self.read_clock(&now):
            return None
        with cython.critical_section(self.lock):
            if self.lock.holders:
                return None
            if type(self.store) is Ring:
                tally = self.store.tally
            elif type(self.store) is Fading and type(self.scorer) is PairScorer and formula.shape == RATIO:
                tally = (<Fading>self.store).of_pairs(now)
            else:
                tally = self.store.present(now)
            if tally is None or not is_modest(tally):
                return None
            if type(self.scorer) is PairScorer:  # The commonest call is worth making directly.
                return (<PairScorer>self.scorer).read(tally, formula, kind, label, undefined)
            return self.scorer.read(tally, formula, kind, label, undefined)

    cdef inline object score(self, Formula formula, average, pos_label, labels, zero_division):
        value = None if labels is not None else self.quickly(formula, average, pos_label, zero_division)
        if value is None:
            return self._core.score(formula.score, average, pos_label, labels, zero_division)
        return value if formula.finish is None else formula.finish(*value)

    def _score(self, Formula formula not None, average, pos_label, labels, zero_division):
        return self.score(formula, average, pos_label, labels, zero_division)

    def _sums(self, Formula formula not None, label):
        return self.quickly(formula, DEFAULT_AVERAGE, label, None)

    def _best_cut(self, goal, double least):
        cdef Goal kind = <Goal><int>GOALS.index(goal)
        cdef int64_t now
        cdef Tally tally
        cdef Ranks ranks
        if self.read_clock(&now):
            with cython.critical_section(self.lock):
                tally = None if self.lock.holders else self.store.present(now)
                if tally is not None and is_modest(tally):
                    ranks = (<CurveScorer?>self.scorer).ranks_of(tally)
                    if not (ranks is None or ranks.has_bins or ranks.has_fractions):
                        return ranks.best_cut(kind, least)

    def _split(self, int64_t cut, int64_t digits, int64_t blocks):
        cdef int64_t now, positive
        cdef Tally tally
        if self.read_clock(&now) and type(self.store) in (Store, Ring, Panes):
            with cython.critical_section(self.lock):
                tally = None if self.lock.holders else self.store.present(now)
                positive = (<CurveScorer?>self.scorer).positive()
                if tally is not None and positive > 0:
                    return split_rows(self.store, positive, cut, digits, blocks)

    def _rows(self):
        cdef int64_t now
        cdef Tally tally
        if self.read_clock(&now):
            with cython.critical_section(self.lock):
                tally = None if self.lock.holders else self.store.present(now)
                if tally is not None:
                    return tally.rows


cdef class PairCounter(Counter):
    cdef inline int require_bound(self) except -1:
        if type(self.scorer) is not PairScorer:
            raise AttributeError("the accumulator's __init__ has not been called")
        return 0

    cdef inline object main_score(self, Formula formula, average, pos_label, labels, zero_division):
        """The commonest call of all has no arguments, and needs no clock."""
        cdef double value = UNSET
        if average is DEFAULT_AVERAGE and pos_label is None and labels is None and zero_division is None:
            if type(self.store) is Ring or type(self.store) is Store:
                with cython.critical_section(self.lock):
                    if not self.lock.holders:
                        value = (<PairScorer>self.scorer).read_again(self.store.tally, formula)
        return self.score(formula, average, pos_label, labels, zero_division) if value == UNSET else value

    def precision(self, average="binary", *, pos_label=None, labels=None, zero_division=None):
        """The share of positive predictions that were right: tp / (tp + fp).

        `average` is "binary" (the class `pos_label`), "micro", "macro", "weighted", or None for a
        dict by label. `labels` limits an average to those classes. An undefined score is NaN, and
        0 inside an average, unless `zero_division` is 0, 1 or NaN.
        """
        self.require_bound()
        return self.main_score(self.scorer.precision, average, pos_label, labels, zero_division)

    def recall(self, average="binary", *, pos_label=None, labels=None, zero_division=None):
        """The share of true positives that were found: tp / (tp + fn).

        `average` is "binary" (the class `pos_label`), "micro", "macro", "weighted", or None for a
        dict by label. `labels` limits an average to those classes. An undefined score is NaN, and
        0 inside an average, unless `zero_division` is 0, 1 or NaN.
        """
        self.require_bound()
        return self.main_score(self.scorer.recall, average, pos_label, labels, zero_division)

    def f1(self, average="binary", *, pos_label=None, labels=None, zero_division=None):
        """The harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn).

        `average` is "binary" (the class `pos_label`), "micro", "macro", "weighted", or None for a
        dict by label. `labels` limits an average to those classes. An undefined score is NaN, and
        0 inside an average, unless `zero_division` is 0, 1 or NaN.
        """
        self.require_bound()
        return self.main_score(self.scorer.f1, average, pos_label, labels, zero_division)


cdef class Router(Bound):
    cdef int route(self, key, y_true, y_pred, Row* row) except -1:
        cdef Directory directory = <Directory?>self.store
        cdef uint64_t turn = self.lock.turn
        if self.lock.holders or not is_plain_key(key):
            return False
        if not directory.is_current(self.timeline, max(row.t, row.clock)):
            return False
        store = directory.holder(key)
        return store is not None and count_row(
            self.lock, turn, self.coder, store, self.timeline, y_true, y_pred, row
        )

    def update(self, key, y_true, y_pred, w=1, *, t=None):
        """Count one row, of weight `w`, at time `t`, in the segment `key`."""
        cdef Row row
        if self.store is not None and read_weight(w, &row.weight) and self.timeline.stamp(t, &row):
            with cython.critical_section(self.lock):
                if self.route(key, y_true, y_pred, &row):
                    return
            if is_plain_key(key) and key not in (<Directory>self.store).stores:
                if self._core.open_segment(key):
                    with cython.critical_section(self.lock):
                        if self.route(key, y_true, y_pred, &row):
                            return
        self._core.add_row(key, y_true, y_pred, w, t)

    def _surely_shows(self, key):
        cdef int64_t now
        if is_plain_key(key) and self.read_clock(&now):
            with cython.critical_section(self.lock):
                store = None if self.lock.holders else (<Directory?>self.store).shown(key)
                return store is not None and (<Store>store).present(now).rows > 0
        return False
