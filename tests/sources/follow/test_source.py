"""Followed files as batches."""

import gzip
import os
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamprc._sources.follow import cursor, follower, listing, presence
from streamprc._sources.follow import whole as whole_files
from streamprc._sources.opening import open_source
from tests.sources.reading import Following, ids_in, rows, values, write

HOUR = 3600


def table(truths):
    return "id,y_true\n" + "".join(f"{i},{truth}\n" for i, truth in truths.items())


def truths_in(batches):
    """The last word on each id."""
    pairs = (zip(ids_in([x]), x.rows.truth.to_pylist(), strict=True) for x in batches)
    return {i: int(truth) for some in pairs for i, truth in some}


def bad_lines(following):
    return [bad.line for batch in following.batches for bad in batch.bad]


@pytest.mark.parametrize("text", [rows(0, 3), table({0: 1, 1: 0, 2: 1}), rows(2, 1)])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_last_line_of_a_finished_file_needs_no_newline(tmp_path, text, newline):
    log = write(tmp_path / "a", text.rstrip(), HOUR)
    following = Following(tmp_path)
    assert following.read()[-1] == 2
    count = len(following.read())
    following.restart()
    write(log, newline + "oops" + newline, mode="ab")
    assert (len(following.read()), following.gaps) == (count, [])
    assert bad_lines(following) == [len(text.splitlines()) + 1]


@pytest.mark.parametrize(
    ("start", "end", "age"),
    [
        ("id,y_true\n1,1", "0\n", 20),
        ("id,y_true\n1", ",10\n", HOUR),
        ("id,y_true" + "\n" * (4096 - 12) + "1,1", "0\n", HOUR),
        ('{"id": 1, "y_true": 1', "0}\n", HOUR),
        ('{"id": 1, "more": {}', ', "y_true": 10}\n', HOUR),
    ],
    ids=range(5),
)
def test_a_line_that_may_be_half_written_waits_and_is_named(tmp_path, start, end, age):
    log = write(tmp_path / "a", start, age)
    following = Following(log)
    assert following.read() == []
    assert "seems unfinished" in following.status.notes[0]
    write(log, end, mode="ab")
    following.read()
    assert (truths_in(following.batches), following.status.notes) == ({1: 10}, [])


def test_a_line_that_goes_on_after_it_was_counted_is_a_gap(tmp_path):
    log = write(tmp_path / "a", "id,y_true\n1,1", HOUR)
    (following := Following(log)).read()
    write(log, "0\n2,1\n", mode="ab")
    assert (following.read(), bad_lines(following)) == ([1, 2], [])
    assert "line 2: the line was counted" in following.gaps[0]


FIRST = {i: i % 2 for i in range(2000)}
EXPORTS = {
    "corrected in the middle": FIRST | {1000: 1},
    "corrected and longer": FIRST | {1000: 1, 2000: 1},
    "shorter": dict.fromkeys(range(100), 1),
    "reversed": dict(reversed((FIRST | {7: 0}).items())),
}


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize(
    "how", ["in place", "renamed over", "deleted first", "kept as .1", "slowly"]
)
@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_a_replaced_file_of_labels_is_read_again_whole(tmp_path, export, how, stopped):
    labels = write(tmp_path / "labels.csv", table(FIRST), age=100)
    (following := Following(labels, is_of_labels=True)).read()
    for step, truths in enumerate([export, FIRST]):
        if how == "deleted first":
            labels.unlink()
            following.read()
        elif how == "kept as .1":
            labels.replace(tmp_path / "labels.csv.1")
        elif how == "slowly":
            write(labels, table(truths)[:333])
            following.read()
        if stopped:
            following.restart()
        new = tmp_path / "new.tmp" if how == "renamed over" else labels
        write(new, table(truths), age=50 - step).replace(labels)
        following.read()
        assert truths_in(following.batches).items() >= truths.items()
    assert (bad_lines(following), following.status.problems) == ([], [])
    assert not following.gaps or (stopped and how in ("kept as .1", "deleted first"))
    write(labels, "5000,1\n", mode="ab")
    following.read()
    assert ids_in(following.batches[-1:]) == [5000]


@pytest.mark.parametrize("count", [1900, 2000, 2100])
def test_an_export_under_a_new_name_is_no_copy_if_its_middle_differs(tmp_path, count):
    write(tmp_path / "1.csv", table(FIRST), HOUR)
    (following := Following(tmp_path, is_of_labels=True)).read()
    write(tmp_path / "2.csv", table({i: i % 2 for i in range(count)} | {1000: 1}), HOUR)
    following.read()
    write(tmp_path / "backup/1.csv", table(FIRST), HOUR)
    following.read()
    assert truths_in(following.batches)[1000] == 1


def test_a_replaced_parquet_file_of_labels_is_read_again(tmp_path):
    labels = write(tmp_path / "labels.parquet", parquet(list(range(100))), HOUR)
    following = Following(labels, is_of_labels=True)
    following.read()
    write(labels, parquet(list(range(50, 200))), age=5)
    assert (following.read(), following.gaps) == ([*range(100), *range(50, 200)], [])


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize("address", ["a.jsonl", "*.jsonl", "."])
def test_a_deleted_log_is_a_problem_until_it_is_back(tmp_path, address, stopped):
    (following := Following(tmp_path / address)).read()
    assert (len(following.status.missing), following.status.problems) == (1, [])
    log = write(tmp_path / "a.jsonl", rows(0, 2))
    following.read()
    log.unlink()
    if stopped:
        following.restart()
    following.read()
    assert "has been deleted" in following.status.problems[0]
    write(log, rows(2, 2))
    assert (following.read(), following.status.problems) == ([0, 1, 2, 3], [])


def test_a_rotated_log_has_some_time_to_be_made_anew(tmp_path, monkeypatch):
    log = write(tmp_path / "a.log", rows(0, 2))
    (following := Following(log)).read()
    log.rename(tmp_path / "a.log.1")
    following.read()
    assert following.status.problems == []
    later = time.monotonic() + presence.ROTATION_SECONDS
    monkeypatch.setattr(time, "monotonic", lambda: later)
    following.read()
    assert "has been deleted or moved away" in following.status.problems[0]


def test_many_finished_files_are_all_read_cost_little_and_may_be_removed(tmp_path, monkeypatch):
    for hour in range(1100):
        write(tmp_path / f"hour-{hour}.jsonl", rows(hour, 1), HOUR)
    os.utime(tmp_path, (1e9, 1e9))
    monkeypatch.setattr(follower, "_FULL_SCAN_SHARE", 1e-9)
    monkeypatch.setattr(follower, "_MANY_FILES_SECONDS", 0)
    following = Following(tmp_path)
    assert following.read() == list(range(1100))
    looks, refreshed = [], listing.Entry.refreshed
    with monkeypatch.context() as patch:
        patch.setattr(listing.Entry, "refreshed", lambda x: looks.append(x) or refreshed(x))
        patch.setattr(listing.Lister, "listing", None)
        following.source.scan()
        assert len(looks) <= 200
        write(tmp_path / "state.tmp", "saved")
        write(tmp_path / "hour-3.jsonl", rows(1100, 1), mode="ab")
        assert [following.read()[-1] for _ in range(6)][-1] == 1100
    for hour in range(4, 1000):
        (tmp_path / f"hour-{hour}.jsonl").unlink()
    assert (len(following.read()), following.gaps) == (1101, [])


def test_names_that_move_during_every_listing_lose_and_double_nothing(tmp_path, monkeypatch):
    log, turns, entry = write(tmp_path / "app.log", ""), [], listing._entry
    (following := Following(log)).read()

    def rotate():
        write(log, rows(3 * len(turns), 3), mode="ab")
        for age in range(min(len(turns), 39), 0, -1):
            os.replace(f"{log}.{age}", f"{log}.{age + 1}")
        log.replace(f"{log}.1")
        turns.append(write(log, ""))

    def rotating(*arguments):
        if arguments[2].endswith((".log", ".7")):
            rotate()
        return entry(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(listing, "_entry", rotating)
        while len(turns) < 150:
            following.read()
    assert (sorted(following.read()), following.gaps) == (list(range(3 * len(turns))), [])


def test_a_rotated_file_is_not_mistaken_for_a_newer_one_that_got_its_inode(tmp_path):
    old = write(tmp_path / "app.log.9", rows(0, 2), HOUR)
    lister = listing.Lister([str(tmp_path / "app.log")], lambda _: False)
    (entry,) = lister.listing({}, ()).entries
    new = old.rename(tmp_path / "app.log.10")
    assert entry.start() == rows(0, 2).encode()
    write(new, rows(2, 2)).rename(tmp_path / "app.log")
    with pytest.raises(listing.MovedError):
        entry.open()


def parquet(ids):
    columns = {"id": ids, "y_true": [1] * len(ids), "t": [1_700_000_000 + i for i in ids]}
    pq.write_table(pa.table(columns), sink := pa.BufferOutputStream(), row_group_size=70)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.parquet", parquet(list(range(300)))),
        ("a.jsonl.gz", gzip.compress(rows(0, 300).encode())),
        ("no-suffix", gzip.compress(rows(0, 300).encode())),
    ],
    ids=["parquet", "gzip", "gzip by content"],
)
def test_parquet_and_gzip_are_read_once_they_are_whole(tmp_path, name, data):
    following = Following(tmp_path)
    for size in 0, 2, len(data) // 2, len(data):
        write(tmp_path / name, data[:size], age=5)
        following.read()
        following.restart()
    assert (following.read(), following.gaps, bad_lines(following)) == (list(range(300)), [], [])


def test_a_parquet_file_that_stays_broken_is_a_gap(tmp_path):
    write(tmp_path / "a.parquet", parquet([1, 2])[:-9], HOUR)
    following = Following(tmp_path)
    assert following.read() == []
    assert "a.parquet: this Parquet file cannot be read" in following.gaps[0]


def test_a_restart_within_a_parquet_file_goes_on_after_its_last_row(tmp_path, monkeypatch):
    monkeypatch.setattr(whole_files, "MOST_ROWS", 50)
    write(tmp_path / "a.parquet", parquet([*range(120), *range(120, 300)]), HOUR)
    following = Following(tmp_path)
    while following.source.scan() or (batch := following.source.read()):
        following.batches.append(batch)
        following.restart()
    assert ids_in(following.batches) == list(range(300))


def test_parquet_files_are_read_in_the_order_of_their_times(tmp_path, monkeypatch):
    monkeypatch.setattr(cursor, "QUIET_SECONDS", 0)
    for first in range(3):
        write(tmp_path / f"{first}.parquet", parquet(list(range(first, 300, 3))))
    source = open_source([str(tmp_path)], values(time="t"), follow=True, lead=20_000_000)
    source.scan()
    ids = ids_in(iter(source.read, None))
    source.close()
    assert sorted(ids) == list(range(300))
    assert max(max(ids[: n + 1]) - i for n, i in enumerate(ids)) <= 20
