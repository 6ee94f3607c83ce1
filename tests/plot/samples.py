"""Accumulators to draw."""

import numpy as np

from streamprc import Confusion
from tests.support import batched

DAY = 86_400
HOSTILE = ["<script>alert(1)</script>", "</table><img src=x>", "$a_$", "{{7*7}}", "&amp;", "_x"]


def noisy_rows(labels, n):
    """Each label is true equally often, and a third of the rows take one of its neighbours."""
    random, labels = np.random.default_rng(0), np.array(labels, object)
    truth = np.arange(n) % len(labels)
    slip = (random.random(n) < 1 / 3) * random.integers(1, 4, n)
    return labels[truth].tolist(), labels[(truth + slip) % len(labels)].tolist()


def noisy(labels, n):
    return batched(Confusion(n), *noisy_rows(labels, n))


def with_outage():
    """Ten days of two positive rows. None is found from the 4th day to the 7th."""
    days = np.arange(10).repeat(2)
    return batched(Confusion(step="1d"), [1] * 20, (days < 3) | (days > 6), t=days * DAY)
