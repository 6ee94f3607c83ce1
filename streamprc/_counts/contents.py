"""Labels, time and windows under one lock, and the ways in which they are read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from streamprc._counts import order
from streamprc._counts.codecs.pairs import PairCodec
from streamprc._counts.forks import lock_during_forks
from streamprc._counts.keys import OVERFLOW, Key, key_order
from streamprc._counts.labels import LabelTable
from streamprc._counts.reading import Informer, Reading
from streamprc._counts.segments import Segments
from streamprc._counts.settings import Settings
from streamprc._counts.state import ALL_PANES, Provenance, State
from streamprc._counts.window_set import WindowSet
from streamprc._input.labels import Label
from streamprc._kernel import kernel
from streamprc._kernel.entries import EMPTY, FOREVER, Entries
from streamprc._scores.catalog import Score
from streamprc._scores.dispersion import MOST_BLOCKS, Blocks, Dispersion, of_outcomes
from streamprc._scores.evaluations.evaluation import Evaluation
from streamprc._scores.formulas import Ratio
from streamprc._windows.extent import Extent, Length
from streamprc._windows.kinds import new_window
from streamprc._windows.steps import Steps
from streamprc._windows.subwindow import Subwindow
from streamprc._windows.timekeeper import Moment, Timekeeper, warn_of_rewinding
from streamprc._windows.window import summed

if TYPE_CHECKING:  # The code of curves is imported late, since it would slow every import.
    from streamprc._counts.codecs.scores import ScoreCodec
    from streamprc._counts.probabilities.backlog import Backlog

Tail = tuple[Length, Length | None]  # the arguments of `last`
_ALL_TIME, _NO_PROVENANCE = Extent(), Provenance()


class Contents:
    """Every method is safe from many threads. Hold `lock` to make several calls as one."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self.lock = settings, kernel.Lock()
        self.is_inherited = False  # whether it has rows from before this process was forked
        self.provenance = Provenance()
        # A join sets this. It gives the wait in microseconds while a row lacks its label, or 0.
        self.open_wait: Callable[[], int] | None = None
        self.time = time = Timekeeper(settings.extent, settings.clock, settings.max_ahead)
        self._labels = LabelTable(settings.codec)
        self._backlog: Backlog | None = None
        self.coder = settings.codec.coder(self._labels.index)
        self.scorer = settings.codec.scorer(self._labels.index)
        if settings.max_segments:
            self._windows: WindowSet = Segments(time, settings.max_segments)
            self._windows.take_names(settings.names)
        else:
            window = new_window(time)
            whole = Subwindow(lambda: window, time, settings.extent.length, 0, (window.store, None))
            self._windows = WindowSet(window, whole, window.store)
        lock_during_forks(self)

    @property
    def store(self) -> kernel.Store | None:
        """What the compiled path fills and reads."""
        return self._windows.store

    def note_fork(self) -> None:
        self.is_inherited = any(window.tally().rows for window in self._windows.by_key.values())

    @property
    def windows(self) -> WindowSet:
        return self._windows

    def subwindow(self, key: Key = None) -> Subwindow:
        return self._windows.subwindow(key)

    def _refresh(self, *, with_scores: bool = True) -> None:
        """Bring everything up to the present. Each use of the lock starts with it."""
        if with_scores:
            self._count_backlog()
        self._catch_up()
        self._windows.prune()

    def _count_backlog(self) -> None:
        if self._backlog is not None:
            cells = self._backlog.cells(self._labels.ids(self._backlog.labels))
            changes = self._windows.window(None).plan(cells)
            kernel.run_whole([*changes, partial(setattr, self, "_backlog", None)])
            self._make_room([None])

    @property
    def _curve_codec(self) -> "ScoreCodec | None":
        codec = self.settings.codec
        return cast("ScoreCodec", codec) if codec.holds_scores else None

    def _make_room(self, keys: Iterable[Key]) -> None:
        windows = map(self._windows.window, keys)
        if (curve := self._curve_codec) and not curve.digits:
            from streamprc._counts import coarsening

            for window in windows:
                coarsening.make_room(window, curve, self._labels.names)
        else:
            for window in windows:
                self.settings.codec.make_room(window)

    def _catch_up(self) -> None:
        if self.time.timeline.follows_clock:
            clock = self.time.read_clock()
            if clock + self.time.timeline.slack < self.time.timeline.now:
                self._mend_time()
            self.time.accept(Moment(clock))

    def _mend_time(self) -> int:
        """Move *now* back if a wrong clock has left it ahead.

        While it is too soon to tell which is wrong, rows from the instant returned count at *now*.
        """
        line = self.time.timeline
        if (lag := self.time.lag(now := line.now)) is None:
            return FOREVER
        if not lag.has_lasted and line.latest > lag.clock + line.slack:
            return lag.clock - line.slack
        self.rewind(lag.clock)
        warn_of_rewinding(now, lag.clock)
        return FOREVER

    def rewind(self, now: int) -> None:
        raise NotImplementedError

    # Reading

    def totals(self) -> tuple[int, int]:
        """The rows held, and their fixed weight."""
        with self.lock:
            self._refresh(with_scores=False)
            tallies = self._windows.tallies()
            return sum(tally.rows for tally in tallies), sum(tally.weight for tally in tallies)

    def moment(self) -> Moment:
        with self.lock:
            return self.time.moment()

    def classes(self) -> list[Label]:
        with self.lock:
            self._refresh()
            return sorted(map(self._labels.name, self._live_ids()))

    def keys(self) -> list[Key]:
        """In no order."""
        with self.lock:
            self._refresh()
            return self._windows.keys()

    @property
    def window_count(self) -> int:
        """How many windows it holds, some of which may have emptied."""
        return len(self._windows.by_key)

    def has(self, key: Key) -> bool:
        with self.lock:
            self._refresh()
            return self._windows.shows(key)

    def span(self) -> tuple[datetime, datetime] | None:
        with self.lock:
            # Only a history's span depends on its rows: it starts with the first of any segment.
            keys = self.keys()[: 1 if self.settings.extent.length else None]
            spans = [self.subwindow(key).span() for key in keys or [None]]
            return min((span for span in spans if span), default=None)

    def reading(self, parts: Sequence[Tail] = ()) -> Reading:
        """Of the whole window and then each of `parts`."""
        return self.later_reading(parts)()

    def later_reading(self, parts: Sequence[Tail] = ()) -> Callable[[], Reading]:
        """As `later_state`."""
        whole = self.subwindow()
        cuts = [whole, *(whole.last(*part) for part in parts)]
        tails = [(x.length, x.ago - whole.ago) for x in cuts[1:]]
        with self.lock:
            self._refresh()
            labels, moment, unsure = (
                self._labels.names.copy(),
                self.time.moment(),
                {*self._windows.unsure},
            )
            copies = self._windows.capture(
                lambda window: (window.tally().copy(), *[summed(window.tail(*x)) for x in tails])
            )
            informers = list(map(self._informer, cuts))

        def finish() -> Reading:
            tallies = copies(self.lock)
            for key in unsure:
                for pool, tally in zip(tallies[OVERFLOW], tallies.pop(key), strict=True):
                    pool.load(tally.export())
            ordered = {key: tallies[key] for key in sorted(tallies, key=key_order)}
            return Reading(self.settings, labels, moment, ordered, informers)

        return finish

    def evaluation(self) -> Any:
        """The codec's `Evaluation` of this moment, if there are no segments."""
        with self.lock:
            self._refresh()
            tally, labels = self._windows.window(None).tally().copy(), self._labels.names.copy()
            inform = self._informer(self.subwindow())
        inform(evaluation := self.settings.codec.evaluation(tally, labels), None)
        return evaluation

    def blank_evaluation(self) -> Evaluation:
        """One of no rows, on which arguments can be checked up front."""
        return self.settings.codec.evaluation(kernel.Tally(), [None])

    def score(self, score: Score, *arguments: Any) -> Any:
        """The general path of the readers."""
        evaluation = self.evaluation()
        if self._curve_codec and self.store is not None:
            leeway = evaluation.bins.leeway
            with self.lock:
                tally = self._windows.window(None).tally()
                if (tally.rows, tally.weight) == (evaluation.n, evaluation.margins.weight):
                    tally.allow_bins(leeway)
        return evaluation.read(score, *arguments)

    def state(self) -> State:
        return self.later_state()()

    def later_state(self) -> Callable[[], State]:
        """Fixes this moment at once, and leaves the copying to the result, to be called once."""
        with self.lock:
            self._refresh()
            return self._fix_state()

    def _fix_state(self) -> Callable[[], State]:
        parts = self._windows.capture(lambda window: window.export())
        (moment, provenance), unsure = self._origin(), self._windows.unsure
        labels = self._labels.names.copy()
        state = State(self.settings, labels, moment, {}, frozenset(unsure), provenance)
        return lambda: state._replace(parts=parts(self.lock))

    def _origin(self) -> tuple[Moment, Provenance]:
        """What a copy knows of when, and in what order, its rows came."""
        return self.time.moment(), self.provenance._replace(provisional=self.provisional_panes())

    def snapshot(self, between: tuple[object, object] | None = None) -> State:
        with self.lock:
            self._refresh()
            keys = self._windows.keys()
            if between and not keys:
                self.subwindow().between(*between)  # Bad edges are refused all the same.
            tallies = (
                [summed(self.subwindow(k).between(*between)) for k in keys]
                if between
                else self._windows.tallies()
            )
            sums = {key: tally.export() for key, tally in zip(keys, tallies, strict=True)}
            part = self.subwindow().cut(*between) if between else self.subwindow()
            provenance = self._provenance_of(part) if part else Provenance()
            settings, labels = replace(self.settings, extent=Extent()), self._labels.names.copy()
            return State(settings, labels, Moment(), sums, provenance=provenance)

    def entries(self) -> tuple[Entries, list[Label | None]]:
        """By row or by pane, and the labels of their cells."""
        with self.lock:
            self._refresh()
            return self.subwindow().entries(), self._labels.names.copy()

    def steps(
        self, every: Length, window: Length | None, tz: object = None
    ) -> tuple[Steps, list[Label | None]]:
        """A series, and the labels of its cells."""
        with self.lock:
            self._refresh()
            return Steps(self.subwindow(), every, window, tz), self._labels.names.copy()

    def _live_ids(self) -> list[int]:
        self._count_backlog()
        cells = [tally.export().cell for tally in self._windows.tallies()]
        ids = self.settings.codec.ids(np.concatenate([EMPTY.cell, *cells]))
        return [id_ for id_ in np.unique(ids).tolist() if id_]

    # What an interval must allow for

    def take_order_from(self, other: "Contents | None") -> None:
        """Measure bursts on the rows that `other` holds now, which are of the same class.

        With None, take the rows for independent, whatever order this core keeps.
        """
        found = Provenance() if other is None else other.snapshot().provenance
        self.provenance = found._replace(
            order=found.order or State(self.settings, [None], Moment(), {}),
            provisional=self.provenance.provisional,
        )

    @property
    def is_orderless(self) -> bool:
        """Whether the counts are all that an interval has to go by."""
        return self.time.extent == _ALL_TIME and self.stands_alone

    @property
    def stands_alone(self) -> bool:
        """Whether it waits for no labels, and remembers nothing of where its rows came from."""
        return not self.open_wait and self.provenance == _NO_PROVENANCE

    def provisional_panes(self) -> tuple[int, int] | None:
        """The first and last pane that may lack labels which are still to come."""
        if self.open_wait is None:
            span = self.provenance.provisional
            return span if span and span[1] >= self.time.timeline.floor else None
        if not (wait := self.open_wait()):
            return None
        if not (step := self.time.extent.step):
            return ALL_PANES
        return self.time.timeline.pane + 1 + -wait // step, self.time.timeline.pane

    def _is_provisional(self, part: Subwindow) -> bool:
        if (span := self.provisional_panes()) is None:
            return False
        if not self.time.extent.step:
            return True
        last = self.time.timeline.pane - part.ago
        return span[0] <= last and not (part.length and last - part.length >= span[1])

    def _carried(self) -> Provenance:
        return self.provenance

    def _informer(self, part: Subwindow) -> Informer:
        """Hold the lock. Bursts are measured later, and only if an interval is asked for."""
        is_provisional, extent = self._is_provisional(part), self.time.extent
        is_quick = (extent.rows or extent.step) and type(self.settings.codec) is PairCodec
        is_quick = is_quick and not self._carried().order
        reach = (*order.judged_by(part), order.is_short(part)) if is_quick else None

        def inform(evaluation: Evaluation, key: Key) -> None:
            evaluation.is_provisional = is_provisional
            evaluation.find_blocks = partial(self._blocks, key, part)
            if reach:
                evaluation.find_dispersions = partial(self._dispersions, key, *reach)

        return inform

    def _dispersions(
        self, key: Key, length: int, ago: int, around: bool, shares: Sequence[Ratio], label: Label
    ) -> list[Dispersion] | None:
        with self.lock:
            id_ = self._labels.index.ids.get(label)
            window = self._windows.source(key)
            outcomes = window.block_outcomes(id_, length, ago, MOST_BLOCKS) if id_ else None
        return None if outcomes is None else of_outcomes(shares, outcomes, around)

    def _order(self, key: Key, part: Subwindow) -> Entries:
        return order.order_of(part._replace(source=self.subwindow(key).source))

    def _blocks(self, key: Key, part: Subwindow) -> Blocks | None:
        if (provenance := self._carried()).order:
            return order.carried_blocks(provenance, key, is_segment=self.settings.segmented)
        if not (self.time.extent.rows or self.time.extent.step):
            return None
        with self.lock:
            entries = self._order(key, part)
            meaning = State(self.settings, self._labels.names.copy(), Moment(), {})
        return order.blocks_of(meaning, entries, are_around=order.is_short(part))

    def _provenance_of(self, part: Subwindow) -> Provenance:
        """For a snapshot of that part of each window. Hold the lock."""
        found = self._carried()
        if not found.order and (self.time.extent.rows or self.time.extent.step):
            keys = self._windows.keys()
            cells = self.subwindow(keys[0]).source().tally().size if len(keys) == 1 else 0
            parts = order.compacted({key: self._order(key, part) for key in keys}, cells)
            rows = State(self.settings, self._labels.names.copy(), Moment(), parts)
            found = Provenance(rows, order.is_short(part))
        return found._replace(provisional=ALL_PANES if self._is_provisional(part) else None)
