"""What a codec must do. Its fields are the class's settings, so equal codecs can merge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

from numpy.typing import NDArray

from streamprc._errors import InputError, quote
from streamprc._input.coded import Coded
from streamprc._input.labels import Label, label, label_list, require_same_kind
from streamprc._kernel import kernel
from streamprc._kernel.entries import Entries, Ints

LOW_BITS = (1 << 32) - 1


class Row(NamedTuple):
    """A row's labels, each with the argument it came from, and its cells given their ids."""

    labels: Sequence[tuple[str, Label | None]]
    cells: Callable[[Sequence[int]], Sequence[int]]


class LabelColumn(NamedTuple):
    coded: Coded
    optional: bool = False  # whether a gap is allowed
    place: Callable[[int], str] | None = None  # names a position, if that is not a row's index


class Batch(NamedTuple):
    """Many rows, in compact cells under `bound` that keep the detail bit.

    `widen` turns those into true cells, in which label ids number the values of `columns`
    from 1, one column after another. It is called on the few cells that are left after summing.
    """

    length: int
    columns: Sequence[LabelColumn]
    cells: Callable[[slice], Ints]
    bound: int
    widen: Callable[[Ints], Ints]


@dataclass(frozen=True)
class Codec:
    name: ClassVar[str]  # of the public class

    pos_label: Label | None = field(default=None, kw_only=True)
    labels: tuple[Label, ...] | None = field(default=None, kw_only=True)  # declared, sorted

    def arguments(self) -> dict[str, Any]:
        """The constructor's arguments that give this codec."""
        return {"pos_label": self.pos_label, "labels": self.labels and list(self.labels)}

    @cached_property
    def _declared(self) -> frozenset[Label]:
        return frozenset(self.labels or ())

    def check(self, item: Label, name: str) -> None:
        """Refuse a label that the settings rule out."""
        if self.labels and item not in self._declared:
            raise InputError(
                f"{name} is {quote(item)}, which is not in labels={quote(list(self.labels))}. "
                "Add it there, or leave labels out to allow any."
            )
        if self.pos_label is not None and isinstance(item, str) != isinstance(self.pos_label, str):
            raise InputError(
                f"{name} is {quote(item)}, but pos_label is {quote(self.pos_label)}, and strings "
                "cannot be mixed with numbers. Convert them to one type."
            )

    def coder(self, index: kernel.LabelIndex) -> kernel.Coder:
        raise NotImplementedError

    def row(self, y_true: Any, y_pred: Any) -> Row:
        raise NotImplementedError

    def batch(self, y_true: Any, y_pred: Any) -> Batch:
        raise NotImplementedError

    def integer_pairs(self, y_true: Any, y_pred: Any) -> Sequence[NDArray[Any]] | None:
        """The two columns in one integer type, if a row's cell is just the pair of them."""
        return None

    def check_revert(self, cells: Sequence[int], weight: int, held: Callable[[], Entries]) -> None:
        """Refuse a row that cannot be among those `held`, though each of its cells may be."""

    def ids(self, cells: Ints) -> Ints:
        """The label ids that the cells mention."""
        raise NotImplementedError

    def relabel(self, cells: Ints, new_ids: Ints) -> Ints:
        """The cells with each label id `i` replaced by `new_ids[i]`."""
        raise NotImplementedError


def label_settings(pos_label: object, labels: object) -> dict[str, Any]:
    """The `pos_label` and `labels` arguments, checked, as a codec's fields."""
    declared = None if labels is None else tuple(sorted(label_list(labels, "labels")))
    positive = None if pos_label is None else label(pos_label, "pos_label")
    if positive is not None and declared:
        require_same_kind(positive, declared[0], "pos_label")
        Codec(labels=declared).check(positive, "pos_label")
    return {"pos_label": positive, "labels": declared}
