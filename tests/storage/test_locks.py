import subprocess
import sys

from streamprc._storage.locks import FileLock

ADD = """
import pathlib, sys
from streamprc._storage.locks import FileLock
path = pathlib.Path(sys.argv[1])
for _ in range(200):
    with FileLock(sys.argv[1], wait=True):
        path.write_text(str(int(path.read_text()) + 1))
"""


def test_processes_that_share_a_file_take_turns(tmp_path):
    (path := tmp_path / "count").write_text("0")
    with FileLock(str(path)):
        children = [subprocess.Popen([sys.executable, "-c", ADD, path]) for _ in range(3)]
    assert [child.wait() for child in children] == [0] * 3
    assert path.read_text() == "600"
