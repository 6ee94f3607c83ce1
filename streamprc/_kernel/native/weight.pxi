# Exact weights: two 64-bit limbs, which are as fast as __int128 and are portable.

cdef extern from "Python.h":
    double PyFloat_AS_DOUBLE(object)
    long long PyLong_AsLongLongAndOverflow(object, int*) except? -1
    object PyNumber_Index(object)

ctypedef struct Weight:
    uint64_t whole
    uint64_t fraction

cdef double TWO_64 = 18446744073709551616.0
# Totals under this need no check against the ceiling, which is twice as much.
cdef uint64_t ROOMY = <uint64_t>1 << 62

cdef object UNIT = 1
cdef object FLOAT64 = np.float64, FLOAT32 = np.float32, INT64 = np.int64
cdef frozenset NUMPY_INTEGERS = frozenset(np.dtype(code).type for code in "bBhHiIlLqQ")


cdef inline Weight whole(uint64_t count) noexcept:
    return Weight(count, 0)


cdef inline void increase(Weight* total, Weight by) noexcept:
    total.fraction += by.fraction
    total.whole += by.whole + (total.fraction < by.fraction)


cdef inline void decrease(Weight* total, Weight by) noexcept:
    total.whole -= by.whole + (total.fraction < by.fraction)
    total.fraction -= by.fraction


cdef inline Weight times_small(Weight weight, uint64_t factor) noexcept:
    """The factor is under 2**32, and the product fits."""
    cdef uint64_t high = (weight.fraction >> 32) * factor + ((<uint32_t>weight.fraction * factor) >> 32)
    return Weight(weight.whole * factor + (high >> 32), weight.fraction * factor)


cdef inline Weight negated(Weight weight) noexcept:
    return Weight(-weight.whole - (weight.fraction != 0), -weight.fraction)


cdef inline bint is_zero(Weight weight) noexcept:
    return not (weight.whole | weight.fraction)


cdef inline bint is_unit(Weight weight) noexcept:
    return weight.whole == 1 and not weight.fraction


cdef inline Weight weight_from_int(object units) except *:
    return Weight(units >> 64, units & 0xFFFFFFFFFFFFFFFF)


cdef inline object weight_to_int(Weight weight):
    return (<object>weight.whole) << 64 | <object>weight.fraction


cdef inline double weight_to_double(Weight weight) noexcept:
    """Correctly rounded, as Python's float() of an int is, so that both kernels agree."""
    cdef int bits
    if weight.fraction == 0:
        return <double>weight.whole
    if weight.whole == 0:
        return <double>weight.fraction / TWO_64
    frexp(<double>weight.whole, &bits)
    if bits >= 64:
        return <double>(weight.whole | 1)
    # The top 64 bits, the last of them set if any that follow are.
    return ldexp(
        <double>(
            weight.whole << (64 - bits)
            | weight.fraction >> bits
            | (weight.fraction << (64 - bits) != 0)
        ),
        bits - 64,
    )


cdef inline double small_to_double(Weight weight) noexcept:
    """The same for a weight under 2**63, which is quicker to convert."""
    return weight_to_double(weight) if weight.fraction else <double><int64_t>weight.whole


cdef inline bint is_double(object value) noexcept:
    return type(value) is float or type(value) is FLOAT64


cdef inline int read_integer(object value, int64_t* result) except -1:
    """Whether `value` is a plain or NumPy integer that fits."""
    cdef int overflow = 0
    if type(value) is not int:
        if type(value) is not INT64 and type(value) not in NUMPY_INTEGERS:
            return False
        value = PyNumber_Index(value)
    result[0] = PyLong_AsLongLongAndOverflow(value, &overflow)
    return not overflow


cdef int read_other_weight(object w, Weight* weight) except -1:
    cdef double value
    cdef int64_t count = 0
    if is_double(w):
        value = PyFloat_AS_DOUBLE(w)
    elif type(w) is FLOAT32:
        value = w
    elif read_integer(w, &count):
        weight[0] = whole(count)
        return weight.whole < ROOMY
    else:
        return False
    return read_float_weight(value, weight)


cdef inline bint read_float_weight(double value, Weight* weight) noexcept:
    if not 0 <= value < ROOMY:
        return False
    weight.whole = <uint64_t>value
    weight.fraction = <uint64_t>rint((value - weight.whole) * TWO_64)
    return weight.whole != 0 or weight.fraction != 0 or value == 0


cdef inline int read_weight(object w, Weight* weight) except -1:
    """Whether `w` is an ordinary weight."""
    if w is UNIT:
        weight[0] = whole(1)
        return True
    return read_other_weight(w, weight)
