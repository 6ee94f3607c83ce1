"""Rows whose mistakes come in bursts."""

import numpy as np


def bursty_hits(rng, rows, share=0.8, burst=20):
    """1 for each row that is right. Each burst draws its own rate, whose mean is `share`."""
    rates = rng.beta(2 * share, 2 * (1 - share), rows // burst + 1).repeat(burst)[:rows]
    return (rng.random(rows) < rates).astype(np.int64)


def wandering_hits(rng, rows, share=0.8):
    """The rate drifts by about 0.07, and takes some 200 rows to forget where it was."""
    memory = 0.9 ** np.arange(60)
    noise = np.convolve(rng.normal(size=rows // 20 + 60), memory / np.linalg.norm(memory), "valid")
    return (rng.random(rows) < share + 0.07 * noise.repeat(20)[:rows]).astype(np.int64)
