"""The formats that are zip archives: workbooks, and NumPy's arrays."""

import zlib
from collections.abc import Iterator
from typing import IO
from zipfile import BadZipFile, ZipFile

from streamprc._errors import InputError
from streamprc._logs.formats.npz import read_npz
from streamprc._logs.formats.workbook import read_workbook
from streamprc._logs.layout import Layout
from streamprc._logs.limits import MAX_WORKBOOK
from streamprc._logs.rows import Fields

MAGIC = b"PK\x03\x04"
UNKNOWN_FORMAT = (
    "this is not CSV, JSON or Parquet, plain or gzipped, nor .xlsx or .npz, which are the formats "
    "that are read. Save the log as one of those, or unpack it."
)


def read_zip(stream: IO[bytes], layout: Layout) -> Iterator[Fields]:
    try:
        with ZipFile(stream) as archive:
            names = archive.namelist()
            if names and all(name.endswith(".npy") for name in names):
                yield from read_npz(archive, layout)
            elif "xl/workbook.xml" not in names:
                raise InputError(UNKNOWN_FORMAT)
            # No member is ever inflated past the size that it declares.
            elif sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK:
                raise InputError(
                    f"this workbook inflates past the limit of {MAX_WORKBOOK >> 20} MiB. "
                    "Save the sheet as CSV."
                )
            else:
                yield from read_workbook(stream, layout)
    except InputError:
        raise
    except (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise InputError(f"this zip archive cannot be read: {error}.") from None
