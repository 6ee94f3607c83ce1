"""Decoding, and going on after a bad line."""

import io

import pytest

from streamprc._logs import files
from streamprc._logs.files import Log
from streamprc._logs.formats.lines import LineReader
from streamprc._logs.limits import MAX_LINE
from streamprc._logs.values.columns import Values
from streamprc._logs.values.memory import Memory
from tests.logs.reading import layout, pairs, refusal

ROW = '{"y_true": "café", "y_pred": "tea"}'.encode()
PAIR = ("café", "tea")


def cri(tag, text):
    return b"2024-01-01T00:00:00.000000000Z " + tag + b" " + text + b"\n"


@pytest.fixture(params=[files._BLOCK, 8])
def any_block_size(request, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", request.param)


@pytest.mark.usefixtures("any_block_size")
def test_files_joined_end_to_end_may_each_have_a_byte_order_mark():
    assert pairs((b"\xef\xbb\xbf" + ROW + b"\r\n") * 2) == [PAIR] * 2


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize("between", [b"", cri(b"stderr P", b"10%"), cri(b"stderr F", b"\xff")])
def test_container_row_may_be_cut_at_any_byte(between):
    for cut in range(1, len(ROW)):
        parts = cri(b"stdout P", ROW[:cut]) + between + cri(b"stdout F", ROW[cut:])
        assert pairs(parts + cri(b"stdout F", ROW)) == [PAIR] * 2


def test_unfinished_progress_bar_holds_up_no_row():
    reader = LineReader(layout())
    block = cri(b"stderr P", b"10%") + cri(b"stdout F", ROW) + cri(b"stdout P", ROW[:9])
    parsed = reader.parse(reader.decode(block, 1)[0], 1, final=False)
    assert (parsed.fields.lines.tolist(), parsed.lines) == ([2], 2)


def test_container_row_in_another_encoding_is_refused():
    assert "line 1: the text is not utf-8" in refusal(cri(b"stdout F", ROW.replace(b"\xc3", b"")))


def test_log_that_does_not_stop_loses_only_its_bad_lines():
    lines = [b"y_true,y_pred", b"1,1", b"\xff,1", b"1", b"x" * (2 * MAX_LINE + 9), b"0,0"]
    stream = io.BufferedReader(io.BytesIO(b"\n".join(lines)))
    blocks = list(Log(stream, "log", Values(layout(), Memory()), stops=False).fields())
    assert [line for fields in blocks for line in fields.lines] == [2, 6]
    assert [bad.line for fields in blocks for bad in fields.bad] == [3, 4, 5]
