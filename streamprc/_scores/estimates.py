"""Scores before the labels have come."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from streamprc._errors import InputError, quote
from streamprc._names import public
from streamprc._scores.calibration import Unknown, add_unknowns
from streamprc._scores.catalog import CATALOG, MAIN
from streamprc._scores.curves import Floats
from streamprc._scores.intervals import Interval, wilson, z_score
from streamprc._scores.prevalence import Change, is_beyond_chance

ESTIMATED = (*MAIN, "accuracy", "flag_rate")
_QUANTILES = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35])
_FEWEST_EXPECTED = 10
_Z_OF_99 = 2.3263478740408408


class Side(NamedTuple):
    rows: float
    known: float  # positives
    unlabelled: float
    unknown: Unknown = Unknown(0, 0, 0)

    def bounds(self, z: float) -> Interval:
        """Of its positives."""
        if not self.unlabelled:
            return self.known, self.known
        low, high = wilson(self.unknown.centre / self.unlabelled, max(self.unknown.worth, 1e-9), z)
        return self.known + math.floor(low * self.unlabelled), self.known + math.ceil(
            high * self.unlabelled
        )


@public
@dataclass(frozen=True, repr=False)
class Estimate:
    """What the scores of some rows are likely to be, once all have their labels."""

    _flagged: Side
    _passed: Side
    _assumption: str
    _change: Change | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Plain tuples, so that a pickle names no private class."""
        return {name: _plain(value) for name, value in vars(self).items()}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        for name in "_flagged", "_passed":
            rows, known, unlabelled, unknown = stored[name]
            stored[name] = Side(rows, known, unlabelled, Unknown(*unknown))
        if stored.get("_change"):
            flagged, passed, excess, variance = stored["_change"]
            stored["_change"] = Change(Unknown(*flagged), Unknown(*passed), excess, variance)
        vars(self).update(stored)

    def _score(self, name: str, tp: float, fn: float) -> float:
        flagged, passed = self._flagged.rows, self._passed.rows
        if name in ("accuracy", "flag_rate"):
            above, below = tp + passed - fn if name == "accuracy" else flagged, flagged + passed
        else:
            above, below = CATALOG[name].formula.parts((tp, flagged - tp, fn, passed - fn))  # type: ignore[attr-defined]
        return above / below if below else math.nan

    def _value(self, name: str) -> float:
        return self._score(
            name, *(x.known + x.unknown.estimate for x in (self._flagged, self._passed))
        )

    def precision(self) -> float:
        """The estimated share of flagged rows that are positive."""
        return self._value("precision")

    def recall(self) -> float:
        """The estimated share of positive rows that are flagged."""
        return self._value("recall")

    def f1(self) -> float:
        """The F1 of the estimated counts."""
        return self._value("f1")

    def accuracy(self) -> float:
        """The estimated share of rows predicted right."""
        return self._value("accuracy")

    def flag_rate(self) -> float:
        """The share of rows that reach the threshold. It needs no label, and is exact."""
        return self._value("flag_rate")

    def interval(self, score: str, level: float = 0.95) -> tuple[float, float]:
        """(low, high) for the score that these very rows will turn out to have.

        If the scores have moved as a change of prevalence would move them, it allows for that too.
        """
        if not isinstance(score, str) or score not in ESTIMATED:
            raise InputError(f"score is {quote(score)}. Pass one of: {', '.join(ESTIMATED)}.")
        low, high = self._bounds(score, z := z_score(level))
        if self._change and self._change.is_clear:
            other_low, other_high = _if_changed(self)._bounds(score, z)
            low, high = min(low, other_low), max(high, other_high)
        return low, high

    def _bounds(self, score: str, z: float) -> Interval:
        sides, value = (self._flagged, self._passed), self._value(score)
        tp, fn = (side.known + side.unknown.centre for side in sides)
        (tp_low, tp_high), (fn_low, fn_high) = (side.bounds(z) for side in sides)
        centre = self._score(score, tp, fn)

        def reach(other_tp: float, other_fn: float) -> float:
            ends = self._score(score, other_tp, fn), self._score(score, tp, other_fn)
            return math.hypot(*(1 if math.isnan(end) else centre - end for end in ends))

        if math.isnan(centre) or math.isnan(value):
            return math.nan, math.nan
        low, high = centre - reach(tp_low, fn_high), centre + reach(tp_high, fn_low)
        return max(min(low, value), 0.0), min(max(high, value), 1.0)

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {self._value(name):.3f}" for name in MAIN)
        return f"<Estimate: {scores}; if {self._assumption}>"


def _plain(value: object) -> object:
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value


def _if_changed(estimate: Estimate) -> Estimate:
    if (change := estimate._change) is None:
        return estimate
    return replace(
        estimate,
        _flagged=estimate._flagged._replace(unknown=change.flagged),
        _passed=estimate._passed._replace(unknown=change.passed),
    )


def add_estimates(estimates: Iterable[Estimate]) -> Estimate:
    """That of all the rows of one or more segments: its counts are the sums of theirs."""
    parts = list(estimates)
    flagged, passed = _added_sides(parts)
    changes = [part._change for part in parts if part._change]
    # A change that is everywhere may be too small to be clear in any one segment.
    everywhere = is_beyond_chance(changes)
    changed = [everywhere or bool(part._change and part._change.is_clear) for part in parts]
    change = None
    if any(changed):
        read = [_if_changed(part) if x else part for part, x in zip(parts, changed, strict=True)]
        sides = _added_sides(read)
        change = Change(sides[0].unknown, sides[1].unknown, excess=1, variance=0)  # It is clear.
    return Estimate(flagged, passed, parts[0]._assumption, change)


def _added_sides(parts: Sequence[Estimate]) -> list[Side]:
    return [
        Side(
            sum(side.rows for side in sides),
            sum(side.known for side in sides),
            sum(side.unlabelled for side in sides),
            add_unknowns([(side.unlabelled, side.unknown) for side in sides]),
        )
        for sides in ([part._flagged for part in parts], [part._passed for part in parts])
    ]


def shift(mine: Floats, theirs: Floats) -> float:
    """Hellinger's distance between two histograms, less chance; 0 unless it is significant."""
    n, m = float(mine.sum()), float(theirs.sum())
    if not n:
        return math.nan
    pooled = (mine + theirs).cumsum() / (n + m)
    quantiles = np.concatenate([_QUANTILES, [0.5], 1 - _QUANTILES[::-1]])
    least, starts, passed = _FEWEST_EXPECTED / min(n, m), [0], 0.0
    ends = pooled.searchsorted(quantiles)
    # One bin may hold most rows, as with scores of 0 and 1, so it is cut off on both sides.
    heavy = ends[np.diff(pooled, prepend=0)[ends] > 0.1]
    for end in np.unique([*ends, *(heavy - 1)]).tolist():
        if end >= 0 and pooled[end] - passed >= least and 1 - pooled[end] >= least:
            starts.append(end + 1)
            passed = pooled[end]
    if not (freedom := len(starts) - 1):
        return 0.0
    roots = [np.sqrt(np.add.reduceat(counts, starts) / counts.sum()) for counts in (mine, theirs)]
    squared, scale = float(((roots[0] - roots[1]) ** 2).sum()) / 2, 8 * n * m / (n + m)
    spread = 2 / (9 * freedom)  # Wilson and Hilferty's quantile of chi-squared
    if scale * squared <= freedom * (1 - spread + _Z_OF_99 * math.sqrt(spread)) ** 3:
        return 0.0
    return math.sqrt(squared - freedom / scale)
