import gzip
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from streamprc._sources import content
from streamprc._sources.follow import cursor, listing
from tests.sources.follow.disk import Reader, Service


@pytest.fixture
def service(tmp_path):
    return Service(tmp_path)


@pytest.fixture
def reader(service):
    reader = Reader(service.path)
    service.write(3)
    reader.read()
    return reader


def assert_each_once(service, reader):
    assert [line for line in reader.read() if line != b"header"] == service.written
    assert not reader.lost


STEPS = {
    "write": lambda service, reader: service.write(),
    "write many": lambda service, reader: service.write(200),
    "write half": lambda service, reader: service.write_half(),
    "rename": lambda service, reader: service.rename(),
    "copy and truncate": lambda service, reader: service.copy_and_truncate(),
    "compress": lambda service, reader: service.compress(),
    "compress later": lambda service, reader: service.compress(service.numbered(2)),
    "read a little": lambda service, reader: reader.step(),
    "read": lambda service, reader: reader.read(),
    "save": lambda service, reader: reader.save(),
    "crash": lambda service, reader: reader.crash(),
}


@settings(max_examples=5 * settings.default.max_examples)
@given(st.lists(st.sampled_from(list(STEPS)), min_size=8, max_size=30), st.booleans())
@example(["read", "write", "copy and truncate", "rename"], False)
@example(["rename", "rename", "read", "rename", "compress", "save", "crash"], True)
@example(["write", "rename", "write half", "read", "write", "compress", "save", "crash"], False)
def test_every_line_comes_once_and_in_order_whatever_happens(steps, with_header):
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Path(folder), b"header\n" * with_header)
        reader = Reader(service.path)
        for step in steps:
            STEPS[step](service, reader)
        service.write()
        assert_each_once(service, reader)


def test_files_rotated_before_the_first_start_are_left_out(service):
    service.write(2)
    service.rename()
    service.write(1)
    assert Reader(service.path).read() == [b"row 2"]


def test_a_log_that_does_not_exist_yet_is_waited_for(tmp_path):
    reader = Reader(tmp_path / "logs" / "app.log")
    assert reader.read() == []
    (tmp_path / "logs").mkdir()
    service = Service(tmp_path / "logs")
    service.write(2)
    assert_each_once(service, reader)


def test_the_old_file_is_followed_until_the_writer_moves_on(service, reader):
    service.rename()
    reader.read()
    service.write(2, service.numbered(1))
    service.write(2)
    assert_each_once(service, reader)


def test_half_a_line_in_an_old_file_that_is_still_busy_waits(service, reader, monkeypatch):
    service.append(b"hal")
    service.rename()
    service.append(b"new\n")
    monkeypatch.setattr(cursor, "QUIET_SECONDS", float("inf"))
    reader.read()
    service.append(b"f\n", service.numbered(1))
    assert reader.read() == [*service.written, b"new", b"half"]


def test_a_removed_file_is_finished(service, reader):
    service.write(2)
    service.path.unlink()
    service.write(2)
    assert_each_once(service, reader)


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize("backup", [None, "app.log~"])
@pytest.mark.parametrize("unread", [0, 200])
@pytest.mark.parametrize("then", ["", "rename", "rename, compress"])
def test_a_replacement_goes_on_after_what_was_read(service, reader, stopped, backup, unread, then):
    for _ in range(3):
        if stopped:
            reader.stop()
        service.write(unread)
        service.write_half()
        service.replace(backup)
        service.write()
        for step in filter(None, then.split(", ")):
            STEPS[step](service, reader)
        service.write(2)
        assert_each_once(service, reader)


@pytest.mark.parametrize("stopped", [False, True])
def test_a_spare_copy_does_not_make_a_replacement_a_rotation(service, reader, stopped):
    if stopped:
        reader.stop()
    service.append(service.path.read_bytes(), service.path.with_name("app.log.tmp"))
    service.replace()
    service.write()
    assert_each_once(service, reader)


@pytest.mark.parametrize("stopped", [False, True])
@pytest.mark.parametrize(
    ("name", "packed"), [("app.log.1", True), ("app.log.1", False), ("x", False)]
)
def test_a_rotation_counts_rows_that_repeat_the_old_file(service, reader, stopped, packed, name):
    if stopped:
        reader.stop()
    same = service.path.read_bytes()
    old = service.path.rename(service.path.with_name(name))
    if packed:
        service.compress(old)
    service.append(same + b"more\n")
    assert reader.read() == [*service.written * 2, b"more"]
    assert not reader.lost


def test_rows_added_to_a_finished_file_are_counted_once(service, reader):
    service.rename()
    service.write(2)
    reader.read()
    service.append(b"late\n", service.numbered(1))
    service.rename()
    service.write(2)
    assert sorted(reader.read()) == sorted([*service.written, b"late"])
    assert not reader.lost


@pytest.mark.parametrize("change", ["touch", "compress"])
def test_a_finished_file_that_looks_new_is_not_read_again(service, reader, change):
    service.rename()
    service.write(2)
    reader.stop()
    if change == "touch":
        service.stamp(service.numbered(1))
    else:
        service.compress(keep_age=False)
    service.rename()
    service.write(2)
    assert_each_once(service, reader)


def test_archives_that_hold_the_same_are_each_read(tmp_path):
    service = Service(tmp_path)
    reader = Reader(service.path)
    for read_at_once in True, True, False, False, True:
        service.append(b"same\nsame\n")
        if read_at_once:
            reader.read()
        service.rename()
        service.compress(keep_age=False)
    service.write()
    assert reader.read() == [b"same"] * 10 + service.written


def test_files_of_one_age_and_one_content_are_each_read(service, reader):
    reader.stop()
    for _ in range(3):
        service.rename()
        service.append(b"same\nsame\n")
    for path in service.path.parent.iterdir():
        os.utime(path, (1.5e9, 1.5e9))
    assert reader.read() == service.written + [b"same"] * 6


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("shape", ["app.log-2024010{}", "app-2024-01-0{}T10.log", "app.{}.log"])
def test_other_ways_to_name_rotated_files_are_recognised(service, reader, shape, packed):
    reader.stop()
    for day in 1, 2:
        service.write(2)
        old = service.path.rename(service.path.with_name(shape.format(day)))
        if packed:
            service.compress(old)
    service.write(2)
    assert_each_once(service, reader)


def test_a_file_renamed_to_anything_is_found(service, reader):
    reader.stop()
    service.write(2)
    service.path.rename(service.path.with_name("yesterday"))
    service.write(2)
    assert_each_once(service, reader)


def test_another_services_log_is_left_alone(service, reader):
    service.rename()
    for name in "app-2.log", "app.log.bak", "apple.log.1":
        service.append(b"foreign\n", service.path.with_name(name))
    service.path.with_name("app.log.7").mkdir()
    service.write(2)
    assert_each_once(service, reader)


@pytest.mark.parametrize("header", [b"", b"header\n"])
@pytest.mark.parametrize("other", ["labels.log.1", "labels.log.1.gz", "app-error.log.1.gz"])
@pytest.mark.parametrize("rotated", [False, True])
def test_a_log_without_rows_does_not_adopt_another_services_file(tmp_path, header, other, rotated):
    service = Service(tmp_path, header)
    (reader := Reader(service.path)).stop()
    service.write(3)
    if rotated:  # Compressing frees the inode, and the next new file gets it.
        service.rename()
        os.link(service.numbered(1), tmp_path / other)
        service.compress()
    rows = header + b"other 1\nother 2\n"
    (tmp_path / other).write_bytes(gzip.compress(rows) if other.endswith(".gz") else rows)
    service.stamp(tmp_path / other)
    service.write(2)
    assert_each_once(service, reader)


@pytest.mark.parametrize("name", ["app.log.old", "app-2024-01-31.log", "yesterday"])
def test_a_log_without_rows_is_found_by_a_like_name_or_reported(service, name):
    (reader := Reader(service.path)).stop()
    service.write(2)
    service.path.rename(service.path.with_name(name))
    service.write(1)
    expected = (service.written[2:], 1) if name == "yesterday" else (service.written, 0)
    assert (reader.read(), len(reader.lost)) == expected


def test_a_link_that_moves_to_a_new_file_is_followed(tmp_path):
    service, link = Service(tmp_path), tmp_path / "current"
    reader = Reader(link)
    for day in 1, 2, 3:
        service.write(2, tmp_path / f"day-{day}.log")
        link.unlink(missing_ok=True)
        link.symlink_to(f"day-{day}.log")
        assert_each_once(service, reader)


@pytest.mark.parametrize("refill", [1, 50])
@pytest.mark.parametrize("stopped", [False, True])
def test_truncation_without_a_copy_is_reported(service, reader, stopped, refill):
    if stopped:
        reader.stop()
    os.truncate(service.path, 0)
    service.write(refill)
    assert reader.read() == service.written
    assert len(reader.lost) == 1
    assert "after line 3 are gone for good" in reader.lost[0]
    assert "may be counted again" in reader.lost[0]


@pytest.mark.parametrize("rows", [0, 3])
def test_a_file_removed_during_a_stop_is_reported(service, rows):
    reader = Reader(service.path)
    service.write(rows)
    reader.stop()
    service.append(b"gone\n")
    service.rename()
    service.numbered(1).unlink()
    service.write(2)
    assert reader.read() == service.written
    assert "gone for good" in reader.lost[0]


def test_files_removed_while_an_older_one_is_being_read_are_reported(service, reader):
    service.rename()
    service.append(b"gone\n")
    for _ in range(2):
        service.rename()
        service.write()
    for number in 2, 3:
        service.numbered(number).unlink()
    assert reader.read() == service.written
    assert "rotated faster than it is read" in reader.lost[0]


def test_a_copy_that_missed_the_last_rows_is_not_counted_again(service, reader):
    service.append(service.path.read_bytes(), service.numbered(1))
    service.write(2)
    reader.read()
    os.truncate(service.path, 0)
    service.write(2)
    assert reader.read() == service.written


def test_the_hole_left_by_a_writer_that_keeps_its_offset_is_skipped(service, reader):
    service.copy_and_truncate()
    os.truncate(service.path, 1000)
    service.write(2)
    assert_each_once(service, reader)


def test_a_damaged_archive_is_reported_and_passed(service, reader):
    reader.stop()
    service.rename()
    service.append(b"not gzip", service.numbered(0, ".gz"))
    service.write(2)
    assert reader.read() == service.written
    assert "app.log.0.gz is damaged" in reader.lost[0]


@pytest.mark.parametrize("rotate", [Service.rename, Service.copy_and_truncate])
def test_a_file_that_cannot_be_opened_for_a_while_loses_nothing(
    service, reader, monkeypatch, rotate
):
    def refuse(path, *_):
        raise PermissionError(13, "Permission denied", path)

    service.write(2)
    rotate(service)
    service.write(2)
    monkeypatch.setattr(content, "_open_shared", refuse)
    reader.read()
    assert "cannot be read: Permission denied" in "".join(reader.follower.problems)
    monkeypatch.undo()
    reader.stop()
    assert_each_once(service, reader)


def test_the_times_of_rotated_files_do_not_decide_which_are_read(service, reader):
    reader.stop()
    for age in 2e9, 5, 1.5e9:
        service.write(2)
        os.utime(service.path, (age, age))
        service.rename()
    service.write()
    assert_each_once(service, reader)


def test_a_file_from_before_the_start_stays_out_when_it_is_compressed(service):
    service.append(b"old\nolder\n")
    service.rename()
    reader = Reader(service.path)
    service.compress(keep_age=False)
    service.write(2)
    assert_each_once(service, reader)


def test_a_copy_is_not_read_before_its_truncation(service, reader):
    service.write(2)
    service.append(service.path.read_bytes(), service.numbered(1))
    assert_each_once(service, reader)
    os.truncate(service.path, 0)
    service.write(2)
    assert_each_once(service, reader)


def test_a_forgotten_empty_file_does_not_take_the_archive_of_another(service):
    reader = Reader(service.path)
    service.rename()
    service.write(3)
    reader.read()
    service.numbered(1).unlink()
    service.rename()
    service.compress()
    service.write()
    assert_each_once(service, reader)


def test_an_archive_made_since_the_scan_is_read_no_further_than_the_scan_saw(service, reader):
    service.write(20)
    reader.follower.scan()
    reader.follower.close()
    seen = list(service.written)
    for _ in range(2):
        service.write(5)
        service.rename()
        service.compress()
    while reader.take_block():
        pass
    assert reader.lines == seen
    assert_each_once(service, reader)


def test_catching_up_looks_at_each_file_a_few_times(service, reader, monkeypatch):
    reader.stop()
    for day in range(100):
        service.write(2)
        service.path.rename(f"{service.path}-2024{day:04}")
    service.write()
    looks, sight = [], listing._entry
    monkeypatch.setattr(listing, "_entry", lambda *x: looks.append(x) or sight(*x))
    assert_each_once(service, reader)
    assert len(looks) < 5 * 100
