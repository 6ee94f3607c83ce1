import math
from decimal import ROUND_FLOOR, Context, Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamprc._counts.coarsening import padded
from streamprc._kernel import grid, kernel, pure
from streamprc._kernel.score_keys import keys_of

DIGITS = range(1, grid.MAX_DIGITS + 1)


def awkward_scores(digits):
    """Decimals of every size, 1 minus those, and the floats on either side of each."""
    rng = np.random.default_rng(digits)
    mantissas = [1, 5, 10**digits - 1, *rng.integers(1, 10**digits, 5)]
    powers = [*range(-26, 26), -320, -300, -291, -100, 100, 289, 300]
    decimals = [Decimal(f"{m}e{p}") for m in mantissas for p in powers]
    exact = np.array([float(x) for d in decimals for x in (d, -d, 1 - d)] + [0.0, -0.0, 1, 0.5])
    near = np.concatenate([exact, np.nextafter(exact, np.inf), np.nextafter(exact, -np.inf)])
    return np.concatenate([near, rng.random(300), rng.normal(size=300), [math.inf, -math.inf]])


@pytest.mark.parametrize("digits", DIGITS)
def test_a_score_lies_between_the_edges_of_its_position(digits):
    scores = awkward_scores(digits)
    positions = kernel.grid_positions(scores, digits).tolist()
    for score, position in zip(scores.tolist(), positions, strict=True):
        assert grid.edge(position, digits) <= score
        assert score == math.inf or score < grid.edge(position + 1, digits)
    assert min(positions) >= 0
    assert max(positions) + 100_000 < 2**31


@given(st.floats(-1e200, 1e200).filter(lambda x: abs(x) > 1e-200), st.sampled_from(DIGITS))
def test_an_edge_is_the_score_rounded_down_to_its_digits(score, digits):
    floor = Context(digits, ROUND_FLOOR).plus
    written = Decimal(repr(score))
    expected = 1 + floor(written - 1) if 0.5 < score < 1 else floor(written)
    if not 1 - 1e-9 < score < 1:  # There, edges are closer together than floats are.
        assert grid.edge(grid.position(score, digits), digits) == float(expected)


@pytest.mark.parametrize("digits", DIGITS)
def test_the_edges_of_many_positions_are_those_of_each(digits):
    positions = kernel.grid_positions(awkward_scores(digits), digits)
    assert grid.edges(positions, digits).tolist() == [
        grid.edge(x, digits) for x in positions.tolist()
    ]


@pytest.mark.parametrize("count", [1, 2, 500])
def test_both_kernels_choose_and_find_the_same_bins(count):
    rng = np.random.default_rng(count)
    keys = keys_of(np.concatenate([awkward_scores(3), rng.random(2000)]))
    quantiles = padded([rng.choice(keys, count)])
    assert (kernel.bin_levels(keys, quantiles) == pure.bin_levels(keys, quantiles)).all()
    lows, highs = np.sort(rng.choice(np.unique(keys), 2 * count, replace=False)).reshape(-1, 2).T
    found = kernel.BinFinder(lows, highs).find_all(keys)
    assert (found == pure.BinFinder(lows, highs).find_all(keys)).all()
