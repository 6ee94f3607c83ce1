"""Pairs of labels summed into the mistakes and rows of a score, by key and by step."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from streamprc._counts.codecs.pairs import PairCodec, unpair
from streamprc._counts.settings import Settings
from streamprc._errors import InputError
from streamprc._input.labels import Label
from streamprc._kernel.entries import Entries, Ints, concatenate
from streamprc._scores.deviance import Floats
from streamprc._scores.explanations.explain import Side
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
    """A score, and the class that it is about."""

    score: str
    positive: Label | None

    def sum(self, entries: Entries, labels: Sequence[Label | None], bins: Ints, size: int) -> Side:
        """Each entry goes to its bin. One whose bin is `size` is left out."""
        # A state may list a label twice.
        first: dict[Label | None, int] = {}
        ids = np.array([first.setdefault(label, id_) for id_, label in enumerate(labels)])
        truth, predicted = unpair(entries.cell)
        if len(first) < len(labels):
            truth, predicted = ids[truth], ids[predicted]
        kinds = outcomes(self.score, truth, predicted, first.get(self.positive, -1))

        def sums(amounts: Floats | Ints) -> tuple[Floats, Floats]:
            mistakes, rows = (np.bincount(bins, amounts * x, size + 1)[:size] for x in kinds)
            return mistakes.astype(float, copy=False), rows.astype(float, copy=False)

        counts, limbs = entries.counts(), entries.w
        if limbs is None or (not limbs[:, 1].any() and np.array_equal(limbs[:, 0], counts)):
            return Side(*sums(counts))
        counts = counts * limbs.any(axis=1)  # Rows of no weight have no say.
        return Side(*sums(counts), sums(limbs[:, 0] + limbs[:, 1] * 2.0**-64))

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
