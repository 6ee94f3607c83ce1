"""Keeping a command's other files out of a directory or a pattern of logs."""

import glob
import os
from collections.abc import Callable, Sequence
from fnmatch import fnmatch

from streamprc._sources.addresses import Address, is_remote
from streamprc._sources.folders import is_pattern
from streamprc._spec import Spec


def spared_by(spec: Spec, feed: str, state: str | None = None) -> Callable[[str], bool]:
    """Tells of a real path or a URL whether the "log" or the "labels" must leave it out."""
    own, others = (spec.logs, spec.labels) if feed == "log" else (spec.labels, spec.logs)
    named = set(_real(own))
    apart = set(_real(others)) - named  # What is named as both is read as both.
    names = {*apart, *_real([x for x in (spec.reference, spec.baseline) if x])} - named
    if state:
        names |= {os.path.realpath(state) + end for end in ("", "-wal", "-shm", "-journal")}
        names.add(receipt_of(state))
    trees = [os.path.join(glob.escape(x), "*") for x in apart if os.path.isdir(x) or is_remote(x)]
    patterns = [*filter(is_pattern, apart), *trees] if feed == "log" else []

    def spared(path: str) -> bool:
        return path in names or (path not in named and any(fnmatch(path, x) for x in patterns))

    return spared


def receipt_of(state: str) -> str:
    """The file that names the last message which the webhook took."""
    folder, name = os.path.split(os.path.realpath(state))
    return os.path.join(folder, f".{name}.sent")


def _real(paths: Sequence[str]) -> list[str]:
    return [path.url if isinstance(path, Address) else os.path.realpath(path) for path in paths]
