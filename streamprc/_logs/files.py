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
from streamprc._logs.formats import documents, parquet, zipped
from streamprc._logs.formats.blocks import parse_blocks, whole_lines
from streamprc._logs.formats.lines import JSON, LineReader
from streamprc._logs.formats.text import decode, wrong_encoding
from streamprc._logs.limits import MAX_ARRAY, MAX_LINE
from streamprc._logs.rows import Fields, Origin, Rows
from streamprc._logs.values.columns import Values

# .xls, bzip2, xz, Zstandard, Feather and .npy, none of which an encoding mends.
_UNREAD = re.compile(rb"\xd0\xcf\x11\xe0|BZh.1AY|\xfd7zXZ|\(\xb5/\xfd|(?:ARROW|FEA)1\0|\x93NUMPY")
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
        if is_gzip := stream.peek().startswith(_GZIP):
            stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
        start = stream.peek(len(parquet.MAGIC))
        if _UNREAD.match(start):
            raise InputError(zipped.UNKNOWN_FORMAT)
        if not start.startswith((parquet.MAGIC, zipped.MAGIC)):
            pieces = iter(partial(stream.read, _BLOCK), b"")
            return self._of_text(decode(pieces, self._layout.encoding))
        self.origin = Origin(self.name, "row")
        if is_gzip or not stream.seekable():  # Both are read from their end.
            packed, stream = stream, stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(packed, stream)
        read = parquet.read_parquet if start.startswith(parquet.MAGIC) else zipped.read_zip
        return read(stream, self._layout)

    def _of_text(self, pieces: Iterator[bytes]) -> Iterator[Fields]:
        layout, first = self._layout, next(pieces, b"")
        pieces = chain([first], pieces)
        if documents.is_array(first, layout):
            self.origin = Origin(self.name, "item")
            blocks = documents.array_as_lines(_whole(pieces))
            return parse_blocks(blocks, LineReader(layout, JSON, stops=self._stops))
        if documents.may_be_one_object(first, layout):
            text = _whole(pieces)
            if (records := documents.table_records(text, layout)) is not None:
                self.origin = Origin(self.name, "row")
                return documents.fields_of_table(records, layout)
            pieces = (text[start : start + _BLOCK] for start in range(0, len(text), _BLOCK))
        return parse_blocks(whole_lines(pieces), LineReader(layout, stops=self._stops))


def _whole(pieces: Iterator[bytes]) -> bytes:
    text = bytearray()
    for piece in pieces:
        text += piece
        if len(text) > MAX_ARRAY:
            raise InputError(
                f"a JSON array is held whole, as is a table, and this is past the limit of "
                f"{MAX_ARRAY >> 20} MiB. Write one object on each line: jq -c '.[]' does for an "
                "array, and pandas with orient='records', lines=True."
            )
    return bytes(text)
