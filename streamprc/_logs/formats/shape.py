"""Decoding just the wanted keys, of lines that spell and nest them as a sample does."""

from operator import attrgetter, itemgetter
from typing import Any

import msgspec

from streamprc._logs.layout import Layout
from streamprc._logs.paths import ENCODED, INDEX, Level, Record, first_step

Steps = tuple[str | int, ...]
_END, _ITEM = object(), object()  # in a tree of keys: a path ends here; any item of a list


class Shape:
    """Raises `ValueError` if the sample lacks a column, or one path ends where another goes on."""

    def __init__(self, layout: Layout, sample: Record) -> None:
        if layout.has_pattern:  # Any line may bring a further key that matches it.
            raise ValueError(layout.probs)
        self._tree: dict[Any, Any] = {}
        self._ways = {name: _steps_to(sample, name) for name in layout.flags()}
        for steps, _ in self._ways.values():
            node = self._tree
            for step in steps:
                node = node.setdefault(_ITEM if isinstance(step, int) else step, {})
            node[_END] = {}
        self.decoder = msgspec.json.Decoder(_type_of(self._tree))

    def pick(self, records: list[Any]) -> dict[str, list[Any]]:
        """Raises `IndexError` if a list is too short."""
        levels = {steps: Level(self._follow(records, steps)) for steps, _ in self._ways.values()}
        return {name: levels[steps].pick(rest) for name, (steps, rest) in self._ways.items()}

    def _follow(self, values: Any, steps: Steps) -> list[Any]:
        node = self._tree
        for step in steps:
            if isinstance(step, int):
                values, node = map(itemgetter(step), values), node[_ITEM]
            else:
                values, node = map(attrgetter(f"f{list(node).index(step)}"), values), node[step]
        return list(values)


def _steps_to(value: Any, name: str) -> tuple[Steps, str]:
    """Those of a path while it is in objects and lists, and what is left of it."""
    steps: list[str | int] = []
    rest = f".{name}"
    while True:
        if steps and type(value) is dict and value.keys() >= ENCODED:
            return tuple(steps), rest
        if type(value) is dict and rest[:1] == "." and (step := first_step(rest[1:], list(value))):
            steps.append(step[0])
            rest = step[1]
        elif type(value) is list and (index := INDEX.match(rest)):
            steps.append(int(index[1]))
            rest = rest[index.end() :]
        elif steps:
            return tuple(steps), rest
        else:
            raise ValueError(name)
        value = value[steps[-1]]


def _type_of(tree: dict[Any, Any]) -> Any:
    if len(tree) > 1 and (_END in tree or _ITEM in tree):
        raise ValueError(tree)
    if _END in tree:
        return Any
    if _ITEM in tree:
        return list[_type_of(tree[_ITEM])]  # type: ignore[misc]
    names = {f"f{index}": key for index, key in enumerate(tree)}
    fields = [(slot, _type_of(tree[key])) for slot, key in names.items()]
    return msgspec.defstruct("Line", fields, rename=names, gc=False)
