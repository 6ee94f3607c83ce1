"""Directories and patterns as the logs in them."""

import glob
import os
import re
from collections.abc import Iterator

from streamprc._errors import InputError

STDIN = "-"
_NO_LOG = re.compile(
    r"(?i)^(?:readme|licen[cs]e)|\.(?:md|crc|html|ya?ml|py|png|pdf|lock|state|bak|orig)$"
)
_PARTS = re.compile(r"([^0-9]*)([0-9]*)")
# The files of these tables include old versions, so only their own readers can tell the rows.
_TABLES = {"_delta_log": "a Delta table", ".hoodie": "a Hudi table"}


def shown(path: str) -> str:
    """A path as a message names it."""
    return "standard input" if path == STDIN else path.removeprefix(os.path.join(os.getcwd(), ""))


def is_pipe(path: str) -> bool:
    return path == STDIN or (
        os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    )


def is_pattern(path: str) -> bool:
    return glob.escape(path) != path and not os.path.exists(path)


def is_scratch(path: str) -> bool:
    """What editors and rsync call the file that they replace, or the kubelet half an archive."""
    return path.endswith(("~", ".tmp"))


def is_aside(name: str) -> bool:
    """Whether a file in a directory of logs is none itself, as _SUCCESS and README.md are not."""
    return name.startswith((".", "_")) or is_scratch(name) or bool(_NO_LOG.search(name))


def logs_at(path: str) -> list[str]:
    """In order of name, in which a run of digits is a number."""
    if is_pattern(path):
        named = glob.glob(path, recursive=True)
        found = [log for x in named for log in (_inside(x) if os.path.isdir(x) else [x])]
        if not found:
            raise InputError(f"No file matches {path}.")
    elif not os.path.isdir(path):
        return [path]
    elif not (found := list(_inside(path))):
        raise InputError(f"{path} is a directory with no log in it.")
    distinct = {
        os.path.realpath(log): log for log in sorted(found, key=os.path.islink, reverse=True)
    }
    return sorted(distinct.values(), key=_by_name)


def _inside(directory: str) -> Iterator[str]:
    for folder, folders, names in os.walk(directory, onerror=_fail):
        if "metadata" in folders and glob.glob("*.metadata.json", root_dir=f"{folder}/metadata"):
            raise _table_refusal(folder, "an Iceberg table")
        for mark in _TABLES.keys() & folders:
            raise _table_refusal(folder, _TABLES[mark])
        folders[:] = [name for name in folders if "=" in name or not is_aside(name)]
        yield from (os.path.join(folder, name) for name in names if not is_aside(name))


def _table_refusal(folder: str, kind: str) -> InputError:
    return InputError(
        f"{folder} is {kind}, whose files may hold deleted rows. Export it as plain Parquet."
    )


def _fail(error: OSError) -> None:
    raise error


def _by_name(path: str) -> list[tuple[str, int]]:
    return [(text, int(digits or -1)) for text, digits in _PARTS.findall(path)]
