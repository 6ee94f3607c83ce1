"""Labels are counted as text, since a later row may show that 1 was a word. This types them."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import TypeVar

from streamprc._accumulators.keys import OVERFLOW, Key
from streamprc._accumulators.mergeable import Mergeable
from streamprc._accumulators.score_curve import ScoreCurve
from streamprc._input.labels import Label
from streamprc._logs.labels import integer, label_text, rest_of

M = TypeVar("M", bound=Mergeable)


class LabelTypes:
    """The rule for one set of labels: integers if every one spells an integer, else text.

    With `scored`, predictions came from a threshold, so there are just two classes.
    """

    def __init__(self, texts: Collection[Label], pos_label: str | None, scored: bool) -> None:
        positive = label_text(pos_label) or ("1" if scored else None)
        rest = rest_of(positive) if scored and positive else None
        spelled = {str(text) for text in texts} - {rest} | ({positive} if positive else set())
        numbers = {text: integer(text) for text in spelled if text is not None}
        whole = None not in numbers.values()
        self._labels: dict[Label, Label] = {
            text: number if whole and number is not None else text
            for text, number in numbers.items()
        }
        if positive and rest:
            self._pool_negatives(positive, rest)
        hit = self._labels.get(positive or "")
        self.pos_label = hit if pos_label or isinstance(hit, str) else None
        self.classes = sorted(set(self._labels.values()))

    def _pool_negatives(self, positive: str, rest: str) -> None:
        labels, hit = self._labels, self._labels[positive]
        others = set(labels.values()) - {hit}
        if len(others) == 1 or (not others and hit in (0, 1)):
            labels[rest] = others.pop() if others else int(not hit)
        else:
            self._labels = {k: positive if v == hit else rest for k, v in labels.items()}
            self._labels[rest] = rest

    def apply(self, x: M) -> M:
        """A copy of `x` with typed labels and keys."""
        return relabelled(x, self._labels, self.pos_label, _typed_key)


def typed(x: M, *, pos_label: str | None = None, scored: bool = False) -> M:
    """A copy of `x`, whose labels are text, as it should be printed, served or saved."""
    return LabelTypes(x.classes, pos_label, scored).apply(x)


def as_text(x: M) -> M:
    """A copy of `x` that can go on counting a log."""
    positive = x._settings.codec.pos_label
    # Only a curve must be told its positive class while it counts.
    scored = issubclass(x._settings.kind, ScoreCurve)
    text = str(1 if positive is None else positive) if scored else None
    return relabelled(x, {label: str(label) for label in x.classes}, text, str)


def relabelled(
    x: M,
    labels: Mapping[Label, Label],
    pos_label: Label | None,
    key_part: Callable[[Label], Label] = lambda part: part,
) -> M:
    """Labels that are given the same name become one class."""

    def key(old: Key) -> Key:
        if isinstance(old, tuple):
            return tuple(None if part is None else key_part(part) for part in old)
        return old if old is None or old is OVERFLOW else key_part(old)

    state = x._state()
    state = replace(
        state,
        labels=[None if old is None else labels.get(old, old) for old in state.labels],
        parts={key(old): entries for old, entries in state.parts.items()},
    )
    settings = replace(x._settings, codec=replace(x._settings.codec, pos_label=pos_label))
    return x._from_state(settings, state)


def _typed_key(part: Label) -> Label:
    """Each key is typed on its own, so that shards agree whichever keys they saw."""
    number = integer(str(part))
    return number if number is not None and str(number) == part else part
