import io
import os
import tracemalloc

import pytest

from streamprc._sources.follow.pipe import PipeFollower
from tests.sources.follow.disk import BLOCK, LONGEST, Reader, Service
from tests.storage.waiting import until


def numbered(follower, size=BLOCK):
    """Each line that has come, with its number; None for one that is too long."""
    is_file = isinstance(follower, Reader)
    while block := follower.step() if is_file else follower.scan() or follower.peek(size):
        if block.too_long:
            yield block.line, None
        yield from enumerate(block.data.splitlines(), block.line)
        if not is_file:
            follower.take(block.data)


def test_a_half_written_line_waits_for_its_end(tmp_path):
    service = Service(tmp_path)
    reader = Reader(service.path)
    service.append(b"one\ntw")
    assert reader.read() == [b"one"]
    service.append(b"o\n")
    assert reader.read() == [b"one", b"two"]


def test_the_last_line_of_a_rotated_file_needs_no_end(tmp_path):
    service = Service(tmp_path)
    reader = Reader(service.path)
    service.append(b"one\ntwo")
    service.rename()
    service.append(b"three\n")
    assert list(numbered(reader)) == [(1, b"one"), (2, b"two"), (1, b"three")]


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_lines_keep_their_numbers_when_they_come_byte_by_byte(tmp_path, end):
    service = Service(tmp_path)
    reader, seen = Reader(service.path), []
    for byte in end.join([b"a", b"", b"x" * 3 * LONGEST, b"b", b"unfinished"]):
        service.append(bytes([byte]))
        seen += numbered(reader)
    assert seen == [(1, b"a"), (2, b""), (3, None), (4, b"b")]


def test_the_longest_line_is_read_and_one_byte_more_is_not(tmp_path):
    service = Service(tmp_path)
    service.append(b"x" * LONGEST + b"\n" + b"y" * (LONGEST + 1) + b"\nz\n")
    reader = Reader(service.path)
    assert list(numbered(reader)) == [(1, b"x" * LONGEST), (2, None), (3, b"z")]


def test_a_restart_inside_a_long_line_goes_on_skipping_it(tmp_path):
    service = Service(tmp_path)
    reader = Reader(service.path)
    service.append(b"x" * 3 * LONGEST)
    reader.stop()
    service.append(b"xx\nnext\n")
    assert list(numbered(reader)) == [(2, b"next")]


def drained(follower):
    seen = []
    until(lambda: seen.extend(numbered(follower, 10_000)) or follower.ended)
    return seen


def test_a_slow_pipe_gives_each_line_as_it_comes():
    out, into = os.pipe()
    follower = PipeFollower("pipe", LONGEST, lambda: io.FileIO(out))
    os.write(into, b"one\ntw")
    assert until(lambda: list(numbered(follower))) == [(1, b"one")]
    assert not follower.ended
    os.write(into, b"o")
    os.close(into)
    assert drained(follower) == [(2, b"two")]


def test_a_long_line_from_a_pipe_is_skipped_in_bounded_memory():
    stream = io.BytesIO(b"x" * 20_000_000 + b"\nnext\n")
    tracemalloc.start()
    try:
        assert drained(PipeFollower("pipe", 100_000, lambda: stream)) == [(1, None), (2, b"next")]
        assert tracemalloc.get_traced_memory()[1] < 4_000_000
    finally:
        tracemalloc.stop()


def test_a_pipe_that_fails_says_so(tmp_path):
    with pytest.raises(FileNotFoundError):
        drained(PipeFollower("pipe", LONGEST, lambda: io.FileIO(tmp_path / "missing")))
