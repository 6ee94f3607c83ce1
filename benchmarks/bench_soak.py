"""A soak of 100M rows.

Labels and segments come and go throughout, and weights are tenths, which floats cannot add
exactly. Every fifth chunk goes in a row at a time.
"""

from collections import Counter, deque
from fractions import Fraction

import numpy as np

from benchmarks.harness import Figure, peak_megabytes
from benchmarks.streams import START
from streamprc import Confusion, Segmented

CHUNKS, CHUNK = 1000, 100_000
CHUNK_SECONDS, WINDOW_CHUNKS = 600, 6


def chunk(number, rng):
    """Ten labels and twenty keys leave with each chunk, and as many arrive."""
    y_true = 10 * number + rng.integers(30, size=CHUNK)
    y_pred = np.where(rng.random(CHUNK) < 0.8, y_true, y_true + rng.integers(3, size=CHUNK))
    keys = 20 * number + rng.integers(40, size=CHUNK)
    w = rng.integers(1, 4, size=CHUNK) / 10
    first = (START // CHUNK_SECONDS + number - CHUNKS) * CHUNK_SECONDS
    return keys, y_true, y_pred, w, first + np.arange(CHUNK) * (CHUNK_SECONDS / CHUNK)


def recount(y_true, y_pred, w):
    """The rows, and the weight of each pair, summed as fractions."""
    weights = Counter()
    for (*pair, weight), n in Counter(zip(y_true, y_pred, w, strict=True)).items():
        weights[tuple(pair)] += n * Fraction(weight)
    return len(w), {pair: float(weight) for pair, weight in weights.items()}


def held(m):
    labels, matrix = m.classes, m.matrix()
    return m.n, {(labels[i], labels[j]): matrix[i, j] for i, j in np.argwhere(matrix)}


def figures():
    rng, recent = np.random.default_rng(0), deque(maxlen=WINDOW_CHUNKS)
    by_rows, by_time = Confusion(WINDOW_CHUNKS * CHUNK), Confusion("1h")
    by_key = Segmented(Confusion("1h"))
    for number in range(CHUNKS):
        recent.append(columns := chunk(number, rng))
        if number % 5:
            keys, y_true, y_pred, w, t = columns
            by_rows.update_many(y_true, y_pred, w)
            by_time.update_many(y_true, y_pred, w, t=t)
            by_key.update_many(keys, y_true, y_pred, w, t=t)
        else:
            for key, y_true, y_pred, w, t in zip(*(c.tolist() for c in columns), strict=True):
                by_rows.update(y_true, y_pred, w)
                by_time.update(y_true, y_pred, w, t=t)
                by_key.update(key, y_true, y_pred, w, t=t)
        if number == CHUNKS // 10:
            early = peak_megabytes()
    late = peak_megabytes()
    shown = f"{late:.0f} MB", f"after 10M rows: {early:.0f} MB", f"{late / early:.2f}x"
    yield Figure("peak memory after 100M rows", *shown, "flat", late <= 1.1 * early)

    keys, *columns, _ = map(np.concatenate, zip(*recent, strict=True))
    expected = recount(*columns)
    segments = {key: recount(*(c[keys == key] for c in columns)) for key in set(keys.tolist())}
    for work, equal in [
        ("a 600,000-row window", held(by_rows) == expected),
        ("a 1-hour window", held(by_time) == expected),
        ("its segments", {key: held(m) for key, m in by_key.items()} == segments),
    ]:
        outcome = "equal" if equal else "different"
        yield Figure(f"{work}, at the end", "", "a recount", outcome, "equal", equal)
