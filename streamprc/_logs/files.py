"""A whole log, of any format, as a stream of rows."""

import gzip
import io
import re
import shutil
import tempfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import IO, Any

from streamprc._errors import InputError
from streamprc._logs.folders import folder_columns
from streamprc._logs.formats import parquet
from streamprc._logs.formats.blocks import parse_blocks, whole_lines
from streamprc._logs.formats.json_lines import array_as_lines
from streamprc._logs.formats.lines import JSON, LineReader
from streamprc._logs.formats.text import decode, wrong_encoding
from streamprc._logs.layout import Layout
from streamprc._logs.limits import MAX_ARRAY, MAX_LINE
from streamprc._logs.rows import Fields, Origin, Rows
from streamprc._logs.values.columns import Values

# Zip (which .xlsx is), .xls, bzip2, xz, Zstandard and Feather, none of which an encoding mends.
_UNREAD = re.compile(rb"PK\x03\x04|\xd0\xcf\x11\xe0|BZh.1AY|\xfd7zXZ|\(\xb5/\xfd|(?:ARROW|FEA)1\0")
_ARRAY = re.compile(rb'\s*+\[\s*+(\{(?=\s*+["}])|\](?=\s*+\Z)|[-0-9"[]|true|false|null)')
_GZIP = b"\x1f\x8b"
_BLOCK = MAX_LINE  # So only a line that spans blocks can be too long.


class Log:
    """`stream` must be buffered. Errors start with `name`, and the line if there is one.

    If it `stops`, the first bad line is the last that is read.
    """

    def __init__(self, stream: IO[bytes], name: str, values: Values, *, stops: bool = True) -> None:
        self.name, self._folders = name, folder_columns(name)
        self._stream, self._values, self._stops = stream, values, stops
        self._layout = values.layout.given(self._folders)
        self.origin = Origin(name)

    def error(self, line: int, reason: str) -> InputError:
        return InputError(f"{self.origin.at(line)}: {reason}")

    def rows(self, fields: Fields) -> Rows:
        rows, refused = self._values.read(fields)
        if bad := next(refused, None):
            raise self.error(*bad)
        return rows

    def fields(self) -> Generator[Fields, None, None]:
        try:
            with ExitStack() as stack:
                for fields in self._fields(stack):
                    yield replace(fields.filled(self._layout, self._folders), origin=self.origin)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        except UnicodeError:
            raise InputError(f"{self.name}: {wrong_encoding(self._layout.encoding)}") from None
        except (gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(f"{self.name}: the gzip data is damaged: {error}.") from None

    def _fields(self, stack: ExitStack) -> Iterator[Fields]:
        stream: Any = self._stream  # No one type has all that buffered streams can do.
        if not stream.seekable():  # A second buffer waits until it is full, so a peek is enough.
            stream = io.BufferedReader(stream)
            stack.callback(stream.detach)
        if zipped := stream.peek().startswith(_GZIP):
            stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
        start = stream.peek(len(parquet.MAGIC))
        if _UNREAD.match(start):
            raise InputError(
                "this is not CSV, JSON or Parquet, plain or gzipped, which are the formats "
                "that are read. Save the log as CSV, or unpack it."
            )
        if not start.startswith(parquet.MAGIC):
            pieces = decode(iter(partial(stream.read, _BLOCK), b""), self._layout.encoding)
            first = next(pieces, b"")
            blocks = whole_lines(chain([first], pieces))
            if is_array := _is_array(first, self._layout):
                self.origin = Origin(self.name, "item")
                blocks = array_as_lines(_whole(chain([first], pieces)))
            reader = LineReader(self._layout, JSON if is_array else None, stops=self._stops)
            return parse_blocks(blocks, reader)
        self.origin = Origin(self.name, "row")
        if zipped or not stream.seekable():  # Parquet is read from its end.
            packed, stream = stream, stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(packed, stream)
        return parquet.read_parquet(stream, self._layout)


def _is_array(start: bytes, layout: Layout) -> bool:
    """Of objects; or without a header, of lists, or of the values of a lone column."""
    if not (match := _ARRAY.match(start)):
        return False
    if not layout.no_header:
        return match[1] in (b"{", b"]")
    return match[1] == b"[" or (layout.in_order and not layout.multilabel and match[1] != b"{")


def _whole(pieces: Iterator[bytes]) -> bytes:
    text = bytearray()
    for piece in pieces:
        text += piece
        if len(text) > MAX_ARRAY:
            raise InputError(
                f"a JSON array is held whole, and this is past the limit of {MAX_ARRAY >> 20} MiB. "
                "Write one object on each line: jq -c '.[]' does."
            )
    return bytes(text)
