# Scores of a tally, for the common arguments. A reader gives None for the rest.

cdef Margin NO_ROWS = Margin(0, whole(0), whole(0), whole(0))


cdef inline int64_t appearances(Tally tally, int64_t id_) noexcept:
    return tally.sums[id_].appearances if 0 <= id_ < tally.ids else 0


cdef inline bint is_modest(Tally tally) noexcept:
    return (tally.total.whole | tally.rows) < MODEST


cdef inline object defined(double score, double zero_division):
    if score == UNSET:
        return None
    return score if score == score or zero_division == UNSET else zero_division


cdef class Scorer:
    cdef LabelIndex index
    cdef object pos_label
    cdef bint may_be_binary, is_declared
    cdef readonly Formula precision, recall, f1

    def __cinit__(self, LabelIndex index not None, rules, main):
        self.index, self.pos_label, self.is_declared = index, rules.pos_label, bool(rules.labels)
        self.may_be_binary = rules.positive(()) is not None
        self.precision, self.recall, self.f1 = main

    cdef object read(self, Tally tally, Formula formula, Average average, label, double zero_division):
        return None

    cdef inline bint may_be_absent(self, int64_t positive) except -1:
        """Whether the general path would take the positive class's absence without a warning."""
        return self.is_declared or len(self.index.ids) - (positive != UNKNOWN) < 2

    cdef object of_class(self, Tally tally, Formula formula, int64_t id_, double zero_division):
        cdef Margin* margin = &tally.sums[id_] if appearances(tally, id_) else &NO_ROWS
        cdef Weight c[4]
        if formula.shape == RATIO:
            return defined(formula.evaluate(margin, tally.total), zero_division)
        if zero_division != UNSET:
            return None
        split(margin, tally.total, c)
        if formula.shape == ROWS:
            return (c[0].whole, c[1].whole, c[2].whole, c[3].whole) if tally.is_unweighted() else None
        return weight_to_int(c[0]), weight_to_int(c[1]), weight_to_int(c[2]), weight_to_int(c[3])


@cython.final
cdef class PairScorer(Scorer):
    cdef object read(self, Tally tally, Formula formula, Average average, label, double zero_division):
        cdef int64_t positive
        cdef Margin pooled
        tally.sum_margins(PAIRS)
        if formula.shape == AGREEMENT:
            return agreement(tally)
        if average == BINARY:
            positive = self.positive(tally, label)
            return self.of_class(tally, formula, positive, zero_division) if positive else None
        if formula.shape != RATIO:
            return None
        if average != MICRO:
            return defined(average_classes(tally, formula, average, zero_division), zero_division)
        if formula.above[3] or formula.below[3]:
            return None
        pooled = Margin(0, tally.pooled.both, tally.total, tally.total)
        decrease(&pooled.second, tally.sums[0].second)
        return defined(formula.evaluate(&pooled, times_small(tally.total, 2)), zero_division)

    cdef inline int64_t positive(self, Tally tally, label) except -2:
        """Its id, which may be UNKNOWN; or 0 if there is doubt."""
        if label is None and self.pos_label is None:
            return self.usual_positive(tally)
        cdef int64_t positive = self.index.find(self.pos_label if label is None else label)
        if appearances(tally, positive):
            return positive
        return positive if (label is None or positive > 0) and self.may_be_absent(positive) else 0

    cdef inline int64_t usual_positive(self, Tally tally) noexcept:
        cdef int32_t* small = self.index.small
        cdef int64_t others = 2 * tally.rows - appearances(tally, 0) - appearances(tally, small[2])
        if self.may_be_binary and (
            others == appearances(tally, small[1]) or others == appearances(tally, small[0])
        ):
            return small[2]
        return 0

    cdef inline double read_again(self, Tally tally, Formula formula) noexcept:
        """A ratio of the class 1, if a read before has left all ready for it; or else UNSET."""
        if tally.keeping != PAIRS or self.pos_label is not None or not is_modest(tally):
            return UNSET
        cdef int64_t positive = self.usual_positive(tally)
        if not positive or not appearances(tally, positive):
            return UNSET
        return formula.evaluate(&tally.sums[positive], tally.total)


@cython.final
cdef class SetScorer(Scorer):
    cdef public bint per_label

    cdef object read(self, Tally tally, Formula formula, Average average, label, double zero_division):
        cdef int64_t id_
        cdef Weight total
        if tally.total.whole >= ROOMY >> 21:  # Sizes times weights might not fit.
            return None
        if tally.keeping != SETS:
            tally.sum_margins(SET_SIZES if formula.shape == RATIO and average == MICRO else SETS)
        if formula.is_fixed:  # Of such scores, sets have only accuracy.
            return weight_to_double(tally.right) / weight_to_double(tally.total)
        if formula.shape == SUMS:
            id_ = self.index.find(label)
            return self.of_class(tally, formula, id_, UNSET) if id_ > 0 else None
        if average == MICRO:
            total = tally.pooled.first
            increase(&total, tally.pooled.second)
            if total.whole < MODEST:
                return defined(formula.evaluate(&tally.pooled, total), zero_division)
        elif average != BINARY and self.per_label:
            return defined(average_classes(tally, formula, average, zero_division), zero_division)
        return None


@cython.final
cdef class CurveScorer(Scorer):
    cdef int64_t positive(self) except -2:
        """Its id, which may be UNKNOWN; or 0 if there is doubt."""
        cdef LabelIndex index = self.index
        if self.pos_label is not None:
            return index.find(self.pos_label)
        if not self.may_be_binary or (index.small[0] > 0 and index.small[1] > 0):
            return 0
        return index.small[2]

    cdef Ranks ranks_of(self, Tally tally):
        cdef int64_t positive = self.positive()
        return tally.ranked(positive) if positive else None

    cdef object read(self, Tally tally, Formula formula, Average average, label, double zero_division):
        cdef Ranks ranks = self.ranks_of(tally)
        cdef double area
        if ranks is None or (ranks.has_bins and ranks.leeway <= 0):
            return None  # The general path bounds the error of bins.
        area = ranks.roc_auc() if formula.shape == ROC_AUC else ranks.average_precision()
        return area if area == area or self.may_be_absent(ranks.positive) else None
