# The shapes of the catalog's scores, to the same bits as `streamprc._scores` gives them.

cdef enum Shape:
    RATIO, SUMS, ROWS, AGREEMENT, ROC_AUC, AVERAGE_PRECISION, LOG_LOSS

cdef enum Average:
    BINARY, MICRO, MACRO, WEIGHTED, UNUSUAL

cdef dict AVERAGES = {
    "auto": BINARY, "binary": BINARY, "micro": MICRO, "macro": MACRO, "weighted": WEIGHTED
}
cdef tuple SHAPES = ("ratio", "sums", "rows", "agreement", "roc_auc", "average_precision", "log_loss")
cdef double UNSET = -1  # a zero_division of None; or a score that is left to the general path
# Under this, whole counts times small multiples are far from overflowing.
cdef uint64_t MODEST = <uint64_t>1 << 43


@cython.final
cdef class Formula:
    cdef readonly object score
    cdef Shape shape
    cdef double above[4]
    cdef double below[4]
    cdef bint is_exact  # whether the multiples are integers
    # Most scores are `hits` times tp, over these multiples of a margin's three sums. For others it is 0.
    cdef int64_t hits, both, first, second
    cdef bint is_fixed  # whether it has an average of its own
    cdef Average average
    cdef double zero_division
    cdef object finish

    def __cinit__(self, score, shape, ratio=None, average=None, zero_division=None, finish=None):
        self.score, self.shape, self.finish = score, <Shape><int>SHAPES.index(shape), finish
        self.is_fixed, self.average = average is not None, AVERAGES[average or "binary"]
        self.zero_division = UNSET if zero_division is None else zero_division
        if ratio is not None:
            self.above, self.below = ratio.above, ratio.below
            self.is_exact = type(ratio.above[0]) is int
        if self.is_exact and not any((*ratio.above[1:], ratio.below[3])):
            self.hits, (tp, self.second, self.first, _) = ratio.above[0], ratio.below
            self.both = tp - self.first - self.second

    cdef inline double evaluate(self, Margin* margin, Weight total) noexcept:
        if margin.both.fraction | margin.first.fraction | margin.second.fraction or not self.hits:
            return self.evaluate_any(margin, total)
        cdef int64_t tp = margin.both.whole
        cdef int64_t below = self.both * tp + self.first * margin.first.whole + self.second * margin.second.whole
        return <double>(self.hits * tp) / <double>below if below else NAN

    cdef double evaluate_any(self, Margin* margin, Weight total) noexcept:
        cdef Weight counts[4]
        cdef Weight above = whole(0), below = whole(0)
        cdef double rounded[4]
        cdef int i
        split(margin, total, counts)
        if self.is_exact:
            for i in range(4):
                increase(&above, times_small(counts[i], <uint64_t>self.above[i]))
                increase(&below, times_small(counts[i], <uint64_t>self.below[i]))
            return NAN if is_zero(below) else weight_to_double(above) / weight_to_double(below)
        for i in range(4):
            rounded[i] = weight_to_double(counts[i])
        return line(self.above, rounded[0], rounded[1], rounded[2], rounded[3]) / line(
            self.below, rounded[0], rounded[1], rounded[2], rounded[3]
        )


cdef inline double line(double* multiples, double tp, double fp, double fn, double tn) noexcept:
    return multiples[0] * tp + multiples[1] * fp + multiples[2] * fn + multiples[3] * tn


cdef inline void split(Margin* margin, Weight total, Weight* counts) noexcept:
    """Into tp, fp, fn and tn."""
    counts[0], counts[1], counts[2], counts[3] = margin.both, margin.second, margin.first, total
    decrease(&counts[1], margin.both)
    decrease(&counts[2], margin.both)
    decrease(&counts[3], margin.first)
    decrease(&counts[3], counts[1])


# Sums up to 2**17 terms in [0, 1] exactly, as two parts of 36 bits, so the order cannot matter.
ctypedef struct ExactSum:
    double high
    double low
    bint inexact


cdef inline void add_term(ExactSum* total, double term) noexcept:
    # Adding 1.5 * 2**k and taking it away again rounds to a multiple of 2**(k - 52).
    cdef double high = (term + 98304.0) - 98304.0
    cdef double low = term - high
    total.high += high
    total.low += low
    total.inexact |= (low + 1.430511474609375e-06) - 1.430511474609375e-06 != low


cdef double average_classes(
    Tally tally, Formula formula, Average average, double zero_division
) noexcept:
    cdef ExactSum scores = ExactSum(0, 0, False), shares = ExactSum(0, 0, False)
    cdef Margin* margin
    cdef Py_ssize_t id_, classes = 0
    cdef double score, share, scale = 1
    cdef int bits
    if average == WEIGHTED:
        frexp(weight_to_double(tally.total), &bits)
        scale = ldexp(1, -bits)
    for id_ in range(1, tally.ids):
        margin = &tally.sums[id_]
        if not margin.appearances:
            continue
        score = formula.evaluate(margin, tally.total)
        if score != score:
            if zero_division != zero_division:
                continue
            score = max(zero_division, 0)
        if average == WEIGHTED:
            share = weight_to_double(margin.first) * scale
            add_term(&shares, share)
            score *= share
        add_term(&scores, score)
        classes += 1
    share = shares.high + shares.low if average == WEIGHTED else classes
    if scores.inexact or shares.inexact or share == 0:
        return UNSET
    return (scores.high + scores.low) / share


cdef tuple agreement(Tally tally):
    """The fields of `overall.Agreement`, in any one unit."""
    cdef uint64_t chance = 0, truths = 0, claims = 0, fractions = 0, first, second
    cdef Py_ssize_t id_
    cdef Margin* margin
    for id_ in range(tally.ids):
        margin = &tally.sums[id_]
        first, second = margin.first.whole, margin.second.whole
        fractions |= margin.first.fraction | margin.second.fraction | margin.both.fraction
        chance, truths, claims = chance + first * second, truths + first * first, claims + second * second
    if not fractions and not tally.total.whole >> 31:
        return tally.total.whole, tally.pooled.both.whole, chance, truths, claims
    cdef object big_chance = 0, big_truths = 0, big_claims = 0
    for id_ in range(tally.ids):
        if tally.sums[id_].appearances:
            true, claimed = weight_to_int(tally.sums[id_].first), weight_to_int(tally.sums[id_].second)
            big_chance += true * claimed
            big_truths += true * true
            big_claims += claimed * claimed
    return weight_to_int(tally.total), weight_to_int(tally.pooled.both), big_chance, big_truths, big_claims
