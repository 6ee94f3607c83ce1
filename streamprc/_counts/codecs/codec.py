"""What a codec must do. Its fields are the class's settings, so equal codecs can merge."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from streamprc._input.coded import Coded, encode
from streamprc._input.labels import Label, label, optional_label
from streamprc._input.rules import LabelRules, label_settings
from streamprc._kernel import kernel
from streamprc._kernel.entries import Entries, Ints
from streamprc._scores.catalog import MAIN_FORMULAS
from streamprc._scores.evaluations.evaluation import Evaluation
from streamprc._windows.window import Window

LOW_BITS = (1 << 32) - 1


class Row(NamedTuple):
    """A row's labels, each with the argument it came from, and its cells given their ids."""

    labels: Sequence[tuple[str, Label | None]]
    cells: Callable[[Sequence[int]], Sequence[int]]
    ignored: int = 0  # truths; a row that has no other has no cells
    width: int = 0  # its number of columns, if later rows must have the same


IGNORED_ROW = Row((), lambda _: (), 1)


class LabelColumn(NamedTuple):
    coded: Coded
    optional: bool = False  # whether a gap is allowed
    place: Callable[[int], str] | None = None  # names a position, if that is not a row's index


class ClassScores(NamedTuple):
    """Rows of scores by class, and the column of each row's truth."""

    labels: Sequence[Label | None]
    values: NDArray[np.floating]
    positions: Ints


class Encoded(NamedTuple):
    """Many rows, in compact cells under `bound` that keep the detail bit.

    `widen` turns those into true cells, in which label ids number the values of `columns`
    from 1, one column after another. It is called on the few cells that are left after summing.
    """

    length: int
    columns: Sequence[LabelColumn]
    cells: Callable[[slice], Ints]
    bound: int
    widen: Callable[[Ints], Ints]
    kept: NDArray[Any] | None = None  # which rows are not ignored, if any are
    ignored_items: NDArray[Any] | None = None  # in each row, of sets
    matrix_labels: Sequence[Any] = ()  # the columns of an indicator matrix, the empty ones too
    scores: Callable[[slice], Ints] | None = None  # the keys that go with the cells
    summarise: Callable[..., Any] | None = None  # in place of `batches.summarise`
    split: "Callable[[], tuple[Encoded, ClassScores]] | None" = None  # if its scores can wait


class StoredColumns(NamedTuple):
    """The columns in which cells are stored, since their packed form may change."""

    ranges: dict[str, tuple[int, int]]  # the least and greatest value of each
    pack: Callable[..., Any]
    unpack: Callable[[Ints], Sequence[Ints]]
    has_scores: bool = False  # whether the column `score` goes with them
    check: Callable[[Entries], None] | None = None  # refuses what the ranges alone do not


Admit = Callable[[Label, str], Label]  # refuses a label that the counts could not take


@dataclass(frozen=True)
class Codec(LabelRules):
    name: ClassVar[str]  # of the public class
    holds_scores: ClassVar[bool] = False  # which are of one class, and need a threshold
    has_few_cells: ClassVar[bool] = False  # so that rows repeat, and are worth grouping
    first_version: ClassVar[int] = 1  # of the record

    # Of the indicator matrices that were counted, sorted. Averages take in the empty ones too.
    columns: tuple[Label, ...] = field(default=(), compare=False, kw_only=True)

    @classmethod
    def parse(cls, pos_label: object = None, labels: object = None, ignore: object = None) -> Self:
        """From the constructor's arguments, which `arguments` gives back."""
        return cls(**label_settings(pos_label, labels, ignore))

    def arguments(self) -> dict[str, Any]:
        labels, ignore = self.labels and list(self.labels), list(self.ignore) or None
        return {"pos_label": self.pos_label, "labels": labels, "ignore": ignore}

    @property
    def takes_unlabelled(self) -> bool:
        """Whether a row's truth may be None."""
        return False

    def with_columns(self, more: Iterable[object]) -> Self:
        return self

    def takes_rows_of(self, other: "Codec") -> bool:
        return type(other) is type(self)

    def like(self, other: "Codec") -> "Codec":
        """With the settings of `other`, of those that a merge can bridge."""
        return self

    def adopted(self, cells: Entries, theirs: "Codec") -> Entries:
        """The cells of a codec that differs in only such settings, as this one holds them."""
        return cells

    @property
    def respellable(self) -> bool:
        """Whether any labels may be given other names, and pooled."""
        return False

    # Rows to cells

    def coder(self, index: kernel.LabelIndex) -> kernel.Coder:
        raise NotImplementedError

    def scorer(self, index: kernel.LabelIndex) -> kernel.Scorer:
        return kernel.Scorer(index, self, MAIN_FORMULAS)

    def inform(self, scorer: kernel.Scorer) -> None:
        """Tell a scorer what has changed since it was made."""

    def row(self, y_true: object, y_pred: object) -> Row:
        raise NotImplementedError

    def encode(self, y_true: object, y_pred: object) -> Encoded:
        raise NotImplementedError

    def truths(self, y_true: object) -> tuple[Coded, NDArray[Any] | None]:
        return self.without_ignored(encode(y_true, "y_true"))

    def without_ignored(self, truth: Coded) -> tuple[Coded, NDArray[Any] | None]:
        """And which rows to keep. An ignored truth is given the value of one that is not."""
        ignored = np.array(list(map(self.ignores, truth.values if self.ignore else ())), bool)
        if not ignored.any():
            return truth, None
        kept = ~ignored[truth.codes]
        stand_in = truth.values[truth.codes[kept.argmax()]]
        values = [stand_in if gone else x for x, gone in zip(truth.values, ignored, strict=True)]
        return truth._replace(values=values), kept

    def predictions(self, y_pred: object, name: str, kept: NDArray[Any] | None) -> LabelColumn:
        """A prediction of an ignored label is an abstention. That of an ignored row is not read."""
        coded = encode(y_pred, name)
        if self.ignore:
            values = [*(None if self.ignores(x) else x for x in coded.values), None]
            codes = coded.codes
            if kept is not None and len(kept) == len(codes):
                codes = np.where(kept, codes.astype(np.int64), len(values) - 1)
            coded = Coded(name, codes, values)
        return LabelColumn(coded, optional=True)

    def prediction(self, value: object, name: str) -> Label | None:
        item = optional_label(value, name)
        return None if item in self.ignore else item

    def integer_pairs(self, y_true: object, y_pred: object) -> Sequence[NDArray[Any]] | None:
        """The two columns in one integer type, if a row's cell is just the pair of them."""
        return None

    def check_revert(self, cells: Sequence[int], weight: int, held: Callable[[], Entries]) -> None:
        """Refuse a row that cannot be among those `held`, though each of its cells may be."""

    def cells_to_revert(
        self, window: Window, cells: Sequence[int], weight: int, when: int | None
    ) -> Sequence[int]:
        """Where the window has a row whose cells these were, when it was counted."""
        return cells

    def make_room(self, window: Window) -> None:
        """Coarsen a window that has too many cells."""

    def widths(self, parts: Iterable[Entries]) -> set[int]:
        """Those of the rows that have a `Row.width`."""
        return set()

    # Cells and labels

    def ids(self, cells: Ints) -> Ints:
        """The label ids that the cells mention."""
        raise NotImplementedError

    def relabel(self, cells: Ints, new_ids: Ints) -> Ints:
        """The cells with each label id `i` replaced by `new_ids[i]`."""
        raise NotImplementedError

    def spelled_out(self, cells: Entries) -> Sequence[Ints]:
        """As columns, of which the first is the truth's id."""
        return self.stored_cells(0).unpack(cells.cell)

    def evaluation(self, tally: kernel.Tally, names: Sequence[Label | None]) -> Evaluation:
        """The counts by label. It may go on reading both, so neither may change."""
        raise NotImplementedError

    # Cells in a record, where labels are numbered from 1 to `labels`

    def stored_cells(self, labels: int) -> StoredColumns:
        raise NotImplementedError

    def stored_items(self, labels: int) -> StoredColumns | None:
        """For detail cells, if the codec makes any."""
        return None

    def joined(self, heads: Entries, items: Entries | None, *, by_row: bool) -> Entries:
        """A segment's two tables as one. Refuses what no rows could have given."""
        return heads

    # Half a row, made plain for a join to hold until the other half comes

    def plain_truth(self, value: object, name: str, admit: Admit) -> Any:
        item = label(value, name)
        return item if item in self.ignore else admit(item, name)

    def plain_prediction(self, value: object, name: str, admit: Admit) -> Any:
        raise NotImplementedError

    def labels_predicted(self, plain: Any) -> Sequence[Label]:
        """Those that such a prediction names."""
        return () if plain is None else [plain]

    def by_row(self, column: object, name: str) -> Any:
        """The column `y_true` or `y_pred`, in a form whose values can be read one by one."""
        return column
