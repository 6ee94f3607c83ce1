"""The first sheet of an .xlsx workbook as fields. Its rows keep their numbers."""

import re
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa

from streamprc._errors import InputError, quote
from streamprc._extras import require_extra
from streamprc._logs.formats.header import totals_word
from streamprc._logs.formats.json_values import fields_of_records
from streamprc._logs.layout import Layout
from streamprc._logs.limits import MAX_LINES_ABOVE_HEADER
from streamprc._logs.rows import Fields
from streamprc._logs.values.memory import FIRST_SHEET, TOTALS

Cells = Sequence[object]
NumberedRows = Iterator[tuple[int, Cells]]

_MOST_ROWS = 1 << 20  # that Excel has
_ROWS_IN_A_BLOCK = 20_000
_MERGED = re.compile(rb'mergeCell ref="(\w+):(\w+)"')
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_LIKELY_DAYS = 18_264, 73_051  # the years 1950 to 2099, as a spreadsheet numbers their days


def read_workbook(stream: IO[bytes], layout: Layout) -> Iterator[Fields]:
    openpyxl = require_extra("openpyxl", "cli")  # It is slow to import.
    # It warns of styles and extensions that it would lose on saving.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        reader = openpyxl.reader.excel.ExcelReader(
            stream, read_only=True, data_only=True, keep_links=False
        )
        reader.read()
        with closing(reader.wb) as book:
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            facts = {FIRST_SHEET: sheets[0].title} if len(sheets) > 1 else {}
            paths = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
            read_xml = partial(reader.archive.read, paths[sheets[0].title])
            for fields in _of_sheet(sheets[0], read_xml, layout):
                yield replace(fields, facts={**fields.facts, **facts})
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file.
        raise InputError(f"this workbook cannot be read: {error}") from None


def _of_sheet(sheet: Any, read_xml: Callable[[], bytes], layout: Layout) -> Iterator[Fields]:
    sheet.reset_dimensions()  # Some programs declare too few rows, and the rest would be lost.
    first, names = _header(sheet, layout)
    locations = layout.resolved(names).locate(names)
    wanted = {at.column: names[at.column] for at in locations.values()}
    cells = sheet.iter_rows(min_row=first, max_col=max(wanted) + 1, values_only=True)
    rows = _unmerged(_filled(enumerate(cells, first), names, layout), read_xml, wanted.keys())
    while block := list(islice(rows, _ROWS_IN_A_BLOCK)):
        records = [{name: row[column] for column, name in wanted.items()} for _, row in block]
        fields = fields_of_records(records, layout, np.array([number for number, _ in block]))
        if layout.time in locations and layout.time not in layout.categories:
            column = locations[layout.time].column
            if (times := _dates([row[column] for _, row in block], layout)) is not None:
                fields = replace(fields, columns={**fields.columns, layout.time: times})
        word = "" if 0 in wanted else totals_word(str(block[-1][1][0]))
        yield replace(fields, facts={**fields.facts, TOTALS: word})


def _dates(cells: Sequence[Any], layout: Layout) -> pa.Array | None:
    """None unless each is a date, or the number of a day that has lost its format as one."""
    from openpyxl.utils.datetime import from_excel

    def is_day(cell: object) -> bool:
        return isinstance(cell, int | float) and _LIKELY_DAYS[0] <= cell < _LIKELY_DAYS[1]

    if layout.time_format is None:
        cells = [from_excel(cell) if is_day(cell) else cell for cell in cells]
    return pa.array(np.array(cells, "M8[us]")) if all(isinstance(x, date) for x in cells) else None


def _header(sheet: Any, layout: Layout) -> tuple[int, list[str]]:
    """The number of the first row of values, and the names of the columns."""
    closest: list[str] = []
    rows = islice(sheet.iter_rows(values_only=True), MAX_LINES_ABOVE_HEADER)
    for number, cells in enumerate(rows, 1):
        if _is_blank(cells):
            continue
        names = ["" if cell is None else str(cell) for cell in cells]
        if layout.no_header:
            names = [str(position) for position in range(1, len(cells) + 1)]
        if not _missing(names, layout):
            return 1 if layout.no_header else number + 1, names
        if not closest or len(_missing(names, layout)) < len(_missing(closest, layout)):
            closest = names
        if layout.no_header:
            break
    lack = layout.lacking(list(filter(None, closest)), _missing(closest, layout))
    raise InputError(f"only the first sheet, {quote(sheet.title)}, is read, and {lack}")


def _missing(names: list[str], layout: Layout) -> set[str]:
    layout = layout.resolved(names)
    return layout.required - layout.locate(names).keys()


def _filled(rows: NumberedRows, names: list[str], layout: Layout) -> NumberedRows:
    """Without repeats of the header, or blank rows unless position matters in a lone column."""
    keeps_blanks = layout.in_order and sum(map(bool, names)) == 1
    for number, cells in rows:
        if number > _MOST_ROWS:
            raise InputError(f"this sheet has more than the limit of {_MOST_ROWS:,} rows.")
        if _is_blank(cells):
            if keeps_blanks:
                yield number, cells
        elif layout.no_header or [x or "" for x in cells] != names[: len(cells)]:
            yield number, cells


def _unmerged(
    rows: NumberedRows, read_xml: Callable[[], bytes], wanted: Collection[int]
) -> NumberedRows:
    """Cells that are merged down a column, as pandas' index is, have their value in the first."""
    ends: dict[tuple[int, int], int] | None = None
    above: dict[int, tuple[int, object]] = {}  # each column's last value, and its row
    for number, cells in rows:
        filled = list(cells)
        for column in wanted:
            if cells[column] is not None:
                above[column] = number, cells[column]
                continue
            if ends is None:  # Only the sheet's own XML says why a cell has no value.
                xml = read_xml()
                _require_calculated(xml, wanted)
                ends = _merged_ends(xml)
            start, value = above.get(column, (0, None))
            filled[column] = value if number <= ends.get((start, column), 0) else None
        yield number, filled


def _merged_ends(xml: bytes) -> dict[tuple[int, int], int]:
    """The last row of each merged range, by its first cell."""
    return {_position(first): _position(last)[0] for first, last in _MERGED.findall(xml)}


def _require_calculated(xml: bytes, wanted: Collection[int]) -> None:
    for formula in _UNCALCULATED.finditer(xml):
        if _position(formula[1])[1] in wanted:
            raise InputError(
                f"the formula in {formula[1].decode()} has never been calculated. Open the "
                "workbook in a spreadsheet and save it, or write values in place of formulas."
            )


def _position(cell: bytes) -> tuple[int, int]:
    """The row's number, and the column counted from 0."""
    from openpyxl.utils import coordinate_to_tuple

    row, column = coordinate_to_tuple(cell.decode())
    return row, column - 1


def _is_blank(cells: Cells) -> bool:
    return all(cell is None or not str(cell).strip() for cell in cells)
