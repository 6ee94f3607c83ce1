"""`save` leaves the old state or the new one."""

import errno
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamprc import Confusion, InputError, gather, load, loads, save
from streamprc._storage.blobs import dumps_with, loads_with
from streamprc._storage.files import load_with, save_with
from tests.support import ROOT, run_python

OLD, NEW = Confusion.from_counts(tp=1), Confusion.from_counts(fn=2)
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@pytest.fixture
def path(tmp_path):
    save(OLD, tmp_path / "m.json.gz")
    return tmp_path / "m.json.gz"


def test_save_replaces_the_file_and_leaves_no_other(path):
    save(NEW, str(path))
    assert load(path) == NEW
    assert os.listdir(path.parent) == [path.name]


def test_extra_is_stored_with_the_counts_and_load_ignores_it(path):
    extra = {'odd "name"': [1, None, {"offset": 2**70}], "é": 0.1, "": {}}
    save_with(NEW, path, extra)
    assert load_with(path) == loads_with(dumps_with(NEW, extra)) == (NEW, extra)
    assert load(path) == loads(path.read_bytes()) == NEW


KILLED_AT_A_CALL = """
import os, signal, sys
from streamprc import Confusion, save

def count(frame, event, function):
    global calls
    if event in ("c_call", "c_return") and frame.f_code.co_filename.endswith("files.py"):
        calls -= 1
        if not calls:
            os.kill(os.getpid(), signal.SIGKILL)

for moment in range(1, 1000):
    os.mkdir(directory := f"{sys.argv[1]}/{moment}")
    save(Confusion.from_counts(tp=1), f"{directory}/m.json.gz")
    if not os.fork():
        calls = moment
        sys.setprofile(count)
        save(Confusion.from_counts(fn=2), f"{directory}/m.json.gz")
        os._exit(0)
    if not os.wait()[1]:
        break
"""


@posix_only
def test_kill_around_any_system_call_leaves_the_old_state_or_the_new(tmp_path):
    run_python("-c", KILLED_AT_A_CALL, tmp_path)
    directories = sorted(tmp_path.iterdir(), key=lambda directory: int(directory.name))
    states = [gather(directory) for directory in directories]
    old = states.count(OLD)
    assert states == [OLD] * old + [NEW] * (len(states) - old)
    assert 5 < old < len(states) - 2
    assert any(len(os.listdir(directory)) == 2 for directory in directories)


@posix_only
def test_write_that_runs_out_of_room_leaves_the_old_state(path):
    script = """if True:
        import resource, sys
        from streamprc import Confusion, save
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))
        save(Confusion(), sys.argv[1])
    """
    done = subprocess.run([sys.executable, "-Bc", script, path], capture_output=True, cwd=ROOT)
    assert f"File too large: '{path}'" in done.stderr.decode()
    assert load(path) == OLD
    assert os.listdir(path.parent) == [path.name]


def test_full_disk_that_shows_only_on_syncing_leaves_the_old_state(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*m\.json\.gz"):
        save(NEW, path)
    assert load(path) == OLD
    assert os.listdir(path.parent) == [path.name]


@posix_only
def test_file_is_synced_before_the_rename_and_its_directory_after(path, monkeypatch):
    synced = []

    def note(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), load(path)))

    monkeypatch.setattr(os, "fsync", note)
    save(NEW, path)
    assert synced == [(False, OLD), (True, NEW)]


def test_readers_and_writers_of_one_path_never_see_half_a_file(path):
    def turn(index):
        save([OLD, NEW][index % 2], path)
        return load(path)

    with ThreadPoolExecutor(4) as pool:
        assert all(m in (OLD, NEW) for m in pool.map(turn, range(60)))


@posix_only
def test_permissions_and_links_survive(path):
    link = path.with_name("link")
    link.symlink_to(path.name)
    path.chmod(0o640)
    save(NEW, link)
    assert link.is_symlink()
    assert (load(path), stat.S_IMODE(path.stat().st_mode)) == (NEW, 0o640)


@posix_only
def test_what_is_not_a_regular_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for target in (tmp_path / "pipe", tmp_path):
        with pytest.raises(InputError, match="not a regular file"):
            save(NEW, target)


def test_missing_file_or_directory_is_named(tmp_path):
    for action in (load, lambda path: save(NEW, path)):
        with pytest.raises(FileNotFoundError, match=r"absent.m\.json\.gz"):
            action(tmp_path / "absent" / "m.json.gz")


def test_arguments_in_the_wrong_order_or_of_the_wrong_type_are_refused(path):
    with pytest.raises(InputError, match="Pass an accumulator"):
        save(path, NEW)
    for bad in (0, "", path.read_bytes()):
        with pytest.raises(InputError, match="Pass a path"):
            load(bad)
