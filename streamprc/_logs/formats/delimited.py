"""Lines of CSV as fields.

Arrow reads a block in which each line is one full row. Any other goes to the `csv` module,
which is slower but can tell a blank row from a ragged one, and knows each row's line.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from streamprc._logs.formats.header import Header, totals_word
from streamprc._logs.formats.json_values import fields_of_values
from streamprc._logs.limits import MAX_LINE
from streamprc._logs.paths import Level, paths_in
from streamprc._logs.rows import BadLine, Fields, Lines, Parsed, as_mask
from streamprc._logs.values.distinct import dictionary_of
from streamprc._logs.values.memory import TOTALS

UNCLOSED = (
    "a quote opens here and is not closed. Close it, and write a quote inside a value as two."
)
_LONGEST_TOTALS = 10_000  # bytes
_RULE = re.compile(r" *(?::?-{3,}:? *)?")
_SPACES = re.compile(rb"[ \t]{2,}|\t")


class _Quote(Enum):
    OPEN = "a later block may yet close it"
    UNCLOSED = "nothing closes it"


class Delimited:
    """If it `stops`, it reads no further than the first bad line."""

    def __init__(self, header: Header, stops: bool) -> None:
        layout = header.layout
        csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_LINE))
        self._layout, self._header, self._stops = layout, header, stops
        self._wanted = sorted({found.column for found in header.locations.values()})
        label = header.locations.get(layout.truth or "") or header.locations.get(layout.pred or "")
        self._label = label.column if label else self._wanted[0]
        self._names = [name.strip() for name in header.names]
        self._fewest = max(position for position, name in enumerate(self._names) if name) + 1
        self._has_quotes = header.separator != " " or header.is_quoted
        # Where position matters, an empty value in a lone column is still a row.
        self._keeps_blanks = layout.in_order and len(self._names) == 1
        self._rows_have_names: bool | None = (
            None if header.is_quoted or header.separator == " " else False
        )
        types = {str(position): pa.string() for position in self._wanted}
        self._convert = pyarrow.csv.ConvertOptions(
            column_types=types, include_columns=list(types), check_utf8=False
        )
        self._parse = pyarrow.csv.ParseOptions(
            delimiter=header.separator,
            quote_char=self._has_quotes and '"',
            ignore_empty_lines=False,
        )
        mark = f"\\x{ord(header.separator):02x}"
        field = f'(?:"(?:[^"\\n]|"")*" *| *(?:[^" {mark}\\n][^{mark}\\n]*)?)'
        self._plainly_quoted = f"\\A(?:{field}(?:{mark}{field})*\\n)*\\z"

    def parse(self, data: bytes, line: int, final: bool) -> Parsed:
        """Unless the block is `final`, a record that runs past its end is left unread."""
        parsed = self._parse_rows(data, line, final)
        if self._wanted[0] == 0:  # Then the word is a value, and shows among the results.
            return parsed
        end = data[-_LONGEST_TOTALS:].rstrip().rpartition(b"\n")[2].decode(errors="replace")
        facts = {**parsed.fields.facts, TOTALS: totals_word(end)}
        return parsed._replace(fields=replace(parsed.fields, facts=facts))

    def _parse_rows(self, data: bytes, line: int, final: bool) -> Parsed:
        if not self._has_quotes:
            data = (
                _SPACES.sub(b" ", data).replace(b" \n", b"\n").replace(b"\n ", b"\n").lstrip(b" ")
            )
        columns = None if self._rows_have_names else self._by_arrow(data)
        if columns is None:
            return self._by_line(data.decode().split("\n")[:-1], line, final)
        count, self._rows_have_names = len(columns[self._label]), False
        return Parsed(self._fields(columns, np.arange(line, line + count), []), count)

    def _fields(self, texts: dict[int, pa.Array], lines: Lines, bad: list[BadLine]) -> Fields:
        locations, separator = self._header.locations, self._header.separator
        columns = {name: texts[column] for name, (column, rest) in locations.items() if not rest}
        nested = {x.column: texts[x.column].to_pylist() for x in locations.values() if x.rest}
        levels = {column: Level([x or None for x in values]) for column, values in nested.items()}
        picked = {name: levels[x.column].pick(x.rest) for name, x in locations.items() if x.rest}
        fields = fields_of_values(picked, self._layout, lines, columns)
        present = [
            path
            for column, name in enumerate(self._names if fields.absent else ())
            for path in paths_in(nested.get(column, [None]), name)
        ]
        return replace(fields, bad=bad, separator=separator, present=present)

    def _by_arrow(self, data: bytes) -> dict[int, pa.Array] | None:
        if b'"' in data and self._has_quotes:
            whole = pa.array([data], pa.binary())
            if not pc.match_substring_regex(whole, self._plainly_quoted)[0].as_py():
                return None
        names = list(map(str, range(len(self._names))))
        options = pyarrow.csv.ReadOptions(
            use_threads=False, block_size=len(data) + 1, column_names=names
        )
        try:
            table = pyarrow.csv.read_csv(pa.BufferReader(data), options, self._parse, self._convert)
        except pa.ArrowInvalid:
            return None
        columns = {position: _whole(table[str(position)]) for position in self._wanted}
        columns[self._label] = dictionary_of(columns[self._label])
        return None if self._may_hold_other_lines(columns) else columns

    def _may_hold_other_lines(self, columns: dict[int, pa.Array]) -> bool:
        """Whether a row could be blank, or the header again, as in files joined end to end."""
        distinct, name = (
            pc.utf8_trim_whitespace(columns[self._label].dictionary),
            self._names[self._label],
        )
        if not self._layout.no_header and pc.any(pc.ends_with(distinct, name)).as_py():
            return True
        if pc.any(pc.match_substring(distinct, "---")).as_py():
            return True
        if not pc.any(pc.equal(distinct, "")).as_py():
            return False
        trimmed = (pc.utf8_trim_whitespace(c.cast(pa.string())) for c in columns.values())
        return bool(np.logical_and.reduce([as_mask(pc.equal(c, "")) for c in trimmed]).any())

    def _by_line(self, lines: list[str], line: int, final: bool) -> Parsed:
        values: dict[int, list[str]] = {position: [] for position in self._wanted}
        numbers, bad, others, read = [], [], list[int](), len(lines)
        for index, record in self._records(lines.copy(), final):
            if isinstance(record, _Quote):
                if record is _Quote.OPEN:
                    read = index
                else:
                    bad.append(BadLine(line + index, UNCLOSED))
            elif (row := self._row(record, lines[index])) is None:
                # A row of two empty sets cannot be told from a blank one.
                others += [line + index] * (
                    self._layout.multilabel and len(record) > 1 and not any(record)
                )
            elif len(row) < self._fewest or "".join(row[len(self._names) :]).strip():
                bad.append(BadLine(line + index, self._ragged(row)))
            else:
                numbers.append(line + index)
                for position, column in values.items():
                    column.append(row[position])
            if bad and self._stops:
                break
        columns = {position: pa.array(column, pa.string()) for position, column in values.items()}
        fields = replace(self._fields(columns, np.array(numbers, np.int64), bad), others=others)
        return Parsed(fields, read, "".join(f"{text}\n" for text in lines[read:]).encode())

    def _row(self, record: list[str], text: str) -> list[str] | None:
        """None if it is blank, a rule or the header again. R numbers its rows, under no name."""
        if not self._has_quotes and len(record) > len(self._names):
            record = next(csv.reader([text], delimiter=" "))
        if "---" in text and len(record) > 1 and all(map(_RULE.fullmatch, record)):
            return None
        if not "".join(record).strip():
            return [""] if self._keeps_blanks else None
        if self._names[0] in record[0] and self._heads(record):
            return None
        if self._rows_have_names is None:
            is_longer = len(record) == len(self._names) + 1 and bool(record[-1])
            self._rows_have_names = is_longer and record[0].isdigit() and not self._layout.no_header
        return record[1:] if self._rows_have_names else record

    def _heads(self, record: list[str]) -> bool:
        names = [name.strip() for name in record]
        return names == self._names and not self._layout.no_header

    def _ragged(self, record: list[str]) -> str:
        remedy = "Complete the row or remove it."
        if len(record) > len(self._names):
            remedy = f"Put quotes around a value that holds {self._header.separator!r}."
        if len(record) == len(self._names) + 1 and not self._layout.no_header:
            remedy += " If each row starts with its name, as from R, name that column too."
        count = f"{len(record):,} field{'s' * (len(record) != 1)}"
        first = "first row" if self._layout.no_header else "header"
        return f"the row has {count}, but the {first} has {len(self._names):,}. {remedy}"

    def _requoted(self, text: str, following: str | None) -> str:
        """Spark escapes a quote with a backslash, and true TSV has no quoting at all."""
        separator, width, fields = self._header.separator, len(self._names), []
        if '\\"' in text and not self._well_quoted([text]):
            with suppress(csv.Error):
                fields = next(csv.reader([text], delimiter=separator, escapechar="\\", strict=True))
        if len(fields) != width and separator == "\t" and not self._well_quoted([text]):
            is_row = following is None or following.count("\t") + 1 == width
            fields = text.split("\t") if is_row and width > 1 else []
        if len(fields) != width:
            return text
        return separator.join('"' + field.replace('"', '""') + '"' for field in fields)

    def _records(self, lines: list[str], final: bool) -> Iterator[tuple[int, list[str] | _Quote]]:
        """Each record, with the index of its first line."""
        reader, start = self._reader(lines), 0
        while start < len(lines):
            if '"' in lines[start] and self._has_quotes:  # The reader has not taken it yet.
                following = lines[start + 1] if start + 1 < len(lines) else None if final else ""
                lines[start] = self._requoted(lines[start], following)
            record, end = next(reader), reader.line_num
            if end > len(lines) and not final:
                yield start, _Quote.OPEN
                return
            if end > start + 1 and (end > len(lines) or not self._well_quoted(lines[start:end])):
                break
            yield start, record
            start = end
        # Reading the rest line by line keeps a block of such quotes from taking quadratic time.
        for index, text in enumerate(lines[start:], start):
            reader = self._reader([text])
            record = next(reader)
            yield index, record if reader.line_num == 1 else _Quote.UNCLOSED

    def _reader(self, lines: list[str], *, strict: bool = False) -> Any:
        """It reads one more, empty line, which only an open quote takes into a record."""
        ended = map("{}\n".format, chain(lines, [""]))
        quoting: Any = csv.QUOTE_MINIMAL if self._has_quotes else csv.QUOTE_NONE
        return csv.reader(
            ended,
            delimiter=self._header.separator,
            skipinitialspace=True,
            strict=strict,
            quoting=quoting,
        )

    def _well_quoted(self, lines: list[str]) -> bool:
        try:
            next(self._reader(lines, strict=True))
        except csv.Error:
            return False
        return True


def _whole(column: pa.ChunkedArray) -> pa.Array:
    """`combine_chunks` would copy even a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
