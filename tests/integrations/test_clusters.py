"""`accumulate` on Spark and on Dask, against one process that is fed the rows one by one."""

import os
import random
from datetime import UTC, datetime, timedelta

import pandas as pd
import pyarrow as pa
import pytest

from streamprc import (
    Confusion,
    InputError,
    MergeError,
    Probabilities,
    ScoreCurve,
    Segmented,
    SetConfusion,
)
from tests.oracle import MERGING_SHAPES
from tests.support import Clock, run_python

START = 1_700_000_000
ROWS = 200
NAMES = {"y_true": "y", "y_pred": "p"}


def log():
    """Out of order, with abstentions, and with weights whose float sum depends on the order."""
    rng = random.Random(0)

    def column(*values):
        return rng.choices(values, k=ROWS)

    return {
        "y": column("a", "b", "c"),
        "p": column("a", "b", "d", None),
        "positive": column(True, False),
        "score": [rng.random() for _ in range(ROWS)],
        "tags": column([], ["a"], ["a", "b"]),
        "found": column(None, ["b"], ["a", "c"]),
        "w": column(1.0, 0.0, 0.1, 0.7, 1e-9, 1e9),
        "t": [START + tick / 8 for tick in rng.sample(range(ROWS), ROWS)],
        "country": column("DE", "FR", None),
        "version": column(1, 2),
    }


LOG = log()


def one_by_one(m, y_true, y_pred, keys=None):
    for index, (w, t) in enumerate(zip(LOG["w"], LOG["t"], strict=True)):
        key = [] if keys is None else [keys[index]]
        m.update(*key, LOG[y_true][index], LOG[y_pred][index], w, t=t)
    return m


@pytest.mark.parametrize("shape", MERGING_SHAPES, ids=repr)
def test_every_window_that_merges_equals_one_process(engine, shape):
    template = Confusion(**shape.arguments())
    m = engine.accumulate(engine.frame(LOG, 3), template, **NAMES, w="w", t="t")
    assert m == one_by_one(Confusion(**shape.arguments()), "y", "p")
    assert m.n > 0
    assert template == Confusion(**shape.arguments())


@pytest.mark.parametrize(
    ("kind", "y_true", "y_pred"),
    [
        (ScoreCurve, "positive", "score"),
        (Probabilities, "positive", "score"),
        (SetConfusion, "tags", "found"),
    ],
)
def test_curves_and_sets_equal_one_process(engine, kind, y_true, y_pred):
    names = {"y_true": y_true, "y_pred": y_pred, "w": "w", "t": "t"}
    m = engine.accumulate(engine.frame(LOG), kind("20s", step="1s"), **names)
    assert m == one_by_one(kind("20s", step="1s"), y_true, y_pred)


@pytest.mark.parametrize("y_pred", ["vector", ["p_b", "p_a", "p_c"]], ids=["lists", "columns"])
def test_probabilities_of_several_classes_equal_one_process(engine, y_pred):
    rows = [[score / 2, 1 - score, score / 2] for score in LOG["score"]]
    columns = dict(zip(["p_b", "p_a", "p_c"], map(list, zip(*rows, strict=True)), strict=True))
    frame, expected = engine.frame(LOG | columns | {"vector": rows}), Probabilities(labels=[*"bac"])
    m = engine.accumulate(frame, expected, y_true="y", y_pred=y_pred)
    expected.update_many(LOG["y"], rows)
    assert m == expected


@pytest.mark.parametrize("by", ["country", ["country", "version"]], ids=["one", "several"])
def test_segments_equal_one_process(engine, by):
    keys = LOG[by] if by == "country" else list(zip(LOG["country"], LOG["version"], strict=True))
    template = Segmented(Confusion("20s", step="1s"))
    m = engine.accumulate(engine.frame(LOG), template, **NAMES, w="w", t="t", by=by)
    assert m == one_by_one(template.copy(), "y", "p", keys)
    assert set(m) == set(keys)


def test_past_the_cap_on_segments_the_total_stays_exact(engine):
    template = Segmented(Confusion(), max_segments=2)
    m = engine.accumulate(engine.frame(LOG), template, **NAMES, w="w", by="country")
    assert Segmented.OVERFLOW in m
    assert m.total() == one_by_one(Confusion(), "y", "p")


@pytest.mark.parametrize("partitions", [1, 20])
def test_the_partitioning_and_empty_partitions_change_nothing(engine, partitions):
    frame = engine.frame({"y": [1, 1, 1, 0], "p": [1, 0, 0, 1]}, partitions)
    assert engine.accumulate(frame, Confusion(), **NAMES).counts() == (1, 1, 2, 0)


def test_a_frame_without_rows_gives_a_new_empty_accumulator(engine):
    frame, template = engine.frame({"y": [1], "p": [1]}), Confusion("1h")
    m = engine.accumulate(frame[frame["y"] > 1], template, **NAMES)
    assert m == template
    assert m is not template


def test_timestamps_with_a_zone_count_at_their_instant(engine):
    midnight = datetime(2024, 3, 31, tzinfo=UTC)
    times = pa.array([midnight - timedelta(microseconds=1), midnight], pa.timestamp("us", "+09:00"))
    frame = engine.frame({"y": [1, 1], "p": [1, 0], "t": times})
    m = engine.accumulate(frame, Confusion(step="1d"), **NAMES, t="t")
    assert [(start.day, day.recall()) for start, day in m.series("1d")] == [(30, 1), (31, 0)]


def test_rows_without_a_time_are_stamped_by_the_templates_clock(engine):
    clock = Clock(4e9)  # Far enough ahead that a worker's own clock would refuse it.
    frame = engine.frame({"y": [1, 1], "p": [1, 0]})
    m = engine.accumulate(frame, Confusion("1h", clock=clock), **NAMES)
    here = Confusion("1h", clock=clock)
    here.update_many([1, 1], [1, 0])
    assert m == here
    clock.now += 7200
    assert m.n == 0


def test_a_column_may_have_any_name_and_serve_twice(engine):
    frame = engine.frame({"a.b": [1, 0], "the `guess`": [1, 1]})
    names = {"y_true": "a.b", "y_pred": "the `guess`", "by": "a.b"}
    m = engine.accumulate(frame, Segmented(Confusion()), **names)
    assert {key: segment.precision() for key, segment in m.items()} == {0: 0, 1: 1}


@pytest.mark.parametrize(
    ("column", "good", "bad", "message"),
    [
        ("y", 1, None, "column 'y' is (None|<NA>)"),
        ("p", 1.0, 0.73, "column 'p' is 0.73"),
        ("weight", 1.0, -2.5, "column 'weight' is -2.5"),
        ("ts", START, START * 1000, "column 'ts' is 1700000000000"),
        ("key", 1.0, 1.5, "column 'key' is 1.5"),
    ],
)
def test_a_bad_row_is_named_by_its_column_and_value(engine, column, good, bad, message):
    columns = {name: [1] * ROWS for name in ("y", "p", "weight", "ts", "key")}
    frame = engine.frame(columns | {column: [bad] + [good] * (ROWS - 1)})
    with pytest.raises(InputError, match=message):
        engine.accumulate(frame, Segmented(Confusion("1h")), **NAMES, w="weight", t="ts", by="key")


@pytest.mark.parametrize(
    ("template", "arguments", "error", "message"),
    [
        (Confusion(1000), {}, MergeError, "row window cannot merge without t"),
        (Segmented(Confusion(1000)), {"by": "y"}, MergeError, "row window cannot merge"),
        (Confusion.from_counts(tp=3), {}, InputError, "holds 3 rows"),
        (Confusion("1h").last("5m"), {}, InputError, "is a view"),
        (Confusion, {}, InputError, "Pass an empty accumulator"),
        (Segmented(Confusion()), {}, InputError, "needs by"),
        (Confusion(), {"by": "y"}, InputError, "needs segments"),
        (Confusion(), {"w": "weight"}, InputError, r"no column 'weight'. It has \['y', 'p'\]"),
        (Confusion(), {"t": 5}, InputError, "t is 5. Pass the name of a column"),
    ],
)
def test_misuse_is_refused_before_any_task_runs(
    engine, tmp_path, template, arguments, error, message
):
    frame = engine.hooked(engine.frame({"y": [1], "p": [1]}), (tmp_path / "ran").touch)
    with pytest.raises(error, match=message):
        engine.accumulate(frame, template, **NAMES, **arguments)
    assert not (tmp_path / "ran").exists()


def test_a_frame_in_memory_is_pointed_to_update_many(engine):
    with pytest.raises(InputError, match="use update_many"):
        engine.accumulate(pd.DataFrame({"y": [1], "p": [1]}), Confusion(), **NAMES)


def test_a_task_whose_worker_dies_counts_once(engine, tmp_path):
    def die_once():
        try:
            (tmp_path / "died").touch(exist_ok=False)
        except FileExistsError:
            return
        os._exit(1)

    frame = engine.hooked(engine.frame(LOG, 4), die_once)
    assert engine.accumulate(frame, Confusion(), **NAMES, w="w") == one_by_one(
        Confusion(), "y", "p"
    )
    assert (tmp_path / "died").exists()


@pytest.mark.parametrize(("extra", "library"), [("spark", "pyspark"), ("dask", "dask")])
def test_without_its_extra_an_adapter_says_what_to_install(extra, library):
    program = f"""
import sys
class Missing:
    def find_spec(self, name, *_):
        if name == "{library}":
            raise ModuleNotFoundError(name=name)
sys.meta_path.insert(0, Missing())
try:
    import streamprc.integrations.{extra}
except ModuleNotFoundError as error:
    print(error)
"""
    assert f"its '{extra}' extra" in run_python("-c", program)
