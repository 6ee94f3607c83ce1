"""Rows whose mistakes come in bursts."""

import numpy as np


def bursty_hits(rng, rows, share=0.8, burst=20):
    """1 for each row that is right. Each burst draws its own rate, whose mean is `share`."""
    rates = rng.beta(2 * share, 2 * (1 - share), rows // burst + 1).repeat(burst)[:rows]
    return (rng.random(rows) < rates).astype(np.int64)
