"""Estimates of a curve's rows, from a reference that has labels or from a sample of its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamprc._counts.codecs.pairs import unpair
from streamprc._counts.codecs.scores import ScoreCodec
from streamprc._counts.core import Core
from streamprc._errors import InputError, quote
from streamprc._scores import calibration
from streamprc._scores.calibration import Blocks, Rows
from streamprc._scores.curves import Bins, Floats
from streamprc._scores.estimates import Estimate, Side, shift
from streamprc._scores.formulas import require_number
from streamprc._scores.intervals import weights_refusal
from streamprc._scores.prevalence import read_change

FEWEST_ROWS, FEWEST_ON_A_SIDE = 50, 5
_SIDES = "at or over", "under"
AS_IN_THE_REFERENCE = "a score means what it did in the reference"
AT_RANDOM = "labels fall at random, given the score"


@dataclass(frozen=True)
class Reference:
    """One moment of a labelled curve, for windows that have the settings `codec`."""

    codec: ScoreCodec
    own: ScoreCodec
    bins: Bins
    history: tuple[Any, Any, Any, Any] | None  # each entry's bin, stretch, rows and positives

    @classmethod
    def of(cls, core: Core, codec: ScoreCodec) -> "Reference":
        own = core.settings.codec
        assert isinstance(own, ScoreCodec)
        for name, mine, theirs in (
            ("digits", codec.digits, own.digits),
            ("pos_label", codec.positive(()), own.positive(())),
        ):
            if mine != theirs:
                raise InputError(
                    f"The reference has {name}={quote(theirs)}, but this curve has {quote(mine)}. "
                    "Build both with the same."
                )
        with core.guard:
            bins, (entries, labels) = core.sheet().bins, core.entries()
        if bins.is_weighted:
            raise weights_refusal("A reference")
        history = None
        if core.time.extent.rows or core.time.extent.step:
            sides = own.sides(entries, labels)
            entries, sides = entries.take(sides < 2), sides[sides < 2]
            stretches = _stretches(entries.counts(), entries.t if core.time.extent.step else None)
            history = unpair(entries.cell)[1], stretches, entries.counts(), entries.counts() * sides
        return cls(codec, own, bins, history)

    def places(self, codec: ScoreCodec, numbers: Any) -> Floats:
        """What orders the bins of both curves, whose `thresholds` may differ."""
        if self.own.thresholds == self.codec.thresholds:
            return np.asarray(numbers, np.float64)
        distinct, inverse = np.unique(numbers, return_inverse=True)
        return np.array(list(map(codec.edge, distinct.tolist())), np.float64)[inverse]

    def shift(self, window: Bins) -> float:
        if window.is_weighted:
            raise weights_refusal("shift")
        if not self.bins.sums.any():
            raise InputError("The reference has no rows. Count some in it first.")
        places = [self.places(self.codec, window.numbers), self.places(self.own, self.bins.numbers)]
        distinct = np.unique(np.concatenate(places))
        mine, theirs = (
            calibration.summed(distinct.searchsorted(place), bins.sums.sum(axis=0), len(distinct))
            for place, bins in zip(places, (window, self.bins), strict=True)
        )
        return shift(mine, theirs)


def _stretches(counts: Any, panes: Any) -> Any:
    """About a dozen of equal rows, in order. A pane is not cut."""
    if panes is None:
        before = counts.cumsum() - counts
    else:
        _, inverse = np.unique(panes, return_inverse=True)
        in_pane = np.bincount(inverse, counts)
        before = (in_pane.cumsum() - in_pane)[inverse]
    return (before * calibration.STRETCHES // max(counts.sum(), 1)).astype(np.int64)


class Estimator:
    """Refuses at once a reference that cannot support an estimate."""

    def __init__(
        self,
        codec: ScoreCodec,
        threshold: float,
        reference: Reference | None,
        *,
        sampled: bool,
        drift: float | None = None,
    ) -> None:
        self._codec, self._reference, self._sampled = codec, reference, sampled
        self._threshold, self._first = threshold, codec.first_bin(threshold)
        self.assumption = AT_RANDOM if sampled else AS_IN_THE_REFERENCE
        if drift is not None:
            require_number(drift, "drift", 100)
        if reference is None:
            if not sampled:
                raise InputError(
                    "An estimate needs a reference: a ScoreCurve of labelled rows. If this "
                    "curve's own labels are a random sample, as in an audit, pass sampled=True."
                )
            return
        first = reference.own.first_bin(threshold)
        sides = self._sides(reference.bins, reference.own, first)
        self._require_support(sides)
        self._blocks = list(map(Blocks.of, sides))
        self._drift = self._measured_drift(reference, first) if drift is None else drift

    def _sides(self, bins: Bins, codec: ScoreCodec, first: int) -> list[Rows]:
        numbers, (negative, positive, unlabelled) = (
            bins.numbers[::-1],
            bins.sums[:, ::-1].astype(np.float64),
        )
        places = (
            self._reference.places(codec, numbers)
            if self._reference
            else numbers.astype(np.float64)
        )
        columns = places, negative + positive, positive, unlabelled
        return [Rows(*(x[mask] for x in columns)) for mask in (numbers >= first, numbers < first)]

    def _require_support(self, sides: list[Rows]) -> None:
        rows, positives = (int(sum(side[column].sum() for side in sides)) for column in (1, 2))
        if rows < FEWEST_ROWS:
            raise InputError(
                f"The reference has {rows} labelled rows, but an estimate needs {FEWEST_ROWS}."
            )
        if positives in (0, rows):
            raise InputError(
                f"The reference has no {'negative' if positives else 'positive'} row, so it cannot "
                "show what a score means. It needs both."
            )
        for name, side in zip(_SIDES, sides, strict=True):
            if (rows := int(side.labelled.sum())) < FEWEST_ON_A_SIDE:
                raise InputError(
                    f"The reference has {rows} labelled rows with a score {name} "
                    f"{self._threshold}, but an estimate needs {FEWEST_ON_A_SIDE} on each side."
                )

    def _measured_drift(self, reference: Reference, first: int) -> float:
        if reference.history is None:
            return calibration.LEAST_DRIFT
        numbers, *columns = reference.history
        places = reference.places(reference.own, numbers)
        drifts = (
            blocks.drift(places[mask], *(column[mask] for column in columns))
            for blocks, mask in zip(self._blocks, (numbers >= first, numbers < first), strict=True)
        )
        return max(2 * max(drifts), calibration.LEAST_DRIFT)

    def estimate(self, window: Bins) -> Estimate:
        if window.is_weighted:
            raise weights_refusal("An estimate")
        sides = self._sides(window, self._codec, self._first)
        flagged, passed = map(self._side, range(2), sides)
        change = None if self._sampled else read_change(self._blocks, sides, self._drift)
        return Estimate(flagged, passed, self.assumption, change)

    def _side(self, index: int, rows: Rows) -> Side:
        if not self._sampled:  # Quick labels are rarely a fair sample.
            none = np.zeros(len(rows.place))
            rows = Rows(rows.place, none, none, rows.labelled + rows.unlabelled)
        labelled, known, unlabelled = (float(column.sum()) for column in rows[1:])
        side = Side(labelled + unlabelled, known, unlabelled)
        if not unlabelled:
            return side
        if self._reference:
            return side._replace(
                unknown=self._blocks[index].unknown(rows, self._drift, sampled=self._sampled)
            )
        if not labelled:
            raise InputError(
                f"No row with a score {_SIDES[index]} {self._threshold} has a label, so nothing "
                "is known of those. Label some, or pass a reference."
            )
        return side._replace(unknown=calibration.from_sample(rows))
