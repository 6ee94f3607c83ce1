"""Labels, time and windows under one lock, and the only ways in which they are read or changed.

A change is checked in full, then planned, and then made. So a call that raises changes nothing.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from streamprc._counts import batches, order
from streamprc._counts.codecs.codec import IGNORED_ROW, ClassScores
from streamprc._counts.forks import lock_during_forks
from streamprc._counts.keys import OVERFLOW, Key, encode_keys, key_order, named_key
from streamprc._counts.labels import MAX_CLASSES, LabelTable, Named, too_many_classes
from streamprc._counts.reading import Reading
from streamprc._counts.segments import Segments
from streamprc._counts.settings import Settings
from streamprc._counts.state import ALL_PANES, Provenance, State
from streamprc._counts.window_set import WindowSet
from streamprc._errors import InputError, MergeError, WindowError
from streamprc._input.columns import changed_width, require_length
from streamprc._input.labels import Label
from streamprc._input.scores import score
from streamprc._input.times import instant, to_datetime
from streamprc._input.weights import fixed
from streamprc._kernel import kernel
from streamprc._kernel.entries import EMPTY, FOREVER, NEVER, SMALL_LABELS, Change, Entries, Item
from streamprc._scores.catalog import Score
from streamprc._scores.dispersion import Blocks
from streamprc._scores.evaluations.evaluation import Evaluation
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


class Core:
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
        else:
            window = new_window(time)
            whole = Subwindow(lambda: window, time, settings.extent.length, 0, (window.store, None))
            self._windows = WindowSet(window, whole, window.store)
        lock_during_forks(self)

    @classmethod
    def of(cls, state: State) -> "Core":
        core = cls(state.settings)
        core._commit(state, seen=False)
        return core

    @classmethod
    def of_binary(cls, settings: Settings, sums: Iterable[Item], order: Entries | None) -> "Core":
        """A snapshot of pairs of the ids 1 and 2, for the labels 0 and 1. Nothing is checked."""
        core = cls(settings)
        core._labels.ids((0, 1))
        tally = core._windows.window(None).tally()
        for item in sums:
            tally.add(*item)
        if order is not None:
            core.provenance = Provenance(State(settings, (None, 0, 1), Moment(), {None: order}))
        return core

    @property
    def store(self) -> kernel.Store | None:
        """What the compiled path fills and reads."""
        return self._windows.store

    def note_fork(self) -> None:
        self.is_inherited = any(window.tally().rows for window in self._windows.by_key.values())

    def _adopt(self, settings: Settings) -> None:
        """Settings that differ only in what rows and merges can tell: names, and columns."""
        self.settings = settings
        settings.codec.inform(self.scorer)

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
        with self.lock:
            self._windows.prune()
            self.reset(self._fix_state()().rewound(now))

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
            provisional = list(map(self._is_provisional, cuts))

        def inform(evaluation: Evaluation, key: Key, part: int) -> None:
            evaluation.is_provisional = provisional[part]
            evaluation.find_blocks = partial(self._blocks, key, cuts[part])

        def finish() -> Reading:
            tallies = copies(self.lock)
            for key in unsure:
                for pool, tally in zip(tallies[OVERFLOW], tallies.pop(key), strict=True):
                    pool.load(tally.export())
            ordered = {key: tallies[key] for key in sorted(tallies, key=key_order)}
            return Reading(self.settings, labels, moment, ordered, inform)

        return finish

    def evaluation(self) -> Any:
        """The codec's `Evaluation` of this moment, if there are no segments."""
        with self.lock:
            self._refresh()
            tally, labels = self._windows.window(None).tally().copy(), self._labels.names.copy()
            is_provisional = self._is_provisional(whole := self.subwindow())
        evaluation = self.settings.codec.evaluation(tally, labels)
        evaluation.is_provisional, evaluation.find_blocks = (
            is_provisional,
            partial(self._blocks, None, whole),
        )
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

    def take_order_from(self, other: "Core | None") -> None:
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
            return self.provenance.provisional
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

    # Changing

    def require_writable(self) -> None:
        """A view refuses."""

    def require_labels(self, labels: Sequence[Named]) -> None:
        """Refuse labels that a row could not bring."""
        with self.lock:
            if (classes := self._labels.check(labels, self._live_ids)) > MAX_CLASSES:
                raise too_many_classes(classes, labels[0][1])

    def knows(self, label: Label) -> bool:
        """Whether a label is sure to pass `require_labels`."""
        return label in self._labels.index.ids

    def add_row(self, key: object, y_true: object, y_pred: object, w: object, t: object) -> None:
        """The general path of `update`."""
        self.require_writable()
        key = named_key(key, self.settings.names)
        row, weight = self.settings.codec.row(y_true, y_pred), fixed(w)
        with self.lock:
            if row is IGNORED_ROW:
                self.time.accept(Moment(ignored=1))
                return
            self._catch_up()
            self._windows.prune(thorough=False)
            when, moment = self.time.stamp(t)
            if when is not None and self._is_suspect(when, t) and when >= self._mend_time():
                when = self.time.timeline.now
            self._windows.window(key).require_room(1, weight)
            self.require_labels(row.labels)
            if row.width:
                self._require_width({row.width})
            cells = row.cells(self._labels.ids(item for _, item in row.labels))
            self.time.accept(moment._replace(ignored=row.ignored) if row.ignored else moment)
            self._windows.add(key, cells, weight, when)
            self._make_room([key])

    def open_segment(self, key: object) -> bool:
        """Let the compiled path count a new key's first row, if that is quick to arrange."""
        key = named_key(key, self.settings.names)
        with self.lock:
            return self._windows.open(key)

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

    def _require_width(self, widths: set[int]) -> None:
        """The coder remembers the last width that passed, so the rows are seldom looked at."""
        if widths - {self.coder.width}:
            held = self.settings.codec.widths(tally.export() for tally in self._windows.tallies())
            if len(found := [*held, *widths - held]) > 1:
                raise changed_width("y_pred", found[1], found[0])
            self.coder.width = found[0]

    def _is_suspect(self, when: int, t: object) -> bool:
        line = self.time.timeline
        if not line.step or when + line.slack >= line.now:
            return False
        return t is None or when // line.step < line.floor

    def remove_row(self, key: object, y_true: object, y_pred: object, w: object, t: object) -> None:
        self.require_writable()
        key = named_key(key, self.settings.names)
        row, weight = self.settings.codec.row(y_true, y_pred), fixed(w)
        with self.lock:
            self._refresh()
            if row is IGNORED_ROW:
                self._unignore(1)
                return
            if self.settings.extent.by_row and t is None:
                raise WindowError(
                    "A history of rows can revert only if its rows have t, an offset."
                )
            when = None if self.settings.extent.rows else self.time.stamp(t)[0]
            self._labels.check(row.labels, self._live_ids)
            # An unknown label gets an id that no cell has, so the window finds nothing held.
            known, unknown = self._labels.index.ids, len(self._labels.names)
            cells = row.cells([0 if x is None else known.get(x, unknown) for _, x in row.labels])
            codec, window = self.settings.codec, self._windows.window(key)
            codec.check_revert(cells, weight, partial(window.held_with, when))
            if (curve := self._curve_codec) and not self.settings.extent.rows:
                from streamprc._counts import coarsening

                value = score(y_pred, "y_pred")
                cells = [coarsening.cell_to_revert(window, curve, cells[0], value, weight, when)]
            elif not self.settings.extent.rows:
                cells = codec.cells_to_revert(window, cells, weight, when)
            self._windows.remove(key, cells, weight, when)
            self._unignore(row.ignored)

    def _unignore(self, count: int) -> None:
        self.time.timeline.ignored = max(self.time.timeline.ignored - count, 0)

    def add_columns(
        self,
        keys: object,
        y_true: object,
        y_pred: object,
        w: object,
        t: object,
        count: object = None,
    ) -> None:
        """`keys` are read only if there are segments."""
        self.require_writable()
        coded = encode_keys(keys, self.settings.names) if self.settings.segmented else None
        if (
            coded is None
            and w is None
            and count is None
            and self._add_in_one_pass(y_true, y_pred, t)
        ):
            return
        encoded, waiting = self.settings.codec.encode(y_true, y_pred), None
        is_plain = coded is None and w is None and count is None
        if encoded.split and is_plain and self.settings.extent == _ALL_TIME:
            encoded, waiting = encoded.split()
        if coded is not None:
            require_length(encoded.length, len(coded.codes), "keys")
        batch = batches.with_columns(encoded, w, t, count)
        ignored = batches.count_ignored(encoded, batch)
        if not batch.length:
            self.accept(Moment(ignored=ignored))
        else:
            with self.lock:
                self._refresh(with_scores=False)
                if self.settings.extent.step and (first := self._mend_time()) != FOREVER:
                    batch = batch.moved(first, self.time.timeline.now)
                labels = self._labels.read_columns(encoded.columns, self._live_ids)
                rows = self._windows, coded, encoded, batch
                if (curve := self._curve_codec) and not curve.digits:
                    from streamprc._counts import score_batches

                    moment, parts = score_batches.summarise(curve, labels, *rows)
                else:
                    moment, parts = (encoded.summarise or batches.summarise)(*rows)
                self._commit(
                    State(self.settings, labels, moment._replace(ignored=ignored), parts),
                    assigned=True,
                    waiting=waiting,
                )
                if encoded.matrix_labels:
                    self._adopt(self.settings.with_columns(encoded.matrix_labels))
                self._make_room(parts)

    def _add_in_one_pass(self, y_true: object, y_pred: object, t: object) -> bool:
        """A short cut for small integer labels. The general path finds the row behind a refusal."""
        settings = self.settings
        columns = None if settings.extent.rows else settings.codec.integer_pairs(y_true, y_pred)
        if columns is None:
            return False
        with self.lock, suppress(InputError):
            self._refresh()
            if settings.extent.step and self._mend_time() != FOREVER:
                return False
            if found := self._windows.window(None).summarise_pairs(columns[0], columns[1], t):
                labels = [None, *range(SMALL_LABELS)]
                self._commit(State(settings, labels, found[1], {None: found[0]}))
                return True
        return False

    def advance(self, t: object) -> None:
        self.require_writable()
        when = instant(t)
        extent = self.settings.extent
        if extent.step and (self.time.timeline.timed or not extent.by_row):
            with self.lock:
                self.time.require_plausible(when, "t is", t)
                self.accept(Moment(when))

    def accept(self, moment: Moment) -> None:
        """Move in time, unchecked."""
        with self.lock:
            self.time.accept(moment)
            self._refresh()

    def merge(self, state: State) -> None:
        """It takes a state, so two locks are never held together and cannot deadlock."""
        self.require_writable()
        with self.lock:
            self.settings.require_same(state.settings)
            self._refresh()
            timed = self.time.timeline.timed, state.moment.timed
            if False in timed and None not in timed:
                raise MergeError(
                    "Cannot merge row windows whose rows have no t, since they have no common "
                    "order. Pass t (a time or an offset) with each row, or add their snapshot()s."
                )
            try:
                if (now := state.moment.now) != NEVER:
                    self.time.require_plausible(now, "the other's now is", to_datetime(now))
                unnamed = state.parts if self.settings.names else self._windows.by_key
                settings = self.settings.joined(state.settings, unnamed)
                self._commit(state.adopted_by(settings))
                self._adopt(settings)
                self._make_room(state.parts)
            except InputError as error:
                raise MergeError(f"Cannot merge: {error}") from None

    def reset(self, to: State | None = None) -> None:
        """Become as new, or as a state whose settings fit."""
        self.require_writable()
        with self.lock:
            blank = self.settings.without_columns()
            self._adopt(blank if to is None else blank.joined(to.settings, to.parts))
            self._clear(Moment())
            if to is not None:
                self._commit(to.adopted_by(self.settings))

    def drain(self) -> State:
        self.require_writable()
        with self.lock:
            state = self.later_state()
            self._clear(self.time.moment()._replace(late=0, timed=None, ignored=0))
        return state()

    def _clear(self, moment: Moment) -> None:
        line = self.time.timeline
        emptying: list[Change] = [
            *self._windows.clearing(),
            partial(setattr, self, "_backlog", None),
        ]
        kernel.run_whole([*emptying, line.clear, partial(line.absorb, *moment)])
        self._labels.prune(())
        self.is_inherited = False
        self.provenance = Provenance()

    def _commit(
        self,
        state: State,
        *,
        seen: bool = True,
        assigned: bool = False,
        waiting: ClassScores | None = None,
    ) -> None:
        """Add a state whose times have been checked. Hold the lock, if anybody has `seen` this.

        A batch's rows have been `assigned` to this core's own segments already, and its scores may
        be `waiting`.
        """
        floor = self.time.floor_after(state.moment)
        if floor != NEVER:
            state = state.from_pane(floor)
        self._require_width(self.settings.codec.widths(state.parts.values()))
        old = state.used_ids()
        labels = [("A label", state.labels[id_]) for id_ in old]
        if waiting and not (self._backlog and self._backlog.takes(waiting)):
            labels += [("A label", item) for item in waiting.labels]
        crowded = self._labels.check(labels, self._live_ids) > MAX_CLASSES
        if crowded and waiting:
            raise too_many_classes(self._labels.check(labels, self._live_ids), labels[-1][1])
        if crowded:
            self._rehearse(state, old)
        try:
            also = self._putting_off(waiting) if waiting else []
            self._apply(state, old, also, seen=seen, assigned=assigned)
        finally:
            if crowded:
                self._labels.prune(self._live_ids())
        if any(state.provenance):
            self.provenance |= state.provenance
        self._windows.prune()

    def _putting_off(self, scores: ClassScores) -> list[Change]:
        from streamprc._counts.probabilities.backlog import Backlog

        if (backlog := self._backlog) is None or not backlog.takes(scores):
            self._count_backlog()
            self._labels.ids(scores.labels)  # They count towards the limit on classes from now on.
            backlog = Backlog(scores)
        return [backlog.adding(scores), partial(setattr, self, "_backlog", backlog)]

    def _apply(
        self,
        state: State,
        old: list[int],
        also: Sequence[Change] = (),
        *,
        seen: bool,
        assigned: bool = False,
    ) -> None:
        parts = state.renumbered(old, self._labels.ids(state.labels[id_] for id_ in old))
        unsure = None if assigned else state.unsure
        changes = self._windows.plan(parts, unsure, self.time.floor_after(state.moment))
        changes.insert(0, partial(self.time.timeline.absorb, *state.moment))
        changes += also
        if seen:
            kernel.run_whole(changes)
        else:  # An interruption cannot leave it half changed for anyone.
            for change in changes:
                change()

    def _rehearse(self, state: State, old: list[int]) -> None:
        """Count the classes on a copy: the new rows may push out as many as they bring."""
        classes = len(state.classes())
        if classes <= MAX_CLASSES:
            trial = self.of(self.state())
            trial._apply(state, old, seen=False)
            classes = len(trial.classes())
        if classes > MAX_CLASSES:
            raise too_many_classes(classes, state.labels[old[-1]])
