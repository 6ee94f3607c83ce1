"""Blocks of whole lines, of CSV or of JSON, as rows."""

from contextlib import suppress
from dataclasses import replace

from streamprc._errors import InputError
from streamprc._logs.delimited import Delimited
from streamprc._logs.header import HeaderSearch
from streamprc._logs.json_lines import JsonLines
from streamprc._logs.layout import UTF8, Layout
from streamprc._logs.rows import BadLine, Fields, Parsed, Rows
from streamprc._logs.values import Values

_JSON = "{"


def undecodable(encoding: str) -> str:
    return f"the text is not {encoding}. Name its encoding, such as --encoding cp1252 or utf-16."


class LineReader:
    """Reads one file from its start, or from any line if given the `header` found earlier."""

    def __init__(
        self, layout: Layout, header: str | None = None, *, refuse_future: bool = False
    ) -> None:
        self.header: str | None = None
        self.values = Values(layout, refuse_future=refuse_future)
        self._layout = layout
        self._search = HeaderSearch(layout)
        self._format: Delimited | JsonLines | None = None
        if header is not None:
            self._consider(header)

    def read(self, block: bytes, first_line: int) -> tuple[Rows, list[BadLine]]:
        """The good rows and the bad lines of a block."""
        rows, bad = self.values.read(self.parse(block, first_line, final=True).fields)
        return rows, list(bad)

    def parse(self, block: bytes, line: int, *, final: bool) -> Parsed:
        """The fields of a block. Unless it is `final`, a record may run on into the next."""
        data, undecoded = _as_utf8(block, line, self._layout.encoding)
        if undecoded and not final:  # The caller stops here, and no header need be looked for.
            return Parsed(Fields.of_none(self._layout, undecoded), 0)
        above = 0
        if self._format is None:
            data, above = self._skip_to_rows(data)
        if self._format is None or not data:
            return Parsed(Fields.of_none(self._layout, undecoded), above)
        fields, lines, unread = self._format.parse(data, line + above, final)
        return Parsed(replace(fields, bad=sorted(fields.bad + undecoded)), above + lines, unread)

    def require_header(self) -> None:
        """Raise if lines have gone by, and none was a header."""
        if self._format is None:
            self._search.give_up()

    def finish(self) -> None:
        """Raise if the file, now read to its end, lacked a column."""
        self.require_header()
        if self._format is not None:
            self._format.finish()

    def _skip_to_rows(self, data: bytes) -> tuple[bytes, int]:
        start = count = 0
        while self._format is None and (end := data.find(b"\n", start) + 1):
            self._consider(data[start : end - 1].decode().lstrip("\ufeff"))
            start, count = end, count + 1
        if self.header == _JSON:
            return data.removeprefix("\ufeff".encode()), 0
        return data[start:], count

    def _consider(self, text: str) -> None:
        opening = "".join(text[:80].split())
        if opening.startswith(_JSON):
            self.header, self._format = _JSON, JsonLines(self._layout)
        elif opening == "[" or opening.startswith('[{"'):
            raise InputError(
                "this is a JSON array, but JSON Lines has one object on each line. "
                "Convert it: jq -c '.[]' does."
            )
        elif header := self._search.consider(text):
            self.header, self._format = text, Delimited(self._layout, header)


def _as_utf8(block: bytes, first_line: int, encoding: str) -> tuple[bytes, list[BadLine]]:
    """Lines that each end in a line feed. One that cannot be decoded is left blank."""
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if block and not block.endswith(b"\n"):
        block += b"\n"
    with suppress(UnicodeError):
        return block if encoding == UTF8 and block.isascii() else block.decode(
            encoding
        ).encode(), []
    lines, bad = block.split(b"\n"), []
    for index, line in enumerate(lines):
        try:
            lines[index] = line.decode(encoding).encode()
        except UnicodeError:
            lines[index] = b""
            bad.append(BadLine(first_line + index, undecodable(encoding)))
    return b"\n".join(lines), bad
