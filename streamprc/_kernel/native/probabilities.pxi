# Rows of probabilities, in the cells that `streamprc._kernel.probability_cells` defines.

from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport log

cdef enum:
    FORM, RANK, LOG_LOSS_DIGIT, BRIER_DIGIT, CONFIDENCE, SCORE

cdef enum:
    NOT_PROBABILITIES = 1
    PARTIAL = 2
    UNNAMED_NEGATIVE = 4
    LOG_LOSS_DIGITS = 6
    BRIER_DIGITS = 5
    MOST_CELLS = 4 + LOG_LOSS_DIGITS + BRIER_DIGITS  # of a row, but for its scores
    MOST_SCORES = 2 * MAX_SET + 1 - MOST_CELLS
    MOST_COLUMNS = 1024  # wider rows take the general path

ctypedef struct Forecast:
    const double* scores
    const int64_t* ids
    Py_ssize_t width
    int64_t truth
    Py_ssize_t column
    int flags
    double epsilon


cdef inline int64_t detail_cell(int64_t kind, int64_t first, int64_t value) noexcept:
    return first << 32 | kind << 29 | value << 1 | 1


cdef inline int write_digits(int64_t* cells, int kind, int digits, double units) noexcept:
    cdef int64_t digit, whole_units = <int64_t>rint(units)
    cdef int at, length = 0
    for at in range(digits):
        digit = whole_units >> 7 * at & 127
        cells[length] = detail_cell(kind, 0, at << 7 | digit)
        length += digit != 0
    return length


cdef inline int64_t confidence_bin(double probability) noexcept:
    cdef double steps = probability * 6000, nearest = rint(steps)
    return 2 * <int64_t>nearest if fabs(steps - nearest) < 1e-3 else 2 * <int64_t>steps + 1


cdef int write_forecast(Forecast* row, int64_t* cells) noexcept:
    """Returns the number of cells."""
    cdef bint lacks_truth = row.column < 0
    cdef double score, miss, own = 0 if lacks_truth else row.scores[row.column]
    cdef double top = row.scores[0] if row.width else 0, lowest = top, total = 0, squares = 0
    cdef Py_ssize_t at, best = 0, above = 0, tied = lacks_truth
    cdef int length = 2, flags = row.flags
    for at in range(row.width):
        score = row.scores[at]
        miss = score - 1 if at == row.column else score
        total += score
        squares += miss * miss
        above += score > own
        tied += score == own
        lowest = min(lowest, score)
        if score > top:
            top, best = score, at
    cdef bint is_right = best == row.column
    cdef int64_t predicted = row.truth if is_right else row.ids[best] if row.width else 0
    if row.width and not (fabs(total - 1) <= 0.02 + 1e-6 and lowest >= -1e-6 and top <= 1 + 1e-6):
        flags |= NOT_PROBABILITIES
    if flags & PARTIAL and own == 0 and lowest >= 0:
        tied = 0
    cells[0] = detail_cell(FORM, 0, (row.width + lacks_truth) << 3 | flags)
    cells[1] = detail_cell(RANK, above, tied)
    if not flags & NOT_PROBABILITIES:
        own = min(max(own, row.epsilon), 1 - row.epsilon)
        length += write_digits(cells + length, LOG_LOSS_DIGIT, LOG_LOSS_DIGITS, -log(own) * 1e11)
        length += write_digits(cells + length, BRIER_DIGIT, BRIER_DIGITS, (squares + lacks_truth) * 1e10)
        cells[length] = detail_cell(
            CONFIDENCE, predicted if row.width <= 2 else 0, confidence_bin(min(top, 1.0)) << 1 | is_right
        )
        length += 1
    cells[length] = row.truth << 32 | predicted << 1
    return length + 1


def probability_cells(scores, ids, truths, columns, int flags, double epsilon):
    cdef Py_ssize_t at, length = 0, rows = len(truths), width = len(ids)
    cdef double* matrix = <double*>address(scores, 8 * rows * width)
    cdef int64_t* truth = <int64_t*>address(truths, 8 * rows)
    cdef int64_t* column = <int64_t*>address(columns, 8 * rows)
    cdef Forecast row = Forecast(NULL, <int64_t*>address(ids, 8 * width), width, 0, 0, flags, epsilon)
    result = empty(rows * MOST_CELLS, INT64)
    cdef int64_t* cells = <int64_t*>address(result, 8 * rows * MOST_CELLS)
    for at in range(rows):
        if column[at] >= width:
            raise ValueError("a truth's column is past the matrix")
        row.scores, row.truth, row.column = matrix + at * width, truth[at], column[at]
        length += write_forecast(&row, cells + length)
    return result[:length]


@cython.final
cdef class ProbabilityCoder(Coder):
    cdef tuple columns, pair
    cdef bint per_label

    def __cinit__(self, index, tuple columns, tuple pair, bint per_label):
        self.columns, self.pair, self.per_label = columns, pair, per_label

    cdef int read_number(self, value, double* scores, int64_t* ids, Forecast* row) except -1:
        if self.pair is None or self.width != 2:
            return False
        scores[1] = value
        scores[0] = 1 - scores[1]
        ids[0], ids[1] = self.index.find(self.pair[0]), self.index.find(self.pair[1])
        row.width = 2
        if ids[0] == 0:
            row.flags, row.column = UNNAMED_NEGATIVE, 0
        return ids[0] >= 0 and ids[1] > 0 and 0 <= scores[1] <= 1

    cdef int read_dict(self, dict given, double* scores, int64_t* ids, Forecast* row) except -1:
        row.flags = PARTIAL
        for label, score in given.items():
            if row.width == MOST_COLUMNS or not is_double(score) or not is_plain_part(label):
                return False
            scores[row.width], ids[row.width] = PyFloat_AS_DOUBLE(score), self.index.find(label)
            if ids[row.width] <= 0:
                return False
            row.width += 1
        return True

    cdef int read_vector(self, given, double* scores, int64_t* ids, Forecast* row) except -1:
        cdef Py_ssize_t at
        cdef Column values = short_column(given)
        if values is None or not 1 < values.length == self.width <= MOST_COLUMNS:
            return False
        if values.kind and (values.kind != b"f" or values.view.itemsize not in (4, 8)):
            return False
        if self.columns is not None and len(self.columns) != values.length:
            return False
        if values.kind and values.view.itemsize == 4:
            row.epsilon = FLT_EPSILON
        for at in range(values.length):
            if not values.kind:
                if not is_double(values.items[at]):
                    return False
                scores[at] = PyFloat_AS_DOUBLE(values.items[at])
            elif values.view.itemsize == 4:
                scores[at] = (<float*>values.place(at))[0]
            else:
                scores[at] = (<double*>values.place(at))[0]
            ids[at] = self.index.find(at if self.columns is None else self.columns[at])
            if ids[at] <= 0:
                return False
        row.width = values.length
        return True

    cdef int encode(self, y_true, y_pred, Row* row) except -1:
        cdef double scores[MOST_COLUMNS]
        cdef int64_t ids[MOST_COLUMNS]
        cdef Forecast forecast = Forecast(
            &scores[0], &ids[0], 0, self.index.find(y_true), -1, 0, DBL_EPSILON
        )
        cdef Py_ssize_t at
        cdef bint is_read = False
        if forecast.truth <= 0:
            row.length = 0
            return forecast.truth == IGNORED
        if is_double(y_pred):
            is_read = self.read_number(y_pred, scores, ids, &forecast)
        elif type(y_pred) is dict:
            is_read = self.read_dict(y_pred, scores, ids, &forecast)
        elif type(y_pred) is NDARRAY or type(y_pred) is list or type(y_pred) is tuple:
            is_read = self.read_vector(y_pred, scores, ids, &forecast)
        elif type(y_pred) is FLOAT32:
            is_read, forecast.epsilon = self.read_number(y_pred, scores, ids, &forecast), FLT_EPSILON
        if not is_read:
            return False
        for at in range(forecast.width):
            if not fabs(scores[at]) < 1e38:
                return False
            if ids[at] == forecast.truth:
                forecast.column = at
        if forecast.column < 0 and not forecast.flags & PARTIAL:
            return False
        if self.per_label and not write_scores(&forecast, row):
            return False
        row.length = row.scored + write_forecast(&forecast, row.cells + row.scored)
        return True


cdef inline bint write_scores(Forecast* forecast, Row* row) noexcept:
    cdef Py_ssize_t at
    cdef double score
    for at in range(forecast.width):
        score = forecast.scores[at]
        if score != 0 and forecast.ids[at]:
            if row.scored == MOST_SCORES:
                return False
            row.cells[row.scored] = detail_cell(SCORE, forecast.ids[at], at == forecast.column)
            row.scores[row.scored] = score_key(widen(score) if forecast.epsilon == FLT_EPSILON else score)
            row.scored += 1
    return True


cdef inline void keep_log_loss(Margin* sums, int64_t cell, int64_t n, Weight weight) noexcept:
    """`sums` has each digit's. Two of them also count the rows that have a flag."""
    cdef int64_t kind = cell >> 29 & 7, value = cell >> 1 & 0xFFFFFFF
    if kind == LOG_LOSS_DIGIT and value >> 7 < LOG_LOSS_DIGITS:  # No head has such a kind.
        increase(&sums[value >> 7].both, times_small(weight, value & 127))
    elif (kind == FORM) & cell:
        sums[NOT_PROBABILITIES].appearances += n if value & NOT_PROBABILITIES else 0
        sums[UNNAMED_NEGATIVE].appearances += n if value & UNNAMED_NEGATIVE else 0


@cython.final
cdef class ProbabilityScorer(Scorer):
    cdef public Formula log_loss

    cdef object read(self, Tally tally, Formula formula, Average average, label, double zero_division):
        cdef double units = 0
        cdef int at
        if formula.shape != LOG_LOSS:
            return None
        tally.sum_margins(LOSSES)
        if tally.sums[NOT_PROBABILITIES].appearances:
            return None
        if tally.sums[UNNAMED_NEGATIVE].appearances and len(self.index.ids) > 2:
            return None  # `pos_label` may be mistyped.
        for at in range(LOG_LOSS_DIGITS - 1, -1, -1):
            units = units * 128 + small_to_double(tally.sums[at].both)
        return NAN if is_zero(tally.total) else units / small_to_double(tally.total) / 1e11


cdef class ProbabilityCounter(Counter):
    def log_loss(self):
        """The mean of -log(p), where p is the truth's probability, in nats.

        As in scikit-learn, p is at least its type's epsilon: 0 costs 36.04, or 15.94 as a float32.
        """
        if type(self.scorer) is not ProbabilityScorer:
            raise AttributeError("the accumulator's __init__ has not been called")
        return self.score((<ProbabilityScorer>self.scorer).log_loss, DEFAULT_AVERAGE, None, None, None)
