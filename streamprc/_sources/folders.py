"""Directories and patterns as the logs in them."""

import glob
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePath

from streamprc._errors import InputError
from streamprc._sources.addresses import is_remote
from streamprc._sources.rotation import by_name

STDIN = "-"
_MOST_NAMED = 3
_DATA = re.compile(r"(?i)\.(?:csv|tsv|jsonl|ndjson|log|parquet)\b")
_NO_LOG = re.compile(
    r"(?i)^(?:readme|licen[cs]e)(?:\.txt|\.rst)?$|^\._"
    r"|\.(?:md|crc|html|ya?ml|py|png|pdf|lock|state|sw[op])$"
)
_SET_ASIDE = re.compile(r"(?i)^\.|\.(?:bak|orig)$")
# Where Spark, Hadoop and others keep what is unfinished, or is no data.
_WORK_FOLDER = re.compile(r"\.|__|_(?:te?mp|staging|started|checkpoint|scratch|\w*metadata)")
# The files of these tables include old versions, so only their own readers can tell the rows.
TABLES = {"_delta_log": "a Delta table", ".hoodie": "a Hudi table"}


def shown(path: str) -> str:
    """A path as a message names it."""
    if path == STDIN:
        return "standard input"
    if is_remote(path):
        return path
    return os.path.abspath(path).removeprefix(os.path.join(os.getcwd(), ""))


def is_pipe(path: str) -> bool:
    return path == STDIN or (
        os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    )


def is_pattern(path: str) -> bool:
    return glob.escape(path) != path and not os.path.exists(path)


def is_scratch(path: str) -> bool:
    """What editors and rsync call the file that they replace, or the kubelet half an archive."""
    return path.endswith(("~", ".tmp"))


@dataclass
class Found:
    """What a directory or a pattern holds."""

    files: dict[str, str] = field(default_factory=dict)  # each path, by its real path
    folders: set[str] = field(default_factory=set)  # those in which a new log could appear
    set_aside: list[str] = field(default_factory=list)  # hidden files and backups of logs
    errors: list[OSError] = field(default_factory=list)

    def add(self, path: str, real: str) -> None:
        if real not in self.files or os.path.islink(self.files[real]):
            self.files[real] = path

    def consider(self, path: str, real: str) -> None:
        """Add a file unless it is plainly no log, as _SUCCESS and README.md are not."""
        name = os.path.basename(path)
        if is_scratch(name) or _NO_LOG.search(name):
            return
        if _SET_ASIDE.search(name):
            self.set_aside += [path] if _DATA.search(name) else []
        elif not name.startswith("_") or _DATA.search(name):
            self.add(path, real)


def find(address: str) -> Found:
    """`address` is a directory or a pattern."""
    found, walked = Found(), set[str]()
    if os.path.isdir(address):
        _walk(address, found, walked)
    else:
        _match(address, found, walked)
    refuse_tables(found.files)
    return found


def logs_at(address: str) -> Found:
    """For one reading to the end: there must be some, and they are in order of name."""
    if not (is_pattern(address) or os.path.isdir(address)):
        return Found({os.path.realpath(address): address})
    found = find(address)
    for error in found.errors:
        raise error
    if not found.files and is_pattern(address):
        raise InputError(f"No file matches {address}.")
    if not found.files:
        raise InputError(f"{address} is a directory with no log in it.")
    found.files = dict(sorted(found.files.items(), key=lambda file: by_name(file[1])))
    return found


def set_aside_notes(paths: Iterable[str]) -> list[str]:
    if not (names := sorted(set(map(shown, paths)))):
        return []
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    listed = ", ".join(names[:_MOST_NAMED]) + more
    return [f"Left out as hidden or a backup: {listed}. Name a file to have it read."]


def _match(pattern: str, found: Found, walked: set[str]) -> None:
    for parent in PurePath(pattern).parents:
        is_fixed = glob.escape(str(parent)) == str(parent)
        found.folders.update([str(parent)] if is_fixed else _folders_matching(str(parent)))
        if is_fixed:
            break
    if pattern.endswith("**"):
        found.folders.update(_folders_matching(pattern))
    takes_any_name = not os.path.basename(pattern).strip("*")
    real_folders: dict[str, str] = {}
    for path in glob.glob(pattern, recursive=True):
        folder, name = os.path.split(path)
        if os.path.isdir(path):
            if not (takes_any_name and is_work_folder(name)):
                _walk(path, found, walked)
        elif os.path.isfile(path):
            if folder not in real_folders:
                real_folders[folder] = os.path.realpath(folder)
            real = _real(os.path.join(real_folders[folder], name))
            if takes_any_name:
                found.consider(path, real)
            elif is_scratch(pattern) or not is_scratch(path):
                found.add(path, real)


def _folders_matching(pattern: str) -> list[str]:
    return glob.glob(os.path.join(pattern, ""), recursive=True)


def _real(path: str) -> str:
    """Its folder is a real path already."""
    return os.path.realpath(path) if os.path.islink(path) else path


def is_work_folder(name: str) -> bool:
    is_table = name in TABLES
    return "=" not in name and (is_table or is_scratch(name) or bool(_WORK_FOLDER.match(name)))


def _walk(top: str, found: Found, walked: set[str]) -> None:
    for folder, folders, names in os.walk(top, onerror=found.errors.append, followlinks=True):
        if (real := os.path.realpath(folder)) in walked:
            folders.clear()
            continue
        walked.add(real)
        found.folders.add(folder)
        if {*TABLES, "metadata"}.intersection(folders):
            _refuse_table(folder)
        folders[:] = sorted(name for name in folders if not is_work_folder(name))
        for name in names:
            if os.path.isfile(path := os.path.join(folder, name)):
                found.consider(path, _real(os.path.join(real, name)))


def refuse_tables(paths: Iterable[str]) -> None:
    """Raise if one of these real paths is a data file of a table."""
    folders = {os.path.dirname(path) for path in paths if path.endswith(".parquet")}
    for folder in folders.union(*(map(str, PurePath(x).parents) for x in folders)):
        _refuse_table(folder)


def _refuse_table(folder: str) -> None:
    kinds = [kind for mark, kind in TABLES.items() if os.path.isdir(os.path.join(folder, mark))]
    if glob.glob("*.metadata.json", root_dir=os.path.join(folder, "metadata")):
        kinds.append("an Iceberg table")
    if kinds:
        raise InputError(
            f"{shown(folder) or folder} is {kinds[0]}, whose files may hold deleted rows. "
            "Export it as plain Parquet."
        )
