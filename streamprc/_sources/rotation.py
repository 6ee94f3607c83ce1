"""What the name of a file says of the log that it was rotated from, and of its age."""

import os
import re
from collections.abc import Iterable

SUFFIX = re.compile(r"[._-]\d[\d._:T-]*")  # as in app.log.1 and app.log-20240131
NUMBER = re.compile(r"\d+")
_ROTATED = re.compile(rf"(.*\.[A-Za-z]+)({SUFFIX.pattern})")
_NUMBERED_INSIDE = re.compile(r"(.*)(\.\d+)(\.[A-Za-z]+)")  # as in app.1.log
_PARTS = re.compile(r"([^0-9]*)([0-9]*)")
_FIRST_YEAR = 1970


def is_rotated(path: str) -> bool:
    return bool(_ROTATED.fullmatch(os.path.basename(path).removesuffix(".gz")))


def is_named_after(log: str, path: str) -> bool:
    """Like app.log.old or app-20240131.log.gz for app.log, but not like app-error.log.1.gz."""
    own, name = os.path.basename(os.path.realpath(log)), os.path.basename(path)
    stem, extension = os.path.splitext(own)
    middle = name.removesuffix(".gz").removeprefix(stem).removesuffix(extension)
    is_dated = name.removesuffix(".gz") == stem + middle + extension and SUFFIX.fullmatch(middle)
    return name != own and (name.startswith(own) or bool(is_dated))


def stems(name: str) -> list[str]:
    """Those of the logs that a file of this name could be named after."""
    return [name[:cut] for cut in range(1, len(name)) if not name[cut].isalnum()]


def age_rank(suffix: str, modified: int = 0) -> tuple[int, ...]:
    """An earlier date comes before a later one, and log.2 before log.1."""
    numbers = [int(number) for number in NUMBER.findall(suffix)]
    if max(numbers, default=0) >= _FIRST_YEAR:
        return 0, *numbers
    return 1, modified, *(-number for number in numbers)


def by_name(path: str) -> list[tuple[str, int]]:
    """A run of digits counts as a number."""
    return [(text, int(digits or -1)) for text, digits in _PARTS.findall(path)]


def oldest_first(paths: Iterable[str]) -> list[str]:
    """The same order, except that the files of each rotated log come together, oldest first."""
    logs: dict[str, list[tuple[tuple[int, ...], str]]] = {}
    present = dict.fromkeys(paths)
    for path in present:
        folder, name = os.path.split(log := path.removesuffix(".gz"))
        rank: tuple[int, ...] = (2,)
        if rotated := _ROTATED.fullmatch(name):
            log, rank = os.path.join(folder, rotated[1]), age_rank(rotated[2])
        elif (inside := _NUMBERED_INSIDE.fullmatch(log)) and inside[1] + inside[3] in present:
            log, rank = inside[1] + inside[3], age_rank(inside[2])
        logs.setdefault(log, []).append((rank, path))
    return [path for files in logs.values() for path in _in_order(files)]


def _in_order(files: list[tuple[tuple[int, ...], str]]) -> list[str]:
    """The pieces that `split` makes, log.00 and so on, rise with their rows."""
    if any(re.search(r"\.00+$", path) for _, path in files):
        return sorted((path for _, path in files), key=by_name)
    return [path for _, path in sorted(files)]
