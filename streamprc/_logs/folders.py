"""`key=value` folders as columns."""

from pathlib import PurePath
from urllib.parse import unquote

_NULL = "__HIVE_DEFAULT_PARTITION__"


def folder_columns(path: str) -> dict[str, str]:
    pairs = (folder.partition("=") for folder in PurePath(path).parts[:-1])
    return {unquote(k): "" if v == _NULL else unquote(v) for k, mark, v in pairs if k and mark}
