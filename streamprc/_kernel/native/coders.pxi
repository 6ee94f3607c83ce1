# The common path from a row to its cells. A coder declines what is new or unusual.

from cpython.dict cimport PyDict_GetItemWithError

from enum import Enum

cdef object NUMPY_TRUE = np.True_, NUMPY_FALSE = np.False_, NUMPY_STR = np.str_, ENUM = Enum

cdef enum:
    SMALL = 64  # the labels from -1 up to here are found without hashing
    LARGE = 1 << 15  # and so are those up to here, in a table that grows as they come
    UNKNOWN = -1
    IGNORED = -3


@cython.final
cdef class LabelIndex:
    cdef readonly dict ids
    cdef int32_t small[SMALL + 1]
    cdef int32_t* large
    cdef uint64_t reach  # of `large`
    cdef frozenset ignored
    cdef uint64_t greatest  # of the integers under LARGE that have been labels

    def __cinit__(self, ignored):
        self.ids, self.ignored = {}, frozenset(ignored)
        memset(self.small, 0xFF, sizeof(self.small))
        for label in ignored:
            self.remember(label, IGNORED)

    def __dealloc__(self):
        PyMem_Free(self.large)

    def assign(self, label, int32_t id_):
        self.ids[label] = id_
        self.remember(label, id_)

    def discard(self, label):
        del self.ids[label]
        self.remember(label, UNKNOWN)

    cdef int remember(self, label, int32_t id_) except -1:
        if type(label) is int and -1 <= label < SMALL:
            self.small[<int>label + 1] = id_
        if type(label) is int and SMALL <= label < LARGE:
            self.reach_to(label)
            self.large[<int>label] = id_
        if type(label) is int and id_ > 0 and 0 <= label < LARGE:
            self.greatest = max(self.greatest, <uint64_t>label)
        return 0

    cdef int reach_to(self, uint64_t label) except -1:
        if label >= self.reach:
            label = min(2 * label, <uint64_t>LARGE)
            resize(&self.large, label, sizeof(int32_t))
            memset(self.large + self.reach, 0xFF, (label - self.reach) * sizeof(int32_t))
            self.reach = label
        return 0

    cdef inline int64_t find_integer(self, int64_t value) except -2:
        if -1 <= value < SMALL:
            return self.small[value + 1]
        return self.large[value] if <uint64_t>value < self.reach else self.look_up(value)

    cdef inline int64_t look_up(self, label) except -2:
        cdef PyObject* found = PyDict_GetItemWithError(self.ids, label)
        if found:
            return <int32_t><object>found
        return IGNORED if label in self.ignored else UNKNOWN

    cdef inline int64_t find(self, label) except -2:
        """The label's id, 0 for None, or UNKNOWN."""
        # Bitwise, since which of the two a label is cannot be predicted.
        if (label is True) | (label is False):
            return self.small[1 + (label is True)]
        if type(label) is str:
            return self.look_up(label)
        return self.find_other(label)

    cdef inline int64_t find_at(self, Column labels, Py_ssize_t at) except -2:
        cdef int64_t value
        if not labels.is_integral:
            return self.find(labels.item(at))
        value = labels.integer(at)
        if -1 <= value < SMALL or <uint64_t>value < self.reach:
            return self.find_integer(value)
        if value != labels.last_label:
            labels.last_label, labels.last_id = value, self.look_up(value)
        return labels.last_id

    cdef int64_t find_other(self, label) except -2:
        cdef int64_t value = 0
        if (label is NUMPY_TRUE) | (label is NUMPY_FALSE):
            return self.small[1 + (label is NUMPY_TRUE)]
        if read_integer(label, &value):
            return self.find_integer(value)
        if label is None:
            return 0
        if is_double(label):
            return self.look_up(PyFloat_AS_DOUBLE(label))
        if type(label) is NUMPY_STR:
            return self.look_up(label)
        if isinstance(label, ENUM):
            label = label._value_
            if type(label) is str or type(label) is int:
                return self.look_up(label)
        return UNKNOWN


cdef inline bint write_pair(int64_t truth, int64_t predicted, Row* row) noexcept:
    if predicted == IGNORED:
        predicted = 0
    row.length, row.cells[0] = truth > 0, <uint64_t>truth << 32 | <uint64_t>predicted << 1
    return (truth > 0 and predicted >= 0) or truth == IGNORED


cdef class Coder:
    cdef LabelIndex index
    cdef public Py_ssize_t width

    def __cinit__(self, LabelIndex index not None, *settings):
        self.index = index

    cdef int encode(self, y_true, y_pred, Row* row) except -1:
        """Write the row's cells, or return False."""
        return False

    cdef int encode_at(self, Column y_true, Column y_pred, Py_ssize_t at, Row* row) except -1:
        return self.encode(y_true.item(at), y_pred.item(at), row)


@cython.final
cdef class PairCoder(Coder):
    cdef int encode_at(self, Column y_true, Column y_pred, Py_ssize_t at, Row* row) except -1:
        return write_pair(self.index.find_at(y_true, at), self.index.find_at(y_pred, at), row)

    cdef int encode(self, y_true, y_pred, Row* row) except -1:
        return write_pair(self.index.find(y_true), self.index.find(y_pred), row)


@cython.final
cdef class TripleCoder(Coder):
    cdef int encode_at(self, Column y_true, Column y_pred, Py_ssize_t at, Row* row) except -1:
        return False  # Its predictions are two columns.

    cdef int encode(self, y_true, y_pred, Row* row) except -1:
        if type(y_pred) is not tuple or len(<tuple>y_pred) != 2:
            return False
        cdef int64_t truth = self.index.find(y_true)
        cdef int64_t first = self.index.find((<tuple>y_pred)[0])
        cdef int64_t second = self.index.find((<tuple>y_pred)[1])
        if truth <= 0 or first < 0 or second < 0:
            row.length = 0
            return truth == IGNORED
        row.length, row.cells[0] = 1, truth << 41 | first << 21 | second << 1
        return True


@cython.final
cdef class ScoreCoder(Coder):
    cdef Grid grid
    cdef bint unlabelled
    cdef const double[::1] thresholds

    def __cinit__(self, index, int digits, const double[::1] thresholds not None, bint unlabelled):
        self.thresholds, self.unlabelled = thresholds, unlabelled
        if digits:
            self.grid = make_grid(digits)

    cdef int encode(self, y_true, y_pred, Row* row) except -1:
        cdef int64_t position, truth = self.index.find(y_true)
        cdef Py_ssize_t middle, low = 0, high = self.thresholds.shape[0]
        cdef double score
        if is_double(y_pred):
            score = PyFloat_AS_DOUBLE(y_pred)
        elif type(y_pred) is FLOAT32 and fabs(y_pred) < 1e38:
            score = widen(y_pred)
        else:
            return False
        if not self.grid.digits:
            row.length, row.cells[0] = truth >= 0, <uint64_t>truth << 32
            row.scored, row.scores[0] = row.length, score_key(score)
            return truth == IGNORED or (truth >= (not self.unlabelled) and score == score)
        position = quick_position(&self.grid, score)
        if truth < (not self.unlabelled) or position < 0:
            row.length = 0
            return truth == IGNORED
        while low < high:
            middle = (low + high) >> 1
            if self.thresholds[middle] <= score:
                low = middle + 1
            else:
                high = middle
        row.length, row.cells[0] = 1, truth << 32 | (position + low) << 1
        return True


cdef bint may_hold_a_tensor(item, bint is_inside) except -1:
    if not isinstance(item, (tuple, frozenset)):
        return not is_plain_part(item) and hasattr(item, "detach")
    if is_inside:
        return True  # The general path looks deeper.
    for part in item:
        if may_hold_a_tensor(part, True):
            return True
    return False


cdef inline bint holds_tensors(set items) except -1:
    """Going by one of them. A tensor's hash is its identity."""
    for item in items:
        return may_hold_a_tensor(item, False)
    return False


@cython.final
cdef class SetCoder(Coder):
    cdef bint per_label

    def __cinit__(self, index, bint per_label):
        self.per_label = per_label

    cdef int read(self, items, int64_t* ids) except -2:
        """The number of ids written, or -1 for anything unusual, a repeat included."""
        cdef int i, length = 0
        cdef int64_t id_
        kind = type(items)
        if kind is dict:
            chosen = []
            for item, flag in (<dict>items).items():
                if flag is True or flag is NUMPY_TRUE:
                    chosen.append(item)
                elif flag is not False and flag is not NUMPY_FALSE:
                    return -1
            items = chosen
        elif kind is not set and kind is not list and kind is not frozenset and kind is not tuple:
            return -1
        for item in items:
            id_ = self.index.find(item)
            if id_ <= 0 or length == MAX_SET:
                return -1
            if item is True or item is NUMPY_TRUE:  # It may be a row of indicators.
                return -1
            for i in range(length):
                if ids[i] == id_:
                    return -1
            ids[length] = id_
            length += 1
        return length

    cdef inline bint is_flag_pair(self, int64_t* ids, int64_t length) noexcept:
        cdef int64_t zero = self.index.small[1], one = self.index.small[2]
        return length == 2 and (ids[0] == zero or ids[0] == one) and (ids[1] == zero or ids[1] == one)

    cdef int encode(self, y_true, y_pred, Row* row) except -1:
        cdef int64_t truth[MAX_SET]
        cdef int64_t predicted[MAX_SET]
        cdef int64_t i, j, outcome, hits = 0
        if not self.per_label:
            if type(y_true) is not set or type(y_pred) is not set or self.index.ignored:
                return False
            if holds_tensors(y_true) or holds_tensors(y_pred):
                return False
            return self.encode_sizes(len(y_true & y_pred), len(y_true), len(y_pred), 0, row)
        cdef int64_t true_size = self.read(y_true, truth)
        cdef int64_t predicted_size = self.read(y_pred, predicted)
        if true_size < 0 or predicted_size < 0:
            return False
        if self.is_flag_pair(truth, true_size) and self.is_flag_pair(predicted, predicted_size):
            if type(y_true) is not set and type(y_pred) is not set:  # They may be indicators.
                return False
        for i in range(true_size):
            outcome = MISSED
            for j in range(predicted_size):
                if predicted[j] == truth[i]:
                    outcome, predicted[j] = HIT, 0
                    hits += 1
            row.cells[i] = truth[i] << 32 | outcome << 1 | 1
        i = true_size
        for j in range(predicted_size):
            if predicted[j]:
                row.cells[i] = predicted[j] << 32 | EXTRA << 1 | 1
                i += 1
        return self.encode_sizes(hits, true_size, predicted_size, i, row)

    cdef inline bint encode_sizes(
        self, int64_t hits, int64_t true_size, int64_t predicted_size, int details, Row* row
    ) noexcept:
        if (true_size | predicted_size) >> 19 or hits > min(true_size, predicted_size):
            return False
        row.cells[details] = hits << 41 | (predicted_size - hits) << 21 | (true_size - hits) << 1
        row.length = details + 1
        return True


cdef inline int encode(Coder coder, y_true, y_pred, Row* row) except -1:
    if type(coder) is PairCoder:  # The commonest call is worth making directly.
        return (<PairCoder>coder).encode(y_true, y_pred, row)
    return coder.encode(y_true, y_pred, row)
