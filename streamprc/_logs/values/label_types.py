"""Labels are counted as text, since a later row may show that 1 was a word. This types them."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from streamprc._counts.core import Core
from streamprc._counts.state import State
from streamprc._counts.transforms import champion, pooled, relabelled
from streamprc._input.labels import Label
from streamprc._logs.values.labels import boolean, integer, label_text, rest_of

_MOST_STRAYS = 0.05  # of the truths


class LabelTypes:
    """The rule for one set of labels: integers if every one spells an integer, else text.

    With `scored`, predictions came from a threshold, so there are just two classes.
    """

    def __init__(self, texts: Collection[Label], pos_label: str | None, scored: bool) -> None:
        positive = label_text(pos_label) or ("1" if scored else None)
        rest = rest_of(positive) if scored and positive else None
        spelled = {str(text) for text in texts if text != rest} | (
            {positive} if positive else set()
        )
        names = _names(spelled)
        numbers = {text: n for text, n in _numbers(spelled).items() if n is not None}
        self._labels: dict[Label, Label] = dict(
            (numbers if len(numbers) == len(names) else names).items()
        )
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
            self._labels = _against_rest({**labels, rest: rest}, str(hit))

    def of(self, text: str) -> Label:
        return self._labels.get(text, text)

    def apply(self, state: State, more: Mapping[Label, Label] | None = None) -> State:
        """With typed labels and keys."""
        codec = replace(state.settings.codec, ignore=())
        state = state._replace(
            settings=replace(state.settings, codec=codec), moment=state.moment._replace(ignored=0)
        )
        return relabelled(state, self._labels | dict(more or {}), self.pos_label, _typed_key)


def typed_keys(state: State) -> State:
    return relabelled(state, {}, state.settings.codec.pos_label, _typed_key)


def evident_positive(counts: State, average: str | None) -> Callable[[State], State]:
    """What keeps 0/1 rows binary, though a word such as "error" has strayed among them."""
    codec, labels = counts.settings.codec, counts.classes()
    numbers = {x: n for x in labels if isinstance(x, str) and (n := integer(x)) is not None}
    one = next((x for x, number in numbers.items() if number == 1), None)
    is_open = average in (None, "binary") and codec.pos_label is None and codec.positive(()) == 1
    if is_open and one and sorted(numbers.values()) in ([0, 1], [-1, 1]):
        evaluation = Core.of(pooled(champion(counts))).evaluation()
        strays = sum(sums.support for x, sums in evaluation.classes.items() if x not in numbers)
        if strays <= _MOST_STRAYS * evaluation.margins.weight:
            return lambda state: relabelled(state, {}, one)
    return lambda state: state


def spelled_alike(one: State, other: State) -> tuple[State, State] | None:
    """With the labels that one log of both would have; None if they have those already."""
    positives = [state.settings.codec.pos_label for state in (one, other)]
    labels = {*one.classes(), *other.classes(), *positives} - {None}
    kinds = {isinstance(label, str) for label in labels}
    if True not in kinds:
        return None
    texts = _names(set(map(str, labels)))
    names: dict[Label, Label] = {x: texts[str(x)] for x in labels if x is not None}
    if False in kinds and positives[0] is not None:
        positive = str(names[positives[0]])
        if rest_of(positive) in names:  # With --score, one log had several negative classes.
            names = _against_rest(names, positive)
    if all(old == new for old, new in names.items()):
        return None
    first, second = (None if label is None else names[label] for label in positives)
    return relabelled(one, names, first), relabelled(other, names, second)


def _numbers(texts: Collection[str]) -> dict[str, int | None]:
    booleans = {text: boolean(text) for text in texts}
    return {text: integer(text) for text in texts} if None in booleans.values() else booleans


def _names(texts: Collection[str]) -> dict[str, str]:
    """Each text's class among words: several spellings of an integer become the plain one."""
    numbers = _numbers(texts)
    spellings = Counter(number for number in numbers.values() if number is not None)
    return {
        text: str(n) if n is not None and spellings[n] > 1 else text for text, n in numbers.items()
    }


def _against_rest(names: Mapping[Label, Label], positive: str) -> dict[Label, Label]:
    return {k: positive if str(v) == positive else rest_of(positive) for k, v in names.items()}


def _typed_key(part: Label) -> Label:
    """Each key is typed on its own, so that shards agree whichever keys they saw."""
    number = integer(str(part))
    return number if number is not None and str(number) == part else part
