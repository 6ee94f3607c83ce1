"""The first sheet of an .xlsx workbook as fields. Its rows keep their numbers."""

import csv
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import date
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa

from streamprc._errors import InputError
from streamprc._extras import require_extra
from streamprc._logs.formats.header import HeaderSearch
from streamprc._logs.formats.json_values import fields_of_records
from streamprc._logs.layout import Layout
from streamprc._logs.rows import Fields
from streamprc._logs.values.memory import FIRST_SHEET

Cells = Sequence[object]
NumberedRows = Iterator[tuple[int, Cells]]

_MOST_ROWS = 1 << 20  # that Excel has
_ROWS_IN_A_BLOCK = 20_000


def read_workbook(stream: IO[bytes], layout: Layout) -> Iterator[Fields]:
    openpyxl = require_extra("openpyxl", "cli")  # It is slow to import.
    # It warns of styles and extensions that it would lose on saving.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            facts = {FIRST_SHEET: sheets[0].title} if len(sheets) > 1 else {}
            for fields in _of_sheet(sheets[0], layout):
                yield replace(fields, facts={**fields.facts, **facts})
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file.
        raise InputError(f"this workbook cannot be read: {error}") from None


def _of_sheet(sheet: Any, layout: Layout) -> Iterator[Fields]:
    sheet.reset_dimensions()  # Some programs declare too few rows, and the rest would be lost.
    try:
        first, names = _header(enumerate(sheet.iter_rows(values_only=True), 1), layout)
    except InputError as error:
        raise InputError(f"in its first sheet, {error}") from None
    locations = layout.resolved(names).locate(names)
    wanted = {at.column: names[at.column] for at in locations.values()}
    cells = sheet.iter_rows(min_row=first, max_col=max(wanted) + 1, values_only=True)
    rows = _filled(enumerate(cells, first), names, layout)
    while block := list(islice(rows, _ROWS_IN_A_BLOCK)):
        records = [{name: row[column] for column, name in wanted.items()} for _, row in block]
        fields = fields_of_records(records, layout, np.array([number for number, _ in block]))
        if layout.time in locations and layout.time not in layout.categories:
            times = [row[locations[layout.time].column] for _, row in block]
            if all(isinstance(time, date) for time in times):  # They fit any --time-format.
                column = pa.array(np.array(times, "M8[us]"))
                fields = replace(fields, columns={**fields.columns, layout.time: column})
        yield fields


def _header(rows: NumberedRows, layout: Layout) -> tuple[int, list[str]]:
    """The number of the first row of values, and the names of the columns."""
    search = HeaderSearch(layout)
    for number, cells in rows:
        if number > _MOST_ROWS:
            break
        if _is_blank(cells):
            continue
        csv.writer(line := io.StringIO(), delimiter="\t", lineterminator="\t").writerow(cells)
        if header := search.consider(line.getvalue()):
            is_a_row = layout.no_header
            return 1 if is_a_row and layout.in_order else number + (not is_a_row), header.names
    search.give_up()
    raise InputError("there is nothing.")


def _filled(rows: NumberedRows, names: list[str], layout: Layout) -> NumberedRows:
    """Without repeats of the header, or blank rows unless position matters in a lone column."""
    keeps_blanks = layout.in_order and len(names) <= 2
    for number, cells in rows:
        if number > _MOST_ROWS:
            raise InputError(f"this sheet has more than the limit of {_MOST_ROWS:,} rows.")
        if _is_blank(cells):
            if keeps_blanks:
                yield number, cells
        elif layout.no_header or [x or "" for x in cells] != names[: len(cells)]:
            yield number, cells


def _is_blank(cells: Cells) -> bool:
    return all(cell is None or not str(cell).strip() for cell in cells)
