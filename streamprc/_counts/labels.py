"""Labels and the small ids that stand for them in cells."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from streamprc._counts.codecs.codec import Codec, LabelColumn
from streamprc._errors import InputError, quote
from streamprc._input.labels import Label, label, optional_label, require_same_kind
from streamprc._kernel import kernel

MAX_CLASSES = 100_000
_PRUNE_SLACK = 1024

Named = tuple[str, Label | None]  # a label, and the argument that it came from


class LabelTable:
    """A label that has left the window stays until it is pruned, so updates need not track it.

    Labels are pruned before anything is refused, so leftovers never change what is accepted.
    Methods that may prune take `live`, which gives the ids in use.
    """

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self.index = kernel.LabelIndex(codec.ignore)
        self.names: list[Label | None] = [None]  # by id; id 0 is the missing label
        self._free: list[int] = []
        self._prune_at = _PRUNE_SLACK

    def __len__(self) -> int:
        return len(self.index.ids)

    def name(self, id_: int) -> Label:
        name = self.names[id_]
        assert name is not None
        return name

    def prune(self, live: Iterable[int]) -> None:
        kept = set(live)
        for item, id_ in list(self.index.ids.items()):
            if id_ not in kept:
                self.index.discard(item)
                self.names[id_] = None
                self._free.append(id_)
        self._prune_at = 2 * len(self) + _PRUNE_SLACK

    def check(self, labels: Sequence[Named], live: Callable[[], Iterable[int]]) -> int:
        """Refuse labels that cannot join the present ones. Returns how many there would be."""
        known = self.index.ids
        if all(item is None or item in known for _, item in labels):
            return len(known)
        try:
            size = self._check(labels)
            if size <= min(self._prune_at, MAX_CLASSES):
                return size
        except InputError:
            pass
        self.prune(live())
        return self._check(labels)

    def _check(self, labels: Iterable[Named]) -> int:
        known, new = self.index.ids, set()
        example = next(iter(known), None)
        for name, item in labels:
            if item is not None and item not in known:
                self._codec.check(item, name)
                require_same_kind(item, example, name)
                example = item if example is None else example
                new.add(item)
        return len(known) + len(new)

    def ids(self, labels: Iterable[Label | None]) -> list[int]:
        """The ids of labels that have been checked; a new label gets one."""
        known = self.index.ids
        return [0 if item is None else known.get(item) or self._add(item) for item in labels]

    def _add(self, item: Label) -> int:
        if not self._free:
            self.names.append(None)
            self._free.append(len(self.names) - 1)
        id_ = self._free.pop()
        self.names[id_] = item
        self.index.assign(item, id_)
        return id_

    def read_columns(
        self, columns: Sequence[LabelColumn], live: Callable[[], Iterable[int]]
    ) -> list[Label | None]:
        """The label of each of a batch's ids, checked."""
        try:
            labels = list(chain.from_iterable(map(_labels_of, columns)))
            if not self.index.ids.keys() >= set(labels):
                self._check(("", item) for item in labels)
        except InputError:
            self.prune(live())
            labels = self._read_used(columns)
        return [None, *labels]

    def _read_used(self, columns: Sequence[LabelColumn]) -> list[Label | None]:
        """The slow way: it names a bad value's row, and overlooks one that no row holds."""
        labels: list[Label | None] = []
        named: list[Named] = []
        for column in columns:
            coded, start = column.coded, len(labels)
            labels += [None] * len(coded.values)
            for code, row in coded.first_rows().items():
                name = column.place(row) if column.place else f"{coded.name}[{row}]"
                item = (optional_label if column.optional else label)(coded.values[code], name)
                labels[start + code] = item
                named.append((name, item))
        self._check(named)
        return labels


def _are_plain(values: Iterable[object]) -> bool:
    """Whether they are labels as they stand. This is far quicker than converting each."""
    return set(map(type, values)) <= {int, str}


def _labels_of(column: LabelColumn) -> Sequence[Label | None]:
    values, convert = column.coded.values, optional_label if column.optional else label
    return values if _are_plain(values) else [convert(value, "") for value in values]


def too_many_classes(count: int, example: object) -> InputError:
    return InputError(
        f"There would be {count:,} classes, such as {quote(example)}, past the limit of "
        f"{MAX_CLASSES:,} at a time. Check that the labels are not ids; to compare sets of ids, "
        "use SetConfusion(per_label=False)."
    )
