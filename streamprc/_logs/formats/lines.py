"""Blocks of whole lines, of CSV, JSON or SVM-light, as rows."""

import io
import re

from streamprc._errors import InputError
from streamprc._logs.formats.containers import CRI_LINE, is_wrapped
from streamprc._logs.formats.delimited import Delimited
from streamprc._logs.formats.header import HeaderSearch, headings
from streamprc._logs.formats.json_lines import JsonLines
from streamprc._logs.formats.svmlight import SVMLIGHT, SvmLight, is_svmlight
from streamprc._logs.formats.text import decode, has_bad_bytes, wrong_encoding
from streamprc._logs.layout import Layout
from streamprc._logs.paths import opened
from streamprc._logs.rows import BadLine, Fields, Parsed

JSON = "{"  # stands for the header of JSON Lines
# Comments. Any other line may be the rest of a row, and must not go unremarked.
_ABOVE_JSON = re.compile(rb"(?:[ \t]*+(?:(?:#|//).*+)?\n)*+")


class LineReader:
    """Reads one file from its start, or from any line if given the `header` found earlier.

    If it `stops`, a block is parsed only up to its first bad line.
    """

    def __init__(self, layout: Layout, header: str | None = None, *, stops: bool = False) -> None:
        self.header: str | None = None
        self.layout = layout
        self.stops = stops
        self._search = HeaderSearch(layout)
        self._format: Delimited | JsonLines | SvmLight | None = None
        if header is not None:
            self.consider(header)

    def decode(self, block: bytes, first_line: int) -> tuple[bytes, list[BadLine]]:
        """Some whole lines of a followed file, as `sift` leaves them."""
        try:
            text = b"".join(decode([block], self.layout.encoding))
        except UnicodeError:  # An encoding with escapes, such as ISO 2022, cannot keep bad bytes.
            reason, count = wrong_encoding(self.layout.encoding), len(block.splitlines())
            return b"\n" * count, [BadLine(first_line + n, reason) for n in range(count)]
        return self.sift(text, first_line)

    def sift(self, text: bytes, first_line: int) -> tuple[bytes, list[BadLine]]:
        """Decoded lines, each ending in a line feed. One that holds bad bytes is left blank."""
        if text and not text.endswith(b"\n"):
            text += b"\n"
        if not has_bad_bytes(text):
            return text, []
        lines, bad = text.split(b"\n"), []
        for index, line in enumerate(lines):
            if not has_bad_bytes(line):
                continue
            # A container's runtime may cut a character in two. Its lines are checked once joined.
            if not (self.header in (None, JSON) and CRI_LINE.fullmatch(line)):
                lines[index] = b""
                bad.append(BadLine(first_line + index, wrong_encoding(self.layout.encoding)))
        return b"\n".join(lines), bad

    def parse(self, data: bytes, line: int, *, final: bool) -> Parsed:
        """The fields of decoded lines. Unless they are `final`, a record may run on past them."""
        above = 0
        if self._format is None:
            data, above = self._skip_to_rows(data)
        if self._format is None or not data:
            return Parsed(Fields.of_none(self.layout, []), above)
        parsed = self._format.parse(data, line + above, final)
        return parsed._replace(lines=above + parsed.lines)

    @property
    def header_is_a_row(self) -> bool:
        return self.header == JSON or self.layout.no_header

    @property
    def names_a_column(self) -> bool:
        """Whether a line that was no header named some of the wanted columns."""
        return self._format is None and self._search.found > 0

    def require_header(self) -> None:
        """Raise if lines have gone by, and none was a header."""
        if self._format is None:
            self._search.give_up()

    def _skip_to_rows(self, data: bytes) -> tuple[bytes, int]:
        start = 0
        for line, following in headings(io.BytesIO(data)):
            self.consider(line.decode(errors="replace"), following.decode(errors="replace"))
            if self._format and self.header_is_a_row:
                if self.layout.in_order and not data[:start].strip():
                    start = 0  # A blank line may be an empty value.
                break
            start += len(line)
            if self._format:
                break
        if self.header == JSON:
            above = _ABOVE_JSON.match(data)
            start = above.end() if above else 0
        return data[start:], data.count(b"\n", 0, start)

    def consider(self, line: str, following: str = "") -> None:
        """See if a line is the header."""
        text = line.rstrip("\r\n")
        is_array = "".join((text[:80] + following[:80]).split()).startswith("[{") and text.strip()
        if self._is_json(text):
            self.header, self._format = JSON, JsonLines(self.layout, self.stops)
        elif is_svmlight(self.layout, text, following):
            self.header, self._format = SVMLIGHT, SvmLight(self.layout)
        elif is_array and not self.layout.no_header:
            raise InputError(
                "this is a JSON array, which only report reads, and only from a file that holds "
                "nothing else. Write one object on each line."
            )
        elif header := self._search.consider(text, following.rstrip("\r\n")):
            self.header, self._format = text, Delimited(header, self.stops)

    def _is_json(self, text: str) -> bool:
        if self.layout.no_header:
            return text == JSON or (not self.layout.multilabel and type(opened(text)) is list)
        return text.lstrip().startswith(JSON) or (text[:1].isdigit() and is_wrapped(text.encode()))
