"""A publisher in one process."""

import os
import shutil
import threading

import pytest

from streamprc import Confusion, InputError, Publisher, Segmented, WindowError, gather, load
from streamprc._accumulators.base import core_of
from streamprc._accumulators.records.writer import write
from tests.storage.waiting import published, until
from tests.support import Clock, batched, fed


def test_thread_publishes_until_closed(tmp_path):
    m, threads = Confusion(), set(threading.enumerate())
    with Publisher(m, tmp_path / "new" / "fleet", every="5ms") as publisher:
        assert gather(tmp_path / "new" / "fleet").n == 0
        publisher.start()
        for n in (1, 2):
            m.update(1, 1)
            until(lambda: published(tmp_path / "new" / "fleet") == n)  # noqa: B023
    assert set(threading.enumerate()) <= threads
    m.update(1, 1)
    assert not publisher.flush()
    publisher.close()
    assert gather(tmp_path / "new" / "fleet").n == 2
    with pytest.raises(InputError, match="closed"):
        publisher.start()


def test_close_publishes_the_last_rows_even_after_an_error(tmp_path):
    by = Segmented(Confusion())

    def serve():
        with Publisher(by, tmp_path, every="365000d"):
            by.update("DE", 1, 1)
            raise KeyError

    with pytest.raises(KeyError):
        serve()
    assert gather(tmp_path) == by


def test_unnamed_restart_is_a_new_worker(tmp_path):
    for _ in range(2):
        with Publisher(fed(Confusion(), (1, 1)), tmp_path):
            pass
    assert gather(tmp_path).n == len(os.listdir(tmp_path)) == 2


def test_named_restart_replaces_its_predecessor(tmp_path):
    with Publisher(fed(Confusion(), (1, 1)), tmp_path, name="shard-0"):
        pass
    restored = load(tmp_path / "shard-0.json.gz")
    with Publisher(restored, tmp_path, name="shard-0"):
        restored.update(1, 0)
    assert gather(tmp_path).counts() == (1, 0, 1, 0)


def test_accumulator_published_again_keeps_its_one_file(tmp_path):
    m = Confusion()
    (tmp_path / "link").symlink_to(tmp_path)
    for _ in range(2):
        with Publisher(m, tmp_path), Publisher(m, tmp_path / "link"):
            m.update(1, 1)
    assert gather(tmp_path).n == 2
    with pytest.raises(InputError, match="would count twice"):
        Publisher(m, tmp_path, name="other")


def test_idle_worker_publishes_its_window_emptying(tmp_path):
    clock = Clock(0)
    with Publisher(fed(Confusion("1h", clock=clock), (1, 1)), tmp_path, every="5ms"):
        clock.now = 3600
        until(lambda: published(tmp_path) == 0)


def test_failed_write_is_logged_and_tried_again(tmp_path, caplog):
    blocked, m = tmp_path / "fleet", fed(Confusion(), (1, 1))
    blocked.touch()
    with Publisher(m, blocked, every="5ms") as publisher:
        assert publisher.flush() is False
        until(lambda: len(caplog.records) > 3)
        m.update(1, 1)
        blocked.unlink()
        until(lambda: published(blocked) == 2)
    assert caplog.records[0].name == "streamprc"
    assert f"Could not publish to '{blocked}" in caplog.text


def test_live_worker_whose_file_was_removed_comes_back_whole(tmp_path):
    publisher = Publisher(fed(Confusion(), (1, 1)), tmp_path / "fleet")
    assert publisher.flush()
    shutil.rmtree(tmp_path / "fleet")
    publisher.close()
    assert gather(tmp_path / "fleet").n == 1


def test_relative_directory_does_not_follow_the_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Publisher(m := Confusion(), "fleet"):
        monkeypatch.chdir("fleet")
        m.update(1, 1)
    assert gather(tmp_path / "fleet").n == 1


def test_encoding_is_in_small_pieces_and_lets_updates_through():
    m = batched(Confusion(50_000), [1] * 50_000, [1] * 50_000)
    pieces = write(core_of(m).state())
    first = next(pieces)
    updater = threading.Thread(target=m.update, args=(1, 0))
    updater.start()
    updater.join()
    rest = list(pieces)
    assert max(map(len, rest)) < 10_000
    assert b'"labels":[1]' in b"".join([first, *rest])


@pytest.mark.parametrize("name", ["", "../up", "a/b", ".hidden", "a\n", "a" * 201, 3])
def test_name_that_is_no_plain_file_name_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="names a file"):
        Publisher(Confusion(), tmp_path, name=name)


def test_bad_arguments_are_refused_at_once(tmp_path):
    with pytest.raises(WindowError, match="every is 5"):
        Publisher(Confusion(), tmp_path, every=5)
    with pytest.raises(WindowError, match="A view cannot be published"):
        Publisher(Confusion("1h").last("5m"), tmp_path)
    with pytest.raises(InputError, match="Pass an accumulator"):
        Publisher(tmp_path, Confusion())


def test_two_live_workers_of_one_name_lose_no_rows(tmp_path):
    with Publisher(fed(Confusion(), (1, 1)), tmp_path, name="shard"):
        with pytest.raises(InputError, match="live worker"):
            Publisher(load(tmp_path / "shard.json.gz"), tmp_path, name="shard")
        with Publisher(other := Confusion(), tmp_path, name="shard"):
            other.update(1, 0)
    assert gather(tmp_path).counts() == (1, 0, 1, 0)
