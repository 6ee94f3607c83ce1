"""Which files a directory or a pattern holds, and in which order."""

import gzip

import pytest

from streamprc import InputError
from streamprc._sources.rotation import oldest_first
from tests.sources.reading import Following, ids_in, rows, whole, write

OLDEST_FIRST = [
    ["app.log.10.gz", "app.log.2.gz", "app.log.1", "app.log"],
    ["app.log.10", "app.log.9"],
    ["app.log-20240131", "app.log-20240201.gz", "app.log"],
    ["app.log.2024-01-31", "app.log.2024-02-01", "app.log"],
    ["app-2024-01-31.log", "app.log"],
    ["app.2.log", "app.1.log", "app.log"],
    ["part-2.jsonl", "part-10.jsonl"],
    ["a.log.1", "a.log", "b.log.1", "b.log"],
]


@pytest.mark.parametrize("names", OLDEST_FIRST, ids=lambda names: names[0])
def test_rotated_logs_are_read_oldest_first(tmp_path, names):
    for index, name in enumerate(names):
        data = rows(3 * index, 3).encode()
        write(tmp_path / name, gzip.compress(data) if name.endswith(".gz") else data, age=9)
    wanted = list(range(3 * len(names)))
    for address in tmp_path, tmp_path / "*":
        assert ids_in(whole(address)[0]) == Following(address).read() == wanted


def test_names_from_the_shell_keep_their_order_but_for_rotation():
    assert oldest_first(["z", "a.log", "a.log.1", "b"]) == ["z", "a.log.1", "a.log", "b"]
    assert oldest_first(["a.csv.00", "a.csv.01"]) == ["a.csv.00", "a.csv.01"]


def test_no_log_is_skipped_for_its_name_without_a_word(tmp_path):
    logs = ["license_checks.csv", "readme.jsonl", "_2024.jsonl", "_old/a", "license/a", "x.py/a"]
    for index, name in enumerate(logs):
        write(tmp_path / name, rows(index, 1))
    others = ["README", "LICENSE.txt", "notes.md", "_SUCCESS", ".a.jsonl.crc", "_temporary/0/a"]
    for name in [*others, "a.jsonl.tmp", ".git/config", ".hidden.jsonl", "a.jsonl.bak"]:
        write(tmp_path / name, "no log")
    (batches, status), following = whole(tmp_path), Following(tmp_path)
    assert sorted(ids_in(batches)) == sorted(following.read()) == list(range(len(logs)))
    assert status.notes == following.status.notes
    assert ".hidden.jsonl" in status.notes[0]
    assert "a.jsonl.bak" in status.notes[0]


def test_a_link_to_a_folder_is_walked_once(tmp_path):
    write(tmp_path / "elsewhere/a", rows(0, 2))
    (logs := tmp_path / "logs").mkdir()
    (logs / "link").symlink_to(tmp_path / "elsewhere")
    (logs / "loop").symlink_to(logs)
    assert ids_in(whole(logs)[0]) == Following(logs).read() == [0, 1]


@pytest.mark.parametrize("mark", ["_delta_log/0.json", ".hoodie/x", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("address", [".", "..", "data", "*/*.parquet", "data/*", "../**/*.parquet"])
def test_a_table_is_refused_however_it_is_named(tmp_path, mark, address):
    table = tmp_path / "table"
    files = [write(table / name, "x") for name in ("data/a.parquet", "data/b.parquet", mark)]
    for read in whole, Following:
        with pytest.raises(InputError, match="table, whose files may hold deleted rows"):
            read(table / address)
    with pytest.raises(InputError, match="table, whose files"):
        whole(*files[:2])
