"""The slices in which the model got worse."""

from itertools import islice

import numpy as np

from streamprc._scores.deviance import Floats, rate
from streamprc._scores.explanations.slices import Slices
from streamprc._scores.explanations.sums import CHANCE, Cause, Leaves, Noise, change_of

_MOST_CAUSES = 10
_FEWEST_PEERS = 12  # slices, to measure how much they vary
_CLEAR = 2.5  # standard errors
# A cause seldom harms all its rows alike. These are shares of the change in its clearest part.
_SHARE_OF_CAUSE, _SHARE_EVERYWHERE, _SHARE_UNHARMED = 1 / 3, 0.6, 0.15


class Search:
    """The slices of the leaves that no cause has taken yet."""

    def __init__(self, slices: Slices, leaves: Leaves, noise: Noise) -> None:
        self._slices, self._leaves, self._noise = slices, leaves, noise
        self._sums = Leaves(*map(slices.sum, leaves))
        self._left = np.ones(len(leaves.rows), bool)
        self._all_rows = float(self._sums.rows_before[0])
        self._chance = CHANCE / max(int(np.count_nonzero(self._sums.rows)), 1)

    def _without(self, number: int) -> Leaves:
        taken = np.flatnonzero(self._slices.leaves(number) & self._left)
        pairs = zip(self._sums, self._leaves, strict=True)
        return Leaves(*(sums - self._slices.sum_of(taken, own) for sums, own in pairs))

    def _take(self) -> Cause | None:
        sums = self._sums
        clarity = sums.clarity(self._all_rows)
        # A cause stands out among the slices that it touches, and must not pass for their noise.
        suspect = int((clarity * (sums.rows < 0.8 * sums.rows[0])).argmax())
        spread = self._spread(self._without(suspect)) or self._spread(sums) or self._noise
        # What moves all slices together weighs on each by its share.
        shared = 1 + (self._noise.variance - 1) * rate(sums.rows, sums.rows[0])
        variance = np.maximum(spread.variance, shared)
        needed = spread.needed(self._chance) * np.sqrt(variance)
        needed[0] = self._noise.needed(CHANCE / 2) * np.sqrt(variance[0])
        passing = np.where(clarity >= needed, clarity, 0)
        if not passing.any():
            return None
        best = self._whole(passing, variance, spread.needed(self._chance))
        best = best or self._successor(passing, variance)
        cause = Cause(best, float(sums.mistakes[best] - sums.rows[best] * sums.usual()[best]))
        self._sums = self._without(best)
        self._left &= ~self._slices.leaves(best)
        return cause

    def worse_slices(self) -> list[Cause]:
        """The clearest slice, then the clearest in the leaves that are left, and so on."""
        return list(islice(iter(self._take, None), _MOST_CAUSES))

    def noise(self) -> Noise:
        """The greater of what the steps and the slices show."""
        return max(self._noise, self._spread(self._sums) or self._noise)

    def _spread(self, sums: Leaves) -> Noise | None:
        """Bursts show in how the finest slices vary about their common change, if they are many."""
        usual = sums.usual()
        clarity = sums.clarity(self._all_rows, sums.change(0)[0])
        is_telling = np.minimum(sums.rows, sums.rows_before) * np.minimum(usual, 1 - usual) >= 3
        for depth in range(int(self._slices.depths[-1]), 0, -1):
            peers = clarity[is_telling & (self._slices.depths == depth)]
            if len(peers) >= _FEWEST_PEERS:
                variance = float(np.median(np.abs(peers - np.median(peers)))) ** 2 / 0.455
                return (
                    Noise(variance, 2 * len(peers)) if variance > 1.5 else Noise(max(variance, 1))
                )
        return None

    def _clearest(self, passing: Floats) -> int:
        """Where everything got worse, it is the slice that stands out from that."""
        sums, best = self._sums, int(passing.argmax())
        if not passing[1:].any():
            return 0
        if best and sums.rows[best] < 0.5 * sums.rows[0]:
            return best
        beyond = sums.clarity(self._all_rows, sums.change(0)[0])
        return int(np.where(passing > 0, beyond, -np.inf)[1:].argmax()) + 1

    def _whole(self, passing: Floats, variance: Floats, quantile: float) -> int:
        """The clearest slice, widened for as long as the rest of a plainer one got worse too."""
        sums = self._sums

        def is_whole(outer: int, inner: int) -> bool:
            (own, own_error), (rest, error) = sums.change(inner), sums.change(outer, but=inner)
            deviation = np.sqrt(variance[inner])
            # A part that adds no more than chance would is no part of the cause.
            if passing[inner] ** 2 - passing[outer] ** 2 < 6 * variance[inner] and (
                own - rest < quantile * deviation * np.hypot(error, own_error)
            ):
                return True
            # A fall to one level everywhere is, in log-odds, greatest where the model was best.
            if not outer and sums.rise(0, but=inner) > 0.5 * sums.rise(inner):
                return True
            outside = max(sums.change(0, but=outer)[0], 0)
            least = outside + (own - outside) * (_SHARE_OF_CAUSE if outer else _SHARE_EVERYWHERE)
            if rest < max(least, outside + _CLEAR * error * deviation):
                return False
            return not self._has_unharmed(
                outer, inner, outside + (own - outside) * _SHARE_UNHARMED, deviation
            )

        best = self._clearest(passing)
        while wider := [x for x in self._slices.wider(best) if passing[x] and is_whole(x, best)]:
            best = max(wider, key=lambda x: passing[x])
        return best

    def _successor(self, passing: Floats, variance: Floats) -> int:
        """A new value that has taken over, as a version does, unless the rest got worse too."""
        sums = self._sums
        is_new = (self._slices.depths == 1) & (sums.rows_before < 0.5) & (passing > 0)
        for number in np.flatnonzero(is_new & (sums.rows > 0.5 * sums.rows[0])).tolist():
            rest, error = sums.change(0, but=number)
            if rest < _CLEAR * error * np.sqrt(variance[number]):
                return int(number)
        return 0

    def _has_unharmed(self, outer: int, inner: int, least: float, deviation: float) -> bool:
        """Whether most of the rest of the outer slice changed by clearly less than `least`."""
        rest = self._slices.leaves(outer) & ~self._slices.leaves(inner) & self._left
        for column in self._slices.columns:
            sums = Leaves(*(column.sum(values * rest) for values in self._leaves))
            change, error = change_of(sums.mistakes, sums.rows * sums.usual(), sums.rows)
            if sums.rows[change + error * deviation < least].sum() > sums.rows.sum() * 0.5:
                return True
        return False
