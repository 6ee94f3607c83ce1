"""Bytes that are not sound raise `StateError`, which says why. Nothing else comes of them."""

import gzip
import pickle
import random
import re
import tracemalloc
import zlib
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamprc import Confusion, Error, InputError, Segmented, StateError, dumps, load, loads
from streamprc._storage import blobs
from tests.storage.fixtures.generate import CLASSES, FILES, START
from tests.storage.records import opened, sealed
from tests.support import batched, fed

SMALL = dumps(fed(Confusion("1h"), (1, 1, 1, 0), (1, 0, 0.5, 60)))


def test_every_truncation_is_refused_by_name(tmp_path):
    path = tmp_path / "cut.json.gz"
    for length in range(len(SMALL)):
        path.write_bytes(SMALL[:length])
        with pytest.raises(StateError, match=f"cut.json.gz': it is {'trunc' if length else 'emp'}"):
            load(path)


def test_no_flipped_bit_changes_the_counts():
    for bit in range(8 * len(SMALL)):
        damaged = bytearray(SMALL)
        damaged[bit // 8] ^= 1 << bit % 8
        with suppress(StateError):  # A few bits, such as gzip's timestamp, mean nothing.
            assert dumps(loads(damaged)) == SMALL


FOREIGN = {
    "not streamprc state, which is gzip": [b"y,p\n1,0\n", pickle.dumps(Confusion())],
    "not JSON": [gzip.compress(t) for t in (b"y,p", b"", b"\xff", b"[" * 10**6, b"1" * 9999)],
    "JSON, but not streamprc": [sealed([]), sealed({"version": 1})],
    "version 99 of the format.*Upgrade": [sealed({"format": "streamprc", "version": 99})],
    "no release has written": [sealed({"format": "streamprc", "version": v}) for v in (0, "1")],
    "other bytes follow": [SMALL + SMALL, SMALL + b"\n"],
    "damaged": [SMALL[:-8] + bytes(8)],
}


@pytest.mark.parametrize("cause", FOREIGN)
def test_foreign_bytes_are_refused(cause):
    for data in FOREIGN[cause]:
        with pytest.raises(StateError, match=cause):
            loads(data)


def test_loads_of_a_path_points_to_load():
    with pytest.raises(InputError, match="use load"):
        loads("model.json.gz")


def test_bomb_is_refused_in_bounded_memory():
    deflater = zlib.compressobj(wbits=31)
    start, block = (
        deflater.compress(b" " * 2**20) + deflater.flush(zlib.Z_FULL_FLUSH) for _ in range(2)
    )
    bomb = start + block * 10_000  # 10 GB
    tracemalloc.start()
    try:
        with pytest.raises(StateError, match="inflates past the limit of 256 MiB"):
            loads(bomb)
        assert tracemalloc.get_traced_memory()[1] < 1.5 * blobs.MAX_RECORD_BYTES
    finally:
        tracemalloc.stop()


def test_what_could_not_be_loaded_is_not_stored(monkeypatch):
    m = batched(Confusion(100), [1] * 100, [0] * 100)
    data = dumps(m)
    monkeypatch.setattr(blobs, "MAX_RECORD_BYTES", len(gzip.decompress(data)))
    assert loads(dumps(m)) == m
    monkeypatch.setattr(blobs, "MAX_RECORD_BYTES", blobs.MAX_RECORD_BYTES - 1)
    for refused in (lambda: dumps(m), lambda: loads(data)):
        with pytest.raises(StateError, match="past the limit"):
            refused()


@cache
def stored(name):
    return FILES[name]()


def changed(name, changes):
    """The record of a fixture, with a new value at each dotted path."""
    record = opened(stored(f"{name}.json.gz"))
    for path, value in changes.items():
        *parents, last = (int(p) if re.fullmatch(r"-?\d+", p) else p for p in path.split("."))
        holder = record
        for parent in parents:
            holder = holder[parent]
        holder[last] = value(holder[last]) if callable(value) else value
    return record


def more(value):
    return value + 1


def backwards(values):
    return values[::-1]


IMPOSSIBLE = [
    ("confusion-all-time", {"cells.n.0": -1}, r"cells.n\[0\] is -1"),
    ("confusion-all-time", {"cells.n.0": 0}, r"cells.n\[0\] is 0"),
    ("confusion-all-time", {"cells.n.0": 1.5}, r"cells.n\[0\] is 1.5"),
    ("confusion-all-time", {"cells.n.0": more}, "has 14 rows, but its cells count 15"),
    ("confusion-all-time", {"cells.n": [2**62] * 5, "segments.0.rows": 2**62}, "cells count"),
    ("confusion-all-time", {"cells.w.1": -1}, r"cells.w\[1\] is -1"),
    ("confusion-all-time", {"cells.w": [2**126] * 5}, "past the ceiling"),
    ("confusion-all-time", {"cells.true.0": 0}, r"cells.true\[0\] is 0"),
    ("confusion-all-time", {"cells.predicted.0": 4}, "from 0 to 3"),
    ("confusion-all-time", {"cells.predicted.0": 1}, "cells are out of order, or repeated"),
    ("confusion-all-time", {"cells.n": [1]}, "has 1 values, but the segments count 5"),
    ("confusion-all-time", {"cells.W": []}, "unknown field 'W'"),
    ("confusion-all-time", {"items": {}}, "only a SetConfusion"),
    ("confusion-all-time", {"labels": backwards}, "labels are out of order"),
    ("confusion-all-time", {"labels.0": 1}, "neither all integers nor all text"),
    ("confusion-all-time", {"labels": [1, 2, 3]}, "pos_label is 'fraud'"),
    ("confusion-all-time", {"labels": [f"{i:06}" for i in range(100_001)]}, "limit of 100,000"),
    ("confusion-all-time", {"settings.labels": ["fraud", "ok"]}, "'naïve', which is not in"),
    ("confusion-all-time", {"settings.class": "os.system"}, "this release does not have"),
    ("confusion-all-time", {"settings.clock": "time"}, "unknown field 'clock'"),
    ("confusion-all-time", {"time.now": 0}, "has no panes"),
    ("confusion-all-time", {"time.timed": True}, "time.timed is True"),
    ("confusion-all-time", {"segments.0.passed": 1}, "passed is 1"),
    ("confusion-all-time", {"segments": []}, "needs one segment"),
    ("confusion-sliding", {"settings.step": "7s"}, "does not divide"),
    ("confusion-sliding", {"settings.step": None}, "settings are not written out"),
    ("confusion-sliding", {"cells.pane.0": lambda pane: pane - 1}, r"cells.pane\[0\]"),
    ("confusion-sliding", {"cells.pane.-1": more}, "cells.pane"),
    ("confusion-sliding", {"cells.pane": backwards}, "out of order"),
    ("confusion-sliding", {"time.now": None, "time.latest": None}, "time.now is null"),
    ("confusion-sliding", {"time.now": 2**62}, "time.now is"),
    ("confusion-sliding", {"time.latest": more}, "time.latest is"),
    ("confusion-sliding", {"time.late": -1}, "time.late is -1"),
    ("confusion-rows-by-time", {"settings.window": 3}, "rows is 4, not an integer from 0 to 3"),
    ("confusion-rows-by-time", {"cells.t": backwards}, "out of order"),
    ("confusion-rows-by-time", {"time.timed": False}, "unknown field 't'"),
    ("confusion-rows-by-arrival", {"time.timed": True}, "lacks the field 't'"),
    ("confusion-rows-by-arrival", {"time.timed": None}, "time.timed is null"),
    ("score-curve-history", {"cells.bin.-1": 2**30}, "cells.bin"),
    ("set-confusion-history", {"items.n.0": more}, "items are at odds"),
    ("set-confusion-history", {"items.w.0": lambda w: w + 2**32}, "items are at odds"),
    ("set-confusion-history", {"items.outcome.0": 3}, "from 0 to 2"),
    ("set-confusion-rows-by-time", {"cells.tp.0": more}, "items are at odds"),
    ("set-confusion-rows-by-time", {"items.outcome.0": lambda o: (o + 1) % 3}, "at odds"),
    ("set-confusion-rows-by-time", {"items.label": lambda old: [1] * len(old)}, "repeated"),
    ("set-sizes-all-time", {"cells.tp.-1": 10**6}, "too many items"),
    ("segmented-confusion-history", {"settings.max_segments": 2}, "more segments than"),
    ("segmented-confusion-history", {"segments.0.key": None}, "the same key"),
    ("segmented-confusion-history", {"segments.0.key": [0.5]}, "not a label"),
    ("segmented-confusion-history", {"segments.0.rows": 0}, "has no rows"),
]


@pytest.mark.parametrize(("name", "changes", "cause"), IMPOSSIBLE, ids=[c for *_, c in IMPOSSIBLE])
def test_impossible_record_is_refused(name, changes, cause):
    with pytest.raises(StateError, match=f"Cannot load the bytes.*{cause}"):
        loads(sealed(changed(name, changes)))


def test_label_in_more_rows_than_there_are_is_refused():
    changes = {
        "segments.0": {"key": None, "rows": 1, "passed": 0, "cells": 1, "items": 1},
        "cells": {"tp": [2], "fp": [0], "fn": [0], "n": [1]},
        "items": {"label": [1], "outcome": [0], "n": [2]},
    }
    with pytest.raises(StateError, match="in more rows than there are"):
        loads(sealed(changed("set-confusion-all-time", changes)))


EDGES = [2**bits + by for bits in (20, 31, 32, 53, 62, 63, 64, 127) for by in (-1, 0)]
SCALARS = (
    st.integers(-2, 6)
    | st.sampled_from([*EDGES, *(-edge for edge in EDGES)])
    | st.sampled_from([None, True, False, "", "ok", "1m", "1us", "Confusion", "SetConfusion"])
    | st.floats()
)
VALUES = SCALARS | st.lists(SCALARS, max_size=3) | st.dictionaries(st.just("overflow"), SCALARS)


def places(value):
    """Every (container, index) in a JSON value."""
    if isinstance(value, dict | list):
        for index in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, index
            yield from places(value[index])


def mutate(record, value, chance):
    holder, index = chance.choice(list(places(record)))
    old, move = holder[index], chance.randrange(6)
    if move == 0:
        del holder[index]
    elif move == 1 and isinstance(holder, list):
        holder[index] = holder[index - 1]
    elif move < 4 and type(old) is int:
        holder[index] = old + chance.choice([-1, 1])
    else:
        holder[index] = value


def exercise(m, pairs):
    """Read it, merge it, and push every row out. A refusal is fine; nothing else is."""
    assert loads(dumps(m)) == m
    key = ["FR"] if isinstance(m, Segmented) else []
    for part in m.values() if key else [m]:
        if hasattr(part, "report"):
            classes = part.report().to_dict()["classes"]
            assert all(row[count] >= 0 for row in classes for count in ("tp", "fp", "fn", "tn"))
        else:
            with suppress(Error):
                part.curve()
    with suppress(Error):
        m.merge(m.copy())
    for index in range(6):
        for t in (None, START + 200 * index):
            with suppress(Error):
                m.update(*key, *pairs[index % len(pairs)], t=t)
    assert loads(dumps(m)).late == m.late


def test_state_opens_however_many_rows_have_gone():
    hour, rows = Confusion("1h", ignore=-1), Confusion(10)
    hour.update_many([1, 1, -1], [1, 1, 1], t=[10**6, 0, 10**6], count=[1, 2**60, 2**60])
    rows.update_many([1] * 20, [1] * 20, t=range(20))
    for _ in range(70):
        rows.merge(rows.copy())
    reopened = loads(dumps(hour))
    assert (reopened.n, reopened.late, reopened.ignored) == (1, 2**53, 2**53)
    assert loads(dumps(rows)) == rows


@settings(max_examples=20 * settings.default.max_examples)
@given(st.sampled_from(list(FILES)), st.lists(VALUES, min_size=1, max_size=2), st.integers())
def test_mutated_record_is_refused_or_is_sound(name, values, seed):
    record, chance = opened(stored(name)), random.Random(seed)
    for value in values:
        mutate(record, value, chance)
    try:
        m = loads(sealed(record))
    except StateError:
        return
    exercise(m, next(pairs for kind, (_, pairs) in CLASSES.items() if f"{kind}-" in name))
