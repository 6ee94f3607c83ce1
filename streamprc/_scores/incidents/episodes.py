"""One series followed through time: when each fall began, when it was clear, and when it ended."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamprc._kernel.entries import Ints
from streamprc._scores.deviance import Floats, Numbers, divergence, log_odds, rate, shifted
from streamprc._scores.incidents.bar import Bar
from streamprc._scores.incidents.cycles import DAY, HOUR, WEEK, phases, running
from streamprc._scores.incidents.evidence import FEWEST_STEPS, Trigger, first_triggers
from streamprc._scores.incidents.forecasts import LEVEL, MEMORY, memory_of
from streamprc._scores.incidents.rises import first_rise
from streamprc._scores.incidents.slides import SLIDE_LENGTHS, is_a_jump, onset_gains

_LONGEST_HISTORY = 4000  # steps; enough for the cycles of all but the shortest steps
_SETTLING = 5  # the steps that an incident must last before it can be found to deepen
_RECOVERY = 7.0  # the log-likelihood ratio that closes an incident
_STILL_WORSE = 3.0  # the log-likelihood ratio at which a recovery may be only half of one
_LEAST_LEFT = 0.35  # in log-odds; less than this would take too long to rule out
_PLAUSIBLE = 8.0  # the log-likelihood ratio within which a start cannot be ruled out
_SLOPE = 1.5  # the log-likelihood ratio by which a slope must beat a new level
_MILD = 0.8  # in log-odds: as much as a weekend may differ


def _into_weekend(clock: Numbers) -> Numbers:
    """The time since Saturday began, which is negative on Friday evening."""
    return (clock - 5 * DAY + 6 * HOUR) % WEEK - 6 * HOUR


class Episode(NamedTuple):
    """Steps are given by their index. `end` is the first that was back to normal."""

    trigger: Trigger
    start: int
    plausible: tuple[int, int]  # the earliest and latest start
    change: float  # in log-odds, when it was seen
    baseline: Ints  # the steps that it is compared with
    end: int | None = None
    closed: int | None = None  # the step at which the end was clear

    def seen_by(self, step: int) -> "Episode":
        return self._replace(trigger=self.trigger._replace(seen=max(self.trigger.seen, step)))

    def ended_with(self, outer: "Episode") -> "Episode":
        """A further fall is followed only within the one that it is in."""
        return self._replace(end=outer.end, closed=outer.closed) if self.end is None else self


class Track(NamedTuple):
    """One series. Only the first `settled` steps can close an incident."""

    mistakes: Floats
    rows: Floats
    clock: Floats | None
    bar: Bar
    signs: tuple[int, ...]
    settled: int

    def wrong(self, steps: Ints, sign: int) -> Floats:
        return self.mistakes[steps] if sign > 0 else self.rows[steps] - self.mistakes[steps]

    def sums(self, steps: Ints, sign: int) -> tuple[float, float]:
        """Of what is `wrong`, and of the rows."""
        return self.wrong(steps, sign).sum(), self.rows[steps].sum()

    def episodes(self, first: Trigger | None = None) -> Iterator[Episode]:
        """`first` spares looking for the first, unless it rests on a step that has few rows yet."""
        known = first if first and first.seen < self.settled else None
        return self._search(np.flatnonzero(self.rows), 0, known)

    def _search(self, ahead: Ints, skipped: int, known: Trigger | None = None) -> Iterator[Episode]:
        """Incidents are kept out of the history, unless they prove to be part of a cycle."""
        history, ahead = ahead[:skipped], ahead[skipped:]
        past: list[tuple[Episode, Ints]] = []
        habits: list[Episode] = []
        while True:
            trigger, known = known or self.first_trigger(history, ahead), None
            steps = np.append(history, ahead[ahead < trigger.seen] if trigger else ahead)
            if rise := self.first_rise(steps):
                waited = max(rise[1], len(history))
                history, ahead = steps[rise[0] : waited], ahead[waited - len(history) :]
                continue
            if trigger is None:
                return
            episode = self.follow(trigger, history, ahead)
            end = len(self.rows) if episode.end is None else episode.end
            during = ahead[(ahead >= episode.start) & (ahead < end)]
            history = np.concatenate([history, ahead[ahead < episode.start]])
            ahead = ahead[ahead >= end]
            repeated, seen = [], self._seen(episode, history, during, habits)
            if seen is not None:
                yield episode.seen_by(seen)
                repeated = [steps for old, steps in past if self._repeats(episode, old)]
                past.append((episode, during))
            deeper = self._replace(signs=(trigger.sign,))
            settling = max(_SETTLING, int(during.searchsorted(trigger.seen, "right")))
            further = (self.as_news(x, during) for x in deeper._search(during, settling))
            yield from (x.ended_with(episode) for x in further if x)
            if seen is None or repeated:
                habits.append(episode)
                history = np.unique(np.concatenate([history, during, *repeated]))
            history = history[-_LONGEST_HISTORY:]

    def as_news(self, further: Episode, during: Ints) -> Episode | None:
        """A further fall, as of when it is clearly more than an incident that slides on."""
        trigger, at = further.trigger, int(during.searchsorted(further.start))
        run = int(during.searchsorted(trigger.seen, "right")) - at
        lasting = during[during < (further.end or np.inf)]
        for length in run, 2 * run, 4 * run:
            steps = lasting[: at + length]
            counts = self.wrong(steps, trigger.sign), self.rows[steps]
            jumps = is_a_jump(*counts, at, trigger.variance, self.bar.quantiles[steps[-1]])
            if jumps is not None:
                return further.seen_by(int(steps[-1])) if jumps else None
        return None

    def first_rise(self, steps: Ints) -> tuple[int, int] | None:
        """As indices into these steps. Where a rise is an incident, there is none."""
        if self.signs != (1,):
            return None
        used = np.arange(len(steps))
        if self.clock is not None:  # A good weekend is no improvement.
            used = used[_into_weekend(self.clock[steps]) > 2 * DAY + 6 * HOUR]
        rise = first_rise(self.mistakes[steps[used]], self.rows[steps[used]])
        return rise and (int(used[rise[0]]), int(used[rise[1] - 1]) + 1)

    def first_trigger(self, history: Ints, ahead: Ints) -> Trigger | None:
        """It looks ever further ahead, so that many incidents do not each cost the whole series."""
        reach = 1024
        while len(ahead) and len(history) + len(ahead) > FEWEST_STEPS:
            steps = np.concatenate([history, ahead[:reach]])
            clock = None if self.clock is None else self.clock[steps]
            counts = self.mistakes[steps][None], self.rows[steps][None]
            found = first_triggers(*counts, clock, self.bar.at(steps), self.signs, len(history))
            if trigger := found.get(0):
                return trigger._replace(
                    first=int(steps[trigger.first]), seen=int(steps[trigger.seen])
                )
            if reach >= len(ahead):
                break
            reach *= 4
        return None

    def follow(self, trigger: Trigger, history: Ints, ahead: Ints) -> Episode:
        """The start rests on the steps up to the trigger alone, so later ones never move it."""
        earlier = np.concatenate([history, ahead[ahead < trigger.first]])
        run = int(np.count_nonzero((ahead >= trigger.first) & (ahead <= trigger.seen)))
        spare = max(len(earlier) - max(len(history), FEWEST_STEPS), 0)
        recent = ahead[ahead <= trigger.seen][-run - min(run + 8, spare) :]
        start, plausible, change = self._date(trigger, earlier, recent)
        if (onset := self._date_slide(trigger, earlier, recent)) is not None:
            start, plausible = onset, (int(recent[0]), max(plausible[1], onset))
        earlier = np.concatenate([history, ahead[ahead < start]])
        baseline = self._baseline(trigger, earlier, recent[recent >= start], change)
        episode = Episode(trigger, start, plausible, change, baseline)
        return self._close(episode, earlier, ahead[(ahead >= start) & (ahead < self.settled)])

    def _baseline(self, trigger: Trigger, earlier: Ints, steps: Ints, change: float) -> Ints:
        """The steps just before; or only the like ones, if the best hours fell to the average."""
        recent = earlier[-memory_of(trigger.forecast) :]
        now, then = (log_odds(*self.sums(each, trigger.sign)) for each in (steps, recent))
        if self.clock is None or trigger.forecast <= LEVEL or now - then > change / 3:
            return recent
        phase = phases(self.clock)[trigger.forecast]
        alike = earlier[np.isin(phase[earlier], phase[steps])]
        return alike[-MEMORY:] if len(alike) else recent

    def _expected(self, trigger: Trigger, earlier: Ints, steps: Ints) -> Floats:
        """The rate that the earlier steps lead one to expect of each of these."""
        recent = earlier[-memory_of(trigger.forecast) :]
        level = (self.wrong(recent, trigger.sign).sum() + 0.5) / (self.rows[recent].sum() + 1)
        if self.clock is None or trigger.forecast <= LEVEL:
            return np.full(len(steps), level)
        earlier = earlier[self.clock[earlier] >= self.clock[earlier[-1]] - 8 * WEEK]
        then, now = (phases(self.clock[each])[trigger.forecast] for each in (earlier, steps))
        mistakes = np.bincount(then, self.wrong(earlier, trigger.sign), WEEK // HOUR)
        rows = np.bincount(then, self.rows[earlier], WEEK // HOUR)
        lent = 0.1 * self.rows[earlier].mean()
        return np.asarray((mistakes[now] + lent * level) / (rows[now] + lent))

    def _date(
        self, trigger: Trigger, earlier: Ints, recent: Ints
    ) -> tuple[int, tuple[int, int], float]:
        """The likeliest change point, the range of those that are plausible, and the change."""
        rows = self.rows[recent]
        columns = self.wrong(recent, trigger.sign), rows * self._expected(trigger, earlier, recent)
        wrong, expected, total = (column[::-1].cumsum()[::-1] for column in (*columns, rows))
        gain = total * divergence(wrong / total, expected / total) * (wrong > expected)
        gain = (gain - gain.max()) / trigger.variance
        # A step among likely ones is a safer answer than a lone peak.
        near = np.convolve(np.exp(gain), [0.8, 0.9, 1, 0.9, 0.8])[2:-2]
        best, plausible = near.argmax(), recent[gain >= -_PLAUSIBLE]
        change = log_odds(wrong[best], total[best]) - log_odds(expected[best], total[best])
        return int(recent[best]), (int(plausible[0]), int(plausible[-1])), float(change)

    def _date_slide(self, trigger: Trigger, earlier: Ints, recent: Ints) -> int | None:
        """The likeliest start of a slope. None if a new level fits about as well."""
        if np.count_nonzero(recent >= trigger.first) < SLIDE_LENGTHS[0]:
            return None
        steps = np.union1d(earlier[-MEMORY:], recent)
        wrong, rows = self.wrong(steps, trigger.sign), self.rows[steps]
        usual = (wrong.sum() + 0.5) / (rows.sum() + 1)
        residuals = wrong - rows * self._expected(trigger, earlier, steps)
        gains = onset_gains(residuals, rows * usual * (1 - usual) * trigger.variance)
        sloped, level = (x[-len(recent) :] for x in gains)
        return int(recent[sloped.argmax()]) if sloped.max() >= level.max() + _SLOPE else None

    def _close(self, episode: Episode, earlier: Ints, steps: Ints) -> Episode:
        """A CUSUM for the old rate against a modest fall, so that half a recovery is none."""
        trigger = episode.trigger
        usual = self._expected(trigger, earlier, steps)
        rows = self.rows[steps]
        shares = rate(self.wrong(steps, trigger.sign), rows)

        def gains(change: Numbers) -> Floats:
            gain = divergence(shares, shifted(usual, change)) - divergence(shares, usual)
            return np.asarray(rows * gain / trigger.variance)

        # Where mistakes are rare, a modest fall would take too long to rule out.
        counted = float(self.wrong(earlier[-MEMORY:], trigger.sign).mean()) / trigger.variance
        so_far, usual_so_far = (
            log_odds((x * rows).cumsum(), rows.cumsum()) for x in (shares, usual)
        )
        depth = np.maximum.accumulate(np.maximum(so_far - usual_so_far, episode.change))
        modest = np.minimum(0.6 * depth, max(1.0, -np.log(counted + 0.01) + 1))
        after = int(steps.searchsorted(trigger.seen, "right"))
        stop = after
        while True:
            sums = running(np.minimum(gains(modest)[after:], 0.51 * _RECOVERY))
            clear = after + np.flatnonzero(sums - np.minimum.accumulate(sums) >= _RECOVERY)
            if not len(clear := clear[clear >= stop]):
                return episode
            stop = int(clear[0])
            turn = after + int(running(gains(episode.change)[after : stop - 1]).argmin())
            end = max(turn, after + int(sums[: stop - after].argmin()))
            # After half a recovery, a lucky run of steps must not pass for the other half.
            wrong, expected, total = ((x * rows)[turn:stop].sum() for x in (shares, usual, 1))
            left = max(float(log_odds(wrong, total) - log_odds(expected, total)), _LEAST_LEFT)
            doubt = total * divergence(wrong / total, expected / total) / trigger.variance
            if left >= modest[stop - 1] or wrong <= expected or doubt < _STILL_WORSE:
                return episode._replace(end=int(steps[end]), closed=int(steps[stop - 1]))
            modest = np.minimum(modest, 0.8 * left)

    def _seen(
        self, episode: Episode, history: Ints, during: Ints, habits: list[Episode]
    ) -> int | None:
        """A fall that may be part of a cycle must prove deeper than that, or outlast it."""
        if (excuse := self._excuse(episode, history, habits)) is None:
            return episode.trigger.seen
        (due, depth), sign = excuse, episode.trigger.sign
        steps = during[during < due]
        usual = log_odds(*self.sums(episode.baseline, sign))
        change = log_odds(self.wrong(steps, sign).cumsum(), self.rows[steps].cumsum()) - usual
        if len(deeper := steps[(change > depth) & (steps >= episode.trigger.seen)]):
            return int(deeper[0])
        trigger = self._replace(signs=(sign,)).first_trigger(history, during[during >= due])
        return None if trigger is None else trigger.seen

    def _excuse(
        self, episode: Episode, history: Ints, habits: list[Episode]
    ) -> tuple[int, float] | None:
        """If a fall may be part of a cycle: the step by which it should be over, and its depth."""
        if self.clock is None:
            return None
        clock, start = self.clock, self.clock[episode.start]
        for habit in reversed(habits):
            if habit.end is not None and self._repeats(episode, habit):
                return episode.start + habit.end - habit.start, max(1.5 * habit.change, _MILD)
        weekend = _into_weekend(start)
        if weekend > 18 * HOUR or start - clock[history[0]] > 9 * DAY:
            return None
        return int(clock.searchsorted(start - weekend + 2 * DAY)), _MILD

    def _repeats(self, episode: Episode, old: Episode) -> bool:
        """Whether it began a day or a week after a fall that was over by then."""
        if self.clock is None or old.end is None:
            return False
        gap = self.clock[episode.start] - self.clock[old.start]
        lasted = self.clock[old.end] - self.clock[old.start]
        return episode.trigger.sign == old.trigger.sign and any(
            abs(gap - period) <= period / 24 and lasted < period for period in (DAY, WEEK)
        )
