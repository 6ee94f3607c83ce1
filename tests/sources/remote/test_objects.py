import gzip
import io
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamprc._errors import InputError
from streamprc._sources.remote import listing, objects
from tests.cli.running import streamprc
from tests.sources.reading import Following, ids_in, rows, whole


def parquet(first, count):
    ids, file = range(first, first + count), io.BytesIO()
    pq.write_table(pa.table({"id": ids, "y_true": [i % 2 for i in ids]}), file)
    return file.getvalue()


def zipped(first, count):
    return gzip.compress(rows(first, count).encode())


def test_prefix_is_read_as_a_directory_is(bucket):
    bucket.put("logs/day=2/part-10.parquet", parquet(6, 3))
    bucket.put("logs/day=2/part-9.jsonl.gz", zipped(3, 3))
    bucket.put("logs/day=1/part.jsonl", rows(0, 3))
    for key in "logs/_SUCCESS", "logs/_temporary/0.jsonl", "logs/README.md", "logs2/a.jsonl":
        bucket.put(key, rows(90, 1))
    batches, _ = whole(bucket.address("logs"), by=("day",))
    assert ids_in(batches) == list(range(9))
    assert [key for x in batches for key in x.rows.keys.to_pylist()] == ["1"] * 3 + ["2"] * 6


@pytest.mark.parametrize(
    ("paths", "ids"),
    [
        (["a/*.jsonl"], [0]),
        (["**/?.jsonl"], [0, 1, 3]),
        (["*/b/"], [1]),
        (["a/2.log"], [2]),
        (["a/b/", "a/"], [0, 1, 2]),
    ],
)
def test_patterns_name_each_object_once(bucket, paths, ids):
    for n, key in enumerate(["a/0.jsonl", "a/b/1.jsonl", "a/2.log", "3.jsonl"]):
        bucket.put(key, rows(n, 1))
    assert sorted(ids_in(whole(*map(bucket.address, paths))[0])) == ids


def test_endpoint_may_come_from_the_environment(bucket):
    bucket.put("a.jsonl", rows(0, 2))
    assert ids_in(whole(f"s3://{bucket.name}")[0]) == [0, 1]


def test_other_stores_of_arrow_are_read_alike(tmp_path):
    (tmp_path / "a.jsonl").write_text(rows(0, 2))
    assert Following(f"{tmp_path.as_uri()}/*.jsonl").read() == [0, 1]


def test_listing_goes_past_its_first_page(bucket):
    from moto.core import DEFAULT_ACCOUNT_ID
    from moto.s3.models import s3_backends

    for n in range(1_010):
        s3_backends[DEFAULT_ACCOUNT_ID]["aws"].put_object(bucket.name, f"a{n}.md", b"x")
    bucket.put("z.jsonl", rows(0, 2))
    assert ids_in(whole(bucket.address())[0]) == [0, 1]
    assert any("continuation-token" in request for request in bucket.server.requests[-5:])


def test_poll_costs_no_more_with_history_and_still_finds_a_late_object(bucket):
    days, requests = 16, bucket.server.requests
    for day in range(days):
        bucket.put(f"logs/day={day:02}/b.jsonl", rows(day, 1))
    log = Following(bucket.address("logs/"))
    assert log.read() == list(range(days))
    before = len(requests)
    log.read()
    assert len(requests) - before <= 2 * (1 + listing.NEWEST_FOLDERS + listing.QUIET_FOLDERS)
    bucket.put("logs/day=16/b.jsonl", rows(16, 1))
    assert log.read()[days:] == [16]
    bucket.put("logs/day=00/a.jsonl", rows(17, 1))
    for _ in range(days // listing.QUIET_FOLDERS // 2 + 1):
        log.read()
    log.restart()
    assert log.read() == list(range(18))


@pytest.mark.parametrize("written", [rows, zipped, parquet])
def test_object_that_is_written_again_with_more_rows_gives_only_those(bucket, written):
    bucket.put("log", written(0, 5))
    log = Following(bucket.address())
    log.read()
    bucket.put("log", written(0, 40))
    log.restart()
    assert log.read() == list(range(40))
    assert not log.gaps


def test_log_overwritten_with_other_rows_is_a_gap_and_is_not_counted_twice(bucket):
    bucket.put("a.jsonl", rows(0, 5))
    log = Following(bucket.address())
    log.read()
    bucket.put("a.jsonl", rows(1, 5) + rows(0, 1))
    assert log.read() == log.read() == list(range(5))
    [gap] = log.gaps
    assert f"s3://{bucket.name}/a.jsonl was overwritten" in gap


def test_labels_overwritten_at_once_and_at_the_same_size_are_read_again(bucket, monkeypatch):
    monkeypatch.setattr(objects, "TICK_SECONDS", 1)
    bucket.put("a.jsonl", rows(0, 2))
    labels = Following(bucket.address("a.jsonl"), is_of_labels=True)
    labels.read()
    bucket.put("a.jsonl", rows(2, 2))
    assert labels.read() == [0, 1, 2, 3]


def test_restart_goes_on_in_the_middle_of_an_object(bucket, monkeypatch):
    monkeypatch.setattr(objects, "BATCH_LINES", 4)
    bucket.put("a.parquet", parquet(0, 10))
    log = Following(bucket.address())
    log.source.scan()
    log.batches.append(next(x for x in iter(log.source.read, None) if len(x.rows)))
    log.restart()
    assert len(ids_in(log.batches)) == 4
    assert log.read() == list(range(10))


def test_large_object_comes_in_pieces(bucket, monkeypatch):
    monkeypatch.setattr(objects, "CHUNK_BYTES", 100)
    bucket.put("a.jsonl", rows(0, 10))
    assert Following(bucket.address()).read() == list(range(10))


def test_damaged_object_is_told_once_and_holds_up_no_other(bucket):
    bucket.put("a.parquet", parquet(0, 3)[:-9])
    bucket.put("b.jsonl", rows(3, 1) + "{oops\n" + rows(4, 1))
    log = Following(bucket.address())
    assert log.read() == log.read() == [3, 4]
    assert [bad.line for batch in log.batches for bad in batch.bad] == [2]
    [gap] = log.gaps
    assert "a.parquet" in gap


def test_empty_prefix_is_waited_for_and_deleted_objects_are_forgotten(bucket, monkeypatch):
    monkeypatch.setattr(objects, "FORGET_SECONDS", 0)
    log = Following(address := bucket.address("logs/"))
    assert (log.read(), log.status.missing) == ([], [address])
    bucket.put("logs/a.jsonl", rows(0, 1))
    assert (log.read(), log.status.missing) == ([0], [])
    bucket.server.client.delete_object(Bucket=bucket.name, Key="logs/a.jsonl")
    log.read()
    time.sleep(0.01)
    log.read()
    assert log.source.position()["sources"]["s3"] == {address: {}}


def test_labels_under_the_prefix_of_the_log_are_no_part_of_it(bucket):
    bucket.put("a.csv", "id,y_pred\n1,1\n2,0\n")
    bucket.put("truths/a.csv", "id,y_true\n1,1\n2,1\n")
    flags = ["--labels", bucket.address("truths/"), "--id", "id", "--json"]
    assert streamprc("report", bucket.address(), flags).json["accuracy"] == 0.5


def test_wrong_credentials_get_one_line(bucket, monkeypatch):
    bucket.put("a.jsonl", rows(0, 1))
    monkeypatch.setattr("moto.settings.INITIAL_NO_AUTH_ACTION_COUNT", 0)
    assert "access is denied" in streamprc("report", [bucket.address("a.jsonl")]).refusal


def test_state_of_a_monitor_must_be_a_file(bucket):
    refusal = streamprc("watch", [bucket.address(), "--state", bucket.address("state")]).refusal
    assert "Pass a local file" in refusal


def test_wrong_addresses_are_refused(bucket):
    bucket.put("table/_delta_log/0.json", "{}")
    with pytest.raises(InputError, match="a Delta table"):
        whole(bucket.address("table/"))
    with pytest.raises(InputError, match="There is no log at s3://"):
        whole(bucket.address("typo/"))
    with pytest.raises(InputError, match="no such bucket"):
        Following(bucket.address("logs/").replace(bucket.name, "typo"))
