"""A whole text, cut into blocks of lines and parsed."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from streamprc._logs.formats.delimited import UNCLOSED
from streamprc._logs.formats.lines import LineReader
from streamprc._logs.limits import MAX_LINE
from streamprc._logs.rows import BadLine, Fields, Parsed

_TOO_LONG = f"the line is longer than the limit of {MAX_LINE >> 20} MiB."


def whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes | None]:
    """Blocks of them, and None in place of a line that is too long."""
    rest, is_skipping = b"", False
    for piece in pieces:
        first_end = piece.find(b"\n")
        if not is_skipping and len(rest) + (len(piece) if first_end < 0 else first_end) > MAX_LINE:
            yield None
            rest, is_skipping = b"", True
        if first_end < 0:
            rest += b"" if is_skipping else piece
            continue
        start, end = first_end + 1 if is_skipping else 0, piece.rfind(b"\n") + 1
        if start < end:
            yield b"".join([rest, memoryview(piece)[start:end]])
        rest, is_skipping = piece[end:], False
    yield rest


def parse_blocks(blocks: Iterator[bytes | None], reader: LineReader) -> Iterator[Fields]:
    """Each block is parsed in a thread while the caller counts the one before."""
    line, unread = 1, b""
    parsed: list[Fields] = []
    block = next(blocks, b"")
    with ThreadPoolExecutor(1) as pool:
        while block != b"" or unread:
            parsing = pool.submit(_parse_block, reader, unread + (block or b""), line, not block)
            yield from parsed
            was_too_long, block = block is None, next(blocks, b"")
            fields, count, unread = parsing.result()
            parsed, line = [fields], line + count
            if was_too_long or len(unread) > MAX_LINE:
                reason = _TOO_LONG if was_too_long else UNCLOSED
                parsed.append(Fields.of_none(reader.layout, [BadLine(line, reason)]))
                line, unread = line + 1, unread.partition(b"\n")[2]
            if reader.stops and any(fields.bad for fields in parsed):
                break
    yield from parsed
    reader.require_header()


def _parse_block(reader: LineReader, block: bytes, line: int, final: bool) -> Parsed:
    text, undecoded = reader.sift(block, line)
    if undecoded and reader.stops:
        return Parsed(Fields.of_none(reader.layout, undecoded), 0)
    parsed = reader.parse(text, line, final=final)
    bad = sorted([*undecoded, *parsed.fields.bad])
    return parsed._replace(fields=replace(parsed.fields, bad=bad))
