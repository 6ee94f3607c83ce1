"""Estimates of a curve's rows, from a reference that has labels or from a sample of its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamprc._counts.codecs.scores import ScoreCodec
from streamprc._counts.core import Core
from streamprc._errors import InputError, quote
from streamprc._kernel.entries import Ints
from streamprc._kernel.score_keys import scores_of
from streamprc._scores import calibration
from streamprc._scores.calibration import Blocks, ScoreCounts
from streamprc._scores.curves import Bins, require_exact, run_starts
from streamprc._scores.estimates import Estimate, Side, shift
from streamprc._scores.formulas import require_number
from streamprc._scores.intervals import weights_refusal
from streamprc._scores.prevalence import read_change

FEWEST_ROWS, FEWEST_ON_A_SIDE = 50, 5
_HEAVY = 0.01  # the share of the rows in a bin, past which its scores are not taken as alike
_SIDES = "at or over", "under"
AS_IN_THE_REFERENCE = "a score means what it did in the reference"
AT_RANDOM = "labels fall at random, given the score"


@dataclass(frozen=True)
class Reference:
    """One moment of a labelled curve, which may have other bins than the windows."""

    own: ScoreCodec
    bins: Bins
    history: tuple[Any, Any, Any, Any] | None  # each entry's least key, period, rows and positives

    @classmethod
    def of(cls, core: Core, codec: ScoreCodec) -> "Reference":
        own = core.settings.codec
        assert isinstance(own, ScoreCodec)
        if (mine := codec.positive(())) != (theirs := own.positive(())):
            raise InputError(
                f"The reference has pos_label={quote(theirs)}, but this curve has {quote(mine)}. "
                "Build both with the same."
            )
        with core.lock:
            bins, (entries, labels) = core.evaluation().bins, core.entries()
        if bins.is_weighted:
            raise weights_refusal("A reference")
        history = None
        if core.time.extent.rows or core.time.extent.step:
            sides = own.sides(entries, labels)
            entries, sides = entries.take(sides < 2), sides[sides < 2]
            periods = _periods(entries.counts(), entries.t if core.time.extent.step else None)
            history = own.ranges(entries)[0], periods, entries.counts(), entries.counts() * sides
        return cls(own, bins, history)

    def shift(self, window: Bins) -> float:
        if window.is_weighted:
            raise weights_refusal("shift")
        if not self.bins.sums.any():
            raise InputError("The reference has no rows. Count some in it first.")
        edges = _common_edges(window, self.bins)
        mine, theirs = (
            calibration.summed(_runs(edges, bins.lows), bins.sums.sum(axis=0), len(edges))
            for bins in (window, self.bins)
        )
        return shift(mine, theirs)


def _common_edges(*curves: Bins) -> Ints:
    """The least keys of the finest bins in which the rows of all the curves can be compared."""
    lows = np.concatenate([bins.lows for bins in curves])
    # A light bin may as well be at its least score, or it would join all that it overlaps.
    highs = np.concatenate([np.where(_is_heavy(bins), bins.highs, bins.lows) for bins in curves])
    order = lows.argsort()
    return lows[order][run_starts(lows[order], highs[order])]


def _is_heavy(bins: Bins) -> Any:
    rows = bins.sums.sum(axis=0)
    return (bins.lows < bins.highs) & (rows > _HEAVY * rows.sum())


def _runs(edges: Ints, keys: Ints) -> Ints:
    return edges.searchsorted(keys, "right") - 1


def _periods(counts: Any, panes: Any) -> Any:
    """About a dozen of equal rows, in order. A pane is not cut."""
    if panes is None:
        before = counts.cumsum() - counts
    else:
        _, inverse = np.unique(panes, return_inverse=True)
        in_pane = np.bincount(inverse, counts)
        before = (in_pane.cumsum() - in_pane)[inverse]
    return (before * calibration.PERIODS // max(counts.sum(), 1)).astype(np.int64)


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
        self._reference, self._sampled = reference, sampled
        self._threshold, self._cut = threshold, codec.cut(threshold)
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
        reference.own.cut(threshold)  # A fixed grid refuses what is not an edge.
        sides = self._sides(reference.bins)
        self._require_support(sides)
        self._blocks = list(map(Blocks.of, sides))
        self._drift = self._measured_drift(reference) if drift is None else drift

    def _sides(self, bins: Bins, edges: Ints | None = None) -> list[ScoreCounts]:
        """With `edges`, the rows are put in those coarser bins."""
        require_exact(self._cut, bins.lows, bins.highs)
        lows, sums = bins.lows[::-1], bins.sums[:, ::-1].astype(np.float64)
        if edges is not None:
            lows, starts = np.unique(edges[_runs(edges, lows)], return_index=True)
            sums = np.add.reduceat(sums, starts, axis=1)
        negative, positive, unlabelled = sums
        columns = scores_of(lows), negative + positive, positive, unlabelled
        return [
            ScoreCounts(*(x[mask] for x in columns))
            for mask in (lows >= self._cut, lows < self._cut)
        ]

    def _require_support(self, sides: list[ScoreCounts]) -> None:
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

    def _measured_drift(self, reference: Reference) -> float:
        if reference.history is None:
            return calibration.LEAST_DRIFT
        lows, *columns = reference.history
        positions = scores_of(lows)
        drifts = (
            blocks.drift(positions[mask], *(column[mask] for column in columns))
            for blocks, mask in zip(
                self._blocks, (lows >= self._cut, lows < self._cut), strict=True
            )
        )
        return max(2 * max(drifts), calibration.LEAST_DRIFT)

    def estimate(self, window: Bins) -> Estimate:
        if window.is_weighted:
            raise weights_refusal("An estimate")
        sides, blocks = self._sides(window), self._blocks_for(window)
        flagged, passed = (self._side(index, sides[index], blocks) for index in range(2))
        change = None if self._sampled else read_change(blocks, sides, self._drift)
        return Estimate(flagged, passed, self.assumption, change)

    def _blocks_for(self, window: Bins) -> list[Blocks]:
        """The reference's, pooled where the window's bins are too coarse to tell them apart."""
        if self._reference is None:
            return []
        if not _is_heavy(window).any():
            return self._blocks
        edges = _common_edges(window, bins := self._reference.bins)
        return list(map(Blocks.of, self._sides(bins, edges)))

    def _side(self, index: int, rows: ScoreCounts, blocks: list[Blocks]) -> Side:
        if not self._sampled:  # Quick labels are rarely a fair sample.
            none = np.zeros(len(rows.position))
            rows = ScoreCounts(rows.position, none, none, rows.labelled + rows.unlabelled)
        labelled, known, unlabelled = (float(column.sum()) for column in rows[1:])
        side = Side(labelled + unlabelled, known, unlabelled)
        if not unlabelled:
            return side
        if self._reference:
            return side._replace(
                unknown=blocks[index].unknown(rows, self._drift, sampled=self._sampled)
            )
        if not labelled:
            raise InputError(
                f"No row with a score {_SIDES[index]} {self._threshold} has a label, so nothing "
                "is known of those. Label some, or pass a reference."
            )
        return side._replace(unknown=calibration.from_sample(rows))
