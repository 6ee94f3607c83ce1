# A quick way to a score's grid position. It gives up where doubles cannot settle the answer.

from streamprc._kernel import grid

cdef enum:
    POWER_BIAS = 310
    EXACT_POWERS = 22  # the powers of ten that a double holds exactly
    EXACT_DIGITS = 15

cdef double POWERS[2 * POWER_BIAS - 1]
for _power in range(2 * POWER_BIAS - 1):
    POWERS[_power] = float(f"1e{_power - POWER_BIAS}")

ctypedef struct Grid:
    int digits
    int64_t unit, zero, one
    int64_t first_rank, rank_of_one


cdef Grid make_grid(int digits) except *:
    cdef int64_t unit = 10 ** <object>(digits - 1)
    cdef int64_t first_rank = -grid.FIRST_DECADE * 9 * unit - unit + 1
    zero, _, one, _ = grid.landmarks(digits)
    return Grid(digits, unit, zero, one, first_rank, first_rank + unit)


cdef inline double power_of_ten(int exponent) noexcept:
    return POWERS[exponent + POWER_BIAS]


cdef inline int64_t quick_position(Grid* on, double score) noexcept:
    """-1 if it cannot tell."""
    cdef bint mirrored = (score > 0.5) & (score < 1)
    cdef double size = min(fabs(score), 1 - score) if score < 1 else score
    cdef uint64_t bits = 0
    cdef int decade, places
    cdef int64_t mantissa, rank
    cdef double scale, edge
    if not 1e-290 < size < 1e290:
        return on.zero if score == 0 else -1
    memcpy(&bits, &size, 8)
    # 78913 / 2**18 is log10(2); the bias keeps the shifted number positive.
    decade = (((<int>(bits >> 52) - 1023) * 78913 + (400 << 18)) >> 18) - 400
    decade += size >= power_of_ten(decade + 1)
    places = on.digits - 1 - decade
    scale = power_of_ten(places)
    mantissa = <int64_t>(size * scale + 0.5)
    rank = on.first_rank + 9 * on.unit * decade + mantissa
    # The nearest edge is one rounding of exact operands, so it is the float of that decimal.
    if 0 < score < 1 and places <= EXACT_DIGITS:
        edge = (mantissa + mirrored * (scale - 2 * mantissa)) / scale
        return on.zero + rank + mirrored * (on.one - on.zero - 2 * rank) - (score < edge)
    if mirrored:
        return -1
    edge = mantissa / scale if places >= 0 else mantissa * power_of_ten(-places)
    if not -EXACT_POWERS <= places <= EXACT_POWERS and fabs(size - edge) < 1e-14 * size:
        return -1
    if score < 0:
        return on.zero - rank - (size > edge)
    return (on.one - on.rank_of_one if score >= 1 else on.zero) + rank - (size < edge)


cdef inline double widen(float score) noexcept:
    """The greatest double that rounds to this float32."""
    cdef double middle = 0.5 * (<double>score + <double>nextafterf(score, <float>3e38))
    return middle if <float>middle == score else nextafter(middle, -1e300)


def grid_positions(const double[::1] scores, int digits):
    cdef Grid on = make_grid(digits)
    cdef Py_ssize_t i
    cdef dict unusual = {}
    result = empty(len(scores), INT64)
    cdef int64_t[::1] positions = result
    for i in range(len(scores)):
        positions[i] = quick_position(&on, scores[i])
        if positions[i] < 0:
            score = scores[i]
            if score not in unusual:
                unusual[score] = grid.position(score, digits)
            positions[i] = unusual[score]
    return result
