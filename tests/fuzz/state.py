"""Any bytes, bare or inside a valid checksum, load as a sound accumulator or raise StateError."""

import gzip
import random
import re
import time
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

from tests.fuzz.runner import run

with atheris.instrument_imports(include=["streamprc"]):
    from streamprc import (
        Comparison,
        Error,
        Probabilities,
        ScoreCurve,
        Segmented,
        StateError,
        dumps,
        loads,
    )

VALUE = re.compile(rb'-?\d{1,40}|null|true|false|"\w*"(?!:)')


def read(m):
    if isinstance(m, ScoreCurve):
        return m.curve(), m.estimate(0.5, sampled=True).interval("f1"), m.shift(m)
    if isinstance(m, Comparison):
        return m.champion.report(), m.challenger.report(), m.difference("accuracy")
    if isinstance(m, Probabilities):
        return m.confusion().report(), m.top_k(2)
    return m.report()


def target(data):
    for blob in data, gzip.compress(data, 0):
        try:
            m = loads(blob)
        except StateError:
            continue
        assert loads(dumps(m)) == m
        for part in list(m.values()) if isinstance(m, Segmented) else [m]:
            with suppress(Error):
                read(part)
        with suppress(Error):
            m.merge(m.copy())
        m.advance(time.time())
        assert loads(dumps(m)) == m


def mutate(data, max_size, seed):
    """Mostly change one value, since a changed byte seldom leaves JSON."""
    chance, values = random.Random(seed), list(VALUE.finditer(data))
    if not values or chance.random() < 0.2:
        return atheris.Mutate(data, max_size)
    old = chance.choice(values)
    base = int(old[0]) if old[0].isdigit() else 0
    number = chance.choice([base, -base, 1 << chance.randrange(130)]) + chance.randint(-1, 1)
    new = chance.choice([b"%d" % number, chance.choice(values)[0]])
    return (data[: old.start()] + new + data[old.end() :])[:max_size]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    stored = [path.read_bytes() for path in Path("tests/storage/fixtures").glob("*/*.json.gz")]
    run("state", target, [stored[0], *map(gzip.decompress, stored)], custom_mutator=mutate)
