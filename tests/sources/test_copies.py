"""A file is counted once, whether it is read to its end or followed."""

import gzip
import os
import random
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamprc._sources.content import fingerprint
from tests.sources.reading import Following, ids_in, rows, whole, write

HOUR = 3600
FEW = '{"id": 1, "y_true": 1}\n' * 3


def both(*addresses):
    """The sorted ids and the notes, on which the two ways of reading must agree."""
    batches, status = whole(*addresses)
    following = Following(*addresses)
    assert sorted(following.read()) == sorted(ids_in(batches))
    assert (following.status.notes, following.gaps) == (status.notes, [])
    following.restart()
    assert (sorted(following.read()), following.status.notes) == (
        sorted(ids_in(batches)),
        status.notes,
    )
    return sorted(ids_in(batches)), status.notes


def parquet(first, count):
    ids = list(range(first, first + count))
    pq.write_table(pa.table({"id": ids, "y_true": [1] * count}), sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize("name", ["0.jsonl", "z.jsonl", "old/a.jsonl", "old/a.jsonl.1.gz"])
@pytest.mark.parametrize("length", [60, 100, 130])
def test_a_copy_counts_once_also_if_it_is_shorter_or_longer(tmp_path, name, length):
    write(tmp_path / "a.jsonl", rows(0, 100), HOUR)
    data = rows(0, length).encode()
    write(tmp_path / name, gzip.compress(data) if name.endswith(".gz") else data, HOUR)
    ids, (note,) = both(tmp_path)
    assert ids == list(range(max(length, 100)))
    assert "counted once" in note


def shuffled(text, seed=0):
    lines = text.splitlines(keepends=True)
    return "".join(random.Random(seed).sample(lines, len(lines)))


@pytest.mark.parametrize("name", ["b.jsonl", "b.jsonl.gz"])
def test_the_same_rows_in_another_order_count_once(tmp_path, name):
    write(tmp_path / "a.jsonl", rows(100, 200), HOUR)
    write(tmp_path / "as-long.jsonl", rows(300, 200), HOUR)
    data = shuffled(rows(100, 200)).encode()
    write(tmp_path / name, gzip.compress(data) if name.endswith(".gz") else data, HOUR)
    ids, (note,) = both(tmp_path)
    assert (ids, "counted once" in note) == (list(range(100, 500)), True)


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_log_that_is_exported_again_in_another_order_counts_once(tmp_path, is_renamed):
    following = Following(log := write(tmp_path / "log", rows(0, 200), HOUR), id=(), in_order=True)
    for seed in range(3):
        assert following.read() == list(range(200))
        if seed == 1:
            following.restart()
        write(tmp_path / "new" if is_renamed else log, shuffled(rows(0, 200), seed), HOUR).replace(
            log
        )
    following.read()
    write(log, rows(200, 3), mode="ab")
    assert following.read() == list(range(203))
    assert not any("twice" in note for note in following.status.notes)


def test_bare_labels_in_another_order_count_twice_with_a_note(tmp_path):
    text = rows(0, 8) * 100
    write(tmp_path / "a", shuffled(text, 1), HOUR), write(tmp_path / "b", shuffled(text), HOUR)
    ids, (note,) = both(tmp_path)
    assert (len(ids), "may not be copies" in note) == (1600, True)


def test_a_copy_of_a_parquet_file_counts_once(tmp_path):
    for name, first in ("a", 0), ("b", 0), ("c", 500):
        write(tmp_path / f"{name}.parquet", parquet(first, 500), HOUR)
    ids, (note,) = both(tmp_path)
    assert (ids, "counted once" in note) == (list(range(1000)), True)


@pytest.mark.parametrize(
    ("data", "count"), [(FEW, 3), (FEW * 3000, 9000), (parquet(1, 2), 2)], ids=range(3)
)
def test_equal_rows_that_two_workers_could_write_count_twice_with_a_note(tmp_path, data, count):
    write(tmp_path / "worker-1", data, HOUR), write(tmp_path / "worker-2", data, HOUR)
    ids, (note,) = both(tmp_path)
    assert len(ids) == 2 * count
    assert "worker-1 and" in note
    assert "may not be copies" in note


def test_files_that_start_alike_and_then_differ_are_both_counted_with_a_note(tmp_path):
    write(tmp_path / "a", rows(0, 100) + rows(200, 5), HOUR)
    write(tmp_path / "b", rows(0, 100) + rows(300, 5), HOUR)
    ids, (note,) = both(tmp_path)
    assert (len(ids), "may not be copies" in note) == (210, True)


def test_rows_in_different_partitions_are_different_rows(tmp_path):
    for model in "ab":
        write(tmp_path / f"model={model}/part.jsonl", rows(0, 100), HOUR)
    assert len(both(tmp_path)[0]) == 200


def test_a_file_beside_its_archive_or_under_two_links_counts_once_however_small(tmp_path):
    log = write(tmp_path / "a.log", FEW, HOUR)
    write(tmp_path / "a.log.gz", gzip.compress(FEW.encode()), HOUR)
    os.link(log, tmp_path / "b.log")
    assert both(tmp_path, log) == ([1, 1, 1], [])


def test_an_archive_of_other_rows_beside_a_log_is_read(tmp_path):
    write(tmp_path / "a.log", rows(5, 5), HOUR)
    write(tmp_path / "a.log.gz", gzip.compress(rows(0, 5).encode()), HOUR)
    assert both(tmp_path) == (list(range(10)), [])


def test_a_fingerprint_does_not_change_as_its_file_grows():
    found = {fingerprint(rows(0, count).encode()) for count in range(200)}
    assert len(found - {None}) == 1


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize("count", [2, 100])
@pytest.mark.parametrize("across_disks", [False, True])
@pytest.mark.parametrize("route", [["done"], ["away", "live"], ["away", "done"]])
def test_a_file_that_is_moved_counts_once(tmp_path, route, across_disks, count, stopped):
    path = write(tmp_path / "live/a.jsonl", rows(0, count), HOUR)
    following = Following(tmp_path / "live/*.jsonl", tmp_path / "done/*.jsonl")
    following.read()
    for folder in route:
        if stopped:
            following.restart()
        (new := tmp_path / folder / "a.jsonl").parent.mkdir(exist_ok=True)
        shutil.copy2(path, new) if across_disks else path.rename(new)
        path.unlink(missing_ok=True)
        path = new
        following.read()
    write(path, rows(count, 1), mode="ab")
    assert (following.read(), following.gaps) == (list(range(count + 1)), [])
    assert following.status.problems == [] or route[0] == "away"


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize(
    ("count", "seen_between"), [(2, False), (2, True), (100, False), (100, True)]
)
def test_a_log_rotated_into_an_archive_in_a_subfolder_counts_once(
    tmp_path, count, seen_between, stopped
):
    log = write(tmp_path / "app.log", rows(0, count))
    (following := Following(tmp_path)).read()
    write(log, rows(count, 1), mode="ab")
    write(tmp_path / "old/app.log.1.gz", gzip.compress(log.read_bytes()))
    if seen_between:
        following.read()
    if stopped:
        following.restart()
    log.unlink()
    write(log, rows(count + 1, 2))
    assert (sorted(following.read()), following.gaps) == (list(range(count + 3)), [])


def test_a_mirror_that_is_now_behind_and_now_ahead_adds_no_row(tmp_path):
    following = Following(tmp_path)
    for step, count in enumerate([100, 80, 120, 150, 150, 170, 171]):
        write(tmp_path / "new.tmp", rows(0, count)).replace(tmp_path / "ab"[step % 2])
        following.read()
        following.restart()
    assert (following.read(), following.gaps) == (list(range(171)), [])


def test_a_log_that_is_exported_again_in_place_counts_only_its_new_rows(tmp_path):
    log = write(tmp_path / "export.jsonl", rows(0, 200))
    (following := Following(log)).read()
    for count in 0, 100, 250:
        write(log, rows(0, count))
        following.read()
    assert following.read() == list(range(250))


def test_a_log_that_is_replaced_by_other_rows_says_so(tmp_path):
    log = write(tmp_path / "export.jsonl", rows(0, 100), HOUR)
    (following := Following(log, id=(), in_order=True)).read()
    write(tmp_path / "new", rows(50, 100)).replace(log)
    assert len(following.read()) == 200
    assert "counted twice" in following.status.notes[0]
