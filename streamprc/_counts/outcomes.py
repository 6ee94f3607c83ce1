"""Rows summed into the mistakes and rows of a score, by key and by step."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from streamprc._counts.codecs.pairs import PairCodec, unpair
from streamprc._counts.codecs.set_cells import unhead
from streamprc._counts.codecs.sets import SetCodec
from streamprc._counts.settings import Settings
from streamprc._counts.state import State
from streamprc._errors import InputError
from streamprc._input.labels import Label
from streamprc._kernel.entries import Entries, Ints, concatenate
from streamprc._scores.deviance import Flags, Floats
from streamprc._scores.explanations.explain import Side
from streamprc._scores.explanations.prevalence import Classes
from streamprc._scores.mistakes import outcomes


def positive_class(
    settings: Settings, score: str, present: Collection[Label], pos_label: object
) -> Label | None:
    """None for accuracy, which has none."""
    if not isinstance(settings.codec, PairCodec):
        raise InputError(
            f"Incidents and explanations need segments of a Confusion, not a {settings.codec.name}."
        )
    if score == "accuracy":
        return None
    remedy = "Pass pos_label=, or ask for 'accuracy'."
    return settings.codec.require_positive(present, pos_label, remedy)


class Outcome(NamedTuple):
    """A score, and the class that it is about. Of sets it is the micro average."""

    score: str
    positive: Label | None
    of_sets: bool = False

    @classmethod
    def of(cls, state: State, score: str, positive: Label | None) -> "Outcome":
        return cls(score, positive, isinstance(state.settings.codec, SetCodec))

    def _of_pairs(self, cells: Ints, labels: Sequence[Label | None]) -> tuple[Flags, Flags]:
        # A state may list a label twice.
        first: dict[Label | None, int] = {}
        ids = np.array([first.setdefault(label, id_) for id_, label in enumerate(labels)])
        truth, predicted = unpair(cells)
        if len(first) < len(labels):
            truth, predicted = ids[truth], ids[predicted]
        return outcomes(self.score, truth, predicted, first.get(self.positive, -1))

    def _of_sets(self, cells: Ints) -> tuple[Ints, Ints]:
        """Each row's wrong labels, and those that count. Accuracy counts whole rows."""
        is_row = 1 - (cells & 1)
        hits, extra, missed = (size * is_row for size in unhead(cells))
        if self.score == "accuracy":
            return np.sign(extra + missed), is_row
        wrong = {"recall": missed, "precision": extra, "f1": extra + missed}[self.score]
        return wrong, hits + wrong

    def design_effect(self, entries: Entries) -> float:
        """How much more the score varies because the labels of one row go wrong together."""
        if not self.of_sets:
            return 1
        (wrong, counted), rows = self._of_sets(entries.cell), entries.counts().astype(float)
        mistakes, total = rows @ wrong, rows @ counted
        if not 0 < mistakes < total:
            return float(rows @ counted**2 / total) if total else 1
        share = mistakes / total
        return max(float(rows @ (wrong - share * counted) ** 2 / (mistakes * (1 - share))), 1)

    def sum(self, entries: Entries, labels: Sequence[Label | None], bins: Ints, size: int) -> Side:
        """Each entry goes to its bin. One whose bin is `size` is left out."""
        cells = entries.cell
        kinds = self._of_sets(cells) if self.of_sets else self._of_pairs(cells, labels)

        def sums(amounts: Floats | Ints) -> tuple[Floats, Floats]:
            mistakes, rows = (np.bincount(bins, amounts * x, size + 1)[:size] for x in kinds)
            return mistakes.astype(float, copy=False), rows.astype(float, copy=False)

        counts, limbs = entries.counts(), entries.w
        if limbs is None or (not limbs[:, 1].any() and np.array_equal(limbs[:, 0], counts)):
            return Side(*sums(counts))
        counts = counts * limbs.any(axis=1)  # Rows of no weight have no say.
        return Side(*sums(counts), sums(limbs[:, 0] + limbs[:, 1] * 2.0**-64))

    @property
    def _has_prevalence(self) -> bool:
        return not self.of_sets and self.score in ("precision", "f1")

    def classes_in(
        self, parts: Sequence[Entries], labels: Sequence[Label | None], edges: Ints, steps: Ints
    ) -> Classes | None:
        """Of each part, in some of the steps between `edges`."""
        if not self._has_prevalence:
            return None
        entries, owners = concatenate(parts), np.arange(len(parts)).repeat(list(map(len, parts)))
        is_inside = np.isin(edges.searchsorted(entries.times(), "right") - 1, steps)
        return self.classes(entries, labels, np.where(is_inside, owners, len(parts)), len(parts))

    def classes(
        self, entries: Entries, labels: Sequence[Label | None], bins: Ints, size: int
    ) -> Classes | None:
        """As `sum`, if the score depends on the share of positives."""
        if not self._has_prevalence:
            return None
        recall, flags, precision = (
            self._replace(score=x).sum(entries, labels, bins, size)
            for x in ("recall", "flag_rate", "precision")
        )
        passed = flags.rows - recall.rows - precision.mistakes
        return Classes(recall.rows - recall.mistakes, recall.mistakes, precision.mistakes, passed)

    def by_step(
        self, parts: Sequence[Entries], labels: Sequence[Label | None], edges: Ints
    ) -> Side:
        """Matrices of parts by steps. The entries' `t` is measured as the steps' `edges` are."""
        steps = len(edges) - 1
        size, entries = len(parts) * steps, concatenate(parts)
        step = edges.searchsorted(entries.times(), "right") - 1
        first_bin = np.repeat(np.arange(len(parts)) * steps, list(map(len, parts)))
        bins = np.where((step < 0) | (step >= steps), size, first_bin + step)
        side, shape = self.sum(entries, labels, bins, size), (len(parts), steps)
        weights = side.weights and (side.weights[0].reshape(shape), side.weights[1].reshape(shape))
        return Side(side[0].reshape(shape), side[1].reshape(shape), weights)
