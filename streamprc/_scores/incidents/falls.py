"""Many series watched at once, under one budget of false alarms, with one incident for a cause."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from streamprc._scores.deviance import Floats, excess, log_odds, rate, shifted
from streamprc._scores.incidents.bar import Bar
from streamprc._scores.incidents.episodes import Episode, Track
from streamprc._scores.incidents.evidence import FEWEST_STEPS, Trigger, first_triggers
from streamprc._scores.incidents.forecasts import MEMORY
from streamprc._scores.incidents.rises import any_rise
from streamprc._scores.incidents.slides import is_gradual
from streamprc._scores.incidents.wandering import wandering_share
from streamprc._scores.incidents.watched import Fall, Watched
from streamprc._scores.mistakes import LEAST_BY_WEIGHT

_CELLS_AT_ONCE = 16_000  # so that the arrays stay in the processor's cache
_EASED = 0.75  # of an incident's mean change, the most that is left if it has eased
_RECURRING = 4  # steps
_CLEAR = 3.5  # standard deviations
# Likewise, for the rest to share a segment's fall; and if the total is known to be falling.
_SHARED, _SHARED_AGAIN = 3.0, 1.5


def find_falls(
    watched: Sequence[Watched],
    clock: Floats | None = None,
    *,
    unfinished: bool = False,
    budget: float = 1.0,
) -> list[Fall]:
    """The incidents, oldest first. Of falls that are seen together, the earliest listed leads.

    `clock` is the `wall_clock` of the steps, and `unfinished` says that the last may get more
    rows. `budget` is this call's share of the false alarms.
    """
    falls = _falls(Watch(watched, clock, unfinished, budget))
    falls = [fall for fall in falls if _shows_by_weight(fall, watched[fall.watched])]
    # A few heavy rows can bring a score down, and hardly move the number of mistakes.
    weighed = {n: total for n, each in enumerate(watched) if (total := each.by_weight())}
    if weighed:
        for fall in _falls(Watch(list(weighed.values()), clock, unfinished, budget / 2)):
            index = list(weighed)[fall.watched]
            if _recurs(fall, weighed[index]) and not any(map(fall.overlaps, falls)):
                falls.append(fall._replace(watched=index, also=()))
    return sorted(falls, key=lambda fall: (fall.start, fall.seen, *fall[:2]))


def _recurs(fall: Fall, total: Watched) -> bool:
    """Whether it is in several steps, and so cannot be the work of a heavy row or two."""
    shares = rate(*(x[0, fall.start : fall.end] for x in total[:2]))
    count = int(np.count_nonzero(shares >= (fall.before + fall.during) / 2))
    return count >= min(_RECURRING, max(len(shares), 2)) and count >= len(shares) / 4


def _shows_by_weight(fall: Fall, watched: Watched) -> bool:
    """More mistakes do no harm in rows that weigh next to nothing."""
    if watched.weights is None or watched.both_ways:
        return True
    by_number = watched._replace(weights=None)
    before, during = (
        by_number.share(fall.series, x) for x in (fall.baseline, slice(fall.start, fall.end))
    )
    return fall.during - fall.before > LEAST_BY_WEIGHT * (during - before)


def _falls(watch: "Watch") -> list[Fall]:
    causes: list[_Cause] = []
    for found in sorted(watch.found(), key=_Found.order):
        watch.place(found, causes)
    for cause in causes:  # This also goes through those that it adds.
        for found in watch.outlasting(cause):
            watch.place(found, causes, beside=cause)
    falls = list(map(watch.fall, causes))
    return [watch.as_reached(x, cause, falls) for x, cause in zip(falls, causes, strict=True)]


class _Found(NamedTuple):
    watched: int
    series: int
    episode: Episode

    def order(self) -> tuple[int, int, bool, float]:
        trigger = self.episode.trigger
        return trigger.seen, self.watched, self.series > 0, -trigger.strength


@dataclass
class _Cause:
    lead: _Found
    others: list[_Found] = field(default_factory=list)

    def joined_by(self, found: _Found) -> "_Cause":
        self.others.append(found)
        return self

    def is_open_around(self, found: _Found) -> bool:
        """Whether it is a fall of the same score's total, and was open when this was seen."""
        lead, seen = self.lead, found.episode.trigger.seen
        if lead.series or lead.watched != found.watched:
            return False
        return lead.episode.trigger.seen <= seen < (lead.episode.closed or seen + 1)


class Watch:
    def __init__(
        self, watched: Sequence[Watched], clock: Floats | None, unfinished: bool, budget: float
    ) -> None:
        self._watched, self._clock, self._unfinished = watched, clock, unfinished
        # A series takes its share only from its first row on, so a new one changes nothing past.
        begun = [
            np.logical_or.accumulate(each.rows > 0, axis=1) * np.int8(1 + each.both_ways)
            for each in watched
        ]
        totals = sum(each[:1].sum(axis=0) for each in begun)
        segments = sum(each[1:].sum(axis=0) for each in begun)
        # Only a series that wanders is likely to seem to shift, so flat ones take no share of that.
        share = wandering_share(chunk[1:] for each in watched for chunk in _chunks(each, 0))
        rivals = np.maximum(share * (totals + segments), 1) / budget
        self._bars = Bar.of(totals, budget, rivals), Bar.of(segments, budget / 2, rivals)

    def track(self, watched: int, series: int) -> Track:
        each, bar = self._watched[watched], self._bars[series > 0]
        rows, settled = each.rows[series], each.rows.shape[1]
        earlier = rows[:-1][rows[:-1] > 0][-MEMORY:]
        if self._unfinished and len(earlier) and rows[-1] < 0.5 * earlier.mean():
            # The first rows of a step may be unlike the rest, as a night's are unlike the day's.
            bar, settled = bar._replace(quantiles=bar.quantiles.copy()), settled - 1
            bar.quantiles[-1] *= 1.5
        return Track(each.mistakes[series], rows, self._clock, bar, _signs(each), settled)

    def found(self) -> Iterator[_Found]:
        for index, each in enumerate(self._watched):
            own = {
                x: list(self.track(index, x).episodes(first)) for x, first in self._suspects(each)
            }
            for series, episodes in own.items():
                yield from (_Found(index, series, episode) for episode in episodes)
            for episode in self.track(index, 0).episodes():
                found = self._narrowed(_Found(index, 0, episode))
                # What the total shows of a segment's incident is no news.
                if not any(_covers(known, episode) for known in own.get(found.series, ())):
                    yield found

    def _suspects(self, each: Watched) -> Iterator[tuple[int, Trigger | None]]:
        """The segments that may have an incident, and any first sign of it, for many at once."""
        if each.rows.shape[1] <= FEWEST_STEPS:
            return
        for top, mistakes, rows in _chunks(each, 1):
            found = first_triggers(mistakes, rows, self._clock, self._bars[1], _signs(each))
            risen = [] if each.both_ways else np.flatnonzero(any_rise(mistakes, rows)).tolist()
            yield from ((top + series, found.get(series)) for series in sorted({*found, *risen}))

    def _compare(self, found: _Found) -> tuple[Floats, ...]:
        """Each series' mistakes and rows from a fall's start until it was seen, and before it."""
        each, episode = self._watched[found.watched], found.episode
        sums: list[Floats] = []
        for steps in np.arange(episode.start, episode.trigger.seen + 1), episode.baseline:
            mistakes, rows = (column[:, steps].sum(axis=1) for column in each[:2])
            sums += [mistakes if episode.trigger.sign > 0 else rows - mistakes, rows]
        return tuple(sums)

    def _own_and_rest(self, found: _Found) -> tuple[list[Floats], list[Floats]]:
        """As `_compare`, of its own segment and of the total without that."""
        sums = self._compare(found)
        return [x[found.series] for x in sums], [x[0] - x[found.series] for x in sums]

    def _accounts_for(self, total: _Found, series: list[int]) -> bool:
        """Whether the total without these segments shows no fall."""
        sums = self._compare(total)
        mistakes, rows, earlier, earlier_rows = (x[0] - x[series].sum() for x in sums)
        usual = rate(earlier, earlier_rows)
        left = excess(mistakes, rows, usual, earlier_rows)
        rise = rate(sums[0][0], sums[1][0]) - rate(sums[2][0], sums[3][0])
        is_small = rate(mistakes, rows) - usual < 0.4 * rise
        return bool(rows and is_small and left < _CLEAR * np.sqrt(total.episode.trigger.variance))

    def _holds_much_of(self, total: _Found, series: list[int]) -> bool:
        """Whether these segments have a third or more of the total's extra mistakes."""
        mistakes, rows, earlier, earlier_rows = self._compare(total)
        extra = mistakes - rows * rate(earlier, earlier_rows)
        return bool(extra[series].sum() >= extra[0] / 3 > 0)

    def _narrowed(self, total: _Found) -> _Found:
        """A fall of the total that lies in one segment is that segment's."""
        mistakes, rows, earlier, earlier_rows = self._compare(total)
        clarity = excess(mistakes, rows, rate(earlier, earlier_rows), earlier_rows)
        series = int(clarity.argmax())
        if not series or clarity[series] <= 0 or not self._accounts_for(total, [series]):
            return total
        return self._followed_in(series, total)

    def _is_shared(self, found: _Found, causes: list[_Cause]) -> bool:
        """Whether the rest of the total fell about as much as this segment, and with it."""
        own, (mistakes, rows, earlier, earlier_rows) = self._own_and_rest(found)
        usual, variance = rate(earlier, earlier_rows), found.episode.trigger.variance
        needed = _SHARED_AGAIN if any(x.is_open_around(found) for x in causes) else _SHARED
        is_clear = excess(mistakes, rows, usual, earlier_rows) >= needed * np.sqrt(variance)
        is_alike = rate(mistakes, rows) - usual >= 0.4 * (rate(*own[:2]) - rate(*own[2:]))
        return bool(rows and is_clear and is_alike)

    def _followed_in(self, series: int, found: _Found) -> _Found:
        track, episode = self.track(found.watched, series), found.episode
        history = episode.baseline[track.rows[episode.baseline] > 0]
        ahead = episode.start + np.flatnonzero(track.rows[episode.start :])
        trigger = episode.trigger._replace(first=int(ahead[0]))
        followed = track.follow(trigger, history, ahead)
        return _Found(found.watched, series, followed._replace(plausible=episode.plausible))

    def place(self, found: _Found, causes: list[_Cause], beside: _Cause | None = None) -> _Cause:
        """Gives the cause that it joins, or starts."""
        for cause in reversed(causes):
            if cause is not beside and self._belongs(found, cause):
                return cause.joined_by(found)
        for cause in reversed(causes):
            if cause is not beside and self._may_be_late(found, cause):
                if (confirmed := self._confirmed(found, cause.lead.episode.start)) is None:
                    return cause.joined_by(found)
                found = confirmed
                break
        if found.series and beside is None:
            for cause in reversed(causes):
                if self._slides_along(found, cause):
                    return cause.joined_by(found)
            if self._is_shared(found, causes):
                return self.place(self._followed_in(0, found), causes).joined_by(found)
        causes.append(_Cause(found))
        return causes[-1]

    def _slides_along(self, found: _Found, cause: _Cause) -> bool:
        """Whether the total is sliding on, and this segment has fallen no further beyond doubt."""
        if not cause.is_open_around(found):
            return False
        own, rest = self._own_and_rest(found)
        usual = shifted(rate(*own[2:]), log_odds(*rest[:2]) - log_odds(*rest[2:]))
        trigger, track = found.episode.trigger, self.track(found.watched, 0)
        needed = self._bars[1].quantiles[trigger.seen] * np.sqrt(trigger.variance)
        if not rest[1] or excess(own[0], own[1], usual, own[3]) >= needed:
            return False
        since = cause.lead.episode.start
        return not track.as_news(found.episode, since + np.flatnonzero(track.rows[since:]))

    def _may_be_late(self, found: _Found, cause: _Cause) -> bool:
        """Whether a series may only now show a fall that the total showed long ago."""
        if not cause.is_open_around(found):
            return False
        start, mine = cause.lead.episode.start, found.episode
        track, between = self.track(*found[:2]), np.arange(start, mine.start)
        earlier = mine.baseline[mine.baseline < start]
        wrong, rows = track.sums(between, mine.trigger.sign)
        usual, usual_rows = track.sums(earlier, mine.trigger.sign)
        return bool(excess(wrong, rows, rate(usual, usual_rows), usual_rows) > 0.5)

    def _confirmed(self, found: _Found, since: int) -> _Found | None:
        """As of when it is clear against the steps from `since` alone, if it ever is."""
        track, episode = self.track(*found[:2]), found.episode
        steps = since + np.flatnonzero(track.rows[since : episode.end])
        trigger = track.first_trigger(steps[steps < episode.start], steps[steps >= episode.start])
        news = trigger and track.as_news(episode.seen_by(trigger.seen), steps)
        return news and found._replace(episode=news)

    def _belongs(self, found: _Found, cause: _Cause) -> bool:
        lead, mine = cause.lead, found.episode
        theirs = lead.episode
        if theirs.trigger.seen > mine.trigger.seen or (
            theirs.closed is not None
            and theirs.closed <= mine.trigger.seen
            and mine.start >= (theirs.end or 0)
        ):
            return False
        # A small segment that was dipping by chance dates the total's fall too early.
        is_inside = found.watched == lead.watched and found.series > 0 and not lead.series
        is_later = mine.plausible[0] > theirs.plausible[1] + 2
        if is_later or (theirs.plausible[0] > mine.plausible[1] + 2 and not is_inside):
            return False
        members = [lead, *cause.others]
        if found.series or found.watched != lead.watched:
            has_total = any(not each.series for each in members)
            return has_total or not found.series or _overlap(self._key(found), self._key(lead))
        segments = sorted({each.series for each in members if each.watched == found.watched})
        # A mild fall may show in a large segment some steps before it shows in the total.
        return (
            0 in segments
            or self._accounts_for(found, segments)
            or self._holds_much_of(found, segments)
        )

    def _key(self, found: _Found) -> Hashable:
        return self._watched[found.watched].keys[found.series - 1]

    def outlasting(self, cause: _Cause) -> Iterator[_Found]:
        """The falls that clearly went on after the incident that they had joined was over."""
        over = cause.lead.episode
        if over.end is None or over.closed is None:
            return
        for found in sorted(cause.others, key=lambda each: (each.watched, each.series)):
            episode, track = found.episode, self.track(found.watched, found.series)
            if episode.end is not None and episode.end <= over.end + 2:
                continue
            steps = np.arange(over.end, episode.end or len(track.rows))
            ahead = steps[track.rows[steps] > 0]
            if trigger := track.first_trigger(episode.baseline, ahead):
                yield found._replace(episode=episode.seen_by(max(trigger.seen, over.closed)))

    def fall(self, cause: _Cause) -> Fall:
        watched, series, episode = cause.lead
        each, start, end = self._watched[watched], episode.start, episode.end
        before, during = (each.share(series, x) for x in (episode.baseline, slice(start, end)))
        also = tuple(sorted({other[:2] for other in cause.others} - {(watched, series)}))
        steps = start, episode.trigger.seen, end, episode.closed
        return Fall(watched, series, *steps, before, during, episode.baseline, also)

    def as_reached(self, fall: Fall, cause: _Cause, falls: list[Fall]) -> Fall:
        """A slide is stated by its last steps, and no fall by those of a further one."""
        track, trigger = self.track(fall.watched, fall.series), cause.lead.episode.trigger
        share = partial(self._watched[fall.watched].share, fall.series)
        steps = fall.own_steps([x for x in falls if x.series == fall.series], len(track.rows))
        steps = steps[track.rows[steps] > 0]
        last, fall = steps[-max(len(steps) // 6, 3) :], fall._replace(during=share(steps))
        usual, whole, lately = (track.sums(x, trigger.sign) for x in (fall.baseline, steps, last))
        before, during, now = rate(*usual), rate(*whole), rate(*lately)
        wrong = track.wrong(steps, trigger.sign)
        if now > during and is_gradual(wrong, track.rows[steps], before, trigger.variance):
            return fall._replace(during=share(last), reached=int(last[0]))
        has_eased = -excess(*lately, during, whole[1]) >= _CLEAR * np.sqrt(trigger.variance)
        is_current = fall.end is None and last[-1] == np.flatnonzero(track.rows)[-1]
        if is_current and has_eased and now - before < _EASED * (during - before):
            return fall._replace(latest=share(last))
        return fall


def _signs(watched: Watched) -> tuple[int, ...]:
    return (1, -1) if watched.both_ways else (1,)


def _chunks(watched: Watched, first: int) -> Iterator[tuple[int, Floats, Floats]]:
    """The series from `first` on, some at a time: the first's index, the mistakes and the rows."""
    count, steps = watched.rows.shape
    height = max(_CELLS_AT_ONCE // max(steps, 1), 1)
    for top in range(first, count, height):
        yield top, watched.mistakes[top : top + height], watched.rows[top : top + height]


def _covers(known: Episode, later: Episode) -> bool:
    """Whether the one had been seen, and was not known to have ended, when the other was seen."""
    seen = later.trigger.seen
    is_over = known.closed is not None and known.closed <= seen and (known.end or 0) <= later.start
    return known.trigger.seen <= seen and not is_over


def _overlap(a: Hashable, b: Hashable) -> bool:
    """Whether two keys are the same in any part."""
    if isinstance(a, tuple) and isinstance(b, tuple):
        return any(x == y for x, y in zip(a, b, strict=False))
    return a == b
