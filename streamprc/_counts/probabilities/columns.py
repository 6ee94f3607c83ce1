"""Which class each column of probabilities stands for, and which column is the truth's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamprc._errors import InputError, quote
from streamprc._input.labels import Label, is_binary, label_list
from streamprc._input.probabilities import Floats, Matrix, Scores
from streamprc._input.rules import LabelRules
from streamprc._kernel.probability_cells import PARTIAL, ROUNDING, UNNAMED_NEGATIVE


def are_logits(values: Floats) -> NDArray[np.bool_]:
    """Which lie outside 0 to 1 by more than rounding."""
    return abs(values.astype(np.float64) - 0.5) > 0.5 + ROUNDING


def lone_logit(value: float, name: str) -> InputError:
    """Its label would be wrong: 0.3 is positive as a logit, and negative as a probability."""
    return InputError(
        f"{name} is {quote(float(value))}, but a single number for a row must be a probability, "
        "from 0 to 1. If it is a logit, apply the sigmoid first. For any other score, use "
        "ScoreCurve."
    )


class Columns(NamedTuple):
    """The class of each column, or None for one that is ignored or has no name."""

    labels: Sequence[Label | None]
    flags: int = 0
    is_single: bool = False  # whether only the second of its two columns is given

    @property
    def fixed_width(self) -> int:
        """0 for a dict's, which may change."""
        return 0 if self.flags & PARTIAL else len(self.labels)

    def positions(self) -> dict[Label | None, int]:
        return {item: at for at, item in enumerate(self.labels) if item is not None}

    @property
    def position_of_others(self) -> int | None:
        """For a truth that names no column: -1 for a probability of 0, or None to refuse it."""
        return 0 if self.flags & UNNAMED_NEGATIVE else -1 if self.flags & PARTIAL else None

    def whole(self, values: Floats) -> NDArray[np.float64]:
        """Rows as the kernel takes them."""
        wide = np.require(values, np.float64, ["C", "A"])
        return np.concatenate([1 - wide, wide], axis=1) if self.is_single else wide

    def scores(self, values: Floats) -> Floats:
        """Rows with a column for each class, still in their own precision."""
        return self.whole(values).astype(values.dtype) if self.is_single else values

    def require_no_lone_logit(self, row: Floats, name: str) -> None:
        if self.is_single and are_logits(row)[0]:
            raise lone_logit(row[0], name)

    def likeliest(self, row: Floats) -> Label | None:
        return self.labels[int(self.whole(row[None]).argmax())] if len(row) else None

    def lacking(self, truth: Label, name: str) -> InputError:
        if self.is_single:
            remedy = "Pass pos_label=, to say which class the probability is of."
        else:
            remedy = (
                "Pass labels=, to name the columns in their order, as in labels=model.classes_."
            )
        return InputError(
            f"{name} is {quote(truth)}, which has no column in y_pred. The classes of its columns "
            f"are {quote([item for item in self.labels if item is not None])}. {remedy}"
        )


@dataclass(frozen=True)
class ColumnRules(LabelRules):
    order: tuple[Label, ...] | None = field(default=None, kw_only=True)  # `labels`, as given

    @cached_property
    def pair(self) -> tuple[Label | None, Label] | None:
        """The negative and the positive class of a single probability, if it can be told."""
        if self.labels is None:
            return (0, 1) if self.pos_label is None else (None, self.pos_label)
        if len(self.labels) != 2 or (self.pos_label is None and not is_binary(self.labels)):
            return None
        positive = 1 if self.pos_label is None else self.pos_label
        return self.labels[self.labels[0] == positive], positive

    def columns_of(self, given: Scores | Matrix, name: str) -> Columns:
        if given.is_partial or given.values.shape[-1] > 1:
            return Columns(self._counted(self.named(given, name)), PARTIAL * given.is_partial)
        if self.pair is None:
            remedy = "Pass one for each class."
            if len(self.labels or ()) == 2:
                remedy = "Pass pos_label=, to say which class it is of."
            raise InputError(
                f"{name} has a single probability for a row, but "
                f"labels={quote(list(self.order or ()))}. {remedy}"
            )
        flags = UNNAMED_NEGATIVE if self.pair[0] is None else 0
        return Columns(self._counted(self.pair), flags, is_single=True)

    def hot_labels(
        self, hot: Scores | Matrix, name: str, beside: Scores | Matrix | None
    ) -> Sequence[Label]:
        """The classes of a one-hot truth: those of the probabilities `beside` it, or its own."""
        if beside is None or beside.is_partial or beside.values.shape[-1] == 1:
            return self.named(hot, name)
        labels = tuple(self.named(beside, "y_pred"))
        if (width := hot.values.shape[-1]) != len(labels):
            raise InputError(
                f"{name} has {width:,} columns, but y_pred has {len(labels):,}. A one-hot truth "
                "needs the same columns as the probabilities."
            )
        if hot.names is not None and beside.names is None and self.order is None:
            return labels  # Only the truth's columns have names, and both are in one order.
        return ColumnRules(order=labels).named(hot, name)

    def named(self, given: Scores | Matrix, name: str) -> Sequence[Label]:
        """A data frame's names hold, unless `labels` were given and those are not among them."""
        names, width = given.names, given.values.shape[-1]
        if given.is_partial:
            return label_list(names, f"{name}'s keys") if width else []
        if self.order is None:
            return range(width) if names is None else label_list(names, f"{name}'s columns")
        if width != len(self.order):
            raise InputError(
                f"{name} has {width:,} columns, but labels={quote(list(self.order))} lists "
                f"{len(self.order):,} classes. Pass a column for each, or a dict."
            )
        if names is None:
            return self.order
        by_text = {str(item): item for item in self.order}
        if is_binary(self.order):  # Polars can name a column only by text, as 'True'.
            by_text |= {str(bool(item)): item for item in self.order if item in (0, 1)}
        found = [by_text.get(str(int(x) if isinstance(x, bool) else x)) for x in names]
        if set(found) == set(self.order):
            return [item for item in found if item is not None]
        if set(found) != {None} and list(names) != list(range(width)):
            raise InputError(
                f"{name} has the columns {quote(list(names))}, but "
                f"labels={quote(list(self.order))}. Name every column after its class."
            )
        return self.order

    def _counted(self, labels: Sequence[Label | None]) -> Sequence[Label | None]:
        return [None if item in self.ignore else item for item in labels] if self.ignore else labels
