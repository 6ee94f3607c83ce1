"""The header of a delimited file: the first line that names the wanted columns."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, tee

from streamprc._errors import InputError
from streamprc._logs.layout import Layout, Location
from streamprc._logs.limits import MAX_LINES_ABOVE_HEADER
from streamprc._logs.paths import cuts, fold

_SEPARATORS = ",\t;|"
_OPEN_QUOTE = re.compile(rb'(?:^|[,\t;|])"(?:[^"]|"")*+\Z')
_TOTALS = re.compile(r'(?i)[" ]*((?:grand )?totals?|sum):?[" ]*(?:[,;|\t]|$)')
_MOST_LINES_IN_A_HEADER = 20


def totals_word(text: str) -> str:
    """The word with which a row of totals would start, if this starts with one."""
    return match[1] if (match := _TOTALS.match(text)) else ""


@dataclass(frozen=True)
class Header:
    separator: str
    names: list[str]
    layout: Layout  # as these names resolve it
    locations: dict[str, Location]  # of the wanted columns
    is_quoted: bool = False


def headings(lines: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each line that may be a header, and the next that is not blank. A name may span lines."""
    lines = iter(lines)
    while line := next(lines, None):
        lines, ahead = tee(lines)
        following = list(islice(ahead, _MOST_LINES_IN_A_HEADER))
        if line.count(b'"') % 2 and _OPEN_QUOTE.search(line[-10_000:]):
            closing = next((n for n, text in enumerate(following, 1) if text.count(b'"') % 2), 0)
            line += b"".join(islice(lines, closing))
            del following[:closing]
        if line.startswith(b"#"):  # What follows a comment is the first line that is none.
            following = [text for text in following if not text.startswith(b"#")] or following
        yield line, next(filter(bytes.strip, following), b"")


class HeaderSearch:
    """Is shown lines until one is the header, and remembers the one that came closest."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._closest: list[str] = []
        self._closeness = (0, 0, 0)
        self._lines, self._holds_json = 0, False

    @property
    def found(self) -> int:
        """The most wanted columns that a line has named."""
        return self._closeness[0]

    def _missing(self, names: list[str]) -> list[str]:
        folded = set(map(fold, names))
        required = self._layout.resolved(names).required
        return [x for x in required if folded.isdisjoint(fold(head) for head, _ in cuts(x))]

    def _header(self, separator: str, names: list[str], *, is_quoted: bool = False) -> Header:
        layout = self._layout.resolved(names)
        return Header(separator, names, layout, layout.locate(names), is_quoted)

    def consider(self, line: str, following: str = "") -> Header | None:
        if not line.strip():
            return None
        if self._layout.no_header:
            return None if re.fullmatch("sep=.", line) else self._numbered(line)
        for separator in _SEPARATORS + " " * self._may_be_spaced(line, following):
            names = _split(line, separator)
            names = names[separator == " " and names[:1] == ["#"] :]  # as NumPy writes it
            if self._is_commented(names, _split(following, separator)):
                names[0] = names[0].removeprefix("# ")
            if not (missing := self._missing(names)):
                return self._header(separator, names, is_quoted=line.startswith('"'))
            # Numbers do not count, or any row would beat a header that leaves a column unnamed.
            words = sum(1 for name in names if name.strip()[:1] not in "0123456789+-.")
            found = len(self._layout.resolved(names).required) - len(missing)
            closeness = found, words, len(names) if any(names) else 0
            if closeness > self._closeness and (separator != " " or not self._lines):
                self._closest, self._closeness = names, closeness
        self._lines += 1
        self._holds_json |= ' {"' in line and line.rstrip().endswith("}")
        if self._lines > MAX_LINES_ABOVE_HEADER:
            self.give_up()
        return None

    def _is_commented(self, names: list[str], following: list[str]) -> bool:
        """NumPy puts a # before a header. A comment above the true one may list columns too."""
        if not names or not names[0].startswith("# ") or len(following) != len(names):
            return False
        return bool(self._missing(names) and self._missing(following))

    def _may_be_spaced(self, line: str, following: str) -> bool:
        """A title has spaces too, and may name the columns. But no row of its width follows it."""
        if any(separator in line for separator in _SEPARATORS):
            return False
        if following and any(not self._missing(_split(following, x)) for x in _SEPARATORS):
            return False
        width = len(_split(line.removeprefix("#"), " "))
        widths = {len(following.split()), len(_split(following, " "))}
        return not following or bool(widths & {width, width + 1})  # A row may start with its name.

    def _numbered(self, line: str) -> Header:
        """The separator is a tab if the first row has one, and else what gives it most fields."""
        layout = self._layout
        in_values = {layout.label_separator, None if '"' in line else layout.decimal}
        in_values |= {x for x in ";," if f"{x} " in line and not self._missing(["1"])}
        marks = [x for x in "\t;,|" if x not in in_values]
        separator = max(marks, key=lambda x: (x == "\t" and x in line, len(_split(line, x))))
        if len(_split(line, separator)) == 1 and self._missing(["1"]):
            separator = " "
        width = len(line.split() if separator == " " else _split(line, separator))
        names = [str(number) for number in range(1, width + 1)]
        if missing := self._missing(names):
            raise InputError(layout.lacking(names, missing))
        return self._header(separator, names)

    def give_up(self) -> None:
        """Raise what is missing, unless every line so far was blank."""
        if any("\0" in name for name in self._closest):
            raise InputError(
                "this is not CSV, JSON or Parquet. If it is text in another encoding, "
                "name that, such as --encoding utf-16."
            )
        if not self._lines:
            return
        if self._holds_json and not self.found:
            raise InputError(
                "its lines hold JSON after a prefix, as from --timestamps or docker compose. "
                "Leave the prefix out, or read the container's own log file."
            )
        lack = self._layout.lacking(self._closest, self._missing(self._closest))
        if not self.found:
            lack += " If the file has no header, pass --no-header, and name columns by number."
        if not self.found and len(self._closest) == 1 and not self._layout.in_order:
            lack += " If the truth is in another file, line for line, add --labels FILE --in-order."
        raise InputError(lack)


def _split(line: str, separator: str) -> list[str]:
    text = line.strip() if separator == " " else line
    with suppress(csv.Error):
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    return []
