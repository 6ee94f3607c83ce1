"""A change in accuracy, explained by the true class. The accuracy of one class is its recall."""

from collections.abc import Sequence

import numpy as np

from streamprc._counts.codecs.pairs import unpair
from streamprc._counts.explaining import mistakes_by_key, named_parts
from streamprc._counts.keys import OVERFLOW, key_order
from streamprc._counts.outcomes import Outcome
from streamprc._counts.state import State
from streamprc._input.labels import Label
from streamprc._kernel.entries import Entries, Ints, concatenate
from streamprc._scores.explanations.explain import explain
from streamprc._scores.findings import Explanation

CLASS = "class"
MIX_MOVED = " The mix of classes moved, and no class's recall clearly fell."


def explain_by_class(after: State, before: State, *, with_segments: bool) -> Explanation:
    """Of two states of pairs that have the same kind of keys."""
    states = before, after
    classes = sorted(before.classes() | after.classes())
    names: Sequence[str] = ()
    parts, owners = [()], [[0] * len(state.parts) for state in states]
    if with_segments and after.settings.segmented:
        own = [[OVERFLOW if key in x.unsure else key for key in x.parts] for x in states]
        numbers = {key: n for n, key in enumerate(sorted({*own[0], *own[1]}, key=key_order))}
        names, parts = named_parts(after.settings.names, list(numbers))  # type: ignore[assignment]
        owners = [[numbers[key] for key in keys] for keys in own]
    leaves = [_leaves(*side, classes) for side in zip(states, owners, strict=True)]
    held = np.union1d(*leaves)
    sides = (
        Outcome("accuracy", None).sum(
            concatenate(list(state.parts.values())), state.labels, held.searchsorted(x), len(held)
        )
        for state, x in zip(states, leaves, strict=True)
    )
    keys = [(*parts[x // len(classes)], classes[x % len(classes)]) for x in held.tolist()]
    name = f"true {CLASS}" if CLASS in names else CLASS
    noise = max(mistakes_by_key(state, "accuracy")[1] for state in states)
    return explain("accuracy", [*names, name], keys, *sides, noise=noise)


def is_of_the_mix(by_class: Explanation) -> bool:
    """Whether accuracy fell, and mostly because hard classes got commoner."""
    return by_class.worse and by_class.mix < by_class.within


def truth_ranks(state: State, entries: Entries, classes: list[Label]) -> Ints:
    """The index among the classes of each entry's truth."""
    ranks: dict[Label | None, int] = {label: rank for rank, label in enumerate(classes)}
    by_id = np.array([ranks.get(label, -1) for label in state.labels], np.int64)
    return np.asarray(by_id[unpair(entries.cell)[0]])


def _leaves(state: State, owners: list[int], classes: list[Label]) -> Ints:
    """For each entry, one number for both its segment's and its truth's."""
    parts = list(state.parts.values())
    segments = np.repeat(np.array(owners, np.int64), [len(part) for part in parts])
    return segments * len(classes) + truth_ranks(state, concatenate(parts), classes)
