"""Everything that is counted. A row is predicted, may get a label, and settles."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamprc._accumulators.building import build
from streamprc._counts.core import Core
from streamprc._counts.state import State
from streamprc._counts.transforms import champion
from streamprc._kernel.entries import FOREVER, NEVER
from streamprc._logs.rows import BadLine, Mask, Origin, Rows, as_mask
from streamprc._logs.values.classes import Classes
from streamprc._logs.values.labels import IGNORED
from streamprc._logs.values.memory import Memory
from streamprc._logs.values.sets import set_text
from streamprc._pipeline.counter import Counter
from streamprc._pipeline.joins.join import Corrected, Event, Paired, Predicted, Settled
from streamprc._pipeline.planning import Planner, without_truth
from streamprc._spec import Spec
from streamprc._summary.snapshot import Accumulators, LabelledCounts, Totals, members
from streamprc._windows.timekeeper import Moment

Refuse = Callable[[Origin, BadLine], None]  # is told of a row that cannot be counted, and may raise


class Scoreboard:
    """An `endless` one keeps only what is recent."""

    def __init__(self, spec: Spec, memory: Memory, refuse: Refuse, *, endless: bool) -> None:
        self._spec, self._refuse, self._endless = spec, refuse, endless
        self._classes = Classes(spec.layout, memory)  # of the columns of --probs
        self.labels_seen: set[str] = set()  # In a window too; an endless one forgets them.
        self.on_final: Callable[[Rows], None] | None = None  # sees the rows whose truth is final
        self._default = spec.default
        if spec.default is not None and spec.multilabel:
            self._default = set_text(spec.default, spec.layout, lambda _: False)
        self.start_over()

    def start_over(self) -> None:
        self.counters = Planner(self._spec, self._classes, endless=self._endless).accumulators()
        self.totals = Totals()
        if self._spec.labels or self._spec.multilabel:
            self._count_predictions_apart()

    def restore(self, stored: dict[str, State], totals: Totals) -> None:
        """From named states. An accumulator that is not among them starts empty."""
        self.totals = totals
        self.counters = replace(self.counters, predicted=None)
        for name, counter in self.counters.named().items():
            if name in stored:
                counter.restore(stored[name])
            counter.rows_seen = totals.rows - totals.ignored
        for counter in members(self.counters.labelled):
            counter.rows_seen = totals.labelled - totals.ignored
        if "predicted" in stored or self._spec.labels or self._spec.multilabel:
            self._count_predictions_apart(stored.get("predicted"))

    def _count_predictions_apart(self, so_far: State | None = None) -> None:
        """While every row has a label, the counts show what was predicted. From here on, not."""
        if self.counters.predicted is None:
            start = build(so_far or champion(self.counters.labelled.counts.core.state()))
            predicted = Counter(start, lambda rows: without_truth(rows, self._spec))
            self.counters = replace(self.counters, predicted=predicted)

    def within_period(self, rows: Rows) -> Rows:
        """Those between --since and --until."""
        since, until = self._spec.period
        if (since, until) == (NEVER, FOREVER):
            return rows
        kept = rows.take((rows.micros >= since) & (rows.micros < until))
        self.totals.outside += len(rows) - len(kept)
        return kept

    def count(self, event: Event, now: int) -> None:
        """Rows that have no time were made `now`."""
        if self._spec.probs and self._spec.labels:
            event = self._with_classes(event)
        match event:
            case Predicted(rows):
                self._predict(rows, now)
            case Paired(rows):
                self._label(rows, now)
                self._change_sample(replace(rows, truth=None), rows)
            case Corrected(before, after):
                # In this order a segment is never empty, so it is not dropped in between.
                self._label(after, now)
                self._take_back(before)
                self._change_sample(before, after)
            case Settled(rows):
                self._settle(rows, now)

    def _with_classes(self, event: Event) -> Event:
        """Truths that came apart, spelt as the classes of the probabilities are."""
        if isinstance(event, Corrected):
            before, after = (self._classes.match(rows)[0] for rows in (event.before, event.after))
            return Corrected(before, after)
        rows, refused = self._classes.match(event.rows)
        for bad in () if isinstance(event, Settled) else refused:
            self._refuse(rows.origin, bad)
        return replace(event, rows=rows)

    def _predict(self, rows: Rows, now: int) -> None:
        spec, as_given = self._spec, rows
        if spec.probs and self._default is not None:
            self._classes.require_default(self._default)
        if self._default is not None and not spec.wait:
            rows, defaulted = self._with_default(rows)
            refused = self._label(rows, now, defaulted)
        else:
            if rows.truth.null_count:
                self._count_predictions_apart()
            refused = self._label(rows.labelled(), now)
        if refused:
            counted = ~np.isin(rows.lines, refused)
            rows, as_given = rows.take(counted), as_given.take(counted)
        totals = self.totals
        totals.rows += len(rows)
        totals.unpredicted += rows.pred.null_count
        totals.first, totals.last = _widened(totals.first, totals.last, rows)
        # A monitor cannot know, before the label comes, whether a row is one to ignore.
        self.count_predictions(rows if spec.labels else self._not_ignored(rows), now)
        if not spec.wait:
            self._record(rows, as_given, now)

    def count_predictions(self, rows: Rows, now: int) -> None:
        for counter in self.counters.predicted, self.counters.traffic, *self._of_scores():
            if counter:
                counter.add(rows, now)

    def _label(self, rows: Rows, now: int, defaulted: Mask | None = None) -> list[int]:
        """Gives the lines of the rows that could not be counted."""
        totals, wanted = self.totals, self._not_ignored(rows)
        refused = self._add(self.counters.labelled, wanted, now)
        own = rows if defaulted is None else rows.take(~defaulted)
        totals.labelled += len(rows) - len(refused)
        totals.ignored += len(rows) - len(wanted)
        totals.defaulted += len(rows) - len(own)
        times = _widened(totals.first_labelled, totals.last_labelled, own)
        totals.first_labelled, totals.last_labelled = times
        if not (self._endless or self._spec.multilabel):
            self._remember_labels(wanted)
        return refused

    def _add(self, group: LabelledCounts[Counter], rows: Rows, now: int) -> list[int]:
        """A row that the counts refuse is left out of all."""
        counts, *others = members(group)
        refused = counts.add(rows, now)
        for bad in refused:
            self._refuse(rows.origin, bad)
        if lines := [bad.line for bad in refused]:
            rows = rows.take(~np.isin(rows.lines, lines))
        for counter in others:
            for bad in counter.add(rows, now):
                if not self._endless:
                    self._refuse(rows.origin, bad)
        return lines

    def _remember_labels(self, rows: Rows) -> None:
        for column in rows.truth, rows.pred:
            if not self.labels_seen.issuperset(column.dictionary.to_pylist()):
                used = column.dictionary.take(pc.unique(column.indices).drop_null())
                self.labels_seen.update(used.to_pylist())

    def _take_back(self, rows: Rows) -> None:
        wanted = self._not_ignored(rows)
        self.totals.labelled -= len(rows)
        self.totals.ignored -= len(rows) - len(wanted)
        for counter in members(self.counters.labelled):
            counter.remove(wanted)

    def _change_sample(self, before: Rows, after: Rows) -> None:
        for counter in self._of_scores() if self._spec.sampled else ():
            counter.add(after, 0)
            counter.remove(before)

    def _settle(self, as_given: Rows, now: int) -> None:
        counters, rows = self.counters, as_given
        assert counters.settled is not None
        if self._default is not None:
            rows, defaulted = self._with_default(rows)
            self._label(rows.take(defaulted), now, defaulted[defaulted])
        self.totals.settled += len(rows)
        self.totals.settled_unlabelled += rows.truth.null_count
        wanted = self._not_ignored(rows)
        self._add(counters.settled, wanted.labelled(), now)
        if counters.reference:
            counters.reference.add(wanted, now)
        self._record(rows, as_given, now)

    def _record(self, rows: Rows, as_given: Rows, now: int) -> None:
        """Enter rows whose truth is final in the history."""
        if self.on_final:
            self.on_final(self._not_ignored(rows).labelled())
        if self.counters.history:
            self.counters.history.add(self._not_ignored(rows), now)
        if self.counters.feeds:
            self.counters.feeds.add(as_given, now)

    def _of_scores(self) -> list[Counter]:
        return [x for x in (self.counters.scores, self.counters.scores_series) if x]

    def _with_default(self, rows: Rows) -> tuple[Rows, Mask]:
        """And which of them took it."""
        default = self._classes.spelled(self._default or "") if self._spec.probs else self._default
        truth = pc.fill_null(rows.truth.cast(pa.string()), default).dictionary_encode()
        return replace(rows, truth=truth), as_mask(rows.truth.is_null())

    def _not_ignored(self, rows: Rows) -> Rows:
        if not self._spec.ignore:
            return rows
        ignored = pc.equal(rows.truth.dictionary, IGNORED).take(rows.truth.indices)
        return rows.take(~as_mask(ignored))

    def _on_the_clock(self) -> list[tuple[Counter, int]]:
        """The accumulators that time moves, each with how far it runs behind."""
        counters = self.counters
        behind = [counters.history, counters.feeds, *members(counters.settled or counters.labelled)]
        timed = (counter for counter in counters.named().values() if counter.follows_clock)
        return [(counter, self._spec.wait_micros * (counter in behind)) for counter in timed]

    @property
    def now(self) -> int:
        return max((x.core.moment().now for x, _ in self._on_the_clock()), default=NEVER)

    @property
    def pane(self) -> int:
        return self.counters.labelled.counts.core.settings.extent.step

    @property
    def _final(self) -> Core:
        """A row whose truth comes after it has left the window is not lost: it still settles."""
        return (self.counters.settled or self.counters.labelled).counts.core

    @property
    def late(self) -> int:
        return self._final.moment().late

    @property
    def start(self) -> int:
        """No row from this time on is too old for the window."""
        extent, now = self._final.settings.extent, self._final.moment().now
        if extent.rows:
            return self.totals.last
        if not extent.duration or now == NEVER:
            return NEVER
        return (now // extent.step + 1) * extent.step - extent.duration

    def advance(self, now: int) -> int:
        """Empty the time windows as time passes, up to --until. The value changes when they do."""
        last, panes = self._spec.period[1] - 1, 0
        if self.counters.settled:
            self.totals.cutoff = min(now - self._spec.wait_micros, last)
        for counter, lag in self._on_the_clock():
            counter.core.accept(Moment(until := min(now - lag, last)))
            panes += until // counter.core.settings.extent.step
        return panes

    def rewind(self, now: int) -> None:
        for counter, lag in self._on_the_clock():
            counter.core.rewind(now - lag)
            counter.restore(counter.core.state())
        totals = self.totals
        totals.last, totals.last_labelled = min(totals.last, now), min(totals.last_labelled, now)

    def later_states(self) -> Callable[[], Accumulators[State]]:
        """Fixes this moment at once, and leaves the copying to the result, to be called once."""
        later = self.counters.map(lambda counter: counter.core.later_state())
        return lambda: later.map(lambda state: state())


def _widened(first: int, last: int, rows: Rows) -> tuple[int, int]:
    if rows.time is None or not len(rows):
        return first, last
    return min(first, int(rows.micros.min())), max(last, int(rows.micros.max()))
