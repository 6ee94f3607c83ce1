"""The only ways in which an accumulator's contents are changed.

A change is checked in full, then planned, and then made. So a call that raises changes nothing.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

from streamprc._counts import batches
from streamprc._counts.codecs.codec import IGNORED_ROW, ClassScores
from streamprc._counts.contents import Contents
from streamprc._counts.keys import encode_keys, named_key
from streamprc._counts.labels import MAX_CLASSES, Named, too_many_classes
from streamprc._counts.settings import Settings
from streamprc._counts.state import Provenance, State
from streamprc._errors import InputError, MergeError, WindowError
from streamprc._input.columns import changed_width, require_length
from streamprc._input.labels import Label
from streamprc._input.scores import score
from streamprc._input.times import instant, to_datetime
from streamprc._input.weights import fixed
from streamprc._kernel import kernel
from streamprc._kernel.entries import FOREVER, NEVER, SMALL_LABELS, Change, Entries, Item
from streamprc._windows.extent import Extent
from streamprc._windows.timekeeper import Moment


class Core(Contents):
    @classmethod
    def of(cls, state: State) -> "Core":
        core = cls(state.settings)
        core._commit(state.keyed_for(state.settings.names), seen=False)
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

    def _adopt(self, settings: Settings) -> None:
        """Settings that differ only in what rows and merges can tell: names, and columns."""
        self.settings = settings
        settings.codec.inform(self.scorer)
        self._windows.take_names(settings.names)

    def rewind(self, now: int) -> None:
        with self.lock:
            self._windows.prune()
            self.reset(self._fix_state()().rewound(now))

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
        if encoded.split and is_plain and self.settings.extent == Extent():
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
                state = state.adopted_by(settings).keyed_for(settings.names)
                if settings.names != self.settings.names and self._has_keys_to_bare(settings):
                    # On a copy, so that a refusal leaves the keys as they were.
                    total = Core.of(self.state()._replace(settings=settings))
                    total.merge(state)
                    self.reset(total.state())
                    return
                self._commit(state)
                self._adopt(settings)
                self._make_room(state.parts)
            except InputError as error:
                raise MergeError(f"Cannot merge: {error}") from None

    def _has_keys_to_bare(self, settings: Settings) -> bool:
        return len(settings.names or ()) == 1 and tuple in map(type, self._windows.by_key)

    def reset(self, to: State | None = None) -> None:
        """Become as new, or as a state whose settings fit."""
        self.require_writable()
        with self.lock:
            blank = self.settings.without_columns()
            self._adopt(blank if to is None else blank.joined(to.settings, to.parts))
            self._clear(Moment())
            if to is not None:
                self._commit(to.adopted_by(self.settings).keyed_for(self.settings.names))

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
