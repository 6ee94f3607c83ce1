"""Paths such as `output.label` and `probs[1]`, through objects, lists and text that holds JSON."""

import base64
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import Any

import msgspec

Record = dict[str, Any]  # a JSON object

ABSENT: Any = object()
# The keys of a payload in SageMaker's capture, of which one says how the other is written.
ENCODED = frozenset(["data", "encoding"])
INDEX = re.compile(r"\[(-?[0-9]{1,9})\]")
_STEP = re.compile(r"(?<=.)(?:\.(?=.)|\[-?[0-9]{1,9}\])")
_MOST_LISTED, _DEEPEST_LISTED, _ROWS_LISTED = 200, 6, 20


@lru_cache(1 << 14)
def fold(name: str) -> str:
    """`Y True` is `y_true`."""
    return unicodedata.normalize("NFC", "_".join(name.casefold().split()))


def spellings(wanted: str, present: Sequence[str]) -> list[str]:
    """The names that may stand for `wanted`, the closest last."""
    folded = fold(wanted)
    alike = (name for name in present if fold(name) == folded)
    return sorted(alike, key=lambda name: (likeness(name, wanted), name))


def likeness(present: str, wanted: str) -> tuple[bool, bool]:
    return present.strip() == wanted, present.strip().casefold() == wanted.casefold()


def cuts(path: str) -> list[tuple[str, str]]:
    """Each way to part a path into a name and what follows. A name may hold dots: longest first."""
    ends = [len(path), *reversed([step.start() for step in _STEP.finditer(path)])]
    return [(path[:end], path[end:]) for end in ends]


def first_step(path: str, present: Sequence[str]) -> tuple[str, str] | None:
    """The name that a path starts with, as it is spelt among those present, and the rest."""
    for head, rest in cuts(path):
        if alike := spellings(head, present):
            return alike[-1], rest
    return None


def decoded(text: bytes | str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.MsgspecError, UnicodeError):
        # Python's json writes NaN, and only it reads that.
        return json.loads(text if isinstance(text, str) else text.decode())


def opened(value: object) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return decoded(value)
    return value


def _unencoded(payload: object) -> Any:
    """With its data as text, if it says that they are in base64."""
    if type(payload) is not dict or str(payload.get("encoding")).upper() != "BASE64":
        return payload
    if not isinstance(data := payload.get("data"), str):
        return payload
    try:
        return payload | {"data": base64.b64decode("".join(data.split()), validate=True).decode()}
    except ValueError:
        return payload | {"data": payload}  # An object is refused, where its text would be a class.


class Level:
    """A column of JSON values. Paths that share a start share the work of getting there."""

    def __init__(self, values: list[Any]) -> None:
        self._values = values
        self._below: dict[str | int, Level] = {}

    @cached_property
    def _opened(self) -> list[Any]:
        has_text = str in set(map(type, self._values))
        return list(map(opened, self._values)) if has_text else self._values

    @cached_property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(x for x in self._opened if type(x) is dict)))

    def _at(self, step: str | int) -> "Level":
        """What lies under a null is null."""
        if step not in self._below:
            if isinstance(step, str):
                is_payload = step == "data" and "encoding" in self.keys
                values = [
                    x.get(step, ABSENT) if type(x) is dict else x if x is None else ABSENT
                    for x in (map(_unencoded, self._opened) if is_payload else self._opened)
                ]
            else:
                least = step + 1 if step >= 0 else -step
                values = [
                    x[step] if type(x) is list and len(x) >= least else x if x is None else ABSENT
                    for x in self._opened
                ]
            self._below[step] = Level(values)
        return self._below[step]

    def pick(self, path: str) -> list[Any]:
        """The value at the end of a path from each of these, or ABSENT."""
        if index := INDEX.match(path):
            return self._at(int(index[1])).pick(path[index.end() :])
        return self.named(path[1:]) if path else self._values

    def named(self, path: str) -> list[Any]:
        found: list[Any] = []
        for head, rest in cuts(path):
            for key in reversed(spellings(head, self.keys)):
                values = self._at(key).pick(rest)
                pairs = zip(found, values, strict=False)
                found = [x if first is ABSENT else first for first, x in pairs] if found else values
        return found or [x if x is None else ABSENT for x in self._opened]


def paths_in(records: Sequence[object], prefix: str = "") -> list[str]:
    """Those of the first few records, to show a user what there is to choose from."""
    walks = (islice(_walk(x, prefix, 0), _MOST_LISTED) for x in records[:_ROWS_LISTED])
    return list(dict.fromkeys(chain.from_iterable(walks)))


def _walk(value: object, path: str, depth: int) -> Iterator[str]:
    value = opened(value) if depth < _DEEPEST_LISTED else None
    if value and type(value) is dict:
        for key, below in value.items():
            yield from _walk(below, f"{path}.{key}" if path else str(key), depth + 1)
    elif value and type(value) is list:
        yield from _walk(value[0], f"{path}[0]", depth + 1)
    elif path:
        yield path
