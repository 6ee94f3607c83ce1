# A quick way to a score's grid position. It gives up where doubles cannot settle the answer.

from streamprc._kernel import grid

cdef enum:
    POWER_BIAS = 310
    EXACT_POWERS = 22  # the powers of ten that a double holds exactly
    EXACT_DIGITS = 15
    BINADES = 16  # down to 2**-16, an edge's rounding is under 0.00002 of its bin

cdef double POWERS[2 * POWER_BIAS - 1]
for _power in range(2 * POWER_BIAS - 1):
    POWERS[_power] = float(f"1e{_power - POWER_BIAS}")

# The sizes between two powers of 2. Those from `cut` on lie in the next decade.
ctypedef struct Binade:
    double cut
    double scale[2]
    int64_t rank[2]

ctypedef struct Grid:
    int digits
    int64_t unit, zero, one
    int64_t first_rank, rank_of_one
    Binade binades[BINADES]


cdef Grid make_grid(int digits) except *:
    cdef Grid on
    cdef int i, side, decade
    on.digits, on.unit = digits, 10 ** <object>(digits - 1)
    on.first_rank = -grid.FIRST_DECADE * 9 * on.unit - on.unit + 1
    on.rank_of_one = on.first_rank + on.unit
    on.zero, _, on.one, _ = grid.landmarks(digits)
    for i in range(BINADES):
        decade = least_decade(i - BINADES)
        on.binades[i].cut = power_of_ten(decade + 1)
        for side in range(2):
            on.binades[i].scale[side] = power_of_ten(digits - 1 - decade - side)
            on.binades[i].rank[side] = on.first_rank + 9 * on.unit * (decade + side)
    return on


cdef inline double power_of_ten(int exponent) noexcept:
    return POWERS[exponent + POWER_BIAS]


cdef inline int least_decade(int exponent) noexcept:
    """That of 2**exponent. 78913 / 2**18 is log10(2); the bias keeps the product positive."""
    return ((exponent * 78913 + (400 << 18)) >> 18) - 400


cdef inline int64_t quick_position(Grid* on, double score) noexcept:
    """-1 if it cannot tell. Most probabilities lie well inside a bin, where rounding is no risk."""
    cdef double scaled, size = min(score, 1 - score)
    cdef uint64_t index = 0
    cdef int64_t rank
    cdef bint side
    memcpy(&index, &size, 8)
    index = (index >> 52) - (1023 - BINADES)
    if index < BINADES:
        side = size >= on.binades[index].cut
        scaled = size * on.binades[index].scale[side]
        if fabs(scaled - <int64_t>scaled - 0.5) < 0.4999:
            rank = on.binades[index].rank[side] + <int64_t>scaled
            return on.zero + rank + (-<int64_t>(score > 0.5) & (on.one - on.zero - 2 * rank - 1))
    return position_by_nearest_edge(on, score)


cdef inline int64_t position_by_nearest_edge(Grid* on, double score) noexcept:
    cdef bint mirrored = (score > 0.5) & (score < 1)
    cdef double size = min(fabs(score), 1 - score) if score < 1 else score
    cdef uint64_t bits = 0
    cdef int decade, places
    cdef int64_t mantissa, rank
    cdef double scale, edge
    if not 1e-290 < size < 1e290:
        return on.zero if score == 0 else -1
    memcpy(&bits, &size, 8)
    decade = least_decade(<int>(bits >> 52) - 1023)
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
    for i in range(scores.shape[0]):
        positions[i] = quick_position(&on, scores[i])
        if positions[i] < 0:
            score = scores[i]
            if score not in unusual:
                unusual[score] = grid.position(score, digits)
            positions[i] = unusual[score]
    return result


cdef inline int64_t score_key(double score) noexcept:
    cdef int64_t bits = 0
    memcpy(&bits, &score, 8)
    return bits if score > 0 else ~(bits & INT64_MAX)


cdef enum:
    ABREAST = 8  # searches, which the processor then runs side by side


def bin_levels(const int64_t[::1] keys, const int64_t[::1] quantiles):
    cdef Py_ssize_t start, i, count, half, span, length = keys.shape[0]
    cdef Py_ssize_t found[ABREAST]
    cdef int64_t held[ABREAST]
    cdef const int64_t* near
    cdef uint64_t key, apart
    cdef double rounded
    result = empty(length, INT64)
    cdef int64_t[::1] levels = result
    for start in range(0, length, ABREAST):
        count, span = min(<Py_ssize_t>ABREAST, length - start), quantiles.shape[0] - 3
        for i in range(ABREAST):
            found[i], held[i] = 0, keys[start + min(i, count - 1)]
        while span > 1:
            half = span >> 1
            for i in range(ABREAST):
                found[i] += half & -<Py_ssize_t>(quantiles[found[i] + half + 1] <= held[i])
            span -= half
        for i in range(count):
            key, near = held[i], &quantiles[found[i]]
            apart = min(
                min((key ^ near[0]) | (key ^ near[1]), (key ^ near[1]) | (key ^ near[2])),
                (key ^ near[2]) | (key ^ near[3]),
            )
            apart = min(apart, <uint64_t>1 << 62) | 1
            rounded = <double><int64_t>(apart & ~(apart >> 1))  # It cannot round up to a power of 2.
            memcpy(&apart, &rounded, 8)
            levels[start + i] = <int64_t>(apart >> 52) - 1023
    return result
