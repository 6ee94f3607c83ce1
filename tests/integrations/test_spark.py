"""What is particular to Spark, and its streaming sink. test_clusters.py has the rest."""

import doctest
import json
from contextlib import chdir
from datetime import UTC, datetime
from functools import partial

import pytest

from streamprc import Confusion, InputError, MergeError, Segmented, StateError, load, save
from streamprc._storage.files import save_with
from tests.support import batched, run_python

pytestmark = pytest.mark.xdist_group("spark")

NAMES = {"y_true": "y", "y_pred": "p"}
# The rows of three batches: y, p, t and key. The last has one that is late for an hour's window.
BATCHES = [
    [(1, 1, 0, "DE"), (1, 0, 3000, "FR")],
    [(0, 1, 4000, "DE"), (1, 1, 2000, "DE")],
    [(1, 1, 4100, "FR"), (0, 0, 10, "DE")],
]


@pytest.fixture
def adapter(spark):
    from streamprc.integrations import spark as adapter

    return adapter


class Stream:
    """A directory of JSON Lines files, each of which is one batch."""

    def __init__(self, session, folder):
        self.session, self.folder = session, folder
        folder.mkdir()

    def append(self, rows):
        lines = (json.dumps(dict(zip(["y", "p", "t", "key"], row, strict=True))) for row in rows)
        (self.folder / f"{len(list(self.folder.iterdir()))}.json").write_text("\n".join(lines))

    def frame(self):
        reader = self.session.readStream.schema("y int, p int, t long, key string")
        return reader.option("maxFilesPerTrigger", 1).json(str(self.folder))

    def run(self, function, frame=None):
        writer = (frame or self.frame()).writeStream.foreachBatch(function)
        writer = writer.option("checkpointLocation", f"{self.folder}-checkpoint")
        writer.trigger(availableNow=True).start().awaitTermination()


@pytest.fixture
def stream(spark, tmp_path):
    return Stream(spark.session, tmp_path / "log")


def failing_once_stored(add, batch_id, seen):
    """Spark has not yet recorded the batch as done, so it will replay it."""

    def function(frame, number):
        add(frame, number)
        seen.append(number)
        if number == batch_id and seen.count(number) == 1:
            raise RuntimeError("the driver fails")

    return function


def test_the_docstrings_examples_run(spark, adapter, tmp_path):
    with chdir(tmp_path):
        failed, attempted = doctest.testmod(adapter, extraglobs={"spark": spark.session})
    assert attempted > failed == 0


@pytest.mark.parametrize("zone", ["Asia/Kolkata", "America/Los_Angeles"])
@pytest.mark.parametrize(
    "literal", ["TIMESTAMP '2024-03-10 02:30:00Z'", "TIMESTAMP_NTZ '2024-03-10 02:30:00'"]
)
def test_sparks_time_zone_moves_no_row(spark, zone, literal):
    spark.session.conf.set("spark.sql.session.timeZone", zone)
    try:
        frame = spark.session.sql(f"SELECT 1 AS y, 1 AS p, {literal} AS t")
        m = spark.accumulate(frame, Confusion(step="1s"), **NAMES, t="t")
    finally:
        spark.session.conf.unset("spark.sql.session.timeZone")
    assert m.span[0] == datetime(2024, 3, 10, 2, 30, tzinfo=UTC)


def test_a_replayed_batch_counts_once_after_the_query_fails_and_restarts(adapter, stream, tmp_path):
    path, seen = tmp_path / "state" / "scores.json.gz", []

    def start():
        add = adapter.sink(path, Segmented(Confusion("1h")), **NAMES, t="t", by="key")
        stream.run(failing_once_stored(add, 1, seen))

    stream.append(BATCHES[0])
    start()
    stream.append(BATCHES[1])
    with pytest.raises(Exception, match="the driver fails"):
        start()
    stream.append(BATCHES[2])
    start()
    assert seen == [0, 1, 1, 2]
    y, p, t, keys = zip(*(row for batch in BATCHES for row in batch), strict=True)
    assert load(path) == batched(Segmented(Confusion("1h")), keys, y, p, t=t)
    assert (load(path).n, load(path).late) == (4, 1)
    command = "from streamprc._cli import main; main()"
    assert json.loads(run_python("-c", command, "merge", path, "--json"))["n"] == 4


def test_a_stateful_query_survives_a_replay(adapter, stream, tmp_path):
    path, seen = tmp_path / "scores.json.gz", []
    function = failing_once_stored(adapter.sink(path, Confusion(), **NAMES), 0, seen)
    stream.append(BATCHES[0])
    with pytest.raises(Exception, match="the driver fails"):
        stream.run(function, stream.frame().dropDuplicates())
    stream.append(BATCHES[0] + BATCHES[1])
    stream.run(function, stream.frame().dropDuplicates())
    assert (seen, load(path).n) == ([0, 0, 1], 4)


def test_a_new_checkpoints_batch_0_is_no_replay(spark, adapter, tmp_path):
    add = adapter.sink(tmp_path / "scores.json.gz", Confusion(), **NAMES)
    for name, rows in ("old", BATCHES[0]), ("new", BATCHES[1]):
        stream = Stream(spark.session, tmp_path / name)
        stream.append(rows)
        stream.run(add)
    assert load(tmp_path / "scores.json.gz").counts() == (2, 1, 1, 0)


def test_a_batch_with_a_bad_row_changes_nothing_and_can_be_tried_again(spark, adapter, tmp_path):
    path = tmp_path / "scores.json.gz"
    save(Confusion.from_counts(tp=1), path)
    add = adapter.sink(path, Confusion(), **NAMES, query_id="q")
    with pytest.raises(InputError, match="column 'y' is None"):
        add(spark.frame({"y": [1, None], "p": [1, 1]}), 0)
    assert load(path).n == 1
    add(spark.frame({"y": [1, 0], "p": [1, 1]}), 0)
    assert load(path).counts() == (2, 1, 0, 0)


def test_a_sink_that_could_not_work_is_refused_before_the_query_starts(adapter, tmp_path):
    path = tmp_path / "scores.json.gz"
    with pytest.raises(MergeError, match="row window"):
        adapter.sink(path, Confusion(100), **NAMES)
    with pytest.raises(InputError, match="not a URL"):
        adapter.sink(f"file://{path}", Confusion(), **NAMES)
    save(Confusion("1h"), path)
    with pytest.raises(MergeError, match=r"scores\.json\.gz.*window='2h'"):
        adapter.sink(path, Confusion("2h"), **NAMES)
    save_with(Confusion(), path, {"offset": 7})
    with pytest.raises(StateError, match="kept by something other than this sink"):
        adapter.sink(path, Confusion(), **NAMES)


def test_a_batch_of_no_known_query_asks_for_query_id(spark, adapter, tmp_path):
    add = adapter.sink(tmp_path / "scores.json.gz", Confusion(), **NAMES)
    with pytest.raises(InputError, match="Pass query_id="):
        add(spark.frame({"y": [1], "p": [1]}), 0)


def test_accumulate_points_a_stream_to_the_sink(spark, stream):
    with pytest.raises(InputError, match=r"foreachBatch\(sink"):
        spark.accumulate(stream.frame(), Confusion(), **NAMES)


@pytest.mark.parametrize("collation", ["UTF8_LCASE", "UNICODE_CI_AI", "UTF8_BINARY_RTRIM"])
def test_a_collated_column_is_told_apart_as_in_one_process(spark, collation):
    words = ["de", "DE", "de ", "dé", "DE"]
    rows = spark.session.createDataFrame([(word,) for word in words], "word string")
    frame = rows.selectExpr(*(f"word COLLATE {collation} AS {name}" for name in "ypk"))
    by = spark.accumulate(frame, Segmented(Confusion()), **NAMES, by="k")
    assert by == batched(Segmented(Confusion()), words, words, words)


def test_the_sink_removes_what_a_killed_driver_left(adapter, stream, tmp_path):
    folder = tmp_path / "state"
    folder.mkdir()
    killed = """if True:
        import os, sys, streamprc
        os.replace = lambda *_: os._exit(0)
        streamprc.save(streamprc.Confusion(), sys.argv[1])
    """
    run_python("-c", killed, folder / "other.json.gz")
    others = {path.name for path in folder.iterdir()}
    run_python("-c", killed, folder / "scores.json.gz")
    for rows in BATCHES[:2]:
        stream.append(rows)
    stream.run(adapter.sink(folder / "scores.json.gz", Confusion(), **NAMES))
    left = {path.name for path in folder.iterdir()}
    assert left == others | {"scores.json.gz", ".scores.json.gz.lock"}


def test_the_sink_refuses_a_file_that_was_counted_by_another_column(spark, adapter, tmp_path):
    make = partial(adapter.sink, tmp_path / "state", Segmented(Confusion()), **NAMES, query_id="q")
    make(by="y")(spark.frame({"y": [1], "p": [1]}), 0)
    with pytest.raises(MergeError, match="names="):
        make(by="p")
