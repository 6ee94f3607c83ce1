"""A whole log, of any format, as a stream of rows. The first bad line ends it."""

import gzip
import io
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import IO, Any

from streamprc._errors import InputError
from streamprc._logs import parquet
from streamprc._logs.delimited import UNCLOSED
from streamprc._logs.layout import Layout
from streamprc._logs.limits import MAX_LINE
from streamprc._logs.lines import LineReader, undecodable
from streamprc._logs.rows import BadLine, Fields, Rows
from streamprc._logs.values import Values

_GZIP = b"\x1f\x8b"
_BLOCK = 2 << 20  # characters; no more than MAX_LINE, so only a block's last line can pass that


class Log:
    """`stream` must be buffered. Errors start with `name`, and the line if there is one."""

    def __init__(self, stream: Any, name: str, layout: Layout) -> None:
        self.name = name
        self._stream, self._layout = stream, layout
        self._unit = "line"

    def error(self, line: int, reason: str) -> InputError:
        return InputError(f"{self.name}, {self._unit} {line:,}: {reason}")

    def __iter__(self) -> Iterator[Rows]:
        values, bad = Values(self._layout), None
        try:
            with ExitStack() as stack:
                for fields in self._fields(stack):
                    rows, refused = values.read(fields)
                    if bad := next(refused, None):
                        break
                    yield rows
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        except UnicodeError:
            raise InputError(f"{self.name}: {undecodable(self._layout.encoding)}") from None
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(f"{self.name}: the gzip data is damaged: {error}.") from None
        if bad:
            raise self.error(*bad)

    def _fields(self, stack: ExitStack) -> Iterator[Fields]:
        stream = self._stream
        if zipped := stream.peek().startswith(_GZIP):
            stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
        if not stream.peek(len(parquet.MAGIC)).startswith(parquet.MAGIC):
            text = io.TextIOWrapper(stream, self._layout.encoding)
            stack.callback(text.detach)
            return _read_lines(text, self._layout, stack.enter_context(ThreadPoolExecutor(1)))
        self._unit = "row"
        if zipped or not stream.seekable():  # Parquet is read from its end.
            packed, stream = stream, stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(packed, stream)
        return parquet.read_parquet(stream, self._layout)


def _read_lines(text: IO[str], layout: Layout, pool: ThreadPoolExecutor) -> Iterator[Fields]:
    """Each block is parsed in the pool while the caller counts the one before."""
    reader, line, unread = LineReader(layout), 1, b""
    parsed: list[Fields] = []
    block, whole = _next_block(text)
    while block or unread:
        data = unread + block
        parsing = pool.submit(reader.parse, data, line, final=not block)
        yield from parsed
        block, next_whole = _next_block(text) if whole else (b"", False)
        fields, count, unread = parsing.result()
        parsed, line, whole = [fields], line + count, next_whole
        if len(unread) > MAX_LINE:
            yield from (fields, Fields.of_none(layout, [BadLine(line, UNCLOSED)]))
    yield from parsed
    if not whole:
        reason = f"the line is longer than the limit of {MAX_LINE:,} characters."
        yield Fields.of_none(layout, [BadLine(line, reason)])
    reader.finish()


def _next_block(text: IO[str]) -> tuple[bytes, bool]:
    """Whole lines, and False if the line after them is too long."""
    block = text.read(_BLOCK)
    if not block or block.endswith("\n"):
        return block.encode(), True
    start = block.rfind("\n") + 1
    room = MAX_LINE - (len(block) - start)
    rest = text.readline(room + 1).removesuffix("\n")
    if len(rest) > room:
        return block[:start].encode(), False
    return f"{block}{rest}\n".encode(), True
